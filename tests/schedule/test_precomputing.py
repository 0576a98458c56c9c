import subprocess

import pytest

from hlsfuse.backends import cpp
from hlsfuse.compiler import compile_kernel
from hlsfuse.frontends import read_kernel
from hlsfuse.ir.program import Role
from hlsfuse.ir.steps import Pipeline
from tests.interpreter import run

CURVE = "for (int i = 0; i < 8; i++) t[i] = 99 * pow(i / 7.0, 0.45) + 0.5;"
LOOK_UP = "for (int i = 0; i < 8; i++) o[i] = t[a[i] & 7];"
CASES = {
    "in each call": (f"int t[8]; {CURVE} {LOOK_UP}", True),
    "in the first call": (f"static int t[8], done; if (!done) {{ {CURVE} done = 1; }} {LOOK_UP}", True),
    "by a recurrence": (
        f"int t[8], s = 1; for (int i = 0; i < 8; i++) t[i] = s *= 3; {LOOK_UP} o[0] += s;",
        True,
    ),
    "anew in each call": (f"static int n; int t[8]; n++; {CURVE} t[3] = n; {LOOK_UP}", False),
    "from what a call left": (f"static int n; int t[8]; {CURVE} t[3] = n; n = 5; {LOOK_UP}", False),
    "from an argument": (f"int t[8]; {CURVE} t[3] = a[0]; {LOOK_UP}", False),
    "after a use": (f"int t[8]; {CURVE} int s = t[a[0] & 7]; t[3] = 1; {LOOK_UP} o[0] += s;", False),
}


def read(tmp_path, body):
    (tmp_path / "k.c").write_text(f"#include <math.h>\nvoid k(const int a[8], int o[8]) {{ {body} }}")
    return read_kernel(tmp_path / "k.c")


@pytest.mark.parametrize("name", CASES)
def test_a_table_is_worked_out_only_if_every_use_sees_the_same_constants(tmp_path, name):
    body, is_constant = CASES[name]
    source = read(tmp_path, body)
    made = compile_kernel(source, "none").program
    assert (made.buffer["t"].role is Role.CONSTANT) == is_constant
    inputs = {"a": [3, 7, 1, 0, 2, 6, 5, 4], "o": [0] * 8}
    for calls in 1, 3:
        assert run(made, inputs, calls)["o"] == run(source.program, inputs, calls)["o"]


def test_a_stage_that_a_step_names_stays(tmp_path):
    made = compile_kernel(read(tmp_path, CASES["in each call"][0]), "manual", [Pipeline("t.i", 2)])
    assert made.program.buffer["t"].role is Role.LOCAL


def test_the_bench_allows_a_table_the_last_bits_of_the_sources_own_library(tmp_path):
    (tmp_path / "k.c").write_text("""#include <math.h>
        void k(const unsigned char a[64], float o[64]) { float t[64], u[64];
            for (int i = 0; i < 64; i++) t[i] = tanhf(i * 0.05f);
            for (int i = 0; i < 64; i++) u[i] = t[63 - i];
            for (int i = 0; i < 64; i++) o[i] = u[a[i] & 63]; }""")
    design = compile_kernel(read_kernel(tmp_path / "k.c"), "none")
    assert design.program.buffer["u"].role is Role.CONSTANT
    own = cpp.original(design.kernel, ["c++"])
    for name, text in (cpp.project_files(design, "vitis") | own.files).items():
        (tmp_path / name).write_text(text)
    build = ["c++", "kernel.cpp", "testbench.cpp", *own.flags, "-o", "bench"]
    for command in *own.commands.values(), build, ["./bench"]:
        subprocess.run(command, cwd=tmp_path, check=True)
