"""A sweep goes in turns. Each is a Snakemake checkpoint that looks at the store, and says what runs next.

A turn decides from results alone, never from how earlier turns went, so a sweep that was killed or widened
arrives at the same rows as an unbroken one.
"""

import shutil
from collections.abc import Iterable, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Literal

from hlsfuse.errors import HlsfuseError
from hlsfuse.flows.outside import returns
from hlsfuse.flows.report import Record
from hlsfuse.workflows.designs import empty_folder
from hlsfuse.workflows.exploration.fronts import best_of, exclusion, ranked, score
from hlsfuse.workflows.exploration.journal import Screened
from hlsfuse.workflows.exploration.ledger import Entry, Item, Ledger, SweepRequest
from hlsfuse.workflows.exploration.search import TooSparse, grid, shuffled
from hlsfuse.workflows.exploration.space import POINT_NAME, Point, digest
from hlsfuse.workflows.exploration.sweep import Sweep
from hlsfuse.workflows.exploration.tasks import Task, shares
from hlsfuse.workflows.reporting.comparison import Comparison, Exploration, Row
from hlsfuse.workflows.store import INTERRUPTED, Store, load, save

_MOST_PUBLISHED = 20  # estimated points that get a folder
_JOURNALS = 8
_MOST_REPEATS = 5


class Tally(Record):
    """Of the points, or of the confirmations, when a turn starts."""

    noun: str
    total: int
    done: int = 0
    failed: int = 0
    illegal: int = 0

    @classmethod
    def of(cls, noun: str, total: int, settled: Sequence[Sequence[Row]]) -> "Tally":
        illegal = sum(rows[0].illegal for rows in settled)
        failed = sum(any(row.status == "failed" for row in rows) for rows in settled)
        return cls(
            noun=noun, total=total, done=len(settled) - failed, failed=failed - illegal, illegal=illegal
        )


class Turn(Record):
    format: Literal[1] = 1
    number: int
    sweep: Sweep  # with its space, if that was derived
    points: list[Point]  # all so far
    note: str | None  # why the search ended early
    tally: Tally
    tasks: int  # how many the next turn waits for
    work: str  # a hash of them
    repeats: int  # turns in a row that have asked for the same work
    waiting: list[list[str]]  # for each design, the runs that it waits for
    runs: list[str]  # all so far
    after_variants: bool  # the next turn waits for the written variants too
    files: list[str]
    state: str | None  # of the last turn: a hash of what its rows came from


def last_turn(store: Store, name: str, key: str) -> Turn | None:
    files = store.turn(name, key, 0).parent.glob("*.turn.json")
    last = max(files, key=lambda file: int(file.name.partition(".")[0]), default=None)
    return load(Turn, last) if last else None


def present_state(
    store: Store, name: str, request: SweepRequest, runs: Iterable[str], files: Sequence[str]
) -> str:
    """Changes when a run is made again, a file is deleted, or reports are brought back."""
    folders = (Path(file).parent for file in files if file.endswith("report.json"))
    failures = list(request.journal(store, name).failures)
    present = [Path(file).exists() for file in files]
    return digest(
        [list(map(store.last_round, runs)), present, list(map(returns.returned, folders)), failures]
    )


def with_space(request: SweepRequest) -> Sweep:
    if request.sweep.space:
        return request.sweep
    from hlsfuse.workflows.exploration.automatic import derive

    return derive(request.sweep, request.base)


class Course:
    """A sweep, followed as far as the ledger has results."""

    def __init__(self, ledger: Ledger, last: Turn | None) -> None:
        self.ledger, self.note = ledger, last.note if last else None
        self.points = list(last.points) if last else []
        self.entries = list(map(ledger.entry, self.points))
        self.rows = list(map(ledger.rows, self.entries))
        self.is_listed = bool(last) and ledger.sweep.search != "adaptive"  # no further point will be tried

    def search(self) -> None:
        """Goes on while every point so far has its rows."""
        while not self.is_listed and all(self.rows):
            more = self._propose()
            self.is_listed = not more or self.ledger.sweep.search != "adaptive"
            self.points += more
            self.entries += (entries := list(map(self.ledger.entry, more)))
            self.rows += map(self.ledger.rows, entries)

    @property
    def planned(self) -> int:
        return len(self.points) if self.is_listed else min(self.ledger.sweep.points, self.ledger.space.size)

    def _propose(self) -> list[Point]:
        sweep, space = self.ledger.sweep, self.ledger.space
        found: list[Point] = []
        if (room := sweep.points - len(self.points)) <= 0:
            return found
        if sweep.search == "adaptive":
            from hlsfuse.workflows.exploration.adaptive import Trial, next_round

            firsts = (rows[0] for rows in self.rows if rows)
            trials = [
                Trial(point, score(row, sweep.objectives), row.status == "ok" and not exclusion(row, sweep))
                for point, row in zip(self.points, firsts, strict=True)
            ]
            order = next_round(space, sweep.seed, trials)
        else:
            order = grid(space) if sweep.search == "grid" else shuffled(space, sweep.seed)
        try:
            found.extend(islice(order, room))
            if sweep.search == "grid" and next(order, None):
                self.note = f"the grid was cut after its first {room:,} points; `search: random` spreads them"
        except TooSparse as error:
            self.note = error.cause
        return found

    def ranked(self, written: Sequence[Row], more: Sequence[Row] = ()) -> list[Row]:
        """Flow by flow: the written variants, and then the points."""
        rows = [*written, *chain.from_iterable(filter(None, self.rows))]
        rows.sort(key=lambda row: self.ledger.request.flows.index(str(row.flow)))
        return ranked([*rows, *more], self.ledger.sweep, self.ledger.own_workload)

    def best(self, written: Sequence[Row], count: int) -> list[list[tuple[Entry, Row]]]:
        """Front by front, under the config's first flow."""
        entries = {entry.item.variant: entry for entry in self.entries}
        rows = [row for row in self.ranked(written) if row.flow == self.ledger.request.flows[0]]
        return [
            [(entries.get(row.variant) or Entry(Item(variant=row.variant, keys=None)), row) for row in front]
            for front in best_of(rows, self.ledger.sweep.objectives, count)
        ]

    def to_confirm(self, written: Sequence[Row]) -> list[tuple[Entry, Row]]:
        confirm = self.ledger.sweep.confirm
        return list(chain.from_iterable(self.best(written, confirm.best))) if confirm else []


