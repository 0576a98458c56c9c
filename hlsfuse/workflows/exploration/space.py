"""The points of a sweep. A point is one place in each dimension, so no space is ever listed."""

import math
import re
from functools import cached_property
from typing import Any

from pydantic import JsonValue

from hlsfuse.flows.flow import digest
from hlsfuse.flows.report import Record
from hlsfuse.workflows.exploration.expressions import Expression, Values, expression

Point = tuple[int, ...]

POINT_NAME = re.compile(r"point-[0-9a-f]{12}")
_MOST_SHOWN = 64


class Dimension(Record):
    """Its `listed` values, or else `length` whole numbers from `start`."""

    name: str
    length: int
    listed: tuple[JsonValue, ...] = ()
    start: int = 0
    step: int = 1

    def value(self, place: int) -> Any:
        return self.listed[place] if self.listed else self.start + place * self.step

    @property
    def shown(self) -> list[JsonValue]:
        return list(
            map(self.value, range(self.length) if self.length <= _MOST_SHOWN else (0, self.length - 1))
        )

    @property
    def is_workload(self) -> bool:
        """Whether it changes what is computed, so that its values cannot compete."""
        return self.name.startswith(("defines.", "params."))

    @property
    def is_numeric(self) -> bool:
        return all(isinstance(value, int | float) and not isinstance(value, bool) for value in self.listed)


class Space(Record):
    dimensions: tuple[Dimension, ...] = ()
    conditions: tuple[str, ...] = ()  # expressions that every point meets

    @cached_property
    def size(self) -> int:
        """Before the conditions."""
        return math.prod(dimension.length for dimension in self.dimensions)

    @cached_property
    def _checks(self) -> list[Expression]:
        return list(map(expression, self.conditions))

    def point(self, index: int) -> Point:
        """The last dimension varies fastest."""
        places = []
        for dimension in reversed(self.dimensions):
            index, place = divmod(index, dimension.length)
            places.append(place)
        return tuple(reversed(places))

    def values(self, point: Point) -> dict[str, Any]:
        """Of the first dimensions alone, if the point is shorter than the space."""
        return {each.name: each.value(place) for each, place in zip(self.dimensions, point, strict=False)}

    def allows(self, point: Point) -> bool:
        """For the start of a point: whether no condition rules it out yet."""
        if not self.conditions:
            return True
        values = self.values(point)
        return all(check.value(values) for check in self._checks if check.names <= values.keys())

    def workload(self, point: Point) -> Point:
        return tuple(place for each, place in zip(self.dimensions, point, strict=True) if each.is_workload)


def point_name(values: Values) -> str:
    """It stays the same when a dimension gains values."""
    return f"point-{digest(values)[:12]}"
