"""Whether conditions on the counters can hold. For banks thousands are asked, so isl is the last resort."""

import itertools
import math
import random
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache, reduce

from hlsfuse.ir.affine import FALSE, TRUE, Affine, Condition, Junction, constraint, junction, junction_parts
from hlsfuse.ir.distances import may_hold
from hlsfuse.ir.intervals import Interval, interval

_MOST_POINTS = 1024  # that are all tried
_FEW_SAMPLES, _MANY_SAMPLES = 8, 256
_MOST_MISSED = 8  # conditions that hold at none of the few samples, before many are drawn

_Ranges = tuple[tuple[str, Interval], ...]


def decided(condition: Condition, ranges: Mapping[str, Interval]) -> Condition:
    """Without the parts that the ranges settle."""
    if isinstance(condition, Junction):
        return junction(condition.kind, [decided(part, ranges) for part in condition.parts])
    low, high = interval(condition.value, ranges)
    if low == high or low > 0 or high < 0 or (condition.relation == ">=" and low == 0):
        return constraint(Affine.of(low), condition.relation)
    return condition


class Truths:
    """The answers under one context. Get it from `truths`, as the candidates of a search ask alike."""

    def __init__(self, context: Condition, ranges: _Ranges) -> None:
        self._context, self._ranges = context, dict(ranges)
        self._answers: dict[Condition, bool] = {}
        self._implied: dict[tuple[Condition, Condition], bool] = {}
        self._boxes: dict[frozenset[str], tuple[_Points, int] | None] = {}
        self._samples, self._missed = self._drawn(_FEW_SAMPLES), 0

    def may_hold(self, condition: Condition) -> bool:
        """False only if no values satisfy both it and the context."""
        if (answer := self._answers.get(condition)) is None:
            answer = self._answers[condition] = self._may_hold(condition)
        return answer

    def implies(self, first: Condition, second: Condition) -> bool:
        """True only if that is certain."""
        if first is second or second is TRUE:
            return True
        if (answer := self._implied.get((first, second))) is None:
            is_part = set(junction_parts("and", second)) <= set(junction_parts("and", first))
            answer = is_part or not self.may_hold(junction("and", (first, second.negated())))
            self._implied[first, second] = answer
        return answer

    def either(self, first: Condition, second: Condition) -> Condition:
        """Their union, as plainly as it can be said."""
        for wider, narrower in (first, second), (second, first):
            if self.implies(narrower, wider):
                return wider
        union = junction("or", (first, second))
        return TRUE if self.implies(TRUE, union) else union

    def _may_hold(self, condition: Condition) -> bool:
        if self._samples.where(condition):
            return True
        if (condition := decided(condition, self._ranges)) in (TRUE, FALSE):
            return condition == TRUE
        if (names := condition.variables) not in self._boxes:
            self._boxes[names] = self._box(names)
        if box := self._boxes[names]:
            return bool(box[0].where(condition) & box[1])
        if not may_hold(condition, self._context):
            return False
        self._missed += 1
        if self._missed == _MOST_MISSED:
            self._samples = self._drawn(_MANY_SAMPLES)
        return True

    def _drawn(self, count: int) -> "_Points":
        """Points of the context. Borders matter most, as guards test for them."""
        draw = random.Random(0)
        points = (
            {name: draw.choice([*ends, *[draw.randint(*ends)] * 6]) for name, ends in self._ranges.items()}
            for _ in range(8 * count)
        )
        return _Points(itertools.islice(filter(self._context.evaluate, points), count))

    def _box(self, names: frozenset[str]) -> "tuple[_Points, int] | None":
        """All values of these variables and those tied to them, if few, and which are in the context."""
        parts = tuple(part for part in junction_parts("and", self._context) if part.variables & names)
        if (wider := names.union(*(part.variables for part in parts))) != names:
            return self._box(wider)
        ranges = tuple((name, self._ranges[name]) for name in sorted(names))
        if math.prod(high - low + 1 for _, (low, high) in ranges) > _MOST_POINTS:
            return None
        points = _all_points(ranges)
        return points, points.where(Junction("and", parts))


@lru_cache(maxsize=64)
def truths(context: Condition, ranges: _Ranges) -> Truths:
    return Truths(context, ranges)


class _Points:
    """Values of some variables. A set of them is an integer, with one bit for each."""

    def __init__(self, points: Iterable[Mapping[str, int]]) -> None:
        self._points = list(points)
        self._all = (1 << len(self._points)) - 1
        self._levels: dict[object, dict[int, int]] = {}  # where a sum of terms has each of its values

    def where(self, condition: Condition) -> int:
        if isinstance(condition, Junction):
            if condition.kind == "and":
                return reduce(int.__and__, map(self.where, condition.parts), self._all)
            return reduce(int.__or__, map(self.where, condition.parts), 0)
        terms, zero = condition.value.terms, -condition.value.constant
        if (levels := self._levels.get(terms)) is None:
            levels = self._levels[terms] = defaultdict(int)
            for number, value in enumerate(map(Affine(terms).evaluate, self._points)):
                levels[value] |= 1 << number
        if condition.relation == ">=":
            return sum(points for value, points in levels.items() if value >= zero)
        return levels.get(zero, 0) ^ (self._all if condition.relation == "!=" else 0)


@lru_cache(maxsize=64)
def _all_points(ranges: _Ranges) -> _Points:
    columns = ([(name, value) for value in range(low, high + 1)] for name, (low, high) in ranges)
    return _Points(map(dict, itertools.product(*columns)))
