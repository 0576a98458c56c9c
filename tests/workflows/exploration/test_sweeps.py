"""What a sweep finds, and what it runs to find it."""

import os
import signal
import time
from collections import namedtuple
from pathlib import Path

import pytest
from click.testing import CliRunner

from hlsfuse.cli import commands
from hlsfuse.errors import InputError
from hlsfuse.flows import runner
from hlsfuse.flows.estimate import prepare
from hlsfuse.workflows.config import load_study
from hlsfuse.workflows.exploration.course import Course
from hlsfuse.workflows.exploration.ledger import Ledger
from hlsfuse.workflows.files import FileChanged
from hlsfuse.workflows.recipe import Recipe
from hlsfuse.workflows.running import jobs
from hlsfuse.workflows.running.checks import check_batch
from hlsfuse.workflows.running.forecast import forecast
from hlsfuse.workflows.store import Store
from tests.workflows.exploration.sweeping import (
    HEAD,
    KERNEL,
    enter_project,
    open_sweep,
    points,
    sweep,
    syntheses,
)
from tests.workflows.page.sweeps import design, point

SCREENED = f"""{HEAD}flow: estimate
explore:
  space:
    clock_ns: [0.5, 5, 10]
    level: [none, c.i, b.i]
    lanes: [1, 2]
  schedule:
    - compute_at: {{stage: b, at: "{{level}}"}}
    - unroll: {{loop: c.i, factor: "{{lanes}}"}}
"""
CLOCKS = HEAD + "explore:\n  space: {fuse: [max, auto], clock_ns: [5, 6]}\n"
C_KERNEL = "void k(int a[N], int b[N]) { for (int i = 0; i < N; i++) b[i] = a[i] * a[i]; }\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    enter_project(tmp_path, monkeypatch)


def code(config, variant):
    return CliRunner().invoke(commands, ["opt", config, "--variant", variant], catch_exceptions=False).stdout


def told(text):
    return next(forecast(open_sweep(text)))


def test_the_front_is_what_nothing_beats_in_time_and_area():
    found = sweep(SCREENED + "  constraints: [dsp <= 5]\n")
    rows = points(found)
    illegal = [row for row in rows if row["illegal"]]
    assert {row["point"]["level"] for row in illegal} == {"b.i"}
    assert all(
        row["error"].startswith("compute_at b, b.i is refused") and row["lut"] is None for row in illegal
    )
    assert (found["exploration"]["tried"], found["exploration"]["illegal"]) == (18, 6)
    legal = [row for row in found["rows"] if not row["illegal"]]
    fair = [row for row in legal if row["timing_met"] and row["dsp"] <= 5]
    assert {row["excluded"][:6] for row in legal if row not in fair} == {"misses", "breaks"}
    scores = [(row["latency_max"] * row["clock_target_ns"], row["lut"]) for row in fair]
    beaten = [
        any(other != own and other[0] <= own[0] and other[1] <= own[1] for other in scores) for own in scores
    ]
    assert [row for row in legal if row["pareto"]] == [
        row for row, lost in zip(fair, beaten, strict=True) if not lost
    ]
    folders = {path.parent.name for path in Path("results/k").glob("point-*/kernel.cpp")}
    assert folders and folders <= {row["variant"] for row in rows if row["pareto"]}

    # Any point can be had again: by its name, and by its pasted config.
    row = next(row for row in rows if row["point"] == {"clock_ns": 5, "level": "c.i", "lanes": 2})
    Path("pasted.yaml").write_text("kernel: k.mlir\n" + row["config"])
    [(name, recipe)] = load_study(Path("pasted.yaml")).variants.items()
    again = prepare(recipe.design(), recipe.target).known
    assert (again.latency_ns, again.lut) == (row["latency_ns"], row["lut"])
    named, pasted = code("k.yaml", row["variant"]), code("pasted.yaml", name)
    assert "UNROLL" in named.upper()
    assert named == pasted


def test_each_workload_has_a_front_and_confirmations_of_its_own():
    Path("k.c").write_text(C_KERNEL)
    config = "kernel: k.c\ndefines: {N: 8}\nvariants: {plain: {fuse: none}}\nflow: estimate\nexplore:\n"
    config += "  space: {defines.N: [8, 64], clock_ns: [7, 10]}\n  confirm: {flow: open, best: 1}\n"
    assert told(config) == "k: 4 new of 4 points; 2 new syntheses, 0 stored"
    found = sweep(config)
    estimates = {row["variant"]: row for row in found["rows"] if row["flow"] == "estimate"}
    measured = [row for row in found["rows"] if row["flow"] == "open"]
    assert [row["front"] for row in measured] == ["open; defines.N=8", "open; defines.N=64"]
    for row in measured:
        guess = estimates[row["variant"]]
        assert guess["latency_ns"] == min(
            r["latency_ns"] for r in estimates.values() if r["front"] == guess["front"]
        )
        assert row["lut"] == 2 * row["estimate"]["lut"] == 2 * guess["lut"]
    assert estimates["plain"]["front"] == "estimate; defines.N=8"
    assert len(syntheses()) == 2


