"""What is an `hls::stream` in C++ and an array in the IR: FIFOs, and ports with a sideband or an extent."""

from dataclasses import dataclass, replace

from hlsfuse.backends.cpp.expressions import Expressions
from hlsfuse.backends.cpp.own_prototype import OwnPort, OwnSignature
from hlsfuse.backends.cpp.pragmas import Dialect
from hlsfuse.backends.cpp.prototype import Port, Signature
from hlsfuse.backends.cpp.support import Support
from hlsfuse.backends.cpp.syntax import Code
from hlsfuse.errors import Refusal
from hlsfuse.ir.affine import Affine
from hlsfuse.ir.fixed_lowering import recast
from hlsfuse.ir.program import Access, Buffer, Expr, Program
from hlsfuse.ir.relations import numbered
from hlsfuse.ir.tasks import banked_indices
from hlsfuse.ir.types import IntType, Type

STREAM_HEADER = "hls_stream.h"


@dataclass(frozen=True, slots=True)
class StreamPort(Port):
    carried: str  # the C++ type of what passes
    has_ids: bool  # TID and TDEST, which are always 0

    @property
    def declaration(self) -> str:
        return f"{stream_of(self.carried)} &{self.name}"

    @property
    def sideband(self) -> str | None:
        return self.buffer.interface.sideband if self.buffer.interface else None


def stream_of(element: str) -> str:
    return f"hls::stream<{element}{' ' * element.endswith('>')}>"


def with_stream_ports(declared: Signature, dialect: Dialect) -> Signature:
    """An array can carry neither TUSER and TLAST nor only a part of itself, so such a port is a stream."""
    ports = tuple(_streamed(port, declared, dialect) for port in declared.ports)
    if not isinstance(declared, OwnSignature):
        return replace(declared, ports=ports)
    parameters = list(declared.own.parameters)
    for old, new in zip(declared.ports, ports, strict=True):
        if (
            isinstance(new, StreamPort)
            and isinstance(old, OwnPort)
            and (n := old.route.parameter) is not None
        ):
            parameters[n] = replace(parameters[n], declarator=replace(new, name="{}").declaration)
    return replace(declared, ports=ports, own=replace(declared.own, parameters=tuple(parameters)))


def _streamed(port: Port, declared: Signature, dialect: Dialect) -> Port:
    interface = port.buffer.interface
    is_channel = isinstance(port, OwnPort) and port.is_channel
    if not (interface and (interface.sideband or (interface.extent and not is_channel))):
        return port
    is_part = isinstance(port, OwnPort) and (
        port.route.parameter is None or sum(other.name == port.name for other in declared.ports) > 1
    )
    if is_part or port.buffer.banks > 1:
        cause = f"{port.buffer.name} can't be one stream, as it is a part of a struct or is partitioned"
        raise Refusal(cause, port.buffer.position, "make it a plain array argument of its own")
    # Vivado HLS has no ap_axiu that lacks some of its signals.
    widths = "1, 1, 1" if dialect == "vivado" else "1, 0, 0" if interface.sideband == "video" else "0, 0, 0"
    carried = (
        f"ap_axiu<{-(-port.buffer.type.width // 8) * 8}, {widths}>" if interface.sideband else port.element
    )
    return StreamPort(port.buffer, port.name, port.element, port.read_only, carried, dialect == "vivado")


def stream_headers(declared: Signature) -> list[str]:
    ports = [port for port in declared.ports if isinstance(port, StreamPort)]
    return ["ap_axi_sdata.h"] * any(port.sideband for port in ports) + [STREAM_HEADER] * bool(ports)


def bank_shape(buffer: Buffer) -> tuple[int, ...]:
    """Of the array of a channel's FIFOs."""
    factors = {each.dimension: each.factor for each in buffer.banked} | {
        d: buffer.shape[d] for d in buffer.partitioned
    }
    return tuple(factors[dimension] for dimension in sorted(factors))


class Streams:
    """Writes the accesses to streams. `names` has the identifier of each FIFO and each stream port."""

    def __init__(self, program: Program, expressions: Expressions, support: Support) -> None:
        self.names: dict[str, str] = {}
        self.ports: dict[str, StreamPort] = {}
        self._program, self._expressions, self._support = program, expressions, support

    def read(self, access: Access) -> Code:
        taking = f"{self._stream(access)}.read()"
        port = self.ports.get(access.buffer)
        if not (port and port.sideband):
            return self._expressions.variable(taking, access.type)
        return self.unpacked(f"{taking}.data", access.type)

    def write(self, target: Access, value: Expr) -> str:
        port = self.ports.get(target.buffer)
        if port and port.sideband:
            return f"{self._stream(target)}.write({self.packed(port, _affine(target), value)});"
        code = self._expressions.stored(value)
        text = code.text
        if self._support.language.is_ap(target.type):  # not every conversion to one is implicit
            text = f"{self._support.spell(target.type)}({text})"
        return f"{self._stream(target)}.write({text});"

    def unpacked(self, data: str, type: Type) -> Code:
        """The value in a beat's TDATA."""
        bits = IntType(type.width, signed=False)
        text = f"{self._support.spell(bits)}({data}{' & 1' * (type.width == 1)})"
        self._expressions.symbols["#data"] = self._expressions.variable(text, bits)
        return self._expressions.value(recast(Access("#data", (), bits), type))

    def packed(self, port: StreamPort, indices: list[Affine], value: Expr) -> str:
        """The beat that carries one element. Its TDATA is padded with zeros."""
        expressions, bits = self._expressions, IntType(value.type.width, signed=False)
        first, last = map(expressions.condition, port.buffer.marks(indices))
        has_user = port.sideband == "video"
        name = f"hlsfuse_{port.sideband}"
        fields = ["data = data", "keep = -1", "strb = -1", "last = last"]
        fields += [f"user = {'first' if has_user else 0}"] * (has_user or port.has_ids)
        fields += ["id = 0", "dest = 0"] * port.has_ids
        parameters = f"Bits data, {'bool first, ' * has_user}bool last"
        head = f"template <class Beat, class Bits> static inline Beat {name}({parameters})"
        lines = [
            f"{head} {{",
            "    Beat beat;",
            *(f"    beat.{field};" for field in fields),
            "    return beat;",
            "}",
        ]
        function = self._support.verbatim(name, "\n".join(lines))
        data = expressions.stored(recast(value, bits))
        arguments = ", ".join(map(str, (data, *[first] * has_user, last)))
        return f"{function}<{port.carried}, {self._support.spell(bits)} >({arguments})"

    def _stream(self, access: Access) -> str:
        buffer = self._program.buffer[access.buffer]
        indices = dict(zip(numbered(len(buffer.shape)), _affine(access), strict=True))
        banks = (self._expressions.affine(bank.substitute(indices)) for bank in banked_indices(buffer)[0])
        return self.names[access.buffer] + "".join(f"[{bank}]" for bank in banks)


def _affine(access: Access) -> list[Affine]:
    """The proof lets no data steer an access to a stream."""
    return [index for index in access.indices if isinstance(index, Affine)]
