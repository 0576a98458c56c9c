"""What Snakemake's process does around the jobs: their command, the locks, a forecast and the progress."""

import atexit
import gc
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from hlsfuse.errors import HlsfuseError, InputError, Position
from hlsfuse.flows.flow import digest
from hlsfuse.workflows.exploration.progress import Progress
from hlsfuse.workflows.files import replace_file
from hlsfuse.workflows.locks import take_lock
from hlsfuse.workflows.running.batch import Batch
from hlsfuse.workflows.running.invocation import exit_at_a_fault

_DYING_S = 2  # a run that was just killed may hold its lock a moment longer


class Supervisor:
    """`workflow` is Snakemake's. Its settings are known only once it builds the graph of jobs."""

    def __init__(self, batch: Batch, workflow: Any, checkpoints: Any) -> None:
        self._batch, self._workflow, self._checkpoints = batch, workflow, checkpoints
        self._has_begun = not workflow.is_main_process
        self._progress: Progress | None = None
        self._locks: list[TextIO] = []  # held until this process ends
        for resource, count in batch.licences.items():
            if resource not in workflow.global_resources:  # `--resources` comes first
                workflow.register_resource(resource, count)
        gc.freeze()  # the modules stay, and looking through them again takes a fifth of a short run

    def begin(self, _wildcards: object = None) -> list[str]:
        """An input function that gives no file: it is the one hook that comes before Snakemake's own lock."""
        if not self._has_begun and self._workflow.execution_settings:
            self._has_begun = True
            with exit_at_a_fault():
                if self._workflow.dryrun:
                    from hlsfuse.workflows.running.forecast import forecast

                    print(*forecast(self._batch), sep="\n", flush=True)
                else:
                    self._take_over()
                    self._add_handler("onstart", self._started)
                    self._add_handler("onsuccess", partial(self._ended, well=True))
                    self._add_handler("onerror", partial(self._ended, well=False))
        return []

    def sweep_end(self, name: str) -> Callable[[object], list[Path]]:
        """An input function, which waits for one turn of the config's sweep after another."""

        def files(_wildcards: object) -> list[Path]:
            self.begin()
            driver = self._batch.sweeps.get(name)
            return driver.end(self._checkpoints.advance.get) if driver else []

        return files

    def _take_over(self) -> None:
        batch, settings = self._batch, self._workflow.dag_settings
        is_local = not self._workflow.non_local_exec
        if is_local and not self._workflow.execution_settings.no_hooks and not batch.store.root.exists():
            batch.require_tools()  # before the first file is written
        try:
            records = Path(self._workflow.persistence.path)
            self._locks = [_lock_study(batch, name) for name in batch.studies]
            if self._workflow.execution_settings.lock:
                _unlock_after_a_kill(self._locks, records)
            if not is_local:
                replace_file(
                    batch.store.attempts_file, b"%d" % (self._workflow.execution_settings.retries + 1)
                )
        except OSError as error:
            raise HlsfuseError(
                f"cannot write here: {error.strerror}", Position(str(batch.store.results))
            ) from None
        if is_forced := bool(settings.forceall or settings.forcerun or settings.forcetargets):
            for receipt in batch.store.root.glob("runs/*/receipt.*.json"):
                receipt.unlink()
        for name, driver in batch.sweeps.items():
            driver.request.journal(batch.store, name).forget_failures(batch.options.retry_failed or is_forced)
            if settings.forceall or any("run_plan" in rule for rule in settings.forcerun):
                driver.force()

    def job_command(self, wildcards: object, output: object) -> list[str]:
        """Snakemake does not track a param that takes `output`, so a moved Python repeats no synthesis."""
        # With `exec`, Snakemake is the job's parent, and the job ends with it.
        return [
            "exec",
            sys.executable,
            "-P",
            "-m",
            "hlsfuse.workflows.running",
            str(self._batch.store.results),
        ]

    def slots(self, _wildcards: object, output: object) -> int:
        """How many jobs can run at once. Snakemake does not track a param that takes `output`."""
        given = self._workflow.nodes if self._workflow.non_local_exec else self._workflow.cores
        return min(int(given or 1), 1000)

    def attempt(self, _wildcards: object, attempt: int) -> int:
        return 0 if self._workflow.is_main_process and not self._workflow.non_local_exec else attempt

    def _add_handler(self, event: str, own: Callable[[], None]) -> None:
        """Snakemake drops the handlers that a module declares, so these go ahead of the project's."""
        projects = self._workflow.globals.get(event)  # Snakemake gives a Snakefile its handlers by name

        def both(log: object) -> None:
            own()
            if projects:
                projects(log=log)

        getattr(self._workflow, event)(both)

    def _started(self) -> None:
        if not self._workflow.non_local_exec:
            with exit_at_a_fault():
                self._batch.require_tools()
        self._progress = Progress(self._batch.sweeps.values())
        self._progress.start()

    def _ended(self, well: bool) -> None:
        if self._progress:
            self._progress.finish()
        if not well:
            from hlsfuse.workflows.running.interruption import record_interruption

            with suppress(OSError):  # a full disk takes no comparison
                record_interruption(self._batch)


def _lock_study(batch: Batch, name: str) -> TextIO:
    try:
        return take_lock((batch.store.study(name) / "lock").resolve(), _DYING_S)
    except TimeoutError:
        position, fix = (
            Position(str(batch.store.results / name)),
            "wait for it, or name another results folder",
        )
        raise InputError("another run is working here", position, fix) from None


def _unlock_after_a_kill(locks: list[TextIO], records: Path) -> None:
    """A run that was killed has left its marks, and Snakemake's own lock, among Snakemake's `records`."""
    marks = [records / f"hlsfuse-{digest(lock.name)}.running" for lock in locks]
    for stale in records.glob("locks/*.lock") if any(map(Path.exists, marks)) else ():  # as `--unlock` does
        stale.unlink(missing_ok=True)
    for mark in marks:
        mark.touch()
        atexit.register(mark.unlink, missing_ok=True)
