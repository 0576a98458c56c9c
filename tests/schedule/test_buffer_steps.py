from dataclasses import replace

import pytest

from hlsfuse.compiler import compile_kernel
from hlsfuse.errors import InputError, Refusal
from hlsfuse.ir.program import Banking, Role
from hlsfuse.ir.steps import (
    BindStorage,
    BufferAt,
    ComputeAt,
    Partition,
    Reorder,
    Reshape,
    ReuseAt,
    Split,
    Unroll,
)
from hlsfuse.ir.traversal import loads
from tests.notation import design, kernel, local_elements, nests
from tests.schedule.test_loop_steps import BLUR, SIZED, TRIANGLE, WAVE

UPDATE = """
    a, b, c = ports([7, 11], [11, 13], [7, 13])
    for i in range(7):
        for j in range(13):
            for k in range(11):
                c[i, j] = c[i, j] * 3 + a[i, k] * b[k, j]
"""
FILTER = """
    a, out = ports([20, 20], [{size}, {size}])
    total = local([])
    for y in range({size}):
        for x in range({size}):
            total = 0
            for r in range(3):
                for c in range(3):
                    total = total * 3 + a[{stride} * y + r, {stride} * x + c]
            out[y, x] = total
"""
DENSE, STRIDED = FILTER.format(size=18, stride=1), FILTER.format(size=9, stride=2)


def shapes(made):
    return {b.name: b.shape for b in made.program.buffers if b.shape and not b.role.is_port}


def loads_of(made, buffer):
    return sum(access.buffer == buffer for access in loads(made.program.body))


def test_a_buffer_holds_what_one_iteration_touches():
    made = design(UPDATE, "manual", Reorder(("c.k", "c.j")), BufferAt("c", "c.i"), BufferAt("a", "c.k", "x"))
    assert shapes(made) == {"c_buffer": (13,)}
    assert made.program.buffer["x"].shape == ()


def test_a_buffer_and_its_copy_loops_take_later_steps():
    made = design(
        UPDATE,
        "auto",
        Split("c.j", 5),
        Reorder(("c.k", "c.j.inner")),
        BufferAt("c", "c.j.outer", "row"),
        Partition("row"),
        Unroll("row.in.d1"),
        Unroll("row.out.d1"),
    )
    assert (made.program.buffer["row"].shape, made.program.buffer["row"].partitioned) == ((5,), (0,))


def test_a_buffer_is_copied_in_only_where_it_is_read_before_it_is_written():
    assert loads_of(design(SIZED, "manual", BufferAt("b", "b.i")), "b") == 0
    assert loads_of(design(TRIANGLE, "manual", BufferAt("s", "s.i"), BufferAt("a", "s.i")), "s") == 0
    design(WAVE, "manual", BufferAt("a", "a.i"))


def test_with_no_loop_one_copy_serves_the_whole_kernel():
    made = design(UPDATE, "none", BufferAt("c"), BufferAt("b"))
    assert shapes(made) == {"c_buffer": (7, 13), "b_buffer": (11, 13)}
    assert [nest.label for nest in made.program.body] == ["c_buffer.in", "b_buffer.in", "c", "c_buffer.out"]
    design(SIZED, "auto", BufferAt("a"), BufferAt("b"))


def test_reuse_along_both_loops_gives_line_buffers_and_a_window():
    steps = (
        ReuseAt("a", "out.y", "rows"),
        ReuseAt("rows", "out.x", "taps"),
        Partition("rows", dim=1),
        Partition("taps"),
    )
    made = design(DENSE, "manual", *steps)
    assert shapes(made) == {"a_lines": (2, 20), "a_window": (3, 3)}
    assert loads_of(made, "a") == nests(made) == 1


def test_reuse_along_the_inner_loop_keeps_no_lines():
    assert shapes(design(DENSE, "manual", ReuseAt("a", "out.x"))) == {"a_reuse": (3, 3)}


