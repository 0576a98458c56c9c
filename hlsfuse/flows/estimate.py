"""The flow that runs no tool: an estimate of what Vitis HLS would report."""

import math
from pathlib import Path

from hlsfuse.estimate.design import LoopEstimate, estimate
from hlsfuse.estimate.technology import Vitis
from hlsfuse.flows.flow import Plan, Tool
from hlsfuse.flows.report import CELLS, LoopReport, Report, planned
from hlsfuse.flows.reports.verdicts import judged
from hlsfuse.hardware.parts import VITIS_UNCERTAINTY, Target
from hlsfuse.ir.sizes import sample_sizes
from hlsfuse.ir.steps import Design
from hlsfuse.ir.traversal import refuse_calls

_SOURCE = "hlsfuse's estimate of Vitis HLS, with no tool"


class EstimateFlow:
    def __init__(self, tool: Tool) -> None:
        percent = tool.uncertainty_percent
        self._uncertainty = VITIS_UNCERTAINTY if percent is None else percent / 100
        self._unsafe_math = tool.unsafe_math

    def tool_version(self) -> str:
        return "hlsfuse's model of Vitis HLS 2023.2"

    def prepare(self, design: Design, target: Target) -> Plan:
        """The plan has no command: what is known before the run is the whole report."""
        refuse_calls(design.program.body, "its cycles and cells cannot be estimated")
        return Plan(files={}, commands=(), known=self._report(design, target))

    def parse(self, plan: Plan, folder: Path) -> Report:
        return plan.known

    def _report(self, design: Design, target: Target) -> Report:
        vitis = Vitis(target.part, target.clock_ns, "vitis", self._uncertainty, self._unsafe_math)
        sizes = sample_sizes(design.kernel)
        made = estimate(design.program, vitis, sizes)
        cells = {key: round(getattr(made.cells, key)) for key in CELLS}
        hidden = sum(memory.whole_bram_18k - memory.cells.bram_18k for memory in made.memories)
        whole = cells["bram_18k"] + hidden
        figures = {
            "latency_min": made.cycles,
            "latency_max": made.cycles if made.is_bounded else None,
            "interval_min": made.interval,
            "interval_max": made.interval if made.is_bounded else None,
            "clock_estimated_ns": made.clock_ns,
        }
        report = planned("estimate", self.tool_version(), design.program.name, target).updated(
            timing_met=made.clock_ns <= round(vitis.logic_ns, 3),
            loops=tuple(map(_loop_report, made.loops)),
            details={
                "sizes": {**sizes},
                "clock_uncertainty_ns": round(target.clock_ns - vitis.logic_ns, 3),
                "memories": {each.name: {"kind": each.kind, "banks": each.banks} for each in made.memories},
                "bram_18k_with_whole_fifos": whole,
            },
        )
        # Whether it fits is judged by the blocks that the FIFOs need, not by those that Vitis counts.
        report = judged(report.updated(_SOURCE, **figures, **cells | {"bram_18k": whole}))
        if not hidden:
            return report
        warning = (
            f"Vitis's report counts one block RAM for a FIFO of any depth; the design needs {whole:,} in all"
        )
        return report.updated(bram_18k=cells["bram_18k"], warnings=(*report.warnings, warning))


def configured(name: str, tool: Tool) -> EstimateFlow:
    return EstimateFlow(tool)


_DEFAULT = EstimateFlow(Tool())
tool_version, prepare, parse = _DEFAULT.tool_version, _DEFAULT.prepare, _DEFAULT.parse


def _loop_report(loop: LoopEstimate) -> LoopReport:
    trips, latency, iteration = (
        None if each is None else math.ceil(each) for each in (loop.trips, loop.latency, loop.iteration)
    )
    return LoopReport(
        name=loop.name,
        position=str(loop.position),
        trip_count=trips,
        pipelined=loop.pace is not None,
        target_ii=loop.target_ii,
        ii=math.ceil(loop.pace.ii) if loop.pace else None,
        depth=loop.pace.depth if loop.pace else None,
        iteration_latency=iteration,
        latency=latency,
        limit=loop.pace.limit if loop.pace else None,
    )
