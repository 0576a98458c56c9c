"""A YAML file as plain data with a line for each value. Scalars stay text: the models give them types."""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from hlsfuse.errors import InputError, Position

MAX_BYTES = 1_000_000
MAX_VALUES = 100_000  # with aliases expanded
MAX_DEPTH = 30

_HINTS = {
    "\t": "use spaces, not tabs",
    "```": "remove the Markdown fence",
    "": "check the indentation, colons, brackets and quotes here",
}

# YAML allows a tab wherever it is no indentation, but the library does not. Those in quotes are text.
_TAB = re.compile(r"""((?<![^\r\n])[ \t]+(?=[^\s#])|"[^"\n]*"|'[^'\n]*')|\t""")

Location = tuple[str | int, ...]  # the keys and indices that lead to a value


@dataclass
class Document:
    file: str
    data: Any = None
    positions: dict[Location, Position] = field(default_factory=dict)

    def position(self, location: Location) -> Position:
        """Of the value, or of the nearest one around it that is written."""
        while location and location not in self.positions:
            location = location[:-1]
        return self.positions.get(location, Position(self.file))

    def override(self, key: str, value: object, origin: str) -> None:
        self.data[key] = as_text(value)
        self.positions = {at: position for at, position in self.positions.items() if at[:1] != (key,)}
        self.positions[key,] = Position(origin)


def read_document(path: Path) -> Document:
    document = Document(str(path))
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise InputError(f"a config holds at most {MAX_BYTES:,} bytes", Position(str(path)))
        text = data.decode("utf-8-sig").replace("\N{NO-BREAK SPACE}", " ")  # as copied from a web page
    except OSError as error:
        raise InputError(f"cannot read the config: {error.strerror}", Position(str(path))) from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError("this is not UTF-8 text", Position(str(path), line), "save it as UTF-8") from None
    if root := _compose(_TAB.sub(lambda found: found[1] or " ", text), document.file):
        document.data = _convert(root, (), document)
    return document


def _compose(text: str, file: str) -> Node | None:
    try:
        depth = 0
        for event in YAML(typ="safe", pure=True).parse(text):
            position = Position(file, event.start_mark.line + 1)
            if getattr(event, "ctag", None):
                fix = "leave it out, or put the value in quotes if it is text"
                raise InputError(f"a config takes no YAML tags, such as `{event.ctag}`", position, fix)
            kind = type(event).__name__
            depth += kind.endswith("StartEvent") - kind.endswith("EndEvent")
            if depth > MAX_DEPTH:
                raise InputError(f"values are nested more than {MAX_DEPTH} deep", position)
        root: Node | None = YAML(typ="safe", pure=True).compose(text)
    except ReaderError as error:
        position = Position(file, text.count("\n", 0, error.position) + 1)
        raise InputError(f"YAML allows no character U+{error.character:04X}", position, "remove it") from None
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1
        cause = f"YAML syntax error: {error.problem}"
        if error.context and error.context_mark:
            cause += f" ({error.context} from line {error.context_mark.line + 1})"
        written = "".join(text.split("\n")[line - 1 : line])
        fix = next(hint for sign, hint in _HINTS.items() if sign in written)
        raise InputError(cause, Position(file, line), fix) from None
    return root


def _convert(node: Node, location: Location, document: Document) -> Any:
    if len(document.positions) > MAX_VALUES or len(location) > MAX_DEPTH:
        cause = f"aliases expand to more than {MAX_VALUES:,} values or {MAX_DEPTH} levels"
        raise InputError(cause, _position(node, document))
    if isinstance(node, ScalarNode):
        return None if node.tag == "tag:yaml.org,2002:null" else node.value

    def child(key: str | int, start: Node, value: Node) -> Any:
        document.positions[*location, key] = _position(start, document)
        return _convert(value, (*location, key), document)

    if isinstance(node, SequenceNode):
        if location[:2] == ("explore", "space"):
            _require_plain_list(node.value, document)
        return [child(index, item, item) for index, item in enumerate(node.value)]
    return {key: child(key, *nodes) for key, nodes in _entries(node, document).items()}


def _entries(node: Node, document: Document) -> dict[str, tuple[Node, Node]]:
    """Each key's node and value."""
    entries: dict[str, tuple[Node, Node]] = {}
    for (_, before), (key, value) in pairwise(node.value):
        if _is_split_number(before, key) and value.value == "":
            raise _comma_error(before, key, document)
    for key, value in node.value:
        position = _position(key, document)
        if not isinstance(key, ScalarNode):
            raise InputError("a key must be a name", position, "put it in quotes if it is text")
        if key.value in entries:
            first = _position(entries[key.value][0], document).line
            raise InputError(
                f"duplicate key `{key.value}`, first given on line {first}", position, "keep one"
            )
        entries[key.value] = key, value
    if "<<" in entries:
        fix = "write the keys out; an alias may stand for a whole value"
        raise InputError("a config takes no YAML merge key `<<`", _position(entries["<<"][0], document), fix)
    return entries


def _require_plain_list(items: list[Node], document: Document) -> None:
    """`[1,2,4]` is a list. `[10,000]` was hardly meant as one, nor the unordered `[5, 7,5, 10]`."""
    split = [pair for pair in pairwise(items) if _is_split_number(*pair)]
    if not split or not all(re.fullmatch(r"[0-9]{1,20}(\.[0-9]+)?", str(item.value)) for item in items):
        return
    rises = {float(first.value) < float(second.value) for first, second in pairwise(items)}
    for first, second in split:
        if re.fullmatch(r"0\d\d", second.value) or (len(split) < len(items) - 1 and len(rises) > 1):
            raise _comma_error(first, second, document)


def _is_split_number(first: Node, second: Node) -> bool:
    """Inside brackets, YAML ends a value at the comma of `1,5`."""
    return (
        all(isinstance(node, ScalarNode) and not node.style for node in (first, second))
        and first.value[-1:].isdigit()
        and second.value[:1].isdigit()
        and first.end_mark.index + 1 == second.start_mark.index
        and first.end_mark.line == second.start_mark.line
    )


def _comma_error(first: Node, second: Node, document: Document) -> InputError:
    fix = "write a number with a decimal point and no separators, and a space after a comma between values"
    return InputError(f"`{first.value},{second.value}` has a comma", _position(first, document), fix)


def _position(node: Node, document: Document) -> Position:
    return Position(document.file, node.start_mark.line + 1)


def as_text(value: object) -> Any:
    """A value that already has a type, as a file would give it."""
    if isinstance(value, dict):
        return {str(key): as_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return [as_text(item) for item in value]
    return None if value is None else str(value)