def test_reuse_in_a_long_filter_is_a_shift_register():
    text = """
        x, h, y = ports([40], [12], [29])
        for i in range(29):
            for k in range(12):
                y[i] = y[i] + x[i + k] * h[k]
    """
    assert shapes(design(text, "manual", ReuseAt("x", "y.i"))) == {"x_window": (12,)}


def test_reuse_follows_a_stride_and_a_tile():
    made = design(STRIDED, "manual", ReuseAt("a", "out.y", "rows"), ReuseAt("rows", "out.x", "taps"))
    assert shapes(made)["taps"] == (3, 3) and local_elements(made) < 100
    strips = Split("out.x", 6), Reorder(("out.x.outer", "out.y"))
    made = design(DENSE, "manual", *strips, ReuseAt("a", "out.y"), ReuseAt("a_reuse", "out.x.inner"))
    assert shapes(made) == {"a_lines": (2, 8), "a_window": (3, 3)}


def test_partitions_of_several_dimensions_add_up():
    made = design(
        UPDATE, "auto", Partition("b", "cyclic", 0, 4), Partition("b", "block", 2, 2), Partition("a", dim=2)
    )
    assert made.program.buffer["b"].banked == (Banking(0, "cyclic", 4), Banking(1, "block", 2))
    assert made.program.buffer["a"].partitioned == (1,)


@pytest.mark.parametrize("at", ["out.y", "out.x"])
def test_what_is_left_of_a_folded_array_keeps_its_layout(at):
    made = design(
        BLUR, "manual", Partition("t", "cyclic", 2, 4), BindStorage("t", "uram"), ComputeAt("t", at)
    )
    memory = max((b for b in made.program.buffers if b.source == "t"), key=lambda buffer: buffer.size)
    assert memory.size <= 36
    assert (memory.banked, memory.storage) == ((Banking(1, "cyclic", 4),), "uram")


def test_a_reshaped_array_has_the_same_elements():
    made = design(BLUR, "none", Reshape("t", (7, 2, 3, 4)), Partition("t", dim=4))
    assert (made.program.buffer["t"].shape, made.program.buffer["t"].partitioned) == ((7, 2, 3, 4), (3,))
    assert design(BLUR, "none", Reshape("t", (1, 21, 8, 1))).program.buffer["t"].size == 168


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([Partition("tt")], "no buffer named tt\n  fix: did you mean t"),
        ([Partition("t", "cyclic")], "needs a factor"),
        ([Partition("t", dim=3)], "no dimension 3"),
        ([BindStorage("a", "bram")], "is a port"),
        ([Reshape("t", (5, 5))], "product is 168"),
        ([Partition("t"), Reshape("t", (168,))], "reshape it first"),
        ([BufferAt("a", "out.y")], "out.y does not access a"),
        ([BufferAt("t", "out.y", "a")], "the name a is taken"),
        ([ReuseAt("t", "out.x")], "no two iterations of out.x read the same element of t"),
    ],
)
def test_a_step_that_makes_no_sense_says_why(steps, message):
    with pytest.raises(InputError, match=message):
        design(BLUR, "manual", *steps)


def test_a_buffer_with_an_index_from_data_is_not_copied():
    text = """
        a, h = ports([4, 8], [4])
        for i in range(4):
            for j in range(8):
                h[a[i, j] & 3] = h[a[i, j] & 3] + 1
    """
    with pytest.raises(Refusal, match="data decides which element of h line 4 accesses"):
        design(text, "manual", BufferAt("h", "h.i"))


def test_a_table_is_not_put_in_a_memory_that_cannot_start_with_its_values():
    source = kernel("a, w = ports([2], [2])\nfor i in range(2): a[i] = w[i]")
    port, table = source.program.buffers
    buffers = port, replace(table, role=Role.CONSTANT, contents=(3, 4))
    source = replace(source, program=replace(source.program, buffers=buffers))
    assert compile_kernel(source, "manual", [BindStorage("w", "bram")]).program.buffer["w"].storage == "bram"
    with pytest.raises(Refusal, match="UltraRAM always starts as zeros"):
        compile_kernel(source, "manual", [BindStorage("w", "uram")])
