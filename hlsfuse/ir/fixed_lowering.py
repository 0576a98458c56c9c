"""Fixed point as integer operations, for every backend that has no `ap_fixed`."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from hlsfuse.errors import Position, Refusal
from hlsfuse.ir.affine import Affine
from hlsfuse.ir.fixed import SHIFTS, common_type
from hlsfuse.ir.operations import COMPARISONS
from hlsfuse.ir.program import (
    Access,
    Assign,
    Body,
    Buffer,
    Const,
    Expr,
    Op,
    Program,
    Role,
    Select,
    Statement,
    While,
)
from hlsfuse.ir.traversal import expressions, fresh_name, operands, statements, with_bodies
from hlsfuse.ir.types import BOOL, F32, F64, I32, FixedType, FloatType, IntType, Type


def has_fixed(program: Program) -> bool:
    return any(isinstance(buffer.type, FixedType) for buffer in program.buffers) or any(
        isinstance(expr.type, FixedType) for expr in expressions(program.body)
    )


def lower_fixed(program: Program) -> Program:
    """The same bits in every buffer. A fixed-point one becomes its `raw` integer type."""
    if not has_fixed(program):
        return program
    lowering = _Lowering(program)
    body = tuple(lowering.body(program.body))
    buffers = (
        replace(buffer, type=buffer.type.raw, declared=None) if isinstance(buffer.type, FixedType) else buffer
        for buffer in program.buffers
    )
    return replace(program, buffers=(*buffers, *lowering.temporaries), body=body)


def on_bits(op: Op, position: Position) -> Expr:
    """One operation, done by integer ones between casts of its operands' and its result's bits."""
    raws = [recast(operand, _raw(operand.type)) for operand in op.operands]
    return recast(_Operations(lambda value: value, position).lowered(op, raws), op.type)


class _Lowering:
    """A value that is needed several times goes into a scalar, or nested casts would multiply."""

    def __init__(self, program: Program) -> None:
        self.temporaries: list[Buffer] = []
        loops = (getattr(statement, "variable", "") for statement in statements(program.body))
        self._taken = {*program.buffer, *loops}
        self._before: list[Assign] = []
        self._position = program.position

    def body(self, body: Body) -> Iterator[Statement]:
        for statement in body:
            before: list[Assign] = []
            self._before, self._position = before, statement.position
            match statement:
                case Assign(target, value, _, guard):
                    guard = guard and self._expr(guard, None)
                    written = target and self._expr(target, guard)
                    assert written is None or isinstance(written, Access)
                    statement = replace(
                        statement, target=written, value=self._expr(value, guard), guard=guard
                    )
                case While(condition):
                    condition = self._expr(condition, None)
                    statement = replace(
                        statement, condition=condition, body=(*self.body(statement.body), *before)
                    )
                case _:
                    statement = with_bodies(statement, lambda inner: tuple(self.body(inner)))
            yield from (*before, statement)

    def _expr(self, expr: Expr, reached: Expr | None) -> Expr:
        """`reached` is the condition under which the kernel evaluates it."""
        type = _raw(expr.type)
        match expr:
            case Access():
                indices = (i if isinstance(i, Affine) else self._expr(i, reached) for i in expr.indices)
                return replace(expr, indices=tuple(indices), type=type)
            case Select(condition, then, otherwise):
                condition = self._expr(condition, reached)
                arms = [
                    self._expr(arm, Select(reached, taken, Const(0, BOOL), BOOL) if reached else taken)
                    for arm, taken in ((then, condition), (otherwise, _op("not", condition)))
                ]
                return Select(condition, arms[0], arms[1], type)
            case Op():
                operations = _Operations(lambda value: self._held(value, reached), self._position)
                return operations.lowered(expr, [self._expr(operand, reached) for operand in expr.operands])
        return replace(expr, type=type)

    def _held(self, value: Expr, reached: Expr | None) -> Expr:
        if not operands(value):
            return value
        self._taken.add(name := fresh_name("unfitted", self._taken))
        self.temporaries.append(Buffer(name, value.type, (), Role.LOCAL, self._position))
        if reached:  # elsewhere its loads may be out of bounds
            value = Select(reached, value, Const(0, value.type), value.type)
        self._before.append(Assign(held := Access(name, (), value.type), value, self._position))
        return held


class _Operations:
    def __init__(self, hold: Callable[[Expr], Expr], position: Position) -> None:
        self._hold, self._position = hold, position

    def lowered(self, op: Op, raws: list[Expr]) -> Expr:
        a, b, result = op.operands[0].type, op.operands[-1].type, _raw(op.type)
        if not isinstance(a, FixedType) and not isinstance(op.type, FixedType):
            return replace(op, operands=tuple(raws))
        if op.name == "bitcast":
            return recast(raws[0], result)
        if op.name == "convert":
            return self._converted(raws[0], a, op.type)
        if op.name in SHIFTS:
            wide = _room(max(a.width, b.width) + 1)
            amount = _to(_to(raws[1], IntType(b.width, signed=False)), wide)
            return _to(_op(op.name, _to(raws[0], wide), amount), result)
        assert isinstance(a, FixedType) and isinstance(b, FixedType)
        both = common_type(a, b)
        shifts = {"mul": (0, 0), "div": (max(b.fraction, 0), 0)}.get(
            op.name, (both.fraction - a.fraction, both.fraction - b.fraction)
        )
        wide = _room(
            max(result.width, a.width + shifts[0], b.width + shifts[1])
            + (not both.signed or a.signed != b.signed)
        )
        value = _op(op.name, *(_scaled(_to(raw, wide), by) for raw, by in zip(raws, shifts, strict=False)))
        return _to(value, result)

    def _converted(self, raw: Expr, source: Type, target: Type) -> Expr:
        if isinstance(source, FloatType):
            assert isinstance(target, FixedType)
            raw, source = self._from_float(raw, source, target)
        elif isinstance(source, IntType):
            source = FixedType(source.width, source.width, source.signed)
        if isinstance(target, FloatType):
            return self._to_float(raw, source, target)
        if isinstance(target, IntType):
            target = FixedType(target.width, target.width, target.signed, "TRN_ZERO")
        dropped = source.fraction - target.fraction
        wide = _room(max(source.width - min(dropped, 0), dropped, target.width) + 2)
        wraps = target.overflow == "WRAP" and not target.saturated
        is_inexact = dropped > 0 and target.rounding != "TRN"
        if target.overflow == "WRAP_SM" or (is_inexact and target.rounding not in ("RND", "RND_MIN_INF")):
            raw = self._hold(raw)
        exact = _to(raw, wide)
        whole = _scaled(_op("add", exact, _bias(exact, dropped, target)) if is_inexact else exact, -dropped)
        spare = target.integer - target.signed - (source.integer - source.signed)
        if wraps or (
            spare >= (is_inexact or target.overflow == "SAT_SYM") and target.signed >= source.signed
        ):
            return _to(whole, target.raw)
        return _to(self._fitted(whole, _scaled(exact, -dropped), target), target.raw)

    def _fitted(self, whole: Expr, floor: Expr, type: FixedType) -> Expr:
        lowest, highest = type.raw.lowest | (type.signed and type.overflow == "SAT_SYM"), type.raw.highest
        if type.overflow in ("SAT", "SAT_SYM"):
            return _op("min", _op("max", whole, lowest), highest)
        whole = adjusted = self._hold(whole)
        fits = _op("and", _op("ge", whole, lowest), _op("le", whole, highest))
        if type.overflow == "SAT_ZERO":
            return _select(fits, whole, 0)
        is_negative, kept = _op("lt", whole, 0), type.width - type.saturated
        if type.overflow == "WRAP_SM":
            if type.saturated:
                flips = _op("eq" if type.saturated > 1 else "ne", _bit(whole, kept), is_negative)
            else:
                flips = _op("ne", _bit(whole, type.width - 1), _bit(floor, type.width))
            adjusted = _select(flips, _op("not", whole), whole)
        below, above = (limit >> kept << kept for limit in (lowest if type.signed else highest, highest))
        top = _select(is_negative, Const.of(below, whole.type), above)
        return _select(fits, whole, _op("or", top, _op("and", adjusted, (1 << kept) - 1)))

    def _from_float(self, value: Expr, source: FloatType, target: FixedType) -> tuple[Expr, FixedType]:
        """A value that rounds and overflows alike: the bits beyond either end are gathered into one each."""
        bits = self._hold(recast(value, IntType(source.width, signed=False)))
        digits, kept, special = source.fraction + 1, target.width + 2, (1 << source.exponent) - 1
        field = self._hold(_to(_op("and", _scaled(bits, -source.fraction), special), I32))
        wide = _room(digits + kept + 1)
        fraction = _to(_op("and", bits, (1 << source.fraction) - 1), wide)
        significand = _select(_op("ne", field, 0), _op("or", fraction, 1 << source.fraction), fraction)
        raised = self._hold(_scaled(significand, kept))
        level = Const.of(source.bias + source.fraction - target.fraction - 1 + kept, I32)
        distance = _op("min", _op("max", _op("sub", level, _op("max", field, 1)), 0), digits + kept)
        distance = self._hold(_to(_select(_op("ne", field, special), distance, 0), wide))
        placed = self._hold(_op("shr", raised, distance))
        sticky = _to(_op("lt", _op("ctz", raised), distance), wide)
        huge = _scaled(_to(_op("ge", placed, 1 << kept), wide), kept + 1)
        middle = _scaled(_op("and", placed, (1 << kept) - 1), 1)
        is_nan = _op("and", _op("eq", field, special), _op("ne", fraction, 0))
        magnitude = self._hold(_select(_op("not", is_nan), _op("or", _op("or", huge, middle), sticky), 0))
        type = FixedType(kept + 3, target.integer + 3)
        return _to(_select(_bit(bits, source.width - 1), _op("neg", magnitude), magnitude), type.raw), type

    def _to_float(self, raw: Expr, source: FixedType, target: FloatType) -> Expr:
        """Rounds once: in the first conversion if scaling is then exact, and else in the last."""
        reach = max(source.width, abs(source.fraction), abs(source.integer))
        for type in (target, F32, F64):
            if reach < type.bias and (type == target or source.width <= type.fraction + 1):
                scaled = _op("mul", _to(raw, type), Const.of(2.0**-source.fraction, type))
                return _to(scaled if source.fraction else _to(raw, type), target)
        raise Refusal(
            f"{source} is too wide to convert to {target}",
            self._position,
            "convert it to a fixed-point type of at most 53 bits first",
        )


def _bias(exact: Expr, dropped: int, type: FixedType) -> Expr:
    """What to add, so that dropping bits rounds by the type's mode."""
    half, is_negative = 1 << dropped - 1, _op("lt", exact, 0)
    if type.rounding in ("RND", "RND_MIN_INF"):
        return Const.of(half - (type.rounding != "RND"), exact.type)
    condition, then, otherwise = {
        "TRN_ZERO": (is_negative, 2 * half - 1, 0),
        "RND_ZERO": (is_negative, half, half - 1),
        "RND_INF": (is_negative, half - 1, half),
        "RND_CONV": (_bit(exact, dropped), half, half - 1),
    }[type.rounding]
    return _select(condition, Const.of(then, exact.type), otherwise)


