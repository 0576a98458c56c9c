import signal
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from hlsfuse.flows.flow import Command, Plan
from hlsfuse.flows.report import Report
from hlsfuse.flows.runner import execute, run
from tests.flows.outside.stand_ins import eventually

KNOWN = Report(flow="test", tool="sh", top="kernel").updated("a prediction", latency_max=9)
FLOW = SimpleNamespace(
    parse=lambda plan, folder: plan.known.updated("sh", lut=int((folder / "luts").read_text()))
)
LEAVES_A_CHILD = "sleep 600 & echo $! > child.tmp; mv child.tmp child"


def plan(*scripts, **fields):
    commands = [Command(purpose="synthesis", arguments=("sh", "-c", script)) for script in scripts]
    return Plan(**{"files": {}, "commands": commands, "known": KNOWN, **fields})


def child_is_gone(folder):
    try:
        return psutil.Process(int((folder / "child").read_text())).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_commands_run_in_order_on_the_plans_files_and_are_logged(tmp_path):
    report = run(FLOW, plan("cp in/a b", "cp b luts; echo ready >&2", files={"in/a": "42"}), tmp_path)
    assert (report.status, report.lut, report.sources["lut"]) == ("ok", 42, "sh")
    assert report.log == str(tmp_path / "run.log")
    assert (tmp_path / "run.log").read_text().splitlines()[-1] == "ready"


def test_a_failure_gives_its_cause_and_no_figure_and_stops_the_plan(tmp_path):
    scripts = (
        "echo 'error: harmless'; echo 1 > luts",
        "echo 'ERROR: no part'; echo bye; exit 3",
        "touch later",
    )
    report = run(FLOW, plan(*scripts), tmp_path)
    assert (report.status, report.error) == ("failed", "synthesis failed with status 3: ERROR: no part")
    assert (report.lut, report.latency_max, report.sources, report.top) == (None, None, {}, "kernel")
    assert not (tmp_path / "later").exists()


@pytest.mark.parametrize("errors", [127, 137])
def test_a_benchs_count_of_errors_is_no_fault_of_the_machine(tmp_path, errors):
    script = f"printf '#!/bin/sh\\nexit {errors}' > bench; chmod +x bench"
    commands = [*plan(script).commands, Command(purpose="the bench", arguments=("./bench",))]
    outcome = execute(plan(commands=commands), tmp_path)
    assert (outcome.error, outcome.passing) == (f"the bench failed with status {errors}", False)


def test_the_report_of_an_earlier_run_never_stands_in(tmp_path):
    assert run(FLOW, plan("echo 1 > luts"), tmp_path).lut == 1
    report = run(FLOW, plan("true"), tmp_path)
    assert (report.status, report.lut) == ("failed", None)
    assert report.error.startswith("the tool left no complete report")


def test_a_missing_tool_and_a_killed_tool_are_named(tmp_path):
    missing = plan(commands=[Command(purpose="synthesis", arguments=("no-such-tool",))])
    assert run(FLOW, missing, tmp_path).error.startswith("synthesis could not start no-such-tool")
    assert run(FLOW, plan("kill -9 $$"), tmp_path).error.startswith("synthesis was killed by signal 9")


def test_a_tool_that_prompts_reads_end_of_input(tmp_path):
    assert run(FLOW, plan("wc -c > luts"), tmp_path).lut == 0


def test_the_time_limit_kills_the_tool_and_its_children(tmp_path):
    report = run(FLOW, plan(f"{LEAVES_A_CHILD}; wait", limits={"timeout_s": 1.5}), tmp_path)
    assert report.error == "synthesis was stopped at the time limit of 1.5 s"
    assert eventually(lambda: child_is_gone(tmp_path))


def test_a_child_does_not_outlive_a_tool_that_succeeded(tmp_path):
    assert run(FLOW, plan(f"{LEAVES_A_CHILD}; echo 1 > luts"), tmp_path).status == "ok"
    assert eventually(lambda: child_is_gone(tmp_path))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_kills_the_tool_and_ends_the_caller(tmp_path, number):
    script = """if True:
        import pathlib, signal, sys
        from hlsfuse.flows.runner import Plan, execute
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell ignores it
        execute(Plan.model_validate_json(sys.argv[1]), pathlib.Path(sys.argv[2]))"""
    arguments = [plan(f"{LEAVES_A_CHILD}; wait").model_dump_json(), tmp_path]
    with subprocess.Popen([sys.executable, "-c", script, *arguments], stderr=subprocess.DEVNULL) as caller:
        assert eventually((tmp_path / "child").exists)
        caller.send_signal(number)
        assert caller.wait(60) != 0
    assert eventually(lambda: child_is_gone(tmp_path))
