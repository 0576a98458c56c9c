"""C expressions as text, with the parentheses that precedence and GCC's -Wparentheses ask for."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from hlsfuse.ir.intervals import Interval
from hlsfuse.ir.types import I32, IntType

PRIMARY, UNARY, ADDITIVE, CONDITIONAL = 12, 11, 9, 0
_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {symbol: level for level, symbols in enumerate(_LEVELS, 1) for symbol in symbols.split()}
_WIDTH = 110


@dataclass(frozen=True, slots=True)
class Code:
    """An expression. An integer one knows its type and the values that it can have, as C sees them.

    That value equals the IR's modulo 2 ** width. It is narrowed only where the rest would show.
    """

    text: str
    precedence: int = PRIMARY
    type: IntType = I32  # after C's promotion
    range: Interval = (0, 0)
    # "ap" is an ap_int or ap_uint of just `type`; "grown" is one of at most that width.
    kind: Literal["plain", "literal", "bool", "ap", "grown"] = "plain"
    parts: tuple[Code, str, Code] | None = None  # of a binary operator

    def __str__(self) -> str:
        return self.text

    @property
    def is_ap(self) -> bool:
        return self.kind in ("ap", "grown")

    def fits(self, type: IntType) -> bool:
        return holds(type, self.range)

    def within(self, precedence: int) -> str:
        return self.text if self.precedence >= precedence else f"({self.text})"

    def valued(self, type: IntType, range: Interval) -> Code:
        return replace(self, type=type, range=range)

    def as_bool(self) -> Code:
        return replace(self, type=I32, range=(0, 1), kind="bool")


def span(type: IntType) -> Interval:
    return type.lowest, type.highest


def holds(type: IntType, range: Interval) -> bool:
    return type.lowest <= range[0] and range[1] <= type.highest


def call(function: str, *arguments: Code) -> Code:
    return Code(f"{function}({', '.join(map(str, arguments))})")


def unary(symbol: str, operand: Code) -> Code:
    doubled = symbol == "-" and operand.text.startswith("-")
    return Code(symbol + operand.within(PRIMARY if doubled else UNARY), UNARY)


def binary(left: Code, symbol: str, right: Code, is_associative: bool = False) -> Code:
    level = _PRECEDENCE[symbol]
    first, second = level, level + 1
    chained = left.parts is not None and left.parts[1] == symbol
    if symbol in ("|", "^", "&", "<<", ">>"):
        first, second = level if chained else UNARY, UNARY
    elif symbol == "||":
        first, second = level if chained else _PRECEDENCE["=="], _PRECEDENCE["=="]
    elif level in (_PRECEDENCE["=="], _PRECEDENCE["<"]):
        first, second = PRIMARY if left.text.startswith("!") else ADDITIVE, ADDITIVE
    if (is_associative or symbol in ("&&", "||")) and right.parts and right.parts[1] == symbol:
        second = level
    return Code(f"{left.within(first)} {symbol} {right.within(second)}", level, parts=(left, symbol, right))


def conditional(condition: Code, then: Code, otherwise: Code) -> Code:
    test = condition.within(1 if condition.kind == "bool" else UNARY)
    return Code(f"{test} ? {then.within(1)} : {otherwise}", CONDITIONAL)


def folded(line: str) -> list[str]:
    """A long line of code, broken after its loosest operators and commas."""
    indent = " " * (len(line) - len(line.lstrip()) + 8)
    lines = []
    while len(line) > _WIDTH:
        depth, templates, breaks = 0, 0, []
        for at, character in enumerate(line[:_WIDTH]):
            depth += (character in "([") - (character in ")]")
            # An operator stands between spaces, and a template's arguments follow its name at once.
            templates += (character == "<" and line[at - 1].isalnum()) - (character == ">" and templates > 0)
            if character == " " and at > len(indent) + 24 and not templates:
                symbol = line[:at].rpartition(" ")[2]
                if symbol.endswith(",") or symbol in ("?", ":") or symbol in _PRECEDENCE:
                    breaks.append((depth, _PRECEDENCE.get(symbol, 0), -at))
        if not breaks:
            break
        at = -min(breaks)[2]
        lines.append(line[:at])
        line = indent + line[at + 1 :]
    return [*lines, line]
