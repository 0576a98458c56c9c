"""Whole source files around the kernel's function."""

from pathlib import PurePath
from textwrap import wrap

from hlsfuse.backends.cpp.bench.testbench import Testbench
from hlsfuse.backends.cpp.function import Function
from hlsfuse.backends.cpp.kept import unscoped
from hlsfuse.backends.cpp.own_prototype import OwnSignature, kept_signature
from hlsfuse.backends.cpp.pragmas import UNROLL, AmdPragmas, Dialect
from hlsfuse.backends.cpp.prototype import Signature, extents, signature
from hlsfuse.backends.cpp.streams import STREAM_HEADER, stream_headers, with_stream_ports
from hlsfuse.backends.cpp.support import Support
from hlsfuse.backends.cpp.syntax import folded
from hlsfuse.backends.cpp.types import CPP, C, is_half, is_standard
from hlsfuse.backends.cpp.variables import OFF_STACK
from hlsfuse.backends.names import comment
from hlsfuse.errors import Position
from hlsfuse.ir.steps import Design
from hlsfuse.ir.types import FixedType, FloatType, IntType

_TOOLS = {"vitis": "Vitis HLS", "vivado": "Vivado HLS"}
_OFF_STACK = f"""\
// Large arrays would overflow the stack in simulation.
#ifdef __SYNTHESIS__
#define {OFF_STACK}
#else
#define {OFF_STACK} static
#endif"""


def emit_cpp(design: Design, dialect: Dialect) -> str:
    """The design as one C++ file that needs no header of ours."""
    refuse_unbuildable(design, dialect)
    return whole_source(design, dialect)


def refuse_unbuildable(design: Design, dialect: Dialect) -> None:
    """For AMD's tools. Elsewhere the same code is only simulated, and has an `#error` for synthesis."""
    if design.program.bindings and (refusals := _function(design, dialect, Support(CPP)).refusals):
        raise refusals[0]


def whole_source(design: Design, dialect: Dialect) -> str:
    support = Support(CPP, UNROLL)
    definitions = _definitions(design, dialect, support)
    declared = with_stream_ports(kept_signature(design.kernel), dialect)
    includes = [*_math_header(support), "#include <stdint.h>", *_ap_header(support), *_stream_header(support)]
    head = _with_types(includes, declared)
    if (own := design.kernel.prototype) and own.rest:
        shared = (b for b in design.program.buffers if b.declared == "extern" and b.name in own.rest.names)
        externs = "\n".join(f"extern {CPP.spell(b.type)} {b.name}{extents(b)};" for b in shared)
        is_c = design.kernel.language == "c"
        packers = (text for text in head[1:] if text not in own.definitions)
        head = [head[0], f'extern "C" {{\n{externs}\n}}' if is_c and externs else externs]
        head += [unscoped(own.rest, is_c), *packers]
    return _text(_title(design, _TOOLS[dialect]), _assumptions(design), *head, *definitions)


def project_files(design: Design, dialect: Dialect) -> dict[str, str]:
    """`kernel.cpp`, `kernel.h` and `testbench.cpp`."""
    arrays, support = kept_signature(design.kernel), Support(CPP, UNROLL)
    definitions = _definitions(design, dialect, support)
    includes = "\n".join(_math_header(support) + _stream_header(support))
    source = _text(_title(design, _TOOLS[dialect]), '#include "kernel.h"', includes, *definitions)
    declared = with_stream_ports(arrays, dialect)
    return {"kernel.cpp": source, **_bench_files(design, _TOOLS[dialect], arrays, declared, support)}


def published_files(design: Design) -> dict[str, str]:
    """Those of a variant's folder, whose `kernel.cpp` also has what other files use of the kernel's."""
    files, own = project_files(design, "vitis"), design.kernel.prototype
    return files | {"kernel.cpp": whole_source(design, "vitis")} if own and own.rest else files


def plain_bench_files(design: Design) -> dict[str, str]:
    """`kernel.h` and `testbench.cpp` for a function that takes every port as an array."""
    plain = signature(design.kernel)
    return _bench_files(design, "RTL simulation", plain, plain, Support(CPP))


