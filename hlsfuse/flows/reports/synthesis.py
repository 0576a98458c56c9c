"""The estimates of Vitis HLS and Vivado HLS: `*_csynth.xml`, `*_csynth.rpt` and the summary `csynth.rpt`."""

import re
from collections.abc import Callable, Iterator
from xml.etree.ElementTree import Element

from hlsfuse.flows.report import LoopReport, Report
from hlsfuse.flows.reports.syntax import Table, count, cut_off, field, find, number, parse_xml, span, table

_CELL_NAMES = {"lut": "lut", "ff": "ff", "dsp": r"dsp\w*", "bram_18k": r"bram\w*", "uram": "uram"}
_DEFAULT_UNCERTAINTIES = (0.27, 0.125)


def read_xml(text: str) -> Report:
    # Vivado HLS does not escape the arguments of a template in a module's name.
    text = re.sub(r"(?<=<TopModelName>).*?(?=</TopModelName>)", lambda m: m[0].replace("<", "&lt;"), text)
    root = parse_xml(text)
    if (used := root.find("AreaEstimates/Resources")) is None:
        raise cut_off("the resources")

    def given(name: str) -> str | None:
        return (root.findtext(f"UserAssignments/{name}") or "").strip() or None

    def overall(name: str) -> int | None:
        return count(root.findtext(f"PerformanceEstimates/SummaryOfOverallLatency/{name}"))

    version, top = (root.findtext("ReportVersion/Version") or "").strip(), given("TopModelName")
    # Both tools have a release 2020.1, and only Vitis HLS counts `DSP` in place of `DSP48E`.
    is_vitis = version >= "2020.2" or used.find("DSP") is not None or given("FlowTarget") is not None
    modules = {module.findtext("Name"): module for module in root.iterfind("ModuleInformation/Module")}
    modules.setdefault(top, root)
    return _estimate(
        tool_report(is_vitis, version),
        number(given("ClockUncertainty")),
        xml_cells(root.find("AreaEstimates/AvailableResources")),
        top=top,
        part=given("Part"),
        clock_target_ns=number(given("TargetClockPeriod")),
        clock_estimated_ns=number(root.findtext("*/SummaryOfTimingAnalysis/EstimatedClockPeriod")),
        latency_min=overall("Best-caseLatency"),
        latency_max=overall("Worst-caseLatency"),
        interval_min=overall("Interval-min"),
        interval_max=overall("Interval-max"),
        loops=[loop for name, module in modules.items() for loop in _xml_loops(name, module)],
        **xml_cells(used),
    )


def read_text(text: str) -> Report:
    clock, area = table("uncertainty", text), table("lut", text.partition("== Utilization Estimates")[2])
    latency = table("latency.* max", text.partition("+ Detail")[0])
    if not (clock and clock.rows and latency and latency.rows and area and (total := area.row("Total"))):
        raise cut_off("the tables of timing, latency or utilization")
    top, available = find(r"Report for '(.*)'", text), area.row("Available")
    loops, instances = table("loop name", text), table("module", text.partition("== Utilization")[0])
    if "Loop Name" in text and not loops:
        raise cut_off("the end of the table of loops")
    report = _estimate(
        tool_report("Vitis HLS Report" in text, field("Version", text)),
        number(clock.cell(clock.rows[0], "uncertainty")),
        cells(lambda name: area.cell(available, name)) if available else {},
        top=top,
        part=field("Target device", text),
        clock_target_ns=number(clock.cell(clock.rows[0], "target")),
        clock_estimated_ns=number(clock.cell(clock.rows[0], "estimated")),
        loops=[_text_loop(top, loops, row) for row in loops.rows] if loops else [],
        **{
            f"{figure}_{end}": count(latency.cell(latency.rows[0], rf"{figure}( \(cycles\))? {end}"))
            for figure in ("latency", "interval")
            for end in ("min", "max")
        },
        **cells(lambda name: area.cell(total, name)),
    )
    modules = [instances.cell(row, "module") for row in instances.rows] if instances else []
    return report.updated(details=report.details | {"submodules": list(dict.fromkeys(modules))})


def read_summary(text: str) -> Report:
    """It has one latency, a slack in place of the clock, and `-` for no cells."""
    if not (summary := table("modules & loops", text)) or not summary.rows:
        raise cut_off("the table of modules and loops")
    top, version = summary.rows[0], field("Version", text)
    slack = number(summary.cell(top, "slack"))
    missed = any("Timing" in (summary.cell(row, "issue type") or "") for row in summary.rows)
    if slack is not None and (version or "").startswith("2020"):  # its sign may be the wrong way round
        slack = -abs(slack) if missed else abs(slack)
    shares = [int(share) for share in re.findall(r"\((\d{1,30})%\)", "".join(top))]
    report = tool_report(True, version)
    return report.updated(
        f"{report.tool} estimate",
        top=find(r"Report of '(.*)'", text),
        part=field("Target device", text),
        latency_max=count(summary.cell(top, r"latency \(cycles\)")),
        latency_ns=number(summary.cell(top, r"latency \(ns\)")),
        interval_max=count(summary.cell(top, "interval")),
        timing_met=None if slack is None else not missed and slack >= 0,
        fits=max(shares, default=0) <= 100,
        loops=list(_summary_loops(summary)),
        details=report.details | {"slack_ns": slack},
        **cells(lambda name: "0" if (cell := summary.cell(top, name)) == "-" else cell),
    )


