"""`separate` with `apart: terms`: the loop over the terms of a nest's sums becomes its outermost.

A factorisation or a triangular solve finishes one sum before it starts the next. Turned inside out, each step
finishes the sums that have all their terms, and gives one term to all others, which are independent.
Every sum still takes its terms in the kernel's order.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from graphlib import CycleError, TopologicalSorter
from itertools import groupby, product

from hlsfuse.errors import Refusal
from hlsfuse.fusion.dependences import Dependences
from hlsfuse.ir.affine import Affine, constraint, junction
from hlsfuse.ir.dataflow import Dataflow, analyse
from hlsfuse.ir.instances import Site, Touch
from hlsfuse.ir.program import Access, Assign, Body, Expr, Loop, Program, Role
from hlsfuse.ir.relations import Relation, function, numbered, union, where
from hlsfuse.ir.sizes import UNBOUNDED, possible
from hlsfuse.ir.traversal import fresh_name, rewrite_body, statements, stores, substitute
from hlsfuse.schedule.bounds import iterations
from hlsfuse.schedule.directives import is_unrolled
from hlsfuse.schedule.expansion import with_indices
from hlsfuse.schedule.nests import Loops, loops_in, path_to, replaced, under
from hlsfuse.schedule.stages import name_stages


@dataclass(frozen=True, eq=False)
class _Run:
    """Statements with no loop between them."""

    body: Body
    loops: Loops  # all that are around it
    step: Affine | None  # in which it runs; None if it starts a sum, and so comes before all steps
    is_term: bool = False

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(loop.variable for loop in self.loops)

    @property
    def kept(self) -> Loops:
        """Those that stay around it. The steps take the place of a sum's."""
        return self.loops[:-1] if self.is_term else self.loops


def right_looking(program: Program, nest: Loop) -> Program:
    around = path_to(program, nest)[:-1]
    program, nest = _with_own_temporaries(program, nest, around)
    around = path_to(program, nest)[:-1]
    flow = analyse(program)
    runs = [run for run in _runs(nest, around) if flow.iterations[id(run.loops[-1])]]
    if not (sums := [run.loops[-1] for run in runs if run.is_term]):
        raise Refusal("it has no sum over an inner loop", fix="remove the step")
    kept = {loop.variable for run in runs for loop in (*run.kept, *loops_in(run.body))}
    variable = fresh_name(sums[0].variable, kept | program.buffer.keys())

    outer = tuple(loop.variable for loop in around)
    context = iterations(flow, around)
    ordered = _ordered(flow, runs, len(around))
    starts = [
        statement
        for run in ordered
        if not run.step
        for statement in _nest(
            run.body, run.loops[len(outer) :], flow.iterations[id(run.loops[-1])], context, outer
        )
    ]
    points = {run: _in_steps(flow, run, len(around)) for run in ordered if run.step}
    outer = (*outer, variable)
    first, last, context = _bounds(union(each.prefix(len(outer)) for each in points.values()), context, outer)
    body: Body = ()
    for run, each in points.items():
        renamed = substitute(run.body, {run.variables[-1]: Affine.of(variable)} if run.is_term else {})
        body += _nest(renamed, run.kept[len(around) :], each, context, outer)
    if len(nests := [each for each in body if isinstance(each, Loop)]) == 1:
        # It is in the steps' stage, where the kernel's name for it may now stand for the steps.
        own = fresh_name(nests[0].variable, {variable, *kept, *program.buffer})
        renamed = substitute(nests[0].body, {nests[0].variable: Affine.of(own)})
        body = tuple(
            replace(nests[0], variable=own, body=renamed) if each is nests[0] else each for each in body
        )
    turned = Loop(variable, first, last + 1, body, sums[0].position, label=nest.label)
    return name_stages(_with_pivots_apart(replaced(program, {id(nest): (*starts, turned)}), turned))


