"""The FIFO behind each stream, and what each block claims of it.

A pipeline never stalls. An iteration starts only once it has claimed a word for each of its reads and
a place for each of its writes, so operators need no enable and no value waits in a pipeline. A FIFO
therefore has the depth that was asked for, and places for the claims that are under way.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from hlsfuse.hardware.control import Block, Concurrent, Sequence, controls
from hlsfuse.hardware.graph import Transfer
from hlsfuse.hardware.memories import SHIFT_REGISTER_WORDS, Axis, Bank, Kind, Ram
from hlsfuse.hardware.modulo import Schedule
from hlsfuse.ir.program import Role
from hlsfuse.ir.types import IntType


@dataclass(frozen=True, eq=False)
class Claim:
    """One block's accesses to one stream, in order."""

    schedule: Schedule
    accesses: list[Transfer]

    @property
    def last_cycle(self) -> int:
        return self.schedule.start[self.accesses[-1]]

    def words_in(self, cycles: int) -> int:
        """The most that it claims in so many cycles."""
        return len(self.accesses) * math.ceil(cycles / self.schedule.ii)


@dataclass(frozen=True, eq=False)
class Fifo:
    bank: Bank
    readers: list[Claim]
    writers: list[Claim]
    words: int

    @property
    def width(self) -> int:
        """With the sideband."""
        return self.bank.type.width + max((len(c.accesses[0].marks) for c in self.writers), default=0)

    @cached_property
    def ram(self) -> Ram | None:
        """None for a shift register."""
        if self.words <= SHIFT_REGISTER_WORDS and not self.bank.buffer.storage:
            return None
        word = IntType(self.width, signed=False)
        ring = replace(
            self.bank.buffer, type=word, shape=(self.words,), role=Role.LOCAL, channel=None, interface=None
        )
        return Ram(Bank(ring, None, (Axis(self.words),), (0,)), (1,), (0,))

    @property
    def kind(self) -> Kind:
        return self.ram.kind if self.ram else "shift register"


def claims(schedule: Schedule) -> dict[tuple[Bank, bool], Claim]:
    """By stream, and by whether they write it."""
    found: dict[tuple[Bank, bool], Claim] = {}
    accesses = [node for node in schedule.transfers if node.bank.is_stream]
    for access in sorted(accesses, key=schedule.start.__getitem__):
        found.setdefault((access.bank, bool(access.data)), Claim(schedule, [])).accesses.append(access)
    return found


def size_fifos(body: Sequence, schedules: Mapping[Block, Schedule]) -> dict[Bank, Fifo]:
    sides: dict[Bank, tuple[list[Claim], list[Claim]]] = {}
    for schedule in schedules.values():
        for (bank, writes), claim in claims(schedule).items():
            sides.setdefault(bank, ([], []))[writes].append(claim)
    lags = _lags(body, sides) if sides else {}
    fifos = {}
    for bank, (readers, writers) in sides.items():
        both = readers + writers
        # A claim lasts until the cycle after its word is read. A pipeline may then wait for its next slot.
        cycles = sum(
            max((c.last_cycle + c.schedule.ii for c in side), default=1) for side in (readers, writers)
        )
        under_way = max(claim.words_in(cycles + lags.get(bank, 0)) for claim in writers or readers)
        # With these, whole iterations can go ahead wherever single accesses could.
        iterations = sum(max((len(c.accesses) for c in side), default=0) for side in (readers, writers))
        depth = bank.buffer.channel.depth if bank.buffer.channel else max(len(c.accesses) for c in both) + 1
        fifos[bank] = Fifo(bank, readers, writers, depth + max(under_way, iterations))
    return fifos


def _lags(body: Sequence, sides: Mapping[Bank, tuple[list[Claim], list[Claim]]]) -> dict[Bank, int]:
    """The cycles that a word waits for those which reach its reader through more or deeper pipelines."""
    lags: dict[Bank, int] = {}
    for region in (control for control in controls(body) if isinstance(control, Concurrent)):
        task_of = {c: number for number, task in enumerate(region.tasks) for c in controls(task.body)}
        edges = [
            (
                task_of[writers[0].schedule.block],
                reader,
                max(c.last_cycle + c.schedule.ii for c in writers),
                bank,
            )
            for bank, (readers, writers) in sides.items()
            if readers and writers and writers[0].schedule.block in task_of
            if (reader := task_of.get(readers[0].schedule.block)) is not None
        ]
        behind = [0] * len(region.tasks)
        for writer, reader, cycles, _ in sorted(edges, key=lambda edge: edge[0]):
            behind[reader] = max(behind[reader], behind[writer] + cycles)
        lags |= {bank: behind[reader] - behind[writer] - cycles for writer, reader, cycles, bank in edges}
    return lags
