"""The IR's expressions, indices and conditions as C."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import reduce

from hlsfuse.backends.cpp.fixed import FixedPoint, is_fixed
from hlsfuse.backends.cpp.integers import Integers
from hlsfuse.backends.cpp.own_prototype import OwnPort
from hlsfuse.backends.cpp.support import Support
from hlsfuse.backends.cpp.syntax import PRIMARY, UNARY, Code, binary, call, conditional, unary
from hlsfuse.backends.cpp.types import is_half
from hlsfuse.backends.decimals import decimal
from hlsfuse.backends.outline import negated
from hlsfuse.backends.ranges import Ranges
from hlsfuse.errors import Position, Refusal
from hlsfuse.ir.affine import Affine, Atom, Choice, Condition, Constraint, Division, Extremum
from hlsfuse.ir.program import Access, Const, Expr, Holds, IndexValue, Op, Program, Select
from hlsfuse.ir.sizes import parameter_ranges
from hlsfuse.ir.types import BF16, BOOL, F32, F64, I32, I64, FixedType, FloatType, IntType, Type

_RING = {"add": "+", "sub": "-", "mul": "*", "and": "&", "or": "|", "xor": "^"}
_LOGIC = {"and": "&&", "or": "||", "xor": "!="}
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_FLOAT_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "div": "/"}
_FLOAT_FUNCTIONS = {"abs": "fabs", "rem": "fmod", "roundeven": "rint"}
_U16 = IntType(16, signed=False)


class Expressions:
    def __init__(self, program: Program, support: Support) -> None:
        self.symbols: dict[str, Code] = {}  # the buffers and loop variables that are in scope
        self.own_ports: dict[str, OwnPort] = {}
        self.ranges = Ranges(parameter_ranges(program))
        self.position: Position = program.position
        self.check_index: Callable[[Code, int], Code] | None = None
        self.around_arm: Callable[[Select, Code], Code] = lambda _, then: then
        self.special: Callable[[Access | Op], Code | None] = lambda _: None  # streams and bound operations
        self.integers = Integers(support)
        self._fixed = FixedPoint(self, support)
        self._program, self._support = program, support

    def in_another_function(self) -> "Expressions":
        inner = Expressions(self._program, self._support)
        inner.position = self.position
        return inner

    @contextmanager
    def knowing(self, ranges: Ranges) -> Iterator[None]:
        outer, self.ranges = self.ranges, ranges
        yield
        self.ranges = outer

    def in_arm(self, condition: Expr, taken: bool) -> AbstractContextManager[None]:
        return self.knowing(self.ranges.in_arm(condition, taken))

    def variable(self, text: str, type: Type, precedence: int = PRIMARY) -> Code:
        if isinstance(type, IntType):
            return self.integers.variable(text, type, precedence)
        return Code(text, precedence)

    def stored(self, expr: Expr, target: Access | None = None) -> Code:
        """The right side of an assignment. Where it updates `target`, that is its left operand."""
        if isinstance(expr.type, FixedType):
            return self._fixed.stored(expr)
        match expr:
            case Op(name, (left, right)) if name in _RING and name != "sub" and right == target:
                expr = replace(expr, operands=(right, left))
        code = self.value(expr, target)
        return self.integers.stored(code, expr.type) if isinstance(expr.type, IntType) else code

    def truth(self, expr: Expr) -> Code:
        return self.integers.truth(self.value(expr))

    def value(self, expr: Expr, target: Access | None = None) -> Code:
        if isinstance(expr, Access | Op) and (special := self.special(expr)):
            return special
        if is_fixed(expr):
            return self._fixed.value(expr)
        match expr:
            case Const():
                return self._constant(expr)
            case Access():
                return self._access(expr)
            case IndexValue():
                return self.affine(expr.value)
            case Holds():
                return self.condition(expr.condition)
            case Select():
                return self._select(expr)
        if (inner := negated(expr)) is not None:
            return self.integers.opposite(self.truth(inner))
        operands = [self.value(operand) for operand in expr.operands]
        source = expr.operands[0].type
        assert not isinstance(source, FixedType) and not isinstance(expr.type, FixedType)
        if expr.name in ("convert", "bitcast"):
            change = self._convert if expr.name == "convert" else self._bitcast
            return change(operands[0], source, expr.type)
        if isinstance(source, FloatType):
            return self._float(expr.name, operands, source)
        return self._integer(expr.name, operands, source, updates=expr.operands[0] == target)

    def affine(self, value: Affine) -> Code:
        """An exact, signed, built-in integer."""
        integers = self.integers
        terms = [(c < 0, self._term(atom, abs(c))) for atom, c in sorted(value.terms, key=lambda t: t[1] < 0)]
        if not terms:
            return integers.literal(value.constant)
        if value.constant:
            leads = value.constant > 0 and terms[0][0]
            terms.insert(
                0 if leads else len(terms), (value.constant < 0, integers.literal(abs(value.constant)))
            )
        negative, code = terms[0]
        if negative:
            atom, factor = value.terms[0]
            code = integers.negate(code, I64) if factor == -1 else self._term(atom, factor)
        for negative, term in terms[1:]:
            code = integers.ring(code, "-" if negative else "+", term, I64)
        code = self._signed(integers.exact(code, I64))
        low, high = self.ranges.of(value)
        return code if low < I64.lowest or high > I64.highest else replace(code, range=(low, high))

    def condition(self, condition: Condition) -> Code:
        if isinstance(condition, Constraint):
            left, symbol, right = condition.sides()
            if symbol == ">=" and right.terms and right.constant == 1:
                symbol, right = ">", right - 1
            return binary(self.affine(left), symbol, self.affine(right)).as_bool()
        parts = [self.condition(part) for part in condition.parts]
        if not parts:
            return self.integers.boolean(condition.kind == "and")
        return reduce(lambda left, right: binary(left, _LOGIC[condition.kind], right), parts).as_bool()

    def _term(self, atom: Atom, factor: int) -> Code:
        code = self._atom(atom)
        return code if factor == 1 else self.integers.ring(self.integers.literal(factor), "*", code, I64)

    def _atom(self, atom: Atom) -> Code:
        match atom:
            case str():
                return self._signed(replace(self.symbols[atom], range=self.ranges.variables[atom]))
            case Division(kind, dividend, divisor):
                return self.integers.floored(kind, self.affine(dividend), divisor)
            case Extremum(kind, operands):
                codes = [self.affine(operand) for operand in operands]
                type = I32 if all(code.fits(I32) for code in codes) else I64
                return reduce(lambda left, right: self.integers.extremum(kind, left, right, type), codes)
            case Choice(condition, then, otherwise):
                return self._select(
                    Select(Holds(condition), IndexValue(then, I64), IndexValue(otherwise, I64), I64)
                )

    def _signed(self, code: Code) -> Code:
        code = self.integers.native(code)
        return code if code.type.signed else self.integers.cast(code, I32 if code.fits(I32) else I64)

    def _constant(self, constant: Const) -> Code:
        value, type = constant.value, constant.type
        if isinstance(type, IntType):
            return self.integers.boolean(bool(value)) if type == BOOL else self._whole(int(value), type)
        assert isinstance(type, FloatType)
        if is_half(type):
            return Code(f"{constant.bits:#06x}")
        if math.isfinite(value):
            text = decimal(constant.bits, type) + "f" * (type == F32)
        else:
            self._support.needs_math = True
            text = "-" * (value < 0) + "(double)" * (type == F64) + ("INFINITY" if value == value else "NAN")
        return Code(text, UNARY if text[0] in "-(" else PRIMARY)

    def _whole(self, value: int, type: IntType) -> Code:
        if type.width == 32 and value > I32.highest:
            return Code(f"{value:#x}u", PRIMARY, type, (value, value), "literal")
        return self.integers.literal(value)

    def _access(self, access: Access) -> Code:
        if not access.indices:
            return self.symbols[access.buffer]
        symbol, subscripts = self.symbols[access.buffer], self.subscripts(access)
        if port := self.own_ports.get(access.buffer):
            return replace(symbol, text=port.load(port.lvalue(subscripts, self.affine)))
        return replace(symbol, text=symbol.text + "".join(f"[{code}]" for code in subscripts))

    def subscripts(self, access: Access) -> list[Code]:
        subscripts = []
        for index, extent in zip(access.indices, self._program.buffer[access.buffer].shape, strict=True):
            if isinstance(index, Affine):
                code = self.affine(index)
            else:
                assert isinstance(index.type, IntType)
                code = self.integers.native(self.integers.exact(self.value(index), index.type))
                code = self.check_index(code, extent) if self.check_index else code
            subscripts.append(code)
        return subscripts

    def _select(self, select: Select) -> Code:
        condition = self.truth(select.condition)
        arms = []
        for taken, arm in ((True, select.then), (False, select.otherwise)):
            with self.in_arm(select.condition, taken):
                arms.append(self.truth(arm) if select.type == BOOL else self.value(arm))
        then, otherwise = self.around_arm(select, arms[0]), arms[1]
        if select.type == BOOL:
            if otherwise.text == "false":
                return binary(condition, "&&", then).as_bool()
            if then.text == "true":
                return binary(condition, "||", otherwise).as_bool()
            return conditional(condition, then, otherwise).as_bool()
        if isinstance(select.type, IntType):
            return self.integers.select(condition, then, otherwise, select.type)
        return conditional(condition, then, otherwise)

    def _integer(self, name: str, operands: list[Code], type: IntType, updates: bool) -> Code:
        integers, first, last = self.integers, operands[0], operands[-1]
        if type == BOOL and name in _LOGIC:
            first, last = integers.truth(first), integers.truth(last)
            if name == "xor":
                return integers.compare(first, "!=", last, BOOL)
            return binary(first, _LOGIC[name], last).as_bool()
        if name in _RING:
            return integers.ring(first, _RING[name], last, type, keep_left=updates)
        if name in _COMPARISONS:
            return integers.compare(first, _COMPARISONS[name], last, type)
        match name:
            case "div" | "rem":
                return integers.divide(name, first, last, type)
            case "min" | "max":
                return integers.extremum(name, first, last, type)
            case "shl" | "shr":
                return (integers.shift_left if name == "shl" else integers.shift_right)(first, last, type)
            case "neg" | "not" | "abs":
                method = {"neg": integers.negate, "not": integers.invert, "abs": integers.absolute}[name]
                return method(first, type)
        return integers.count(name, first, type)

    def _float(self, name: str, operands: list[Code], type: FloatType) -> Code:
        if is_half(type):
            # With over twice the precision, the first of the two roundings cannot change the second.
            if name == "fma" and type == BF16:
                raise Refusal(
                    "C and C++ have no exact fused multiply-add for bf16",
                    self.position,
                    "extend the operands to f32, or multiply and add in two steps",
                )
            wide = F64 if name == "fma" else F32
            code = self._float(name, [self._convert(operand, type, wide) for operand in operands], wide)
            return code if name in _COMPARISONS else self._convert(code, wide, type)
        if name in _COMPARISONS:
            return binary(operands[0], _COMPARISONS[name], operands[1]).as_bool()
        if name in _FLOAT_OPERATORS:
            return binary(operands[0], _FLOAT_OPERATORS[name], operands[1])
        match name:
            case "neg":
                return unary("-", operands[0])
            case "min" | "max" | "minnum" | "maxnum":
                return call(self._support.extremum(name, type), *operands)
            case "rsqrt":
                return binary(self._constant(Const.of(1, type)), "/", self._float("sqrt", operands, type))
        return self._support.math(_FLOAT_FUNCTIONS.get(name, name), type, *operands)

    def _convert(self, code: Code, source: IntType | FloatType, target: IntType | FloatType) -> Code:
        support = self._support
        if source == target:
            return code
        if isinstance(source, IntType):
            if isinstance(target, IntType):
                return self.integers.convert(code, source, target)
            return self._to_float(self.integers.exact(code, source), source, target)
        if is_half(source):
            return self._convert(call(support.from_half(source), code), F32, target)
        if isinstance(target, IntType):
            text = call(support.to_integer(target, source), code).text
            result = self.integers.variable(text, support.language.carrier(target))
            return replace(result, range=(target.lowest, target.highest))
        if is_half(target):
            return call(support.to_half(target, source), code)
        return unary(f"({support.spell(target)})", code)

    def _to_float(self, code: Code, source: IntType, target: FloatType) -> Code:
        if is_half(target):  # through a float that holds the value, or enough of it to round once
            if code.fits(IntType(F32.fraction + 2)):
                return self._convert(self._to_float(code, source, F32), F32, target)
            if code.fits(IntType(F64.fraction + 2)):
                return self._convert(self._to_float(code, source, F64), F64, target)
            wide = call(self._support.from_integer(F64, source, F64.fraction + 1), code)
            return self._convert(wide, F64, target)
        if source.width > 64:
            return call(self._support.from_integer(target, source, 64), code)
        return unary(f"({self._support.spell(target)})", self.integers.native(code))

    def _bitcast(self, code: Code, source: IntType | FloatType, target: IntType | FloatType) -> Code:
        if source == target:
            return code
        if isinstance(source, FloatType):
            bits = IntType(source.width, signed=False)
            if is_half(source):
                code = self.integers.variable(code.text, bits, code.precedence)
            else:
                code = self.integers.variable(call(self._support.bits(source), code).text, bits)
            source = bits
        if isinstance(target, IntType):
            return self.integers.convert(code, source, target)
        if is_half(target):
            return self.integers.exact(code, _U16)
        return call(self._support.from_bits(target), self.integers.stored(code, IntType(target.width, False)))