def test_equal_designs_run_once_and_a_wider_sweep_runs_only_what_the_dry_run_says():
    assert told(CLOCKS) == "k: 4 new of 4 points; 3 new syntheses, 0 stored"
    assert not Path("results").exists()
    rows = points(narrow := sweep(CLOCKS))
    assert [row["same_as"] for row in rows] == [None, None, rows[0]["variant"], rows[1]["variant"]]
    assert len(syntheses()) == 3
    wider = CLOCKS.replace("[5, 6]", "[7, 5, 6]")
    assert told(wider) == "k: 2 new of 6 points; 1 new synthesis, 3 stored"
    again = {row["variant"]: row["lut"] for row in sweep(wider)["rows"]}
    assert again.items() > {row["variant"]: row["lut"] for row in narrow["rows"]}.items()
    assert len(syntheses()) == len(set(syntheses())) == 4
    sweep(CLOCKS)
    assert {path.name for path in Path("results/k").glob("point-*")} == {row["variant"] for row in rows}


@pytest.mark.parametrize("search", ["random", "adaptive"])
def test_more_points_only_add_to_those_that_were_tried(search):
    config = (
        HEAD + f"flow: estimate\nexplore:\n  space: {{clock_ns: {{min: 5, max: 900}}}}\n  search: {search}\n"
    )
    few, more = (
        [row["point"] for row in points(sweep(f"{config}  points: {count}\n"))] for count in (14, 20)
    )
    assert (len(more), more[:14]) == (20, few)
    assert sum(len(file.read_text().splitlines()) for file in Path("results").rglob("*.jsonl")) == 20


def test_a_derived_space_has_a_faster_design_than_fusion_alone_and_its_points_can_be_had_again():
    found = sweep("kernel: k.mlir\nflow: estimate\nexplore: {space: auto, points: 20}\n")
    assert {"fuse", "at_b", "lanes", "budget.lut"} <= found["exploration"]["space"].keys()
    assert (found["exploration"]["tried"], found["exploration"]["illegal"]) == (20, 0)
    for kind in ("budget.lut", "lanes"):
        best = min((row for row in points(found) if kind in row["point"]), key=lambda row: row["latency_ns"])
        assert best["latency_ns"] < found["rows"][1]["latency_ns"]
        Path("pasted.yaml").write_text("kernel: k.mlir\n" + best["config"])
        assert code("k.yaml", best["variant"]) == code(
            "pasted.yaml", best["variant"].replace("point", "chosen")
        )


def test_a_point_keeps_its_name_when_another_space_is_derived():
    config = HEAD + "flow: estimate\nexplore: {space: auto, points: 1, constraints: {lut: {max: 900}}}"
    [first] = points(sweep(config))
    before = code("k.yaml", first["variant"])
    [second] = points(sweep(config.replace("900", "800")))
    assert first["variant"] != second["variant"]
    assert code("k.yaml", first["variant"]) == before


def test_the_optimiser_runs_once_for_a_point_and_only_the_front_keeps_folders(monkeypatch):
    def design(recipe, kernel=None, real=Recipe.design):
        with Path("searches").open("a") as searches:  # a point has a process of its own
            searches.write("s" * bool(recipe.optimize))
        return real(recipe, kernel)

    monkeypatch.setattr(Recipe, "design", design)
    rows = points(sweep(HEAD + "flow: estimate\nexplore: {optimize: true, space: {clock_ns: [9, 90]}}"))
    assert Path("searches").read_text() == "ss"
    kept = [row["variant"] for row in rows if row["pareto"]]
    assert [folder.name for folder in Path("results/k").glob("point-*")] == kept == [rows[0]["variant"]]


def test_a_header_that_only_one_late_value_brings_in_is_watched():
    Path("k.c").write_text('#if N == 11\n#include "odd.h"\n#endif\n' + C_KERNEL)
    keys = set()
    for text in ("", "#define A 1\n"):
        Path("odd.h").write_text(text)
        keys.add(open_sweep("kernel: k.c\nexplore: {space: {defines.N: {min: 1, max: 20}}}").key("k"))
    assert len(keys) == 2


@pytest.mark.parametrize("clock", [10, 6], ids=["a variant", "a point"])
def test_nothing_is_kept_of_a_kernel_that_is_edited_during_the_run(monkeypatch, capfd, clock):
    def read(recipe, real=Recipe.read):
        if recipe.clock_ns == clock:
            Path("k.mlir").write_text(KERNEL.replace("muli", "andi"))
        return real(recipe)

    config = HEAD + "flow: estimate\nexplore: {space: {clock_ns: [6]}}\n"
    with monkeypatch.context() as editor, pytest.raises((FileChanged, SystemExit)) as stop:
        editor.setattr(Recipe, "read", read)
        sweep(config)
    assert "k.mlir: this file changed during the run" in f"{stop.value}{capfd.readouterr().out}"
    Path("k.mlir").write_text(KERNEL)
    assert [row["dsp"] > 0 for row in sweep(config)["rows"]] == [True, True]


