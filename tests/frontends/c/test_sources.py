"""Files, macros, the choice of the top function, and pragmas."""

import pytest

from hlsfuse.frontends import COptions, kernel_files, read_kernel
from hlsfuse.ir.program import Banking, Directives, Interface, Loop
from hlsfuse.ir.traversal import statements
from hlsfuse.workflows.config import load_study
from tests.frontends.c.host import read
from tests.interpreter import run

SCALE = (
    "void scale(int a[N]) {\n  // café\n  for (int i = 0; i < N; i++) {\n#pragma HLS unroll"
    " factor=2\n a[i] *= 3; } }\n"
)
BENCH = """#include <stdio.h>
#include <time.h>
static void show(int a[4]) { printf("%d", a[0]); }
int main() { int a[4]; time_t now = time(0); FILE *f = fopen("x", "r"); top(a); show(a); }"""


def loops(kernel):
    return [s for s in statements(kernel.program.body) if isinstance(s, Loop)]


@pytest.mark.parametrize(
    "text",
    [
        "static void part(int a[4]) { a[0] = 1; }\nvoid top(int a[4]) { part(a); }",
        "static void top(int a[4]) { a[0] = 1; }\n" + BENCH,
        "void fill(int a[4]) { a[1] = 2; }\nstatic void top(int a[4]) {\n#pragma scop\na[0] ="
        " 1;\n#pragma endscop\n}",
        "void other(int a[4]) {}\nvoid top(int a[4]) {\n#pragma HLS interface bram port=a\n}",
    ],
)
def test_the_top_function_is_found_and_the_rest_left_alone(tmp_path, text):
    assert read(tmp_path, text).program.name == "top"


def test_a_kernel_may_span_files_and_headers(tmp_path):
    (tmp_path / "include").mkdir()
    files = {
        "top.cpp": '#include <parts.h>\nextern "C" void top(int a[N]) { scale(a); a[0] += bias[1]; }',
        "parts.c": "const int bias[2] = {5, 7};\n" + SCALE,
        "include/parts.h": 'extern "C" { void scale(int *); extern const int bias[2]; }',
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    options = COptions((tmp_path / "parts.c",), {"N": "1 + 2"}, (tmp_path / "include",))
    program = read_kernel(tmp_path / "top.cpp", options=options).program
    assert run(program, {"a": [1, 2, 3]}) == {"a": [10, 6, 9]}
    assert kernel_files(tmp_path / "top.cpp", options) == [tmp_path / name for name in files]


def test_files_share_the_statics_of_an_inline_function_and_not_those_of_a_static_one(tmp_path):
    counters = "template <int N> int shared() { static int n; return n += N; }\n"
    (tmp_path / "counters.h").write_text(counters + "static int own() { static int n; return ++n; }")
    (tmp_path / "more.cpp").write_text('#include "counters.h"\nint g() { return 10 * shared<1>() + own(); }')
    text = '#include "counters.h"\nint g(); void f(int a[3]) { a[0] = shared<1>() + own(); a[1] = g();'
    kernel = read(tmp_path, text + "a[2] = shared<5>(); }", ".cpp", "f", more_files=(tmp_path / "more.cpp",))
    assert run(kernel.program, {"a": [0, 0, 0]})["a"] == [2, 21, 5]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("latin-1"),
        lambda text: (
            text.replace("unroll ", "UNROLL /* two */ \\\n ").replace("=2", " = 2 // lanes").encode()
        ),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, save):
    (path := tmp_path / "a b.c").write_bytes(save(SCALE))
    kernel = read_kernel(path, options=COptions(defines={"N": "2"}))
    assert run(kernel.program, {"a": [1, 2]}) == {"a": [3, 6]}
    assert [loop.directives for loop in loops(kernel)] == [Directives(factor=2)]


def test_pragmas_become_directives(tmp_path):
    text = """
    #define LANES 2
    #define PRAGMA(text) _Pragma(#text)
    #define EXPANDED(text) PRAGMA(text)
    template <int II> void twice(int t[4][8]) {
    #pragma HLS inline
    #pragma HLS array_partition variable=t type=cyclic factor=LANES*2 dim=2
        for (int i = 0; i < 4; i++) {
    #pragma HLS PIPELINE II=II
            for (int j = 0; j < 8; j++)
    #pragma HLS unroll
                t[i][j] *= 2;
        }
    }
    void f(int *a, int n) {
    #pragma HLS interface mode=m_axi port=a bundle=gmem depth=32
    #pragma HLS interface s_axilite port=a
    #pragma HLS interface s_axilite port=n
        int t[4][8];
    #pragma HLS array_partition variable=t complete
    #pragma HLS bind_storage variable=t type=ram_2p impl=lutram
        for (int i = 0; i < 32; i++) { EXPANDED(HLS unroll factor=LANES) t[i / 8][i % 8] = a[i] + n; }
        twice<3>(t);
        for (int i = 0; i < 32; i++) {
    #if 0
    #pragma HLS unroll
    #endif
    #pragma HLS pipeline off
            a[i] = t[i / 8][i % 8];
        }
    }"""
    kernel = read(tmp_path, text, ".cpp")
    assert [loop.directives for loop in loops(kernel)] == [
        Directives(factor=2),
        Directives(pipeline=3),
        Directives(unroll=True),
        Directives(pipeline=0),
    ]
    a, n, t = (kernel.program.buffer[name] for name in "ant")
    assert (a.interface, n.interface) == (Interface("m_axi", "gmem", 32), Interface("s_axilite"))
    assert (t.partitioned, t.banked, t.storage) == ((0,), (Banking(1, "cyclic", 4),), "lutram")
    assert not kernel.notes


@pytest.mark.parametrize(
    ("pragma", "reason"),
    [
        ("stream variable=a depth=4", "between two tasks"),
        ("bind_op variable=a op=mul impl=dsp", "not computed by"),
        ("dependence variable=a inter false", "worked out exactly"),
        ("array_partition variable=b complete", "no variable b"),
        ("array_partition variable=a complete dim=2", "no such dimension"),
        ("unroll", "trip count varies"),
        ("latency max=4", "no such directive"),
    ],
)
def test_a_pragma_that_cannot_be_kept_is_reported(tmp_path, pragma, reason):
    text = f"void f(int n, int a[8]) {{ for (int i = 0; i < n; i++) {{\n#pragma HLS {pragma}\na[i] = 0; }} }}"
    (note,) = read(tmp_path, text).notes
    assert (note.action, note.taken) == ("pragma", False) and reason in note.reason


def test_a_config_gives_files_macros_folders_and_shapes(tmp_path):
    (tmp_path / "include").mkdir()
    (tmp_path / "include/gain.h").write_text("#define GAIN (BASE + 1)\nint gain(void);\n")
    (tmp_path / "gain.c").write_text('#include "gain.h"\nint gain(void) { return GAIN; }')
    (tmp_path / "top.c").write_text(
        "int gain(void);\nvoid top(int n, int *a) { while (n--) a[n] *= gain(); }"
    )
    config = "kernel: [top.c, gain.c]\ndefines: {BASE: 4}\n"
    config += "include_dirs: [include]\ninterfaces: {a: {shape: [2]}}"
    (tmp_path / "top.yaml").write_text(config)
    recipe = load_study(tmp_path / "top.yaml").base
    assert run(recipe.design().program, {"n": [2], "a": [1, 2]})["a"] == [5, 10]
    assert [file.name for file in recipe.files] == ["top.c", "gain.c", "gain.h"]
