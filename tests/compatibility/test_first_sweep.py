"""The records of a sweep and of the optimiser, as the first release that had them wrote them.

Sources, pages and logs are left out. Never write these files again.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from hlsfuse import read_results
from hlsfuse.flows.report import Report
from hlsfuse.workflows.config import load_study
from hlsfuse.workflows.reporting.comparison import Comparison
from hlsfuse.workflows.store import load
from tests.compatibility.test_first_release import holds

RELEASE = Path(__file__).with_name("first_sweep")
STORED = RELEASE / "stored"
POINT = "point-d6369e47cc7a"  # 5 ns, two lanes


def hlsfuse(folder, *arguments):
    command = [sys.executable, "-m", "hlsfuse", *arguments, "--results", "stored"]
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_the_comparison_and_the_estimates_open_whole():
    estimates = [(Report, file) for file in STORED.glob("swept/*/estimate/report.json")]
    assert len(estimates) == 4
    for kind, file in [(Comparison, STORED / "swept/compare.json"), *estimates]:
        assert holds(load(kind, file).model_dump(mode="json"), json.loads(file.read_text()))
    assert {row["variant"]: row["latency_max"] for row in read_results(STORED)}[POINT] == 21


def test_the_optimisers_schedule_still_gives_its_design(tmp_path):
    schedule = (STORED / "swept/best/schedule.yaml").read_text()
    (config := tmp_path / "chosen.yaml").write_text(f"kernel: {RELEASE / 'swept.c'}\n{schedule}")
    program = load_study(config).variants["best"].design().program
    assert (program.local_bits, program.buffer["a"].banks, program.buffer["c"].banks) == (0, 4, 8)


def test_a_point_keeps_its_name_and_the_sweep_goes_on_in_the_folder(tmp_path):
    shutil.copytree(RELEASE, tmp_path, dirs_exist_ok=True)
    before = hlsfuse(tmp_path, "opt", "swept.yaml", "--variant", POINT)
    config = tmp_path / "swept.yaml"
    config.write_text(config.read_text().replace("points: 3", "points: 4"))
    hlsfuse(tmp_path, "run", "swept.yaml")
    rows = {row["variant"]: row["status"] for row in read_results(tmp_path / "stored")}
    assert list(rows.values()) == ["ok"] * 5
    assert {row["variant"] for row in read_results(STORED)} < rows.keys()
    function = before[before.rindex("void swept") :]
    assert (tmp_path / "stored/swept" / POINT / "kernel.cpp").read_text().endswith(function)
