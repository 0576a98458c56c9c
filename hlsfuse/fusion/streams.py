"""Gives a local copy to a stream whose elements the kernel skips, repeats or takes a little out of order.

A stage of its own moves the stream in order, and fusion then shrinks the copy like any other array.
"""

from collections.abc import Sequence
from dataclasses import replace

from hlsfuse.fusion.choices import fuse_most
from hlsfuse.fusion.costs import Model
from hlsfuse.fusion.folding import REGISTERS
from hlsfuse.fusion.relayout import banked_like, pointed_at, redirect
from hlsfuse.fusion.renaming import rename
from hlsfuse.fusion.trimming import trim
from hlsfuse.ir.affine import Affine
from hlsfuse.ir.dataflow import Dataflow, analyse
from hlsfuse.ir.program import Buffer, Program, Role
from hlsfuse.ir.relations import union
from hlsfuse.ir.traversal import fresh_name, without_regions
from hlsfuse.schedule.copying import whole_copying
from hlsfuse.schedule.interfaces import NoStream
from hlsfuse.schedule.nests import taken_names
from hlsfuse.schedule.stages import name_stages
from hlsfuse.schedule.stream_order import carried


def with_copies(program: Program, streams: Sequence[str]) -> Program:
    for port in (program.buffer[name] for name in streams):
        flow = analyse(program)
        copy = banked_like(port, fresh_name(f"{port.name}_copy", taken_names(flow.program)))
        moved = pointed_at(copy.name, flow.touches(port.name))
        program = redirect(flow, moved, [copy])
        is_output = bool(flow.writers[port.name])
        stage = whole_copying(program, port, copy, is_output)
        body = (*program.body, stage) if is_output else (stage, *program.body)
        program = name_stages(replace(program, body=body))
    return program


def check_copy(model: Model, streams: Sequence[str], refusal: NoStream) -> None:
    """Raises the refusal, unless a copy of its port, beside those of `streams`, mends it and can shrink."""
    flow = analyse(model.kernel)
    port = model.kernel.buffer[refusal.port]
    if port.name in streams or not (flow.touches(port.name) and flow.is_exact(port.name)):
        raise refusal
    if flow.writers[port.name] and not _is_all_written(flow, port):
        raise refusal
    if not flow.writers[port.name] and not _has_sure_length(flow, port):
        cause = f"{refusal.cause}; as the kernel leaves elements out, the stream's length is not clear"
        fix = "loop over the input's own sizes, or give it the mode ap_memory or m_axi"
        raise NoStream(cause, refusal.position, fix, port.name)
    flat = replace(model.kernel, body=without_regions(model.kernel.body))
    fused = fuse_most(trim(rename(with_copies(flat, (*streams, port.name))), []), model, [])
    held = sum(b.size for b in fused.buffers if b.role is Role.LOCAL and b.source == port.name)
    if 2 * held > port.size and (held > REGISTERS or held >= port.size):
        cause = f"{refusal.cause}; to put it in order, the design would have to keep {held:,} elements"
        fix = "copy it whole to or from a local array in the kernel, or give it the mode ap_memory or m_axi"
        raise NoStream(cause, refusal.position, fix, port.name)


def _is_all_written(flow: Dataflow, port: Buffer) -> bool:
    """Whether the kernel gives each element a value, and needs none from the caller."""
    written = union(write.elements.image() for write in flow.writers[port.name])
    is_read_first = any(flow.sources(read).unwritten for read in flow.readers[port.name])
    return carried(flow.program, port) <= written and not is_read_first


def _has_sure_length(flow: Dataflow, port: Buffer) -> bool:
    """Elements are skipped only where the array or the size arguments say plainly how many there are."""
    used = union(read.elements.image() for read in flow.readers[port.name])
    if carried(flow.program, port) <= used:
        return True
    sides = zip(port.extent, port.shape, strict=True)
    is_plain = all(e == Affine.of(size) or e in map(Affine.of, e.variables) for e, size in sides)
    # Loops that only stop short may as well mean a shorter stream.
    counts = tuple(Affine.of(used.extent(n)[1] + 1) for n in range(used.inputs))
    return is_plain and not carried(flow.program, port, counts) <= used
