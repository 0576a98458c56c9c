"""A sweep as far as it has results: its points, their rows, and the comparison of them."""

from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import Any

from hlsfuse.workflows.exploration.fronts import best_of, exclusion, ranked, score
from hlsfuse.workflows.exploration.journal import Screened
from hlsfuse.workflows.exploration.ledger import Entry, Item, Ledger, SweepRequest
from hlsfuse.workflows.exploration.search import FIRST_ROUND, TooSparse, grid, shuffled
from hlsfuse.workflows.exploration.space import Point
from hlsfuse.workflows.exploration.state import Turn, last_turn
from hlsfuse.workflows.exploration.sweep import Sweep
from hlsfuse.workflows.reporting.comparison import Comparison, Exploration, Row
from hlsfuse.workflows.store import INTERRUPTED, Store


def with_space(request: SweepRequest) -> Sweep:
    if request.sweep.space:
        return request.sweep
    from hlsfuse.workflows.exploration.automatic import derive

    return derive(request.sweep, request.base)


class Course:
    """A sweep, followed as far as the ledger has results."""

    def __init__(self, ledger: Ledger, last: Turn | None) -> None:
        self.ledger, self.note = ledger, last.note if last else None
        self.points = list(last.points) if last else []  # those of the space, which follow the optimiser's
        self.entries: list[Entry] = []
        self.rows: list[list[Row] | None] = []
        self._take([*ledger.sweep.optimised, *map(ledger.space.values, self.points)])
        self._room = ledger.sweep.points - len(ledger.sweep.optimised)
        # There is nothing to choose where every point will be tried.
        self._has_rounds = ledger.sweep.search == "adaptive" and ledger.space.size > self._room
        self.is_listed = bool(last) and not self._has_rounds  # no further point will be tried

    def _take(self, points: Iterable[dict[str, Any]]) -> None:
        self.entries += (entries := list(map(self.ledger.entry, points)))
        self.rows += map(self.ledger.rows, entries)

    def search(self) -> None:
        """Goes on while every point of the space so far has its rows."""
        while not self.is_listed and (not self.points or all(self.rows)):
            more = self._propose()
            self.is_listed = not more or not self._has_rounds
            self.points += more
            self._take(map(self.ledger.space.values, more))

    @property
    def planned(self) -> int:
        return len(self.entries) if self.is_listed else self.ledger.sweep.points

    def _propose(self) -> list[Point]:
        sweep, space = self.ledger.sweep, self.ledger.space
        found: list[Point] = []
        if (room := self._room - len(self.points)) <= 0:
            return found
        if self._has_rounds and self.points:
            from hlsfuse.workflows.exploration.adaptive import Trial, next_round

            firsts = (rows[0] for rows in self.rows[len(sweep.optimised) :] if rows)
            trials = [
                Trial(point, score(row, sweep.objectives), row.status == "ok" and not exclusion(row, sweep))
                for point, row in zip(self.points, firsts, strict=True)
            ]
            order = next_round(space, sweep.seed, trials)
        elif self._has_rounds:
            order = islice(shuffled(space, sweep.seed), FIRST_ROUND)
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
        request = self.ledger.request
        # The user's own sources are no design, so no other flow confirms them.
        rows = [
            row for row in self.ranked(written) if row.point is not None or row.variant in request.recipes
        ]
        rows = [row for row in rows if row.flow == request.flows[0]]
        return [
            [(entries.get(row.variant) or Entry(Item(variant=row.variant, keys=None)), row) for row in front]
            for front in best_of(rows, self.ledger.sweep.objectives, count)
        ]

    def to_confirm(self, written: Sequence[Row]) -> list[tuple[Entry, Row]]:
        confirm = self.ledger.sweep.confirm
        return list(chain.from_iterable(self.best(written, confirm.best))) if confirm else []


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
    budgets = {name: [each[name] for each in sweep.optimised] for own in sweep.optimised[:1] for name in own}
    exploration = Exploration(
        search=sweep.search,
        seed=sweep.seed,
        objectives=sweep.objectives,
        constraints=(*ledger.space.conditions, *sweep.limits),
        space={dimension.name: dimension.shown for dimension in ledger.space.dimensions} | budgets,
        size=ledger.space.size + len(sweep.optimised),
        tried=len(firsts),
        distinct=sum(row.proved and not row.same_as for row in firsts),
        illegal=sum(row.illegal for row in firsts),
        note=last.note if last.state else "the sweep was interrupted; the same command goes on from here",
    )
    return Comparison.of(name, request.key, course.ranked(written, confirmed), exploration)
