"""The loads and stores of one block. A value that the block already has is not loaded again."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace

from hlsfuse.hardware.control import Scope
from hlsfuse.hardware.graph import Index, Node, Transfer
from hlsfuse.hardware.indices import Indices
from hlsfuse.hardware.memories import Bank, strides
from hlsfuse.hardware.values import Values
from hlsfuse.ir.affine import FALSE, TRUE, Affine, Condition, choice, junction
from hlsfuse.ir.distances import Touch, meeting
from hlsfuse.ir.intervals import interval

_LOOK_BACK = 32  # accesses of one bank that are searched for a partner to merge with


@dataclass(frozen=True, slots=True)
class Known:
    """An element's value, wherever `condition` holds."""

    index: Index
    value: Node
    condition: Condition
    load: Transfer | None = None  # gives the value, and no store to the element has followed it


class Transfers:
    def __init__(self, scope: Scope, values: Values, indices: Indices, crowded: set[Bank]) -> None:
        self._ranges, self._truths, self._values, self._indices = scope.ranges, scope.truths, values, indices
        self._crowded = crowded  # short of ports, so that accesses under exclusive guards are merged
        self.accesses: dict[Bank, list[Transfer]] = {}  # of each RAM, in the program's order
        self.streams: dict[Bank, list[Transfer]] = {}  # likewise
        self._in_order: list[Transfer] = []  # the accesses to arguments that may overlap
        self._reads: dict[Bank, Transfer] = {}  # of each register, as the block finds it
        self._addresses: dict[tuple[Index, tuple[int, ...]], Node] = {}
        # Grouped so that the elements in one group differ by constants, and so are distinct.
        self._known: dict[Bank, dict[Hashable, dict[tuple[int, ...], Known]]] = {}

    def load(self, bank: Bank, index: Index, guard: Condition = TRUE, predicate: Node | None = None) -> Node:
        predicate = None if predicate and self.is_inside(bank, index) else predicate
        known = self.known(bank, index) or (self.known(bank, index, predicate) if predicate else None)
        if known and self._truths.implies(guard, known.condition):
            return known.value
        held = self._truths.either(known.condition, guard) if known else guard
        if known and known.load and known.load.index == index and known.load.predicate is predicate:
            value = known.load
            value.guard = self._truths.either(value.guard, guard)
        else:
            missing = junction("and", (guard, known.condition.negated())) if known else guard
            value = self._fetch(bank, index, missing, predicate)
        if known and value is not known.value:
            merged = self._values.select(self._indices.truth(known.condition), known.value, value)
            known = Known(index, merged, held)
        else:
            is_last = self.accesses.get(bank, [])[-1:] == [value]
            known = Known(index, value, held, value if is_last or (known and known.load is value) else None)
        if not bank.is_register:
            self.remember(bank, known, predicate)
        return known.value

    def store(
        self, bank: Bank, index: Index, data: Node, guard: Condition = TRUE, predicate: Node | None = None
    ) -> None:
        if not bank.is_register:
            self._put(
                Transfer(bank.type, None, bank=bank, index=index, guard=guard, predicate=predicate, data=data)
            )
        elif predicate:
            data, predicate = self._values.select(predicate, data, self.load(bank, (), guard)), None
        if others := bank.overlapping:
            for other in [each for each in self._known if each.buffer.name in others and each is not bank]:
                if not other.is_register:
                    del self._known[other]
        old = self.known(bank, index)
        group, offsets = _key(index, None)
        alike = self._known.get(bank, {}).get(group, {})
        alike.pop(offsets, None)
        self._known[bank] = {group: alike}
        if old:
            merged = self._overwritten(old.value, old.condition, data, guard, predicate)
            alike[offsets] = Known(
                index, merged, old.condition if predicate else self._truths.either(old.condition, guard)
            )
        elif not predicate:
            alike[offsets] = Known(index, data, guard)

    def stream(self, access: Transfer) -> Transfer:
        """Adds a read or a write of a stream. It joins the earliest access that it can pass and excludes."""
        accesses, partner = self.streams.setdefault(access.bank, []), None
        for earlier in reversed(accesses[-_LOOK_BACK:] if not access.predicate else []):
            is_alike = bool(earlier.data) == bool(access.data) and not earlier.predicate
            if not is_alike or self._truths.may_hold(junction("and", (earlier.guard, access.guard))):
                break
            partner = earlier
        if not partner:
            accesses.append(access)
            return access
        if partner.data and access.data:
            partner.data = self._values.select(self._indices.truth(access.guard), access.data, partner.data)
            partner.marks = tuple(
                junction("or", (junction("and", (partner.guard, old)), junction("and", (access.guard, new))))
                for old, new in zip(partner.marks, access.marks, strict=True)
            )
        partner.guard = self._truths.either(partner.guard, access.guard)
        return partner

    def known(self, bank: Bank, index: Index, predicate: Node | None = None) -> Known | None:
        if bank not in self._known:
            return None
        group, offsets = _key(index, predicate)
        return self._known[bank].get(group, {}).get(offsets)

    def remember(self, bank: Bank, known: Known, predicate: Node | None = None) -> None:
        group, offsets = _key(known.index, predicate)
        self._known.setdefault(bank, {}).setdefault(group, {})[offsets] = known

    def read(self, register: Bank, guard: Condition = TRUE) -> Transfer:
        """The value that a register had when the iteration began."""
        if register not in self._reads:
            self._reads[register] = Transfer(register.type, register.bounds, bank=register, guard=FALSE)
        read = self._reads[register]
        if read.guard != TRUE:
            read.guard = junction("or", (read.guard, guard))
        return read

    def is_inside(self, bank: Bank, index: Index) -> bool:
        """Whether a load is in bounds whatever its guards are. An index from data may be undefined then."""
        for each, extent in zip(index, bank.shape, strict=True):
            low, high = interval(each, self._ranges) if isinstance(each, Affine) else (-1, -1)
            if low < 0 or high >= extent:
                return False
        return True

    def finish(self) -> Iterator[Transfer]:
        """Gives each access its address and enable. The registers' writes come last."""
        writes = [
            Transfer(bank.type, None, bank=bank, guard=known.condition, data=known.value)
            for bank in self._known
            if bank.is_register and (known := self.known(bank, ()))
        ]
        lists = (*self.accesses.items(), *self.streams.items())
        apart = (each for bank, accesses in lists if not bank.overlapping for each in accesses)
        for transfer in [*apart, *self._in_order, *writes]:
            transfer.enable = self._values.both(self._indices.truth(transfer.guard), transfer.predicate)
            transfer.address = self._address(transfer) if transfer.index else None
            transfer.sideband = tuple(map(self._indices.truth, transfer.marks))
            operands = transfer.data, transfer.address, transfer.enable, *transfer.sideband
            transfer.operands = tuple(operand for operand in operands if operand)
            yield transfer

    def _address(self, transfer: Transfer) -> Node:
        """Banks of one shape share it."""
        if (key := (transfer.index, transfer.bank.shape)) not in self._addresses:
            self._addresses[key] = self._flattened(*key)
        return self._addresses[key]

    def _flattened(self, indices: Index, shape: tuple[int, ...]) -> Node:
        scaled = list(zip(indices, strides(shape), strict=True))
        address = self._indices.value(sum((i * n for i, n in scaled if isinstance(i, Affine)), Affine()))
        for index, stride in scaled:
            if isinstance(index, Node):
                address = self._values.exact("add", address, self._indices.times(index, stride))
        return address

    def _overwritten(
        self, old: Node, held: Condition, new: Node, guard: Condition, predicate: Node | None
    ) -> Node:
        """The element's value after a store, given that it was `old` where `held` holds."""
        covers = None if self._truths.implies(held, guard) else self._indices.truth(guard)
        happens = self._values.both(covers, predicate)
        return self._values.select(happens, new, old) if happens else new

    def _fetch(self, bank: Bank, index: Index, guard: Condition, predicate: Node | None) -> Transfer:
        if bank.is_register:
            return self.read(bank, guard)
        load = Transfer(bank.type, bank.bounds, bank=bank, index=index, guard=guard, predicate=predicate)
        accesses = self.accesses.setdefault(bank, [])
        if bank.overlapping:
            self._in_order.append(load)
        may_share = bank in self._crowded and not (predicate or bank.overlapping)
        for earlier in reversed(accesses[-_LOOK_BACK:] if may_share else []):
            if earlier.data and self._may_meet(earlier.touch, load.touch):
                break
            if not earlier.data and not earlier.predicate and (shared := self._shared_index(earlier, load)):
                earlier.index, earlier.guard = shared, self._truths.either(earlier.guard, guard)
                return earlier
        accesses.append(load)
        return load

    def _put(self, store: Transfer) -> None:
        """Adds a store, which takes over an earlier one to the same element or under an exclusive guard."""
        accesses = self.accesses.setdefault(store.bank, [])
        if store.bank.overlapping:
            self._in_order.append(store)
            accesses.append(store)
            return
        for back, earlier in enumerate(reversed(accesses[-_LOOK_BACK:]), 1):
            if not earlier.data:
                continue
            index = store.index if earlier.index == store.index else self._shared_index(earlier, store)
            if index and not any(
                self._may_meet(earlier.touch, a.touch) for a in accesses[len(accesses) - back + 1 :]
            ):
                del accesses[-back]
                if index != earlier.index:  # it has passed loads, whose guards must not widen now
                    self._known.pop(store.bank, None)
                store = self._merged(earlier, store, index)
                break
        accesses.append(store)

    def _merged(self, earlier: Transfer, later: Transfer, index: Index) -> Transfer:
        assert earlier.data and later.data
        data = self._overwritten(earlier.data, earlier.guard, later.data, later.guard, later.predicate)
        predicate = None
        if earlier.predicate or later.predicate:
            enables = (self._values.both(self._indices.truth(s.guard), s.predicate) for s in (earlier, later))
            either = self._values.exact("or", *(enable or self._values.number(1) for enable in enables))
            predicate = None if either.bounds == (1, 1) else either
        return replace(
            later,
            index=index,
            guard=self._truths.either(earlier.guard, later.guard),
            predicate=predicate,
            data=data,
        )

    def _shared_index(self, first: Transfer, second: Transfer) -> Index | None:
        """One index for two accesses that never happen in the same iteration."""
        if first.bank not in self._crowded or first.guard in (TRUE, second.guard) or second.guard == TRUE:
            return None
        pairs = zip(first.index, second.index, strict=True)
        index = tuple(
            choice(second.guard, b, a) for a, b in pairs if isinstance(a, Affine) and isinstance(b, Affine)
        )
        together = junction("and", (first.guard, second.guard))
        return index if len(index) == len(first.index) and not self._truths.may_hold(together) else None

    def _may_meet(self, first: Touch, second: Touch) -> bool:
        return self._truths.may_hold(meeting(first, second))


def _key(index: Index, predicate: Node | None) -> tuple[Hashable, tuple[int, ...]]:
    group = predicate, *[i.terms if isinstance(i, Affine) else i for i in index]
    return group, tuple([i.constant for i in index if isinstance(i, Affine)])
