"""Small edits of a loop nest that the steps share. None of them asks isl, so they are quick."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from hlsfuse.errors import Position, Refusal
from hlsfuse.ir.affine import TRUE, Affine, Atom, Condition, Division, constraint, junction
from hlsfuse.ir.intervals import Interval, constant_trips, interval, loop_interval
from hlsfuse.ir.program import (
    NO_DIRECTIVES,
    Access,
    Assign,
    Body,
    Directives,
    Expr,
    If,
    IndexValue,
    Loop,
    Program,
    Region,
    Statement,
    While,
)
from hlsfuse.ir.traversal import fresh_name, rewrite_body, statements, substitute, with_bodies

Loops = tuple[Loop, ...]


def placements(body: Body, around: Loops = ()) -> Iterator[tuple[Assign | While, Loops]]:
    """Each assignment and each While, in the order of the text, with the loops around it."""
    for statement in body:
        match statement:
            case Assign() | While():
                yield statement, around
            case If():
                yield from placements(statement.then + statement.otherwise, around)
            case Loop():
                yield from placements(statement.body, (*around, statement))
            case _:
                yield from placements(statement.body, around)


def loops_in(body: Body) -> Iterator[Loop]:
    return (statement for statement in statements(body) if isinstance(statement, Loop))


def path_to(program: Program, loop: Loop) -> Loops:
    """The loops around this one, and then itself."""
    for _, around in placements(program.body):
        for depth, each in enumerate(around):
            if each is loop:
                return around[: depth + 1]
    raise Refusal("the loop is empty")


def replaced(program: Program, changes: Mapping[int, Body]) -> Program:
    """With other statements in place of those that have these ids."""

    def visit(body: Body) -> Body:
        return tuple(
            new for old in body for new in (changes[id(old)] if id(old) in changes else (inside(old),))
        )

    def inside(statement: Statement) -> Statement:
        holds = any(id(each) in changes for each in statements((statement,)))
        return with_bodies(statement, visit) if holds else statement

    return replace(program, body=visit(program.body))


def kept(body: Body, wanted: Callable[[Assign | While], bool]) -> Body:
    """Only the wanted statements, in their loops and conditions."""
    made: list[Statement] = []
    for statement in body:
        if any(wanted(leaf) for leaf, _ in placements((statement,))):
            is_leaf = isinstance(statement, While)
            made.append(statement if is_leaf else with_bodies(statement, lambda inner: kept(inner, wanted)))
    return tuple(made)


def under(condition: Condition, body: Body) -> Body:
    if condition == TRUE or not body:
        return body
    match body:
        case (If(inner, then, ()) as guard,):
            return (replace(guard, condition=junction("and", (condition, inner)), then=then),)
    return (If(condition, body, (), body[0].position),)


def guarded(condition: Condition, body: Body) -> Body:
    """The guard goes to the statements where there is one inner loop, so that the nest can be flattened."""
    if condition == TRUE:
        return body
    if sum(isinstance(statement, Loop) for statement in body) != 1:
        return under(condition, body)
    made: list[Statement] = []
    for _, run in groupby(body, lambda statement: isinstance(statement, Loop)):
        match statements_ := tuple(run):
            case (Loop() as loop,):
                made.append(replace(loop, body=guarded(condition, loop.body)))
            case _:
                made += under(condition, statements_)
    return tuple(made)


def placed(loop: Loop) -> Loop:
    return replace(loop, directives=replace(loop.directives, placed=True))


def trips(loop: Loop) -> Affine:
    return (loop.upper - loop.lower).ceildiv(loop.step)


def within(loop: Loop, value: Affine) -> Condition:
    """Whether a value is between the loop's bounds."""
    return junction("and", (constraint(value - loop.lower), constraint(loop.upper - value - 1)))


