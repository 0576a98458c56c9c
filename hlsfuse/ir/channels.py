"""Proves that tasks which run at the same time do what they would do one after the other, and finish.

It trusts no step: it reads only the program. `proof.py` has shown the sequential meaning to be the kernel's.
"""

from collections.abc import Iterator, Mapping
from itertools import combinations, product

from hlsfuse.errors import Position, ProofError
from hlsfuse.ir import witness
from hlsfuse.ir.instances import Touch
from hlsfuse.ir.program import Body, Buffer, Loop, Program, Region, Role, While
from hlsfuse.ir.relations import Point, Relation
from hlsfuse.ir.tasks import Link, Task, dataflow_regions, earlier_first, tasks_of
from hlsfuse.ir.traversal import loads, statements, stores
from hlsfuse.ir.waits import networks

Fault = tuple[str, Position]


def prove_channels(program: Program, lags: Mapping[str, int] = {}) -> None:
    """Raises a ProofError with a witness. `lags` is how many iterations each task's pipelines hold."""
    if fault := channel_fault(program) or next(_deadlocks(program, lags), None):
        raise ProofError(f"the tasks can't run at the same time: {fault[0]}", fault[1])


def channel_fault(program: Program) -> Fault | None:
    """The first fault that no depth would mend. Each check relies on those before it."""
    return next(_faults(program), None)


def _faults(program: Program) -> Iterator[Fault]:
    yield from _misplaced(program.body)
    homes: dict[str, Region] = {}
    for region, run in dataflow_regions(program):
        tasks = tasks_of(run)
        yield from _overlaps(program, tasks)
        yield from _shared_bundles(program, tasks)
        for buffer in program.buffers:
            if users := [task for task in tasks if task.flow.touches(buffer.name)]:
                homes[buffer.name] = region
                yield from _channel_faults(buffer, users) if buffer.channel else _races(buffer, users)
    for buffer in program.buffers:
        region_body = homes[buffer.name].body if buffer.name in homes else ()
        if buffer.channel and _uses(buffer, program.body) != _uses(buffer, region_body):
            yield f"the channel {buffer.name} is used outside its dataflow region", buffer.position


def _uses(buffer: Buffer, body: Body) -> int:
    return sum(access.buffer == buffer.name for access in (*loads(body), *stores(body)))


def _is(kind: str, statement: object) -> bool:
    return isinstance(statement, Region) and statement.kind == kind


def _misplaced(body: Body) -> Iterator[Fault]:
    placed: set[int] = set()
    for statement in statements(body):
        if isinstance(statement, Region) and statement.kind == "dataflow":
            placed.update(map(id, statement.body))
            names = {part.name for part in statement.body if isinstance(part, Region) and part.kind == "task"}
            if len(names) < len(statement.body):
                yield (
                    f"{statement.name} holds something other than tasks with distinct names",
                    statement.position,
                )
        elif _is("task", statement) and id(statement) not in placed:
            yield "a task stands outside a dataflow region", statement.position
        is_rolled_into_one = isinstance(statement, Loop) and (
            statement.directives.pipeline or statement.directives.unroll or statement.directives.flatten
        )
        if isinstance(statement, Loop | While | Region) and (
            is_rolled_into_one or isinstance(statement, While) or _is("task", statement)
        ):
            for inner in statements(statement.body):
                if _is("dataflow", inner):
                    yield "a dataflow region is inside a task, a pipeline or a while loop", inner.position


def _overlaps(program: Program, tasks: list[Task]) -> Iterator[Fault]:
    for pair in program.aliases:
        for first, second in combinations(tasks, 2):
            for one, other in (pair, pair[::-1]):
                both = first.flow.touches(one) and second.flow.touches(other)
                if both and (writes := first.flow.writers[one] + second.flow.writers[other]):
                    yield (
                        f"{first.name} uses {one} and {second.name} uses {other}, which may overlap",
                        writes[0].position,
                    )


def _shared_bundles(program: Program, tasks: list[Task]) -> Iterator[Fault]:
    """Each direction of an AXI bus has one master."""
    masters: dict[tuple[str, str], Task] = {}
    for task, port in product(tasks, program.ports):
        if port.interface and port.is_off_chip:
            bundle = port.interface.bundle or "gmem"
            for verb, touches in (
                ("read", task.flow.readers[port.name]),
                ("write", task.flow.writers[port.name]),
            ):
                if touches and (first := masters.setdefault((bundle, verb), task)) is not task:
                    yield f"both {first.name} and {task.name} {verb} the bundle {bundle}", touches[0].position


