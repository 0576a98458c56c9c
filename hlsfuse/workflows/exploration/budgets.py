"""The points of `space: auto` whose steps the optimiser chooses, from a small budget to the whole part."""

from bisect import bisect_left
from contextlib import suppress
from dataclasses import replace

from pydantic import JsonValue

from hlsfuse.errors import HlsfuseError, InputError
from hlsfuse.flows.flow import find_flow
from hlsfuse.flows.report import CELLS
from hlsfuse.ir.steps import Kernel
from hlsfuse.workflows.exploration.expressions import Expression, expression
from hlsfuse.workflows.recipe import Recipe
from hlsfuse.workflows.store import ESTIMATE

_RUNGS = (6, 3, 5, 1, 4, 2)  # in this order, so that a few points span the range too
_GRADED = ("dsp", "lut")
_UNBOUNDED = 10**9
_UNKNOWN_PART = 64  # times the unfused design's cells


def budget_points(
    base: Recipe, kernel: Kernel, limits: tuple[str, ...], switches: dict[str, bool]
) -> tuple[dict[str, JsonValue], ...]:
    """Equal ratios apart, from the unfused design's cells to those that the part and the `limits` allow."""
    checks = [check for check in map(expression, limits) if check.names <= set(CELLS)]
    bounds = [(cell, _most(cell, check)) for check in checks for cell in check.names]
    allowed = {cell: most for cell, most in sorted(bounds, reverse=True) if most < _UNBOUNDED}
    try:
        design = replace(base, fuse="none").design(kernel)
        unfused = find_flow(ESTIMATE).prepare(design, base.target).known
    except HlsfuseError:
        unfused = None
    spans = {}
    for cell in _GRADED:
        least = getattr(unfused, cell, None) or 0
        capacity = getattr(base.target.part, cell) or least * _UNKNOWN_PART
        if 0 < least < (most := min(capacity, allowed.get(cell, capacity))):
            spans[cell] = least, most
    points: list[dict[str, JsonValue]] = []
    for rung in _RUNGS:
        share = rung / len(_RUNGS)
        budget = allowed | {cell: round(low * (high / low) ** share) for cell, (low, high) in spans.items()}
        values: dict[str, JsonValue] = {f"budget.{cell}": most for cell, most in budget.items()}
        values |= {f"optimize.{key}": is_on for key, is_on in switches.items()}
        if (point := values or {"optimize": True}) not in points:
            points.append(point)
    return tuple(points)


def _most(cell: str, check: Expression) -> int:
    """The greatest count that the constraint allows, with either few or many of the other cells."""

    def is_broken(count: int) -> bool:
        for others in (0, _UNBOUNDED):
            with suppress(InputError):
                if check.value(dict.fromkeys(CELLS, others) | {cell: count}):
                    return False
        return True

    if is_broken(0) or not is_broken(_UNBOUNDED):
        return _UNBOUNDED
    return bisect_left(range(_UNBOUNDED), True, key=is_broken) - 1