def _runs(loop: Loop, around: Loops) -> Iterator[_Run]:
    inside = (*around, loop)
    if loop.step != 1:
        raise Refusal(f"the loop {loop.variable} has a step of {loop.step}", fix="remove the step")
    if all(map(is_unrolled, loop.body)):
        if not (_is_sum(loop) and around):
            raise Refusal(
                f"the loop {loop.variable} at line {loop.position.line} is no sum", fix="remove the step"
            )
        yield _Run(loop.body, inside, Affine.of(loop.variable), is_term=True)
        return
    step = None
    for is_straight, group in groupby(loop.body, is_unrolled):
        if is_straight:
            yield _Run(tuple(group), inside, step)
            continue
        for inner in group:
            if not isinstance(inner, Loop):
                cause = f"the trip count of the loop at line {inner.position.line} depends on data"
                raise Refusal(cause, fix="remove the step")
            yield from _runs(inner, inside)
            step = inner.upper


def _is_sum(loop: Loop) -> bool:
    """Whether all its iterations write the same elements."""
    indices = (index for access in stores(loop.body) for index in access.indices)
    return all(isinstance(index, Affine) and loop.variable not in index.variables for index in indices)


def _with_own_temporaries(program: Program, nest: Loop, around: Loops) -> tuple[Program, Loop]:
    """All sums are under way at once, so each needs its own copy of a scalar that it runs in."""
    flow, buffers, added = analyse(program), dict(program.buffer), dict[str, tuple[Affine, ...]]()
    for name in dict.fromkeys(access.buffer for access in stores((nest,))):
        buffer, sites = buffers[name], [touch.site for touch in flow.touches(name)]
        depth = flow.private_depth(name) if buffer.role is Role.LOCAL and sites else 0
        if depth <= len(around) or any(site.loops[len(around)] is not nest for site in sites):
            continue
        loops = sites[0].loops[:depth]
        if all(map(is_unrolled, loops[-1].body)):  # it lives within one term
            continue
        points = flow.iterations[id(loops[-1])] & where(numbered(depth), possible(program))
        if not points:
            continue
        ends = {loop.variable: points.extent(n) for n, loop in enumerate(loops) if n >= len(around)}
        buffers[name] = replace(
            buffer, shape=(*buffer.shape, *(high - low + 1 for low, high in ends.values()))
        )
        if not flow.is_exact(name) or buffers[name].size > UNBOUNDED:
            raise Refusal(f"each sum would need its own {name}, which is indexed by data or has no bound")
        added[name] = tuple(Affine.of(variable) - low for variable, (low, _) in ends.items())

    widened = replace(nest, body=with_indices(nest.body, added))
    return replace(replaced(program, {id(nest): (widened,)}), buffers=tuple(buffers.values())), widened


def _ordered(flow: Dataflow, runs: list[_Run], outside: int) -> list[_Run]:
    """The order within one step. Refuses a dependence that would lead to an earlier step."""
    run_of = {id(statement): run for run in runs for statement in statements(run.body)}
    awaited: dict[_Run, dict[_Run, None]] = {run: {} for run in runs}
    for each in (each for found in Dependences(flow).outgoing.values() for each in found):
        earlier, later = (run_of.get(id(touch.site.statement)) for touch in (each.earlier, each.later))
        if each.kind == "shared" or not (earlier and later) or (later.step and not earlier.step):
            continue
        pairs = backwards = each.pairs.tied(outside)
        if bool(earlier.step) == bool(later.step):
            first, second = (
                function(touch.site.variables, (run.step or Affine(),))
                for touch, run in ((each.earlier, earlier), (each.later, later))
            )
            gap, ends = Affine.of("second") - Affine.of("first"), ("first", "second")
            backwards, level = (
                pairs & first.then(where(ends, test).split(1)).then(second.inverse())
                for test in (constraint(-gap - 1), constraint(gap, "=="))
            )
            awaited[later] |= {earlier: None} if level and earlier is not later else {}
        if backwards:
            raise Refusal(f"its sums can't advance together, as {each.describe(backwards)}")
    try:
        return list(TopologicalSorter(awaited).static_order())
    except CycleError as error:
        lines = " and ".join(sorted({str(run.body[0].position.line) for run in error.args[1]}))
        raise Refusal(f"its sums can't advance together, as lines {lines} wait for each other") from None


