from dataclasses import replace

import pytest

from hlsfuse.compiler import compile_kernel
from hlsfuse.explanation import buffer_changes
from hlsfuse.hardware.parts import Target
from hlsfuse.hardware.predict import predict
from hlsfuse.ir.program import Role
from hlsfuse.ir.sizes import sample_sizes
from hlsfuse.ir.traversal import loads
from tests.notation import design, kernel, local_elements, nests, reason
from tests.random_kernels import gives_the_kernels_values

H, W = 8, 40
TAPS = {
    "cropped": ("range(6)", "range(38)", "y + p", "x + q"),
    "clamped": ("range(8)", "range(40)", "min(max(y + p - 1, 0), 7)", "min(max(x + q - 1, 0), 39)"),
    "mirrored": (
        "range(8)",
        "range(40)",
        "min(max(y + p - 1, 1 - y - p), 15 - y - p)",
        "min(max(x + q - 1, 1 - x - q), 79 - x - q)",
    ),
}


def blur(border, source):
    rows, columns, row, column = TAPS[border]
    first = "for y in range(8):\n            for x in range(40): t[y, x] = a[y, x] * 3" * (source == "t")
    return f"""
        a, out = ports([8, 40], [8, 40]); t, s = local([8, 40], [])
        {first}
        for y in {rows}:
            for x in {columns}:
                s = 0
                for p in range(3):
                    for q in range(3): s = s * 3 + {source}[{row}, {column}]
                out[y, x] = s"""


@pytest.mark.parametrize("source", ["t", "a"])
@pytest.mark.parametrize("border", TAPS)
def test_a_stencil_gets_two_rows_and_a_window_and_runs_at_a_pixel_a_cycle(border, source):
    fused = design(blur(border, source), "auto")
    assert nests(fused) == 1
    assert local_elements(fused) <= 2 * (W + 1) + 9
    assert predict(fused.program, Target()).cycles_max < (H + 1) * (W + 1) + 20


# Other ways to write a stencil, each with the rows that it must keep.
SPELLINGS = {
    "separable and clamped": (2, """
        a, out = ports([8, 40], [8, 40]); t, s = local([8, 40], [])
        for y in range(8):
            for x in range(40):
                s = 0
                for p in range(7): s = s + a[y, min(max(x + p - 3, 0), 39)]
                t[y, x] = s
        for y in range(8):
            for x in range(40):
                s = 0
                for p in range(5): s = s + t[min(max(y + p // 2 - 1, 0), 7), x]
                out[y, x] = s"""),
    "guarded taps": (2, """
        a, out = ports([8, 40], [8, 40]); s = local([])
        for y in range(8):
            for x in range(40):
                s = 0
                for p in range(-1, 2):
                    for q in range(-1, 2):
                        if y + p >= 0 and y + p < 8 and x + q >= 0 and x + q < 40: s = s + a[y + p, x + q]
                out[y, x] = s"""),
    "clipped bounds": (2, """
        a, out = ports([8, 40], [8, 40]); s = local([])
        for y in range(8):
            for x in range(40):
                s = 0
                for p in range(max(y - 1, 0), min(y + 2, 8)):
                    for q in range(max(x - 1, 0), min(x + 2, 40)): s = s + a[p, q]
                out[y, x] = s"""),
    "flattened array": (2, """
        a, out = ports([320], [320])
        for y in range(1, 7):
            for x in range(1, 39):
                out[40 * y + x] = a[40 * y + x - 40] + a[40 * y + x + 40] - a[40 * y + x - 1]"""),
    "flattened loop": (2, """
        a, out = ports([320], [320])
        for k in range(40, 280): out[k] = a[k - 40] + a[k + 40] - a[k - 1] - a[k + 1]"""),
    "copied back in place": (3, """
        a, unused = ports([8, 40], [1]); t = local([8, 40])
        for y in range(1, 7):
            for x in range(1, 39): t[y, x] = a[y - 1, x] + a[y + 1, x] - a[y, x - 1] - a[y, x + 1]
        for y in range(1, 7):
            for x in range(1, 39): a[y, x] = t[y, x]"""),
    "sizes as arguments": (2, """
        a, out, h, w = ports([8, 40], [8, 40], None, None); t = local([8, 40])
        for y in range(h):
            for x in range(1, w - 1): t[y, x] = a[y, x - 1] + a[y, x] - a[y, x + 1]
        for y in range(1, h - 1):
            for x in range(1, w - 1): out[y, x] = t[y - 1, x] + t[y, x] - t[y + 1, x]"""),
}  # fmt: skip


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_stencil_runs_at_a_pixel_a_cycle_however_it_is_written(spelling):
    rows, text = SPELLINGS[spelling]
    fused = design(text, "auto")
    assert nests(fused) == 1
    assert local_elements(fused) <= rows * (W + 3) + 16
    assert predict(fused.program, Target(), sample_sizes(fused.kernel)).cycles_max < (H + 1) * (W + 3) + 20


def test_max_adds_no_buffer_for_an_argument():
    assert local_elements(design(blur("cropped", "a"))) == 0


def test_a_value_that_waits_for_a_longer_path_is_delayed_by_that_many_rows():
    fused = design("""
        a, out = ports([20, 40], [16, 40]); t, u = local([20, 40], [18, 40])
        for y in range(20):
            for x in range(40): t[y, x] = a[y, x] * 3
        for y in range(18):
            for x in range(40): u[y, x] = t[y, x] - t[y + 2, x]
        for y in range(16):
            for x in range(40): out[y, x] = u[y, x] - u[y + 2, x] + t[y + 1, x]""")
    assert local_elements(fused) == (3 + 2) * W + 4 + 3


