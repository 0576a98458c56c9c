"""The dataflow regions that a kernel brings with it."""

from collections.abc import Iterator
from dataclasses import replace

from hlsfuse.ir.channels import channel_fault
from hlsfuse.ir.program import Body, Program, Region, Statement
from hlsfuse.ir.relations import TooHard
from hlsfuse.ir.steps import Decision
from hlsfuse.ir.tasks import dataflow_regions, links_of, tasks_of
from hlsfuse.ir.traversal import fresh_name, statements, stores, with_bodies
from hlsfuse.schedule.directives import default_directives
from hlsfuse.schedule.stream_accesses import separate_reads


def _regions(program: Program) -> list[Region]:
    return [s for s in statements(program.body) if isinstance(s, Region) and s.kind in ("dataflow", "task")]


def _in_order(body: Body) -> Body:
    inner = (with_bodies(statement, _in_order) for statement in body)
    return tuple(
        replace(s, kind="call") if isinstance(s, Region) and s.kind in ("dataflow", "task") else s
        for s in inner
    )


def dissolve(program: Program) -> Program:
    """The same statements, one after the other, with plain arrays for channels."""
    if not (_regions(program) or any(buffer.channel for buffer in program.buffers)):
        return program
    buffers = tuple(replace(buffer, channel=None) for buffer in program.buffers)
    return replace(program, buffers=buffers, body=_in_order(program.body))


def keep_tasks(program: Program, decisions: list[Decision]) -> Program:
    """The kernel's own regions stay if their channels are proved; their depths are checked later."""
    if not (regions := _regions(program)):
        return dissolve(program)
    names = tuple(region.name for region in regions if region.kind == "task")
    try:
        tidy = _tidied(program)
        separated = separate_reads(tidy, {b.name for b in tidy.buffers if b.is_fifo})
        fault = channel_fault(default_directives(separated))
    except TooHard as error:
        fault = error.cause, program.position
    if fault:
        reason = f"the kernel's tasks run one after the other, as {fault[0]} ({fault[1]})"
        decisions.append(
            Decision("dataflow", names, False, f"{reason}; `dataflow: auto` would make new channels")
        )
        return dissolve(program)
    decisions.append(
        Decision("dataflow", names, True, "the kernel's own tasks and channels are proved, and stay")
    )
    return separated


def _tidied(program: Program) -> Program:
    """As AMD's tools do, one task of neighbours that write the same buffer; and no region within a task."""

    def visit(statement: Statement) -> Statement:
        if not (isinstance(statement, Region) and statement.kind == "dataflow"):
            return with_bodies(statement, lambda body: tuple(map(visit, body)))
        tasks: list[Region] = []
        for task in _own_tasks(statement):
            if tasks and _written(task) & _written(tasks[-1]):
                tasks[-1] = replace(tasks[-1], body=tasks[-1].body + task.body)
            else:
                tasks.append(replace(task, name=fresh_name(task.name, {each.name for each in tasks})))
        return replace(statement, body=tuple(tasks))

    tidy = replace(program, body=tuple(map(visit, program.body)))
    linked = {link.buffer.name for _, run in dataflow_regions(tidy) for link in links_of(run, tasks_of(run))}
    inner = {name for task in _regions(tidy) if task.kind == "task" for name in _written(task)} - linked
    return replace(
        tidy, buffers=tuple(replace(b, channel=None) if b.name in inner else b for b in tidy.buffers)
    )


def _written(task: Region) -> set[str]:
    return {access.buffer for access in stores(task.body)}


def _own_tasks(region: Region) -> Iterator[Region]:
    """A task that is only a region gives way to its tasks. Any other region in a task runs in order."""
    for task in region.body:
        body = task.body if isinstance(task, Region) and task.kind == "task" else (task,)
        while len(body) == 1 and isinstance(only := body[0], Region) and only.kind == "call":
            body = only.body
        if len(body) == 1 and isinstance(only := body[0], Region) and only.kind == "dataflow":
            yield from _own_tasks(only)
        else:
            yield Region(getattr(task, "name", region.name), _in_order(body), task.position, "task")
