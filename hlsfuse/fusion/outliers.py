"""Keeps apart the few elements that outlive the rest of an array, such as `t[0]` in `t[i] - t[0]`."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from math import prod

from hlsfuse.fusion.folding import plan_folds
from hlsfuse.fusion.relayout import local_buffers, pointed_at, redirect
from hlsfuse.ir.dataflow import Dataflow, analyse
from hlsfuse.ir.editing import expanded, only_at
from hlsfuse.ir.instances import Site, Touch
from hlsfuse.ir.program import Assign, Buffer, Program, Statement
from hlsfuse.ir.relations import TooHard, union
from hlsfuse.ir.steps import Decision
from hlsfuse.ir.traversal import fresh_name
from hlsfuse.schedule.bounds import box_size
from hlsfuse.schedule.nests import taken_names

_FEW = 4  # a read sees few elements if the array has this many times more


def separate_outliers(program: Program, decisions: list[Decision]) -> Program:
    for name in [buffer.name for buffer in local_buffers(analyse(program))]:
        flow, buffer = analyse(program), program.buffer[name]
        if len(flow.readers[name]) < 2 or not (reads := _narrow_reads(flow, buffer)):
            continue
        with suppress(TooHard):
            before = _live_elements(flow, name)
            split, kept = _with_copy(flow, buffer, reads)
            if 2 * sum(_live_elements(analyse(split), each) for each in (name, kept)) <= before:
                lines = ", ".join(map(str, dict.fromkeys(read.position.line for read in reads)))
                reason = f"the few elements that line {lines} reads outlive the rest, so {kept} holds them"
                decisions.append(Decision("apart", (name,), True, reason))
                program = split
    return program


def _narrow_reads(flow: Dataflow, buffer: Buffer) -> list[Touch]:
    """The reads that see few of the elements, if others see more."""
    if buffer.banks > 1 or buffer.storage or not flow.is_exact(buffer.name):
        return []
    reads = [read for read in flow.readers[buffer.name] if read.elements]
    narrow = [read for read in reads if _FEW * box_size(read.elements.image()) <= buffer.size]
    # Accesses of one statement that have one text can only move together.
    alike = {t for read in narrow for t in read.site.reads + read.site.writes if t.access == read.access}
    is_plain = all(write.certain for write in flow.writers[buffer.name]) and alike == set(narrow)
    return narrow if is_plain and len(narrow) < len(reads) else []


def _live_elements(flow: Dataflow, name: str) -> int:
    return prod(fold.size for fold in plan_folds(flow, name))


def _with_copy(flow: Dataflow, buffer: Buffer, reads: list[Touch]) -> tuple[Program, str]:
    """Each write is followed by a copy of its element, in the iterations whose values these reads get."""
    copy = buffer.derived(fresh_name(f"{buffer.name}_kept", taken_names(flow.program)), buffer.shape)
    moved = pointed_at(copy.name, reads)
    moved_flow = analyse(redirect(flow, moved, [copy]))

    def followed(twin: Site) -> Iterator[Statement]:
        site, statement = flow.sites[twin.number], twin.statement
        yield statement
        given = [p.image() for read in reads for write, p in flow.sources(read).writes if write.site is site]
        if given and isinstance(statement, Assign) and (element := statement.target):
            copying = Assign(replace(element, buffer=copy.name), element, statement.position)
            yield from only_at(union(given), site, copying)

    return expanded(moved_flow, followed, ()), copy.name
