"""Walks blocks: gives each SSA name its value, checks types, and hands each op to its rule."""

from __future__ import annotations

import difflib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from hlsfuse.errors import InputError, Position
from hlsfuse.frontends.builder import Builder, Values
from hlsfuse.frontends.mlir.attributes import Aliases
from hlsfuse.frontends.mlir.forms import Form
from hlsfuse.frontends.mlir.operation import DYNAMIC, Block, Operation
from hlsfuse.frontends.mlir.spellings import current_name
from hlsfuse.frontends.mlir.syntax import MAX_NESTING, Statement
from hlsfuse.frontends.mlir.types import INDEX, MAX_LANES, MAX_RANK, MAX_WIDTH, MlirType
from hlsfuse.frontends.views import View, index
from hlsfuse.ir.program import Access, Buffer, Expr
from hlsfuse.ir.steps import Decision, Step
from hlsfuse.ir.types import I64

MAX_OPERATIONS = 100_000


@dataclass(frozen=True, slots=True)
class Data:
    """A scalar or a vector. An integer lane has the type's width, and either signedness."""

    type: MlirType
    lanes: Values
    is_unsigned: bool = False  # marked so by HeteroCL


@dataclass(frozen=True, slots=True)
class Memory:
    """A memref or a tensor."""

    type: MlirType
    view: View


@dataclass(frozen=True, slots=True)
class Handle:
    """HeteroCL's name for a stage, a loop or a buffer that a step makes. Early loop handles have no stage."""

    stage: str | None
    loop: str | None
    type: str = "a handle"
    variable: Callable[[], str] | None = None  # of a loop that a step makes, once the program is finished
    buffer: Callable[[], str] | None = None  # likewise


Value = Data | Memory | Handle


@dataclass(frozen=True, slots=True)
class Rule:
    """How an op is written, and what it means. A terminator means nothing of its own."""

    syntax: Callable[[Form], None]
    lower: Callable[[Lowering, Operation, list[Value]], Sequence[Value]] | None = None


@dataclass(slots=True)
class Frame:
    """One call of a function."""

    function: str
    values: dict[str, Value] = field(default_factory=dict)
    labels: dict[str, list[str]] = field(default_factory=dict)  # a stage's name as written, to its labels
    variables: dict[tuple[str, str], str] = field(default_factory=dict)  # by a label and a loop's name


class _Builder(Builder):
    @contextmanager
    def lazy_loads(self) -> Iterator[None]:
        """These may move into the arm of a select, even if only that keeps them in bounds."""
        unchecked, self._unchecked = self._unchecked, set[Access]()
        yield
        self._unchecked = unchecked


