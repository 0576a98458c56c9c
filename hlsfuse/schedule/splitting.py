"""The steps that renumber iterations and keep their order: split, skew and a plain shift."""

from dataclasses import replace

from hlsfuse.errors import Refusal
from hlsfuse.ir.affine import TRUE, Affine, constraint
from hlsfuse.ir.intervals import constant_trips
from hlsfuse.ir.program import Body, Directives, Loop, Program
from hlsfuse.ir.steps import Skew, Split
from hlsfuse.ir.traversal import substitute
from hlsfuse.schedule.bounds import most_trips
from hlsfuse.schedule.limits import check_positive
from hlsfuse.schedule.names import Names
from hlsfuse.schedule.nests import guarded, new_variable, path_to, placed, replaced, simplified, trips, within


def apply_split(names: Names, step: Split, is_tile: bool = False) -> Program:
    if (step.factor is None) == (step.nparts is None):
        raise Refusal("it needs either factor or nparts", fix="give one of them")
    check_positive("factor", step.factor)
    check_positive("nparts", step.nparts)
    factor = step.factor or _factor(names.program, names.loop(step.loop), step.nparts or 1)
    variable = names.variable_of(step.loop)
    changes: dict[int, Body] = {
        id(loop): (_split(names.program, loop, factor, variable, is_tile),)
        for loop in names.copies(step.loop)
    }
    return replaced(names.program, changes)


def _factor(program: Program, loop: Loop, parts: int) -> int:
    if (most := most_trips(program, path_to(program, loop))) is None:
        raise Refusal("the loop's trip count has no limit", fix="give factor, or a range in `params`")
    return max(1, -(-most // parts))


def _split(program: Program, loop: Loop, factor: int, variable: str, is_tile: bool) -> Loop:
    """The outer loop, whose body is the inner one. A guard leaves out what passes the ends."""
    around, count = path_to(program, loop)[:-1], constant_trips(loop)
    slants = any(each.variable in loop.lower.variables for each in around)
    outer, inner = (new_variable(f"{variable}.{part}", program, around) for part in ("outer", "inner"))
    if slants and loop.step == 1 and (is_tile or loop.directives.placed):
        # Tiles lie on one grid: counting from the loop's own start would undo a skew.
        value = Affine.of(outer) * factor + Affine.of(inner)
        first, end, guard = loop.lower // factor, loop.upper.ceildiv(factor), within(loop, value)
    else:
        factor = factor if count is None else max(1, min(factor, count))
        value = loop.lower + (Affine.of(outer) * factor + Affine.of(inner)) * loop.step
        first, end = Affine(), trips(loop).ceildiv(factor)
        guard = TRUE if trips(loop) % factor == Affine() else constraint(loop.upper - value - 1)
    body = guarded(guard, substitute(loop.body, {loop.variable: value}))
    asked = loop.directives
    lanes = placed(Loop(inner, Affine(), Affine.of(factor), body, loop.position, directives=asked))
    own = Directives(unroll=asked.unroll, flatten=asked.flatten, placed=True, alone=asked.alone)
    tiles = Loop(outer, first, end, (lanes,), loop.position, 1, loop.label, own)
    (made,) = simplified((tiles,), around)
    assert isinstance(made, Loop)
    return made


def apply_skew(names: Names, step: Skew) -> Program:
    loop, outer = names.loop(step.loop), names.loop(step.by)
    if not any(each is outer for each in path_to(names.program, loop)[:-1]):
        raise Refusal(f"{step.by} is not around {step.loop}", fix="skew the inner loop by an outer one")
    return renumbered(names.program, loop, Affine.of(outer.variable) * step.factor)


def renumbered(program: Program, loop: Loop, offset: Affine) -> Program:
    body = substitute(loop.body, {loop.variable: Affine.of(loop.variable) - offset})
    moved = replace(loop, lower=loop.lower + offset, upper=loop.upper + offset, body=body)
    return replaced(program, {id(loop): (placed(moved),)})
