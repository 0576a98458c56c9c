"""Builds the user's own C or C++ as the test bench's reference, so that a fault of the frontend shows."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from hlsfuse.backends.cpp.adapters import adapter
from hlsfuse.backends.cpp.host import COLLECT, vendor_flags
from hlsfuse.ir.program import Program
from hlsfuse.ir.prototype import for_language

ENTRY = "hlsfuse_original"
MACRO = "HLSFUSE_ORIGINAL"  # makes the test bench call it

_RENAMED = "hlsfuse_original_kernel"
# As the frontend reads C: a signed char, and no fused multiply-add.
_FLAGS = ("-O1", "-w", "-fsigned-char", "-ffp-contract=off", "-ffunction-sections", "-fno-strict-aliasing")


@dataclass(frozen=True, slots=True)
class Original:
    """What to add to the build of a test bench. It is all empty for a kernel in another language."""

    files: dict[str, str] = field(default_factory=dict)
    commands: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by purpose
    flags: tuple[str, ...] = ()  # for the command that compiles and links the test bench


def original(kernel: Program, compiler: Sequence[str]) -> Original:
    if not (prototype := kernel.prototype):
        return Original()
    flags = [*_FLAGS, *(f"-D{name}={value}" for name, value in prototype.defines.items())]
    flags += [f"-I{folder}" for folder in prototype.include_dirs]
    flags += vendor_flags(kernel) if prototype.vendor_headers else []
    files, commands, objects = {}, {}, []
    for number, path in enumerate(prototype.files):
        is_cpp, stem = not path.endswith(".c"), f"original{number or ''}"
        # `main` and all else that the kernel does not use may call what is defined in no listed file.
        renames = {"main": "static inline hlsfuse_unused_main"} | {kernel.name: _RENAMED}
        renames |= {b.name: f"{ENTRY}_{b.name}" for b in kernel.buffers if b.declared == "extern"}
        lines = [f"// The kernel as it was written, of version {prototype.digest[:20]}."]
        lines += ["#include <ap_int.h>"] * (not number and any(r.members for r in prototype.routes.values()))
        lines += [f"#define {name} {text}" for name, text in renames.items()]
        lines += ["#include HLSFUSE_FILE", *(f"#undef {name}" for name in renames)]
        if not number:
            callee = "::".join([*prototype.namespaces, _RENAMED])
            lines += ["", 'extern "C" ' * is_cpp + adapter(kernel, ENTRY, callee, is_cpp, is_original=True)]
        name = f"{stem}.inc"
        files[name] = "\n".join(lines) + "\n"
        language = ("-x", "c++", "-std=gnu++17") if is_cpp else ("-x", "c", "-std=gnu17")
        own = for_language(prototype.cflags, is_cpp)
        source = f'-DHLSFUSE_FILE="{path}"'
        commands[f"compiling {path}"] = (
            *compiler,
            *language,
            *flags,
            *own,
            source,
            "-c",
            name,
            "-o",
            f"{stem}.o",
        )
        objects.append(f"{stem}.o")
    return Original(files, commands, (f"-D{MACRO}", *objects, COLLECT))
