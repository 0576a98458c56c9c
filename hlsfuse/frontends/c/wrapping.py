"""Guesses for a column counter that wraps by hand, `if (++x == W) { x = 0; y++; }`, and for its rows;
and for a counter that goes round, as in `k = (k + 1) % 3` or `side = 1 - side`.

The syntax only suggests them, and `loops.py` proves each by induction.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from hlsfuse.frontends.c.lowering import Lowering
from hlsfuse.frontends.c.nodes import LOOPS, WRAPPERS, Node
from hlsfuse.frontends.c.types import Pointer
from hlsfuse.frontends.c.variables import Variable
from hlsfuse.ir.affine import Affine, choice, constraint, junction
from hlsfuse.ir.program import Access, Const
from hlsfuse.ir.types import IntType

_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")


@dataclass(frozen=True)
class Suspect:
    """A variable that a loop assigns, and compares with a limit or takes modulo a constant."""

    column: int  # declarations go by their keys
    limit: Node | int  # a number is the period of one that goes round
    rows: tuple[int, ...]  # those that step under the comparison


@dataclass(frozen=True)
class Wrap:
    period: Affine
    column: Variable
    starts: dict[Variable, int]  # of the column and of the rows
    is_late: bool  # whether it wraps only at the top of the next row's first iteration
    is_round: bool = False  # the loop stays whole, and the counter may start anywhere in its period

    def values(self, row: Affine, column: Affine) -> dict[Variable, Affine]:
        """At the top of an iteration."""
        if self.is_round:
            return {self.column: (column + self.starts[self.column]) % self.period.constant}
        if self.is_late:
            is_pending = junction("and", (constraint(column, "=="), constraint(row - 1)))
            row, column = choice(is_pending, row - 1, row), choice(is_pending, self.period, column)
        return {v: (column if v == self.column else row) + start for v, start in self.starts.items()}


def suspects(loop: Node) -> list[Suspect]:
    nodes, found = list(_own(loop)), []
    assigned = {key for node in nodes if _symbol(node) == "=" for key in _variables(_operands(node)[0])}
    for node in nodes if assigned else ():
        test = node.children[0].bare if node.kind in ("IF_STMT", "CONDITIONAL_OPERATOR") else node
        if test is not node and _symbol(test) in _COMPARISONS and len(_operands(test)) == 2:
            counter, limit = _operands(test)
            steps = (inner for inner in node.walk() if _symbol(inner) in ("++", "x++", "+="))
            rows = tuple(key for step in steps for key in _variables(_operands(step)[0]))
            found += [Suspect(key, limit, rows) for key in _variables(counter) if key in assigned]
    for node in nodes:
        if _symbol(node) in ("=", "^=") and len(own := _variables(_operands(node)[0])) == 1:
            value = _operands(node)[1]
            if (_symbol(node) == "^=" or {*_variables(value)} == {*own}) and (
                period := _period(node, value.bare)
            ):
                found.append(Suspect(own[0], period, ()))
    return found


def _period(assignment: Node, value: Node) -> int | None:
    symbol, last = _symbol(value), (_operands(value) or [value])[-1].constant
    if symbol in ("%", "&") and isinstance(last, int) and last > 0:
        return last + (symbol == "&")
    is_toggle = (
        _symbol(assignment) == "^=" or symbol in ("!", "^", "-") or value.kind == "CONDITIONAL_OPERATOR"
    )
    return (
        2
        if is_toggle and not any(node.kind == "ARRAY_SUBSCRIPT_EXPR" for node in assignment.walk())
        else None
    )


def guesses(lowering: Lowering, suspect: Suspect) -> Iterator[Wrap]:
    builder, places = lowering.builder, lowering.frame.places
    held = (places[key].storage.content for key in (suspect.column, *suspect.rows) if key in places)
    known = {v: builder.known.get(v) for v in held if isinstance(v, Access) and isinstance(v.type, IntType)}
    starts = {v: int(value.value) for v, value in known.items() if isinstance(value, Const)}
    column = places[suspect.column].storage.content if suspect.column in places else None
    if not isinstance(column, Access) or column not in starts:
        return
    if isinstance(suspect.limit, int):
        if 0 <= starts[column] < suspect.limit:
            yield Wrap(Affine.of(suspect.limit), column, starts, False, True)
        return
    if not (limit := _limit(lowering, suspect.limit)):
        return
    for period, is_late in ((limit + 1, False), (limit, False), (limit, True)):
        if period.terms or period.constant - starts[column] > 1:
            yield Wrap(period - starts[column], column, starts, is_late)


def _limit(lowering: Lowering, node: Node) -> Affine | None:
    if isinstance(node.constant, int):
        return Affine.of(node.constant)
    names = (inner for inner in node.walk() if inner.kind == "DECL_REF_EXPR" and inner.constant is None)
    if not is_plain(node) or not all(
        name.target and name.target.key in lowering.frame.places for name in names
    ):
        return None
    with lowering.builder.aside(), lowering.builder.raiser.trusting():
        value = lowering.builder.raiser.unwrapped(lowering.number(node))
    return value if value and value.variables <= lowering.builder.raiser.products.sizes else None


def is_plain(expression: Node) -> bool:
    """Whether it only compares and adds numbers in variables and constants."""
    return all(
        not isinstance(node.type, Pointer)
        and (
            node.kind in (*WRAPPERS, "DECL_REF_EXPR", "INTEGER_LITERAL")
            or (node.kind == "BINARY_OPERATOR" and node.operator in (*_COMPARISONS, "+", "-", "*"))
        )
        for node in expression.walk()
    )


def _own(node: Node) -> Iterator[Node]:
    """What lies in it, but not in a loop inside it."""
    for child in node.children:
        if child.kind not in LOOPS:
            yield child
            yield from _own(child)


def _symbol(node: Node) -> str | None:
    """Of C's operator, or of an ap type's."""
    if node.kind == "CALL_EXPR":
        return (
            node.name.removeprefix("operator")
            if node.name.startswith("operator") and node.arguments
            else None
        )
    return node.operator if node.kind.endswith(("ARY_OPERATOR", "ASSIGNMENT_OPERATOR")) else None


def _operands(node: Node) -> list[Node]:
    return node.arguments if node.kind == "CALL_EXPR" else node.children


def _variables(node: Node) -> list[int]:
    named = (inner.target for inner in node.walk() if inner.kind == "DECL_REF_EXPR")
    return [target.key for target in named if target and target.kind == "VAR_DECL"]
