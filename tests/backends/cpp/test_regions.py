"""Tasks, outlined functions, state and bound operations, built and run."""

import re
from dataclasses import replace

import pytest

from hlsfuse.backends import bambu
from hlsfuse.backends.cpp import emit_cpp
from hlsfuse.compiler import compile_kernel
from hlsfuse.errors import Refusal
from hlsfuse.flows.flow import find_flow
from hlsfuse.frontends import read_kernel
from hlsfuse.hardware.parts import Target
from hlsfuse.ir.steps import BindOp, Dataflow, Outline, Partition, Unroll
from tests.backends.execution import run_bench, run_c, run_mlir, shell
from tests.interpreter import random_inputs, run
from tests.notation import kernel

QUICK = ["-O0"]
TASKS = """
static const short taps[3] = {1, -2, 5};
struct Gains { int low, high; };
int calls = 7;

int top(const int a[8][8], int *out, struct Gains gains, int n) {
    static int history[8] = {1, 2, 3};
    int b[8][8], c[8][8], d[8][8], total = 0, last = 0;
    make: for (int y = 0; y < 8; y++)
        for (int x = 0; x < 8; x++) b[y][x] = (a[y][x] & 255) * taps[x % 3] + (gains.low & 15);
    turn: for (int y = 0; y < 8; y++)
        for (int x = 0; x < 8; x++) { c[y][x] = b[x][y] + taps[y % 3]; total += b[x][y]; }
    mix: for (int y = 0; y < 8; y++)
        for (int x = 0; x < 8; x++) { d[y][x] = c[y][x] + b[y][x] + history[x]; history[x] = c[y][x]; }
    give: for (int y = 0; y < 8; y++)
        for (int x = 0; x < n; x++) last = out[y * n + x] = d[y][x] + total + (gains.high & 3) + calls;
    calls++;
    return last;
}
"""


def from_c(folder, text, *steps, **options):
    (folder / "top.c").write_text(text)
    return compile_kernel(read_kernel(folder / "top.c", "top"), "none", steps, **options)


def passes(design, folder, **options):
    done = run_bench(design, folder, options=QUICK, **options)
    assert "WARNING" not in done.stdout
    return done.returncode == 0 and done.stdout.splitlines()[-1].startswith("PASS")


def test_tasks_with_state_tables_a_struct_and_a_result_pass_their_bench(tmp_path):
    steps = Unroll("mix.x", 2), Partition("d", "cyclic", 2, 2), Dataflow()
    design = from_c(tmp_path, TASKS, *steps)
    assert passes(design, tmp_path)
    source = (tmp_path / "kernel.cpp").read_text()
    assert re.search(r"^int32_t calls = 7;$", source, re.M)
    assert "hls::stream<int32_t> d_channel[2];" in source and "type=pipo depth=2" in source
    # AMD's canonical form: after the pragma come only declarations and calls.
    region = source.partition("#pragma HLS dataflow")[2].partition("\n}")[0]
    statements = re.sub(r"#pragma.*", "", region).split(";")[:-1]
    assert all(
        re.fullmatch(r"\s*(\w+_task\([\w\s,]*\)|[\w:<>]+ \w+[\[\]\d]*(\(\"\w+\"\))?)", s) for s in statements
    )
    assert "stream variable=b off depth=2" in emit_cpp(design, "vivado")
    assert "dataflow" in {decision.action for decision in bambu.unhonoured(design)}


def test_the_bench_catches_state_that_is_lost_between_calls(tmp_path):
    text = """void top(const int a[4], int out[4]) {
        static int seen[4] = {3, 1};
        for (int i = 0; i < 4; i++) out[i] = seen[a[i]]++;
    }"""
    design = from_c(tmp_path, text)
    assert passes(design, tmp_path)
    assert not passes(
        design, tmp_path, edit=lambda source: source.replace("static int32_t seen", "int32_t seen")
    )


LOOPED = """
    a, out, total = ports([3, 12], [3, 12], [1])
    b, s = local([12], [])
    s = 0
    for n in range(3):
        for i in range(12):
            b[i] = a[n, (i + n) % 12] * 3
        for i in range(12):
            s = s + b[11 - i]
            out[n, i] = s + n
    total[0] = s
"""


def test_a_loop_of_tasks_is_a_function_of_its_own(tmp_path):
    assert passes(compile_kernel(kernel(LOOPED), "none", dataflow=True), tmp_path)
    source = (tmp_path / "kernel.cpp").read_text()
    assert re.search(r"inline off\n +\w+: for \(int n = 0; n < 3; n\+\+\) {\n +#pragma HLS dataflow", source)


@pytest.mark.parametrize("runner", [run_c, run_mlir])
def test_an_outlined_stage_takes_counters_and_gives_back_scalars(runner, tmp_path):
    source = kernel(LOOPED)
    buffers = tuple(
        replace(b, role=b.role.STATE, contents=(5,)) if b.name == "s" else b for b in source.program.buffers
    )
    for program in (source.program, replace(source.program, buffers=buffers, body=source.program.body[1:])):
        design = compile_kernel(replace(source, program=program), "none", [Outline(("out_2",), "part")])
        inputs = random_inputs(design.kernel)
        wanted = run(design.kernel, inputs)
        assert runner(design, inputs, tmp_path).items() <= wanted.items()
        assert re.search(r"(static void |private @)part\(", next(tmp_path.glob("kernel.[cm]*")).read_text())


BOUND = """void top(const float a[8], const short k[8], float out[8], int squares[8]) {
    for (int i = 0; i < 8; i++) out[i] = a[i] > 0 ? a[i] * 3 + 1 : a[i] / 7;
    for (int i = 0; i < 8; i++) squares[i] = k[i] * k[i] + 1;
}"""


def test_a_binding_reaches_only_its_operation_in_its_stage(tmp_path):
    design = from_c(tmp_path, BOUND, BindOp("add", "out", "fabric", 5), BindOp("mul", None, "dsp"))
    assert passes(design, tmp_path)
    assert sorted(re.findall(r"bind_op variable=result (.*)", emit_cpp(design, "vitis"))) == [
        "op=fadd impl=fabric latency=5",
        "op=fmul impl=maxdsp",
        "op=mul impl=dsp",
    ]
    assert "resource variable=result core=FAddSub_nodsp latency=5" in emit_cpp(design, "vivado")


def test_a_binding_that_amds_tools_lack_is_refused_for_them_alone(tmp_path):
    design, cause = from_c(tmp_path, BOUND, BindOp("div", None, "dsp")), "can't bind div of f32 to dsp"
    with pytest.raises(Refusal, match=cause):
        emit_cpp(design, "vitis")
    with pytest.raises(Refusal, match=cause):
        find_flow("vivado").prepare(design, Target())
    assert find_flow("open").prepare(design, Target()).commands and passes(design, tmp_path)
    with pytest.raises(AssertionError, match=cause):
        shell("c++", "-E", "-D__SYNTHESIS__", tmp_path / "kernel.cpp", "-o", tmp_path / "out")
