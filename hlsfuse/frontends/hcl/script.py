"""Runs a Python file, as `python FILE` would, for the schedule that it makes."""

import io
import os
import runpy
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from contextvars import Context
from pathlib import Path

from hlsfuse.errors import HlsfuseError, InputError, Position
from hlsfuse.frontends.hcl.schedule import MADE, Schedule
from hlsfuse.frontends.hcl.watching import files_read
from hlsfuse.ir.steps import Kernel


def read_script(path: Path, top: str | None, params: Mapping[str, int | float]) -> Kernel:
    schedules: list[Schedule] = []
    # A context of its own, so that no default type or waiting stage passes from one script to the next.
    variables = Context().run(_run, path, schedules)
    for name, value in variables.items():
        if isinstance(value, Schedule):
            value.aliases.add(name)
    if not schedules:
        raise InputError("the script makes no schedule", Position(str(path)), "call hcl.create_schedule")
    chosen = [schedule for schedule in schedules if top is None or top in schedule.aliases]
    if len(chosen) != 1:
        listed = ", ".join(
            f"{' or '.join(sorted(s.aliases))} (line {s.position.line})" for s in chosen or schedules
        )
        cause = (
            "several schedules could be the kernel" if chosen else f"no schedule is named {top}; there are"
        )
        fix = "pass name=... to hcl.create_schedule, and give that name as `top` or --top"
        raise InputError(f"{cause}: {listed}", Position(str(path)), fix)
    return chosen[0].kernel(params)


def data_files(path: Path) -> list[Path]:
    """Found by running the script. Reading it as a kernel reports its faults, and shows what it prints."""
    found, known, folder = list[Path](), set(sys.modules), path.resolve().parent

    def run() -> None:
        with files_read(found), redirect_stderr(io.StringIO()), suppress(HlsfuseError):
            _run(path, [])

    Context().run(run)
    # Its own modules may read data too, and would not again for the next script that imports them.
    for name in sys.modules.keys() - known:
        own = folder.joinpath(*name.split("."))
        if getattr(sys.modules[name], "__file__", None) in (f"{own}.py", str(own / "__init__.py")):
            del sys.modules[name]
    return found


def _run(path: Path, schedules: list[Schedule]) -> dict[str, object]:
    MADE.set(schedules)
    try:
        with _as_main(path):
            return runpy.run_path(str(path), run_name="__main__")
    except (Exception, SystemExit) as error:
        if isinstance(error, HlsfuseError) and error.position:
            raise
        if isinstance(error, SystemExit) and not error.code:
            return {}
        raise _explained(error, path) from None


def _explained(error: BaseException, path: Path) -> InputError:
    frames = traceback.extract_tb(error.__traceback__)
    position = Position(
        str(path), next((f.lineno or 0 for f in reversed(frames) if f.filename == str(path)), 0)
    )
    cause, fix = (
        f"{type(error).__name__}: {error}".removesuffix(": "),
        f"correct it; `python {path}` shows more",
    )
    if isinstance(error, HlsfuseError):
        cause, fix = error.cause, error.fix or fix
    elif isinstance(error, SyntaxError):
        position, cause = (
            Position(error.filename or str(path), error.lineno or 0),
            f"syntax error: {error.msg}",
        )
    elif isinstance(error, ModuleNotFoundError) and error.name == "heterocl":
        fix = "write `import hlsfuse.hcl as hcl`"
    elif isinstance(error, TypeError) and "__array_ufunc__" in str(error):
        cause = "a NumPy function cannot take a value of the kernel"
        fix = "use hcl.select for a maximum or a clip, and hcl.exp and the like for the rest"
    elif isinstance(error, IndexError) and "only integers, slices" in str(error):
        fix = "if a value of the kernel is the index, make the array a table with hcl.const_tensor"
    return InputError(cause, position, fix)


@contextmanager
def _as_main(path: Path) -> Iterator[None]:
    """What the script and its child processes print goes to standard error."""
    saved, search, arguments, folder = os.dup(1), sys.path, sys.argv, Path.cwd()
    sys.path, sys.argv = [str(path.resolve().parent), *search], [str(path)]
    sys.stdout.flush()
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)
        os.chdir(folder)
        sys.path, sys.argv = search, arguments
