"""Compares `flow: estimate` with Vitis's own reports, and fits the prices of its logic.

    python -m benchmarks.estimator FOLDER [--fitted NAME,NAME] [--unsafe-math] [--fit | --held-out]

FOLDER holds Vitis projects at any depth, each beside or below its C++ file. A design's kernel is that file's
name. Those that contain one of the `--fitted` names are the ones that `--fit` uses; the rest are held out.
"""

import argparse
import resource
import statistics
import time
from collections.abc import Iterator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hlsfuse.compiler import compile_kernel
from hlsfuse.errors import HlsfuseError
from hlsfuse.estimate.design import Estimate, estimate
from hlsfuse.estimate.technology import Vitis
from hlsfuse.flows.estimate import EstimateFlow
from hlsfuse.flows.flow import Tool
from hlsfuse.flows.report import Report
from hlsfuse.flows.reports import read_reports
from hlsfuse.frontends import read_kernel
from hlsfuse.hardware.parts import Target, find_part
from hlsfuse.ir.steps import Design

FIGURES = ("latency_max", "dsp", "lut", "ff", "bram_18k", "uram")
# The LUTs and flip-flops of each kind of logic, as the tables of a report list them. A fit starts here.
LISTED = {
    "pipelines": (60.0, 10.0),
    "counter bits": (6.0, 2.0),
    "logic": (1.0, 0.0),
    "bank choice bits": (0.17, 0.0),
    "shared operand bits": (0.17, 0.0),
    "shared port bits": (0.17, 0.0),
    "stream ends": (9.0, 0.0),
    "registered bits": (0.0, 1.0),
    "delayed bits": (0.0, 1.0),
    "shift register bits": (1.0, 2.0),
    "variable bits": (0.3, 1.0),
}
PULL = 0.02  # towards LISTED, which keeps the prices of rare kinds from running wild
MOST_CPU_SECONDS = 30  # to read, prove and estimate one design

Guess = tuple[Report | None, Estimate | None, str]


@dataclass(frozen=True)
class Pair:
    name: str
    source: Path
    report: Report  # its latency is the co-simulation's, or None

    @property
    def target(self) -> Target:
        assert self.report.part and self.report.clock_target_ns
        return Target(find_part(self.report.part), self.report.clock_target_ns)

    def design(self) -> Design:
        return compile_kernel(read_kernel(self.source, self.report.top), "none", target=self.target)


def pairs(folder: Path) -> Iterator[Pair]:
    for summary in sorted(folder.rglob("syn/report/csynth.rpt")):
        top, solution = read_reports(summary).top, summary.parents[2]
        report = read_reports(summary.with_name(f"{top}_csynth.rpt"))
        simulation = solution / "sim" / "report" / f"{top}_cosim.rpt"
        cycles = read_reports(simulation).latency_max if simulation.exists() else None
        home = solution.parents[1]
        source = next(path for path in sorted(home.rglob("*.cpp")) if not path.stem.endswith("_tb"))
        yield Pair(str(home.relative_to(folder)), source, report.updated(latency_max=cycles))


def guessed(pair: Pair, unsafe_math: bool, with_parts: bool) -> Guess:
    """The flow's report, the parts that a fit needs, and a note."""
    deadline = round(time.process_time()) + MOST_CPU_SECONDS
    resource.setrlimit(resource.RLIMIT_CPU, (deadline, resource.getrlimit(resource.RLIMIT_CPU)[1]))
    try:
        design, started = pair.design(), time.process_time()
        guess = EstimateFlow(Tool(unsafe_math=unsafe_math)).prepare(design, pair.target).known
    except HlsfuseError as error:
        return None, None, f"not read: {error.cause}"
    note = f"{time.process_time() - started:.3f} CPU s"
    vitis = Vitis(pair.target.part, pair.target.clock_ns, unsafe_math=unsafe_math)
    return guess, estimate(design.program, vitis, {}) if with_parts else None, note


