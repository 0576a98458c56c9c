"""Searches with the quick model, and has the scheduler confirm the best few."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from hlsfuse.errors import HlsfuseError, Refusal
from hlsfuse.estimate.design import estimate
from hlsfuse.estimate.technology import Vitis
from hlsfuse.hardware.offchip import transfers, waiting_cycles
from hlsfuse.hardware.predict import Prediction, predict
from hlsfuse.ir.dataflow import analyse
from hlsfuse.ir.program import Program
from hlsfuse.ir.relations import TooHard
from hlsfuse.ir.sizes import sample_sizes
from hlsfuse.ir.steps import (
    AutoFuse,
    BindOp,
    Budget,
    Dataflow,
    Decision,
    Design,
    FuseMode,
    Search,
    step_name,
    step_subjects,
)
from hlsfuse.optimize.allocation import Allocator, Plan
from hlsfuse.optimize.area import NOTHING, RESOURCES, Area, room
from hlsfuse.optimize.concurrency import overlap
from hlsfuse.optimize.schedules import plan_decisions, plan_steps
from hlsfuse.optimize.structures import in_fabric, structures
from hlsfuse.optimize.survey import Survey
from hlsfuse.passes import Draft, Passes, Steps
from hlsfuse.schedule.interfaces import NoStream, prove_interfaces
from hlsfuse.schedule.names import Names
from hlsfuse.schedule.stages import nests

# The effort is counted and not timed, so that every machine finds the same design.
_MOST_TRIALS = 12
_MOST_EFFORT = 9_000  # the sizes of all designs that are scheduled
_WORTH_A_PLAN = 1.01  # times a structure's bound, which the best plan seldom reaches
_WORTH_A_TRIAL = 0.997  # of the best cycles so far


@dataclass(frozen=True)
class _Trial:
    steps: Steps
    built: Draft
    design: Design
    prediction: Prediction
    cycles: int
    area: Area
    plan: Plan | None = None


@dataclass
class _Lead:
    """One structure, with its best plan under what the scheduler has shown of the model's errors."""

    steps: Steps
    names: Names
    survey: Survey
    room: Area
    hope: float  # the cycles of its plan or, before it has one, a bound; infinite once it is given up
    plan: Plan | None = None
    is_last_resort: bool = False

    def allocate(self) -> None:
        allocator = Allocator(self.survey, self.room)
        self.plan = allocator.best()
        if self.plan is None and not self.is_last_resort:
            self.plan, self.is_last_resort = allocator.smallest(), True
        self.hope = math.inf
        if self.plan:
            self.hope = self.plan.cycles - overlap(self.survey.together, self.plan.options.values())


def optimize(passes: Passes, given: Steps, search: Search, fuse: FuseMode, dataflow: bool) -> Design:
    """The fastest design found within the budget. Its schedule is the steps to add to those given."""
    return _Search(passes, given, search, fuse != "none", dataflow).design()


