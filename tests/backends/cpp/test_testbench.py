"""The test bench passes right designs, fails wrong ones, and finds data that the kernel can take."""

import re
from dataclasses import replace

import pytest

from hlsfuse.backends.cpp import host_flags
from hlsfuse.errors import InputError
from hlsfuse.frontends import read_kernel
from hlsfuse.ir.affine import constraint
from hlsfuse.ir.program import Const, Role, Select, While
from hlsfuse.ir.steps import Design
from hlsfuse.ir.types import BF16, BOOL, F16, F32, F64, I32, I64, IntType
from tests.backends.execution import OPTIMISED, run_bench
from tests.backends.programs import HERE, array, at, i, j, local, loop, n, op, program, put, unchanged


def pointwise(type, formula):
    source, result = array("a", type, 8, 50), array("b", type, 8, 50)
    return program(
        [source, result], loop("i", 0, 8, loop("j", 0, 50, put(at(result, i, j), formula(at(source, i, j)))))
    )


def bench(type, right, wrong, folder):
    return run_bench(Design(pointwise(type, right), pointwise(type, wrong)), folder, options=[])


def test_ports_of_every_type_and_role_pass(tmp_path):
    types = [BOOL, IntType(8, False), I64, IntType(1), IntType(12), IntType(100, False), F16, BF16, F32, F64]
    buffers, body = [], []
    for type in types:
        a, b = array(f"a_{type}", type, 9), array(f"b_{type}", type, role=Role.VALUE)
        c, d = array(f"c_{type}", type, 12, role=Role.RESULT), array(f"d_{type}", type)
        buffers += [a, b, c, d]
        body += [put(at(c, i), op("mul", at(a, i), at(b))), put(at(d), op("add", at(d), at(a, i)))]
    done = run_bench(unchanged(program(buffers, loop("i", 0, 9, *body))), tmp_path, "7")
    assert (done.returncode, done.stdout) == (0, "PASS: 7 calls\n")


def test_a_mismatch_is_named_by_its_element(tmp_path):
    kernel = pointwise(I32, lambda x: x)
    design = replace(kernel, body=(*kernel.body, put(at(kernel.buffers[1], 3, 41), Const(1234, I32))))
    done = run_bench(Design(kernel, design), tmp_path, "2")
    assert done.returncode == 1
    assert re.fullmatch(
        r"(call \d: b\[3\]\[41\] is 1234, expected -?\d+\n){2}FAIL: 2 mismatches in 2 calls\n", done.stdout
    )


