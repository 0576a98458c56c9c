"""Counts the integer points of a set in closed form, so that the cost is the same at any size.

isl splits the set into disjoint polytopes. Their variables are then summed out one at a time, each
between its greatest lower and its least upper bound, which leaves a polynomial in the others.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cache

import islpy as isl

from hlsfuse.ir.affine import TRUE, Condition
from hlsfuse.ir.budget import analysis
from hlsfuse.ir.polyhedra import coalesced, to_set

_Row = tuple[int, ...]  # a coefficient for each variable, then a constant; as a constraint, it is >= 0
_Polynomial = dict[tuple[int, ...], Fraction]  # from the exponents to the coefficient


@analysis
def count_points(
    condition: Condition, variables: tuple[str, ...], sizes: Condition = TRUE
) -> tuple[int, int]:
    """Bounds on the number of points, over all the values that `sizes` allows the other variables.

    They are the points that exist at every size and at some size, so they are equal if it has one value.
    """
    points, allowed = to_set(condition, variables), to_set(sizes, variables)
    possible = points.intersect(allowed).project_out_all_params()
    certain = possible.subtract(allowed.subtract(points).project_out_all_params())
    most = _count(possible)
    return most if certain.is_equal(possible) else _count(certain), most


def _count(points: isl.Set) -> int:
    total = Fraction()
    for piece in coalesced(points.compute_divs()).make_disjoint().get_basic_sets():
        rank = piece.dim(isl.dim_type.set) + piece.dim(isl.dim_type.div)
        total += _sum({(0,) * rank: Fraction(1)}, _rows(piece), frozenset(range(rank)))
    return int(total)


def _rows(piece: isl.BasicSet) -> Iterator[_Row]:
    """The constraints, with each of isl's quotients as one more variable."""
    rank, quotients = piece.dim(isl.dim_type.set), piece.dim(isl.dim_type.div)

    def row_of(value: isl.Aff) -> _Row:
        values = [value.get_coefficient_val(isl.dim_type.in_, n) for n in range(rank)]
        values += [value.get_coefficient_val(isl.dim_type.div, n) for n in range(quotients)]
        return tuple(each.to_python() for each in (*values, value.get_constant_val()))

    for constraint in piece.get_constraints():
        yield (row := row_of(constraint.get_aff()))
        if constraint.is_equality():
            yield _combine(-1, row, 0, row)
    for number in range(quotients):
        quotient = piece.get_div(number)
        denominator = quotient.get_denominator_val()
        dividend, divisor = row_of(quotient.scale_val(denominator)), denominator.to_python()
        remainder = _combine(1, dividend, -divisor, _unit(rank + number, rank + quotients))
        yield remainder
        yield _combine(-1, remainder, 0, remainder, divisor - 1)


def _unit(variable: int, rank: int) -> _Row:
    return tuple(int(n == variable) for n in range(rank + 1))


def _combine(scale: int, row: _Row, other_scale: int, other: _Row, constant: int = 0) -> _Row:
    *coefficients, last = (scale * a + other_scale * b for a, b in zip(row, other, strict=True))
    return (*coefficients, last + constant)


