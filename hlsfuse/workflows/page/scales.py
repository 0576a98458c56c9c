"""Where a value lies along an axis, and the axis's ticks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from hlsfuse.workflows.reporting import figures

_MARGIN = 0.05
_WIDE = 20  # the ratio of the ends from which a logarithmic scale reads better
_CLOSE = 0.8  # a linear scale starts at 0, unless the values are closer together than this


@dataclass(frozen=True)
class Scale:
    key: str
    least: float
    most: float
    is_log: bool

    @classmethod
    def of(cls, key: str, values: Sequence[float], is_log: bool | None = None) -> Self:
        least, most = min(values), max(values)
        if is_log is None:
            is_log = most > _WIDE * min((value for value in values if value > 0), default=most)
        if least == most:
            least, most = least / 2, most * 1.5 or 1
        if not is_log and least < _CLOSE * most:
            least = 0
        return cls(key, least, most, is_log)

    def share(self, value: float) -> float:
        """From 0 at the start of the axis to 1 at its end."""
        low, high = self.ends
        return (self._warped(value) - low) / (high - low)

    @cached_property
    def ends(self) -> tuple[float, float]:
        low, high = self._warped(self.least), self._warped(self.most)
        return low - _MARGIN * (high - low), high + _MARGIN * (high - low)

    @property
    def offset(self) -> int:
        """What is added before the logarithm, as a count may be 0."""
        return int(self.least <= 0)

    def ticks(self, most: int) -> list[tuple[float, str]]:
        """Each one's share and label."""
        values = self._powers(most) if self.is_log else []
        values = values if len(values) > 2 else self._multiples(most)
        return [(self.share(value), self._label(value)) for value in values]

    def _warped(self, value: float) -> float:
        return math.log10(value + self.offset) if self.is_log else value

    def _is_shown(self, value: float) -> bool:
        return (value > 0 or (value == 0 and (self.least <= 0 or not self.is_log))) and 0 <= self.share(
            value
        ) <= 1

    def _powers(self, most: int) -> list[float]:
        first = math.floor(math.log10(self.least)) if self.least > 0 else 0
        decades = range(first, math.ceil(math.log10(self.most)) + 1)
        for digits in ((1, 2, 5), (1, 3), (1,)):
            values = [0, *(digit * 10.0**decade for decade in decades for digit in digits)]
            if len(values := [value for value in values if self._is_shown(value)]) <= most:
                break
        return values[:: math.ceil(len(values) / most) or 1]

    def _multiples(self, most: int) -> list[float]:
        rough = (self.most - self.least) / most
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(digit * unit for digit in (1, 2, 5, 10) if digit * unit >= rough)
        step = step if self.key.endswith("_ns") else max(step, 1)
        counts = range(math.floor(self.least / step), math.ceil(self.most / step) + 1)
        return [count * step for count in counts if self._is_shown(count * step)]

    def _label(self, value: float) -> str:
        units = ((1e9, "G"), (1e6, "M"), (1e3 if self.most >= 1e4 else 1e6, "k"), (0, ""))
        if self.key.endswith("_ns"):
            units = ((1e9, " s"), (1e6, " ms"), (1e3, " µs"), (0, " ns"))
        start, unit = next(each for each in units if value >= each[0])
        return f"{value / (start or 1):,.9g}{unit}" if value else "0"

    @property
    def title(self) -> str:
        return figures.heading(self.key) + (" (log scale)" if self.is_log else "")
