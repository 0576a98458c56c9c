"""Runs the initialiser or the constructor of a static, which gives its first values."""

from collections.abc import Sequence

from hlsfuse.frontends.c.nodes import Node
from hlsfuse.frontends.c.variables import VariableBuilder
from hlsfuse.frontends.draft import Block, Branch, Nested
from hlsfuse.ir.affine import Affine
from hlsfuse.ir.arithmetic import evaluate_expression
from hlsfuse.ir.program import Access, Assign, Call, Const, Expr, If, Loop, Role, While

_MAX_STEPS = 1 << 20


class _NotConstant(Exception):
    pass


def first_values(
    builder: VariableBuilder, block: Block, keys: Sequence[str], node: Node
) -> dict[str, tuple[int, ...]]:
    """`block` may touch the static's own buffers, tables, and what it makes itself."""
    machine = _Machine(builder, keys)
    try:
        machine.run(block)
    except (_NotConstant, KeyError):
        fix = f"give it constants that take under {_MAX_STEPS} steps to work out, or make it a local variable"
        raise node.error(f"{node.name} is not initialised by constants", fix) from None
    buffers = filter(None, map(builder.local_buffer, keys))
    return {b.name: tuple(machine.memory.get((b.name, k), 0) for k in range(b.size)) for b in buffers}


class _Machine:
    def __init__(self, builder: VariableBuilder, own: Sequence[str]) -> None:
        self.builder, self.own, self.steps = builder, own, 0
        self.memory: dict[tuple[str, int], int] = {}
        self.counters: dict[str, int] = {}

    def run(self, block: Block) -> None:
        self.steps += len(block) + 1
        if self.steps > _MAX_STEPS:
            raise _NotConstant
        for node in block:
            match node:
                case Assign(Access() as target, value):
                    self.memory[self._cell(target)] = self._value(value).bits
                case Nested(Loop(variable, lower, upper, step=step), [body]):
                    for count in range(lower.evaluate(self.counters), upper.evaluate(self.counters), step):
                        self.counters[variable] = count
                        self.run(body)
                case Nested(Call()):
                    raise _NotConstant
                case Nested(While(condition), [body]):
                    while self._value(condition).bits:
                        self.run(body)
                case Nested(If(test), arms):
                    self.run(arms[not test.evaluate(self.counters)])
                case Nested(Branch(condition), arms):
                    self.run(arms[not self._value(condition).bits])
                case Nested(_, [body]):
                    self.run(body)

    def _cell(self, access: Access) -> tuple[str, int]:
        buffer, flat = self.builder.local_buffer(access.buffer), 0
        if access.indices and not buffer:
            raise _NotConstant
        for index, extent in zip(access.indices, buffer.shape if buffer else (), strict=True):
            position = (
                index.evaluate(self.counters) if isinstance(index, Affine) else self._value(index).value
            )
            flat = flat * extent + int(position)
        return access.buffer, flat

    def _value(self, expr: Expr) -> Const:
        return evaluate_expression(expr, self.counters, self._load)

    def _load(self, access: Access) -> Const:
        cell, buffer = self._cell(access), self.builder.local_buffer(access.buffer)
        if buffer and buffer.role is Role.CONSTANT and 0 <= cell[1] < buffer.size:
            return Const(buffer.contents[cell[1]], access.type)
        return Const(
            self.memory.get(cell, 0) if access.buffer in self.own else self.memory[cell], access.type
        )
