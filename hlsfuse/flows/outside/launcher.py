"""`run.sh`, which holds the one search for a tool, and the question to that tool for its version."""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from hlsfuse.backends.templates import render
from hlsfuse.errors import InputError
from hlsfuse.flows.flow import Command, Limits, Plan, Sign, Tool
from hlsfuse.flows.report import Report
from hlsfuse.flows.runner import LOG, execute

SCRIPT = "run.sh"
STAMP = "hlsfuse.stamp"  # lies among the reports, and says which design they are of
# What run.sh says of a tool's status, which a log that is brought back has no other record of.
ENDED_BADLY = r"^hlsfuse: error: (.*)"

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
            log = Path(folder, LOG).read_text(encoding="utf-8", errors="replace")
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


LAUNCHERS = {
    launcher.flow: launcher
    for launcher in (
        Launcher(
            "vitis",
            "Vitis HLS",
            ("vitis_hls", "vitis-run"),
            ("XILINX_HLS", "XILINX_VITIS"),
            "-version",
            "install AMD's Vitis, 2020.1 or later, and source its settings64.sh",
        ),
        Launcher(
            "vivado",
            "Vivado HLS",
            ("vivado_hls",),
            ("XILINX_VIVADO",),
            "-version",
            "install AMD's Vivado, 2020.1 or earlier, and source its settings64.sh",
        ),
        Launcher(
            "bambu", "Bambu", ("bambu",), (), "--version", "get it from github.com/ferrandi/PandA-bambu"
        ),
    )
}
