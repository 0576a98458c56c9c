import subprocess
import sys
from itertools import pairwise

import pytest

from hlsfuse.errors import Refusal
from hlsfuse.hardware.parts import Target
from hlsfuse.hardware.predict import predict
from hlsfuse.ir.affine import Affine, constraint, junction
from hlsfuse.ir.program import Const, Directives, Role, While
from hlsfuse.ir.types import BOOL, F32, I32, IntType
from tests.backends.programs import HERE, array, at, i, j, local, loop, n, op, program, put

TARGET = Target()
PIPELINE = {"directives": Directives(pipeline=1)}


def test_a_triangle_of_a_billion_rows_is_counted_in_closed_form():
    rows = 10**9
    a, b = array("a", I32, rows), array("b", I32, rows)
    row = loop("j", 0, i + 1, put(at(b, j), at(a, j)), **PIPELINE)
    result = predict(program([a, b], loop("i", 0, rows, row, label="copy")), TARGET)
    assert result.cycles_min == result.cycles_max == rows * (rows + 1) // 2 + rows
    assert [(each.name, each.trips) for each in result.loops] == [("copy.i", rows), ("copy.j", rows // 2 + 1)]


def test_sizes_that_are_left_open_give_a_range():
    a, size = array("a", I32, 100), array("n", I32, role=Role.VALUE)
    fill = loop("i", 0, n, put(at(a, i), Const.of(0, I32)), **PIPELINE)
    kernel = program([a, size], fill, assumed=junction("and", (constraint(n - 10), constraint(-n + 100))))
    ranged, fixed = predict(kernel, TARGET), predict(kernel, TARGET, {"n": 42})
    assert (ranged.cycles_min, ranged.cycles_max, fixed.cycles_min, fixed.cycles_max) == (10, 100, 42, 42)


def test_a_pipeline_runs_no_faster_than_it_is_asked_to():
    a = array("a", I32, 10)
    fill = loop("i", 0, 10, put(at(a, i), Const.of(0, I32)), directives=Directives(pipeline=3))
    (only,) = predict(program([a], fill), TARGET).loops
    assert (only.ii, only.limit) == (3, None)


def test_a_faster_clock_deepens_the_pipeline_and_is_met():
    a = array("a", F32, 64)
    kernel = program([a], loop("i", 0, 64, put(at(a, i), op("add", at(a, i), at(a, i))), **PIPELINE))
    slow, fast = (predict(kernel, Target(clock_ns=ns)) for ns in (20, 5))
    assert slow.loops[0].depth < fast.loops[0].depth
    assert fast.clock_ns <= 5 < slow.clock_ns <= 20


def test_bytes_in_wide_arithmetic_make_a_small_multiplier():
    def dsps(type):
        a, b, c = array("a", type, 8), array("b", type, 8), array("c", I32, 8)
        product = op("mul", *(op("convert", at(each, i), to=I32) for each in (a, b)))
        return predict(program([a, b, c], loop("i", 0, 8, put(at(c, i), product), **PIPELINE)), TARGET).dsp

    assert dsps(IntType(8)) == 1 < dsps(I32)


def test_a_part_of_a_program_keeps_the_arrays_that_it_only_writes_or_only_reads():
    before, after = local("before", I32, 2000), local("after", I32, 2000)
    part = program([before, after], loop("i", 0, 2000, put(at(after, i), at(before, i)), **PIPELINE))
    assert {each.name: each.bits for each in predict(part, TARGET).memories} == {
        "before": 64000,
        "after": 64000,
    }


def test_a_long_chain_of_scalars_runs_at_one_iteration_a_cycle():
    a, steps = array("a", I32, 50), [local(f"t{number}", I32) for number in range(1000)]
    values = [at(a, i), *map(at, steps)]
    body = [put(new, op("add", old, old)) for old, new in pairwise(values)]
    kernel = program([a, *steps], loop("i", 0, 50, *body, put(at(a, i), values[-1]), **PIPELINE))
    (only,) = predict(kernel, TARGET).loops
    assert only.ii == 1
    assert only.depth > 200


def test_refuses_a_while_loop_inside_a_pipeline():
    flag = array("flag", BOOL)
    wait = While(at(flag), (put(at(flag), Const(0, BOOL)),), HERE)
    with pytest.raises(Refusal, match=r"by_hand\.mlir:1: a loop whose trip count depends on data"):
        predict(program([flag], loop("i", 0, 4, wait, **PIPELINE)), TARGET)


def test_refuses_to_unroll_without_end():
    a = array("a", I32, 4, 10**7)
    row = loop("j", 0, 10**7, put(at(a, i, j), Const(0, I32)))
    with pytest.raises(Refusal, match="unrolling gives more than 100,000 statements"):
        predict(program([a], loop("i", 0, 4, row, **PIPELINE)), TARGET)


def test_needs_no_template_engine():
    check = "import sys, hlsfuse.hardware.predict; sys.exit('jinja2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


def test_the_tiles_of_a_triangle_are_counted_exactly():
    a, k = array("a", I32, 60), Affine.of("k")
    flat = {"directives": Directives(flatten=True)}
    row = loop("j", (k + 1) // 7, (i * 5 + 4) // 7 + 1, put(at(a, j), Const(0, I32)), **PIPELINE)
    steps = loop("k", 0, 60, loop("i", (k + 1) // 5, 12, row, **flat))
    rows = [[max((5 * y + 4) // 7 + 1 - (z + 1) // 7, 1) for y in range((z + 1) // 5, 12)] for z in range(60)]
    made = predict(program([a], steps), TARGET)
    assert made.cycles_min == sum(sum(each) + made.loops[1].depth - 1 if each else 1 for each in rows)
