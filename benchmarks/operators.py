"""Depth, size and delay of the open flow's operators: the table's estimates beside Yosys's results.

python -m benchmarks.operators [--part NAME] [--clock NS] [OPERATION:TYPE ...]
"""

import argparse
import re
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from hlsfuse.backends.verilog.operators import module_text
from hlsfuse.flows.open import yosys
from hlsfuse.hardware.operators import Operator, operator
from hlsfuse.hardware.parts import Target, find_part
from hlsfuse.ir.operations import ARITY, COMPARISONS
from hlsfuse.ir.types import BF16, BOOL, F16, F32, F64, I32, I64

TYPES = {str(type): type for type in (F16, BF16, F32, F64, I32, I64)}
DEFAULT = """add:f32 mul:f32 div:f32 sqrt:f32 fma:f32 max:f32 add:f64 mul:f64 div:f64 add:f16 mul:f16
mul:i32 div:i32 mul:i64"""
TIMING = """
from pyosys import libyosys
design = libyosys.Design()
libyosys.run_pass("read_verilog -lib -specify +/xilinx/cells_sim.v", design)
libyosys.run_pass("read_verilog netlist.v; hierarchy; sta", design)
"""


def measure(built: Operator, target: Target) -> tuple[dict[str, int], str]:
    """Resources, and the longest path through cells. Yosys has delays for the 7 series only."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = {"kernel.v": module_text(replace(built, module="top")), **yosys.synthesis_files()}
        for file, text in files.items():
            (folder / file).write_text(text, encoding="utf-8")
        command = yosys.synthesis_command("top", target.part)
        subprocess.run(command.arguments, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        used = yosys.resources(yosys.read_cells(folder))
        if target.part.family != "xc7":
            return used, "-"
        log = subprocess.check_output([sys.executable, "-c", TIMING], cwd=folder, text=True)
        (picoseconds,) = re.findall(r"Latest arrival time in 'top' is (\d+)", log)
        return used, f"{int(picoseconds) / 1000:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", type=find_part, default=Target().part)
    parser.add_argument("--clock", type=float, default=Target().clock_ns)
    parser.add_argument("operators", nargs="*", default=DEFAULT.split())
    arguments = parser.parse_args()
    target = Target(arguments.part, arguments.clock)

    print(f"{target.part.name} at {target.clock_ns:g} ns, {yosys.yosys_version()}\n")
    print("| Operator | Stages | DSP | FF | LUT | Estimated LUT | Estimated ns | ns in cells |")
    print("|---" * 8 + "|")
    for wanted in arguments.operators:
        name, type = wanted.split(":")[0], TYPES[wanted.split(":")[1]]
        built = operator(name, (type,) * ARITY[name], BOOL if name in COMPARISONS else type, target)
        used, cell_ns = measure(built, target)
        figures = built.latency + 1, used["dsp"], used["ff"], used["lut"], built.lut
        print(
            f"| {type} {name}",
            *figures,
            f"{built.delay + target.register_ns:.1f}",
            cell_ns,
            sep=" | ",
            end=" |\n",
        )


if __name__ == "__main__":
    main()
