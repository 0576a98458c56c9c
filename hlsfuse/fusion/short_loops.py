"""Unrolls the short loops inside a pixel's, as one that gathers a window or steps through a colour matrix."""

from dataclasses import replace
from math import inf

from hlsfuse.ir.affine import Affine
from hlsfuse.ir.intervals import constant_trips
from hlsfuse.ir.program import NO_DIRECTIVES, Assign, Body, Directives, If, Loop, Program, Statement, While
from hlsfuse.ir.steps import Decision
from hlsfuse.ir.traversal import loads, stores, substitute, with_bodies
from hlsfuse.schedule.directives import WINDOW_ITERATIONS, is_unrolled
from hlsfuse.schedule.nests import loops_in

_MOST_CHANNELS = 4
_MOST_ELEMENTS = 64  # of an array that is one pixel's scratch space
_MOST_COPIES = 256  # of one statement
_LEAST_PIXELS = 32


def unroll_short_loops(program: Program) -> tuple[Program, Decision] | None:
    """Only where that leaves no loop in the pixel's, which is then one pipeline."""
    stages: list[str] = []

    def visit(statement: Statement, runs: float, stage: str) -> Statement:
        if isinstance(statement, While) or is_unrolled(statement):
            return statement
        if isinstance(statement, Loop):
            runs, stage = runs * (constant_trips(statement) or inf), statement.label or stage
            is_open = statement.directives.pipeline is None and not statement.directives.placed
            if is_open and runs >= _LEAST_PIXELS and not all(map(is_unrolled, statement.body)):
                body = _unrolled(statement.body, program)
                if all(map(is_unrolled, body)) and _copies(body) <= min(_MOST_COPIES, runs):
                    stages.append(stage)
                    return replace(statement, body=body)
        return with_bodies(statement, lambda body: tuple(visit(each, runs, stage) for each in body))

    body = tuple(visit(statement, 1, program.name) for statement in program.body)
    if not stages:
        return None
    reason = "the short loops inside a pixel's are unrolled, so that one iteration makes a whole pixel"
    return replace(program, body=body), Decision("unroll", tuple(dict.fromkeys(stages)), True, reason)


def written_out(loop: Loop) -> Body:
    values = (loop.lower + trip * loop.step for trip in range(constant_trips(loop) or 0))
    return tuple(statement for value in values for statement in substitute(loop.body, {loop.variable: value}))


def _unrolled(body: Body, program: Program) -> Body:
    made: list[Statement] = []
    for statement in body:
        if isinstance(statement, If):
            made.append(with_bodies(statement, lambda inner: _unrolled(inner, program)))
        elif is_unrolled(statement) or not (isinstance(statement, Loop) and _is_short(statement, program)):
            made.append(statement)
        elif _is_triangle(statement):
            made += _unrolled(written_out(statement), program)
        else:
            inner = _unrolled(statement.body, program)
            made.append(replace(statement, body=inner, directives=Directives(unroll=True), label=None))
    return tuple(made)


def _is_short(loop: Loop, program: Program) -> bool:
    """Whether it steps through a few channels, or through one side of a window that is kept in an array."""
    trips = constant_trips(loop)
    if trips is None or trips > _MOST_ELEMENTS or loop.directives != NO_DIRECTIVES or _is_long_sum(loop):
        return False
    if trips <= _MOST_CHANNELS or (_is_triangle(loop) and trips * trips <= _MOST_COPIES):
        return True
    stepped = (
        program.buffer[access.buffer]
        for access in (*loads(loop.body), *stores(loop.body))
        if any(isinstance(index, Affine) and loop.variable in index.variables for index in access.indices)
    )
    written = {access.buffer for access in stores(program.body)}
    return any(b.size <= _MOST_ELEMENTS and b.name in written and not b.role.is_port for b in stepped)


def _is_long_sum(loop: Loop) -> bool:
    """As over a convolution's input channels. Its lanes are the optimiser's to weigh against a budget."""
    indices = (index for target in stores(loop.body) for index in target.indices)
    stays = all(isinstance(index, Affine) and loop.variable not in index.variables for index in indices)
    return stays and len(loop.body) == 1 and _copies((loop,)) > WINDOW_ITERATIONS


def _is_triangle(loop: Loop) -> bool:
    return any(loop.variable in (inner.upper - inner.lower).variables for inner in loops_in(loop.body))


def _copies(body: Body) -> int:
    def count(statement: Statement) -> int:
        if isinstance(statement, Assign):
            return 1
        if isinstance(statement, If):
            return _copies(statement.then + statement.otherwise)
        return (constant_trips(statement) or 1 if isinstance(statement, Loop) else 1) * _copies(
            statement.body
        )

    return max(map(count, body), default=1)
