"""C for Bambu, to which most of AMD's pragmas are fatal. The text is both C99 and C++.

A project's files are C++, as Bambu wants the kernel in the language of the test bench.
"""

import re
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, replace

from hlsfuse.backends import cpp
from hlsfuse.backends.cpp.bench.influence import Influence
from hlsfuse.backends.cpp.bench.testbench import Testbench
from hlsfuse.backends.cpp.files import c_file
from hlsfuse.backends.cpp.function import Function
from hlsfuse.backends.cpp.pragmas import Pragmas, bundle_names
from hlsfuse.backends.cpp.reserved import FOR_FUNCTIONS, FOR_VARIABLES
from hlsfuse.backends.cpp.support import Support
from hlsfuse.backends.cpp.syntax import folded
from hlsfuse.backends.cpp.types import Language
from hlsfuse.backends.names import Names
from hlsfuse.backends.outline import Node
from hlsfuse.backends.verilog.reserved import RESERVED
from hlsfuse.errors import Refusal
from hlsfuse.ir.program import Buffer, Loop, Op, Program, Region
from hlsfuse.ir.steps import Decision, Design
from hlsfuse.ir.traversal import own_expressions, statements
from hlsfuse.ir.types import F64

KERNEL, BENCH = "kernel.cpp", "testbench.cpp"

_LANGUAGE = Language(has_ap_int=False, boolean="uint8_t")  # an array of bool fails in simulation
_LINKAGE = '#ifdef __cplusplus\nextern "C"\n#endif\n'
_WIDE = """\
// Bambu builds for 32 bits, where this type is missing.
#ifndef __SIZEOF_INT128__
#define __int128 _BitInt(128)
#endif"""
_CONTROL_WIRE = re.compile(r"clock|reset|cache_reset|(start|done|return)_port|(m_axis?|s_axis)_\w+")
_PORT_WIRE = re.compile(
    r"(\w+?)_((address|ce|we|d|q)[01]|i|o|([io]_)?vld|dout|din|empty_n|full_n|read|write)"
)
_MODES = ("m_axi", "axis", "ap_fifo")  # that it has for an array, beside its default


def emit_bambu(design: Design) -> str:
    """The design as one file that needs no header of ours."""
    _refuse_what_its_library_lacks(design.program)
    _refuse_what_its_streams_lack(design.program)
    support = Support(_LANGUAGE)
    function = Function(design.program, signature(design.kernel), support, _Pragmas(design.program))
    return _file(design, support, "\n\n".join(filter(None, [function.before, _LINKAGE + function.own])))


def project_files(design: Design) -> dict[str, str]:
    """KERNEL, BENCH and `kernel.h`. The bench ends with a line that starts with `PASS` or `FAIL`."""
    prototype = signature(design.kernel)
    bench = Testbench(design, _LANGUAGE, prototype, overlaps=False).text()
    declaration = _LINKAGE + "\n".join(folded(f"{prototype.prototype};"))
    header = _file(design, Support(_LANGUAGE), declaration, used_by=bench)
    return {KERNEL: emit_bambu(design), "kernel.h": header, BENCH: bench}


def signature(kernel: Program) -> cpp.Signature:
    """Bambu wires a port wrongly, with no error, if its name is that of another wire."""
    plain = cpp.signature(kernel, _LANGUAGE)
    found = cpp.signature(kernel, _LANGUAGE, _Wires({port.name for port in plain.ports}))
    is_keyword = found.name in RESERVED  # it names the Verilog module
    return replace(found, name=Names(FOR_FUNCTIONS).fresh(f"{found.name}_1")) if is_keyword else found


def flags(design: Design) -> list[str]:
    """What this code needs on Bambu's command line.

    Bambu's own comparison with the host has no room for library functions. The test bench has.
    """
    return ["-DCUSTOM_VERIFICATION"] * bool(Influence(design.kernel).inexact())


def unhonoured(design: Design) -> list[Decision]:
    """The design's directives and interfaces that Bambu can't be given."""
    loops = [s for s in statements(design.program.body) if isinstance(s, Loop)]
    wishes = [
        *((f"{loop.variable} at {loop.position}", *wish) for loop in loops for wish in _lost_of_loop(loop)),
        *((buffer.name, *wish) for buffer in design.program.buffers for wish in _lost_of_buffer(buffer)),
        *_lost_of_program(design.program),
    ]
    grouped: dict[tuple[str, str], dict[str, None]] = {}
    for subject, action, reason in wishes:
        grouped.setdefault((action, reason), {})[subject] = None
    return [Decision(action, tuple(names), False, reason) for (action, reason), names in grouped.items()]


