"""One job's share of the points. In a child process, one that hangs or crashes costs only itself."""

import math
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr
from dataclasses import replace
from functools import partial
from multiprocessing.sharedctypes import RawArray
from pathlib import Path
from typing import Any, Literal

from hlsfuse.errors import HlsfuseError, InputError
from hlsfuse.flows.flow import digest
from hlsfuse.flows.report import Record
from hlsfuse.ir.steps import Design
from hlsfuse.workflows.designs import build
from hlsfuse.workflows.exploration.journal import Screened
from hlsfuse.workflows.exploration.ledger import Item, SweepRequest
from hlsfuse.workflows.exploration.screening import Screener, refused
from hlsfuse.workflows.files import require_unchanged
from hlsfuse.workflows.locks import die_with
from hlsfuse.workflows.schema.sections import NOTHING
from hlsfuse.workflows.store import Store, load

DONE, FAILED, ILLEGAL = "d", "f", "i"  # a task's `.marks` file has one for each point that it has settled

# Plain points to a job.
_LEAST = 25  # pays for its start
_LEAST_QUEUED = 100  # pays for the start of one that has to wait for a core
_MOST = 400  # few enough for its caches
_JOBS_PER_SLOT = 3  # so that no core idles long at the end


class Task(Record):
    format: Literal[1] = 1
    name: str
    request: str  # its file
    items: tuple[Item, ...]


def shares(items: Sequence[Item], slots: int) -> list[list[Item]]:
    """Neighbours stay together, as they have a workload or their first steps in common."""

    def order(item: Item) -> tuple[str, str]:
        keys: dict[str, Any] = item.keys or {}
        steps = keys.get("variant", {}).get("schedule")
        return digest([keys.get("defines"), keys.get("params")]), repr(steps)

    total = sum(map(_weight, items))
    at_once = max(min(slots, total // _LEAST), min(slots, 2, total // 4), 1)
    queued = min(_JOBS_PER_SLOT * slots, total // _LEAST_QUEUED) if slots > 1 else 0
    count = max(at_once, queued, math.ceil(total / _MOST))
    count = math.ceil(count / slots) * slots if count > slots else count
    found: dict[int, list[Item]] = {}
    before = 0
    for item in sorted(items, key=order):
        found.setdefault(before * count // total, []).append(item)
        before += _weight(item)
    return list(found.values())


def _weight(item: Item) -> int:
    return _LEAST if _is_searched(item) else 1 + bool(item.section)


def _is_searched(item: Item) -> bool:
    variant = (item.keys or {}).get("variant")
    return isinstance(variant, dict) and variant.get("optimize") not in (False, *NOTHING)


def do_task(store: Store, file: Path) -> None:
    """A second try of the job goes on from the journal."""
    worker, killed = _Worker(store, file), set[int]()
    file.with_suffix(".marks").write_text("")
    while worker.place[0] < len(worker.items):
        child = multiprocessing.get_context("fork").Process(target=worker.work, args=(os.getpid(),))
        child.start()
        child.join()
        if (number := -(child.exitcode or 0)) < 0 or number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            sys.exit(1)
        if number == signal.SIGKILL and worker.place[0] not in killed:
            killed.add(worker.place[0])  # the memory that earlier points took may have been the cause
        elif number and worker.place[0] < len(worker.items):
            worker.give_up(number)
    file.with_suffix(".done").touch()


class _Worker:
    def __init__(self, store: Store, file: Path) -> None:
        task = load(Task, file)
        self._store, self._file, self._name, self.items = store, file, task.name, task.items
        self._request = load(SweepRequest, Path(task.request))
        self._journal = self._request.journal(store, task.name)
        self.place = RawArray("i", 2)  # the item, and whether it is screened; the parent sees both

    def work(self, parent: int) -> None:
        die_with(parent)
        screener = Screener(self._request.estimator)
        self._journal = self._request.journal(self._store, self._name)
        try:
            for item in self.items[self.place[0] :]:
                signal.setitimer(signal.ITIMER_REAL, self._request.seconds)  # its signal ends this process
                self._settle(item, screener)
        except OSError as error:
            print(f"error: {error}")
            sys.exit(1)

    def _settle(self, item: Item, screener: Screener) -> None:
        screened, design = self._journal.get(item.key), None
        if not screened and item.keys is not None:
            try:
                screened, design = screener.screen(self._request.recipe(item))
            except InputError as error:
                screened = refused(error)
            require_unchanged(self._request.files)
            self._add(item, screened)
        self.place[1] = True
        if screened and screened.error:
            self._next(ILLEGAL if screened.illegal else FAILED)
        elif item.section:
            self._build(
                item, (lambda: design) if design else partial(screener.design, self._request.recipe(item))
            )
            self._next("")
        else:
            if design and _is_searched(item):  # or its folder on the front would take a second search
                self._build(item.model_copy(update={"section": "points"}), lambda: design)
            self._next(DONE)

    def give_up(self, number: int) -> None:
        item = self.items[self.place[0]]
        if number == signal.SIGALRM:
            cause = f"this point was stopped at the time limit of {self._request.seconds:g} s"
            error = HlsfuseError(cause, fix="raise `tools.estimate.timeout`")
        else:
            error = HlsfuseError(
                f"this point's process was killed by signal {number} ({signal.strsignal(number)})"
            )
        print(f"{item.variant}: {error}", file=sys.stderr)

        def fail() -> Design:
            raise error

        if item.section and (self.place[1] or item.keys is None):
            self._build(item, fail)
            self._next("")
        else:
            self._add(item, Screened(error=str(error)), passing=number == signal.SIGKILL)
            self._next(FAILED)

    def _add(self, item: Item, screened: Screened, passing: bool = False) -> None:
        if screened.error and not screened.illegal:
            log = self._journal.folder / f"{item.key}.log"  # the task's own goes with its sweep
            log.parent.mkdir(parents=True, exist_ok=True)
            sys.stderr.flush()
            own = self._file.with_suffix(".log")
            log.write_bytes(own.read_bytes() if own.exists() else b"")
            screened = screened.model_copy(update={"log": str(log)})
        self._journal.add(item.key, screened, passing)

    def _build(self, item: Item, make: Callable[[], Design]) -> None:
        store = replace(self._store, section=str(item.section))
        request = self._request.design_request(store, self._name, item)
        (folder := store.private(self._name, item.variant)).mkdir(parents=True, exist_ok=True)
        with (folder / "transform.log").open("w", encoding="utf-8") as log, redirect_stderr(log):
            build(store, self._name, item.variant, request, make, publish=item.keys is not None)

    def _next(self, mark: str) -> None:
        with self._file.with_suffix(".marks").open("a") as marks:
            marks.write(mark)
        self.place[:] = self.place[0] + 1, False
