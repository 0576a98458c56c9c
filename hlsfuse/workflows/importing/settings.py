"""What a Vitis project says, from either kind of file, and a note on each line that is not carried over."""

import os
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from hlsfuse.errors import InputError, Position
from hlsfuse.flows.staging import HEADER_SUFFIXES, SOURCE_SUFFIXES
from hlsfuse.frontends.c.flags import Flag, checked, grouped
from hlsfuse.hardware.parts import find_part

_NANOSECONDS = {"": 1, "ns": 1, "ps": 1e-3, "us": 1e3}
_MEGAHERTZ = {"mhz": 1, "ghz": 1e3, "khz": 1e-3}


@dataclass(frozen=True)
class Line:
    text: str
    position: Position


@dataclass
class Settings:
    folder: Path  # where relative paths start
    top: str | None = None
    sources: dict[Path, list[Flag]] = field(default_factory=dict)
    benches: dict[Path, list[Flag]] = field(default_factory=dict)  # with their headers
    data: dict[Path, None] = field(default_factory=dict)
    args: list[str] | None = None
    part: str | None = None
    clock_ns: float | None = None
    uncertainty: tuple[str, Line] | None = None
    directives: list[list[str]] = field(default_factory=list)  # the words of each command
    is_kernel_flow: bool = False
    notes: list[str] = field(default_factory=list)

    def leave(self, line: Line, reason: str, part: str | None = None) -> None:
        what = f"{part} of `{line.text}`" if part else f"`{line.text}`"
        note = f"{line.position}: {what} is not carried over: {reason}"
        self.notes += [note] * (note not in self.notes)

    def path(self, name: str) -> Path:
        """A project that was made on Windows may have backslashes."""
        return Path(os.path.normpath(self.folder / name.replace("\\", "/")))

    def add_file(self, name: str, is_bench: bool, flags: list[Flag], line: Line) -> None:
        path = self.path(name)
        is_source, is_header = path.suffix.lower() in SOURCE_SUFFIXES, path.suffix.lower() in HEADER_SUFFIXES
        if not os.path.exists(path):  # noqa: PTH110  # Path.exists raises for a name that is too long
            if is_source:
                fix = f"paths start at {self.folder}; correct it, or make the file first"
                raise InputError(f"there is no file `{name}`", line.position, fix)
            self.leave(line, f"there is no file `{name}`")
        elif is_bench and (is_source or is_header):
            self.benches.setdefault(path, []).extend(flags)
        elif is_bench:
            self.data[path] = None
        elif is_source:
            self.sources.setdefault(path, []).extend(flags)
        elif not is_header:  # a header is found by its #include
            self.leave(line, f"`{name}` is no C or C++ file")

    def flags(self, text: str, line: Line) -> list[Flag]:
        try:
            words = shlex.split(re.sub(r"\\(?=[\w.])", "/", text))
        except ValueError as error:
            raise InputError(f"cflags: {str(error).lower()}", line.position, "close the quote") from None
        found: list[Flag] = []
        for flag in grouped(words, self.path):
            try:
                found += [kept] if (kept := checked(flag, line.position)) else []
            except InputError as error:
                self.leave(line, error.cause.removeprefix("cflags: "), "".join(flag))
        return found

    def set_top(self, name: str) -> None:
        self.top = name.strip().rpartition("::")[2]

    def set_args(self, text: str, line: Line) -> None:
        try:
            words = shlex.split(text)
        except ValueError as error:
            raise InputError(f"-argv: {str(error).lower()}", line.position, "close the quote") from None
        if self.args not in (None, words):
            self.leave(line, "every simulation gets the arguments of the first")
        self.args = words if self.args is None else self.args

    def set_part(self, name: str, line: Line) -> None:
        try:
            self.part = find_part(name).name
        except InputError as error:
            self.leave(line, f"{error.cause}, so the default part applies")

    def set_clock(self, text: str, line: Line) -> None:
        number, unit = _quantity(text, line)
        if unit not in (*_NANOSECONDS, *_MEGAHERTZ) or not number:
            raise InputError(
                f"`{text}` is not a clock's period", line.position, "write, say, 5, 5ns or 200MHz"
            )
        period = number * _NANOSECONDS[unit] if unit in _NANOSECONDS else 1e3 / (number * _MEGAHERTZ[unit])
        self.clock_ns = round(period, 3)

    def uncertainty_percent(self, default_ns: float) -> float | None:
        if not self.uncertainty:
            return None
        text, line = self.uncertainty
        number, unit = _quantity(text, line)
        if unit not in ("%", *_NANOSECONDS):
            raise InputError(
                f"`{text}` is not an uncertainty", line.position, "write, say, 0.5, 0.5ns or 12%"
            )
        return (
            number
            if unit == "%"
            else round(100 * number * _NANOSECONDS[unit] / (self.clock_ns or default_ns), 3)
        )

    def set_flow_target(self, name: str, line: Line) -> None:
        if name.lower() not in ("vitis", "vivado"):
            raise InputError(f"`{name}` is no flow target", line.position, "write vitis or vivado")
        self.is_kernel_flow = name.lower() == "vitis"


def _quantity(text: str, line: Line) -> tuple[float, str]:
    if not (found := re.fullmatch(r"\s*([0-9]{1,9}\.?[0-9]*|\.[0-9]+)\s*([A-Za-z%]*)\s*", text)):
        raise InputError(f"`{text}` is not a number", line.position, "write it with a decimal point, as 2.5")
    return float(found[1]), found[2].lower()
