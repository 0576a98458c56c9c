"""The ways to arrange a kernel's statements into nests, before any gets lanes. Each is a list of steps."""

from collections.abc import Iterator
from itertools import pairwise

from hlsfuse.errors import HlsfuseError
from hlsfuse.fusion.choices import MOST_TRIALS
from hlsfuse.fusion.separation import computes
from hlsfuse.hardware.pricing import priced_operator
from hlsfuse.ir.affine import Affine
from hlsfuse.ir.program import Assign, Buffer, Loop, Op, Program, Statement
from hlsfuse.ir.reductions import as_update
from hlsfuse.ir.steps import AutoFuse, BindOp, BufferAt, ComputeAt, Fuse, Search, Separate, Step
from hlsfuse.ir.traversal import loads, own_expressions, statements, stores
from hlsfuse.ir.types import F16, F32, F64
from hlsfuse.optimize.banks import may_bank
from hlsfuse.passes import Passes, Steps
from hlsfuse.schedule.directives import is_unrolled
from hlsfuse.schedule.names import Names
from hlsfuse.schedule.nests import loops_in, placements
from hlsfuse.schedule.stages import nests

_PREFIXES = {F16: "h", F32: "f", F64: "d"}


def structures(passes: Passes, given: Steps, search: Search, may_fuse: bool) -> Iterator[Steps]:
    """Each starts with the steps that the user gave."""
    yield from _arranged(passes, given, may_fuse)
    if (turned := _right_looking(passes, given)) != given:
        yield turned
    if may_fuse:
        yield (*given, AutoFuse())
    copies = [BufferAt(port.name) for port in _reused_ports(passes.stepped(given).program, search)]
    for staged in dict.fromkeys(_with(passes, given, *each) for each in (copies, copies[:-1])):
        yield from _arranged(passes, staged, may_fuse) if staged != given else ()


def _right_looking(passes: Passes, given: Steps) -> Steps:
    """Where a sum waits for the sums before it, no order of its own loops has independent iterations."""
    steps, program = given, passes.stepped(given).program
    for loop in _nests(program)[:MOST_TRIALS]:
        if _is_triangular(loop) and any(len(each.body) > 1 for each in loops_in((loop,))):
            steps = _with(passes, steps, Separate(_name(passes, steps, loop), "terms"))
    return steps


def _is_triangular(nest: Loop) -> bool:
    loops = list(loops_in((nest,)))
    return any(each.variable in (loop.upper - loop.lower).variables for loop in loops for each in loops)


def _reused_ports(program: Program, search: Search) -> list[Buffer]:
    """Those, smallest first, that can't be banked but whose copy on chip could serve many lanes."""
    depths: dict[str, int] = {}
    for statement, around in placements(program.body):
        for access in (*loads((statement,)), *stores((statement,))):
            depths[access.buffer] = max(depths.get(access.buffer, 0), len(around))
    fixed = (port for port in program.ports if not may_bank(program, port, search) and not port.is_stream)
    return sorted((p for p in fixed if 0 < len(p.shape) < depths.get(p.name, 0)), key=lambda port: port.bits)


def _arranged(passes: Passes, given: Steps, may_fuse: bool) -> list[Steps]:
    found = [given]
    if len(_nests(passes.stepped(given).program)) <= MOST_TRIALS:
        for apart in "nests", "arithmetic", "statements":
            steps = given
            for loop in _nests(passes.stepped(given).program):
                if any(len(each.body) > 1 for each in loops_in((loop,))):
                    steps = _with(passes, steps, Separate(_name(passes, steps, loop), apart))
            found.append(steps)
        found = _distinct(passes, found)
        if may_fuse:
            found = [_with(passes, steps, *_starts(passes, steps)) for steps in found]
            found += [_with(passes, found[-1], *_siblings(passes.stepped(found[-1]).program))]
    return _distinct(passes, found)


