"""Gives an object its first value: from braces, from a constructor, or from its fields' defaults."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from hlsfuse.frontends.c.braces import Items, listed_items, type_at
from hlsfuse.frontends.c.classes import default_constructor, default_of, fields_of, has_constructor
from hlsfuse.frontends.c.loops import count_to
from hlsfuse.frontends.c.lowering import Lowering
from hlsfuse.frontends.c.nodes import Node
from hlsfuse.frontends.c.packing import at
from hlsfuse.frontends.c.places import Place
from hlsfuse.frontends.c.types import Array, CType, Record, Scalar, innermost, is_reference
from hlsfuse.frontends.views import index
from hlsfuse.ir.program import Const


def is_construction(node: Node) -> bool:
    """Whether a constructor makes the object, other than one that converts a number."""
    call = node.bare
    if call.kind != "CALL_EXPR" or not call.target or call.target.kind != "CONSTRUCTOR":
        return False
    return not isinstance(call.type, Scalar) or not list(call.cursor.get_children())


def initialize(lowering: Lowering, place: Place, initializer: Node) -> None:
    if is_construction(initializer):
        if not initializer.bare.arguments and initializer.words[-1:] == ["}"]:
            _clear_unless_constructed(lowering, place, initializer.bare)
        lowering.construct(place, initializer.bare)
    elif is_reference(place.type):
        raise initializer.error("a reference as a field is not supported", "use a pointer")
    else:
        fill(lowering, place, listed_items(lowering, place.type, initializer), initializer)


def temporary(lowering: Lowering, type: CType, initializer: Node) -> Place:
    place = lowering.memory.local("t", type)
    fill(lowering, place, listed_items(lowering, type, initializer), initializer)
    return place


def fill(lowering: Lowering, place: Place, items: Items, node: Node) -> None:
    """What the items leave out is as after `{}`."""
    given = [(path, value) for path, value in items if value is not None]
    if has_constructor(place.type) and not (given and given[0][0] == ()):
        _fill_in_order(lowering, place, items, node)
        return
    if sum(_scalars(type_at(place.type, path)) for path in dict(given)) < _scalars(place.type):
        clear(lowering, place)
    for path, value in given:
        lowering.assign(at(lowering, place, path), value, node)


def _fill_in_order(lowering: Lowering, place: Place, items: Items, node: Node) -> None:
    """A field's default may read the fields before it."""
    parts: defaultdict[int | str, Items] = defaultdict(list)
    for path, value in items:
        if path:
            parts[path[0]].append((path[1:], value))
    if isinstance(place.type, Array):
        listed = max(map(int, parts), default=-1) + 1
        for position in range(listed):
            fill(lowering, at(lowering, place, (position,)), parts[position], node)
        each_object(lowering, place, node, lambda one: fill(lowering, one, [], node), listed)
    elif not parts:
        assert isinstance(place.type, Record)
        if not default_constructor(place.type, node):
            clear(lowering, place)
        _construct_by_default(lowering, place, node)
    else:
        assert isinstance(place.type, Record)
        for field in fields_of(place.type):
            member = lowering.memory.member(place, field.name)
            if field.name not in parts and (default := default_of(field)):
                _set_default(lowering, place, member, default)
            elif field.name in parts or not place.type.is_union:
                fill(lowering, member, parts.get(field.name, []), node)


def clear(lowering: Lowering, place: Place, byte: int = 0) -> None:
    def fill(places: list[Place]) -> None:
        if isinstance(type := places[0].type, Scalar):
            bits = int.from_bytes(bytes([byte]) * -(-type.type.width // 8)) & (1 << type.type.width) - 1
            lowering.memory.store(places[0], Const(bits, type.type))

    lowering.each_scalar([place], fill)


def _clear_unless_constructed(lowering: Lowering, place: Place, call: Node) -> None:
    """`T x{}`, and `x()` in a constructor's list, give zeros where `T x;` gives nothing."""
    if call.target and (call.target.cursor.is_default_method() or isinstance(innermost(place.type), Scalar)):
        clear(lowering, place)


def construct_members(lowering: Lowering, place: Place, listed: Mapping[str | CType, Node] = {}) -> None:
    """The bases and then the fields, in the order of their declarations, whatever that of `listed`."""
    record = innermost(place.type)
    if not isinstance(record, Record) or not (listed or has_constructor(record)):
        return
    if isinstance(place.type, Array):
        each_object(lowering, place, Node(record.declaration), partial(construct_members, lowering))
        return
    if record.is_complex and not listed:
        clear(lowering, place)
    parts: list[tuple[str | CType, Place, Node]] = [
        *((base, replace(place, type=base), Node(base.declaration)) for base in record.bases),
        *((field.name, lowering.memory.member(place, field.name), field) for field in fields_of(record)),
    ]
    for key, part, declaration in parts:
        if key in listed:
            _initialize_as_listed(lowering, part, listed[key])
        elif isinstance(key, str) and (default := default_of(declaration)):
            _set_default(lowering, place, part, default)
        else:
            _construct_by_default(lowering, part, declaration)


def _initialize_as_listed(lowering: Lowering, part: Place, initializer: Node) -> None:
    if initializer.kind == "UNEXPOSED_EXPR" and not initializer.children and not initializer.position.line:
        fill(lowering, part, [], initializer)  # `x()`
        return
    if is_construction(initializer) and not initializer.bare.arguments:
        _clear_unless_constructed(lowering, part, initializer.bare)
    initialize(lowering, part, initializer)


def _set_default(lowering: Lowering, whole: Place, member: Place, default: Node) -> None:
    frame = lowering.frame
    outer, frame.this = frame.this, whole
    initialize(lowering, member, default)
    frame.this = outer


def _construct_by_default(lowering: Lowering, place: Place, node: Node) -> None:
    if isinstance(record := innermost(place.type), Record) and (own := default_constructor(record, node)):
        each_object(lowering, place, node, partial(lowering.construct, call=own))
    else:
        construct_members(lowering, place)


def each_object(
    lowering: Lowering, place: Place, node: Node, visit: Callable[[Place], object], start: int = 0
) -> None:
    """The place itself, or each element of an array of any rank, from the row `start` on."""
    if not isinstance(place.type, Array):
        visit(place)
        return
    extent, memory = place.type.extent, lowering.memory
    assert extent is not None
    first = memory.element(place, index(start))
    count = index(extent - start) if isinstance(extent, int) else extent
    count_to(lowering, node, count, lambda i: each_object(lowering, memory.moved(first, i), node, visit))


def _scalars(type: CType) -> int:
    if isinstance(type, Array):
        return (type.extent if isinstance(type.extent, int) else 2) * _scalars(type.element)
    if isinstance(type, Record) and not type.is_union:
        return sum(_scalars(member) for _, member in type.fields)
    return 1
