"""A whole project: the user's own test bench on every variant, and their own sources as the baseline."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from hlsfuse.backends.cpp import emit_cpp
from hlsfuse.errors import InputError
from hlsfuse.flows import csim, runner
from hlsfuse.flows.flow import Tool, find_flow
from hlsfuse.hardware.parts import Target
from hlsfuse.workflows.config import load_study
from hlsfuse.workflows.originals import prepare_original, read_original
from hlsfuse.workflows.running.batch import Batch
from hlsfuse.workflows.running.checks import check_batch
from hlsfuse.workflows.running.requests import Options
from tests.flows.outside import stand_ins

EXAMPLE = Path(__file__).parents[2] / "configs/kernels/edges"
COUNTER = {
    "top.c": """\
int total, gain = 1;
static int twice(int x) { return gain * x; }
int mean(int count) { return total / count; }
void top(const int *in, int *out, int n) {
    for (int i = 0; i < n; i++) total += out[i] = twice(in[i] & 255);
}
void once(const int *in, int *out) { top(in, out, 1); }
""",
    "bench.c": """\
#include <stdio.h>
extern int total, gain;
int mean(int);
void once(const int *, int *), top(const int *, int *, int);
int main(void) {
    int in[3] = {1, 2, 6}, out[3], wanted = 0;
    gain = 2;
    top(in, out, 3);
    once(in, out);
    fscanf(fopen("data/mean.txt", "r"), "%d", &wanted);
    return !(total == 20 && mean(4) == wanted && out[2] == 12);
}
""",
    "data/mean.txt": "5",
    "k.yaml": "kernel: top.c\ntop: top\nparams: {n: {min: 1, max: 64}}\n"
    "testbench: {files: [bench.c], data: [data/mean.txt]}\n",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stand_ins.hide_real_tools(monkeypatch)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)


def hlsfuse(*arguments, status=0):
    command = [Path(sys.executable).with_name("hlsfuse"), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stdout + done.stderr


def run(flow, plan):
    return runner.run(flow, plan, Path("run").absolute())


def on_the_host():
    return run(csim, csim.prepare(load_study(Path("k.yaml")).base.design(), Target()))


@stand_ins.needs_tclsh
def test_the_example_goes_from_its_script_to_a_comparison_with_its_own_design():
    shutil.copytree(EXAMPLE, "edges")
    hlsfuse("init", "--from", "edges/run_hls.tcl")
    path, config = (
        stand_ins.install(Path("bin").absolute(), "vitis_hls", "2023.2"),
        Path("configs/edges.yaml"),
    )
    text = config.read_text().replace("flow: open", "flow: [vitis, estimate]")
    config.write_text(text.replace("vitis: {", f"vitis: {{path: {path}, "))
    hlsfuse("run", config)
    rows = json.loads(Path("results/edges/compare.json").read_text())["rows"]
    assert [(row["flow"], row["variant"], row["proved"]) for row in rows] == [
        ("vitis", "original", False),
        *((flow, variant, True) for flow in ("vitis", "estimate") for variant in ("unfused", "fused")),
    ]
    assert all(row["testbench_passed"] and row["status"] == "ok" for row in rows)
    for variant in ("original", "unfused", "fused"):
        assert Path(f"results/edges/{variant}/vitis/run.log").read_text().count("PASS: 26 pixels") == 2
    mine = Path("results/edges/original/vitis")
    assert (mine / "user/src/edges.cpp").read_bytes() == (EXAMPLE / "src/edges.cpp").read_bytes()
    assert "Running: set_directive_pipeline smooth/columns -II 2" in (mine / "run.log").read_text()
    assert "config_compile" not in (mine / "run.log").read_text()

    sources = ["results/edges/fused/kernel.cpp", "edges/src/smooth.cpp", "edges/test/bench.cpp"]
    subprocess.run(["c++", "-Iedges/include", "-DWIDTH=24", "-DHEIGHT=12", *sources], check=True)
    subprocess.run([Path("a.out").absolute(), "60"], cwd="edges/test", check=True)


def test_the_bench_links_with_the_rest_of_the_file_and_its_failure_is_the_designs():
    write(COUNTER)
    assert on_the_host().error is None
    Path("design.cpp").write_text(emit_cpp(load_study(Path("k.yaml")).base.design(), "vitis"))
    subprocess.run(["c++", "design.cpp", "-xc", "bench.c"], check=True)
    subprocess.run(["./a.out"], check=True)

    before = Batch([Path("k.yaml")], {"flow": "estimate"}, Options(Path("results"))).key("k", "fused")
    write({"data/mean.txt": "6"})
    assert Batch([Path("k.yaml")], {"flow": "estimate"}, Options(Path("results"))).key("k", "fused") != before
    error = on_the_host().error
    assert (error, csim.bench_verdict(error)) == ("your test bench failed with status 1", False)


SIZED = {
    "top.cpp": "struct Pair { short a, b; };\nint top(const Pair *in, int *out, int n) {\n"
    "    for (int i = 0; i < n; i++) out[i] = in[i].a - in[i].b;\n    return n + 1;\n}\n",
    "bench.cpp": "struct Pair { short a, b; };\nint top(const Pair *, int *, int);\nint main() {\n"
    "    Pair in[2] = {{9, 2}, {1, 5}};\n    int out[3] = {0, 0, 77};\n"
    "    return !(top(in, out, 2) == 3 && out[0] == 7 && out[1] == -4 && out[2] == 77);\n}\n",
    "k.yaml": "kernel: top.cpp\nparams: {n: {min: 1, max: 32}}\ntestbench: bench.cpp\n",
}


def test_the_bench_drives_the_rtl():
    write(SIZED)
    plan = find_flow("open").prepare(load_study(Path("k.yaml")).base.design(), Target())
    needed = [c for c in plan.commands if c.purpose == "building the RTL model" or "your" in c.purpose]
    outcome = runner.execute(plan.model_copy(update={"commands": needed}), Path("run").absolute())
    assert outcome.error is None
    assert "call 1 took" in Path("run/run.log").read_text()


def test_the_bench_passes_arrays_to_a_design_with_streams():
    write(SIZED | {"k.yaml": SIZED["k.yaml"] + "interfaces: {out: axis}\n"})
    assert on_the_host().error is None
    plan = find_flow("vitis").prepare(load_study(Path("k.yaml")).base.design(), Target())
    assert "ran on the host alone, as out is a stream" in plan.known.warnings[0]


@stand_ins.needs_tclsh
def test_the_original_runs_though_its_top_function_cannot_be_analysed():
    source = "void top(int *a) {\n    again: if (++*a < 3) goto again;\n}\n"
    bench = "void top(int *);\nint main(void) { int a = 0; top(&a); return a != 3; }\n"
    config = "kernel: top.c\ntestbench: bench.c\nflow: vitis\ninterfaces: {a: s_axilite}\n"
    write({"top.c": source, "bench.c": bench, "k.yaml": config})
    check_batch(Batch([Path("k.yaml")], {}, Options(Path("results"))))
    variants = load_study(Path("k.yaml")).variants
    with pytest.raises(InputError, match=r"top.c:2: `goto` is not supported"):
        variants["fused"].design()
    tool = Tool(path=stand_ins.install(Path("bin").absolute(), "vitis_hls", "2023.2"))
    original = read_original(recipe := variants["original"])
    report = run(find_flow("vitis", tool), prepare_original(original, recipe, "vitis", tool))
    assert (report.error, report.cosim_passed) == (None, True)
    assert "set_directive_interface top a -mode s_axilite" in Path("run/run.log").read_text()
    with pytest.raises(InputError, match="the open flow cannot build your own sources"):
        prepare_original(original, recipe, "open", Tool())


def test_bambu_gets_the_original_with_the_generated_bench():
    write(
        {
            "top.c": "void top(int a[4]) { for (int i = 0; i < 4; i++) a[i] &= 5; }",
            "k.yaml": "kernel: top.c\nflow: bambu",
        }
    )
    recipe = load_study(Path("k.yaml")).variants["original"]
    plan = prepare_original(read_original(recipe), recipe, "bambu", Tool())
    runner.execute(plan.model_copy(update={"commands": ()}), Path("run"))
    assert "original0.cpp --top-fname=top" in plan.files["run.sh"]
    subprocess.run(["c++", "original0.cpp", "testbench.cpp"], cwd="run", check=True)
    assert b"PASS" in subprocess.run(["run/a.out"], capture_output=True, check=True).stdout