def in_fabric(passes: Passes, operations: tuple[str, ...]) -> Steps:
    """Steps that build these float operations of LUTs, where they would take DSPs."""
    found: dict[Step, None] = {}
    for statement in statements(passes.kernel.body):
        for op in own_expressions(statement):
            if (
                isinstance(op, Op)
                and op.name in operations
                and op.type in _PREFIXES
                and priced_operator(op.name, (op.type, op.type), op.type, passes.model.target).dsp
            ):
                found[BindOp(_PREFIXES[op.type] + op.name, impl="fabric")] = None
    return tuple(found)


def loop_name(names: Names, stage: str | None, variable: str) -> str:
    """What a step calls the stage's loop that now has this variable. The kernel's names come first there."""
    spellings = (f"{stage}.{each}" for each in (variable, *(e.variable for e in loops_in(names.kernel.body))))
    right = (name for name in spellings if (loop := names.find(name)) and loop.variable == variable)
    return next(right, f"{stage}.{variable}")


def _name(passes: Passes, steps: Steps, nest: Loop) -> str:
    return loop_name(Names(passes.kernel, passes.stepped(steps).program, None), nest.label, nest.variable)


def _nests(program: Program) -> list[Loop]:
    """The outermost loops, but for those in which a step has directed any."""
    loops = (each for each in nests(program.body) if isinstance(each, Loop) and not is_unrolled(each))
    return [loop for loop in loops if not any(each.directives.placed for each in loops_in((loop,)))]


def _distinct(passes: Passes, found: list[Steps]) -> list[Steps]:
    return list({passes.stepped(steps).program: steps for steps in reversed(found)}.values())[::-1]


def _with(passes: Passes, steps: Steps, *more: Step) -> Steps:
    """With those of the new steps that are not refused."""
    try:
        passes.stepped((*steps, *more))
    except HlsfuseError:
        for step in more if len(more) > 1 else ():
            steps = _with(passes, steps, step)
        return steps
    return (*steps, *more)


def _starts(passes: Passes, steps: Steps) -> Iterator[Step]:
    """A nest that only starts the sums of the next to use its array goes into that one."""
    program = passes.stepped(steps).program
    loops = _nests(program)
    for number, loop in enumerate(loops):
        match list(placements((loop,))):
            case [(Assign(target) as start, _)] if (
                target and target.indices and loop.label and not computes(start)
            ):
                users = (
                    each
                    for each in placements(tuple(loops[number + 1 :]))
                    if _touches(each[0], target.buffer)
                )
                statement, around = next(users, (start, ()))
                if (
                    around
                    and as_update(statement)
                    and (summed := next(stores((statement,)))).buffer == target.buffer
                ):
                    moving = frozenset[str]().union(
                        *(i.variables for i in summed.indices if isinstance(i, Affine))
                    )
                    at = next((each for each in reversed(around) if each.variable in moving), None)
                    stage = next((each.label for each in reversed(around) if each.label), None)
                    if at:
                        yield ComputeAt(
                            loop.label, loop_name(Names(passes.kernel, program, None), stage, at.variable)
                        )


def _touches(statement: Statement, buffer: str) -> bool:
    return any(access.buffer == buffer for access in (*loads((statement,)), *stores((statement,))))


def _siblings(program: Program) -> Iterator[Step]:
    """Neighbours of one depth that don't wait for each other can fill one pipeline, and drain it once."""
    taken: set[str] = set()
    for first, second in pairwise(_nests(program)):
        depths = {
            max(len(around) for _, around in placements((each,))) for each in (first, second) if each.body
        }
        written = {access.buffer for access in stores((first,))}
        is_free = not any(access.buffer in written for access in loads((second,)))
        if (
            first.label
            and second.label
            and first.label not in taken
            and len(depths) == 1
            and is_free
            and computes(first)
            and computes(second)
        ):
            taken.add(second.label)
            yield Fuse((first.label, second.label))
