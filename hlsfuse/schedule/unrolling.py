"""Unrolling that a kernel asks for, by a factor or by pipelining an outer loop."""

from dataclasses import replace

from hlsfuse.ir.affine import Affine, constraint
from hlsfuse.ir.intervals import constant_trips
from hlsfuse.ir.program import Body, Directives, If, Loop, Program, Statement, While
from hlsfuse.ir.traversal import fresh_name, statements, substitute, with_bodies
from hlsfuse.schedule.nests import taken_names


def unroll_inside_pipelines(body: Body, inside: bool = False) -> Body:
    """A loop in a pipelined loop is unrolled, as in Vitis. Saying so keeps it true under fusion."""

    def visit(statement: Statement) -> Statement:
        if not isinstance(statement, Loop):
            return with_bodies(statement, lambda inner: unroll_inside_pipelines(inner, inside))
        own, trips = statement.directives, constant_trips(statement)
        if inside or (trips is not None and own.factor > 1 and own.factor >= trips):
            own = Directives(unroll=True)
        loops = [s for s in statements(statement.body) if isinstance(s, Loop | While)]
        steady = all(isinstance(loop, Loop) and constant_trips(loop) is not None for loop in loops)
        inner = unroll_inside_pipelines(statement.body, inside or (bool(own.pipeline) and steady))
        return replace(statement, body=inner, directives=own)

    return tuple(map(visit, body))


def unroll_by_factors(program: Program) -> Program:
    """A loop with a factor becomes one with a longer step around one that is unrolled in full."""
    loops = [s for s in statements(program.body) if isinstance(s, Loop)]
    if all(
        loop.directives.factor == 1 and (not loop.directives.unroll or constant_trips(loop) is not None)
        for loop in loops
    ):
        return program
    taken = taken_names(program)

    def visit(statement: Statement) -> Statement:
        loop = with_bodies(statement, lambda body: tuple(map(visit, body)))
        if not isinstance(loop, Loop):
            return loop
        factor, trips = loop.directives.factor, constant_trips(loop)
        directives = replace(loop.directives, factor=1, unroll=loop.directives.unroll and trips is not None)
        if factor == 1 or directives.unroll:
            return replace(loop, directives=directives)
        lane = fresh_name(f"{loop.variable}_lane", taken)
        value = Affine.of(loop.variable) + Affine.of(lane) * loop.step
        body = substitute(loop.body, {loop.variable: value})
        if trips is None or trips % factor:
            body = (If(constraint(loop.upper - value - 1), body, (), loop.position),)
        lanes = Loop(
            lane, Affine(), Affine.of(factor), body, loop.position, directives=Directives(unroll=True)
        )
        return replace(loop, step=loop.step * factor, body=(lanes,), directives=directives)

    return replace(program, body=tuple(map(visit, program.body)))
