"""Works out a table that the kernel fills from constants alone, such as a gamma curve, as a ROM."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate

from hlsfuse.ir.affine import Affine
from hlsfuse.ir.arithmetic import evaluate_expression
from hlsfuse.ir.operations import LIBRARY
from hlsfuse.ir.program import (
    Access,
    Assign,
    Body,
    Call,
    Const,
    Expr,
    If,
    Loop,
    Op,
    Program,
    Region,
    Role,
    Statement,
    While,
)
from hlsfuse.ir.steps import Decision
from hlsfuse.ir.traversal import calls, expressions, loads, operands, stores
from hlsfuse.ir.types import FloatType
from hlsfuse.schedule.expansion import uses
from hlsfuse.schedule.nests import loops_in, placements, replaced
from hlsfuse.schedule.stages import name_stages

_MOST_ELEMENTS = 1 << 16
_MOST_STEPS = 1 << 18


class _NotConstant(Exception):
    pass


@dataclass(frozen=True, eq=False)
class _Part:
    """A statement that each call runs once."""

    statement: Statement
    read: frozenset[str]
    written: frozenset[str]


def precompute_tables(program: Program, named: Collection[str] = ()) -> tuple[Program, list[Decision]]:
    """A stage that a step has `named` stays."""
    decisions, parts = [], list[_Part]()
    for table in _tables(program):
        parts = parts or [_Part(s, _names(loads((s,))), _names(stores((s,)))) for s in _once(program.body)]
        if not (filling := _filling(program, parts, table)) or _is_named(program, parts, filling, named):
            continue
        try:
            values = _settled_values(program, tuple(part.statement for part in filling))
        except (_NotConstant, KeyError):  # the second is a size argument
            continue
        program, parts = _with_constants(program, filling, values), []
        reason = (
            f"line {filling[-1].statement.position.line} fills it from constants, so it is worked out now"
        )
        decisions.append(Decision("constant", (table,), True, reason))
    return program, decisions


def _tables(program: Program) -> list[str]:
    """The arrays that data looks up, and those made with a library function, which is costly to build."""
    found = {access.buffer for access in loads(program.body) if operands(access)}
    for statement in _once(program.body):
        if _library_calls((statement,)):
            found |= _names(stores((statement,)))
    return [b.name for b in program.buffers if b.name in found and b.shape and _is_own(program, b.name)]


def _is_own(program: Program, name: str) -> bool:
    buffer = program.buffer[name]
    is_private = buffer.role in (Role.LOCAL, Role.STATE) and buffer.declared != "extern"
    return is_private and buffer.size <= _MOST_ELEMENTS and not buffer.channel and buffer.storage != "uram"


def _once(body: Body) -> Iterator[Statement]:
    for statement in body:
        yield from _once(statement.body) if isinstance(statement, Region) else (statement,)


def _names(accesses: Iterator[Access]) -> frozenset[str]:
    return frozenset(access.buffer for access in accesses)


def _filling(program: Program, parts: list[_Part], table: str) -> list[_Part]:
    """The parts that the table's values come from, if they need no input, and end before others use them."""
    needed, filling = {table}, list[_Part]()
    while (writers := [part for part in parts if part.written & needed]) != filling:
        filling = writers
        needed.update(*(part.read | part.written for part in filling))
        needed -= {name for name in needed if program.buffer[name].role is Role.CONSTANT}
        if not all(_is_own(program, name) for name in needed):
            return []
    for number, part in enumerate(parts):
        is_early = part not in filling and any(part.read & p.written for p in parts[number:] if p in filling)
        if is_early or any(needed & uses(call.body).keys() for call in calls((part.statement,))):
            return []
    return filling


def _is_named(program: Program, parts: list[_Part], filling: list[_Part], named: Collection[str]) -> bool:
    stages = zip(parts, _once(name_stages(program).body), strict=True) if named else ()
    return any(
        nest.label in named for part, stage in stages if part in filling for nest in loops_in((stage,))
    )


