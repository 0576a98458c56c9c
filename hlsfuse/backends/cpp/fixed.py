"""Fixed-point expressions with `ap_fixed`, whose operators widen as the IR's do."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hlsfuse.backends.cpp.support import Support
from hlsfuse.backends.cpp.syntax import PRIMARY, UNARY, Code, binary, call, conditional, unary
from hlsfuse.backends.cpp.wrapping import Wrapper, reused
from hlsfuse.ir.fixed import SHIFTS, as_fixed, common_type
from hlsfuse.ir.fixed_lowering import on_bits
from hlsfuse.ir.operations import COMPARISONS
from hlsfuse.ir.program import Access, Const, Expr, Op, Select
from hlsfuse.ir.types import BOOL, F32, F64, I32, I64, FixedType, FloatType, IntType, Type

if TYPE_CHECKING:
    from hlsfuse.backends.cpp.expressions import Expressions

_SYMBOLS = {
    "add": "+", "sub": "-", "mul": "*", "div": "/", "and": "&", "or": "|", "xor": "^",
    "shl": "<<", "shr": ">>", "neg": "-", "not": "~",
    "eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">=",
}  # fmt: skip
_FUNCTIONS = {
    "recast": """\
template <class To, class From> static inline To hlsfuse_recast(From from) {
    To to = 0;
    to.range() = from.range();
    return to;
}""",
    "quotient": """\
