"""What the host's compiler needs to build the generated C++."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

from hlsfuse.backends.cpp.function import Function
from hlsfuse.backends.cpp.prototype import signature
from hlsfuse.backends.cpp.support import Support
from hlsfuse.backends.cpp.types import CPP
from hlsfuse.errors import InputError
from hlsfuse.ir.program import Program

# Drops the functions that nothing calls, which may need what no listed file defines.
COLLECT = "-Wl,-dead_strip" if sys.platform == "darwin" else "-Wl,--gc-sections"

_INSTALLS = ("XILINX_HLS", "XILINX_VITIS", "XILINX_VIVADO")
_OWN = Path(__file__).with_name("include")
_PORTABLE = Path(__file__).parents[2] / "frontends" / "c" / "include" / "portable"


def host_flags(*programs: Program) -> list[str]:
    """Flags for GCC or Clang. Never give them to a vendor tool: the open headers refuse synthesis."""
    flags = ["-ffp-contract=off"]
    if needing := next(filter(_needs_vendor_headers, programs), None):
        return [*flags, *vendor_flags(needing)]
    buffers = (buffer for program in programs for buffer in program.buffers)
    has_streams = any(buffer.channel or (buffer.interface and buffer.interface.extent) for buffer in buffers)
    return [*flags, *["-isystem", str(_OWN)] * has_streams]


def _needs_vendor_headers(program: Program) -> bool:
    has_sideband = any(port.interface and port.interface.sideband for port in program.ports)
    if has_sideband or (program.prototype and program.prototype.vendor_headers):
        return True
    Function(program, signature(program), support := Support(CPP))
    return support.widest_ap > 0


def ap_headers() -> Path | None:
    """The folder of `ap_int.h`: that of an install, or else the open one."""
    folders = [Path(root, "include") for name in _INSTALLS if (root := os.environ.get(name))]
    if (package := find_spec("hls4ml")) and package.origin:  # importing it would take seconds
        folders.append(Path(package.origin).parent / "templates" / "vivado" / "ap_types")
    return next((folder for folder in folders if (folder / "ap_int.h").is_file()), None)


def vendor_flags(program: Program) -> list[str]:
    return header_flags(ap_folder(program))


def header_flags(folder: Path) -> list[str]:
    """The vendor's headers, with ours in place of those that the open ones lack."""
    own = [_OWN, _PORTABLE] if folder.name == "ap_types" else []
    return [flag for path in (*own, folder) for flag in ("-isystem", str(path))]


def ap_folder(program: Program) -> Path:
    if folder := ap_headers():
        return folder
    raise InputError(
        "the kernel has fixed point or integers of unusual widths, and simulating them needs ap_int.h",
        program.position,
        "run `pip install 'hlsfuse[ap]'` for the open headers, or set XILINX_HLS to a Vitis HLS install",
    )
