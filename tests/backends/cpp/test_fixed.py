"""Fixed point in every backend, against the IR's arithmetic. The C++ runs on AMD's open headers."""

import itertools
import math
import os
import random
from functools import partial
from typing import get_args

import pytest

from hlsfuse.backends.cpp import emit_cpp
from hlsfuse.compiler import compile_kernel
from hlsfuse.errors import Refusal
from hlsfuse.ir.affine import Constraint
from hlsfuse.ir.fixed import fixed_operation
from hlsfuse.ir.fixed_lowering import has_fixed, lower_fixed
from hlsfuse.ir.operations import ARITY, FIXED
from hlsfuse.ir.program import Const, Holds, Select, While
from hlsfuse.ir.steps import Kernel
from hlsfuse.ir.types import F16, F32, F64, I32, I64, FixedType, FloatType, IntType, Overflow, Rounding
from hlsfuse.ir.verifier import verify
from tests import interpreter
from tests.backends.execution import run_c, run_cpp, run_mlir
from tests.backends.programs import HERE, array, at, i, loop, op, program, put, unchanged
from tests.backends.verilog.simulation import verified

SEED = int(os.environ.get("HLSFUSE_SEED", "0"))
ROWS = 256
SOURCE, UNSIGNED = FixedType(8, 5), FixedType(8, 4, signed=False)
OVERFLOWS = [(mode, 0) for mode in get_args(Overflow)] + [
    (mode, n) for mode in ("WRAP", "WRAP_SM") for n in (1, 2)
]
MODES = [
    FixedType(4, 3, signed, rounding, overflow, n)
    for rounding, (overflow, n), signed in itertools.product(get_args(Rounding), OVERFLOWS, (True, False))
    if signed or overflow != "WRAP_SM"
]


def values(type, generator):
    """Every value of a short type; else edges, ties and random ones."""
    if type.width <= 8:
        return generator.sample([bits % (1 << type.width) for bits in range(ROWS)], ROWS)
    if isinstance(type, FloatType):
        edges = [
            0.0,
            -0.0,
            math.inf,
            -math.inf,
            math.nan,
            1e-40,
            -1e-40,
            3e38,
            *(k / 4 for k in range(-40, 40)),
        ]
        drawn = (generator.uniform(-1, 1) * 2 ** generator.randint(-20, 40) for _ in range(ROWS))
        return [type.encode(value) for value in (*edges, *drawn)][:ROWS]
    top = 1 << type.width - 1
    return [
        generator.choice(
            [0, 1, -1, top, top - 1, *(generator.getrandbits(n) for n in (4, *[type.width] * 9))]
        )
        % (2 * top)
        for _ in range(ROWS)
    ]


def table(sources, results, seed=SEED):
    """A kernel with an output for each expression that `results` makes of the inputs' elements, and data."""
    generator = random.Random(seed)
    inputs = [array(f"in{k}", type, ROWS) for k, type in enumerate(sources)]
    made = results(*(at(buffer, i) for buffer in inputs))
    outputs = [array(f"out{k}", value.type, ROWS) for k, value in enumerate(made)]
    body = (put(at(buffer, i), value) for buffer, value in zip(outputs, made, strict=True))
    kernel = program(inputs + outputs, loop("i", 0, ROWS, *body))
    verify(kernel)
    return kernel, {b.name: [0] * ROWS for b in outputs} | {b.name: values(b.type, generator) for b in inputs}


def every_mode():
    """Each mode at least once. With HLSFUSE_SEED, every pair of a rounding and an overflow mode."""
    generator, common = random.Random(SEED), FixedType(8, 6)
    return table(
        [SOURCE, UNSIGNED, F32, F64],
        lambda signed, *others: [
            op("convert", op("convert", source, to=type), to=common)
            for type in (MODES if SEED else MODES[::7])
            for source in (signed, generator.choice(others))
        ],
    )


def every_operation():
    generator = random.Random(SEED)

    def drawn():
        width, modes = generator.choice([1, 3, 8, 12, 16, 31, 32, 33, 64, 70]), generator.choice(MODES)
        integer = generator.randint(-3, width + 3)
        return FixedType(
            width, integer, modes.signed, modes.rounding, modes.overflow, min(modes.saturated, width)
        )

    def results(whole, count, single, double, *fixed):
        made = []
        for name in sorted(FIXED):
            first, last = generator.choice(fixed), generator.choice((*fixed, whole))
            last = generator.choice([count, Const(1, I32)]) if name in ("shl", "shr") else last
            made.append(fixed_operation(name, *(first, last)[: ARITY[name]]))
        for other in (whole, single, double, *fixed[:2]):
            made.append(op("convert", other, to=drawn()))
        for type in (IntType(5, signed=False), I32, I64, F32, F64):
            made.append(op("convert", generator.choice(fixed), to=type))
        first, constant = fixed[0], Const(generator.getrandbits(fixed[1].type.width), fixed[1].type)
        narrowed = op("convert", fixed_operation("mul", fixed[0], constant), to=first.type)
        made += [op("convert", first, to=F16), fixed_operation("div", first, Const(3, I32))]
        made += [op("bitcast", op("not", op("bitcast", first, to=first.type.raw)), to=first.type)]
        return [*made, Select(fixed_operation("lt", whole, first), narrowed, first, first.type)]

    return table([I32, IntType(3, False), F32, F64, FixedType(12, 4), drawn(), drawn(), drawn()], results)


