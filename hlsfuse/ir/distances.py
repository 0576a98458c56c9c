"""What a scheduler asks of isl: whether a condition can hold, and how many iterations apart accesses meet."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

import islpy as isl

from hlsfuse.ir.affine import Affine, Condition, constraint, junction
from hlsfuse.ir.budget import OutOfOperations, limited
from hlsfuse.ir.polyhedra import to_function, to_set

_OPERATIONS = 300_000
_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class Level:
    """One loop of a flattened nest. It counts up by one from `first` to `last`, which is never less."""

    variable: str
    first: int
    last: Affine
    least_trips: int


@dataclass(frozen=True, slots=True)
class Touch:
    """The element that an access touches where its guard holds. An index of None may be any."""

    indices: tuple[Affine | None, ...]
    guard: Condition


def _answer(work: Callable[[], _T], safe: int) -> _T | int:
    """A scheduler asks many questions, so each gets few operations."""
    try:
        return limited(work, _OPERATIONS)
    except (OutOfOperations, isl.Error):
        return safe


@lru_cache(maxsize=1 << 16)
def may_hold(condition: Condition, context: Condition) -> bool:
    """False only if no values satisfy both."""
    variables = tuple(sorted(condition.variables | context.variables))
    return not _answer(lambda: to_set(context, variables).is_disjoint(to_set(condition, variables)), False)


def meeting(first: Touch, second: Touch) -> Condition:
    """Holds where both accesses happen and may touch one element."""
    pairs = zip(first.indices, second.indices, strict=True)
    same = (constraint(a - b, "==") for a, b in pairs if a is not None and b is not None)
    return junction("and", (first.guard, second.guard, *same))


@lru_cache(maxsize=1 << 16)
def least_distance(source: Touch, sink: Touch, levels: tuple[Level, ...], context: Condition) -> int | None:
    """The fewest iterations from `source` to a later `sink` that touches its element; None if none does.

    `context` holds in every iteration. Whole rows in between count with their least trips, so the
    answer is exact for a rectangular nest and never too large for any other.
    """
    taken = context.variables | meeting(source, sink).variables
    mark = "'" * (1 + max(map(len, taken), default=0))
    later = {level.variable: Affine.of(level.variable + mark) for level in levels}
    indices = tuple(index and index.substitute(later) for index in sink.indices)
    moved = Touch(indices, sink.guard.substitute(later))
    variables = tuple(sorted(taken | {name + suffix for name in later for suffix in ("", mark)}))

    def least() -> int | None:
        both = to_set(junction("and", (context, context.substitute(later))), variables)
        pairs = both.intersect(to_set(meeting(source, moved), variables))
        ahead = [later[level.variable] - Affine.of(level.variable) for level in levels]
        distances, inside, stride = [], Affine.of(1), 1
        for depth, level in reversed(list(enumerate(levels))):
            order = [constraint(ahead[depth] - 1), *(constraint(outer, "==") for outer in ahead[:depth])]
            carried = pairs.intersect(to_set(junction("and", order), variables))
            if not carried.is_empty():
                distance = to_function((ahead[depth] - 1) * stride + inside, variables)
                distances.append(distance.intersect_domain(carried).min_val().to_python())
            # The rest of the source's row, and the start of the sink's.
            inside += (ahead[depth] + level.last - level.first) * stride
            stride *= level.least_trips
        return min(distances, default=None)

    return _answer(least, 1)
