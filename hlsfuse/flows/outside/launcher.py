"""`run.sh`, which holds the one search for a tool, and the question to that tool for its version."""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path
from typing import Protocol, cast

from hlsfuse.backends.templates import render
from hlsfuse.errors import InputError
from hlsfuse.flows.flow import Command, Flow, Limits, Plan, Sign, Tool, find_flow
from hlsfuse.flows.originals import Original
from hlsfuse.flows.report import Report
from hlsfuse.flows.reports.files import ReportFile
from hlsfuse.flows.reports.folders import find_reports
from hlsfuse.flows.runner import execute, read_log
from hlsfuse.flows.staging import DATA, SOURCES
from hlsfuse.hardware.parts import Target

SCRIPT = "run.sh"
STAMP = "hlsfuse.stamp"  # lies among the reports, and says which design they are of

_BENCH_FOLDERS = ("build", "wrapc", "wrapc_pc")  # where AMD's tools run a test bench
_VERSION_TIMEOUT_S = 120


class MissingTool(InputError):
    """A tool is not on this machine."""


@dataclass(frozen=True)
class Launcher:
    flow: str
    title: str
    programs: tuple[str, ...]  # in the order in which they are looked for
    roots: tuple[str, ...]  # the variables in which the maker's set-up script names the install
    version_flag: str
    where: str  # how to get it

    @property
    def variable(self) -> str:
        return f"HLSFUSE_{self.flow.upper()}"

    def script(
        self,
        tool: Tool,
        arguments: Sequence[str],
        *,
        unified_arguments: Sequence[str] = (),
        sources: Sequence[str] = (),  # any change to the script repeats every stored run
        outputs: Sequence[str] = (),
        needs: Sequence[str] = (),
        stamp: str | None = None,
    ) -> str:
        """`unified_arguments` are for `vitis-run`, `outputs` are patterns, and `needs` are other programs."""
        return render(
            __package__,
            SCRIPT,
            **asdict(self),
            variable=self.variable,
            tool=tool,
            arguments=arguments,
            unified_arguments=unified_arguments,
            sources=list(dict.fromkeys(Path(name).parts[0] for name in sources)),
            has_folders=any("/" in name for name in sources),
            outputs=outputs,
            needs=needs,
            stamp=stamp,
            stamp_file=STAMP,
        )

    def command(self, *failures: Sign) -> Command:
        return Command(purpose=self.title, arguments=("bash", SCRIPT), failures=failures)

    def find(self, tool: Tool, needs: Sequence[str] = ()) -> tuple[str, str]:
        """The program, and its name with its version."""
        script = self.script(tool, [self.version_flag], unified_arguments=["--version"], needs=needs)
        limits = Limits(timeout_s=_VERSION_TIMEOUT_S)
        plan = Plan(files={SCRIPT: script}, commands=(self.command(),), known=Report(), limits=limits)
        with tempfile.TemporaryDirectory() as folder:
            outcome = execute(plan, Path(folder))
            log = read_log(Path(folder))
        found = re.search(r"^hlsfuse: program (.*)\n(?s:(.*))", log, re.MULTILINE)
        missing = re.search(r"^hlsfuse: error: (.* was not found.*|there is no set-up.*)", log, re.MULTILINE)
        if missing or not found:
            cause = (
                missing[1] if missing else f"the set-up script {tool.setup} did not finish: {outcome.error}"
            )
            raise MissingTool(cause, fix=f"install {' and '.join(needs)}" if found else self.advice)
        version = re.search(r"(?:\bv|PandA )(\d+(?:\.\d+)+)", found[2])
        return found[1], f"{self.title} {version[1] if version else 'of unknown version'}"

    @property
    def advice(self) -> str:
        keys = f"`tools.{self.flow}.path` or `.setup`"
        return f"{self.where}; then put it on PATH, or name it in ${self.variable} or in the config's {keys}"


def own_reports(folder: Path) -> list[ReportFile]:
    """Those of this run. The user's sources and test data may hold others, and AMD's tools copy the data."""
    data = {entry.name for entry in (folder / DATA).glob("*")}

    def is_the_users(parts: tuple[str, ...]) -> bool:
        copied = (name for parent, name in pairwise(parts) if parent in _BENCH_FOLDERS)
        return parts[0] in (SOURCES, DATA) or not data.isdisjoint(copied)

    return [file for file in find_reports(folder) if not is_the_users(file.path.relative_to(folder).parts)]


def failure(known: Report, found: Report, log: str) -> Report | None:
    """If the reports or the log show one. A log that is brought back is the only record of the status."""
    ending = re.search(r"^hlsfuse: error: (.*)", log, re.MULTILINE)
    cause = found.error or (ending and ending[1])
    return known.failed(cause).updated(cosim_passed=found.cosim_passed and None) if cause else None


class Outside(Flow, Protocol):
    """A flow whose tool the user installs. That tool reads C itself."""

    @property
    def launcher(self) -> Launcher: ...

    def prepare_original(self, original: Original, target: Target) -> Plan: ...


def find_outside(name: str, tool: Tool | None = None) -> Outside:
    """One of OUTSIDE_FLOWS."""
    return cast(Outside, find_flow(name, tool))
