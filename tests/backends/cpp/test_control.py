"""Random loops, conditions, guards and scalars keep their meaning in C, C++ and MLIR."""

import os
import random
from functools import cache

import pytest

from hlsfuse.ir.affine import Affine, choice, constraint, extremum, junction
from hlsfuse.ir.program import Const, Holds, If, IndexValue, Region, Role, Select, While
from hlsfuse.ir.types import BOOL, I32, IntType
from tests import interpreter
from tests.backends.execution import OPTIMISED, run_c, run_cpp, run_mlir
from tests.backends.programs import HERE, array, at, local, loop, op, program, put, unchanged

SEED = int(os.environ.get("HLSFUSE_SEED", 0))
DATA, TRACE = array("data", I32, 16), array("trace", I32, 60)
SIZES = [array("n", IntType(8, signed=False), role=Role.VALUE), array("m", I32, role=Role.VALUE)]
INPUTS = {
    "data": [I32.encode(k * 2654435761) for k in range(1, 17)],
    "trace": [0] * 60,
    "n": [3],
    "m": [I32.encode(-2)],
}


class Fragment:
    """Statements over scalars of their own. Each value that matters is folded into one element of TRACE."""

    def __init__(self, number, generator):
        self.random, self.trace = generator, at(TRACE, number)
        self.scalars = [local(f"{letter}{number}", I32) for letter in "st"]
        self.buffers = list(self.scalars)
        self.body = self.block([], 3)

    def affine(self, variables, depth=2):
        inner = lambda: self.affine(variables, depth - 1)  # noqa: E731
        match self.random.randrange(9) if depth else None:
            case 0:
                return inner() // self.random.choice([2, 3])
            case 1:
                return inner() % self.random.choice([3, 4])
            case 2:
                return extremum(self.random.choice(["min", "max"]), [inner(), inner()])
            case 3 if self.random.random() < 0.3:
                return choice(self.condition(variables, 0), inner(), inner())
            case 4:
                return inner() - inner()
        variable = Affine.of(self.random.choice([*variables * 3, "n", "m"]))
        return variable * self.random.choice([1, 1, 1, -1, 2]) + self.random.randint(-2, 2)

    def condition(self, variables, depth=1):
        if depth and self.random.random() < 0.3:
            return junction(self.random.choice(["and", "or"]), [self.condition(variables, 0) for _ in "ab"])
        return constraint(self.affine(variables, depth), self.random.choice([">=", ">=", "==", "!="]))

    def value(self, variables):
        index = self.affine(variables)
        match self.random.randrange(6):
            case 0:
                return IndexValue(index, I32)
            case 1:
                return at(DATA, index % 16)
            case 2:  # only the condition keeps the load in bounds
                inside = junction("and", [constraint(index), constraint(-index + 15)])
                return Select(Holds(inside), at(DATA, index), Const(7, I32), I32)
            case 3:
                return at(DATA, op("and", self.trace, Const(15, I32)))
        return op("add", at(self.random.choice(self.scalars)), Const(1, I32))

    def block(self, variables, depth):
        return tuple(s for _ in range(self.random.randint(1, 3)) for s in self.statements(variables, depth))

    def assign(self, variables, guard=None):
        if self.random.random() < 0.5:
            return put(at(self.random.choice(self.scalars)), self.value(variables), guard)
        return put(self.trace, op("add", op("mul", self.trace, Const(31, I32)), self.value(variables)), guard)

    def statements(self, variables, depth):
        match self.random.randrange(9) if depth else None:
            case 0 | 1 | 2:
                name = "ijk"[len(variables)]
                lower = self.random.choice([Affine.of(0), self.affine(variables)])
                upper = self.random.choice([lower + 3, self.affine(variables) + 2])
                body = self.block([*variables, name], depth - 1)
                yield loop(name, lower, upper, *body, step=self.random.choice([1, 1, 2]))
            case 3:
                condition = self.condition(variables)
                for _ in range(self.random.randint(1, 2)):
                    otherwise = self.block(variables, depth - 1) if self.random.random() < 0.4 else ()
                    yield If(condition, self.block(variables, depth - 1), otherwise, HERE)
            case 4:
                guard = op("convert", op("shr", self.value(variables), Const(1, I32)), to=BOOL)
                yield from (
                    self.assign(variables, g) for g in self.random.choices([guard, op("not", guard)], k=3)
                )
            case 5:
                self.buffers.append(count := local(f"{self.scalars[0].name}_{len(self.buffers)}", I32))
                yield put(at(count), op("and", self.trace, Const(3, I32)))
                body = (
                    *self.block(variables, depth - 1),
                    put(at(count), op("sub", at(count), Const(1, I32))),
                )
                yield Region("call", (While(op("gt", at(count), Const(0, I32)), body, HERE),), HERE)
            case _:
                yield self.assign(variables)


@cache
def trial():
    generator, buffers, body = random.Random(SEED), [DATA, TRACE, *SIZES], []
    for number in range(TRACE.size):
        while True:
            fragment = Fragment(number, generator)
            try:
                interpreter.run(program(buffers + fragment.buffers, *fragment.body), INPUTS)
                break
            except interpreter.UndefinedValue:
                continue
        buffers += fragment.buffers
        body += fragment.body
    return program(buffers, *body)


@pytest.mark.parametrize("run", [run_c, run_cpp, run_mlir])
def test_random_control_flow_gives_the_interpreters_values(run, tmp_path):
    options = {"options": OPTIMISED} if run is run_cpp else {}
    expected = interpreter.run(trial(), INPUTS)["trace"]
    assert len(set(expected)) > 20
    assert run(unchanged(trial()), INPUTS, tmp_path, **options)["trace"] == expected
