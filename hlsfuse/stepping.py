"""Carries out a schedule's steps, and proves the result."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from hlsfuse.errors import InputError, ProofError, Refusal
from hlsfuse.fusion import steps as fusion
from hlsfuse.fusion.reuse_at import apply_reuse_at
from hlsfuse.fusion.separation import apply_separate
from hlsfuse.ir import steps as kinds
from hlsfuse.ir.printer import print_type
from hlsfuse.ir.program import Program, Role
from hlsfuse.ir.proof import UNEQUAL, prove
from hlsfuse.ir.steps import Decision, Step, step_name, step_subjects
from hlsfuse.ir.traversal import loads, stores
from hlsfuse.ir.types import FloatType
from hlsfuse.schedule import directing, layout, limits, outlining, reordering, splitting
from hlsfuse.schedule.binding import apply_bind_op
from hlsfuse.schedule.buffering import apply_buffer_at
from hlsfuse.schedule.jamming import apply_unroll_and_jam
from hlsfuse.schedule.names import Names
from hlsfuse.schedule.nests import placements
from hlsfuse.schedule.parallel import apply_parallel
from hlsfuse.schedule.vectorizing import apply_vectorize

# A step gives a program, or several ways to carry it out, the best first.
_STEPS: dict[type[Step], Callable[[Names, Any], Program | Iterable[Program]]] = {
    kinds.ComputeAt: fusion.apply_compute_at,
    kinds.StoreAt: fusion.apply_store_at,
    kinds.Inline: fusion.apply_inline,
    kinds.Fuse: fusion.apply_fuse,
    kinds.Distribute: fusion.apply_distribute,
    kinds.Separate: apply_separate,
    kinds.Vectorize: apply_vectorize,
    kinds.Split: splitting.apply_split,
    kinds.Tile: reordering.apply_tile,
    kinds.Reorder: reordering.apply_reorder,
    kinds.Collapse: reordering.apply_collapse,
    kinds.Shift: fusion.apply_shift,
    kinds.Skew: splitting.apply_skew,
    kinds.Unroll: directing.apply_unroll,
    kinds.UnrollAndJam: apply_unroll_and_jam,
    kinds.Parallel: apply_parallel,
    kinds.Pipeline: directing.apply_pipeline,
    kinds.BindOp: apply_bind_op,
    kinds.Partition: layout.apply_partition,
    kinds.Reshape: layout.apply_reshape,
    kinds.BindStorage: layout.apply_bind_storage,
    kinds.ReuseAt: apply_reuse_at,
    kinds.BufferAt: apply_buffer_at,
    kinds.Outline: outlining.keep_apart,
    kinds.Dataflow: outlining.keep_apart,
    kinds.Stream: outlining.keep_apart,
}
_REARRANGING = kinds.Tile | kinds.Reorder | kinds.UnrollAndJam


def fuses(step: Step) -> bool:
    """Whether the step joins stages, or works on stages that are joined."""
    is_retiming = isinstance(step, kinds.Shift) and step.stage is not None
    return is_retiming or isinstance(step, kinds.ComputeAt | kinds.StoreAt | kinds.Inline | kinds.Fuse)


def named_stages(steps: Sequence[Step]) -> set[str]:
    values = (
        getattr(step, key, None) for step in steps for key in ("stage", "stages", "loop", "loops", "at")
    )
    names = (name for value in values for name in (value if isinstance(value, tuple) else (value,)) if name)
    return {part for name in names for part in (name, name.partition(".")[0])}


def check_limits(kernel: Program, steps: Sequence[Step]) -> None:
    limits.check_kernel(kernel)
    for step in steps:
        with _blaming(step):
            limits.check_step(step)


def reshape_ports(kernel: Program, steps: Sequence[Step]) -> Program:
    """A design has its kernel's ports, so a port or a table gets its new shape in the kernel itself."""
    for step in steps:
        buffer = kernel.buffer.get(step.buffer) if isinstance(step, kinds.Reshape) else None
        if (
            isinstance(step, kinds.Reshape)
            and buffer
            and (buffer.role is not Role.LOCAL or _is_port(kernel, buffer.name))
        ):
            with _blaming(step):
                if buffer.role.is_port and kernel.language != "mlir":
                    raise Refusal(
                        "a C or C++ kernel keeps its prototype", fix="change the argument in the source"
                    )
                kernel = layout.reshaped(kernel, buffer, step.shape)
    return kernel


def _is_port(kernel: Program, local: str) -> bool:
    return not all(any(access.buffer == local for access in walk(kernel.body)) for walk in (loads, stores))


def apply_steps(
    kernel: Program, program: Program, steps: Sequence[Step], decisions: list[Decision], proved: bool = True
) -> Program:
    """The steps are proved together, and one by one only if that fails, to lay the failure at its door."""
    steps = [s for s in fusion.consumers_first(kernel, steps) if type(s) in _STEPS]
    if not steps:
        return program
    try:
        made, notes = _applied(kernel, program, steps, careful=False)
        if proved:
            prove(kernel, made)
    except (Refusal, ProofError):
        made, notes = _applied_carefully(kernel, program, steps)
    decisions += notes
    return made


