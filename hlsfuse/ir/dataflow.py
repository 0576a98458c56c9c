"""Exact dataflow: for each instance of an access, the nearest write of its element."""

import sys
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from hlsfuse.ir.affine import Affine
from hlsfuse.ir.budget import TooHard
from hlsfuse.ir.instances import Instances, Site, Touch
from hlsfuse.ir.program import Program
from hlsfuse.ir.relations import Relation, function, numbered, order, union


@dataclass(frozen=True)
class Nearest:
    writes: tuple[tuple[Touch, Relation], ...]  # each from the access's instance to the write's
    unwritten: Relation  # from instance to element, where there is no such write


class Dataflow(Instances):
    @cached_property
    def _sources(self) -> dict[Touch, Nearest]:
        return {}

    @cached_property
    def _grouped(self) -> dict[str, dict[tuple[int, ...], dict[int, list[Touch]]]]:
        """Each buffer's writes, by enclosing body and by position in it."""
        grouped: dict[str, dict[tuple[int, ...], dict[int, list[Touch]]]] = {}
        for buffer, writes in self.writers.items():
            bodies = grouped[buffer] = defaultdict(dict)
            for write in writes:
                for depth, position in enumerate(write.site.path):
                    bodies[write.site.path[:depth]].setdefault(position, []).append(write)
        return grouped

    def sources(self, touch: Touch) -> Nearest:
        """The last write before each instance. A statement reads before it writes."""
        if touch not in self._sources:
            self._sources[touch] = self._nearest(touch.buffer, touch.elements, touch.site.path, False)
        return self._sources[touch]

    def overwriters(self, touch: Touch) -> Nearest:
        """The first write after each instance, other than by the instance's own statement."""
        return self._nearest(touch.buffer, touch.elements, touch.site.path, True)

    def final(self, buffer: str, elements: Relation) -> Nearest:
        """The last write of all, as for a read of `elements` after the program."""
        return self._nearest(buffer, elements, (sys.maxsize,), False)

    def flows(self, buffer: str) -> Iterator[tuple[Touch, Touch, Relation]]:
        """Each read of the buffer with a write that it gets values from, and its instances' sources."""
        for read in self.readers[buffer]:
            for write, pairs in self.sources(read).writes:
                yield read, write, pairs

    def private_depth(self, buffer: str) -> int:
        """How many loops enclose all of the buffer's accesses and carry none of its values."""
        sites = [touch.site for touch in self.touches(buffer)]
        depth = min(map(sites[0].shared_depth, sites))
        for _, _, pairs in self.flows(buffer):
            while not pairs <= pairs.tied(depth):
                depth -= 1
        return depth

    def is_exact(self, buffer: str) -> bool:
        """Whether every access names one known element, so that the buffer may be laid out anew."""
        return all(touch.exact and not touch.outside for touch in self.touches(buffer))

    def _nearest(self, buffer: str, elements: Relation, path: tuple[int, ...], forward: bool) -> Nearest:
        found: defaultdict[Touch, list[Relation]] = defaultdict(list)
        for writes, depth, carried in self._rounds(buffer, path, forward):
            if not elements:
                break
            candidates = {}
            try:
                for write in writes:
                    pairs = elements.then(write.elements.inverse())
                    if pairs := pairs.stepping(depth - 1, forward) if carried else pairs.tied(depth):
                        candidates[write] = pairs
                for write, pairs in _winners(candidates, forward):
                    found[write].append(pairs)
                    elements = elements.within(elements.domain() - pairs.domain())
            except TooHard as error:
                raise error.at(write.position) from None
        # `union` tidies after each part. To tidy all at once takes isl minutes in a deep nest of short loops.
        return Nearest(tuple((write, union(parts)) for write, parts in found.items()), elements)

    def _rounds(
        self, buffer: str, path: tuple[int, ...], forward: bool
    ) -> Iterator[tuple[list[Touch], int, bool]]:
        """Groups of writes, nearest first: in the same iteration of `depth` loops, then in another."""
        bodies = self._grouped.get(buffer, {})
        for depth in reversed(range(len(path))):
            body = bodies.get(path[:depth], {})
            for position in body if forward else reversed(body):
                if position > path[depth] if forward else position < path[depth]:
                    yield body[position], depth, False
            if depth and body:
                yield [write for writes in body.values() for write in writes], depth, True


_recent: deque[Dataflow] = deque(maxlen=4)


def analyse(program: Program) -> Dataflow:
    """The program's dataflow. A pass that changes nothing leaves it for the next to reuse."""
    for flow in _recent:
        if flow.program is program:
            return flow
    _recent.append(Dataflow(program))
    return _recent[-1]


def _winners(candidates: dict[Touch, Relation], forward: bool) -> Iterator[tuple[Touch, Relation]]:
    if len(candidates) == 1:
        ((write, pairs),) = candidates.items()
        yield write, pairs if pairs.is_function() else pairs.extreme(not forward)
    elif candidates:
        times = clock([write.site for write in candidates])
        stamps = {write: write.iteration.then(times[write.site]) for write in candidates}
        best = union(pairs.then(stamps[write]) for write, pairs in candidates.items()).extreme(not forward)
        for write, pairs in candidates.items():
            if won := pairs & best.then(stamps[write].inverse()):
                yield write, won


def earlier(first: Site, second: Site) -> Relation:
    """From each iteration of one site to those of another that run after it."""
    stamps = clock([first, second])
    return stamps[first].then(order(stamps[first].outputs)).then(stamps[second].inverse())


def clock(sites: Sequence[Site]) -> dict[Site, Relation]:
    """From each site's iteration to a time stamp, whose lexicographic order is the order of execution.

    Positions are ranks among these sites, and left out where they decide nothing, so that like groups
    of sites get the same short stamps.
    """
    stamps: dict[Site, list[Affine]] = {site: [] for site in sites}
    for depth in range(max(site.depth for site in sites) + 1):
        siblings: defaultdict[tuple[int, ...], set[int]] = defaultdict(set)
        for site in stamps:
            siblings[site.path[:depth]].update(site.path[depth : depth + 1])
        ranks = {body: {p: n for n, p in enumerate(sorted(found))} for body, found in siblings.items()}
        decides = any(len(found) > 1 for found in siblings.values())
        deeper = any(site.depth > depth for site in stamps)
        for site, stamp in stamps.items():
            if decides:
                stamp.append(
                    Affine.of(ranks[site.path[:depth]][site.path[depth]] if depth <= site.depth else 0)
                )
            if deeper:
                stamp.append(Affine.of(numbered(site.depth)[depth] if depth < site.depth else 0))
    return {site: function(numbered(site.depth), tuple(stamp)) for site, stamp in stamps.items()}