def test_the_users_own_sources_are_not_chosen_for_a_confirmation():
    Path("k.c").write_text(C_KERNEL)
    config = "kernel: k.c\ndefines: {N: 4}\nflow: vitis\nexplore: {space: {clock_ns: [5]}, confirm: open}"
    batch = open_sweep(config, prepare_only=True)
    request = batch.sweeps["k"].request
    course = Course(Ledger(batch.store, "k", request, request.sweep), None)
    rows = (
        design("original", 10, 900, "vitis"),
        design("fused", 20, 800, "vitis"),
        point(1, 30, 700, flow="vitis"),
    )
    assert [row.variant for _, row in course.to_confirm(rows)] == ["fused", "point-1"]


def test_a_point_that_hangs_or_crashes_costs_only_itself(monkeypatch):
    def faulty(recipe, kernel=None, real=Recipe.design):
        if recipe.clock_ns == 6:
            time.sleep(600)
        if recipe.clock_ns == 7:
            os.kill(os.getpid(), signal.SIGKILL)
        return real(recipe, kernel)

    config = (
        HEAD + "flow: estimate\ntools: {estimate: {timeout: 2s}}\nexplore: {space: {clock_ns: [5, 6, 7, 8]}}"
    )
    with monkeypatch.context() as faults:
        faults.setattr(Recipe, "design", faulty)
        rows = points(sweep(config))
    assert [(row["status"], row["illegal"]) for row in rows] == [
        (s, False) for s in ("ok", "failed", "failed", "ok")
    ]
    assert "time limit of 2 s" in rows[1]["error"]
    assert "killed by signal 9" in rows[2]["error"]
    assert all(row["status"] == "ok" for row in points(sweep(config.replace("2s", "1m"))))


def test_a_synthesis_that_fails_on_a_full_disk_is_run_again(monkeypatch):
    Path("calls.fault").write_text("[ $clock = 6 ] && exit 1\n")
    with monkeypatch.context() as full:
        full.setattr(runner.shutil, "disk_usage", lambda _: namedtuple("Usage", "free")(0))
        rows = points(sweep(CLOCKS))
    assert [row["status"] for row in rows] == ["ok", "failed"] * 2
    assert rows[1]["error"].startswith("the disk is full")
    Path("calls.fault").unlink()
    assert all(row["status"] == "ok" for row in points(sweep(CLOCKS)))
    assert len(syntheses()) == 3


def test_a_record_that_was_cut_off_is_made_again():
    config = HEAD + "flow: estimate\nexplore: {space: {clock_ns: [5, 6]}}\n"
    whole = sweep(config)["rows"]
    [journal] = Path("results").rglob("*.jsonl")
    journal.write_bytes(journal.read_bytes()[:-20])
    assert sweep(config.replace("explore: {", "explore: {seed: 1, "))["rows"] == whole


def test_a_build_in_scratch_keeps_only_its_reports():
    [row] = points(
        sweep(HEAD + "tools: {open: {scratch: true, keep: reports}}\nexplore: {space: {fuse: [max]}}\n")
    )
    folder = Path(row["log"]).parent
    assert row["lut"] > 0
    assert not list(Path("results").rglob("large.bin"))
    assert not Path((folder / "where.txt").read_text().strip()).exists()


def test_a_node_that_lacks_memory_hands_the_run_back_until_the_last_attempt():
    sweep(HEAD + "tools: {open: {memory: 3GB}}\nexplore: {space: {fuse: [none]}}\n")
    batch, store = open_sweep(Path("k.yaml").read_text()), Store(Path("results"))
    key = batch.record("k", "unfused").runs["open"]
    assert [batch.rounds.needs("mem_mb")({"key": key}, attempt) for attempt in (1, 2, 3)] == [
        3000,
        6000,
        12000,
    ]
    store.attempts_file.write_text("3")
    Path("calls.fault").write_text("kill -9 $$\n")
    with pytest.raises(SystemExit):
        jobs.run_plan(store, key, "2", "2")
    assert store.last_round(key) == 1
    jobs.run_plan(store, key, "2", "3")
    assert "killed by signal 9" in store.outcome(key, 2).read_text()


def test_a_run_whose_end_snakemake_did_not_see_is_not_repeated():
    sweep(config := HEAD + "explore: {space: {fuse: [max]}}\n")
    for outcome in Path("results").rglob("outcome.*.json"):
        outcome.unlink()
    assert all(row["status"] == "ok" for row in sweep(config)["rows"])
    assert len(syntheses()) == 2


def test_a_misspelt_loop_stops_the_run_before_any_job():
    with pytest.raises(InputError, match=r"k.yaml:9: the kernel has no loop named c.j"):
        check_batch(open_sweep(SCREENED.replace("loop: c.i", "loop: c.j").replace(", b.i]", "]")))
