import json
import subprocess
import sys

import pandas
import pytest

import hlsfuse
from hlsfuse.errors import InputError
from hlsfuse.workflows.reporting.comparison import Comparison
from hlsfuse.workflows.running.outputs import write_outputs, write_summary
from tests.workflows.page.sweeps import design, illegal, point, sweep


@pytest.fixture
def results(tmp_path):
    ports = [{"name": "in", "bursts": True}, {"name": "out", "bursts": False}]
    rows = [design("unfused", 800, 100), design("=fused", 100, 150, ports=ports, offchip_bytes=4096)]
    write_outputs(Comparison.of("blur", "key", rows), tmp_path / "blur")
    rows = [
        design("unfused", 800, 100, front="estimate; N=64"),
        point(1, 400, 200),
        point(2, 1, 1, fits=False),
    ]
    write_outputs(sweep(*rows, illegal(3)), tmp_path / "gemm")
    return tmp_path


def test_results_load_into_pandas_with_numbers_as_numbers_and_names_unchanged(results):
    frame = pandas.DataFrame(hlsfuse.read_results(results))
    assert list(frame.variant) == ["unfused", "=fused", "unfused", "point-1", "point-2", "point-3"]
    assert frame.groupby("name").lut.max().to_dict() == {"blur": 150, "gemm": 200}
    assert list(frame["point.lanes"].dropna()) == [2, 3, 3]
    assert (frame.bursts[1], frame.offchip_bytes[1]) == ("in:yes out:no", 4096)
    one = hlsfuse.read_results(results / "blur")
    assert len(one) == 2 and one == hlsfuse.read_results(str(results / "blur/compare.json"))


def test_a_path_without_results_is_named(results):
    with pytest.raises(InputError, match="nowhere: there are no results here"):
        hlsfuse.read_results(results / "nowhere")
    with pytest.raises(InputError, match=r"compare\.csv: this is no compare\.json"):
        hlsfuse.read_results(results / "blur/compare.csv")


def test_importing_the_package_imports_no_library():
    code = "import sys, hlsfuse; sys.exit('pydantic' in sys.modules or 'hlsfuse.workflows' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_summary_has_each_kernel_s_best_usable_design(results):
    write_summary(sorted(results.glob("*/compare.json")), results)
    rows = json.loads((results / "summary.json").read_text())["rows"]
    found = [(row["name"], row["variant"], row["speedup"], row["failed"]) for row in rows]
    assert found == [("blur", "=fused", 8, 0), ("gemm", "point-1", 2, 0)]
    assert "the geometric mean of 2 speed-ups is 4.00x" in (results / "summary.md").read_text()
    assert list(pandas.read_csv(results / "summary.csv").lut_change_percent) == [50, 100]
