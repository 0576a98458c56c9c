from hlsfuse.compiler import compile_kernel
from hlsfuse.frontends import read_kernel
from hlsfuse.fusion.short_loops import unroll_short_loops
from hlsfuse.hardware.parts import Target
from hlsfuse.hardware.predict import predict
from tests.random_kernels import gives_the_kernels_values


def per_pixel(tmp_path, body):
    (tmp_path / "k.c").write_text(f"""
        void k(const short a[40], short out[38]) {{
            short t[40];
            for (int x = 0; x < 40; x++) t[x] = a[x] >> 1;
            for (int x = 0; x < 38; x++) {{ short v[3]; {body} }}
        }}""")
    return read_kernel(tmp_path / "k.c")


def test_a_window_that_is_gathered_and_sorted_in_loops_takes_one_cycle(tmp_path):
    median = """
        for (int i = 0; i < 3; i++) v[i] = t[x + i];
        for (int i = 0; i < 2; i++) for (int j = 0; j < 2 - i; j++)
            if (v[j] > v[j + 1]) { short kept = v[j]; v[j] = v[j + 1]; v[j + 1] = kept; }
        out[x] = v[1];"""
    made = compile_kernel(per_pixel(tmp_path, median), "auto")
    assert gives_the_kernels_values(made.kernel, made.program)
    assert [loop.ii for loop in predict(made.program, Target()).loops] == [1]
    assert made.program.local_bits <= 6 * 16


def test_short_loops_stay_beside_a_long_one_or_under_a_pragma(tmp_path):
    gather = "for (int i = 0; i < 3; i++) {{ {} v[i] = t[x + i]; }} out[x] = v[0] * v[2];"
    assert unroll_short_loops(per_pixel(tmp_path, gather.format("")).program)
    assert not unroll_short_loops(per_pixel(tmp_path, gather.format('_Pragma("HLS pipeline")')).program)
    long = gather.format("") + "for (int j = 0; j < 40; j++) out[x] += a[j];"
    assert not unroll_short_loops(per_pixel(tmp_path, long).program)


def test_the_channels_of_a_long_sum_stay_a_loop(tmp_path):
    (tmp_path / "k.c").write_text("""
        void k(const short a[3][5][104], short out[100]) {
            for (int x = 0; x < 100; x++) for (int c = 0; c < 3; c++)
                for (int i = 0; i < 5; i++) for (int j = 0; j < 5; j++) out[x] += a[c][i][x + j];
        }""")
    assert not unroll_short_loops(read_kernel(tmp_path / "k.c").program)
