"""Affine expressions and conditions to isl, and back. A variable that is no dimension is a parameter."""

import re
from collections.abc import Callable, Sequence
from functools import reduce
from typing import TypeVar

import islpy as isl

from hlsfuse.ir.affine import (
    Affine,
    Atom,
    Choice,
    Condition,
    Constraint,
    Division,
    Extremum,
    choice,
    constraint,
    extremum,
    junction,
)
from hlsfuse.ir.budget import analysis, as_text

ENDLESS = 1 << 63  # stands for the extreme of a set that has none

_Union = TypeVar("_Union", isl.Set, isl.Map, isl.PwAff)


@analysis
def universe(rank: int) -> isl.Set:
    return isl.Set.universe(isl.Space.set_alloc(isl.DEFAULT_CONTEXT, 0, rank))


def number(value: int) -> isl.Val:
    return isl.Val(str(value))  # through text, as a C long is too short


def coalesced(union: _Union) -> _Union:
    """With fewer pieces, unless they have divisions: isl fails on some of those, and even crashes."""
    return union if re.search("exists|floor", as_text(union)) else union.coalesce()


def extreme_value(points: isl.Set, dimension: int, least: bool) -> int:
    """One dimension's least or greatest value. On a whole union, isl counts an empty first piece as 0."""
    pieces = [isl.Set.from_basic_set(piece) for piece in points.get_basic_sets() if not piece.is_empty()]
    ends = [piece.dim_min_val(dimension) if least else piece.dim_max_val(dimension) for piece in pieces]
    if not all(end.is_int() for end in ends):  # no array bounds a size where the loop inside it is empty
        return -ENDLESS if least else ENDLESS
    return int((min if least else max)(end.to_python() for end in ends))


@analysis
def to_function(value: Affine, dimensions: tuple[str, ...]) -> isl.PwAff:
    total = isl.PwAff.val_on_domain(universe(len(dimensions)), number(value.constant))
    for atom, coefficient in value.terms:
        total = total.add(_atom_function(atom, dimensions).scale_val(number(coefficient)))
    return total


@analysis
def _atom_function(atom: Atom, dimensions: tuple[str, ...]) -> isl.PwAff:
    match atom:
        case str() if atom in dimensions:
            space = isl.LocalSpace.from_space(universe(len(dimensions)).get_space())
            return isl.PwAff.var_on_domain(space, isl.dim_type.set, dimensions.index(atom))
        case str():
            return isl.PwAff.param_on_domain_id(universe(len(dimensions)), isl.Id(atom))
        case Division("mod", dividend, divisor):
            return to_function(dividend, dimensions).mod_val(number(divisor))
        case Division(_, dividend, divisor):
            return to_function(dividend, dimensions).scale_down_val(number(divisor)).floor()
        case Extremum(kind, operands):
            pick = isl.PwAff.min if kind == "min" else isl.PwAff.max
            return reduce(pick, (to_function(operand, dimensions) for operand in operands))
        case Choice(condition, then, otherwise):
            holds = to_set(condition, dimensions)
            first = to_function(then, dimensions).intersect_domain(holds)
            return first.union_add(to_function(otherwise, dimensions).subtract_domain(holds))


@analysis
def to_set(condition: Condition, dimensions: tuple[str, ...]) -> isl.Set:
    if isinstance(condition, Constraint):
        value = to_function(condition.value, dimensions)
        return {">=": value.nonneg_set, "==": value.zero_set, "!=": value.non_zero_set}[condition.relation]()
    parts = [to_set(part, dimensions) for part in condition.parts]
    everything = universe(len(dimensions))
    if condition.kind == "and":
        return reduce(isl.Set.intersect, parts, everything)
    return reduce(isl.Set.union, parts, isl.Set.empty(everything.get_space()))


def to_map(values: Sequence[Affine], dimensions: tuple[str, ...]) -> isl.Map:
    columns = (isl.Map.from_pw_aff(to_function(value, dimensions)) for value in values)
    return reduce(isl.Map.flat_range_product, columns, isl.Map.from_domain(universe(len(dimensions))))


def _as_parameters(points: isl.Set, names: Sequence[str]) -> isl.Set:
    return points.bind(_identifiers(names))


def _identifiers(names: Sequence[str]) -> isl.MultiId:
    identifiers = reduce(
        isl.IdList.add, map(isl.Id, names), isl.IdList.alloc(isl.DEFAULT_CONTEXT, len(names))
    )
    return isl.MultiId.from_id_list(universe(len(names)).get_space(), identifiers)


def from_function(function: isl.PwAff, context: isl.Set, dimensions: tuple[str, ...]) -> Affine:
    """The simplest expression that isl finds for the function, right wherever `context` holds."""
    if context.is_empty():
        return Affine()
    known = _as_parameters(context, dimensions)
    bound = coalesced(function.gist(context)).bind_domain(_identifiers(dimensions))
    known = known.align_params(bound.get_space())
    build = isl.AstBuild.from_context(known)
    return _affine(build.expr_from_pw_aff(bound.align_params(known.get_space())))


def from_set(points: isl.Set, context: isl.Set, dimensions: tuple[str, ...]) -> Condition:
    """A condition that picks `points` out of `context`."""
    known = _as_parameters(context, dimensions)
    bound = _as_parameters(coalesced(points.compute_divs().gist(context)), dimensions)
    known = known.align_params(bound.get_space())
    build = isl.AstBuild.from_context(known)
    return _condition(build.expr_from_set(bound.align_params(known.get_space())))


_ARITHMETIC: dict[str, Callable[..., Affine]] = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "minus": lambda a: -a,
    "mul": lambda a, b: b * a.constant if b.terms else a * b.constant,
    "min": lambda *operands: extremum("min", operands),
    "max": lambda *operands: extremum("max", operands),
    **dict.fromkeys(("div", "fdiv_q", "pdiv_q"), lambda a, b: a // b.constant),
    # isl compares zdiv_r only with zero, where its sign does not matter.
    **dict.fromkeys(("pdiv_r", "zdiv_r"), lambda a, b: a % b.constant),
}

_COMPARISONS: dict[str, Callable[[Affine], Condition]] = {
    "eq": lambda difference: constraint(difference, "=="),
    "ge": constraint,
    "gt": lambda difference: constraint(difference - 1),
    "le": lambda difference: constraint(-difference),
    "lt": lambda difference: constraint(-difference - 1),
}


def _kind(expr: isl.AstExpr) -> str:
    return isl.ast_expr_type(expr.get_type()).name


def _operation(expr: isl.AstExpr) -> tuple[str, list[isl.AstExpr]]:
    return isl.ast_expr_op_type(expr.op_get_type()).name, [
        expr.op_get_arg(n) for n in range(expr.op_get_n_arg())
    ]


def _affine(expr: isl.AstExpr) -> Affine:
    if _kind(expr) == "int":
        return Affine.of(expr.int_get_val().to_python())
    if _kind(expr) == "id":
        return Affine.of(expr.id_get_id().get_name())
    name, operands = _operation(expr)
    if name in ("select", "cond"):
        return choice(_condition(operands[0]), _affine(operands[1]), _affine(operands[2]))
    return _ARITHMETIC[name](*map(_affine, operands))


def _condition(expr: isl.AstExpr) -> Condition:
    if _kind(expr) == "int":
        return constraint(_affine(expr), "!=")
    name, operands = _operation(expr)
    if name in _COMPARISONS:
        return _COMPARISONS[name](_affine(operands[0]) - _affine(operands[1]))
    return junction("and" if name.startswith("and") else "or", map(_condition, operands))
