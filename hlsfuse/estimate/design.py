"""The estimate of a whole design."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from hlsfuse.errors import Position
from hlsfuse.estimate.cycles import Clock, Pace
from hlsfuse.estimate.logic import Amounts, count_module, priced
from hlsfuse.estimate.memories import Cells, Kind, fifo_cells, interface_cells, ram_cells
from hlsfuse.estimate.pipelines import schedule_as_vitis
from hlsfuse.estimate.technology import Vitis, vitis_operator
from hlsfuse.estimate.traffic import paces
from hlsfuse.hardware.control import Block, Branch, Concurrent, Repeat, Sequence, Until, controls
from hlsfuse.hardware.graph import Operation
from hlsfuse.hardware.machine import schedule_blocks
from hlsfuse.hardware.memories import Bank
from hlsfuse.hardware.modulo import Schedule
from hlsfuse.ir.program import Program


@dataclass(frozen=True, slots=True)
class LoopEstimate:
    """A flattened nest is one loop, named after its innermost."""

    name: str
    position: Position
    trips: float | None = None  # a mean, where they vary; None where data decides
    latency: float | None = None
    iteration: float | None = None  # of a loop that is not pipelined
    target_ii: int | None = None
    pace: Pace | None = None


@dataclass(frozen=True, slots=True)
class MemoryEstimate:
    name: str
    kind: Kind
    banks: int
    cells: Cells
    whole_bram_18k: int  # with all the blocks of a deep FIFO, which Vitis's report leaves out


@dataclass(frozen=True, slots=True)
class Estimate:
    cycles: int
    is_bounded: bool  # False: data decides a loop's trips, and `cycles` counts none
    interval: int
    clock_ns: float
    loops: tuple[LoopEstimate, ...]
    memories: tuple[MemoryEstimate, ...]
    listed: Cells  # of cores, memories and interfaces, which Vitis's reports list one by one
    amounts: Amounts  # of the rest

    @property
    def cells(self) -> Cells:
        return self.listed + priced(self.amounts)

    @property
    def whole_bram_18k(self) -> int:
        """With all the blocks of deep FIFOs, which Vitis's report leaves out."""
        return self.cells.bram_18k + sum(each.whole_bram_18k - each.cells.bram_18k for each in self.memories)


def estimate(program: Program, target: Vitis, sizes: Mapping[str, int]) -> Estimate:
    """Of a program whose directives are set. `sizes` has a value for each size parameter."""
    body, schedules, _ = schedule_blocks(program, target, vitis_operator, schedule_as_vitis)
    paced = paces(program, schedules, sizes)
    clock = Clock(schedules, paced, sizes)
    cycles = max(round(clock.duration(body)), 1)
    match body:
        case (Concurrent(tasks=whole),):
            interval = round(max(clock.duration(task.body) for task in whole)) + 1
        case _:
            interval = cycles + 1

    amounts: Amounts = defaultdict(float)
    used = {node.bank for each in schedules.values() for node in each.transfers}
    amounts["variable bits"] = sum(b.type.width for b in used if b.is_register and not b.buffer.role.is_port)
    tasks = [task.body for each in controls(body) if isinstance(each, Concurrent) for task in each.tasks]
    cores = [count_module(_states(module, clock, schedules), amounts) for module in (body, *tasks)]
    memories = tuple(_memories(schedules, target))
    return Estimate(
        cycles,
        not any(isinstance(each, Until) and clock.visits(each.entry) for each in controls(body)),
        interval,
        round(max((schedule.longest_ns for schedule in schedules.values()), default=0), 3),
        tuple(_loops(body, clock, paced)),
        memories,
        sum([*cores, *(memory.cells for memory in memories), *interface_cells(program)], Cells()),
        amounts,
    )


def _states(
    sequence: Sequence, clock: Clock, schedules: Mapping[Block, Schedule]
) -> Iterator[list[Schedule]]:
    """Of one module, without its tasks, which are modules of their own."""
    for state in clock.states(sequence):
        match state[0]:
            case Block():
                yield [schedules[block] for block in state if isinstance(block, Block)]
            case Repeat(body=body) | Until(body=body):
                yield from _states(body, clock, schedules)
            case Branch(then=then, otherwise=otherwise):
                yield from _states(then, clock, schedules)
                yield from _states(otherwise, clock, schedules)


def _loops(body: Sequence, clock: Clock, paced: Mapping[Block, Pace]) -> Iterator[LoopEstimate]:
    for control in controls(body):
        match control:
            case Block(counters=(*_, counter)):
                timing = clock.trips(control), clock.duration((control,)), None
                yield LoopEstimate(counter.loop, counter.position, *timing, control.wanted_ii, paced[control])
            case Repeat(counter=counter):
                trips, latency = clock.trips(control), clock.duration((control,))
                yield LoopEstimate(counter.loop, counter.position, trips, latency, clock.iteration(control))
            case Until():
                yield LoopEstimate(control.loop, control.position, iteration=clock.duration(control.body))


def _memories(schedules: Mapping[Block, Schedule], target: Vitis) -> Iterator[MemoryEstimate]:
    # The most accesses in a cycle, and the most reads.
    ports = {bank: (1, 1) for schedule in schedules.values() for bank in _accumulated(schedule)}
    for schedule in schedules.values():
        accesses = [
            each for each in schedule.transfers if each.bank.buffer.channel or not each.bank.is_register
        ]
        reads = Counter(access.bank.copied or access.bank for access in accesses if not access.data)
        for bank, count in Counter(access.bank.copied or access.bank for access in accesses).items():
            if not bank.buffer.role.is_port:
                now = (-(-each // schedule.ii) for each in (count, reads[bank]))
                most, readers = map(max, now, ports.get(bank, (1, 1)))
                ports[bank] = most, readers
    found: dict[str, MemoryEstimate] = {}
    for bank, (most, readers) in ports.items():
        buffer = bank.buffer
        kind: Kind = "FIFO"
        if buffer.channel and (bank.is_stream or bank.is_register):
            cells, whole = fifo_cells(buffer.channel.depth, buffer.type.width, target.part)
        else:
            kind, cells = ram_cells(bank, target.part, most, readers)
            whole = cells.bram_18k
        old = found.get(buffer.name, MemoryEstimate(buffer.name, kind, 0, Cells(), 0))
        found[buffer.name] = MemoryEstimate(
            buffer.name, old.kind, old.banks + 1, old.cells + cells, old.whole_bram_18k + whole
        )
    yield from found.values()


def _accumulated(schedule: Schedule) -> Iterator[Bank]:
    """Vitis keeps an accumulator's array, even where a register beside it serves every read."""
    for node in schedule.transfers:
        if node.data and (bank := node.bank.copied):
            is_computed = isinstance(node.data, Operation) and node.data.operator.name != "select"
            if is_computed and not bank.buffer.role.is_port:
                yield bank
