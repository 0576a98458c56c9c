"""The top function's parameters and result as ports."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Literal

from hlsfuse.errors import InputError
from hlsfuse.frontends.c import calls, declarations, packing
from hlsfuse.frontends.c.lowering import Frame, Lowering
from hlsfuse.frontends.c.nodes import Node
from hlsfuse.frontends.c.places import Address, Channel, Place, Route, leaf_name
from hlsfuse.frontends.c.raising import between
from hlsfuse.frontends.c.types import Array, CType, Pointer, Record, Scalar, Stream, extents, innermost
from hlsfuse.frontends.parameters import check_names, scalar_value
from hlsfuse.ir.affine import Affine
from hlsfuse.ir.intervals import Interval
from hlsfuse.ir.program import Access, Buffer, Interface, Role
from hlsfuse.ir.types import I32, IntType, Type

Passing = Literal["value", "reference", "pointer", "stream"]

_NATURAL = IntType(31, signed=False)


@dataclass(frozen=True)
class Leaf:
    buffer: Buffer
    parameter: int | None
    route: Route


class Ports:
    def __init__(
        self, lowering: Lowering, top: Node, params: Mapping[str, int | float], ranges: Mapping[str, Interval]
    ) -> None:
        self.lowering, self.top, self.params, self.ranges = lowering, top, params, ranges
        self.leaves: list[Leaf] = []
        self.names = [node.name or f"arg{k}" for k, node in enumerate(top.arguments)]
        self.types: list[tuple[Passing, CType]] = []  # how each is passed, and what the caller holds

    def run(self) -> None:
        """Lower the kernel."""
        lowering, frame = self.lowering, Frame(self.top)
        if self.top.cursor.type.kind.name == "FUNCTIONPROTO" and self.top.cursor.type.is_function_variadic():
            raise self.top.error("the kernel takes a variable number of arguments", "list them")
        lowering.frames.append(frame)  # for the lengths of arrays, which name earlier parameters
        for number, node in enumerate(self.top.arguments):
            lowering.builder.position = node.position
            frame.places[node.key] = frame.names[node.name] = self._argument(number, node)
        lowering.frames.pop()
        scalars = [leaf.buffer.name for leaf in self.leaves if leaf.buffer.role is Role.VALUE]
        check_names([*self.params, *self.ranges], scalars, self.top.position)
        if isinstance(calls.result_type(self.top), Pointer):
            raise self.top.error("the kernel returns a pointer", "return a value, or write to an argument")
        if result := calls.run(lowering, frame):
            lowering.assign(self._port(None, "result", result.type, Role.RESULT), result, self.top)
        for static in lowering.statics.values():
            lowering.builder.forget(
                leaf for leaf in static.place.storage.leaves() if isinstance(leaf, Access)
            )

    def _argument(self, number: int, node: Node) -> Place:
        lowering, memory, name = self.lowering, self.lowering.memory, self.names[number]
        type = declarations.with_lengths(lowering, node.type, node.children)
        if isinstance(type, Pointer) and type.is_reference:
            self.types.append(
                ("stream" if isinstance(innermost(type.target), Stream) else "reference", type.target)
            )
            is_value = type.is_const and isinstance(type.target, Scalar)
            port = self._port(number, name, type.target, Role.VALUE if is_value else Role.ARGUMENT)
            return self._copied(name, port, node) if is_value else port
        if not isinstance(type, Array | Pointer):
            if isinstance(type, Stream):
                raise node.error(
                    f"the stream {name} is passed by value", f"declare it as a reference, &{name}"
                )
            self.types.append(("value", type))
            return self._copied(name, self._port(number, name, type, Role.VALUE), node)
        array = type if isinstance(type, Array) else Array(type.target, None)
        if isinstance(innermost(array), Pointer):
            raise node.error(
                f"{name} is a pointer to pointers", f"declare it as an array, {name}[ROWS][COLUMNS]"
            )
        self.types.append(("stream" if isinstance(innermost(array), Stream) else "pointer", array))
        pointer = memory.local(name, Pointer(array.element))
        memory.store_address(pointer, Address(memory.first(self._port(number, name, array, Role.ARGUMENT))))
        return pointer

    def _copied(self, name: str, port: Place, node: Node) -> Place:
        """The kernel may change its own copy of what is passed by value."""
        lowering, copy = self.lowering, self.lowering.memory.local(name, port.type)

        def assign(places: list[Place]) -> None:
            buffer = places[1].storage.content
            assert isinstance(buffer, Buffer)
            if buffer.shape:
                lowering.assign(places[0], places[1], node)
            else:
                lowering.memory.store(places[0], scalar_value(buffer, self.params))

        lowering.each_scalar([copy, port], assign)
        return copy

    def _port(self, number: int | None, name: str, type: CType, role: Role) -> Place:
        lowering, builder = self.lowering, self.lowering.builder
        stream, fields, held = innermost(type), tuple[tuple[str, int], ...](), type
        if _holds_indirection(stream.element if isinstance(stream, Stream) else type):
            fix = "pass each array and each stream as an argument of its own; a stream goes by reference"
            raise lowering.memory.error(f"{name} holds a pointer or a stream", fix)
        if isinstance(stream, Stream) and isinstance(stream.element, Record):
            held = _with_innermost(type, Stream(word := packing.word(stream.element)))
            if not 0 < word.type.width <= packing.MAX_WIDTH:
                cause = f"an element of {name} has no bits, or over {packing.MAX_WIDTH}"
                raise lowering.memory.error(cause, "stream a struct of numbers, and a long array by element")
            fields = tuple(
                (packing.spelled(path)[1:], t.width) for path, t in packing.members(stream.element)
            )
        interface = Interface("ap_fifo", fields=fields) if isinstance(stream, Stream) else None

        def make(route: Route, element: Type, shape: tuple[int, ...]) -> Buffer:
            own = Role.ARGUMENT if shape and role is Role.VALUE else role
            buffer = Buffer(
                leaf_name(name, route), element, shape, own, builder.position, interface=interface
            )
            buffer = builder.argument(buffer, size_type(element))
            if buffer.name in lowering.findings.data:
                builder.raiser.ranges.pop(buffer.name, None)
            elif buffer.name in builder.raiser.ranges:
                builder.raiser.products.sizes.add(buffer.name)
                self._narrow(buffer)
            self.leaves.append(Leaf(buffer, number, route))
            return buffer

        place = lowering.memory.allocate(name, held, make)
        if fields and isinstance(channel := place.storage.content, Channel):
            channel.packed = word
        lowering.arguments[name] = place.storage
        return replace(place, type=type)

    def _narrow(self, size: Buffer) -> None:
        raiser = self.lowering.builder.raiser
        if size.name in self.ranges:
            (low, high), (least, most) = self.ranges[size.name], raiser.ranges[size.name]
            if not least <= low <= high <= most:
                cause = f"the parameter {size.name} cannot go from {low} to {high}"
                raise InputError(cause, size.position, f"give a range within {least} to {most}")
            raiser.ranges[size.name] = low, high
            raiser.assumed.append(between(Affine.of(size.name), low, high))

    def shapes(self, given: Mapping[str, tuple[int, ...]]) -> dict[str, tuple[int, ...]]:
        """What the config says of the first dimension of each port."""
        found: dict[str, tuple[int, ...]] = {}
        for name, shape in given.items():
            if name not in self.names:
                near = get_close_matches(name, self.names, n=1, cutoff=0)
                fix = f"did you mean {near[0]}?" if near else "remove it"
                raise self.top.error(f"`interfaces` names {name}, which is no argument", fix)
            number = self.names.index(name)
            passing, type = self.types[number]
            first, *inner = (None,) if passing == "stream" else extents(type) or (0,)
            rows = tuple(inner) if all(isinstance(extent, int) for extent in inner) else ()
            own = shape[: len(shape) - len(rows)]
            if not own or shape[len(own) :] != rows or (isinstance(first, int) and first != math.prod(own)):
                cause = f"the shape {list(shape)} does not agree with the type of {name}"
                raise self.top.arguments[number].error(cause, "correct the shape, or leave it out")
            found |= {leaf.buffer.name: own for leaf in self.leaves if leaf.parameter == number}
        return found


def size_type(type: Type) -> IntType | None:
    """What a size is taken to fit, where its own type holds more than an `int`."""
    if not isinstance(type, IntType) or type.highest <= I32.highest:
        return None
    return I32 if type.signed else _NATURAL


def _with_innermost(type: CType, element: CType) -> CType:
    return Array(_with_innermost(type.element, element), type.extent) if isinstance(type, Array) else element


def _holds_indirection(type: CType) -> bool:
    type = innermost(type)
    fields = type.fields if isinstance(type, Record) else ()
    return isinstance(type, Stream) or any(
        isinstance(innermost(member), Pointer) or _holds_indirection(member) for _, member in fields
    )
