from dataclasses import replace

import pytest

from hlsfuse.compiler import compile_kernel
from hlsfuse.errors import InputError
from hlsfuse.frontends import read_kernel
from hlsfuse.ir.program import Binding, Role
from hlsfuse.ir.sizes import sample_sizes
from hlsfuse.ir.steps import Kernel, Reorder
from hlsfuse.ir.types import IntType
from hlsfuse.schedule.nests import placements
from tests.interpreter import run
from tests.notation import design, kernel, reason
from tests.random_kernels import gives_the_kernels_values


def test_an_access_out_of_bounds_is_an_error_with_its_line_and_iteration():
    with pytest.raises(InputError) as error:
        design("""
            a, out = ports([4, 6], [4, 6])
            for i in range(4):
                for j in range(6): out[i, j] = a[i, j + 1]""", "none")  # fmt: skip
    assert str(error.value).startswith(
        "k:3: read of a[0, 6] when i = 0, j = 5 is out of bounds: a is i32[4, 6]"
    )


def test_a_size_argument_is_assumed_to_fit_and_tests_use_the_largest():
    made = design("""
        n, a = ports(None, [10])
        for i in range(n): a[i + 2] = i""", "none")  # fmt: skip
    assert "The size arguments keep every access in bounds: n < 9." in made.assumptions
    assert sample_sizes(made.kernel) == {"n": 8}


def test_an_access_that_no_size_keeps_in_bounds_is_an_error():
    with pytest.raises(InputError, match=r"write to a\[-1\] when i = 0, with n = 1 is out of bounds"):
        design("n, a = ports(None, [10])\nfor i in range(n): a[i - 1] = i", "none")


def test_a_local_that_is_only_read_or_only_written_becomes_a_port():
    made = design("""
        source, middle, sink = local([4], [4], [4])
        for i in range(4): middle[i] = source[i]
        for i in range(4): sink[i] = middle[i]""")
    assert [(port.name, port.role) for port in made.program.ports] == [
        ("source", Role.INPUT),
        ("sink", Role.OUTPUT),
    ]


def test_a_local_that_is_read_before_it_is_written_starts_at_zero():
    made = design("""
        a, out = ports([3], [3]); t = local([3])
        for i in range(3): t[i] = t[i] + a[i]
        for i in range(3): out[i] = t[i]""")
    assert run(made.program, {"a": [4, 5, 6], "out": [9, 9, 9]})["out"] == [4, 5, 6]
    assert reason(made, "clear", True).startswith("line 2 (i = 0) reads t[0] before anything writes it")


def test_a_size_is_bounded_even_where_another_keeps_its_loop_from_running():
    text = (
        "steps, n, a = ports(None, None, [10])\nfor t in range(steps):\n  for i in range(n): a[i] = a[i] * 3"
    )
    assert str(design(text, "none").kernel.assumed) == "n < 11"


def test_the_range_of_a_sizes_type_may_be_what_keeps_an_access_in_bounds():
    program = kernel("table, out, n = ports([256], [1], None)\nout[0] = table[n]").program
    narrow = tuple(replace(b, type=IntType(8, False)) if b.name == "n" else b for b in program.buffers)
    made = compile_kernel(Kernel(replace(program, buffers=narrow)))
    assert run(made.program, {"table": list(range(256)), "out": [0], "n": [255]})["out"] == [255]


def test_a_maximum_that_is_written_as_an_if_may_take_its_terms_in_any_order(tmp_path):
    (tmp_path / "k.c").write_text("""void k(const short a[9][9], int out[3]) {
        short top = -999;
        int low = 999, at = 0;
        A: for (int y = 0; y < 9; y++) for (int x = 0; x < 9; x++) if (a[y][x] > top) top = a[y][x];
        B: for (int y = 0; y < 9; y++) for (int x = 0; x < 9; x++)
            if (a[y][x] < low) { low = a[y][x]; at = x; }
        out[0] = top; out[1] = low; out[2] = at * top;
    }""")
    read = read_kernel(tmp_path / "k.c")
    product = next(n for n, (s, _) in enumerate(placements(read.program.body)) if "'mul'" in repr(s))
    source = replace(
        read, program=replace(read.program, bindings=(Binding(frozenset({product}), "mul", "dsp"),))
    )
    made = compile_kernel(source, "manual", [Reorder(("A.x", "A.y"))])
    assert gives_the_kernels_values(read.program, made.program)
    assert [bool(made.program.binding(s, "mul")) for s, _ in placements(made.program.body)][-2:] == [
        False,
        True,
    ]
    with pytest.raises(
        InputError, match="is refused"
    ):  # the place of the first least term depends on the order
        compile_kernel(source, "manual", [Reorder(("B.x", "B.y"))])
