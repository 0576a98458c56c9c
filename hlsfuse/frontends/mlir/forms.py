"""Reads a statement into an Operation: the generic form, and the parts that custom forms share."""

import re
from collections.abc import Callable, Sequence

from hlsfuse.errors import InputError, Position
from hlsfuse.frontends.mlir.attributes import Aliases
from hlsfuse.frontends.mlir.maps import Formula, read_formula, read_integer
from hlsfuse.frontends.mlir.operation import DYNAMIC, Block, Operation
from hlsfuse.frontends.mlir.syntax import Cursor, Group, Region, Statement
from hlsfuse.frontends.mlir.types import INDEX, MlirType

# They permit more than one result, so it is right to compute the exact one.
_FLAGS = re.compile(r"(?:fastmath|overflow)\s*<.*|exact|nneg|attributes", re.DOTALL)
_MAX_RESULTS = 10_000


class Form(Cursor):
    """A cursor over one statement, which fills in `op`."""

    def __init__(self, statement: Statement, name: str, file: str, aliases: Aliases) -> None:
        super().__init__(statement.items, Position(file, statement.line), name)
        self.statement, self.aliases = statement, aliases
        self.op = Operation(name, self.position, self._result_names())

    def read(self, custom: Callable[["Form"], None]) -> Operation:
        if self.statement.is_generic:
            self._generic()
        else:
            self.items = [item for place, item in enumerate(self.items) if not self._take_aside(place)]
            custom(self)
        self.end()
        return self.op

    def type(self) -> MlirType:
        return self.aliases.type(self)

    def colon_type(self) -> MlirType:
        self.expect(":")
        return self.type()

    def arrow_types(self) -> list[MlirType]:
        return self.aliases.types(self) if self.accept("->") else []

    def values(self) -> list[str]:
        return self.separated(value) if self.sees("%") else []

    def add(self, names: Sequence[str], types: Sequence[MlirType | None] | MlirType | None = INDEX) -> None:
        """Add operands, with a type for each or one for all."""
        if not isinstance(types, Sequence):
            types = [types] * len(names)
        self.op.require(len(names) == len(types), f"a type for each of its {len(names)} values")
        self.op.operands += zip(names, types, strict=True)

    def signature(self, names: Sequence[str]) -> list[MlirType]:
        """`: (T, U) -> V`, the types of these operands and of the results. Gives those of the operands."""
        self.expect(":")
        signature = self.aliases.signature(self)
        self.add(names, signature.inputs)
        self.op.result_types = signature.results
        return signature.inputs

    def typed_values(self, inner: Cursor) -> int:
        """`%a, %b : T, U`, which is all that `inner` holds. Gives their number."""
        names = inner.separated(value)
        inner.expect(":")
        self.add(names, inner.separated(self.aliases.type))
        inner.end()
        return len(names)

    def map_operands(self) -> list[str]:
        """`(%d0, %d1)[%s0]`"""
        return self.listed("(", value) + (self.listed("[", value) if self.sees("[") else [])

    def formula(self, cursor: Cursor, names: list[str]) -> Formula:
        """An affine expression of values, which are added to `names`."""

        def read_input(inner: Cursor) -> int:
            found = inner.listed("(", value) if inner.accept("symbol") else [value(inner)]
            self.op.require(len(found) == 1, "one value in `symbol(...)`")
            names.extend(found)
            return len(names) - 1

        return read_formula(cursor, read_input)

    def mixed(self, attribute: str, bracket: str = "[") -> None:
        """A list of integers and values."""

        def entry(cursor: Cursor) -> int:
            if not cursor.sees("%"):
                return int(read_integer(cursor).value)
            self.add([value(cursor)])
            return DYNAMIC

        self.op.attributes[attribute] = self.listed(bracket, entry)

    def assignments(self) -> tuple[list[str], list[str]]:
        """`(%a = %x, %b = %y)` gives the names on the left and those on the right."""

        def pair(cursor: Cursor) -> tuple[str, str]:
            left = value(cursor)
            cursor.expect("=")
            return left, value(cursor)

        pairs = self.listed("(", pair)
        return [left for left, _ in pairs], [right for _, right in pairs]

    def body(self, names: Sequence[str] = (), types: Sequence[MlirType] = ()) -> None:
        self.op.require(len(names) == len(types), "a type for each value that it carries")
        self.op.regions.append(self._block(self.region(), list(zip(names, types, strict=True))))

    def argument(self, cursor: Cursor) -> tuple[str, MlirType]:
        name = value(cursor)
        cursor.expect(":")
        type = self.aliases.type(cursor)
        if cursor.sees("{"):
            self.aliases.dictionary(cursor)
        return name, type

    def _result_names(self) -> list[str]:
        names = []
        for result in self.statement.results.split(",") if self.statement.results else ():
            name, _, count = (part.strip() for part in result.partition(":"))
            if len(count) > 9 or int(count or 1) > _MAX_RESULTS:
                raise InputError(f"{name} has over {_MAX_RESULTS:,} results", self.position, "use fewer")
            names += [name, *(f"{name}#{k}" for k in range(1, int(count or 1)))]
        return names

    def _take_aside(self, place: int) -> bool:
        """Dictionaries and flags mean the same wherever they stand."""
        item = self.items[place]
        if isinstance(item, Region) and not item.statements:  # `{}` may be a dictionary
            is_last = place == len(self.items) - 1
            before = self.items[place - 1] if place else None
            return before == "attributes" or (
                isinstance(before, Region) if is_last else self.items[place + 1] == ":"
            )
        if isinstance(item, Group) and item.bracket == "{":
            self.op.attributes |= self.aliases.dictionary(Cursor([item], self.position, self.subject))
            return True
        return isinstance(item, str) and _FLAGS.fullmatch(item) is not None

    def _generic(self) -> None:
        names = self.listed("(", value)
        if self.accept("<"):
            self._dictionary()
            self.expect(">")
        if self.sees("("):
            self.op.regions = self.listed("(", lambda cursor: self._block(cursor.region(), []))
        self._dictionary()
        self.signature(names)

    def _dictionary(self) -> None:
        if self.sees("{"):
            self.op.attributes |= self.aliases.dictionary(self)
        elif isinstance(empty := self.peek(), Region) and not empty.statements:
            self.place += 1

    def _block(self, region: Region, arguments: list[tuple[str, MlirType]]) -> Block:
        statements = region.statements
        if statements and statements[0].name.startswith("^"):
            label, *statements = statements
            cursor = Cursor(label.items, Position(self.position.file, label.line), label.name)
            arguments += cursor.listed("(", self.argument) if cursor.sees("(") else []
            cursor.expect(":")
            cursor.end()
        return Block(arguments, statements)


def value(cursor: Cursor) -> str:
    return cursor.atom("a value such as %x", "%").removesuffix("#0")
