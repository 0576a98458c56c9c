"""Yosys's part of the open flow: the command that synthesises, and the resources that its cells take."""

import json
import sys
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from hlsfuse.errors import HlsfuseError
from hlsfuse.flows.flow import Command
from hlsfuse.flows.report import CELLS
from hlsfuse.hardware.parts import Part

_SCRIPT = "synthesise.py"

# What each primitive takes. Carry chains and wide multiplexers sit beside the LUTs that feed them.
_TAKES = {
    ("lut", 1): "LUT1 LUT2 LUT3 LUT4 LUT5 LUT6 INV SRL16E SRLC32E RAM32X1S RAM64X1S",
    ("lut", 2): "RAM32X1D RAM64X1D RAM128X1S",
    ("lut", 4): "RAM32M RAM64M RAM128X1D RAM256X1S",
    ("lut", 8): "RAM32M16 RAM32X16DR8 RAM64M8 RAM64X8SW RAM256X1D RAM512X1S",
    ("lut", 0): "CARRY4 CARRY8 MUXF7 MUXF8 MUXF9",
    ("ff", 1): "FDRE FDSE FDCE FDPE",
    ("dsp", 1): "DSP48E1 DSP48E2",
    ("bram_18k", 1): "RAMB18E1 RAMB18E2",
    ("bram_18k", 2): "RAMB36E1 RAMB36E2",
    ("uram", 1): "URAM288",
}
_COST = {cell: cost for cost, cells in _TAKES.items() for cell in cells.split()}


def yosys_version() -> str:
    return f"Yosys {version('pyosys')}"


def synthesis_files() -> dict[str, str]:
    """What the command needs beside `kernel.v`."""
    return {_SCRIPT: files(__package__).joinpath(_SCRIPT).read_text(encoding="utf-8")}


def synthesis_command(top: str, part: Part) -> Command:
    options = ["-uram"] if part.uram else []
    return Command(purpose="synthesis", arguments=(sys.executable, _SCRIPT, top, part.family, *options))


def read_cells(folder: Path) -> dict[str, int]:
    """The count of each primitive in the whole design."""
    statistics = json.loads((folder / "cells.json").read_text(encoding="utf-8"))
    modules = {name.removeprefix("\\") for name in statistics["modules"]}
    cells: dict[str, int] = statistics["design"]["num_cells_by_type"]
    return {cell: count for cell, count in cells.items() if cell not in modules and cell != "$scopeinfo"}


def resources(cells: dict[str, int]) -> dict[str, int]:
    if unknown := sorted(cells.keys() - _COST.keys()):
        raise HlsfuseError(f"synthesis left cells whose size is not known: {', '.join(unknown)}")
    totals = dict.fromkeys(CELLS, 0)
    for cell, count in cells.items():
        resource, each = _COST[cell]
        totals[resource] += each * count
    return totals
