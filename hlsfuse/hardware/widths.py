"""The values that an integer can take, and so the bits that it needs."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache

from hlsfuse.ir.affine import Affine
from hlsfuse.ir.intervals import Interval, interval
from hlsfuse.ir.program import Access, Assign, Buffer, Const, Expr, IndexValue, Op, Role, Select
from hlsfuse.ir.types import IntType, Type

Bounds = Interval | None  # None for a float
# A statement, with the values of the loop variables that were replaced, and the ranges of the others.
Assigned = tuple[Assign, Mapping[str, Affine], Mapping[str, Interval]]

_ROUNDS_BEFORE_WIDENING = 2


def all_values(type: Type) -> Bounds:
    return (type.lowest, type.highest) if isinstance(type, IntType) else None


@lru_cache(maxsize=4096)
def narrowest(bounds: Interval) -> IntType:
    low, high = bounds
    if low >= 0:
        return IntType(max(high.bit_length(), 1), signed=False)
    return IntType(max((~low).bit_length(), max(high, 0).bit_length()) + 1)


def hull(*intervals: Interval) -> Interval:
    return min(low for low, _ in intervals), max(high for _, high in intervals)


def fits(bounds: Interval, type: Type) -> bool:
    return isinstance(type, IntType) and type.lowest <= bounds[0] and bounds[1] <= type.highest


def exact_bounds(name: str, operands: Sequence[Interval]) -> Interval | None:
    """Bounds on the result with unbounded integers. None if the operation depends on its type's width."""
    (a, b), (c, d) = operands[0], operands[-1]
    match name:
        case "convert" | "bitcast":
            return a, b
        case "add":
            return a + c, b + d
        case "sub":
            return a - d, b - c
        case "neg":
            return -b, -a
        case "abs":
            return max(a, -b, 0), max(-a, b)
        case "mul":
            return min(corners := (a * c, a * d, b * c, b * d)), max(corners)
        case "min":
            return min(a, c), min(b, d)
        case "max":
            return max(a, c), max(b, d)
        case "select":
            return hull(*operands[1:])
        case "and" if a >= 0 or c >= 0:
            return 0, min(high for low, high in operands if low >= 0)
        case "and" | "or" | "xor":
            return all_values(narrowest(hull(*operands)))
        case "shl" if c >= 0 and d <= 256:
            return min(a << c, a << d), max(b << c, b << d)
        case "shr" if c >= 0:
            return min(a >> c, a >> d), max(b >> c, b >> d)
        case "div" if c > 0:
            return a // d if a >= 0 else -(-a // c), b // c if b >= 0 else -(-b // d)
        case "rem" if c > 0:
            return min(max(a, 1 - d), 0), max(min(b, d - 1), 0)
        case "lt" | "ge":
            return _truth(name == "lt", always=b < c, never=a >= d)
        case "gt" | "le":
            return _truth(name == "gt", always=a > d, never=b <= c)
        case "eq" | "ne":
            return _truth(name == "eq", always=a == b == c == d, never=b < c or a > d)
    return None


def _truth(wanted: bool, always: bool, never: bool) -> Interval:
    return (int(always == wanted),) * 2 if always or never else (0, 1)


def unwrapped_bounds(name: str, operands: Sequence[Bounds], type: Type) -> Interval | None:
    """Bounds on an operation of integers that never wraps in `type`, and so may be done in fewer bits."""
    integers = [bounds for bounds in operands if bounds]
    exact = exact_bounds(name, integers) if len(integers) == len(operands) else None
    return exact if exact and fits(exact, type) else None


def stored_bounds(
    buffers: Collection[Buffer], assigned: Iterable[Assigned], sizes: Mapping[str, Interval]
) -> dict[str, Bounds]:
    """A local buffer holds only what is stored in it. One that keeps growing gets its whole type."""
    bounds = {buffer.name: sizes.get(buffer.name) or _initial_bounds(buffer) for buffer in buffers}
    narrowed = {buffer.name for buffer in buffers if buffer.role is Role.LOCAL and bounds[buffer.name]}
    stores = [(t, each) for each in assigned if (t := each[0].target) and t.buffer in narrowed]
    bounds.update((target.buffer, (0, 0)) for target, _ in stores)
    rounds, changed = 0, True
    while changed:
        rounds, changed = rounds + 1, False
        for target, (assign, values, ranges) in stores:
            if (old := bounds[target.buffer]) == all_values(target.type):
                continue
            new = _expression_bounds(assign.value, values, ranges, bounds)
            assert old and new
            if hull(old, new) != old:
                widen, changed = rounds > _ROUNDS_BEFORE_WIDENING, True
                bounds[target.buffer] = all_values(target.type) if widen else hull(old, new)
    return bounds


def _initial_bounds(buffer: Buffer) -> Bounds:
    if buffer.role is Role.CONSTANT and isinstance(buffer.type, IntType):
        values = [buffer.type.decode(bits) for bits in set(buffer.contents)] or [0]
        return min(values), max(values)
    return all_values(buffer.type)


def _expression_bounds(
    expr: Expr, values: Mapping[str, Affine], variables: Mapping[str, Interval], buffers: Mapping[str, Bounds]
) -> Bounds:
    def visit(expr: Expr) -> Bounds:
        match expr:
            case _ if not isinstance(expr.type, IntType):
                return None
            case Const():
                return int(expr.value), int(expr.value)
            case Access():
                return buffers[expr.buffer]
            case IndexValue() if fits(
                bounds := interval(expr.value.substitute(values), variables), expr.type
            ):
                return bounds
            case Op(name, operands, type):
                return unwrapped_bounds(name, [visit(each) for each in operands], type) or all_values(type)
            case Select(_, then, otherwise, type):
                return unwrapped_bounds("select", [(0, 1), visit(then), visit(otherwise)], type)
        return all_values(expr.type)

    return visit(expr)
