"""Decides, from all of a buffer's accesses, how it is split into banks and how wide its words are."""

import itertools
from collections.abc import Iterable, Mapping

from hlsfuse.hardware.control import Guarded
from hlsfuse.hardware.memories import Axis, Bank, is_stream
from hlsfuse.hardware.widths import stored_bounds
from hlsfuse.ir.affine import Affine
from hlsfuse.ir.intervals import Interval
from hlsfuse.ir.program import Buffer
from hlsfuse.ir.traversal import loads


class Banks:
    def __init__(
        self,
        buffers: Mapping[str, Buffer],
        statements: list[Guarded],
        sizes: Mapping[str, Interval],
        aliases: Iterable[tuple[str, str]] = (),
    ) -> None:
        self.buffers = buffers
        self._overlapping: dict[str, frozenset[str]] = {}
        for pair in aliases:
            group = frozenset(pair).union(*(self._overlapping.get(name, ()) for name in pair))
            self._overlapping |= dict.fromkeys(group, group)
        self.read: set[str] = set()
        self._addressed: set[str] = set()  # through an index that is no constant
        for each in statements:
            accesses = list(loads((each.assign,)))
            self.read.update(access.buffer for access in accesses)
            for access in [*accesses, each.assign.target]:
                if access and access.buffer not in self._addressed and not _fixed(access.indices, each):
                    self._addressed.add(access.buffer)
        assigned = [(each.assign, each.scope.values, each.scope.ranges) for each in statements]
        self._bounds = stored_bounds(buffers.values(), assigned, sizes)
        self._axes: dict[str, tuple[Axis, ...]] = {}
        self._made: dict[tuple[str, tuple[int, ...]], Bank] = {}

    def axes(self, name: str) -> tuple[Axis, ...]:
        if name not in self._axes:
            buffer = self.buffers[name]
            axes = [Axis(extent) for extent in buffer.shape]
            for each in buffer.banked:
                axes[each.dimension] = Axis(buffer.shape[each.dimension], each.kind, each.factor)
            apart = [d for d, extent in enumerate(buffer.shape) if d in buffer.partitioned or extent == 1]
            needs_no_ram = name not in self._addressed or len(apart) == len(axes)
            is_registers = needs_no_ram and not (buffer.role.is_port or buffer.storage or is_stream(buffer))
            for dimension in range(len(axes)) if is_registers else buffer.partitioned:
                axes[dimension] = Axis(buffer.shape[dimension], "complete")
            self._axes[name] = tuple(axes)
        return self._axes[name]

    def bank(self, name: str, place: tuple[int, ...] = ()) -> Bank:
        if (name, place) not in self._made:
            buffer = self.buffers[name]
            overlapping = frozenset() if is_stream(buffer) else self._overlapping.get(name, frozenset())
            self._made[name, place] = Bank(
                buffer, self._bounds[name], self.axes(name), place, None, overlapping
            )
        return self._made[name, place]

    def all_of(self, name: str) -> list[Bank]:
        places = itertools.product(*(range(axis.banks) for axis in self.axes(name)))
        return [self.bank(name, place) for place in places]


def _fixed(indices: Iterable[object], statement: Guarded) -> bool:
    return all(isinstance(index, Affine) and not statement.scope.resolved(index).terms for index in indices)
