"""Designs side by side as bars: their figures, and their share of the part."""

from collections.abc import Sequence
from dataclasses import dataclass

from hlsfuse.flows.report import CELLS
from hlsfuse.flows.reports.verdicts import part_capacity
from hlsfuse.workflows.page.svg import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    PINK,
    RED,
    SKY,
    Drawing,
    shortened,
    tag,
    text,
)
from hlsfuse.workflows.reporting import figures
from hlsfuse.workflows.reporting.comparison import Row

_WIDTH, _PITCH = 260, 32
_COLOURS = (BLUE, ORANGE, GREEN, PINK, SKY)


@dataclass(frozen=True)
class Bar:
    name: str
    share: float  # of the panel's width
    value: str
    colour: str


def panel(title: str, bars: Sequence[Bar], has_track: bool = False, width: int = _WIDTH) -> Drawing:
    parts = [text(0, 14, title, font_weight="bold", font_size=13)]
    for count, bar in enumerate(bars):
        y = 34 + count * _PITCH
        room = width * 2 // 13 - len(bar.value)
        parts += [text(0, y, shortened(bar.name, max(room, 8))), text(width, y, bar.value, "end")]
        if has_track:
            parts.append(tag("rect", y=y + 4, width=width, height=10, rx=2, fill=INK, fill_opacity=0.1))
        length = max(min(bar.share, 1) * width, 1.5 if bar.share else 0)
        parts.append(tag("rect", y=y + 4, width=length, height=10, rx=2, fill=bar.colour))
    spoken = "; ".join(f"{bar.name} {bar.value}" for bar in bars)
    return Drawing(f"{title}: {spoken}", width, 24 + len(bars) * _PITCH, parts)


def figure_panels(rows: Sequence[Row], keys: Sequence[str]) -> list[Drawing]:
    panels = []
    for key in keys:
        values = [figures.figure(row, key) for row in rows]
        most = max(value or 0 for value in values)
        bars = []
        for count, (row, value) in enumerate(zip(rows, values, strict=True)):
            words = figures.written(key, value)
            if key in row.change_percent and value != values[0]:
                words += f" ({figures.change(row.change_percent[key], not value)})"
            bars.append(Bar(_name(row), (value or 0) / (most or 1), words, _colour(count, rows)))
        if most:
            panels.append(panel(figures.heading(key), bars))
    return panels


def share_panels(rows: Sequence[Row]) -> list[Drawing]:
    """Each design against its own part. There are none where a part's size is not known."""
    capacities = [part_capacity(row) for row in rows]
    panels = []
    for key in CELLS:
        bars = []
        for count, (row, available) in enumerate(zip(rows, capacities, strict=True)):
            used, most = figures.figure(row, key), available.get(key)
            if used is not None and most:
                percent = "<0.1" if 0 < used / most < 0.001 else f"{100 * used / most:.1f}"
                colour = RED if used > most else _colour(count, rows)
                bars.append(Bar(_name(row), used / most, f"{percent}% of {most:,}", colour))
        if any(bar.share for bar in bars):
            panels.append(panel(figures.heading(key), bars, has_track=True))
    return panels


def _name(row: Row) -> str:
    return row.variant + (" (excluded)" if figures.exclusion(row) else "")


def _colour(count: int, rows: Sequence[Row]) -> str:
    """The baseline is grey."""
    count -= rows[0].point is None
    return GREY if count < 0 else _COLOURS[count % len(_COLOURS)]
