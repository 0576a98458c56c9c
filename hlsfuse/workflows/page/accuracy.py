"""Estimate against measurement, with a panel for each figure."""

from collections.abc import Mapping, Sequence
from statistics import median

from hlsfuse.workflows.page.scales import Scale
from hlsfuse.workflows.page.svg import BLUE, Drawing, line, tag, text
from hlsfuse.workflows.reporting import figures
from hlsfuse.workflows.reporting.comparison import Row

_WIDTH, _HEIGHT = 260, 230
_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 246, 28, 190


def panels(pairs: Sequence[tuple[Row, Mapping[str, float]]], keys: Sequence[str]) -> list[Drawing]:
    drawn = []
    for key in keys:
        points = [
            (row.variant, estimate[key], measured)
            for row, estimate in pairs
            if key in estimate and (measured := figures.figure(row, key)) is not None
        ]
        if any(estimated or measured for _, estimated, measured in points):
            drawn.append(_panel(key, points))
    return drawn


def _panel(key: str, points: Sequence[tuple[str, float, float]]) -> Drawing:
    scale = Scale.of(key, [value for _, *values in points for value in values])

    def place(across: float, up: float) -> tuple[float, float]:
        return _LEFT + across * (_RIGHT - _LEFT), _BOTTOM - up * (_BOTTOM - _TOP)

    errors = [abs(estimated / measured - 1) for _, estimated, measured in points if measured]
    error = f"median difference {100 * median(errors):.1f}%" if errors else ""
    turned = f"translate(10 {(_TOP + _BOTTOM) // 2}) rotate(-90)"
    parts = [
        text(0, 14, figures.heading(key), font_weight="bold", font_size=13),
        text(_WIDTH, 14, error, "end"),
        text(
            (_LEFT + _RIGHT) / 2,
            _HEIGHT - 8,
            "measured" + ", log scales" * scale.is_log,
            "middle",
            opacity=0.75,
        ),
        text(0, 0, "estimated", "middle", opacity=0.75, transform=turned),
        line(_LEFT, _BOTTOM, _RIGHT, _TOP, 0.5, stroke_dasharray="4 3"),
        line(_LEFT, _BOTTOM, _RIGHT, _BOTTOM, 0.5),
        line(_LEFT, _BOTTOM, _LEFT, _TOP, 0.5),
    ]
    for share, label in scale.ticks(4):
        x, y = place(share, share)
        parts += [line(x, _TOP, x, _BOTTOM, 0.1), text(x, _BOTTOM + 15, label, "middle", font_size=11)]
        parts += [line(_LEFT, y, _RIGHT, y, 0.1), text(_LEFT - 5, y + 4, label, "end", font_size=11)]
    for name, estimated, measured in points:
        x, y = place(scale.share(measured), scale.share(estimated))
        hint = (
            f"{name}: estimated {figures.written(key, estimated)}, measured {figures.written(key, measured)}"
        )
        parts.append(tag("circle", tag("title", hint), cx=x, cy=y, r=4.5, fill=BLUE, fill_opacity=0.8))
    return Drawing(f"{figures.heading(key)}, estimated against measured: {error}", _WIDTH, _HEIGHT, parts)
