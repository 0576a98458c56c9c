"""Shrinks each local array to the elements that are live at once."""

from dataclasses import dataclass, replace
from itertools import islice, permutations
from math import prod

from hlsfuse.fusion.generation import simplest
from hlsfuse.fusion.relayout import local_buffers, relocate
from hlsfuse.ir.affine import Affine, constraint
from hlsfuse.ir.dataflow import Dataflow, analyse, clock
from hlsfuse.ir.instances import Touch
from hlsfuse.ir.printer import print_type
from hlsfuse.ir.program import Access, Buffer, Program
from hlsfuse.ir.relations import Relation, TooHard, analysis, numbered, order, selection, union, where
from hlsfuse.ir.steps import Decision
from hlsfuse.schedule.layout import inherited
from hlsfuse.schedule.nests import claim_name, taken_names

REGISTERS = 16  # a folded array of up to this many elements is kept in registers
_ORDERS_TRIED = 24


@dataclass(frozen=True)
class Fold:
    """How one dimension is stored: from `low` on, and modulo `size` if it wraps."""

    low: Affine
    size: int
    wraps: bool

    def index(self, value: Affine) -> Affine:
        return value % self.size if self.wraps else value - self.low


def plan_folds(flow: Dataflow, buffer: str) -> tuple[Fold, ...]:
    touches = flow.touches(buffer)
    stamps = clock([touch.site for touch in touches])
    writes = union(stamps[write.site].inverse().then(write.elements) for write in flow.writers[buffer])
    lives = [
        stamps[write.site].inverse().then(pairs.inverse()).then(stamps[read.site])
        for read, write, pairs in flow.flows(buffer)
    ]
    return _folds(writes, tuple(dict.fromkeys(lives)), union(touch.elements.image() for touch in touches))


@analysis
def _folds(writes: Relation, lives: tuple[Relation, ...], used: Relation) -> tuple[Fold, ...]:
    """Two elements conflict if one is written between a write of the other and a read of that value.

    Each dimension in turn gets a modulus just above the conflicts that the earlier ones don't separate.
    """
    later = order(writes.inputs)
    conflicts = used - used
    if lives:
        during = later & union(lives).extreme(True).then(later.inverse())
        conflicts = writes.inverse().then(during).then(writes).differences()
    names = numbered(used.inputs)
    plans = []
    for dimensions in islice(permutations(range(used.inputs)), _ORDERS_TRIED):
        folds, left = {}, conflicts
        for dimension in dimensions:
            low, high = used.extent(dimension)
            modulus = 1 + max(map(abs, left.extent(dimension))) if left else 1
            wraps = 4 * modulus <= 3 * (high - low + 1)  # else the saving is not worth a wrapping index
            folds[dimension] = Fold(Affine.of(low), modulus if wraps else high - low + 1, wraps)
            left &= where(names, constraint(Affine.of(names[dimension]), "=="))
        plans.append(tuple(folds[dimension] for dimension in range(used.inputs)))
    return min(plans, key=lambda plan: prod(fold.size for fold in plan))


def fold(program: Program, decisions: list[Decision], spared: frozenset[str] = frozenset()) -> Program:
    flow = analyse(program)
    moved: dict[Touch, Access] = {}
    buffers: list[Buffer] = []
    taken = taken_names(flow.program)
    for buffer in local_buffers(flow):
        if buffer.name in spared or not any(write.elements for write in flow.writers[buffer.name]):
            continue
        if isinstance(folds := _worthwhile_folds(flow, buffer), str):
            if buffer.size > REGISTERS or not flow.private_depth(
                buffer.name
            ):  # else one iteration's own values
                decisions.append(Decision("shrink", (buffer.name,), False, folds))
            continue
        folds = _anchored(flow, buffer.name, folds)
        accesses = {touch: _folded_access(touch, folds) for touch in flow.touches(buffer.name)}
        shape = tuple(fold.size for fold in folds if fold.size > 1)
        kept = {d: n for n, d in enumerate(d for d, fold in enumerate(folds) if fold.size > 1)}
        made = [inherited(buffer, buffer.derived(buffer.name, shape, _banks(folds, len(accesses))), kept)]
        if shape and all(isinstance(i, Affine) and not i.terms for a in accesses.values() for i in a.indices):
            made = _scalars(buffer, accesses, taken)
        moved |= accesses
        buffers += made
        became = print_type(made[0]) if made[0].shape else f"{len(made)} scalars" if shape else "a scalar"
        figures = {"bits_before": buffer.bits, "bits_after": made[0].bits if made[0].shape else 0}
        reason = f"{print_type(buffer)} becomes {became}, as no more of it is live at once"
        decisions.append(Decision("shrink", (buffer.name,), True, reason, figures))
    return relocate(flow, moved, buffers)


