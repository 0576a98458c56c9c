"""The Vitis HLS and Vivado HLS flows, with their Tcl run by a real tclsh against the stand-in."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from hlsfuse.backends.cpp.host import ap_headers
from hlsfuse.flows.flow import Tool, find_flow
from hlsfuse.flows.outside.launcher import MissingTool, find_outside
from hlsfuse.flows.reports import read_reports
from hlsfuse.hardware.parts import Target
from hlsfuse.workflows.recipe import Recipe
from tests.flows.outside import stand_ins
from tests.flows.outside.stand_ins import KERNEL, ODD_NAME, are_gone, install, needs_tclsh, run_flow

pytestmark = needs_tclsh


@pytest.fixture(scope="module")
def design(tmp_path_factory):
    return stand_ins.design(tmp_path_factory.mktemp("kernel"))


@pytest.fixture(autouse=True)
def machine(monkeypatch, tmp_path):
    stand_ins.hide_real_tools(monkeypatch)
    monkeypatch.setenv("STAND_IN_CALLS", str(tmp_path / "calls"))


@pytest.fixture
def vitis(design, tmp_path, monkeypatch):
    """Runs the flow with a fault. Any fault, even an unknown one, spares the stand-in its C++ build."""

    def run(fault="none", **keys):
        monkeypatch.setenv("STAND_IN_FAULT", fault)
        path = install(tmp_path / "bin", "vitis_hls", "2023.2")
        return run_flow("vitis", design, tmp_path / "run", path=path, **keys)

    return run


@pytest.mark.parametrize(
    ("flow", "program", "release", "partitioning", "lacks"),
    [
        ("vivado", "vivado_hls", "2019.2", "-auto_partition_threshold 0", 0),
        ("vitis", "vitis_hls", "2020.2", "-auto_partition_threshold 0", 1),
        ("vitis", "vitis_hls", "2023.2", "-complete_threshold 0", 0),
        ("vitis", "vitis-run", "2025.1", "-throughput_driven off", 0),
    ],
)
def test_each_generation_takes_the_script_from_a_path_of_odd_characters(
    design, tmp_path, flow, program, release, partitioning, lacks
):
    folder = tmp_path / ODD_NAME
    (setup := tmp_path / f"{ODD_NAME}.sh").write_text("cd /; echo the set-up ran")
    keys = {"path": install(folder / "bin", program, release), "setup": str(setup)}
    report, _ = run_flow(flow, design, folder / "run", until="impl", **keys)
    assert (report.status, report.error, report.flow, report.top) == ("ok", None, flow, "twice")
    assert (
        report.tool
        == find_flow(flow, Tool(**keys)).tool_version()
        == f"{find_outside(flow).launcher.title} {release}"
    )
    assert (report.latency_max, report.sources["latency_max"]) == (1002, "C/RTL co-simulation")
    assert (report.lut, report.sources["lut"]) == (280, "Vivado 2019.2 place and route")
    assert (report.details["estimates"]["latency_max"], report.details["estimates"]["lut"]) == (200, 20)
    assert report.cosim_passed
    assert any(partitioning in setting for setting in report.details["settings"])
    assert "config_compile -pipeline_loops 0" in report.details["settings"]
    assert sum("this release lacks" in warning for warning in report.warnings) == lacks
    assert "the set-up ran" in Path(report.log).read_text()
    assert (folder / "run/project/solution1/impl/export.zip").exists()


@pytest.mark.parametrize(("flow", "program"), [("vitis", "vitis_hls"), ("vivado", "vivado_hls")])
def test_odd_widths_are_simulated_with_amds_headers(tmp_path, monkeypatch, flow, program):
    if not ap_headers():
        pytest.skip("the ap_int headers are not installed")
    monkeypatch.setenv("STAND_IN_HEADERS", str(ap_headers()))
    design = stand_ins.design(tmp_path, KERNEL.replace("i32", "i11"))
    path = install(tmp_path, program, "2020.1")
    report, _ = run_flow(flow, design, tmp_path / "run", path=path, until="csim")
    assert (report.error, report.csim_passed) == (None, True)


def test_wrong_cpp_fails_in_the_tools_own_simulation(vitis):
    report, _ = vitis(
        "", edit=lambda files: files | {"kernel.cpp": files["kernel.cpp"].replace(" * ", " - ")}
    )
    assert "'csim_design' failed" in report.error


@pytest.mark.parametrize(
    ("until", "cycles", "lut", "exported"),
    [
        ("csim", None, None, False),
        ("synth", 200, 20, False),
        (None, 1002, 20, False),
        ("export", 1002, 20, True),
    ],
)
def test_the_config_chooses_how_far_to_go(vitis, tmp_path, until, cycles, lut, exported):
    report, _ = vitis(until=until)
    assert (report.status, report.latency_max, report.lut) == ("ok", cycles, lut)
    assert (tmp_path / "run/project/solution1/impl").exists() == exported


def test_a_flattened_loop_maps_to_its_stage_and_line_and_its_missed_ii_has_a_cause(vitis, design):
    report, _ = vitis()
    [loop] = report.loops
    assert loop.stage == design.program.body[0].label
    assert loop.position == str(design.program.body[0].body[0].position)
    assert (loop.target_ii, loop.ii) == (1, 2)
    assert any(loop.position in warning and "memory ports" in warning for warning in report.warnings)


def test_the_users_tcl_and_uncertainty_reach_the_tool(vitis):
    report, _ = vitis(tcl="config_rtl -reset all\n", uncertainty_percent=10)
    log = Path(report.log).read_text()
    assert log.index("set_clock_uncertainty 10%") < log.index("config_rtl") < log.index("csim_design")
    assert "Unknown option '-nope'" in vitis(tcl="config_rtl -nope\n")[0].error


@pytest.mark.parametrize(
    ("fault", "cause", "passing", "cosim_passed"),
    [
        ("status", "failed with status 3", False, None),
        ("error", "failed: ERROR: [HLS 200-70] Synthesizability check failed", False, None),
        ("csim", "'csim_design' failed", False, None),
        ("cosim", "co-simulation finished: FAIL", False, False),
        ("quiet_cosim", "its report says Fail", False, False),
        ("silent", "left no synthesis report", False, None),
        ("no_cosim", "left no co-simulation report", False, None),
        ("cut", "the report is cut off", False, None),
        ("part", "is not installed.\n  fix: add the part's family", False, None),
        ("licence", "A valid license was not found", True, None),
        ("memory", "std::bad_alloc", True, None),
        ("kill", "killed by signal 9", True, None),
    ],
)
def test_each_failure_gives_its_cause_and_log_and_only_a_passing_one_is_retried(
    vitis, tmp_path, fault, cause, passing, cosim_passed
):
    assert vitis()[0].lut == 20
    report, outcome = vitis(fault, limits={"retries": 2, "backoff_s": 0.01})
    assert cause in report.error
    assert (report.status, report.lut, report.latency_max) == ("failed", None, None)
    assert report.cosim_passed is cosim_passed
    assert "Vitis HLS" in Path(report.log).read_text()
    assert (outcome.passing, len((tmp_path / "calls").read_text().split()) - 1) == (passing, 1 + 2 * passing)


def test_a_retry_waits_and_keeps_the_failed_attempts_log(vitis, tmp_path, monkeypatch):
    waits = []
    monkeypatch.setattr("hlsfuse.flows.runner.sleep", waits.append)
    report, outcome = vitis("once", limits={"retries": 2})
    assert (report.status, outcome.attempts, waits) == ("ok", 2, [5])
    assert "License check failed" in (tmp_path / "run/run.log.1").read_text()
    vitis("licence", limits={"retries": 3, "backoff_s": 1})
    assert waits[1:] == [1, 4, 16]


def test_a_time_out_is_not_retried_and_ends_even_a_child_that_left_the_group(vitis, tmp_path):
    report, outcome = vitis("hang", limits={"timeout_s": 3, "retries": 2})
    assert (report.error, outcome.attempts) == ("Vitis HLS was stopped at the time limit of 3 s", 1)
    assert are_gone(tmp_path / "calls.hung")


def test_a_result_folder_reruns_by_hand_elsewhere(vitis, tmp_path, monkeypatch):
    (setup := tmp_path / "setup.sh").touch()
    vitis(setup=str(setup))
    copy = shutil.move(tmp_path / "run", tmp_path / "another machine")
    shutil.rmtree(tmp_path / "bin")
    setup.unlink()
    install(tmp_path / "tools", "vitis-run", "2025.2")
    subprocess.run(
        ["bash", copy / "run.sh", "tools/vitis-run"], cwd=tmp_path, check=True, capture_output=True
    )
    assert (read_reports(copy).tool, read_reports(copy).latency_max) == ("Vitis HLS 2025.2", 1002)
    monkeypatch.setenv("STAND_IN_FAULT", "status")
    again = subprocess.run(["bash", "run.sh", tmp_path / "tools/vitis-run"], cwd=copy, capture_output=True)
    assert (again.returncode, read_reports(copy).latency_max) == (3, None)


def test_reports_among_the_users_test_data_are_not_taken_for_the_runs(vitis, design, tmp_path):
    report, _ = vitis()
    [own] = (tmp_path / "run").rglob("twice_csynth.xml")
    for folder in "user_data/old", "project/solution1/csim/build/old":
        (tmp_path / "run" / folder).mkdir(parents=True)
        (tmp_path / "run" / folder / own.name).write_text(own.read_text().replace(">20<", ">21<"))
    flow = find_flow("vitis")
    assert flow.parse(flow.prepare(design, Target()), tmp_path / "run").lut == report.lut == 20


def test_the_tool_is_taken_from_the_config_then_the_variables_then_the_path(tmp_path, monkeypatch):
    def found(**keys):
        return find_flow("vitis", Tool(**keys)).tool_version().split()[-1]

    with pytest.raises(MissingTool, match=r"PATH has no vitis_hls or vitis-run\n.*\$HLSFUSE_VITIS"):
        found()
    install(tmp_path / "a", "vitis-run", "2025.1")
    (tmp_path / "setup.sh").write_text(f"PATH=$PATH:{tmp_path}/a")
    assert found(setup=str(tmp_path / "setup.sh")) == "2025.1"
    monkeypatch.setenv("PATH", str(tmp_path / "a"), prepend=os.pathsep)
    assert found() == "2025.1"
    install(tmp_path / "b/bin", "vitis_hls", "2022.2")
    monkeypatch.setenv("XILINX_HLS", str(tmp_path / "b"))
    assert found() == "2022.2"
    monkeypatch.setenv("HLSFUSE_VITIS", install(tmp_path / "c", "vitis_hls", "2021.1"))
    assert found() == "2021.1"
    assert found(path=str(tmp_path / "b")) == "2022.2"
    with pytest.raises(MissingTool, match="not found at /no/vitis_hls"):
        found(path="/no/vitis_hls")
    with pytest.raises(MissingTool, match="there is no set-up script /no/setup"):
        found(setup="/no/setup")


def test_a_top_function_in_a_namespace_is_co_simulated_under_its_plain_name(tmp_path):
    (tmp_path / "k.cpp").write_text("""namespace dsp {
        struct Pair { int low, high; };
        int span(const Pair range[4]) {
            int total = 0;
            for (int i = 0; i < 4; i++) total += range[i].high - range[i].low;
            return total;
        }
    }""")
    path = install(tmp_path, "vitis_hls", "2023.2")
    report, _ = run_flow("vitis", Recipe(tmp_path / "k.cpp").design(), tmp_path / "run", path=path)
    assert (report.error, report.top, report.cosim_passed) == (None, "span", True)


def test_the_stand_in_cannot_co_simulate_a_call_from_a_namespace(vitis):
    call = "    hlsfuse_design(actual::a, actual::c);"

    def edit(files):
        head, _, rest = files["testbench.cpp"].partition("static void hlsfuse_design")
        rest = rest.partition("}\n")[2].replace(call, call.replace("hlsfuse_design", "::twice"))
        return files | {"testbench.cpp": head + rest}

    assert "COSIM 212-317" in vitis("", edit=edit)[0].error
