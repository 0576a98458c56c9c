"""Walking and rebuilding the tree."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import replace

from hlsfuse.errors import Refusal
from hlsfuse.ir.affine import Affine, constraint, extremum_operands, junction
from hlsfuse.ir.program import (
    Access,
    Assign,
    Body,
    Call,
    Const,
    Expr,
    Holds,
    If,
    IndexValue,
    Loop,
    Op,
    Origin,
    Region,
    Select,
    Statement,
    While,
)


def operands(expr: Expr) -> tuple[Expr, ...]:
    """The expressions directly inside `expr`, indices that depend on data among them."""
    if isinstance(expr, Op):  # no `match`, which is slower, as this is called for every node
        return expr.operands
    if isinstance(expr, Access):
        return tuple([index for index in expr.indices if not isinstance(index, Affine)])
    return (expr.condition, expr.then, expr.otherwise) if isinstance(expr, Select) else ()


def subexpressions(expr: Expr) -> Iterator[Expr]:
    """`expr` and all that is inside it, operands first."""
    found, waiting = [], [expr]
    while waiting:  # nested generators would pass each node up through every level
        found.append(inner := waiting.pop())
        waiting += operands(inner)
    return reversed(found)


def evaluated(statement: Statement) -> tuple[Expr, ...]:
    """The expressions that the statement itself evaluates; not its target, nor those of its body."""
    match statement:
        case Assign(target, value, _, guard):
            return (*([guard] if guard else []), value, *(operands(target) if target else ()))
        case While():
            return (statement.condition,)
    return ()


def own_expressions(statement: Statement) -> Iterator[Expr]:
    """What the statement itself evaluates, and all that is inside that."""
    for root in evaluated(statement):
        yield from subexpressions(root)


def expressions(body: Body) -> Iterator[Expr]:
    for statement in statements(body):
        yield from own_expressions(statement)


def statements(body: Body) -> Iterator[Statement]:
    """Every statement at any depth, in the order of the text."""
    for statement in body:
        yield statement
        if isinstance(statement, If):
            yield from statements(statement.then + statement.otherwise)
        elif not isinstance(statement, Assign):
            yield from statements(statement.body)


def calls(body: Body) -> Iterator[Call]:
    return (statement for statement in statements(body) if isinstance(statement, Call))


def refuse_calls(body: Body, builder: str) -> None:
    """For a flow or a backend that has no compiler for the user's own code."""
    if call := next(calls(body), None):
        cause = f"{call.callee.name} is left as written, so {builder}"
        fix = "use the flow vitis or vivado; `explain` says why the function is left"
        raise Refusal(cause, call.position, fix)


def loads(body: Body) -> Iterator[Access]:
    for statement in statements(body):
        for root in evaluated(statement):
            yield from (expr for expr in subexpressions(root) if isinstance(expr, Access))


def stores(body: Body) -> Iterator[Access]:
    return (s.target for s in statements(body) if isinstance(s, Assign) and s.target)


def with_bodies(statement: Statement, change: Callable[[Body], Body]) -> Statement:
    """The statement with `change` applied to each body directly inside it."""
    match statement:
        case Assign():
            return statement
        case If():
            return replace(statement, then=change(statement.then), otherwise=change(statement.otherwise))
    return replace(statement, body=change(statement.body))


def without_regions(body: Body) -> Body:
    flat: list[Statement] = []
    for statement in body:
        if isinstance(statement, Region):
            flat += without_regions(statement.body)
        else:
            flat.append(with_bodies(statement, without_regions))
    return tuple(flat)


def rewrite_statements(body: Body, change: Callable[[Assign | While], Statement]) -> Body:
    """Replace each assignment and each While, in the order of the text."""
    return tuple(
        change(s)
        if isinstance(s, Assign | While)
        else with_bodies(s, lambda inner: rewrite_statements(inner, change))
        for s in body
    )


