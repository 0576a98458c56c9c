"""`memcpy`, `memmove` and `memset`, as loops over elements."""

from dataclasses import replace
from functools import reduce

from hlsfuse.frontends.c.arithmetic import Bits, concatenate, cooked, raw
from hlsfuse.frontends.c.initializers import clear
from hlsfuse.frontends.c.loops import count_to
from hlsfuse.frontends.c.lowering import Lowering, Value
from hlsfuse.frontends.c.nodes import Node
from hlsfuse.frontends.c.places import Address, Place
from hlsfuse.frontends.c.types import Array, CType, Scalar, innermost, size_of
from hlsfuse.frontends.views import index
from hlsfuse.ir.affine import constraint
from hlsfuse.ir.program import Const, Expr
from hlsfuse.ir.types import I32, I64, IntType


def call(lowering: Lowering, node: Node, name: str) -> Value:
    """A loop over the largest rows or elements of which the size is a whole number."""
    builder, memory, (first, second, third) = lowering.builder, lowering.memory, node.arguments
    places = [lowering.pointee(lowering.lower(first), first)]
    places += [lowering.pointee(lowering.lower(second), second)] if name != "memset" else []
    size = builder.offset(lowering.number(third))
    if len({size_of(innermost(place.type)) for place in places}) > 1:
        _repack(lowering, node, places[0], places[1], size)
        return Address(places[0])
    known = builder.raiser.affine(size)
    amounts = [known.constant, *(factor for _, factor in known.terms)] if known else []
    if known and not known.terms:
        places = [_spanning(lowering, place, known.constant) for place in places]
    units = sorted(
        (unit for place in places for unit in _units(place.type)), key=lambda unit: -(size_of(unit) or 0)
    )
    whole = [
        unit for unit in units if (step := size_of(unit)) and not any(amount % step for amount in amounts)
    ]
    if not whole:
        raise node.error(f"this {name} takes part of an element", "write it as a loop")
    is_backward = name == "memmove" and _is_ahead(lowering, node, places[0], places[1])
    whole = whole[-1:] if name == "memmove" else whole  # rows may overlap in part
    unit = whole[0] if known else whole[-1]
    step = size_of(unit) or 1
    count = builder.raiser.typed(known // step, I64) if known else builder.apply("div", size, index(step))
    starts = [memory.reinterpreted(place, unit) for place in places]
    fill = lowering.number(second) if name == "memset" else None
    if fill and not isinstance(fill, Const):
        if not isinstance(byte := innermost(unit), Scalar) or byte.type.width != 8:
            raise node.error(
                "memset with a value that varies is supported only on bytes", "write it as a loop"
            )
        fill = cooked(builder, builder.convert(fill, IntType(8, signed=False)), byte.type)

    def body(position: Expr) -> None:
        if is_backward:
            position = builder.apply("sub", builder.apply("sub", count, index(1)), position)
        target, *source = (memory.moved(start, position) for start in starts)
        if isinstance(fill, Const):
            clear(lowering, target, fill.bits & 0xFF)
        else:
            lowering.each_scalar(
                [target, *source], lambda parts: lowering.assign(parts[0], fill or parts[1], node)
            )

    count_to(lowering, node, count, body)
    return Address(places[0])


def _is_ahead(lowering: Lowering, node: Node, target: Place, source: Place) -> bool:
    """Whether a copy from the first element on could overwrite its own source."""
    if target.storage is not source.storage:
        return False
    memory, raiser = lowering.memory, lowering.builder.raiser
    ends = (memory.reinterpreted(place, innermost(place.type)) for place in (target, source))
    gap = raiser.affine(memory.distance(*ends))
    if not gap or not (raiser.proves(constraint(gap)) or raiser.proves(constraint(-gap))):
        raise node.error("it is not known which way this memmove goes", "write it as a loop")
    return not raiser.proves(constraint(-gap))


def _repack(lowering: Lowering, node: Node, target: Place, source: Place, size: Expr) -> None:
    """A copy between wide and narrow elements. The first narrow one is the lowest bits of a wide one."""
    builder, memory, known = lowering.builder, lowering.memory, lowering.builder.raiser.affine(size)
    ends = [memory.reinterpreted(place, innermost(place.type)) for place in (target, source)]
    types = [end.type.type for end in ends if isinstance(end.type, Scalar)]
    widths = [8 * (size_of(end.type) or 0) for end in ends]
    narrow, wide = sorted(widths)
    is_whole = known and not any(8 * n % wide for n in (known.constant, *dict(known.terms).values()))
    if not known or not is_whole or [type.width for type in types] != widths:
        raise node.error(f"this {node.name} takes part of an element", "pack the elements with shifts")

    def body(position: Expr) -> None:
        def elements(end: Place, width: int) -> list[Place]:
            first = builder.apply("mul", position, index(wide // width))
            return [memory.moved(end, builder.apply("add", first, index(k))) for k in range(wide // width)]

        written, read = map(elements, ends, widths)
        parts = [raw(builder, memory.load(part)) for part in read]
        word = reduce(lambda low, high: concatenate(builder, high, low), parts)
        for k, part in enumerate(written):
            bits = lowering.loaded(Bits(word, Const(k * narrow, I32), widths[0]), node)
            memory.store(part, cooked(builder, bits, types[0]))

    count_to(lowering, node, builder.raiser.typed(known // (wide // 8), I64), body)


def _spanning(lowering: Lowering, place: Place, size: int) -> Place:
    """A span of more than one row is taken row by row."""
    type: CType = innermost(place.type)
    for extent in reversed(place.storage.shape[1:]):
        is_part, type = type == place.type, Array(type, extent)
        if is_part and size > (size_of(type) or size):
            place = replace(lowering.memory.flattened(place), type=type)
    return place


def _units(type: CType) -> list[CType]:
    return [type, *_units(type.element)] if isinstance(type, Array) else [type]
