"""Every operation, alone and in random expressions, gives the interpreter's bits in C, C++ and MLIR."""

import math
import os
import random
import shutil
from functools import cache, partial
from itertools import product

import pytest

from hlsfuse.backends.cpp import emit_c
from hlsfuse.errors import Refusal
from hlsfuse.ir import traversal
from hlsfuse.ir.operations import ARITHMETIC, ARITY, BITWISE, COMPARISONS, EXACT_FLOAT, LIBRARY
from hlsfuse.ir.program import Access, Const, IndexValue, Op, Select
from hlsfuse.ir.types import BF16, BOOL, F16, F32, F64, FloatType, IntType
from tests import interpreter
from tests.backends.execution import ARITHMETIC_CHECKED, OPTIMISED, run_c, run_cpp, run_mlir
from tests.backends.programs import array, at, i, loop, op, program, put, unchanged

SEED = int(os.environ.get("HLSFUSE_SEED", 0))
ROWS = 200
FLOATS = [F16, BF16, F32, F64]
STANDARD = [BOOL, *(IntType(width, signed) for width in (8, 16, 32, 64) for signed in (True, False))]
GROUPS = {
    "standard": STANDARD,
    "odd": [IntType(1), IntType(12), IntType(12, False), IntType(40), IntType(40, False), IntType(32), BOOL],
    "wide": [IntType(100), IntType(128, False), IntType(64)],
    "float": FLOATS,
}
RUNNERS = {
    "c": partial(run_c, options=ARITHMETIC_CHECKED),
    "c-O2": partial(run_c, options=OPTIMISED),
    "cpp": partial(run_cpp, options=ARITHMETIC_CHECKED),
    "mlir": run_mlir,
}


def edges(type):
    if isinstance(type, IntType):
        values = [
            0,
            1,
            -1,
            2,
            -7,
            5,
            type.lowest,
            type.highest,
            type.width - 1,
            type.width,
            1 << type.width // 2,
        ]
        return [type.encode(value) for value in values]
    values = [0.0, -0.0, 1, -1.5, 2.5, 0.5, math.inf, -math.inf, math.nan, 2**31, -(2**63)]
    return [1, type.encode(math.inf) - 1, *map(type.encode, values)]


def draw(type, generator):
    if isinstance(type, FloatType):
        if generator.random() < 0.7:
            return type.encode(
                generator.uniform(-2, 2) * 2 ** generator.choice([0, 0, 3, 7, 15, 40, 90, -20])
            )
        return generator.getrandbits(type.width)
    if generator.random() < 0.3:  # just beside a tie of some float type
        top = generator.randrange(type.width)
        return type.encode((1 << top) + (1 << max(0, top - generator.choice([8, 11, 24, 53]))) + 1)
    return type.encode(generator.choice([1, -1]) * generator.getrandbits(generator.randint(1, type.width)))


def operands(type):
    return [at(array(f"{letter}_{type}", type, ROWS), i) for letter in "abc"]


def constant(type, generator):
    return Const(generator.choice([*edges(type), draw(type, generator)]), type)


def names(type):
    if isinstance(type, IntType):
        return [*ARITHMETIC, *BITWISE]
    return [name for name in (*ARITHMETIC, *EXACT_FLOAT) if (name, type) != ("fma", BF16)]


def single_operations(types, generator):
    for type in types:
        a, b, c = operands(type)
        for name in (*names(type), *COMPARISONS):
            if name == "copysign":  # a NaN's sign is not defined
                yield op(name, a, Select(op("eq", b, b), b, Const(0, type), type))
            else:
                yield op(name, *(a, b, c)[: ARITY[name]])
            if name in ("div", "rem", "shl", "shr", "mul") and isinstance(type, IntType):
                yield from (op(name, a, Const.of(value, type)) for value in (0, -1, 3))
            if name in COMPARISONS and isinstance(type, IntType):  # a truth value's range is known
                yield op(name, op("convert", op("lt", a, b), to=type), c)
        for other in sorted({*types, F32} - {type}, key=str):
            yield op("convert", a, to=other)
            yield op("lt", op("convert", a, to=other), operands(other)[1])
        if isinstance(type, IntType):
            yield from (op("convert", a, to=other) for other in (F16, BF16, F64))
            yield from (op("convert", operands(other)[0], to=type) for other in (F16, F32, F64))
        else:
            whole = IntType(type.width)
            yield from (op("add", op(name, a, b), Const(0, type)) for name in ("minnum", "maxnum"))
            yield op("bitcast", operands(whole)[0], to=type)
            yield Select(op("eq", a, a), op("bitcast", a, to=whole), Const(0, whole), whole)
            yield from (Const(bits, type) for bits in edges(type))


