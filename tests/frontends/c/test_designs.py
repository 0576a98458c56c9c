"""Designs of C kernels keep the prototype, are tested against the source, and can be read back."""

import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from hlsfuse.backends.cpp import emit_c, emit_cpp
from hlsfuse.backends.cpp.host import ap_headers
from hlsfuse.compiler import compile_kernel
from hlsfuse.flows import csim
from hlsfuse.hardware.parts import Target
from hlsfuse.ir.sizes import sample_sizes
from hlsfuse.schedule.reference import make_reference
from hlsfuse.workflows.config import load_study
from tests.frontends.c.host import read
from tests.interpreter import random_inputs, run

CONFIGS = Path(__file__).parents[3] / "configs"
SMALL = {"HEIGHT": "9", "WIDTH": "10", "N": "5", "SAMPLES": "12"}
DECLARATIONS = """#include <stdint.h>
namespace dsp {
enum class Mode : char { plain, twice };
struct alignas(16) Point { int16_t x; float weight[2]; };
Point shift(const Point *in, Point (&out)[3], int w, long long *rows, Mode &mode, char &sign, Point by);
}
"""
SHIFT = """dsp::Point dsp::shift(const Point *in, Point (&out)[3], int w, long long *rows, Mode &mode,
        char &sign, Point by) {
    for (int i = 0; i < 3; i++) { out[i] = in[i]; out[i].x += mode == Mode::twice ? by.x : sign; }
    for (int y = 0; y < 2; y++) for (int x = 0; x < w; x++) rows[y * w + x] = out[y].x + x;
    mode = Mode::twice; sign = -sign; by.weight[1] *= 2;
    return by;
}
"""
CALLER = """int main() {
    dsp::Point in[3] = {{1}, {2}, {3}}, out[3]; long long rows[6]; dsp::Mode mode = dsp::Mode::plain;
    char sign = 10;
    dsp::Point back = dsp::shift(in, out, 3, rows, mode, sign, {5, {1, 2}});
    return !(rows[4] == 13 && out[2].x == 13 && back.weight[1] == 4 && sign == -10 &&
    mode == dsp::Mode::twice);
}
"""


def simulate(design, folder):
    plan = csim.prepare(design, Target())
    for name, text in plan.files.items():
        (folder / name).write_text(text)
    for command in plan.commands[:-1]:
        subprocess.run([word.replace("-O1", "-O0") for word in command.arguments], cwd=folder, check=True)
    return subprocess.run(plan.commands[-1].arguments, cwd=folder, capture_output=True, text=True).stdout


def example(name):
    recipe = load_study(CONFIGS / f"{name}.yaml").base
    if recipe.kernel.suffix != ".mlir":
        recipe = replace(
            recipe, c=replace(recipe.c, defines=SMALL, shapes={"a": (3, 4)} if recipe.c.shapes else {})
        )
    return recipe.design()


def test_a_design_links_in_place_of_the_cpp_kernel(tmp_path):
    design = compile_kernel(read(tmp_path, DECLARATIONS + SHIFT, ".cpp", shapes={"rows": (2, 8)}))
    (tmp_path / "design.cpp").write_text(emit_cpp(design, "vitis"))
    (tmp_path / "caller.cpp").write_text(DECLARATIONS + CALLER)
    subprocess.run(
        ["c++", "-w", "-fsigned-char", "design.cpp", "caller.cpp", "-o", "run"], cwd=tmp_path, check=True
    )
    assert subprocess.run([tmp_path / "run"]).returncode == 0
    (folder := tmp_path / "simulation").mkdir()
    assert "PASS" in simulate(design, folder)


def test_plain_c_keeps_the_prototype_too(tmp_path):
    types = "typedef struct __attribute__((packed)) { char a; int b; } pair; enum side { LEFT, RIGHT };\n"
    head = "int pick(const pair *p, enum side s)"
    design = compile_kernel(read(tmp_path, f"{types}{head} {{ return s == LEFT ? p->a : p->b; }}"))
    (tmp_path / "design.c").write_text(emit_c(design))
    (tmp_path / "caller.c").write_text(
        f"{types}{head};\nint main() {{ pair p = {{4, 7}}; return pick(&p, RIGHT); }}"
    )
    subprocess.run(["cc", "-std=c99", "design.c", "caller.c", "-o", "run"], cwd=tmp_path, check=True)
    assert subprocess.run([tmp_path / "run"]).returncode == 7


