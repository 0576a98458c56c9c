"""Fuses neighbouring nests, level by level: first along dependences, then shared reads, then the rest."""

from collections.abc import Callable, Set
from dataclasses import dataclass, field

from hlsfuse.fusion.accounts import account
from hlsfuse.fusion.alignment import Alignment, Follower, Obstacle, align, links
from hlsfuse.fusion.dependences import Dependences
from hlsfuse.fusion.generation import generate
from hlsfuse.fusion.keeping import boundary, has_steps, is_placed, upset
from hlsfuse.fusion.merging import Merge, merge, tied_between
from hlsfuse.fusion.timeline import Band, Node, build
from hlsfuse.ir.dataflow import analyse
from hlsfuse.ir.instances import Site
from hlsfuse.ir.program import Program
from hlsfuse.ir.relations import TooHard
from hlsfuse.ir.steps import Decision

_UNRELATED_TRIED = 8  # earlier nests with which a nest that shares nothing is tried


@dataclass(frozen=True)
class Verdict:
    band: Band | None  # the version to keep; None to leave the parts as they were
    reason: str = ""
    figures: dict[str, int] = field(default_factory=dict)


# Chooses, at a level, between parts and their fused versions, of which the most deeply fused is first.
Judge = Callable[[list[Node], list[Band], int], Verdict]
_Join = Callable[[list[Node], Band, Band, int], list[Node] | None]


def fuse_all(program: Program, decisions: list[Decision], raster: bool = False) -> Program:
    """Fuse all that is legal."""
    fuser = Fuser(Dependences(analyse(program)), None, decisions, raster=raster)
    return generate(program, inside_out(build(fuser.dependences.flow), 0, fuser.fuse_sequence))


def inside_out(nodes: list[Node], level: int, fuse: Callable[[list[Node], int], list[Node]]) -> list[Node]:
    """Inner loops go first: a nest that has become perfect can be rearranged as a whole."""
    inside = [
        n.holding(inside_out(list(n.children), level + 1, fuse)) if isinstance(n, Band) else n for n in nodes
    ]
    return fuse(inside, level)


def _is_shallower(node: Node, other: Node) -> bool:
    ours, theirs = (max(leaf.time.outputs for leaf in each.leaves.values()) for each in (node, other))
    return ours < theirs


