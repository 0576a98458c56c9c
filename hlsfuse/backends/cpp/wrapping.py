"""One operation as a small function of its own: to hold a pragma, or to name the values that it reuses."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING

from hlsfuse.backends.cpp.support import Support
from hlsfuse.backends.cpp.syntax import Code, call, folded
from hlsfuse.backends.names import Names
from hlsfuse.ir.program import Access, Const, Expr, Op, Select
from hlsfuse.ir.traversal import operands
from hlsfuse.ir.types import IntType

if TYPE_CHECKING:
    from hlsfuse.backends.cpp.expressions import Expressions


class Wrapper:
    """`op` is the operation on the function's parameters, and `lines` is its body so far."""

    def __init__(self, op: Op, caller: Expressions, support: Support, keeps_constants: bool = False) -> None:
        self._caller, self._support, self.expressions = caller, support, caller.in_another_function()
        self._passed = {
            name: operand
            for name, operand in zip("abc", op.operands, strict=False)
            if not (keeps_constants and isinstance(operand, Const) and operand.bits < 1 << 64)
        }
        inner = (
            self._bind(name, operand) if name in self._passed else operand
            for name, operand in zip("abc", op.operands, strict=False)
        )
        self.op = replace(op, operands=tuple(inner))
        self.lines: list[str] = []

    def with_temporaries(self, value: Expr) -> Expr:
        """`value` after lines that work out, once each, the parts that it has more than once."""
        repeated, done = reused(value), dict[int, Expr]()

        def visit(expr: Expr) -> Expr:
            if (key := id(expr)) not in done:
                match expr:
                    case Op():
                        expr = replace(expr, operands=tuple(map(visit, expr.operands)))
                    case Select(condition, then, otherwise, type):
                        expr = Select(visit(condition), visit(then), visit(otherwise), type)
                done[key] = self._temporary(expr) if key in repeated else expr
            return done[key]

        return visit(value)

    def call(self, *traits: object) -> Code:
        """Defines the function. `traits` set its name apart from others of this operation and these types."""
        spell, op = self._support.spell, self.op
        words = [op.name, *dict.fromkeys(each.type for each in op.operands), *traits]
        name = "hlsfuse_" + Names().fresh(" ".join(str(w).replace("-", "m") for w in words if w is not None))
        parameters = ", ".join(f"{spell(operand.type)} {own}" for own, operand in self._passed.items())
        body = "".join(f"    {line}\n" for line in self.lines)
        self._support.verbatim(name, f"static inline {spell(op.type)} {name}({parameters}) {{\n{body}}}")
        return self._caller.variable(
            call(name, *map(self._caller.stored, self._passed.values())).text, op.type
        )

    def add(self, statement: str) -> None:
        self.lines += folded(statement)

    def _temporary(self, value: Expr) -> Access:
        name, code = f"t{len(self.expressions.symbols) - len(self._passed)}", self.expressions.stored(value)
        self.add(f"const {self._support.spell(value.type)} {name} = {code};")
        held, symbols = self._bind(name, value), self.expressions.symbols
        if isinstance(value.type, IntType) and code.fits(value.type):
            symbols[held.buffer] = replace(symbols[held.buffer], range=code.range)
        return held

    def _bind(self, name: str, like: Expr) -> Access:
        self.expressions.symbols[name] = self.expressions.variable(name, like.type)
        return Access(name, (), like.type)


def reused(value: Expr) -> set[int]:
    """The ids of the operations that it reaches by more than one path. As a tree, it may be vast."""
    uses, waiting = Counter[int](), [value]
    while waiting:
        if isinstance(expr := waiting.pop(), Op | Select):
            uses[id(expr)] += 1
            waiting += operands(expr) if uses[id(expr)] == 1 else ()
    return {key for key, count in uses.items() if count > 1}
