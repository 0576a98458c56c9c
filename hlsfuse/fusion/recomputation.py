"""Computes a stage's values again where they are read: in front of each read, or at the top of a loop.

The stage itself stays, and is trimmed later to what others still need. Whether its inputs still hold
the same values at the new place is left to the proof.
"""

from collections import defaultdict
from dataclasses import dataclass, replace

from hlsfuse.errors import Refusal
from hlsfuse.fusion.dependences import Dependence
from hlsfuse.fusion.generation import generate
from hlsfuse.fusion.relayout import redirect
from hlsfuse.fusion.timeline import build
from hlsfuse.ir.affine import TRUE, Affine
from hlsfuse.ir.dataflow import Dataflow, analyse
from hlsfuse.ir.instances import Site, Touch
from hlsfuse.ir.program import (
    Access,
    Assign,
    Body,
    Buffer,
    Expr,
    If,
    Loop,
    Program,
    Region,
    Statement,
    While,
)
from hlsfuse.ir.relations import Relation, union
from hlsfuse.ir.traversal import (
    fresh_name,
    rewrite_body,
    rewrite_statements,
    stores,
    substitute,
    surround,
    with_bodies,
    without_regions,
)
from hlsfuse.schedule.nests import claim_name, loop_nest, taken_names


@dataclass
class _Stage:
    """A nest whose outer `depth` loops have independent iterations, each of which can be run again."""

    flow: Dataflow
    sites: list[Site]
    outer: int  # loops around the stage
    depth: int

    @property
    def loops(self) -> tuple[Loop, ...]:
        return self.sites[0].loops[: self.depth]

    def uses(self, readers: list[Site]) -> dict[Touch, Relation]:
        """From each reader's iteration to the stage's iterations that made its value."""
        members, found = set(self.sites), {}
        for read in (read for site in readers if site not in members for read in site.reads):
            sources = self.flow.sources(read)
            if not (ours := [pairs for write, pairs in sources.writes if write.site in members]):
                continue
            if len(ours) < len(sources.writes) or sources.unwritten or not read.access:
                raise Refusal(
                    f"line {read.position.line} also reads elements of {read.buffer} "
                    "that the stage does not make",
                    fix="let one stage write all of the array",
                )
            found[read] = union(pairs.prefix(read.site.depth, self.depth) for pairs in ours)
        return found

    def copy(self, body: Body, taken: set[str]) -> tuple[Body, dict[str, Buffer]]:
        """The statements, writing buffers of their own; and those, by the names that they stand in for."""
        own: dict[str, Buffer] = {}
        for written in dict.fromkeys(access.buffer for access in stores(body)):
            name = claim_name(written, taken)
            original = self.flow.program.buffer[written]
            own[written] = original.derived(name, original.shape)
        # A read of what was there before the stage stays a read of the original.
        members, made = set(self.sites), set()
        for read in (read for site in self.sites for read in site.reads):
            if any(write.site in members for write, _ in self.flow.sources(read).writes):
                made.add((read.site.statement.origin, read.access))

        def privately(statement: Assign | While) -> Statement:
            def change(expr: Expr) -> Expr:
                inside = isinstance(statement, While) or (statement.origin, expr) in made
                if isinstance(expr, Access) and expr.buffer in own and inside:
                    return replace(expr, buffer=own[expr.buffer].name)
                return expr

            (changed,) = rewrite_body((statement,), change)
            if (
                isinstance(changed, Assign)
                and isinstance(statement, Assign)
                and changed.target
                and statement.target
            ):
                return replace(
                    changed, target=replace(changed.target, buffer=own[statement.target.buffer].name)
                )
            return changed

        return rewrite_statements(body, privately), own


def _stage(flow: Dataflow, sites: list[Site], outer: int) -> _Stage:
    members = set(sites)
    if (depth := min(map(sites[0].shared_depth, sites))) == 0:
        cause = "an earlier step has taken the stage apart, so no one loop makes its values"
        raise Refusal(cause, fix="put this step before the one that does")
    for read in (read for site in sites for read in site.reads):
        for write, pairs in flow.sources(read).writes:
            while write.site in members and not pairs <= pairs.tied(depth):
                if (depth := depth - 1) <= outer:
                    carried = (
                        (pairs - pairs.tied(outer + 1)).inverse().prefix(write.site.depth, read.site.depth)
                    )
                    example = Dependence("flow", write, read, carried).describe(carried)
                    raise Refusal(
                        f"its iterations depend on each other: {example}",
                        fix="compute it once, with compute_at",
                    )
    return _Stage(flow, sites, outer, depth)


