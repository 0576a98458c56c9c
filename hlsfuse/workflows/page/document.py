"""`compare.html` and `summary.html`: one file each, with nothing to fetch."""

import base64
import gzip
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from pydantic_core import to_json

from hlsfuse.workflows.page import graph, pareto
from hlsfuse.workflows.page.anatomy import ANATOMY, Anatomy
from hlsfuse.workflows.page.plots import Front, file_stem, front_plots, speedup_panels
from hlsfuse.workflows.page.svg import Drawing, Plot
from hlsfuse.workflows.reporting import figures
from hlsfuse.workflows.reporting.comparison import Comparison, Row
from hlsfuse.workflows.reporting.summary import Summary
from hlsfuse.workflows.reporting.tables import estimate_tables, summary_table

_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = ("data.js", "pareto.js", "table.js", "design.js", "main.js")
_MOST_DESIGNS = 60  # whose graphs and C++ are in the page
_MOST_CODE = 200_000  # characters of one file
_ROW_KEYS = (
    *("variant", "flow", "status", "error", "log", "part", "clock_target_ns", "latency_min", "proved"),
    *("csim_passed", "cosim_passed", "testbench_passed", "pareto", "illegal", "same_as", "config"),
    *("warnings", "loops", "buffers", "ports"),
)
_HEADLINES = ("latency_ns", "lut", "dsp", "bram_18k", "local_bits", "offchip_bytes")


def comparison_page(comparison: Comparison, folder: Path, with_points: bool) -> tuple[str, dict[str, str]]:
    """The page, and its plots as files."""
    fronts = front_plots(comparison)
    files = {plot.file: plot.sheet() for front in fronts for plot in front.plots}
    designs, stems = {}, set[str]()
    for row in _detailed(comparison):
        if (with_points or row.point is None) and (design := _design(folder / row.variant)):
            designs[row.variant], panels = design
            if panels and row.point is None:
                notes = ["Sizes are those of the proved design, as hlsfuse counts them."]
                plot = Plot("", "Stage graph", panels, notes, f"{comparison.name}: {row.variant}")
                files[f"stages-{file_stem(row.variant, stems)}.svg"] = plot.sheet()
    keys = list(dict.fromkeys(key for front in fronts for key in front.keys))
    keys.sort(key=[*figures.HEADINGS, *keys].index)
    start = _best(comparison, fronts)
    # The headline is of a measurement if there is one, while the plot opens on all the points.
    headline = _best(comparison, sorted(fronts, key=lambda front: front.rows[0].flow == "estimate"))
    start = start if comparison.exploration else headline
    data = {
        "name": comparison.name,
        "isSweep": comparison.exploration is not None,
        "headings": {key: figures.heading(key) for key in keys},
        "columns": _columns(comparison.rows, keys),
        "fronts": [_front_description(front) for front in fronts if front.pareto],
        "plot": pareto.description(),
        "designs": designs,
        "start": next(count for count, row in enumerate(comparison.rows) if row is start),
    }
    page = _render(
        "compare",
        comparison=comparison,
        fronts=fronts,
        facts=_facts(comparison),
        search=figures.search_line(comparison),
        headline=headline,
        objective=figures.heading(figures.objectives(comparison)[0]),
        headlines=_headlines(headline),
        headline_sources=list(figures.sources([headline], _HEADLINES)),
        failures=sum(row.status == "failed" and not row.illegal for row in comparison.rows),
        estimates=estimate_tables(comparison),
        # Packed, as a browser shows at most 2 MB in the frame of a Snakemake report.
        data=base64.b64encode(gzip.compress(to_json(data, inf_nan_mode="null"), 6, mtime=0)).decode(),
        script=Markup("\n".join(map(_asset, _SCRIPTS))),
    )
    return page, files


def summary_page(summary: Summary) -> str:
    links = [f"./{quote(row.name)}/compare.html" for row in summary.rows]
    return _render("summary", table=summary_table(summary), links=links, panels=speedup_panels(summary))