def expression(type, depth, types, generator):
    inner = partial(expression, depth=depth - 1, types=types, generator=generator)
    choice = generator.random()
    if depth == 0 or choice < 0.1:
        if generator.random() < 0.1 and isinstance(type, IntType):
            return IndexValue(generator.choice([i, i * 3 - 250, (i - 90) // 7]), type)
        return constant(type, generator) if generator.random() < 0.3 else generator.choice(operands(type))
    if choice < 0.35:
        return op("convert", inner(generator.choice(types)), to=type)
    if choice < 0.45:
        compared = generator.choice(types)
        test = op(generator.choice(list(COMPARISONS)), inner(compared), inner(compared))
        if generator.random() < 0.4:
            return op("convert", test, to=type)
        return Select(test, inner(type), inner(type), type)
    name = generator.choice([name for name in names(type) if name != "copysign"] + ["add", "sub", "mul"] * 3)
    return op(name, *(inner(type) for _ in range(ARITY[name])))


def tabulated(expressions, generator):
    """A kernel that stores each expression for each row of operands, and those operands."""
    columns, inputs, body = {}, {}, []
    for expr in expressions:
        column = columns.setdefault(expr.type, [])
        column.append(expr)
    outputs = [array(f"out_{type}", type, len(column), ROWS) for type, column in columns.items()]
    for output, column in zip(outputs, columns.values(), strict=True):
        body += [put(at(output, k, i), expr) for k, expr in enumerate(column)]
        inputs[output.name] = [0] * output.size
    sources = []
    for type in sorted({*columns, *STANDARD, *FLOATS}, key=str):
        pairs = list(product(edges(type), repeat=2))
        for k, access in enumerate(operands(type)):
            sources.append(array(access.buffer, type, ROWS))
            known = [pair[k] for pair in pairs] if k < 2 else []
            inputs[access.buffer] = known + [draw(type, generator) for _ in range(ROWS - len(known))]
    return program([*sources, *outputs], loop("i", 0, ROWS, *body)), inputs


@cache
def trial(group):
    generator, types = random.Random(f"{group}{SEED}"), GROUPS.get(group, [IntType(200), IntType(192, False)])
    expressions = list(single_operations(types, generator))
    expressions += [expression(type, 3, types, generator) for type in types for _ in range(15)]
    kernel, inputs = tabulated(expressions, generator)
    return kernel, inputs, interpreter.run(kernel, inputs)


def is_loose_in_mlir(expr):
    """MLIR leaves open which zero `minnumf` gives, and LLVM rounds an integer to bf16 twice."""
    match expr:
        case Op("add", (Op("minnum" | "maxnum", (Access(), Access())), Const(0))):
            return False
        case Op("minnum" | "maxnum"):
            return True
        case Op("convert", (operand,), type) if type == BF16 and operand.type.width > 24:
            return isinstance(operand.type, IntType)
    return any(map(is_loose_in_mlir, traversal.operands(expr)))


def differences(assigns, expected, actual):
    for assign in assigns:
        name, start = assign.target.buffer, assign.target.indices[0].constant * ROWS
        for row in range(ROWS):
            if actual[name][start + row] != expected[name][start + row]:
                got, wanted = (hex(side[name][start + row]) for side in (actual, expected))
                yield f"{name}[{start // ROWS}][{row}] is {got}, not {wanted}"
                break


@pytest.mark.parametrize("runner", RUNNERS)
@pytest.mark.parametrize("group", GROUPS)
def test_operations_give_the_bits_of_the_ir(group, runner, tmp_path):
    kernel, inputs, expected = trial(group)
    actual = RUNNERS[runner](unchanged(kernel), inputs, tmp_path)
    assigns = [a for a in kernel.body[0].body if not (runner == "mlir" and is_loose_in_mlir(a.value))]
    assert not (found := list(differences(assigns, expected, actual))), "\n".join(found)


def test_c_uses_bitint_beyond_128_bits(tmp_path):
    if not (compiler := shutil.which("clang-22") or shutil.which("clang")):
        pytest.skip("_BitInt needs Clang 16 or GCC 14")
    kernel, inputs, expected = trial("huge")
    actual = run_c(unchanged(kernel), inputs, tmp_path, options=["-O0"], compiler=compiler)
    assert list(differences(kernel.body[0].body, expected, actual)) == []


@pytest.mark.parametrize("type", [F32, F64])
@pytest.mark.parametrize("runner", ["cpp", "mlir"])
def test_library_functions_agree_closely(runner, type, tmp_path):
    a, out = array("a", type, 4), array("out", type, len(LIBRARY), 3)
    body = [
        put(at(out, k, i), op(name, *[at(a, i), at(a, i + 1)][:arity]))
        for k, (name, arity) in enumerate(LIBRARY.items())
    ]
    kernel = program([a, out], loop("i", 0, 3, *body))
    inputs = {"a": [type.encode(x) for x in (0.3, 1.7, -0.6, 2)], "out": [0] * out.size}
    expected, actual = interpreter.run(kernel, inputs), RUNNERS[runner](unchanged(kernel), inputs, tmp_path)
    wanted = pytest.approx([*map(type.decode, expected["out"])], rel=2.0 ** (3 - type.fraction), nan_ok=True)
    assert [*map(type.decode, actual["out"])] == wanted


def test_c_refuses_a_bf16_fma():
    a = array("a", BF16, 1)
    with pytest.raises(
        Refusal, match=r"by_hand.mlir:1: .* no exact fused multiply-add for bf16\n  fix: extend"
    ):
        emit_c(unchanged(program([a], put(at(a, 0), op("fma", *[at(a, 0)] * 3)))))
