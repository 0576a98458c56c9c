"""Proved loop fusion for FPGA high-level synthesis."""

from __future__ import annotations

import os
from typing import Any

__all__ = ["read_results"]


def read_results(path: str | os.PathLike[str] = "results") -> list[dict[str, Any]]:
    """The rows of a results folder, of one kernel's folder in it, or of a `compare.json`, as flat records.

    `pandas.DataFrame(hlsfuse.read_results("results"))` has a row for each kernel, variant and flow.
    """
    from hlsfuse.workflows.reporting.records import read_rows

    return read_rows(path)
