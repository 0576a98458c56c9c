"""One Report from the files of one run: simulated cycles and placed cells replace the estimates."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from hlsfuse.errors import InputError, Position
from hlsfuse.flows.report import CELLS, MEASURED, LoopReport, Report
from hlsfuse.flows.reports.files import ReportFile, recognise
from hlsfuse.flows.reports.implementation import STAGES
from hlsfuse.flows.reports.verdicts import judged

_SUFFIXES = (".xml", ".rpt", ".log", ".txt", ".out")
_MAX_FILES = 100_000
_IDENTITY = ("flow", "tool", "top", "part", "clock_target_ns")
_EXPECTED = "name a report or log of Vitis HLS, Vivado HLS or Bambu, saved as UTF-8, or the folder of one run"


def read_reports(path: Path) -> Report:
    """What a report file says, or all that the reports of one run in a folder say."""
    if path.is_dir():
        if not (files := find_reports(path)):
            raise InputError("this folder holds no report", Position(str(path)), _EXPECTED)
        return judged(combined(files))
    if not path.is_file():
        raise InputError("there is no such file or folder", Position(str(path)), _EXPECTED)
    if not (file := recognise(path)):
        cause = "this is no report that hlsfuse knows" if path.stat().st_size else "this file is empty"
        raise InputError(cause, Position(str(path)), _EXPECTED)
    return judged(_with_its_run(file) if file.kind == "bambu_xml" else file.read())


def find_reports(folder: Path) -> list[ReportFile]:
    """Hidden folders are left out: AMD's tools keep working copies in them."""
    paths, seen = [], 0
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        paths += [Path(parent, name) for name in names if name.lower().endswith(_SUFFIXES)]
        if (seen := seen + len(names) + 1) > _MAX_FILES:
            raise InputError(f"this folder holds over {_MAX_FILES:,} files", Position(str(folder)), _EXPECTED)
    return [file for path in sorted(paths) if path.is_file() and (file := recognise(path))]


def combined(files: Sequence[ReportFile]) -> Report:
    """`judged` is still to be called on it."""
    estimates = _of(files, "synthesis_xml", "synthesis_text") or _of(files, "summary")
    bambu = _of(files, "bambu_xml", "bambu_times", "bambu_log")
    runs = {file.path.parent for file in (*estimates, *bambu)}
    if len(runs) > 1:
        raise _ambiguous(runs)
    if estimates and bambu:
        raise _ambiguous([estimates[0].path, bambu[0].path])
    return _bambu_run(bambu) if bambu else _amd_run(files)


def _amd_run(files: Sequence[ReportFile]) -> Report:
    modules = {file: file.read() for file in _of(files, "synthesis_xml", "synthesis_text")}
    summaries = [file.read() for file in _of(files, "summary")]
    report = _top(modules) if modules else _only(_of(files, "summary")) or Report()

    # A solution's own log collects every run that there ever was, so its errors may be long mended.
    logs = {file: file.read() for file in _of(files, "log")}
    current = [log for file, log in logs.items() if file.path.stem != file.path.parent.name]
    if report.tool is None:
        for log in current or logs.values():
            report = _overlaid(report, log)
    loops = _merged_loops([report, *modules.values(), *summaries], logs.values())
    report = report.updated(loops=loops if loops or modules else None)
    for log in current:
        verdicts = log.model_dump(include={"status", "error", "csim_passed", "cosim_passed", "warnings"})
        report = _overlaid(report, Report(**verdicts))

    simulations = _of(files, "cosimulation")
    own = [file for file in simulations if file.path.name == f"{report.top}_cosim.rpt"]
    named = [file for file in simulations if file.path.name != "_cosim.rpt"]  # a leftover that says Fail
    if simulation := _only(own or named or simulations):
        if not simulation.interval_max:  # older releases say 0 where there was only one call
            simulation = simulation.updated(interval_min=None, interval_max=None)
        report = _overlaid(report, simulation)
    exports = [file.read() for file in _of(files, "vivado_text", "vivado_xml")]
    if exports:
        export = max(exports, key=lambda export: STAGES.index(str(export.details["vivado_stage"])))
        report = _overlaid(report, export)
        top = next(filter(None, (each.top for each in (report, *exports))), None)
        report = report.updated(top=top, details=report.details | {"clock_uncertainty_ns": None})
    return report


def _top(modules: dict[ReportFile, Report]) -> Report:
    """The top module's estimate. XML comes first, as the text of some releases is a cycle off."""
    by_name: dict[str, ReportFile] = {}
    for file, report in modules.items():
        first = modules[by_name.setdefault(_plain(report.top), file)]
        if (first.lut, first.ff, first.latency_max) != (report.lut, report.ff, report.latency_max):
            raise _ambiguous([by_name[_plain(report.top)].path, file.path])
    if whole := next((file for file in modules if file.path.name == "csynth.xml"), None):
        return modules[whole]
    lists = (report.details.get("submodules") for report in modules.values())
    inner = {_plain(str(name)) for names in lists if isinstance(names, list) for name in names}
    roots = [file for name, file in by_name.items() if name not in inner] or list(by_name.values())
    if len(roots) > 1 and roots[0].path.resolve().parent.parts[-2:] != ("syn", "report"):
        raise _ambiguous(file.path for file in roots)
    # In the tool's own folder all are of one design, and a module's cells include those of its children.
    return max((modules[file] for file in roots), key=lambda report: (report.lut or 0, report.ff or 0))


