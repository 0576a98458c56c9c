"""The nests that copy one array to another, in address order.

They differ in what they cover: all of the array, the box that is read, or just what is touched.
"""

from collections.abc import Container, Sequence
from dataclasses import replace
from itertools import pairwise

from hlsfuse.errors import Position
from hlsfuse.ir.affine import TRUE, Affine, constraint, extremum, junction
from hlsfuse.ir.dataflow import Dataflow
from hlsfuse.ir.instances import Touch
from hlsfuse.ir.program import Access, Assign, Body, Buffer, If, Loop, Program, Statement
from hlsfuse.ir.relations import Relation, box, function, numbered, plainest, selection, union, where
from hlsfuse.ir.traversal import fresh_name, substitute
from hlsfuse.schedule.bounds import iterations
from hlsfuse.schedule.directives import is_window
from hlsfuse.schedule.nests import claim_name, loop_nest


def element(buffer: Buffer, counters: Sequence[str], position: Position | None = None) -> Access:
    return Access(buffer.name, tuple(map(Affine.of, counters)), buffer.type, position)


def counters_for(buffer: Buffer, taken: Container[str]) -> tuple[str, ...]:
    return tuple(fresh_name(f"i{n}", taken) for n in range(len(buffer.shape)))


def over_all(buffer: Buffer, counters: Sequence[str], body: Body, label: str | None = None) -> Body:
    """The body for each element of the buffer, or for each that it carries if it is a stream."""
    ranges = ((name, 0, size) for name, size in zip(counters, buffer.extent, strict=True))
    return loop_nest(ranges, body, buffer.position, label)


def whole_copying(program: Program, port: Buffer, copy: Buffer, is_output: bool) -> Statement:
    """Moves all of a port, whatever is used of it, as a stream needs."""
    counters = counters_for(port, program.buffer)
    target, source = (element(each, counters) for each in ((port, copy) if is_output else (copy, port)))
    (nest,) = over_all(port, counters, (Assign(target, source, port.position),))
    return nest


def box_copying(flow: Dataflow, reads: list[Touch], copy: Buffer) -> Statement:
    """Copies the box that is read. A dimension that is indexed as `y * width + x` gets both loops."""
    taken, position = set(flow.program.buffer), flow.program.body[0].position
    used = union(read.elements.image() for read in reads)
    sizes = used.prefix(0)  # those for which anything is read
    guards = [sizes.condition(where((), flow.program.assumed), ())]
    loops: list[tuple[str, Affine, Affine]] = []
    indices: list[Affine] = []
    for dimension in range(used.inputs):
        column = selection(used.inputs, (dimension,)).within(used).image()
        least, most = map(Affine.of, column.extent(0))
        low = plainest(extremum("max", (least, column.bound(True, sizes, numbered(1)))), sizes, ())
        high = plainest(extremum("min", (most, column.bound(False, sizes, numbered(1)))), sizes, ())
        counters = _strided_counters(reads[0], dimension)
        strides = list(counters)
        ranges = [(low // strides[0], high // strides[0] + 1)]
        ranges += [(Affine(), Affine.of(wide // narrow)) for wide, narrow in pairwise(strides)]
        index = Affine()
        for stride, (lower, upper) in zip(strides, ranges, strict=True):
            name = claim_name(counters[stride], taken)
            loops.append((name, lower, upper))
            index += Affine.of(name) * stride
        indices.append(index)
        guards.append(constraint(-index + copy.shape[dimension] - 1) if strides[1:] else TRUE)
    source = Access(reads[0].buffer, tuple(indices), copy.type)
    copying = Assign(replace(source, buffer=copy.name), source, reads[0].position)
    guard = junction("and", guards)
    (nest,) = loop_nest(loops, (copying if guard == TRUE else If(guard, (copying,), (), position),), position)
    return nest


def _strided_counters(read: Touch, dimension: int) -> dict[int, str]:
    """The loops that step through one dimension, by their strides, each a multiple of the next down to 1."""
    index = read.access and read.access.indices[dimension]
    assert isinstance(index, Affine)
    found = {
        abs(scale): loop.variable
        for atom, scale in sorted(index.terms, key=lambda term: -abs(term[1]))
        for loop in read.site.loops
        if loop.variable in Affine.of(atom).variables and not is_window(loop)
    }
    nested = len(found) > 1 and not any(wide % narrow for wide, narrow in pairwise(found))
    return found | {1: found.get(1, "i")} if nested else {1: next(iter(found.values()), "i")}


def touched_copying(
    flow: Dataflow, touches: list[Touch], depth: int, source: Buffer, target: Buffer, taken: set[str]
) -> Body:
    """Copies the elements that the accesses touch. A load takes the gaps too, so as to be one burst."""
    site, position, rank = touches[0].site, touches[0].position, len(source.shape)
    names = site.variables[:depth]
    names += tuple(fresh_name(f"{source.source or source.name}_{n}", taken) for n in range(rank))
    points = union(touch.elements.prefix(depth, rank) for touch in touches).flattened()
    context = iterations(flow, site.loops[:depth])
    is_load = not source.source

    def nest(context: Relation) -> Body:
        level = context.inputs
        guard = points.prefix(level).condition(context, names[:level])
        if is_load and level == len(names) and _is_within(context, source):
            guard = TRUE
        context &= where(names[:level], guard)
        if level == len(names):
            written, read = (element(each, names[depth:], position) for each in (target, source))
            body: Body = (Assign(written, read, position),)
        else:
            row, counter = points.prefix(level + 1), Affine.of(names[level])
            low, high = (_formula(row.split(level).extreme(end), names[:level]) for end in (False, True))
            inside = junction("and", (constraint(counter - low), constraint(high - counter)))
            body = nest(context.extended(1).domain() & where(names[: level + 1], inside))
            if low == high:
                body = substitute(body, {names[level]: low})
            else:
                body = (Loop(names[level], low, high + 1, body, position),)
        return body if guard == TRUE else (If(guard, body, (), position),)

    return nest(context)


def _formula(end: Relation, names: tuple[str, ...]) -> Affine:
    """As the least or the greatest of its pieces, where it is one of those."""
    plain = (extremum("min", end.pieces(names)), extremum("max", end.pieces(names)))
    return next((each for each in plain if end <= function(names, (each,))), end.formulas(names)[0])


def _is_within(points: Relation, array: Buffer) -> bool:
    last = tuple(range(points.inputs - len(array.shape), points.inputs))
    return selection(points.inputs, last).within(points).image() <= box(array.shape)
