"""Affine expressions as hardware: counters, shifts and adders, with no multiplier and no divider."""

from collections.abc import Callable, Hashable, Mapping
from typing import Literal

from hlsfuse.hardware.graph import Counter, Induction, Node
from hlsfuse.hardware.operators.numbers import signed_digits
from hlsfuse.hardware.values import Values
from hlsfuse.hardware.widths import narrowest
from hlsfuse.ir.affine import Affine, Atom, Choice, Condition, Constraint, Division, Extremum

_FEW_QUOTIENTS = 4  # up to here, comparisons find a quotient
_Part = Literal["floordiv", "mod"]


class Indices:
    def __init__(self, values: Values, counters: Mapping[str, Counter], size: Callable[[str], Node]) -> None:
        self._values, self._counters, self._size = values, counters, size
        self._made: dict[Hashable, Node] = {}

    def value(self, affine: Affine) -> Node:
        if affine not in self._made:
            total = self._values.number(0)
            for atom, scale in sorted(affine.terms, key=lambda term: term[1] < 0):
                total = self._values.exact("add" if scale > 0 else "sub", total, self._term(atom, abs(scale)))
            total.meaning = total.meaning or Affine(affine.terms)
            self._made[affine] = total = self._plus(total, affine.constant)
            total.meaning = total.meaning or affine
        return self._made[affine]

    def truth(self, condition: Condition) -> Node:
        if condition not in self._made:
            if isinstance(condition, Constraint):
                left, relation, right = condition.sides()
                name = {">=": "ge", "<": "lt", "==": "eq", "!=": "ne"}[relation]
                truth = self._values.exact(name, self.value(left), self.value(right))
            else:
                truth = self._values.number(int(condition.kind == "and"))
                for part in condition.parts:
                    truth = self._values.exact(condition.kind, truth, self.truth(part))
            self._made[condition], truth.meaning = truth, truth.meaning or condition
        return self._made[condition]

    def times(self, value: Node, factor: int) -> Node:
        """By shifts and adders, for a positive factor."""
        total = self._values.number(0)
        for power, is_subtracted in reversed(signed_digits(factor)):
            shifted = self._values.exact("shl", value, self._values.number(power))
            total = self._values.exact("sub" if is_subtracted else "add", total, shifted)
        return total

    def _plus(self, value: Node, constant: int) -> Node:
        return self._values.exact("add" if constant > 0 else "sub", value, self._values.number(abs(constant)))

    def _term(self, atom: Atom, scale: int) -> Node:
        if isinstance(atom, str) and atom in self._counters and scale.bit_count() > 1:
            return self._induction(self._counters[atom], scale)
        return self.times(self._atom(atom), scale)

    def _atom(self, atom: Atom) -> Node:
        match atom:
            case str():
                return self._induction(self._counters[atom]) if atom in self._counters else self._size(atom)
            case Division(part, dividend, divisor):
                return self._division(part, dividend, divisor)
            case Extremum(kind, operands):
                best, *others = map(self.value, operands)
                for other in others:
                    best = self._values.exact(kind, best, other)
                return best
            case Choice(condition, then, otherwise):
                return self._values.select(self.truth(condition), self.value(then), self.value(otherwise))

    def _induction(
        self, counter: Counter, scale: int = 1, offset: int = 0, divisor: int = 1, part: _Part = "floordiv"
    ) -> Node:
        low, high = sorted(scale * end + offset for end in (counter.first, counter.highest))
        if part == "floordiv":
            low, high = low // divisor, high // divisor
        elif low == high or scale % divisor == 0:
            low = high = low % divisor
        else:
            low, high = 0, divisor - 1
        if low == high:
            return self._values.number(low)
        made = Induction(
            narrowest((low, high)),
            (low, high),
            counter=counter,
            scale=scale,
            offset=offset,
            divisor=divisor,
            part=part,
        )
        return self._made.setdefault((counter, scale, offset, divisor, part), made)

    def _division(self, part: _Part, dividend: Affine, divisor: int) -> Node:
        """Each counter in the dividend keeps a quotient and a remainder of its own, which are added up."""
        terms = dividend.terms
        counted = [(self._counters[v], c) for v, c in terms if isinstance(v, str) and v in self._counters]
        if divisor.bit_count() == 1 or len(counted) < len(terms):
            return self.divided(part, self.value(dividend), divisor)
        if len(counted) == 1:
            return self._induction(*counted[0], dividend.constant, divisor, part)
        remainders = quotients = self._values.number(0)
        for counter, scale in counted:
            remainder = self._induction(counter, scale, 0, divisor, "mod")
            remainders = self._values.exact("add", remainders, remainder)
            quotients = self._values.exact("add", quotients, self._induction(counter, scale, 0, divisor))
        result = self.divided(part, self._plus(remainders, dividend.constant % divisor), divisor)
        if part == "mod":
            return result
        return self._plus(self._values.exact("add", quotients, result), dividend.constant // divisor)

    def divided(self, part: _Part, value: Node, divisor: int) -> Node:
        exact, number = self._values.exact, self._values.number
        if divisor.bit_count() == 1:
            if part == "mod":
                return exact("and", value, number(divisor - 1))
            return exact("shr", value, number(divisor.bit_length() - 1))
        assert value.bounds
        least, most = (end // divisor for end in value.bounds)
        largest = value.bounds[1] - least * divisor
        value = self._plus(value, -least * divisor)
        if most - least < _FEW_QUOTIENTS:
            quotient, remainder = number(0), value
            for count in range(1, most - least + 1):
                reached = exact("ge", value, number(count * divisor))
                quotient = self._values.select(reached, number(count), quotient)
                remainder = self._values.select(reached, self._plus(value, -count * divisor), remainder)
        else:
            # The shortest reciprocal, rounded up, whose error cannot reach the next integer.
            shift = 0
            while -(1 << shift) % divisor * largest >= 1 << shift:
                shift += 1
            quotient = exact("shr", self.times(value, -(-(1 << shift) // divisor)), number(shift))
            remainder = exact("sub", value, self.times(quotient, divisor))
        if part == "mod":
            return exact("and", remainder, number((1 << divisor.bit_length()) - 1))
        return self._plus(quotient, least)
