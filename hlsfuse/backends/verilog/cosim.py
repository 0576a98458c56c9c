"""Co-simulation: the kernel's C++ prototype, implemented by a CXXRTL model of its Verilog.

Linked with the ordinary test bench in place of `kernel.cpp`, it checks values and counts cycles.
"""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

from hlsfuse.backends.cpp import host_flags, original, project_files, signature
from hlsfuse.backends.cpp.sizes import size_text
from hlsfuse.backends.templates import render
from hlsfuse.backends.verilog.interface import ScalarPort, StreamPort
from hlsfuse.backends.verilog.library import library_files, library_flags, library_operators
from hlsfuse.backends.verilog.module import Verilog, verilog
from hlsfuse.backends.verilog.syntax import Net
from hlsfuse.errors import HlsfuseError
from hlsfuse.hardware.cycles import Cycles
from hlsfuse.hardware.memories import Bank, strides
from hlsfuse.hardware.parts import Target
from hlsfuse.ir.program import Program, Role
from hlsfuse.ir.sizes import trial_sizes
from hlsfuse.ir.steps import Design
from hlsfuse.ir.types import FixedType

CYCLE_LIMIT = 100_000_000  # of one call, unless the prediction comes near it

_YOSYS = "import sys; from pyosys import libyosys as y; y.run_pass(sys.argv[1], y.Design())"
_WRITE = "write_cxxrtl -g0"
_WRITE_LIBRARY = f"proc; {_WRITE} -nohierarchy -namespace hlsfuse_library library.h"
_CYCLES = re.compile(r"^call \d+ took (\d+) cycles$", re.MULTILINE)
_STALLED = re.compile(r"^with random stalls, the \d+ calls took (\d+) cycles", re.MULTILINE)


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
    files = project_files(design, "vitis", plain=True) | own.files
    del files["kernel.cpp"]
    files |= {"kernel.v": made.text, "cosim.cpp": _source(design, target, made)}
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


def cosim_source(design: Design, target: Target) -> str:
    """It includes `kernel.h`, and `model.h` and `parts.h` from Yosys's `write_cxxrtl`."""
    return _source(design, target, verilog(design, target))


def _parts(made: Verilog) -> dict[str, str]:
    """The modules below the top, by what lies between their inputs and outputs."""
    operators = {name: "pipeline" if each.latency else "logic" for name, each in made.operators.items()}
    return dict.fromkeys(made.memories, "memory") | operators


def _model_script(made: Verilog) -> str:
    """Writes the model of each part once, and that of the top with its parts as black boxes."""
    top, parts = made.interface.top, _parts(made)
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


def _source(design: Design, target: Target, made: Verilog) -> str:
    interface, function = made.interface, signature(design.kernel)
    ports = {port.buffer.name: (number, port) for number, port in enumerate(function.ports)}
    sizes = {
        name: f"(int64_t)*({port.element} *)arguments[{number}]" for name, (number, port) in ports.items()
    }

    def described(bank: Bank, wires: object, number: int = 0) -> dict[str, object]:
        (argument, port), buffer = ports[bank.buffer.name], bank.buffer
        axes = list(zip(bank.indices, strides(buffer.shape), strict=True))
        marks = wires.marks if isinstance(wires, StreamPort) else ()
        return {
            "name": port.name,
            "id": f"bank{number}",
            "number": number,
            "port": wires,
            "width": bank.type.width,
            "words": bank.words,
            "element": port.element,
            "elements": f"({port.element} *)arguments[{argument}]",
            "first": sum(indices.start * stride for indices, stride in axes),
            "axes": [(len(indices), indices.step * stride) for indices, stride in axes],
            "shape": buffer.shape,
            "extent": [size_text(size, sizes.__getitem__) for size in buffer.extent],
            "marks": list(zip(reversed(marks), ("last", "user"), strict=False)),
            "has_lines": len(marks) == 2 and len(buffer.shape) > 1,
        }

    rams = [(bank, wires) for bank, wires in interface.ports.items() if isinstance(wires, list)]
    banks = [described(*each, number) for number, each in enumerate([*rams, *interface.streams.items()])]
    most = max(Cycles(made.machine, each).of_call()[1] or 0 for each in trial_sizes(design.kernel))
    return render(
        __package__,
        "cosim.cpp",
        function=function.name,
        arguments=function.ports,
        parameters=[replace(port, name=f"argument{number}").declaration for number, port in ports.values()],
        addresses=[
            f"{'&' * (port.buffer.role is Role.VALUE)}argument{number}" for number, port in ports.values()
        ],
        top=_mangled(interface.top),
        control=interface.control,
        parts={_mangled(name): kind for name, kind in _parts(made).items()},
        scalars=[
            described(bank, wires) for bank, wires in interface.ports.items() if isinstance(wires, ScalarPort)
        ],
        rams=banks[: len(rams)],
        streams=banks[len(rams) :],
        is_replayed=is_replayed(design.program),
        shortages={_mangled(wire): re.sub(r"[^\w ]", "_", words) for wire, words in made.shortages.items()},
        patience=2 * max((schedule.depth for schedule in made.machine.schedules.values()), default=0) + 8,
        fixed_types=dict.fromkeys(p.type for p in design.kernel.ports if isinstance(p.type, FixedType)),
        limit=max(2 * most, CYCLE_LIMIT),
        member=_member,
    )


def is_replayed(program: Program) -> bool:
    """Whether the design's neighbours can stall it, so that the calls are simulated again with stalls."""
    return program.control == "ap_ctrl_chain" or any(port.is_stream for port in program.ports)


def _mangled(name: str) -> str:
    return "p_" + name.replace("_", "__")


def _member(net: Net) -> str:
    return f"top.{_mangled(net.name)}"


def runtime_folder() -> Path:
    """Of CXXRTL's headers."""
    package = find_spec("pyosys")
    if not package or not package.origin:
        raise HlsfuseError("Yosys is not installed", fix="run `pip install pyosys`")
    return Path(package.origin).parent / "share/include/backends/cxxrtl/runtime"
