"""The workflow around a tool that the user installs: finding it, its failures, and running it elsewhere."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from hlsfuse.workflows import SNAKEFILE
from hlsfuse.workflows.config import load_study
from hlsfuse.workflows.running import jobs
from hlsfuse.workflows.running.batch import Batch
from hlsfuse.workflows.running.requests import Options
from tests.flows.outside import stand_ins
from tests.flows.outside.stand_ins import KERNEL, are_gone, eventually, install, needs_tclsh
from tests.workflows.commands import call

pytestmark = needs_tclsh
CONFIG = "kernel: k.mlir\nflow: vitis\ntools:\n  vitis: {{path: bin/vitis_hls, backoff: 0.01s, {keys}}}\n"
ONE_VARIANT = "variants: {fused: {fuse: max}}\n"
SNAKEMAKE = "-s", SNAKEFILE, "--config", "kernels=k.yaml", "--scheduler", "greedy", "--cores", "2"
FUSED = Path("results/k/fused/vitis")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """The stand-in's faults hit only the fused design, which has two loops."""
    (folder := tmp_path / "my project").mkdir()
    monkeypatch.chdir(folder)
    stand_ins.hide_real_tools(monkeypatch)
    monkeypatch.setenv("STAND_IN_CALLS", str(folder / "calls"))
    monkeypatch.setenv("STAND_IN_LOOPS", "2")
    Path("k.mlir").write_text(KERNEL)
    install(folder / "bin", "vitis_hls", "2023.2")
    configure()


def configure(keys="", more=ONE_VARIANT):
    Path("k.yaml").write_text(CONFIG.format(keys=keys) + more)


def start(*arguments, fault="none", program="hlsfuse"):
    return subprocess.Popen(
        [Path(sys.executable).with_name(program), *arguments],
        env={**os.environ, "STAND_IN_FAULT": fault},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )


def finish(process, status):
    output = process.communicate()[0]
    assert (process.returncode, "Traceback" in output) == (status, False), output
    return output


def run(*flags, status=0, fault="none"):
    done = call("hlsfuse", "run", "k.yaml", *flags, status=status, STAND_IN_FAULT=fault)
    return done.stderr + done.stdout


def snakemake(*flags, status=0, fault="none"):
    done = call("snakemake", *SNAKEMAKE, *flags, status=status, STAND_IN_FAULT=fault)
    return done.stderr + done.stdout


def rows():
    return {row["variant"]: row for row in json.loads(Path("results/k/compare.json").read_text())["rows"]}


def calls():
    return len(Path("calls").read_text().split()) if Path("calls").exists() else 0


def test_a_configs_tool_keys_are_read_as_people_type_them():
    Path("extra.tcl").write_bytes(b"\xef\xbb\xbfconfig_rtl -reset all\r\n")
    configure(
        "timeout: 1h 30 min, memory: 16 GB, uncertainty: 12.5 %, tcl: extra.tcl, setup: ~/settings64.sh"
    )
    tool = load_study(Path("k.yaml")).tools["vitis"]
    assert tool.limits == {"timeout_s": 5400, "memory_mb": 16_000, "backoff_s": 0.01}
    assert (tool.path, tool.setup) == (str(Path.cwd() / "bin/vitis_hls"), str(Path.home() / "settings64.sh"))
    assert (tool.uncertainty_percent, tool.tcl) == (12.5, "config_rtl -reset all\n")


def test_a_passing_fault_fails_one_row_and_the_next_run_tries_it_again():
    configure("licences: 1, threads: 2, memory: 3GB, timeout: 10m", more="")
    output = snakemake(status=1, fault="licence")
    unfused, fused = rows().values()
    assert (unfused["status"], unfused["tool"], fused["status"]) == ("ok", "Vitis HLS 2023.2", "failed")
    assert "A valid license was not found" in fused["error"]
    assert "A valid license was not found" in Path(fused["log"]).read_text()
    assert calls() == 1 + 3
    assert re.search(r"Provided resources: vitis_licences=\D*1\b", output)
    assert re.search(
        r"threads: 2\n.*runtime=36, vitis_licences=1, vivado_licences=0, attempt=0, mem_mb=3000", output
    )
    run()
    assert (rows()["fused"]["latency_max"], calls()) == (1002, 5)
    assert "flow done" not in run()


def test_a_repeatable_error_is_run_again_only_on_request():
    run(status=1, fault="silent")
    assert "left no synthesis report" in run(status=1)
    assert calls() == 1
    run("--retry-failed")
    assert (rows()["fused"]["status"], calls()) == ("ok", 2)


