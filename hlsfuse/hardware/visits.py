"""The visits of one place in the control, listed in arrays. Import it late, as it needs NumPy."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hlsfuse.hardware.control import Scope
from hlsfuse.hardware.graph import Counter
from hlsfuse.ir.affine import (
    Affine,
    Atom,
    Choice,
    Condition,
    Constraint,
    Division,
    Extremum,
    junction,
    junction_parts,
)

_MOST_ITERATIONS = 1 << 24  # of one loop

Numbers = NDArray[np.int64]


class NotFollowed(Exception):
    """There are too many to list, or they depend on something that is not known."""


@dataclass(frozen=True)
class Visits:
    """With the values of the variables in each."""

    count: int
    values: Mapping[str, Numbers | int]

    def take(self, chosen: Numbers) -> Visits:
        return Visits(
            len(chosen), {k: v if isinstance(v, int) else v[chosen] for k, v in self.values.items()}
        )

    def value(self, affine: Affine) -> Numbers:
        total = np.full(self.count, affine.constant, np.int64)
        for atom, scale in affine.terms:
            total += self._atom(atom) * scale
        return total

    def holds(self, condition: Condition) -> NDArray[np.bool_]:
        if isinstance(condition, Constraint):
            test = {">=": np.greater_equal, "==": np.equal, "!=": np.not_equal}[condition.relation]
            return np.asarray(test(self.value(condition.value), 0))
        truth = np.full(self.count, condition.kind == "and")
        for part in condition.parts:
            truth = truth & self.holds(part) if condition.kind == "and" else truth | self.holds(part)
        return truth

    def _atom(self, atom: Atom) -> Numbers | int:
        match atom:
            case str():
                if atom not in self.values:
                    raise NotFollowed
                return self.values[atom]
            case Division(kind, dividend, divisor):
                return self.value(dividend) % divisor if kind == "mod" else self.value(dividend) // divisor
            case Extremum(kind, operands):
                return np.asarray(
                    (np.minimum if kind == "min" else np.maximum).reduce([*map(self.value, operands)])
                )
            case Choice(condition, then, otherwise):
                return np.where(self.holds(condition), self.value(then), self.value(otherwise))

    def trips(self, counter: Counter) -> Numbers:
        return self.value(counter.last - counter.first + 1)

    def inside(self, counter: Counter) -> tuple[Visits, Numbers, Numbers]:
        """A loop's iterations, the visit that each belongs to, and each visit's first iteration."""
        trips = self.trips(counter)
        if trips.sum() > _MOST_ITERATIONS:
            raise NotFollowed
        visit, first = np.repeat(np.arange(self.count), trips), np.cumsum(trips) - trips
        own = np.arange(counter.first, counter.first + len(visit)) - first[visit]
        return Visits(len(visit), {**self.take(visit).values, counter.variable: own}), visit, first


def count_by_rows(scope: Scope, sizes: Mapping[str, int]) -> int:
    """Lists the iterations of the outer loops, and adds up the trips of the innermost."""
    visits, tests = Visits(1, sizes), set(junction_parts("and", scope.domain))
    for counter in scope.counters:
        tests -= set(junction_parts("and", counter.bounds))
        ready = {test for test in tests if test.variables <= visits.values.keys()}
        visits, tests = visits.take(np.flatnonzero(visits.holds(junction("and", ready)))), tests - ready
        if counter is scope.counters[-1] and not tests:
            return int(visits.trips(counter).sum())
        visits = visits.inside(counter)[0]
    return int(visits.holds(junction("and", tests)).sum())
