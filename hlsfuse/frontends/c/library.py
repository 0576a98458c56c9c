"""The functions of the C library and of hls_math.h that a kernel may call."""

from hlsfuse.frontends.c import copying
from hlsfuse.frontends.c.effects import may_change
from hlsfuse.frontends.c.expressions import scalar_type
from hlsfuse.frontends.c.lowering import Lowering, Value
from hlsfuse.frontends.c.nodes import Node
from hlsfuse.frontends.c.types import Stream
from hlsfuse.frontends.raising import as_condition
from hlsfuse.frontends.views import index
from hlsfuse.ir.arithmetic import evaluate
from hlsfuse.ir.fixed import fixed_operation
from hlsfuse.ir.operations import EXACT_FLOAT, LIBRARY
from hlsfuse.ir.program import Const, Expr
from hlsfuse.ir.types import F64, I32, I64, FixedType, FloatType, IntType

_RENAMED = {
    "fabs": "abs", "labs": "abs", "llabs": "abs", "abs": "abs", "fmod": "rem", "fmin": "minnum",
    "fmax": "maxnum", "rint": "roundeven", "nearbyint": "roundeven", "llround": "lround", "llrint": "lrint",
    "scalbn": "ldexp",
}  # fmt: skip
_DERIVED = ("recip", "hypot", "ldexp", "lround", "lrint", "isnan", "isinf", "isfinite", "signbit")
_MATH = {name: name for name in (*EXACT_FLOAT, *LIBRARY, *_DERIVED)} | _RENAMED
_BIT_COUNTS = ("popcount", "clz", "ctz")
_HEAP = ("malloc", "calloc", "realloc", "aligned_alloc", "alloca", "free")


def drop_output(lowering: Lowering, node: Node) -> None:
    if may_change(node):
        cause = "printing is left out, but what is printed here may change something"
        raise node.error(cause, "move that out")
    lowering.note(node, "print", "hardware prints nothing, so the call is left out")


def call(lowering: Lowering, node: Node) -> Value:
    builder, arguments = lowering.builder, node.arguments
    name = node.name.removeprefix("__builtin_")
    if operation := _MATH.get(name) or _MATH.get(name.removesuffix("f")):
        return _math(lowering, node, operation)
    if name.rstrip("l") in _BIT_COUNTS:
        return builder.convert(
            builder.apply(name.rstrip("l"), lowering.scalar(arguments[0], scalar_type(arguments[0]))), I32
        )
    if name in ("memcpy", "memmove", "memset"):
        return copying.call(lowering, node, name)
    if name == "expect":
        return lowering.number(arguments[0])
    if name == "__assume_that":
        _assume(lowering, node)
        return None
    if name in _HEAP:
        raise node.error(f"{name} is not supported", "declare an array of the largest size that is needed")
    raise node.error(
        f"{node.name} cannot be built as hardware", "call it outside the kernel, and pass what it gives"
    )


def _assume(lowering: Lowering, node: Node) -> None:
    """An `assert` on the sizes bounds them, as it does in Vitis. Any other is left out."""
    test, condition, transfers = node.arguments[0], None, len(lowering.transfers)
    if any(isinstance(inner.type, Stream) for inner in test.walk()):
        changes = may_change(test)
    else:
        with lowering.builder.aside() as trial:
            condition = as_condition(lowering.truth(test))
        changes = lowering.builder.has_effects(trial) or len(lowering.transfers) > transfers
    if changes and may_change(test):
        raise node.error("`assert` is left out, but what it tests may change something", "move that out")
    is_certain = not lowering.builder.data_depth
    if not (condition and is_certain and lowering.builder.raiser.secure(condition)):
        lowering.note(node, "assert", "it is no condition on sizes alone, so it is left out")


def _math(lowering: Lowering, node: Node, name: str) -> Expr:
    builder, result = lowering.builder, scalar_type(node).type
    first = scalar_type(node.arguments[0]).type
    if isinstance(first, FixedType) and name == "abs":
        return builder.convert(
            fixed_operation(name, lowering.number(node.arguments[0]), apply=builder.apply), result
        )
    if scalar_type(node).kind == "ap" and name != "abs":
        raise node.error(f"hls::{node.name} is not supported on ap types", "convert the argument to float")
    type = result if isinstance(result, FloatType) or name == "abs" else first
    values = [lowering.number(argument) for argument in node.arguments]
    a, b = builder.convert(values[0], type), values[-1]
    infinity = Const.of(float("inf"), type) if isinstance(type, FloatType) else a
    match name:
        case "recip":
            return builder.apply("div", Const.of(1, type), a)
        case "hypot":  # as doubles, whose squares of floats neither overflow nor round
            squares = [builder.apply("mul", wide := builder.convert(v, F64), wide) for v in values]
            return builder.convert(builder.apply("sqrt", builder.apply("add", *squares)), type)
        case "ldexp":
            return builder.convert(_scaled(lowering, builder.convert(a, F64), builder.convert(b, I64)), type)
        case "lround" | "lrint":
            return builder.convert(builder.apply("round" if name == "lround" else "roundeven", a), result)
        case "isnan":
            return builder.apply("ne", a, a)
        case "isinf" | "isfinite":
            return builder.apply("eq" if name == "isinf" else "lt", builder.apply("abs", a), infinity)
        case "signbit":
            bits = IntType(type.width)
            return builder.apply("lt", builder.apply("bitcast", a, type=bits), Const(0, bits))
    operands = [builder.convert(value, type) for value in values]
    constants = [operand for operand in operands if isinstance(operand, Const)]
    return (
        evaluate(name, constants, type) if len(constants) == len(operands) else builder.apply(name, *operands)
    )


def _scaled(lowering: Lowering, value: Expr, exponent: Expr) -> Expr:
    """`ldexp`, as a product with three powers of two, each of which a double holds."""
    builder = lowering.builder
    for _ in range(3):
        part = builder.apply("max", builder.apply("min", exponent, index(1023)), index(-969))
        bits = builder.apply("shl", builder.apply("add", part, index(F64.bias)), index(F64.fraction))
        if part != index(0):
            value = builder.apply("mul", value, builder.apply("bitcast", bits, type=F64))
        exponent = builder.apply("sub", exponent, part)
    return value
