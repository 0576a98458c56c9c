from hlsfuse.compiler import compile_kernel
from hlsfuse.frontends import read_kernel
from hlsfuse.hardware.parts import Target
from hlsfuse.hardware.predict import predict
from tests.random_kernels import gives_the_kernels_values


def test_two_pixels_in_a_beat_pass_a_clamped_filter_in_one_cycle(tmp_path):
    (tmp_path / "k.c").write_text("""
        void k(const unsigned short in[40], unsigned short out[40]) {
            #pragma HLS interface axis port=in
            #pragma HLS interface axis port=out
            unsigned char a[80], b[80];
            for (int x = 0; x < 40; x++) { int beat = in[x]; a[2 * x] = beat; a[2 * x + 1] = beat >> 8; }
            for (int x = 0; x < 80; x++) b[x] = a[x < 1 ? 0 : x - 1] - a[x > 78 ? 79 : x + 1];
            for (int x = 0; x < 40; x++) out[x] = b[2 * x] | b[2 * x + 1] << 8;
        }""")
    made = compile_kernel(read_kernel(tmp_path / "k.c"), "auto")
    assert gives_the_kernels_values(made.kernel, made.program)
    assert predict(made.program, Target()).cycles_min < 50 and made.program.local_bits <= 6 * 8
