"""What the Snakemake rules run. Each job imports what only it needs late.

A design or a tool that fails is a result, not a failed job, so the comparison is always written.
Progress goes to standard output and the job's log to standard error.
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path

from hlsfuse.errors import HlsfuseError
from hlsfuse.flows.outside import returns
from hlsfuse.workflows.designs import build, fill_report
from hlsfuse.workflows.locks import die_with, take_lock
from hlsfuse.workflows.reporting.comparison import Comparison
from hlsfuse.workflows.store import DesignRequest, Store, StudyRequest, load


def transform(store: Store, name: str, variant: str, request_file: str) -> None:
    """Lowers, transforms, proves and emits one variant, and prepares its runs."""
    request = load(DesignRequest, Path(request_file))
    record = build(store, name, variant, request, request.recipe.design)
    is_taken = request.recipe.is_original and len(record.errors) < len(request.tools)
    print(f"{name}/{variant}: {'proved' if record.proved else 'taken as it is' if is_taken else 'failed'}")


def run_plan(store: Store, key: str, round: str, attempt: str = "0") -> None:
    """`attempt` counts the submissions to a cluster, and is 0 on this machine."""
    from hlsfuse.workflows.running.runs import make_run

    # Another config's run, or a node's job that has outlived its run, may be at this very plan.
    with take_lock(store.plan(key).with_name("lock")):
        make_run(store, key, round, on_a_node=attempt != "0", may_grow=0 < int(attempt) < store.attempts())


def report(store: Store, name: str, variant: str, flow: str, request_file: str) -> None:
    result = fill_report(store, name, variant, flow, load(DesignRequest, Path(request_file)))
    folder = store.report(name, variant, flow).parent
    done = "prepared" if returns.is_prepared(folder) and not returns.returned(folder) else "done"
    print(f"{name}/{variant}: {flow} flow {done if result.status == 'ok' else 'failed'}")


def advance(store: Store, name: str, number: str, slots: str, request_file: str) -> None:
    from hlsfuse.workflows.exploration.turns import take_turn

    take_turn(store, name, Path(request_file), int(number), int(slots))


def evaluate(store: Store, task_file: str) -> None:
    from hlsfuse.workflows.exploration.tasks import do_task

    with take_lock(Path(task_file).with_suffix(".lock")):
        do_task(store, Path(task_file))


def compare(store: Store, name: str, request_file: str, sweep_end: str | None = None) -> None:
    from hlsfuse.workflows.running.outputs import write_outputs

    if sweep_end:
        from hlsfuse.workflows.exploration.course import sweep_comparison
        from hlsfuse.workflows.exploration.ledger import SweepRequest

        sweep = load(SweepRequest, Path(request_file))
        comparison = sweep_comparison(store, name, sweep, store.written_rows(name, sweep))
    else:
        request = load(StudyRequest, Path(request_file))
        comparison = Comparison.of(name, request.key, store.written_rows(name, request))
    write_outputs(comparison, store.results / name)


def summarise(store: Store, *files: str) -> int:
    from hlsfuse.workflows.reporting.tables import print_comparisons
    from hlsfuse.workflows.running.outputs import write_summary

    if len(paths := [Path(file) for file in files]) > 1:
        write_summary(paths, store.results)
    return print_comparisons(paths)


_JOBS: list[Callable[..., int | None]] = [transform, run_plan, report, advance, evaluate, compare, summarise]


def run_job(results: str, name: str, *arguments: str) -> int:
    """The exit status."""
    [job] = (each for each in _JOBS if each.__name__ == name)
    die_with(os.getppid())
    try:
        return job(Store(Path(results)), *arguments) or 0
    except (HlsfuseError, OSError) as error:
        for stream in (sys.stdout, sys.stderr):  # a full disk takes no log
            print(f"error: {error}", file=stream)
        return 1
