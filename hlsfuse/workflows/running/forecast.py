"""How many syntheses a run would start. It transforms the new designs in memory, and writes no file."""

import io
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import redirect_stderr, suppress
from dataclasses import dataclass, field, replace

from hlsfuse.errors import InputError
from hlsfuse.flows.flow import OUTSIDE_FLOWS, Tool, find_flow
from hlsfuse.workflows.exploration.course import Course, with_space
from hlsfuse.workflows.exploration.driver import Driver
from hlsfuse.workflows.exploration.ledger import Item, Ledger
from hlsfuse.workflows.exploration.screening import Screener, refused
from hlsfuse.workflows.locks import OutOfTime, time_limit
from hlsfuse.workflows.recipe import Recipe
from hlsfuse.workflows.reporting.comparison import Row
from hlsfuse.workflows.running.batch import Batch
from hlsfuse.workflows.store import CSIM, ESTIMATE, DesignRecord

_SECONDS = 60  # for each config; what is left then is bounded, not counted


@dataclass
class _Count:
    runs: set[str] = field(default_factory=set)
    unknown: int = 0  # the most that there may be besides
    points: str = ""

    def add(self, record: DesignRecord) -> None:
        self.runs |= {key for flow, key in record.runs.items() if flow != CSIM}


def forecast(batch: Batch) -> Iterator[str]:
    whole = _Count()
    for name in batch.studies:
        with redirect_stderr(io.StringIO()):  # the causes of failed designs are for the run to give
            count = _count(batch, name)
        whole.runs |= count.runs
        whole.unknown += count.unknown
        yield f"{name}: {count.points}{_sentence(batch, count)}"
    if len(batch.studies) > 1:
        yield f"In all: {_sentence(batch, whole)}"


def _sentence(batch: Batch, count: _Count) -> str:
    new = sum(not batch.rounds.outcome(key).exists() for key in count.runs)
    most = new + count.unknown
    figure = f"at most {most:,}" if count.unknown else f"{most:,}"
    return f"{figure} new {'synthesis' if most == 1 else 'syntheses'}, {len(count.runs) - new:,} stored"


def _count(batch: Batch, name: str) -> _Count:
    study, count = batch.studies[name], _Count()
    slow = [flow for flow in study.flows if flow != ESTIMATE and not batch.is_only_prepared(flow)]
    screener, waiting = (
        Screener(batch.requests[name].tools.get(ESTIMATE) if ESTIMATE in study.flows else None),
        [],
    )
    for variant, recipe in study.variants.items():
        if record := batch.record(name, variant):
            count.add(record)
        elif slow:
            waiting.append(recipe)
    count.unknown = len(waiting) * len(slow)
    originals = sum(recipe.is_original for recipe in waiting)
    count.unknown -= originals * len(set(slow) - set(OUTSIDE_FLOWS))
    with suppress(OutOfTime), time_limit(_SECONDS):
        for recipe in (recipe for recipe in waiting if not recipe.is_original):
            count.runs |= _runs(screener, recipe, {flow: batch.requests[name].tools[flow] for flow in slow})
            count.unknown -= len(slow)
    if driver := batch.sweeps.get(name):
        _count_sweep(batch, driver, screener, slow, count)
    return count


def _count_sweep(batch: Batch, driver: Driver, screener: Screener, slow: list[str], count: _Count) -> None:
    request, last = driver.request, driver.turn()
    sweep = last.sweep if last else with_space(request)
    course = Course(ledger := Ledger(batch.store, driver.name, request, sweep, writes=False), last)
    course.search()
    unplaced = course.planned - len(course.entries)  # an adaptive search has yet to choose them
    new = [entry for entry in course.entries if not entry.fault and not ledger.journal.get(entry.item.key)]
    most = "at most " * bool(unplaced)
    count.points = f"{most}{len(new) + unplaced:,} new of {course.planned:,} points; "
    confirm = None if not sweep.confirm or batch.is_only_prepared(sweep.confirm.flow) else sweep.confirm
    fronts = math.prod(each.length for each in ledger.space.dimensions if each.is_workload)
    confirmations = min(confirm.best * fronts, course.planned + len(request.variants)) if confirm else 0
    count.unknown += course.planned * len(slow) + confirmations

    def add(item: Item, flows: Iterable[str]) -> None:
        store = replace(batch.store, section=str(item.section))
        with suppress(InputError):
            wanted = request.design_request(store, driver.name, item)
            if record := ledger.record(item, wanted):
                count.add(record)
            else:
                count.runs |= _runs(screener, wanted.recipe, {flow: request.tools[flow] for flow in flows})

    with suppress(OutOfTime), time_limit(_SECONDS):
        for entry in course.entries if slow else ():
            if not ((known := entry.fault or ledger.journal.get(entry.item.key)) and known.error):
                add(entry.within("points"), slow)
            count.unknown -= len(slow)
        if confirm and not unplaced and (written := _written_rows(batch, driver, screener)):
            for entry in () if request.slow_flows else new:
                try:
                    ledger.journal.note(entry.item.key, screener.screen(request.recipe(entry.item))[0])
                except InputError as error:
                    ledger.journal.note(entry.item.key, refused(error))
            course.rows = list(map(ledger.rows, course.entries))
            if all(course.rows):
                for entry, _ in course.to_confirm(written):
                    add(entry.within("confirmed"), [confirm.flow])
                count.unknown -= confirmations


def _written_rows(batch: Batch, driver: Driver, screener: Screener) -> list[Row]:
    """They compete for the confirmations. Empty if a synthesis would have to give them."""
    request = driver.request
    if all(batch.record(driver.name, variant) for variant in request.variants):
        with suppress(OSError, ValueError):
            return batch.store.written_rows(driver.name, request)
    if request.slow_flows:
        return []
    found = {variant: screener.screen(recipe)[0] for variant, recipe in request.recipes.items()}
    return [each.row(variant, each.report) for variant, each in found.items() if each.report]


def _runs(screener: Screener, recipe: Recipe, tools: Mapping[str, Tool]) -> set[str]:
    """A design that fails has none."""
    keys = set()
    with suppress(Exception):
        design = screener.design(recipe)
        for flow, tool in tools.items():
            with suppress(Exception):
                keys.add(find_flow(flow, tool).prepare(design, recipe.target).key)
    return keys
