"""From a kernel to a proved Design."""

from collections.abc import Sequence
from dataclasses import replace

from hlsfuse.fusion.costs import Objective
from hlsfuse.fusion.streams import check_copy
from hlsfuse.hardware.parts import Target
from hlsfuse.ir.budget import TooHard, located
from hlsfuse.ir.steps import Decision, Design, FuseMode, Kernel, Search, Step
from hlsfuse.ir.verifier import verify
from hlsfuse.passes import Passes, Steps
from hlsfuse.schedule.interfaces import NoStream
from hlsfuse.schedule.reference import make_reference
from hlsfuse.stepping import check_limits, fuses, named_stages, reshape_ports

DEFAULT_TARGET = Target()


def compile_kernel(
    kernel: Kernel,
    fuse: FuseMode = "auto",
    schedule: Sequence[Step] = (),
    target: Target = DEFAULT_TARGET,
    objective: Objective = "latency",
    reassociate: bool = False,
    dataflow: bool = False,
    search: Search | None = None,
) -> Design:
    """`fuse="none"` leaves out the kernel's own steps that fuse, but not those of `schedule`."""
    verify(kernel.program)
    steps = (*(step for step in kernel.steps if fuse != "none" or not fuses(step)), *schedule)
    check_limits(kernel.program, steps)
    with located(kernel.program.position):
        reference, decisions = make_reference(reshape_ports(kernel.program, steps), named_stages(steps))
        copied: list[str] = []
        while True:
            passes = Passes(reference, target, objective, reassociate, search is not None, copied)
            try:
                design = _designed(passes, steps, fuse, dataflow, search)
                break
            except NoStream as refusal:
                interface = reference.buffer[refusal.port].interface
                if fuse == "max" or not (fuse == "auto" or dataflow or (interface and interface.sideband)):
                    raise
                check_copy(passes.model, copied, refusal)
                copied.append(refusal.port)
                reason = f"it passes through a local array, as otherwise {refusal.cause}"
                decisions.append(Decision("copy", (refusal.port,), True, reason))
    chosen = (*schedule, *design.schedule) if search else design.schedule
    return replace(design, schedule=chosen, decisions=(*kernel.notes, *decisions, *design.decisions))


def _designed(passes: Passes, steps: Steps, fuse: FuseMode, dataflow: bool, search: Search | None) -> Design:
    if search:
        from hlsfuse.optimize import optimize  # late, as it needs the scheduler

        return optimize(passes, steps, search, fuse, dataflow)
    try:
        return passes.proved(passes.built(steps, fuse, dataflow), steps)
    except TooHard as error:
        if steps or fuse in ("none", "manual"):
            raise
        note = Decision("fuse", (passes.kernel.name,), False, f"the kernel is left as it is: {error.cause}")
        design = passes.proved(passes.built((), "none"), ())
        return replace(design, decisions=(note, *design.decisions))
