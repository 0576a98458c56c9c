"""Finds the window of an array whose readers trail its writer by a few iterations.

Element (r, c) of the window is the value that was made r iterations of the outer loop and c of the inner
loop before the newest. Where one loop runs over a whole image, its distances are cut into rows.
"""

from dataclasses import dataclass
from itertools import pairwise, product
from math import prod

from hlsfuse.fusion.folding import plan_folds
from hlsfuse.ir.affine import Affine, constraint
from hlsfuse.ir.dataflow import Dataflow
from hlsfuse.ir.instances import Touch
from hlsfuse.ir.program import Buffer, Loop
from hlsfuse.ir.relations import Relation, function, numbered, selection, union, where

MOST_REGISTERS = 512
LONGEST_SHIFT = 32  # beyond it, a circular buffer is smaller
_WIDTHS_TRIED = 8

Tap = tuple[int, ...]  # a distance in each loop of the window


@dataclass(frozen=True)
class Window:
    loops: tuple[Loop, ...]  # from the outermost that a value outlives, to the one that holds every access
    lengths: tuple[int, ...]  # the most iterations of each loop but the first, or the length of a row
    reach: Tap
    taps: tuple[Tap, ...]  # those that are read, and those that feed them
    distances: dict[Touch, Relation]  # from each read's iteration to its tap

    def line_shape(self, level: int) -> tuple[int, ...]:
        """Of the delays by one iteration of this loop: which tap, then where in the loops inside."""
        return (*(reach + 1 for reach in self.reach[:level]), self.reach[level], *self.lengths[level:])

    @property
    def size(self) -> int:
        lines = sum(prod(self.line_shape(level)) for level in range(len(self.lengths)))
        return lines + prod(reach + 1 for reach in self.reach)


def find_window(flow: Dataflow, buffer: Buffer) -> Window | None:
    reads, writes = flow.readers[buffer.name], flow.writers[buffer.name]
    home = writes[0].site
    depth = min(home.shared_depth(touch.site) for touch in reads + writes)
    if (
        not (depth and reads and flow.is_exact(buffer.name))
        or (first := flow.private_depth(buffer.name)) == depth
    ):
        return None
    loops = home.loops[first:depth]
    if not (all(loop.step == 1 for loop in loops) and _is_box(loops)):
        return None
    limit = buffer.size + MOST_REGISTERS
    lengths = tuple(_length(flow, home.loops[: n + 1], limit) for n in range(first + 1, depth))
    if not all(lengths):
        return None
    if not union(write.elements.prefix(depth, len(buffer.shape)) for write in writes).is_function():
        return None
    distances = {}
    for read in reads:
        sources = flow.sources(read)
        if sources.unwritten or not sources.writes:
            return None
        made = union(pairs.prefix(read.site.depth, depth) for _, pairs in sources.writes)
        both = selection(read.site.depth, tuple(range(depth))).beside(made)
        names = list(map(Affine.of, numbered(2 * depth)))
        gaps = tuple(names[n] - names[depth + n] for n in range(first, depth))
        distances[read] = both.then(function(numbered(2 * depth), gaps))
    spread = union(distance.image() for distance in distances.values())
    if len(loops) == 1 and spread.extent(0)[1] > LONGEST_SHIFT and (width := _row_length(spread)):
        distances = {read: distance.then(_in_rows(width)) for read, distance in distances.items()}
        spread, lengths = _in_rows(width).within(spread).image(), (width,)
    lows, reach = zip(*map(spread.extent, range(spread.inputs)), strict=True)
    guarded = any(w.access == r.access and not r.certain for w in writes for r in w.site.reads)
    if guarded or min(lows) < 0 or reach[-1] > LONGEST_SHIFT or prod(n + 1 for n in reach) > MOST_REGISTERS:
        return None
    used = [tap for tap in product(*(range(n + 1) for n in reach)) if spread.at(tap, {})]
    window = Window(loops, lengths, reach, _with_feeders(used), distances)
    folded = prod(fold.size for fold in plan_folds(flow, buffer.name))
    # Several taps need the window's bandwidth, and that is worth a little storage.
    allowed = min(2 * folded, buffer.size + MOST_REGISTERS) if len(used) > 2 else folded + len(window.taps)
    if len(reach) > len(loops):  # cut into rows, which two taps don't need: one circular buffer serves them
        allowed = min(allowed, buffer.size) if len(used) > 2 else 0
    return window if folded > 1 and window.size <= allowed else None


def _is_box(loops: tuple[Loop, ...]) -> bool:
    """Whether every iteration of each loop runs the next over one range, which a size argument may set."""
    variables = {loop.variable for loop in loops}
    return all(
        any(statement is inner for statement in outer.body)
        and variables.isdisjoint(inner.lower.variables | inner.upper.variables)
        for outer, inner in pairwise(loops)
    )


def _length(flow: Dataflow, loops: tuple[Loop, ...], limit: int) -> int:
    """The most iterations that the innermost of the loops runs; 0 if that can pass the limit."""
    loop, names = loops[-1], tuple(each.variable for each in loops)
    iterations, count = flow.iterations[id(loop)], Affine.of(loop.variable) - loop.lower + 1
    fits = iterations and iterations <= where(names, constraint(-count + limit))
    return iterations.span(count, names)[1] if fits else 0


def _in_rows(width: int) -> Relation:
    distance = Affine.of("distance")
    return function(("distance",), (distance // width, distance % width))


def _row_length(distances: Relation) -> int | None:
    """Of the distances at which a run of taps starts, the one that cuts them into the smallest window."""
    following = function(("distance",), (Affine.of("distance") + 1,)).within(distances).image()
    starts = distances - following
    registers: dict[int, int] = {}
    width = 1
    while len(registers) < _WIDTHS_TRIED and (
        starts := starts & where(("distance",), constraint(Affine.of("distance") - width - 1))
    ):
        width = starts.extent(0)[0]
        taps = _in_rows(width).within(distances).image()
        registers[width] = prod(taps.extent(n)[1] + 1 for n in range(2))
    return min(registers, key=registers.__getitem__, default=None)


def feeder(tap: Tap) -> tuple[int, Tap]:
    """The loop by one iteration of which this tap trails another, and that other."""
    level = max(n for n, distance in enumerate(tap) if distance)
    return level, (*tap[:level], tap[level] - 1, *tap[level + 1 :])


def _with_feeders(used: list[Tap]) -> tuple[Tap, ...]:
    taps = set()
    for tap in used:
        while any(tap) and tap not in taps:
            taps.add(tap)
            _, tap = feeder(tap)
    return tuple(sorted(taps, reverse=True))
