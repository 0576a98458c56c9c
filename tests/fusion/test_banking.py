from dataclasses import replace

from hlsfuse.compiler import compile_kernel
from hlsfuse.frontends import read_kernel
from hlsfuse.fusion.banking import bank_arrays
from hlsfuse.fusion.costs import Model
from hlsfuse.hardware.parts import Target
from hlsfuse.hardware.predict import predict
from hlsfuse.ir.dataflow import analyse
from hlsfuse.ir.program import Interface
from hlsfuse.schedule.directives import default_directives
from tests.notation import design, kernel, reason
from tests.random_kernels import gives_the_kernels_values

LAYER = """
    a, out = ports([4, 5, 5], [3, 5, 3]); t, s = local([4, 5, 5], [])
    for c in range(4):
        for y in range(5):
            for x in range(5): t[c, y, x] = a[c, y, x] * a[c, 4 - y, x] + a[0, 0, 4 - x] * a[c, 0, 0]
    for f in range(3):
        for y in range(5):
            for x in range(3):
                s = f
                for c in range(4):
                    for k in range(3): s = s + t[c, y, x + k]
                out[f, y, x] = s"""


def slowest_interval(made):
    return max(loop.ii or 0 for loop in predict(made.program, Target()).loops)


def test_an_array_of_which_an_iteration_reads_many_elements_gets_the_fewest_banks_that_serve_it(tmp_path):
    (tmp_path / "k.c").write_text("""
        void k(const short a[4][10], int out[6][8]) {
            static const short w[6][4][3] = {{{1, 2, 3}, {4, 5, 6}}, {{7}, {8, 9}, {3}, {1, 1, 5}}, {{2, 4}}};
            short t[4][10];
            for (int c = 0; c < 4; c++) for (int x = 0; x < 10; x++) t[c][x] = a[c][x] * 3;
            for (int f = 0; f < 6; f++) for (int x = 0; x < 8; x++) {
                int s = 0;
                for (int c = 0; c < 4; c++) for (int k = 0; k < 3; k++) s += t[c][x + k] * w[f][c][k];
                out[f][x] = s;
            }
        }""")
    source = read_kernel(tmp_path / "k.c")
    made, plain = compile_kernel(source, "auto"), compile_kernel(source, "none")
    assert gives_the_kernels_values(made.kernel, made.program)
    assert (slowest_interval(plain), slowest_interval(made)) == (6, 1)
    assert "8 banks for t" in reason(made, "bank", True)
    assert all(port.banks == 1 for port in made.program.ports)


def test_a_ping_pong_buffer_gets_banks_too():
    made = design(LAYER, "none", dataflow=True)
    (passed,) = (buffer for buffer in made.program.buffers if buffer.channel)
    assert (passed.channel.kind, passed.banks) == ("pingpong", 8) and slowest_interval(made) <= 2


def test_an_array_whose_indices_unrolling_fixes_is_declared_as_registers():
    made = design(
        """
        a, out = ports([8, 3], [8]); c, t = local([3], [8])
        for i in range(8):
            c[0] = a[i, 0]; c[1] = a[i, 1]; c[2] = a[i, 2]; t[i] = 0
            for k in range(3): t[i] = t[i] * 3 + c[k]
            out[i] = t[i]""",
        "none",
    )
    assert {name: made.program.buffer[name].banks for name in "ct"} == {"c": 3, "t": 1}


def test_coefficients_behind_axi_lite_are_read_once_and_not_in_each_iteration():
    source = kernel("""
        a, m, out = ports([40], [3], [38]); t, s = local([40], [])
        for i in range(40): t[i] = a[i] * 3
        for i in range(38):
            s = 0
            for k in range(3): s = s + t[i + k] * m[k]
            out[i] = s""")
    wired = (
        replace(b, interface=Interface("s_axilite")) if b.name == "m" else b for b in source.program.buffers
    )
    made = compile_kernel(replace(source, program=replace(source.program, buffers=tuple(wired))), "auto")
    assert gives_the_kernels_values(made.kernel, made.program)
    (read,) = analyse(made.program).readers["m"]
    assert read.elements.inverse().is_function() and made.program.buffer["m_copy"].banks == 3


def test_weights_that_are_an_argument_get_a_copy_with_banks():
    made = design(
        """
        w, a, out = ports([5, 4], [20], [20, 5]); s, = local([])
        for x in range(20):
            for f in range(5):
                s = 0
                for k in range(4): s = s + w[f, k]
                out[x, f] = s * a[x]""",
        "auto",
    )
    assert slowest_interval(made) == 1
    assert "local copies" in reason(made, "copy", True)
    assert all(port.banks == 1 for port in made.program.ports)


def test_circular_rows_get_a_bank_each_and_banks_along_them():
    rows = kernel("""
        a, out = ports([8, 9], [8, 6]); t, s = local([3, 9], [])
        for y in range(8):
            for x in range(9): t[y % 3, x] = a[y, x]
            if y >= 2:
                for x in range(6):
                    s = 0
                    for i in range(3):
                        for j in range(3): s = s + t[(y + i) % 3, x + j]
                    out[y, x] = s""").program
    banked = bank_arrays(rows, Model(rows, Target(), "latency"), [])
    assert banked.buffer["t"].banks == 6
    assert [loop.ii for loop in predict(default_directives(banked), Target()).loops if loop.ii] == [1, 1]
