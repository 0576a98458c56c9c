"""The plan of an open run, with what the scheduler predicts of it."""

import shlex
from dataclasses import replace

from pydantic import JsonValue

from hlsfuse.backends.cpp.effort import fits_in_memory
from hlsfuse.backends.verilog import INTERFACES
from hlsfuse.backends.verilog.cosim import cosimulation
from hlsfuse.backends.verilog.harness import is_replayed
from hlsfuse.backends.verilog.module import verilog
from hlsfuse.flows import csim
from hlsfuse.flows.flow import Command, Plan
from hlsfuse.flows.open import yosys
from hlsfuse.flows.open.bench import with_bench
from hlsfuse.flows.open.results import COUNTED, with_cycles
from hlsfuse.flows.report import LoopReport, planned
from hlsfuse.hardware.cycles import Cycles
from hlsfuse.hardware.operators import CELL_SOURCE
from hlsfuse.hardware.parts import Target
from hlsfuse.hardware.predict import LoopPrediction, Prediction, prediction
from hlsfuse.ir.sizes import trial_sizes
from hlsfuse.ir.steps import Design

# A cycle takes time in proportion to the design's size. This is about a minute's worth.
_MOST_LUT_CYCLES = 100_000_000_000
_BENCH_LUTS = 200  # what driving the ports adds to a cycle
_WORTH_OPTIMISING = 100_000_000  # LUT-cycles; with fewer, optimising takes longer than it saves
_WITH_STALLS = 3  # times the cycles, where the calls run again with stalls


def tool_version() -> str:
    return f"{yosys.yosys_version()}, {csim.tool_version()}"


def prepare(design: Design, target: Target) -> Plan:
    design, warnings = _with_ram_ports(design)
    made, (sizes, *others) = verilog(design, target), trial_sizes(design.kernel)
    top, files = made.interface.top, {"kernel.v": made.text, **yosys.synthesis_files()}
    predicted = prediction(made.machine, target, sizes)
    spans = [
        (predicted.cycles_min, predicted.cycles_max),
        *(Cycles(made.machine, each).of_call() for each in others),
    ]
    cycles = max(most or least for least, most in spans) * (
        _WITH_STALLS if is_replayed(design.program) else 1
    )
    work = cycles * (predicted.lut + _BENCH_LUTS)
    calls = min(csim.CALLS, _MOST_LUT_CYCLES // work) if fits_in_memory(design) else 0

    commands, compiler = [], tuple(csim.compiler())
    if calls:
        is_brief = predicted.cycles_max is not None and work * calls < _WORTH_OPTIMISING
        compiler = (*csim.compiler(), "-O0" if is_brief else "-O1", f"-DHLSFUSE_CALLS={calls}")
        simulation = cosimulation(design, target, compiler, made)
        files |= simulation.files
        commands = [Command(purpose=why, arguments=words) for why, words in simulation.commands.items()]
    commands.append(yosys.synthesis_command(top, target.part))

    longest_ns = predicted.clock_ns
    known = planned("open", tool_version(), top, target).updated(
        "the scheduler's estimate, without place and route",
        clock_estimated_ns=longest_ns,
        timing_met=longest_ns <= target.clock_ns,
        loops=tuple(map(_loop_report, predicted.loops)),
        warnings=warnings,
        details={"simulated_calls": calls, "sizes": {**sizes}, "memories": _memories(predicted)},
    )
    source = COUNTED + ("" if calls else ", as the design is too long to simulate")
    known = with_cycles(known, source + _conditions(design, target, sizes, bool(warnings)), *spans[0])
    ends: JsonValue = [
        {"sizes": {**each}, "latency_min": least, "latency_max": most}
        for each, (least, most) in zip(others, spans[1:], strict=True)
    ]
    if ends:
        known = known.updated(details=known.details | {"other_sizes": ends})
    if target.operators == "vitis":
        known = known.updated(CELL_SOURCE, dsp=predicted.dsp)
    plan = with_bench(Plan(files=files, commands=tuple(commands), known=known), design, made, compiler)
    script = "".join(["set -e\n", *(f"{_shell_line(each)}\n" for each in plan.commands)])
    return plan.model_copy(update={"files": plan.files | {"run.sh": script}})


def _shell_line(command: Command) -> str:
    line, folder = shlex.join(command.arguments), command.folder
    return line if folder == "." else f"(mkdir -p {folder} && cd {folder} && {line})"


def _with_ram_ports(design: Design) -> tuple[Design, tuple[str, ...]]:
    """The design with the only interfaces that this flow builds, and a sentence that says so."""
    modes = {p.name: p.interface.mode for p in design.program.ports if p.interface}
    if not (others := {name: mode for name, mode in modes.items() if mode not in INTERFACES}):
        return design, ()
    buffers = tuple(replace(b, interface=None) if b.name in others else b for b in design.program.buffers)
    asked = ", ".join(f"{mode} for {name}" for name, mode in others.items())
    warning = f"the open flow does not build {asked}: its figures assume on-chip RAM and plain wires instead"
    return replace(design, program=replace(design.program, buffers=buffers)), (warning,)


def _conditions(design: Design, target: Target, sizes: dict[str, int], lacks_buses: bool) -> str:
    """What the cycles hold for, as the end of their source."""
    ports = design.program.ports
    holds = {
        f"for {', '.join(f'{name} = {value}' for name, value in sizes.items())}": sizes,
        "with streams that never stall": any(port.is_stream for port in ports),
        "with on-chip RAM and wires in place of buses": lacks_buses,
        "with operators as deep as Vitis's": target.operators == "vitis",
    }
    return "".join(f", {words}" for words, applies in holds.items() if applies)


def _loop_report(loop: LoopPrediction) -> LoopReport:
    latency = (loop.trips - 1) * loop.ii + loop.depth if loop.trips and loop.ii and loop.depth else None
    return LoopReport(
        name=loop.name,
        position=str(loop.position),
        trip_count=loop.trips,
        pipelined=loop.ii is not None,
        ii=loop.ii,
        depth=loop.depth,
        latency=latency,
        limit=loop.limit,
    )


def _memories(prediction: Prediction) -> JsonValue:
    return {each.name: {"kind": each.kind, "bits": each.bits} for each in prediction.memories}
