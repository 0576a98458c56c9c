"""From a point's name to its recipe, for `hlsfuse opt` and `hlsfuse explain`."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from hlsfuse.errors import InputError, Position
from hlsfuse.workflows.exploration.automatic import derive
from hlsfuse.workflows.exploration.expressions import Values
from hlsfuse.workflows.exploration.search import MOST_POINTS, TooSparse, grid, shuffled
from hlsfuse.workflows.exploration.space import Space, point_name
from hlsfuse.workflows.exploration.state import Turn, last_turn
from hlsfuse.workflows.exploration.sweep import Sweep
from hlsfuse.workflows.recipe import Recipe
from hlsfuse.workflows.store import Store, load


def point_recipe(sweep: Sweep, base: Recipe, name: str, store: Store, study: str) -> Recipe:
    if sweep.space:
        tried = _compared(sweep.space, store.comparisons(study)[0])
        candidates: Iterator[tuple[Sweep, Values]] = (
            (sweep, values) for values in chain(tried, _listed(sweep))
        )
    else:
        candidates = _derived(sweep, base, store, study)
    for own, values in candidates:  # a name is a hash, and cannot be read back
        if point_name(values) == name:
            return own.recipe(base, own.keys(values))
    fix = "take its name from the comparison, and name the results folder with --results"
    raise InputError(f"the sweep has no point `{name}`", Position(sweep.file), fix)


def _derived(sweep: Sweep, base: Recipe, store: Store, study: str) -> Iterator[tuple[Sweep, Values]]:
    """The points of each space that was derived in this folder, the latest first, and then today's."""
    latest = (last_turn(store, study, key.name) for key in store.turns(study).glob("*"))
    earlier = sorted(store.spaces(study).glob("*.json"), key=lambda file: -file.stat().st_mtime)
    for turn in filter(None, chain(latest, (load(Turn, file) for file in earlier))):
        assert turn.sweep.space
        tried = chain(turn.sweep.optimised, map(turn.sweep.space.values, turn.points))
        yield from ((turn.sweep, values) for values in tried)
    sweep = derive(sweep, base)
    yield from ((sweep, values) for values in chain(sweep.optimised, _listed(sweep)))


def _compared(space: Space, comparison: Path) -> Iterator[Values]:
    names = {dimension.name for dimension in space.dimensions}
    with suppress(OSError, ValueError, LookupError):
        points = (row["point"] for row in json.loads(comparison.read_bytes())["rows"])
        yield from (values for values in points if values and values.keys() == names)


def _listed(sweep: Sweep) -> Iterator[Values]:
    assert sweep.space
    order = shuffled(sweep.space, sweep.seed) if sweep.search == "random" else grid(sweep.space)
    with suppress(TooSparse):
        yield from map(sweep.space.values, islice(order, MOST_POINTS))