class _Search:
    def __init__(self, passes: Passes, given: Steps, search: Search, may_fuse: bool, dataflow: bool) -> None:
        self._passes, self._given, self._search, self._may_fuse = passes, given, search, may_fuse
        self._last: Steps = (Dataflow(),) if dataflow else ()
        self._target, self._sizes = passes.model.target, sample_sizes(passes.kernel)
        self._room = room(search.budget, self._target.part)
        self._trials: dict[Steps, _Trial] = {}
        self._effort = 0.0
        self._source = "the estimate of Vitis" if search.for_vitis else "the scheduler's estimate"

    def design(self) -> Design:
        plain = self._plain()
        self._check_streams(plain)
        leads = self._leads(())
        adders = in_fabric(self._passes, ("add", "sub")) if self._search.fabric else ()
        self._confirm(leads + self._leads(adders) if adders else leads)
        if self._search.fabric and self._best().area.dsp > self._room.dsp:
            self._confirm(self._leads(in_fabric(self._passes, ("add", "sub", "mul"))))
        self._overlap(plain)
        for trial in sorted(self._trials.values(), key=self._rank):
            if not trial.area.within(self._room):
                self._check_budget(trial)
            with suppress(*(() if trial is plain else (HlsfuseError,))):  # the model is no proof
                design = self._passes.proved(trial.built, trial.steps, trial.design)
                break
        if (urams := self._search.budget.uram) is not None and trial.prediction.uram > urams:
            cause = f"the arrays in UltraRAM take {trial.prediction.uram}, and the budget is {urams}"
            raise Refusal(cause, self._passes.kernel.position, "raise the budget, or bind them to block RAM")
        chosen = trial.steps[len(self._given) :]
        return replace(design, schedule=chosen, decisions=(*self._decisions(trial, plain, chosen),))

    def _plain(self) -> _Trial:
        """What the variant would be without the optimiser, and with `fuse: auto` unless that is off."""
        if self._may_fuse:
            self._passes.stepped(self._given)
            with suppress(TooHard):
                return self._trial((*self._given, AutoFuse(), *self._last))
            self._may_fuse = False
        return self._trial((*self._given, *self._last))

    def _check_streams(self, plain: _Trial) -> None:
        """No lanes mend a stream whose elements are read again, so it gets its copy before any search."""
        try:
            prove_interfaces(plain.built.program)
        except NoStream as refusal:
            reads = analyse(plain.built.program).readers[refusal.port]
            if not all(read.elements.inverse().is_function() for read in reads):
                raise

    def _trial(self, steps: Steps, plan: Plan | None = None) -> _Trial:
        if steps not in self._trials:
            built = self._passes.built(steps)
            design = self._passes.regrouped(built, steps)
            made = predict(design.program, self._target, self._sizes)
            cycles = (made.cycles_max or made.cycles_min) + waiting_cycles(
                transfers(built.program, self._sizes)
            )
            area = Area(made.dsp, made.lut, made.ff, made.bram_18k)
            if self._search.for_vitis:
                cycles, area = self._by_vitis(design, area)
            self._trials[steps] = _Trial(steps, built, design, made, cycles, area, plan)
        return self._trials[steps]

    def _by_vitis(self, design: Design, area: Area) -> tuple[int, Area]:
        """Vitis also spends DSPs on addresses. The budget holds by both counts."""
        made = estimate(design.program, Vitis(self._target.part, self._target.clock_ns, "vitis"), self._sizes)
        cells = made.cells
        theirs = Area(cells.dsp, round(cells.lut), round(cells.ff), made.whole_bram_18k)
        return made.cycles, Area(*map(max, area, theirs))

    def _rank(self, trial: _Trial) -> tuple[float, ...]:
        excess = max(used / (limit + 1) for used, limit in zip(trial.area, self._room, strict=True))
        return 0 if trial.area.within(self._room) else excess, trial.cycles, *trial.area

    def _best(self) -> _Trial:
        return min(self._trials.values(), key=self._rank)

    @cached_property
    def _structures(self) -> list[Steps]:
        return list(structures(self._passes, self._given, self._search, self._may_fuse))

    def _leads(self, bindings: Steps) -> list[_Lead]:
        leads: dict[Program, _Lead] = {}
        for steps in self._structures:
            with suppress(HlsfuseError):
                if (program := self._settled((*steps, *bindings))) not in leads:
                    leads[program] = self._lead((*steps, *bindings))
        return list(leads.values())

    def _settled(self, steps: Steps) -> Program:
        return self._passes.settled(self._passes.stepped(steps)).program

    def _lead(self, steps: Steps) -> _Lead:
        program = self._settled(steps)
        target = replace(self._target, operators="vitis") if self._search.for_vitis else self._target
        survey = Survey(program, target, self._search, self._passes.may_reassociate)
        if survey.has_chained_products:
            return self._lead((*steps, BindOp("mul", latency=1)))
        hope = Allocator(survey, self._room).bound * _WORTH_A_PLAN / max(map(len, survey.together), default=1)
        return _Lead(steps, Names(self._passes.kernel, program, None), survey, self._room, hope)

    def _confirm(self, leads: list[_Lead]) -> None:
        """Best first: a lead gets a plan, then a trial, and another plan if the trial corrects the model."""
        trials = 0.0
        while trials < _MOST_TRIALS:
            best = self._best()
            fits = best.area.within(self._room)
            hopeful = [
                lead for lead in leads if lead.hope < (best.cycles * _WORTH_A_TRIAL if fits else math.inf)
            ]
            if not hopeful or (fits and best.plan and self._effort > _MOST_EFFORT):
                return
            lead = min(hopeful, key=lambda each: (each.is_last_resort, each.hope))
            if (plan := lead.plan) is None:
                lead.allocate()
                continue
            lead.plan, lead.hope = None, math.inf
            with suppress(HlsfuseError):
                steps = (*lead.steps, *plan_steps(plan, lead.names), *self._last)
                is_new = steps not in self._trials
                trials, self._effort = (
                    trials + (1 if is_new else 0.25),
                    self._effort + plan.area.size * is_new,
                )
                trial = self._trial(steps, plan)
                if not lead.is_last_resort and self._learn(lead, plan, trial):
                    lead.hope = min(plan.cycles, trial.cycles * _WORTH_A_TRIAL**2)

    def _learn(self, lead: _Lead, plan: Plan, trial: _Trial) -> bool:
        """Corrects the model by what the scheduler made of a plan. False if that was as planned."""
        is_wrong, is_slower = False, trial.cycles > 1.02 * plan.cycles
        limits, unforeseen = [], 1.0
        for limit, allowed, planned, used in zip(self._room, lead.room, plan.area, trial.area, strict=True):
            is_over, has_more = used > limit, not is_slower and 0 < used < 0.9 * planned > 0.65 * allowed
            if is_over and not planned:  # the model knows of no such cells, so only a smaller plan has fewer
                unforeseen, is_wrong, is_over = min(unforeseen, limit / used), True, False
            scaled = limit * planned / used if is_over or has_more else allowed
            limits.append(min(scaled, planned - 1) if is_over else scaled)
            is_wrong |= is_over or has_more
        lead.room = Area(*limits)
        if unforeseen < 1:
            lead.room = lead.room._replace(size=plan.area.size * unforeseen)
        for option in plan.options.values() if is_slower else ():
            pipeline, order = option.pipeline, option.timing.order or (len(option.lanes) - 1,)
            name = f"{pipeline.stage}.{pipeline.spans[order[-1]].name}"
            for loop in trial.prediction.loops:
                if loop.name == name and (loop.ii or 0) > option.timing.ii:
                    is_wrong = True
                    pipeline.correct(option, loop.ii or 0, "recurrence" in (loop.limit or ""))
        return is_wrong

    def _overlap(self, plain: _Trial) -> None:
        """Tasks can't share operators, so they pay where something other than the budget holds nests back."""
        if self._last or any(isinstance(step, Dataflow) for step in self._given):
            return
        best = self._best()
        spent = NOTHING
        for option in best.plan.options.values() if best.plan else ():
            for kind, count in option.cost.units.items():
                spent = spent.plus(kind.area, count)
        is_small = not best.plan or best.plan.area.size < _MOST_EFFORT / 6
        if is_small and spent.within(self._room) and sum(1 for _ in nests(best.built.program.body)) > 1:
            with suppress(HlsfuseError):
                self._trial((*best.steps, Dataflow()), best.plan)

    def _check_budget(self, smallest: _Trial) -> None:
        """A design that only overflows the part is still given, and its report says that it doesn't fit."""
        budget: Budget = self._search.budget
        asked = (budget.dsp, budget.lut, budget.ff, budget.bram_18k)
        for name, limit, used in zip(RESOURCES, asked, smallest.area, strict=False):
            if limit is not None and used > limit:
                fabric = ", or set `fabric: true`" if name == RESOURCES[0] and not self._search.fabric else ""
                source = self._source + " or the scheduler's, whichever is more" * self._search.for_vitis
                raise Refusal(
                    f"no design was found within {limit:,} {name}; the nearest takes {used:,} by {source}",
                    self._passes.kernel.position,
                    f"raise the budget{fabric}",
                )

    def _decisions(self, trial: _Trial, plain: _Trial, chosen: Steps) -> Iterator[Decision]:
        spent = [
            f"{used:,}{f' of {limit:,}' if limit < math.inf else ''} {name}"
            for name, used, limit in zip(RESOURCES[:4], trial.area, self._room, strict=False)
        ]
        reason = (
            f"{self._source} is {trial.cycles:,} cycles, against {plain.cycles:,} "
            f"{'with `fuse: auto`' if self._may_fuse else 'as written'}, "
            f"and {', '.join(spent)}; {self._limit(trial)}"
        )
        figures = {"cycles_before": plain.cycles, "cycles_after": trial.cycles}
        figures |= {name: int(used) for name, used in zip(Area._fields[:4], trial.area, strict=False)}
        yield Decision("optimize", (self._passes.kernel.name,), trial is not plain, reason, figures)
        yield from plan_decisions(trial.plan) if trial.plan else ()
        own = {(step_name(type(step)), step_subjects(step)) for step in chosen}
        for decision in trial.design.decisions:
            if not (decision.reason.startswith("asked for") and (decision.action, decision.subjects) in own):
                yield decision

    def _limit(self, trial: _Trial) -> str:
        area = trial.area._replace(size=trial.plan.area.size if trial.plan else 0)
        share, name = max(
            (used / (limit or 1), name) for name, used, limit in zip(RESOURCES, area, self._room, strict=True)
        )
        slowest = max(
            trial.prediction.loops, key=lambda loop: (loop.ii or 0) * (loop.trips or 1), default=None
        )
        if not trial.area.within(self._room):
            return f"no design was found that fits the part's {name}"
        if share > 0.7:
            return f"the {name} limit it" if name != RESOURCES[-1] else "the optimiser makes no larger design"
        if slowest and slowest.limit:
            return f"{slowest.name} limits it, with an II of {slowest.ii} from {slowest.limit}"
        return "not the budget, but dependences, ports or the loops' lengths limit it"
