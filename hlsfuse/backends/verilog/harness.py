"""The C++ around a CXXRTL model: the kernel's prototype, and all that is wired to the design's ports."""

import re
from dataclasses import replace

from hlsfuse.backends.cpp import signature
from hlsfuse.backends.cpp.sizes import size_text
from hlsfuse.backends.templates import render
from hlsfuse.backends.verilog.interface import ScalarPort, StreamPort
from hlsfuse.backends.verilog.module import Verilog
from hlsfuse.backends.verilog.syntax import Net
from hlsfuse.hardware.cycles import Cycles
from hlsfuse.hardware.memories import Bank, strides
from hlsfuse.ir.program import Program, Role
from hlsfuse.ir.sizes import trial_sizes
from hlsfuse.ir.steps import Design
from hlsfuse.ir.types import FixedType

_CYCLE_LIMIT = 100_000_000  # of one call, unless the prediction comes near it


def parts_of(made: Verilog) -> dict[str, str]:
    """The modules below the top, by what lies between their inputs and outputs."""
    operators = {name: "pipeline" if each.latency else "logic" for name, each in made.operators.items()}
    return dict.fromkeys(made.memories, "memory") | operators


def harness(design: Design, made: Verilog) -> str:
    """It includes `kernel.h`, and `model.h` and `parts.h` from Yosys's `write_cxxrtl`."""
    interface, function = made.interface, signature(design.kernel)
    ports = {port.buffer.name: (number, port) for number, port in enumerate(function.ports)}
    sizes = {
        name: f"(int64_t)*({port.element} *)arguments[{number}]" for name, (number, port) in ports.items()
    }

    def described(bank: Bank, wires: object, number: int = 0) -> dict[str, object]:
        (argument, port), buffer = ports[bank.buffer.name], bank.buffer
        axes = list(zip(bank.indices, strides(buffer.shape), strict=True))
        marks = wires.marks if isinstance(wires, StreamPort) else ()
        return {
            "name": port.name,
            "id": f"bank{number}",
            "port": wires,
            "width": bank.type.width,
            "words": bank.words,
            "element": port.element,
            "elements": f"({port.element} *)arguments[{argument}]",
            "first": sum(indices.start * stride for indices, stride in axes),
            "axes": [(len(indices), indices.step * stride) for indices, stride in axes],
            "shape": buffer.shape,
            "extent": [size_text(size, sizes.__getitem__) for size in buffer.extent],
            "marks": list(zip(reversed(marks), ("last", "user"), strict=False)),
            "has_lines": len(marks) == 2 and len(buffer.shape) > 1,
        }

    rams = [(bank, wires) for bank, wires in interface.ports.items() if isinstance(wires, list)]
    banks = [described(*each, number) for number, each in enumerate([*rams, *interface.streams.items()])]
    most = max(Cycles(made.machine, each).of_call()[1] or 0 for each in trial_sizes(design.kernel))
    return render(
        __package__,
        "harness.cpp",
        function=function.name,
        arguments=function.ports,
        parameters=[replace(port, name=f"argument{number}").declaration for number, port in ports.values()],
        addresses=[
            f"{'&' * (port.buffer.role is Role.VALUE)}argument{number}" for number, port in ports.values()
        ],
        top=_mangled(interface.top),
        control=interface.control,
        parts={_mangled(name): kind for name, kind in parts_of(made).items()},
        scalars=[
            described(bank, wires) for bank, wires in interface.ports.items() if isinstance(wires, ScalarPort)
        ],
        rams=banks[: len(rams)],
        streams=banks[len(rams) :],
        is_replayed=is_replayed(design.program),
        shortages={_mangled(wire): re.sub(r"[^\w ]", "_", words) for wire, words in made.shortages.items()},
        patience=2 * max((schedule.depth for schedule in made.machine.schedules.values()), default=0) + 8,
        fixed_types=dict.fromkeys(p.type for p in design.kernel.ports if isinstance(p.type, FixedType)),
        limit=max(2 * most, _CYCLE_LIMIT),
        member=_member,
    )


def is_replayed(program: Program) -> bool:
    """Whether the design's neighbours can stall it, so that the calls are simulated again with stalls."""
    return program.control == "ap_ctrl_chain" or any(port.is_stream for port in program.ports)


def _mangled(name: str) -> str:
    return "p_" + name.replace("_", "__")


def _member(net: Net) -> str:
    return f"top.{_mangled(net.name)}"
