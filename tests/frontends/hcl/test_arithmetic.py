"""Expressions against the rules of docs/python.md, worked out here on Python's own integers."""

import math
import operator
import random

import numpy as np
import pytest

import hlsfuse.hcl as hcl
from hlsfuse.ir.printer import print_program
from hlsfuse.ir.types import IntType
from tests.frontends.hcl.running import values

TYPES = [IntType(width, signed) for width in (3, 8, 16, 32, 40, 64) for signed in (True, False)]


def dtype(type):
    return (hcl.Int if type.signed else hcl.UInt)(type.width)


def wrap(number, type):
    return type.decode(type.encode(number)), type


def common(s, t):
    signed = s.signed or t.signed
    return IntType(max(x.width + (signed and not x.signed) for x in (s, t)), signed)


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def bitwise(apply):
    return lambda a, s, b, t: wrap(apply(a, b), IntType(max(s.width, t.width), s.signed or t.signed))


def widened(apply):
    return lambda a, s, b, t: wrap(apply(a, b), IntType(common(s, t).width + 1, common(s, t).signed))


def compared(apply):
    return apply, lambda a, s, b, t: (int(apply(a, b)), IntType(1, False))


# Each operator, and its value and type from those of its operands.
RULES = [
    (operator.add, widened(operator.add)),
    (operator.sub, widened(operator.sub)),
    (operator.mul, lambda a, s, b, t: (a * b, IntType(s.width + t.width, s.signed or t.signed))),
    *((apply, bitwise(apply)) for apply in (operator.and_, operator.or_, operator.xor)),
    *map(compared, (operator.lt, operator.eq, operator.ge)),
    (lambda a, b: a << (b & 63), lambda a, s, b, t: wrap(a << (b & 63), s)),
    (lambda a, b: a >> (b & 63), lambda a, s, b, t: (a >> (b & 63), s)),
    (lambda a, b: a / ((b & 63) + 1), lambda a, s, b, t: (quotient(a, (b & 63) + 1), s)),
    (lambda a, b: a // ((b & 63) + 1), lambda a, s, b, t: (a // ((b & 63) + 1), s)),
    (lambda a, b: a / -3, lambda a, s, b, t: (quotient(a, -3), IntType(s.width + (not s.signed)))),
    (lambda a, b: a % 7, lambda a, s, b, t: (a - 7 * quotient(a, 7), common(s, IntType(32)))),
    (lambda a, b: -a, lambda a, s, b, t: wrap(-a, s)),
    (lambda a, b: ~a, lambda a, s, b, t: wrap(~a, s)),
    (lambda a, b: hcl.select(a > b, a, b), lambda a, s, b, t: (max(a, b), common(s, t))),
]


@pytest.mark.parametrize("seed", range(4))
def test_random_integer_expressions_follow_the_type_rules(seed):
    generator = random.Random(seed)
    numbers = [
        generator.choice([t.lowest, t.highest, *[generator.randint(t.lowest, t.highest)] * 2]) for t in TYPES
    ]
    expected = []

    def expression(inputs, depth):
        if depth == 0:
            k = generator.randrange(len(TYPES) + 2)
            small = generator.randint(-300, 300)
            return (
                (inputs[k][0], numbers[k], TYPES[k])
                if k < len(TYPES)
                else (hcl.cast("int32", small), small, IntType(32))
            )
        (x, a, s), (y, b, t) = (expression(inputs, generator.randrange(depth)) for _ in "xy")
        if generator.random() < 0.1:
            return hcl.cast(dtype(type := generator.choice(TYPES)), x), *wrap(a, type)
        apply, rule = generator.choice(RULES)
        return apply(x, y), *rule(a, s, b, t)

    def kernel(*inputs):
        results = []
        for _ in range(250):
            (traced, number, _), type = expression(inputs, 4), generator.choice(TYPES)
            expected.append(wrap(number, type)[0])
            results.append(hcl.scalar(traced, dtype=dtype(type)))
        return results

    schedule = hcl.create_schedule([hcl.placeholder((1,), dtype=dtype(type)) for type in TYPES], kernel)
    assert values(schedule, *numbers)[len(TYPES) :] == expected


def mapped(function, source, result):
    def schedule(count):
        A = hcl.placeholder((count,), dtype=source)
        return hcl.create_schedule(A, lambda A: hcl.compute(A.shape, lambda i: function(A[i]), "B", result))

    return schedule


@pytest.mark.parametrize(
    "function, source, result, inputs, expected",
    [
        (lambda x: (x + x + x) / 3, "uint8", "uint8", [200, 255], [200, 255]),
        (abs, "uint8", "int32", [5, 200], [5, 200]),
        (abs, "ufixed8_4", "float32", [1.5], [1.5]),
        (abs, "fixed8_4", "float32", [-1.5, 2], [1.5, 2]),
        (lambda x: abs(x - 9), "int8", "int32", [5, -128, 10], [4, 137, 1]),
        (lambda x: x, "float32", "int8", [300.0, -1.9], [127, -1]),
        (lambda x: x[4:8], "int8", "int32", [-16, 0x35], [15, 3]),
        (lambda x: x[0] + 2 * x[7], "int8", "int32", [-127, 2], [3, 0]),
        (lambda x: x.reverse(), "uint4", "uint4", [0b0001, 0b1101], [0b1000, 0b1011]),
        (lambda x: hcl.and_(x, hcl.not_(x > 4)), "int32", "uint1", [0, 2, 5], [0, 1, 0]),
        (lambda x: x * 0.1, "float32", "float32", [9.0], [float(np.float32(9 * 0.1))]),
        (lambda x: np.float32(2) * x // 1, "float32", "int8", [-1.25, 1.25], [-3, 2]),
        (lambda x: hcl.sqrt(x), "int32", "float64", [2], [float(np.float32(math.sqrt(2)))]),
        (lambda x: hcl.bitcast(x, "uint32"), "float32", "uint32", [1.0], [0x3F800000]),
        (lambda x: x * x - 1, "fixed8_4", "fixed16_8", [-1.5, 0.0625], [1.25, -255 / 256]),
        (lambda x: x / 3, "fixed8_4", "fixed16_8", [1.0], [85 / 256]),
        (lambda x: x, "float32", "fixed8_2", [-1.3, 1.3], [-1.25, 1.25]),
        (lambda x: hcl.select(x > 0, x, 0), "fixed8_4", "fixed8_4", [-1.5, 2.25], [0, 2.25]),
    ],
)
def test_an_expression_gives_the_documented_value(function, source, result, inputs, expected):
    assert values(mapped(function, source, result)(len(inputs)), inputs)[1] == expected


@pytest.mark.parametrize(
    "function, type",
    [(lambda x: sum(x * k for k in range(2, 11)), "i32"), (lambda x: hcl.select(x > 0.0, x * 0.5, x), "f32")],
)
def test_nothing_is_computed_wider_than_its_use_needs(function, type):
    name = {"i32": "int32", "f32": "float32"}[type]
    assert "64" not in print_program(mapped(function, name, name)(4).kernel().program)


def test_a_sum_of_a_thousand_terms_is_read():
    assert values(mapped(lambda x: sum([x] * 1000), "int8", "int32")(1), [-3])[1] == [-3000]


def test_a_shift_of_fixed_point_keeps_its_type():
    A = hcl.placeholder((3,), "A", hcl.Fixed(8, 2))

    def kernel(A):
        return hcl.compute((3, 2), lambda i, j: hcl.select(j, A[i] << 1, A[i] >> i), dtype=A.type)

    assert values(hcl.create_schedule([A], kernel), [1.25, -1.25, 20])[1] == [
        [1.25, 2.5],
        [-0.75, -2.5],
        [5, -24],
    ]
