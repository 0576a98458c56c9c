"""Lowers a block twice, if the first graph shows loads that a pipeline can do without."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from hlsfuse.hardware.control import Block, Scope
from hlsfuse.hardware.graph import Index, Transfer
from hlsfuse.hardware.lowering import Lowering
from hlsfuse.hardware.memories import Bank
from hlsfuse.hardware.parts import Target
from hlsfuse.hardware.transfers import Known, Transfers
from hlsfuse.hardware.truth import decided
from hlsfuse.hardware.values import Values, chosen
from hlsfuse.ir.affine import FALSE, TRUE, Affine, Condition, constraint, junction
from hlsfuse.ir.program import Role

NewLowering = Callable[[Scope, set[Bank]], Lowering]


@dataclass(frozen=True, eq=False)
class Graph:
    block: Block
    transfers: list[Transfer]  # the accesses of each RAM in the program's order, and the registers' writes
    values: Values


def _graph(block: Block, flow: Lowering) -> Graph:
    return Graph(block, list(flow.transfers.finish()), flow.values)


@dataclass(frozen=True, slots=True)
class _Carried:
    """Where `condition` holds, a load finds what the iteration before it left in the element `source`."""

    bank: Bank
    index: Index
    source: Known
    condition: Condition


def graphs(block: Block, target: Target, new: NewLowering) -> list[Graph]:
    """The block's graph, after one for the loads that are hoisted out of it, if there are any."""
    first = _filled(new(block.inside, set()), block)
    plain = first.transfers
    hoisted, carried = _invariant_loads(block, plain, target), list(_carried_values(block, plain))
    crowded = {
        bank
        for bank, accesses in plain.accesses.items()
        if len(accesses) > len(block.inside.ports(bank)) * block.wanted_ii
    }
    if not (hoisted or carried or any(a.guard != TRUE for bank in crowded for a in plain.accesses[bank])):
        return [_graph(block, first)]

    before, flow = new(block.entry, set()), new(block.inside, crowded)
    for load in hoisted:
        register = _register(load.bank, "held")
        before.transfers.store(register, (), before.transfers.load(load.bank, load.index))
        flow.transfers.remember(load.bank, Known(load.index, flow.transfers.read(register), TRUE))
    registers = [_register(each.bank, "carried") for each in carried]
    for each, register in zip(carried, registers, strict=True):
        flow.transfers.remember(each.bank, Known(each.index, flow.transfers.read(register), each.condition))
    reused = _filled(flow, block).transfers
    for each, register in zip(carried, registers, strict=True):
        left = reused.known(each.bank, each.source.index)
        if not left or not block.inside.truths.implies(each.source.condition, left.condition):
            return [_graph(block, first)]
        reused.store(register, (), chosen(left.value, flow.indices.truth(each.source.condition), True))
    preamble = Block(block.entry, block.entry, (), block.position)
    return [_graph(preamble, before), _graph(block, flow)]


def _filled(flow: Lowering, block: Block) -> Lowering:
    for statement in block.statements:
        flow.add(statement)
    return flow


def _register(bank: Bank, purpose: str) -> Bank:
    scalar = replace(
        bank.buffer, name=f"{bank.name}_{purpose}", shape=(), role=Role.LOCAL, contents=(), channel=None
    )
    return Bank(scalar, bank.bounds, copied=bank)


def _affine(index: Index) -> tuple[Affine, ...] | None:
    affine = tuple(each for each in index if isinstance(each, Affine))
    return affine if len(affine) == len(index) else None


def _invariant_loads(block: Block, transfers: Transfers, target: Target) -> list[Transfer]:
    """Loads that are the same in every iteration, from the banks whose ports would set the II."""
    if not block.counters:
        return []
    variables = {counter.variable for counter in block.counters}

    def is_invariant(load: Transfer) -> bool:
        index = _affine(load.index)
        if index is None or any(each.variables & variables for each in index):
            return False
        if load.guard == TRUE and not load.predicate:
            return True
        may_guess = target.hoists_guarded_loads or not load.bank.buffer.role.is_port
        return may_guess and transfers.is_inside(load.bank, index)

    def is_written(bank: Bank) -> bool:
        names = bank.overlapping
        banks = [other for other in transfers.accesses if other.buffer.name in names] if names else [bank]
        return any(access.data for each in banks for access in transfers.accesses[each])

    invariant = {
        bank: [] if is_written(bank) else list(filter(is_invariant, accesses))
        for bank, accesses in transfers.accesses.items()
    }
    left = (
        (len(transfers.accesses[bank]) - len(loads)) / len(block.inside.ports(bank))
        for bank, loads in invariant.items()
    )
    ii = max(block.wanted_ii, math.ceil(max(left, default=0)))
    return [
        load
        for bank, loads in invariant.items()
        if len(transfers.accesses[bank]) > len(block.inside.ports(bank)) * ii
        for load in loads
    ]


def _carried_values(block: Block, transfers: Transfers) -> Iterator[_Carried]:
    """Loads of an element that the iteration before has stored: accumulators and first-order recurrences."""
    truths, steps = block.inside.truths, list(_steps(block))
    for bank, accesses in transfers.accesses.items():
        stores = [(index, a.guard) for a in accesses if a.data and (index := _affine(a.index))]
        loads = [(index, a.guard) for a in accesses if stores and not a.data and (index := _affine(a.index))]
        found: dict[Index, _Carried] = {}
        for here, start, previous in steps if stores and loads else ():
            stored = {tuple(i.substitute(previous) for i in index): (index, guard) for index, guard in stores}
            for index, guard in loads:
                source, written = stored.get(tuple(i.substitute(start) for i in index), ((), FALSE))
                left = transfers.known(bank, source) if source else None
                if left and truths.may_hold(junction("and", (here, guard, written.substitute(previous)))):
                    condition = junction("and", (here, left.condition.substitute(previous)))
                    condition = decided(condition, block.inside.ranges)
                    other = found.get(index, _Carried(bank, index, left, FALSE))
                    if other.source is left:
                        found[index] = replace(other, condition=junction("or", (other.condition, condition)))
        yield from found.values()


def _steps(block: Block) -> Iterator[tuple[Condition, dict[str, Affine], dict[str, Affine]]]:
    """For each counter: when it has just advanced, the inner ones' values then, and the iteration before."""
    for depth, counter in reversed(list(enumerate(block.counters))):
        variable, inner = Affine.of(counter.variable), block.counters[depth + 1 :]
        previous = {counter.variable: variable - 1}
        for each in inner:
            previous[each.variable] = each.last.substitute(previous)
        start = {each.variable: Affine.of(each.first) for each in inner}
        restarted = (constraint(Affine.of(name) - first, "==") for name, first in start.items())
        yield junction("and", (constraint(variable - counter.first - 1), *restarted)), start, previous
