"""Quasi-affine expressions and conditions over loop variables and size parameters.

They are unbounded integers and never wrap. Build them with the operators and functions here, which
keep one canonical form, so that equal expressions usually compare equal.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Division:
    """Floored division by a positive constant, or its remainder, which is never negative."""

    kind: Literal["floordiv", "mod"]
    dividend: Affine
    divisor: int

    def __str__(self) -> str:
        dividend = self.dividend.as_variable or f"({self.dividend})"
        return f"{dividend} {self.kind} {self.divisor}"


@dataclass(frozen=True, slots=True)
class Extremum:
    kind: Literal["min", "max"]
    operands: tuple[Affine, ...]

    def __str__(self) -> str:
        return f"{self.kind}({', '.join(map(str, self.operands))})"


@dataclass(frozen=True, slots=True)
class Choice:
    condition: Condition
    then: Affine
    otherwise: Affine

    def __str__(self) -> str:
        return f"({self.then} if {self.condition} else {self.otherwise})"


Atom = str | Division | Extremum | Choice


@dataclass(frozen=True, slots=True)
class Affine:
    """A sum of atoms, each with a non-zero coefficient, and a constant. A `str` atom is a variable."""

    terms: tuple[tuple[Atom, int], ...] = ()
    constant: int = 0

    @staticmethod
    def of(value: Affine | Atom | int) -> Affine:
        if isinstance(value, Affine):
            return value
        return Affine((), value) if isinstance(value, int) else Affine(((value, 1),))

    @staticmethod
    def sum(terms: Iterable[tuple[Atom, int]], constant: int = 0) -> Affine:
        merged: dict[Atom, int] = {}
        for atom, coefficient in terms:
            merged[atom] = merged.get(atom, 0) + coefficient
        kept = [term for term in merged.items() if term[1]]
        if len(kept) > 1:
            kept.sort(key=lambda term: (not isinstance(term[0], str), str(term[0])))
        return Affine(tuple(kept), constant)

    @property
    def as_variable(self) -> str | None:
        if len(self.terms) == 1 and not self.constant:
            atom, coefficient = self.terms[0]
            if coefficient == 1 and isinstance(atom, str):
                return atom
        return None

    @property
    def variables(self) -> frozenset[str]:
        found: set[str] = set()
        for atom, _ in self.terms:
            match atom:
                case str():
                    found.add(atom)
                case Division():
                    found |= atom.dividend.variables
                case Extremum():
                    found.update(*(operand.variables for operand in atom.operands))
                case Choice():
                    found |= atom.condition.variables | atom.then.variables | atom.otherwise.variables
        return frozenset(found)

    def __add__(self, other: Affine | int) -> Affine:
        if isinstance(other, int):
            return Affine(self.terms, self.constant + other)
        return Affine.sum(self.terms + other.terms, self.constant + other.constant)

    def __sub__(self, other: Affine | int) -> Affine:
        return self + -other

    def __neg__(self) -> Affine:
        return self * -1

    def __mul__(self, factor: int) -> Affine:
        if factor == 0:
            return Affine()
        return Affine(tuple((atom, c * factor) for atom, c in self.terms), self.constant * factor)

    def __floordiv__(self, divisor: int) -> Affine:
        whole = tuple((atom, c // divisor) for atom, c in self.terms if c % divisor == 0)
        rest = tuple(term for term in self.terms if term[1] % divisor)
        if not rest:
            return Affine(whole, self.constant // divisor)
        common = math.gcd(divisor, *(c for _, c in rest))
        dividend = Affine(tuple((atom, c // common) for atom, c in rest), self.constant // common)
        return Affine.sum((*whole, (Division("floordiv", dividend, divisor // common), 1)))

    def __mod__(self, divisor: int) -> Affine:
        rest = Affine(tuple(term for term in self.terms if term[1] % divisor), self.constant % divisor)
        return Affine.of(Division("mod", rest, divisor)) if rest.terms else rest

    def ceildiv(self, divisor: int) -> Affine:
        return (self + (divisor - 1)) // divisor

    def substitute(self, values: Mapping[str, Affine]) -> Affine:
        """Replace variables, all at once. Those that `values` leaves out stay."""
        terms: list[tuple[Atom, int]] = []
        constant = self.constant
        for atom, coefficient in self.terms:
            value = _substitute_atom(atom, values)
            terms += [(inner, c * coefficient) for inner, c in value.terms]
            constant += value.constant * coefficient
        return Affine.sum(terms, constant)

    def evaluate(self, values: Mapping[str, int]) -> int:
        total = self.constant
        for atom, coefficient in self.terms:
            total += (values[atom] if isinstance(atom, str) else _evaluate_atom(atom, values)) * coefficient
        return total

    def __str__(self) -> str:
        parts = []
        for atom, c in sorted(self.terms, key=lambda term: term[1] < 0):
            alone = len(self.terms) == 1 and c == 1 and not self.constant
            text = f"({atom})" if isinstance(atom, Division) and not alone else str(atom)
            parts.append((c < 0, text if abs(c) == 1 else f"{abs(c)} * {text}"))
        if self.constant or not parts:
            leads = self.constant > 0 and all(negative for negative, _ in parts)
            parts.insert(0 if leads else len(parts), (self.constant < 0, str(abs(self.constant))))
        first = "-" * parts[0][0] + parts[0][1]
        return first + "".join(f" {'-' if negative else '+'} {text}" for negative, text in parts[1:])


def _substitute_atom(atom: Atom, values: Mapping[str, Affine]) -> Affine:
    match atom:
        case str():
            return values.get(atom) or Affine.of(atom)
        case Division(kind, dividend, divisor):
            inner = dividend.substitute(values)
            return inner % divisor if kind == "mod" else inner // divisor
        case Extremum(kind, operands):
            return extremum(kind, (operand.substitute(values) for operand in operands))
        case Choice(condition, then, otherwise):
            return choice(condition.substitute(values), then.substitute(values), otherwise.substitute(values))


def _evaluate_atom(atom: Division | Extremum | Choice, values: Mapping[str, int]) -> int:
    match atom:
        case Division(kind, dividend, divisor):
            return divmod(dividend.evaluate(values), divisor)[kind == "mod"]
        case Extremum(kind, operands):
            return (min if kind == "min" else max)(operand.evaluate(values) for operand in operands)
        case Choice(condition, then, otherwise):
            return (then if condition.evaluate(values) else otherwise).evaluate(values)


def extremum(kind: Literal["min", "max"], operands: Iterable[Affine]) -> Affine:
    """The least or greatest operand. Of those that differ only by a constant, one is kept."""
    pick = min if kind == "min" else max
    best: dict[tuple[tuple[Atom, int], ...], int] = {}
    for operand in operands:
        for part in extremum_operands(kind, operand):
            best[part.terms] = pick(best.get(part.terms, part.constant), part.constant)
    kept = sorted((Affine(*item) for item in best.items()), key=lambda part: (not part.terms, str(part)))
    return kept[0] if len(kept) == 1 else Affine.of(Extremum(kind, tuple(kept)))


def extremum_operands(kind: Literal["min", "max"], value: Affine) -> tuple[Affine, ...]:
    """The expressions of which `value` is the least or greatest: itself, if it is no such extremum."""
    match value.terms:
        case ((Extremum(inner, operands), 1),) if inner == kind:
            return tuple(operand + value.constant for operand in operands)
    return (value,)


def choice(condition: Condition, then: Affine, otherwise: Affine) -> Affine:
    if condition == TRUE or then == otherwise:
        return then
    return otherwise if condition == FALSE else Affine.of(Choice(condition, then, otherwise))


@dataclass(frozen=True, slots=True)
class Constraint:
    """Compares an expression with zero."""

    value: Affine
    relation: Literal[">=", "==", "!="]

    @property
    def variables(self) -> frozenset[str]:
        return self.value.variables

    def substitute(self, values: Mapping[str, Affine]) -> Condition:
        return constraint(self.value.substitute(values), self.relation)

    def evaluate(self, values: Mapping[str, int]) -> bool:
        value = self.value.evaluate(values)
        return value >= 0 if self.relation == ">=" else (value == 0) == (self.relation == "==")

    def negated(self) -> Condition:
        if self.relation == ">=":
            return Constraint(-self.value - 1, ">=")
        return Constraint(self.value, "!=" if self.relation == "==" else "==")

    def sides(self) -> tuple[Affine, str, Affine]:
        """The comparison as a person writes it: `i < 17` for `16 - i >= 0`."""
        above = Affine(tuple(term for term in self.value.terms if term[1] > 0))
        below = above - self.value
        if above.terms:
            return above, self.relation, below
        if self.relation == ">=":
            return Affine(below.terms), "<", Affine.of(1 - below.constant)
        return Affine(below.terms), self.relation, Affine.of(-below.constant)

    def __str__(self) -> str:
        return " ".join(map(str, self.sides()))


@dataclass(frozen=True, slots=True)
class Junction:
    kind: Literal["and", "or"]
    parts: tuple[Condition, ...]

    @property
    def variables(self) -> frozenset[str]:
        return frozenset[str]().union(*(part.variables for part in self.parts))

    def substitute(self, values: Mapping[str, Affine]) -> Condition:
        return junction(self.kind, (part.substitute(values) for part in self.parts))

    def evaluate(self, values: Mapping[str, int]) -> bool:
        return (all if self.kind == "and" else any)(part.evaluate(values) for part in self.parts)

    def negated(self) -> Condition:
        return junction("or" if self.kind == "and" else "and", (part.negated() for part in self.parts))

    def __str__(self) -> str:
        parts = (f"({part})" if isinstance(part, Junction) else str(part) for part in self.parts)
        return f" {self.kind} ".join(parts) or ("true" if self.kind == "and" else "false")


Condition = Constraint | Junction

TRUE: Condition = Junction("and", ())
FALSE: Condition = Junction("or", ())


def constraint(value: Affine, relation: Literal[">=", "==", "!="] = ">=") -> Condition:
    made = Constraint(value, relation)
    return made if value.terms else TRUE if made.evaluate({}) else FALSE


def junction(kind: Literal["and", "or"], parts: Iterable[Condition]) -> Condition:
    flat: dict[Condition, None] = {}
    for part in parts:
        flat.update(dict.fromkeys(junction_parts(kind, part)))
    deciding = FALSE if kind == "and" else TRUE
    if deciding in flat:
        return deciding
    return next(iter(flat)) if len(flat) == 1 else Junction(kind, tuple(flat))


def junction_parts(kind: Literal["and", "or"], condition: Condition) -> tuple[Condition, ...]:
    return condition.parts if isinstance(condition, Junction) and condition.kind == kind else (condition,)
