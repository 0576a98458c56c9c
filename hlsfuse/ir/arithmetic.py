"""The value of each operation in `operations.py`, on constants."""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import cast

from hlsfuse.ir.operations import COMPARISONS
from hlsfuse.ir.program import Access, Const, Expr, Holds, IndexValue, Op, Select
from hlsfuse.ir.types import BOOL, FixedType, FloatType, IntType, Type


def evaluate(name: str, operands: Sequence[Const], type: Type) -> Const:
    """The operation's result, of type `type`. A library function is the host's double one, rounded."""
    source = operands[0].type
    if name == "bitcast":
        return Const(operands[0].bits, type)
    if name in COMPARISONS:
        return Const(int(getattr(operator, name)(operands[0].value, operands[1].value)), type)
    if name == "convert":
        return Const.of(_converted(operands[0], type), type)
    if isinstance(source, IntType):
        return Const.of(_on_integers(name, operands[0], operands[-1]), type)
    if isinstance(source, FixedType):
        assert isinstance(type, FixedType)
        return Const(type.raw.encode(_on_fixed(name, operands[0], operands[-1], type)), type)
    if name in ("neg", "abs", "copysign"):
        sign = 1 << source.width - 1
        wanted = {"neg": ~operands[0].bits, "abs": 0, "copysign": operands[-1].bits}[name]
        return Const(operands[0].bits & ~sign | wanted & sign, type)
    # A double has over twice the digits of a narrower format, so rounding twice does no harm.
    return Const.of(_on_floats(name, [operand.value for operand in operands]), type)


def evaluate_expression(expr: Expr, counters: Mapping[str, int], load: Callable[[Access], Const]) -> Const:
    match expr:
        case Access():
            return load(expr)
        case IndexValue(value, type):
            return Const.of(value.evaluate(counters), type)
        case Holds(condition):
            return Const(condition.evaluate(counters), BOOL)
        case Op(name, operands, type):
            return evaluate(name, [evaluate_expression(each, counters, load) for each in operands], type)
        case Select(condition, then, otherwise):
            taken = then if evaluate_expression(condition, counters, load).bits else otherwise
            return evaluate_expression(taken, counters, load)
    return expr


def _converted(operand: Const, type: Type) -> float:
    value = operand.value
    if isinstance(operand.type, FloatType) and isinstance(type, IntType):
        return 0 if math.isnan(value) else min(max(value, type.lowest), type.highest)
    return value


def _on_integers(name: str, first: Const, last: Const) -> int:
    a, b, width = int(first.value), int(last.value), first.type.width
    match name:
        case "div" | "rem" if b == 0:
            return -1 if name == "div" else a
        case "div" | "rem":
            quotient = abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)
            return quotient if name == "div" else a - quotient * b
        case "shl":
            return a << min(last.bits, width)
        case "shr":
            return a >> min(last.bits, width)
        case "neg":
            return -a
        case "abs":
            return abs(a)
        case "not":
            return ~a
        case "clz":
            return width - first.bits.bit_length()
        case "ctz":
            return (first.bits & -first.bits).bit_length() - 1 if a else width
        case "popcount":
            return first.bits.bit_count()
    return _INTEGER_PAIRS[name](a, b)


_INTEGER_PAIRS: dict[str, Callable[[int, int], int]] = {
    "add": operator.add, "sub": operator.sub, "mul": operator.mul, "min": min, "max": max,
    "and": operator.and_, "or": operator.or_, "xor": operator.xor,
}  # fmt: skip


def _on_fixed(name: str, first: Const, last: Const, type: FixedType) -> int:
    """The result's bits, before they wrap."""
    if name in ("shl", "shr", "not"):
        return _on_integers(name, Const(first.bits, type.raw), last)
    a, b, scale = Fraction(first.value), Fraction(last.value), Fraction(2) ** type.fraction
    match name:
        case "mul":
            return int(a * b * scale)
        case "div":
            return int(a / b * scale) if b else -1
        case "neg" | "abs":
            return int((-a if name == "neg" else abs(a)) * scale)
    return _INTEGER_PAIRS[name](int(a * scale), int(b * scale))


def _on_floats(name: str, values: list[float]) -> float:
    a, b = values[0], values[-1]
    match name:
        case "add" | "sub" | "mul":
            return float(getattr(operator, name)(a, b))
        case "div":
            return a / b if b else a * math.copysign(math.inf, b)
        case "min" | "max" | "minnum" | "maxnum":
            numbers = [value for value in values if not math.isnan(value)]
            if len(numbers) < (1 if name.endswith("num") else 2):
                return math.nan
            return (min if name.startswith("min") else max)(numbers, key=lambda v: (v, math.copysign(1, v)))
        case "fma":
            return _fused_multiply_add(*values)
        case "floor" | "ceil" | "trunc" | "round" | "roundeven":
            return math.copysign(_ROUNDINGS[name](a), a) if math.isfinite(a) else a
        case "rsqrt":
            return _on_floats("div", [1.0, _on_floats("sqrt", values)])
    return _library("fmod" if name == "rem" else name, values)


_ROUNDINGS: dict[str, Callable[[float], int]] = {
    "floor": math.floor, "ceil": math.ceil, "trunc": math.trunc, "roundeven": round,
    "round": lambda value: math.floor(abs(Fraction(value)) + Fraction(1, 2)),
}  # fmt: skip


def _fused_multiply_add(a: float, b: float, c: float) -> float:
    if not (math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    # `encode` rounds a fraction once. An exact zero takes its sign from the float sum.
    return cast(float, Fraction(a) * Fraction(b) + Fraction(c)) or a * b + c


def _library(name: str, values: list[float]) -> float:
    """C's result where Python raises: an infinity at a pole or on overflow, and NaN off the domain."""
    a, b = values[0], values[-1]
    try:
        return float(getattr(math, name)(*values))
    except OverflowError:
        pass
    except ValueError:
        poles = {"log": [0], "log2": [0], "log10": [0], "log1p": [-1], "atanh": [-1, 1], "pow": [0]}
        if a not in poles.get(name, []):
            return math.nan
    if name.startswith("log"):
        return -math.inf
    is_odd = name in ("sinh", "atanh") or (name == "pow" and b % 2 == 1)
    return math.copysign(math.inf, a) if is_odd else math.inf