FAULTS = {
    "the sign": (I32, lambda x: op("abs", x), lambda x: x),
    "the high bits": (I64, lambda x: x, lambda x: op("convert", op("convert", x, to=I32), to=I64)),
    "a tie": (F32, lambda x: op("round", x), lambda x: op("roundeven", x)),
    "the sign of zero": (F32, lambda x: x, lambda x: op("add", x, Const(0, F32))),
    "the last bit": (
        F64,
        lambda x: op("div", x, Const.of(3, F64)),
        lambda x: op("mul", x, Const.of(1 / 3, F64)),
    ),
    "a function": (F32, lambda x: op("log", x), lambda x: op("mul", op("log", x), Const.of(1.001, F32))),
    "an infinity": (F32, lambda x: op("div", op("exp", x), Const(0, F32)), lambda x: op("exp", x)),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_data_exposes_a_fault_in(fault, tmp_path):
    done = bench(*FAULTS[fault], tmp_path)
    assert done.returncode == 1
    assert done.stdout.splitlines()[-1].startswith("FAIL")


def test_a_library_function_may_differ_in_its_last_bits(tmp_path):
    done = bench(
        F32, lambda x: op("tanh", x), lambda x: op("mul", op("tanh", x), Const.of(1 + 2**-21, F32)), tmp_path
    )
    assert done.returncode == 0


def test_data_that_is_used_as_an_index_stays_in_bounds(tmp_path):
    table, picks, result = array("table", F32, 40), array("picks", I32, 30), array("result", F32, 30)
    index = op("sub", op("mul", at(picks, i), Const(3, I32)), Const(2, I32))
    kernel = program([table, picks, result], loop("i", 0, 30, put(at(result, i), at(table, index))))
    assert run_bench(unchanged(kernel), tmp_path).stdout == "PASS: 4 calls\n"
    assert (
        run_bench(
            unchanged(kernel), tmp_path, edit=lambda text: text.replace("picks[i]", "picks[0]")
        ).returncode
        == 1
    )


def test_data_that_bounds_a_loop_lets_it_end(tmp_path):
    start, steps, x = array("start", I32, 20), array("steps", I32, 20), local("x", I32)
    one, two = Const(1, I32), Const(2, I32)
    odd = op("convert", at(x), to=BOOL)
    collatz = Select(odd, op("add", op("mul", at(x), Const(3, I32)), one), op("div", at(x), two), I32)
    walk = While(
        op("ne", at(x), one), (put(at(x), collatz), put(at(steps, i), op("add", at(steps, i), one))), HERE
    )
    kernel = program([start, steps, x], loop("i", 0, 20, put(at(x), at(start, i)), walk))
    assert run_bench(unchanged(kernel), tmp_path).stdout == "PASS: 4 calls\n"


def test_a_kernel_that_no_data_keeps_in_bounds_fails(tmp_path):
    a = array("a", I32, 4)
    kernel = program([a], put(at(a, op("or", at(a, 0), Const(8, I32))), Const(0, I32)))
    done = run_bench(unchanged(kernel), tmp_path, options=[])
    assert done.returncode == 1
    assert done.stdout.startswith("FAIL: found no test data")


def test_a_size_parameter_reaches_the_end_of_its_array(tmp_path):
    a, size = array("a", I32, 50), array("n", I64, role=Role.VALUE)
    kernel = program(
        [a, size], loop("i", 0, n, put(at(a, i), Const(77777, I32))), assumed=constraint(-n + 50)
    )
    assert run_bench(unchanged(kernel), tmp_path).returncode == 0
    short = replace(kernel, body=(loop("i", 0, 49, *kernel.body[0].body),))
    assert "a[49]" in run_bench(Design(kernel, short), tmp_path, options=[]).stdout


def test_video_frames_do_not_overflow_the_stack(tmp_path):
    frames = [array("a", F64, 1080, 1920), local("t", F64, 1080, 1920), array("b", F64, 1080, 1920)]
    stages = [
        loop("i", 0, 1080, loop("j", 0, 1920, put(at(target, i, j), op("neg", at(source, -i + 1079, j)))))
        for source, target in (frames[:2], frames[1:])
    ]
    assert run_bench(unchanged(program(frames, *stages)), tmp_path, "1", options=OPTIMISED).returncode == 0


def test_a_fault_late_in_a_factorisation_is_not_hidden_by_nan(tmp_path):
    def cholesky(last):
        (tmp_path / "k.c").write_text(f"""#include <math.h>
        void k(float a[24][24]) {{ for (int j = 0; j < 24; j++) {{
            for (int i = j; i < 24; i++) for (int k = 0; k < j; k++) a[i][j] -= a[i][k] * a[j][k];
            a[j][j] = sqrtf(a[j][j]);
            for (int i = j + 1; i < 24; i++) a[i][j] /= a[j][j]; }}
            a[23][23] += {last}; }}""")
        return read_kernel(tmp_path / "k.c").program

    done = run_bench(Design(cholesky(1), cholesky(2)), tmp_path, options=[])
    assert done.returncode == 1 and "call 3: a[23][23]" in done.stdout


def test_a_kernel_without_ports_passes(tmp_path):
    assert run_bench(unchanged(program([])), tmp_path, options=[]).returncode == 0


def test_the_users_install_comes_before_the_open_headers(tmp_path, monkeypatch):
    (tmp_path / "include").mkdir()
    (tmp_path / "include" / "ap_int.h").touch()
    monkeypatch.setenv("XILINX_HLS", str(tmp_path))
    assert host_flags(pointwise(IntType(12), lambda x: x))[-1] == str(tmp_path / "include")
    assert host_flags(pointwise(I32, lambda x: x)) == ["-ffp-contract=off"]


def test_missing_ap_headers_say_how_to_get_them(monkeypatch):
    for name in ("XILINX_HLS", "XILINX_VITIS", "XILINX_VIVADO"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("hlsfuse.backends.cpp.host.find_spec", lambda name: None)
    with pytest.raises(
        InputError, match=r"(?s)by_hand.mlir:1: .*needs ap_int.h.*pip install 'hlsfuse\[ap\]'"
    ):
        host_flags(pointwise(IntType(12), lambda x: x))