def differences(kernel, inputs, got):
    wanted = interpreter.run(kernel, inputs)
    statements = {s.target.buffer: s.value for s in kernel.body[0].body}
    return [
        (statements[name], {x: hex(bits[row]) for x, bits in inputs.items() if x[0] == "i"}, hex(a), hex(b))
        for name in statements
        for row, a, b in itertools.islice(
            ((k, a, b) for k, (a, b) in enumerate(zip(got[name], wanted[name], strict=True)) if a != b), 1
        )
    ]


@pytest.mark.parametrize("case", [every_mode, every_operation])
@pytest.mark.parametrize(
    "run", [partial(run_cpp, options=["-O0"]), run_c, run_mlir], ids=["cpp", "c", "mlir"]
)
def test_backends_give_the_bits_of_the_ir(run, case, tmp_path):
    kernel, inputs = case()
    assert not differences(kernel, inputs, run(unchanged(kernel), inputs, tmp_path))


def test_verilog_gives_the_bits_of_ap_fixed(tmp_path):
    rounded, odd = FixedType(10, 4, True, "RND_CONV", "SAT"), FixedType(6, 2, True, "RND_INF", "WRAP_SM", 2)
    kernel, _ = table(
        [FixedType(16, 6), FixedType(40, 3, signed=False), F32],
        lambda a, b, x: [
            op("convert", fixed_operation("add", fixed_operation("mul", a, b), a), to=rounded),
            op("convert", fixed_operation("div", a, op("convert", b, to=UNSIGNED)), to=odd),
            op("convert", x, to=rounded),
            op("convert", a, to=F32),
        ],
    )
    assert verified(compile_kernel(Kernel(kernel), "none"), tmp_path).loops[0].ii == 1


def test_lowering_keeps_loads_behind_their_conditions_and_loop_tests_fresh():
    type = FixedType(8, 4, True, "RND_CONV", "SAT_ZERO")
    x, y, total = array("x", SOURCE, 4), array("y", type, 4), array("total", type)
    third = Const.of(0.3, FixedType(12, 2))
    stepped = op("convert", fixed_operation("add", at(total), third), to=type)
    previous = op("convert", fixed_operation("mul", at(x, i - 1), third), to=type)
    kernel = program(
        [x, y, total],
        loop("i", 0, 4, put(at(y, i), Select(Holds(Constraint(i - 1, ">=")), previous, at(total), type))),
        While(fixed_operation("lt", stepped, Const(5, I32)), (put(at(total), stepped),), HERE),
    )
    inputs, lowered = {"x": [3, 200, 77, 9], "y": [0] * 4, "total": [1]}, lower_fixed(kernel)
    verify(lowered)
    assert not has_fixed(lowered) and interpreter.run(lowered, inputs) == interpreter.run(kernel, inputs)


def test_cpp_has_natural_expressions_with_every_narrowing_kept():
    narrow = FixedType(8, 4, True, "RND", "SAT")

    def results(a, b):
        product = op("convert", fixed_operation("mul", a, b), to=narrow)
        return [op("convert", fixed_operation("add", product, Const(2, I32)), to=SOURCE)]

    text = emit_cpp(unchanged(table([SOURCE, UNSIGNED], results)[0]), "vitis")
    assert "out0[i] = ap_fixed<8, 4, AP_RND, AP_SAT>(in0[i] * in1[i]) + 2;" in text


def test_the_cpp_of_nested_conversions_that_the_headers_lack_stays_short():
    def results(value):
        for width in 12, 10, 8:
            value = op(
                "convert", op("convert", value, to=FixedType(width, 4, True, "RND", "WRAP_SM")), to=F32
            )
        return [value]

    assert emit_cpp(unchanged(table([F32], results)[0]), "vitis").count("\n") < 120


def test_a_conversion_that_would_round_twice_is_refused():
    kernel, _ = table([FixedType(60, 4)], lambda x: [op("convert", x, to=F16)])
    with pytest.raises(Refusal, match="fixed<60, 4> is too wide to convert to f16"):
        lower_fixed(kernel)
