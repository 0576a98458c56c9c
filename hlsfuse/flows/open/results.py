"""The report of an open run: its simulated cycles, held to the prediction, and its cells."""

from pathlib import Path
from typing import Any, cast

from pydantic import JsonValue

from hlsfuse.backends.verilog.cosim import simulated_cycles, stalled_cycles
from hlsfuse.errors import HlsfuseError
from hlsfuse.flows.flow import Plan
from hlsfuse.flows.open import yosys
from hlsfuse.flows.report import Report
from hlsfuse.flows.runner import read_log
from hlsfuse.hardware.parts import find_part

COUNTED = "the scheduler's count"


def parse(plan: Plan, folder: Path) -> Report:
    report = plan.known
    if report.details["simulated_calls"]:
        report = _simulated(report, read_log(folder))
    cells = yosys.read_cells(folder)
    used = yosys.resources(cells)
    part = find_part(str(report.part))
    if report.dsp is not None:  # the operators stand for a vendor's; `cells` keeps the count of Yosys
        del used["dsp"]
    counts = {"dsp": report.dsp or 0} | used
    fits = None if part.lut is None else all(count <= getattr(part, key) for key, count in counts.items())
    source = f"{yosys.yosys_version()}, synth_xilinx -family {part.family}"
    return report.updated(source, **used, fits=fits, details=report.details | {"cells": cells})


def _simulated(predicted: Report, log: str) -> Report:
    """The test bench has compared the values: with a wrong one, its command fails."""
    cycles, details = simulated_cycles(log), predicted.details
    if len(cycles) < (calls := cast(int, details["simulated_calls"])):
        raise HlsfuseError(f"the simulation ended after {len(cycles)} of its calls")
    # The calls take the sizes in turn. Any after them try arguments that overlap.
    others = cast(list[dict[str, Any]], details.get("other_sizes", []))
    trials = [cycles[number : calls : 1 + len(others)] for number in range(1 + len(others))]
    least, most = predicted.latency_min or 0, predicted.latency_max
    _check(trials[0], least, most)
    measured: list[JsonValue] = []
    for other, taken in zip(others, trials[1:], strict=True):
        _check(taken, other["latency_min"], other["latency_max"])
        measured.append(
            other
            | {"simulated": bool(taken)}
            | ({"latency_min": min(taken), "latency_max": max(taken)} if taken else {})
        )
    details = details | ({"other_sizes": measured} if others else {})
    if stalled := stalled_cycles(log):
        details |= {"cycles_of_all_calls_with_stalls": stalled}
    source = "RTL simulation with CXXRTL" + ("" if most else ", on the test bench's data")
    source += predicted.sources["latency_min"].removeprefix(COUNTED)
    return with_cycles(predicted, source, min(trials[0]), max(trials[0])).updated(
        cosim_passed=True, details=details
    )


def _check(cycles: list[int], least: int, most: int | None) -> None:
    for taken in cycles:
        if not least <= taken <= (most or taken):
            expected = least if least == most else f"{least} to {most}" if most else f"at least {least}"
            raise HlsfuseError(
                f"the simulation took {taken} cycles, but the scheduler predicted {expected}",
                fix="this is a fault in hlsfuse; please report it with the kernel",
            )


def with_cycles(report: Report, source: str, least: int, most: int | None) -> Report:
    """A call can start in the cycle after the last one is done, so the interval is the latency."""
    time_ns = most * report.clock_target_ns if most and report.clock_target_ns else None
    return report.updated(
        source, latency_min=least, latency_max=most, interval_min=least, interval_max=most, latency_ns=time_ns
    )
