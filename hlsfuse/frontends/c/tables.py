"""Initialisers that are all constants, as the contents of buffers."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from hlsfuse.frontends.c.arithmetic import convert
from hlsfuse.frontends.c.braces import Items, listed_items
from hlsfuse.frontends.c.classes import has_constructor
from hlsfuse.frontends.c.libclang import Numbers
from hlsfuse.frontends.c.lowering import Lowering
from hlsfuse.frontends.c.nodes import Node
from hlsfuse.frontends.c.places import Route
from hlsfuse.frontends.c.types import CType, Record, Scalar, extents, innermost
from hlsfuse.ir.program import Const
from hlsfuse.ir.types import F64, FloatType, IntType

MAX_ELEMENTS = 1 << 22


@dataclass
class Table:
    length: int  # how many numbers are written
    items: Items = field(default_factory=list)
    bits: list[int] = field(default_factory=list)  # in place of the items: the first elements, row by row

    @property
    def is_zero(self) -> bool:
        return not any(self.bits) and not any(isinstance(v, Const) and v.bits for _, v in self.items)

    def contents(self, variable: Node, route: Route, shape: tuple[int, ...]) -> tuple[int, ...]:
        """Of the buffer for one field."""
        if math.prod(shape) > MAX_ELEMENTS:
            raise variable.error(
                f"{variable.name} has over {MAX_ELEMENTS} elements", "pass it as an argument"
            )
        contents, fields = self.bits + [0] * (math.prod(shape) - len(self.bits)), [*filter(None, route)]
        for path, value in self.items:
            if isinstance(value, Const) and [step for step in path if isinstance(step, str)] == fields:
                flat = 0
                for position, extent in zip((p for p in path if isinstance(p, int)), shape, strict=True):
                    flat = flat * extent + position
                contents[flat] = value.bits
        return tuple(contents)


def read_table(lowering: Lowering, type: CType, initializer: Node) -> Table | None:
    element, shape = innermost(type), [extent for extent in extents(type) if isinstance(extent, int)]
    if _has_union(element) or has_constructor(element):
        return None
    if initializer.is_long_table and isinstance(element, Scalar) and element.type.width <= 64:
        bits: list[int] = []
        if _add_rows(bits, initializer.numbers or [], shape, _encoder(lowering, element)):
            return Table(len(bits), bits=bits)
    with lowering.builder.aside():
        items = [item for item in listed_items(lowering, type, initializer) if item[1] is not None]
    return Table(len(items), items) if all(isinstance(value, Const) for _, value in items) else None


def _add_rows(
    bits: list[int], numbers: Numbers, shape: Sequence[int], encode: Callable[[float], int]
) -> bool:
    """False where numbers and braces stand side by side, which takes C's rules for braces left out."""
    rows, start = [row for row in numbers if isinstance(row, list)], len(bits)
    if not rows:
        bits += map(encode, numbers[: math.prod(shape)])  # type: ignore[arg-type]
        return True
    if len(rows) < len(numbers) or not shape or math.prod(shape) > MAX_ELEMENTS:
        return False
    for place, row in enumerate(rows[: shape[0]]):
        bits += [0] * (start + place * math.prod(shape[1:]) - len(bits))
        if not _add_rows(bits, row, shape[1:], encode):
            return False
    return True


def _encoder(lowering: Lowering, element: Scalar) -> Callable[[float], int]:
    if isinstance(element.type, FloatType):
        return element.type.encode

    @lru_cache(maxsize=1 << 16, typed=True)
    def encode(number: float) -> int:
        exact = Const.of(number, F64 if isinstance(number, float) else IntType(65))
        converted = convert(lowering.builder, exact, element)
        assert isinstance(converted, Const)
        return converted.bits

    return encode


def _has_union(type: CType) -> bool:
    record = innermost(type)
    return isinstance(record, Record) and (record.is_union or any(_has_union(t) for _, t in record.fields))