def _races(buffer: Buffer, users: list[Task]) -> Iterator[Fault]:
    most = 1
    if buffer.role in (Role.VALUE, Role.CONSTANT):
        most = len(users)
    elif buffer.role.is_port and not any(task.flow.writers[buffer.name] for task in users):
        is_ram = buffer.interface is None or buffer.interface.mode in ("ap_memory", "bram")
        most += is_ram  # each gets one of its two ports
    if len(users) > most:
        cause = f"both {users[0].name} and {users[most].name} use {buffer.name}, which is no channel"
        yield cause, users[most].flow.touches(buffer.name)[0].position


def _channel_faults(buffer: Buffer, users: list[Task]) -> Iterator[Fault]:
    assert buffer.channel
    name, writer, reader = buffer.name, users[0], users[-1]
    if buffer.role is not Role.LOCAL or buffer.channel.depth < 1:
        yield f"the channel {name} is not a local buffer with a depth", buffer.position
    if len(users) != 2:
        yield (
            f"the channel {name} is used by {', '.join(task.name for task in users)}, not by two tasks",
            buffer.position,
        )
    if late := reader.flow.writers[name]:
        yield f"{reader.name} writes {name}, which comes to it from {writer.name}", late[0].position
    if buffer.is_fifo and (own := writer.flow.readers[name]):
        yield f"{writer.name} reads the FIFO {name}, which it writes", own[0].position
    if not writer.flow.writers[name]:
        yield f"no task writes the channel {name}", buffer.position
    link = Link(buffer, writer, reader)
    yield from _fifo_faults(link) if link.is_fifo else _left_over(link)


def _left_over(link: Link) -> Iterator[Fault]:
    """Each run may get another copy of a ping-pong buffer, so no value may come from an earlier run."""
    run, name = link.writer.flow.program, link.buffer.name
    if run.assumed.variables <= run.buffer.keys():
        return  # the region runs once in a call, and the buffer starts undefined
    unwritten = [(read, link.writer.flow.sources(read).unwritten) for read in link.writer.flow.readers[name]]
    unwritten += [(read, link.writer.flow.final(name, read.elements).unwritten) for read in link.reads]
    for read, elements in unwritten:
        if elements:
            element = witness.element(name, elements.first().outputs)
            yield (
                f"line {read.position.line} reads {element}, which this run of the region has not written",
                read.position,
            )


def _fifo_faults(link: Link) -> Iterator[Fault]:
    """Why the channel's elements are not each written once and read once, in the same order."""
    name = link.buffer.name
    for touches, verb in ((link.writes, "writes"), (link.reads, "reads")):
        for touch in touches:
            line = touch.position.line
            if not (touch.exact and touch.certain) or touch.outside:
                yield f"data decides whether or where line {line} {verb} {name}", touch.position
            if sum(other.site is touch.site for other in touches) > 1:
                yield f"line {line} {verb} {name} twice in one statement", touch.position
    for times, touches, verb in ((link.sent, link.writes, "writes"), (link.received, link.reads, "reads")):
        if not times.is_function():
            point = (times - times.extreme(False)).first()
            yield f"{_access(touches, point.inputs, point, verb)} more than once", touches[0].position
    for ours, theirs, touches, verb, lack in (
        (link.sent, link.received, link.writes, "writes", "nothing reads"),
        (link.received, link.sent, link.reads, "reads", "nothing writes"),
    ):
        if extra := ours.domain() - theirs.domain():
            point = extra.first()
            yield f"{_access(touches, point.inputs, point, verb)}, which {lack}", touches[0].position
    if crossed := _crossed(link):
        point = crossed.first()
        first, second = (witness.element(name, each) for each in (point.inputs, point.outputs))
        cause = f"{link.writer.name} writes {first} before {second}, and {link.reader.name} reads it after"
        yield cause + witness.sizes(point), link.reads[0].position


def _crossed(link: Link) -> Relation:
    return earlier_first(link.sent) & earlier_first(link.received).inverse() & link.same_bank


def _access(touches: list[Touch], element: tuple[int, ...], point: Point, verb: str) -> str:
    touch = next(t for t in touches if t.elements.inverse().at(element, point.parameters))
    return f"line {touch.position.line} {verb} {witness.element(touch.buffer, element)}{witness.sizes(point)}"


def _deadlocks(program: Program, lags: Mapping[str, int]) -> Iterator[Fault]:
    depths = {buffer.name: buffer.channel.depth for buffer in program.buffers if buffer.channel}
    for _, run in dataflow_regions(program):
        for network in networks(run, lags):
            if found := network.deadlock(depths):
                full = ", ".join(f"{name} (depth {depths[name]})" for name in sorted(found.full))
                sizes = witness.sizes(Point((), (), found.sizes))
                cause = f"{found.task.name} may wait for itself{sizes}, as there is too little room in {full}"
                yield cause, found.task.region.position
