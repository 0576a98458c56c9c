"""What Snakemake's own process does around the jobs: the locks, a dry run's forecast, and the progress."""

import atexit
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from hlsfuse.errors import HlsfuseError, InputError, Position
from hlsfuse.workflows.exploration.progress import Progress
from hlsfuse.workflows.exploration.space import digest
from hlsfuse.workflows.files import replace_file
from hlsfuse.workflows.locks import die_with, take_lock
from hlsfuse.workflows.running.batch import Batch, exit_at_a_fault
from hlsfuse.workflows.running.interruption import record_interruption

LAUNCHER = "HLSFUSE_LAUNCHER"  # the process id of `hlsfuse run`
_DYING_S = 2  # a run that was just killed may hold its lock a moment longer


class Supervisor:
    """`workflow` is Snakemake's. Its settings are known only once it builds the graph of jobs."""

    def __init__(self, batch: Batch, workflow: Any, checkpoints: Any) -> None:
        self._batch, self._workflow, self._checkpoints = batch, workflow, checkpoints
        self._has_begun = not workflow.is_main_process
        self._progress: Progress | None = None
        if launcher := os.environ.pop(LAUNCHER, None):
            die_with(int(launcher))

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
                    self._add_handler("_onstart", self._started)
                    self._add_handler("_onsuccess", partial(self._ended, well=True))
                    self._add_handler("_onerror", partial(self._ended, well=False))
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
            were_killed = [_lock_study(batch, name, records) for name in batch.studies]
            if not is_local:
                replace_file(
                    batch.store.attempts_file, b"%d" % (self._workflow.execution_settings.retries + 1)
                )
        except OSError as error:
            raise HlsfuseError(
                f"cannot write here: {error.strerror}", Position(str(batch.store.results))
            ) from None
        for stale in records.glob("locks/*.lock") if any(were_killed) else ():  # as `--unlock` does
            stale.unlink(missing_ok=True)
        if is_forced := bool(settings.forceall or settings.forcerun or settings.forcetargets):
            for receipt in batch.store.root.glob("runs/*/receipt.*.json"):
                receipt.unlink()
        for name, driver in batch.sweeps.items():
            driver.request.journal(batch.store, name).forget_failures(batch.options.retry_failed or is_forced)
            if settings.forceall or any("run_plan" in rule for rule in settings.forcerun):
                driver.force()

    def slots(self, _wildcards: object, output: object) -> int:
        """How many jobs can run at once. Snakemake does not track a param that takes `output`."""
        given = self._workflow.nodes if self._workflow.non_local_exec else self._workflow.cores
        return min(int(given or 1), 1000)

    def attempt(self, _wildcards: object, attempt: int) -> int:
        return 0 if self._workflow.is_main_process and not self._workflow.non_local_exec else attempt

    def _add_handler(self, event: str, own: Callable[[], None]) -> None:
        """Snakemake drops the handlers that a module declares, so these go ahead of the project's."""
        projects = getattr(self._workflow, event)

        def both(log: object) -> None:
            own()
            projects(log)

        setattr(self._workflow, event, both)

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
            with suppress(OSError):  # a full disk takes no comparison
                record_interruption(self._batch)


def _lock_study(batch: Batch, name: str, records: Path) -> bool:
    """Whether the last run was killed, and so has left Snakemake's own lock among its `records`."""
    file = batch.store.study(name) / "lock"
    try:
        lock = take_lock(file, _DYING_S)
    except TimeoutError:
        fix = "wait for it, or name another results folder"
        raise InputError(
            "another run is working here", Position(str(batch.store.results / name)), fix
        ) from None
    mark = records / f"hlsfuse-{digest(str(file.resolve()))}.running"
    was_killed = mark.exists()
    mark.touch()
    atexit.register(lock.close)
    atexit.register(mark.unlink, missing_ok=True)
    return was_killed
