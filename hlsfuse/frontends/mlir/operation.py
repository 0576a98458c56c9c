"""An op in MLIR's generic form, which every written form is read into."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from hlsfuse.errors import InputError, Position
from hlsfuse.frontends.mlir.attributes import Dense, dense_bits
from hlsfuse.frontends.mlir.maps import AffineMap
from hlsfuse.frontends.mlir.syntax import CHECK_SYNTAX, Statement, mentioned
from hlsfuse.frontends.mlir.types import MlirType, parse_type
from hlsfuse.ir.types import I64

DYNAMIC = I64.lowest  # in a static list, stands for the next operand

_T = TypeVar("_T")


@dataclass
class Block:
    """A region. Its ops are read when they are lowered."""

    arguments: list[tuple[str, MlirType]]
    statements: list[Statement]

    @cached_property
    def uses(self) -> dict[str, list[int]]:
        """For each use of a value, the place of the statement that it is in."""
        places: dict[str, list[int]] = {}
        for place, statement in enumerate(self.statements):
            for name in mentioned(statement.items):
                places.setdefault(name, []).append(place)
        return places


@dataclass(slots=True)
class Operation:
    name: str
    position: Position
    results: list[str] = field(default_factory=list)
    result_types: list[MlirType] = field(default_factory=list)
    operands: list[tuple[str, MlirType | None]] = field(default_factory=list)  # with the type, if written
    attributes: dict[str, object] = field(default_factory=dict)
    regions: list[Block] = field(default_factory=list)

    def error(self, cause: str, fix: str = CHECK_SYNTAX) -> InputError:
        return InputError(f"{self.name} {cause}", self.position, fix)

    def require(self, holds: object, needed: str) -> None:
        if not holds:
            raise self.error(f"needs {needed}")

    @property
    def result_type(self) -> MlirType:
        self.require(len(self.result_types) == 1, "one result")
        return self.result_types[0]

    def attribute(self, kind: type[_T], *names: str) -> _T:
        """By its name today, or else by an earlier one."""
        for name in names:
            if isinstance(value := self.attributes.get(name), kind):
                return value
        raise self.error(f"needs a valid `{names[0]}`")

    def text(self, *names: str) -> str | None:
        """The first of these attributes that is a string with something in it."""
        for name in names:
            if (value := self.attributes.get(name)) and isinstance(value, str):
                return value.replace("\0", "") or None
        return None

    def predicate(self, names: Sequence[str]) -> str:
        """One of these. The generic form gives its number."""
        found = self.attributes.get("predicate")
        found = names[found] if isinstance(found, int) and 0 <= found < len(names) else found
        self.require(found in names, f"one of the predicates {', '.join(names)}")
        return str(found)

    def map(self, *names: str, is_set: bool = False) -> AffineMap:
        found = self.attribute(AffineMap, *names)
        self.require(found.is_set == is_set, "an affine_set" if is_set else "an affine_map")
        return found

    def integers(self, name: str) -> list[int]:
        value = self.attributes.get(name)
        if isinstance(value, Dense):
            type = parse_type(f"tensor<{value.text.count(',') + 1}xi64>")
            return [I64.decode(bits) for bits in dense_bits(value, type, self.position)]
        found = self.attribute(list, name)
        self.require(all(isinstance(item, int) for item in found), f"integers in `{name}`")
        return found
