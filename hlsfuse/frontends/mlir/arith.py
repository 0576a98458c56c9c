"""The rules of `arith`, `math` and `vector`. A vector is lowered lane by lane."""

import itertools
import math
from collections.abc import Sequence

from hlsfuse.frontends.builder import Builder
from hlsfuse.frontends.mlir import custom, scalars, tensors
from hlsfuse.frontends.mlir.attributes import dense_bits, literal_bits
from hlsfuse.frontends.mlir.lowering import Data, Lowering, Rule, Value, data, listing
from hlsfuse.frontends.mlir.operation import Operation
from hlsfuse.frontends.mlir.types import I1, MlirType
from hlsfuse.ir.program import Const, Expr
from hlsfuse.ir.types import FloatType, IntType, Type

# The kinds of `vector.reduction` and `affine.parallel` that are not named as their op is.
_COMBINERS = {
    "and": "andi", "or": "ori", "xor": "xori", "maxs": "maxsi", "maxu": "maxui", "mins": "minsi",
    "minu": "minui", "maxf": "maximumf", "minf": "minimumf",
}  # fmt: skip


def _letter(type: MlirType) -> str:
    return "f" if isinstance(type.scalar, FloatType) else "i" if isinstance(type.scalar, IntType) else "x"


def _checked(op: Operation, operands: Sequence[Value], letters: str) -> list[Data]:
    """The operands, which have one shape and these kinds of element. `?` is any kind."""
    op.require(len(operands) == len(letters), f"{len(letters)} operand{'s' * (len(letters) != 1)}")
    found = [data(op, operand) for operand in operands]
    for operand, letter in zip(found, letters, strict=True):
        if letter not in ("?", _letter(operand.type)):
            raise op.error(f"is not for {operand.type}", "use the op for this type, or convert the value")
        op.require(operand.type.shape == found[0].type.shape, "operands of one shape")
    return found


