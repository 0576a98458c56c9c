"""`hlsfuse run`: Snakemake on the packaged rules, with its own output kept out of the way."""

import json
import multiprocessing
import os
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from hlsfuse.errors import HlsfuseError, InputError, Position
from hlsfuse.flows.runner import is_full
from hlsfuse.workflows import SNAKEFILE
from hlsfuse.workflows.config import find_files
from hlsfuse.workflows.files import require_unchanged
from hlsfuse.workflows.locks import die_with
from hlsfuse.workflows.reporting.tables import print_comparisons
from hlsfuse.workflows.running.batch import Batch
from hlsfuse.workflows.running.checks import check_batch
from hlsfuse.workflows.running.invocation import launched
from hlsfuse.workflows.running.requests import Options

_OWN_FLAGS = ("--config", "-C", "--configfile", "--configfiles", "--directory", "-d", "--snakefile", "-s")
_DATA_FLAGS = ("--dag", "--rulegraph", "--filegraph", "--d3dag", "--summary", "--detailed-summary")
_READ_ONLY_FLAGS = (*_DATA_FLAGS, "--dry-run", "--dryrun", "-n")
_STOPS = (signal.SIGINT, signal.SIGTERM)


def run_workflow(
    sources: Sequence[str],
    flow: str | None,
    options: Options,
    cores: int | None,
    flags: Sequence[str],
    dry_run: bool = False,
) -> int:
    """The exit status. With `flags`, Snakemake's own output is shown."""
    if not sources:
        raise InputError("no config or kernel is named", fix="name them before `--`")
    if own := [flag for flag in flags if flag.partition("=")[0] in _OWN_FLAGS]:
        raise InputError(f"`hlsfuse run` sets {own[0]} itself", fix="change the config, or call `snakemake`")
    files, overrides = find_files(sources), {"flow": flow} if flow is not None else {}
    batch = Batch(files, overrides, options)
    check_batch(batch)
    if dry_run:
        from hlsfuse.workflows.running.forecast import forecast

        print(*forecast(batch), sep="\n")
        return 0
    if not flags:  # which may name a cluster
        batch.require_tools()
    try:
        status, log = _call(batch, _arguments(files, overrides, options, cores, flags), quiet=not flags)
    except KeyboardInterrupt:
        if not set(flags) & set(_READ_ONLY_FLAGS):
            from hlsfuse.workflows.running.interruption import record_interruption

            record_interruption(batch)
            print_comparisons(batch.comparisons)
        print("Stopped. Finished runs are kept: the same command goes on from here.", file=sys.stderr)
        return 1
    if status == 2:
        print(log[max(log.find("error: "), 0) :], end="", file=sys.stderr)  # of the Snakefile's checks
        return 2
    if status:
        if full := next(
            (path for path in (options.results, Path()) if path.exists() and is_full(path)), None
        ):
            fix = "free some space, and run the same command: what is finished is kept"
            raise HlsfuseError("the disk is full", Position(str(full.resolve())), fix)
        for requests in batch.requests.values():
            require_unchanged(requests.files)
        # The end of the log names the job that broke, and that job's own log.
        lines = log.rpartition("Building DAG of jobs...\n")[2].splitlines()[-25:]
        raise HlsfuseError("\n  ".join(["Snakemake stopped", *lines]))
    if set(flags) & set(_DATA_FLAGS):
        return 0
    is_dry = bool(set(flags) & set(_READ_ONLY_FLAGS))
    current = [file for file in batch.comparisons if batch.is_compared(file.parent.name)]
    if len(current) > 1 and not is_dry:
        from hlsfuse.workflows.running.outputs import write_summary

        write_summary(current, batch.store.results)
    return print_comparisons(current)


def _arguments(
    files: Sequence[Path],
    overrides: Mapping[str, str],
    options: Options,
    cores: int | None,
    flags: Sequence[str],
) -> list[str]:
    switches = {"prepare_only": options.prepare_only, "retry_failed": options.retry_failed}
    settings = {"kernels": list(map(str, files)), "results": str(options.results), **switches, **overrides}
    arguments = ["comparisons", "--snakefile", str(SNAKEFILE), "--config"]
    # Snakemake reads each value as YAML, so JSON keeps it text.
    arguments += (f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in settings.items())
    if cores or not any(flag.partition("=")[0] == "--profile" for flag in flags):
        arguments += ["--cores", str(cores or "all")]
    # The rules take locks of their own, which a killed run does not leave behind.
    arguments += ["--scheduler", "greedy", "--workflow-profile", "none", "--nolock"]
    return [*arguments, "--keep-going", "--rerun-incomplete", *flags]


def _call(batch: Batch, arguments: list[str], quiet: bool) -> tuple[int, str]:
    """Snakemake's status and, if `quiet`, its log. Only the jobs' progress is shown then."""
    for stop in _STOPS:
        signal.signal(stop, signal.default_int_handler)
    reading, writing = os.pipe()
    # A fork has the modules that the rules import already.
    process = multiprocessing.get_context("fork").Process(
        target=_snakemake, args=(batch, arguments, os.getpid(), writing if quiet else None)
    )
    process.start()
    os.close(writing)
    with os.fdopen(reading, errors="replace") as pipe:
        try:
            log = pipe.read()
            process.join()
        except KeyboardInterrupt:
            for stop in _STOPS:
                signal.signal(stop, signal.SIG_IGN)
            _terminate_tree(process.pid)
            pipe.read()
            process.join()
            raise
    return process.exitcode or 0, log


def _snakemake(batch: Batch, arguments: list[str], launcher: int, log: int | None) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    die_with(launcher)
    if log is not None:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        os.dup2(log, sys.stderr.fileno())
    from snakemake.cli import main  # type: ignore[import-untyped]

    launched.set(batch)
    sys.argv = ["snakemake", *arguments]
    main()


def _terminate_tree(pid: int | None) -> None:
    """Snakemake waits for its jobs. Parents go first, so no job records the death of its tool as a result."""
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        for member in [root, *root.children(recursive=True)]:
            with suppress(psutil.Error):
                member.terminate()
