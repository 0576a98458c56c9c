"""HLS C++ for Vitis HLS and Vivado HLS, plain C, and the self-checking test bench.

`files.py` makes whole files around `function.py`, which writes statements over `expressions.py`. `bench/` is
the test bench. `host.py`, `originals.py`, `adapters.py` and `replacing.py` build the user's own code beside
ours. Imports no other backend.
"""

from hlsfuse.backends.cpp.files import emit_c, emit_cpp, loop_labels, project_files, published_files
from hlsfuse.backends.cpp.host import host_flags
from hlsfuse.backends.cpp.originals import original
from hlsfuse.backends.cpp.pragmas import Dialect
from hlsfuse.backends.cpp.prototype import Port, Signature, signature

__all__ = [
    "Dialect",
    "Port",
    "Signature",
    "emit_c",
    "emit_cpp",
    "host_flags",
    "loop_labels",
    "original",
    "project_files",
    "published_files",
    "signature",
]
