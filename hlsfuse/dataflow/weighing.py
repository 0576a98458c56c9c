"""Whether the tasks of `dataflow: auto` are slower than their stages would be one after the other."""

from hlsfuse.fusion.costs import Model
from hlsfuse.ir.program import Program
from hlsfuse.ir.steps import Decision

# Tasks that can't overlap within a call still overlap two calls, which is worth their handshakes.
_SLACK, _HANDSHAKE_CYCLES = 1.02, 32


def slower_as_tasks(tasks: Program, sequential: Program, model: Model) -> Decision | None:
    """Both are finished designs. Calls that follow one another without a break always gain from tasks."""
    if tasks.control != "ap_ctrl_hs" or not model.suits(cost := model.cost(sequential)):
        return None
    source, before, after = "the scheduler's estimate", cost.cycles, model.cost(tasks).cycles
    if not _is_slower(before, after) and model.cost(tasks).limit:
        # Vitis gives a plain array a copy for each read that needs one, and a channel none.
        source, before, after = "the estimate of Vitis", *(_by_vitis(p, model) for p in (sequential, tasks))
    if not _is_slower(before, after):
        return None
    reason = (
        f"the stages run one after the other: as tasks, {source} goes from {before:,} cycles to {after:,}; "
        "the step `dataflow: {}` makes them all the same"
    )
    return Decision(
        "dataflow", (tasks.name,), False, reason, {"cycles_before": before, "cycles_after": after}
    )


def _is_slower(before: int, after: int) -> bool:
    return after > before * _SLACK + _HANDSHAKE_CYCLES


def _by_vitis(program: Program, model: Model) -> int:
    from hlsfuse.estimate.design import estimate  # late, as few designs need it
    from hlsfuse.estimate.technology import Vitis

    return estimate(program, Vitis(model.target.part, model.target.clock_ns, "vitis"), model.sizes).cycles