def test_a_producer_that_writes_several_elements_at_once_keeps_them_all():
    fused = design("""
        a, out = ports([6], [6, 4]); t = local([24])
        for i in range(6):
            t[4 * i] = a[i]; t[4 * i + 1] = a[i] + 1; t[4 * i + 2] = a[i] + 2; t[4 * i + 3] = a[i] + 3
        for i in range(6):
            for j in range(4): out[i, j] = t[4 * i + 3 - j]""")
    assert (nests(fused), local_elements(fused)) == (1, 4)


def test_a_long_delay_is_a_circular_buffer():
    fused = design("""
        a, out = ports([200], [150]); t = local([200])
        for i in range(200): t[i] = a[i] * 3
        for i in range(150): out[i] = t[i + 50] - t[i]""")
    assert local_elements(fused) == 51


def test_arrays_whose_lives_do_not_overlap_share_a_memory():
    apart = design("""
        a, out = ports([32], [32]); s, t, u = local([32], [32], [32])
        for i in range(32): s[i] = a[i] * 3
        for i in range(32): t[i] = s[i] + s[31] + s[0]
        for i in range(32): u[i] = t[i] + t[31] + t[0]
        for i in range(32): out[i] = u[i] + u[31] + u[0]""")
    assert local_elements(apart) == 64
    assert "one memory" in reason(apart, "share", True)


def test_siblings_load_a_shared_element_once():
    fused = design("""
        a, x, y = ports([9], [9], [7])
        for i in range(9): x[i] = a[i] * 3
        for i in range(7): y[i] = a[i] + 1""")
    assert [access.buffer for access in loads(fused.program.body)].count("a") == 1


def test_borders_that_are_filled_by_loops_of_their_own_slide_with_the_interior():
    fused = design("""
        a, out = ports([20, 40], [20, 40]); t = local([22, 42])
        for x in range(42): t[0, x] = 0; t[21, x] = 0
        for y in range(20):
            t[y + 1, 0] = 1
            for x in range(40): t[y + 1, x + 1] = a[y, x] * 3
            t[y + 1, 41] = a[y, 39]
        for y in range(20):
            for x in range(40): out[y, x] = t[y, x + 1] + t[y + 1, x] - t[y + 1, x + 2] + t[y + 2, x + 1]""")
    assert (nests(fused), local_elements(fused)) == (1, 2 * 42 + 9)


def test_a_stencil_that_feeds_a_pooling_stays_in_raster_order():
    text = """
        a, out = ports([20, 40], [9, 19]); t = local([18, 38])
        for y in range(18):
            for x in range(38): t[y, x] = a[y, x] * 3 + a[y + 1, x + 1] - a[y + 2, x + 2]
        for y in range(9):
            for x in range(19): out[y, x] = t[2 * y, 2 * x] + t[2 * y, 2 * x + 1] - t[2 * y + 1, 2 * x + 1]"""
    assert predict(design(text, "auto").program, Target()).cycles_max < 20 * W + 10


def test_each_buffer_is_listed_before_and_after():
    assert [
        (each["name"], each["bits_before"], each["after"])
        for each in buffer_changes(design(blur("cropped", "t")))
    ] == [("t", H * W * 32, "t_window i32[3, 3], t_lines i32[2, 40]")]


def test_stencils_inside_a_loop_over_time_run_at_a_pixel_a_cycle():
    text = """
        a, b = ports([20, 40], [20, 40])
        for step in range(3):
            for y in range(1, 19):
                for x in range(1, 39): b[y, x] = a[y - 1, x] + a[y, x - 1] - a[y, x + 1] + a[y + 1, x]
            for y in range(1, 19):
                for x in range(1, 39): a[y, x] = b[y - 1, x] + b[y, x - 1] - b[y, x + 1] + b[y + 1, x]"""
    assert predict(design(text, "auto").program, Target()).cycles_max < 3 * 2 * (20 * W + 10)


def test_a_table_whose_reads_are_all_shared_stays_declared():
    read = kernel("""
        x, y = ports([4], [4]); gain = local([4])
        for i in range(4): x[i] = x[i] * gain[i]
        for i in range(4): y[i] = y[i] + gain[i]""")
    *ports, gain = read.program.buffers
    table = replace(gain, role=Role.CONSTANT, contents=(2, 3, 5, 7))
    fused = compile_kernel(replace(read, program=replace(read.program, buffers=(*ports, table))), "max")
    assert gives_the_kernels_values(fused.kernel, fused.program)


@pytest.mark.parametrize(("kept", "most"), [("t[0, 0]", 2), ("t[y, 0]", 2), ("t[0, x]", 14)])
def test_elements_that_outlive_the_rest_are_kept_apart(kept, most):
    made = design(f"""
        a, out = ports([12, 12], [12, 11])
        t = local([12, 12])
        for y in range(12):
            for x in range(12):
                t[y, x] = a[y, x] * 3
        for y in range(12):
            for x in range(11):
                out[y, x] = t[y, x] + t[y, x + 1] - {kept}
    """)
    assert nests(made) == 1 and local_elements(made) <= most