def test_a_time_out_is_run_again_only_with_more_time():
    configure("timeout: 1s")
    assert "time limit of 1 s" in run(status=1, fault="hang")
    run(status=1)
    configure("timeout: 1h")
    run()
    assert (rows()["fused"]["status"], calls()) == ("ok", 2)


def test_ctrl_c_fails_the_unfinished_row_and_leaves_no_process_and_no_earlier_figure():
    run()
    configure(more=ONE_VARIANT + "clock_ns: 5\n")
    process = start("run", "k.yaml", fault="hang")
    assert eventually(Path("calls.hung").exists)
    os.killpg(process.pid, signal.SIGINT)
    finish(process, 1)
    assert are_gone(Path("calls.hung"))
    row = rows()["fused"]
    assert (row["status"], row["latency_max"], "interrupted" in row["error"]) == ("failed", None, True)
    assert "csynth_design" in Path(row["log"]).read_text()
    assert not (FUSED / "report.json").exists()
    run()
    assert (rows()["fused"]["status"], rows()["fused"]["clock_target_ns"]) == ("ok", 5)


def test_a_job_that_is_killed_takes_its_tool_along_and_gives_a_failed_row():
    process = start(*SNAKEMAKE, fault="hang", program="snakemake")
    assert eventually(lambda: Path("calls.hung").exists() and Path("calls.hung").read_text())
    tool = psutil.Process(int(Path("calls.hung").read_text().split()[0]))
    next(parent for parent in tool.parents() if "run_plan" in parent.cmdline()).kill()
    finish(process, 1)
    assert are_gone(Path("calls.hung"))
    assert "interrupted" in rows()["fused"]["error"]


def test_a_missing_tool_stops_a_local_run_before_any_work():
    shutil.rmtree("bin")
    assert run(status=2).startswith("error: k.yaml: Vitis HLS was not found at ")
    assert "Vitis HLS was not found" in snakemake(status=2)
    assert not [path for path in Path("results").rglob("*") if path.is_file()]


def test_a_clusters_job_takes_the_request_as_given_and_looks_for_the_tool_after_the_setup():
    Path("setup.sh").write_text(
        '[ -e "$STAND_IN_CALLS.node" ] && PATH=$PATH:$(dirname "$STAND_IN_CALLS")/bin\n'
    )
    Path("k.yaml").write_text(
        "kernel: k.mlir\nflow: vitis\ntools: {vitis: {setup: setup.sh}}\n" + ONE_VARIANT
    )
    snakemake("--no-hooks", "--until", "transform")  # as on a login node, which lacks the tool
    login = Batch([Path("k.yaml")], {}, Options(Path("results")))
    Path("calls.node").touch()
    node = Batch([Path("k.yaml")], {}, Options(Path("results"), in_a_job=True))
    assert node.request("k", "fused") == login.request("k", "fused")
    assert not node.request_text("k/variants/fused")
    key = node.record("k", "fused").runs["vitis"]
    jobs.run_plan(node.store, key, "1")
    assert (json.loads(node.store.outcome(key).read_text())["error"], calls()) == (None, 1)


def test_a_prepared_project_runs_elsewhere_and_only_its_own_reports_are_taken_in(tmp_path):
    tool = shutil.move("bin", tmp_path) + "/vitis_hls"
    assert "prepared, and not run" in run("--prepare-only")
    assert (rows()["fused"]["lut"], calls()) == (None, 0)
    away = shutil.copytree(FUSED, tmp_path / "away")
    subprocess.run(["bash", away / "run.sh", tool], check=True, capture_output=True)
    shutil.copytree(away, FUSED, dirs_exist_ok=True)
    run()
    row = rows()["fused"]
    assert (row["latency_max"], row["lut"], row["tool"], calls()) == (1002, 20, "Vitis HLS 2023.2", 1)

    Path("k.mlir").write_text(KERNEL.replace("muli", "andi"))
    assert "are moved to" in run("--prepare-only")
    assert FUSED.with_name("vitis.1").joinpath("project").is_dir()
    shutil.copytree(away / "project", FUSED / "project")  # of the old kernel, beside the new sources
    run("--prepare-only")
    assert rows()["fused"]["lut"] is None


def test_the_doctor_lists_what_it_found_and_how_to_get_the_rest():
    output = call("hlsfuse", "doctor", "k.yaml").stdout
    assert re.search(r"^found +Vitis HLS .* Vitis HLS 2023.2 at .*bin/vitis_hls$", output, re.M)
    assert re.search(r"^missing +Vivado HLS .*\n +fix: .*\$HLSFUSE_VIVADO", output, re.M)
    assert re.search(r"^found +Yosys .* Yosys \d", output, re.M)
