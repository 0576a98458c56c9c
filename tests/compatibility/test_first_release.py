"""A config and its results as the first release wrote them, with the tests' stand-in for Vitis HLS.

Only programs and the jobs' logs are left out. Never write these files again.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from hlsfuse import read_results
from hlsfuse.flows.flow import Plan
from hlsfuse.flows.report import Report
from hlsfuse.flows.reports import read_reports
from hlsfuse.flows.runner import Outcome
from hlsfuse.workflows.config import load_study
from hlsfuse.workflows.reporting.comparison import Comparison
from hlsfuse.workflows.store import DesignRecord, DesignRequest, StudyRequest, load
from tests.flows.outside.stand_ins import install, needs_tclsh

RELEASE = Path(__file__).with_name("first_release")
STORED = RELEASE / "stored"


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


def test_the_config_means_the_same():
    study = load_study(RELEASE / "twice.yaml")
    recipe, tool = study.variants["fused"], study.tools["vitis"]
    assert (study.name, study.flows, recipe.part, recipe.clock_ns) == (
        "twice",
        ("vitis",),
        "xc7z020clg400-1",
        5,
    )
    assert (recipe.fuse, recipe.objective, recipe.params) == ("manual", "area", {"gain": 3})
    assert (tool.until, tool.licences, tool.limits) == ("synth", 2, {"timeout_s": 5400})
    assert {port.name: port.interface.mode for port in recipe.design().program.ports if port.shape} == {
        "a": "m_axi",
        "c": "axis",
    }


@pytest.mark.parametrize(
    ("kind", "pattern"),
    [
        (Comparison, "twice/compare.json"),
        (Report, "twice/fused/vitis/report.json"),
        (DesignRecord, ".store/studies/twice/variants/fused/design.json"),
        (DesignRequest, ".store/studies/twice/variants/fused/request/*.json"),
        (StudyRequest, ".store/studies/twice/comparison/request/*.json"),
        (Plan, ".store/runs/*/plan.json"),
        (Outcome, ".store/runs/*/outcome.1.json"),
    ],
)
def test_each_record_opens_whole(kind, pattern):
    files = list(STORED.glob(pattern))
    assert files
    for file in files:
        assert holds(load(kind, file).model_dump(mode="json"), json.loads(file.read_text()))


def test_its_figures_are_read_from_the_comparison_and_from_the_tools_own_files():
    [row], report = read_results(STORED), read_reports(STORED / "twice/fused/vitis")
    assert (row["variant"], row["proved"], row["latency_max"], row["ff"]) == ("fused", True, 100, 150)
    assert (report.latency_max, report.ff) == (100, 150)


def test_a_stored_run_is_found_by_its_plan():
    keys = {load(Plan, file).key for file in STORED.glob(".store/runs/*/plan.json")}
    assert keys == {folder.name for folder in STORED.glob(".store/runs/*")}


@needs_tclsh
def test_the_workflow_goes_on_in_the_folder_and_repeats_no_run_of_the_same_design(tmp_path, monkeypatch):
    shutil.copytree(RELEASE, tmp_path, dirs_exist_ok=True)
    runs = {file: file.read_bytes() for file in tmp_path.glob("stored/.store/runs/*/work/**/*.*")}
    monkeypatch.setenv("HLSFUSE_VITIS", install(tmp_path / "bin", "vitis_hls", "2023.2"))
    for name, value in {"CALLS": str(tmp_path / "calls"), "FAULT": "none", "LOOPS": "2"}.items():
        monkeypatch.setenv(f"STAND_IN_{name}", value)
    command = [sys.executable, "-m", "hlsfuse", "run", "twice.yaml", "--results", "stored"]
    subprocess.run(command, cwd=tmp_path, check=True)
    [row] = read_results(tmp_path / "stored")
    assert (row["status"], row["csim_passed"], row["latency_max"]) == ("ok", True, 100)
    assert (tmp_path / "stored/twice/compare.html").exists()
    assert runs == {file: file.read_bytes() for file in runs}
    sources = [f"twice/fused/{name}" for name in ("kernel.cpp", "kernel.h", "testbench.cpp")]
    is_same = all((STORED / name).read_text() == (tmp_path / "stored" / name).read_text() for name in sources)
    # A reworded comment in a script would cost users all their hours of synthesis.
    assert (len(list(tmp_path.glob("stored/.store/runs/*/work/run.tcl"))) == 1) == is_same
