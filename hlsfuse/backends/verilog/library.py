"""The reference's library functions in co-simulation: the design's own operators, checked in each call.

A last bit of `exp` can grow without bound after it, so no tolerance on the outputs is both safe and
tight. With the same functions on both sides, none is needed.
"""

from dataclasses import replace

from hlsfuse.backends.cpp.bench.influence import Influence
from hlsfuse.backends.templates import render
from hlsfuse.backends.verilog.operators import module_text
from hlsfuse.hardware.graph import Operation
from hlsfuse.hardware.machine import Machine
from hlsfuse.hardware.operators import Operator, operator
from hlsfuse.hardware.operators.library import FUNCTIONS
from hlsfuse.hardware.parts import Target
from hlsfuse.ir.program import Program
from hlsfuse.ir.types import F32, F64

_UNCLOCKED = Target(clock_ns=10_000)  # an operator gives the same bits under any clock


def library_operators(machine: Machine) -> list[Operator]:
    """Without registers, each in a module named as the C function that it stands for."""
    found = {}
    for schedule in machine.schedules.values():
        for used in (node.operator for node in schedule.nodes if isinstance(node, Operation)):
            is_square = used.name == "pow" and used.operands[1].constant == used.result.encode(2)
            if used.name in FUNCTIONS and used.name != "rsqrt" and not is_square:  # those two are exact in C
                type = F64 if used.result == F64 else F32
                plain = operator(used.name, (type,) * len(used.operands), type, _UNCLOCKED)
                found[used.name, type] = replace(plain, module=used.name + "f" * (type == F32))
    return list(found.values())


def library_files(operators: list[Operator]) -> dict[str, str]:
    """`library.cpp` includes `library.h`, which Yosys makes from `library.v`."""
    source = render(__package__, "library.cpp", operators=operators)
    return {"library.v": "\n".join(map(module_text, operators)), "library.cpp": source}


def library_flags(kernel: Program) -> list[str]:
    """A compiler may work out a call with a constant argument itself, and then the tolerance stays."""
    return ["-fno-builtin", *["-DHLSFUSE_TOLERANCE=0"] * (not Influence(kernel).has_constant_calls())]
