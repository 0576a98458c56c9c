"""The writer's end of a channel: each element goes out once, as soon as it has its final value."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from hlsfuse.ir.dataflow import analyse, clock
from hlsfuse.ir.editing import expanded, only_at
from hlsfuse.ir.instances import Site, Touch
from hlsfuse.ir.program import Access, Assign, Body, Buffer, Program, Role, Statement
from hlsfuse.ir.relations import Relation, between, box, identity, numbered, union, where
from hlsfuse.schedule.copying import counters_for, element
from hlsfuse.schedule.nests import claim_name, loop_nest, under


@dataclass(frozen=True)
class Supply:
    """What a task can send of one buffer."""

    buffer: Buffer
    times: Relation  # from each element that has a value to when it can go
    last_writes: dict[Touch, Relation] | None  # from element to instance; None: a loop at the end sends it


def supply(task: Program, buffer: Buffer, wanted: Relation) -> Supply:
    """`wanted` is the elements that later tasks read."""
    flow = analyse(task)
    every = identity(len(buffer.shape)).within(
        box(buffer.shape) & where(numbered(len(buffer.shape)), task.assumed)
    )
    if all(write.exact and not write.outside for write in flow.writers[buffer.name]):
        last = flow.final(buffer.name, every)
        if last.writes and (buffer.role is Role.LOCAL or not last.unwritten.within(wanted)):
            stamps = clock([write.site for write, _ in last.writes])
            return Supply(
                buffer, union(pairs.then(stamps[w.site]) for w, pairs in last.writes), dict(last.writes)
            )
    return Supply(buffer, every, None)


def send(
    task: Program, source: Buffer, channels: dict[Buffer, Relation], wanted: Relation, taken: set[str]
) -> Program:
    """The task, which now also writes these elements of `source` to each channel."""
    made, flow = supply(task, source, wanted), analyse(task)
    ports = [replace(channel, role=Role.ARGUMENT, channel=None) for channel in channels]
    if made.last_writes is None:
        body = (*task.body, *_final_copy(task, source, channels))
        return replace(task, body=body, buffers=(*task.buffers, *ports))
    last_writes = made.last_writes
    is_local = task.buffer[source.name].role is Role.LOCAL
    is_dropped = is_local and not flow.readers[source.name]

    def change(site: Site) -> Iterator[Statement]:
        statement, write = site.statement, site.writes[0] if site.writes else None
        if not (write and write.access and write in last_writes and isinstance(statement, Assign)):
            yield statement
            return
        value = written = write.access
        if write.certain and written.indices and (is_dropped or not is_local):  # so that nothing is read back
            name = claim_name(f"{source.source or source.name}_value", taken)
            ports.append(Buffer(name, source.type, (), Role.LOCAL, source.position))
            value = Access(name, (), source.type)
            yield replace(statement, target=value)
            yield from () if is_dropped else (Assign(written, value, statement.position),)
        else:
            yield statement
        for channel, elements in channels.items():
            sending = Assign(replace(written, buffer=channel.name), value, statement.position)
            yield from only_at(last_writes[write].within(elements).image(), site, sending)

    return expanded(flow, change, ports)


def _final_copy(task: Program, source: Buffer, channels: dict[Buffer, Relation]) -> Body:
    counters = counters_for(source, task.buffer)
    ends = tuple(map(union(channels.values()).extent, range(len(counters))))
    covered = between(ends) & where(counters, task.assumed)
    body: Body = ()
    for channel, elements in channels.items():
        sending = Assign(element(channel, counters), element(source, counters), source.position)
        body += under(elements.condition(covered, counters), (sending,))
    ranges = ((name, low, high + 1) for name, (low, high) in zip(counters, ends, strict=True))
    return loop_nest(ranges, body, source.position)
