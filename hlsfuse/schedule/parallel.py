"""The step `parallel`: a check that a loop's iterations are independent."""

from hlsfuse.errors import Refusal
from hlsfuse.ir import witness
from hlsfuse.ir.dataflow import analyse
from hlsfuse.ir.instances import Touch
from hlsfuse.ir.program import Program, Role
from hlsfuse.ir.steps import Parallel
from hlsfuse.schedule.names import Names
from hlsfuse.schedule.nests import path_to, placed, replaced


def apply_parallel(names: Names, step: Parallel) -> Program:
    program, loop = names.program, names.loop(step.loop)
    level, sites = len(path_to(program, loop)) - 1, names.inside(loop)
    for write in (write for site in sites for write in site.writes):
        is_local = program.buffer[write.buffer].role is Role.LOCAL
        if is_local and analyse(program).private_depth(write.buffer) > level:
            continue  # each iteration could have a copy of its own
        for other in (touch for site in sites for touch in site.reads + site.writes):
            if {write.buffer, other.buffer} in map(set, program.aliases):
                raise Refusal(f"it writes {write.buffer}, which may overlap {other.buffer}")
            if other.buffer == write.buffer and (clash := _clash(write, other, level)):
                raise Refusal(f"its iterations depend on each other: {clash}")
    return replaced(program, {id(loop): (placed(loop),)})


def _clash(write: Touch, other: Touch, level: int) -> str | None:
    pairs = write.footprint.then(other.footprint.inverse())
    if not (carried := pairs.stepping(level, True) or pairs.stepping(level, False)):
        return None
    point = carried.first()
    ours = write.footprint.at(point.inputs, point.parameters).image()
    theirs = other.footprint.at(point.outputs, point.parameters).image()
    return (
        f"{witness.instance(write.site, point.inputs, write)} writes "
        f"{witness.element(write.buffer, (ours & theirs).first().inputs)}, "
        f"which {witness.instance(other.site, point.outputs, other)} "
        f"{'writes too' if other in other.site.writes else 'reads'}{witness.sizes(point)}"
    )
