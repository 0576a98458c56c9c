"""The user's files, parsed: their errors, and the functions and globals in them."""

import hashlib
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clang import cindex

from hlsfuse.errors import InputError, Position
from hlsfuse.frontends import COptions
from hlsfuse.frontends.c import libclang
from hlsfuse.frontends.c.flags import checked
from hlsfuse.frontends.c.nodes import FUNCTIONS, Node
from hlsfuse.frontends.c.parsing import parse_file, user_headers
from hlsfuse.frontends.c.types import is_stub_file

if TYPE_CHECKING:
    from hlsfuse.frontends.c.excerpts import Excerpts

_IF_OWN = "write it in plain C++; if the header is your own, give its folder with -I or `include_dirs`"
_VENDOR_LIBRARIES = {
    "hls_burst_maxi": ("hls::burst_maxi", "use a pointer with the mode m_axi, and loops that count"),
    "hls_task": ("hls::task, which never returns,", "call the functions under `#pragma HLS dataflow`"),
    "hls_streamofblocks": ("hls::stream_of_blocks", "pass an array between the tasks"),
    "hls_np_channel": ("a channel with several ends", "use an array of streams"),
    "hls_directio": ("a port that changes during a call", "use a scalar argument or a stream"),
    "hls_fence": ("hls::fence", "remove it, and list arguments that overlap in `may_alias`"),
    "hls_array_partition": ("hls::gather or hls::scatter", "index the array in an unrolled loop"),
    "ap_utils": ("waiting for a clock cycle", "order the tasks by a stream"),
    "ap_float": ("ap_float", "use float, double or ap_fixed"),
}
_SCOPES = ("NAMESPACE", "LINKAGE_SPEC", "UNEXPOSED_DECL", "STRUCT_DECL", "CLASS_DECL", "CLASS_TEMPLATE")


