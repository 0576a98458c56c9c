"""Which function is the kernel."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import pairwise
from pathlib import Path

from clang import cindex

from hlsfuse.errors import InputError, Position
from hlsfuse.frontends.c.nodes import Node
from hlsfuse.frontends.c.pragma_text import pragma_text
from hlsfuse.frontends.c.sources import Sources


def find_top(sources: Sources, name: str | None) -> Node:
    functions = list({n.symbol: n for n in sources.functions if n.kind == "FUNCTION_DECL"}.values())
    found = [n for n in functions if n.name == name] if name else _likely(sources, functions)
    if len(found) == 1:
        return sources.definition(found[0]) or found[0]
    position, names = Position(str(sources.files[0])), sorted({n.name for n in found or functions})
    if not found and (error := sources.first_error):
        raise error
    if name and found:
        raise found[1].error(f"{name} is overloaded", "give the top function a name of its own")
    templates = [node for node in sources.functions if node.kind == "FUNCTION_TEMPLATE"]
    if not found and any(name in (None, node.name) for node in templates):
        fix = "write a plain function that calls it with its template arguments"
        raise InputError("a template cannot be the top function", position, fix)
    if not names:
        raise InputError("the file defines no function", position, "give the file that has the kernel")
    if name:
        near = get_close_matches(name, names, 1, cutoff=0)[0]
        raise InputError(f"there is no function {name}", position, f"did you mean {near}?")
    fix = f"name one with --top, or with `top` in the config: {', '.join(names)}"
    raise InputError("it is not clear which function is the kernel", position, fix)


def _likely(sources: Sources, functions: list[Node]) -> list[Node]:
    """Narrow the candidates by each sign of a top function in turn, the surest first."""
    candidates = [node for node in functions if node.name != "main"] or functions
    if len(candidates) < 2:
        return candidates
    words = {
        node: {text.lower().split()[text.upper().startswith("HLS ")] for text in _pragmas(node)}
        for node in candidates
    }
    for marks in ({"top"}, {"scop"}):
        candidates = [node for node in candidates if words[node] & marks] or candidates
    if len(candidates) > 1:
        callers = [function for function in sources.functions if function.name != "main"]
        called = {
            name for function in callers for name in _named_functions(function) if name != function.name
        }
        candidates = [node for node in candidates if node.name not in called] or candidates
    stems = {file.stem for file in sources.files}
    for sign in (
        lambda node: "interface" in words[node],
        lambda node: Path(node.position.file) in sources.files,
        lambda node: node.name in stems,
        lambda node: not {"printf", "fprintf", "fopen", "rand"} & set(_named_functions(node)),
        lambda node: node.cursor.linkage == cindex.LinkageKind.EXTERNAL,
    ):
        candidates = [node for node in candidates if sign(node)] or candidates
    return candidates


def _pragmas(function: Node) -> list[str]:
    return [text for node in function.walk() if (text := pragma_text(node)) and re.match(r"\w+", text)]


def _named_functions(function: Node) -> Iterator[str]:
    """By the tokens, as a call in a template names no function until it is instantiated."""
    yield from (name for name, following in pairwise(function.words) if following in "(<")
    yield from (node.name for node in function.walk() if node.kind == "CALL_EXPR")
