"""`hlsfuse doctor`: which tools are on this machine, and how to get the others."""

import shutil
from collections.abc import Callable, Iterator, Mapping
from functools import partial

from hlsfuse.backends.cpp.host import ap_headers
from hlsfuse.errors import HlsfuseError
from hlsfuse.flows import csim
from hlsfuse.flows.flow import OUTSIDE_FLOWS, Tool
from hlsfuse.flows.open.yosys import yosys_version
from hlsfuse.flows.outside.launcher import find_outside


def diagnose(tools: Mapping[str, Tool]) -> Iterator[str]:
    """A line for each tool, and a second for one that is missing. `tools` are a config's."""
    checks: list[tuple[str, str, Callable[[], str]]] = [
        ("C++ compiler", "every flow", csim.tool_version),
        ("ap_int.h", "odd integer widths", _headers),
        ("Yosys", "flows open, bambu", yosys_version),
        *((find_outside(f).launcher.title, f"flow {f}", partial(_outside, f, tools)) for f in OUTSIDE_FLOWS),
        ("Verilator", "flow bambu", _verilator),
    ]
    for name, purpose, check in checks:
        start = f"{name:<13} for {purpose:<19}"
        try:
            yield f"found    {start} {check()}"
        except HlsfuseError as error:
            yield f"missing  {start} {error.cause}\n{'':9}fix: {error.fix}"


def _outside(flow: str, tools: Mapping[str, Tool]) -> str:
    program, version = find_outside(flow).launcher.find(tools.get(flow, Tool()))
    return f"{version} at {program}"


def _headers() -> str:
    if not (folder := ap_headers()):
        raise HlsfuseError("not found", fix="run `pip install 'hlsfuse[ap]'`, or set XILINX_HLS")
    return str(folder)


def _verilator() -> str:
    if not (program := shutil.which("verilator")):
        raise HlsfuseError("not on PATH", fix="install the package `verilator`")
    return program
