"""The modes `auto` and `max`. Each tries a few ways to the finished design and keeps the best."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from hlsfuse.errors import HlsfuseError
from hlsfuse.fusion.banking import crowded_inputs
from hlsfuse.fusion.borders import gather_borders
from hlsfuse.fusion.costs import Model
from hlsfuse.fusion.distribution import distribute
from hlsfuse.fusion.finishing import finish
from hlsfuse.fusion.fuser import fuse_all
from hlsfuse.fusion.keeping import has_steps, is_scheduled
from hlsfuse.fusion.phases import split_phases
from hlsfuse.fusion.planes import split_planes
from hlsfuse.fusion.profitability import fuse_profitably
from hlsfuse.fusion.recomputation import inline
from hlsfuse.fusion.short_loops import unroll_short_loops
from hlsfuse.fusion.tables import copy_inputs, copy_settings
from hlsfuse.fusion.timeline import Band
from hlsfuse.fusion.trimming import trim
from hlsfuse.ir.affine import Affine, Division
from hlsfuse.ir.dataflow import analyse
from hlsfuse.ir.program import Loop, Program, Role
from hlsfuse.ir.proof import prove
from hlsfuse.ir.relations import TooHard
from hlsfuse.ir.steps import Decision
from hlsfuse.ir.traversal import loads, stores
from hlsfuse.schedule.directives import guard_clipped_taps
from hlsfuse.schedule.stages import name_stages, nests

_LEAST_GAIN = 1.02
MOST_TRIALS = 24  # stages; in a larger kernel, nothing is split or recomputed unasked


@dataclass(frozen=True)
class _Outcome:
    start: Program
    notes: list[Decision]  # how the start came about
    raster: bool
    fused: Program
    finished: Program
    decisions: list[Decision]
    finishing: int  # how many of them, the last ones, came after fusion


@dataclass(frozen=True)
class _Search:
    model: Model
    fuse: Callable[[Program, list[Decision], bool], Program]
    rank: Callable[[Program], tuple[int, ...]]
    reuse: bool

    def outcome(self, start: Program, notes: list[Decision], raster: bool) -> _Outcome:
        decisions = list(notes)
        fused = self.fuse(start, decisions, raster)
        count, finished = len(decisions), finish(fused, self.model, decisions, self.reuse, weigh_banks=False)
        return _Outcome(start, notes, raster, fused, finished, decisions, len(decisions) - count)

    def confirmed(self, best: _Outcome) -> _Outcome:
        """Finished again, if it has banks that were not weighed."""
        if not any(decision.action == "bank" for decision in best.decisions):
            return best
        decisions = best.decisions[: len(best.decisions) - best.finishing]
        return replace(
            best, finished=finish(best.fused, self.model, decisions, self.reuse), decisions=decisions
        )

    def better(self, first: _Outcome, second: _Outcome) -> _Outcome:
        return min(first, second, key=lambda each: self.rank(each.finished))

    def best(self, program: Program, *earlier: Decision) -> _Outcome:
        notes = list(earlier)
        best = self.outcome(gather_borders(program, notes), notes, False)
        if _changes_rate(program):
            best = self.better(best, self.outcome(best.start, notes, True))
        if split := _split(best):
            best = self.better(best, self.outcome(split[0], [*notes, split[1]], best.raster))
        return best


def fuse_most(program: Program, model: Model, decisions: list[Decision]) -> Program:
    search = _Search(model, fuse_all, lambda made: (sum(1 for _ in nests(made.body)), made.local_bits), False)
    best = search.best(program)
    ways_out = {stage for stage in _passing_stages(best) if _inlined(model.kernel, best.start, stage)}
    decisions += (_with_way_out(decision, ways_out) for decision in best.decisions)
    return best.finished


def fuse_best(program: Program, unfused: Program, model: Model, decisions: list[Decision]) -> Program:
    """Never worse, by the model, than the finished design `unfused`."""
    search = _Search(
        model,
        lambda start, notes, raster: fuse_profitably(start, model, notes, raster),
        lambda made: model.rank(model.cost(made)),
        True,
    )
    if (body := guard_clipped_taps(program.body)) != program.body:
        program = replace(program, body=body)
    best = _with_inputs_on_chip(search, _by_whole_pixels(search, program))
    declined = []
    for stage in _passing_stages(best):
        if inlined := _inlined(model.kernel, best.start, stage):
            trial = search.outcome(inlined, [], best.raster)
            change, figures = model.contrast(model.cost(best.finished), model.cost(trial.finished))
            pays = search.better(best, trial) is trial
            note = Decision("recompute", (stage,), pays, f"where its values are read, {change}", figures)
            if pays:
                notes = [*best.notes, note]
                best = replace(trial, notes=notes, decisions=notes + trial.decisions)
            else:
                declined.append(note)
    best = search.confirmed(best)
    before, after = model.cost(unfused), model.cost(best.finished)
    if model.rank(after) > model.rank(before):
        change, figures = model.contrast(before, after)
        reason = f"the kernel is left as it is: with all that was tried, {change}"
        decisions += (decision for decision in best.decisions if not decision.taken)
        decisions.append(Decision("fuse", (model.kernel.name,), False, reason, figures))
        return unfused
    ways_out = {note.subjects[0] for note in declined}
    decisions += (_with_way_out(decision, ways_out) for decision in best.decisions + declined)
    copies: list[Decision] = []
    with_settings = copy_settings(best.finished, model, copies)
    if copies and model.rank(model.cost(with_settings)) > model.rank(before):
        return best.finished
    decisions += copies
    return with_settings


def _by_whole_pixels(search: _Search, program: Program) -> _Outcome:
    """Where a pixel has channels or short loops, the best of making it in one iteration and in several."""
    starts: list[tuple[Program, tuple[Decision, ...]]] = [(program, ())]
    for change in (split_planes, split_phases, unroll_short_loops):
        with suppress(TooHard):
            if changed := change(starts[0][0]):
                starts.insert(0, (name_stages(changed[0]), (*starts[0][1], changed[1])))
    best = None
    for start, notes in starts:
        with suppress(*((TooHard,) if notes or best else ())):
            trial = search.best(start, *notes)
            best = best if best and _is_worth_its_lanes(best, trial, search) else trial
            if _is_at_full_rate(best, search.model):
                break
    assert best
    return best


def _is_worth_its_lanes(wide: _Outcome, plain: _Outcome, search: _Search) -> bool:
    """Lanes that wait for a memory save a few cycles, and cost all their multipliers."""
    ours, theirs = (search.model.cost(each.finished) for each in (wide, plain))
    is_idle = ours.limit and ours.dsp > theirs.dsp and ours.cycles * _LEAST_GAIN > theirs.cycles
    return search.better(plain, wide) is wide and not (is_idle and search.model.suits(theirs))


def _is_at_full_rate(outcome: _Outcome, model: Model) -> bool:
    cost = model.cost(outcome.finished)
    tables = sum(decision.taken and decision.action == "table" for decision in outcome.decisions)
    return cost.pipelines == 1 + tables and not cost.limit and model.suits(cost)


def _with_inputs_on_chip(search: _Search, best: _Outcome) -> _Outcome:
    """An argument can't be banked, as a layer's weights must be, but a copy of it can."""
    program = best.start

    def crowded(made: Program) -> tuple[str, ...]:
        return tuple(name for name in crowded_inputs(made, search.model) if analyse(program).is_exact(name))

    if has_steps(program) or sum(1 for _ in nests(program.body)) > MOST_TRIALS:
        return best
    if not (left := crowded(best.finished)):
        return best
    # A window may serve an image, and banks serve it better once the weights no longer hold all back.
    trials = {
        names: search.outcome(copy_inputs(program, names), best.notes, best.raster)
        for names in dict.fromkeys((left, crowded(program) or left))
    }
    names, trial = min(trials.items(), key=lambda each: search.rank(each[1].finished))
    change, figures = search.model.contrast(*(search.model.cost(each.finished) for each in (best, trial)))
    pays = search.better(best, trial) is trial
    note = Decision("copy", names, pays, f"with local copies, which can have banks, {change}", figures)
    chosen = trial if pays else best
    return replace(chosen, notes=[note, *chosen.notes], decisions=[note, *chosen.decisions])


def _with_way_out(decision: Decision, inlinable: set[str]) -> Decision:
    """A refusal, with the nearest thing that would work."""
    if decision.action != "fuse" or decision.taken or decision.figures:
        return decision
    stage = decision.subjects[0]
    if stage in inlinable:
        way = f"`inline: {{stage: {stage}}}` would join them, by computing values again"
    else:
        way = "the nearest that was found to work is one after the other"
    return replace(decision, reason=f"{decision.reason}; {way}")


def _changes_rate(program: Program) -> bool:
    """Whether a stage samples a local array up or down."""
    local = {buffer.name for buffer in program.buffers if buffer.role is Role.LOCAL}
    accesses = (access for access in (*loads(program.body), *stores(program.body)) if access.buffer in local)
    terms = (
        term for a in accesses for index in a.indices if isinstance(index, Affine) for term in index.terms
    )
    return any(isinstance(atom, Division) or abs(coefficient) > 1 for atom, coefficient in terms)


def _passed_between_nests(best: _Outcome) -> set[str]:
    if sum(1 for _ in nests(best.start.body)) > MOST_TRIALS:
        return set()
    flow = analyse(best.fused)
    arrays = (buffer.name for buffer in best.fused.buffers if buffer.role is Role.LOCAL and buffer.shape)
    return {name for name in arrays if len({t.site.path[0] for t in flow.touches(name) if t.site.depth}) > 1}


def _split(best: _Outcome) -> tuple[Program, Decision] | None:
    """The start, with those nests distributed that still pass a whole array from one to another."""
    arrays, names = _passed_between_nests(best), []

    def chosen(band: Band, level: int) -> bool:
        touched = (touch.buffer for site in band.leaves for touch in site.reads + site.writes)
        if wanted := not (level or arrays.isdisjoint(touched) or any(map(is_scheduled, band.leaves))):
            names.append(band.name)
        return wanted

    if not arrays or (split := distribute(best.start, chosen, [])) is best.start:
        return None
    reason = "split into the parts that can run apart, so that those which can be fused are"
    return name_stages(split), Decision("distribute", tuple(names), True, reason)


def _passing_stages(best: _Outcome) -> list[str]:
    """The stages, last first, whose arrays still go from one nest to another."""
    writers = (
        write.site for name in _passed_between_nests(best) for write in analyse(best.start).writers[name]
    )
    stages = {site.loops[0].label for site in writers if site.depth}
    return [
        s.label for s in reversed(best.start.body) if isinstance(s, Loop) and s.label and s.label in stages
    ]


def _inlined(kernel: Program, program: Program, stage: str) -> Program | None:
    sites = [site for site in analyse(program).sites if site.depth and site.loops[0].label == stage]
    rank = max((write.elements.outputs for site in sites for write in site.writes), default=0)
    # A stage with loops of its own inside, such as a sum, costs too much to be made again for each read.
    if not sites or max(site.depth for site in sites) > rank or any(map(is_scheduled, sites)):
        return None
    if any(program.buffer[read.buffer].is_stream for site in sites for read in site.reads):
        return None  # a stream gives each element once
    if not any(site.statement.origin for site in sites):
        return None  # a copy was made for a reason
    try:
        inlined = trim(inline(program, sites), [])
        prove(kernel, inlined)
    except HlsfuseError:
        return None
    return inlined
