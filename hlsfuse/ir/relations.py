"""Integer relations with isl behind them.

Relations are interned and their operations memoised, so that the second of two like stages costs a few
dictionary look-ups. Each runs under the limits of `budget.py`. A set is a relation with no outputs.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, reduce
from weakref import WeakValueDictionary

import islpy as isl

from hlsfuse.ir import polyhedra
from hlsfuse.ir.affine import Affine, Condition, constraint, extremum, junction
from hlsfuse.ir.budget import TooHard as TooHard
from hlsfuse.ir.budget import analysis as analysis
from hlsfuse.ir.budget import as_text
from hlsfuse.ir.intervals import Interval

_IN, _OUT, _PARAMETER = isl.dim_type.in_, isl.dim_type.out, isl.dim_type.param


@dataclass(frozen=True)
class Point:
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    parameters: dict[str, int]


class Relation:
    """Pairs of integer tuples. Make one with `where`, `function` or `order`."""

    def __init__(self, pairs: isl.Map) -> None:
        self._map = pairs
        self.inputs: int = pairs.dim(_IN)
        self.outputs: int = pairs.dim(_OUT)

    @property
    def _explicit(self) -> isl.Map:
        """isl's optimiser fails on some relations whose divisions or equalities are left implicit."""
        return self._map.detect_equalities().compute_divs()

    def __repr__(self) -> str:
        return as_text(self._map)

    @analysis
    def __bool__(self) -> bool:
        return not self._map.is_empty()

    @analysis
    def __le__(self, other: Relation) -> bool:
        return self is other or self._map.is_subset(other._map)

    @analysis
    def __and__(self, other: Relation) -> Relation:
        return _intern(self._map.intersect(other._map))

    @analysis
    def __or__(self, other: Relation) -> Relation:
        return _tidy(self._map.union(other._map))

    @analysis
    def __sub__(self, other: Relation) -> Relation:
        return _tidy(self._map.subtract(other._map))

    @analysis
    def then(self, other: Relation) -> Relation:
        return _intern(self._map.apply_range(other._map))

    @analysis
    def inverse(self) -> Relation:
        return _intern(self._map.reverse())

    @analysis
    def domain(self) -> Relation:
        return _from_set(self._map.domain())

    def image(self) -> Relation:
        return self.inverse().domain()

    @analysis
    def within(self, points: Relation) -> Relation:
        """The pairs whose input is one of the points."""
        return _intern(self._map.intersect_domain(points._map.domain()))

    def onto(self, points: Relation) -> Relation:
        """The pairs whose output is one of the points."""
        return self.inverse().within(points).inverse()

    @analysis
    def beside(self, other: Relation) -> Relation:
        """Both relations' outputs for one input."""
        return _intern(self._map.flat_range_product(other._map))

    @analysis
    def extended(self, count: int) -> Relation:
        """The same, with `count` more dimensions that pass through."""
        return _intern(self._map.flat_product(identity(count)._map))

    @analysis
    def flattened(self) -> Relation:
        """The set of each input joined to its output."""
        return _from_set(self._map.wrap().flatten())

    @analysis
    def split(self, inputs: int) -> Relation:
        """The reverse of `flattened`."""
        return _intern(self._map.move_dims(_OUT, 0, _IN, inputs, self.inputs - inputs))

    @analysis
    def prefix(self, inputs: int, outputs: int = 0) -> Relation:
        """Only the leading dimensions of each side."""
        kept = self._map.project_out(_IN, inputs, self.inputs - inputs)
        return _tidy(kept.project_out(_OUT, outputs, self.outputs - outputs))

    @analysis
    def for_any_size(self) -> Relation:
        """The union over all values of the size parameters."""
        return _tidy(self._map.project_out_all_params())

    @analysis
    def tied(self, count: int) -> Relation:
        """The pairs that agree in their first `count` dimensions."""
        return _intern(reduce(lambda pairs, n: pairs.equate(_IN, n, _OUT, n), range(count), self._map))

    @analysis
    def stepping(self, dimension: int, forward: bool) -> Relation:
        """The pairs that first differ in this dimension, with the output the later one if `forward`."""
        pairs = self.tied(dimension)._map
        return _intern((pairs.order_lt if forward else pairs.order_gt)(_IN, dimension, _OUT, dimension))

    @analysis
    def extreme(self, greatest: bool) -> Relation:
        """For each input, only its lexicographically greatest or least output."""
        beyond = order(self.outputs) if greatest else order(self.outputs).inverse()
        # isl's optimiser fails, or is wrong, on rare relations with divisions; the definition is slower.
        with suppress(isl.Error):
            best = _tidy(self._explicit.lexmax() if greatest else self._explicit.lexmin())
            if best <= self and self.domain() <= best.domain() and not self & best.then(beyond):
                return best
        return self - self.then(beyond.inverse())

    @analysis
    def is_function(self) -> bool:
        return self._map.is_single_valued()

    @analysis
    def differences(self) -> Relation:
        """The set of output minus input."""
        return _from_set(self._map.deltas())

    @analysis
    def span(self, value: Affine, names: tuple[str, ...]) -> Interval:
        """The least and greatest value over a bounded set that is not empty."""
        values = self._map.domain().apply(polyhedra.to_map([value], names))
        return polyhedra.extreme_value(values, 0, True), polyhedra.extreme_value(values, 0, False)

    def extent(self, dimension: int) -> Interval:
        names = numbered(self.inputs)
        return self.span(Affine.of(names[dimension]), names)

    @analysis
    def hull(self) -> Relation:
        """The least box with constant sides around a set that is not empty; open where the set has no end."""
        return between(tuple(map(self.extent, range(self.inputs))))

    @analysis
    def first(self) -> Point:
        """One pair, for a witness: the earliest, with the parameters as near to zero as they can be."""
        pairs = self._map
        names = [pairs.get_dim_name(_PARAMETER, n) or "" for n in range(pairs.dim(_PARAMETER))]
        points = pairs.wrap().flatten().move_dims(isl.dim_type.set, 0, _PARAMETER, 0, len(names))
        values = []
        for n in range(len(names) + self.inputs + self.outputs):
            natural = points.lower_bound_val(isl.dim_type.set, n, isl.Val("0"))
            among = natural if n < len(names) and not natural.is_empty() else points
            least = polyhedra.extreme_value(among, n, True)
            points = points.fix_val(isl.dim_type.set, n, polyhedra.number(least))
            values.append(least)
        split = len(names) + self.inputs
        return Point(
            tuple(values[len(names) : split]), tuple(values[split:]), dict(zip(names, values, strict=False))
        )

    def at(self, inputs: tuple[int, ...], parameters: dict[str, int]) -> Relation:
        names = numbered(self.inputs)
        fixed = [*zip(names, inputs, strict=True), *parameters.items()]
        return self.within(
            where(names, junction("and", (constraint(Affine.of(n) - v, "==") for n, v in fixed)))
        )

    @analysis
    def formulas(self, names: tuple[str, ...]) -> tuple[Affine, ...]:
        """The outputs of a function, as expressions that are right on its domain."""
        function, domain = isl.PwMultiAff.from_map(self._explicit), self._map.domain()
        return tuple(
            polyhedra.from_function(function.get_pw_aff(n), domain, names) for n in range(self.outputs)
        )

    @analysis
    def pieces(self, names: tuple[str, ...]) -> tuple[Affine, ...]:
        """The formula of each piece of a function with one output."""
        function = isl.PwMultiAff.from_map(self._explicit).get_pw_aff(0)
        return tuple(
            polyhedra.from_function(isl.PwAff.from_aff(formula), domain, names)
            for domain, formula in function.get_pieces()
        )

    @analysis
    def condition(self, context: Relation, names: tuple[str, ...]) -> Condition:
        """What picks this set out of `context`."""
        return polyhedra.from_set(self._map.domain(), context._map.domain(), names)

    @analysis
    def bound(self, least: bool, context: Relation, names: tuple[str, ...]) -> Affine:
        """A first or last value of the set's last dimension, in terms of the others, that covers the set."""
        last, outer = self.inputs - 1, context._map.domain()
        rows = isl.Map.from_domain(self._map.domain().remove_divs()).move_dims(_OUT, 0, _IN, last, 1)
        found = []
        for row in map(isl.Map.from_basic_map, rows.get_basic_maps()):
            end = (row.lexmin_pw_multi_aff() if least else row.lexmax_pw_multi_aff()).get_pw_aff(0)
            parts = (isl.PwAff.from_aff(formula) for _, formula in end.get_pieces())
            if formulas := [polyhedra.from_function(part, outer, names[:last]) for part in parts]:
                found.append(extremum("max" if least else "min", formulas))
        value = plainest(extremum("min" if least else "max", found), context, names[:last])
        gap = (Affine.of(names[last]) - value) * (1 if least else -1)
        return value if self <= where(names, constraint(gap)) else Affine.of(self.extent(last)[not least])


