"""The steps that say how a loop is built: unroll and pipeline."""

from dataclasses import replace

from hlsfuse.errors import Refusal
from hlsfuse.ir.intervals import constant_trips
from hlsfuse.ir.program import Assign, Body, Directives, Loop, Program, Statement, While
from hlsfuse.ir.steps import Pipeline, Unroll
from hlsfuse.ir.traversal import with_bodies
from hlsfuse.schedule.bounds import steadied
from hlsfuse.schedule.limits import MOST_COPIES, check_positive
from hlsfuse.schedule.names import Names
from hlsfuse.schedule.nests import Loops, path_to, placed, replaced


def apply_unroll(names: Names, step: Unroll) -> Program:
    check_positive("factor", step.factor)
    program = names.program

    def unrolled(loop: Loop) -> Loop:
        count = constant_trips(loop)
        if step.factor is not None and (count is None or step.factor < count):
            return placed(
                replace(loop, directives=replace(loop.directives, unroll=False, factor=step.factor))
            )
        return _in_full(program, path_to(program, loop), "give a factor")

    return replaced(program, {id(loop): (unrolled(loop),) for loop in names.copies(step.loop)})


def _in_full(program: Program, path: Loops, fix: str) -> Loop:
    if not (steady := steadied(program, path)):
        cause = f"the loop {path[-1].variable} can't be unrolled, as its trip count has no limit"
        raise Refusal(cause, fix=f"{fix}, or give its size a range in `params`")
    return replace(steady, directives=Directives(unroll=True, placed=True, alone=steady.directives.alone))


def apply_pipeline(names: Names, step: Pipeline) -> Program:
    """The loops inside are unrolled by `unroll_pipelined`, once later steps have settled which they are."""
    if step.ii < 0:
        raise Refusal(f"its ii is {step.ii}", fix="give 1 or more, or 0 to leave the loop unpipelined")
    changes: dict[int, Body] = {
        id(loop): (
            placed(replace(loop, directives=replace(loop.directives, pipeline=step.ii, unroll=False))),
        )
        for loop in names.copies(step.loop)
    }
    return replaced(names.program, changes)


def unroll_pipelined(program: Program) -> Program:
    """Unroll the loops inside those that a step pipelined, and refuse what no part could hold."""

    def visit(statement: Statement, around: Loops, copies: int) -> Statement:
        piped = next((each for each in around if each.directives.placed and each.directives.pipeline), None)
        if isinstance(statement, While) and piped:
            cause = f"the trip count of the loop at line {statement.position.line} depends on data"
            raise Refusal(f"{cause}, and it is inside the pipelined loop {piped.variable}")
        if isinstance(statement, Assign | While):
            return statement
        if isinstance(statement, Loop):
            if piped:
                statement = _in_full(
                    program, (*around, statement), f"pipeline it in place of {piped.variable}"
                )
            around, own = (*around, statement), statement.directives
            copies *= (constant_trips(statement) or 1) if own.unroll else own.factor
            if copies > MOST_COPIES and own.placed:
                cause = f"the body of {statement.variable} would be built {copies:,} times"
                raise Refusal(
                    f"{cause}, and the limit is {MOST_COPIES:,}", fix="split the loop, and unroll a part"
                )
        return with_bodies(statement, lambda body: tuple(visit(each, around, copies) for each in body))

    body = tuple(visit(statement, (), 1) for statement in program.body)
    return program if body == program.body else replace(program, body=body)
