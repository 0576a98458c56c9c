"""Has Clang parse one file against the stub headers, with its pragmas kept."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from clang import cindex

from hlsfuse.errors import InputError, Position
from hlsfuse.frontends import COptions
from hlsfuse.frontends.c.flags import for_clang
from hlsfuse.frontends.c.nodes import is_cpp
from hlsfuse.frontends.c.pragma_text import as_declarations
from hlsfuse.frontends.c.types import STUBS, is_stub_file
from hlsfuse.ir.prototype import for_language

_KEEP_GOING = 0x200  # CXTranslationUnit_KeepGoing
_STACK_BYTES = 512 << 20  # only the part that is used takes memory
_FLAGS = [
    "--target=x86_64-linux-gnu", "-nostdinc", "-w", "-ferror-limit=0", "-fno-builtin", "-D__SYNTHESIS__",
    "-D_Pragma(text)=_Static_assert(1, text);", "-Wno-c++11-narrowing", "-Wno-register",
]  # fmt: skip
_ALIASES = {
    "stdint.h": "cstdint inttypes.h cinttypes", "stddef.h": "cstddef", "limits.h": "climits",
    "float.h": "cfloat", "math.h": "tgmath.h", "stdlib.h": "malloc.h alloca.h",
    "string.h": "cstring memory.h", "stdio.h": "cstdio", "assert.h": "cassert", "stdbool.h": "cstdbool",
    "algorithm": "utility", "iostream": "ostream iomanip fstream sstream", "ap_int.h": "ap_fixed.h",
    "hls_math.h": "hls_half.h",
}  # fmt: skip
# These hold nothing that hardware can use, so only a test bench in the same file needs them.
_EMPTY = """
    unistd.h time.h ctime errno.h cerrno ctype.h cctype stdarg.h cstdarg signal.h fcntl.h sched.h getopt.h
    strings.h omp.h pthread.h sys/time.h sys/stat.h sys/resource.h string vector map set list deque queue
    random chrono memory numeric functional iterator stdexcept bitset thread tuple
"""


def is_library_header(name: str) -> bool:
    aliases = " ".join(_ALIASES.values()).split()
    return name in (*aliases, *_EMPTY.split()) or any(
        (d / name).is_file() for d in (STUBS, STUBS / "portable")
    )


def parse_file(file: Path, options: COptions, cflags: Sequence[str]) -> Any:
    language = ["-xc++", "-std=gnu++17"] if is_cpp(file) else ["-xc", "-std=gnu17"]
    flags = [*_FLAGS, *(f"-D{name}={value}" for name, value in options.defines.items())]
    # The stubs come first, so that a project's own copy of the vendor's headers is not read.
    flags += [f"-I{folder}" for folder in (STUBS, STUBS / "portable", *options.include_dirs)]
    flags += for_clang(for_language(cflags, is_cpp(file)))
    texts = dict.fromkeys(_EMPTY.split(), b"")
    texts |= {name: f"#include <{stub}>".encode() for stub in _ALIASES for name in _ALIASES[stub].split()}
    virtual = [(str(STUBS / name), text) for name, text in texts.items()]

    def parse(changed: list[tuple[str, bytes]]) -> Any:
        arguments = [os.fsencode(flag) for flag in (*language, *flags)]
        try:
            return _on_a_deep_stack(
                cindex.Index.create().parse, str(file), arguments, virtual + changed, _KEEP_GOING
            )
        except cindex.TranslationUnitLoadError:
            raise InputError("Clang cannot read the file", Position(str(file)), "check -D and -I") from None

    def rewritten(paths: list[Path]) -> list[tuple[str, bytes]]:
        return [(str(path), text) for path in paths if (text := as_declarations(path.read_bytes()))]

    unit = parse(own := rewritten([file]))
    return parse(own + more) if (more := rewritten(user_headers(unit))) else unit


def _on_a_deep_stack(call: Callable[..., Any], *arguments: object) -> Any:
    """Clang recurses into a long sum, and the 8 MiB of its own thread would end in a crash."""
    os.environ["LIBCLANG_NOTHREADS"] = "1"
    usual = threading.stack_size(_STACK_BYTES)
    try:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(call, *arguments).result()
    finally:
        threading.stack_size(usual)


def user_headers(unit: Any) -> list[Path]:
    names = dict.fromkeys(inclusion.include.name for inclusion in unit.get_includes())
    return [Path(name) for name in names if not is_stub_file(name)]
