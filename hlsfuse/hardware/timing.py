"""A graph as the scheduler sees it: the time that each node takes, and the recurrences among them."""

from collections.abc import Container, Iterator
from dataclasses import dataclass

from hlsfuse.hardware.control import Block
from hlsfuse.hardware.dependences import Dependence
from hlsfuse.hardware.graph import Induction, Node, Operation, Transfer, reachable
from hlsfuse.hardware.parts import Target


@dataclass(frozen=True, slots=True)
class Timing:
    latency: int
    before_ns: float  # up to its first register, or through the whole of it
    after_ns: float = 0  # from its last register


class TimedGraph:
    """Leaves out the nodes whose values stay the same while the block runs."""

    def __init__(
        self, block: Block, nodes: list[Node], dependences: list[Dependence], target: Target
    ) -> None:
        self.scope, self.budget_ns = block.inside, target.logic_ns
        # Whoever asks for a longer II wants operators shared, even at the price of a stage.
        self._multiplexer_ns = 2 * target.multiplexer_ns if block.wanted_ii > 1 else 0
        written = {node.bank for node in nodes if isinstance(node, Transfer) and node.data}
        self.timing: dict[Node, Timing] = {}
        for node in nodes:
            match node:
                case Operation(operator=operator):
                    self.timing[node] = Timing(operator.latency, operator.delay_in, operator.delay_out)
                case Induction(counter=counter) if counter in block.counters:
                    self.timing[node] = Timing(0, 0)
                case Transfer(bank=bank, data=data) if not bank.is_register:
                    self.timing[node] = Timing(0 if data else 1, *target.ram_ns)
                case Transfer(bank=bank, data=data) if bank in written:
                    self.timing[node] = Timing(0, target.register_input_ns if data else 0)

        self.users: dict[Node, list[Node]] = {node: [] for node in self.timing}
        self.waits: dict[Node, list[Dependence]] = {node: [] for node in self.timing}
        self._holds_up: dict[Node, list[Dependence]] = {node: [] for node in self.timing}
        for node in self.timing:
            for operand in self._operands(node):
                self.users[operand].append(node)
        for dependence in dependences:
            self.waits[dependence.sink].append(dependence)
            self._holds_up[dependence.source].append(dependence)

        ordered = reachable(list(self.timing), lambda node: list(self._sources(node, carried=False)))
        self.groups = self._components(ordered)
        self.recurrences = [group for group in self.groups if len(group) > 1]

    def needs_stage_to_share(self, node: Node, arrival_ns: float) -> bool:
        """Whether operands that arrive so late in its first cycle leave no way through a multiplexer."""
        timing = self.timing[node]
        has_time = timing.latency and arrival_ns + self._multiplexer_ns + timing.before_ns <= self.budget_ns
        return bool(self._multiplexer_ns) and not has_time

    def _operands(self, node: Node) -> list[Node]:
        return [operand for operand in node.operands if operand in self.timing]

    def _sources(self, node: Node, carried: bool) -> Iterator[Node]:
        yield from self._operands(node)
        yield from (each.source for each in self.waits[node] if carried or not each.distance)

    def _components(self, ordered: list[Node]) -> list[list[Node]]:
        """The strongly connected components, each after those that it depends on (Kosaraju's algorithm)."""
        if not any(each.distance for waits in self.waits.values() for each in waits):
            return [[node] for node in ordered]
        rank, groups = {node: number for number, node in enumerate(ordered)}, []

        def unclaimed_sinks(node: Node) -> list[Node]:
            return [n for n in (*self.users[node], *(d.sink for d in self._holds_up[node])) if n in rank]

        for root in reversed(reachable(ordered, lambda node: list(self._sources(node, carried=True)))):
            if root in rank:
                groups.append(sorted(reachable([root], unclaimed_sinks), key=rank.pop))
        return groups[::-1]

    def settled(self, start: dict[Node, int], bypassed: dict[Node, float]) -> dict[Node, float]:
        """For each node, how far into the cycle its value is there."""
        done = dict(bypassed)
        for node in (node for group in self.groups for node in group if node not in bypassed):
            timing, operands = self.timing[node], self._operands(node)
            chained = (done[o] for o in operands if start[o] + self.timing[o].latency == start[node])
            done[node] = timing.after_ns if timing.latency else max(chained, default=0) + timing.before_ns
        return done

    def postpone(
        self,
        start: dict[Node, int],
        ii: int,
        depth: int,
        bypassed: Container[Node],
        spread: Container[Node],
    ) -> None:
        """Moves nodes towards their users, where their operands are cheaper to delay than their results."""
        deadline: dict[Node, float] = {}  # the latest, within its cycle, that a node's operands may arrive
        for group in reversed(self.groups):
            if any(node in bypassed for node in group):  # its chains run on into the next iteration
                deadline.update(dict.fromkeys(group, -1.0))
                continue
            for moved in [*([node] for node in reversed(group)), *([group] if len(group) > 1 else [])]:
                has_slot = any(
                    n in spread or (isinstance(n, Transfer) and not n.bank.is_register) for n in moved
                )
                step = ii if has_slot else 1
                by = self._room(moved, start, ii, depth, spread) // step * step
                if by and not self._pays(moved):
                    by = 0
                while not self._shift(moved, by, start, deadline):
                    by -= step

    def _room(
        self, moved: list[Node], start: dict[Node, int], ii: int, depth: int, spread: Container[Node]
    ) -> int:
        inside, room = set(moved), []
        for node in moved:
            ready = start[node] + self.timing[node].latency
            for user in self.users[node]:
                is_early = user in spread and self.needs_stage_to_share(user, self.budget_ns)
                room += [] if user in inside else [start[user] - ready - is_early]
            later = (each for each in self._holds_up[node] if each.sink not in inside)
            room += [start[d.sink] + d.distance * ii - d.cycles - start[node] for d in later]
            room.append(0 if isinstance(node, Induction) else depth - 1 - ready)
        return max(min(room), 0)

    def _pays(self, moved: list[Node]) -> bool:
        inside = set(moved)
        results = sum(node.type.width for node in moved if not inside.issuperset(self.users[node]))
        # Addresses come from the counters, whose delay lines everything shares.
        data = (n.operands[: bool(n.data)] if isinstance(n, Transfer) else n.operands for n in moved)
        inputs = {o for operands in data for o in operands if o in self.timing and o not in inside}
        return results > 0 and results >= sum(o.type.width for o in inputs if not isinstance(o, Induction))

    def _shift(self, moved: list[Node], by: int, start: dict[Node, int], deadline: dict[Node, float]) -> bool:
        """Moves the nodes by `by` cycles, unless a chain then misses the clock."""
        for node in moved:
            start[node] += by
        meets = True
        for node in reversed(moved):
            timing = self.timing[node]
            ready = start[node] + timing.latency
            due = min(
                [self.budget_ns, *(deadline[user] for user in self.users[node] if start[user] == ready)]
            )
            deadline[node] = (self.budget_ns if timing.latency else due) - timing.before_ns
            meets &= due == self.budget_ns or due >= (timing.after_ns if timing.latency else timing.before_ns)
        if by and not meets:
            for node in moved:
                start[node] -= by
        return meets or not by