def inline(program: Program, sites: list[Site]) -> Program:
    flow = analyse(program)
    stage = _stage(flow, sites, 0)
    uses = stage.uses(flow.sites)
    if not uses:
        raise Refusal("no other stage reads it", fix="remove the step")
    taken = taken_names(flow.program)
    moved: dict[Touch, Access] = {}
    buffers: list[Buffer] = []
    inserted: defaultdict[Site, list[Statement]] = defaultdict(list)
    for read in uses:
        if not (read.exact and read.access):
            raise Refusal(f"data decides which element line {read.position.line} reads", fix="use compute_at")
        if read in moved:
            continue
        site, alike = read.site, [other for other in read.site.reads if other.access == read.access]
        source = union(uses[other] for other in alike)
        body, own = stage.copy(_unlabelled(stage.loops[-1].body), taken)
        values = dict(
            zip((loop.variable for loop in stage.loops), source.formulas(site.variables), strict=True)
        )
        body = substitute(body, values | {f"#{name}": Affine.of(name) for name in site.variables})
        needed = source.domain().condition(site.domain, site.variables)
        inserted[site] += body if needed == TRUE else (If(needed, body, (), read.position),)
        moved |= dict.fromkeys(alike, replace(read.access, buffer=own[read.buffer].name))
        buffers += own.values()
    redirected = redirect(flow, moved, buffers)
    order = iter(flow.sites)
    body = rewrite_statements(redirected.body, lambda s: Region("", (*inserted[next(order)], s), s.position))
    return replace(redirected, body=without_regions(body))


def recompute_at(program: Program, sites: list[Site], loop: Loop, name: str) -> Program:
    """The copy in the loop takes the stage's name."""
    flow = analyse(program)
    readers = [site for site in flow.sites if any(loop is outer for outer in site.loops)]
    level = next(n for n, outer in enumerate(readers[0].loops) if outer is loop) + 1
    stage = _stage(flow, sites, min(sites[0].shared_depth(readers[0]), level))
    if not (uses := stage.uses(readers)):
        raise Refusal("nothing in that loop reads it", fix="leave out recompute and store_at")
    around = readers[0].variables[:level]
    body, own = stage.copy(stage.loops[-1].body, taken := taken_names(flow.program))
    counters = [fresh_name(outer.variable, {*around, *program.buffer}) for outer in stage.loops]
    if len(set(counters)) < len(counters):
        counters = [fresh_name(outer.variable, taken) for outer in stage.loops]
    values = {
        outer.variable: Affine.of(counter) for outer, counter in zip(stage.loops, counters, strict=True)
    }
    body = substitute(body, values | {f"#{variable}": Affine.of(variable) for variable in around})
    needed = union(pairs.prefix(level, stage.depth) for pairs in uses.values())
    everywhere = needed.domain().extended(stage.depth).domain() & needed.flattened().hull()
    body = (If(needed.flattened().condition(everywhere, (*around, *counters)), body, (), loop.position),)
    ends = zip(counters, map(needed.image().extent, range(stage.depth)), strict=True)
    ranges = ((counter, low, high + 1) for counter, (low, high) in ends)
    body = loop_nest(ranges, body, stage.loops[0].position, name)
    moved = {read: replace(read.access, buffer=own[read.buffer].name) for read in uses if read.access}
    redirected = redirect(flow, moved, own.values())
    placed = surround(program.body, redirected.body, {id(loop): (Region("", body, loop.position),)}, {})
    made = replace(redirected, body=without_regions(_unlabelled(placed, name)))
    # Generating the loops again narrows the copy's to what each iteration needs.
    flow = analyse(made)
    copied = {site: site.domain for site in flow.sites if any(outer.label == name for outer in site.loops)}
    return generate(made, build(flow, copied, unit_loops=True))


def _unlabelled(body: Body, name: str | None = None) -> Body:
    """Without this label, or without any. A Region is left alone."""
    bare = (replace(s, label=None) if isinstance(s, Loop) and name in (None, s.label) else s for s in body)
    return tuple(
        s if isinstance(s, Region) else with_bodies(s, lambda inner: _unlabelled(inner, name)) for s in bare
    )
