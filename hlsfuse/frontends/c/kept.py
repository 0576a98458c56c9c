"""Calls of functions that are left as written. Each becomes a Call that touches all that it can reach."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from hlsfuse.errors import InputError
from hlsfuse.frontends.c.declarations import static
from hlsfuse.frontends.c.libclang import ClangType, kind_of
from hlsfuse.frontends.c.lowering import YES, Lowering, Value
from hlsfuse.frontends.c.nodes import Node
from hlsfuse.frontends.c.places import Place, Route, Storage, leaf_name
from hlsfuse.frontends.c.references import StandIn, bound
from hlsfuse.frontends.c.sources import is_definition
from hlsfuse.frontends.c.spelling import Speller, core
from hlsfuse.frontends.c.types import (
    Array,
    CType,
    Opaque,
    Pointer,
    Record,
    Scalar,
    Stream,
    extents,
    innermost,
    is_reference,
    read_type,
)
from hlsfuse.frontends.draft import Block
from hlsfuse.frontends.views import index
from hlsfuse.ir.callees import OWN, Callee, Leaf, Operand
from hlsfuse.ir.program import Access, Assign, Buffer, Call
from hlsfuse.ir.types import BOOL, Type

_FIX = "pass it numbers, and arrays and plain structs of them; or keep the function that calls it"


def call(lowering: Lowering, node: Node, callee: Node) -> Value:
    site = _Site(lowering, node, callee)
    if callee.cursor.type.kind.name != "FUNCTIONPROTO" and node.arguments:
        raise site.refusal("it has no prototype", "declare its parameters")
    if len(node.arguments) != len(callee.arguments):
        raise site.refusal("it takes a variable number of arguments", "list them")
    for parameter, argument in zip(callee.arguments, node.arguments, strict=True):
        site.argument(parameter, argument.or_default_of(parameter))
    for variable in _globals(site):
        site.shared(variable)
    result = site.result()
    site.finish()
    return result


def _globals(site: "_Site") -> Iterator[Node]:
    """Those that the function can reach, and that may change."""
    lowering, seen = site.lowering, set[str]()
    excerpts = lowering.sources.excerpts
    for name in sorted(excerpts.reach([site.callee.name])):
        nodes = excerpts.declared.get(name, [])
        if nodes and all(n.kind in ("FUNCTION_DECL", "VAR_DECL") and not is_definition(n) for n in nodes):
            raise site.refusal(f"{name} is not defined", "list the file that defines it in `kernel`")
        for node in filter(is_definition, nodes):
            if node.kind != "VAR_DECL":
                lowering.kept_reach[node.position] = node
                if held := next((v for v in statics(node) if _holds_pointer(v.type)), None):
                    cause = f"the static pointer {held.name} could keep an array after the call"
                    raise site.refusal(cause, "keep an index instead")
            elif not node.is_const and node.symbol not in seen:
                seen.add(node.symbol)
                yield node


def statics(function: Node) -> Iterator[Node]:
    return (n for n in function.walk() if n.kind == "VAR_DECL" and n.is_static and not n.is_const)


def _holds_pointer(type: CType) -> bool:
    type = innermost(type)
    fields = type.fields if isinstance(type, Record) else ()
    return isinstance(type, Pointer) or any(_holds_pointer(member) for _, member in fields)


def _leaves(storage: Storage, type: CType, route: Route = ()) -> Iterator[tuple[Storage, Route]]:
    """The storage of each field of a type's elements, and the way to it."""
    if not isinstance(record := innermost(type), Record):
        yield storage, route
        return
    assert isinstance(storage.content, dict)
    for name, member in record.fields:
        yield from _leaves(storage.content[name], member, (*route, name, *[None] * len(extents(member))))


