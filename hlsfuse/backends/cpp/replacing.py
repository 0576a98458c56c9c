"""What lets a design stand in for the user's top function, under their header and their test bench."""

from dataclasses import replace
from textwrap import indent

from hlsfuse.backends.cpp.adapters import entry
from hlsfuse.backends.cpp.bench.feeding import FEEDER, feeder
from hlsfuse.backends.cpp.files import project_files, whole_source
from hlsfuse.backends.cpp.own_prototype import OwnSignature, kept_signature
from hlsfuse.backends.cpp.prototype import Signature, signature
from hlsfuse.backends.cpp.streams import StreamPort, with_stream_ports
from hlsfuse.errors import Refusal
from hlsfuse.ir.program import Program
from hlsfuse.ir.steps import Design

_INNER = "hlsfuse_design"


def rest_of_the_file(kernel: Program) -> tuple[str, str]:
    """The file that defines the top function, and a text for it that links beside a design."""
    assert kernel.prototype
    path, text = kernel.prototype.vacated
    if not text:
        cause = f"a macro defines {kernel.name}, so no design can take its place in your test bench"
        raise Refusal(cause, kernel.position, "write out the function's braces")
    return path, text + exported(kernel)


def exported(kernel: Program) -> str:
    """At the end of a file, these lines make its globals give way to those that a design defines."""
    return "".join(f"\n#pragma weak {b.name}\n" for b in kernel.buffers if b.declared == "extern")


def new_streams(kernel: Program) -> list[str]:
    """The arrays that are streams in a design's prototype."""
    ports = with_stream_ports(kept_signature(kernel), "vitis").ports
    return [port.name for port in ports if isinstance(port, StreamPort)] if kernel.prototype else []


def renamed(design: Design) -> Design:
    """With another name in C++, which frees its own for a function around it."""
    return replace(design, kernel=replace(design.kernel, name=_INNER))


def with_arrays(design: Design) -> str:
    """The design as one file, behind the kernel's own prototype, in which `new_streams` are arrays."""
    inner = renamed(design)
    arrays, own = kept_signature(inner.kernel), _own(design.kernel)
    call = f"{FEEDER}({', '.join(own.parameters)});"
    body = [
        f"{own.own.result} hlsfuse_result = {call}" if own.closing else call,
        "if (hlsfuse_stream_faults) exit(1);",
        *["return hlsfuse_result;"] * bool(own.closing),
    ]
    parts = [
        whole_source(inner, "vitis"),
        "#include <stdio.h>\n#include <stdlib.h>",
        feeder(inner.kernel, arrays, with_stream_ports(arrays, "vitis")),
        _defined(own, body),
    ]
    return "\n\n".join(parts) + "\n"


def over_plain_ports(design: Design) -> dict[str, str]:
    """`own/entry.cpp` has the kernel's own prototype, and calls `renamed(design)` on plain ports."""
    kernel = design.kernel
    wires = replace(kernel, buffers=tuple(replace(b, interface=None) for b in kernel.buffers))
    plain, own = signature(renamed(design).kernel), _own(kernel)
    numbered = replace(own, parameters=tuple(f"hlsfuse_{n}" for n in range(len(own.parameters))))
    source = [
        '#include "kernel.h"',
        f"{plain.linkage}{plain.prototype};",
        _defined(numbered, entry(kernel, plain)),
    ]
    header = project_files(Design(wires, wires), "vitis")["kernel.h"]
    return {"own/kernel.h": header, "own/entry.cpp": "\n\n".join(source) + "\n"}


def _own(kernel: Program) -> OwnSignature:
    own = kept_signature(kernel)
    assert isinstance(own, OwnSignature)
    return own


def _defined(declared: Signature, lines: list[str]) -> str:
    body = indent("\n".join(lines), "    ")
    return declared.enclosed(f"{declared.linkage}{declared.prototype} {{\n{body}\n}}")
