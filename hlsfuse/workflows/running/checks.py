"""The faults of kernels and written steps, found before the first job, as a job would change files."""

from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from hlsfuse.errors import HlsfuseError, InputError, Position, Refusal
from hlsfuse.flows.flow import OUTSIDE_FLOWS
from hlsfuse.schedule.interfaces import NoStream
from hlsfuse.workflows.config import Study
from hlsfuse.workflows.exploration.ledger import SweepRequest
from hlsfuse.workflows.exploration.search import TooSparse, shuffled
from hlsfuse.workflows.locks import OutOfTime, time_limit
from hlsfuse.workflows.recipe import Recipe, is_config
from hlsfuse.workflows.running.batch import Batch

_SAMPLES = 8  # points of a sweep
_SECONDS = 10


def check_batch(batch: Batch) -> None:
    """Raises the first fault."""
    for name, study in batch.studies.items():
        changed = [recipe for variant, recipe in study.variants.items() if not batch.is_built(name, variant)]
        if any(recipe.is_original for recipe in study.variants.values()):
            if not set(study.flows) & set(OUTSIDE_FLOWS):
                cause = f"`source: original` needs a tool that reads C, which the {study.flows[0]} flow lacks"
                fix = f"use the flow {', '.join(OUTSIDE_FLOWS)}, or leave that variant out"
                raise InputError(cause, Position(study.position.file), fix)
            if changed and not _can_be_analysed(study):
                continue  # the other variants fail with the cause, and the original still runs
        _check_variants(list(map(_as_written, changed)))
        if (driver := batch.sweeps.get(name)) and not driver.turn():
            _check_points(driver.request, study.sweep_position)


def _as_written(recipe: Recipe) -> Recipe:
    """Only written steps can be refused, so the search of `auto` and `max` is left to the jobs."""
    return recipe if recipe.fuse == "none" else replace(recipe, fuse="manual")


def _check_variants(recipes: list[Recipe]) -> None:
    for index, recipe in enumerate(recipes):
        # `manual` checks all that a bare `none` does.
        is_covered = recipe.fuse == "none" and not recipe.schedule and any(r != recipe for r in recipes)
        if not is_covered and recipe not in recipes[:index]:
            try:
                recipe.design()
            except NoStream:
                continue  # further fusion may put it in order; if not, only this variant fails
            except InputError:
                raise
            except Exception:
                continue  # its job fails alike, and that gives a failed row


def _check_points(request: SweepRequest, position: Position | None) -> None:
    """Raises a fault that all of a sample have, such as a misspelt loop. A refusal is only its point's."""
    sweep, faults = request.sweep, list[InputError]()
    if not sweep.space:
        return
    with suppress(OutOfTime, TooSparse), time_limit(min(_SECONDS, request.seconds)):
        for point in islice(shuffled(sweep.space, sweep.seed), _SAMPLES):
            try:
                recipe = sweep.recipe(request.base, sweep.keys(sweep.space.values(point)))
                replace(_as_written(recipe), optimize=None).design()
            except Exception as error:
                if isinstance(error, InputError) and not isinstance(error, Refusal):
                    faults.append(error)
                    continue
            return
        if len({fault.cause for fault in faults}) == 1:
            is_placed = faults[0].position and faults[0].position.line
            raise InputError(faults[0].cause, faults[0].position if is_placed else position, faults[0].fix)


def _can_be_analysed(study: Study) -> bool:
    """A fault of the config is raised, and one of the sources is not."""
    try:
        replace(study.base, fuse="none").design()
    except HlsfuseError as error:
        file = error.position.file if error.position else ""
        if file == study.position.file and is_config(Path(file)):
            raise
        return False
    return True
