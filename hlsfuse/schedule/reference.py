"""Makes a frontend's program the reference that designs are proved against. It runs once, before any step."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import count

from hlsfuse.errors import InputError
from hlsfuse.ir import witness
from hlsfuse.ir.affine import TRUE, Affine, junction
from hlsfuse.ir.dataflow import Dataflow, analyse
from hlsfuse.ir.instances import Instances, Site, Touch
from hlsfuse.ir.printer import print_type
from hlsfuse.ir.program import (
    Assign,
    Body,
    Buffer,
    Const,
    Loop,
    Origin,
    Program,
    Role,
    Statement,
    While,
)
from hlsfuse.ir.relations import Relation, function, union, where
from hlsfuse.ir.sizes import possible
from hlsfuse.ir.steps import Decision
from hlsfuse.ir.traversal import loads, stores, with_bodies
from hlsfuse.schedule.copying import counters_for, element, over_all
from hlsfuse.schedule.extremes import with_plain_extremes
from hlsfuse.schedule.interfaces import measure_streams
from hlsfuse.schedule.precomputing import precompute_tables
from hlsfuse.schedule.stages import name_stages
from hlsfuse.schedule.unrolling import unroll_inside_pipelines


def make_reference(program: Program, named: Collection[str] = ()) -> tuple[Program, list[Decision]]:
    """`named` holds the stages that steps name."""
    program, ports = _expose_ports(with_plain_extremes(program))
    program, tables = precompute_tables(program, named)
    flow = analyse(_assume_bounds(program))
    program, cleared = _clear_unwritten(flow)
    program = measure_streams(program)
    program = name_stages(replace(program, body=unroll_inside_pipelines(program.body)))
    return replace(program, body=_with_origins(program.body, (), count())), ports + tables + cleared


def _expose_ports(program: Program) -> tuple[Program, list[Decision]]:
    """A local that is only read is an input, and one that is only written is an output."""
    read = {access.buffer for access in loads(program.body)}
    written = {access.buffer for access in stores(program.body)}
    exposed, kept, decisions = [], [], []
    for buffer in program.buffers:
        if buffer.role is Role.LOCAL and (buffer.name in read) != (buffer.name in written):
            is_input = buffer.name in read
            exposed.append(replace(buffer, role=Role.INPUT if is_input else Role.OUTPUT))
            reason = (
                "read and never written, so it is an input"
                if is_input
                else "written and never read, so it is an output"
            )
            decisions.append(Decision("port", (buffer.name,), True, reason))
        elif buffer.role is Role.STATE or (not buffer.role.is_port and buffer.name in read):
            kept.append(buffer)
    return replace(program, buffers=(*program.ports, *exposed, *kept)), decisions


def _assume_bounds(program: Program) -> Program:
    """Assume of the size parameters just what keeps every access in bounds; fail if nothing would."""
    known = where((), possible(program))
    safe = known
    sites = Instances(replace(program, assumed=possible(program))).sites
    for site in sites:
        for touch in site.reads + site.writes:
            if not (touch.certain and touch.outside):
                continue
            narrower = safe - touch.outside.prefix(0)
            if not narrower & touch.elements.prefix(0):
                fix = "narrow the loop's bounds, guard the access or enlarge the array"
                raise _out_of_bounds(program, touch, touch.outside, fix)
            if any(_values(name, safe) - _values(name, narrower) for name, _ in program.typical):
                fix = "narrow the range in `params`, or enlarge the array"
                raise _out_of_bounds(program, touch, touch.outside, fix)
            safe = narrower
    needed = _without_idle_corners(safe, sites).condition(known, ()) if safe is not known else TRUE
    bounded = replace(program, assumed=junction("and", (program.assumed, needed)))
    if (typed := possible(bounded)) != bounded.assumed:
        # The types' ranges are left out where they are not needed, as they would clutter every guard.
        touches = (touch for site in analyse(bounded).sites for touch in site.reads + site.writes)
        if any(touch.certain and touch.outside for touch in touches):
            return replace(program, assumed=typed)
    return bounded


def _values(parameter: str, sizes: Relation) -> Relation:
    return function((), (Affine.of(parameter),)).within(sizes).image().for_any_size()


def _out_of_bounds(program: Program, touch: Touch, outside: Relation, fix: str) -> InputError:
    site, point = touch.site, outside.first()
    when = f" when {site.describe(point.inputs)}" if site.depth else ""
    return InputError(
        f"{'write to' if touch in site.writes else 'read of'} {witness.element(touch.buffer, point.outputs)}"
        f"{when}{witness.sizes(point)} is out of bounds: "
        f"{touch.buffer} is {print_type(program.buffer[touch.buffer])}",
        touch.position,
        fix,
    )


def _without_idle_corners(safe: Relation, sites: list[Site]) -> Relation:
    """`n < 31 or steps < 1` becomes `n < 31`, which bounds n. Only calls that run nothing are given up."""
    busy = union(site.domain.prefix(0) for site in sites)
    return (safe & busy) | (safe & where((), safe.condition(busy, ()))) if safe & busy else safe


def _clear_unwritten(flow: Dataflow) -> tuple[Program, list[Decision]]:
    """A buffer of the kernel's own that is read before it is written starts at zero, in every backend."""
    program = flow.program
    clearing: list[Statement] = []
    decisions = []
    for buffer in program.buffers:
        for read in flow.readers[buffer.name] if buffer.role in (Role.LOCAL, Role.RESULT) else ():
            if read.exact and read.certain and (unwritten := flow.sources(read).unwritten):
                point = unwritten.first()
                reason = (
                    f"{witness.instance(read.site, point.inputs, read)} reads "
                    f"{witness.element(buffer.name, point.outputs)} before anything writes it, "
                    "so it starts at zero"
                )
                decisions.append(Decision("clear", (buffer.name,), True, reason))
                clearing += _zero_fill(buffer, program)
                break
    bindings = (
        replace(b, statements=frozenset(n + len(clearing) for n in b.statements)) for b in program.bindings
    )
    return replace(program, body=(*clearing, *program.body), bindings=tuple(bindings)), decisions


def _zero_fill(buffer: Buffer, program: Program) -> Body:
    counters = counters_for(buffer, program.buffer)
    clearing = Assign(element(buffer, counters), Const(0, buffer.type), buffer.position)
    return over_all(buffer, counters, (clearing,), f"clear_{buffer.name}")


def _with_origins(body: Body, iteration: tuple[Affine, ...], numbers: Iterator[int]) -> Body:
    """Each statement is its own origin. They are numbered as `Instances` lists them."""

    def visit(statement: Statement) -> Statement:
        if isinstance(statement, Assign | While):
            return replace(statement, origin=Origin(next(numbers), iteration))
        inner = (*iteration, Affine.of(statement.variable)) if isinstance(statement, Loop) else iteration
        return with_bodies(statement, lambda body: _with_origins(body, inner, numbers))

    return tuple(map(visit, body))