def tool_report(is_vitis: bool, version: str | None) -> Report:
    """A report that says only which of AMD's tools wrote it."""
    flow, name = ("vitis", "Vitis HLS") if is_vitis else ("vivado", "Vivado HLS")
    return Report(
        flow=flow, tool=f"{name} {version or ''}".strip(), details={"tool_version": version or None}
    )


def cells(figure: Callable[[str], str | None]) -> dict[str, int | None]:
    """`figure` gives the text under a name that matches a pattern, such as `DSP48E` or `DSP`."""
    return {key: count(figure(pattern)) for key, pattern in _CELL_NAMES.items()}


def xml_cells(parent: Element | None) -> dict[str, int | None]:
    children = [] if parent is None else list(parent)
    return cells(lambda name: next((c.text for c in children if re.fullmatch(name, c.tag.lower())), None))


def _estimate(
    tool: Report, uncertainty: float | None, available: dict[str, int | None], **figures: object
) -> Report:
    details = tool.details | {"clock_uncertainty_ns": uncertainty, "available": available}
    report = tool.updated(f"{tool.tool} estimate", details=details, **figures)
    target, estimated = report.clock_target_ns, report.clock_estimated_ns
    if target is None or estimated is None or uncertainty is None:
        return report
    # The uncertainty is printed with two decimals, but the tools schedule right up to its exact value.
    exact = (share * target for share in _DEFAULT_UNCERTAINTIES if abs(share * target - uncertainty) < 0.0051)
    return report.updated(timing_met=estimated <= target - next(exact, uncertainty) + 0.00051)


def _xml_loops(name: str | None, module: Element) -> Iterator[LoopReport]:
    """A loop's name is its tag, and the loops inside it are among its children."""
    notes = {note.tag: note for note in module.iterfind("*/SummaryOfViolations/SummaryOfLoopViolations//*")}
    pending = [(loop, 0) for loop in reversed(module.findall("PerformanceEstimates/SummaryOfLoopLatency/*"))]
    while pending:
        loop, level = pending.pop()
        pending += [(inner, level + 1) for inner in reversed(loop) if inner.find("TripCount") is not None]
        note = notes.get(loop.tag, Element("none"))
        trips, latency = _xml_span(loop, "TripCount"), _xml_span(loop, "Latency")
        depth = _xml_span(loop, "PipelineDepth")[1]
        missed = "II" in note.findtext("IssueType", "")
        yield LoopReport(
            name=loop.findtext("Name") or loop.tag,
            module=name,
            level=level,
            position=note.findtext("SourceLocation", "").partition("~")[0].strip() or None,
            trip_count_min=trips[0],
            trip_count=trips[1],
            pipelined=loop.find("PipelineII") is not None,
            ii=_xml_span(loop, "PipelineII")[1],
            depth=depth,
            iteration_latency=_xml_span(loop, "IterationLatency")[1] or depth,
            latency_min=latency[0],
            latency=latency[1],
            limit=_violation(note.findtext("ViolationType")) if missed else None,
        )


def _xml_span(parent: Element, name: str) -> tuple[int | None, int | None]:
    if (ends := parent.find(f"{name}/range")) is not None:
        return count(ends.findtext("min")), count(ends.findtext("max"))
    return span(parent.findtext(name))


def _text_loop(module: str | None, loops: Table, row: list[str]) -> LoopReport:
    trips, iteration = span(loops.cell(row, "trip count")), span(loops.cell(row, "iteration latency"))[1]
    pipelined = loops.cell(row, "pipelined") == "yes"
    return LoopReport(
        name=row[0].strip().lstrip("-+").strip(),
        module=module,
        level=_indent(row),
        trip_count_min=trips[0],
        trip_count=trips[1],
        pipelined=pipelined,
        target_ii=count(loops.cell(row, ".* target")),
        ii=span(loops.cell(row, ".* achieved"))[1],
        depth=iteration if pipelined else None,
        iteration_latency=iteration,
        latency_min=count(loops.cell(row, "latency.* min")),
        latency=count(loops.cell(row, "latency.* max")),
    )


def _summary_loops(summary: Table) -> Iterator[LoopReport]:
    modules: dict[int, str] = {}  # those around this row, by their indent
    for row in summary.rows:
        mark, _, name = row[0].strip().partition(" ")
        modules = {indent: module for indent, module in modules.items() if indent < _indent(row)}
        if mark != "o":
            modules[_indent(row)] = name.rstrip("*")
            continue
        around = max(modules, default=-1)
        pipelined = summary.cell(row, "pipelined") == "yes"
        iteration = span(summary.cell(row, "iteration latency"))[1]
        missed = "II" in (summary.cell(row, "issue type") or "")
        yield LoopReport(
            name=name.rstrip("*"),
            module=modules.get(around),
            level=_indent(row) - around - 1,
            trip_count=span(summary.cell(row, "trip count"))[1],
            pipelined=pipelined,
            ii=span(summary.cell(row, "interval"))[1] if pipelined else None,
            depth=iteration if pipelined else None,
            iteration_latency=iteration,
            latency=count(summary.cell(row, r"latency \(cycles\)")),
            limit=_violation(summary.cell(row, "violation type")) if missed else None,
        )


def _indent(row: list[str]) -> int:
    return len(row[0]) - len(row[0].lstrip())


def _violation(kind: str | None) -> str:
    return (kind or "").strip("- ").lower() or "the report gives no cause"
