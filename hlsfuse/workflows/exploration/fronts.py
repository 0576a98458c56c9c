"""Which rows compete, which of them no other beats, and which of those are worth a slower flow."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from hlsfuse.errors import InputError
from hlsfuse.workflows.exploration.expressions import Values, expression
from hlsfuse.workflows.exploration.sweep import CYCLES, FIGURES, Sweep
from hlsfuse.workflows.reporting.comparison import Row
from hlsfuse.workflows.reporting.figures import is_prepared

Score = tuple[float, ...]


def score(row: Row, objectives: Sequence[str]) -> Score | None:
    """Cycles count as time, as points may differ in their clock."""
    values = [getattr(row, name) for name in objectives]
    if row.status != "ok" or None in values:
        return None
    period = row.clock_target_ns or 1
    return tuple(v * period if name in CYCLES else v for name, v in zip(objectives, values, strict=True))


def exclusion(row: Row, sweep: Sweep) -> str | None:
    """Why a row that has not failed cannot be on a front."""
    if is_prepared(row):
        return "not run yet"
    if row.timing_met is False:
        return "misses the clock"
    if row.fits is False:
        return "does not fit the part"
    if unknown := next((name for name in sweep.objectives if getattr(row, name) is None), None):
        return f"{unknown} is unknown"
    values = {name: getattr(row, name) for name in FIGURES if sweep.limits} | (row.point or {})
    for limit in map(expression, sweep.limits):
        if limit.names <= values.keys():  # a written variant has no value in the space
            if unknown := next(
                (name for name in FIGURES if name in limit.names and values[name] is None), None
            ):
                return f"{unknown} is unknown, so `{limit.text}` may not hold"
            try:
                if not limit.value(values):
                    figures = ", ".join(
                        f"{name} is {values[name]:,}" for name in FIGURES if name in limit.names
                    )
                    return f"breaks `{limit.text}`: {figures}"
            except InputError as error:
                return error.cause
    return None


def undominated(scores: Iterable[Score]) -> list[Score]:
    front: list[Score] = []
    for candidate in sorted(set(scores)):  # whatever beats a score comes before it
        if not any(all(a <= b for a, b in zip(kept, candidate, strict=True)) for kept in reversed(front)):
            front.append(candidate)
    return front


def ranked(rows: Sequence[Row], sweep: Sweep, own_workload: Values) -> list[Row]:
    """`own_workload` is that of the written variants, for each dimension that makes another workload."""
    tools = defaultdict[str | None, set[str | None]](set)
    for row in rows:
        tools[row.flow] |= {row.tool} if row.status == "ok" else set()

    def front(row: Row) -> str:
        values = row.point or own_workload
        parts = [f"{name}={values[name] if values[name] is not None else 'default'}" for name in own_workload]
        return "; ".join([str(row.flow), *[str(row.tool)] * (len(tools[row.flow]) > 1), *parts])

    fronts = list(map(front, rows))
    reasons = [exclusion(row, sweep) if row.status == "ok" else None for row in rows]
    scores = [
        None if reason else score(row, sweep.objectives) for row, reason in zip(rows, reasons, strict=True)
    ]
    rivals = defaultdict[str, list[Score]](list)
    for label, own in zip(fronts, scores, strict=True):
        rivals[label] += [own] if own else []
    best = {label: set(undominated(each)) for label, each in rivals.items()}
    return [
        row.model_copy(update={"front": label, "excluded": reason, "pareto": own in best[label]})
        for row, label, reason, own in zip(rows, fronts, reasons, scores, strict=True)
    ]


def best_of(rows: Sequence[Row], objectives: Sequence[str], count: int) -> list[list[Row]]:
    """Of each front that a point is tried on, at most `count` rows. A larger count only adds to them."""
    fronts: dict[str | None, dict[Score, Row]] = {row.front: {} for row in rows if row.point is not None}
    for row in sorted(rows, key=lambda row: row.point is None):  # of equals, the first point
        if row.pareto and row.front in fronts and (own := score(row, objectives)):
            fronts[row.front].setdefault(own, row)
    return [[front[own] for own in _spread(sorted(front), count)] for front in fronts.values()]


def _spread(scores: list[Score], count: int) -> list[Score]:
    """The best in the first objective, and then each time the one that is least like those before."""
    logs = [[math.log1p(value) for value in own] for own in scores]
    spans = [max(column) - min(column) or 1 for column in zip(*logs, strict=True)]
    places = {
        own: [v / span for v, span in zip(log, spans, strict=True)]
        for own, log in zip(scores, logs, strict=True)
    }
    chosen: list[Score] = []
    gaps = dict.fromkeys(scores, math.inf)
    while gaps and len(chosen) < count:
        chosen.append(last := max(gaps, key=gaps.__getitem__))
        gaps = {
            own: min(gap, math.dist(places[own], places[last])) for own, gap in gaps.items() if own != last
        }
    return chosen
