"""The content of `compare.json`."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import Field, JsonValue

from hlsfuse.flows.report import Record, Report

COMPARED = (
    "latency_max",
    "latency_ns",
    "lut",
    "ff",
    "dsp",
    "bram_18k",
    "uram",
    "local_bits",
    "offchip_bytes",
)


class BufferChange(Record):
    """One array of the kernel, and what holds its values in a design."""

    name: str
    before: str
    after: str
    bits_before: int
    bits_after: int


class PortTraffic(Record):
    """What one call moves through an `m_axi` port."""

    name: str
    bundle: str | None = None
    bytes_read: int | None = None
    bytes_written: int | None = None
    bursts: bool | None = None
    reason: str | None = None


class Row(Report):
    variant: str
    proved: bool
    local_bits: int | None = None
    buffers: list[BufferChange] = Field(default_factory=list)
    offchip_bytes: int | None = None
    ports: list[PortTraffic] = Field(default_factory=list)
    point: dict[str, JsonValue] | None = None
    pareto: bool | None = None
    front: str | None = None  # in a sweep, the label of its workload, flow and tool version
    excluded: str | None = None  # why its figures cannot be on the front
    illegal: bool = False  # a point that was refused: the row has failed, but the run has not
    same_as: str | None = None  # an earlier point with the same design
    config: str | None = None  # YAML that gives this design again
    estimate: dict[str, float] | None = None  # of a confirmed point, the figures that it was chosen by
    change_percent: dict[str, float] = Field(default_factory=dict)  # against the baseline under the same flow

    def against(self, baseline: Self) -> Self:
        if self is baseline or self.front != baseline.front or "failed" in (self.status, baseline.status):
            return self
        pairs = {key: (getattr(self, key), getattr(baseline, key)) for key in COMPARED}
        changes = {
            key: round(100 * (new / old - 1), 2)
            for key, (new, old) in pairs.items()
            if old and new is not None
        }
        return self.model_copy(update={"change_percent": changes})


class Exploration(Record):
    """What a sweep searched, and how much of it."""

    search: str
    seed: int
    objectives: tuple[str, ...]  # all are minimised
    constraints: tuple[str, ...]  # sentences
    space: dict[str, list[JsonValue]]  # a long range is cut to its ends
    size: int
    tried: int
    distinct: int
    illegal: int
    note: str | None = None  # a sentence, such as where a grid was cut


class Comparison(Record):
    format: Literal[1] = 1
    name: str
    baseline: str
    request: str  # the key of all that the figures depend on
    exploration: Exploration | None = None
    rows: tuple[Row, ...]

    def baseline_of(self, row: Row) -> str:
        """A flow that cannot build the original has another."""
        return next(
            (each.variant for each in self.rows if each.flow == row.flow and each.point is None),
            self.baseline,
        )

    @classmethod
    def of(cls, name: str, request: str, rows: Sequence[Row], exploration: Exploration | None = None) -> Self:
        """A row is compared with the first written variant of its flow, if they share a front."""
        baselines = {row.flow: row for row in reversed(rows) if row.point is None}
        compared = tuple(row.against(baselines.get(row.flow, row)) for row in rows)
        return cls(
            name=name, baseline=rows[0].variant, request=request, exploration=exploration, rows=compared
        )
