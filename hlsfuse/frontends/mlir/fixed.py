"""HeteroCL's fixed-point ops. They mean what `ap_fixed` does: exact, then converted to the result's type."""

from hlsfuse.frontends.mlir import custom
from hlsfuse.frontends.mlir.forms import Form, value
from hlsfuse.frontends.mlir.lowering import Data, Lowering, Rule, Value, data
from hlsfuse.frontends.mlir.operation import Operation
from hlsfuse.frontends.mlir.scalars import INTEGER_PREDICATES
from hlsfuse.frontends.mlir.types import I1, MlirType
from hlsfuse.ir.fixed import fixed_operation
from hlsfuse.ir.program import Expr
from hlsfuse.ir.types import FixedType, FloatType, IntType

_KINDS = {"fixed": FixedType, "float": FloatType, "int": IntType}
_CASTS = ("fixed_to_fixed", "fixed_to_float", "fixed_to_int", "float_to_fixed", "int_to_fixed")


def _require(op: Operation, type: MlirType, kind: str) -> None:
    if type.kind != "scalar" or not isinstance(type.scalar, _KINDS[kind]):
        raise op.error(f"is not for {type}", "use the op for this type, or convert the value")


def _pair(op: Operation, operands: list[Value]) -> list[Expr]:
    op.require(len(operands) == 2, "2 operands")
    found = [data(op, operand) for operand in operands]
    for operand in found:
        _require(op, operand.type, "fixed")
    return [operand.lanes[0] for operand in found]


def _arithmetic(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    name, builder = op.name.removeprefix("hcl.").removesuffix("_fixed"), lowering.builder
    _require(op, op.result_type, "fixed")
    exact = fixed_operation(name, *_pair(op, operands), apply=builder.apply)
    return [Data(op.result_type, [builder.convert(exact, op.result_type.scalar)])]


def _compare(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    """It numbers its predicates as `arith.cmpi` does. The types say what is signed."""
    relation = op.predicate(INTEGER_PREDICATES)[-2:]
    return [Data(I1, [fixed_operation(relation, *_pair(op, operands), apply=lowering.builder.apply)])]


def _cast_form(form: Form) -> None:
    """`(%a) : T -> U`"""
    names = form.listed("(", value)
    form.add(names, form.colon_type())
    form.expect("->")
    form.op.result_types = [form.type()]


def _cast(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    op.require(len(operands) == 1, "1 operand")
    source, builder = data(op, operands[0]), lowering.builder
    for type, kind in zip((source.type, op.result_type), op.name[4:].split("_to_"), strict=True):
        _require(op, type, kind)
    (lane,), type = source.lanes, source.type
    if isinstance(type.scalar, IntType):
        lane = builder.convert(
            lane, IntType(type.scalar.width, type.scalar.signed and not source.is_unsigned)
        )
    return [Data(op.result_type, [builder.convert(lane, op.result_type.scalar)])]


RULES = {
    **{
        f"hcl.{name}_fixed": Rule(custom.elementwise, _arithmetic)
        for name in ("add", "sub", "mul", "div", "min", "max")
    },
    **{f"hcl.{name}": Rule(_cast_form, _cast) for name in _CASTS},
    "hcl.cmp_fixed": Rule(custom.comparison, _compare),
}