def _constant(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    type, value = op.result_type, op.attributes.get("value", 0 if op.name != "arith.constant" else None)
    op.require(type.kind != "memref" and not operands, "a scalar, vector or tensor type")
    if type.kind == "tensor":
        return [tensors.constant(lowering, op)]
    if type.kind == "scalar" or op.name != "arith.constant":
        elements = (literal_bits(value, type.scalar, op.position),) * type.size
    else:
        elements = dense_bits(value, type, op.position)
    return [Data(type, [Const(bits, type.scalar) for bits in elements])]


def _elementwise(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    scalar, builder = scalars.SCALARS[op.name], lowering.builder
    found = _checked(op, operands, scalar.operands)
    type = found[0].type
    op.require(op.name == "math.fpowi" or all(x.type == type for x in found), "operands of one type")
    lanes = [scalar.compute(builder, *lane) for lane in zip(*(x.lanes for x in found), strict=True)]
    columns = list(zip(*(lane if isinstance(lane, tuple) else [lane] for lane in lanes), strict=True))
    types = [type] * len(columns)
    if op.name.startswith("math.is") or op.name == "arith.addui_extended":
        types[-1] = type.with_element("i1")
    return [_fitted(builder, type, column) for type, column in zip(types, columns, strict=True)]


def _fitted(builder: Builder, type: MlirType, lanes: Sequence[Expr]) -> Data:
    return Data(type, [scalars.fitted(builder, lane, type.scalar) for lane in lanes])


def _compare(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    is_float = op.name == "arith.cmpf"
    predicate = op.predicate(scalars.FLOAT_PREDICATES if is_float else scalars.INTEGER_PREDICATES)
    a, b = _checked(op, operands, "ff" if is_float else "ii")
    op.require(a.type == b.type, "operands of one type")
    compare = scalars.compare_floats if is_float else scalars.compare_integers
    lanes = [compare(lowering.builder, predicate, *pair) for pair in zip(a.lanes, b.lanes, strict=True)]
    return [Data(a.type.with_element("i1"), lanes)]


def _select(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    op.require(len(operands) == 3, "3 operands")
    test, (a, b), builder = data(op, operands[0]), _checked(op, operands[1:], "??"), lowering.builder
    op.require(
        test.type in (I1, a.type.with_element("i1")) and a.type == b.type, "an i1 and two values of one type"
    )
    lanes = zip(itertools.cycle(test.lanes), a.lanes, b.lanes)
    return [Data(a.type, [builder.select(c, *scalars.alike(builder, x, y)) for c, x, y in lanes])]


def _cast(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    cast, type, builder = scalars.CASTS[op.name], op.result_type, lowering.builder
    (source,) = _checked(op, operands, cast.kinds[0])
    growth = type.scalar.width - source.type.scalar.width
    fits = (
        cast.kinds[1] in ("?", _letter(type))
        and ("<" if growth > 0 else ">" if growth else "=") in cast.widths
    )
    if not fits or (type.kind, type.shape) != (source.type.kind, source.type.shape):
        raise op.error(f"cannot turn {source.type} into {type}", "use the conversion for these types")
    is_unsigned = source.is_unsigned or source.type.element.startswith("ui")
    if op.name == "arith.index_cast" and is_unsigned and type.element == "index":
        cast = scalars.CASTS["arith.index_castui"]
    return [_fitted(builder, type, [cast.compute(builder, lane, type.scalar) for lane in source.lanes])]


def combine(builder: Builder, op: Operation, kind: str, type: MlirType, a: Expr, b: Expr) -> Expr:
    """One step of a reduction."""
    result = scalars.SCALARS[_combiner(op, kind, type)].compute(builder, a, b)
    assert not isinstance(result, tuple)
    return scalars.fitted(builder, result, type.scalar)


def identity(op: Operation, kind: str, type: MlirType) -> Const:
    """The value that a reduction starts from."""
    return Const.of(_identities(type.scalar)[_combiner(op, kind, type).removeprefix("arith.")], type.scalar)


def _combiner(op: Operation, kind: str, type: MlirType) -> str:
    name = kind + _letter(type) if kind in ("add", "mul") else _COMBINERS.get(kind, kind)
    if name not in _identities(type.scalar):
        raise op.error(
            f"cannot reduce {type.element} with `{kind}`", "use a sum, product, extreme or bitwise op"
        )
    return f"arith.{name}"


def _identities(type: Type) -> dict[str, float]:
    if isinstance(type, FloatType):
        extremes = {"maximumf": -math.inf, "minimumf": math.inf, "maxnumf": math.nan, "minnumf": math.nan}
        return {"addf": 0, "mulf": 1} | extremes
    signed = IntType(type.width)
    extremes = {"maxsi": signed.lowest, "minsi": signed.highest, "maxui": 0, "minui": -1}
    return {"addi": 0, "muli": 1, "andi": -1, "ori": 0, "xori": 0} | extremes


def _vector_result(op: Operation, element: str) -> MlirType:
    type = op.result_type
    op.require(type.kind == "vector" and type.element == element, f"a vector of {element} as its result")
    return type


def _broadcast(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    (source,) = _checked(op, operands, "?")
    type = _vector_result(op, source.type.element)
    shape = (1,) * (len(type.shape) - len(source.type.shape)) + source.type.extents
    fits = len(shape) == len(type.shape) and all(n in (1, m) for n, m in zip(shape, type.shape, strict=True))
    op.require(fits, "a result whose last sizes are those of the operand")
    places = itertools.product(*map(range, type.extents))
    return [
        Data(
            type, [source.lanes[_flat([k % n for k, n in zip(p, shape, strict=True)], shape)] for p in places]
        )
    ]


def _regroup(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    """`from_elements` and `shape_cast` give their operands' lanes in order."""
    found = [data(op, operand) for operand in operands]
    lanes = [lane for operand in found for lane in operand.lanes]
    op.require(len(lanes) == op.result_type.size, f"{op.result_type.size} elements")
    op.require(len({operand.type for operand in found}) == 1, "operands of one type")
    return [Data(_vector_result(op, found[0].type.element), lanes)]


def _part(
    lowering: Lowering, op: Operation, vector: Data, dynamic: Sequence[Value]
) -> tuple[MlirType, slice]:
    (position,) = lowering.mixed(op, ["static_position"], dynamic)
    if not all(isinstance(k, Const) for k in position):
        raise op.error("is supported only at a constant position", "store the vector and load its element")
    place, shape = [int(k.value) for k in position if isinstance(k, Const)], vector.type.extents
    is_inside = len(place) <= len(shape) and all(0 <= k < n for k, n in zip(place, shape, strict=False))
    op.require(is_inside, f"a position inside {vector.type}, not {listing(place)}")
    type = vector.type.without_outer(len(place))
    start = _flat(place, shape) * type.size
    return type, slice(start, start + type.size)


def _extract(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    (vector,) = _checked(op, operands[:1], "?")
    type, lanes = _part(lowering, op, vector, operands[1:])
    return [Data(type, vector.lanes[lanes])]


def _insert(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    op.require(len(operands) >= 2, "a value and a vector")
    part, vector = data(op, operands[0]), data(op, operands[1])
    type, lanes = _part(lowering, op, vector, operands[2:])
    op.require(part.type == type, f"a value of type {type}")
    return [Data(vector.type, [*vector.lanes[: lanes.start], *part.lanes, *vector.lanes[lanes.stop :]])]


def _reduction(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    (vector,) = _checked(op, operands[:1], "?")
    type, kind = vector.type.element_type, op.attribute(str, "kind").split("<")[-1].removesuffix(">")
    op.require([x.type for x in operands[1:]] in ([], [type]), f"a start value of type {type}")
    total, *lanes = [lane for x in [*operands[1:], vector] for lane in data(op, x).lanes]
    for lane in lanes:
        total = combine(lowering.builder, op, kind, type, total, lane)
    return [Data(type, [total])]


def _flat(place: Sequence[int], shape: Sequence[int]) -> int:
    return sum(k * math.prod(shape[dimension + 1 : len(place)]) for dimension, k in enumerate(place))


RULES = {
    **dict.fromkeys(scalars.SCALARS, Rule(custom.elementwise, _elementwise)),
    **dict.fromkeys(scalars.CASTS, Rule(custom.conversion, _cast)),
    "arith.constant": Rule(custom.constant, _constant),
    "arith.cmpi": Rule(custom.comparison, _compare),
    "arith.cmpf": Rule(custom.comparison, _compare),
    "arith.select": Rule(custom.elementwise, _select),
    # Any value will do for these, so they are 0.
    "llvm.mlir.undef": Rule(custom.only_result, _constant),
    "ub.poison": Rule(custom.only_result, _constant),
    "vector.broadcast": Rule(custom.conversion, _broadcast),
    "vector.splat": Rule(custom.from_elements, _broadcast),
    "vector.from_elements": Rule(custom.from_elements, _regroup),
    "vector.shape_cast": Rule(custom.conversion, _regroup),
    "vector.extract": Rule(custom.extract, _extract),
    "vector.insert": Rule(custom.insert, _insert),
    "vector.reduction": Rule(custom.reduction, _reduction),
}
