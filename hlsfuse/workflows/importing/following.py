"""Follows a project's Tcl as far as that needs no running: variables, `source`, and plain control."""

import glob
import operator
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from hlsfuse.errors import InputError, Position
from hlsfuse.frontends import tcl
from hlsfuse.frontends.c.directives import read_script
from hlsfuse.frontends.tcl import Command
from hlsfuse.workflows.importing.settings import Settings

_MAX_COMMANDS, _MAX_DEPTH, _MAX_VALUE = 100_000, 40, 1 << 20
_CHANGES_NO_VARIABLE = re.compile(r"(open|close|set|config|create)_\w+|add_files|\w+_design|puts|file|exec")
_TESTS = {
    "==": operator.eq, "eq": operator.eq, "!=": operator.ne, "ne": operator.ne,
    "<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt,
}  # fmt: skip
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass
class _Run:
    """What all the scripts of a project share."""

    settings: Settings
    procedures: dict[str, tuple[str, str, Position]] = field(default_factory=dict)
    doubtful: set[str] = field(default_factory=set)  # variables that may be set, to what is not known
    count: int = 0


def commands(path: Path, settings: Settings) -> Iterator[Command]:
    """In the order in which Vitis would run them."""
    return _Follower(read_script(path), Position(str(path), 1), _Run(settings), {}, 0).commands()


