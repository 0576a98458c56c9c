"""Schedules a whole program. The prediction and the Verilog are both read from the one `Machine`."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from hlsfuse.hardware.banking import Banks
from hlsfuse.hardware.control import Block, Branch, Concurrent, Control, Scope, Sequence, Until, controls
from hlsfuse.hardware.fifos import Fifo, size_fifos
from hlsfuse.hardware.graph import Node, Transfer, reachable
from hlsfuse.hardware.lowering import Lowering
from hlsfuse.hardware.memories import Bank, Ram
from hlsfuse.hardware.modulo import Schedule, schedule
from hlsfuse.hardware.operators import OperatorTable, operator
from hlsfuse.hardware.parts import Target
from hlsfuse.hardware.reuse import Graph, graphs
from hlsfuse.hardware.sharing import Unit, share
from hlsfuse.hardware.structure import control_tree
from hlsfuse.hardware.sums import balance_sums
from hlsfuse.hardware.tasks import Pingpong, with_separate_tasks
from hlsfuse.ir.fixed_lowering import lower_fixed
from hlsfuse.ir.program import Program, Role
from hlsfuse.ir.sizes import parameter_ranges, possible


@dataclass(frozen=True)
class Machine:
    """A sequence that is empty takes one cycle. Nothing else adds any between its blocks."""

    body: Sequence
    schedules: dict[Block, Schedule]
    banks: Banks
    rams: list[Ram]  # with those of the ports
    registers: list[Bank]
    units: list[Unit]
    fifos: dict[Bank, Fifo]  # with those of the ports
    pingpongs: dict[str, Pingpong]  # by buffer; any other has one copy

    def copies(self, bank: Bank) -> int:
        return self.pingpongs[bank.buffer.name].copies if bank.buffer.name in self.pingpongs else 1


Scheduler = Callable[[Block, list[Node], list[Transfer], Target], Schedule]


def build_machine(program: Program, target: Target, table: OperatorTable = operator) -> Machine:
    program, pingpongs = with_separate_tasks(program)
    body, schedules, banks = schedule_blocks(program, target, table)
    used = (n.bank for each in schedules.values() for n in each.transfers)
    registers = [bank for bank in dict.fromkeys(used) if bank.is_register]
    shared, units = share(body, schedules, target)
    return Machine(body, shared, banks, _rams(shared), registers, units, size_fifos(body, shared), pingpongs)


def schedule_blocks(
    program: Program, target: Target, table: OperatorTable, scheduler: Scheduler = schedule
) -> tuple[Sequence, dict[Block, Schedule], Banks]:
    """The estimator's `scheduler` rewrites each graph as Vitis would, and then calls `schedule`."""
    program = lower_fixed(program)
    sizes = parameter_ranges(program)
    body, buffers = control_tree(program, Scope(possible(program), sizes))
    blocks = [control for control in controls(body) if isinstance(control, Block)]
    banks = Banks(buffers, [each for block in blocks for each in block.statements], sizes, program.aliases)
    lowered = {
        block: graphs(block, target, lambda scope, crowded: Lowering(scope, banks, target, table, crowded))
        for block in blocks
    }
    all_graphs = [graph for each in lowered.values() for graph in each]
    flags = [banks.bank(control.flag) for control in controls(body) if isinstance(control, Until)]
    live = _live_nodes(all_graphs, banks, flags)

    schedules = {}
    for graph in all_graphs:
        transfers = [transfer for transfer in graph.transfers if transfer in live]
        if transfers or graph.block.counters:
            balance_sums(transfers, graph.values)
            nodes = reachable(list(transfers))
            reads = [n for n in nodes if isinstance(n, Transfer) and n.bank.is_register and not n.data]
            schedules[graph.block] = scheduler(graph.block, nodes, transfers + reads, target)

    def scheduled(block: Block) -> Sequence:
        return tuple(graph.block for graph in lowered[block] if graph.block in schedules)

    return _with_blocks(body, scheduled), schedules, banks


def _with_blocks(sequence: Sequence, blocks: Callable[[Block], Sequence]) -> Sequence:
    """With others in the place of each block, and without the branches that this leaves empty."""
    made: list[Control] = []
    for control in sequence:
        match control:
            case Block():
                made += blocks(control)
            case Branch():
                then, otherwise = _with_blocks(control.then, blocks), _with_blocks(control.otherwise, blocks)
                made += [replace(control, then=then, otherwise=otherwise)] if then or otherwise else []
            case Concurrent():
                tasks = tuple(replace(task, body=_with_blocks(task.body, blocks)) for task in control.tasks)
                made += [replace(control, tasks=tasks)] if tasks else []
            case _:
                made.append(replace(control, body=_with_blocks(control.body, blocks)))
    return tuple(made)


def _live_nodes(all_graphs: list[Graph], banks: Banks, flags: list[Bank]) -> set[Node]:
    """What the ports need. An array that is never read counts as a port: a part of a program leaves it."""
    stores: dict[Bank, list[Node]] = {}
    for transfer in (transfer for graph in all_graphs for transfer in graph.transfers if transfer.data):
        stores.setdefault(transfer.bank, []).append(transfer)

    def is_seen(bank: Bank) -> bool:
        buffer = bank.buffer
        return buffer.role.is_port or bool(buffer.shape and buffer.name not in banks.read)

    def needs(node: Node) -> list[Node]:
        sources = stores.pop(node.bank, []) if isinstance(node, Transfer) and not node.data else []
        return [*node.operands, *sources]

    seen = [*flags, *filter(is_seen, stores)]
    streamed = [transfer for graph in all_graphs for transfer in graph.transfers if transfer.bank.is_stream]
    return set(reachable([*streamed, *(store for bank in seen for store in stores.get(bank, []))], needs))


def _rams(schedules: dict[Block, Schedule]) -> list[Ram]:
    ports: dict[Bank, tuple[set[int], set[int]]] = {}
    for each in schedules.values():
        for access, port in each.port.items():
            ports.setdefault(access.bank, (set(), set()))[access.data is not None].add(port)
    rams = []
    for bank, (reading, writing) in ports.items():
        if bank.buffer.role in (Role.LOCAL, Role.STATE):
            reading, writing = reading or {1}, writing or {0}
        rams.append(Ram(bank, tuple(sorted(reading)), tuple(sorted(writing))))
    return rams