def surround(
    old: Body, new: Body, starts: Mapping[int, Sequence[Statement]], ends: Mapping[int, Sequence[Statement]]
) -> Body:
    """Add statements at both ends of loops of `new`, keyed by the ids of their twins in `old`."""
    changed = []
    for twin, statement in zip(old, new, strict=True):
        if isinstance(twin, If) and isinstance(statement, If):
            arms = surround(twin.then + twin.otherwise, statement.then + statement.otherwise, starts, ends)
            statement = replace(statement, then=arms[: len(twin.then)], otherwise=arms[len(twin.then) :])
        elif isinstance(twin, Loop | Region) and isinstance(statement, Loop | Region):
            body = surround(twin.body, statement.body, starts, ends)
            statement = replace(statement, body=(*starts.get(id(twin), ()), *body, *ends.get(id(twin), ())))
        changed.append(statement)
    return tuple(changed)


def rewrite(expr: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """Apply `change` to every node, operands first."""
    match expr:
        case Op():
            expr = Op(expr.name, tuple(rewrite(operand, change) for operand in expr.operands), expr.type)
        case Select():
            condition, then, otherwise = (rewrite(operand, change) for operand in operands(expr))
            expr = Select(condition, then, otherwise, expr.type)
        case Access() if operands(expr):
            indices = tuple(i if isinstance(i, Affine) else rewrite(i, change) for i in expr.indices)
            expr = replace(expr, indices=indices)
    return change(expr)


def rewrite_body(body: Body, change: Callable[[Expr], Expr]) -> Body:
    """`rewrite` every expression and every target in the body."""
    return tuple(
        with_bodies(_rewrite_own(statement, change), lambda inner: rewrite_body(inner, change))
        for statement in body
    )


def _rewrite_own(statement: Statement, change: Callable[[Expr], Expr]) -> Statement:
    match statement:
        case Assign(target, value, position, guard, origin):
            written = target and rewrite(target, change)
            assert written is None or isinstance(written, Access)
            return Assign(written, rewrite(value, change), position, guard and rewrite(guard, change), origin)
        case While():
            return replace(statement, condition=rewrite(statement.condition, change))
    return statement


def substitute(body: Body, values: Mapping[str, Affine]) -> Body:
    """Replace free variables in bounds, conditions, indices and origins, all at once."""

    def change(expr: Expr) -> Expr:
        match expr:
            case Access(buffer, indices, type, position) if indices:
                moved = tuple(i.substitute(values) if isinstance(i, Affine) else i for i in indices)
                return Access(buffer, moved, type, position)
            case IndexValue(value, type):
                value = value.substitute(values)
                return IndexValue(value, type) if value.terms else Const.of(value.constant, type)
            case Holds(condition):
                return Holds(condition.substitute(values))
        return expr

    def visit(statement: Statement) -> Statement:
        match statement := _rewrite_own(statement, change):
            case Loop(variable, lower, upper):
                # The loop must not capture a variable that the values bring in.
                name = fresh_name(variable, {v for value in values.values() for v in value.variables})
                inner = substitute(statement.body, {**values, variable: Affine.of(name)})
                lower, upper = lower.substitute(values), upper.substitute(values)
                return replace(statement, variable=name, lower=lower, upper=upper, body=inner)
            case If(condition):
                statement = replace(statement, condition=condition.substitute(values))
            case Assign(origin=Origin(number, iteration)) | While(origin=Origin(number, iteration)):
                origin = Origin(number, tuple(value.substitute(values) for value in iteration))
                statement = replace(statement, origin=origin)
        return with_bodies(statement, lambda inner: substitute(inner, values))

    return tuple(map(visit, body))


def fresh_name(wanted: str, taken: Container[str]) -> str:
    name, count = wanted, 1
    while name in taken:
        count += 1
        name = f"{wanted}_{count}"
    return name


def widened(loop: Loop, lower: Affine, upper: Affine) -> Loop:
    """A loop of step 1 over a wider range, which does nothing in the new iterations."""
    counter = Affine.of(loop.variable)
    gaps = [counter - low for low in extremum_operands("max", loop.lower) if low != lower]
    gaps += [high - counter - 1 for high in extremum_operands("min", loop.upper) if high != upper]
    body = (If(junction("and", map(constraint, gaps)), loop.body, (), loop.position),)
    return replace(loop, lower=lower, upper=upper, body=body)
