"""Loads an element once where several statements of one iteration read it."""

from collections import defaultdict
from dataclasses import replace

from hlsfuse.fusion.relayout import redirect
from hlsfuse.ir.affine import TRUE
from hlsfuse.ir.dataflow import analyse
from hlsfuse.ir.instances import Touch
from hlsfuse.ir.program import Access, Assign, Buffer, If, Program, Role, Statement
from hlsfuse.ir.relations import union
from hlsfuse.ir.traversal import surround
from hlsfuse.schedule.nests import claim_name, taken_names


def share_loads(program: Program) -> Program:
    flow = analyse(program)
    groups: defaultdict[tuple[tuple[int, ...], Access], list[Touch]] = defaultdict(list)
    aliased = {name for pair in program.aliases for name in pair}
    for buffer in (buffer for buffer in program.buffers if buffer.name not in aliased):
        written_in = {write.site.path[0] for write in flow.writers[buffer.name]}
        for read in flow.readers[buffer.name] if len(buffer.partitioned) < len(buffer.shape) else ():
            site = read.site
            if (
                read.access
                and read.exact
                and not read.outside
                and site.writes
                and site.depth
                and site.path[0] not in written_in
            ):
                groups[site.path[:-1], read.access].append(read)
    taken = taken_names(flow.program)
    moved: dict[Touch, Access] = {}
    scalars: list[Buffer] = []
    starts: defaultdict[int, list[Statement]] = defaultdict(list)
    for (_, access), reads in groups.items():
        first, site = reads[0].elements.domain(), reads[0].site
        if not any(read.site is not site and first & read.elements.domain() for read in reads):
            continue
        name = claim_name(f"{access.buffer}_value", taken)
        scalars.append(Buffer(name, access.type, (), Role.LOCAL, reads[0].position))
        moved |= dict.fromkeys(reads, value := Access(name, (), access.type))
        load: Statement = Assign(value, access, reads[0].position)
        guard = union(read.elements.domain() for read in reads).condition(
            flow.iterations[id(site.loops[-1])], site.variables
        )
        starts[id(site.loops[-1])].append(load if guard == TRUE else If(guard, (load,), (), load.position))
    if not moved:
        return program
    shared = redirect(flow, moved, scalars)
    return replace(shared, body=surround(program.body, shared.body, starts, {}))
