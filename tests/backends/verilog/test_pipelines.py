"""Each mechanism of the scheduler on a small kernel: its values and cycles in simulation, and its II."""

import os
from dataclasses import replace

import pytest

from hlsfuse.backends.verilog import emit_verilog
from hlsfuse.errors import Refusal
from hlsfuse.hardware.parts import Target
from hlsfuse.ir.affine import Affine, constraint, extremum, junction
from hlsfuse.ir.program import Banking, Const, Directives, If, IndexValue, Interface, Role, Select, While
from hlsfuse.ir.types import BOOL, F16, F32, F64, I32, IntType
from tests.backends.programs import HERE, array, at, i, j, local, loop, n, op, program, put, unchanged
from tests.backends.verilog.random_programs import random_program
from tests.backends.verilog.simulation import TARGET, verified

SEED = int(os.environ.get("HLSFUSE_SEED", "0"))
U8 = IntType(8, signed=False)
k = Affine.of("k")
PIPELINE = {"directives": Directives(pipeline=1)}
FLATTEN = {"directives": Directives(flatten=True)}
UNROLL = {"directives": Directives(unroll=True)}


@pytest.fixture
def simulated(tmp_path):
    return lambda *parts, target=TARGET, **fields: verified(
        unchanged(program(*parts, **fields)), tmp_path, target
    )


def number(value, type=I32):
    return Const.of(value, type)


def add_to(target, value, guard=None):
    return put(target, op("add", target, value), guard)


def when(condition, *then, otherwise=()):
    return If(condition, then, otherwise, HERE)


def nest(rows, columns, *body):
    return loop("i", 0, rows, loop("j", 0, columns, *body, **PIPELINE), **FLATTEN)


def intervals(prediction):
    return [each.ii for each in prediction.loops]


def test_a_flattened_nest_has_no_bubble_between_rows(simulated):
    a, b = array("a", I32, 6, 7), array("b", I32, 7, 6)
    result = simulated([a, b], nest(6, 7, put(at(b, j, i), op("add", at(a, i, j), number(1)))))
    assert (intervals(result), result.cycles_min) == ([1], 6 * 7 + 1)


def test_loops_without_directives_run_in_sequence_with_no_cycle_of_their_own(simulated):
    a, b = array("a", I32, 3, 4), array("b", I32, 3, 4)
    result = simulated([a, b], loop("i", 0, 3, loop("j", 0, 4, put(at(b, i, j), at(a, i, j)))))
    assert (intervals(result), result.cycles_min) == ([None, None], 3 * 4 * 2)


def test_two_ports_limit_the_interval_and_equal_loads_count_once(simulated):
    a, b = array("a", I32, 14), array("b", I32, 10)
    taps = loop("k", 0, 5, add_to(at(b, i), op("xor", at(a, i + k), at(a, i))), **UNROLL)
    (only,) = simulated([a, b], loop("i", 0, 10, taps, **PIPELINE)).loops
    assert (only.ii, only.limit) == (3, "5 accesses to a, which has 2 ports")


@pytest.mark.parametrize(("type", "interval"), [(I32, 1), (F32, 2)])
def test_an_element_that_accumulates_stays_in_a_register(simulated, type, interval):
    a, b, c = array("a", type, 3, 5), array("b", type, 5, 4), array("c", type, 3, 4)
    step = add_to(at(c, i, j), op("mul", at(a, i, k), at(b, k, j)))
    inner = loop("j", 0, 4, loop("k", 0, 5, step, **PIPELINE), **FLATTEN)
    (only,) = simulated([a, b, c], loop("i", 0, 3, inner, **FLATTEN)).loops
    assert (only.trips, only.ii) == (60, interval)
    assert only.limit == ("the recurrence through c, at a distance of 1" if interval > 1 else None)


@pytest.mark.parametrize(("columns", "interval"), [(2, 2), (4, 1)])
def test_a_recurrence_across_rows_has_the_row_to_finish_in(simulated, columns, interval):
    a, sums = array("a", F32, 5, columns), array("sums", F32, columns)
    assert intervals(simulated([a, sums], nest(5, columns, add_to(at(sums, j), at(a, i, j))))) == [interval]


def test_a_scalar_that_is_updated_once_a_row_does_not_slow_the_row(simulated):
    a, total = array("a", F32, 4, 6), array("total", F32)
    result = simulated([a, total], nest(4, 6, when(constraint(j, "=="), add_to(at(total), at(a, i, j)))))
    assert intervals(result) == [1]


