"""The operators and methods of the ap types."""

from collections.abc import Sequence
from functools import reduce
from itertools import takewhile

from hlsfuse.frontends.c import streams
from hlsfuse.frontends.c.arithmetic import (
    OPERATIONS,
    Bits,
    Joined,
    ap_operation,
    concatenate,
    convert,
    cooked,
    raw,
    shifted,
)
from hlsfuse.frontends.c.expressions import scalar_type
from hlsfuse.frontends.c.lowering import NO, YES, Lowering, Value
from hlsfuse.frontends.c.nodes import Node
from hlsfuse.frontends.c.places import Address, Channel, Place
from hlsfuse.frontends.c.types import INT, Scalar
from hlsfuse.ir.fixed import fixed_operation
from hlsfuse.ir.program import Const, Expr
from hlsfuse.ir.types import BOOL, I32, FixedType, IntType


def construct(lowering: Lowering, node: Node) -> Expr:
    type = scalar_type(node)
    if not node.arguments:
        return Const(0, type.type)
    if (text := node.arguments[0].bare).kind != "STRING_LITERAL":
        return lowering.scalar(node.arguments[0], type)
    radix = node.arguments[1].constant if node.arguments[1].position.line else 0
    try:
        return Const.of(int(text.name.strip('"'), -1 if radix is None else int(radix)), type.type)
    except ValueError:
        raise node.error(
            f"{text.name} is not read as a number", "write it as a literal with no quotes"
        ) from None


def call(lowering: Lowering, node: Node, this: Value, arguments: Sequence[Node]) -> Value:
    """`this` is None for an operator that is no method."""
    name = node.name.removeprefix("operator")
    if isinstance(this, Place) and isinstance(this.storage.content, Channel):
        return streams.call(lowering, node, this, name, arguments)
    if this is None:
        return _operator(lowering, node, name, *arguments)
    if name in ("range", "()", "[]", "bit", "test", "get_bit"):
        return _bits(lowering, node, this, arguments, is_one_bit=name not in ("range", "()"))
    if name in ("set", "clear", "invert", "set_bit"):
        bit = _bits(lowering, node, this, arguments[:1], is_one_bit=True)
        flipped = lowering.builder.apply("not", lowering.loaded(bit, node)) if name == "invert" else None
        given = lowering.truth(arguments[1]) if arguments[1:] else None
        lowering.assign(bit, flipped or given or (YES if name == "set" else NO), node)
        return None
    value = lowering.loaded(this, node)
    if name in ("++", "--"):
        lowering.assign(
            this, ap_operation(lowering.builder, OPERATIONS[name[0]], value, Const(1, BOOL)), node
        )
        return value if arguments else this
    if name == "concat":
        return concatenate(lowering.builder, value, lowering.number(arguments[0]))
    if name in ("lrotate", "rrotate"):
        lowering.assign(this, _rotated(lowering, value, lowering.number(arguments[0]), name[0] == "l"), node)
        return this
    if name == "reverse":
        bits = [lowering.loaded(Bits(value, Const(k, I32), 1), node) for k in range(value.type.width)]
        reversed_bits = reduce(lambda high, low: concatenate(lowering.builder, high, low), bits)
        lowering.assign(this, cooked(lowering.builder, reversed_bits, value.type), node)
        return this
    return convert(lowering.builder, _query(lowering, name, value, scalar_type(node)), scalar_type(node))


def _rotated(lowering: Lowering, value: Expr, amount: Expr, is_left: bool) -> Expr:
    builder, bits = lowering.builder, raw(lowering.builder, value)
    rest = builder.apply("sub", Const(value.type.width, I32), amount := builder.convert(amount, I32))
    up, down = (amount, rest) if is_left else (rest, amount)
    return builder.apply("or", shifted(builder, "shl", bits, up), shifted(builder, "shr", bits, down))


