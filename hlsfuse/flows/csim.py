"""C simulation: the design's HLS C++, run on this machine by the user's bench and the generated one."""

import os
import shlex
import subprocess
from pathlib import Path

from hlsfuse.backends.cpp import host_flags, original, project_files
from hlsfuse.backends.cpp.effort import call_operations, fits_in_memory, optimisation
from hlsfuse.backends.cpp.replacing import new_streams, with_arrays
from hlsfuse.errors import HlsfuseError
from hlsfuse.flows.benches import YOURS, Staged
from hlsfuse.flows.flow import Command, Copy, Plan
from hlsfuse.flows.originals import Original
from hlsfuse.flows.report import Report
from hlsfuse.flows.staging import Project
from hlsfuse.hardware.parts import Target
from hlsfuse.ir.steps import Design

OF_THE_DESIGN = "compiling the design"

CALLS = 4  # one for each of the test bench's styles of data
_MOST_OPERATIONS = 100_000_000_000  # over all calls: a few minutes' worth


def tool_version() -> str:
    try:
        done = subprocess.run([*compiler(), "--version"], capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        cause = f"the C++ compiler `{shlex.join(compiler())}` does not run"
        raise HlsfuseError(cause, fix="install g++ or clang++, or name yours in $CXX") from None
    return done.stdout.partition("\n")[0]


def prepare(design: Design, target: Target) -> Plan:
    files = project_files(design, "vitis")
    sources = [name for name in files if name.endswith(".cpp")]
    own = original(design.kernel, compiler())
    # The user's bench may make any number of calls.
    level = "-O1" if design.bench else optimisation(design.kernel, design.program)
    # The headers of C++14 take half the time, but the user's own C++ may need a later standard.
    standard = [] if design.kernel.language == "c++" else ["-std=gnu++14"]
    flags, theirs, copies = (
        [level, *standard, *host_flags(design.kernel, design.program)],
        list[Command](),
        dict[str, Copy](),
    )
    if design.bench:
        staged = Staged.whole(Project.around(design.kernel.prototype, design.bench)).without(design.kernel)
        files, copies, linked = files | staged.files, staged.copies, ["kernel.o"]
        if new_streams(design.kernel):
            files["with_arrays.cpp"], linked = with_arrays(design), [*flags, "with_arrays.cpp"]
        theirs = [
            Command(purpose=OF_THE_DESIGN, arguments=(*compiler(), *flags, "-c", "kernel.cpp")),
            *staged.compile_commands(compiler()),
            *staged.run_commands(compiler(), linked),
        ]
        sources[sources.index("kernel.cpp")] = "kernel.o"
    known, calls = Report(flow="csim", tool=tool_version()), _calls(design)
    if not calls:
        why = "is too long to simulate" if fits_in_memory(design) else "has too large arrays to simulate"
        warning = f"the generated test bench was not run, as the design {why}; run it at a smaller size too"
        return Plan(
            files=files, copies=copies, commands=tuple(theirs), known=known.updated(warnings=(warning,))
        )
    build = (*compiler(), *flags, *sources, *own.flags, "-o", "testbench")
    commands = (
        *theirs,
        *(Command(purpose=purpose, arguments=arguments) for purpose, arguments in own.commands.items()),
        Command(purpose="compiling the C++", arguments=build),
        Command(purpose="C simulation", arguments=("./testbench", *[str(calls)] * (calls < CALLS))),
    )
    return Plan(files=files | own.files, copies=copies, commands=commands, known=known)


def _calls(design: Design) -> int:
    return min(CALLS, _MOST_OPERATIONS // max(1, call_operations(design))) if fits_in_memory(design) else 0


def prepare_original(mine: Original) -> Plan:
    """What hlsfuse cannot read may need the vendor's libraries, so its bench is left to the tool."""
    known = Report(flow="csim", tool=tool_version())
    if not (mine.project.bench and mine.unfused):
        return Plan(files={}, commands=(), known=known)
    staged = Staged.whole(mine.project)
    commands = (*staged.compile_commands(compiler()), *staged.run_commands(compiler(), ()))
    return Plan(files={}, copies=staged.copies, commands=commands, known=known)


def bench_verdict(error: str | None) -> bool | None:
    """Of the user's bench, from a run's error. It runs before the generated one."""
    return None if error and error.startswith(OF_THE_DESIGN) else YOURS not in (error or "").partition(":")[0]


def parse(plan: Plan, folder: Path) -> Report:
    """The test bench's exit status is its whole verdict."""
    return plan.known


def compiler() -> list[str]:
    return shlex.split(os.environ.get("CXX") or "c++")