def _raw(type: Type) -> IntType | FloatType:
    return type.raw if isinstance(type, FixedType) else type


def _room(width: int) -> IntType:
    """One of C's own types where one will do. The hardware keeps only the bits that values need."""
    return IntType(32 if width <= 32 else max(width, 64))


def _op(name: str, first: Expr, *rest: Expr | int) -> Expr:
    others = (Const.of(each, first.type) if isinstance(each, int) else each for each in rest)
    return Op(name, (first, *others), BOOL if name in COMPARISONS else first.type)


def _select(condition: Expr, then: Expr, otherwise: Expr | int) -> Expr:
    return Select(
        condition,
        then,
        Const.of(otherwise, then.type) if isinstance(otherwise, int) else otherwise,
        then.type,
    )


def _to(value: Expr, type: Type) -> Expr:
    if isinstance(value, Const) and isinstance(value.type, IntType):
        return Const.of(value.value, type)
    return value if value.type == type else Op("convert", (value,), type)


def recast(value: Expr, type: Type) -> Expr:
    return value if value.type == type else Op("bitcast", (value,), type)


def _scaled(value: Expr, power: int) -> Expr:
    """Times 2 ** power, rounded down."""
    return _op("shl" if power > 0 else "shr", value, abs(power)) if power else value


def _bit(value: Expr, place: int) -> Expr:
    return _op("ne", _op("and", _scaled(value, -place), 1), 0)
