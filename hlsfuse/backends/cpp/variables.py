"""The variables of a function and of its callees: their names, where each is declared, how it is passed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from hlsfuse.backends.cpp.callees import homes
from hlsfuse.backends.cpp.expressions import Expressions
from hlsfuse.backends.cpp.own_prototype import OwnPort, OwnSignature
from hlsfuse.backends.cpp.pragmas import Pragmas
from hlsfuse.backends.cpp.prototype import Port, Signature, extents
from hlsfuse.backends.cpp.scopes import declarations, is_read_unwritten
from hlsfuse.backends.cpp.streams import StreamPort, Streams, bank_shape, stream_of
from hlsfuse.backends.cpp.support import Support
from hlsfuse.backends.cpp.syntax import PRIMARY, UNARY
from hlsfuse.backends.cpp.tables import initialised
from hlsfuse.backends.names import Names
from hlsfuse.backends.outline import Block, Node
from hlsfuse.ir.program import Assign, Buffer, Call, Loop, Program, Role
from hlsfuse.ir.traversal import statements, stores
from hlsfuse.ir.types import I32

OFF_STACK = "HLSFUSE_OFF_STACK"  # `static` in simulation, and nothing in synthesis
_STACK_BYTES = 1 << 16  # for all local arrays together


class Variables:
    def __init__(
        self,
        program: Program,
        top: Block,
        signature: Signature,
        expressions: Expressions,
        support: Support,
        pragmas: Pragmas,
        names: Names,
        reference: bool,
    ) -> None:
        self._program, self._signature, self._expressions = program, signature, expressions
        self._support, self._pragmas, self._reference = support, pragmas, reference
        self._ports = {port.buffer.name: port for port in signature.ports}
        self._stack_bytes = 0
        self.has_large_arrays = False
        self.streams = Streams(program, expressions, support)
        self.outside: list[str] = []  # definitions at file scope
        self.state: list[str] = []  # the names of a reference's state

        used = {name for node in top.walk() for name in node.buffers}
        inner = [b for b in program.buffers if not b.role.is_port and (b.name in used or self._is_outside(b))]
        self._channels = {b.name for b in inner if b.channel and "task" in pragmas.regions and not reference}
        self._name(inner, names)
        for port in signature.ports:
            support.spell(port.buffer.type)
            self._bind_port(port)
        for buffer in inner:
            self._bind(buffer, self.identifiers[buffer.name])
            if buffer.name in self._channels and buffer.is_fifo:
                self.streams.names[buffer.name] = self.identifiers[buffer.name]
                support.needs_streams = True
            if self._is_outside(buffer):
                self.outside += self._initialised("static " * reference, buffer)
        self.scalars = declarations(program, top, self._channels)
        stored = [b for b in inner if b.shape or b.role is not Role.LOCAL or b.name in self._channels]
        self.homes = homes(program, top, [buffer for buffer in stored if not self._is_outside(buffer)])

    def _is_outside(self, buffer: Buffer) -> bool:
        """Other files may name a global, and the test bench saves its reference's state."""
        return buffer.role is Role.STATE and (self._reference or buffer.declared == "extern")

    def _name(self, inner: list[Buffer], names: Names) -> None:
        self.identifiers = self._signature.identifiers(names)
        self.identifiers |= {
            name: port.name for name, port in self._ports.items() if isinstance(port, StreamPort)
        }
        counters = [s.variable for s in statements(self._program.body) if isinstance(s, Loop)]
        outside = [buffer.name for buffer in inner if self._is_outside(buffer)]
        self.identifiers |= names.assign([*outside, *counters, *(buffer.name for buffer in inner)])
        for name in outside if self._reference else ():
            self.identifiers[name] = f"hlsfuse_{self._signature.name}_{self.identifiers[name]}"
            self.state.append(self.identifiers[name])

    def _bind(self, buffer: Buffer, text: str) -> None:
        precedence = UNARY if text.startswith("*") else PRIMARY
        self._expressions.symbols[buffer.name] = self._expressions.variable(text, buffer.type, precedence)

    def _bind_port(self, port: Port) -> None:
        name, text = port.buffer.name, "*" * port.by_pointer + port.name
        if isinstance(port, StreamPort):
            self.streams.names[name], self.streams.ports[name] = port.name, port
        if isinstance(port, OwnPort):
            self._expressions.own_ports[name] = port
            text = port.name if port.buffer.shape else port.load(port.lvalue([], self._expressions.affine))
        self._bind(self._program.buffer[name], text)

    def declarator(self, name: str) -> str:
        buffer = self._program.buffer[name]
        element = self._support.spell(buffer.type)
        if name in self.streams.names:
            banks = "".join(f"[{count}]" for count in bank_shape(buffer))
            return f"{stream_of(element)} {self.identifiers[name]}{banks}"
        return f"{element} {self.identifiers[name]}{extents(buffer)}"

    def declared_in(self, region: Node | None) -> list[str]:
        """The definitions, with their pragmas, that a region starts with. None is the kernel's function."""
        lines = []
        for buffer in self.homes.get(region, ()):
            lines += self._definition(buffer)
            if buffer.shape or buffer.name in self.streams.names:
                lines += self._pragmas.of_local(buffer, self.identifiers[buffer.name])
        for buffer in self._program.buffers if region is None else ():
            if buffer.shape and self._is_outside(buffer):
                lines += self._pragmas.of_local(buffer, self.identifiers[buffer.name])
        return lines

    def _initialised(self, storage: str, buffer: Buffer) -> list[str]:
        head = storage + self.declarator(buffer.name)
        return initialised(head, buffer, lambda value: self._expressions.stored(value).text)

    def _definition(self, buffer: Buffer) -> list[str]:
        if buffer.role is not Role.LOCAL:
            return self._initialised("static const " if buffer.role is Role.CONSTANT else "static ", buffer)
        declarator, language = self.declarator(buffer.name), self._support.language
        if buffer.name in self.streams.names:
            return [declarator + f'("{self.identifiers[buffer.name]}")' * (not bank_shape(buffer)) + ";"]
        if self._reference:
            return [f"static {declarator};"]
        if buffer.name not in self._channels and is_read_unwritten(self._program, buffer.name):
            if len(buffer.partitioned) == len(buffer.shape) and not language.is_ap(buffer.type):
                return [
                    f"{declarator} = {'{}' if language.has_ap_int else '{0}'};"
                ]  # which never zero an ap_int
            return [f"static {declarator};  // static, as clearing it would cost cycles"]
        size = buffer.size * max(buffer.type.width // 4, 1)  # a bound, whichever type holds it
        if buffer.shape and self._stack_bytes + size > _STACK_BYTES:
            self.has_large_arrays = True
            return [f"{OFF_STACK if language.has_ap_int else 'static'} {declarator};"]
        self._stack_bytes += size
        return [f"{declarator};"]

    @contextmanager
    def passing(self, callee: Node) -> Iterator[tuple[list[str], list[str]]]:
        """A callee's parameters and the call's arguments. Meanwhile, names are those of the callee."""
        expressions = self._expressions
        outer = dict(expressions.symbols), dict(expressions.own_ports)
        nodes = list(callee.blocks[0].walk())
        leaves = tuple(n.head for n in nodes if isinstance(n.head, Assign | Call))
        written = {access.buffer for access in stores(leaves)}
        own = {buffer.name for node in (callee, *nodes) for buffer in self.homes.get(node, ())}
        own.update(name for node in nodes for name in self.scalars.get(node, ()))
        needed = callee.free_variables.union(*(node.buffers for node in nodes)) - own
        needed.update(
            size for name in needed & self._ports.keys() for size in self._sizes_of(self._ports[name])
        )
        passed: dict[str, str] = {}
        for buffer in self._program.buffers:
            if buffer.name in needed and not self._is_outside(buffer):
                parameter, argument = self._parameter(buffer, buffer.name in written)
                passed[parameter] = argument
        for counter in sorted(needed - self._program.buffer.keys()):
            type = "int" if expressions.symbols[counter].type == I32 else "int64_t"
            passed[f"{type} {self.identifiers[counter]}"] = self.identifiers[counter]
        yield list(passed), list(passed.values())
        expressions.symbols, expressions.own_ports = outer

    def _sizes_of(self, port: Port) -> set[str]:
        """Those that its accesses need beside their indices."""
        if isinstance(port, StreamPort):
            return (
                {size for length in port.buffer.extent for size in length.variables}
                if port.sideband
                else set()
            )
        if not isinstance(port, OwnPort):
            return set()
        pitches = (pitch for step in port.route.steps if not isinstance(step, str) for pitch in step)
        sizes = {size for pitch in pitches for size in pitch.variables}
        if not self._support.language.has_ap_int:  # C may declare an array with a size argument
            sizes.update(name for name, each in self._ports.items() if each.buffer.role is Role.VALUE)
        return sizes

    def _parameter(self, buffer: Buffer, is_written: bool) -> tuple[str, str]:
        port, signature = self._ports.get(buffer.name), self._signature
        if isinstance(port, OwnPort) and isinstance(signature, OwnSignature):
            if (number := port.route.parameter) is not None:
                return signature.own.parameters[number].declarator.replace("{}", port.name), port.name
            if self._support.language.has_ap_int:
                return f"{signature.own.result} &{port.name}", port.name
            is_pointer = self._expressions.own_ports[buffer.name].name != port.name
            self._bind_port(replace(port, name=f"(*{port.name})"))
            return f"{signature.own.result} *{port.name}", "&" * (not is_pointer) + port.name
        if port:
            return port.declaration, port.name
        name, declarator = self.identifiers[buffer.name], self.declarator(buffer.name)
        element = declarator.rpartition(" ")[0]
        if buffer.name in self.streams.names:
            return declarator if bank_shape(buffer) else f"{element} &{name}", name
        if buffer.shape:  # before C23, a pointer to an array can't gain const
            return "const " * (not is_written and self._support.language.has_ap_int) + declarator, name
        held = self._expressions.symbols[buffer.name].text
        if is_written and not self._support.language.has_ap_int:
            self._bind(buffer, f"*{name}")
            return f"{element} *{name}", name if held != name else f"&{name}"
        self._bind(buffer, name)
        return f"{element} {'&' * is_written}{name}", held
