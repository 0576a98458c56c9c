"""What a flow found out about one design. `None` is unknown."""

from typing import TYPE_CHECKING, Literal, Self

from pydantic import BaseModel, ConfigDict, JsonValue, model_validator

if TYPE_CHECKING:
    from hlsfuse.hardware.parts import Target

CELLS = ("lut", "ff", "dsp", "bram_18k", "uram")
MEASURED = (
    "clock_estimated_ns",
    "latency_min",
    "latency_max",
    "latency_avg",
    "interval_min",
    "interval_max",
    *CELLS,
)


class Record(BaseModel):
    """Data that is stored as JSON."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)  # a job uses few of them


class LoopReport(Record):
    name: str
    module: str | None = None  # the tool's module that holds it
    level: int = 0  # how many loops of that module are around it
    stage: str | None = None
    position: str | None = None  # `file:line` in the kernel
    trip_count: int | None = None  # the most, where it varies; so are the latencies
    trip_count_min: int | None = None
    pipelined: bool | None = None
    target_ii: int | None = None
    ii: int | None = None
    depth: int | None = None
    iteration_latency: int | None = None
    latency: int | None = None
    latency_min: int | None = None
    limit: str | None = None  # what keeps the initiation interval above its target


class Report(Record):
    format: Literal[1] = 1
    status: Literal["ok", "failed"] = "ok"
    error: str | None = None
    log: str | None = None
    flow: str | None = None
    tool: str | None = None
    top: str | None = None
    part: str | None = None
    clock_target_ns: float | None = None
    clock_estimated_ns: float | None = None
    latency_min: int | None = None
    latency_max: int | None = None
    latency_avg: int | None = None  # over the calls of a simulation
    interval_min: int | None = None
    interval_max: int | None = None
    lut: int | None = None
    ff: int | None = None
    dsp: int | None = None
    bram_18k: int | None = None
    uram: int | None = None
    latency_ns: float | None = None
    timing_met: bool | None = None
    fits: bool | None = None
    csim_passed: bool | None = None
    cosim_passed: bool | None = None
    testbench_passed: bool | None = None  # the user's own
    loops: tuple[LoopReport, ...] | None = None
    warnings: tuple[str, ...] = ()  # sentences: what a tool only warns of, or could not do as asked
    sources: dict[str, str] = {}  # for each figure in MEASURED: an estimate, a simulation or a named tool
    details: dict[str, JsonValue] = {}  # what only this flow knows

    @model_validator(mode="after")
    def _figures_have_sources(self) -> Self:
        if unsourced := [
            key for key in MEASURED if getattr(self, key) is not None and key not in self.sources
        ]:
            raise ValueError(f"no source is given for {', '.join(unsourced)}")
        return self

    def updated(self, source: str | None = None, **values: object) -> Self:
        """A copy with these values. `source` is where the measured figures among them came from."""
        sources = {key: source for key in MEASURED if source and values.get(key) is not None}
        return self.model_validate({**dict(self), "sources": self.sources | sources, **values})

    def failed(self, cause: str) -> Self:
        """What was run and why it failed, with no figures."""
        kept = self.model_dump(include={"log", "flow", "tool", "top", "part", "clock_target_ns"})
        return self.model_validate({**kept, "status": "failed", "error": cause})


def planned(flow: str, tool: str, top: str, target: "Target") -> Report:
    """What every flow knows before its run."""
    return Report(flow=flow, tool=tool, top=top, part=target.part.name, clock_target_ns=target.clock_ns)
