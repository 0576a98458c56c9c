"""Chooses when each iteration of one node runs, in the loop of another, so that dependences run forward.

The leader keeps its loop. The follower gets a moment: an expression in its own loops, read off the
dependences between the two, plus the least shift. Interchange, reversal, unequal rates and flattened
loops are all just other moments.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

from hlsfuse.fusion.dependences import Dependence, Dependences
from hlsfuse.fusion.timeline import Band, Leaf, Node, determines, perfect_bands, times
from hlsfuse.ir.affine import Affine, Division, constraint
from hlsfuse.ir.intervals import Interval
from hlsfuse.ir.relations import Relation, function, numbered, order, selection, union, where

WINDOW_REACH = 16  # a wider spread of distances is no sliding window
_LINKS_READ = 8  # moments are read off this many dependences

Obstacle = Callable[[], str]  # a reason with its witness, worked out only if someone asks


@dataclass(frozen=True)
class Link:
    dependence: Dependence
    earlier: Leaf
    later: Leaf

    @cached_property
    def times(self) -> Relation:
        return self.earlier.time.inverse().then(self.dependence.pairs).then(self.later.time)

    def describe(self, times: Relation) -> str:
        return self.dependence.describe(self.earlier.time.then(times).then(self.later.time.inverse()))


def links(dependences: Dependences, first: Node, second: Node) -> list[Link]:
    """The dependences from `first` to `second`, found from the smaller side."""
    earlier, later = first.leaves, second.leaves
    if len(later) <= len(earlier):
        found = [d for site in later for d in dependences.incoming[site] if d.earlier.site in earlier]
    else:
        found = [d for site in earlier for d in dependences.outgoing[site] if d.later.site in later]
    return [Link(d, earlier[d.earlier.site], later[d.later.site]) for d in found]


def binding(found: list[Link], level: int) -> list[Link]:
    """The links that order two nodes at this level: those that no outer loop carries."""
    return [link for link in found if link.dependence.kind != "shared" and link.times.tied(level)]


def _divides(moment: Affine) -> bool:
    return any(isinstance(atom, Division) and atom.kind == "floordiv" for atom, _ in moment.terms)


class Follower:
    """One way round of a merge: `node` follows `leader`, and is the later of the two if `trails`."""

    def __init__(self, dependences: Dependences, leader: Band, node: Node, level: int, trails: bool) -> None:
        self.dependences, self.leader, self.node = dependences, leader, node
        self.level, self.trails = level, trails
        self.rank = level + len(perfect_bands(node))
        self.names = numbered(self.rank)
        self.found = found = links(dependences, *((leader, node) if trails else (node, leader)))
        self.links = binding(found, level)
        self.limits = self._needs(self.links, level)
        self.flows = self._needs([link for link in self.links if link.dependence.kind == "flow"], level)
        self.all_flows = self._needs([link for link in found if link.dependence.kind == "flow"], 0)
        size = dependences.flow.program.buffer
        shared = [link for link in found if link.dependence.kind == "shared"]
        self.shared = self._needs(
            sorted(shared, key=lambda link: -size[link.dependence.later.buffer].size)[:1], 0
        )

    def _needs(self, found: list[Link], tied: int) -> list[Relation]:
        """Each link as a relation from the follower's times to the leader's time at this level."""
        pairs = (link.times.tied(tied) for link in found)
        pairs = (pair.inverse() if self.trails else pair for pair in pairs)
        column = selection(self.level + 1, (self.level,))
        return list(dict.fromkeys(pair.prefix(self.rank, self.level + 1).then(column) for pair in pairs))

    @property
    def _guides(self) -> list[Relation]:
        return self.flows or self.limits or self.all_flows or self.shared

    def own_loop(self) -> Affine:
        return Affine.of(self.names[self.level])

    def in_step(self) -> bool:
        """Whether the follower's own loop is as good as any moment: the common case, and a quick one."""
        return not self._spread(self.own_loop(), self._guides) and self.shifted(self.own_loop()) is not None

    def moments(self) -> Iterator[Affine]:
        """Candidates that follow the data, without their shifts."""
        for need in self._guides[:_LINKS_READ]:
            for rank in range(self.level + 1, self.rank + 1):
                for piece in need.prefix(rank, 1).extreme(self.trails).pieces(self.names[:rank]):
                    if self._loops_in(piece):
                        yield Affine(piece.terms)

    def fixed_moment(self) -> Affine | None:
        """The one iteration at which the whole follower can run, if the data asks for no more."""
        if not self.limits:
            points = times(self.leader.leaves.values(), self.level + 1)
            end = points.bound(not self.trails, points.prefix(self.level), numbered(self.level + 1))
            return end if self.rank == self.level else None
        need = union(self.flows or self.limits).extreme(self.trails)
        pieces = need.pieces(self.names)
        if any(map(self._loops_in, pieces)):
            return None
        moment = Affine(min(pieces, key=lambda piece: self._spread(piece, [need])).terms)
        return moment + self._least_shift(moment, self.limits)

    def meets_few_iterations(self) -> bool:
        """Whether the dependences reach only a window's worth of the leader's loop, and not most of it."""
        low, high = union(self.limits).image().extent(0)
        first, last = times(self.leader.leaves.values(), self.level + 1).extent(self.level)
        return high - low < min(WINDOW_REACH, (last - first) // 2)

    def _loops_in(self, moment: Affine) -> list[int]:
        return [n for n in range(self.level, self.rank) if self.names[n] in moment.variables]

    def _distances(self, moment: Affine, needs: list[Relation]) -> Interval:
        names = numbered(self.rank + 1)
        lows, highs = zip(
            *(need.flattened().span(moment - Affine.of(names[-1]), names) for need in needs), strict=True
        )
        return min(lows), max(highs)

    def _spread(self, moment: Affine, needs: list[Relation]) -> int:
        low, high = self._distances(moment, needs) if needs else (0, 0)
        return high - low

    def _least_shift(self, moment: Affine, needs: list[Relation]) -> int:
        return -self._distances(moment, needs)[not self.trails]

    def tiles(self, moment: Affine) -> bool:
        """Whether the moment divides a loop, and the leader has no level to spare for the remainder."""
        return _divides(moment) and len(perfect_bands(self.leader)) <= len(perfect_bands(self.node))

    @cached_property
    def _accumulates(self) -> bool:
        """Whether the follower's iterations depend on each other."""
        own = binding(links(self.dependences, self.node, self.node), self.level)
        return any(not link.times <= link.times.tied(self.rank) for link in own)

    def score(self, moment: Affine) -> tuple[int, ...]:
        """Lower is better. The spread of distances is the storage that the merge leaves."""
        loops = self._loops_in(moment)
        scatters = False
        # `y + tap` would spread each output's taps over many iterations; new rows for a flat array don't.
        if len(loops) > 1 and (self._accumulates or not _divides(moment)):
            known = [*map(Affine.of, self.names[: self.level]), moment]
            scatters = not all(
                determines(times(self.node.leaves.values(), self.rank), known, n) for n in loops
            )
        spread = self._spread(moment, self._guides)
        # A shared read is worth a new order only if it matches exactly.
        if not (self.limits or self.all_flows):
            spread = min(spread, 1)
        return scatters, spread, len(loops), moment != self.own_loop(), not self.trails, len(str(moment))

    def shifted(self, moment: Affine) -> Affine | None:
        """The moment with its shift; None if the two would then only run one after the other."""
        ours, theirs = self._ranges(moment)
        stricter = max if self.trails else min
        legal = [self._least_shift(moment, self.limits)] if self.limits else []
        shifts = []
        if self.all_flows and self._spread(moment, self.all_flows) <= WINDOW_REACH:
            # Also trailing what an outer loop carries keeps a stencil's window behind the producer.
            shifts.append(stricter([self._least_shift(moment, self.all_flows), *legal]))
        if not self.flows:
            nested = sorted((theirs[0] - ours[0], theirs[1] - ours[1]))
            natural = theirs[0] - ours[0]
            if self.shared and not self._spread(moment, self.shared):
                natural = min(max(self._least_shift(moment, self.shared), nested[0]), nested[1])
            shifts.append(stricter([natural, *legal]))
        for shift in shifts + legal:
            overlap = min(ours[1] + shift, theirs[1]) - max(ours[0] + shift, theirs[0])
            if overlap >= min(1, ours[1] - ours[0], theirs[1] - theirs[0]):
                return moment + shift
        return None

    def _ranges(self, moment: Affine) -> tuple[Interval, Interval]:
        """The follower's moments and the leader's iterations, for the statements that are linked."""
        earlier, later = [link.earlier for link in self.links], [link.later for link in self.links]
        ours, theirs = (later, earlier) if self.trails else (earlier, later)
        return (
            times(ours or self.node.leaves.values(), self.rank).span(moment, self.names),
            times(theirs or self.leader.leaves.values(), self.level + 1).extent(self.level),
        )

    def waits(self, moment: Affine) -> str:
        """Why the two can't overlap: the dependence that asks for the longest shift."""
        stricter = max if self.trails else min
        link = stricter(
            self.links, key=lambda link: self._least_shift(moment, self._needs([link], self.level))
        )
        pairs = link.times.tied(self.level)
        pairs = pairs.inverse() if self.trails else pairs
        names = numbered(pairs.inputs + pairs.outputs)
        gap = moment + self._least_shift(moment, self.limits) - Affine.of(names[pairs.inputs + self.level])
        worst = (pairs.flattened() & where(names, constraint(gap, "=="))).split(pairs.inputs)
        example = link.describe(worst.inverse() if self.trails else worst)
        return f"{example}, so one loop must end before the other starts"

    def reorders(self, moment: Affine) -> Obstacle | None:
        """What stops the follower from running in the order of this moment, if anything."""
        if not self._loops_in(moment) or moment == self.own_loop():
            return None
        stamp = function(self.names, (moment,))
        for link in binding(links(self.dependences, self.node, self.node), self.level):
            earlier, later = (
                stamp.extended(leaf.time.outputs - self.rank) for leaf in (link.earlier, link.later)
            )
            backward = (
                earlier.prefix(earlier.inputs, 1)
                .then(order(1).inverse())
                .then(later.prefix(later.inputs, 1).inverse())
            )
            if broken := link.times.tied(self.level) & backward:
                return partial(self._keeps_order, link, broken)
        return None

    def _keeps_order(self, link: Link, broken: Relation) -> str:
        return f"{self.node.name} can't run in the order of {self.leader.name}, as {link.describe(broken)}"


@dataclass(frozen=True)
class Alignment:
    follower: Follower
    moment: Affine


def align(followers: list[Follower], by_position: bool = False, raster: bool = False) -> Alignment | Obstacle:
    """The best legal moment for any of the followers, or why there is none.

    With `raster`, a moment that cuts its loop into tiles is the last resort: tiles need the least storage
    between two rates, but a stencil further on can't slide over them.
    """
    candidates = {
        (follower, moment): None
        for follower in followers
        for moment in (follower.own_loop(), *(() if by_position else follower.moments()))
    }
    waits: Obstacle | None = None
    reorders: Obstacle | None = None
    ranked = sorted(candidates, key=lambda pair: (raster and pair[0].tiles(pair[1]), pair[0].score(pair[1])))
    for follower, moment in ranked:
        if not (shifted := follower.shifted(moment)):
            waits = waits or partial(follower.waits, moment)
        elif obstacle := follower.reorders(moment):
            reorders = reorders or obstacle
        else:
            return Alignment(follower, shifted)
    return lambda: "; and ".join(obstacle() for obstacle in (waits, reorders) if obstacle)