def plainest(value: Affine, context: Relation, names: tuple[str, ...]) -> Affine:
    """One of the expression's pieces, if that is all of it in the context."""
    if all(isinstance(atom, str) for atom, _ in value.terms):
        return value
    pieces = function(names, (value,)).within(context).pieces(names)
    return pieces[0] if len(pieces) == 1 else value


_interned: WeakValueDictionary[str, Relation] = WeakValueDictionary()


def _intern(pairs: isl.Map) -> Relation:
    return _interned.setdefault(as_text(pairs), Relation(pairs))


def _tidy(pairs: isl.Map) -> Relation:
    return _intern(polyhedra.coalesced(pairs))


def _from_set(points: isl.Set) -> Relation:
    return _tidy(isl.Map.from_domain(points))


@lru_cache
def numbered(count: int) -> tuple[str, ...]:
    """Names for anonymous dimensions. No frontend gives a parameter such a name."""
    return tuple(f"#{n:02}" for n in range(count))


@analysis
def where(names: tuple[str, ...], condition: Condition) -> Relation:
    return _from_set(polyhedra.to_set(condition, names))


@analysis
def function(names: tuple[str, ...], values: tuple[Affine, ...]) -> Relation:
    return _intern(polyhedra.to_map(values, names))


def identity(rank: int) -> Relation:
    return selection(rank, tuple(range(rank)))


@analysis
def order(rank: int) -> Relation:
    """From each tuple to every lexicographically greater one."""
    return _intern(isl.Map.lex_lt(polyhedra.universe(rank).get_space()))


def union(relations: Iterable[Relation]) -> Relation:
    return reduce(Relation.__or__, dict.fromkeys(relations))


@analysis
def between(ends: tuple[Interval, ...]) -> Relation:
    indices = map(Affine.of, numbered(len(ends)))
    gaps = [gap for i, (low, high) in zip(indices, ends, strict=True) for gap in (i - low, -i + high)]
    finite = (constraint(gap) for gap in gaps if abs(gap.constant) != polyhedra.ENDLESS)
    return where(numbered(len(ends)), junction("and", finite))


def box(shape: tuple[int, ...]) -> Relation:
    return between(tuple((0, size - 1) for size in shape))


@lru_cache
def selection(rank: int, dimensions: tuple[int, ...]) -> Relation:
    """From a tuple to some of its dimensions."""
    return function(numbered(rank), tuple(Affine.of(numbered(rank)[n]) for n in dimensions))
