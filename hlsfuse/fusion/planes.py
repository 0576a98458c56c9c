"""Gives each channel of an image an array of its own, so that one iteration makes a whole pixel."""

from dataclasses import replace

from hlsfuse.fusion.relayout import local_buffers, relocate
from hlsfuse.fusion.renaming import rename
from hlsfuse.fusion.short_loops import written_out
from hlsfuse.ir.affine import Affine
from hlsfuse.ir.dataflow import Dataflow, analyse
from hlsfuse.ir.instances import Touch
from hlsfuse.ir.intervals import constant_trips
from hlsfuse.ir.program import NO_DIRECTIVES, Access, Body, Buffer, Loop, Program, Statement
from hlsfuse.ir.steps import Decision
from hlsfuse.ir.traversal import with_bodies
from hlsfuse.schedule.directives import is_unrolled
from hlsfuse.schedule.nests import claim_name, taken_names

_MOST_CHANNELS = 4
_LEAST_PIXELS = 32  # a smaller array is a table or a window


def split_planes(program: Program) -> tuple[Program, Decision] | None:
    """The loops over channels are written out, so that each access names one plane."""
    flow = analyse(program)
    chosen: dict[str, int] = {}
    unrolled: set[int] = set()
    for buffer in local_buffers(flow):
        for dimension in _short_dimensions(flow, buffer):
            if (loops := _channel_loops(flow.touches(buffer.name), dimension)) is not None:
                chosen[buffer.name] = dimension
                unrolled |= loops
                break
    if not chosen:
        return None
    flow = analyse(replace(program, body=_written_out(program.body, unrolled)))
    taken, planes, moved = taken_names(flow.program), list[Buffer](), dict[Touch, Access]()
    for name, dimension in chosen.items():
        buffer, names = program.buffer[name], []
        for channel in range(buffer.shape[dimension]):
            names.append(claim_name(f"{name}_{channel}", taken))
            planes.append(buffer.derived(names[-1], buffer.shape[:dimension] + buffer.shape[dimension + 1 :]))
        for touch in flow.touches(name):
            assert touch.access
            indices = list(touch.access.indices)
            index = indices.pop(dimension)
            if not isinstance(index, Affine) or index.terms or not 0 <= index.constant < len(names):
                return None
            moved[touch] = replace(touch.access, buffer=names[index.constant], indices=tuple(indices))
    reason = "each channel gets an array of its own, so that one iteration makes a whole pixel"
    return rename(relocate(flow, moved, planes)), Decision("planes", tuple(chosen), True, reason)


def _short_dimensions(flow: Dataflow, buffer: Buffer) -> list[int]:
    if buffer.banks > 1 or buffer.storage or not flow.is_exact(buffer.name):
        return []
    sides = reversed(list(enumerate(buffer.shape)))
    return [n for n, size in sides if 1 < size <= _MOST_CHANNELS and buffer.size >= size * _LEAST_PIXELS]


def _channel_loops(touches: list[Touch], dimension: int) -> set[int] | None:
    """The ids of the loops that step through the dimension, if all are short and lie inside a pixel's."""
    found = set()
    for touch in touches:
        index = touch.access and touch.access.indices[dimension]
        assert isinstance(index, Affine)
        loops = [loop for loop in touch.site.loops[1:] if loop.variable in index.variables]
        if len(loops) < len(index.variables) or not all(map(_is_short, loops)):
            return None
        found |= set(map(id, loops))
    return found


def _is_short(loop: Loop) -> bool:
    is_free = replace(loop.directives, unroll=False) == NO_DIRECTIVES
    trips = constant_trips(loop) or _MOST_CHANNELS + 1
    return is_free and trips <= _MOST_CHANNELS and all(map(is_unrolled, loop.body))


def _written_out(body: Body, loops: set[int]) -> Body:
    made: list[Statement] = []
    for statement in body:
        inner = with_bodies(statement, lambda each: _written_out(each, loops))
        if id(statement) in loops and isinstance(inner, Loop):
            made += written_out(inner)
        else:
            made.append(inner)
    return tuple(made)
