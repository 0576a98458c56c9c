"""How much of a space's true front adaptive and random search find with a tenth of its points.

    python -m benchmarks.search [RESULTS]

Each space is estimated whole, once, and every search then reads those rows. The hypervolume is that of the
objectives scaled to 0 at the true front's best and 1 at its worst, up to the reference point 1.1.
"""

import statistics
import subprocess
import sys
from itertools import islice
from pathlib import Path

from hlsfuse.workflows.config import load_study
from hlsfuse.workflows.exploration.adaptive import Trial, next_round
from hlsfuse.workflows.exploration.fronts import score, undominated
from hlsfuse.workflows.exploration.search import grid, shuffled
from hlsfuse.workflows.exploration.space import point_name
from hlsfuse.workflows.reporting.records import read_comparison

CONFIGS = sorted(Path(__file__).with_name("spaces").glob("search_*.yaml"))
SEEDS = range(10)
REFERENCE = 1.1


def hypervolume(points):
    """By slices along the first objective."""
    points = undominated(point for point in points if max(point) < REFERENCE)
    if not points or len(points[0]) == 1:
        return REFERENCE - points[0][0] if points else 0
    ends = [point[0] for point in points[1:]] + [REFERENCE]
    return sum(
        (end - points[count][0]) * hypervolume([point[1:] for point in points[: count + 1]])
        for count, end in enumerate(ends)
    )


def adaptive(space, seed, truth, budget):
    trials = []
    while len(trials) < budget:
        trials += [truth[point] for point in islice(next_round(space, seed, trials), budget - len(trials))]
    return trials


def at_random(space, seed, truth, budget):
    return [truth[point] for point in islice(shuffled(space, seed), budget)]


def compare(config, results):
    study = load_study(config)
    space, objectives = study.sweep.space, study.sweep.objectives
    rows = {row.variant: row for row in read_comparison(results / study.name / "compare.json").rows}
    truth = {}
    for point in grid(space):
        row = rows[point_name(space.values(point))]
        truth[point] = Trial(point, score(row, objectives), row.status == "ok" and not row.excluded)
    front = undominated(trial.score for trial in truth.values() if trial.is_feasible)
    ends = [(min(column), max(column)) for column in zip(*front, strict=True)]

    def volume(scores):
        return hypervolume(
            [
                tuple((v - low) / (high - low or 1) for v, (low, high) in zip(s, ends, strict=True))
                for s in scores
            ]
        )

    cells = []
    for search in (adaptive, at_random):
        found = (search(space, seed, truth, len(truth) // 10) for seed in SEEDS)
        shares = [volume(t.score for t in trials if t.is_feasible) / volume(front) for trials in found]
        cells.append(f"{statistics.median(shares):.1%} ({min(shares):.1%} to {max(shares):.1%})")
    print(
        f"| {study.name} | {len(truth)} | {len(front)} | {len(truth) // 10} | {' | '.join(cells)} |",
        flush=True,
    )


if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "results")
    command = [sys.executable, "-m", "hlsfuse", "run", *CONFIGS, "--results", folder]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    print("| Space | Points | On the front | Tried | Adaptive: median (range) | Random |")
    print("|---|--:|--:|--:|--:|--:|")
    for each in CONFIGS:
        compare(each, folder)
