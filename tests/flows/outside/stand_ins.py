"""Installs the stand-ins for the outside tools, and gives a small design to run them on."""

import os
import shlex
import shutil
import sys
import time
from pathlib import Path

import psutil
import pytest

from hlsfuse.flows.flow import Limits, Tool, find_flow
from hlsfuse.flows.runner import execute, read_report
from hlsfuse.hardware.parts import Target
from hlsfuse.workflows.recipe import Recipe

HERE = Path(__file__).parent
ODD_NAME = 'it\'s a "$HOME" [exit 9] `x`'
KERNEL = """\
func.func @twice(%a: memref<4x8xi32>, %c: memref<4x8xi32>) {
  %b = memref.alloc() : memref<4x8xi32>
  affine.for %i = 0 to 4 {
    affine.for %j = 0 to 8 {
      %x = affine.load %a[%i, %j] : memref<4x8xi32>
      %y = arith.addi %x, %x : i32
      affine.store %y, %b[%i, %j] : memref<4x8xi32>
    }
  }
  affine.for %i = 0 to 4 {
    affine.for %j = 0 to 8 {
      %x = affine.load %b[%i, %j] : memref<4x8xi32>
      %y = arith.muli %x, %x : i32
      affine.store %y, %c[%i, %j] : memref<4x8xi32>
    }
  }
  return
}
"""
VARIABLES = (
    "XILINX_HLS",
    "XILINX_VITIS",
    "XILINX_VIVADO",
    "HLSFUSE_VITIS",
    "HLSFUSE_VIVADO",
    "HLSFUSE_BAMBU",
)

needs_tclsh = pytest.mark.skipif(not shutil.which("tclsh"), reason="tclsh is not installed")


def install(folder, program, release=""):
    """The path of the stand-in for `program`, in `folder`."""
    command = {
        "bambu": [sys.executable, str(HERE / "bambu_stand_in.py")],
        "verilator": ["true"],
        "vivado": ["true"],
    }.get(program, ["tclsh", str(HERE / "amd_stand_in.tcl"), program, release])
    folder.mkdir(parents=True, exist_ok=True)
    (folder / program).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    (folder / program).chmod(0o755)
    return str(folder / program)


def hide_real_tools(monkeypatch):
    tools = ("vitis_hls", "vitis-run", "vivado_hls", "bambu")
    path = [entry for entry in os.get_exec_path() if not any(Path(entry, tool).exists() for tool in tools)]
    monkeypatch.setenv("PATH", os.pathsep.join(path))
    for name in VARIABLES:
        monkeypatch.delenv(name, raising=False)


def design(folder, text=KERNEL, fuse="max"):
    (folder / "k.mlir").write_text(text)
    return Recipe(folder / "k.mlir", fuse=fuse).design()


def run_flow(name, design, folder, limits=None, edit=dict, target=None, **keys):
    """The report and the outcome. `edit` may change the plan's files."""
    flow = find_flow(name, Tool(**keys))
    plan = flow.prepare(design, target or Target())
    plan = plan.model_copy(update={"limits": Limits(**limits or {}), "files": edit(plan.files)})
    outcome = execute(plan, folder)
    return read_report(flow, plan, folder, outcome), outcome


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def are_gone(file):
    """Whether the processes that the file lists have all ended."""

    def is_gone(pid):
        try:
            return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    pids = file.read_text().split()
    return bool(pids) and eventually(lambda: all(map(is_gone, pids)))
