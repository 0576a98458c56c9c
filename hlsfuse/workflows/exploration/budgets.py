"""The points of `space: auto` whose steps the optimiser chooses, from a small budget to the whole part."""

import re
from dataclasses import replace

from pydantic import JsonValue

from hlsfuse.errors import HlsfuseError
from hlsfuse.flows.flow import find_flow
from hlsfuse.flows.report import CELLS
from hlsfuse.ir.steps import Kernel
from hlsfuse.workflows.recipe import Recipe
from hlsfuse.workflows.store import ESTIMATE

_RUNGS = (6, 3, 5, 1, 4, 2)  # in this order, so that a few points span the range too
_GRADED = ("dsp", "lut")
_UNKNOWN_PART = 64  # times the unfused design's cells


def budget_points(base: Recipe, kernel: Kernel, limits: tuple[str, ...]) -> tuple[dict[str, JsonValue], ...]:
    """Equal ratios apart, from the unfused design's cells to those that the part and the `limits` allow."""
    bounds = (re.fullmatch(rf"({'|'.join(CELLS)}) *<= *(\d+)", limit) for limit in limits)
    allowed = dict(sorted(((found[1], int(found[2])) for found in bounds if found), reverse=True))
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
        if (point := values or {"optimize": True}) not in points:
            points.append(point)
    return tuple(points)
