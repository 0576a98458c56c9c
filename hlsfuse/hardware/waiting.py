"""The cycles of tasks that wait for each other's FIFOs.

Alone, a task starts each iteration at a known cycle. With others it is late by an amount that only grows:
the running maximum of what its iterations wait for. These amounts are raised in turn until all agree.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from hlsfuse.hardware.control import Block, Branch, Concurrent, Repeat, Sequence, controls
from hlsfuse.hardware.fifos import claims
from hlsfuse.hardware.machine import Machine
from hlsfuse.hardware.memories import Bank
from hlsfuse.hardware.visits import NotFollowed, Numbers, Visits
from hlsfuse.ir.affine import Condition

_MOST_WORK = 1 << 25  # iterations times rounds
_LEAST_ROUNDS, _MOST_ROUNDS = 4, 400

_Pattern = tuple[tuple[Block, tuple[tuple[Condition, int], ...]], ...]  # each access's guard and cycle


@dataclass(frozen=True)
class _Starts:
    """The iterations of a block that uses a FIFO: in which visit, and how many cycles into it."""

    block: Block
    visit: Numbers
    cycle: Numbers
    guards: dict[Condition, Numbers]  # the iterations in which each holds


@dataclass(frozen=True)
class _Side:
    """For each word of a FIFO, the task's iteration that accesses it, and the cycle of the access in it."""

    task: int
    iteration: Numbers
    cycle: Numbers
    slot: int  # the longest that an iteration waits for its turn in the pipeline


def region_cycles(machine: Machine, region: Concurrent, sizes: Mapping[str, int]) -> tuple[int, int | None]:
    """Bounds on the cycles of one run of the region. They are (1, None) if nothing is known."""
    try:
        network = _Network(machine, region, sizes)
    except NotFollowed:
        return 1, None
    least, is_final = network.finish(False)
    if is_final and any(side.slot for sides in network.fifos for side in sides[:2]):
        most, is_final = network.finish(True)
        return least, most if is_final else None
    return least, least if is_final else None