def _merged_loops(reports: Iterable[Report], logs: Iterable[Report]) -> list[LoopReport]:
    """Only the text has a loop's target II, only the XML its line, and only the log why it misses."""
    loops: dict[tuple[str, str, int], LoopReport] = {}
    for report in reports:
        for key, loop in _keyed(report):
            known = loops.get(key, loop).model_dump(exclude_none=True)
            loops[key] = loop.model_copy(update=known)
    for log in logs:
        for key, said in _keyed(log):
            if key in loops and loops[key].ii == said.ii:
                news = said.model_dump(include={"target_ii", "limit"}, exclude_none=True)
                loops[key] = loops[key].model_copy(update=news)
    return list(loops.values())


def _keyed(report: Report) -> Iterator[tuple[tuple[str, str, int], LoopReport]]:
    """An inlined function repeats its loops' names, so they are counted."""
    names = []
    for loop in report.loops or ():
        names.append(name := (_plain(loop.module), _plain(loop.name)))
        yield (*name, names.count(name)), loop


def _bambu_run(files: Sequence[ReportFile]) -> Report:
    log, times = _only(_of(files, "bambu_log")), _only(_of(files, "bambu_times"))
    report = log or Report()
    if report.status == "failed" and report.cosim_passed is None:
        return report  # it got no further, so any other file is of an earlier run
    if report.cosim_passed is None and log:
        return report  # nor did it simulate
    results = _of(files, "bambu_xml")
    for part in (_newest(results).read() if results else None, times):
        report = _overlaid(report, part) if part else report
    return report if log else _unconfirmed(report)


def _with_its_run(file: ReportFile) -> Report:
    """Bambu writes a normal XML after a wrong result too, so the files beside it give the verdict."""
    paths = sorted(path for path in file.path.parent.iterdir() if path.suffix in _SUFFIXES and path.is_file())
    beside = [other for other in map(recognise, paths) if other and other.kind.startswith("bambu")]
    report = file.read()
    if len(_of(beside, "bambu_log")) > 1 or _newest([file, *_of(beside, "bambu_xml")]).path != file.path:
        return _unconfirmed(report)
    run = _bambu_run(beside or [file])
    if run.latency_avg != report.latency_avg:
        return _unconfirmed(report)
    taken = {"status", "error", "cosim_passed", "latency_min", "latency_max", "warnings"}
    return report.updated(report.sources.get("latency_avg"), **run.model_dump(include=taken))


def _unconfirmed(report: Report) -> Report:
    if report.status == "failed":
        return report
    return report.updated(warnings=["only Bambu's log shows whether the simulation gave the right values"])


def _newest(results: Iterable[ReportFile]) -> ReportFile:
    """A rerun in the same folder writes the next number."""
    return max(results, key=lambda file: [int(digits) for digits in re.findall(r"[0-9]+", file.path.name)])


def _overlaid(report: Report, better: Report) -> Report:
    """`report` with all that `better` knows. An estimate that is replaced stays in `details.estimates`."""
    news = {key: value for key, value in better if value is not None and key not in _IDENTITY}
    news |= {key: getattr(better, key) for key in _IDENTITY if getattr(report, key) is None}
    replaced = {
        key: getattr(report, key)
        for key in MEASURED
        if key in news and report.sources.get(key, "").endswith("estimate")
    }
    details = better.details | {key: value for key, value in report.details.items() if value is not None}
    if replaced:
        earlier = details.get("estimates")
        details["estimates"] = (earlier if isinstance(earlier, dict) else {}) | replaced
    if any(key in news for key in CELLS):
        news["fits"] = better.fits
    if report.status == "failed":
        news |= {"status": "failed", "error": report.error}
    if report.cosim_passed is False:
        news["cosim_passed"] = False
    warnings = list(dict.fromkeys(report.warnings + better.warnings))
    sources = report.sources | better.sources
    return report.updated(None, **news | {"sources": sources, "details": details, "warnings": warnings})


def _only(files: Sequence[ReportFile]) -> Report | None:
    """Some flows keep a copy of a report, but two that differ are of two runs."""
    reports = [file.read() for file in files]
    if any(report != reports[0] for report in reports):
        raise _ambiguous(file.path for file in files)
    return reports[0] if reports else None


def _of(files: Iterable[ReportFile], *kinds: str) -> list[ReportFile]:
    return sorted((file for file in files if file.kind in kinds), key=lambda file: kinds.index(file.kind))


def _plain(name: str | None) -> str:
    """XML, text and log differ in the punctuation of a name: `Loop1.1`, `Loop 1.1`, `f_1`, `f.1`."""
    return re.sub(r"[\W_]+", "_", (name or "").replace(" ", "")).strip("_")


def _ambiguous(paths: Iterable[Path]) -> InputError:
    names = sorted(map(str, paths))
    listed = ", ".join(names[:6]) + (f" and {len(names) - 6} more" if len(names) > 6 else "")
    return InputError(f"these are of more than one run or design: {listed}", fix="name one of them")
