"""A variant's folder: first its sources and the plans of its runs, then each flow's report."""

import shutil
import sys
import traceback
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

from hlsfuse.errors import HlsfuseError
from hlsfuse.flows.flow import OUTSIDE_FLOWS, Limits, Plan, Tool, find_flow
from hlsfuse.flows.outside import returns
from hlsfuse.flows.report import Report
from hlsfuse.flows.runner import LOG, Outcome, read_report, write_files
from hlsfuse.hardware.parts import Target
from hlsfuse.ir.steps import Design
from hlsfuse.workflows.files import replace_file, require_unchanged
from hlsfuse.workflows.pasteable import pasteable, variant_keys
from hlsfuse.workflows.reporting.figures import PREPARED
from hlsfuse.workflows.store import (
    CSIM,
    EXPLANATION,
    SCHEDULE,
    SOURCES,
    DesignRecord,
    DesignRequest,
    Facts,
    Store,
    load,
    save,
)


def facts_of(design: Design) -> Facts:
    from hlsfuse.explanation import explain_data

    data = explain_data(design)
    return Facts.model_validate({key: data[key] for key in Facts.model_fields})


def build(
    store: Store,
    name: str,
    variant: str,
    request: DesignRequest,
    make: Callable[[], Design],
    publish: bool = True,
) -> DesignRecord:
    """Emits the design that `make` gives, and prepares its runs. The record is written last."""
    from hlsfuse.backends.cpp import published_files
    from hlsfuse.explanation import explain_text
    from hlsfuse.workflows.page.anatomy import ANATOMY, page_files

    record, recipe = DesignRecord(request=request.key), request.recipe
    plan_of: Callable[[str, Tool], Plan]
    try:
        if recipe.is_original:
            from hlsfuse.workflows.originals import prepare_original, published, read_original

            original = read_original(recipe)
            files, plan_of = published(original, recipe), partial(prepare_original, original, recipe)
        else:
            design = make()
            facts = facts_of(design)
            config = pasteable(variant, variant_keys(recipe), facts.schedule)
            record = DesignRecord(request=request.key, proved=True, config=config, **dict(facts))
            files = published_files(design) | {EXPLANATION: explain_text(design)} | page_files(design)
            files |= {SCHEDULE: config} if facts.schedule else {}
            plan_of = partial(_plan, design, recipe.target)
    except Exception as error:
        cause = cause_of(error)
        record.errors.update(dict.fromkeys(request.tools, cause))
        files = dict.fromkeys(SOURCES, f'#error "This design failed: see {EXPLANATION}."\n')
        files[EXPLANATION] = f"This design failed.\n{cause}\n"
    else:
        for flow in request.tools:
            _prepare(store, name, variant, flow, request, plan_of, record)
    require_unchanged(request.files)
    if publish:
        (folder := store.variant(name, variant)).mkdir(parents=True, exist_ok=True)
        for file in {ANATOMY, SCHEDULE} - files.keys():
            (folder / file).unlink(missing_ok=True)
        for file, text in files.items():
            replace_file(folder / file, text.encode())
    save(record, store.design(name, variant))
    return record


def _plan(design: Design, target: Target, flow: str, tool: Tool) -> Plan:
    return find_flow(flow, tool).prepare(design, target)


def _prepare(
    store: Store,
    name: str,
    variant: str,
    flow: str,
    request: DesignRequest,
    plan_of: Callable[[str, Tool], Plan],
    record: DesignRecord,
) -> None:
    tool = request.tools[flow]
    try:
        plan = plan_of(flow, tool)
    except Exception as error:
        record.errors[flow] = cause_of(error)
        return
    plan = plan.model_copy(update={"limits": Limits.model_validate(dict(plan.limits) | tool.limits)})
    save(plan, store.own_plan(name, variant, flow))
    is_back = flow in request.returned and returns.was_run_on(plan, store.report(name, variant, flow).parent)
    if is_back or (request.prepare_only and flow in OUTSIDE_FLOWS):
        record.elsewhere.append(flow)
    elif plan.commands:
        key = record.runs[flow] = plan.key
        save(plan, store.plan(key))


