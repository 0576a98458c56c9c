"""The one runner: a clean folder, a log, a time limit, and retries after a passing fault."""

import hashlib
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from time import monotonic, sleep
from typing import Literal, TextIO

from hlsfuse.errors import HlsfuseError
from hlsfuse.flows.flow import Command, Flow, Plan, Sign
from hlsfuse.flows.processes import call, signals_as_exit
from hlsfuse.flows.report import Record, Report

LOG = "run.log"

_NOT_FOUND = 127  # the shell's status for a missing program
_KILLS = (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP, signal.SIGINT)
_SPARE_BYTES = 16 << 20  # with less, a tool may have failed for want of room, and been unable to say so
_MEMORY_FAULT = re.compile(
    r"(?i:out of memory|bad_alloc|cannot allocate memory|memory exhausted)"
    r"|\d +Killed\b|Killed signal|^Killed$"
)
_PASSING_FAULT = re.compile(
    r"(?i)^(?!info|warning|@[iw] )(?=.*(?<![\w/.-])licen[cs]es?(?![\w/-])).*(error|fail|not found|unable|@e )"
    r"|no space left on device|disk quota exceeded"
    rf"|(?-i:{_MEMORY_FAULT.pattern})"
)


class Outcome(Record):
    """How the commands of a plan ended."""

    format: Literal[1] = 1
    error: str | None = None
    passing: bool = False  # the fault was the machine's, so the same run may well succeed later
    lacked_memory: bool = False
    wrong_rtl: bool = False
    unreadable: bool = False  # the commands succeeded, but their reports do not bear that out
    timed_out_s: float | None = None
    attempts: int = 1
    seconds: float = 0


def run(flow: Flow, plan: Plan, folder: Path) -> Report:
    """Runs the plan in `folder`, which is emptied first. A failure is a Report too."""
    return read_report(flow, plan, folder, execute(plan, folder))


def execute(plan: Plan, folder: Path, retry_for_memory: bool = True) -> Outcome:
    """Runs the commands up to the first that fails. Ctrl-C and SIGTERM kill the tool, then pass on."""
    start, waits, logs = monotonic(), plan.limits.waits_s, list[bytes]()
    with signals_as_exit():
        while (outcome := _attempt(plan, folder)).passing and waits:
            if outcome.lacked_memory and not retry_for_memory:
                break
            logs.append((folder / LOG).read_bytes())
            sleep(waits.pop(0))
    for number, log in enumerate(logs, 1):
        (folder / f"{LOG}.{number}").write_bytes(log)
    seconds = round(monotonic() - start, 2)
    return outcome.model_copy(update={"attempts": len(logs) + 1, "seconds": seconds})


def read_report(flow: Flow, plan: Plan, folder: Path, outcome: Outcome) -> Report:
    try:
        report = plan.known.failed(outcome.error) if outcome.error else flow.parse(plan, folder)
    except HlsfuseError as error:
        report = plan.known.failed(str(error))
    except (OSError, ValueError, LookupError) as error:
        report = plan.known.failed(f"the tool left no complete report: {error}")
    if outcome.wrong_rtl:
        report = report.updated(cosim_passed=False)
    return report.updated(log=str(folder / LOG))


def read_log(folder: Path) -> str:
    """A project that was run elsewhere may come back without one."""
    return (folder / LOG).read_text(encoding="utf-8", errors="replace") if (folder / LOG).exists() else ""


def is_full(folder: Path) -> bool:
    return min(shutil.disk_usage(each).free for each in (folder, tempfile.gettempdir())) < _SPARE_BYTES


def write_files(plan: Plan, folder: Path) -> None:
    for name, text in plan.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def copy_files(plan: Plan, folder: Path) -> None:
    for name, copy in plan.copies.items():
        data = Path(copy.path).read_bytes()
        if hashlib.sha256(data).hexdigest() != copy.digest:
            raise OSError(f"{copy.path} has changed since this run started; start it again")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
        (folder / name).chmod(Path(copy.path).stat().st_mode & 0o777 | 0o200)


def _attempt(plan: Plan, folder: Path) -> Outcome:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    write_files(plan, folder)
    copy_files(plan, folder)
    deadline = monotonic() + (limit := plan.limits.timeout_s)
    with (folder / LOG).open("a", encoding="utf-8") as log:
        for command in plan.commands:
            print("$", shlex.join(command.arguments), file=log, flush=True)
            try:
                outcome = _run_command(command, folder, log, deadline - monotonic())
            except subprocess.TimeoutExpired:
                cause = f"{command.purpose} was stopped at the time limit of {limit:g} s"
                outcome = Outcome(error=cause, timed_out_s=limit)
            if outcome.error and not outcome.passing and is_full(folder):
                outcome = Outcome(error=f"the disk is full, and {outcome.error}", passing=True)
            if outcome.error:
                print(outcome.error, file=log)
                return outcome
    return Outcome()


def _run_command(command: Command, folder: Path, log: TextIO, seconds: float) -> Outcome:
    logged = log.tell()
    try:
        (folder / command.folder).mkdir(exist_ok=True)
        status = call(command.arguments, folder / command.folder, log, seconds)
    except OSError as error:
        cause = f"{command.purpose} could not start {command.arguments[0]}: {error.strerror}"
        return Outcome(error=cause, passing=True)
    # A tool may be a script that passes on how its program ended. A bench may return a count of errors.
    is_tool = not command.arguments[0].startswith(".")
    if is_tool and status - 128 in _KILLS:
        status = 128 - status
    if status < 0:
        cause = f"{command.purpose} was killed by signal {-status} ({signal.strsignal(-status)})"
        return Outcome(error=cause, passing=-status in _KILLS, lacked_memory=-status == signal.SIGKILL)

    sign, line = _sign(command.failures, _lines(folder / LOG, logged))
    if not status and not sign:
        return Outcome()
    fault = next(filter(_PASSING_FAULT.search, _lines(folder / LOG, logged)), None)
    line = fault or line or _telling_line(_lines(folder / LOG, logged))
    cause = f"{command.purpose} failed" + f" with status {status}" * bool(status) + f": {line}" * bool(line)
    if fault or not sign:
        lacked_memory = bool(fault and _MEMORY_FAULT.search(fault))
        passing = bool(fault) or (is_tool and status == _NOT_FOUND)
        return Outcome(error=cause, passing=passing, lacked_memory=lacked_memory)
    return Outcome(error=str(HlsfuseError(cause, fix=sign.fix)), wrong_rtl=sign.wrong_rtl)


def _lines(log: Path, start: int) -> Iterator[str]:
    with log.open(encoding="utf-8", errors="replace") as lines:
        lines.seek(start)
        yield from (line[:300] for line in map(str.strip, lines) if line)


def _sign(signs: Sequence[Sign], lines: Iterable[str]) -> tuple[Sign | None, str | None]:
    """The first of the signs that any line shows, and the first such line."""
    patterns, seen = [re.compile(sign.pattern) for sign in signs], dict[int, str]()
    for line in lines if signs else ():
        for index, pattern in enumerate(patterns):
            if pattern.search(line):
                seen.setdefault(index, line)
    return (signs[min(seen)], seen[min(seen)]) if seen else (None, None)


def _telling_line(lines: Iterable[str]) -> str:
    """The first line that speaks of an error, or else the last."""
    last = ""
    for last in lines:
        if "error:" in last.lower():
            break
    return last