@dataclass
class _Site:
    lowering: Lowering
    node: Node
    callee: Node
    operands: list[Operand] = field(default_factory=list)
    body: Block = field(default_factory=list)
    mirrors: dict[Place, Place] = field(default_factory=dict)
    written: dict[Place, None] = field(default_factory=dict)  # of the places that have a mirror
    holders: dict[str, list[tuple[object, bool]]] = field(default_factory=dict)  # by buffer
    stand_ins: list[StandIn] = field(default_factory=list)
    changed: list[Storage] = field(default_factory=list)

    def refusal(self, why: str, fix: str = _FIX) -> InputError:
        return self.node.error(f"{self.callee.name} cannot be left as written: {why}", fix)

    def argument(self, parameter: Node, argument: Node) -> None:
        lowering, type, name = self.lowering, parameter.type, parameter.name or "argument"
        spelled = parameter.cursor.type
        if not isinstance(type, Array | Pointer):
            self._check(name, type)
            lowering.assign(copy := self._fresh(name, type), lowering.lower(argument), argument)
            return self._add(Operand("argument", name, "", ()), spelled, copy, is_written=False)
        target = type.element if isinstance(type, Array) else type.target
        self._check(name, target)
        start = len(lowering.memory.uses)
        canonical, value = spelled.get_canonical(), lowering.lower(argument)
        pointee = canonical if isinstance(type, Array) else canonical.get_pointee()
        is_written = not (pointee.is_const_qualified() or core(spelled).is_const_qualified())
        by_address = not is_reference(type)
        if by_address:
            place = lowering.address(value, argument).place
            if place is None:
                raise self.refusal(f"{name} is a null pointer", "pass an array")
        else:
            place = bound(lowering, name, target, value, argument)
            self.stand_ins += StandIn.of(lowering, place, argument, start)
        rows, shape = extents(target), place.storage.shape
        leaves = [storage.content for storage, _ in _leaves(place.storage, place.type)]
        is_punned = isinstance(held := innermost(target), Scalar) and not (
            isinstance(leaves[0], Buffer | Access) and leaves[0].type == held.type
        )
        if is_punned or place.type != target or (rows and (place.is_flat or shape[-len(rows) :] != rows)):
            raise self.refusal(f"{name} is cast from another type", "pass the array as it is declared")
        operand = Operand("argument", name, "", (), by_address=by_address)
        if not shape or not (by_address or rows):
            place = self._mirrored(
                replace(place, indices=(), is_flat=False) if not shape else place, is_written
            )
        elif isinstance(type, Array) and isinstance(type.extent, int) and place.indices == (index(0),):
            lowering.findings.lengths |= dict.fromkeys(place.storage.buffer_keys(), type.extent)
        return self._add(operand, spelled, place, is_written)

    def shared(self, variable: Node) -> None:
        self._check(f"the global {variable.name}", variable.type)
        place = static(self.lowering, variable)
        operand = Operand("global", OWN + _qualified(variable), "", ())
        self._add(
            operand, variable.cursor.type, place if place.storage.shape else self._mirrored(place, True), True
        )

    def result(self) -> Place | None:
        spelled = self.callee.cursor.result_type
        if (type := read_type(spelled)) == Opaque("void"):
            return None
        self._check("its result", type)
        place = self._fresh(f"{self.callee.name}_result", type)
        self._add(Operand("result", "result", "", ()), spelled, place, is_written=True)
        return place

    def finish(self) -> None:
        lowering, builder = self.lowering, self.lowering.builder
        for uses in self.holders.values():
            if len({holder for holder, _ in uses}) > 1 and any(is_written for _, is_written in uses):
                raise self.refusal("it gets an object and a part of it", "pass the whole object once")
        for place, mirror in self.mirrors.items():  # only now, as a later argument may have changed it
            lowering.assign(mirror, place, self.node)
        lowering.order = lowering.order or builder.local("kept_calls", BOOL, ())
        order = Access(lowering.order.name, (), BOOL, self.node.position)
        callee = Callee(self.callee.name, OWN + _qualified(self.callee) + self._instance(), (*self.operands,))
        label = lowering.label or self.callee.name
        head = Call(YES, (), self.node.position, label, callee=callee)
        builder.nest([head], [*self.body, Assign(order, order, self.node.position)])
        lowering.called.add(self.callee.name)
        for place in self.written:
            lowering.assign(place, self.mirrors[place], self.node)
        lowering.memory.uses += [(storage, True) for storage in self.changed]
        for stand_in in self.stand_ins:
            stand_in.check(lowering, is_read_last=True)

    def _check(self, name: str, type: CType) -> None:
        element = innermost(type)
        if not all(isinstance(extent, int) for extent in extents(type)):
            raise self.refusal(f"{name} has a variable length", "give it a constant one")
        if isinstance(element, Record) and not element.is_union:
            for member, inner in element.fields:
                self._check(f"{name}.{member}", inner)
        elif not isinstance(element, Scalar):
            kinds = {Stream: "a stream", Pointer: "a pointer", Record: "a union"}
            what = element.name if isinstance(element, Opaque) else kinds[element.__class__]
            raise self.refusal(f"{name} is {what}")

    def _fresh(self, name: str, type: CType) -> Place:
        """In buffers, as the builder takes a variable to change only by its assignments."""

        def make(route: Route, element: Type, shape: tuple[int, ...]) -> Buffer:
            return self.lowering.builder.local(leaf_name(name, route), element, shape)

        return self.lowering.memory.allocate(name, type, make)

    def _mirrored(self, place: Place, is_written: bool) -> Place:
        """One number or struct is copied in and out, so the array around it is not touched."""
        if place not in self.mirrors:
            self.mirrors[place] = self._fresh(place.storage.name.replace(".", "_"), place.type)
        self._hold(place.storage, place, is_written)
        self.written |= {place: None} if is_written else {}
        return self.mirrors[place]

    def _hold(self, storage: Storage, holder: object, is_written: bool) -> None:
        for key in storage.buffer_keys():
            self.holders.setdefault(key, []).append((holder, is_written))

    def _add(self, operand: Operand, spelled: ClangType, place: Place, is_written: bool) -> None:
        """No index is affine, so every analysis takes the call to touch any element."""
        position, outer, rank = self.node.position, len(place.outer), len(place.storage.shape)
        indices, leaves = self.lowering.memory.indices(place) if place.indices else place.outer, []
        self._hold(place.storage, (place.storage, place.outer), is_written)
        for storage, route in _leaves(place.storage, place.type):
            buffer = storage.content
            assert isinstance(buffer, Buffer)
            self.changed += [storage] * is_written
            if is_written and storage.on_write:
                storage.on_write()
            padded = (*indices, *[index(0)] * (len(buffer.shape) - len(indices)))
            access = Access(buffer.name, padded, buffer.type, position)
            self.body.append(Assign(access if is_written else None, access, position))
            self.lowering.passed.add(buffer.name)
            element, steps = _Types(self.lowering).leaf(spelled, route)
            if any(str(step).endswith("()") for step in steps):
                raise self.refusal(f"{operand.name} holds a std::complex")
            leaves.append(Leaf(tuple(None if step is None else str(step) for step in steps), element))
        element = _Types(self.lowering).element(core(spelled))
        self.operands.append(
            replace(
                operand,
                element=element,
                leaves=(*leaves,),
                outer=outer,
                rank=rank,
                depth=len(indices) - outer,
            )
        )

    def _instance(self) -> str:
        cursor, arguments = self.callee.cursor, []
        for number in range(cursor.get_num_template_arguments()):
            type = cursor.get_template_argument_type(number)
            if kind_of(type) != "INVALID":
                arguments.append(_Types(self.lowering).named(type))
            elif cursor.get_template_argument_kind(number).name == "INTEGRAL":
                arguments.append(str(cursor.get_template_argument_value(number)))
        return f"<{', '.join(arguments)} >" if arguments else ""


