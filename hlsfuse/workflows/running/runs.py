"""One round of a tool's run, which is never paid for twice."""

import shutil
import sys
import tempfile
from pathlib import Path

from hlsfuse.flows.flow import Plan, find_flow
from hlsfuse.flows.outside.launcher import STAMP
from hlsfuse.flows.reports.folders import find_reports
from hlsfuse.flows.runner import LOG, Outcome, execute, is_full, read_report
from hlsfuse.workflows.designs import copy_run
from hlsfuse.workflows.store import Store, load, save

_KEPT_SUFFIXES = {".log", ".json", ".xml", ".txt", ".rpt"}  # of the files at the top of a run's folder


def make_run(store: Store, key: str, round: str, on_a_node: bool, may_grow: bool) -> None:
    """With `may_grow`, a lack of memory ends the job, and Snakemake submits it again with more."""
    # Snakemake deletes the output of a job whose end it did not see, but not this copy.
    receipt = store.receipt(key, round)
    if receipt.exists():
        return save(load(Outcome, receipt), store.outcome(key, round))
    plan, work = load(Plan, store.plan(key)), store.work(key)
    if plan.limits.scratch or (on_a_node and plan.limits.scratch is None):
        with tempfile.TemporaryDirectory(prefix="hlsfuse-build-", ignore_cleanup_errors=True) as scratch:
            outcome = _run_in(plan, folder := Path(scratch, "work"), may_grow)
            shutil.rmtree(work, ignore_errors=True)
            copy_run(folder, work)
    else:
        outcome = _run_in(plan, work, may_grow)
    print(f"{outcome.error or 'done'}; the tools wrote {work / LOG}", file=sys.stderr)
    if outcome.lacked_memory and may_grow:
        sys.exit(1)
    save(outcome, receipt)
    return save(outcome, store.outcome(key, round))


def _run_in(plan: Plan, folder: Path, may_grow: bool) -> Outcome:
    outcome = execute(plan, folder, retry_for_memory=not may_grow)
    if not outcome.error and read_report(find_flow(str(plan.known.flow)), plan, folder, outcome).error:
        # A missing or cut-off report fails the run too.
        outcome = outcome.model_copy(update={"unreadable": True, "passing": is_full(folder)})
    if plan.limits.keep == "reports":
        _keep_reports(folder)
    return outcome


def _keep_reports(folder: Path) -> None:
    kept = {file.path for file in find_reports(folder)} | set(folder.rglob(STAMP))
    kept |= {path for path in folder.iterdir() if _KEPT_SUFFIXES & set(path.suffixes)}
    kept |= {parent for path in kept for parent in path.parents}
    for path in sorted(set(folder.rglob("*")) - kept):  # a folder comes before what it holds
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