class Fuser:
    def __init__(
        self,
        dependences: Dependences,
        judge: Judge | None,
        decisions: list[Decision],
        among: Set[Site] | None = None,
        raster: bool = False,
    ) -> None:
        """With `among`, only nests that hold one of those statements are fused. For `raster`, see `align`."""
        self.dependences, self.judge, self.decisions, self.among = dependences, judge, decisions, among
        self.raster = raster
        self.keeps_steps = among is None and has_steps(dependences.flow.program)
        self.refused: set[tuple[Node, Node]] = set()

    def fuse_sequence(self, nodes: list[Node], level: int) -> list[Node]:
        return self._sweep(nodes, level, self._decide)

    def _sweep(self, nodes: list[Node], level: int, join: _Join) -> list[Node]:
        for relation in ("dependent", "shared", "unrelated"):
            if list(map(type, nodes)).count(Band) < 2:
                break
            pending, nodes = nodes, []
            for node in pending:
                nodes.append(node)
                if not isinstance(node, Band):
                    continue
                member = next(iter(node.leaves))
                for partner in self._partners(nodes, node, relation):
                    current = next(n for n in reversed(nodes) if member in n.leaves)
                    assert isinstance(current, Band)
                    first, second = sorted((partner, current), key=nodes.index)
                    if self._may_try(nodes, first, second, level):
                        nodes = join(nodes, first, second, level) or nodes
        return nodes

    def _may_try(self, nodes: list[Node], first: Band, second: Band, level: int) -> bool:
        if self.among and (self.among.isdisjoint(first.leaves) or self.among.isdisjoint(second.leaves)):
            return False
        # A loop that was asked to be unrolled is fused only with its like.
        if (first, second) in self.refused or first.directives.unroll != second.directives.unroll:
            return False
        if not (level and (first.window or second.window)):
            return True
        if first.window and second.window:
            # Taps that wait for the others' result would only make a loop that is too long to unroll.
            return not tied_between(self.dependences, nodes, (first, second), level)[1]
        # Window taps stop being unrolled once fused, which is right only if they take values as they come.
        follower = Follower(self.dependences, first, second, level, trails=True)
        return bool(follower.flows) and follower.in_step()

    def _partners(self, nodes: list[Node], node: Band, relation: str) -> list[Band]:
        """Earlier nests, the nearest first."""
        earlier = [other for other in reversed(nodes[:-1]) if isinstance(other, Band)]
        if relation == "unrelated" or not earlier:
            return earlier[:_UNRELATED_TRIED]
        incoming = (dependence for site in node.leaves for dependence in self.dependences.incoming[site])
        wanted = (d.earlier.site for d in incoming if (d.kind == "shared") == (relation == "shared"))
        related = {site for site in wanted if site not in node.leaves}
        found = [other for other in earlier if any(site in other.leaves for site in related)]
        if len(found) > 1:
            # A loop that only starts a sum goes last: with it, the nest could no longer be interchanged.
            depth = max(site.depth for site in node.leaves)
            deep = {site for site in related if site.depth >= depth}
            found.sort(key=lambda other: not any(site in other.leaves for site in deep))
        return found

    def _merge(self, nodes: list[Node], first: Band, second: Band, level: int) -> Merge | Obstacle:
        def choose(earlier: Node, later: Node) -> Alignment | Obstacle:
            assert isinstance(earlier, Band) and isinstance(later, Band)
            if self.keeps_steps and is_placed(earlier) != is_placed(later):
                leader, node = (earlier, later) if is_placed(earlier) else (later, earlier)
                follower = Follower(self.dependences, leader, node, level, trails=leader is earlier)
                return align([follower], by_position=follower.in_step())
            pushed = Follower(self.dependences, earlier, later, level, trails=True)
            if pushed.in_step():
                return align([pushed], by_position=True)
            pulled = Follower(self.dependences, later, earlier, level, trails=False)
            return (
                self._as_edge(pushed) or self._as_edge(pulled) or align([pushed, pulled], raster=self.raster)
            )

        if self.keeps_steps and (reason := boundary(first, second)):
            return reason.__str__
        try:
            merged = merge(self.dependences, nodes, (first, second), level, choose)
            if (
                self.keeps_steps
                and isinstance(merged, Merge)
                and (reason := upset((first, second), merged.band))
            ):
                return reason.__str__
            return merged
        except TooHard as error:
            return error.cause.__str__

    def _as_edge(self, follower: Follower) -> Alignment | None:
        """A shallower nest that meets only one row of the other, such as a border, runs in that row."""
        if not follower.limits or not _is_shallower(follower.node, follower.leader):
            return None
        moment = follower.fixed_moment()
        return Alignment(follower, moment) if moment and follower.meets_few_iterations() else None

    def _deepened(self, band: Band, level: int, stops: list[Obstacle]) -> Band:
        """The band with all that is legal fused inside it. `stops` gets the reasons for the rest."""

        def join(nodes: list[Node], first: Band, second: Band, level: int) -> list[Node] | None:
            merged = self._merge(nodes, first, second, level)
            if not isinstance(merged, Merge):
                self.refused.add((first, second))
                stops.append(merged)
                return None
            return [*merged.before, self._deepened(merged.band, level, stops), *merged.after]

        return band.holding(self._sweep(list(band.children), level + 1, join))

    def _decide(self, nodes: list[Node], first: Band, second: Band, level: int) -> list[Node] | None:
        merged = self._merge(nodes, first, second, level)
        verdict = self._verdict(merged, level) if isinstance(merged, Merge) else Verdict(None, merged())
        subjects = (first.name, second.name)
        # Nests that have nothing in common, with others between them, are no loss that needs explaining.
        if isinstance(merged, Merge) or self.among or links(self.dependences, first, second):
            self.decisions.append(
                Decision("fuse", subjects, bool(verdict.band), verdict.reason, verdict.figures)
            )
        if verdict.band and isinstance(merged, Merge):
            return [*merged.before, verdict.band, *merged.after]
        self.refused.add((first, second))
        return None

    def _verdict(self, merged: Merge, level: int) -> Verdict:
        stops: list[Obstacle] = []
        deep = self._deepened(merged.band, level, stops)
        versions = list(dict.fromkeys((deep, merged.band)))
        verdict = self.judge(merged.parts, versions, level) if self.judge else Verdict(deep)
        notes = [account(merged, verdict.band, level) if verdict.band else "it is legal", verdict.reason]
        if verdict.band is deep and stops:
            notes.append(f"inner loops stay apart: {stops[-1]()}")
        return Verdict(verdict.band, "; ".join(filter(None, notes)), verdict.figures)