class _Network:
    def __init__(self, machine: Machine, region: Concurrent, sizes: Mapping[str, int]) -> None:
        self._machine, self._tasks = machine, region.tasks
        self._patterns: dict[tuple[Bank, bool], _Pattern] = {}
        self._guards: dict[Block, set[Condition]] = {}
        for block in (control for control in controls(region.body) if isinstance(control, Block)):
            for key, claim in claims(machine.schedules[block]).items():
                if key[0].buffer.channel:
                    accesses = tuple((each.guard, claim.schedule.start[each]) for each in claim.accesses)
                    self._patterns[key] = (*self._patterns.get(key, ()), (block, accesses))
                    self._guards.setdefault(block, set()).update(guard for guard, _ in accesses)

        self._alone: list[Numbers] = []  # when each iteration starts, and last when the task is over
        self._starts: dict[Block, tuple[int, _Starts]] = {}
        for number, task in enumerate(region.tasks):
            cycles, starts = self._walk(task.body, Visits(1, sizes))
            self._alone.append(
                np.sort(np.concatenate([*(each.cycle for each in starts), cycles]), kind="stable")
            )
            self._starts |= {each.block: (number, each) for each in starts}
        # Banks that are used alike wait alike.
        alike = {
            (
                self._patterns.get((bank, True), ()),
                self._patterns.get((bank, False), ()),
                machine.fifos[bank].words,
            )
            for bank, _ in self._patterns
        }
        self.fifos = [(self._side(writes), self._side(reads), words) for writes, reads, words in alike]
        if any(len(writer.iteration) != len(reader.iteration) for writer, reader, _ in self.fifos):
            raise NotFollowed

    def finish(self, slots: bool) -> tuple[int, bool]:
        """A bound from below, and whether it is final. With `slots`, each wait misses its pipeline's turn."""
        times = [alone.copy() for alone in self._alone]
        rounds = min(max(_MOST_WORK // sum(map(len, times)), _LEAST_ROUNDS), _MOST_ROUNDS)
        stale = set(range(len(times)))
        for number in [*range(len(times)), *reversed(range(len(times)))] * rounds:
            if number in stale:
                stale.remove(number)
                if not np.array_equal(later := self._raised(number, times, slots), times[number]):
                    times[number] = later
                    stale.update(n for n, task in enumerate(self._tasks) if number in task.after)
                    stale.update(r.task for w, r, _ in self.fifos if w.task == number)
                    stale.update(w.task for w, r, _ in self.fifos if r.task == number)
        return int(max(each[-1] for each in times)), not stale

    def _raised(self, task: int, times: list[Numbers], slots: bool) -> Numbers:
        earliest = times[task].copy()
        for own, words, other, theirs in self._waits(task):
            ready = times[other.task][other.iteration[theirs]] + other.cycle[theirs] + (1 + own.slot * slots)
            np.maximum.at(earliest, own.iteration[words], ready)
        start = max((times[before][-1] for before in self._tasks[task].after), default=0)
        return np.maximum.accumulate(np.maximum(earliest - self._alone[task], start)) + self._alone[task]

    def _waits(self, task: int) -> Iterator[tuple[_Side, slice, _Side, slice]]:
        for writer, reader, words in self.fifos:
            if reader.task == task:
                yield reader, slice(None), writer, slice(None)
            if writer.task == task:
                yield writer, slice(words, None), reader, slice(None, -words)

    def _side(self, pattern: _Pattern) -> _Side:
        if not pattern:
            raise NotFollowed
        task = self._starts[pattern[0][0]][0]
        parts = [
            (starts.cycle[starts.guards[guard]], cycle)
            for block, accesses in pattern
            for guard, cycle in accesses
            if (starts := self._starts[block][1])
        ]
        started = np.concatenate([start for start, _ in parts])
        cycles = np.concatenate([np.full(len(start), cycle, np.int64) for start, cycle in parts])
        if parts[1:]:
            order = np.argsort(started + cycles, kind="stable")
            started, cycles = started[order], cycles[order]
        slot = max(self._machine.schedules[block].ii - 1 if block.counters else 0 for block, _ in pattern)
        return _Side(task, np.searchsorted(self._alone[task], started), cycles, slot)

    def _walk(self, sequence: Sequence, visits: Visits) -> tuple[Numbers, list[_Starts]]:
        """The cycles of each visit, and the iterations within them."""
        elapsed = np.full(visits.count, not sequence, np.int64)
        found: list[_Starts] = []
        for control in sequence:
            match control:
                case Block():
                    cycles, starts = self._block(control, visits)
                case Repeat(counter=counter):
                    inside, visit, first = visits.inside(counter)
                    each, starts = self._walk(control.body, inside)
                    before = np.concatenate(([0], np.cumsum(each)))
                    cycles, offset = (
                        before[first + visits.trips(counter)] - before[first],
                        before[:-1] - before[first][visit],
                    )
                    starts = [
                        replace(s, visit=visit[s.visit], cycle=s.cycle + offset[s.visit]) for s in starts
                    ]
                case Branch():
                    holds, cycles, starts = visits.holds(control.condition), np.zeros_like(elapsed), []
                    for arm, visit in (
                        (control.then, np.flatnonzero(holds)),
                        (control.otherwise, np.flatnonzero(~holds)),
                    ):
                        cycles[visit], inner = self._walk(arm, visits.take(visit))
                        starts += [replace(s, visit=visit[s.visit]) for s in inner]
                case _:
                    raise NotFollowed
            found += [replace(s, cycle=s.cycle + elapsed[s.visit]) for s in starts]
            elapsed += cycles
        return elapsed, found

    def _block(self, block: Block, visits: Visits) -> tuple[Numbers, list[_Starts]]:
        schedule, guards = self._machine.schedules[block], self._guards.get(block)
        inside, visit = visits, np.arange(visits.count)
        for counter in block.counters if guards else block.counters[:-1]:
            inside, outer, _ = inside.inside(counter)
            visit = visit[outer]
        rows = inside.trips(block.counters[-1]) if block.counters and not guards else None
        trips = np.bincount(visit, rows, visits.count).astype(np.int64)
        cycles = (trips - 1) * schedule.ii + schedule.depth
        if not guards:
            return cycles, []
        number = np.arange(inside.count) - (np.cumsum(trips) - trips)[visit]
        chosen = {guard: np.flatnonzero(inside.holds(guard)) for guard in guards}
        return cycles, [_Starts(block, visit, number * schedule.ii, chosen)]