def _applied_carefully(
    kernel: Program, program: Program, steps: list[Step]
) -> tuple[Program, list[Decision]]:
    try:
        return _applied(kernel, program, steps, careful=True)
    except Refusal:
        # Loops that can't be rearranged with a stage inside them may take that stage afterwards.
        last = max((n for n, step in enumerate(steps) if isinstance(step, _REARRANGING)), default=0)
        if early := [step for step in steps[:last] if isinstance(step, kinds.ComputeAt)]:
            others = [step for step in steps[: last + 1] if not isinstance(step, kinds.ComputeAt)]
            with suppress(InputError):
                return _applied(kernel, program, [*others, *early, *steps[last + 1 :]], careful=True)
        raise


def _applied(
    kernel: Program, program: Program, steps: list[Step], careful: bool
) -> tuple[Program, list[Decision]]:
    windows: dict[str, str] = {}
    decisions = []
    for number, step in enumerate(steps):
        names, known = Names(kernel, program, step.position, windows), set(windows)
        with _blaming(step):
            program = _first_right(names, _ways(names, step, steps[:number]), careful)
        made = [
            *_made(names.program, program),
            *(f"the window {name}" for name in windows if name not in known),
        ]
        reason = f"asked for at {step.position}" if step.position else "asked for"
        reason += f"; it makes {', '.join(made)}" if made and not isinstance(step, kinds.Placement) else ""
        decisions.append(Decision(step_name(type(step)), step_subjects(step), True, reason))
    directives = [
        step for step in steps if isinstance(step, kinds.Pipeline | kinds.Unroll | kinds.UnrollAndJam)
    ]
    with _blaming((directives or steps)[-1]):
        return directing.unroll_pipelined(program), decisions


def _ways(names: Names, step: Step, earlier: list[Step]) -> Iterator[Program]:
    if isinstance(step, kinds.ComputeAt | kinds.StoreAt):
        step = replace(step, at=_innermost_part(names, step.at))
    made = _STEPS[type(step)](names, step)
    for program in (made,) if isinstance(made, Program) else made:
        yield (
            _placed_again(replace(names, program=program), earlier)
            if isinstance(step, _REARRANGING)
            else program
        )


def _innermost_part(names: Names, loop: str) -> str:
    """A stage that is computed at a loop that has been split goes into its inner part."""
    parts = (loop + ".inner" * depth for depth in range(4))
    return next((part for part in parts if names.find(part)), loop)


def _placed_again(names: Names, earlier: list[Step]) -> Program:
    """A stage follows the loop that it was computed at, wherever that has moved."""
    for step in earlier:
        if isinstance(step, kinds.ComputeAt) and not step.recompute:
            step = replace(step, at=_innermost_part(names, step.at))
            loop = names.find(step.at)
            if loop and not all(
                any(each is loop for each in around) for _, around in names.placed(step.stage)
            ):
                names = replace(names, program=fusion.apply_compute_at(names, step))
    return names.program


def _first_right(names: Names, ways: Iterator[Program], careful: bool) -> Program:
    failure = None
    for program in ways:
        try:
            if careful and program is not names.program:
                prove(names.kernel, program)
            return program
        except ProofError as error:
            failure = failure or error
    assert failure
    if not names.kernel.may_reassociate and any(isinstance(b.type, FloatType) for b in names.kernel.buffers):
        with suppress(ProofError):
            prove(replace(names.kernel, may_reassociate=True), program)
            failure.fix = "set `reassociate: true`, if the float sum may round differently"
    raise failure


def _made(old: Program, new: Program) -> list[str]:
    """The loops and buffers that later steps can name."""
    before = _loop_names(old)
    loops = [name for name in _loop_names(new) if name not in before]
    return loops + [f"{b.name} {print_type(b)}" for b in new.buffers if b.name not in old.buffer]


def _loop_names(program: Program) -> dict[str, None]:
    names: dict[str, None] = {}
    for _, loops in placements(program.body):
        label = None
        for loop in loops:
            label = loop.label or label
            names[f"{label}.{loop.variable}"] = None
    return names


def apply_outlines(kernel: Program, program: Program, steps: Sequence[Step]) -> Program:
    """Draw the functions' boundaries, once fusion is over."""
    for step in steps:
        if isinstance(step, kinds.Outline):
            with _blaming(step):
                program = outlining.apply_outline(Names(kernel, program, step.position), step)
    return program


@contextmanager
def _blaming(step: Step) -> Iterator[None]:
    try:
        yield
    except (Refusal, ProofError) as error:
        what = " ".join(filter(None, (step_name(type(step)), ", ".join(step_subjects(step)))))
        cause = error.cause.removeprefix(UNEQUAL)
        raise Refusal(f"{what} is refused: {cause}", step.position, error.fix or "remove the step") from None
