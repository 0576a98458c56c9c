"""Writes every file of a comparison, and of a batch's summary."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from hlsfuse.workflows.files import replace_file
from hlsfuse.workflows.page.document import comparison_page, summary_page
from hlsfuse.workflows.reporting.comparison import Comparison
from hlsfuse.workflows.reporting.records import csv_text, flat_rows, read_comparison
from hlsfuse.workflows.reporting.summary import Summary
from hlsfuse.workflows.reporting.tables import as_markdown, markdown, summary_table
from hlsfuse.workflows.store import PLOTS


def write_outputs(comparison: Comparison, folder: Path, with_points: bool = True) -> None:
    """`compare.json` comes last, so where it is current the others are too.

    Until a sweep ends, its points' folders may be of an earlier kernel: `with_points` says that they are not.
    """
    page, plots = comparison_page(comparison, folder, with_points)
    _write(folder / PLOTS, plots)
    for stale in (folder / PLOTS).glob("*.svg"):
        if stale.name not in plots:
            stale.unlink()
    files = {
        "compare.html": page,
        "compare.csv": csv_text(flat_rows(comparison)),
        "compare.md": as_markdown(comparison),
        "compare.json": comparison.model_dump_json(indent=2) + "\n",
    }
    _write(folder, files)


def write_summary(files: Sequence[Path], results: Path) -> None:
    """One summary of these `compare.json` files."""
    summary = Summary.of(map(read_comparison, files))
    texts = {
        "summary.html": summary_page(summary),
        "summary.csv": csv_text(row.flat() for row in summary.rows),
        "summary.md": markdown([summary_table(summary)]),
        "summary.json": summary.model_dump_json(indent=2) + "\n",
    }
    _write(results, texts)


def _write(folder: Path, files: Mapping[str, str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        replace_file(folder / name, text.encode())
