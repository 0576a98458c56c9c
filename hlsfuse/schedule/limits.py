"""Sizes that no part could hold, refused before anything is built of them. docs/limits.md lists them."""

from dataclasses import fields

from hlsfuse.errors import Refusal
from hlsfuse.hardware.structure import MOST_STATEMENTS
from hlsfuse.ir import steps as kinds
from hlsfuse.ir.intervals import constant_trips
from hlsfuse.ir.program import Body, If, Loop, Program, Region, While
from hlsfuse.schedule.unrolling import unroll_inside_pipelines

MOST_COPIES = 1 << 16  # of one statement
MOST_BANKS = 1 << 16
MOST_NESTED_LOOPS = 64
MOST_LATENCY = 1024  # of one operation, in cycles
MOST_STEP_NUMBER = 1 << 24

_OWN_LIMITS: dict[tuple[type[kinds.Step], str], int] = {
    (kinds.Unroll, "factor"): MOST_COPIES,
    (kinds.UnrollAndJam, "factor"): MOST_COPIES,
    (kinds.Partition, "factor"): MOST_BANKS,
    (kinds.BindOp, "latency"): MOST_LATENCY,
}


def check_step(step: kinds.Step) -> None:
    for key in (field.name for field in fields(step) if field.name != "shape"):
        value, most = getattr(step, key), _OWN_LIMITS.get((type(step), key), MOST_STEP_NUMBER)
        for number in value if isinstance(value, tuple) else (value,):
            if isinstance(number, int) and abs(number) > most:
                raise Refusal(
                    f"`{key}` is {number:,}, and the limit is {most:,}", fix="give a smaller number"
                )


def check_kernel(program: Program) -> None:
    """A pragma or a directive asks for what a step does."""
    for buffer in program.buffers:
        if buffer.banks > MOST_BANKS:
            cause = f"{buffer.name} would have {buffer.banks:,} banks, and the limit is {MOST_BANKS:,}"
            raise Refusal(cause, buffer.position, "partition one dimension, or give a factor")
    for binding in program.bindings:
        if (latency := binding.latency or 0) > MOST_LATENCY:
            cause = (
                f"{binding.operation} is given a latency of {latency:,}, and the limit is {MOST_LATENCY:,}"
            )
            raise Refusal(cause, program.position, "give a smaller number")
    _check_loops(program.body, 1, 1)
    _check_loops(unroll_inside_pipelines(program.body), 1, 1)


def _check_loops(body: Body, depth: int, copies: int) -> None:
    for statement in body:
        match statement:
            case Loop() if depth > MOST_NESTED_LOOPS:
                cause = f"loops nest over {MOST_NESTED_LOOPS} deep"
                raise Refusal(cause, statement.position, "nest them less deeply")
            case Loop(directives=own):
                trips = constant_trips(statement)
                inside = copies * ((trips or 1) if own.unroll else min(own.factor, trips or own.factor))
                if inside > MOST_STATEMENTS:
                    cause = f"unrolling gives more than {MOST_STATEMENTS:,} statements"
                    raise Refusal(cause, statement.position, "pipeline a loop further in, or unroll less")
                _check_loops(statement.body, depth + 1, inside)
            case If():
                _check_loops((*statement.then, *statement.otherwise), depth, copies)
            case While() | Region():
                _check_loops(statement.body, depth, copies)


def check_positive(key: str, value: int | None) -> None:
    if value is not None and value < 1:
        raise Refusal(f"its {key} is {value}", fix=f"give {key} a value of 1 or more")