def take_turn(store: Store, name: str, request_file: Path, number: int, slots: int) -> None:
    request = load(SweepRequest, request_file)
    file = store.turn(name, key := request.key, number)
    if not (last := load(Turn, store.turn(name, key, number - 1)) if number else None):
        for older in set(file.parent.parent.glob("*")) - {file.parent}:
            shutil.rmtree(older)
        request.journal(store, name).keep_recent(_JOURNALS)
    ledger = Ledger(store, name, request, last.sweep if last else with_space(request))
    course, needs = Course(ledger, last), ledger.needs
    course.search()
    tally = Tally.of("points", course.planned, [rows for rows in course.rows if rows])
    is_over = False
    if not needs and last and last.after_variants:
        tally = _conclude(course, store.written_rows(name, request)) or tally
        is_over = not needs

    work = digest([item.model_dump() for item in needs.items])
    repeats = last.repeats + 1 if needs.items and last and work == last.work else 0
    if repeats > _MOST_REPEATS:
        shutil.rmtree(file.parent)
        raise HlsfuseError(
            f"the jobs of {name} left nothing for {needs.items[0].variant}", fix="run it again"
        )
    parts = shares(needs.items, slots) if needs.items else []
    for index, part in enumerate(parts):
        task = store.task(name, key, number, index)
        task.with_suffix(".done").unlink(missing_ok=True)
        save(Task(name=name, request=str(request_file), items=tuple(part)), task, indent=None)
    files = list(map(str, needs.files))
    if is_over:
        _remove_others(store, name, needs.files)
        file.with_suffix(".end").touch()
    turn = Turn(
        number=number,
        sweep=ledger.sweep,
        points=course.points,
        note=course.note,
        tally=tally,
        tasks=len(parts),
        work=work,
        repeats=repeats,
        waiting=needs.waiting,
        runs=list(needs.runs),
        # Building the points must not wait for the variants' syntheses.
        after_variants=not (needs.items and request.slow_flows) or bool(last and last.after_variants),
        files=files,
        state=present_state(store, name, request, needs.runs, files) if is_over else None,
    )
    save(turn, file, indent=None)


def _conclude(course: Course, written: Sequence[Row]) -> Tally | None:
    """Notes the work for the folders of the fronts, and for the confirmations."""
    ledger, chosen = course.ledger, course.to_confirm(written)
    if not ledger.request.slow_flows:
        in_turn = filter(None, chain.from_iterable(zip_longest(*course.best(written, _MOST_PUBLISHED))))
        shown = {entry.item.variant: entry for entry, _ in chain(islice(in_turn, _MOST_PUBLISHED), chosen)}
        for entry in (entry for entry in shown.values() if entry.values is not None):
            ledger.built_rows(entry, "points")
    rows = [ledger.confirmed_row(entry, row) for entry, row in chosen]
    return Tally.of("confirmations", len(rows), [[row] for row in rows if row]) if rows else None


def _remove_others(store: Store, name: str, files: Sequence[Path]) -> None:
    """What an earlier sweep left in a point's folder may be of another kernel."""
    kept = {file.parent for file in files}
    for folder in (
        path for path in (store.results / name).glob("point-*") if POINT_NAME.fullmatch(path.name)
    ):
        for flow in (path.parent for path in folder.glob("*/report.json") if path.parent not in kept):
            if "." not in flow.name:  # otherwise it was set aside
                empty_folder(flow)
                flow.rmdir()
        if folder not in kept and not any(map(returns.is_prepared, folder.iterdir())):
            shutil.rmtree(folder)


def sweep_comparison(store: Store, name: str, request: SweepRequest, written: Sequence[Row]) -> Comparison:
    """Of a sweep that is not over, the points that have no result yet count as failed."""
    if not (last := last_turn(store, name, request.key)):
        return Comparison.of(name, request.key, written)
    course = Course(ledger := Ledger(store, name, request, last.sweep), last)
    sweep, stopped = last.sweep, Screened(error=INTERRUPTED)
    confirmed = [
        ledger.confirmed_row(entry, row) or ledger.failed_row(entry, sweep.confirm.flow, stopped)
        for entry, row in (
            course.to_confirm(written) if all(course.rows) and last.tally.noun != "points" else ()
        )
        if sweep.confirm
    ]
    course.rows = [
        rows or [ledger.failed_row(entry, flow, stopped) for flow in request.flows]
        for entry, rows in zip(course.entries, course.rows, strict=True)
    ]
    firsts = [rows[0] for rows in course.rows if rows]
    exploration = Exploration(
        search=sweep.search,
        seed=sweep.seed,
        objectives=sweep.objectives,
        constraints=(*ledger.space.conditions, *sweep.limits),
        space={dimension.name: dimension.shown for dimension in ledger.space.dimensions},
        size=ledger.space.size,
        tried=len(firsts),
        distinct=sum(row.proved and not row.same_as for row in firsts),
        illegal=sum(row.illegal for row in firsts),
        note=last.note if last.state else "the sweep was interrupted; the same command goes on from here",
    )
    return Comparison.of(name, request.key, course.ranked(written, confirmed), exploration)
