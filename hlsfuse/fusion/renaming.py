"""Gives each independent use of a temporary a buffer of its own, so that it orders nothing."""

from dataclasses import replace

from hlsfuse.fusion.relayout import local_buffers, pointed_at, relocate
from hlsfuse.ir.dataflow import Dataflow, analyse
from hlsfuse.ir.instances import Touch
from hlsfuse.ir.program import Access, Program
from hlsfuse.schedule.nests import claim_name, taken_names


def rename(program: Program) -> Program:
    flow = analyse(program)
    moved: dict[Touch, Access] = {}
    buffers = dict(program.buffer)
    taken = taken_names(flow.program)
    for buffer in local_buffers(flow, arrays_only=False):
        if len(flow.writers[buffer.name]) > 1 and flow.is_exact(buffer.name):
            for web in _webs(flow, buffer.name)[1:]:
                name = claim_name(buffer.name, taken)
                buffers[name] = replace(buffer, name=name, source=buffer.source or buffer.name)
                moved |= pointed_at(name, web)
    return relocate(flow, moved, buffers.values())


def _webs(flow: Dataflow, buffer: str) -> list[list[Touch]]:
    """Groups of accesses that pass values among themselves and to no other."""
    web = {touch: [touch] for touch in flow.touches(buffer)}
    joined = [(read, write) for read, write, _ in flow.flows(buffer)]
    for read in flow.readers[buffer]:
        # Accesses with one text move together: a guarded write reads what it may leave in place.
        others = read.site.reads + ([] if read.certain else read.site.writes)
        joined += [(read, other) for other in others if other.access == read.access]
    for first, second in joined:
        small, large = sorted((web[first], web[second]), key=len)
        if small is not large:
            large += small
            web.update(dict.fromkeys(small, large))
    return list({id(group): group for group in web.values()}.values())