class _Types(Speller):
    """The kept text has its own copy of the user's types, so each goes by a typedef that follows it."""

    def __init__(self, lowering: Lowering) -> None:
        super().__init__(is_cpp=True)
        self._names = lowering.kept_types

    def named(self, type: ClangType) -> str:
        spelling = str(type.get_canonical().spelling)
        return self.element(type) if isinstance(read_type(type), Scalar) else self._typedef(spelling)

    def _defined(self, type: ClangType) -> str:
        declaration = type.get_declaration()
        spelling = str(declaration.type.get_canonical().spelling)
        if "(" in spelling:
            raise Node(declaration).error("a kept function gets a type that has no name", "give it one")
        return self._typedef(spelling)

    def _typedef(self, spelling: str) -> str:
        word = re.findall(r"\w+", spelling.partition("<")[0])[-1]
        return OWN + self._names.setdefault(spelling, f"{word}_type{len(self._names) or ''}")


def _qualified(node: Node) -> str:
    names: Sequence[str] = [node.name]
    scope = node.cursor.semantic_parent
    while scope is not None:
        is_named = kind_of(scope) in ("NAMESPACE", "STRUCT_DECL", "CLASS_DECL") and not scope.is_anonymous()
        names, scope = [*[scope.spelling] * is_named, *names], scope.semantic_parent
    return "::".join(names)
