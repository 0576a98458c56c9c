"""One summary across the kernels of a batch: the best design of each front, against its baseline."""

from collections.abc import Iterable, Sequence
from statistics import geometric_mean
from typing import Literal, Self

from pydantic import Field

from hlsfuse.flows.report import Record
from hlsfuse.workflows.reporting import figures
from hlsfuse.workflows.reporting.comparison import Comparison, Row

SUMMARISED = ("latency_ns", "lut", "ff", "dsp", "bram_18k", "local_bits")


class Choice(Record):
    """The best design of one front. Where none is usable, it has no variant and no figures."""

    name: str
    flow: str | None
    front: str
    designs: int
    failed: int
    baseline: str | None = None
    variant: str | None = None
    speedup: float | None = None  # the baseline's time over this design's
    figures: dict[str, int | float | None] = Field(default_factory=dict)
    change_percent: dict[str, float] = Field(default_factory=dict)
    sources: dict[str, str] = Field(default_factory=dict)

    def flat(self) -> dict[str, object]:
        return {
            **self.model_dump(exclude={"figures", "change_percent", "sources"}),
            **{key: self.figures.get(key) for key in SUMMARISED},
            **{f"{key}_change_percent": self.change_percent.get(key) for key in SUMMARISED},
            "sources": "; ".join(f"{key}: {source}" for key, source in self.sources.items()),
        }


class Summary(Record):
    format: Literal[1] = 1
    rows: tuple[Choice, ...]

    @classmethod
    def of(cls, comparisons: Iterable[Comparison]) -> Self:
        return cls(rows=tuple(choice for comparison in comparisons for choice in _choices(comparison)))

    @property
    def notes(self) -> list[str]:
        notes = ["The best design is the least in the first objective, among those that are not excluded."]
        for flow in dict.fromkeys(row.flow for row in self.rows):
            rows = [row for row in self.rows if row.flow == flow]
            if len(gains := [row.speedup for row in rows if row.speedup]) > 1:
                mean = geometric_mean(gains)
                notes.append(f"{flow} flow: the geometric mean of {len(gains)} speed-ups is {mean:.2f}x.")
            origins: dict[str, dict[str, None]] = {}
            for row in rows:
                for key, source in row.sources.items():
                    origins.setdefault(source, {})[figures.heading(key)] = None
            notes += [f"{flow} flow, {', '.join(keys)}: {source}" for source, keys in origins.items()]
        return notes


def _choices(comparison: Comparison) -> list[Choice]:
    fronts = figures.fronts(comparison.rows)
    for row in comparison.rows:
        if row.status == "failed" and not row.illegal:
            # A failed run may not know its tool's version.
            alike = (label for label, rows in fronts.items() if rows[0].flow == row.flow)
            fronts.setdefault(row.front or next(alike, figures.front_label(row)), []).append(row)
    measured = {label: rows for label, rows in fronts.items() if not all(map(figures.is_prepared, rows))}
    return [_choice(comparison, label, rows) for label, rows in (measured or fronts).items()]


def _choice(comparison: Comparison, label: str, rows: Sequence[Row]) -> Choice:
    failed = sum(row.status == "failed" for row in rows)
    known = Choice(name=comparison.name, flow=rows[0].flow, front=label, designs=len(rows), failed=failed)
    if not (
        best := figures.best((row for row in rows if row.status == "ok"), figures.objectives(comparison))
    ):
        return known
    name = comparison.baseline_of(best)
    baseline = next((row for row in rows if row.variant == name and row.point is None), None)
    is_alone = len(rows) - failed == 1  # which is no comparison
    before = baseline.latency_ns if baseline and not is_alone else None
    found = {
        "baseline": baseline and baseline.variant,
        "variant": best.variant,
        "speedup": round(before / best.latency_ns, 3) if before and best.latency_ns else None,
        "figures": {key: figures.figure(best, key) for key in SUMMARISED},
        "change_percent": best.change_percent,
        "sources": {key: source for key in SUMMARISED if (source := figures.source(best, key))},
    }
    return known.model_copy(update=found)
