"""Reads `set_directive_*` commands of Tcl, or `syn.directive.*` lines of an hls_config.cfg, as pragmas."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from hlsfuse.errors import InputError, Position
from hlsfuse.frontends import read_text, tcl
from hlsfuse.frontends.c.pragma_text import NUMBERS, Pragma
from hlsfuse.ir.steps import Decision

_SWITCHES = (
    "off", "rewind", "register", "recursive", "region", "skip_exit_check", "enable_flush", "force",
    "disable_start_propagation", "complete", "cyclic", "block",
)  # fmt: skip
_OF_A_PROJECT = ("open_project", "open_component", "open_solution", "add_files", "csynth_design", "exit")
_CONFIG_LINE = re.compile(r"(?:hls\.)?syn\.directive\.(\w+)\s*=([^#]*).*", re.I)


@dataclass(frozen=True, eq=False)
class Directive:
    function: str
    label: str | None
    pragma: Pragma


def read_directives(path: Path) -> tuple[list[Directive], list[Decision]]:
    """The directives, and a note on each other line that might matter."""
    found = list((_from_config if is_config(path) else _from_tcl)(read_script(path), str(path)))
    return [d for d in found if isinstance(d, Directive)], [d for d in found if isinstance(d, Decision)]


def named_top(directives: Sequence[Directive]) -> str | None:
    return next((each.function for each in directives if each.pragma.kind == "top"), None)


def is_config(path: Path) -> bool:
    return path.suffix.lower() in (".cfg", ".ini")


def read_script(path: Path) -> str:
    """A line that was pasted from a web page has no-break spaces."""
    return read_text(path, "file").replace("\xa0", " ")


def config_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each that holds more than a comment, with its number."""
    lines = (re.sub(r"(^|\s)#.*|^\s*;.*", "", line).strip() for line in text.split("\n"))
    return ((number, line) for number, line in enumerate(lines, 1) if line)


def as_tcl(path: Path) -> str:
    """A script of directives stays as it is. From a project's script or config, they alone are taken."""
    text = read_script(path)
    if is_config(path):
        lines = (_CONFIG_LINE.fullmatch(line) for _, line in config_lines(text))
        return "".join(f"{tcl.joined(config_words(line[1], line[2]))}\n" for line in lines if line)
    found = tcl.commands(text, str(path))
    if not any(command.words[0] in _OF_A_PROJECT for command in found):
        return text
    known = (command.known or [""] for command in found)
    return "".join(f"{tcl.joined(words)}\n" for words in known if words[0].startswith("set_directive_"))


def config_words(kind: str, value: str) -> list[str]:
    """The Tcl command that means the same as `syn.directive.KIND=VALUE`."""
    named, places = _config_parts(value)
    words = [f"set_directive_{kind.lower()}"]
    for key, given in named.items():
        if key in ("complete", "cyclic", "block"):
            words += ["-type", key]
        elif key in ("variable", "port"):
            places.append(given)
        elif key.lower() in _SWITCHES:
            words += [f"-{key}"] * (given.lower() not in ("0", "false"))
        else:
            words += ["-II" if key == "ii" else f"-{key}", given]
    return [*words, *places]


def _config_parts(value: str) -> tuple[dict[str, str], list[str]]:
    words = re.sub(r"\s*=\s*", "=", value.replace('"', "")).split()
    options = [word for n, word in enumerate(words) if "=" in word or (n and word in _SWITCHES)]
    named = {key: given for key, _, given in (word.partition("=") for word in options)}
    return named, [word for word in words if word not in options]


def _from_tcl(text: str, file: str) -> Iterator[Directive | Decision]:
    for command in tcl.commands(text, file):
        name, words = command.words[0] or "", command.known
        if not name.startswith("set_directive_"):
            yield _left_out(command.text, command.position, "only `set` and `set_directive_*` are read")
        elif words is None:
            yield _left_out(
                command.text, command.position, "a word of it is known only by running the script"
            )
        else:
            named, places, waiting = {}, [], iter(words[1:])
            for word in waiting:
                key, equals, value = word[1:].partition("=")
                if not word.startswith("-"):
                    places.append(word)
                else:
                    named[key] = value if equals or key.lower() in _SWITCHES else next(waiting, "")
            yield _directive(
                name.removeprefix("set_directive_"), named, places, command.text, command.position
            )


def _from_config(text: str, file: str) -> Iterator[Directive | Decision]:
    for number, line in config_lines(text):
        position = Position(file, number)
        if found := _CONFIG_LINE.fullmatch(line):
            yield _directive(found[1], *_config_parts(found[2]), line, position)
        elif not line.startswith("["):
            yield _left_out(line, position, "only `syn.directive.*` is read")


def _directive(kind: str, named: dict[str, str], places: Sequence[str], text: str, at: Position) -> Directive:
    if not places:
        raise InputError(
            f"`{text}` names no function", at, "add its place, as `function` or `function/label`"
        )
    function, *labels = places[0].strip("/").split("/")
    written = {kind.lower(): ""} | {key.lower(): value.strip() for key, value in named.items()}
    if places[1:]:
        written["port" if kind.lower() == "interface" else "variable"] = places[1]
    numbers = {
        key: int(value) if re.fullmatch(r"-?[0-9]{1,18}", value) else None
        for key, value in written.items()
        if key in NUMBERS
    }
    return Directive(
        function.split("::")[-1], labels[-1] if labels else None, Pragma(text, at, written, numbers)
    )


def _left_out(text: str, position: Position, reason: str) -> Decision:
    return Decision("directive", (str(position),), False, f"`{text}` is left out: {reason}")
