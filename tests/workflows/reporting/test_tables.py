import csv
import io
import os
import re
import subprocess
import sys

from hlsfuse.workflows.reporting.comparison import Comparison, Row
from hlsfuse.workflows.reporting.figures import PREPARED
from hlsfuse.workflows.reporting.records import csv_text, flat_rows
from hlsfuse.workflows.reporting.summary import Summary
from hlsfuse.workflows.reporting.tables import as_markdown, print_comparisons
from hlsfuse.workflows.store import save
from tests.workflows.page.sweeps import design, illegal, large_sweep, point, sweep


def row(variant, cycles=100, bram=2, flow="open", timed_by="a simulation"):
    known = Row(variant=variant, proved=True, flow=flow, part="xc7", clock_target_ns=10)
    return known.updated(timed_by, latency_min=cycles, latency_max=cycles).updated("Yosys", bram_18k=bram)


def failed(variant):
    return Row(variant=variant, proved=True, flow="open", status="failed", error="no <part>", log="a/run.log")


def compared(*rows):
    return Comparison.of("blur", "key", rows)


def test_each_row_is_compared_with_the_first_of_its_flow():
    rows = compared(row("a", 300), row("b", 100, 0), row("a", 50, 0, "other"), row("b", 75, 4, "other")).rows
    assert [row.change_percent for row in rows] == [
        {},
        {"latency_max": -66.67, "bram_18k": -100},
        {},
        {"latency_max": 50},
    ]


def test_a_failed_baseline_gives_no_change():
    assert compared(failed("a"), row("b")).rows[1].change_percent == {}


def test_markdown_gives_changes_sources_and_failures():
    rows = row("a|b", 3000), row("by_hand", 2999, 0, timed_by="the scheduler"), failed("c")
    assert as_markdown(compared(*rows)).splitlines() == [
        "## blur: open flow, xc7 at 10 ns",
        "",
        "| variant | cycles | LUT | FF | DSP | BRAM18K | local bits |",
        "| :-- | --: | --: | --: | --: | --: | --: |",
        r"| a\|b | 3,000 | ? | ? | ? | 2 | ? |",
        "| by_hand | 2,999 (-0.03%) | ? | ? | ? | 0 (-100%) | ? |",
        "| c | failed | - | - | - | - | - |",
        "",
        r"- cycles of a\|b: a simulation",
        "- cycles of by_hand: the scheduler",
        "- BRAM18K: Yosys",
        r"- Changes are against a\|b.",
        r"- c failed: no \<part\>; log: a/run.log",
    ]


def test_confirmed_designs_name_the_written_variant_as_their_baseline():
    front = {"flow": "open", "front": "open", "pareto": True}
    text = as_markdown(sweep(point(1, 50, 2000, **front), design("fused", 100, 1000, **front)))
    assert "50 (-50%)" in text
    assert "Changes are against fused." in text


def test_a_confirmed_point_that_misses_the_clock_is_shown_with_that_reason():
    late = point(1, 50, 2000, "open", flow="open", excluded="misses the clock", estimate={"lut": 1900})
    assert "| point-1 | misses the clock |" in as_markdown(sweep(design("fused", 100, 1000), late))


def test_a_prepared_confirmation_gives_its_folder_and_no_empty_table():
    screened = point(1, 50, 2000, pareto=True)
    waiting = Row(variant="point-1", proved=True, flow="vitis", front="vitis", point=screened.point)
    waiting = waiting.updated(estimate={"lut": 2000}, warnings=[f"{PREPARED}: see point-1/vitis"])
    text = as_markdown(comparison := sweep(screened, waiting))
    assert "point-1 for vitis: it is prepared, and not run: see point-1/vitis" in text
    assert re.findall("## gemm: (.*)", text) == ["estimate; N=64", "the sweep"]
    assert [choice.flow for choice in Summary.of([comparison]).rows] == ["estimate"]


def test_csv_keeps_names_as_text_and_figures_as_numbers():
    text = csv_text(flat_rows(compared(row("=1+1", 200), row('@a,"b"', 100))))
    first, second = csv.DictReader(io.StringIO(text))
    assert (first["variant"], second["variant"]) == ("'=1+1", '\'@a,"b"')
    assert (second["latency_max"], second["latency_max_change_percent"], second["lut"]) == (
        "100",
        "-50.0",
        "",
    )
    assert "bram_18k: Yosys" in second["sources"]


def test_the_terminal_table_is_whole_in_a_narrow_window_and_a_failed_row_gives_status_1(
    tmp_path, capsys, monkeypatch
):
    monkeypatch.setenv("COLUMNS", "20")
    save(compared(row("[red]a", 123_456_789)), tmp_path / "ok.json")
    save(compared(row("a"), failed("b")), tmp_path / "failed.json")
    assert print_comparisons([tmp_path / "ok.json"]) == 0
    assert ["[red]a", "123,456,789", "?", "?", "?", "2", "?"] in map(
        str.split, capsys.readouterr().out.splitlines()
    )
    assert print_comparisons([tmp_path / "failed.json", tmp_path / "ok.json"]) == 1


def test_a_sweep_shows_its_fronts_and_groups_its_causes(tmp_path, capsys):
    save(large_sweep(500), tmp_path / "sweep.json")
    assert print_comparisons([tmp_path / "sweep.json"]) == 0  # an illegal point is no failure
    text = capsys.readouterr().out
    shown = {int(number) for number in re.findall(r"^point-(\d+) +yes", text, re.MULTILINE)}
    assert {0, 99} <= shown <= set(range(100)) and len(text.splitlines()) < 80
    assert "point-500 and 39 more illegal: kernel.c:7: 64 iterations cannot be split by 500" in text
    assert "400 / 500 (-20%)" in text


def test_a_sweep_with_no_legal_point_gives_status_1(tmp_path):
    save(sweep(illegal(3), illegal(5)), tmp_path / "sweep.json")
    assert print_comparisons([tmp_path / "sweep.json"]) == 1


def test_another_workload_is_not_compared_with_the_baseline():
    baseline = design("unfused", 100, 100, front="estimate; N=64")
    rows = sweep(baseline, point(1, 50, 100), point(2, 50, 100, front="estimate; N=8")).rows
    assert [row.change_percent.get("latency_ns") for row in rows] == [None, -50, None]


def test_ddr_columns_appear_only_with_such_ports():
    ports = [{"name": "in", "bursts": True}, {"name": "out", "bursts": False}]
    lines = as_markdown(compared(row("a").updated(offchip_bytes=4096, ports=ports))).splitlines()
    assert lines[2].endswith("| DDR bytes | bursts |") and lines[4].endswith("| 4,096 | in:yes out:no |")
    assert "- DDR bytes, bursts: counted from the design, by UG1399's burst rules" in lines


def test_a_locale_that_lacks_a_letter_still_gets_the_table(tmp_path):
    save(sweep(point(1, 500, 2000, pareto=True)), file := tmp_path / "sweep.json")
    job = [sys.executable, "-m", "hlsfuse.workflows.running", tmp_path, "summarise", file]
    assert rb"5 \xb5s" in subprocess.check_output(job, env=os.environ | {"PYTHONIOENCODING": "ascii"})
