"""The isl view of a dataflow region: its tasks, the channels between them, and each FIFO's traffic."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod

from hlsfuse.ir.affine import Affine, Condition, junction
from hlsfuse.ir.dataflow import Dataflow, clock
from hlsfuse.ir.instances import Touch, iterating
from hlsfuse.ir.program import Assign, Body, Buffer, If, Loop, Program, Region
from hlsfuse.ir.relations import Relation, function, numbered, order, union


@dataclass(eq=False)
class Task:
    region: Region
    flow: Dataflow  # of the task as a program of its own

    @property
    def name(self) -> str:
        return self.region.name


@dataclass(eq=False)
class Link:
    """A channel with the tasks at its ends."""

    buffer: Buffer
    writer: Task
    reader: Task

    @property
    def is_fifo(self) -> bool:
        return self.buffer.is_fifo

    @property
    def may_fill(self) -> bool:
        return (
            self.is_fifo
            and self.buffer.channel is not None
            and self.buffer.channel.depth < capacity(self.buffer)
        )

    @property
    def writes(self) -> list[Touch]:
        return self.writer.flow.writers[self.buffer.name]

    @property
    def reads(self) -> list[Touch]:
        return self.reader.flow.readers[self.buffer.name]

    @cached_property
    def sent(self) -> Relation:
        """From each element to the time stamps of its writes."""
        return stamped(self.writes)

    @cached_property
    def received(self) -> Relation:
        return stamped(self.reads)

    @cached_property
    def same_bank(self) -> Relation:
        return bank_mates(self.buffer)


def stamped(touches: list[Touch]) -> Relation:
    """From each element to the time stamps at which these exact accesses touch it."""
    stamps = clock([touch.site for touch in touches])
    return union(touch.elements.inverse().then(stamps[touch.site]) for touch in touches)


def earlier_first(times: Relation) -> Relation:
    """The pairs of elements of which the first has the earlier time."""
    return times.then(order(times.outputs)).then(times.inverse())


def banked_indices(buffer: Buffer) -> tuple[tuple[Affine, ...], tuple[Affine, ...]]:
    """An element's bank, and its place in that bank, in terms of `numbered` indices."""
    bank, place = [], []
    for dimension, index in enumerate(map(Affine.of, numbered(len(buffer.shape)))):
        split = next((each for each in buffer.banked if each.dimension == dimension), None)
        if dimension in buffer.partitioned:
            bank.append(index)
        elif split is None:
            place.append(index)
        elif split.kind == "cyclic":
            bank.append(index % split.factor)
            place.append(index // split.factor)
        else:
            length = -(-buffer.shape[dimension] // split.factor)
            bank.append(index // length)
            place.append(index % length)
    return tuple(bank), tuple(place)


def capacity(buffer: Buffer) -> int:
    """The most elements of one bank. A FIFO this deep never fills."""
    factors = {each.dimension: each.factor for each in buffer.banked}
    kept = (d for d in range(len(buffer.shape)) if d not in buffer.partitioned)
    return prod(-(-buffer.shape[d] // factors.get(d, 1)) for d in kept)


def bank_mates(buffer: Buffer) -> Relation:
    """The pairs of elements that pass through one FIFO."""
    bank = function(numbered(len(buffer.shape)), banked_indices(buffer)[0])
    return bank.then(bank.inverse())


def dataflow_regions(program: Program) -> Iterator[tuple[Region, Program]]:
    """Each region, and one run of it as a program, to which the loops around it are size parameters."""

    def visit(body: Body, known: Condition) -> Iterator[tuple[Region, Program]]:
        for statement in body:
            match statement:
                case Region(kind="dataflow"):
                    yield statement, replace(program, body=statement.body, assumed=known)
                case If(condition, then, otherwise):
                    yield from visit(then, junction("and", (known, condition)))
                    yield from visit(otherwise, junction("and", (known, condition.negated())))
                case Loop():
                    yield from visit(statement.body, junction("and", (known, iterating(statement))))
                case _ if not isinstance(statement, Assign):
                    yield from visit(statement.body, known)

    return visit(program.body, program.assumed)


def tasks_of(run: Program) -> list[Task]:
    return [Task(s, Dataflow(replace(run, body=s.body))) for s in run.body if isinstance(s, Region)]


def links_of(run: Program, tasks: list[Task]) -> list[Link]:
    """The channels that one task writes and another reads."""
    return [
        Link(buffer, writer, reader)
        for buffer in run.buffers
        if buffer.channel
        for writer in tasks
        if writer.flow.writers[buffer.name]
        for reader in tasks
        if reader is not writer and reader.flow.readers[buffer.name]
    ]
