"""State, overlapping arguments, bindings, shared operators and trees of sums."""

from dataclasses import replace

import pytest

from hlsfuse.backends.verilog import emit_verilog
from hlsfuse.errors import Refusal
from hlsfuse.hardware.parts import Target, find_part
from hlsfuse.hardware.predict import predict
from hlsfuse.ir.affine import Affine, constraint
from hlsfuse.ir.program import Banking, Binding, Const, Directives, If, Op, Origin, Region, Role
from hlsfuse.ir.types import F32, I32, IntType
from tests.backends.programs import HERE, array, at, i, local, loop, op, program, put, unchanged
from tests.backends.verilog.random_tasks import dataflow, task
from tests.backends.verilog.simulation import TARGET, verified

VITIS = Target(find_part("xcu280-fsvh2892-2L-e"), 3.33, "vitis")
lane = Affine.of("lane")


def pipeline(*body, count=8, ii=1):
    return loop("i", 0, count, *body, directives=Directives(pipeline=ii))


def lanes(count, *body):
    return loop("lane", 0, count, *body, directives=Directives(unroll=True))


def add_to(target, value):
    return put(target, op("add", target, value))


def long_sum(type):
    terms, total = array("terms", type, 128, banked=(Banking(0, "cyclic", 16),)), array("total", type)
    term = If(constraint(-i * 16 - lane + 116), (add_to(at(total), at(terms, i * 16 + lane)),), (), HERE)
    return [terms, total], pipeline(lanes(16, term))


def test_state_overlaps_sums_and_shared_ports_give_the_kernels_values(tmp_path):
    a, b, c, d = (array(name, I32, 8) for name in "abcd")
    calls = array("calls", I32, role=Role.STATE, contents=(7,))
    history = array("history", I32, 8, role=Role.STATE, contents=(3, 1, 4))
    zeroed = array("zeroed", I32, 8, role=Role.STATE)
    remember = pipeline(
        add_to(at(history, i), at(a, i)),
        add_to(at(zeroed, i), at(history, i)),
        put(at(b, i), op("xor", at(zeroed, i), op("add", at(calls), at(a, i)))),
    )
    readers = dataflow(
        task("p", pipeline(put(at(c, i), op("sub", at(a, i), at(a, -i + 7))))),
        task("q", pipeline(put(at(d, i), at(a, i)))),
    )
    summed, summing = long_sum(IntType(16))
    narrow = array("narrow", IntType(11))
    wide = op("add", *(Op("convert", (each,), I32) for each in (at(narrow), at(summed[0], i * 16 + lane))))
    summing = pipeline(*summing.body, lanes(16, put(at(narrow), Op("convert", (wide,), narrow.type))))
    body = add_to(at(calls), Const.of(1, I32)), Region("f", (remember,), HERE, "function"), readers, summing
    kernel = program([a, b, c, d, *summed, narrow, calls, history, zeroed], *body, aliases=(("a", "b"),))
    _, shared, _, sums = (loops := verified(unchanged(kernel), tmp_path).loops)
    assert loops[0].ii > 1
    assert (shared.ii, shared.limit) == (2, "2 accesses to a, which two tasks read")
    assert sums.ii == 1 and sums.depth <= 3


def test_loops_share_float_operators_whose_operands_come_at_the_last_moment(tmp_path):
    a, b = array("a", F32, 8), array("b", F32, 8)

    def stage(name):
        return pipeline(put(at(a, i), op(name, op("mul", at(a, i), at(b, i)), at(b, i))))

    one = predict(program([a, b], stage("add")), VITIS)
    many = verified(unchanged(program([a, b], *map(stage, ("add", "sub") * 5))), tmp_path, VITIS)
    assert (many.dsp, many.cycles_max) == (one.dsp, 10 * one.cycles_max)
    assert one.dsp == 3 + 2


def test_operators_are_spread_over_the_cycles_of_the_interval():
    a = array("a", F32, 96, banked=(Banking(0, "cyclic", 12),))
    square = put(at(a, i * 12 + lane), op("mul", at(a, i * 12 + lane), at(a, i * 12 + lane)))
    dsps = [predict(program([a], pipeline(lanes(12, square), ii=ii)), VITIS).dsp for ii in (1, 3, 5)]
    assert dsps == [12 * 3, 4 * 3, 3 * 3]


def test_a_float_sum_keeps_its_order():
    buffers, summing = long_sum(F32)
    assert predict(program(buffers, summing), TARGET).loops[0].ii >= 16


def test_a_binding_applies_to_its_own_statements():
    a, b = array("a", I32, 8), array("b", I32, 8)
    squares = [
        replace(put(at(x, i), op("mul", at(x, i), at(x, i))), origin=Origin(number, (i,)))
        for number, x in enumerate((a, b))
    ]
    plain, bound = (
        predict(program([a, b], pipeline(*squares), bindings=bindings), TARGET)
        for bindings in ((), (Binding(frozenset({1}), "mul", "fabric", 6),))
    )
    assert 0 < 2 * bound.dsp == plain.dsp
    assert bound.loops[0].depth == 8


def test_refuses_ultraram_on_a_part_without_it():
    kernel = program([local("big", I32, 4096, storage="uram")])
    with pytest.raises(Refusal, match="big asks for uram, which xc7z020clg400-1 does not have"):
        emit_verilog(unchanged(kernel), TARGET)


def test_refuses_an_overlap_with_a_port_that_has_no_address():
    a, total = array("a", I32, 8), array("total", I32)
    kernel = program([a, total], pipeline(add_to(at(total), at(a, i))), aliases=(("a", "total"),))
    with pytest.raises(Refusal, match="total may overlap a, but its port has no address"):
        emit_verilog(unchanged(kernel), TARGET)