def test_an_index_from_data_may_meet_the_next_iteration(simulated):
    pixels, bins = array("pixels", U8, 40), array("bins", I32, 4)
    count = add_to(at(bins, op("and", at(pixels, i), number(3, U8))), number(1))
    (only,) = simulated([pixels, bins], loop("i", 0, 40, count, **PIPELINE)).loops
    assert (only.ii, only.limit) == (2, "the recurrence through bins, at a distance of 1")


def test_accesses_under_exclusive_guards_share_a_port(simulated):
    a = array("a", I32, 4, 9)
    arms = [when(constraint(i % 2 - r, "=="), put(at(a, r, i), at(a, r + 2, i))) for r in range(2)]
    assert intervals(simulated([a], loop("i", 0, 9, *arms, **PIPELINE))) == [1]


@pytest.mark.parametrize("rotating", [False, True])
def test_a_sliding_window_with_line_buffers_takes_a_pixel_each_cycle(simulated, rotating):
    image, taps, out = array("image", U8, 7, 9), array("taps", U8, 3, 3), array("out", I32, 5, 7)
    lines = local("lines", I32, 3 if rotating else 2, 9, partitioned=(0,))
    window, total = local("window", I32, 3, 3, partitioned=(0, 1)), local("total", I32)
    r, pixel = Affine.of("r"), op("convert", at(image, i, j), to=I32)
    shifts = [
        put(at(window, row, column), at(window, row, column + 1)) for row in range(3) for column in range(2)
    ]
    if rotating:
        feed = [put(at(lines, i % 3, j), pixel)]
        feed += [put(at(window, row, 2), at(lines, (i + row + 1) % 3, j)) for row in range(3)]
    else:
        feed = [put(at(window, row, 2), at(lines, row, j)) for row in range(2)]
        feed += [
            put(at(window, 2, 2), pixel),
            put(at(lines, 0, j), at(lines, 1, j)),
            put(at(lines, 1, j), pixel),
        ]
    product = op("mul", at(window, r, k), op("convert", at(taps, r, k), to=I32))
    convolve = loop("r", 0, 3, loop("k", 0, 3, add_to(at(total), product), **UNROLL), **UNROLL)
    emit = when(constraint(j - 2), put(at(total), number(0)), convolve, put(at(out, i - 2, j - 2), at(total)))
    result = simulated(
        [image, taps, out, lines, window, total], nest(7, 9, *shifts, *feed, when(constraint(i - 2), emit))
    )
    hoisting = 9 // 2 + 2
    assert (intervals(result), result.cycles_min) == ([1], hoisting + 7 * 9 - 1 + result.loops[0].depth)
    memories = {each.name: (each.kind, each.bits) for each in result.memories}
    assert memories == {"lines": ("LUT RAM", lines.size * 8), "window": ("registers", 6 * 8)}
    assert result.dsp == 9


def test_cyclic_banks_serve_an_unrolled_loop_in_one_cycle(simulated):
    a, b = (array(name, I32, 22, banked=(Banking(0, "cyclic", 4),)) for name in "ab")
    lanes = loop("k", 0, 4, add_to(at(b, i * 4 + k + 1), at(a, i * 4 + k)), **UNROLL)
    assert simulated([a, b], loop("i", 0, 5, lanes, **PIPELINE)).cycles_min == 5 + 1


def test_refuses_an_interface_that_it_does_not_build():
    a = array("a", I32, 4, interface=Interface("m_axi"))
    with pytest.raises(Refusal, match="a asks for m_axi, which the Verilog backend does not build"):
        emit_verilog(unchanged(program([a])), TARGET)


