"""The quick model: the cycles and area of one band as a pipeline, for any lanes, in its best order."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from hlsfuse.optimize.area import NOTHING, Area, Unit
from hlsfuse.optimize.banks import Factors, Memory, Pattern, Use, in_lanes
from hlsfuse.optimize.distances import Distance, allows, chained, least_gap
from hlsfuse.optimize.lane import Axes

Lanes = tuple[int, ...]
Units = Mapping[Unit, int]

_RECURRENCE = "a recurrence"
_THROUGH_MEMORY = 2  # cycles to store a value and load it again
_ACCESS = Area(lut=6, ff=8, size=1)
_WORTH_ROUNDING = 0.998  # floats are regrouped only if that takes less than this share of the cycles


@dataclass(frozen=True)
class Span:
    """One loop of a band, in iterations."""

    name: str
    most: int
    least: int  # that it has in every run; 0 where its bounds vary
    bounding: Axes = frozenset()  # the loops whose bounds it moves, so that inside them its own would vary


@dataclass(frozen=True)
class Cost:
    cycles: float = 0
    area: Area = NOTHING  # but for shared operators, and arrays that other nests use
    units: Units = field(default_factory=dict)

    def plus(self, other: "Cost") -> "Cost":
        """One after the other."""
        units = {**self.units, **{kind: max(n, self.units.get(kind, 0)) for kind, n in other.units.items()}}
        return Cost(self.cycles + other.cycles, self.area.plus(other.area), units)


@dataclass(frozen=True)
class Timing:
    order: tuple[int, ...]  # the loops that have more than one tile
    cycles: float
    ii: int
    pad: int = 1
    ways: int = 0  # of `reassociate`, or 0 for none
    limit: str | None = None  # what keeps the II above 1


@dataclass(frozen=True)
class Option:
    pipeline: "Pipeline"
    lanes: Lanes
    asked_ii: int
    timing: Timing
    cost: Cost
    banks: Mapping[str, Factors]
    uses: Mapping[str, tuple[Use, ...]]


@dataclass(frozen=True)
class Operations:
    """Operators of one kind in one lane."""

    count: float  # more than it has, where it leaves part of the budget to a nest beside it
    axes: Axes
    own: Area
    unit: Unit | None  # if they are shared


@dataclass(eq=False)
class Pipeline:
    stage: str
    spans: tuple[Span, ...]
    runs: int  # how often the band starts
    filled: float  # the share of its box that it covers
    depth: float
    operations: list[Operations]
    patterns: dict[Memory, list[Pattern]]
    distances: list[Distance]
    temporaries: dict[Memory, int]  # how many of the loops give each iteration its own
    pinned: int  # as `temporaries`, for the deepest that can't be copied
    is_perfect: bool
    keeps_order: bool  # as its ports burst only so
    may_round: bool
    beside: Cost  # of the statements in the loops around it, which another choice of band would take in
    slack: float = 0  # cycles that the scheduler was seen to add to each operation of a recurrence
    stretch: float = 1  # and how much longer it found a recurrence that the model knew of
    most_lanes: float = math.inf
    _options: dict[tuple[Lanes, int], Option | None] = field(default_factory=dict)
    _allowed: dict[object, tuple[tuple[int, ...], ...]] = field(default_factory=dict)
    _banking: dict[tuple[object, ...], tuple[tuple[Use, ...], Factors, int]] = field(default_factory=dict)

    def correct(self, option: Option, ii: int, is_recurrence: bool) -> None:
        """The scheduler has found a longer II for this option than the model did."""
        if (
            is_recurrence
            and option.timing.ii > 2
            and option.timing.limit == _RECURRENCE
            and self.stretch == 1
        ):
            self.stretch = ii / option.timing.ii
            self._options.clear()
        elif is_recurrence and self.slack < 2 and any(each.cycles for each in self.distances):
            self.slack += 1
            self._options.clear()
        elif (lanes := math.prod(option.lanes)) > 1:
            self._options[option.lanes, option.asked_ii] = None
            self.most_lanes = lanes if self.most_lanes == math.inf else max(lanes / 2, 1)

    @property
    def tried(self) -> int:
        return len(self._options)

    def tiles(self, lanes: Lanes) -> float:
        """Iterations of the pipeline, over all its runs."""
        trips = math.prod(self._trips(lanes))
        if self.filled == 1:
            return self.runs * trips
        edges = sum(
            (count - 1) / span.most for span, count in zip(self.spans, lanes, strict=True) if span.most
        )
        return self.runs * trips * min(self.filled * (1 + edges), 1)

    def least_area(self, lanes: Lanes) -> Area:
        """Of its operators, at an II of 1."""
        area = NOTHING
        for each in self.operations:
            count = each.count * math.prod([lanes[axis] for axis in each.axes])
            area = area.plus(each.own, count).plus(each.unit.area if each.unit else NOTHING, count)
        return area

    def orders(self, lanes: Lanes) -> tuple[tuple[int, ...], ...]:
        """Those that the dependences allow. They tell only one lane, a few, many and all apart."""
        trips = self._trips(lanes)
        many = self._farthest + 1
        key = tuple([(min(count, many), n > 1) for count, n in zip(lanes, trips, strict=True)])
        if key not in self._allowed:
            self._allowed[key] = tuple(
                o for o in self._orders(lanes, trips) if allows(self.distances, o, lanes)
            )
        return self._allowed[key]

    @cached_property
    def _farthest(self) -> int:
        return max([1, *(low for each in self.distances for low, _ in each.ranges)])

    def _trips(self, lanes: Lanes) -> Lanes:
        return tuple([-(-span.most // count) for span, count in zip(self.spans, lanes, strict=True)])

    def option(self, lanes: Lanes, ii: int = 1) -> Option | None:
        """None if the dependences allow no order."""
        if math.prod(lanes) > self.most_lanes:
            return None
        if (lanes, ii) not in self._options:
            self._options[lanes, ii] = self._option(lanes, ii)
        return self._options[lanes, ii]

    def _option(self, lanes: Lanes, asked: int) -> Option | None:
        trips = self._trips(lanes)
        if not (orders := list(self.orders(lanes))):
            return None
        ii, limit, hoisted = asked, "its operators are shared" if asked > 1 else None, 0
        banks, uses, area = {}, {}, NOTHING
        for memory in self.patterns:
            used, factors, interval = self._banks(memory, lanes, trips, asked)
            area = area.plus(_ACCESS, sum(use.count for use in used))
            if interval > asked and not any(use.writes or any(use.strides) for use in used):
                hoisted = max(hoisted, interval)
            elif interval > ii:
                ii, limit = interval, f"the ports of {memory.buffer.name}"
            banks[memory.buffer.name], uses[memory.buffer.name] = factors, used
        timing = self._best_timing(Timing((), hoisted, ii, limit=limit), orders, lanes, trips)
        copies = self._copies(timing.order, lanes, trips)
        for memory, (side_by_side, in_turn) in copies.items():
            factors = banks.get(memory.buffer.name, memory.given)
            area = area.plus(memory.area(factors, in_turn), side_by_side).plus(memory.area(factors), -1)
        starts: dict[Unit, float] = {}
        for each in self.operations:
            count = each.count * math.prod([lanes[axis] for axis in each.axes])
            area = area.plus(each.own, count)
            if each.unit:
                starts[each.unit] = starts.get(each.unit, 0) + count
        units = {kind: math.ceil(count / timing.ii) for kind, count in starts.items()}
        return Option(
            self, lanes, asked, timing, Cost(timing.cycles, area, units).plus(self.beside), banks, uses
        )

    def _banks(
        self, memory: Memory, lanes: Lanes, trips: Lanes, ii: int
    ) -> tuple[tuple[Use, ...], Factors, int]:
        found = self.patterns[memory]
        is_updated = len({pattern.writes for pattern in found}) == 2 and not self._may_regroup
        key = memory, ii, *(lanes if is_updated else [lanes[a] for pattern in found for a in pattern.axes])
        if key not in self._banking:
            used = tuple(in_lanes(pattern, lanes, trips, is_updated) for pattern in found)
            self._banking[key] = used, *memory.needs(used, ii)
        return self._banking[key]

    def _orders(self, lanes: Lanes, trips: Lanes) -> Iterator[tuple[int, ...]]:
        """As written, first. Of a deep band's orders, those that move up to two loops inside."""
        moving = tuple(axis for axis, count in enumerate(trips) if count > 1 or not self.spans[axis].least)
        if self.keeps_order:
            yield from [moving] if all(lanes[axis] == 1 for axis in moving[:-1]) else []
            return
        if not any(distance.cycles for distance in self.distances) and allows(self.distances, moving, lanes):
            orders: Sequence[tuple[int, ...]] = [moving]
        else:
            inner = (part for n in range(min(len(moving), 3)) for part in itertools.permutations(moving, n))
            orders = list(dict.fromkeys((*(a for a in moving if a not in part), *part) for part in inner))
        for order in orders:
            if not self.pinned or _interleaved(order, lanes, trips, self.pinned) == (1, 1):
                yield order

    def _copies(self, order: tuple[int, ...], lanes: Lanes, trips: Lanes) -> dict[Memory, tuple[int, int]]:
        return {
            memory: _interleaved(order, lanes, trips, depth) for memory, depth in self.temporaries.items()
        }

    def _best_timing(
        self, start: Timing, orders: list[tuple[int, ...]], lanes: Lanes, trips: Lanes
    ) -> Timing:
        """Orders that need less storage go first, and the first that nothing holds up is taken."""
        if self.temporaries:
            orders.sort(key=lambda order: sum(n for _, n in self._copies(order, lanes, trips).values()))
        found: list[Timing] = []
        for order in orders:
            found += self._timings(replace(start, order=order), lanes, trips)
            best = min(found, key=lambda timing: timing.cycles)
            if (best.ii, best.pad) == (start.ii, 1):
                break
        return best

    def _timings(self, start: Timing, lanes: Lanes, trips: Lanes) -> Iterator[Timing]:
        """In the kernel's own order of operations, and regrouped where that may be done and pays."""
        plain = self._timing(start, lanes, trips)
        yield plain
        sums = [each for each in self.distances if self._regroups(each)]
        if not sums:
            return
        worth = plain.cycles * (_WORTH_ROUNDING if any(each.rounds for each in sums) else 1)
        summed = {axis for each in sums for axis, (low, _) in enumerate(each.ranges) if low}
        choices = [1] if any(lanes[axis] > 1 for axis in summed) else []
        is_steady = len(start.order) == 1 or all(self._least(axis, start.order) for axis in start.order)
        if self.is_perfect and start.order and summed.issuperset(start.order) and is_steady:
            link = self._slowed(max(each.link or 0 for each in sums))
            choices += [math.ceil((link + _THROUGH_MEMORY + 1) / start.ii)] if link > start.ii else []
        for ways in choices:
            if (timing := self._timing(replace(start, ways=ways), lanes, trips)).cycles < worth:
                yield timing

    def _slowed(self, cycles: float) -> float:
        return cycles * self.stretch + self.slack * min(cycles, 1)

    def _regroups(self, distance: Distance) -> bool:
        return distance.link is not None and (self.may_round or not distance.rounds)

    def _timing(self, start: Timing, lanes: Lanes, trips: Lanes) -> Timing:
        """`start.cycles` is what each run takes beside its iterations and its depth."""
        order, ii = start.order, start.ii
        waits, longest, summing = [], 0.0, 0.0
        for distance in self._flows:
            row, cycles = self._row(distance, lanes), self._slowed(distance.cycles)
            if start.ways and self._regroups(distance):
                link = self._slowed(distance.link or 0)
                longest = max(longest, link * math.ceil(math.log2(row)) + _joining(start.ways, link))
                if start.ways == 1:
                    waits.append((distance, link))
            else:
                longest = max(longest, cycles * (row - 1))
                waits.append((distance, cycles * row))
            summing = longest if distance.link is not None else summing
        # A result that later iterations use waits for all lanes of its own sum.
        waits = [(each, cycles + summing * (each.link is None and cycles > 0)) for each, cycles in waits]
        overhead = self.runs * (start.cycles + self.depth + longest)
        tiles = self.tiles(lanes)
        sure = [-(-self._least(axis, order) // count) or 1 for axis, count in enumerate(lanes)]

        def needed(least: Sequence[int]) -> int:
            gaps = ((least_gap(distance, order, lanes, least), cycles) for distance, cycles in waits)
            return max([ii, *(_interval(gap, cycles) for gap, cycles in gaps if gap)])

        interval = needed(sure)
        best = replace(start, cycles=tiles * interval + overhead, ii=interval)
        if interval == ii:
            return best
        last = order[-1]
        wanted = math.ceil((max(cycles for _, cycles in waits) + _THROUGH_MEMORY + 1) / ii)
        pad = max(-(-wanted // math.prod(sure[axis] for axis in order[1:-1])), sure[last])
        for length in dict.fromkeys((pad, max(wanted, pad))):
            if needed([length if axis == last else count for axis, count in enumerate(sure)]) == ii:
                cycles = tiles * self._padding(order, trips[last], length) * ii + overhead
                if cycles < best.cycles:
                    return replace(start, cycles=cycles, pad=length)
        return replace(best, limit=_RECURRENCE)

    def _least(self, axis: int, order: tuple[int, ...]) -> int:
        outside = order[: order.index(axis)] if axis in order else ()
        return self.spans[axis].least if self.spans[axis].bounding.isdisjoint(outside) else 0

    def _row(self, distance: Distance, lanes: Lanes) -> int:
        """A sum over several loops chains the lanes of them all."""
        if distance.link is None:
            return chained(distance, lanes)
        return math.prod([lanes[axis] for axis in self._summed[distance]])

    @cached_property
    def _may_regroup(self) -> bool:
        return any(map(self._regroups, self.distances))

    @cached_property
    def _flows(self) -> list[Distance]:
        """Sums first."""
        return sorted((each for each in self.distances if each.is_flow), key=lambda each: each.link is None)

    @cached_property
    def _summed(self) -> dict[Distance, set[int]]:
        sums = [each for each in self.distances if each.link is not None]
        return {
            mine: {
                axis
                for each in sums
                if _overlap(each, mine)
                for axis, (low, _) in enumerate(each.ranges)
                if low
            }
            for mine in sums
        }

    def _padding(self, order: tuple[int, ...], trips: int, pad: int) -> float:
        """How much longer the loop's runs get when padded. A triangle's are of every length."""
        if self._least(order[-1], order) or self.filled == 1:
            return max(pad / trips, 1)
        return 2 * pad / trips if pad >= trips else 1 + (pad / trips) ** 2


def _overlap(first: Distance, second: Distance) -> bool:
    return any(a and b for (a, _), (b, _) in zip(first.ranges, second.ranges, strict=True))


def _joining(ways: int, link: float) -> float:
    """To start the partial results, load them and join them."""
    return 1.5 * ways + link * (math.ceil(math.log2(ways)) + 1) if ways > 1 else 0


def _interval(gap: int, cycles: float) -> int:
    """The next iteration takes a value from a register, and a later one from memory."""
    return math.ceil((cycles + _THROUGH_MEMORY + (cycles >= 1)) / gap if gap > 1 else cycles)


def _interleaved(order: tuple[int, ...], lanes: Lanes, trips: Lanes, private: int) -> tuple[int, int]:
    """The copies that `vectorize` makes of a temporary of the first loops: side by side, and in turn."""
    carrying = next((n for n, axis in enumerate(order) if axis >= private), None)
    if carrying is None:
        return 1, 1
    return math.prod(lanes[:private]), math.prod([trips[axis] for axis in order[carrying:] if axis < private])
