"""Gives each node of a graph its cycle and each access its port, at the least II that it can find.

Nodes are placed as soon as possible, chained while the clock allows. Each recurrence is placed as a
unit, again and again, until its dependences on earlier iterations hold. A straight run is the same
with no next iteration. Last, nodes move later where that shortens the delay lines.
"""

import itertools
import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from hlsfuse.hardware.control import Block
from hlsfuse.hardware.dependences import Dependence, dependences
from hlsfuse.hardware.graph import Induction, Node, Operation, Transfer
from hlsfuse.hardware.memories import Bank
from hlsfuse.hardware.operators import Operator
from hlsfuse.hardware.parts import Target
from hlsfuse.hardware.timing import TimedGraph

_NO_NEXT_ITERATION = 1 << 40
_MOST_PASSES = 24

_Time = tuple[int, float]  # a cycle, and nanoseconds into it


@dataclass(frozen=True, eq=False)
class Schedule:
    """An iteration starts every `ii` cycles and takes `depth`, which is never less."""

    block: Block
    nodes: list[Node]  # operands first
    start: dict[Node, int]  # of the nodes whose values change while the block runs
    ready: dict[Node, int]
    settled_ns: dict[Node, float]  # when, in its `ready` cycle, a node has its value
    bypassed: frozenset[Node]  # reads of a register that take its new value in the cycle that writes it
    port: dict[Transfer, int]
    ii: int
    depth: int
    limit: str | None  # why the II is above the one that was asked for

    @cached_property
    def transfers(self) -> list[Transfer]:
        return [node for node in self.nodes if isinstance(node, Transfer)]

    @property
    def longest_ns(self) -> float:
        """Of any path through logic, from a register to a register."""
        paths = [*self.settled_ns.values()]
        for node, cycle in self.start.items():
            if isinstance(node, Operation):
                chained = (self.settled_ns[o] for o in node.operands if self.ready.get(o) == cycle)
                before = node.operator.delay_in * (self.ready[node] - cycle == node.operator.latency)
                paths += [max(chained, default=0) + before, node.operator.delay]
        return max(paths, default=0)

    def held_until(self, node: Node) -> int:
        """The last cycle in which the node's own wire has its value. Counters stay for a whole II."""
        return self.ii - 1 if isinstance(node, Induction) else self.ready[node]

    def delays(self, node: Node, cycle: int) -> int:
        """The registers that a value passes to be there in `cycle`. Each holds it for one II."""
        return max(-((self.held_until(node) - cycle) // self.ii), 0) if node in self.ready else 0

    def taps(self) -> dict[Node, list[int]]:
        """The places in each value's delay line that are used, in order."""
        taps: dict[Node, set[int]] = {}
        for user, cycle in self.start.items():
            for operand in user.operands:
                if tap := self.delays(operand, cycle):
                    taps.setdefault(operand, set()).add(tap)
        return {node: sorted(places) for node, places in taps.items()}


def schedule(block: Block, nodes: list[Node], transfers: list[Transfer], target: Target) -> Schedule:
    graph = TimedGraph(block, nodes, list(dependences(block, transfers)), target)
    placement, limit = _least_ii(block, graph, transfers)
    start = placement.start
    depth = max(start.values(), default=0) + 1
    ii = placement.ii if block.counters else depth
    depth = max(depth, ii)
    graph.postpone(start, placement.ii, depth, placement.bypassed, placement.spread)
    ready = {node: cycle + graph.timing[node].latency for node, cycle in start.items()}
    settled, bypassed = graph.settled(start, placement.bypassed), frozenset(placement.bypassed)
    return Schedule(block, nodes, start, ready, settled, bypassed, placement.port, ii, depth, limit)


def _least_ii(block: Block, graph: TimedGraph, transfers: list[Transfer]) -> tuple["_Placement", str | None]:
    ii, limit = block.wanted_ii if block.counters else _NO_NEXT_ITERATION, None
    accesses = Counter((t.bank, t.data is not None) for t in transfers if not t.bank.is_register)
    for bank, _ in accesses:
        count = accesses[bank, False] + accesses[bank, True]
        if count > (ports := len(block.inside.ports(bank))) * ii:
            supply = f"has {ports} port{'s' * (ports > 1)}" if ports == len(bank.ports) else "two tasks read"
            supply = "is a stream" if bank.is_stream else supply
            ii, limit = math.ceil(count / ports), f"{count} accesses to {bank.name}, which {supply}"
    for group in graph.recurrences:
        if not _Placement(graph, ii).place(group):
            ii, limit = _recurrence_bound(graph, group, ii), _describe(graph, group)

    # A local RAM is smallest if one port only writes and the other only reads.
    thrifty = {(bank, writes) for (bank, writes), count in accesses.items() if not bank.buffer.role.is_port}
    large = Counter(
        n.operator
        for n in graph.timing
        if block.counters and isinstance(n, Operation) and n.operator.is_large
    )
    for attempt in range(_NO_NEXT_ITERATION):
        one_port = {key for key in thrifty if accesses[key] <= ii and (block.counters or key[1])}
        units = {each: math.ceil(count / ii) for each, count in large.items() if count > 1 and ii > 1}
        for allowed, preferred in itertools.product(
            [units, {}][: 1 + bool(units)], [one_port, set()][: 1 + bool(one_port)]
        ):
            placement = _Placement(graph, ii, preferred, allowed)
            failed = next((group for group in graph.groups if not placement.place(group)), None)
            if failed is None:
                return placement, limit
        assert failed
        ii, limit = ii + 1 + ii * (attempt > 8) // 8, _describe(graph, failed)
    raise AssertionError("an II as long as the iteration always fits")


def _recurrence_bound(graph: TimedGraph, group: list[Node], too_low: int) -> int:
    enough = too_low + 1
    while not _Placement(graph, enough).place(group):
        too_low, enough = enough, enough * 2
    while enough - too_low > 1:
        middle = (too_low + enough) // 2
        too_low, enough = (too_low, middle) if _Placement(graph, middle).place(group) else (middle, enough)
    return enough


def _describe(graph: TimedGraph, group: list[Node]) -> str:
    members = set(group)
    carried = [d for node in group for d in graph.waits[node] if d.distance and d.source in members]
    distance = min(each.distance for each in carried)
    banks = (each.sink.bank for each in carried if each.distance == distance)
    names = list(dict.fromkeys((bank.copied or bank).buffer.name for bank in banks))
    return f"the recurrence through {', '.join(names[:3])}, at a distance of {distance}"


class _Placement:
    """`one_port` has the (bank, writes) that keep to one port if they can. Without it, ports are free.

    `units` has the operators that are spread over the cycles of the II, and how many may start in each.
    """

    def __init__(
        self,
        graph: TimedGraph,
        ii: int,
        one_port: set[tuple[Bank, bool]] | None = None,
        units: dict[Operator, int] | None = None,
    ) -> None:
        self._graph, self.ii, self._one_port, self._units = graph, ii, one_port, units or {}
        self.spread: set[Node] = set()
        self._started: Counter[tuple[Operator, int]] = Counter()
        self.start: dict[Node, int] = {}
        self.port: dict[Transfer, int] = {}
        self.bypassed: dict[Node, float] = {}
        self._arrival: dict[Node, _Time] = {}
        self._busy: set[tuple[Bank, int, int]] = set()
        self._searched: dict[tuple[Bank, tuple[int, ...], int], int] = {}  # where each search left off

    def place(self, group: list[Node]) -> bool:
        """Places a recurrence or a single node, after all that it depends on."""
        carried = [d for node in group for d in self._graph.waits[node] if d.distance]
        has_register = any(each.sink.bank.is_register for each in carried)
        return self._settle(group, carried, False) or (has_register and self._settle(group, carried, True))

    def _settle(self, group: list[Node], carried: list[Dependence], bypass: bool) -> bool:
        floor: dict[Node, _Time] = {}
        for _ in range(min(2 * len(carried) + 3, _MOST_PASSES)):
            began = {node: self._place(node, floor.get(node, (0, 0))) for node in group}
            needs = [(d.sink, self._after(d, bypass)) for d in carried if d.source in self.start]
            late = [(sink, time) for sink, time in needs if time > began[sink]]
            if not late:
                self.bypassed.update(
                    (n, time[1]) for n, time in needs if time[1] and time[0] == self.start[n]
                )
                return True
            for sink, time in late:
                floor[sink] = max(floor.get(sink, time), time)
            for node in group:
                if isinstance(node, Transfer) and node in self.port:
                    self._busy.remove((node.bank, self.port.pop(node), self.start[node] % self.ii))
                elif isinstance(node, Operation) and node in self.spread:
                    self._started[node.operator, self.start[node] % self.ii] -= 1
                del self.start[node]
            self._searched.clear()
        return False

    def _after(self, dependence: Dependence, bypass: bool = False) -> _Time:
        cycle = self.start[dependence.source] - dependence.distance * self.ii
        if bypass and dependence.sink.bank.is_register:
            return cycle, self._arrival[dependence.source][1]
        return cycle + dependence.cycles, 0

    def _place(self, node: Node, floor: _Time) -> _Time:
        timing = self._graph.timing[node]
        waits = [self._after(each) for each in self._graph.waits[node] if each.source in self.start]
        cycle, ns = max([floor, *waits, *(self._arrival.get(operand, floor) for operand in node.operands)])
        if ns and timing.before_ns and ns + timing.before_ns > self._graph.budget_ns:
            cycle, ns = cycle + 1, 0
        if isinstance(node, Transfer) and node.address and self._one_port is not None:
            cycle, self.port[node] = self._free_slot(node, cycle)
            self._busy.add((node.bank, self.port[node], cycle % self.ii))
        elif self._units and isinstance(node, Operation) and (units := self._units.get(node.operator)):
            is_fresh = any(self._arrival[each][0] == cycle for each in node.operands if each in self._arrival)
            if is_fresh and self._graph.needs_stage_to_share(node, ns):
                cycle, ns = cycle + 1, 0
            while self._started[node.operator, cycle % self.ii] == units:
                cycle, ns = cycle + 1, 0
            self._started[node.operator, cycle % self.ii] += 1
            self.spread.add(node)
        self.start[node] = cycle
        self._arrival[node] = (
            cycle + timing.latency,
            timing.after_ns if timing.latency else ns + timing.before_ns,
        )
        return cycle, ns

    def _free_slot(self, access: Transfer, earliest: int) -> tuple[int, int]:
        bank, writes = access.bank, access.data is not None
        ports = self._graph.scope.ports(bank)[:: 1 if writes or bank.buffer.role.is_port else -1]
        for allowed in [ports[:1]] * ((bank, writes) in (self._one_port or ())) + [ports]:
            search = bank, allowed, earliest
            for cycle in range(self._searched.get(search, earliest), earliest + self.ii):
                self._searched[search] = cycle
                for port in allowed:
                    if (bank, port, cycle % self.ii) not in self._busy:
                        return cycle, port
        raise AssertionError("the II leaves a slot for every access")
