"""The rules of expressions, other than calls."""

from functools import partial

from hlsfuse.frontends.c.arithmetic import OPERATIONS, convert, plain_operation, promoted
from hlsfuse.frontends.c.declarations import static, with_lengths
from hlsfuse.frontends.c.effects import may_change
from hlsfuse.frontends.c.initializers import temporary
from hlsfuse.frontends.c.lowering import NO, YES, Lowering, Rule, Value, is_pointer
from hlsfuse.frontends.c.nodes import Node
from hlsfuse.frontends.c.places import Address, Place
from hlsfuse.frontends.c.references import is_reference_cast, read_only
from hlsfuse.frontends.c.types import (
    FUNCTION,
    Array,
    Opaque,
    Pointer,
    Record,
    Scalar,
    are_related,
    is_reference,
)
from hlsfuse.frontends.raising import as_condition
from hlsfuse.frontends.views import index
from hlsfuse.ir.operations import COMPARISONS
from hlsfuse.ir.program import Const, Expr
from hlsfuse.ir.types import BOOL, IntType


def scalar_type(node: Node) -> Scalar:
    if isinstance(node.type, Scalar):
        return node.type
    if isinstance(node.type, Opaque):
        raise node.error(f"{node.type.name} is not supported", node.type.fix)
    raise node.error("a number is needed here", "use pointers only to index arrays")


def _literal(lowering: Lowering, node: Node) -> Value:
    type = scalar_type(node)
    if node.constant is None and type.type.width > 64:
        raise node.error("this constant has over 64 bits", "build it from two halves, with a shift")
    if node.constant is None:
        fix = "write the size of an array of variable length as a product"
        raise node.error("this is not a constant", fix)
    return Const.of(node.constant, type.type)


def _name(lowering: Lowering, node: Node) -> Value:
    target = node.target
    if target is None or target.kind == "TEMPLATE_NON_TYPE_PARAMETER":  # a template's argument
        return lowering.lower(node.children[0]) if node.children else _literal(lowering, node)
    if target.kind == "ENUM_CONSTANT_DECL":
        return _literal(lowering, node)
    if target.kind not in ("VAR_DECL", "PARM_DECL"):
        raise node.error(f"{node.name} is used as {FUNCTION.name}, which is not supported", FUNCTION.fix)
    if place := lowering.frame.places.get(target.key) or lowering.frame.aliases.get(target.key):
        return place
    is_plain = isinstance(node.type, Scalar) and node.type.kind != "ap"
    if is_plain and target.is_const and node.constant is not None:
        return _literal(lowering, node)
    if not target.is_static:
        raise node.error(f"{node.name} is not in reach here", "pass it as an argument")
    return static(lowering, target)


def _conversion(lowering: Lowering, node: Node) -> Value:
    """An explicit cast, or any node that Clang does not expose, which is mostly an implicit one."""
    is_implicit = node.kind == "UNEXPOSED_EXPR"
    if not node.children:
        return Address(None) if isinstance(node.type, Pointer) else _literal(lowering, node)
    if is_implicit and len(node.children) > 1:
        raise node.error("this expression is not supported", "write it in plainer C")
    operand = node.children[-1]
    if operand.kind == "INIT_LIST_EXPR":
        return temporary(lowering, node.type, operand)
    value, type = lowering.lower(operand), node.type
    if type == operand.type and (is_implicit or not isinstance(type, Scalar)):
        return value
    match type:
        case Scalar() if isinstance(value, Place) and not is_pointer(value) and is_reference_cast(node):
            return lowering.memory.reinterpreted(value, type)
        case Scalar(kind="bool") if is_pointer(value):
            return YES if lowering.address(value, node).place else NO
        case Scalar():
            number = lowering.loaded(value, operand)
            stays_truth = number.type == BOOL and is_implicit and isinstance(type.type, IntType)
            return number if stays_truth and type.kind != "ap" else convert(lowering.builder, number, type)
        case Record() if isinstance(value, Place) and are_related(value.type, type):
            return lowering.memory.reinterpreted(value, type)
        case Pointer(target):
            if place := lowering.address(value, node).place:
                target = with_lengths(lowering, target, node.children[:-1])
                return Address(lowering.memory.reinterpreted(place, target))
            return Address(None)
    return value


