"""Raises integer operations to affine form by C's rules, knowing the loops and conditions around them.

`int` and `long` are taken not to overflow, as that is undefined, unless counters plainly take them that far.
An IndexValue of `unsigned` or `unsigned long` may
wrap, which is harmless in sums and products; any other use needs a proof that it does not. One of any
other type is made only with such a proof.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from hlsfuse.frontends.c.products import Products
from hlsfuse.frontends.raising import Raiser
from hlsfuse.ir.affine import TRUE, Affine, Condition, constraint, junction
from hlsfuse.ir.intervals import interval
from hlsfuse.ir.operations import COMPARISONS
from hlsfuse.ir.program import Const, Expr, Holds, IndexValue
from hlsfuse.ir.relations import Relation, TooHard, where
from hlsfuse.ir.types import I32, I64, IntType, Type

_NEVER_OVERFLOW = (I32, I64)
_MODULAR = (IntType(32, signed=False), IntType(64, signed=False))
_PRODUCT_RANGE = -(1 << 40), 1 << 40
_MODEST = 1 << 24  # a greater range is that of a type, or of a loop whose end is still sought
_ORDINARY_SIZE = 1024  # a wrap is assumed away only if it takes a size beyond this


def between(value: Affine, low: int, high: int) -> Condition:
    return junction("and", (constraint(value - low), constraint(-value + high)))


def fitting(value: Affine, type: IntType) -> Condition:
    return between(value, max(type.lowest, I64.lowest), min(type.highest, I64.highest))


class ScopedRaiser(Raiser):
    def __init__(self) -> None:
        super().__init__()
        self.products = Products()
        self.assumed: list[Condition] = []  # of the size parameters
        self._facts: list[Condition] = []
        self._doubts: list[Condition] | None = None

    @property
    def facts(self) -> Condition:
        """What holds of the counters and sizes wherever this code is reached."""
        return junction("and", self._facts)

    @contextmanager
    def given(self, fact: Condition | None) -> Iterator[None]:
        self._facts.append(fact or TRUE)
        try:
            yield
        finally:
            self._facts.pop()

    @contextmanager
    def trusting(self) -> Iterator[list[Condition]]:
        """Take values not to wrap, and gather the conditions for that, which the caller must secure."""
        outer, self._doubts = self._doubts, []
        try:
            yield self._doubts
        finally:
            self._doubts = outer

    def proves(self, goal: Condition) -> bool:
        try:
            return goal == TRUE or not self._sizes_where(goal.negated())
        except TooHard:
            return False

    def secure(self, goal: Condition, only_if_huge: bool = False) -> bool:
        """Prove the goal, or assume of the sizes what makes it hold, if this code can still run then."""
        if self.proves(goal):
            return True
        try:
            failing, reached = self._sizes_where(goal.negated()), self._sizes_where(TRUE)
            ordinary = [between(Affine.of(size), 0, _ORDINARY_SIZE) for size in self.products.sizes]
            if not reached - failing or (only_if_huge and failing & where((), junction("and", ordinary))):
                return False
            possible = where((), self._limits(self.products.sizes))
            self.assumed.append((possible - failing).condition(possible, ()))
        except TooHard:
            return False
        return True

    def unwrapped(self, expr: Expr) -> Affine | None:
        """The value but for a multiple of its type's modulus. As an index in bounds, it is exact."""
        return super().affine(expr)

    def affine(self, expr: Expr) -> Affine | None:
        value = self.unwrapped(expr)
        if value is None or not isinstance(expr, IndexValue) or expr.type not in _MODULAR:
            return value
        assert isinstance(expr.type, IntType)
        return value if self._fits(value, expr.type) else None

    def is_within(self, expr: Expr, low: int, high: int) -> bool:
        value = self.unwrapped(expr)
        return value is not None and super()._is_within(value, low, high)

    def multiply(self, a: Affine, b: Affine) -> Affine | None:
        product = self.products.multiply(a, b)
        self.ranges.update(dict.fromkeys(self.products.monomials, _PRODUCT_RANGE))
        return product

    def operation(self, name: str, operands: Sequence[Expr], type: Type) -> Expr | None:
        values = [value for operand in operands if (value := self.unwrapped(operand)) is not None]
        if not isinstance(type, IntType) or len(values) < len(operands):
            return None
        a, b = values[0], values[-1]
        has_product = any(map(self.products.occur_in, values))
        if name == "convert" and type.width > 1:
            if type.width > operands[0].type.width and self.affine(operands[0]) is None:
                return None
            is_kept = type in _MODULAR or (type in _NEVER_OVERFLOW and has_product) or self._fits(a, type)
            return self.typed(a, type) if is_kept else None
        if name in ("add", "sub", "neg", "mul") and (type in _NEVER_OVERFLOW or type in _MODULAR):
            value = self.multiply(a, b) if name == "mul" else self._arithmetic(name, a, b, type.width)
            if name == "mul" and value:
                self.products.pitches.update(
                    s for (atom, sizes), _ in self.products.terms(value) if atom for s in sizes
                )
            return None if value is None else self._wrap(value, type)
        if has_product and name in COMPARISONS and self._doubts is not None:  # a loop's bound
            return self._comparison(name, a, b)
        return None if has_product else super().operation(name, operands, type)

    def select(self, test: Expr, then: Expr, otherwise: Expr) -> Expr | None:
        values = [value for arm in (then, otherwise) if (value := self.unwrapped(arm))]
        return None if any(map(self.products.occur_in, values)) else super().select(test, then, otherwise)

    def typed(self, value: Affine, type: Type) -> Expr:
        """For a value that the caller knows to be one of the type."""
        return IndexValue(value, type) if value.terms else Const.of(value.constant, type)

    def _wrap(self, value: Affine, type: IntType) -> Expr | None:
        if type not in _NEVER_OVERFLOW and type not in _MODULAR:
            return super()._wrap(value, type)
        if type == I32 and self._overflows(value):
            return None
        raised = super()._wrap(value, I64)  # which also limits the expression's size
        return raised and self.typed(value, type)

    def _overflows(self, value: Affine) -> bool:
        """As `i * 1103515245` does: data, which wraps, and no index."""
        ranges = [self.ranges[name] for name in value.variables]
        if not ranges or any(max(-low, high) > _MODEST for low, high in ranges):
            return False
        return not self._is_within(value, I32.lowest, I32.highest)

    def _by_constant(self, name: str, a: Affine, k: int, width: int) -> Affine | None:
        value = super()._by_constant(name, a, k, width)
        # A left shift may wrap even if it is signed, as it does in ap_int<32>.
        is_wrong = name == "shl" and value and width >= 32 and not self._fits(value, IntType(width))
        return None if is_wrong else value

    def _fits(self, value: Affine, type: IntType) -> bool:
        low, high = interval(value, self.ranges)
        if type.lowest <= low and high <= min(type.highest, I64.highest):
            return True
        if self.products.occur_in(value):
            return self._doubts is not None and type.width >= 32
        goal = fitting(value, type)
        if self._doubts is not None and type.width >= 32:
            self._doubts.append(goal)
            return True
        return self.secure(goal, only_if_huge=True) if type.width >= 32 else self.proves(goal)

    def _is_within(self, value: Affine, low: int, high: int) -> bool:
        return super()._is_within(value, low, high) or self.proves(between(value, low, high))

    def _limits(self, names: set[str]) -> Condition:
        ranges = (between(Affine.of(name), *self.ranges[name]) for name in sorted(names))
        return junction("and", (*ranges, *self.assumed))

    def _sizes_where(self, condition: Condition) -> Relation:
        """The sizes for which this code is reached with the condition true."""
        known = junction("and", (*self._facts, condition))
        names = set(known.variables) | self.products.sizes
        counters = tuple(sorted(names - self.products.sizes))
        return where(counters, junction("and", (known, self._limits(names)))).prefix(0)


def is_affine(value: Expr) -> bool:
    return isinstance(value, Const | IndexValue | Holds)
