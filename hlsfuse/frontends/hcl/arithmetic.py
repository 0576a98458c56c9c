"""HeteroCL's operators and their result types. docs/python.md has the rules."""

import operator
from collections.abc import Callable
from dataclasses import replace

from hlsfuse.frontends.builder import Builder
from hlsfuse.frontends.derived import floor_div
from hlsfuse.frontends.hcl.lowering import Lowering
from hlsfuse.frontends.hcl.tracing import mistake
from hlsfuse.frontends.hcl.types import from_ir
from hlsfuse.frontends.hcl.values import Value, constant, converted, holding, of_type
from hlsfuse.ir import fixed
from hlsfuse.ir.operations import COMPARISONS
from hlsfuse.ir.program import Expr
from hlsfuse.ir.types import BOOL, F32, F64, FixedType, FloatType, IntType, Type

_RING: dict[str, Callable[[int, int], int]] = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}
_BITWISE = ("and", "or", "xor", "shl", "shr")


def binary(name: str, a: Value, b: Value) -> Value:
    """An operation of the IR, or `floordiv`."""
    if name in _BITWISE:
        return _shift(name, a, b) if name.startswith("sh") else _bitwise(name, a, b)
    if isinstance(a.type, FloatType) or isinstance(b.type, FloatType):
        return _float(name, a, b)
    if isinstance(a.type, FixedType) or isinstance(b.type, FixedType):
        return _fixed(name, a, b)
    if name in COMPARISONS:
        return _operation(name, BOOL, holding(min(a.low, b.low), max(a.high, b.high)), a, b)
    if name in ("min", "max"):
        pick = min if name == "min" else max
        value = _operation(name, _common(a, b), holding(min(a.low, b.low), max(a.high, b.high)), a, b)
        return replace(value, low=pick(a.low, b.low), high=pick(a.high, b.high))
    return _ring(name, a, b) if name in _RING else _division(name, a, b)


def negated(value: Value) -> Value:
    if isinstance(value.type, FloatType):
        return _operation("neg", value.type, value.type, value)
    return converted(binary("sub", constant(0), value), value.type)


def magnitude(value: Value) -> Value:
    """An unsigned value is its own, as its negation wraps."""
    is_signed = isinstance(value.type, FloatType) or value.type.signed
    return binary("max", value, negated(value)) if is_signed else value


def inverted(value: Value) -> Value:
    type = integer_type(value)
    return _bitwise("xor", value, converted(constant(-1), type))


def library(name: str, *operands: Value) -> Value:
    """A function of the math library. Integers and fixed point become floats that are as wide."""
    floats = [value.type for value in operands if isinstance(value.type, FloatType)]
    deciding = floats if len(floats) == len(operands) else [operands[0].type]
    type = F32 if max(type.width for type in deciding) <= 32 else F64
    return _operation(name, type, type, *operands)


def truth(value: Value) -> Value:
    return value if value.type == BOOL else binary("ne", value, constant(0))


def selected(condition: Value, then: Value, otherwise: Value) -> Value:
    """Only the arm that is taken is computed, where the other could go out of bounds."""
    condition, arms = truth(condition), (then, otherwise)
    type, is_safe = _common(then, otherwise), then.is_safe and otherwise.is_safe

    def emit(lowering: Lowering, working: Type) -> Expr:
        def arm(value: Value) -> Expr:
            return lowering.value(value if isinstance(type, IntType) else converted(value, type), working)

        def lazy(value: Value) -> list[Expr]:
            with lowering.scope(inherits=True):
                return [arm(value)]

        test = lowering.value(condition, BOOL)
        if is_safe:
            return lowering.builder.select(test, arm(then), arm(otherwise))
        return lowering.builder.branch(test, lambda: lazy(then), lambda: lazy(otherwise))[0]

    low, high = min(arm.low for arm in arms), max(arm.high for arm in arms)
    is_single = type == F32 or all(arm.is_single for arm in arms)
    return Value(type, emit, low, high, True, is_safe and condition.is_safe, is_single)


def integer_type(value: Value) -> IntType:
    if not isinstance(value.type, IntType):
        raise mistake(f"this needs an integer, not {from_ir(value.type)}", "convert it with hcl.cast")
    return value.type


def _common(a: Value, b: Value) -> Type:
    if floats := [value.type for value in (a, b) if isinstance(value.type, FloatType)]:
        return max(floats, key=lambda type: type.width)
    both = fixed.common_type(fixed.as_fixed(a.type), fixed.as_fixed(b.type))
    return both.raw if isinstance(a.type, IntType) and isinstance(b.type, IntType) else both


def _apply(builder: Builder, name: str, operands: list[Expr]) -> Expr:
    if name != "floordiv":
        return builder.apply(name, *operands)
    if isinstance(operands[0].type, FloatType):
        return builder.apply("floor", builder.apply("div", *operands))
    return floor_div(builder, *operands)


def _operation(name: str, type: Type, common: Type, *operands: Value) -> Value:
    """On operands that are converted to `common`."""

    def emit(lowering: Lowering, _: Type) -> Expr:
        return _apply(lowering.builder, name, [lowering.value(value, common) for value in operands])

    return of_type(type, emit, all(value.is_safe for value in operands))