def _operator(lowering: Lowering, node: Node, symbol: str, left: Node, right: Node) -> Value:
    builder = lowering.builder
    if symbol == ",":
        high, low = lowering.lower(left), lowering.lower(right)
        assert high and low and not isinstance(high, Address) and not isinstance(low, Address)
        return Joined(high, low)
    if symbol in OPERATIONS:
        values = lowering.lower(left), lowering.lower(right)  # both go by reference
        a, b = _operand(lowering, values[0], left), _operand(lowering, values[1], right)
        return convert(builder, ap_operation(builder, OPERATIONS[symbol], a, b), scalar_type(node))
    given, target = lowering.lower(right), lowering.lower(left)
    b, a = _operand(lowering, given, right), _operand(lowering, target, left)
    if isinstance(a.type, FixedType) and not isinstance(b.type, FixedType | IntType):
        raise node.error("ap_fixed has no arithmetic with floats", "convert the float to an ap_fixed first")
    lowering.assign(target, ap_operation(builder, OPERATIONS[symbol[:-1]], a, b), node)
    return target


def _operand(lowering: Lowering, value: Value, node: Node) -> Expr:
    """An enum that names no type of its own is an `int`, if that holds its enumerators."""
    type, enum = scalar_type(node), Node(node.cursor.type.get_canonical().get_declaration())
    if enum.kind == "ENUM_DECL" and type.type == IntType(32, signed=False):
        fits = all(each.cursor.enum_value <= I32.highest for each in enum.children)
        type = INT if fits and ":" not in takewhile(lambda word: word != "{", enum.words) else type
    return convert(lowering.builder, lowering.loaded(value, node), type)


def _query(lowering: Lowering, name: str, value: Expr, result: Scalar) -> Expr:
    """A method that changes nothing. Those that are not named here are conversions."""
    builder, width = lowering.builder, value.type.width
    match name:
        case "-" if isinstance(value.type, FixedType):
            return fixed_operation("neg", value, apply=builder.apply)
        case "-":
            return builder.apply("neg", builder.convert(value, result.type))
        case "~":
            return cooked(builder, builder.apply("not", raw(builder, value)), value.type)
        case "!" | "iszero" | "nor_reduce":
            return builder.apply("not", builder.truth(value))
        case "and_reduce" | "nand_reduce":
            bits = raw(builder, value)
            return builder.apply("eq" if name[0] == "a" else "ne", bits, Const.of(-1, bits.type))
        case "xor_reduce" | "xnor_reduce":
            parity = builder.convert(builder.apply("popcount", raw(builder, value)), BOOL)
            return parity if name == "xor_reduce" else builder.apply("not", parity)
        case "sign":
            return ap_operation(builder, "lt", value, Const(0, BOOL))
        case "length":
            return Const(width, I32)
        case "countLeadingZeros":
            return builder.apply("clz", raw(builder, value))
    return value


def _bits(lowering: Lowering, node: Node, whole: Value, ends: Sequence[Node], is_one_bit: bool) -> Bits:
    builder = lowering.builder
    source = whole if isinstance(whole, Place) else lowering.loaded(whole, node)
    type = source.type.type if isinstance(source.type, Scalar) else source.type
    assert isinstance(type, IntType | FixedType)
    if not ends:
        return Bits(source, Const(0, I32), type.width)
    high, *rest = (builder.convert(lowering.number(end), I32) for end in ends)
    low = rest[0] if rest else high
    span = builder.apply("sub", high, low) if rest else Const(0, I32)
    if not isinstance(span, Const) or span.value < 0:
        fix = "give the high bit first, a constant above the low one; or shift and mask"
        raise node.error("this bit range is reversed, or its width is not constant", fix)
    if isinstance(low, Const) and not 0 <= low.value < type.width - span.bits:
        raise node.error(f"these bits lie outside the {type.width} that there are", "correct the range")
    return Bits(source, low, span.bits + 1, is_one_bit)
