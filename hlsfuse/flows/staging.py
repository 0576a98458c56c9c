"""The user's own files in a run's folder, which so needs nothing outside it.

Sources and headers keep their places, relative to each other, under SOURCES. A test bench runs in DATA.
"""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise
from pathlib import Path

from hlsfuse.errors import InputError, Position
from hlsfuse.flows.flow import Copy
from hlsfuse.ir.prototype import Prototype, for_language
from hlsfuse.ir.stimuli import Bench

SOURCES, DATA = "user", "user_data"
SOURCE_SUFFIXES = (".c", ".cpp", ".cc", ".cxx", ".c++")
HEADER_SUFFIXES = (".h", ".hpp", ".hh", ".hxx", ".inc", ".tcc")

_WITH_FOLDER = ("-I", "-isystem", "-iquote", "-idirafter")
_WITH_FILE = ("-include", "-imacros")
_INCLUDE = re.compile(
    rb'^(?:\xef\xbb\xbf)?[ \t]*#[ \t]*include[ \t]*(?:"([^"\r\n]+)"|<([^>\r\n]+)>|(\w))', re.M
)
_MAX_DATA_FILES = 10_000


@dataclass(frozen=True)
class Project:
    """Paths are absolute, and a flag's path is a word of its own."""

    files: tuple[str, ...]  # the kernel's
    flags: tuple[str, ...]
    bench: Bench | None

    @staticmethod
    def of(
        files: Iterable[str | Path],
        defines: Mapping[str, str],
        folders: Iterable[str | Path],
        cflags: Sequence[str],
        bench: Bench | None,
    ) -> "Project":
        flags = [f"-D{name}={value}" for name, value in defines.items()]
        flags += [word for folder in folders for word in ("-I", str(Path(folder).resolve()))]
        return Project(tuple(str(Path(file).resolve()) for file in files), (*flags, *cflags), bench)

    @staticmethod
    def around(own: Prototype | None, bench: Bench | None) -> "Project":
        if own is None:
            return Project((), (), bench)
        return Project.of(own.files, own.defines, own.include_dirs, own.cflags, bench)

    @property
    def sources(self) -> list[str]:
        """The kernel's and then the bench's, but none that another includes."""
        listed = dict.fromkeys([*self.files, *(self.bench.files if self.bench else ())])
        return [f for f in listed if Path(f).suffix.lower() in SOURCE_SUFFIXES and f not in self._included]

    def place(self, path: str) -> str:
        return os.path.normpath(Path(SOURCES, os.path.relpath(path, self._root)))

    def flags_of(self, file: str) -> list[str]:
        """As from the run's folder."""
        given = [*self.flags, *(self.bench.cflags if self.bench and file not in self.files else ())]
        placed, words = [], iter(for_language(given, is_cpp=not file.endswith(".c")))
        for word in words:
            if word in ("-D", "-U"):
                placed.append(word + next(words))
            elif word not in (*_WITH_FOLDER, *_WITH_FILE):
                placed.append(word)
            elif Path(path := next(words)).is_relative_to(self._root):
                placed += [f"-I{self.place(path)}"] if word == "-I" else [word, self.place(path)]
            elif word in _WITH_FILE:
                placed += [word, path]
        return placed

    @property
    def read(self) -> list[Path]:
        """Every file that a run gets."""
        return [Path(path) for path in dict.fromkeys([*self._texts, *self._data.values()])]

    def copies(self) -> dict[str, Copy]:
        places = {self.place(path): path for path in self._texts} | self._data
        return {place: Copy(path=path, digest=_digest(path)) for place, path in places.items()}

    @property
    def data_entries(self) -> list[str]:
        return list(dict.fromkeys(str(Path(*Path(place).parts[:2])) for place in self._data))

    @property
    def _texts(self) -> list[str]:
        return list(dict.fromkeys([*self.files, *(self.bench.files if self.bench else ()), *self._included]))

    def _operands(self, options: Sequence[str]) -> list[str]:
        words = [*self.flags, *(self.bench.cflags if self.bench else ())]
        return [path for option, path in pairwise(words) if option in options]

    @cached_property
    def _included(self) -> dict[str, None]:
        """Under any condition: synthesis and simulation take different branches."""
        folders = self._operands(_WITH_FOLDER)
        found = dict.fromkeys(path for path in self._operands(_WITH_FILE) if Path(path).is_file())
        waiting = [*self.files, *(self.bench.files if self.bench else ()), *found]
        while waiting:
            for path in _named_in(waiting.pop(), folders):
                if path not in found:
                    found[path] = None
                    waiting.append(path)
        return found

    @cached_property
    def _root(self) -> Path:
        texts = [Path(path) for path in self._texts]
        used = [f for f in self._operands(_WITH_FOLDER) if any(text.is_relative_to(f) for text in texts)]
        return Path(os.path.commonpath([*(text.parent for text in texts), *used]))

    @cached_property
    def _data(self) -> dict[str, str]:
        """Vitis puts each file or folder beside the bench. It is also found by its path from the config."""
        places: dict[str, str] = {}
        for entry in map(Path, self.bench.data if self.bench else ()):
            assert self.bench
            names = [entry.name]
            names += (
                [str(entry.relative_to(self.bench.folder))] if entry.is_relative_to(self.bench.folder) else []
            )
            for file in _files_in(entry):
                for name in names:
                    places.setdefault(str(Path(DATA, name, file.relative_to(entry))), str(file))
        return places


def _named_in(file: str, folders: Sequence[str]) -> Iterator[str]:
    beside = str(Path(file).parent)
    for quoted, bracketed, by_macro in _INCLUDE.findall(_contents(file)):
        if by_macro:  # it may name any header in reach
            nearby = (path for folder in (beside, *folders) for path in sorted(Path(folder).glob("*")))
            yield from (str(path) for path in nearby if path.suffix in HEADER_SUFFIXES and path.is_file())
            continue
        name = os.fsdecode(quoted or bracketed)
        paths = (os.path.normpath(Path(folder, name)) for folder in [beside] * bool(quoted) + [*folders])
        yield from [path for path in paths if Path(path).is_file()][:1]


def _files_in(entry: Path) -> Iterator[Path]:
    files = (path for path in entry.rglob("*") if path.is_file()) if entry.is_dir() else [entry]
    found = list(islice(files, _MAX_DATA_FILES + 1))
    if len(found) > _MAX_DATA_FILES:
        cause = f"this folder of test data holds over {_MAX_DATA_FILES:,} files"
        raise InputError(cause, Position(str(entry)), "list only what the test bench opens")
    yield from sorted(found)


def _contents(path: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read this file: {error.strerror}", Position(path)) from None


def _digest(path: str) -> str:
    return hashlib.sha256(_contents(path)).hexdigest()
