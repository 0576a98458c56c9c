"""The test bench's way to a design with stream ports: a function that takes arrays, as the kernel does."""

from dataclasses import replace
from textwrap import indent

from hlsfuse.backends.cpp.expressions import Expressions
from hlsfuse.backends.cpp.own_prototype import OwnPort, OwnSignature
from hlsfuse.backends.cpp.prototype import Port, Signature
from hlsfuse.backends.cpp.streams import StreamPort, Streams, stream_of
from hlsfuse.backends.cpp.support import Support
from hlsfuse.backends.cpp.syntax import folded
from hlsfuse.backends.cpp.types import CPP
from hlsfuse.ir.affine import Affine
from hlsfuse.ir.program import Access, Program, Role
from hlsfuse.ir.types import I32

FEEDER = "hlsfuse_streamed"
_COMPLAIN = """\
static long hlsfuse_stream_faults;

static void hlsfuse_complain(const char *port, const char *fault, long element) {
    if (++hlsfuse_stream_faults <= 10) printf("%s: %s, at element %ld\\n", port, fault, element);
}"""


def feeder(kernel: Program, arrays: Signature, streamed: Signature) -> str:
    """It gives inputs their marks, and checks each output's count and marks."""
    support = Support(CPP)
    expressions = Expressions(kernel, support)
    streams = Streams(kernel, expressions, support)
    for port in arrays.ports:
        text = port.name
        if isinstance(port, OwnPort):
            expressions.own_ports[port.buffer.name] = port
            text = port.load(port.lvalue([], expressions.affine)) if port.buffer.role is Role.VALUE else text
        expressions.symbols[port.buffer.name] = expressions.variable(text, port.buffer.type)
    before: list[str] = []
    after: list[str] = []
    passed = {}
    for array, port in zip(arrays.ports, streamed.ports, strict=True):
        if isinstance(port, StreamPort):
            passed[port.name] = name = f"hlsfuse_{port.name}"
            before.append(f"{stream_of(port.carried)} {name};")
            (before if port.read_only else after).append(
                _loops(array, replace(port, name=name), streams, expressions)
            )
            fault = "the design left input unread" if port.read_only else "the design gave too many elements"
            after.append(f'if (!{name}.empty()) hlsfuse_complain("{port.name}", "{fault}", -1);')
    own = arrays if isinstance(arrays, OwnSignature) else None
    arguments = ", ".join(
        passed.get(name, name) for name in (own.parameters if own else [p.name for p in arrays.ports])
    )
    result = f"{own.own.result} hlsfuse_result = " if own and own.closing else ""
    call = f"{result}{own.qualified if own else arrays.name}({arguments});"
    body = "\n".join([*before, *folded(call), *after, *["return hlsfuse_result;"] * bool(result)])
    head = "\n".join(folded(f"static {replace(arrays, name=FEEDER).prototype} {{"))
    function = "\n".join([f"{head}\n{indent(body, '    ')}\n}}"])
    scope = "".join(
        f"using namespace {'::'.join(own.own.namespaces)};\n" for own in [own] if own and own.own.namespaces
    )
    return "\n\n".join([_COMPLAIN, *support.definitions, scope + function])


def _loops(array: Port, port: StreamPort, streams: Streams, expressions: Expressions) -> str:
    buffer = port.buffer
    counters = [f"hlsfuse_i{n}" for n in range(len(buffer.shape))]
    indices = [Affine.of(counter) for counter in counters]
    ranges = {counter: (0, size) for counter, size in zip(counters, buffer.shape, strict=True)}
    expressions.symbols |= {counter: expressions.variable(counter, I32) for counter in counters}
    element = Access(buffer.name, tuple(indices), buffer.type)
    with expressions.knowing(
        replace(expressions.ranges, variables={**expressions.ranges.variables, **ranges})
    ):
        if port.read_only:
            beat = streams.packed(port, indices, element) if port.sideband else expressions.stored(element)
            lines = [f"{port.name}.write({beat});"]
        else:
            lines = _drained(array, port, element, streams, expressions)
        text = "\n".join(lines)
        for counter, size in reversed(list(zip(counters, buffer.extent, strict=True))):
            header = f"for (int {counter} = 0; {counter} < {expressions.affine(size)}; {counter}++)"
            text = f"{header} {{\n{indent(text, '    ')}\n}}"
    return text if port.read_only else f"{{\n    long hlsfuse_count = 0;\n{indent(text, '    ')}\n}}"


def _drained(
    array: Port, port: StreamPort, element: Access, streams: Streams, expressions: Expressions
) -> list[str]:
    def check(wrong: str, fault: str) -> str:
        return f'if ({wrong}) hlsfuse_complain("{array.name}", "{fault}", hlsfuse_count);'

    lines = [
        check(f"{port.name}.empty()", "the design gave too few elements"),
        f"if ({port.name}.empty()) break;",
        f"const {port.carried} hlsfuse_beat = {port.name}.read();",
    ]
    value = expressions.variable("hlsfuse_beat", element.type)
    if port.sideband:
        value = streams.unpacked("hlsfuse_beat.data", element.type)
        first, last = map(
            expressions.condition, port.buffer.marks([i for i in element.indices if isinstance(i, Affine)])
        )
        lines += [check(f"(hlsfuse_beat.user != 0) != ({first})", "TUSER is wrong")] * (
            port.sideband == "video"
        )
        lines += [check(f"(hlsfuse_beat.last != 0) != ({last})", "TLAST is wrong")]
        lines += [
            check(
                "!hlsfuse_beat.keep.and_reduce() || !hlsfuse_beat.strb.and_reduce()",
                "TKEEP or TSTRB is not all ones",
            )
        ]
    own = array if isinstance(array, OwnPort) else None
    special = own and own.store(own.lvalue(expressions.subscripts(element), expressions.affine), value)
    return [*lines, special or f"{expressions.value(element)} = {value};", "hlsfuse_count++;"]
