"""The one list of passes, from a reference kernel and a schedule to a program, and its proof."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile

from hlsfuse.dataflow.depths import size_channels
from hlsfuse.dataflow.tasks import make_tasks
from hlsfuse.dataflow.weighing import slower_as_tasks
from hlsfuse.dataflow.written import dissolve, keep_tasks
from hlsfuse.fusion.banking import bank_arrays, small_arrays_in_registers
from hlsfuse.fusion.choices import fuse_best, fuse_most
from hlsfuse.fusion.costs import Model, Objective
from hlsfuse.fusion.finishing import finish
from hlsfuse.fusion.loads import share_loads
from hlsfuse.fusion.renaming import rename
from hlsfuse.fusion.scratch import move_back, move_on_chip
from hlsfuse.fusion.storage import shrink_arrays
from hlsfuse.fusion.streams import with_copies
from hlsfuse.fusion.trimming import trim
from hlsfuse.hardware.parts import Target
from hlsfuse.ir.program import Program
from hlsfuse.ir.proof import assumptions, prove
from hlsfuse.ir.steps import (
    AutoFuse,
    BindOp,
    Dataflow,
    Decision,
    Design,
    FuseMode,
    Partition,
    Separate,
    Step,
    Stream,
    Vectorize,
)
from hlsfuse.ir.tasks import dataflow_regions
from hlsfuse.ir.traversal import without_regions
from hlsfuse.schedule.directives import default_directives
from hlsfuse.schedule.interfaces import NoStream, prove_interfaces, stream_counts
from hlsfuse.schedule.regrouping import reassociate
from hlsfuse.schedule.stages import name_stages
from hlsfuse.schedule.stream_accesses import plain_stream_accesses
from hlsfuse.schedule.wishes import lost_wishes
from hlsfuse.stepping import apply_outlines, apply_steps

Steps = tuple[Step, ...]

_ALONE = AutoFuse | Separate | Vectorize  # each is carried out on its own, between runs of other steps
_SETTLING = AutoFuse | Vectorize  # storage is derived before these, and stays as it is after them
_SURE = Separate | Vectorize | Partition | BindOp  # there is one way to carry these out


@dataclass(frozen=True)
class Draft:
    """A program that is not proved yet."""

    program: Program
    decisions: tuple[Decision, ...] = ()
    is_settled: bool = False
    unfused: "Draft | None" = None  # what `auto` was weighed against


class Passes:
    """Remembers what the first steps of a schedule gave, as a search tries many with the same start."""

    def __init__(
        self,
        kernel: Program,
        target: Target,
        objective: Objective,
        may_reassociate: bool,
        is_search: bool,
        copied: Sequence[str] = (),
    ) -> None:
        """The streams that are `copied` pass through local arrays."""
        kernel = replace(kernel, may_reassociate=True) if may_reassociate else kernel
        self.kernel, self.may_reassociate = kernel, may_reassociate
        self.model = Model(dissolve(kernel), target, objective)
        self._is_search = is_search
        self._start = with_copies(self.model.kernel, copied) if copied else kernel
        self._sequential = self._start if copied else self.model.kernel
        self._stepped: dict[tuple[frozenset[str], Steps], Draft] = {}
        self._settled: dict[int, tuple[Draft, Draft]] = {}  # holds each draft, so that its id stays its own

    def stepped(self, steps: Steps) -> Draft:
        early = takewhile(lambda step: not isinstance(step, _SETTLING), steps)
        return self._after(frozenset(step.buffer for step in early if hasattr(step, "buffer")), steps)

    def settled(self, draft: Draft) -> Draft:
        """With the storage that `vectorize` works on."""
        if draft.is_settled:
            return draft
        if id(draft) not in self._settled:
            notes = list(draft.decisions)
            program = move_back(
                shrink_arrays(trim(draft.program, notes), notes), self.model, notes, weigh=False
            )
            self._settled[id(draft)] = draft, Draft(name_stages(program), tuple(notes), True)
        return self._settled[id(draft)][1]

    def built(self, steps: Steps, mode: FuseMode = "manual", dataflow: bool = False) -> Draft:
        """All but `reassociate`, which follows the proof."""
        if steps or mode in ("auto", "max"):
            draft = self.stepped(steps)
            if not draft.is_settled or (mode in ("auto", "max") and not draft.unfused):
                draft = self._fused(draft, mode, bool(steps))
        else:
            draft = Draft(self._start)
        made = self._completed(draft, steps, dataflow)
        if dataflow and not _task_steps(steps) and any(dataflow_regions(made.program)):
            with suppress(NoStream):  # only tasks may be able to keep a stream in order
                sequential = self._completed(draft, steps, False)
                if refusal := slower_as_tasks(made.program, sequential.program, self.model):
                    prove_interfaces(sequential.program)
                    return replace(sequential, decisions=(*sequential.decisions, refusal))
        return made

    def regrouped(self, built: Draft, steps: Steps) -> Design:
        """The design, with all but the proof that `proved` gives."""
        notes = list(built.decisions)
        program, rounds = reassociate(self.kernel, built.program, steps, self.may_reassociate, notes)
        if program is not built.program:  # a shorter interval lets a pipeline hold more values back
            program = size_channels(program, self.model.target, notes)
        return Design(self.kernel, program, decisions=tuple(notes), reassociated=rounds)

    def proved(self, built: Draft, steps: Steps, regrouped: Design | None = None) -> Design:
        rounds = prove(self.kernel, built.program)
        prove_interfaces(built.program)
        assumed = (*assumptions(self.kernel), *stream_counts(self.kernel))
        design = regrouped or self.regrouped(built, steps)
        return replace(design, assumptions=assumed, reassociated=design.reassociated or rounds)

    def _completed(self, draft: Draft, steps: Steps, dataflow: bool) -> Draft:
        """With its functions, tasks, bursts, directives and depths."""
        program, notes = self._in_tasks(draft, steps, dataflow)
        if (unfused := draft.unfused) and any(port.is_off_chip for port in program.ports):
            from hlsfuse.dataflow.movers import keep_bursts, lost_burst

            program = keep_bursts(program, unfused.program, self.model, notes)
            is_built_on = any(isinstance(step, AutoFuse) for step in steps[:-1])
            if not is_built_on and (cause := lost_burst(program, unfused.program)):
                program, notes = self._in_tasks(unfused, steps, False)
                notes.append(
                    Decision("fuse", (program.name,), False, f"the kernel is left unfused, as {cause}")
                )
                program = keep_bursts(program, unfused.program, self.model, notes)
        notes += lost_wishes(self.kernel, program)
        program = plain_stream_accesses(small_arrays_in_registers(default_directives(program)))
        return Draft(size_channels(program, self.model.target, notes), tuple(notes))

    def _in_tasks(self, draft: Draft, steps: Steps, dataflow: bool) -> tuple[Program, list[Decision]]:
        notes, asked = list(draft.decisions), _task_steps(steps)
        program = apply_outlines(self.kernel, draft.program, steps)
        if asked:
            return make_tasks(program, self.model, notes, [*asked, *[Dataflow()] * dataflow]), notes
        if not dataflow:
            return keep_tasks(program, notes), notes
        program = make_tasks(program, self.model, notes)
        return bank_arrays(program, self.model, notes) if any(dataflow_regions(program)) else program, notes

    def _after(self, laid_out: frozenset[str], steps: Steps) -> Draft:
        if (laid_out, steps) not in self._stepped:
            if steps:
                last = _last_run(steps)
                made = self._applied(self._after(laid_out, steps[: -len(last)]), last, len(steps) > len(last))
            else:
                flat = replace(self._sequential, body=without_regions(self._sequential.body))
                made = Draft(rename(move_on_chip(flat, laid_out)))
            self._stepped[laid_out, steps] = made
        return self._stepped[laid_out, steps]

    def _applied(self, draft: Draft, run: Steps, has_steps: bool) -> Draft:
        if isinstance(run[0], AutoFuse):
            return self._fused(draft, "auto", has_steps)
        if isinstance(run[0], Vectorize):
            draft = self.settled(draft)
        notes = list(draft.decisions)
        is_sure = self._is_search and all(isinstance(step, _SURE) and not step.position for step in run)
        program = apply_steps(self.kernel, draft.program, run, notes, proved=not is_sure)
        return replace(draft, program=program, decisions=tuple(notes))

    def _fused(self, draft: Draft, mode: FuseMode, has_steps: bool) -> Draft:
        model, notes, unfused = self.model, list(draft.decisions), None
        program = trim(draft.program, notes)
        if mode == "max":
            program = fuse_most(program, model, notes)
        elif mode == "auto":
            own = list(notes) if has_steps else []
            unfused = Draft(
                finish(program, model, own, reuse=False) if has_steps else self._sequential, tuple(own)
            )
            program = fuse_best(program, unfused.program, model, notes)
        else:
            program = finish(program, model, notes, reuse=False)
        program = move_back(program, model, notes, weigh=mode == "auto")
        return Draft(name_stages(share_loads(program)), tuple(notes), True, unfused)


def _task_steps(steps: Steps) -> list[Dataflow | Stream]:
    return [step for step in steps if isinstance(step, Dataflow | Stream)]


def _last_run(steps: Sequence[Step]) -> Steps:
    plain = sum(1 for _ in takewhile(lambda step: not isinstance(step, _ALONE), reversed(steps)))
    return tuple(steps[-max(plain, 1) :])
