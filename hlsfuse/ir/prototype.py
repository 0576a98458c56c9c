"""How a C or C++ kernel is declared and built, so that a design can replace it and be tested against it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from hlsfuse.ir.affine import Affine
from hlsfuse.ir.callees import Excerpt
from hlsfuse.ir.types import Type

# Text such as `.x`, or one subscript. That takes one more of the port's indices than it has pitches:
# `(n,)` is `[i * n + j]`.
Step = str | tuple[Affine, ...]


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    element: str  # the C type that is left without arrays, pointers, references and streams
    passing: Literal["value", "reference", "pointer", "stream"]
    declarator: str  # the whole declaration, with `{}` for the name
    held: tuple[int, ...] = ()  # the extents of the array that a caller passes
    lanes: int = 0  # how many of those are the extents of an array of streams


@dataclass(frozen=True, slots=True)
class Member:
    """A number in a struct that a stream carries."""

    path: str  # such as `.pixel[2]`
    element: str  # its C type
    type: Type


@dataclass(frozen=True, slots=True)
class Route:
    """From a parameter, or from the result if there is none, to the elements of one port."""

    parameter: int | None
    steps: tuple[Step, ...]
    element: str  # their C type
    members: tuple[Member, ...] = ()  # what each element packs, from the lowest bits up
    inner: int = 1  # how many of the port's elements lie in one struct of the parameter


@dataclass(frozen=True)
class Prototype:
    namespaces: tuple[str, ...]
    result: str
    parameters: tuple[Parameter, ...]
    routes: Mapping[str, Route]  # by port
    headers: tuple[str, ...]  # the vendor's headers that its types need
    definitions: tuple[str, ...]  # of the user's types in it
    has_c_linkage: bool
    files: tuple[str, ...]  # the one that defines the kernel comes first
    defines: Mapping[str, str]
    include_dirs: tuple[str, ...]
    vendor_headers: bool  # whether the files include any
    digest: str  # of the files and their headers
    cflags: tuple[str, ...] = ()  # the user's -D, -I, -include, -std and the like, one word each
    # From the kernel's pragmas, by the number of a parameter, or by None for `return`.
    options: Mapping[tuple[int | None, str], str] = field(default_factory=dict)  # for a mode: ` latency=8`
    registers: Mapping[int | None, str] = field(default_factory=dict)  # s_axilite bundles; "" is the default
    layouts: tuple[tuple[int, str], ...] = ()  # such as `aggregate variable={} compact=bit`
    kept: Excerpt | None = None  # the functions that are left as written
    rest: Excerpt | None = None  # what the test bench and the other files use of the kernel's file
    vacated: tuple[str, str] = ("", "")  # the kernel's file, and its text with only a prototype of the kernel


def for_language(cflags: Sequence[str], is_cpp: bool) -> list[str]:
    """A standard applies to the files of its own language."""
    return [flag for flag in cflags if not flag.startswith("-std=") or ("++" in flag) == is_cpp]
