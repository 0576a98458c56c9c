"""Indices that divide by a constant, in the code for each HLS tool."""

import os
import random
import re

import pytest

from hlsfuse.backends.bambu import emit_bambu
from hlsfuse.backends.cpp import emit_cpp
from hlsfuse.compiler import compile_kernel
from hlsfuse.ir.affine import Affine, constraint, junction
from hlsfuse.ir.program import Directives, If, IndexValue, Role
from hlsfuse.ir.types import I32, I64
from tests import interpreter
from tests.backends.execution import run_bambu, run_cpp
from tests.backends.programs import HERE, array, at, i, j, loop, n, op, program, put, unchanged
from tests.random_kernels import random_kernel

SEED = int(os.environ.get("HLSFUSE_SEED", "0"))
PIPELINE, FLATTEN, UNROLL = Directives(pipeline=1), Directives(flatten=True), Directives(unroll=True)
TOOLS = [(lambda design: emit_cpp(design, "vitis"), run_cpp), (emit_bambu, run_bambu)]


def dividers(text):
    code = re.sub("//.*", "", text)
    return [by for by in re.findall(r"[/%] (\w+)", code) if not by.isdigit() or int(by).bit_count() > 1]


def random_division(rng, variables, depth=2):
    chosen = rng.sample(variables, rng.choice([1, 1, 2, 3]))
    value = Affine.sum([(name, rng.choice([1, 1, 1, 2, 7, -1, -4])) for name in chosen], rng.randint(-9, 9))
    if depth and rng.random() < 0.2:
        value += random_division(rng, variables, depth - 1)
    divisor = rng.choice([3, 3, 5, 6, 9, 300])
    return value % divisor if rng.random() < 0.5 else value // divisor


def random_nest(rng, sums):
    """Each sum hashes the values of one division, in the order of the iterations."""

    def hashed(variables):
        total = at(sums, rng.randrange(sums.size))
        mixed = op("mul", total, IndexValue(Affine.of(31), I32))
        update = put(total, op("add", mixed, IndexValue(random_division(rng, variables), I32)))
        guard = constraint(random_division(rng, variables) - rng.randint(0, 2), rng.choice(["==", ">="]))
        return If(guard, (update,), (), HERE) if rng.random() < 0.3 else update

    body = [hashed(list("nijk")) for _ in range(4)]
    body.append(loop("p", 0, 4, hashed(list("ijkp")), directives=UNROLL))
    is_perfect = rng.random() < 0.6
    for variable, around in (("k", "nij"), ("j", "ni"), ("i", "n")):
        lower = Affine.of(rng.choice([0, 0, 2, -5, around[-1]]))
        upper = rng.choice([lower + rng.randint(1, 14), n, n + 3])
        directives = PIPELINE if variable == "k" else FLATTEN if is_perfect else Directives()
        body = [loop(variable, lower, upper, *body, step=rng.choice([1, 1, 2, 3]), directives=directives)]
        body += [hashed(["n", "i", "j"])] if variable == "k" and not is_perfect else []
    return body[0]


@pytest.mark.parametrize(("emit", "run"), TOOLS)
def test_random_divisions_keep_their_values_without_a_divider(emit, run, tmp_path):
    rng, size, sums = random.Random(SEED), array("n", I32, role=Role.VALUE), array("sums", I32, 64)
    nests = [random_nest(rng, sums) for _ in range(30)]
    kernel = program([size, sums], *nests, assumed=junction("and", [constraint(n), constraint(-n + 5000)]))
    inputs = {"n": [7], "sums": [0] * 64}
    assert not dividers(emit(unchanged(kernel)))
    assert run(unchanged(kernel), inputs, tmp_path) == interpreter.run(kernel, inputs)


@pytest.mark.parametrize("seed", [1, 11, 50])
def test_fused_designs_keep_their_values_without_a_divider(seed, tmp_path):
    design = compile_kernel(random_kernel(seed + SEED), "max")
    inputs = interpreter.random_inputs(design.kernel)
    assert not dividers(emit_cpp(design, "vivado"))
    assert run_cpp(design, inputs, tmp_path) == interpreter.run(design.kernel, inputs)


def test_a_circular_index_leaves_its_nest_perfect():
    rows, out = array("rows", I32, 3, 8), array("out", I32, 20, 8)
    copy = put(at(out, i, j), at(rows, (i + 1) % 3, j))
    nest = loop("i", 0, 20, loop("j", 0, 8, copy, directives=PIPELINE), directives=FLATTEN)
    text = emit_cpp(unchanged(program([rows, out], nest)), "vitis")
    assert re.search(r"i_plus1_mod3 = 1;\n.*for \(int i.*\n.*for \(int j", text)
    assert "rows[i_plus1_mod3][j]" in text
    assert text.endswith("        }\n    }\n}\n")


@pytest.mark.parametrize("size", [0, 6, 7, 2**31 - 2, 2**31 - 1])
def test_a_product_and_a_shift_are_exact_up_to_the_largest_int(size, tmp_path):
    argument, out = array("n", I32, role=Role.VALUE), array("out", I64, 4)
    values = n // 7, n % 7, (n - 50) // 1000, (n - 50) % 1000
    body = [put(at(out, k), IndexValue(value, I64)) for k, value in enumerate(values)]
    kernel, inputs = program([argument, out], *body, assumed=constraint(n)), {"n": [size], "out": [0] * 4}
    assert not dividers(emit_cpp(unchanged(kernel), "vitis"))
    assert run_cpp(unchanged(kernel), inputs, tmp_path, ["-O0"]) == interpreter.run(kernel, inputs)