def _render(template: str, **values: object) -> str:
    environment = Environment(
        loader=FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(f"{template}.html.jinja").render(values, style=Markup(_asset("page.css")))


def _asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")


def _detailed(comparison: Comparison) -> list[Row]:
    """Written variants, then confirmed points, then the fronts. Any other folder is of an earlier run."""
    rows = [
        row
        for row in comparison.rows
        if row.proved and (row.point is None or row.estimate or figures.is_on_front(row))
    ]
    rows.sort(key=lambda row: (row.point is not None, not row.estimate))
    return list({row.variant: row for row in rows}.values())[:_MOST_DESIGNS]


def _design(folder: Path) -> tuple[dict[str, Any], list[Drawing]] | None:
    if not (folder / "kernel.cpp").is_file():
        return None
    code = (folder / "kernel.cpp").read_text(encoding="utf-8")
    if len(code) > _MOST_CODE:
        code = code[:_MOST_CODE].rpartition("\n")[0] + "\n// The rest is in kernel.cpp.\n"
    if not (folder / ANATOMY).is_file():
        return {"code": code}, []
    anatomy = Anatomy.model_validate_json((folder / ANATOMY).read_bytes())
    panels = [graph.draw("Before", anatomy.before), graph.draw("After", anatomy.after)]
    found = {"graphs": [panel.svg() for panel in panels], "code": code}
    return found | {"decisions": anatomy.decisions, "assumptions": anatomy.assumptions}, panels


def _columns(rows: Sequence[Row], keys: Sequence[str]) -> dict[str, Any]:
    """Each column as its distinct values and each row's number among them, since most values repeat."""
    columns: dict[str, list[object]] = {
        key: [getattr(row, key, None) for row in rows] for key in (*_ROW_KEYS, *keys)
    }
    baselines = {row.flow: count for count, row in reversed([*enumerate(rows)]) if row.point is None}
    columns |= {
        "baseline": [baselines.get(row.flow) if row.change_percent else None for row in rows],
        "front": [figures.front_label(row) for row in rows],
        "excluded": [figures.exclusion(row) for row in rows],
        "bursts": [figures.bursts(row) for row in rows],
        "point": [row.point and {k: figures.value_text(v) for k, v in row.point.items()} for row in rows],
        "sources": [{key: figures.source(row, key) for key in keys} for row in rows],
    }
    packed = {}
    for key, values in columns.items():
        numbers: dict[bytes, int] = {}
        picks = [numbers.setdefault(to_json(value), len(numbers)) for value in values]
        distinct = list(dict(zip(picks, values, strict=True)).values())
        packed[key] = {"values": distinct, "picks": picks if len(distinct) < len(picks) else None}
    return packed


def _front_description(front: Front) -> dict[str, Any]:
    axes = {}
    for key in front.keys:
        linear, log, usual = (pareto.scale(front.rows, key, is_log) for is_log in (False, True, None))
        assert linear and log and usual
        axes[key] = {
            "linear": pareto.axis_description(linear),
            "log": pareto.axis_description(log),
            "isLog": usual.is_log,
            "sources": list(figures.sources(front.rows, [key])),
        }
    return {"label": front.label, "axes": axes}


def _best(comparison: Comparison, fronts: Sequence[Front]) -> Row:
    """Of the first front that has one. Outside a sweep, it is not the baseline."""
    for front in fronts:
        others = [
            row for row in front.rows if comparison.exploration or row.variant != comparison.baseline_of(row)
        ]
        if found := figures.best(others, figures.objectives(comparison)):
            return found
    return next((row for row in reversed(comparison.rows) if row.status == "ok"), comparison.rows[0])


def _facts(comparison: Comparison) -> list[str]:
    rows = comparison.rows
    found = (
        dict.fromkeys(f"top function {row.top}" for row in rows if row.top),
        dict.fromkeys(row.part for row in rows if row.part),
        dict.fromkeys(f"{row.clock_target_ns:g} ns clock" for row in rows if row.clock_target_ns),
    )
    return [figures.some(list(values)) for values in found if values]


def _headlines(row: Row) -> list[dict[str, Any]]:
    tiles = []
    for key in _HEADLINES:
        if row.status == "ok" and (value := figures.figure(row, key)) is not None:
            percent = row.change_percent.get(key)
            words = "" if percent is None else figures.change(percent, not value) if percent else "no change"
            trend = "" if not percent else "less" if percent < 0 else "more"
            tiles.append(
                {
                    "heading": figures.heading(key),
                    "value": figures.written(key, value),
                    "change": words,
                    "trend": trend,
                }
            )
    return tiles
