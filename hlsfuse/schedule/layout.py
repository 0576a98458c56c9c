"""The steps that lay a buffer out: partition, bind_storage and reshape."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from math import prod

from hlsfuse.errors import Refusal
from hlsfuse.ir.affine import Affine
from hlsfuse.ir.printer import print_type
from hlsfuse.ir.program import Access, Banking, Buffer, Expr, Program, Role, While
from hlsfuse.ir.steps import BindStorage, Partition, Reshape
from hlsfuse.ir.traversal import loads, operands, rewrite_body, statements, stores
from hlsfuse.schedule.limits import MOST_BANKS, check_positive
from hlsfuse.schedule.names import Names
from hlsfuse.schedule.nests import simplified


def _changed(names: Names, name: str, change: Callable[[Buffer], Buffer]) -> Program:
    changed = {buffer.name: change(buffer) for buffer in names.buffers(name)}
    return replace(names.program, buffers=tuple((names.program.buffer | changed).values()))


def _check_memory(buffer: Buffer) -> None:
    if not buffer.shape:
        raise Refusal(f"{buffer.name} is a scalar, which is a register")
    if buffer.interface and buffer.interface.mode in ("m_axi", "axis", "ap_fifo"):
        fix = "copy the part that a loop needs on chip with buffer_at, and name the copy"
        raise Refusal(f"{buffer.name} is an {buffer.interface.mode} port, not a memory on chip", fix=fix)


def apply_partition(names: Names, step: Partition) -> Program:
    check_positive("factor", step.factor)
    if (step.factor is None) != (step.kind == "complete"):
        cause = (
            "a complete partition has no factor" if step.factor else f"a {step.kind} partition needs a factor"
        )
        raise Refusal(cause, fix="give `kind: cyclic` or `kind: block`, and as factor the number of banks")
    if step.buffer in names.windows:
        return names.program  # registers, which serve every partition

    rank = max((len(buffer.shape) for buffer in names.buffers(step.buffer)), default=0)

    def partitioned(buffer: Buffer) -> Buffer:
        if (not buffer.shape and step.dim < 2) or len(buffer.shape) < step.dim <= rank:
            return buffer  # a register already, or another use of the name, with fewer dimensions
        _check_memory(buffer)
        if any(buffer.name in pair for pair in names.program.aliases):
            cause = f"{buffer.name} may overlap another argument, so it is one array in the caller's memory"
            raise Refusal(cause, fix="take it out of `may_alias`, or remove the step")
        if not 0 <= step.dim <= len(buffer.shape):
            fix = f"give a dim from 1 to {len(buffer.shape)}, or 0 for all"
            raise Refusal(f"{buffer.name} is {print_type(buffer)}, with no dimension {step.dim}", fix=fix)
        chosen = [step.dim - 1] if step.dim else range(len(buffer.shape))
        whole = [d for d in buffer.partitioned if d not in chosen]
        banked = [each for each in buffer.banked if each.dimension not in chosen]
        for dimension in chosen:
            if step.kind == "complete" or not step.factor or step.factor >= buffer.shape[dimension]:
                whole.append(dimension)
            elif step.factor > 1:
                banked.append(Banking(dimension, step.kind, step.factor))
        banked.sort(key=lambda each: each.dimension)
        made = replace(buffer, partitioned=tuple(sorted(whole)), banked=tuple(banked))
        if made.banks > MOST_BANKS:
            cause = f"{buffer.name} would have {made.banks:,} banks, and the limit is {MOST_BANKS:,}"
            raise Refusal(cause, fix="name one dim, or give a factor")
        return made

    return _changed(names, step.buffer, partitioned)


def apply_bind_storage(names: Names, step: BindStorage) -> Program:
    def bound(buffer: Buffer) -> Buffer:
        _check_memory(buffer)
        if buffer.role.is_port:
            fix = "copy the part that a loop needs with buffer_at, and name the copy"
            raise Refusal(f"{buffer.name} is a port, so its memory is the caller's", fix=fix)
        if step.impl == "uram" and any(buffer.contents):
            cause = f"{buffer.name} has first values, and UltraRAM always starts as zeros"
            raise Refusal(cause, fix="use bram, or copy it with buffer_at and name the copy")
        return replace(buffer, storage=step.impl)

    if step.buffer in names.windows:
        raise Refusal(f"{step.buffer} is a window of registers", fix=f"name {names.windows[step.buffer]}")
    return _changed(names, step.buffer, bound)


def inherited(original: Buffer, made: Buffer, dimensions: Mapping[int, int]) -> Buffer:
    """A shrunken buffer with the original's layout. `dimensions` maps those that it keeps to its own."""
    whole = {*made.partitioned, *(dimensions[d] for d in original.partitioned if d in dimensions)}
    banked = [
        replace(b, dimension=dimensions[b.dimension]) for b in original.banked if b.dimension in dimensions
    ]
    whole.update(each.dimension for each in banked if each.factor >= made.shape[each.dimension])
    banked = sorted((each for each in banked if each.dimension not in whole), key=lambda each: each.dimension)
    if original.storage and made.shape and len(whole) == len(made.shape):
        whole = {dimensions[d] for d in original.partitioned if d in dimensions}  # a memory was asked for
    storage = original.storage if len(whole) < len(made.shape) else None
    return replace(made, partitioned=tuple(sorted(whole)), banked=tuple(banked), storage=storage)