def _settled_values(program: Program, body: Body) -> dict[str, dict[int, int]]:
    """What every call leaves. With state, as under `if (!initialised)`, a second call must change nothing."""
    first = _Run(program, {})
    first.run(body)
    state = {
        name: dict(cells) for name, cells in first.memory.items() if program.buffer[name].role is Role.STATE
    }
    if state:
        second = _Run(program, dict(state))
        second.run(body)
        used = _names(loads(tuple(s for s in _once(program.body) if not any(s is own for own in body))))
        if any(first.memory.get(name) != second.memory.get(name) for name in {*state, *used}):
            raise _NotConstant
    return first.memory


def _with_constants(program: Program, filling: list[_Part], values: dict[str, dict[int, int]]) -> Program:
    body = tuple(part.statement for part in filling)
    gone = {id(leaf) for leaf, _ in placements(body)}
    numbers = list(accumulate((id(leaf) not in gone for leaf, _ in placements(program.body)), initial=0))
    rest = replaced(program, {id(statement): () for statement in body})
    written, read = _names(stores(body)), _names(loads(rest.body))
    inexact, buffers = _coarsest_library(program, body), []
    for buffer in program.buffers:
        if buffer.name not in written:
            buffers.append(buffer)
        elif buffer.name in read:
            cells = dict(enumerate(buffer.contents)) | values.get(buffer.name, {})
            contents = tuple(cells.get(n, 0) for n in range(buffer.size))
            buffers.append(replace(buffer, role=Role.CONSTANT, contents=contents, inexact=inexact))
    bindings = (
        replace(b, statements=frozenset(numbers[n] for n in b.statements if numbers[n] < numbers[n + 1]))
        for b in program.bindings
    )
    return replace(rest, buffers=tuple(buffers), bindings=tuple(bindings))


def _coarsest_library(program: Program, body: Body) -> FloatType | None:
    """The kernel's own source calls those functions when it runs, and may get other last bits."""
    types = [program.buffer[name].inexact for name in _names(loads(body))]
    found = (
        type for type in (*types, *(op.type for op in _library_calls(body))) if isinstance(type, FloatType)
    )
    return min(found, key=lambda type: type.fraction, default=None)


def _library_calls(body: Body) -> list[Op]:
    return [node for node in expressions(body) if isinstance(node, Op) and node.name in LIBRARY]


class _Run:
    def __init__(self, program: Program, memory: dict[str, dict[int, int]]) -> None:
        self.buffers, self.memory, self.steps = program.buffer, memory, 0
        self.counters: dict[str, int] = {}

    def run(self, body: Body) -> None:
        self.steps += len(body) or 1
        if self.steps > _MOST_STEPS:
            raise _NotConstant
        for statement in body:
            match statement:
                case Assign(Access() as target, value, _, guard) if not guard or self._value(guard).bits:
                    bits, place = self._value(value).bits, self._place(target)
                    self.memory.setdefault(target.buffer, {})[place] = bits
                case Loop(variable, lower, upper, inner, _, step):
                    for count in range(lower.evaluate(self.counters), upper.evaluate(self.counters), step):
                        self.counters[variable] = count
                        self.run(inner)
                case If(condition, then, otherwise):
                    self.run(then if condition.evaluate(self.counters) else otherwise)
                case Call():
                    raise _NotConstant
                case While(condition, inner):
                    while self._value(condition).bits:
                        self.run(inner)
                case Region(_, inner):
                    self.run(inner)

    def _value(self, expr: Expr) -> Const:
        return evaluate_expression(expr, self.counters, self._load)

    def _load(self, access: Access) -> Const:
        buffer, place = self.buffers[access.buffer], self._place(access)
        first = buffer.contents[place] if place < len(buffer.contents) else 0
        return Const(self.memory.get(buffer.name, {}).get(place, first), access.type)

    def _place(self, access: Access) -> int:
        place = 0
        for index, extent in zip(access.indices, self.buffers[access.buffer].shape, strict=True):
            at = index.evaluate(self.counters) if isinstance(index, Affine) else int(self._value(index).value)
            if not 0 <= at < extent:
                raise _NotConstant
            place = place * extent + at
        return place
