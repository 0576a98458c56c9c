"""Synthesises kernel.v into netlist.v and cells.json: python synthesise.py TOP FAMILY [-uram]

This is `synth_xilinx`, less the reading of libraries that the design has no use for, which takes longer than
a small design does. Yosys ends the process on any error, so this runs as a script, in the run's folder.
"""

import re
import sys
from collections import Counter
from pathlib import Path

_MANY = 4  # instances of an operator
_BASIC_CELLS = "=LUT? =INV =MUXF? =CARRY? =FD?E =SRL*"
# All that synthesis may use of cells_xtra.v, which has 1.6 MB of black boxes.
_ULTRASCALE_CELLS = r"^module (?:DSP48E2|RAMB18E2|RAMB36E2|URAM288)\b.*?^endmodule\n"


def main(top: str, family: str, *options: str) -> None:
    from pyosys import libyosys  # type: ignore[import-untyped]

    design = libyosys.Design()

    def run(*commands: str) -> None:
        for command in commands:
            libyosys.run_pass(command, design)

    def synthesise(steps: str) -> None:
        # The kernel is a block within a larger design, so it gets no pads and no clock buffer.
        flags = " ".join(["-flatten -noiopad -noclkbuf -nowidelut", *options])
        run(f"synth_xilinx -top {top} -family {family} {flags} -run {steps}")

    def drop_cells_except(kept: str) -> None:
        run(f"select -set kept {_BASIC_CELLS} {kept}; delete =A:blackbox =A:whitebox %u @kept %d")

    run("read_verilog kernel.v", f"hierarchy -check -top {top}")
    # A pipelined operator is synthesised once, however many instances it has.
    run("setattr -mod -set keep_hierarchy 1 hlsfuse_*/p:* %m")
    # So is any other that is repeated. A rare one gains from the logic around it.
    instances = Counter(cell.type.str() for cell in design.top_module().selected_cells())
    for module, count in instances.items():
        if module.startswith("\\hlsfuse_") and count >= _MANY:
            run(f"setattr -mod -set keep_hierarchy 1 {module}")

    run("read_verilog -lib -specify +/xilinx/cells_sim.v")
    if family != "xc7":
        boxes = (Path(libyosys.__file__).parent / "share/xilinx/cells_xtra.v").read_text(encoding="utf-8")
        wanted = re.findall(_ULTRASCALE_CELLS, boxes, re.MULTILINE | re.DOTALL)
        Path("boxes.v").write_text("".join(wanted), encoding="utf-8")
        run("read_verilog -lib boxes.v")
    run(f"hierarchy -check -top {top}")
    drop_cells_except("=DSP48E? =RAM* =URAM*")
    synthesise("prepare:map_memory")

    cells = (cell for module in design.selected_modules() for cell in module.selected_cells())
    style = libyosys.IdString("\\ram_style")
    styles = {cell.get_string_attribute(style) for cell in cells if cell.is_mem_cell()}
    if styles == {"distributed"}:
        rules = "lutrams_xc5v" if family == "xc7" else "lutrams_xcu"
        run(f"memory_libmap -lib +/xilinx/{rules}.txt", "techmap -map +/xilinx/lutrams_xc5v_map.v")
    elif styles:
        synthesise("map_memory:map_ffram")
    synthesise("map_ffram:map_luts")
    drop_cells_except("=t:* %M")
    synthesise("map_luts:")
    run("tee -q -o cells.json stat -json", "write_verilog -noattr netlist.v")


if __name__ == "__main__":
    main(*sys.argv[1:])