def from_zero(loop: Loop) -> Loop:
    """The same loop, counting its trips."""
    if loop.lower == Affine() and loop.step == 1:
        return loop
    body = substitute(loop.body, {loop.variable: loop.lower + Affine.of(loop.variable) * loop.step})
    return replace(loop, lower=Affine(), upper=trips(loop), step=1, body=body)


def new_variable(wanted: str, program: Program, around: Sequence[Loop]) -> str:
    """A loop inside that has the name already gives it up, in `substitute`."""
    return fresh_name(wanted, {*program.buffer, *(loop.variable for loop in around)})


def simplified(body: Body, around: Sequence[Loop]) -> Body:
    """Without the divisions that the loops' ranges decide, as in `(4 * i + j) floordiv 4`."""
    known: dict[str, Interval] = {}
    for loop in around:
        known = _knowing(loop, known)
    return _simplified(body, known)


def _knowing(loop: Loop, known: dict[str, Interval]) -> dict[str, Interval]:
    if loop.lower.variables | loop.upper.variables <= known.keys():
        return known | {loop.variable: loop_interval(loop, known)}
    return known


def _simplified(body: Body, known: dict[str, Interval]) -> Body:
    def change(expr: Expr) -> Expr:
        match expr:
            case Access(indices=indices) if any(map(_has_division, indices)):
                return replace(
                    expr, indices=tuple(_plain(i, known) if isinstance(i, Affine) else i for i in indices)
                )
            case IndexValue(value) if (plain := _plain(value, known)).terms:
                return replace(expr, value=plain)
        return expr

    def visit(statement: Statement) -> Statement:
        match statement:
            case Assign():
                return rewrite_body((statement,), change)[0]
            case While():
                return statement
        inner = _knowing(statement, known) if isinstance(statement, Loop) else known
        return with_bodies(statement, lambda part: _simplified(part, inner))

    return tuple(map(visit, body))


def _has_division(index: Affine | Expr) -> bool:
    return isinstance(index, Affine) and any(isinstance(atom, Division) for atom, _ in index.terms)


def _plain(value: Affine, known: dict[str, Interval]) -> Affine:
    def plain(atom: Atom) -> Affine:
        if not isinstance(atom, Division):
            return Affine.of(atom)
        dividend, divisor = _plain(atom.dividend, known), atom.divisor
        if dividend.variables <= known.keys():
            low, high = interval(dividend, known)
            if low // divisor == high // divisor:
                quotient = low // divisor
                return dividend - quotient * divisor if atom.kind == "mod" else Affine.of(quotient)
        return dividend % divisor if atom.kind == "mod" else dividend // divisor

    return sum((plain(atom) * scale for atom, scale in value.terms), Affine.of(value.constant))


def is_steady(loop: Loop) -> bool:
    return constant_trips(loop) is not None


def loop_nest(
    ranges: Iterable[tuple[str, Affine | int, Affine | int]],
    body: Body,
    position: Position,
    label: str | None = None,
    directives: Directives = NO_DIRECTIVES,
) -> Body:
    """A loop for each variable, with its first value and its end, outermost first. That one has the label."""
    for depth, (variable, first, end) in reversed(list(enumerate(ranges))):
        name = None if depth else label
        body = (Loop(variable, Affine.of(first), Affine.of(end), body, position, 1, name, directives),)
    return body


def taken_names(program: Program) -> set[str]:
    """What a new buffer may not be called."""
    return {*program.buffer, *(loop.variable for loop in loops_in(program.body))}


def claim_name(wanted: str, taken: set[str]) -> str:
    """A name like this one that was free, and is taken now."""
    taken.add(name := fresh_name(wanted, taken))
    return name


def without_calls(body: Body) -> Body:
    """Inlined calls lose their boundaries. A function or a task keeps its own."""
    parts = (
        without_calls(s.body)
        if isinstance(s, Region) and s.kind == "call"
        else (with_bodies(s, without_calls),)
        for s in body
    )
    return tuple(statement for part in parts for statement in part)
