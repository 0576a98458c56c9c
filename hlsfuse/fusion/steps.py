"""The steps of fusion that a schedule can ask for."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from hlsfuse.errors import InputError, ProofError, Refusal
from hlsfuse.fusion.alignment import Link
from hlsfuse.fusion.compute_at import compute_at
from hlsfuse.fusion.dependences import Dependences
from hlsfuse.fusion.distribution import distribute
from hlsfuse.fusion.fuser import Fuser
from hlsfuse.fusion.generation import generate
from hlsfuse.fusion.recomputation import inline, recompute_at
from hlsfuse.fusion.timeline import Band, Leaf, Node, build
from hlsfuse.fusion.trimming import trim
from hlsfuse.ir.affine import Affine
from hlsfuse.ir.dataflow import analyse
from hlsfuse.ir.program import Program
from hlsfuse.ir.proof import prove
from hlsfuse.ir.relations import function, numbered
from hlsfuse.ir.steps import ComputeAt, Decision, Distribute, Fuse, Inline, Shift, Step, StoreAt
from hlsfuse.schedule.names import Names
from hlsfuse.schedule.nests import path_to
from hlsfuse.schedule.splitting import renumbered
from hlsfuse.schedule.stages import name_stages, stage_loops


def consumers_first(kernel: Program, steps: Sequence[Step]) -> Iterator[Step]:
    """In a run of placements, later stages move first, so a producer finds its readers in place."""
    order = {name: n for n, name in enumerate(stage_loops(kernel))}
    for is_placement, run in groupby(steps, lambda step: isinstance(step, ComputeAt | StoreAt | Inline)):
        if is_placement:
            yield from sorted(
                run, key=lambda s: (-order.get(getattr(s, "stage", ""), 0), not isinstance(s, StoreAt))
            )
        else:
            yield from run


def apply_compute_at(names: Names, step: ComputeAt) -> Program:
    return apply_store_at(names, step) if step.recompute else compute_at(names, step)


def apply_store_at(names: Names, step: StoreAt | ComputeAt) -> Program:
    sites, loop = names.stage(step.stage), names.loop(step.at)
    if not sites or not names.inside(loop):
        return names.program
    if not set(sites).isdisjoint(names.inside(loop)):
        raise Refusal("the stage is inside that loop already", fix="name a loop of a stage that reads it")
    return _still_equal(names, recompute_at(names.program, sites, loop, step.stage))


def apply_inline(names: Names, step: Inline) -> Program:
    sites = names.stage(step.stage)
    return _still_equal(names, inline(names.program, sites)) if sites else names.program


def _still_equal(names: Names, recomputed: Program) -> Program:
    """The program without what no longer needs computing, unless the stage's inputs have changed by then."""
    trimmed = trim(recomputed, [])
    try:
        prove(names.kernel, trimmed)
    except ProofError as error:
        fix = "compute each value once, before its inputs are overwritten: use compute_at without recompute"
        raise Refusal(error.cause, fix=fix) from None
    return trimmed


def apply_distribute(names: Names, step: Distribute) -> Program:
    loop = names.loop(step.loop)
    inside = names.inside(loop)
    held: list[Link] = []

    def chosen(band: Band, level: int) -> bool:
        return any(site in band.leaves and site.loops[level] is loop for site in inside if site.depth > level)

    split = distribute(names.program, chosen, held)
    if split is names.program:
        why = f"they form a cycle, as {held[0].describe(held[0].times)}" if held else "there is only one"
        raise Refusal(f"its statements can't run apart: {why}", fix="remove the step")
    return name_stages(split)


def apply_shift(names: Names, step: Shift) -> Program:
    loop = names.loop(step.loop)
    if step.stage is None:
        return renumbered(names.program, loop, Affine.of(step.by * loop.step))
    moved, level = (
        set(names.stage(step.stage)) & set(names.inside(loop)),
        len(path_to(names.program, loop)) - 1,
    )
    if not moved:
        raise Refusal(
            f"{step.stage} is not inside {step.loop}", fix="put it there first, with compute_at or fuse"
        )

    def visit(node: Node, depth: int) -> Node:
        if moved.isdisjoint(node.leaves):
            return node
        if isinstance(node, Band):
            directives = replace(node.directives, placed=node.directives.placed or depth == level)
            return replace(
                node.holding(visit(each, depth + 1) for each in node.children), directives=directives
            )
        clock = numbered(node.time.outputs)
        later = tuple(Affine.of(name) + step.by * (n == level) for n, name in enumerate(clock))
        return Leaf(node.site, node.time.then(function(clock, later)))

    return generate(
        names.program, [visit(node, 0) for node in build(analyse(names.program), unit_loops=True)]
    )


def apply_fuse(names: Names, step: Fuse) -> Program:
    if len(set(step.stages)) < 2:
        raise InputError(
            "fuse needs two stages or more", step.position, "list them, as in `stages: [blur, sharpen]`"
        )
    chosen = {site for stage in step.stages for site in names.stage(stage)}
    decisions: list[Decision] = []
    fuser = Fuser(Dependences(analyse(names.program)), None, decisions, among=chosen)

    def visit(nodes: list[Node], level: int) -> list[Node]:
        holders = [node for node in nodes if not chosen.isdisjoint(node.leaves)]
        if len(holders) == 1 and isinstance(band := holders[0], Band):
            return [
                band.holding(visit(list(band.children), level + 1)) if node is band else node
                for node in nodes
            ]
        nodes = fuser.fuse_sequence(nodes, level)
        if sum(isinstance(node, Band) and not chosen.isdisjoint(node.leaves) for node in nodes) > 1:
            reasons = [d.reason for d in decisions if not d.taken] or ["one is unrolled and the other is not"]
            raise Refusal(reasons[-1], fix="list the stages between them too, or leave one out")
        return nodes

    return generate(names.program, visit(build(fuser.dependences.flow, unit_loops=True), 0))
