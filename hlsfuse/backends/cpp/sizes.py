"""Expressions of the size arguments, for code on the host that needs no function of ours."""

from collections.abc import Callable
from functools import reduce

from hlsfuse.ir.affine import Affine, Atom, Choice, Condition, Constraint, Division, Extremum, Junction


def size_text(value: Affine | Atom | Condition, argument: Callable[[str], str]) -> str:
    """As C. `argument` gives each size as a signed integer."""

    def text(part: Affine | Atom | Condition) -> str:
        return size_text(part, argument)

    match value:
        case str():
            return argument(value)
        case Affine(terms, constant):
            return " + ".join([*(f"{factor} * {text(atom)}" for atom, factor in terms), str(constant)])
        case Division(kind, dividend, divisor):
            rest = f"((({text(dividend)}) % {divisor} + {divisor}) % {divisor})"
            return rest if kind == "mod" else f"(({text(dividend)} - {rest}) / {divisor})"
        case Extremum(kind, operands):
            sign = "<" if kind == "min" else ">"
            return reduce(lambda a, b: f"({a} {sign} {b} ? {a} : {b})", map(text, operands))
        case Choice(condition, then, otherwise):
            return f"({text(condition)} ? {text(then)} : {text(otherwise)})"
        case Constraint(left, relation):
            return f"{text(left)} {relation} 0"
        case Junction(kind, parts):
            return f"({(' && ' if kind == 'and' else ' || ').join(map(text, parts)) or int(kind == 'and')})"