def guesses(pairs: list[Pair], unsafe_math: bool, with_parts: bool) -> Iterator[Guess]:
    """In a process that its CPU limit can end, as no signal stops a call into isl."""
    worker = ProcessPoolExecutor(1)
    known: dict[tuple[bytes, Target], Guess] = {}
    for pair in pairs:
        if (key := (pair.source.read_bytes(), pair.target)) not in known:
            try:
                known[key] = worker.submit(guessed, pair, unsafe_math, with_parts).result()
            except BrokenProcessPool:
                known[key] = None, None, f"not read in {MOST_CPU_SECONDS} CPU s"
                worker = ProcessPoolExecutor(1)
        yield known[key]
    worker.shutdown()


def errors(truth: Report, guess: Report | None) -> dict[str, float]:
    """A design that can't be read is wrong by 100%, and so is a figure above a true zero."""
    known = {key: value for key in FIGURES if (value := getattr(truth, key)) is not None}
    figures = {key: guess and getattr(guess, key) for key in known}
    return {
        key: 1 if figures[key] is None else (figures[key] - true) / true if true else float(figures[key] > 0)
        for key, true in known.items()
    }


def summarise(title: str, found: list[tuple[Pair, dict[str, float]]]) -> None:
    print(f"\n{title}: {len(found)} designs")
    for key in FIGURES:
        if rows := sorted((abs(own[key]), own[key], pair.name) for pair, own in found if key in own):
            sizes = [size for size, _, _ in rows]
            using = [abs(own[key]) for pair, own in found if getattr(pair.report, key)] or [0]
            worst = ", ".join(f"{error:+.0%} {name}" for _, error, name in rows[:-4:-1])
            print(
                f"  {key:12} median {statistics.median(sizes):6.2%},"
                f" where not 0 {statistics.median(using):6.2%},"
                f" 90th percentile {sizes[len(sizes) * 9 // 10]:6.1%}; worst {worst}"
            )


def fit(found: list[tuple[Report, Estimate]]) -> None:
    """Least squares of the relative errors, reweighted so that the worst designs don't decide."""
    for column, cell in enumerate(("lut", "ff")):
        kinds = [kind for kind, price in LISTED.items() if price[column]]
        start = np.array([LISTED[kind][column] for kind in kinds])
        shares = (
            np.array([[made.amounts[k] / getattr(true, cell) for k in kinds] for true, made in found]) * start
        )
        rest = np.array([1 - getattr(made.listed, cell) / getattr(true, cell) for true, made in found])
        factors = np.ones(len(kinds))
        for _ in range(20):
            weighted = shares.T / np.maximum(abs(shares @ factors - rest), 0.03) * 0.03
            factors = np.linalg.solve(weighted @ shares + PULL * np.eye(len(kinds)), weighted @ rest + PULL)
        print(
            cell, {kind: round(float(price), 2) for kind, price in zip(kinds, factors * start, strict=True)}
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--fitted", type=lambda text: text.split(","), default=[])
    parser.add_argument("--unsafe-math", action="store_true", help="Vitis ran with unsafe math optimisations")
    parser.add_argument("--fit", action="store_true", help="print new prices, and read no held-out design")
    parser.add_argument("--held-out", action="store_true", help="read only the held-out designs")
    options = parser.parse_args()
    results: dict[bool, list[tuple[Pair, dict[str, float]]]] = {True: [], False: []}
    estimates = []
    found = {pair.name: pair for pair in pairs(options.folder)}
    fitted = {key for key, pair in found.items() if any(name in pair.source.stem for name in options.fitted)}
    left_out = fitted if options.held_out else found.keys() - fitted if options.fit else set()
    chosen = [pair for key, pair in found.items() if key not in left_out]
    made = guesses(chosen, options.unsafe_math, options.fit)
    for pair, (guess, parts, note) in zip(chosen, made, strict=True):
        estimates += [(pair.report, parts)] if parts else []
        results[pair.name in fitted].append((pair, own := errors(pair.report, guess)))
        print(pair.name, *(f"{key} {error:+.1%}" for key, error in own.items()), note, sep="; ", flush=True)
    summarise("Fitted", results[True])
    if options.fit:
        fit(estimates)
    else:
        summarise("Held out", results[False])


if __name__ == "__main__":
    main()
