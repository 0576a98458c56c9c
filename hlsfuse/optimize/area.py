"""What a design spends, and what it may."""

import math
from typing import NamedTuple

from hlsfuse.hardware.parts import Part
from hlsfuse.ir.steps import Budget

MOST_SIZE = 12_000  # operations and accesses in all pipelines, past which scheduling takes too long
RESOURCES = ("DSPs", "LUTs", "flip-flops", "block RAMs", "operations")


class Area(NamedTuple):
    dsp: float = 0
    lut: float = 0
    ff: float = 0
    bram_18k: float = 0
    size: float = 0  # the work of scheduling it

    def plus(self, other: "Area", times: float = 1) -> "Area":
        """A search calls it a million times, so it goes round the named constructor."""
        (a, b, c, d, e), (v, w, x, y, z) = self, other
        return tuple.__new__(
            Area, (a + v * times, b + w * times, c + x * times, d + y * times, e + z * times)
        )

    def within(self, room: "Area") -> bool:
        a, b = self, room
        return a[0] <= b[0] and a[1] <= b[1] and a[2] <= b[2] and a[3] <= b[3] and a[4] <= b[4]


NOTHING = Area()


class Unit(NamedTuple):
    """A kind of operator that loops share."""

    name: str
    area: Area


def room(budget: Budget, part: Part) -> Area:
    asked = (budget.dsp, budget.lut, budget.ff, budget.bram_18k)
    capacity = (part.dsp, part.lut, part.ff, part.bram_18k)
    ends = (next((n for n in pair if n is not None), math.inf) for pair in zip(asked, capacity, strict=True))
    return Area(*ends)._replace(size=MOST_SIZE)
