"""Runs a Program directly, as the reference for frontends, steps and backends.

Values are lists of bits in row-major order, one list for each port. An undefined element is None.
"""

import math
import operator
import random
from functools import partial

from hlsfuse.ir.affine import Affine
from hlsfuse.ir.arithmetic import evaluate
from hlsfuse.ir.program import Access, Assign, Const, Holds, If, IndexValue, Loop, Op, Role, Select, While
from hlsfuse.ir.types import FixedType, FloatType, IntType

_READ_FROM_OUTSIDE = (Role.ARGUMENT, Role.VALUE, Role.INPUT)
# On integers these need only their operands' bits, and are most of what tests run.
_WRAPPING = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "xor": operator.xor}


class OutOfBounds(AssertionError):
    pass


class UndefinedValue(AssertionError):
    pass


def run(program, inputs, calls=1, overlap=None):
    """The final bits of all that is observable. All NaNs come out as one, so that results compare with `==`.

    `overlap` is (first, second, offset): the second argument starts at that element of the first.
    """
    machine = _Machine(program, inputs)
    if overlap:
        first, second, offset = overlap
        machine.memory[second] = _Overlapping(machine.memory[second], machine.memory[first], offset)
    call = machine.body(program.body)
    for _ in range(calls):
        call()
    seen = (buffer for buffer in program.buffers if buffer.role.is_observable and not buffer.scratch)
    return {b.name: [one_nan(machine.memory[b.name][n], b.type) for n in range(b.size)] for b in seen}


class _Overlapping:
    def __init__(self, own, other, offset):
        self.own, self.other, self.offset = own, other, offset

    def place(self, address):
        is_shared = 0 <= address + self.offset < len(self.other)
        return (self.other, address + self.offset) if is_shared else (self.own, address)

    def __getitem__(self, address):
        memory, at = self.place(address)
        return memory[at]

    def __setitem__(self, address, bits):
        memory, at = self.place(address)
        memory[at] = bits


def random_inputs(program, seed=0):
    """Floats in [-2, 2], indices in 0..3, and other integers in -99..99 or, for an odd seed, of any size."""
    generator = random.Random(seed)

    def draw(buffer):
        if isinstance(buffer.type, FloatType):
            return buffer.type.encode(generator.uniform(-2, 2))
        if isinstance(buffer.type, FixedType):
            return (
                generator.getrandbits(buffer.type.width)
                if seed % 2
                else buffer.type.encode(generator.uniform(-2, 2))
            )
        if "index" in (buffer.declared or ""):
            return generator.randrange(4)
        if seed % 2:
            return generator.getrandbits(buffer.type.width)
        return buffer.type.encode(generator.randint(-99, 99))

    ports = [port for port in program.ports if port.role in _READ_FROM_OUTSIDE]
    return {port.name: [draw(port) for _ in range(port.size)] for port in ports}


def one_nan(bits, type):
    is_nan = bits is not None and isinstance(type, FloatType) and math.isnan(type.decode(bits))
    return type.encode(math.nan) if is_nan else bits


class _Machine:
    """Turns each node into a function of no arguments, so that the tree is walked only once."""

    def __init__(self, program, inputs):
        self.buffers = program.buffer
        self.memory = {}
        self.variables = {}
        for buffer in program.buffers:
            given = inputs[buffer.name] if buffer.role in _READ_FROM_OUTSIDE else buffer.contents
            self.memory[buffer.name] = list(given) or [0 if buffer.role is Role.STATE else None] * buffer.size
            assert len(self.memory[buffer.name]) == buffer.size, f"{buffer.name} needs {buffer.size} values"
            if buffer.role is Role.VALUE and isinstance(buffer.type, IntType):
                self.variables[buffer.name] = buffer.type.decode(given[0])

    def body(self, body):
        steps = [self.statement(statement) for statement in body]

        def run_all():
            for step in steps:
                step()

        return run_all

    def statement(self, statement):
        variables = self.variables
        match statement:
            case Assign():
                return self.assignment(statement)
            case Loop(variable, lower, upper):
                inner = self.body(statement.body)

                def loop():
                    for value in range(lower.evaluate(variables), upper.evaluate(variables), statement.step):
                        variables[variable] = value
                        inner()
                    variables.pop(variable, None)

                return loop
            case If(condition):
                then, otherwise = self.body(statement.then), self.body(statement.otherwise)
                return lambda: then() if condition.evaluate(variables) else otherwise()
            case While():
                holds, inner = self.bits(statement.condition), self.body(statement.body)

                def repeat():
                    while holds():
                        inner()

                return repeat
        return self.body(statement.body)

    def assignment(self, statement):
        """A copy may move an undefined element."""
        target, value = statement.target, statement.value
        guard = statement.guard and self.bits(statement.guard)
        bits = self.bits(value, may_be_undefined=True)
        assert not target or target.type == value.type, (
            f"{statement.position}: {value.type} stored as another type"
        )
        memory, address = (self.memory[target.buffer], self.address(target)) if target else ({}, lambda: 0)

        def assign():
            if not guard or guard():
                memory[address()] = bits()

        return assign

    def address(self, access):
        shape = self.buffers[access.buffer].shape
        dimensions = list(zip(map(self.index, access.indices), shape, strict=True))

        def address():
            flat = 0
            for index, extent in dimensions:
                if not 0 <= (place := index()) < extent:
                    indices = [index() for index, _ in dimensions]
                    raise OutOfBounds(
                        f"{access.buffer}{indices} is outside {list(shape)} at {self.variables}"
                    )
                flat = flat * extent + place
            return flat

        return address

    def index(self, index):
        if isinstance(index, Affine):
            return partial(index.evaluate, self.variables)
        bits = self.bits(index)
        return lambda: index.type.decode(bits())

    def bits(self, expr, may_be_undefined=False):
        variables = self.variables
        match expr:
            case Const(bits):
                return lambda: bits
            case Access(buffer):
                memory, address = self.memory[buffer], self.address(expr)

                def load():
                    if (bits := memory[address()]) is None and not may_be_undefined:
                        raise UndefinedValue(f"element {address()} of {buffer} is undefined at {variables}")
                    return bits

                return load
            case Op(name, operands, type):
                parts = [self.bits(operand) for operand in operands]
                if isinstance(type, IntType) and name in _WRAPPING:
                    apply, (first, second), mask = _WRAPPING[name], parts, (1 << type.width) - 1
                    return lambda: apply(first(), second()) & mask
                typed = [(part, operand.type) for part, operand in zip(parts, operands, strict=True)]
                return lambda: evaluate(name, [Const(part(), of) for part, of in typed], type).bits
            case Select():
                holds, then, otherwise = map(self.bits, (expr.condition, expr.then, expr.otherwise))
                return lambda: then() if holds() else otherwise()
            case IndexValue(value, type):
                return lambda: type.encode(value.evaluate(variables))
            case Holds(condition):
                return lambda: int(condition.evaluate(variables))
        raise AssertionError(f"not an expression: {expr!r}")
