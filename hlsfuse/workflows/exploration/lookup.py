"""From a point's name to its recipe, for `hlsfuse opt` and `hlsfuse explain`."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from hlsfuse.errors import InputError, Position
from hlsfuse.workflows.exploration.automatic import derive
from hlsfuse.workflows.exploration.search import MOST_POINTS, TooSparse, grid, shuffled
from hlsfuse.workflows.exploration.space import point_name
from hlsfuse.workflows.exploration.state import last_turn
from hlsfuse.workflows.exploration.sweep import Sweep
from hlsfuse.workflows.recipe import Recipe
from hlsfuse.workflows.store import Store


def point_recipe(sweep: Sweep, base: Recipe, name: str, store: Store, study: str) -> Recipe:
    if not sweep.space:
        # The names are those of the space that was derived then, perhaps by another release.
        turns = (last_turn(store, study, key.name) for key in store.turns(study).glob("*"))
        sweep = next((turn.sweep for turn in turns if turn), None) or derive(sweep, base)
    for values in _candidates(sweep, store.comparisons(study)[0]):
        if point_name(values) == name:
            return sweep.recipe(base, sweep.keys(values))
    fix = "take its name from the comparison, and name the results folder with --results"
    raise InputError(f"the sweep has no point `{name}`", Position(sweep.file), fix)


def _candidates(sweep: Sweep, comparison: Path) -> Iterator[dict[str, Any]]:
    """The points that were tried, and then those of the space: a name is a hash, and cannot be read back."""
    assert sweep.space
    yield from sweep.optimised
    names = {dimension.name for dimension in sweep.space.dimensions}
    with suppress(OSError, ValueError, LookupError):
        points = (row["point"] for row in json.loads(comparison.read_bytes())["rows"])
        yield from (values for values in points if values and values.keys() == names)
    order = shuffled(sweep.space, sweep.seed) if sweep.search == "random" else grid(sweep.space)
    with suppress(TooSparse):
        yield from map(sweep.space.values, islice(order, MOST_POINTS))
