"""Which plots a comparison gets."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from hlsfuse.flows.report import CELLS
from hlsfuse.workflows.page import accuracy, bars, pareto
from hlsfuse.workflows.page.svg import BLUE, Drawing, Plot
from hlsfuse.workflows.reporting import figures
from hlsfuse.workflows.reporting.comparison import Comparison, Row
from hlsfuse.workflows.reporting.summary import Summary

_BARS = ("latency_ns", "latency_max", "lut", "ff", "dsp", "bram_18k", "uram", "local_bits", "offchip_bytes")
_ESTIMATED = ("latency_ns", "lut", "ff", "dsp", "bram_18k", "uram")
_MOST_BARS = 16


@dataclass(frozen=True)
class Front:
    """The designs of one workload, flow and tool version, and their plots."""

    label: str
    rows: Sequence[Row]
    keys: Sequence[str]  # the figures that are known, those of the Pareto plot's axes first
    chosen: Sequence[Row]  # those that get bars
    pareto: Plot | None
    bars: Plot | None
    shares: Plot | None
    accuracy: Plot | None

    @property
    def plots(self) -> list[Plot]:
        return [plot for plot in (self.pareto, self.bars, self.shares, self.accuracy) if plot]


def front_plots(comparison: Comparison) -> list[Front]:
    objectives, pairs = figures.objectives(comparison), figures.estimates(comparison)
    fronts, stems = [], set[str]()
    for label, rows in figures.fronts(comparison.rows).items():
        # Files are named by flow, so that a paper's sources outlast a tool's upgrade.
        stem = file_stem(str(rows[0].flow), stems)
        known = (*objectives, *figures.HEADINGS)
        keys = [
            key for key in dict.fromkeys(known) if any(figures.figure(row, key) is not None for row in rows)
        ]
        chosen = _chosen(rows, objectives)
        barred = [key for key in _BARS if any(figures.figure(row, key) for row in chosen)]
        confirmed = [pair for pair in pairs if figures.front_label(pair[0]) == label]
        measured = figures.sources([row for row, _ in confirmed], _ESTIMATED)
        estimated = ["Estimated: the estimate flow", *(f"Measured {note}" for note in measured)]
        parts = ", ".join(dict.fromkeys(str(row.part) for row in chosen))
        plots = (
            _pareto(rows, keys),
            Plot("bars", "Figures", bars.figure_panels(chosen, barred), [*figures.sources(chosen, barred)]),
            Plot("share", f"Share of {parts}", bars.share_panels(chosen), [*figures.sources(chosen, CELLS)]),
            Plot(
                "estimate", "Estimate against measurement", accuracy.panels(confirmed, _ESTIMATED), estimated
            ),
        )
        named = (
            replace(plot, file=f"{plot.file}-{stem}.svg", subject=f"{comparison.name}: {label}")
            if plot.panels
            else None
            for plot in plots
        )
        fronts.append(Front(label, rows, keys, chosen, *named))
    return fronts


def file_stem(name: str, taken: set[str]) -> str:
    """Safe on any file system, and not yet taken."""
    wanted = re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")[:60] or "unnamed"
    stem, count = wanted, 1
    while stem in taken:
        stem = f"{wanted}-{(count := count + 1)}"
    taken.add(stem)
    return stem


def _chosen(rows: Sequence[Row], objectives: Sequence[str]) -> list[Row]:
    """The written variants, and a sweep's best point for each objective."""
    written = [row for row in rows if row.point is None]
    ends = (figures.best(rows, (key, *objectives)) for key in objectives)
    return [*{row.variant: row for row in (*written[:_MOST_BARS], *ends) if row}.values()]


def _pareto(rows: Sequence[Row], keys: Sequence[str]) -> Plot:
    scales = [scale for key in keys[:2] if (scale := pareto.scale(rows, key))]
    panels = [pareto.draw(rows, *scales)] if len(scales) == 2 else []
    return Plot("pareto", "Pareto front", panels, [*figures.sources(rows, keys[:2])])


def speedup_panels(summary: Summary) -> list[Drawing]:
    panels = []
    for flow in dict.fromkeys(row.flow for row in summary.rows if row.speedup):
        gains = [(row, row.speedup) for row in summary.rows if row.flow == flow and row.speedup]
        most = max(gain for _, gain in gains)
        drawn = [
            bars.Bar(f"{row.name}: {row.variant} against {row.baseline}", gain / most, f"{gain:,.2f}x", BLUE)
            for row, gain in gains
        ]
        panels.append(bars.panel(f"Speed-up, {flow} flow", drawn, width=420))
    return panels
