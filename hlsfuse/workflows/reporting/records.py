"""Rows as flat records, for CSV and for data frames."""

import csv
import io
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from hlsfuse.errors import InputError, Position
from hlsfuse.workflows.reporting.comparison import COMPARED, Comparison, Row
from hlsfuse.workflows.reporting.figures import bursts, value_text

_NESTED = (
    "loops",
    "sources",
    "details",
    "point",
    "change_percent",
    "warnings",
    "buffers",
    "ports",
    "estimate",
)
_FILE = "compare.json"


def flat_rows(comparison: Comparison) -> list[dict[str, Any]]:
    """Every record has the same keys, and only plain values."""
    rows = comparison.rows
    keys = ["variant", *(key for key in Row.model_fields if key not in ("variant", *_NESTED))]
    dimensions = dict.fromkeys(name for row in rows for name in row.point or ())
    estimated = dict.fromkeys(key for row in rows for key in row.estimate or ())
    return [
        {
            "name": comparison.name,
            **{key: _plain(getattr(row, key)) for key in keys},
            **{f"{key}_change_percent": row.change_percent.get(key) for key in COMPARED},
            "sources": "; ".join(f"{key}: {source}" for key, source in row.sources.items()),
            "warnings": "; ".join(row.warnings),
            "bursts": bursts(row) or None,
            **{f"point.{name}": _plain((row.point or {}).get(name)) for name in dimensions},
            **{f"estimate.{key}": (row.estimate or {}).get(key) for key in estimated},
        }
        for row in rows
    ]


def csv_text(records: Iterable[Mapping[str, object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    for count, record in enumerate(records):
        if not count:
            writer.writerow(map(_never_a_formula, record))
        writer.writerow(map(_never_a_formula, record.values()))
    return text.getvalue()


def read_rows(path: str | os.PathLike[str]) -> list[dict[str, Any]]:
    place = Path(path)
    files = [place] if place.is_file() else [*place.glob(_FILE)] or sorted(place.glob(f"*/{_FILE}"))
    if not files:
        fix = f"name a results folder, one kernel's folder in it, or a {_FILE}"
        raise InputError("there are no results here", Position(str(place)), fix)
    return [record for file in files for record in flat_rows(read_comparison(file))]


def read_comparison(file: Path) -> Comparison:
    try:
        return Comparison.model_validate_json(file.read_bytes())
    except ValidationError as error:
        fault = error.errors()[0]
        where = "".join(f"{part}: " for part in fault["loc"])
        cause = f"this is no {_FILE} that this version can read ({where}{fault['msg']})"
        raise InputError(cause, Position(str(file)), "run its config again to write it anew") from None


def _plain(value: object) -> object:
    if isinstance(value, list | tuple | dict):
        return value_text(list(value) if isinstance(value, tuple) else value)
    return value


def _never_a_formula(value: object) -> object:
    """A spreadsheet takes what follows an apostrophe as text."""
    return f"'{value}" if isinstance(value, str) and re.match(r"[\t\r]|\s*[-=+@]", value) else value
