"""The proof that a stream's elements are each accessed once, in order and in one direction."""

from collections.abc import Iterator, Sequence
from itertools import product

from hlsfuse.errors import Position
from hlsfuse.ir import witness
from hlsfuse.ir.affine import Affine, constraint, junction
from hlsfuse.ir.dataflow import Dataflow, clock
from hlsfuse.ir.instances import Touch
from hlsfuse.ir.program import (
    Buffer,
    Program,
)
from hlsfuse.ir.relations import Relation, numbered, order, where
from hlsfuse.ir.tasks import bank_mates

USE_MEMORY = "give it the mode ap_memory, bram or m_axi"


def stream_faults(flow: Dataflow, port: Buffer) -> Iterator[tuple[str, Position, str]]:
    reads, writes = flow.readers[port.name], flow.writers[port.name]
    touches, verb = writes or reads, "writes" if writes else "reads"
    for touch in touches:
        if not touch.exact:
            yield (
                f"which element line {touch.position.line} {verb} depends on data",
                touch.position,
                USE_MEMORY,
            )
        if not touch.certain or touch.outside:
            yield f"whether line {touch.position.line} {verb} it depends on data", touch.position, USE_MEMORY
    if reads and writes:
        cause = f"line {writes[0].position.line} writes it and line {reads[0].position.line} reads it"
        yield (
            cause,
            reads[0].position,
            f"keep the values in a local array until they are final, or {USE_MEMORY}",
        )
    buffering = "" if writes else "let `fuse: auto` keep its reused elements on chip in every variant, or "
    for cause, position in _disorder(port, touches, verb) if touches else ():
        yield cause, position, buffering + USE_MEMORY
    missed = whole = carried(flow.program, port)
    for touch in touches:
        missed -= touch.elements.image()
        if beyond := touch.elements.image() - whole:
            element = witness.element(port.name, beyond.first().inputs)
            yield f"line {touch.position.line} {verb} {element}, past its end", touch.position, USE_MEMORY
    if missed:
        point = missed.first()
        cause = f"nothing {verb} {witness.element(port.name, point.inputs)}{witness.sizes(point)}"
        ways = ["write it too, say as zero"] * bool(writes) + ["narrow the sizes with `params`"] * bool(
            point.parameters
        )
        yield cause, port.position, ", or ".join([*ways, USE_MEMORY])


def carried(program: Program, port: Buffer, extent: tuple[Affine, ...] = ()) -> Relation:
    """The elements of a stream, with its own extent or another."""
    extent = extent or port.extent
    names = numbered(len(extent))
    indices = map(Affine.of, names)
    gaps = (gap for index, size in zip(indices, extent, strict=True) for gap in (index, size - index - 1))
    return where(names, junction("and", (program.assumed, *map(constraint, gaps))))


def _disorder(port: Buffer, touches: Sequence[Touch], verb: str) -> Iterator[tuple[str, Position]]:
    """Pairs of accesses whose elements are the same, or in the other order than they are.

    Each bank of a partitioned port is a stream of its own.
    """
    stamps = clock([touch.site for touch in touches])
    lower = order(len(port.shape)).inverse() & bank_mates(port)
    for (m, first), (n, second) in product(enumerate(touches), repeat=2):
        start, end = stamps[first.site], stamps[second.site]
        later = start.then(order(start.outputs)).then(end.inverse())
        if m != n:  # in one statement, either may come first
            later |= start.then(end.inverse())
        same = first.elements.then(second.elements.inverse())
        behind = first.elements.then(lower).then(second.elements.inverse())
        if wrong := later & same or later & behind:
            point = wrong.first()
            one, other = (
                f"{witness.instance(touch.site, at, touch)} {verb} {witness.element_of(touch, at, point)}"
                for touch, at in ((first, point.inputs), (second, point.outputs))
            )
            again = " again" * bool(later & same)
            yield f"{one}, and then {other}{again}{witness.sizes(point)}", second.position
