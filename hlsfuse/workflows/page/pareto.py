"""The Pareto plot. Each axis is drawn on its own, so the page's script only has to join two of them."""

import math
from collections.abc import Sequence
from typing import Any

from markupsafe import Markup

from hlsfuse.workflows.page.scales import Scale
from hlsfuse.workflows.page.svg import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    RED,
    Drawing,
    line,
    shortened,
    tag,
    text,
)
from hlsfuse.workflows.reporting import figures
from hlsfuse.workflows.reporting.comparison import Row

WIDTH, HEIGHT = 680, 440
_LEFT, _RIGHT, _TOP, _BOTTOM = 84, 664, 34, 390
_MOST_LABELS = 8
_WIDEST_CHARACTER = 10  # as a narrow window has larger text
_DOT = "h.01"  # with round ends: shorter than a circle, and quicker to paint
_ROUND = {"stroke_linecap": "round", "fill": "none"}

# From the bottom layer up: the legend's words, the shape from its centre, and its paint.
_MARKS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "dominated": ("dominated", _DOT, {"stroke": GREY, "stroke_width": 6, "stroke_opacity": 0.6, **_ROUND}),
    "excluded": ("excluded", "m-3-3l6 6m0-6l-6 6", {"stroke": RED, "stroke_opacity": 0.7, "fill": "none"}),
    "front": ("on the front", _DOT, {"stroke": BLUE, "stroke_width": 9, **_ROUND}),
    "written": (
        "written variant",
        "m0-9l9 9l-9 9l-9-9z",
        {"stroke": ORANGE, "stroke_width": 2, "fill": "none"},
    ),
}
SHAPES = {kind: shape for kind, (_, shape, _) in _MARKS.items()}


def scale(rows: Sequence[Row], key: str, is_log: bool | None = None) -> Scale | None:
    values = [value for row in rows if (value := figures.figure(row, key)) is not None]
    return Scale.of(key, values, is_log) if values else None


def frame(scale: Scale) -> tuple[Markup, Markup]:
    """The grid, ticks and title of an axis: across, and up."""
    across = [text((_LEFT + _RIGHT) / 2, HEIGHT - 8, scale.title, "middle", font_weight="bold")]
    turned = f"translate(14 {(_TOP + _BOTTOM) // 2}) rotate(-90)"
    up = [text(0, 0, scale.title, "middle", font_weight="bold", transform=turned)]
    for share, label in scale.ticks(7):
        x, y = _LEFT + share * (_RIGHT - _LEFT), _BOTTOM - share * (_BOTTOM - _TOP)
        across += [line(x, _TOP, x, _BOTTOM, 0.1), text(x, _BOTTOM + 19, label, "middle")]
        up += [line(_LEFT, y, _RIGHT, y, 0.1), text(_LEFT - 7, y + 4, label, "end")]
    return Markup().join(across), Markup().join(up)


def front(rows: Sequence[Row], across: str, up: str) -> list[int]:
    """The usable rows that no other beats in both figures, from left to right."""
    pairs = ((figures.figure(row, across), figures.figure(row, up), row) for row in rows)
    usable = [
        (x, y, count)
        for count, (x, y, row) in enumerate(pairs)
        if x is not None and y is not None and not figures.exclusion(row)
    ]
    found, lowest = [], math.inf
    for _, y, count in sorted(usable):
        if y < lowest:
            found.append(count)
            lowest = y
    return found


def draw(rows: Sequence[Row], across: Scale, up: Scale) -> Drawing:
    places = {
        count: (
            math.floor(_LEFT + across.share(one) * (_RIGHT - _LEFT) + 0.5),
            math.floor(_BOTTOM - up.share(other) * (_BOTTOM - _TOP) + 0.5),
        )
        for count, row in enumerate(rows)
        if (one := figures.figure(row, across.key)) is not None
        and (other := figures.figure(row, up.key)) is not None
    }
    best = front(rows, across.key, up.key)
    members: dict[str, list[int]] = {kind: [] for kind in _MARKS} | {"front": best}
    for count in places:
        if count not in best:
            members["excluded" if figures.exclusion(rows[count]) else "dominated"].append(count)
        if rows[count].point is None:
            members["written"].append(count)
    steps = "".join(("H{}V{}" if n else "M{} {}").format(*places[count]) for n, count in enumerate(best))
    parts = [
        tag("g", frame(across)[0], class_="across"),
        tag("g", frame(up)[1], class_="up"),
        tag("path", d=f"M{_LEFT} {_TOP}V{_BOTTOM}H{_RIGHT}", fill="none", stroke=INK, stroke_opacity=0.5),
        tag("path", class_="steps", d=steps, fill="none", stroke=BLUE, stroke_width=1.5),
    ]
    legend_x = _LEFT - 24
    for kind, (words, shape, paint) in _MARKS.items():
        spots = dict.fromkeys(places[count] for count in members[kind])
        parts.append(tag("path", class_=kind, d="".join(f"M{x} {y}{shape}" for x, y in spots), **paint))
        parts += [tag("path", d=f"M{legend_x} 14{shape}", **paint), text(legend_x + 14, 18, words)]
        legend_x += 44 + _WIDEST_CHARACTER * len(words)
    labels: dict[tuple[int, int], list[str]] = {}
    for count in members["written"][:_MOST_LABELS]:
        x, y = places[count]
        near = (place for place in labels if abs(place[0] - x) < 60 and abs(place[1] - y) < 12)
        labels.setdefault(next(near, (x, y)), []).append(rows[count].variant)
    parts.append(tag("g", *(_label(*place, names) for place, names in labels.items()), class_="labels"))
    return Drawing(f"{up.title} against {across.title}", WIDTH, HEIGHT, parts)


def _label(x: int, y: int, names: Sequence[str]) -> Markup:
    words = shortened(", ".join(names), 36)
    is_right = x + 13 + _WIDEST_CHARACTER * len(words) > WIDTH
    return text(x + (-13 if is_right else 13), y - 9, words, "end" if is_right else None)


def description() -> dict[str, Any]:
    """An empty plot, and what the page's script needs to fill it as `draw` does."""
    return {
        "box": {"left": _LEFT, "right": _RIGHT, "top": _TOP, "bottom": _BOTTOM},
        "svg": draw([], *[Scale.of("lut", [1])] * 2).svg(),
        "shapes": SHAPES,
        "width": WIDTH,
        "character": _WIDEST_CHARACTER,
        "mostLabels": _MOST_LABELS,
    }


def axis_description(scale: Scale) -> dict[str, Any]:
    across, up = frame(scale)
    return {"across": across, "up": up, "title": scale.title, "offset": scale.offset, "ends": scale.ends}
