"""Co-simulation: the kernel's C++ prototype, implemented by a CXXRTL model of its Verilog.

Linked with the ordinary test bench in place of `kernel.cpp`, it checks values and counts cycles.
"""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from hlsfuse.backends.cpp import host_flags, original
from hlsfuse.backends.cpp.files import plain_bench_files
from hlsfuse.backends.verilog.harness import harness, parts_of
from hlsfuse.backends.verilog.library import library_files, library_flags, library_operators
from hlsfuse.backends.verilog.module import Verilog, verilog
from hlsfuse.errors import HlsfuseError
from hlsfuse.hardware.parts import Target
from hlsfuse.ir.program import Program
from hlsfuse.ir.steps import Design

_YOSYS = "import sys; from pyosys import libyosys as y; y.run_pass(sys.argv[1], y.Design())"
_WRITE = "write_cxxrtl -g0"
_WRITE_LIBRARY = f"proc; {_WRITE} -nohierarchy -namespace hlsfuse_library library.h"
# Not from the start of a line: the user's own kernel, which is the reference, may have printed before.
_CYCLES = re.compile(r"call \d+ took (\d+) cycles$", re.MULTILINE)
_STALLED = re.compile(r"with random stalls, the \d+ calls took (\d+) cycles", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Cosimulation:
    """The commands run in order, with no shell, in a folder that holds the files."""

    files: dict[str, str]  # the design is `kernel.v`
    commands: dict[str, tuple[str, ...]]  # by purpose; the last one's output goes to `simulated_cycles`


def cosimulation(
    design: Design, target: Target, compiler: Sequence[str] = ("c++", "-O1"), made: Verilog | None = None
) -> Cosimulation:
    """`made` is the design's Verilog, if the caller has it already."""
    made = made or verilog(design, target)
    operators = library_operators(made.machine)
    compiler = (*compiler, *(library_flags(design.kernel) if operators else ()))
    own = original(design.kernel, compiler)
    files = plain_bench_files(design) | own.files
    files |= {"kernel.v": made.text, "cosim.cpp": harness(design, made)}
    script = _model_script(made)
    flags, library, objects = model_flags(design.kernel), {}, []
    # As one unit, so that the headers are read once.
    build = (*compiler, *flags, "-include", "testbench.cpp", "cosim.cpp")
    if operators:
        files |= library_files(operators)
        script += f"; design -reset; read_verilog library.v; {_WRITE_LIBRARY}"
        objects = ["library.o"]
        library = {"compiling the library functions": (*compiler, *flags, "-c", "library.cpp")}
    commands = {
        "building the RTL model": (sys.executable, "-c", _YOSYS, script),
        **own.commands,
        **library,
        "compiling the RTL model": (*build, *objects, *own.flags, "-o", "cosim"),
        "RTL simulation": ("./cosim",),
    }
    return Cosimulation(files, commands)


def model_flags(kernel: Program) -> list[str]:
    return ["-std=c++14", *host_flags(kernel), "-isystem", str(runtime_folder())]


def simulated_cycles(output: str) -> list[int]:
    """Of each call, in order."""
    return list(map(int, _CYCLES.findall(output)))


def stalled_cycles(output: str) -> int | None:
    """Of all the calls together, if they ran again with stalls."""
    return int(match[1]) if (match := _STALLED.search(output)) else None


def _model_script(made: Verilog) -> str:
    """Writes the model of each part once, and that of the top with its parts as black boxes."""
    top, parts = made.interface.top, parts_of(made)
    watched = ["ap_done"] * (made.interface.control == "ap_ctrl_none")
    watched += ["ap_blocked", *made.shortages] if made.shortages else []
    steps = ["read_verilog kernel.v", "setattr -mod -unset keep_hierarchy", "setattr -unset keep", "proc"]
    steps += ["design -save all", f"delete {top}", f"{_WRITE} -nohierarchy -namespace hlsfuse_parts parts.h"]
    steps += [
        "design -load all",
        *([f"expose {' '.join(f'{top}/w:{w}' for w in watched)}"] if watched else []),
    ]
    for name, kind in parts.items():
        outputs = "cxxrtl_comb" if kind == "logic" else "cxxrtl_sync"
        steps += [
            f"blackbox {name}",
            f"setattr -mod -set cxxrtl_blackbox 1 ={name}",
            f"setattr -set {outputs} 1 ={name}/o:*",
        ]
    # Attributes of an instance would be copied into the model.
    steps += [f"hierarchy -top {top}", "opt_clean -purge", "setattr -unset src -unset module_not_derived"]
    return "; ".join([*steps, f"select {top}", f"{_WRITE} model.h"])


def runtime_folder() -> Path:
    """Of CXXRTL's headers."""
    package = find_spec("pyosys")
    if not package or not package.origin:
        raise HlsfuseError("Yosys is not installed", fix="run `pip install pyosys`")
    return Path(package.origin).parent / "share/include/backends/cxxrtl/runtime"