def _in_steps(flow: Dataflow, run: _Run, outside: int) -> Relation:
    """The run's iterations, with its step after the loops outside the nest, and in place of a sum's loop."""
    assert run.step
    values = tuple(Affine.of(loop.variable) for loop in run.kept)
    moved = function(run.variables, (*values[:outside], run.step, *values[outside:]))
    return moved.within(flow.iterations[id(run.loops[-1])]).image()


def _bounds(points: Relation, context: Relation, names: tuple[str, ...]) -> tuple[Affine, Affine, Relation]:
    """The first and last value of the last of these variables, and the context between them."""
    first, last = (points.bound(least, context, names) for least in (True, False))
    value = Affine.of(names[-1])
    inside = where(names, junction("and", (constraint(value - first), constraint(last - value))))
    return first, last, context.extended(1).domain() & inside


def _nest(body: Body, loops: Loops, points: Relation, context: Relation, outer: tuple[str, ...]) -> Body:
    """The body at these points, in copies of the loops. A loop with one iteration is left out."""
    names, bounds = outer, []
    for loop in loops:
        names = (*names, loop.variable)
        first, last, context = _bounds(points.prefix(len(names)), context, names)
        bounds.append((loop, first, last))
    body = under(points.condition(context, names), body)
    for loop, first, last in reversed(bounds):
        if first == last:
            body = substitute(body, {loop.variable: first})
        else:
            body = (Loop(loop.variable, first, last + 1, body, loop.position),)
    return body


def _with_pivots_apart(program: Program, steps: Loop) -> Program:
    """A nest takes the pivot's row and column from copies, which leaves the matrix's ports to its update."""
    flow, buffers, changes = analyse(program), dict(program.buffer), dict[int, Body]()
    outer = tuple(loop.variable for loop in path_to(program, steps))
    taken = {loop.variable for loop in loops_in(program.body)}
    for nest in (each for each in steps.body if isinstance(each, Loop)):
        sites = [site for site in flow.sites if any(loop is nest for loop in site.loops)]
        copies: dict[Expr, Expr] = {}
        for read, loops in _pivots(sites, len(outer)):
            assert read.access
            if read.access in copies or any(read.buffer in pair for pair in program.aliases):
                continue
            indices = tuple(Affine.of(loop.variable) for loop in loops)
            points = function(read.site.variables, (*map(Affine.of, outer), *indices))
            points = points.within(read.site.domain).image()
            allowed = points & where(numbered(points.inputs), possible(program))
            ends = [allowed.extent(n) for n in range(len(outer), points.inputs) if allowed]
            if not allowed or any(low < 0 or high >= max(buffers[read.buffer].shape) for low, high in ends):
                continue
            name = fresh_name(f"{read.buffer}_pivot", taken | buffers.keys())
            buffers[name] = buffers[read.buffer].derived(name, tuple(high + 1 for _, high in ends))
            copies[read.access] = copy = Access(name, indices, read.access.type)
            fill = (Assign(copy, read.access, read.position),)
            filling = _nest(fill, loops, points, flow.iterations[id(steps)], outer)
            changes[id(nest)] = (*changes.get(id(nest), ()), *filling)
        if copies:
            changes[id(nest)] += rewrite_body((nest,), partial(_copy_of, copies))
    return replace(replaced(program, changes), buffers=tuple(buffers.values()))


def _copy_of(copies: dict[Expr, Expr], expr: Expr) -> Expr:
    return copies.get(expr, expr) if isinstance(expr, Access) else expr


def _pivots(sites: list[Site], outside: int) -> Iterator[tuple[Touch, Loops]]:
    """Reads that a nest repeats, of an array that it writes elsewhere, with the loops that move them."""
    if len(sites) != 1:
        return
    (site,) = sites
    for read, write in product(site.reads, site.writes):
        if (
            read.buffer == write.buffer
            and read.access
            and read.exact
            and site.domain <= read.elements.domain()
        ):
            moving = {
                name for index in read.access.indices if isinstance(index, Affine) for name in index.variables
            }
            loops = tuple(loop for loop in site.loops[outside:] if loop.variable in moving)
            meets = read.elements.then(write.footprint.inverse()).tied(outside)
            if len(loops) < site.depth - outside and not meets:
                yield read, loops
