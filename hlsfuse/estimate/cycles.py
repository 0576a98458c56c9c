"""The cycles of a scheduled design, with the states that Vitis spends on entering and leaving loops."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from hlsfuse.estimate.cadence import Box, Cadence, bounding_box, hull
from hlsfuse.estimate.overlap import Link, finishing_times
from hlsfuse.estimate.states import states
from hlsfuse.hardware.control import (
    Block,
    Branch,
    Concurrent,
    Control,
    Repeat,
    Scope,
    Sequence,
    Until,
    controls,
)
from hlsfuse.hardware.cycles import visits
from hlsfuse.hardware.graph import Counter, Transfer
from hlsfuse.hardware.memories import Bank
from hlsfuse.hardware.modulo import Schedule
from hlsfuse.ir.affine import junction
from hlsfuse.ir.intervals import interval

_CALL_CYCLES = 1  # a pipeline is a module of its own, which takes a cycle to start


@dataclass(frozen=True, slots=True)
class Pace:
    """How a block runs. Off-chip traffic may slow it, and so make the II a mean."""

    ii: float
    depth: int
    limit: str | None = None


class Clock:
    """Times are means over all the runs of a piece of control, at the given sizes."""

    def __init__(
        self, schedules: Mapping[Block, Schedule], paces: Mapping[Block, Pace], sizes: Mapping[str, int]
    ) -> None:
        self._schedules, self._paces, self._sizes = schedules, paces, sizes
        self._visits: dict[Scope, int] = {}
        self._states: dict[Sequence, list[list[Control]]] = {}
        self._durations: dict[Control, float] = {}

    def visits(self, scope: Scope) -> int:
        if scope not in self._visits:
            self._visits[scope] = visits(scope, self._sizes)[1]
        return self._visits[scope]

    def trips(self, loop: Block | Repeat) -> float:
        return self.visits(loop.inside) / max(self.visits(loop.entry), 1)

    def states(self, sequence: Sequence) -> list[list[Control]]:
        if sequence not in self._states:
            self._states[sequence] = states(sequence, self._schedules)
        return self._states[sequence]

    def duration(self, sequence: Sequence) -> float:
        return sum(max(map(self._duration, state)) for state in self.states(sequence))

    def _duration(self, control: Control) -> float:
        if control not in self._durations:
            self._durations[control] = self._measured(control)
        return self._durations[control]

    def iteration(self, loop: Repeat) -> float:
        """The loop's test shares a state with the statements that follow it."""
        return self.duration(loop.body) + (not loop.body or not _is_straight(loop.body[0]))

    def _measured(self, control: Control) -> float:
        match control:
            case Block():
                pace = self._paces[control]
                return (
                    (self.trips(control) - 1) * pace.ii + pace.depth + _CALL_CYCLES * bool(control.counters)
                )
            case Repeat():
                return self.trips(control) * self.iteration(control) + 1
            case Branch(entry, condition, then, otherwise):
                taken = self.visits(entry.where(condition)) / max(self.visits(entry), 1)
                return taken * self.duration(then) + (1 - taken) * self.duration(otherwise)
            case Until():
                return 1
            case Concurrent(tasks=tasks):
                durations = [self.duration(task.body) for task in tasks]
                return max(finishing_times(durations, list(self._links(control))), default=0)

    def _links(self, region: Concurrent) -> Iterator[Link]:
        """One for each ping-pong buffer, and for the first and the last bank of each FIFO."""
        fifos: dict[str, dict[Bank, dict[bool, int]]] = {}  # the tasks that write and read each bank
        for number, task in enumerate(region.tasks):
            yield from (Link(before, number) for before in task.after)
            for access in (access for control in controls(task.body) for access in self._accesses(control)):
                if access.bank.is_stream and access.bank.buffer.channel:
                    banks = fifos.setdefault(access.bank.buffer.name, {})
                    banks.setdefault(access.bank, {})[access.data is not None] = number
        for banks in fifos.values():
            joining = [bank for bank, ends in banks.items() if len(ends) == 2]
            for bank in dict.fromkeys(joining[:1] + joining[-1:]):
                ends = banks[bank][True], banks[bank][False]
                writes, reads = (self._cadence(region.tasks[end].body, bank)[0] for end in ends)
                if writes.total and reads.total and bank.buffer.channel:
                    yield Link(*ends, writes, reads, bank.buffer.channel.depth)

    def _accesses(self, control: Control) -> list[Transfer]:
        return self._schedules[control].transfers if isinstance(control, Block) else []

    def _cadence(self, sequence: Sequence, bank: Bank) -> tuple[Cadence, Box | None]:
        """Of the accesses to a FIFO, and the values of the counters around them at which they happen."""
        parts, boxes, start = [], [], 0.0
        for state in self.states(sequence):
            for part, box in (self._own_cadence(control, bank) for control in state):
                if box is not None and part.total:
                    parts.append(Cadence.of(start, [part]))
                    boxes.append(box)
            start += max(map(self._duration, state))
        return Cadence.of(0, parts), hull(boxes)

    def _own_cadence(self, control: Control, bank: Bank) -> tuple[Cadence, Box | None]:
        match control:
            case Block():
                return self._block_cadence(control, bank)
            case Repeat(counter=counter, body=body):
                inner, box = self._cadence(body, bank)
                return self._repeated(inner, counter, box, self.iteration(control)), box
            case Branch(then=then, otherwise=otherwise):
                return self._cadence(then + otherwise, bank)
            case Until(body=body):
                return self._cadence(body, bank)
        return Cadence(0), None

    def _block_cadence(self, block: Block, bank: Bank) -> tuple[Cadence, Box | None]:
        ranges = {**block.inside.ranges, **{name: (size, size) for name, size in self._sizes.items()}}
        found = {
            access: box
            for access in self._accesses(block)
            if access.bank is bank
            if (box := bounding_box(junction("and", (block.inside.domain, access.guard)), ranges)) is not None
        }
        if (box := hull(list(found.values()))) is None:
            return Cadence(0), None

        def volume(box: Box) -> int:
            return math.prod(box[c.variable][1] - box[c.variable][0] + 1 for c in block.inside.counters)

        start = min(self._schedules[block].start[access] for access in found)
        cadence = Cadence(start, words=sum(map(volume, found.values())) / volume(box))
        period = self._paces[block].ii
        for counter in reversed(block.counters):
            cadence = self._repeated(cadence, counter, box, period)
            period *= sum(interval(counter.last, ranges)) / 2 - counter.first + 1
        return cadence, box

    def _repeated(self, inner: Cadence, counter: Counter, box: Box | None, period: float) -> Cadence:
        if box is None:
            return inner
        low, high = box[counter.variable]
        return Cadence.of((low - counter.first) * period, [inner], high - low + 1, period)


def _is_straight(control: Control) -> bool:
    return isinstance(control, Block) and not control.counters