def fill_report(store: Store, name: str, variant: str, flow: str, request: DesignRequest) -> Report:
    """Fills the variant's folder for this flow from the run, which other variants may share."""
    record, output = load(DesignRecord, store.design(name, variant)), store.report(name, variant, flow)
    folder = output.parent
    plan = None if flow in record.errors else load(Plan, store.own_plan(name, variant, flow))
    is_back = (
        plan and flow in record.elsewhere and returns.returned(folder) and returns.was_run_on(plan, folder)
    )
    notes = [] if is_back else empty_folder(folder)
    if not plan:
        shutil.copyfile(store.private(name, variant) / "transform.log", folder / LOG)
        result = Report(flow=flow, tool=request.tools[flow].version, log=str(folder / LOG))
        result = result.updated(part=request.recipe.part, clock_target_ns=request.recipe.clock_ns)
        result = result.failed(record.errors[flow])
    elif is_back:
        result = read_report(find_flow(flow), plan, folder, Outcome())
        result = result.updated(log=result.log if (folder / LOG).exists() else str(folder))
    elif flow in record.elsewhere:
        returns.write_prepared(plan, folder)
        result = plan.known.updated(loops=None)
        notes.append(f"{PREPARED}: see {folder / returns.NOTE}")
    elif not plan.commands:
        result = plan.known
    else:
        copy_run(store.work(record.runs[flow]), folder)
        write_files(plan, folder)
        result = read_report(find_flow(flow), plan, folder, load(Outcome, store.outcome(record.runs[flow])))

    # Figures count only for a design whose C++ is right too.
    error, passed = record.errors.get(CSIM), None
    if CSIM in record.runs:
        shutil.copyfile(store.work(record.runs[CSIM]) / LOG, folder / "csim.log")
        error = load(Outcome, store.outcome(record.runs[CSIM])).error
        passed = error is None
    if CSIM in request.tools and CSIM not in record.errors:
        notes += load(Plan, store.own_plan(name, variant, CSIM)).known.warnings
    if error and result.status == "ok":
        log = folder / "csim.log" if CSIM in record.runs else store.private(name, variant) / "transform.log"
        result = result.failed(error).updated(log=str(log))
    if request.recipe.bench and passed is not None:
        from hlsfuse.flows.csim import bench_verdict

        result = result.updated(testbench_passed=bench_verdict(error) and bench_verdict(result.error))
    save(result := result.updated(csim_passed=passed, warnings=[*result.warnings, *notes]), output)
    return result


def copy_run(source: Path, target: Path) -> None:
    def special(folder: str, names: list[str]) -> list[str]:
        """A simulator may leave a socket or a pipe, which cannot be copied."""
        return [name for name in names if Path(folder, name).is_socket() or Path(folder, name).is_fifo()]

    shutil.copytree(source, target, True, special, dirs_exist_ok=True)


def empty_folder(folder: Path) -> list[str]:
    """Reports from another machine cannot be made again here, so they are set aside, with a note."""
    notes = []
    if returns.returned(folder):
        aside = next(path for n in count(1) if not (path := folder.with_name(f"{folder.name}.{n}")).exists())
        folder.rename(aside)
        notes.append(f"the reports that were brought back are not of this run, and are moved to {aside}")
    elif folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return notes


def cause_of(error: Exception) -> str:
    """For a row. A fault of the machine is no result, and ends the job."""
    if isinstance(error, OSError | MemoryError):
        raise error
    if isinstance(error, HlsfuseError):
        print(error, file=sys.stderr)
        return str(error)
    traceback.print_exception(error)
    return f"a bug in hlsfuse ({type(error).__name__}: {error}); the log has the traceback"
