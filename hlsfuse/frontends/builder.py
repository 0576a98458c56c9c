"""Builds a Program from operations, one at a time, for any frontend.

A value is an Expr that is cheap to repeat and does not change while it is in scope: a constant, an
affine value or a temporary. `finish` turns the temporaries that are used once back into trees.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from hlsfuse.errors import Position
from hlsfuse.frontends.copies import coalesce
from hlsfuse.frontends.draft import Block, Branch, Nested, read_by, to_body, walk, written_by
from hlsfuse.frontends.guards import flatten_branches
from hlsfuse.frontends.raising import Raiser
from hlsfuse.frontends.trees import drop_dead, inline
from hlsfuse.ir.affine import Affine
from hlsfuse.ir.arithmetic import evaluate
from hlsfuse.ir.intervals import loop_interval
from hlsfuse.ir.operations import COMPARISONS, LIBRARY
from hlsfuse.ir.program import (
    Access,
    Assign,
    Buffer,
    Const,
    Expr,
    Holds,
    If,
    IndexValue,
    Loop,
    Op,
    Program,
    Region,
    Role,
    Select,
    While,
)
from hlsfuse.ir.traversal import fresh_name
from hlsfuse.ir.types import BOOL, IntType, Type

Values = Sequence[Expr]

# `x op k` is `x` for these integer constants.
_NEUTRAL = {"add": 0, "sub": 0, "or": 0, "xor": 0, "shl": 0, "shr": 0, "mul": 1, "div": 1}


class Builder:
    def __init__(self, position: Position) -> None:
        self.position = position  # of the statements that are added next
        self.raiser = Raiser()
        self.pinned: set[str] = set()  # the scalars that keep assignments of their own
        self.final_names: dict[str, str] = {}  # of the locals, by key, once the program is finished
        self._block: Block = []
        self._arguments: dict[str, Buffer] = {}
        self._results: dict[str, Buffer] = {}
        # All but arguments go by a key until `finish`, so that only those that remain take up names.
        self._locals: dict[str, Buffer] = {}
        self._temporaries: dict[str, tuple[Type, Position]] = {}
        self._wanted_names: dict[str, str] = {}
        self._loop_names: set[str] = set()
        self._conversions: dict[Expr, Expr] = {}  # from a converted integer to its source
        self._unchecked: set[Access] = set()
        self._disposable: set[str] = set()

    # Storage.

    def argument(self, buffer: Buffer, assumed: IntType | None = None) -> Buffer:
        """Add the next argument. An integer passed by value is taken to fit `assumed`, or else its type."""
        buffer = replace(buffer, name=fresh_name(buffer.name, self._arguments))
        self._arguments[buffer.name] = buffer
        limits = assumed or buffer.type
        if buffer.role is Role.VALUE and isinstance(limits, IntType) and 1 < limits.width <= 64:
            self.raiser.ranges[buffer.name] = limits.lowest, limits.highest
        return buffer

    def local(self, name: str, type: Type, shape: tuple[int, ...], contents: tuple[int, ...] = ()) -> Buffer:
        """A local buffer or, with contents, a constant one."""
        key = f"\0b{len(self._locals)}"
        role = Role.CONSTANT if contents else Role.LOCAL
        self._locals[key] = Buffer(key, type, shape, role, self.position, contents)
        self._wanted_names[key] = name
        return self._locals[key]

    def allow_dropping(self, buffer: Buffer) -> None:
        """The buffer holds a value: loads and stores that nothing needs are left out."""
        self._disposable.add(buffer.name)

    def can_return(self, buffer: Buffer) -> bool:
        return buffer.role is Role.LOCAL and buffer.name not in self._results

    def result(self, buffer: Buffer, declared: str | None = None) -> None:
        """Make a local buffer the next result."""
        self._results[buffer.name] = replace(buffer, role=Role.RESULT, declared=declared)

    def rename(self, buffer: Buffer, name: str) -> None:
        self._wanted_names[buffer.name] = name

    def suggest_name(self, value: Expr, name: str) -> None:
        """Name the scalar that may come to hold a value, unless it has a name."""
        if isinstance(value, Access) and value.buffer in self._temporaries:
            self._wanted_names.setdefault(value.buffer, name)

    def load(self, buffer: Buffer, indices: Values) -> Expr:
        access = self._access(buffer, indices)
        if not all(self.raiser.is_within(i, 0, n - 1) for i, n in zip(indices, buffer.shape, strict=True)):
            self._unchecked.add(access)
        return self._hold(access)

    def store(self, buffer: Buffer, indices: Values, value: Expr) -> None:
        self._assign(self._access(buffer, indices), self.convert(value, buffer.type))

    # Operations.

    def apply(self, name: str, *operands: Expr, type: Type | None = None) -> Expr:
        """An operation of the IR, folded or raised where it can be. Only a conversion needs `type`."""
        type = type or (BOOL if name in COMPARISONS else operands[0].type)
        constants = [operand for operand in operands if isinstance(operand, Const)]
        if len(constants) == len(operands) and name not in LIBRARY:
            return evaluate(name, constants, type)
        if isinstance(type, IntType) and len(operands) == 2 and constants:
            other = operands[operands[0] is constants[0]]
            commutes = name in ("add", "or", "xor", "mul")
            if constants[0].value == _NEUTRAL.get(name) and (commutes or other is operands[0]):
                return other
            if name == "xor" and constants[0].bits == type.encode(-1):
                return self.apply("not", other)
        return self.raiser.operation(name, operands, type) or self._hold(Op(name, operands, type))

    def convert(self, value: Expr, type: Type) -> Expr:
        if value.type == type:
            return value
        if not isinstance(type, IntType) or not isinstance(value.type, IntType):
            return self.apply("convert", value, type=type)
        source = self._conversions.get(value)
        if source and (type.width <= value.type.width or _holds_all(value.type, source.type)):
            return self.convert(source, type)
        converted = self.apply("convert", value, type=type)
        if isinstance(converted, Access):
            self._conversions[converted] = value
        return converted

    def select(self, condition: Expr, then: Expr, otherwise: Expr) -> Expr:
        if isinstance(condition, Const):
            return then if condition.bits else otherwise
        raised = self.raiser.select(condition, then, otherwise)
        return raised or self._hold(Select(condition, then, otherwise, then.type))

    # Control. A body is a function that adds its operations and gives the values that it passes on.

    def loop(
        self,
        name: str,
        bounds: tuple[Expr, Expr, Expr],
        body: Callable[[Expr, Values], Values],
        initial: Values = (),
        label: str | None = None,
    ) -> Values:
        """Count from a lower to an upper bound by a positive step. Gives the values carried out of it."""
        start, end, step = bounds
        lower, upper = self.raiser.affine(start), self.raiser.affine(end)
        if lower is None or upper is None or not isinstance(step, Const):

            def advance(carried: Values) -> Values:
                self.suggest_name(carried[-1], name)
                return [*body(carried[-1], carried[:-1]), self.apply("add", carried[-1], step)]

            return self._while([*initial, start], lambda now: Op("lt", (now[-1], end), BOOL), advance, label)[
                :-1
            ]
        if name in self._arguments or name in self.raiser.ranges:
            name = fresh_name(name, {*self._arguments, *self.raiser.ranges})
        header = Loop(name, lower, upper, (), self.position, int(step.value), label)
        carried = [self._hold(value) for value in initial]
        self._loop_names.add(name)
        self.raiser.ranges[name] = loop_interval(header, self.raiser.ranges)
        with self._nested() as block:
            self._update(carried, body(IndexValue(Affine.of(name), start.type), carried))
        del self.raiser.ranges[name]
        self._block.append(Nested(header, [block]))
        return carried

    def repeat(self, initial: Values, body: Callable[[Values], Values], label: str | None = None) -> Values:
        """Run the body as long as the last of the carried values holds."""
        return self._while(initial, lambda carried: carried[-1], body, label)

    def branch(self, condition: Expr, then: Callable[[], Values], otherwise: Callable[[], Values]) -> Values:
        """Gives the values of the arm that is taken. Those of both arms have the same types."""
        if isinstance(condition, Const):
            return then() if condition.bits else otherwise()
        first = len(self._temporaries)
        with self._nested() as then_block:
            then_values = then()
        with self._nested() as else_block:
            else_values = otherwise()
        header: If | Branch
        if isinstance(condition, Holds):
            header = If(condition.condition, (), (), self.position)
        else:
            header = self._branch_on_data(condition, first)
        self._block.append(Nested(header, [then_block, else_block]))
        results = []
        for a, b in zip(then_values, else_values, strict=True):
            if not (result := self.raiser.select(condition, a, b)):
                result = self._temporary(a.type)
                then_block.append(Assign(result, a, self.position))
                else_block.append(Assign(result, b, self.position))
            results.append(result)
        return results

    @contextmanager
    def region(self, name: str) -> Iterator[None]:
        """Keeps the boundary of an inlined call."""
        with self._nested() as block:
            yield
        self._block.append(Nested(Region(name, (), self.position), [block]))

    def finish(self, name: str, position: Position) -> Program:
        block, temporaries = self._block, self._temporaries
        drop_dead(block, temporaries.keys() | (self._disposable - self._results.keys()))
        free = temporaries.keys() - self.pinned
        overlapping = {
            key for key, b in self._arguments.items() if b.role is not Role.VALUE and not b.is_stream
        }
        inline(block, free, self._unchecked, overlapping)
        by_value = {key for key, buffer in self._arguments.items() if buffer.role is Role.VALUE}
        if flatten_branches(block, by_value | temporaries.keys(), self._new_flag):
            inline(block, free, self._unchecked, overlapping)
        shared = coalesce(block, free)
        used = {key for node in walk(block) for key in read_by(node) + written_by(node)} - shared.keys()
        buffers = [*self._results.values()]
        buffers += [b for key, b in self._locals.items() if key in used and key not in self._results]
        buffers += [Buffer(key, t, (), Role.LOCAL, at) for key, (t, at) in temporaries.items() if key in used]
        names = self.final_names = self._final_names(buffers)
        body = to_body(block, names | {key: names[kept] for key, kept in shared.items()})
        named = (replace(buffer, name=names[buffer.name]) for buffer in buffers)
        return Program(name, (*self._arguments.values(), *named), body, position)

    def _final_names(self, buffers: Sequence[Buffer]) -> dict[str, str]:
        taken = self._loop_names | self._arguments.keys()
        names: dict[str, str] = {}
        counts: dict[str, int] = {}  # `fresh_name` would start from 1 for each of a thousand `x`
        for buffer in buffers:
            name = wanted = self._wanted_names.get(buffer.name, "t")
            while name in taken:
                counts[wanted] = counts.get(wanted, 1) + 1
                name = f"{wanted}_{counts[wanted]}"
            taken.add(name)
            names[buffer.name] = name
        return names

    def _branch_on_data(self, condition: Expr, older: int) -> Branch:
        """`older` counts the temporaries that were made before it."""
        return Branch(condition, frozenset(map(_temporary_key, range(older, len(self._temporaries)))))

    def _while(
        self,
        initial: Values,
        test: Callable[[Values], Expr],
        body: Callable[[Values], Values],
        label: str | None,
    ) -> Values:
        carried = [self._hold(value) for value in initial]
        with self._nested() as block:
            self._update(carried, body(carried))
        self._block.append(Nested(While(test(carried), (), self.position, label), [block]))
        return carried

    def _update(self, carried: Sequence[Access], values: Values) -> None:
        """Assign all at once: a value may be another of the carried scalars."""
        changes = [
            (scalar, self.convert(value, scalar.type)) for scalar, value in zip(carried, values, strict=True)
        ]
        scalars = set[Expr](carried)
        changes = [
            (s, self._hold(value) if value in scalars else value) for s, value in changes if value != s
        ]
        for scalar, value in changes:
            self._assign(scalar, value)

    @contextmanager
    def _nested(self) -> Iterator[Block]:
        outer, position = self._block, self.position
        self._block = []
        yield self._block
        self._block, self.position = outer, position

    def _access(self, buffer: Buffer, indices: Values) -> Access:
        return Access(buffer.name, tuple(map(self._index, indices)), buffer.type, self.position)

    def _index(self, value: Expr) -> Affine | Expr:
        source = self._conversions.get(value)
        if source and source.type != BOOL and _holds_all(value.type, source.type):
            return source
        return self.raiser.affine(value) or value

    def _temporary(self, type: Type) -> Access:
        key = _temporary_key(len(self._temporaries))
        self._temporaries[key] = type, self.position
        return Access(key, (), type, self.position)

    def _new_flag(self, value: Expr) -> Assign:
        return Assign(self._temporary(BOOL), value, self.position)

    def _hold(self, value: Expr) -> Access:
        temporary = self._temporary(value.type)
        self._assign(temporary, value)
        return temporary

    def _assign(self, target: Access, value: Expr) -> None:
        self._block.append(Assign(target, value, self.position))


def _temporary_key(number: int) -> str:
    return f"\0t{number}"


def _holds_all(wide: Type, narrow: Type) -> bool:
    """Whether every value of one integer type is a value of another."""
    assert isinstance(wide, IntType) and isinstance(narrow, IntType)
    return wide.lowest <= narrow.lowest and narrow.highest <= wide.highest
