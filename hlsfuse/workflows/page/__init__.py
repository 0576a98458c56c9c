"""Every file of a comparison: the data, the tables, `compare.html` and its plots.

Python draws each plot once, as SVG, for the page and for papers alike. Every design's job imports
`anatomy.py`, so this module imports the rest late.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from hlsfuse.workflows.files import replace_file

if TYPE_CHECKING:
    from hlsfuse.workflows.reporting.comparison import Comparison

PLOTS = "compare.plots"


def write_outputs(comparison: "Comparison", folder: Path) -> None:
    """`compare.json` comes last, so where it is current the others are too."""
    from hlsfuse.workflows.page.document import comparison_page
    from hlsfuse.workflows.reporting.tables import as_csv, as_markdown

    page, plots = comparison_page(comparison, folder)
    _write(folder / PLOTS, plots)
    for stale in (folder / PLOTS).glob("*.svg"):
        if stale.name not in plots:
            stale.unlink()
    files = {
        "compare.html": page,
        "compare.csv": as_csv(comparison),
        "compare.md": as_markdown(comparison),
        "compare.json": comparison.model_dump_json(indent=2) + "\n",
    }
    _write(folder, files)


def write_summary(files: Sequence[Path], results: Path) -> None:
    """One summary of these `compare.json` files."""
    from hlsfuse.workflows.page.document import summary_page
    from hlsfuse.workflows.reporting.records import csv_text, read_comparison
    from hlsfuse.workflows.reporting.summary import Summary
    from hlsfuse.workflows.reporting.tables import markdown, summary_table

    summary = Summary(rows=tuple(row for file in files for row in Summary.of([read_comparison(file)]).rows))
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