def _worthwhile_folds(flow: Dataflow, buffer: Buffer) -> tuple[Fold, ...] | str:
    for touch in flow.touches(buffer.name):
        if not touch.exact or touch.outside:
            return f"data decides which element line {touch.position.line} accesses"
    try:
        folds = _in_banks(buffer, plan_folds(flow, buffer.name))
    except TooHard as error:
        return error.cause
    if prod(fold.size for fold in folds) < buffer.size or buffer.size == 1:
        return folds
    writer, reader = flow.writers[buffer.name][0], flow.touches(buffer.name)[-1]
    first, last = writer.position.line, reader.position.line
    return "most of it is live at once" + f", between line {first} and line {last}" * (first != last)


def _in_banks(buffer: Buffer, folds: tuple[Fold, ...]) -> tuple[Fold, ...]:
    """Elements that a partition keeps apart stay apart: a cycle of banks is whole, and blocks don't wrap."""
    fitted = list(folds)
    for banking in buffer.banked:
        fold, length = folds[banking.dimension], buffer.shape[banking.dimension]
        if fold.wraps and fold.size > banking.factor:
            size = -(-fold.size // banking.factor) * banking.factor if banking.kind == "cyclic" else length
            fitted[banking.dimension] = (
                replace(fold, size=size) if size < length else Fold(Affine(), length, False)
            )
    return tuple(fitted)


def _anchored(flow: Dataflow, buffer: str, folds: tuple[Fold, ...]) -> tuple[Fold, ...]:
    """Where each iteration fills the buffer anew, an offset can replace a wrapping index."""
    touches, depth = flow.touches(buffer), flow.private_depth(buffer)
    if not (depth and any(fold.wraps and fold.size > 1 for fold in folds)):
        return folds
    names = touches[0].site.variables[:depth]
    reach = union(touch.elements.prefix(depth, len(folds)) for touch in touches)
    anchored = list(folds)
    for dimension, fold in enumerate(folds):
        column = reach.then(selection(len(folds), (dimension,)))
        for low in column.extreme(False).pieces(names) if fold.wraps and fold.size > 1 else ():
            least, most = column.flattened().span(Affine.of("#") - low, (*names, "#"))
            if most - least < fold.size:
                anchored[dimension] = Fold(low + least, fold.size, False)
                break
    return tuple(anchored)


def _folded_access(touch: Touch, folds: tuple[Fold, ...]) -> Access:
    assert touch.access
    site = touch.site
    pairs = (
        (f, i)
        for f, i in zip(folds, touch.access.indices, strict=True)
        if f.size > 1 and isinstance(i, Affine)
    )
    return replace(
        touch.access, indices=tuple(simplest(f.index(i), site.variables, site.domain) for f, i in pairs)
    )


def _banks(folds: tuple[Fold, ...], accesses: int) -> tuple[int, ...]:
    """Registers for a small array; else a bank for each of a few circular rows, if two ports are too few."""
    kept = [fold for fold in folds if fold.size > 1]
    if prod(fold.size for fold in kept) <= REGISTERS:
        return tuple(range(len(kept)))
    return (0,) if accesses > 2 and kept[0].wraps and kept[0].size <= REGISTERS else ()


def _scalars(buffer: Buffer, accesses: dict[Touch, Access], taken: set[str]) -> list[Buffer]:
    """Every index is constant, so each element becomes a scalar. Changes `accesses` to match."""
    made: dict[tuple[object, ...], Buffer] = {}
    for touch, access in accesses.items():
        if access.indices not in made:
            name = claim_name("_".join(map(str, (buffer.name, *access.indices))), taken)
            made[access.indices] = buffer.derived(name, ())
        accesses[touch] = replace(access, buffer=made[access.indices].name, indices=())
    return list(made.values())