def test_division_and_row_major_addresses_take_no_dsp(simulated):
    a, b = array("a", I32, 7, 11), array("b", I32, 11, 7)
    flat = i * 7 + j
    value = op("add", at(a, flat // 11, flat % 11), IndexValue((flat // 2 - 9) // 5 + (j - i * 3) % 7, I32))
    result = simulated([a, b], nest(11, 7, put(at(b, i, j), value)))
    assert (intervals(result), result.dsp) == ([1], 0)


def test_a_triangle_with_an_empty_row_is_counted_exactly(simulated):
    a, b = array("a", I32, 6, 6), array("b", I32, 6, 6)
    row = loop("j", 0, i, put(at(b, i, j), at(a, j, i)), **PIPELINE)
    apart = simulated([a, b], loop("i", 0, 6, row))
    flattened = simulated([a, b], loop("i", 0, 6, row, **FLATTEN))
    assert (apart.cycles_min, flattened.cycles_min) == (1 + 15 + 5, 1 + 15 + 1)


def test_ragged_tiles_steps_and_skipped_loops_are_counted_exactly(simulated):
    a = array("a", I32, 21)
    tile = loop(
        "j", i, extremum("min", (i + 8, Affine.of(21))), add_to(at(a, j), number(1)), step=2, **PIPELINE
    )
    never = loop("k", 5, 5, put(at(a, k), number(0)), **PIPELINE)
    result = simulated([a], never, loop("i", 0, 21, when(constraint(i - 8, "!="), tile), step=8))
    assert result.cycles_min == (4 + 1) + 1 + (3 + 1)


def test_a_size_parameter_bounds_a_flattened_nest(simulated):
    a, size = array("a", I32, 5, 12), array("n", I32, role=Role.VALUE)
    body = nest(5, n, add_to(at(a, i, j), IndexValue(n // 3, I32)))
    sizes = junction("and", (constraint(n), constraint(-n + 12)))
    assert simulated([a, size], body, assumed=sizes).cycles_min == 5 * 12 + 1


def test_a_while_loop_runs_by_its_data_around_a_pipeline(simulated):
    a, left = array("a", I32, 6), array("left", U8)
    halve = put(at(left), op("shr", at(left), number(1, U8)))
    sweep = loop("i", 0, 6, add_to(at(a, i), op("convert", at(left), to=I32)), **PIPELINE)
    result = simulated([a, left], While(op("ne", at(left), number(0, U8)), (sweep, halve), HERE))
    assert (intervals(result), result.cycles_min, result.cycles_max) == ([None, 1], 2, None)


def test_a_load_in_the_arm_that_is_not_taken_stays_in_bounds(simulated):
    a, b, picks = array("a", I32, 5), array("b", I32, 30), array("picks", U8, 30)
    pick = op("and", at(picks, i), number(7, U8))
    value = Select(op("lt", pick, number(5, U8)), at(a, pick), number(-1), I32)
    assert intervals(simulated([a, b, picks], loop("i", 0, 30, put(at(b, i), value), **PIPELINE))) == [1]


def test_a_table_is_a_rom_as_narrow_as_its_values(simulated):
    table = array(
        "table", I32, 10, role=Role.CONSTANT, contents=tuple(I32.encode(v * v - 40) for v in range(10))
    )
    out = array("out", I32, 10, role=Role.RESULT)
    result = simulated(
        [out, table], loop("i", 0, 10, put(at(out, i), op("add", at(table, i), at(table, 3))), **PIPELINE)
    )
    assert [(each.kind, each.bits) for each in result.memories] == [("LUT RAM", 10 * 7)]


@pytest.mark.parametrize("clock_ns", [10, 4])
def test_loops_in_sequence_share_their_float_operators(simulated, clock_ns):
    a, b = array("a", F32, 8), array("b", F32, 8)
    first = loop("i", 0, 8, put(at(a, i), op("mul", at(a, i), at(b, i))), **PIPELINE)
    second = replace(first, body=(put(at(b, i), op("mul", at(a, i), at(b, i))),))
    one, both = (
        simulated([a, b], *loops, target=Target(clock_ns=clock_ns)) for loops in ([first], [first, second])
    )
    assert (both.dsp, both.cycles_min) == (one.dsp, 2 * one.cycles_min)
    assert one.dsp > 0


def test_ports_of_any_type_carry_their_values(simulated):
    types = IntType(5, signed=False), IntType(12), IntType(64), IntType(100), BOOL, F16, F64
    arrays = [array(f"a{number}", type, 4) for number, type in enumerate(types)]
    steps = [array(f"s{number}", type, role=Role.VALUE) for number, type in enumerate(types)]
    body = [add_to(at(each, i), at(step)) for each, step in zip(arrays, steps, strict=True)]
    assert intervals(simulated(arrays + steps, loop("i", 0, 4, *body, **PIPELINE))) == [1]


def test_any_name_gives_legal_verilog(simulated):
    names = "module", "ap_clk", "a", "a_ce0", "wire", "x y\n`*/", "delete", "begin_1", "i_wraps"
    buffers = [array(name, I32, 3) if name == "a" else array(name, I32) for name in names]
    steps = [add_to(at(buffers[2], Affine.of("end")), at(each)) for each in buffers if not each.shape]
    body = loop("end", 0, 3, *steps, put(at(buffers[0]), number(7)), label="verilator lint_off\n", **PIPELINE)
    assert intervals(simulated(buffers, body, name="begin")) == [1]


def test_a_kernel_that_does_nothing_takes_one_cycle(simulated):
    assert simulated([array("a", I32, 3), array("b", F32)]).cycles_min == 1


@pytest.mark.parametrize("seed", range(SEED, SEED + 2))
def test_random_programs_give_their_values_in_the_predicted_cycles(seed, tmp_path):
    assert verified(unchanged(random_program(seed, 8)), tmp_path, Target(clock_ns=(10, 4)[seed % 2])).loops