def _unary(lowering: Lowering, node: Node) -> Value:
    builder, symbol, (operand,) = lowering.builder, node.operator, node.children
    match symbol:
        case "!":
            return builder.apply("not", lowering.truth(operand))
        case "-" | "~":
            return builder.apply(
                "neg" if symbol == "-" else "not", lowering.scalar(operand, scalar_type(node))
            )
        case "+":
            return lowering.scalar(operand, scalar_type(node))
        case "*":
            return lowering.pointee(lowering.lower(operand), operand)
        case "&" if isinstance(place := lowering.lower(operand), Place):
            return Address(lowering.memory.flattened(place) if len(place.storage.shape) > 1 else place)
        case "__extension__":
            return lowering.lower(operand)
        case "++" | "--" | "x++" | "x--":
            target, after = lowering.lower(operand), None
            before: Value
            if is_pointer(target):
                before = Address(start := lowering.pointee(target, operand))
                after = Address(lowering.memory.moved(start, index(1 if "+" in symbol else -1)))
                lowering.assign(target, after, node)
            else:
                before = lowering.loaded(target, operand)
                type = promoted(before.type)
                stepped = plain_operation(builder, OPERATIONS[symbol[-1]], before, Const.of(1, type), type)
                lowering.assign(target, stepped, node)
            return before if symbol[0] == "x" else target
    raise node.error(f"`{symbol}` is not supported on this operand", "apply it to a variable")


def _binary(lowering: Lowering, node: Node) -> Value:
    symbol, (left, right) = node.operator, node.children
    match symbol:
        case ",":
            lowering.lower(left)
            return lowering.lower(right)
        case "&&" | "||":
            return _logic(lowering, symbol == "&&", left, right)
        case "=":
            value = rvalue(lowering, right)
            target = lowering.lower(left)
            lowering.assign(target, value, node)
            return target
    if symbol not in OPERATIONS:
        raise node.error(f"`{symbol}` is not supported", "write it in plainer C")
    name, a, b = OPERATIONS[symbol], rvalue(lowering, left), rvalue(lowering, right)
    if isinstance(a, Address) or isinstance(b, Address):
        return _with_pointer(lowering, name, a, b, node)
    type = scalar_type(left if name in COMPARISONS else node).type
    return plain_operation(lowering.builder, name, lowering.loaded(a, left), lowering.loaded(b, right), type)


def rvalue(lowering: Lowering, node: Node) -> Value:
    """A number or a pointer is read now, before anything can change it."""
    value = lowering.lower(node)
    if is_pointer(value) and not isinstance(node.type, Record):
        return lowering.address(value, node)
    return lowering.loaded(value, node) if isinstance(node.type, Scalar) else value


def _with_pointer(lowering: Lowering, name: str, a: Value, b: Value, node: Node) -> Value:
    builder, memory = lowering.builder, lowering.memory
    if name in ("add", "sub") and not (isinstance(a, Address) and isinstance(b, Address)):
        if isinstance(node.type, Pointer) and isinstance(node.type.target, Opaque):
            raise node.error("arithmetic on `void *` is not supported", "cast it to the array's type first")
        pointer, count = (a, b) if isinstance(a, Address) else (b, a)
        steps = builder.offset(lowering.loaded(count, node))
        steps = builder.apply("neg", steps) if name == "sub" else steps
        return Address(memory.moved(lowering.pointee(pointer, node), steps))
    first, second = lowering.address(a, node).place, lowering.address(b, node).place
    if first is None or second is None:
        return YES if (first is second) == (name == "eq") else NO
    distance = memory.distance(first, second)
    return distance if name == "sub" else builder.apply(name, distance, index(0))


def _logic(lowering: Lowering, is_and: bool, left: Node, right: Node) -> Expr:
    builder, first, seconds = lowering.builder, lowering.truth(left), []

    def second() -> Expr:
        seconds.append(lowering.truth(right))
        return seconds[0]

    result = builder.choose(
        first, second if is_and else lambda: YES, (lambda: NO) if is_and else second, BOOL
    )
    if seconds and as_condition(first) and as_condition(seconds[0]):
        return builder.apply("and" if is_and else "or", first, seconds[0])
    return result


def _compound(lowering: Lowering, node: Node) -> Value:
    name, (left, right) = OPERATIONS[node.operator[:-1]], node.children
    operand, target = lowering.number(right), lowering.lower(left)
    result: Value
    if is_pointer(target):
        result = _with_pointer(lowering, name, lowering.address(target, left), operand, node)
    else:
        # Clang has converted the right side to the type of the computation, unless it is a shift's amount.
        type = promoted(scalar_type(left if name in ("shl", "shr") else right).type)
        result = plain_operation(lowering.builder, name, lowering.loaded(target, left), operand, type)
    lowering.assign(target, result, node)
    return target


