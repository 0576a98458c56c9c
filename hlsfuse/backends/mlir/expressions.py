"""Expressions, loads and stores as SSA operations."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from hlsfuse.backends.mlir.builder import Builder, spell
from hlsfuse.backends.mlir.indices import Indices
from hlsfuse.backends.mlir.operations import Operations
from hlsfuse.backends.ranges import Ranges
from hlsfuse.ir.affine import Affine
from hlsfuse.ir.program import Access, Const, Expr, Holds, IndexValue, Op, Program, Select
from hlsfuse.ir.sizes import parameter_ranges
from hlsfuse.ir.traversal import subexpressions
from hlsfuse.ir.types import IntType, Type


@dataclass(frozen=True, slots=True)
class Memory:
    name: str
    type: str

    @property
    def element(self) -> str:
        found = re.match(r"memref<\s*(?:[\d?]+\s*x\s*)*(\w+)", self.type)
        assert found, self.type
        return found[1]


class Expressions:
    def __init__(self, program: Program, builder: Builder) -> None:
        self.memories: dict[str, Memory] = {}
        self.scalars: dict[str, str] = {}  # the present value of each scalar that has been given one
        self.ranges = Ranges(parameter_ranges(program))
        self.indices = Indices(builder)
        self._program, self._builder, self._operations = program, builder, Operations(builder)

    def value(self, expr: Expr) -> str:
        match expr:
            case Const():
                return self._builder.constant(expr)
            case Access(name) if name not in self.memories:
                return self.scalar(name)
            case Access(name):
                dialect, place = self._place(expr)
                return self.imported(
                    self._builder.value(f"{dialect}.load {place}"), self.memories[name].element, expr.type
                )
            case IndexValue(value, type):
                return self._builder.value(
                    f"arith.index_cast {self.indices.value(value)} : index to {spell(type)}"
                )
            case Holds(condition):
                return self.indices.truth(condition)
            case Op():
                return self._operations.apply(expr, [self.value(operand) for operand in expr.operands])
            case Select():
                return self._select(expr)

    def scalar(self, name: str) -> str:
        return self.scalars.get(name) or self._builder.constant(Const(0, self._program.buffer[name].type))

    def store(self, target: Access, value: str) -> None:
        if target.buffer not in self.memories:
            self.scalars[target.buffer] = value
            return
        value = self.exported(value, target.type, self.memories[target.buffer].element)
        dialect, place = self._place(target)
        self._builder.line(f"{dialect}.store {value}, {place}")

    def imported(self, value: str, declared: str, type: Type) -> str:
        """A value of a type in the kernel's signature, such as `index` or `ui8`, as one for `arith`."""
        return self._retype(value, declared, spell(type))

    def exported(self, value: str, type: Type, declared: str) -> str:
        return self._retype(value, spell(type), declared)

    def to_index(self, value: str, type: Type) -> str:
        assert isinstance(type, IntType)
        return f"arith.index_cast{'' if type.signed else 'ui'} {value} : {spell(type)} to index"

    def branch(
        self, condition: Expr, types: Sequence[str], arm: Callable[[bool], list[str]], has_else: bool
    ) -> list[str]:
        """An `affine.if` or `scf.if`. `arm` writes the side where the condition holds or fails."""
        dialect, test, order = "scf", "", (True, False)
        if isinstance(condition, Holds):
            if found := self.indices.integer_set(condition.condition):
                dialect, test = "affine", found
            elif found := self.indices.integer_set(condition.condition.negated()):
                dialect, test, order = "affine", found, (False, True)
        test = test or self.value(condition)
        results, head = self.results(len(types))
        header = f"{head}{dialect}.if {test}" + f" -> ({', '.join(types)})" * bool(types)
        for taken, opening in zip(order, (header, "} else"), strict=True):
            if taken or has_else or types or opening is header:
                with self._builder.region(opening), self.knowing(self.ranges.in_arm(condition, taken)):
                    self.leave(dialect, arm(taken), types)
        return results

    def results(self, count: int) -> tuple[list[str], str]:
        """Names for an operation's results, and the text that defines them."""
        names = [self._builder.name() for _ in range(count)]
        return names, f"{', '.join(names)} = " * bool(names)

    def leave(self, dialect: str, values: Sequence[str], types: Sequence[str]) -> None:
        if values:
            self._builder.line(f"{dialect}.yield {', '.join(values)} : {', '.join(types)}")

    @contextmanager
    def knowing(self, ranges: Ranges) -> Iterator[None]:
        outer, self.ranges = self.ranges, ranges
        yield
        self.ranges = outer

    def _select(self, select: Select) -> str:
        arms = select.then, select.otherwise
        if all(self._in_bounds(e) for arm in arms for e in subexpressions(arm) if isinstance(e, Access)):
            condition, then, otherwise = (self.value(part) for part in (select.condition, *arms))
            return self._operations.select(condition, then, otherwise, select.type)
        types = [spell(select.type)]
        return self.branch(select.condition, types, lambda taken: [self.value(arms[not taken])], True)[0]

    def _in_bounds(self, access: Access) -> bool:
        return all(
            isinstance(index, Affine) and self.ranges.of(index)[0] >= 0 and self.ranges.of(index)[1] < extent
            for index, extent in zip(access.indices, self._program.buffer[access.buffer].shape, strict=True)
        )

    def _place(self, access: Access) -> tuple[str, str]:
        memory = self.memories[access.buffer]
        affine = [
            index for index in access.indices if isinstance(index, Affine) and self.indices.is_affine(index)
        ]
        if len(affine) == len(access.indices):
            return "affine", f"{memory.name}[{self.indices.subscripts(affine)}] : {memory.type}"
        values = [
            self.indices.value(index)
            if isinstance(index, Affine)
            else self._builder.value(self.to_index(self.value(index), index.type))
            for index in access.indices
        ]
        return "memref", f"{memory.name}[{', '.join(values)}] : {memory.type}"

    def _retype(self, value: str, source: str, target: str) -> str:
        if source == target:
            return value
        cast = "arith.index_cast" if "index" in (source, target) else "builtin.unrealized_conversion_cast"
        return self._builder.value(f"{cast} {value} : {source} to {target}")
