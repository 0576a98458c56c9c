"""Text in, a Program and its written steps out. Imports `hlsfuse.ir` and `hlsfuse.errors`.

Each language has a package. They share `builder.py`, which turns operations into the IR's trees.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from modulefinder import ModuleFinder
from pathlib import Path

from hlsfuse.errors import InputError, Position
from hlsfuse.ir.steps import Kernel

__all__ = ["COptions", "kernel_files", "read_kernel", "read_text"]

_MAX_FILE_MIB = 64
_C_SUFFIXES = (".c", ".cpp", ".cc", ".cxx", ".c++")


@dataclass(frozen=True)
class COptions:
    """What only a C or C++ kernel takes."""

    more_files: tuple[Path, ...] = ()
    defines: dict[str, str] = field(default_factory=dict)
    include_dirs: tuple[Path, ...] = ()
    shapes: dict[str, tuple[int, ...]] = field(default_factory=dict)  # of pointer arguments
    cflags: tuple[str, ...] = ()  # one argument each, with absolute paths
    directives: Path | None = None  # a Tcl file of `set_directive_*` lines, or an hls_config.cfg
    ranges: dict[str, tuple[int, int]] = field(default_factory=dict)  # of scalar arguments, ends included
    keep: tuple[str, ...] = ()  # the functions that are left as written
    bench: tuple[Path, ...] = ()  # files that link with the design


def kernel_files(path: Path, options: COptions) -> list[Path]:
    """All of the user's files that reading the kernel opens."""
    files = [path, *options.more_files]
    if not _is_c(files, options):
        if path.suffix.lower() != ".py":
            return files
        from hlsfuse.frontends.hcl.script import data_files

        return [*files, *_imported_modules(path), *data_files(path)]
    from hlsfuse.frontends.c import Sources

    return [*files, *Sources(path, options).headers, *filter(None, [options.directives])]


def read_kernel(
    path: Path,
    top: str | None = None,
    params: Mapping[str, int | float] = {},
    options: COptions | None = None,
) -> Kernel:
    """Read the function `top`, with the scalar arguments in `params` fixed. Raises InputError."""
    position, options = Position(str(path)), options or COptions()
    if _is_c([path, *options.more_files], options):
        from hlsfuse.frontends.c import Sources, read_c

        try:
            return read_c(Sources(path, options), top, params)
        except RecursionError:
            cause = "expressions, branches and calls nest too deeply"
            raise InputError(cause, position, "split them into several statements") from None
    if path.suffix.lower() not in (".mlir", ".py"):
        fix = "give a .c, .cpp, .mlir or .py file"
        raise InputError("this kind of file is not a kernel that hlsfuse reads", position, fix)
    text = read_text(path, "kernel")
    if path.suffix.lower() == ".py":
        from hlsfuse.frontends.hcl.script import read_script

        return read_script(path, top, params)

    from hlsfuse.frontends.mlir import parse_kernel

    return parse_kernel(text, str(path), top, params)


def _imported_modules(script: Path) -> list[Path]:
    """Those in or below the script's folder, at any depth of import. Nothing is run."""
    finder = ModuleFinder([str(script.resolve().parent)], excludes=["hlsfuse"])
    with suppress(OSError, SyntaxError, ValueError, ImportError):  # running the script reports these
        finder.run_script(str(script))
    found = (vars(module)["__file__"] for name, module in finder.modules.items() if name != "__main__")
    return sorted(Path(file) for file in found if file)


def _is_c(files: list[Path], options: COptions) -> bool:
    others = [file for file in files if file.suffix.lower() not in _C_SUFFIXES]
    if others and replace(options, ranges={}, bench=()) != COptions():
        cause = "only a C or C++ kernel takes several files, -D, -I, `defines`, `include_dirs` or a `shape`"
        cause = (
            "only a C or C++ kernel takes `cflags`, `directives` or `keep`"
            if options.cflags or options.directives or options.keep
            else cause
        )
        raise InputError(cause, Position(str(others[0])), "to fix a scalar argument, use -P or `params`")
    for file in () if others else files:
        _contents(file)  # Clang's own message names no cause
    return not others


def read_text(path: Path, what: str) -> str:
    try:
        return _contents(path, what).decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        position = Position(str(path), error.object.count(b"\n", 0, error.start) + 1)
        fix = "save it as UTF-8" + "; mlir-opt turns MLIR bytecode into text" * (path.suffix == ".mlir")
        raise InputError("the file is not UTF-8 text", position, fix) from None


def _contents(path: Path, what: str = "kernel") -> bytes:
    position = Position(str(path))
    try:
        if path.stat().st_size > _MAX_FILE_MIB << 20:
            fix = "pass large constants as arguments"
            raise InputError(f"the file is over the limit of {_MAX_FILE_MIB} MiB", position, fix)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read the {what}: {error.strerror}", position, "check the path") from None
