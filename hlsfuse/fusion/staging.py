"""Passes an argument through a local buffer, which plain nests fill and empty in address order."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from hlsfuse.fusion.folding import fold
from hlsfuse.fusion.relayout import pointed_at, redirect
from hlsfuse.ir.affine import Affine, extremum
from hlsfuse.ir.dataflow import Dataflow, analyse
from hlsfuse.ir.instances import Touch
from hlsfuse.ir.intervals import constant_trips
from hlsfuse.ir.program import Body, Buffer, Loop, Program
from hlsfuse.ir.traversal import fresh_name, substitute, surround
from hlsfuse.schedule.copying import touched_copying
from hlsfuse.schedule.nests import replaced, taken_names

PIECE = 1024  # elements; a block RAM of words, and the 4 KiB that no AXI burst may cross


def through_copy(flow: Dataflow, touches: Sequence[Touch], depth: int) -> tuple[Program, Buffer, Body, Body]:
    """The program with these accesses moved to a new array, that array, and the nests that fill and empty it.

    The nests belong inside the `depth` loops that all the accesses share.
    """
    port = flow.program.buffer[touches[0].buffer]
    taken = taken_names(flow.program)
    copy = port.derived(fresh_name(f"{port.name}_burst", taken), port.shape)
    writes = [touch for touch in touches if touch in touch.site.writes]
    reads = [
        touch for touch in touches if touch not in writes and _comes_from_outside(flow, touch, writes, depth)
    ]
    moved = pointed_at(copy.name, touches)
    filling = touched_copying(flow, reads, depth, port, copy, taken) if reads else ()
    emptying = touched_copying(flow, writes, depth, copy, port, taken) if writes else ()
    return redirect(flow, moved, [copy]), copy, filling, emptying


def staged_programs(program: Program, port: str, number: int) -> Iterator[tuple[Program, str]]:
    """The port staged for the whole call, and for each iteration of each loop around one statement."""
    flow = analyse(program)
    touches, path, loops = flow.touches(port), flow.sites[number].path, flow.sites[number].loops
    rolled = max((n for n, loop in enumerate(loops) if not loop.directives.unroll), default=0)
    for depth in range(rolled + 1):
        inside = [t for t in touches if t.elements and t.site.path[:depth] == path[:depth]]
        if all(t.exact and not t.outside for t in inside):
            moved, _, filling, emptying = through_copy(flow, inside, depth)
            if depth:
                scope = id(loops[depth - 1])
                body = surround(program.body, moved.body, {scope: filling}, {scope: emptying})
            else:
                body = (*filling, *moved.body, *emptying)
            made = fold(replace(moved, body=body), [], frozenset(program.buffer))
            yield (
                made,
                f"for each iteration of the loop {loops[depth - 1].variable}" if depth else "for the call",
            )


def in_pieces(program: Program, loop: Loop) -> Program | None:
    """A long loop as one over pieces, so that a piece can be staged."""
    if loop.step != 1 or (constant_trips(loop) or PIECE + 1) <= PIECE:
        return None
    piece = fresh_name(f"{loop.variable}_piece", taken_names(program))
    start = loop.lower + Affine.of(piece) * PIECE
    body = substitute(loop.body, {loop.variable: start + Affine.of(loop.variable)})
    is_even = (constant_trips(loop) or 1) % PIECE == 0
    length = Affine.of(PIECE) if is_even else extremum("min", (Affine.of(PIECE), loop.upper - start))
    inner = replace(loop, lower=Affine(), upper=length, body=body, label=None)
    count = (loop.upper - loop.lower + PIECE - 1) // PIECE
    outer = Loop(piece, Affine(), count, (inner,), loop.position, label=loop.label)
    return replaced(program, {id(loop): (outer,)})


def _comes_from_outside(flow: Dataflow, read: Touch, writes: list[Touch], depth: int) -> bool:
    found = flow.sources(read)
    inner = (write in writes and pairs <= pairs.tied(depth) for write, pairs in found.writes)
    return bool(found.unwritten) or not all(inner)
