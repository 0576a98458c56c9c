"""The cycles of a call: each part's cycles, times how often control reaches it, counted in closed form."""

import math
from collections.abc import Mapping
from contextlib import suppress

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
from hlsfuse.hardware.fifos import claims
from hlsfuse.hardware.machine import Machine
from hlsfuse.ir.affine import Affine, Choice, Division, Extremum
from hlsfuse.ir.counting import count_points

_Span = tuple[int, int]  # the least and the most
_MOST_FOLLOWED = 1 << 24  # iterations that use a FIFO, in one run of a region
_MOST_ROWS = 1 << 21  # that are listed to count a nest's iterations
_DRAINING = 1, 3  # cycles from the last statement until the output streams are empty


def visits(scope: Scope, sizes: Mapping[str, int]) -> _Span:
    """How often control reaches a scope in one call, with these size parameters fixed."""
    fixed = {name: Affine.of(value) for name, value in sizes.items()}
    ends = [(counter.first, counter.last.substitute(fixed)) for counter in scope.counters]
    if not scope.is_branched and not any(last.terms for _, last in ends):
        return (math.prod(last.constant - first + 1 for first, last in ends),) * 2
    # A closed form has a case for every remainder of every quotient, which is too many for a tiled triangle.
    rows = math.prod(counter.highest - counter.first + 1 for counter in scope.counters[:-1])
    if sum(_divides(last) for _, last in ends) > 1 and rows <= _MOST_ROWS:
        from hlsfuse.hardware.visits import NotFollowed, count_by_rows

        with suppress(NotFollowed):
            return (count_by_rows(scope, sizes),) * 2
    domain = scope.domain.substitute(fixed) if fixed else scope.domain
    return count_points(domain, tuple(c.variable for c in scope.counters), scope.sizes.substitute(fixed))


def _divides(value: Affine) -> bool:
    for atom, _ in value.terms:
        match atom:
            case Division():
                return True
            case Extremum(_, operands) if any(map(_divides, operands)):
                return True
            case Choice(_, then, _) if _divides(then):
                return True
    return False


class Cycles:
    """`sizes` says which values of the size parameters to count; those left out give a range."""

    def __init__(self, machine: Machine, sizes: Mapping[str, int]) -> None:
        self._machine, self._sizes = machine, sizes
        self._visits: dict[Scope, _Span] = {}

    def visits(self, scope: Scope) -> _Span:
        if scope not in self._visits:
            self._visits[scope] = visits(scope, self._sizes)
        return self._visits[scope]

    def of_call(self) -> tuple[int, int | None]:
        """With streamed ports that never stall. There is no most if a trip count depends on data."""
        body = self._machine.body
        least, most = (max(end, 1) for end in self._sequence(body, None))
        ports = [fifo for bank, fifo in self._machine.fifos.items() if bank.buffer.role.is_port]
        # The first words come one a cycle, and the iteration that waits for them may miss its turn.
        most += max((len(c.accesses) + c.schedule.ii - 1 for fifo in ports for c in fifo.readers), default=0)
        if any(fifo.writers for fifo in ports):
            least, most = least + _DRAINING[0], most + _DRAINING[1]
        is_unbounded = any(isinstance(each, Until) and self.visits(each.entry)[1] for each in controls(body))
        return least, None if is_unbounded else most

    def _sequence(self, sequence: Sequence, scope: Scope | None) -> _Span:
        if scope and not sequence:
            return self.visits(scope)
        return _total(*map(self._control, sequence))

    def _control(self, control: Control) -> _Span:
        match control:
            case Block():
                made = self._machine.schedules[control]
                return _total(
                    self._each(made.ii, control.inside), self._each(made.depth - made.ii, control.entry)
                )
            case Repeat():
                return self._sequence(control.body, control.inside)
            case Branch(entry, condition):
                then = self._sequence(control.then, entry.where(condition))
                return _total(then, self._sequence(control.otherwise, entry.where(condition.negated())))
            case Until():
                return self.visits(control.entry)
            case Concurrent():
                return self._concurrent(control)

    def _each(self, cycles: int, scope: Scope) -> _Span:
        least, most = self.visits(scope) if cycles else (0, 0)
        return cycles * least, cycles * most

    def _concurrent(self, region: Concurrent) -> _Span:
        alone = [self._sequence(task.body, region.entry) for task in region.tasks]
        ends: list[_Span] = []
        for task, own in zip(region.tasks, alone, strict=True):
            ends.append(_total(own, _latest([(0, 0), *(ends[before] for before in task.after)])))
        least, most = _latest(ends)
        schedules = (self._machine.schedules[c] for c in controls(region.body) if isinstance(c, Block))
        waiting = [each for each in schedules if any(bank.buffer.channel for bank, _ in claims(each))]
        visits = self.visits(region.entry)
        if not waiting and visits[1] <= 1:
            return least, most

        # At worst one task runs at a time, and an iteration that waits has its pipeline to itself.
        most = _total(*alone, *(self._each(s.depth - s.ii, s.block.inside) for s in waiting))[1]
        if sum(self.visits(s.block.inside)[1] for s in waiting) > _MOST_FOLLOWED * visits[1]:
            return least, most

        from hlsfuse.hardware.waiting import region_cycles  # late, as it needs numpy

        shortest, longest = region_cycles(self._machine, region, self._sizes)
        return max(least, shortest * visits[0]), min(most, longest * visits[1]) if longest else most


def _total(*spans: _Span) -> _Span:
    return sum(least for least, _ in spans), sum(most for _, most in spans)


def _latest(spans: list[_Span]) -> _Span:
    return max(least for least, _ in spans), max(most for _, most in spans)
