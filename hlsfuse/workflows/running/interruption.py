"""The comparison of a run that was stopped: rows that it did not finish are failed, not an earlier run's."""

from contextlib import suppress

from hlsfuse.flows.report import Report
from hlsfuse.flows.runner import LOG
from hlsfuse.workflows.exploration.course import sweep_comparison
from hlsfuse.workflows.reporting.comparison import Comparison, Row
from hlsfuse.workflows.running.batch import Batch
from hlsfuse.workflows.running.outputs import write_outputs
from hlsfuse.workflows.store import INTERRUPTED, DesignRecord, load


def record_interruption(batch: Batch) -> None:
    for name, study in batch.studies.items():
        rows = [
            _row(batch, name, v, flow)
            for flow in study.flows
            for v in study.variants
            if flow in study.flows_of(v)
        ]
        driver = batch.sweeps.get(name)
        is_whole = all(row.error != INTERRUPTED for row in rows) and (not driver or driver.is_over())
        if not is_whole or not batch.is_compared(name):
            comparison = (
                sweep_comparison(batch.store, name, driver.request, rows)
                if driver
                else Comparison.of(name, batch.key(name), rows)
            )
            write_outputs(comparison, batch.store.results / name, with_points=is_whole)


def _row(batch: Batch, name: str, variant: str, flow: str) -> Row:
    store, record = batch.store, batch.record(name, variant)
    file, log = store.report(name, variant, flow), store.private(name, variant) / "transform.log"
    if record:
        with suppress(OSError, ValueError):
            if file.stat().st_mtime >= store.design(name, variant).stat().st_mtime:
                return record.row(variant, load(Report, file))
        if flow in record.runs and (store.work(record.runs[flow]) / LOG).exists():
            log = store.work(record.runs[flow]) / LOG
    file.unlink(missing_ok=True)  # so the next run makes it, and the comparison after it
    recipe = batch.studies[name].variants[variant]
    known = Report(flow=flow, part=recipe.part, clock_target_ns=recipe.clock_ns)
    report = known.failed(INTERRUPTED).updated(log=str(log) if log.exists() else None)
    return (record or DesignRecord(request="")).row(variant, report)
