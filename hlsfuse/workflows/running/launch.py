"""`hlsfuse run`: Snakemake on the packaged rules, with its own output kept out of the way."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from hlsfuse.errors import HlsfuseError, InputError, Position
from hlsfuse.flows.runner import is_full
from hlsfuse.workflows import SNAKEFILE
from hlsfuse.workflows.page import write_summary
from hlsfuse.workflows.reporting.tables import print_comparisons
from hlsfuse.workflows.running.batch import Batch, Options, find_files
from hlsfuse.workflows.running.interruption import record_interruption
from hlsfuse.workflows.running.supervision import LAUNCHER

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
    if dry_run:
        from hlsfuse.workflows.running.forecast import forecast

        batch.check()
        print(*forecast(batch), sep="\n")
        return 0
    if not flags:  # which may name a cluster
        batch.require_tools()
    switches = {"prepare_only": options.prepare_only, "retry_failed": options.retry_failed}
    settings = {"kernels": list(map(str, files)), "results": str(options.results), **switches, **overrides}
    command = [sys.executable, "-P", "-m", "snakemake", "comparisons", "--snakefile", str(SNAKEFILE)]
    # Snakemake reads each value as YAML, so JSON keeps it text.
    command += [
        "--config",
        *(f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in settings.items()),
    ]
    if cores or not any(flag.partition("=")[0] == "--profile" for flag in flags):
        command += ["--cores", str(cores or "all")]
    # The rules take locks of their own, which a killed run does not leave behind.
    command += ["--scheduler", "greedy", "--workflow-profile", "none", "--nolock"]
    command += ["--keep-going", "--rerun-incomplete", *flags]
    try:
        status, log = _call(command, quiet=not flags)
    except KeyboardInterrupt:
        if not set(flags) & set(_READ_ONLY_FLAGS):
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
        # The end of the log names the job that broke, and that job's own log.
        lines = log.rpartition("Building DAG of jobs...\n")[2].splitlines()[-25:]
        raise HlsfuseError("\n  ".join(["Snakemake stopped", *lines]))
    if set(flags) & set(_DATA_FLAGS):
        return 0
    is_dry = bool(set(flags) & set(_READ_ONLY_FLAGS))
    current = [file for file in batch.comparisons if batch.is_compared(file.parent.name)]
    if current != batch.comparisons and not flags:
        raise HlsfuseError("a config, a kernel or hlsfuse changed while the run started", fix="run it again")
    if len(current) > 1 and not is_dry:
        write_summary(current, batch.store.results)
    return print_comparisons(current)


def _call(command: Sequence[str], quiet: bool) -> tuple[int, str]:
    """Snakemake's status and, if `quiet`, its log. Only the jobs' progress is shown then."""
    for stop in _STOPS:
        signal.signal(stop, signal.default_int_handler)
    stdout, stderr = (sys.stderr, subprocess.PIPE) if quiet else (None, None)
    variables = os.environ | {LAUNCHER: str(os.getpid())}
    process = subprocess.Popen(
        command, env=variables, stdout=stdout, stderr=stderr, text=True, errors="replace"
    )
    try:
        log = process.communicate()[1] or ""
    except KeyboardInterrupt:
        for stop in _STOPS:
            signal.signal(stop, signal.SIG_IGN)
        # Snakemake waits for its jobs, so they are ended too: parents first, so that no job
        # records the death of its tool as a result.
        with suppress(psutil.Error):
            snakemake = psutil.Process(process.pid)
            for member in [snakemake, *snakemake.children(recursive=True)]:
                with suppress(psutil.Error):
                    member.terminate()
        process.communicate()
        raise
    return process.returncode, log