def _conditional(lowering: Lowering, node: Node) -> Value:
    test, then, otherwise = node.children
    builder, condition, type = lowering.builder, lowering.truth(test), node.type
    if isinstance(condition, Const):
        return lowering.lower(then if condition.bits else otherwise)
    if isinstance(type, Scalar):
        value = partial(lowering.scalar, type=type)
        return builder.choose(condition, partial(value, then), partial(value, otherwise), type.type)
    if isinstance(type, Opaque):
        builder.fork(condition, lambda: lowering.lower(then), lambda: lowering.lower(otherwise))
        return None
    result = lowering.memory.local("choice", Pointer(type.element) if isinstance(type, Array) else type)
    builder.fork(
        condition,
        lambda: lowering.assign(result, lowering.lower(then), then),
        lambda: lowering.assign(result, lowering.lower(otherwise), otherwise),
    )
    return read_only(result, node)


def _subscript(lowering: Lowering, node: Node) -> Value:
    array, position = node.children if not isinstance(node.children[0].type, Scalar) else node.children[::-1]
    return lowering.memory.moved(lowering.pointee(lowering.lower(array), array), lowering.number(position))


def owner(lowering: Lowering, member: Node) -> Value:
    """The object before `.` or `->`."""
    if not member.children:
        return lowering.frame.this
    value = lowering.lower(member.children[0])
    return lowering.pointee(value, member) if is_pointer(value) else value


def evaluate_owner(lowering: Lowering, member: Node) -> None:
    """Of a static member, which does not use it."""
    if member.kind == "MEMBER_REF_EXPR" and member.children and may_change(member.children[0]):
        lowering.lower(member.children[0])


def _member(lowering: Lowering, node: Node) -> Value:
    if node.target and node.target.kind != "FIELD_DECL":
        evaluate_owner(lowering, node)
        return _name(lowering, node)
    record = owner(lowering, node)
    if not isinstance(record, Place) or not isinstance(record.type, Record):
        raise node.error(f"the member {node.name} is not supported here", "use a plain struct")
    place = lowering.memory.member(record, node.name)
    return lowering.pointee(place, node) if is_reference(place.type) else place


def _statement_expression(lowering: Lowering, node: Node) -> Value:
    *statements, last = node.children[0].children
    for statement in statements:
        if any(inner.kind in ("RETURN_STMT", "BREAK_STMT", "CONTINUE_STMT") for inner in statement.walk()):
            raise node.error("a jump inside an expression is not supported", "write a function")
        lowering.lower(statement)
    return lowering.lower(last)


_LITERALS = ("INTEGER_LITERAL", "FLOATING_LITERAL", "CHARACTER_LITERAL", "CXX_BOOL_LITERAL_EXPR")
_CASTS = ("CSTYLE", "CXX_FUNCTIONAL", "CXX_STATIC", "CXX_REINTERPRET", "CXX_CONST")

RULES: dict[str, Rule] = {
    **dict.fromkeys([*_LITERALS, "CXX_UNARY_EXPR", "SIZE_OF_PACK_EXPR"], _literal),
    **dict.fromkeys([*(f"{cast}_CAST_EXPR" for cast in _CASTS), "COMPOUND_LITERAL_EXPR"], _conversion),
    **dict.fromkeys(["CXX_NULL_PTR_LITERAL_EXPR", "GNU_NULL_EXPR"], lambda lowering, node: Address(None)),
    "UNEXPOSED_EXPR": _conversion,
    "PAREN_EXPR": lambda lowering, node: lowering.lower(node.children[0]),
    "INIT_LIST_EXPR": lambda lowering, node: temporary(lowering, node.type, node),
    "CXX_THIS_EXPR": lambda lowering, node: Address(lowering.frame.this),
    "DECL_REF_EXPR": _name,
    "MEMBER_REF_EXPR": _member,
    "UNARY_OPERATOR": _unary,
    "BINARY_OPERATOR": _binary,
    "COMPOUND_ASSIGNMENT_OPERATOR": _compound,
    "CONDITIONAL_OPERATOR": _conditional,
    "ARRAY_SUBSCRIPT_EXPR": _subscript,
    "StmtExpr": _statement_expression,
}
