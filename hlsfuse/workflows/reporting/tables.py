"""Comparisons as tables of text, in Markdown and on the terminal."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from hlsfuse.flows.reports.verdicts import LATE, TOO_LARGE
from hlsfuse.workflows.reporting import figures
from hlsfuse.workflows.reporting.comparison import Comparison, Row
from hlsfuse.workflows.reporting.records import read_comparison
from hlsfuse.workflows.reporting.summary import SUMMARISED, Choice, Summary

_COLUMNS = ("latency_max", "lut", "ff", "dsp", "bram_18k", "uram", "local_bits", "offchip_bytes")
_ESTIMATED = ("latency_ns", "lut", "ff", "dsp", "bram_18k")
_MOST_POINTS = 20  # of one front
_MOST_CAUSES = 5
_WIDEST_POINT = 48  # characters; longer values go below the table


@dataclass(frozen=True)
class Table:
    title: str
    cells: list[list[str]]  # headings first
    notes: list[str]
    names: int = 1  # how many columns come before the figures


def as_markdown(comparison: Comparison) -> str:
    return markdown([*_tables(comparison), *_buffer_table(comparison)])


def markdown(tables: Iterable[Table]) -> str:
    sections = []
    for table in tables:
        headings, *rows = [[_escaped(cell) for cell in row] for row in table.cells]
        rule = [":--"] * table.names + ["--:"] * (len(headings) - table.names)
        lines = [f"| {' | '.join(row)} |" for row in (headings, rule, *rows)]
        notes = [f"- {_escaped(note)}" for note in table.notes]
        sections.append("\n".join([f"## {_escaped(table.title)}", "", *lines, "", *notes, ""]))
    return "\n".join(sections)


def print_comparisons(files: Sequence[Path]) -> int:
    """Prints each `compare.json`, and a summary of several. Gives the exit status: 1 if a row failed."""
    import rich.box
    import rich.console
    import rich.table

    # Wider than any terminal, as a figure is never cut short.
    console = rich.console.Console(width=1000, markup=False, emoji=False, highlight=False, soft_wrap=True)

    def show(table: Table) -> None:
        headings, *rows = table.cells
        grid = rich.table.Table(
            box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1)
        )
        for count, heading in enumerate(headings):
            grid.add_column(heading, justify="left" if count < table.names else "right")
        for row in rows:
            grid.add_row(*row)
        console.print(f"\n{table.title}", style="bold")
        console.print(grid)
        console.print("\n".join(table.notes))

    failed, choices = False, list[Choice]()
    for file in files:
        comparison = read_comparison(file)
        failed |= any(row.status == "failed" and not row.illegal for row in comparison.rows)
        if sweep := comparison.exploration:
            failed |= 0 < sweep.tried == sweep.illegal
        choices += Summary.of([comparison]).rows
        for table in _tables(comparison):
            show(table)
        console.print(f"Results: {file.parent}")
    if len(files) > 1 and (
        failed or any(choice.variant for choice in choices)
    ):  # not if all is only prepared
        show(summary_table(Summary(rows=tuple(choices))))
    return int(failed)


def summary_table(summary: Summary) -> Table:
    cells = [["kernel", "front", "best", "against", "speed-up", *map(figures.heading, SUMMARISED), "failed"]]
    for row in summary.rows:
        is_alone = sum((other.name, other.flow) == (row.name, row.flow) for other in summary.rows) == 1
        values = [
            _changed(key, row.figures[key], row.change_percent.get(key)) if row.variant else "-"
            for key in SUMMARISED
        ]
        front = str(row.flow) if is_alone else row.front
        speedup = f"{row.speedup:,.2f}x" if row.speedup else "-"
        failed = f"{row.failed:,} of {row.designs:,}"
        cells.append([row.name, front, row.variant or "none", row.baseline or "-", speedup, *values, failed])
    count = len({row.name for row in summary.rows})
    return Table(f"Summary of {count} kernels", cells, summary.notes, names=4)


def _tables(comparison: Comparison) -> Iterator[Table]:
    if comparison.exploration:
        yield from _sweep_tables(comparison)
        return
    for flow in dict.fromkeys(row.flow for row in comparison.rows):
        rows = [row for row in comparison.rows if row.flow == flow]
        keys = _keys(rows, _COLUMNS)
        cells = [["variant", *map(figures.heading, keys)]]
        cells += [[row.variant, *(_cell(row, rows[0], key) for key in keys)] for row in rows]
        title = f"{comparison.name}: {flow} flow, {rows[0].part} at {rows[0].clock_target_ns or 0:g} ns"
        yield Table(title, cells, [*_sources(rows, keys), *(note for row in rows for note in _faults(row))])


def _sweep_tables(comparison: Comparison) -> Iterator[Table]:
    objectives = figures.objectives(comparison)
    counts = [["front", "designs", "on the front", "excluded"]]
    for label, rows in figures.fronts(comparison.rows).items():
        if all(map(figures.is_prepared, rows)):
            continue
        yield _front_table(f"{comparison.name}: {label}", rows, objectives)
        found = (
            len(rows),
            sum(map(figures.is_on_front, rows)),
            sum(bool(figures.exclusion(r)) for r in rows),
        )
        counts.append([label, *(f"{count:,}" for count in found)])
    yield from estimate_tables(comparison).values()
    failed = [row for row in comparison.rows if row.status == "failed"]
    notes = [
        str(figures.search_line(comparison)),
        *_causes("illegal", [row for row in failed if row.illegal]),
        *_causes("failed", [row for row in failed if not row.illegal]),
        "compare.html and compare.csv have every point.",
        *_projects([row for row in comparison.rows if figures.is_prepared(row)]),
    ]
    yield Table(f"{comparison.name}: the sweep", counts, notes)


def _projects(prepared: Sequence[Row]) -> Iterator[str]:
    for row in prepared[:_MOST_POINTS]:
        yield from (f"{row.variant} for {row.flow}: {warning}" for warning in row.warnings)
    if len(prepared) > _MOST_POINTS:
        yield f"{len(prepared) - _MOST_POINTS:,} more are prepared, each in its point's folder."


def _front_table(title: str, rows: Sequence[Row], objectives: Sequence[str]) -> Table:
    """The written variants, the points of the front from one end to the other, and other confirmed ones."""
    front = sorted(
        (row for row in rows if figures.is_on_front(row) and row.point is not None),
        key=lambda row: [figures.figure(row, key) or 0 for key in objectives],
    )
    count = min(len(front), _MOST_POINTS)
    shown = [row for row in rows if row.point is None]
    shown += [front[n * (len(front) - 1) // max(count - 1, 1)] for n in range(count)]
    lost = [row for row in rows if row.estimate and row.point is not None and not figures.is_on_front(row)]
    shown += lost[:_MOST_POINTS]
    keys = _keys(shown, dict.fromkeys(("latency_ns", *_COLUMNS, *objectives)))
    points = [figures.point_text(row) for row in shown]
    has_column = 0 < max(map(len, points), default=0) <= _WIDEST_POINT
    baseline = shown[0] if shown else rows[0]  # the first written variant, if there is one
    cells = [["variant", "front", *["point"] * has_column, *map(figures.heading, keys)]]
    for row, point in zip(shown, points, strict=True):
        place = "yes" if row.pareto else figures.exclusion(row) or "no"
        cells.append(
            [row.variant, place, *[point] * has_column, *(_cell(row, baseline, key) for key in keys)]
        )
    notes = [f"{row.variant}: {figures.point_text(row)}" for row in shown if row.point and not has_column]
    if count < len(front):
        notes.append(f"These are {count} of the front's {len(front):,} points, evenly spaced.")
    if not any(row.pareto for row in rows):
        reasons = list(dict.fromkeys(filter(None, map(figures.exclusion, rows))))
        notes.append("No design is on this front" + (f": {figures.some(reasons)}." if reasons else "."))
    faults = [
        note for row in shown if row.point is None and not figures.is_prepared(row) for note in _faults(row)
    ]
    return Table(title, cells, [*notes, *_sources(shown, keys), *faults], names=2 + has_column)


def estimate_tables(comparison: Comparison) -> dict[str, Table]:
    """By the front of the measurements."""
    pairs, tables = figures.estimates(comparison), {}
    for label in figures.fronts(row for row, _ in pairs):
        own = [(row, estimate) for row, estimate in pairs if figures.front_label(row) == label]
        cells = [["variant", *map(figures.heading, _ESTIMATED)]]
        for row, estimate in own:
            cells.append([row.variant, *(_error(key, estimate.get(key), row) for key in _ESTIMATED)])
        notes = [figures.estimate_note(own[0][0].flow)]
        notes += figures.sources([row for row, _ in own], _ESTIMATED)
        tables[label] = Table(f"{comparison.name}: estimate against {label}", cells, notes)
    return tables


def _error(key: str, estimate: float | None, row: Row) -> str:
    measured = figures.figure(row, key)
    text = f"{figures.written(key, estimate)} / {figures.written(key, measured)}"
    if estimate is None or not measured or estimate == measured:
        return text
    return f"{text} ({figures.change(100 * (estimate / measured - 1), not estimate)})"


def _causes(verdict: str, rows: Sequence[Row]) -> Iterator[str]:
    """The commonest causes. Those that differ only in their numbers count as one."""
    alike: dict[str, list[Row]] = {}
    for row in rows:
        alike.setdefault(re.sub(r"\d+", "", row.error or ""), []).append(row)
    groups = sorted(alike.values(), key=len, reverse=True)
    for first, *others in groups[:_MOST_CAUSES]:
        more = f" and {len(others):,} more" if others else ""
        log = f"\n  log: {first.log}" if first.log and not first.illegal else ""
        yield f"{first.variant}{more} {verdict}: {first.error}{log}"
    if rest := sum(map(len, groups[_MOST_CAUSES:])):
        yield f"{rest:,} more {verdict}, for other reasons."


def _buffer_table(comparison: Comparison) -> Iterator[Table]:
    """What each array becomes in each variant."""
    variants = {
        row.variant: {each.name: each for each in row.buffers}
        for row in comparison.rows
        if row.proved and row.point is None
    }
    before = {name: change.before for changes in variants.values() for name, change in changes.items()}
    cells = [["array", "in the kernel", *variants]]
    for name, type in before.items():
        found = (changes.get(name) for changes in variants.values())
        cells.append(
            [
                name,
                type,
                *(
                    f"{each.after}: {each.bits_after:,} bits" if each else "no array: 0 bits"
                    for each in found
                ),
            ]
        )
    if before:
        yield Table(
            f"{comparison.name}: local arrays", cells, ["Each variant's explain.txt gives the decisions."]
        )


def _keys(rows: Sequence[Row], columns: Iterable[str]) -> list[str]:
    is_used = {"uram": any(row.uram for row in rows), "offchip_bytes": any(row.ports for row in rows)}
    return [
        key for key in (*columns, "bursts") if is_used.get("offchip_bytes" if key == "bursts" else key, True)
    ]


def _cell(row: Row, baseline: Row, key: str) -> str:
    value = figures.figure(row, key)
    if row.status == "failed":
        return "failed" if key == "latency_max" else "-"
    if key == "bursts":
        return figures.bursts(row) or "-"
    if value is None:
        return "?"
    is_range = key == "latency_max" and row.latency_min not in (None, value)
    text = f"{row.latency_min:,} to " if is_range else ""
    text += figures.written(key, value)
    if key in row.change_percent and value != figures.figure(baseline, key):
        return f"{text} ({figures.change(row.change_percent[key], not value)})"
    return text


def _changed(key: str, value: float | None, percent: float | None) -> str:
    return figures.written(key, value) + (f" ({figures.change(percent, not value)})" if percent else "")


def _sources(rows: Sequence[Row], keys: Sequence[str]) -> Iterator[str]:
    measured = [row for row in rows if row.sources]
    yield from figures.sources(measured, keys)
    if any(row.change_percent for row in rows):
        yield f"Changes are against {rows[0].variant}."


def _faults(row: Row) -> Iterator[str]:
    if row.status == "failed":
        yield f"{row.variant} failed: {row.error}" + (f"\n  log: {row.log}" if row.log else "")
    if row.timing_met is False and not any(note.startswith(LATE) for note in row.warnings):
        yield f"{row.variant} misses the clock."
    if row.fits is False and not any(note.startswith(TOO_LARGE) for note in row.warnings):
        yield f"{row.variant} does not fit the part."
    yield from (f"{row.variant}: {warning}" for warning in row.warnings)


def _escaped(text: str) -> str:
    # An underscore inside a word is no emphasis.
    return re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", re.sub(r"\s*\n\s*", "; ", text))