class _Follower(tcl.Reader):
    def __init__(
        self, script: str, start: Position, run: _Run, variables: dict[str, str], depth: int
    ) -> None:
        super().__init__(script, start.file, start.line)
        self.run, self.variables, self.depth = run, variables, depth
        run.count += 1
        if depth > _MAX_DEPTH or run.count > _MAX_COMMANDS:
            cause = f"the script nests over {_MAX_DEPTH} deep, or takes over {_MAX_COMMANDS:,} steps"
            raise InputError(cause, start, "see whether a file sources itself, or a procedure calls itself")

    def _inner(self, script: str, start: Position, variables: dict[str, str] | None = None) -> "_Follower":
        return _Follower(
            script, start, self.run, self.variables if variables is None else variables, self.depth + 1
        )

    def forget(self, command: Command, names: set[str]) -> None:
        if not _CHANGES_NO_VARIABLE.fullmatch(command.words[0] or ""):
            self.run.doubtful |= names | set(
                re.findall(r"\bset\s+(\w+)", " ".join(filter(None, command.words)))
            )
            super().forget(command, names)

    def followed(self, command: Command) -> Iterator[Command] | None:
        def body(number: int) -> Position:
            return Position(self.file, command.lines[number])

        settings, words = self.run.settings, command.known or []
        if sum(map(len, self.variables.values())) > _MAX_VALUE:
            raise InputError("the script's variables hold over 1 MiB", command.position, "shorten them")
        match words:
            case ["source", *_, name] if os.path.isfile(path := settings.path(name)):  # noqa: PTH113
                shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
                return self._inner(read_script(path), Position(str(shown), 1)).commands()
            case ["append" | "lappend" as kind, name, *values] if name not in self.run.doubtful:
                old = self.variables.get(name, "")
                self.variables[name] = (
                    old + "".join(values) if kind == "append" else f"{old} {tcl.joined(values)}"
                )
            case ["cd", name] if os.path.isdir(settings.path(name)):  # noqa: PTH112
                settings.folder = settings.path(name)
            case ["global", *_]:
                pass
            case ["catch", script]:
                return self._inner(script, body(1)).commands()
            case ["foreach", name, values, script] if name.isidentifier():
                return self._each(name, tcl.elements(values, command.position), script, body(3))
            case ["if", *_] if (number := self._branch(words, command.position)) is not None:
                return self._inner(words[number], body(number)).commands() if number else iter(())
            case ["proc", name, parameters, script] if not re.search(r"\b(return|upvar|uplevel)\b", script):
                self.run.procedures[name] = parameters, script, body(3)
            case [name, *values] if name in self.run.procedures:
                return self._called(*self.run.procedures[name], values)
            case _:
                return None
        return iter(())

    def _each(self, name: str, values: list[str], script: str, start: Position) -> Iterator[Command]:
        for value in values:
            self.variables[name] = value
            yield from self._inner(script, start).commands()

    def _called(
        self, parameters: str, script: str, start: Position, values: list[str]
    ) -> Iterator[Command] | None:
        declared = [tcl.elements(each, start) for each in tcl.elements(parameters, start)]
        defaults = [each[1] for each in declared[len(values) :] if each[1:]]
        if len(values) + len(defaults) != len(declared) or ["args"] in declared or [] in declared:
            return None
        own = {each[0]: value for each, value in zip(declared, [*values, *defaults], strict=True)}
        return self._inner(script, start, self.variables | own).commands()

    def _branch(self, words: list[str], position: Position) -> int | None:
        """The number of the word that runs, 0 for none, or None if only running would tell."""
        numbers = [
            number for number, word in enumerate(words) if word not in ("if", "then", "elseif", "else")
        ]
        for test, script in zip(numbers[::2], numbers[1::2], strict=False):
            if (holds := self._holds(words[test], position)) is not False:
                return script if holds else None
        return numbers[-1] if len(numbers) % 2 else 0

    def _holds(self, test: str, position: Position) -> bool | None:
        for sign, combine in (("||", any), ("&&", all)):
            if sign in test:
                parts = [None] if "(" in test else [self._holds(part, position) for part in test.split(sign)]
                return None if None in parts else combine(parts)
        if (test := test.strip()).startswith("!"):
            return None if (holds := self._holds(test[1:], position)) is None else not holds
        match self._words(re.sub(r"[=!<>]=|[<>]", r" \g<0> ", test), position):
            case [value]:
                return (
                    int(value) != 0 if re.fullmatch(r"-?[0-9]{1,18}", value) else _TRUTHS.get(value.lower())
                )
            case [left, sign, right] if sign in _TESTS:
                is_numeric = all(re.fullmatch(r"-?[0-9]+\.?[0-9]*", side) for side in (left, right))
                if is_numeric and not sign.isalpha():
                    return bool(_TESTS[sign](float(left), float(right)))
                return bool(_TESTS[sign](left, right))
        return None

    def _words(self, script: str, position: Position) -> list[str] | None:
        found = list(self._inner(f"set_words {script}", position).commands())
        return (words := found[0].known) and words[1:] if len(found) == 1 else None

    def value_of(self, script: str, position: Position) -> str | None:
        settings = self.run.settings
        match self._words(script, position):
            case ["info", "script"]:
                return str(Path(self.file).absolute())
            case ["info", "exists", name] if name.isidentifier() and name not in self.run.doubtful:
                return str(int(name in self.variables))
            case ["pwd"]:
                return str(settings.folder)
            case ["file", "dirname", name]:
                return str(Path(name).parent)
            case ["file", "tail", name]:
                return Path(name).name
            case ["file", "rootname", name]:
                return name.removesuffix(Path(name).suffix)
            case ["file", "normalize", name]:
                return str(settings.path(name))
            case ["file", "join", *names]:
                return str(Path(*names))
            case ["list", *values]:
                return tcl.joined(values)
            case ["concat", *values]:
                return " ".join(value.strip() for value in values)
            case ["join", values, *between]:
                return (between or [" "])[0].join(tcl.elements(values, position))
            case ["glob", *patterns]:
                return _matches(settings, [each for each in patterns if each not in ("-nocomplain", "--")])
        return None


def _matches(settings: Settings, patterns: list[str]) -> str | None:
    if patterns[:1] in (["-directory"], ["-dir"]) and patterns[1:]:
        patterns = [str(Path(glob.escape(patterns[1]), each)) for each in patterns[2:]]
    if any(each.startswith("-") or "{" in each for each in patterns):
        return None
    found = (sorted(glob.glob(each, root_dir=settings.folder)) for each in patterns)  # noqa: PTH207
    return tcl.joined([name for names in found for name in names])