def _tightened(rows: Iterable[_Row]) -> list[_Row] | None:
    """The strongest constraint in each direction, or None if they plainly contradict each other."""
    strongest: dict[_Row, int] = {}
    for *coefficients, constant in rows:
        if common := math.gcd(*coefficients):
            direction = tuple(c // common for c in coefficients)
            strongest[direction] = min(constant // common, strongest.get(direction, constant // common))
        elif constant < 0:
            return None
    for direction, constant in strongest.items():
        if constant + strongest.get(tuple(-c for c in direction), -constant) < 0:
            return None
    return [(*direction, constant) for direction, constant in strongest.items()]


def _sum(
    summand: _Polynomial, constraints: Iterable[_Row], variables: frozenset[int], chosen: int | None = None
) -> Fraction:
    rows = _tightened(constraints)
    if rows is None or not variables:
        return Fraction() if rows is None else sum(summand.values(), Fraction())
    if chosen is None:
        chosen = min(variables, key=lambda v: (max(abs(r[v]) for r in rows), sum(bool(r[v]) for r in rows)))
    total, rank = Fraction(), len(rows[0]) - 1

    # A bound that is a quotient becomes linear once its variables are split by their remainders.
    if steep := next((row for row in rows if abs(row[chosen]) > 1), None):
        other = next(v for v in variables if steep[v] % steep[chosen])
        period, unit = abs(steep[chosen]) // math.gcd(steep[chosen], steep[other]), _unit(other, rank)
        for remainder in range(period):
            moved = [_combine(1, r, r[other] * (period - 1), unit, r[other] * remainder) for r in rows]
            value = _combine(period, unit, 0, unit, remainder)
            total += _sum(_substituted(summand, other, value), moved, variables, chosen)
        return total

    unit = _unit(chosen, rank)
    lowers = [_combine(-1, row, 1, unit) for row in rows if row[chosen] > 0]
    uppers = [_combine(1, row, 1, unit) for row in rows if row[chosen] < 0]
    partial = _partial_sums(summand, chosen)
    for i, lower in enumerate(lowers):
        for j, upper in enumerate(uppers):
            region = [row for row in rows if not row[chosen]] + [_combine(1, upper, -1, lower)]
            region += [_combine(1, lower, -1, rival, -(k < i)) for k, rival in enumerate(lowers)]
            region += [_combine(1, rival, -1, upper, -(k < j)) for k, rival in enumerate(uppers)]
            if _tightened(region) is not None:
                before = _substituted(partial, chosen, _combine(1, lower, 0, lower, -1))
                terms = [*_substituted(partial, chosen, upper).items(), *((e, -c) for e, c in before.items())]
                total += _sum(_collected(terms), region, variables - {chosen})
    return total


def _collected(terms: Iterable[tuple[tuple[int, ...], Fraction]]) -> _Polynomial:
    polynomial: _Polynomial = {}
    for exponents, coefficient in terms:
        polynomial[exponents] = polynomial.get(exponents, 0) + coefficient
    return {exponents: coefficient for exponents, coefficient in polynomial.items() if coefficient}


def _with(exponents: Sequence[int], variable: int, power: int) -> tuple[int, ...]:
    return (*exponents[:variable], power, *exponents[variable + 1 :])


def _substituted(polynomial: _Polynomial, variable: int, value: _Row) -> _Polynomial:
    """By Horner's rule."""
    result: _Polynomial = {}
    for power in range(max((exponents[variable] for exponents in polynomial), default=0), -1, -1):
        terms = [(_with(e, variable, 0), c) for e, c in polynomial.items() if e[variable] == power]
        for e, c in result.items():
            terms += [(_with(e, v, e[v] + 1), c * scale) for v, scale in enumerate(value[:-1]) if scale]
            terms.append((e, c * value[-1]))
        result = _collected(terms)
    return result


def _partial_sums(polynomial: _Polynomial, variable: int) -> _Polynomial:
    """The polynomial whose value at n, less its value at n - 1, is the given one's at n."""
    return _collected(
        (_with(exponents, variable, power), coefficient * scale)
        for exponents, coefficient in polynomial.items()
        for power, scale in enumerate(_power_sum(exponents[variable]))
    )


@cache
def _power_sum(power: int) -> tuple[Fraction, ...]:
    """The coefficients, in n, of 0**power + ... + n**power, by Pascal's identity."""
    result = [Fraction(math.comb(power + 1, k)) for k in range(power + 2)]
    for lower in range(power):
        for k, coefficient in enumerate(_power_sum(lower)):
            result[k] -= math.comb(power + 1, lower) * coefficient
    return tuple(coefficient / (power + 1) for coefficient in result)