class Lowering:
    def __init__(
        self,
        rules: Mapping[str, Rule],
        aliases: Aliases,
        symbols: Mapping[str, Statement],
        position: Position,
    ) -> None:
        self.rules, self.aliases, self.symbols, self.file = rules, aliases, symbols, position.file
        self.builder = _Builder(position)
        self.frames: list[Frame] = []
        self.stages: list[str] = []  # the labels of the open loops
        self.labels: set[str] = set()
        self.steps: list[Callable[[], Step]] = []
        self.taken: set[str] = set()  # the names in the finished program, and those that steps give
        self.globals: dict[str, Buffer] = {}
        self.unnamed: set[str] = set()  # buffers that a use may yet give a better name
        self.notes: list[Decision] = []
        self.iterations: list[Values] = []  # of the open linalg ops
        self.holders: Counter[str] = Counter()  # how many values have stood for each buffer's contents
        self._depth = self._operations = 0
        self._site = Block([], []), 0, 0  # the op's block, its place, and the number of values from outside

    def read(self, statement: Statement) -> Operation:
        name = current_name(statement.name, self.rules)
        if name not in self.rules:
            raise self._unsupported(statement)
        return Form(statement, name, self.file, self.aliases).read(self.rules[name].syntax)

    def block(
        self, owner: Operation, block: Block, arguments: Sequence[Value], terminator: str
    ) -> tuple[Operation | None, list[Value]]:
        """Lower a region of `owner`. Gives its terminator, if that is written, with its operands."""
        if self._depth >= MAX_NESTING:
            raise owner.error(f"is inside over {MAX_NESTING} regions and calls", "nest them less deeply")
        wanted = [argument.type for argument in arguments]
        owner.require([type for _, type in block.arguments] == wanted, f"a block of {listing(wanted)}")
        scope = self.frames[-1].values
        outer = len(scope)
        self._depth += 1
        self._define(owner, [name for name, _ in block.arguments], arguments)
        last: tuple[Operation | None, list[Value]] = None, []
        for place, statement in enumerate(block.statements):
            self._site = block, place, outer
            op = self.read(statement)
            operands = [self._use(op, name, type) for name, type in op.operands]
            if self.rules[op.name].lower:
                self._lower(op, operands)
            elif op.name == terminator and statement is block.statements[-1] and not op.results:
                last, self.builder.position = (op, operands), op.position
            else:
                raise op.error("cannot stand here", f"end this region of {owner.name} with one {terminator}")
        self._depth -= 1
        while len(scope) > outer:
            scope.popitem()
        return last

    def body(
        self, owner: Operation, block: Block, arguments: Sequence[Value], types: list[MlirType]
    ) -> list[Value]:
        """Lower a region that yields values of these types."""
        terminator = "func.return" if owner.name == "func.func" else owner.name.split(".")[0] + ".yield"
        last, values = self.block(owner, block, arguments, terminator)
        if (given := [value.type for value in values]) != types:
            cause = f"gives {listing(given)}, but {listing(types)} is declared"
            raise (last or owner).error(cause, f"end the region with a {terminator} of the declared types")
        return values

    def is_last_use(self, name: str) -> bool:
        """Whether the op is the last that reads this value, and reads it once. Ask before its regions."""
        block, place, outer = self._site
        is_local = name in list(self.frames[-1].values)[outer:]
        return is_local and sum(use >= place for use in block.uses[name]) == 1

    def indices(self, op: Operation, values: Sequence[Value]) -> list[Expr]:
        op.require(all(value.type == INDEX for value in values), "values of type index")
        return [self.builder.convert(data(op, value).lanes[0], I64) for value in values]

    def mixed(self, op: Operation, attributes: Sequence[str], values: Sequence[Value]) -> list[list[Expr]]:
        """The static lists of these names, with the values in the places that are dynamic."""
        lists = [op.integers(attribute) for attribute in attributes]
        op.require(
            sum(entries.count(DYNAMIC) for entries in lists) == len(values), "a value for each dynamic entry"
        )
        dynamic = iter(self.indices(op, values))
        return [
            [next(dynamic) if entry == DYNAMIC else index(entry) for entry in entries] for entries in lists
        ]

    def suggest_name(self, value: Value, name: str) -> None:
        if isinstance(value, Data):
            for number, lane in enumerate(value.lanes):
                suffix = f"_{number}" if value.type.kind == "vector" else ""
                self.builder.suggest_name(lane, readable(name, "v") + suffix)

    def _lower(self, op: Operation, operands: list[Value]) -> None:
        self._operations += max((type.size for type in op.result_types if type.kind == "vector"), default=1)
        if self._operations > MAX_OPERATIONS:
            cause = f"takes the kernel over the limit of {MAX_OPERATIONS:,} operations, with calls inlined"
            raise op.error(cause, "use loops in place of unrolled code")
        if not op.name.startswith("hcl."):
            for type in op.result_types:
                check_supported(type, op.position)
        if op.attributes.get("roundingmode"):
            raise op.error("is supported only with rounding to nearest even", "remove the rounding mode")
        self.builder.position = op.position
        lower = self.rules[op.name].lower
        assert lower
        results = lower(self, op, operands)
        if (
            not op.name.startswith("hcl.")
            and (types := [result.type for result in results]) != op.result_types
        ):
            raise op.error(f"gives {listing(types)}, not {listing(op.result_types)}")
        if op.results and len(op.results) != len(results):
            raise op.error(f"has {len(results)} results, but {len(op.results)} are named")
        if "unsigned" in op.attributes:
            results = [Data(r.type, r.lanes, True) if isinstance(r, Data) else r for r in results]
        self._define(op, op.results, results)

    def _define(self, op: Operation, names: Sequence[str], values: Sequence[Value]) -> None:
        scope = self.frames[-1].values
        for name, value in zip(names, values, strict=False):
            if name in scope:
                raise InputError(f"{name} is defined twice", op.position, "give one of them another name")
            scope[name] = value
            self.suggest_name(value, name)
            if isinstance(value, Memory):
                self.holders[value.view.buffer.name] += 1

    def _use(self, op: Operation, name: str, type: MlirType | None) -> Value:
        scope = self.frames[-1].values
        if name not in scope:
            near = difflib.get_close_matches(name, scope, n=1, cutoff=0.7)
            fix = f"did you mean {near[0]}?" if near else "define it earlier, in this region or one around it"
            raise InputError(f"{name} is not defined", op.position, fix)
        value = scope[name]
        if type and type != value.type and not isinstance(value, Handle):
            raise op.error(
                f"uses {name} as {type}, but it is {value.type}", "correct the type, or convert the value"
            )
        return value

    def _unsupported(self, statement: Statement) -> InputError:
        name, dialect = statement.name, statement.name.split(".")[0]
        near = difflib.get_close_matches(name, self.rules, n=1, cutoff=0.88)
        fix = _FIXES.get(dialect) or (f"did you mean {near[0]}?" if near else _FIXES[""])
        if name.startswith("^"):
            name, fix = f"a second block ({name})", _FIXES["cf"]
        return InputError(f"{name} is not supported", Position(self.file, statement.line), fix)


_FIXES = {
    "": "write it with the ops that docs/mlir.md lists",
    "cf": "use scf.if and scf.while; `mlir-opt --lift-cf-to-scf` makes them from branches",
    "hcl": "remove it; docs/steps.md lists the steps that are read, and docs/mlir.md the other ops",
    "linalg": "write it as linalg.generic; `mlir-opt --linalg-generalize-named-ops` does so for most ops",
    "tensor": "lower it with `mlir-opt --one-shot-bufferize=bufferize-function-boundaries`",
    "torch": "export the model with torch-mlir's output type linalg-on-tensors",
}


def check_supported(type: MlirType, position: Position) -> None:
    if type.kind == "other":
        fix = (
            f"use f16, bf16, f32, f64, index or integers of up to {MAX_WIDTH} bits, in memrefs or tensors "
            f"of up to {MAX_RANK} dimensions or vectors of up to {MAX_LANES} lanes"
        )
        raise InputError(f"the type {type.text[:80]} is not supported", position, fix)


def data(op: Operation, value: Value) -> Data:
    if not isinstance(value, Data):
        raise op.error(
            f"is supported on scalars and vectors, not on {value.type}", "use a value of such a type"
        )
    return value


def listing(types: Sequence[object]) -> str:
    return f"({', '.join(map(str, types))})"


def readable(name: str, prefix: str) -> str:
    """An SSA name as a variable's. A number gets the prefix."""
    name = name[1:].replace("#", "_")
    return prefix + name if name[:1].isdigit() or not name else name
