"""Records statements as the user's code runs, and finds the user's line for each."""

from __future__ import annotations

import linecache
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from hlsfuse.errors import InputError, Position

if TYPE_CHECKING:
    from hlsfuse.frontends.hcl.lowering import Lowering
    from hlsfuse.frontends.hcl.values import Value


@dataclass(eq=False)
class Statement:
    emit: Callable[[Lowering], object]
    position: Position
    arms: list[tuple[Value, Block]] | None = None  # of an `if_` that may still get an `elif_` or an `else_`


@dataclass(eq=False)
class Block:
    statements: list[Statement] = field(default_factory=list)
    can_return: bool = False  # it is the body of a function
    returned: list[object] = field(default_factory=list)  # the operand of its `return_`
    tag: str | None = None  # for the next `for_`


_LIBRARIES = ("hlsfuse", "contextlib", "numpy")
_OPEN: ContextVar[Block] = ContextVar("block")


def current() -> Block:
    """Outside any function, it holds the statements that no schedule has taken yet."""
    if (block := _OPEN.get(None)) is None:
        _OPEN.set(block := Block())
    return block


@contextmanager
def inside(block: Block) -> Iterator[Block]:
    token = _OPEN.set(block)
    try:
        yield block
    finally:
        _OPEN.reset(token)


def record(emit: Callable[[Lowering], object], position: Position | None = None) -> Statement:
    if (block := current()).returned:
        raise mistake("this comes after hcl.return_", "make hcl.return_ the function's last statement")
    block.statements.append(statement := Statement(emit, position or here()))
    return statement


def trace(function: Callable[..., object], *arguments: object) -> tuple[Block, object]:
    """The function's statements, and what it returns, with `return` or with `return_`."""
    with inside(Block(can_return=True)) as block:
        result = function(*arguments)
    return block, block.returned[0] if block.returned else result


def here() -> Position:
    """The innermost line that is the user's."""
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").split(".")[0] in _LIBRARIES:
        frame = frame.f_back
    return Position(frame.f_code.co_filename, frame.f_lineno)


def mistake(cause: str, fix: str) -> InputError:
    return InputError(cause, here(), fix)


def listed(given: object) -> list[Any]:
    """Where one thing may stand for a list of them."""
    return list(given) if isinstance(given, list | tuple) else [given]


def chosen_name(name: object, default: str) -> str:
    """The name that is given, or else the variable that the user's line assigns."""
    if name is not None and not isinstance(name, str):
        raise mistake(f"the name {name!r} is not a string", "pass a type as dtype=...")
    position = here()
    assigned = re.match(r"\s*(\w+)\s*=\s*[\w.]+\(", linecache.getline(position.file, position.line))
    return (name or "").replace("\0", "") or (assigned[1] if assigned else default)
