"""The order that memory and registers impose on a graph, within an iteration and across iterations."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from hlsfuse.hardware.control import Block
from hlsfuse.hardware.graph import Transfer
from hlsfuse.hardware.memories import Bank
from hlsfuse.ir.affine import TRUE, Affine
from hlsfuse.ir.distances import Touch, least_distance, meeting

_MOST_PAIRS = 400  # of accesses that may meet; past it, they keep the program's order unexamined


@dataclass(frozen=True, slots=True)
class Dependence:
    """`sink`, in the iteration `distance` later, starts at least `cycles` after `source`."""

    source: Transfer
    sink: Transfer
    distance: int
    cycles: int = 1


def dependences(block: Block, transfers: list[Transfer]) -> Iterator[Dependence]:
    """`transfers` keeps the program's order within a RAM, a stream, or arguments that may overlap."""
    groups: dict[frozenset[str], list[Transfer]] = {}
    banks: dict[Bank, list[Transfer]] = {}
    for transfer in transfers:
        banks.setdefault(transfer.bank, []).append(transfer)
        if transfer.address and transfer.bank.overlapping:
            groups.setdefault(transfer.bank.overlapping, []).append(transfer)
    for accesses in groups.values():
        if len({access.bank.buffer.name for access in accesses}) > 1:
            yield from _in_order(block, accesses)
    for bank, accesses in banks.items():
        if bank.is_stream:
            yield from (Dependence(first, second, 0) for first, second in itertools.pairwise(accesses))
            if block.counters and accesses[1:]:
                yield Dependence(accesses[-1], accesses[0], 1)
        elif bank.is_register and len(accesses) == 2:
            read, write = sorted(accesses, key=lambda access: access.data is not None)
            yield Dependence(read, write, 0, cycles=0)
            if distance := _distance(block, write.touch, read.touch):
                yield Dependence(write, read, distance)
        elif not bank.is_register and any(access.data for access in accesses):
            for group in _groups(accesses):
                pairs = len(group) * sum(access.data is not None for access in group)
                yield from _pairwise(block, group) if pairs <= _MOST_PAIRS else _in_order(block, group)


def _groups(accesses: list[Transfer]) -> list[list[Transfer]]:
    """Accesses of different groups never meet: some index of theirs differs modulo all its coefficients."""
    keys: list[list[int]] = [[] for _ in accesses]
    for column in zip(*(access.index for access in accesses), strict=True):
        affine = [index for index in column if isinstance(index, Affine)]
        if len(affine) == len(column):
            period = math.gcd(*(scale for index in affine for _, scale in index.terms))
            for key, index in zip(keys, affine, strict=True):
                key.append(index.constant % period if period else index.constant)
    groups: dict[tuple[int, ...], list[Transfer]] = {}
    for key, access in zip(keys, accesses, strict=True):
        groups.setdefault(tuple(key), []).append(access)
    return list(groups.values())


def _pairwise(block: Block, accesses: list[Transfer]) -> Iterator[Dependence]:
    for first, second in itertools.combinations(accesses, 2):
        if first.data or second.data:
            if block.inside.truths.may_hold(meeting(first.touch, second.touch)):
                yield Dependence(first, second, 0)
            elif distance := _distance(block, first.touch, second.touch):
                yield Dependence(first, second, distance)
            if distance := _distance(block, second.touch, first.touch):
                yield Dependence(second, first, distance)


def _in_order(block: Block, accesses: list[Transfer]) -> Iterator[Dependence]:
    """Each store waits for all before it and holds up all after it, into the next iteration."""
    store: tuple[Transfer, int] | None = None
    loads: list[tuple[Transfer, int]] = []
    for iteration in range(2 if block.counters else 1):
        for access in accesses:
            for source, its_iteration in [*([store] if store else []), *(loads if access.data else [])]:
                if its_iteration == 0:
                    yield Dependence(source, access, iteration)
            if access.data:
                store, loads = (access, iteration), []
            else:
                loads.append((access, iteration))


def _distance(block: Block, source: Touch, sink: Touch) -> int | None:
    if not block.counters:
        return None
    if source.guard == sink.guard == TRUE and not any(source.indices):
        return 1
    if source.indices == sink.indices:
        # An element whose indices tell every counter's value belongs to one iteration.
        told = {index.terms[0][0] for index in source.indices if index and len(index.terms) == 1}
        if all(counter.variable in told for counter in block.counters):
            return None
    return least_distance(source, sink, block.levels, block.inside.context)