def apply_reshape(names: Names, step: Reshape) -> Program:
    program = names.program
    if step.buffer in names.windows:
        raise Refusal(f"{step.buffer} is a window of registers")
    for buffer in names.buffers(step.buffer):
        if buffer.shape == step.shape:
            continue
        if buffer.role is not Role.LOCAL:
            raise Refusal(
                f"{buffer.name} has the shape {list(buffer.shape)} by another step", fix="reshape it once"
            )
        opaque = tuple(each for each in statements(program.body) if isinstance(each, While))
        if any(access.buffer == buffer.name for access in (*loads(opaque), *stores(opaque))):
            raise Refusal(f"a loop whose trip count depends on data accesses {buffer.name}")
        program = reshaped(program, buffer, step.shape)
    return program


def reshaped(program: Program, buffer: Buffer, shape: tuple[int, ...]) -> Program:
    if not shape or min(shape) < 1 or prod(shape) != buffer.size or not buffer.shape:
        cause = f"{buffer.name} is {print_type(buffer)}, which does not fill the shape {list(shape)}"
        raise Refusal(cause, fix=f"give positive sizes whose product is {buffer.size}")
    if buffer.partitioned or buffer.banked:
        raise Refusal(f"{buffer.name} is partitioned already", fix="reshape it first")
    if buffer.interface and (buffer.interface.extent or buffer.interface.sideband):
        raise Refusal(f"the shape of {buffer.name} is part of its stream's protocol")

    def change(expr: Expr) -> Expr:
        if not (isinstance(expr, Access) and expr.buffer == buffer.name):
            return expr
        if operands(expr):
            raise Refusal(f"an index of {buffer.name} depends on data")
        indices = [index for index in expr.indices if isinstance(index, Affine)]
        return replace(expr, indices=_relinearised(indices, buffer.shape, shape))

    made = program.buffer | {buffer.name: replace(buffer, shape=shape, declared=None)}
    body = simplified(rewrite_body(program.body, change), ())
    return replace(program, buffers=tuple(made.values()), body=body)


def _relinearised(indices: Sequence[Affine], old: Sequence[int], new: Sequence[int]) -> tuple[Affine, ...]:
    """Leading dimensions with the same number of elements are taken together, which keeps indices short."""
    if not new:
        return ()
    ours, theirs = next(
        (a, b) for b in range(1, len(new) + 1) for a in range(len(old) + 1) if prod(old[:a]) == prod(new[:b])
    )
    flat = sum((indices[d] * prod(old[d + 1 : ours]) for d in range(ours)), Affine())
    parts = [flat // prod(new[d + 1 : theirs]) for d in range(theirs)]
    leading = (part % new[d] if d else part for d, part in enumerate(parts))
    return (*leading, *_relinearised(indices[ours:], old[ours:], new[theirs:]))
