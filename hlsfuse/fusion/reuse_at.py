"""reuse_at: a loop reads each element of a buffer once, into a copy that slides along with it.

The copy is a stage like any other: it is computed at the loop, and storage then shrinks it.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile

from hlsfuse.errors import ProofError, Refusal
from hlsfuse.fusion.compute_at import place
from hlsfuse.fusion.windows import find_window
from hlsfuse.ir.affine import Affine
from hlsfuse.ir.dataflow import analyse
from hlsfuse.ir.instances import Site, Touch
from hlsfuse.ir.program import Access, Assign, Loop, Program, While
from hlsfuse.ir.proof import prove
from hlsfuse.ir.relations import Relation
from hlsfuse.ir.steps import ReuseAt
from hlsfuse.ir.traversal import stores
from hlsfuse.schedule.bounds import iterations
from hlsfuse.schedule.buffering import Copy, copy_name, filled, reached, touched
from hlsfuse.schedule.directives import is_window
from hlsfuse.schedule.names import Names
from hlsfuse.schedule.nests import kept, path_to, placed, replaced


def apply_reuse_at(names: Names, step: ReuseAt) -> Program:
    name, loop = copy_name(names, step.name, f"{step.buffer}_reuse"), names.loop(step.at)
    buffer, touches = touched(names, step.buffer, step.at)
    flow, depth = analyse(names.program), len(path_to(names.program, loop))
    reads = [touch for touch in touches if touch in touch.site.reads]
    writes = [touch for touch in touches if touch in touch.site.writes]
    _check_reuse(reads, depth, step)
    if not writes:
        return _slid(names, step, name, buffer.name)
    if all(write.site.statement.origin is None for write in writes):
        if find_window(flow, buffer):
            names.windows[name] = buffer.name
            return names.program
        apart = replace(names, program=_filled_first(names.program, loop, buffer.name))
        slid = replace(names, program=_slid(apart, step, name, buffer.name))
        return _deepest(slid, step.at, buffer.name, name)
    if any(write in writes for read in reads for write, _ in flow.sources(read).writes):
        if find_window(flow, buffer) and buffer.name not in {port.name for port in flow.program.ports}:
            names.windows[name] = buffer.name
            return names.program
        cause = f"{step.at} reads what it writes to {step.buffer}, at line {writes[0].position.line}"
        raise Refusal(cause, fix="name a buffer that the loop only reads, or use buffer_at")
    return _slid(names, step, name, buffer.name)


def _check_reuse(reads: list[Touch], depth: int, step: ReuseAt) -> None:
    if reads:
        reach = reached((read.elements for read in reads), depth)
        if _overlaps(reach) or _overlaps(filled(reach)):
            return
    cause = f"no two iterations of {step.at} read the same element of {step.buffer}"
    raise Refusal(cause, fix="name a loop that a window slides along, or use buffer_at")


def _overlaps(reach: Relation) -> bool:
    return bool(reach.then(reach.inverse()).stepping(reach.inputs - 1, True))


def _slid(names: Names, step: ReuseAt, name: str, source: str) -> Program:
    """With a copy of all that the loop reads made before it, and then computed at the loop."""
    program, loop = names.program, names.loop(step.at)
    flow, around = analyse(program), path_to(program, loop)[:-1]
    reads = [read for site in names.inside(loop) for read in site.reads if read.buffer == source]
    reach = reached((read.elements for read in reads), len(around))
    copy = Copy.of(program.buffer[source], name, around, reach)
    context = iterations(flow, around)
    filling = copy.transfer(program, filled(reach), context, "in", reads[0].position, fixed=False)
    # With no label, it joins the stage.
    filling = tuple(replace(s, label=None) if isinstance(s, Loop) else s for s in filling)
    reading = placed(replace(loop, body=copy.redirected(loop.body, with_writes=False)))
    program = replaced(program, {id(loop): (*filling, reading)})
    program = replace(program, buffers=(*program.buffers, copy.buffer))
    return _deepest(replace(names, program=program), step.at, name, name)


def _deepest(names: Names, at: str, buffer: str, read: str) -> Program:
    """The buffer is filled in the innermost loop that can take it, so that the nest stays one pipeline."""
    flow, loop, owner = analyse(names.program), names.loop(at), names.stage_of(at)
    filling: list[Site] = [write.site for write in flow.writers[buffer]]
    readers = [touch.site for touch in flow.readers[read]]
    shared = readers[0].loops[: min(map(readers[0].shared_depth, readers))]
    below = shared[len(path_to(names.program, loop)) :]
    inner = list(takewhile(lambda each: not (is_window(each) or _is_tap(each, flow.readers[read])), below))
    for each in reversed([] if loop.directives.pipeline else inner):
        with suppress(Refusal, ProofError):
            program = place(names, filling, each, owner)
            prove(names.kernel, program)
            return program
    try:
        return place(names, filling, loop, owner)
    except Refusal as refusal:
        fix = "use buffer_at, at a loop further out"
        raise Refusal(f"a copy can't keep up with the loop: {refusal.cause}", fix=fix) from None


def _is_tap(loop: Loop, reads: list[Touch]) -> bool:
    """Whether the loop sums over a window: it moves no result, and shares an index with another loop."""

    def moved(accesses: Iterable[Access | None]) -> list[Affine]:
        indices = (index for access in accesses if access for index in access.indices)
        return [index for index in indices if isinstance(index, Affine) and loop.variable in index.variables]

    slides = any(len(index.variables) > 1 for index in moved(read.access for read in reads))
    return slides and not moved(stores(loop.body))


def _filled_first(program: Program, loop: Loop, buffer: str) -> Program:
    def fills(statement: Assign | While) -> bool:
        return any(access.buffer == buffer for access in stores((statement,)))

    filling = replace(loop, body=kept(loop.body, fills), label=None)
    reading = replace(loop, body=kept(loop.body, lambda statement: not fills(statement)))
    return replaced(program, {id(loop): (filling, reading)})
