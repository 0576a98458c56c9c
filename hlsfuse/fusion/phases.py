"""Where a stream brings several pixels in each beat, every stage makes as many in each iteration.

The columns of an array are dealt out to an array for each lane, so that each slides through a window.
"""

from collections import defaultdict
from dataclasses import replace

from hlsfuse.fusion.generation import simplest
from hlsfuse.fusion.keeping import has_steps
from hlsfuse.fusion.relayout import local_buffers, redirect, without_unused
from hlsfuse.fusion.renaming import rename
from hlsfuse.fusion.short_loops import written_out
from hlsfuse.ir.affine import Affine, constraint
from hlsfuse.ir.dataflow import Dataflow, analyse
from hlsfuse.ir.editing import expanded, only_at
from hlsfuse.ir.instances import Touch
from hlsfuse.ir.intervals import constant_trips
from hlsfuse.ir.program import Access, Assign, Body, Buffer, If, Loop, Program, Statement
from hlsfuse.ir.relations import union, where
from hlsfuse.ir.steps import Decision
from hlsfuse.ir.traversal import substitute, with_bodies
from hlsfuse.schedule.nests import claim_name, taken_names

_MOST_LANES = 8
_MOST_TAPS = 8  # a longer loop runs along the row


def split_phases(program: Program) -> tuple[Program, Decision] | None:
    if not any(port.is_stream for port in program.ports) or has_steps(program):
        return None
    flow = analyse(program)
    rows = {b.name for b in local_buffers(flow) if _is_row(flow, b)}
    unpacked = ((name, _pixels_in_beat(flow, name)) for name in sorted(rows))
    first, lanes = next((each for each in unpacked if each[1] > 1), ("", 1))
    if lanes == 1:
        return None
    names, loops = _reached(flow, first, rows, lanes)
    if any(loop.step != 1 or loop.directives.factor > 1 for loop in loops.values()):
        return None
    widened = replace(program, body=_in_lanes(program.body, set(loops), lanes))
    if not (dealt := _dealt_out(analyse(widened), names, lanes)):
        return None
    reason = f"a beat holds {lanes} pixels, so each iteration makes {lanes}, with an array for each lane"
    return rename(dealt), Decision("lanes", tuple(names), True, reason)


def _is_row(flow: Dataflow, buffer: Buffer) -> bool:
    return (
        buffer.shape[-1] > _MOST_TAPS
        and buffer.banks == 1
        and not buffer.storage
        and flow.is_exact(buffer.name)
    )


def _column(touch: Touch) -> Affine:
    column = touch.access and touch.access.indices[-1]
    assert isinstance(column, Affine)
    return column


def _pixels_in_beat(flow: Dataflow, name: str) -> int:
    """By how many columns the array's writer moves on, in a loop that takes one beat in each iteration."""
    streams = (port for port in flow.program.ports if port.is_stream)
    taking = {id(r.site.loops[-1]) for port in streams for r in flow.readers[port.name] if r.site.loops}
    for write in flow.writers[name]:
        for loop in (loop for loop in write.site.loops if id(loop) in taking):
            if 1 < (stride := dict(_column(write).terms).get(loop.variable, 0) * loop.step) <= _MOST_LANES:
                return stride
    return 1


def _reached(flow: Dataflow, first: str, rows: set[str], lanes: int) -> tuple[list[str], dict[int, Loop]]:
    """The arrays to deal out, and by id the loops that step from one lane of them to another."""
    names, loops = [first], dict[int, Loop]()

    def crossing(touch: Touch) -> list[Loop]:
        rest = Affine(tuple((atom, scale) for atom, scale in _column(touch).terms if scale % lanes))
        return [e for e in touch.site.loops if e.variable in rest.variables and e.step % lanes]

    for name in names:
        loops |= {id(loop): loop for touch in flow.touches(name) for loop in crossing(touch)}
        names += [
            other
            for other in sorted(rows.difference(names))
            if any(id(loop) in loops for touch in flow.touches(other) for loop in crossing(touch))
        ]
    return names, loops


def _in_lanes(body: Body, loops: set[int], lanes: int) -> Body:
    made: list[Statement] = []
    for statement in body:
        loop = with_bodies(statement, lambda inner: _in_lanes(inner, loops, lanes))
        if id(statement) not in loops or not isinstance(loop, Loop):
            made.append(loop)
        elif (constant_trips(loop) or _MOST_TAPS + 1) <= _MOST_TAPS:
            made += written_out(loop)
        else:
            made.append(_by_beats(loop, lanes))
    return tuple(made)


def _by_beats(loop: Loop, lanes: int) -> Loop:
    """Each iteration starts at a multiple of `lanes`, so that a statement stays in one lane."""
    body: list[Statement] = []
    for lane in range(lanes):
        column = Affine.of(loop.variable) * lanes + lane
        inner = substitute(loop.body, {loop.variable: column})
        for end, gap in (loop.lower, column - loop.lower), (loop.upper, loop.upper - column - 1):
            if end.terms or end.constant % lanes:
                inner = (If(constraint(gap), inner, (), loop.position),)
        body += inner
    return replace(loop, lower=loop.lower // lanes, upper=(loop.upper + lanes - 1) // lanes, body=tuple(body))


def _dealt_out(flow: Dataflow, names: list[str], lanes: int) -> Program | None:
    """A read whose lane varies, as at a clamped border, goes through a scalar. No write may be such."""
    taken, buffers, moved = taken_names(flow.program), list[Buffer](), dict[Touch, Access]()
    ahead: defaultdict[int, list[Statement]] = defaultdict(list)
    for buffer in (flow.program.buffer[name] for name in names):
        shape = (*buffer.shape[:-1], -(-buffer.shape[-1] // lanes))
        parts = [buffer.derived(claim_name(f"{buffer.name}_{n}", taken), shape) for n in range(lanes)]
        buffers += parts
        for touch in (touch for touch in flow.touches(buffer.name) if touch not in moved):
            site, access, column = touch.site, touch.access, _column(touch)
            assert access
            is_write = touch in site.writes
            alike = [touch] if is_write else [read for read in site.reads if read.access == access]
            points = union(each.elements.domain() for each in alike)
            places = {}
            for lane, part in enumerate(parts):
                if own := points & where(site.variables, constraint(column % lanes - lane, "==")):
                    indices = (*access.indices[:-1], simplest(column // lanes, site.variables, own))
                    places[replace(access, buffer=part.name, indices=indices)] = own
            if len(places) < 2:
                moved |= dict.fromkeys(alike, next(iter(places), replace(access, buffer=parts[0].name)))
            elif is_write:
                return None
            else:
                buffers.append(scalar := buffer.derived(claim_name(f"{buffer.name}_value", taken), ()))
                moved |= dict.fromkeys(alike, value := Access(scalar.name, (), access.type))
                for place, own in places.items():
                    ahead[site.number] += only_at(own, site, Assign(value, place, touch.position))
    pointed = analyse(redirect(flow, moved, buffers))
    return without_unused(expanded(pointed, lambda site: (*ahead[site.number], site.statement), ()))