def _bench_files(
    design: Design, target: str, arrays: Signature, declared: Signature, support: Support
) -> dict[str, str]:
    bench = Testbench(design, arrays=arrays, called=declared)
    header = _text(
        _title(design, target),
        _assumptions(design),
        "#ifndef HLSFUSE_KERNEL_H\n#define HLSFUSE_KERNEL_H",
        *_with_types(["#include <stdint.h>", *_ap_header(support, bench.support)], declared),
        declared.enclosed("\n".join(folded(f"{declared.linkage}{declared.prototype};"))),
        "#endif",
    )
    return {"kernel.h": header, "testbench.cpp": bench.text()}


def loop_labels(design: Design) -> dict[str, tuple[str, Position]]:
    """For each label in the C++, by which a tool's report names a loop: its stage and its line."""
    return _function(design, "vitis", Support(CPP, UNROLL)).labels


def emit_c(design: Design) -> str:
    """The design as one C99 file."""
    support = Support(C)
    function = Function(design.program, declared := kept_signature(design.kernel, C), support)
    return c_file(design, "C99", support, function.text, "\n\n".join(filter(None, _with_types([], declared))))


def c_file(design: Design, target: str, support: Support, body: str, preamble: str = "") -> str:
    """`body` with all that it needs, where types are held as in C."""
    includes = [*_math_header(support), "#include <stdbool.h>", "#include <stdint.h>"]
    types = [port.type for port in design.program.ports]
    notes = []
    if any(isinstance(type, IntType) and not is_standard(type) for type in types):
        notes.append("An integer argument that is narrower than its C type holds a value of its own width.")
    if any(isinstance(type, FixedType) for type in types):
        notes.append("A fixed-point argument is an integer, in units of its last bit.")
    return _text(
        _title(design, target),
        _assumptions(design, *notes),
        "\n".join(includes),
        preamble,
        *support.definitions,
        body,
    )


def _definitions(design: Design, dialect: Dialect, support: Support) -> list[str]:
    function = _function(design, dialect, support)
    text = kept_signature(design.kernel).enclosed(function.text)
    return [_OFF_STACK * function.variables.has_large_arrays, *support.definitions, text]


def _function(design: Design, dialect: Dialect, support: Support) -> Function:
    declared = with_stream_ports(kept_signature(design.kernel), dialect)
    return Function(design.program, declared, support, AmdPragmas(design.program, dialect), declared.linkage)


def _with_types(includes: list[str], declared: Signature) -> list[str]:
    """The includes, with all else that the prototype needs."""
    includes = [*includes, *(f"#include <{header}>" for header in stream_headers(declared))]
    if not isinstance(declared, OwnSignature):
        return ["\n".join(dict.fromkeys(includes))]
    more = (f"#include <{header}>" for header in declared.own.headers)
    return ["\n".join(dict.fromkeys([*includes, *more])), *declared.own.definitions]


def _title(design: Design, target: str) -> str:
    source = PurePath(design.kernel.position.file).name
    return f"// Generated by hlsfuse from {comment(source)}, for {target}."


def _assumptions(design: Design, *more: str) -> str:
    sentences = [*design.assumptions, *more]
    if any(isinstance(buffer.type, FloatType) for buffer in design.program.buffers):
        sentences.append("On a host, it is compiled with -ffp-contract=off and without -ffast-math.")
    if any(is_half(port.type) for port in design.program.ports):
        sentences.append("A 16-bit float is passed as its bits, in a uint16_t.")
    lines = [
        line
        for sentence in sentences
        for line in wrap(comment(sentence), 108, initial_indent="// - ", subsequent_indent="//   ")
    ]
    return "\n".join(["// Assumptions:", *lines]) if lines else ""


def _math_header(support: Support) -> list[str]:
    return ["#include <math.h>"] * support.needs_math


def _stream_header(support: Support) -> list[str]:
    return [f"#include <{STREAM_HEADER}>"] * support.needs_streams


def _ap_header(*supports: Support) -> list[str]:
    widest = max(support.widest_ap for support in supports)
    header = "ap_fixed.h" if any(support.needs_ap_fixed for support in supports) else "ap_int.h"
    product = 2 * (widest + 8)  # the widest value in an expression
    return [f"#define AP_INT_MAX_W {product}"] * (product > 1024) + [f"#include <{header}>"] * (widest > 0)


def _text(*paragraphs: str) -> str:
    return "\n\n".join(filter(None, paragraphs)) + "\n"
