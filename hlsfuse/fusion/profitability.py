"""`auto`: chooses among the partitions of the stages by what the hardware model predicts.

The largest legal groups are found first. Each is then weighed against the partition of its members
that merging pair by pair finds, as a group can pay where none of its pairs does, and the other way round.
"""

from functools import partial

from hlsfuse.fusion.banking import without_idle_banks
from hlsfuse.fusion.costs import Cost, Model, excerpt
from hlsfuse.fusion.dependences import Dependences
from hlsfuse.fusion.finishing import finish
from hlsfuse.fusion.fuser import Fuser, Verdict, inside_out
from hlsfuse.fusion.generation import generate
from hlsfuse.fusion.timeline import Band, Node, build
from hlsfuse.ir.dataflow import analyse
from hlsfuse.ir.program import Program
from hlsfuse.ir.steps import Decision

PAIRWISE_STAGES = 8  # a larger group that runs at full rate is taken whole, as no split can beat it
MOST_PAIRWISE = 24  # a larger group is halved, as merging pair by pair costs the square of its size
MOST_SPLIT = 100  # a larger group at full rate is fused whole or not at all


def fuse_profitably(program: Program, model: Model, decisions: list[Decision], raster: bool) -> Program:
    chooser = _Chooser(program, model, raster)
    return generate(program, inside_out(build(chooser.flow), 0, partial(chooser.choose, decisions)))


class _Chooser:
    def __init__(self, program: Program, model: Model, raster: bool) -> None:
        self.flow, self.model = analyse(program), model
        self.fuser = partial(Fuser, Dependences(self.flow), raster=raster)
        self.costs: dict[tuple[Node, ...], Cost] = {}

    def choose(self, decisions: list[Decision], nodes: list[Node], level: int) -> list[Node]:
        legal: list[Decision] = []
        chosen: list[Node] = []
        groups = self.fuser(None, legal).fuse_sequence(nodes, level)
        decisions += (decision for decision in legal if not decision.taken)
        for group in groups:
            members = [node for node in nodes if next(iter(node.leaves)) in group.leaves]
            chosen += (
                self._partition(decisions, group, members, level)
                if len(members) > 1 and isinstance(group, Band)
                else [group]
            )
        return chosen

    def _partition(
        self, decisions: list[Decision], group: Band, members: list[Node], level: int
    ) -> list[Node]:
        pairwise: list[Decision] = []
        parts = self._best_split(pairwise, group, members, level)
        rank = self.model.rank
        if rank(self._cost([group], level)) >= rank(self._cost(parts, level)):
            decisions += pairwise
            if not pairwise:
                verdict = self._judge(members, [group], level)
                decisions.append(Decision("group", _names(members), False, verdict.reason, verdict.figures))
            return parts
        steps: list[Decision] = []
        self.fuser(None, steps).fuse_sequence(members, level)
        verdict = self._judge(members, [group], level)
        decisions += (step for step in steps if step.taken)
        decisions.append(Decision("group", _names(members), True, verdict.reason, verdict.figures))
        return [group]

    def _best_split(
        self, decisions: list[Decision], group: Band, members: list[Node], level: int
    ) -> list[Node]:
        whole = self._cost([group], level)
        at_full_rate = whole.pipelines == 1 and not whole.limit and self.model.objective == "latency"
        if len(members) > PAIRWISE_STAGES and at_full_rate:
            apart = self._cost(members, level)
            # Only the part's capacity can then speak for a split.
            if not self.model.overflows(whole) or self.model.overflows(apart) or len(members) > MOST_SPLIT:
                return members
        if len(members) <= MOST_PAIRWISE:
            return self.fuser(self._judge, decisions).fuse_sequence(members, level)
        middle = len(members) // 2
        return self.choose(decisions, members[:middle], level) + self.choose(
            decisions, members[middle:], level
        )

    def _judge(self, parts: list[Node], versions: list[Band], level: int) -> Verdict:
        before = self._cost(parts, level)
        best = min(versions, key=lambda version: self.model.rank(self._cost([version], level)))
        after = self._cost([best], level)
        change, figures = self.model.contrast(before, after)
        if self.model.rank(after) <= self.model.rank(before):
            return Verdict(best, change, figures)
        why = f", as {after.limit}" if after.limit and after.cycles > before.cycles else ""
        return Verdict(None, f"it does not pay: {change}{why}", figures)

    def _cost(self, nodes: list[Node], level: int) -> Cost:
        """Of the nodes in turn, inside the loops that enclose them."""
        if (key := tuple(nodes)) not in self.costs:
            program = self.flow.program
            sites = {site for node in nodes for site in node.leaves}
            written = {write.buffer for site in sites for write in site.writes}
            private = {
                name for name in written if all(touch.site in sites for touch in self.flow.touches(name))
            }
            for depth in range(level):
                nodes = [Band(tuple(nodes), f"outer{depth}", program.position)]
            alone = excerpt(program, generate(program, nodes).body, private)
            if self.model.objective == "latency":
                alone = without_idle_banks(alone)
            self.costs[key] = self.model.cost(finish(alone, self.model, [], reuse=True, weigh_banks=False))
        return self.costs[key]


def _names(members: list[Node]) -> tuple[str, ...]:
    return tuple(member.name for member in members if isinstance(member, Band))
