"""Clang's syntax tree. Each fact is fetched once, as a loop's body is read several times."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from hlsfuse.errors import InputError, Position
from hlsfuse.frontends.c import libclang
from hlsfuse.frontends.c.libclang import Cursor, kind_of
from hlsfuse.frontends.c.types import CType, is_bit_reference, is_stub, read_type

_NOT_CODE = ("TYPE_REF", "TEMPLATE_REF", "NAMESPACE_REF", "OVERLOADED_DECL_REF")
WRAPPERS = ("UNEXPOSED_EXPR", "PAREN_EXPR")  # Clang does not expose implicit conversions
FUNCTIONS = ("FUNCTION_DECL", "FUNCTION_TEMPLATE", "CXX_METHOD", "CONSTRUCTOR", "CONVERSION_FUNCTION")
LOOPS = ("FOR_STMT", "CXX_FOR_RANGE_STMT", "WHILE_STMT", "DO_STMT")
_SPARE_FRAMES = 60
_LONG_TABLE_BYTES = 256


def is_cpp(file: Path) -> bool:
    return file.suffix != ".c"


def _require_stack(frames: int) -> None:
    """Raises RecursionError early. In a callback of ctypes it would be swallowed, and children lost."""
    if frames:
        _require_stack(frames - 1)


class Node:
    def __init__(self, cursor: Cursor) -> None:
        self.cursor, self.kind = cursor, kind_of(cursor)

    @cached_property
    def children(self) -> list[Node]:
        _require_stack(_SPARE_FRAMES)
        nodes = map(Node, self.cursor.get_children())
        return [node for node in nodes if node.kind not in _NOT_CODE and not node.kind.endswith("_ATTR")]

    @cached_property
    def name(self) -> str:
        return str(self.cursor.spelling)

    @cached_property
    def type(self) -> CType:
        return read_type(self.cursor.type)

    @property
    def is_bit_reference(self) -> bool:
        return is_bit_reference(self.cursor.type)

    @cached_property
    def is_const(self) -> bool:
        return bool(self.cursor.type.get_canonical().is_const_qualified())

    @cached_property
    def position(self) -> Position:
        location = self.cursor.location
        return Position(location.file.name if location.file else "<built in>", location.line)

    @cached_property
    def target(self) -> Node | None:
        """The declaration that a name or a call refers to."""
        found = self.cursor.referenced
        return None if found is None or not found.kind.is_declaration() else Node(found)

    @cached_property
    def key(self) -> int:
        return libclang.identity(self.cursor)

    @cached_property
    def symbol(self) -> str:
        """Names a function or a global in every file."""
        return str(self.cursor.get_usr())

    @cached_property
    def is_stub(self) -> bool:
        """Clang places a built-in function where it is first used."""
        return is_stub(self.cursor) or (self.kind == "FUNCTION_DECL" and self.name.startswith("__builtin_"))

    @property
    def is_cpp(self) -> bool:
        return is_cpp(Path(self.cursor.translation_unit.spelling))

    @cached_property
    def is_static(self) -> bool:
        """Whether a variable outlives a call."""
        return libclang.has_static_storage(self.cursor)

    @cached_property
    def operator(self) -> str:
        read = libclang.unary_operator if self.kind == "UNARY_OPERATOR" else libclang.binary_operator
        return read(self.cursor)

    @cached_property
    def constant(self) -> int | float | None:
        is_too_wide = kind_of(self.cursor.type.get_canonical()) in ("INT128", "UINT128")
        return None if is_too_wide else libclang.constant(self.cursor)

    @cached_property
    def numbers(self) -> libclang.Numbers | None:
        """Of braces that hold nothing else. A table may have millions, too many for a Node each."""
        return libclang.listed_numbers(self.cursor) if self.kind == "INIT_LIST_EXPR" else None

    @cached_property
    def initializer(self) -> Node | None:
        found = libclang.initializer(self.cursor)
        if found is None:
            return None
        # Clang wraps braces in which a temporary is made, as for each integer in a table of ap types.
        return bare if (bare := Node(found).bare).kind == "INIT_LIST_EXPR" else Node(found)

    @cached_property
    def arguments(self) -> list[Node]:
        """Of a call, or the parameters of a function."""
        return [Node(cursor) for cursor in self.cursor.get_arguments()]

    @cached_property
    def words(self) -> list[str]:
        return [token.spelling for token in self.cursor.get_tokens()]

    @cached_property
    def tokens(self) -> list[tuple[int, str]]:
        """The offset and text of each token of a statement's head, which ends where its last child starts."""
        extent = self.cursor.extent
        head = type(extent).from_locations(extent.start, self.children[-1].cursor.extent.start)
        return [(t.location.offset, t.spelling) for t in self.cursor.translation_unit.get_tokens(extent=head)]

    @property
    def offset(self) -> int:
        return int(self.cursor.extent.start.offset)

    @property
    def is_expression(self) -> bool:
        return self.kind.endswith(("_EXPR", "_OPERATOR", "_LITERAL", "Expr"))

    @property
    def bare(self) -> Node:
        """Without parentheses and implicit conversions."""
        return self.children[0].bare if self.kind in WRAPPERS and len(self.children) == 1 else self

    def or_default_of(self, parameter: Node) -> Node:
        """An argument, or what the parameter's declaration gives for one that is left out."""
        return parameter.children[-1] if self.kind == "UNEXPOSED_EXPR" and not self.position.line else self

    @property
    def is_long_table(self) -> bool:
        is_long = self.kind == "INIT_LIST_EXPR" and self.cursor.type.get_size() > _LONG_TABLE_BYTES
        return is_long and self.numbers is not None

    def walk(self) -> Iterator[Node]:
        """It and all inside it, but the numbers of a long table."""
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += () if node.is_long_table else reversed(node.children)

    def error(self, cause: str, fix: str) -> InputError:
        return InputError(cause, self.position, fix)