template <class T, class A, class B> static inline T hlsfuse_quotient(A a, B b) {
    if (!b) return ~T(0);
    return ap_fixed<A::width + 2, A::iwidth + 2>(a) / b;  // the least value over -1 needs the room
}""",
    "number": "template <class T> static inline T hlsfuse_number(T a) { return a == a ? a : 0; }",
    "min": "template <class T> static inline T hlsfuse_min(T a, T b) { return a < b ? a : b; }",
    "max": "template <class T> static inline T hlsfuse_max(T a, T b) { return a > b ? a : b; }",
    "abs": "template <class T> static inline T hlsfuse_abs(T a) { return a < T(0) ? T(-a) : a; }",
}


def is_fixed(expr: Expr) -> bool:
    """Whether this module writes it. An access is written as any other."""
    first = expr.operands[0] if isinstance(expr, Op) else expr
    return not isinstance(expr, Access) and FixedType in (type(expr.type), type(first.type))


class FixedPoint:
    def __init__(self, expressions: Expressions, support: Support) -> None:
        self._expressions, self._support = expressions, support

    def stored(self, expr: Expr) -> Code:
        """The right side of an assignment, which converts by itself."""
        if isinstance(expr, Const) and (literal := _literal(expr)):
            return literal
        if isinstance(expr, Op) and expr.name == "convert" and _is_native(expr):
            return self._source(expr)
        return self._expressions.value(expr)

    def value(self, expr: Expr) -> Code:
        """Its C++ type has the width and the integer bits of the IR's."""
        expressions = self._expressions
        self._support.spell(expr.type)  # notes the width
        if isinstance(expr, Const):
            assert isinstance(expr.type, FixedType)
            literal = _literal(expr)
            return (
                self._cast(expr.type, literal)
                if literal
                else self._recast(Const(expr.bits, expr.type.raw), expr.type)
            )
        if isinstance(expr, Select):
            arms = []
            for taken, arm in ((True, expr.then), (False, expr.otherwise)):
                with expressions.in_arm(expr.condition, taken):
                    arms.append(self._as(expr.type, arm))
            return conditional(expressions.truth(expr.condition), *arms)
        assert isinstance(expr, Op)
        if not _is_native(expr):
            return self._on_bits(expr)
        first, last = expr.operands[0], expr.operands[-1]
        match expr.name:
            case "bitcast":
                return self._recast(first, expr.type)
            case "convert":
                return self._converted(expr)
            case "neg" | "not":
                return unary(_SYMBOLS[expr.name], expressions.value(first))
            case "min" | "max" | "abs":
                return call(self._function(expr.name), *(self._as(expr.type, each) for each in expr.operands))
            case "shl" | "shr":
                assert isinstance(last, Const)
                return binary(expressions.value(first), _SYMBOLS[expr.name], Code(str(last.bits)))
            case "div" if not (isinstance(last, Const) and last.value > 0):
                function = f"{self._function('quotient')}<{self._support.spell(expr.type)}>"
                return call(function, *map(expressions.value, expr.operands))
        a, b = as_fixed(first.type), as_fixed(last.type)
        if expr.name in COMPARISONS:
            # With mixed signs the headers compare as C does, and with mixed points they apply a mode.
            is_plain = a.signed == b.signed and "SAT_SYM" not in (a.overflow, b.overflow)
            sides = (
                expressions.value(x) if is_plain else self._as(common_type(a, b), x) for x in expr.operands
            )
            return binary(next(sides), _SYMBOLS[expr.name], next(sides)).as_bool()
        return binary(expressions.value(first), _SYMBOLS[expr.name], self._beside(last))

    def _on_bits(self, op: Op) -> Code:
        lowered = on_bits(op, self._expressions.position)
        if not reused(lowered):
            return self._expressions.value(lowered)
        wrapper = Wrapper(op, self._expressions, self._support, keeps_constants=len(op.operands) > 1)
        result = wrapper.with_temporaries(on_bits(wrapper.op, self._expressions.position))
        wrapper.add(f"return {wrapper.expressions.value(result)};")
        constants = (
            f"{n} is {x.bits}"
            for n, x in zip("ab", wrapper.op.operands, strict=False)
            if isinstance(x, Const)
        )
        return wrapper.call(*constants, "to", op.type)

    def _beside(self, operand: Expr) -> Code:
        """A right operand. An `int` needs no cast there."""
        if operand.type == as_fixed(I32):
            match operand:
                case Const() if operand.value > I32.lowest:
                    return self.stored(operand)
                case Op("convert", (Access() | Const() as integer,)) if integer.type == I32:
                    return self._expressions.value(integer)
        return self._expressions.value(operand)

    def _converted(self, op: Op) -> Code:
        source = self._source(op)
        if isinstance(op.type, FixedType):
            return self._cast(op.type, source)
        if isinstance(op.type, FloatType):
            return Code(f"{source.within(PRIMARY)}.to_{self._support.spell(op.type)}()")
        method, type = ("to_int", I32) if op.type.width <= 32 else ("to_int64", I64)
        return self._expressions.integers.variable(f"{source.within(PRIMARY)}.{method}()", type)

    def _source(self, conversion: Op) -> Code:
        (operand,), target = conversion.operands, conversion.type
        code = self._expressions.value(operand)
        if isinstance(operand.type, IntType):
            return self._expressions.integers.exact(code, operand.type)
        if (
            isinstance(operand.type, FloatType)
            and isinstance(target, FixedType)
            and target.overflow != "WRAP"
        ):
            return call(self._function("number"), code)  # or a NaN would saturate by its sign
        return code

    def _recast(self, operand: Expr, type: Type) -> Code:
        expressions, bits = self._expressions, f"ap_uint<{type.width}>"
        if isinstance(type, FixedType):
            if isinstance(operand.type, FloatType):
                operand = Op("bitcast", (operand,), type.raw)
            code = expressions.value(operand)
            code = code if isinstance(operand.type, FixedType) else call(bits, code)
            return call(f"{self._function('recast')}<{self._support.spell(type)}>", code)
        raw = IntType(type.width, signed=False)
        if type != raw:
            return expressions.value(Op("bitcast", (Op("bitcast", (operand,), raw),), type))
        code = call(f"{self._function('recast')}<{bits}>", expressions.value(operand))
        if not self._support.language.is_ap(raw):
            code = Code(f"({self._support.spell(raw)}){code}.to_uint64()", UNARY)
        return expressions.integers.variable(code.text, raw, code.precedence)

    def _as(self, type: Type, expr: Expr) -> Code:
        """Of just that class, for `?:` and templates. Some operators give its base class."""
        code = self._expressions.value(expr)
        is_base = isinstance(expr, Op) and expr.name in ("neg", "not", *SHIFTS)
        return self._cast(type, code) if is_base or expr.type != type else code

    def _cast(self, type: Type, code: Code) -> Code:
        return call(self._support.spell(type), code)

    def _function(self, name: str) -> str:
        return template_function(self._support, name)


def template_function(support: Support, name: str) -> str:
    return support.verbatim(f"hlsfuse_{name}", _FUNCTIONS[name])


def _literal(constant: Const) -> Code | None:
    """A C literal that converts to just these bits."""
    value = constant.value
    if constant.type.encode(value) != constant.bits or abs(value) > 1e300 or float(value) != value:
        return None
    text = str(int(value)) if value == int(value) and abs(value) <= I32.highest else repr(float(value))
    return Code(text, UNARY if value < 0 else PRIMARY)


def _is_native(op: Op) -> bool:
    """Whether AMD's open headers give the IR's result. The rest is written with integers."""
    source, last, target = op.operands[0].type, op.operands[-1], op.type
    if op.name in SHIFTS:
        return isinstance(last, Const) and last.bits < source.width
    if op.name == "div":
        return max(target.width + 3, last.type.width + 1) <= 64
    if op.name != "convert":
        return True
    if isinstance(target, FixedType):
        wraps_plainly = target.overflow != "WRAP_SM" and not target.saturated
        return not isinstance(source, FloatType) or (source in (F32, F64) and wraps_plainly)
    assert isinstance(source, FixedType)
    if isinstance(target, IntType):
        return source.integer > 0 and target.width <= 64 and target != BOOL
    return target in (F32, F64) and max(source.width, abs(source.integer), abs(source.fraction)) <= 64
