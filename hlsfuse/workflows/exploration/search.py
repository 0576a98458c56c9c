"""The order in which points are tried. More points only ever add to the end of it."""

import random
from collections.abc import Iterator

from hlsfuse.errors import InputError
from hlsfuse.workflows.exploration.space import Point, Space

MOST_POINTS = 100_000  # of one sweep, whose rows are all in one file
FIRST_ROUND = 12  # random points, before an adaptive search has results to go by
MOST_MISSES = 200_000  # points in a row that the conditions may rule out, before the search gives up


class TooSparse(InputError):
    def __init__(self) -> None:
        cause = f"the constraints ruled out {MOST_MISSES:,} points in a row, so the search gave up"
        super().__init__(cause, fix='narrow the dimensions, or derive one from another: "{2 * lanes}"')


def grid(space: Space) -> Iterator[Point]:
    """The last dimension varies fastest. A condition cuts off a branch as soon as its names have values."""
    point, misses = [0], 0
    while point and misses < MOST_MISSES:
        if not space.allows(tuple(point)):
            misses += 1
        elif len(point) < len(space.dimensions):
            point.append(0)
            continue
        else:
            misses = 0
            yield tuple(point)
        while point and point[-1] + 1 == space.dimensions[len(point) - 1].length:
            point.pop()
        if point:
            point[-1] += 1
    if point:
        raise TooSparse


def shuffled(space: Space, seed: int) -> Iterator[Point]:
    """Each point once, by a Fisher-Yates shuffle that stores only what it has moved."""
    generator, moved, misses = random.Random(seed), dict[int, int](), 0
    for first in range(space.size):
        other = generator.randrange(first, space.size)
        index, moved[other] = moved.get(other, other), moved.get(first, first)
        moved.pop(first, None)
        if space.allows(point := space.point(index)):
            misses = 0
            yield point
        elif (misses := misses + 1) == MOST_MISSES:
            raise TooSparse
