"""A design as one Verilog file: the top module, then its RAMs and operators."""

from dataclasses import dataclass
from pathlib import PurePath

from hlsfuse.backends.names import comment
from hlsfuse.backends.templates import render
from hlsfuse.backends.verilog.datapath import Resources
from hlsfuse.backends.verilog.interface import Interface
from hlsfuse.backends.verilog.limits import refuse_what_is_not_built
from hlsfuse.backends.verilog.operators import module_text
from hlsfuse.backends.verilog.sequencer import Sequencer
from hlsfuse.backends.verilog.syntax import any_of
from hlsfuse.hardware.machine import Machine, build_machine
from hlsfuse.hardware.operators import Operator
from hlsfuse.hardware.parts import Target
from hlsfuse.ir.program import Role
from hlsfuse.ir.steps import Design
from hlsfuse.ir.traversal import refuse_calls


@dataclass(frozen=True, slots=True)
class Verilog:
    """The text, and what a simulation needs to know of it."""

    text: str
    machine: Machine
    interface: Interface
    memories: list[str]  # modules whose outputs are registers
    operators: dict[str, Operator]  # by module
    shortages: dict[str, str]  # wires that are high while something waits for a FIFO, in words


def emit_verilog(design: Design, target: Target) -> str:
    """Self-contained Verilog-2005. Its first module is the top, named after the kernel."""
    return verilog(design, target).text


def verilog(design: Design, target: Target) -> Verilog:
    refuse_calls(design.program.body, "hlsfuse cannot build it in Verilog")
    machine = build_machine(design.program, target)
    refuse_what_is_not_built(design.program, machine, target)
    interface = Interface(design.program, machine)
    resources = Resources(machine, interface)
    storage, streams = resources.storage, resources.streams
    sequencer = Sequencer(machine, resources, target)
    done = sequencer.sequence(machine.body, "ap_go")
    units, drivers, fifos = list(resources.shared_units()), list(storage.drivers()), list(streams.drivers())
    drivers += resources.pingpongs.drivers()
    results = [f"{net.declared('wire')};" for net in resources.results.values()]
    memories = storage.modules | streams.modules
    text = render(
        __package__,
        "module.v",
        source=comment(PurePath(design.kernel.position.file).name),
        part=comment(target.part.name),
        clock_ns=f"{target.clock_ns:g}",
        assumptions=map(comment, design.assumptions),
        has_state=any(buffer.role is Role.STATE for buffer in design.program.buffers),
        top=interface.top,
        control=interface.control,
        ports=interface.declarations(),
        declarations=[
            *storage.declarations,
            *streams.declarations,
            *resources.counters.declarations,
            *results,
        ],
        logic=sequencer.lines,
        done=done,
        drained=streams.drained,
        blocked=sequencer.blocked and any_of(sequencer.blocked),
        units=units,
        drivers=drivers,
        fifos=fifos,
        modules=[*memories.values(), *map(module_text, resources.operators.values())],
    )
    return Verilog(text, machine, interface, list(memories), resources.operators, streams.shortages)