def test_the_reference_is_the_users_own_source(tmp_path):
    """The frontend and the host compiler take different sides of this `#ifdef`, as after a fault."""
    text = """static void f(int a[4]) { for (int i = 0; i < 4; i++) a[i] += STEP; }
    void undefined(void); int main() { int a[4]; f(a); undefined(); }"""
    (folder := tmp_path / "simulation").mkdir()
    assert "PASS" in simulate(compile_kernel(read(tmp_path, text, defines={"STEP": "1"})), folder)
    text = "#ifdef __SYNTHESIS__\n#define STEP 1\n#else\n#define STEP 2\n#endif\n" + text
    assert "FAIL: 16 mismatches" in simulate(compile_kernel(read(tmp_path, text)), folder)


@pytest.mark.parametrize("name", ["sobel", "harris", "unsharp", "2mm", "atax", "fir", "compute_at", "matmul"])
def test_the_vitis_cpp_of_an_example_reads_back_with_the_same_values(tmp_path, name):
    design = example(name)
    shapes = {"a": (3, 4)} if name == "atax" else {}
    again, _ = make_reference(read(tmp_path, emit_cpp(design, "vitis"), ".cpp", shapes=shapes).program)
    inputs = random_inputs(design.kernel) | {size: [n] for size, n in sample_sizes(design.kernel).items()}
    renamed = dict(zip((port.name for port in again.ports), inputs.values(), strict=True))
    assert list(run(again, renamed).values()) == list(run(design.kernel, inputs).values())


@pytest.mark.skipif(not ap_headers(), reason="needs AMD's open headers")
def test_a_design_keeps_streams_state_and_sizes_that_vary(tmp_path):
    text = """#include <ap_axi_sdata.h>
    typedef ap_axiu<8, 1, 0, 0> Pixel;
    template <class T> struct Summary { T mean; ap_fixed<9, 7> low; };
    int frames = 2;
    void video(hls::stream<Pixel> &in, hls::stream<Pixel> &out, hls::stream<Summary<float>> &sums, int cols,
        hls::stream<ap_uint<8>> &pairs, ap_int<16> bias, hls::stream<short> &means) {
    #pragma HLS interface axis port=in
    #pragma HLS interface axis port=out
    #pragma HLS interface ap_ctrl_none port=return
        Pixel line[6];
        for (int y = 0; y < 3; y++) for (int x = 0; x < cols; x++) {
            Pixel p = in.read(), q = p;
            if (y) q.data = p.data - line[x].data + frames;
            line[x] = p;
            out << q;
        }
        sums.write({line[0].data / 4.0f, -frames++ / 4.0});
        pairs.read();
        for (int i = 0; i < 2; i++) { ap_uint<8> a = pairs.read(), b = pairs.read();
            means << (a - b) / 2 + bias; }
    }"""
    design = compile_kernel(read(tmp_path, text, ".cpp", ranges={"cols": (1, 6)}))
    assert design.program.control == "ap_ctrl_none" and design.program.local_bits <= 6 * 8
    (folder := tmp_path / "simulation").mkdir()
    assert "PASS" in simulate(design, folder)


def test_setting_every_bit_of_an_element_does_not_read_it(tmp_path):
    (tmp_path / "k.cpp").write_text(
        "#include <ap_fixed.h>\nvoid k(const ap_uint<8> in[2], ap_ufixed<8, 4> out[2]) {\n"
        "#pragma HLS interface axis port=out\n"
        "    for (int i = 0; i < 2; i++) out[i].range() = in[i];\n}\n"
    )
    design = load_study(tmp_path / "k.cpp").base.design()
    assert run(design.program, {"in": [0x21, 0xF3], "out": [7, 7]})["out"] == [0x21, 0xF3]