def _lost_of_program(program: Program) -> Iterator[tuple[str, str, str]]:
    for region in (s for s in statements(program.body) if isinstance(s, Region)):
        if region.kind == "task":
            yield (
                region.name,
                "dataflow",
                "Bambu runs the tasks one after the other, with a whole array for each channel",
            )
        if region.kind == "function":
            yield region.name, "outline", "Bambu is given one function"
    for binding in program.bindings:
        yield binding.operation, "bind_op", "Bambu chooses each operator itself"
    if program.control != "ap_ctrl_hs":
        yield program.name, program.control, "Bambu builds its own start and done wires"


def _lost_of_loop(loop: Loop) -> Iterator[tuple[str, str]]:
    if loop.directives.pipeline:
        yield "pipeline", "Bambu pipelines no loop"
    if loop.directives.flatten:
        yield "flatten", "Bambu flattens no nest"


def _lost_of_buffer(buffer: Buffer) -> Iterator[tuple[str, str]]:
    if buffer.partitioned or buffer.banked:
        yield "partition", "Bambu has no pragma that splits an array"
    if buffer.storage:
        yield "storage", "Bambu chooses each kind of memory itself"
    if _mode(buffer) == "m_axi" and buffer.interface and buffer.interface.offset != "direct":
        offset = buffer.interface.offset or "slave"
        yield f"offset={offset}", "Bambu takes each address on wires of its own, as with offset=direct"
    if buffer.interface and not _mode(buffer):
        mode = buffer.interface.mode
        if mode in ("bram", "s_axilite") or (not buffer.shape and mode != "ap_none"):
            nearest = "a RAM port" if buffer.shape else "its default wires"
            yield mode, f"Bambu builds {nearest} instead"


def _mode(port: Buffer) -> str | None:
    return port.interface.mode if port.shape and port.interface and port.interface.mode in _MODES else None


class _Pragmas(Pragmas):
    needs_fences = True
    regions = ()

    def __init__(self, program: Program) -> None:
        self._program = program

    def of_ports(self, names: Mapping[str, str]) -> list[str]:
        # Every other port is a bundle of its own name, and a bundle has one mode.
        ports = self._program.ports
        bundles = bundle_names(self._program, Names(_Wires({names[port.name] for port in ports}, taken=True)))
        return [
            f"#pragma HLS interface mode={mode} port={names[port.name]}"
            + (f" offset=direct bundle={bundles[port.name]}" if mode == "m_axi" else "")
            for port in ports
            if (mode := _mode(port))
        ]

    def before_loop(self, loop: Node) -> list[str]:
        """Left alone, Clang would unroll some variants further than others."""
        is_unrolled = isinstance(loop.head, Loop) and loop.head.directives.unroll
        return ["#pragma HLS unroll" if is_unrolled else "#pragma nounroll"]


@dataclass(frozen=True)
class _Wires:
    """The names that are reserved beside these ports, and their own too if they are `taken`."""

    ports: Container[str]
    taken: bool = False

    def __contains__(self, name: object) -> bool:
        wire = _PORT_WIRE.fullmatch(str(name))
        is_wire = bool(wire and wire[1] in self.ports) or bool(_CONTROL_WIRE.fullmatch(str(name)))
        return is_wire or name in FOR_VARIABLES or (self.taken and name in self.ports)


def _file(design: Design, support: Support, body: str, used_by: str = "") -> str:
    is_wide = any("__int128" in text for text in (body, used_by, *support.definitions))
    return c_file(design, "Bambu", support, body, _WIDE * is_wide)


def _refuse_what_its_streams_lack(program: Program) -> None:
    for port in program.ports:
        if port.interface and (port.interface.sideband or port.interface.fields):
            cause = f"{port.name} has TUSER or TLAST, which Bambu's streams lack"
            raise Refusal(cause, port.position, "leave out the sideband, or use another flow")
        if port.interface and port.interface.extent:
            cause = f"the stream {port.name} carries only a part of its array, and Bambu's carry all of it"
            raise Refusal(cause, port.position, "fix the sizes with `params`, or use another flow")


def _refuse_what_its_library_lacks(program: Program) -> None:
    for statement in statements(program.body):
        for expr in own_expressions(statement):
            if isinstance(expr, Op) and expr.name == "fma":
                cause = "Bambu's library has no fused multiply-add that rounds only once"
                raise Refusal(cause, statement.position, "multiply and add in two steps")
            if isinstance(expr, Op) and expr.name in ("log2", "trunc") and expr.type == F64:
                cause = f"Bambu's library has no {expr.name} in double precision"
                fix = f"use single precision, or write it with {'log' if expr.name == 'log2' else 'floor'}"
                raise Refusal(cause, statement.position, fix)
