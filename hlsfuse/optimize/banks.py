"""How many banks an array needs for the lanes that use it, and what they cost."""

import itertools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from hlsfuse.hardware.memories import Axis, Bank, Ram, port_count
from hlsfuse.hardware.widths import Bounds
from hlsfuse.ir.affine import Affine
from hlsfuse.ir.program import Buffer, Program, Role
from hlsfuse.ir.steps import Search
from hlsfuse.optimize.area import NOTHING, Area
from hlsfuse.optimize.lane import Axes

Factors = tuple[int, ...]  # the banks along each dimension, which are dealt out in turn

MOST_BANKS = 1024  # of one array
_SIZE_OF_CHOICE = 6  # for each other bank that an access may fall in, the scheduler asks isl about a guard


@dataclass(frozen=True)
class Pattern:
    """Accesses whose indices differ only by constants."""

    writes: bool
    axes: Axes
    scales: tuple[tuple[int, ...] | None, ...]  # in each dimension, of each loop; None: not linear
    outer: tuple[int, ...]  # in each dimension, the common divisor of what other variables add
    constants: tuple[tuple[int, ...], ...]  # of each access


@dataclass(frozen=True)
class Use:
    """A pattern in all lanes."""

    writes: bool
    count: int
    routed: int  # the accesses before those of one element are merged, which follows the choice of a bank
    offsets: tuple[frozenset[int] | None, ...]  # in each dimension
    strides: tuple[int, ...]  # in each dimension, from tile to tile; 0 if it stays

    def crowding(self, factors: Factors) -> int:
        """The most accesses to one bank in one iteration."""
        most = spread = 1
        for fullest, used in map(_share, self.offsets, factors):
            most, spread = most * fullest, spread * used
        return -(-self.count // spread) if None in self.offsets else min(most, self.count)

    def fan(self, factors: Factors) -> int:
        """How many banks one access may fall in."""
        return math.prod(factors) // math.prod(map(math.gcd, factors, self.strides))


@lru_cache(maxsize=1 << 14)
def _share(offsets: frozenset[int] | None, factor: int) -> tuple[int, int]:
    """The most offsets in one bank, and the banks that have any."""
    banks = Counter(offset % factor for offset in offsets or (0,))
    return max(banks.values()), len(banks)


def patterns(
    accesses: Mapping[tuple[tuple[Affine | None, ...], bool], Axes],
    counts: Mapping[str, Affine],
    variables: Sequence[str],
) -> list[Pattern]:
    """`counts` gives each variable of the band in terms of the numbers of its iterations."""
    groups: dict[tuple[object, ...], list[tuple[int, ...]]] = {}
    made: dict[tuple[object, ...], tuple[bool, Axes, list[Affine | None]]] = {}
    for (given, writes), axes in accesses.items():
        indices = [index and index.substitute(counts) for index in given]
        key: tuple[object, ...] = writes, axes, *(index and index.terms for index in indices)
        groups.setdefault(key, []).append(tuple(index.constant if index else 0 for index in indices))
        made[key] = writes, axes, indices
    found = []
    for key, (writes, axes, indices) in made.items():
        scales, outer = zip(*(_linear(index, variables) for index in indices), strict=True)
        found.append(Pattern(writes, axes, scales, outer, tuple(groups[key])))
    return found


def _linear(index: Affine | None, variables: Sequence[str]) -> tuple[tuple[int, ...] | None, int]:
    if index is None:
        return None, 1
    others = Affine(tuple(term for term in index.terms if term[0] not in variables))
    if not others.variables.isdisjoint(variables):
        return None, 1
    scales = tuple(dict(index.terms).get(name, 0) for name in variables)
    return scales, math.gcd(*(scale for _, scale in others.terms))


def in_lanes(pattern: Pattern, lanes: Sequence[int], trips: Sequence[int], is_updated: bool) -> Use:
    """Lanes share a load, unless `is_updated` says that they also write the array."""
    offsets, strides = [], []
    for dimension, (scales, outer) in enumerate(zip(pattern.scales, pattern.outer, strict=True)):
        terms = [(scale, axis) for axis, scale in enumerate(scales or ()) if scale]
        starts = frozenset(constants[dimension] for constants in pattern.constants)
        offsets.append(None if scales is None else _spread(starts, tuple((c, lanes[a]) for c, a in terms)))
        strides.append(math.gcd(outer, *(c * lanes[a] for c, a in terms if trips[a] > 1)))
    count = len(pattern.constants) * math.prod(lanes[axis] for axis in pattern.axes)
    if None not in offsets:
        count = min(count, math.prod(len(each or ()) for each in offsets))
    routed = len(pattern.constants) * math.prod(lanes) if is_updated else count
    return Use(pattern.writes, count, routed, tuple(offsets), tuple(strides))


@lru_cache(maxsize=1 << 14)
def _spread(starts: frozenset[int], terms: tuple[tuple[int, int], ...]) -> frozenset[int]:
    for scale, count in terms:
        starts = frozenset(start + scale * lane for start in starts for lane in range(count))
    return starts


def may_bank(program: Program, buffer: Buffer, search: Search) -> bool:
    if not buffer.role.is_port:
        return buffer.channel is None
    is_memory = buffer.interface is None or buffer.interface.mode in ("ap_memory", "bram")
    return search.bank_arguments and is_memory and not any(buffer.name in pair for pair in program.aliases)


class Memory:
    """One array. The dimensions that the kernel or a step has partitioned stay as they are."""

    def __init__(self, buffer: Buffer, bounds: Bounds, family: str, may_bank: bool) -> None:
        self.buffer, self._bounds, self._family = buffer, bounds, family
        given = {d: buffer.shape[d] for d in buffer.partitioned} | {
            b.dimension: b.factor for b in buffer.banked
        }
        self.given = tuple(given.get(d, 1) for d in range(len(buffer.shape)))
        self.free = tuple(may_bank and d not in given for d in range(len(buffer.shape)))
        self._blocked = {each.dimension for each in buffer.banked if each.kind == "block"}
        self._needs: dict[tuple[tuple[Use, ...], int], tuple[Factors, int]] = {}
        self._areas: dict[tuple[Factors, int], Area] = {}

    def needs(self, uses: tuple[Use, ...], ii: int) -> tuple[Factors, int]:
        """The fewest banks that allow this II, or else the least II, with the II that they allow."""
        if (uses, ii) not in self._needs:
            choices = itertools.product(*(self._choices(uses, d) for d in range(len(self.given))))
            best = max(self._interval(uses, self.given), ii), self._weight(uses, self.given), self.given
            for banks, factors in sorted((math.prod(each), each) for each in choices):
                if banks > (min(best[1], MOST_BANKS) if best[0] == ii else MOST_BANKS):
                    break
                if (interval := max(self._interval(uses, factors), ii)) <= best[0]:
                    best = min(best, (interval, self._weight(uses, factors), factors))
            self._needs[uses, ii] = best[2], best[0]
        return self._needs[uses, ii]

    def joined(self, first: Factors, second: Factors) -> Factors:
        """Banks that serve wherever either did."""
        return tuple(
            min(math.lcm(a, b), size) for a, b, size in zip(first, second, self.buffer.shape, strict=True)
        )

    def area(self, factors: Factors, copies: int = 1) -> Area:
        """With so many copies of each element in each bank."""
        if (factors, copies) not in self._areas:
            self._areas[factors, copies] = self._area(factors, copies)
        return self._areas[factors, copies]

    def wiring(self, uses: Sequence[Use], factors: Factors) -> Area:
        """The multiplexers of accesses whose bank varies."""
        varying = [(use, others) for use in uses if (others := use.fan(factors) - 1)]
        if not varying:
            return NOTHING
        choices = work = sum(use.routed * others for use, others in varying)
        if any(use.writes for use in uses) and len({use.strides for use in uses}) > 1:
            work += 3 * sum(use.count * others for use, others in varying)  # the pairs in each bank
        return Area(lut=choices * (self.buffer.type.width + 8) / 3, size=work * _SIZE_OF_CHOICE)

    def _choices(self, uses: tuple[Use, ...], dimension: int) -> list[int]:
        found, size = {self.given[dimension]}, self.buffer.shape[dimension]
        for use in uses if self.free[dimension] else ():
            offsets, stride = use.offsets[dimension], use.strides[dimension]
            if offsets and len(offsets) > 1:
                span = max(offsets) - min(offsets) + 1
                found |= {-(-part // (stride or 1)) * (stride or 1) for part in (span, -(-span // 2), 1)}
                found |= {stride // 2 if stride % 2 == 0 < stride else 1}
        return sorted(
            {min(each, size) for each in (*found, math.lcm(*found) if len(uses) > 2 else min(found))}
        )

    def _interval(self, uses: tuple[Use, ...], factors: Factors) -> int:
        buffer = self.buffer
        if factors == buffer.shape and not buffer.role.is_port:
            return 1  # registers
        cyclic = tuple(1 if d in self._blocked else factor for d, factor in enumerate(factors))
        reads, writes = (
            sum(use.crowding(cyclic) for use in uses if use.writes == kind) for kind in (False, True)
        )
        if buffer.is_stream or buffer.is_off_chip:
            return max(reads, writes)
        return max(-(-(reads + writes) // port_count(buffer)), writes)

    def _weight(self, uses: tuple[Use, ...], factors: Factors) -> float:
        return math.prod(factors) + self.wiring(uses, factors).size

    def _area(self, factors: Factors, copies: int) -> Area:
        buffer, banks = self.buffer, math.prod(factors)
        if buffer.role.is_port or buffer.storage == "uram":
            return Area(size=banks / 4)
        words = copies * math.prod(
            -(-size // factor) for size, factor in zip(buffer.shape, factors, strict=True)
        )
        if words == 1:
            return Area(ff=banks * buffer.type.width * (buffer.role is not Role.CONSTANT))
        bank = Bank(replace(buffer, shape=(words,), role=Role.LOCAL), self._bounds, (Axis(words),), (0,))
        ram = Ram(bank, (1,), (0,))
        blocks = ram.bram_18k(self._family)
        return NOTHING.plus(Area(0, ram.lut, ram.width * (not blocks), blocks, 0.25), banks)
