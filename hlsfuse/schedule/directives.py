"""The default directives, which every variant gets alike so that a comparison is fair.

They fill in what the kernel's pragmas and the schedule leave open.
"""

from dataclasses import replace

from hlsfuse.ir.affine import Affine
from hlsfuse.ir.intervals import constant_trips, steady_ends
from hlsfuse.ir.program import Assign, Body, Directives, If, Loop, Program, Statement, While
from hlsfuse.ir.traversal import loads, statements, stores, widened, with_bodies
from hlsfuse.schedule.nests import without_calls
from hlsfuse.schedule.unrolling import unroll_by_factors

WINDOW_TRIPS = 7
WINDOW_ITERATIONS = 49


def default_directives(program: Program) -> Program:
    """Unroll window loops; flatten and pipeline the innermost loops that remain."""
    return replace(program, body=_directed(unroll_by_factors(program).body, None))


def is_window(loop: Loop) -> bool:
    """Whether the loop is an innermost reduction over a few iterations, such as a filter's taps."""
    loops = (s for s in statements((loop,)) if isinstance(s, Loop | While))
    return all(isinstance(each, Loop) and _reduces_briefly(each) for each in loops)


def _reduces_briefly(loop: Loop) -> bool:
    asked = loop.directives
    if _iterations(loop) > WINDOW_ITERATIONS or asked.pipeline is not None or asked.factor > 1:
        return False
    targets = list(stores(loop.body))
    stays = all(
        isinstance(i, Affine) and loop.variable not in i.variables for t in targets for i in t.indices
    )
    return stays and not set(targets).isdisjoint(loads(loop.body))


def is_unrolled(statement: Statement) -> bool:
    """Whether no loop in the statement is left once the directives are carried out."""
    loops = (s for s in statements((statement,)) if isinstance(s, Loop | While))
    return all(isinstance(loop, Loop) and (loop.directives.unroll or is_window(loop)) for loop in loops)


def joint(first: Directives, second: Directives) -> Directives:
    """Of two loops that become one. Where both ask for something, the more modest wish holds."""
    asked = [each.pipeline for each in (first, second) if each.pipeline is not None]
    return Directives(
        pipeline=(max(asked) if all(asked) else 0) if asked else None,
        unroll=first.unroll or second.unroll,
        flatten=False if False in (first.flatten, second.flatten) else None,
        factor=min((each.factor for each in (first, second) if each.factor > 1), default=1),
        placed=first.placed or second.placed,
        alone=first.alone or second.alone,
    )


def _iterations(statement: Statement) -> float:
    """Along the longest path through it. Each loop is visited once, as nests may be deep."""
    if isinstance(statement, Assign):
        return 1
    trips = constant_trips(statement) if isinstance(statement, Loop) else 1
    if trips is None or trips > WINDOW_TRIPS:
        return float("inf")
    inside = statement.then + statement.otherwise if isinstance(statement, If) else statement.body
    return trips * max(map(_iterations, inside), default=1)


def _directed(body: Body, interval: int | None) -> Body:
    return tuple(_direct(statement, interval) for statement in body)


def _direct(statement: Statement, interval: int | None) -> Statement:
    """`interval` was asked of an outer loop that can't be pipelined, so it falls to the loops inside."""
    if isinstance(statement, Assign):
        return statement
    if not isinstance(statement, Loop):
        return with_bodies(statement, lambda body: _directed(body, interval))
    asked = statement.directives
    interval = asked.pipeline or interval
    loop = replace(statement, body=_directed(statement.body, interval))
    if asked.unroll or is_window(loop):
        return replace(loop, directives=Directives(unroll=True))
    if all(map(is_unrolled, loop.body)):
        pipeline = 0 if asked.pipeline == 0 else interval or 1
        return replace(
            loop, directives=Directives(pipeline, flatten=False if asked.flatten is False else None)
        )
    body = without_calls(loop.body)
    if asked.flatten is not False and _flattens(body, None if asked.flatten else loop.variable):
        return replace(loop, body=body, directives=Directives(flatten=True))
    return replace(loop, directives=Directives(flatten=False if asked.flatten is False else None))


def _flattens(body: Body, variable: str | None) -> bool:
    """Whether the body is one pipelined nest whose bounds don't vary with the variable."""
    match body:
        case (Loop(directives=own) as inner,) if own.flatten is not False:
            steady = variable not in inner.lower.variables | inner.upper.variables
            return steady and bool(own.pipeline or (own.flatten and _flattens(inner.body, variable)))
    return False


def guard_clipped_taps(body: Body) -> Body:
    """Give a window loop whose bounds stop at the border its full length and a guard, so that it unrolls."""
    made = [with_bodies(statement, guard_clipped_taps) for statement in body]
    for n, loop in enumerate(made):
        if not (isinstance(loop, Loop) and loop.step == 1 and constant_trips(loop) is None):
            continue
        if ends := steady_ends(loop.lower, loop.upper):
            whole = widened(loop, *ends)
            made[n] = whole if is_window(whole) else loop
    return tuple(made)
