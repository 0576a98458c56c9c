"""The user's compiler flags: those that say how to read the source are kept, and none may do more."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from hlsfuse.errors import InputError, Position

Flag = tuple[str, ...]  # an option, with its operand if it has one

_WITH_MACRO, _WITH_FILE = ("-D", "-U"), ("-include", "-imacros")
_WITH_PATH = ("-isystem", "-iquote", "-idirafter", *_WITH_FILE, "-I")
_STANDARD = re.compile(r"--?std=(c|gnu)(\+\+(?:98|03|0x|11|1y|14|1z|17|2a|20)|89|90|99|9x|11|1x|17|18|2x)")
_OLDER = {"98": 199711, "03": 199711, "0x": 201103, "11": 201103, "1y": 201402, "14": 201402}
# They change no value, or ask for what hlsfuse does anyway.
_WITHOUT_EFFECT = re.compile(
    r"-O[0-3sgz]?|-g\w*|-w|-W(?![alp],)[\w=+-]*|-pedantic(-errors)?|-pipe|-m64|-pthread|-f(PIC|pic|PIE|pie)"
    r"|-f(signed-char|no-builtin|no-strict-aliasing|strict-aliasing|fp-contract=off|no-fast-math|permissive)"
    r"|-f(no-)?(exceptions|rtti|inline|omit-frame-pointer)|-f(message-length|diagnostics-color)(=\w+)?"
)


def grouped(words: Sequence[str], located: Callable[[str], Path]) -> Iterator[Flag]:
    """With absolute paths. A file for `-include` that is not at its path is sought as a header is."""
    waiting = iter(words)
    for word in waiting:
        option = next((option for option in (*_WITH_MACRO, *_WITH_PATH) if word.startswith(option)), None)
        if not option or word.startswith(f"{option}-"):
            yield (word,)
            continue
        operand = word.removeprefix(option) or next(waiting, "")
        is_path = option in _WITH_PATH and (option not in _WITH_FILE or located(operand).exists())
        yield option, str(located(operand).absolute()) if is_path and operand else operand


def checked(flags: Sequence[str], position: Position) -> tuple[str, ...]:
    """The flags that matter, each option and its operand as two words, with absolute paths."""
    kept = list[str]()
    for option, *operands in grouped(flags, Path):
        if operands:
            (operand,) = operands
            if option in _WITH_MACRO and not re.fullmatch(r"[A-Za-z_]\w*(\([\w ,.]*\))?(=.*)?", operand):
                raise InputError(
                    f"cflags: `{option}{operand}` names no macro", position, "write -DNAME=VALUE"
                )
            if not operand:
                raise InputError(f"cflags: {option} needs a path", position, "add it after the flag")
            kept += [option, operand]
        elif _STANDARD.fullmatch(option):
            kept.append(f"-{option.lstrip('-')}")
        elif not _WITHOUT_EFFECT.fullmatch(option):
            fix = f"remove it; {', '.join((*_WITH_MACRO, *_WITH_PATH))} and -std are read"
            raise InputError(f"cflags: {option} may change what the source means, or do more", position, fix)
    return tuple(kept)


def for_clang(flags: Sequence[str]) -> list[str]:
    """An older C++ is read as C++17 that gives the older date: the stubs need it."""
    standard = next((flag for flag in reversed(flags) if flag.startswith("-std=")), "")
    date = _OLDER.get(standard.partition("++")[2])
    return [*flags, "-std=gnu++17", "-U__cplusplus", f"-D__cplusplus={date}L"] if date else [*flags]
