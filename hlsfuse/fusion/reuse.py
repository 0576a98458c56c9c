"""Reads an array once where a stencil would read it many times.

The nest gets a copy of the array, which storage then turns into line buffers like any other intermediate.
"""

from dataclasses import replace

from hlsfuse.fusion.banking import bank_arrays
from hlsfuse.fusion.costs import Cost, Model, excerpt, private_to
from hlsfuse.fusion.fuser import fuse_all
from hlsfuse.fusion.perfecting import perfect_nests
from hlsfuse.fusion.relayout import local_buffers, pointed_at, redirect
from hlsfuse.fusion.storage import shrink_arrays
from hlsfuse.fusion.windows import find_window
from hlsfuse.ir.affine import Affine
from hlsfuse.ir.dataflow import Dataflow, analyse
from hlsfuse.ir.instances import Touch
from hlsfuse.ir.program import Assign, Buffer, Loop, Program, Region, Role, Statement, While
from hlsfuse.ir.sizes import affine_parts
from hlsfuse.ir.steps import Decision
from hlsfuse.ir.traversal import fresh_name, rewrite_statements, without_regions
from hlsfuse.ir.types import BOOL
from hlsfuse.schedule.copying import box_copying
from hlsfuse.schedule.directives import is_window
from hlsfuse.schedule.nests import taken_names
from hlsfuse.schedule.stages import nests


def reuse_arrays(program: Program, model: Model, decisions: list[Decision]) -> Program:
    return _reuse(program, model, decisions, model.unbufferable(program))


def _reuse(program: Program, model: Model, decisions: list[Decision], spared: set[str]) -> Program:
    for position in range(len(program.body)):
        statement = program.body[position : position + 1]  # a nest, perhaps under a guard on the sizes
        if not (nest := next(nests(statement), None)):
            continue
        alone = excerpt(program, statement, private_to(program, position))
        if isinstance(loop := statement[0], Loop) and _repeats(loop):
            program = _within_repetition(program, position, alone, model, decisions, spared)
            continue
        cached, names = alone, []
        for buffer in (buffer for buffer in alone.buffers if buffer.name not in spared):
            if trial := _with_window(cached, buffer, program):
                cached = trial
                names.append(buffer.name)
        if not names:
            continue
        before, after = (_finished_cost(each, model) for each in (alone, cached))
        pays = model.rank(after) < model.rank(before) or any(alone.buffer[name].is_stream for name in names)
        change, figures = model.contrast(before, after)
        reason = f"with a sliding window in {nest.label}, so that no element is read twice, {change}"
        decisions.append(Decision("reuse", tuple(names), pays, reason, figures))
        if pays:
            (fused,) = cached.body
            program = _with_statement(program, position, fused, cached)
    return program


def _finished_cost(alone: Program, model: Model) -> Cost:
    banked = bank_arrays(shrink_arrays(alone, []), model, [], weigh=False)
    return model.cost(perfect_nests(banked, model, []))


def _with_statement(program: Program, position: int, statement: Statement, source: Program) -> Program:
    added = (buffer for buffer in source.buffers if buffer.name not in program.buffer)
    body = (*program.body[:position], statement, *program.body[position + 1 :])
    return replace(program, buffers=(*program.buffers, *added), body=body)


def _repeats(loop: Loop) -> bool:
    """Whether the loop runs the same nests again and again, as a loop over time steps does."""
    steers = any(loop.variable in part.variables for part in affine_parts(loop.body))
    return not steers and any(nests(loop.body))


def _within_repetition(
    program: Program, position: int, alone: Program, model: Model, decisions: list[Decision], spared: set[str]
) -> Program:
    """Each pass fills its windows anew, so it is treated as a program of its own."""
    (loop,) = alone.body
    assert isinstance(loop, Loop)
    flow = analyse(alone)
    private = {b.name for b in local_buffers(flow, arrays_only=False) if flow.private_depth(b.name)}
    once = excerpt(alone, loop.body, private)
    # A port that no statement uses keeps new buffers and loops from taking its name.
    names = {*program.buffer, loop.variable} - once.buffer.keys()
    reserved = tuple(Buffer(name, BOOL, (), Role.VALUE, loop.position) for name in sorted(names))
    once = replace(once, buffers=once.buffers + reserved)
    if (cached := _reuse(once, model, decisions, spared)) is once:
        return program
    made = replace(cached, buffers=cached.buffers[len(once.buffers) :])
    return _with_statement(program, position, replace(loop, body=cached.body), made)


def _with_window(alone: Program, buffer: Buffer, whole: Program) -> Program | None:
    flow = analyse(alone)
    if not (buffer.shape and buffer.role.is_port and flow.is_exact(buffer.name)):
        return None
    name = fresh_name(f"{buffer.name}_copy", {*taken_names(flow.program), *whole.buffer})
    copy = buffer.derived(name, buffer.shape)
    trial = _written_through(flow, buffer, copy)
    if not trial and _is_reread(buffer, reads := _input_reads(flow, buffer)):
        trial = _filled_ahead(flow, reads, copy)
    return trial if trial and len(trial.body) == 1 and find_window(analyse(trial), copy) else None


def _written_through(flow: Dataflow, buffer: Buffer, copy: Buffer) -> Program | None:
    """The nest makes the array in a copy, and passes each element on; its own reads stay with the copy."""
    writes = flow.writers[buffer.name]
    inner = [read for read in flow.readers[buffer.name] if not flow.sources(read).unwritten and read.elements]
    alike = all(other in inner for read in inner for other in read.site.reads if other.access == read.access)
    if not (inner and alike and all(write.certain for write in writes)):
        return None
    moved = pointed_at(copy.name, inner + writes)
    program = redirect(flow, moved, [copy])

    def pass_on(statement: Assign | While) -> Statement:
        if isinstance(statement, While) or not statement.target or statement.target.buffer != copy.name:
            return statement
        onward = Assign(replace(statement.target, buffer=buffer.name), statement.target, statement.position)
        return Region("", (statement, onward), statement.position)

    return replace(program, body=without_regions(rewrite_statements(program.body, pass_on)))


def _input_reads(flow: Dataflow, buffer: Buffer) -> list[Touch]:
    """The reads, if they all see the array as it was before the nest, which may then overwrite it."""
    reads = [read for read in flow.readers[buffer.name] if read.elements]
    overwritten = any(flow.sources(read).writes for read in reads)
    return [] if overwritten or not all(write.certain for write in flow.writers[buffer.name]) else reads


def _is_reread(buffer: Buffer, reads: list[Touch]) -> bool:
    """Whether one iteration of the pipeline reads more elements than a memory has ports."""
    if buffer.is_stream or buffer.is_off_chip:  # it has no second port
        return len(reads) > 1 or not all(read.elements.inverse().is_function() for read in reads)
    moving = set()
    for read in reads:
        assert read.access
        used = {
            name for index in read.access.indices if isinstance(index, Affine) for name in index.variables
        }
        for loop in reversed(read.site.loops):  # taps may count from the pixel, as in `p = y - 1`
            used |= loop.lower.variables if loop.variable in used and is_window(loop) else set()
        loops = [loop for loop in read.site.loops if loop.variable in used]
        if not all(map(is_window, loops)):
            if any(map(is_window, loops)):
                return True
            moving.add(read.access)
    return len(moving) > 2


def _filled_ahead(flow: Dataflow, reads: list[Touch], copy: Buffer) -> Program:
    """The nest, fused with one that copies what it reads."""
    reading = redirect(flow, pointed_at(copy.name, reads), [copy])
    return fuse_all(replace(reading, body=(box_copying(flow, reads, copy), *reading.body)), [])
