"""The step `reassociate` and its proof. Integers regroup exactly, so running both programs is the judge."""

import math
from dataclasses import replace

import pytest

from hlsfuse.compiler import compile_kernel
from hlsfuse.errors import HlsfuseError, Refusal
from hlsfuse.frontends import read_kernel
from hlsfuse.hardware.parts import Target
from hlsfuse.hardware.predict import predict
from hlsfuse.ir.affine import Affine, constraint
from hlsfuse.ir.program import Access, Assign, Const, If, Loop, Op
from hlsfuse.ir.reassociation import prove_regrouping
from hlsfuse.ir.steps import Reassociate, Vectorize
from hlsfuse.ir.traversal import operands
from hlsfuse.ir.types import F32
from hlsfuse.schedule.regrouping import reassociate
from tests.interpreter import random_inputs, run
from tests.notation import design, kernel, reason
from tests.random_kernels import gives_the_kernels_values

ROWS = """
a, out = ports([3, 7], [3])
for i in range(3):
    for k in range(7):
        out[i] = out[i] - a[i, k] * 3
"""
COLUMNS = """
a, out = ports([9, 3], [3])
for k in range(9):
    for i in range(3):
        out[i] = a[k, i] + out[i]
"""
TRIANGLE = """
a, x = ports([9, 9], [9])
for i in range(9):
    for k in range(i):
        x[i] = x[i] + a[i, k] * x[k]
"""
CASES = {
    "tree": (ROWS, "out", Vectorize(("out.i", "out.k"), (1, 4)), 1),
    "across other lanes": (COLUMNS, "out", Vectorize(("out.k", "out.i"), (4, 2)), 1),
    "partial results": (TRIANGLE, "x", Vectorize(("x.k",)), 3),
}


def c_kernel(tmp_path, text):
    (tmp_path / "k.cpp").write_text(text)
    return read_kernel(tmp_path / "k.cpp")


def mutants(body):
    """Each way to break one statement a little."""
    for n, statement in enumerate(body):
        for changed in ((), (statement, replace(statement)), *((each,) for each in broken(statement))):
            yield (*body[:n], *changed, *body[n + 1 :])
        if n:
            yield (*body[: n - 1], statement, body[n - 1], *body[n + 1 :])


def broken(statement):
    if isinstance(statement, Loop):
        yield replace(statement, upper=statement.upper - 1)
        yield replace(statement, lower=statement.lower + 1)
        yield If(constraint(Affine.of(-1)), (statement,), (), statement.position)
        yield from (replace(statement, body=body) for body in mutants(statement.body))
    elif isinstance(statement, If):
        yield replace(statement, condition=statement.condition.negated())
        yield from (replace(statement, then=body) for body in mutants(statement.then))
    elif isinstance(statement, Assign):
        yield from (replace(statement, value=value) for value in wrong(statement.value))
        yield from (replace(statement, target=target) for target in wrong(statement.target))


def wrong(expr):
    if isinstance(expr, Const):
        yield Const.of(expr.value + 1, expr.type)
    elif isinstance(expr, Access):
        for n, index in enumerate(expr.indices):
            for other in Affine(), index // 2, index + 1:
                yield replace(expr, indices=(*expr.indices[:n], other, *expr.indices[n + 1 :]))
    elif isinstance(expr, Op):
        first, second = operands(expr)
        yield from (first, second, replace(expr, name="xor"), replace(expr, operands=(second, second)))
        yield from (replace(expr, operands=(each, second)) for each in wrong(first))
        yield from (replace(expr, operands=(first, each)) for each in wrong(second))


@pytest.mark.parametrize("name", CASES)
def test_a_mutant_is_rejected_or_still_right(name):
    text, stage, lanes, ways = CASES[name]
    made = design(text, "manual", lanes)
    after, _ = reassociate(made.kernel, made.program, [Reassociate(stage, ways)], False, [])
    assert gives_the_kernels_values(made.kernel, after)
    rejected = 0
    for body in mutants(after.body):
        try:
            prove_regrouping(made.program, replace(after, body=body))
        except HlsfuseError:
            rejected += 1
        else:
            assert gives_the_kernels_values(made.kernel, replace(after, body=body))
    assert rejected > 50


def test_a_tree_and_partial_results_compose():
    made = design(COLUMNS, "manual", Vectorize(("out.i", "out.k"), (1, 2)), Reassociate("out", 3))
    assert reason(made, "reassociate", True).startswith(
        "out at line 4 takes 2 terms through a tree; out at line 4 goes to 3 partial results"
    )
    assert not made.reassociated


def test_a_running_sum_that_is_used_is_refused_with_a_witness():
    text = """
    a, out = ports([16], [16])
    total = local([])
    total = 0
    for i in range(16):
        total = total + a[i]
        out[i] = total
    """
    with pytest.raises(Refusal, match=r"line 6 \(i = 0\) needs total as line 5 \(i = 0\) leaves it"):
        compile_kernel(kernel(text), "manual", [Reassociate("out", 4)])


def test_every_exact_kind_of_reduction_keeps_its_value(tmp_path):
    source = c_kernel(
        tmp_path,
        """
        #include <ap_fixed.h>
        #include <math.h>
        void k(const short a[13], const float f[13], const ap_fixed<12, 3> x[13], short s[6], float *top,
               ap_fixed<9, 4> *fixed) {
        all:
            for (int i = 0; i < 13; i++) {
                s[0] = s[0] + a[i] - i;
                s[1] *= a[i] | 1;
                s[2] = a[i] < s[2] ? a[i] : s[2];
                s[3] ^= a[i];
                if (a[i] > 0) s[4] &= a[i];
                *top = fmaxf(*top, f[i]);
                *fixed -= x[i] * x[i];
            }
        }""",
    )
    made = compile_kernel(source, "manual", [Vectorize(("all.i",), (4,)), Reassociate("all", 2)])
    assert reason(made, "reassociate", True).count("through a tree") == 7
    assert not made.reassociated
    for seed in range(4):
        assert gives_the_kernels_values(made.kernel, made.program, seed)


def test_a_float_sum_needs_the_key_and_then_takes_a_term_every_cycle(tmp_path):
    source = c_kernel(
        tmp_path,
        "float k(const float a[200]) { float s = 0; for (int i = 0; i < 200; i++) s += a[i]; return s; }",
    )
    target, steps = Target(clock_ns=4), [Reassociate("s", 12)]
    with pytest.raises(Refusal, match="would round differently\n  fix: set `reassociate: true`"):
        compile_kernel(source, "manual", steps, target)
    made = compile_kernel(source, "manual", steps, target, reassociate=True)
    assert made.reassociated
    assert predict(compile_kernel(source, "none").program, target).loops[0].ii > 1
    assert [loop.ii for loop in predict(made.program, target).loops] == [1]
    inputs = random_inputs(made.kernel)
    got, wanted = (F32.decode([*run(each, inputs).values()][-1][0]) for each in (made.program, made.kernel))
    assert math.isclose(got, wanted, abs_tol=1e-4)
    strict = compile_kernel(source, "none")
    with pytest.raises(HlsfuseError, match="the floats would round differently"):  # the proof trusts no step
        reassociate(strict.kernel, strict.program, steps, True, [])


def test_a_sum_into_an_argument_that_may_overlap_its_terms_is_not_regrouped():
    source = kernel(ROWS)
    source = replace(source, program=replace(source.program, aliases=(("a", "out"),)))
    with pytest.raises(Refusal, match="line 4 accesses a, which may overlap out"):
        compile_kernel(source, "manual", [Reassociate("out", 2)])
