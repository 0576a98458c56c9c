"""The user's own test bench against the RTL, where its calls can be turned into the RTL's ports."""

from collections.abc import Sequence
from dataclasses import replace

from hlsfuse.backends.cpp.replacing import over_plain_ports, renamed
from hlsfuse.backends.verilog.cosim import model_flags
from hlsfuse.backends.verilog.harness import harness
from hlsfuse.backends.verilog.library import library_flags
from hlsfuse.backends.verilog.module import Verilog
from hlsfuse.flows.benches import YOURS, Staged
from hlsfuse.flows.flow import Plan
from hlsfuse.flows.staging import Project
from hlsfuse.ir.instances import Instances
from hlsfuse.ir.program import Buffer, Interface, Program
from hlsfuse.ir.steps import Design
from hlsfuse.schedule.interfaces import measure_streams


def with_bench(plan: Plan, design: Design, made: Verilog, compiler: Sequence[str]) -> Plan:
    """It runs after the generated bench, whose calls alone give the cycles."""
    if not design.bench:
        return plan
    if obstacle := _obstacle(design.kernel, plan):
        warning = f"{YOURS} ran on the C++ but not on the RTL, as {obstacle}"
        return plan.model_copy(update={"known": plan.known.updated(warnings=(*plan.known.warnings, warning))})
    kernel = design.kernel
    staged = Staged.whole(Project.around(kernel.prototype, design.bench)).without(kernel)
    files, sources = dict(staged.files), ["cosim.cpp"]
    if kernel.prototype:
        files |= over_plain_ports(replace(design, kernel=_with_corners(kernel)))
        files["cosim_inner.cpp"] = harness(renamed(design), made)
        sources = ["cosim_inner.cpp", "own/entry.cpp"]
    library = library_flags(kernel)[:1] if "library.cpp" in plan.files else []
    linked = [*model_flags(kernel), *sources, *["library.o"] * bool(library)]
    *simulation, synthesis = plan.commands
    commands = (
        *simulation,
        *staged.compile_commands(compiler, library),
        *staged.run_commands(compiler, linked, f"{YOURS}, on the RTL,"),
        synthesis,
    )
    known = plan.known.updated(details=plan.known.details | {"testbench_on_rtl": True})
    return Plan(files=plan.files | files, copies=staged.copies, commands=commands, known=known)


def _obstacle(kernel: Program, plan: Plan) -> str | None:
    if not plan.known.details["simulated_calls"]:
        return "the design is too long to simulate"
    if shared := [buffer.name for buffer in kernel.buffers if buffer.declared == "extern"]:
        return f"the global {shared[0]} is a register or a memory there"
    return "arguments that overlap have separate memories there" if kernel.aliases else None


def _with_corners(kernel: Program) -> Program:
    """The bench may pass less than the port holds, so only the corner that a call touches is copied."""
    instances = Instances(kernel)

    def as_stream(port: Buffer) -> Buffer:
        is_known = port.shape and port.role.is_port and all(t.exact for t in instances.touches(port.name))
        return replace(port, interface=Interface("ap_fifo")) if is_known and not port.is_stream else port

    return measure_streams(replace(kernel, buffers=tuple(map(as_stream, kernel.buffers))), sized=True)