class Sources:
    def __init__(self, path: Path, options: COptions) -> None:
        self.options, self.files = options, [path, *options.more_files]
        self.cflags = checked(options.cflags, Position(str(path)))
        self.bench_words: set[str] = set()  # of the user's test bench
        self._units = [parse_file(file, options, self.cflags) for file in self.files]
        self.declarations = [node for unit in self._units for node in _declarations(Node(unit.cursor))]
        self.functions = [n for n in self.declarations if n.kind in FUNCTIONS and n.cursor.is_definition()]
        self._definitions: dict[int, Node | None] = {}
        # The first in each function, which matters only if it is used.
        self._errors: dict[int, InputError] = {}

    def check(self) -> None:
        for unit in self._units:
            for diagnostic in unit.diagnostics:
                if diagnostic.severity >= cindex.Diagnostic.Error and not _is_bodiless_stub(diagnostic):
                    self._file_error(diagnostic)

    @cached_property
    def headers(self) -> list[Path]:
        return list(dict.fromkeys(header for unit in self._units for header in user_headers(unit)))

    @property
    def has_vendor_headers(self) -> bool:
        names = (
            Path(inclusion.include.name).name for unit in self._units for inclusion in unit.get_includes()
        )
        return any(name.startswith(("ap_", "hls_")) for name in names)

    @property
    def digest(self) -> str:
        return hashlib.sha256(
            b"".join(file.read_bytes() for file in (*self.files, *self.headers))
        ).hexdigest()

    @cached_property
    def excerpts(self) -> "Excerpts":
        from hlsfuse.frontends.c.excerpts import Excerpts

        return Excerpts(self)

    def inclusions(self, file: Path) -> dict[tuple[str, int], str]:
        """The user's headers in a file, by the place of each `#include`. One from -include has no file."""
        found = self._units[list(self.files).index(file)].get_includes()
        return {
            (each.source.name, each.location.line) if each.source else ("", number): each.include.name
            for number, each in enumerate(found)
            if not is_stub_file(each.include.name)
        }

    def file_scope(self, file: Path) -> list[Node]:
        unit = self._units[list(self.files).index(file)]
        return [node for node in Node(unit.cursor).children if not node.is_stub]

    def has_error(self, name: str) -> bool:
        return any(node.name == name and node.key in self._errors for node in self.functions)

    def home(self, function: Node) -> Path:
        """The file in which, or in whose headers, a function is defined."""
        return self.files[self._units.index(function.cursor.translation_unit)]

    def definition(self, declaration: Node) -> Node | None:
        """Of a function or a global, in any of the files."""
        if declaration.key not in self._definitions:
            own = declaration.cursor.get_definition()
            others = [node for node in self.declarations if own is None and node.symbol == declaration.symbol]
            found = next(filter(is_definition, others), None) if own is None else Node(own)
            if found and (error := self._errors.get(self._pattern(found))):
                raise error
            self._definitions[declaration.key] = found
        return self._definitions[declaration.key]

    def is_open_to_the_bench(self, variable: Node) -> bool:
        """Whether the user's test bench may change a global between calls, itself or through a function."""
        if not self.bench_words or variable.is_const or variable.cursor.linkage.name != "EXTERNAL":
            return False
        is_declared = "extern" in self.bench_words or len(self.excerpts.declared[variable.name]) > 1
        callers = {function.name for function in self.mentions(variable)} & self.bench_words
        return (is_declared and variable.name in self.bench_words) or bool(callers)

    def mentions(self, variable: Node) -> list[Node]:
        """The functions that name a global."""
        return [
            function
            for function in self.functions
            if any(
                node.kind == "DECL_REF_EXPR" and node.target and node.target.symbol == variable.symbol
                for node in function.walk()
            )
        ]

    @property
    def first_error(self) -> InputError | None:
        return next(iter(self._errors.values()), None)

    def _pattern(self, function: Node) -> int:
        template = libclang.template_of(function.cursor)
        definition = None if template is None else template.get_definition()
        return function.key if definition is None else libclang.identity(definition)

    def _file_error(self, diagnostic: Any) -> None:
        """An error counts at once, unless it lies in a function that the kernel may not use."""
        # One inside a stub's template is the fault of the line that asked for it.
        places = [note.location for note in (diagnostic, *diagnostic.children) if note.location.file]
        place = next((place for place in places if not is_stub_file(place.file.name)), None)
        position = Position(place.file.name, place.line) if place else Position(str(self.files[0]))
        if library := re.fullmatch(r"'(?:etc/)?((?:hls|ap)_\w+)\.h' file not found", diagnostic.spelling):
            what, fix = _VENDOR_LIBRARIES.get(library[1], ("this library of the vendor's", _IF_OWN))
            raise InputError(f"{library[1]}.h is not read: {what} is not supported", position, fix)
        if diagnostic.spelling.endswith("file not found"):
            fix = "give its folder with -I, or with `include_dirs` in the config"
            raise InputError(diagnostic.spelling, position, fix)
        error = InputError(diagnostic.spelling, position, "correct it, or give the -D and -I that it needs")
        for function in self.functions:
            extent = function.cursor.extent
            is_inside = place and extent.start.offset <= place.offset <= extent.end.offset
            if is_inside and function.position.file == position.file:
                self._errors.setdefault(function.key, error)
                return
        raise error


def _is_bodiless_stub(diagnostic: Any) -> bool:
    """Clang wants a body for a template that gets a type with no name, as in `enum { N = 3 }; x < N`."""
    file = diagnostic.location.file
    return bool(file and is_stub_file(file.name) and "is used but not defined" in diagnostic.spelling)


def _declarations(scope: Node) -> Iterator[Node]:
    for node in scope.children:
        if not node.is_stub:
            yield from _declarations(node) if node.kind in _SCOPES else [node]


def is_definition(node: Node) -> bool:
    """C's tentative `int x;` is a definition too."""
    is_tentative = node.kind == "VAR_DECL" and node.cursor.storage_class != cindex.StorageClass.EXTERN
    return bool(node.cursor.is_definition() or is_tentative)
