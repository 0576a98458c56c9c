"""Derives storage from the order of a program: windows, then folding, then shared memories."""

from dataclasses import dataclass, replace
from math import prod

from hlsfuse.fusion.folding import fold
from hlsfuse.fusion.line_buffers import slide_windows
from hlsfuse.fusion.outliers import separate_outliers
from hlsfuse.fusion.relayout import pointed_at, relocate
from hlsfuse.ir.dataflow import Dataflow, analyse
from hlsfuse.ir.instances import Touch
from hlsfuse.ir.program import Access, Buffer, Program, Role
from hlsfuse.ir.steps import Decision


def shrink_arrays(program: Program, decisions: list[Decision]) -> Program:
    program, made = slide_windows(separate_outliers(program, decisions), decisions)
    return fold(program, decisions, spared=made)


@dataclass
class _Memory:
    buffer: Buffer
    users: list[str]
    free_after: tuple[int, ...]  # the path of the last nest that uses it


def share_memories(program: Program, decisions: list[Decision]) -> Program:
    """Let arrays whose lives don't overlap use one memory."""
    arrays = [
        buffer
        for buffer in program.buffers
        if buffer.role is Role.LOCAL
        and buffer.shape
        and not (buffer.partitioned or buffer.banked or buffer.storage)
    ]
    if len(arrays) < 2:
        return program
    flow = analyse(program)
    lives = {
        b.name: life
        for b in arrays
        if flow.writers[b.name] and flow.is_exact(b.name) and (life := _life(flow, b.name))
    }
    memories: list[_Memory] = []
    for name, (start, end) in sorted(lives.items(), key=lambda item: item[1]):
        buffer = program.buffer[name]
        for memory in memories:
            if _precedes(memory.free_after, start) and (shape := _joint_shape(memory.buffer, buffer)):
                memory.buffer, memory.free_after = replace(memory.buffer, shape=shape), end
                memory.users.append(name)
                break
        else:
            memories.append(_Memory(buffer, [name], end))
    shared = [memory for memory in memories if len(memory.users) > 1]
    decisions += (
        Decision("share", tuple(m.users), True, "their lives don't overlap, so one memory serves")
        for m in shared
    )
    moved: dict[Touch, Access] = {}
    for memory in shared:
        moved |= pointed_at(memory.buffer.name, (t for name in memory.users for t in flow.touches(name)))
    return relocate(flow, moved, (memory.buffer for memory in shared))


def _life(flow: Dataflow, buffer: str) -> tuple[tuple[int, ...], tuple[int, ...]] | None:
    """The paths of the first and last nest that hold its values; None if a bare statement does."""
    depth = flow.private_depth(buffer)
    sites = [touch.site for touch in flow.touches(buffer)]
    paths = [site.path[: depth + 1] for site in sites]
    return (min(paths), max(paths)) if all(site.depth > depth for site in sites) else None


def _precedes(first: tuple[int, ...], second: tuple[int, ...]) -> bool:
    return first[: len(second)] < second[: len(first)]


def _joint_shape(first: Buffer, second: Buffer) -> tuple[int, ...] | None:
    if first.type != second.type or len(first.shape) != len(second.shape):
        return None
    shape = tuple(map(max, first.shape, second.shape))
    return shape if prod(shape) < first.size + second.size else None
