"""One round of an adaptive search.

Optuna's TPE suggests points, and the fronts' neighbours and some random points join them. A model of the
results so far takes those that promise to move a front the most. A round depends only on the seed and those
results.
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution

from hlsfuse.workflows.exploration.fronts import Score, undominated
from hlsfuse.workflows.exploration.search import FIRST_ROUND, TooSparse, shuffled
from hlsfuse.workflows.exploration.space import Point, Space
from hlsfuse.workflows.exploration.surrogate import Array, distances, is_ordered, predict

_LEAST_ROUND, _GROWTH = 6, 6  # later rounds add a sixth of what has been tried
_SUGGESTIONS, _NEIGHBOURS, _STRANGERS = 12, 600, 300  # the candidates of a round, at the least
_MOST_MODELLED = 120  # trials; the model's cost grows with the cube
_DRAWS = 48


@dataclass(frozen=True)
class Trial:
    point: Point
    score: Score | None  # None: it is illegal, or it failed
    is_feasible: bool


def next_round(space: Space, seed: int, trials: Sequence[Trial]) -> Iterator[Point]:
    """Points that are new, the most promising first. There are none only if the space is used up."""
    tried = {trial.point for trial in trials}
    untried = (point for point in shuffled(space, seed) if point not in tried)
    size = max(_LEAST_ROUND, len(trials) // _GROWTH) if trials else FIRST_ROUND
    if not (leaders := _leaders(space, trials)):
        yield from islice(untried, size)
        return
    generator = random.Random(f"{seed} {len(trials)}")
    others = [trial for trial in reversed(trials) if trial not in leaders]
    modelled = [*generator.sample(leaders, min(len(leaders), _MOST_MODELLED // 2)), *others][:_MOST_MODELLED]
    found = [*_suggested(space, modelled, generator), *_neighbours(space, leaders, generator)]
    found = [point for point in found if point not in tried and space.allows(point)]
    with suppress(TooSparse):
        found += islice(untried, max(_STRANGERS, 2 * size))
    if candidates := list(dict.fromkeys(found)):
        yield from islice(_by_promise(space, modelled, leaders, candidates, generator), size)


def _leaders(space: Space, trials: Sequence[Trial]) -> list[Trial]:
    """One for each place on each workload's front."""
    rivals = defaultdict[Point, dict[Score, Trial]](dict)
    for trial in trials:
        if trial.score and trial.is_feasible:
            rivals[space.workload(trial.point)].setdefault(trial.score, trial)
    return [each[score] for each in rivals.values() for score in undominated(each)]


def _suggested(space: Space, trials: Sequence[Trial], generator: random.Random) -> Iterator[Point]:
    kinds: dict[str, BaseDistribution] = {
        each.name: IntDistribution(0, each.length - 1)
        if is_ordered(each)
        else CategoricalDistribution(range(each.length))
        for each in space.dimensions
    }
    least: dict[Point, Array] = {}  # so that a small workload does not outshine a large one
    for trial in (trial for trial in trials if trial.score):
        own = np.log1p(trial.score or ())
        least[space.workload(trial.point)] = np.minimum(own, least.get(space.workload(trial.point), own))
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(
        seed=generator.getrandbits(32), multivariate=True, n_startup_trials=1
    )
    study = optuna.create_study(sampler=sampler, directions=["minimize"] * len(trials[0].score or ()))
    for trial in trials:
        values = np.log1p(trial.score) - least[space.workload(trial.point)] if trial.score else None
        study.add_trial(
            optuna.trial.create_trial(
                params=dict(zip(kinds, trial.point, strict=True)),
                distributions=kinds,
                values=[0.0] * len(study.directions) if values is None else values.tolist(),
                constraints={"feasible": (not trial.is_feasible) + (values is None)},
            )
        )
    for _ in range(_SUGGESTIONS):
        yield tuple(map(study.ask(kinds).params.__getitem__, kinds))


def _neighbours(space: Space, leaders: Sequence[Trial], generator: random.Random) -> Iterator[Point]:
    """A leader with one or two places changed: to the next one, to any, or to another leader's."""
    for _ in range(_NEIGHBOURS):
        point = list(generator.choice(leaders).point)
        for axis in generator.choices(range(len(point)), k=generator.choice((1, 2))):
            length = space.dimensions[axis].length
            beside = min(max(point[axis] + generator.choice((-1, 1)), 0), length - 1)
            point[axis] = generator.choice(
                (beside, generator.randrange(length), generator.choice(leaders).point[axis])
            )
        yield tuple(point)


def _by_promise(
    space: Space,
    trials: Sequence[Trial],
    leaders: Sequence[Trial],
    candidates: list[Point],
    generator: random.Random,
) -> Iterator[Point]:
    """By how far each is expected to lie beyond its front, with those before it counted as on that front."""
    points = [trial.point for trial in trials]
    known, asked = distances(space, points, points), distances(space, candidates, points)
    chance = (
        np.clip(predict(known, np.array([trial.is_feasible for trial in trials], float), asked)[0], 0.02, 1)
        ** 2
    )
    scored = [index for index, trial in enumerate(trials) if trial.score]
    logs = np.log1p([trials[index].score or () for index in scored])
    spans = np.maximum(np.ptp(logs, axis=0), 1e-3)
    known, asked = known[:, scored][:, :, scored], asked[:, :, scored]
    means, deviations = np.transpose(
        [predict(known, column, asked) for column in (logs / spans).T], (1, 2, 0)
    )
    noise = np.random.default_rng(generator.getrandbits(32)).standard_normal((_DRAWS, 1, len(spans)))
    draws = means + deviations * noise  # by draw, candidate and objective
    margins = np.ones(draws.shape[:2])
    workloads = [space.workload(point) for point in candidates]
    members = {workload: np.array([each == workload for each in workloads]) for workload in set(workloads)}

    def count_in(point: Point, place: Array) -> None:
        if (own := members.get(space.workload(point))) is not None:
            margins[:, own] = np.minimum(margins[:, own], (place - draws[:, own]).max(axis=2))

    for leader in leaders:
        count_in(leader.point, np.log1p(leader.score or ()) / spans)
    is_open = np.ones(len(candidates), bool)
    for _ in candidates:
        promise = np.maximum(margins, 0).mean(axis=0) * chance + 1e-6 * margins.mean(axis=0)
        best = int(np.argmax(np.where(is_open, promise, -np.inf)))
        is_open[best] = False
        yield candidates[best]
        count_in(candidates[best], draws[:, best : best + 1])