def _modular(name: str, a: Value, b: Value, low: int, high: int, type: IntType) -> Value:
    """An operation whose low bits depend only on its operands' low bits, wrapped to `type`."""

    def emit(lowering: Lowering, working: Type) -> Expr:
        return lowering.builder.apply(name, lowering.value(a, working), lowering.value(b, working))

    return converted(Value(holding(low, high), emit, low, high, True, a.is_safe and b.is_safe), type)


def _ring(name: str, a: Value, b: Value) -> Value:
    both = _common(a, b)
    assert isinstance(both, IntType)
    width = a.type.width + b.type.width if name == "mul" else both.width + 1
    corners = [_RING[name](x, y) for x in (a.low, a.high) for y in (b.low, b.high)]
    return _modular(name, a, b, min(corners), max(corners), IntType(width, both.signed))


def _bitwise(name: str, a: Value, b: Value) -> Value:
    first, second = integer_type(a), integer_type(b)
    if first == second == BOOL:
        return _operation(name, BOOL, BOOL, a, b)
    top = 1 << max(a.high, b.high, ~a.low, ~b.low).bit_length()
    masks = [value.high for value in (a, b) if value.low >= 0]
    low, high = (0, min(masks)) if name == "and" and masks else (0 if len(masks) == 2 else -top, top - 1)
    return _modular(
        name, a, b, low, high, IntType(max(first.width, second.width), first.signed or second.signed)
    )


def reinterpreted(value: Value, type: Type) -> Value:
    def emit(lowering: Lowering, _: Type) -> Expr:
        return lowering.builder.apply("bitcast", lowering.value(value, value.type), type=type)

    return value if value.type == type else of_type(type, emit, value.is_safe)


def _shift(name: str, a: Value, amount: Value) -> Value:
    if isinstance(a.type, FixedType):
        return reinterpreted(_shift(name, reinterpreted(a, a.type.raw), amount), a.type)
    type, _ = integer_type(a), integer_type(amount)
    least, most = (
        (0, type.width) if amount.low < 0 else (min(n, type.width) for n in (amount.low, amount.high))
    )
    if name == "shl":
        corners = [x << n for x in (a.low, a.high) for n in (least, most)] + [0] * (most == type.width)
        return _modular(name, a, amount, min(corners), max(corners), type)
    corners = [x >> n for x in (a.low, a.high) for n in (least, most)]
    value = _operation(name, type, holding(a.low, a.high), a, amount)
    return replace(value, low=min(corners), high=max(corners))


def _division(name: str, a: Value, b: Value) -> Value:
    first = integer_type(a)
    size, limit = max(a.high, -a.low), max(b.high, -b.low) - 1
    common = holding(
        min(a.low, b.low, -size if b.low < 0 else 0), max(a.high, b.high, size if b.low < 0 else 0)
    )
    if b.low <= 0 <= b.high:  # a division by zero may give any value
        low, high = common.lowest, common.highest
    elif name == "rem":
        low, high = max(min(a.low, 0), -limit), min(max(a.high, 0), limit)
    else:
        low, high = (-size, size) if b.low < 0 else (min(a.low, 0) // b.low, max(a.high, 0) // b.low)
    value = replace(_operation(name, common, common, a, b), low=low, high=high)
    quotient = IntType(first.width + 1) if b.low < 0 and not first.signed else first
    return converted(value, _common(a, b) if name == "rem" else quotient)


def _float(name: str, a: Value, b: Value) -> Value:
    type = _common(a, b)
    are_single = all(
        x.is_single or (isinstance(x.type, IntType) and max(x.high, -x.low) <= 1 << 24) for x in (a, b)
    )
    if name in COMPARISONS:
        return _operation(name, BOOL, F32 if are_single else type, a, b)
    if are_single and name in ("min", "max"):
        return replace(_operation(name, type, F32, a, b), is_single=True)

    def emit(lowering: Lowering, working: Type) -> Expr:
        """One operation on floats gives the same float, whether or not it is rounded to a double first."""
        common = working if are_single and name != "floordiv" else type
        return _apply(lowering.builder, name, [lowering.value(a, common), lowering.value(b, common)])

    return Value(type, emit, adapts=True, is_safe=a.is_safe and b.is_safe, is_single=type == F32)


def _fixed(name: str, a: Value, b: Value) -> Value:
    if name in ("rem", "floordiv"):
        raise mistake("% and // are not supported on fixed point", "use /, or convert with hcl.cast")
    first, second = _tight(a), _tight(b)
    if name == "div":  # HeteroCL keeps a fraction bit for each integer bit of the divisor
        first = replace(first, width=first.width + max(fixed.as_fixed(b.type).integer, 0))

    def emit(lowering: Lowering, _: Type) -> Expr:
        operands = lowering.value(a, first), lowering.value(b, second)
        return fixed.fixed_operation(name, *operands, apply=lowering.builder.apply)

    return of_type(fixed.result_type(name, first, second), emit, a.is_safe and b.is_safe)


def _tight(value: Value) -> FixedType:
    if isinstance(value.type, FixedType):
        return value.type
    width = max(max(value.high, ~value.low).bit_length() + (value.low < 0), 1)
    return FixedType(width, width, value.low < 0)
