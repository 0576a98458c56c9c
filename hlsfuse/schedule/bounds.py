"""The ranges of loops, by isl: how far they reach, and new bounds where they depend on other loops."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

from hlsfuse.ir.affine import TRUE, Affine, Condition, constraint, junction
from hlsfuse.ir.instances import Instances
from hlsfuse.ir.intervals import steady_ends
from hlsfuse.ir.program import Loop, Program
from hlsfuse.ir.relations import Relation, where
from hlsfuse.schedule.nests import from_zero, guarded, is_steady, trips, within

MOST_TRIPS = 1 << 20  # beyond it, a trip count that a size argument sets is taken to have no limit


def points(program: Program, loops: Sequence[Loop]) -> Relation:
    """The values between the loops' bounds. The loops may come in any order."""
    ranges = (within(loop, Affine.of(loop.variable)) for loop in loops)
    return where(tuple(loop.variable for loop in loops), junction("and", (program.assumed, *ranges)))


def most_trips(program: Program, path: Sequence[Loop]) -> int | None:
    """Of the last of these nested loops."""
    *around, loop = path
    count, names = trips(loop), tuple(each.variable for each in around)
    if not count.terms:
        return max(count.constant, 0)
    if not (context := points(program, around) & where(names, constraint(count))):
        return 0
    return context.span(count, names)[1] if context <= where(names, constraint(-count + MOST_TRIPS)) else None


def steadied(program: Program, path: Sequence[Loop]) -> Loop | None:
    """The last of these nested loops with a constant trip count and a guard, if its trips have a limit."""
    loop = path[-1]
    if is_steady(loop):
        return loop
    most = most_trips(program, path)
    ends = steady_ends(loop.lower, loop.upper) if loop.step == 1 else None
    if ends and most in (None, (ends[1] - ends[0]).constant):
        wide = replace(loop, lower=ends[0], upper=ends[1])
    elif most is None:
        return None
    else:
        loop = from_zero(loop)
        wide = replace(loop, upper=Affine.of(most))
    return replace(wide, body=guarded(gap(program, path[:-1], (loop,), (wide,)), wide.body))


def gap(program: Program, around: Sequence[Loop], old: Sequence[Loop], new: Sequence[Loop]) -> Condition:
    """What picks the iterations of the old loops out of those of the new, which have the same variables."""
    by_name = {loop.variable: loop for loop in old}
    twins = [by_name[loop.variable] for loop in new]
    if all((a.lower, a.upper) == (b.lower, b.upper) for a, b in zip(twins, new, strict=True)):
        return TRUE
    names = tuple(loop.variable for loop in (*around, *new))
    return points(program, (*around, *twins)).condition(points(program, (*around, *new)), names)


def rebounded(
    program: Program, around: Sequence[Loop], old: Sequence[Loop], order: Sequence[int]
) -> list[Loop]:
    """The nested loops `old` in another order, with bounds that use only the loops now around them."""
    new: list[Loop] = []
    for place, number in enumerate(order):
        loop = old[number]
        inner = [old[n] for n in range(max(order[: place + 1])) if n not in order[: place + 1]]
        passed = [old[n] for n in order[:place] if n > number]
        uses_inner = any(each.variable in _bounding(loop) for each in inner)
        if uses_inner or any(loop.variable in _bounding(each) for each in passed):
            leading = (*around, *(old[n] for n in order[: place + 1]))
            names = tuple(each.variable for each in leading)
            shadow, context = (
                points(program, (*leading, *inner)).prefix(len(names)),
                points(program, (*around, *new)),
            )
            if shadow:
                lower, last = (shadow.bound(least, context, names) for least in (True, False))
            else:
                lower, last = Affine(), Affine.of(-1)
            loop = replace(loop, lower=lower, upper=last + 1)
        new.append(loop)
    return new


def _bounding(loop: Loop) -> frozenset[str]:
    return loop.lower.variables | loop.upper.variables


def iterations(instances: Instances, loops: Sequence[Loop]) -> Relation:
    """Those of these nested loops that run. With no loop, it is the sizes that the program may have."""
    return instances.iterations[id(loops[-1])] if loops else where((), instances.program.assumed)


def box_size(points: Relation, first: int = 0, end: int | None = None) -> int:
    """The points of the least box around a set, or around its dimensions from `first` to `end`."""
    return prod(high - low + 1 for low, high in map(points.extent, range(points.inputs)[first:end]))
