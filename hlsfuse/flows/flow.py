"""What a flow is: `prepare` gives a Plan, the runner runs it, and `parse` reads the figures."""

import hashlib
import importlib
import json
import re
from pathlib import Path
from typing import Literal, Protocol, cast

from pydantic import Field

from hlsfuse.flows.report import Record, Report
from hlsfuse.hardware.parts import Target
from hlsfuse.ir.steps import Design

_AMD_STAGES = ("csim", "synth", "cosim", "export", "impl")
# Each flow's module and, if the user installs its tool, how far that can go. A config is checked against this
# without importing any of them.
_FLOWS = {
    "open": ("open", ()),
    "estimate": ("estimate", ()),
    "vitis": ("outside.amd", _AMD_STAGES),
    "vivado": ("outside.amd", _AMD_STAGES),
    "bambu": ("outside.bambu", ("synth", "cosim", "impl")),
}
FLOWS = tuple(_FLOWS)
STAGES: dict[str, tuple[str, ...]] = {name: stages for name, (_, stages) in _FLOWS.items() if stages}
OUTSIDE_FLOWS = tuple(STAGES)

_COMMENTED_SUFFIXES = (".c", ".cpp", ".h", ".v")
# A string or a block comment is matched so that what follows `//` in it stays. So does a comment that Verilog
# tools obey.
_STRING_OR_COMMENT = re.compile(
    r"""('\\?"'|"(?:\\.|[^"\\\n])*"|/\*(?s:.*?)\*/)|//(?!\s*(?:synthesis|synopsys|pragma|verilator)\b).*"""
)


class Sign(Record):
    """A line of output that shows a failure, even if the status is 0."""

    pattern: str
    fix: str | None = None
    wrong_rtl: bool = False


class Command(Record):
    purpose: str  # a noun for messages, such as "synthesis"
    arguments: tuple[str, ...]  # no shell reads them; paths are relative to the run's folder
    failures: tuple[Sign, ...] = ()  # the most telling first
    folder: str = "."  # where it runs


class Copy(Record):
    """One of the user's files, which a run gets byte for byte."""

    path: str
    digest: str  # its SHA-256 when the run was planned


class Limits(Record):
    """What a run may take. None of it changes the figures."""

    timeout_s: float = 3600  # for each attempt
    threads: int = 1
    memory_mb: int = 2000
    retries: int = 0  # after a passing fault
    backoff_s: float = 5  # before the first retry; each later one waits four times as long
    scratch: bool | None = None  # build in the temporary folder; by default, on a cluster's node
    keep: Literal["all", "reports"] = "all"

    @property
    def waits_s(self) -> list[float]:
        return [self.backoff_s * 4**retry for retry in range(self.retries)]


class Tool(Record):
    """A config's `tools.NAME`. None leaves the choice to the flow."""

    path: str | None = None
    setup: str | None = None
    until: str | None = None
    uncertainty_percent: float | None = None
    unsafe_math: bool = False  # the estimate's: Vitis would run with unsafe math optimisations
    tcl: str | None = None  # the text, not the file
    licences: int | None = None
    limits: dict[str, float | bool | str] = Field(default_factory=dict)  # those of Limits that are set
    version: str | None = None  # of the tool that was found on this machine


class Plan(Record):
    """A run as plain data. The commands run in order, in a folder that holds only `files` and `copies`."""

    format: Literal[1] = 1
    files: dict[str, str]
    copies: dict[str, Copy] = Field(default_factory=dict)
    commands: tuple[Command, ...]
    known: Report  # before the run: flow, tool, top, part, clock, and what the scheduler predicts
    limits: Limits = Limits()

    @property
    def key(self) -> str:
        """Equal for runs that give the same figures: same sources but for comments, commands and tool."""
        figures = [self.known.model_dump_json()] if not self.commands and self.known.flow else []
        arguments = [command.arguments for command in self.commands]
        return digest([_essence(self.files, self.copies), arguments, self.known.tool, *figures])


def stamp(files: dict[str, str], copies: dict[str, Copy] | None = None) -> str:
    """Equal for projects that differ only in comments. Stored projects hold it, so it must never change."""
    return digest([_essence(files, copies or {}), [], None])


def _essence(files: dict[str, str], copies: dict[str, Copy]) -> dict[str, str]:
    return {
        name: _STRING_OR_COMMENT.sub(r"\1", text) if name.endswith(_COMMENTED_SUFFIXES) else text
        for name, text in files.items()
    } | {name: copy.digest for name, copy in copies.items()}


def digest(data: object) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:20]


class Flow(Protocol):
    """A module or, if the flow has settings, what its module's `configured(name, tool)` gives.

    It raises HlsfuseError if it can't go on.
    """

    def tool_version(self) -> str:
        """The tools and their versions, for `Report.tool`. Every start of the workflow asks."""

    def prepare(self, design: Design, target: Target) -> Plan:
        """Runs no tool. All that decides the figures must be in the files, the commands or the tool."""

    def parse(self, plan: Plan, folder: Path) -> Report:
        """`plan.known` with the figures that a run left in `folder`, after every command succeeded."""


def find_flow(name: str, tool: Tool | None = None) -> Flow:
    """One of FLOWS, or `csim`, which runs beside each of them."""
    module = importlib.import_module(f"hlsfuse.flows.{_FLOWS[name][0] if name in _FLOWS else name}")
    return cast(Flow, module.configured(name, tool or Tool()) if hasattr(module, "configured") else module)
