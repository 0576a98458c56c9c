"""Sweeps through Snakemake itself: killed, started twice, and on a cluster. All must give the same rows."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import hlsfuse
from hlsfuse.workflows.starter import start_project
from tests.flows.outside.stand_ins import eventually
from tests.workflows.commands import TOOLS, call
from tests.workflows.exploration.sweeping import (
    HEAD,
    KERNEL,
    STAND_IN,
    comparison,
    enter_project,
    sweep,
    syntheses,
)

SLURM = Path(__file__).parents[1] / "slurm.sh"
SWEEP = HEAD + "flow: estimate\nexplore:\n  space: {fuse: [max], clock_ns: [7, 10, 20]}\n"
SWEEP += "  objectives: [latency_ns, ff]\n  confirm: {flow: open, best: 2}\n"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A copy of the package with the stand-ins."""
    package = tmp_path_factory.mktemp("site") / "hlsfuse"
    shutil.copytree(Path(hlsfuse.__file__).parent, package, ignore=shutil.ignore_patterns("open", "csim.py"))
    for flow in ("open", "csim"):
        shutil.copyfile(STAND_IN, package / f"flows/{flow}.py")
    return package.parent


@pytest.fixture
def unbroken(site, tmp_path, monkeypatch):
    """The sweep's rows. The project is then as new."""
    enter_project(tmp_path / "my project", monkeypatch)
    rows = sweep(SWEEP)["rows"]
    assert len(syntheses()) == 2
    shutil.rmtree("results")
    Path("calls").unlink()
    start_project(Path())
    monkeypatch.setenv("PYTHONPATH", str(site))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "")
    return rows


def start(*command):
    options = {
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
        "text": True,
        "start_new_session": True,
    }
    return subprocess.Popen(command, **options)


def test_a_sweep_that_is_killed_again_and_again_ends_as_an_unbroken_one(unbroken, site):
    command = "snakemake", "--configfile", "k.yaml", "--cores", "1"
    first = start(TOOLS / command[0], *command[1:])
    assert eventually(lambda: list(Path("results").rglob("*.jsonl")))
    os.killpg(first.pid, signal.SIGKILL)
    first.communicate()

    Path("calls.fault").write_text('[ -e "$STAND_IN_CALLS" ] && touch "$STAND_IN_CALLS.hung" && sleep 600\n')
    second = start(TOOLS / "hlsfuse", "run", "k.yaml", "-j", "1")
    assert eventually(Path("calls.hung").exists)
    assert (
        call(*command, status=2, PYTHONPATH=site)
        .stderr.splitlines()[-2]
        .startswith("error: results/k: another run is working")
    )
    second.kill()  # its children must follow by themselves
    second.communicate()
    Path("calls.fault").unlink()

    assert "k: 2 of 2 confirmations done, 0 failed, 0 left" in call(*command, PYTHONPATH=site).stdout
    assert comparison()["rows"] == unbroken
    assert len(syntheses()) == 2
    assert "Nothing to be done" in call(*command, PYTHONPATH=site).stderr


def test_a_sweep_and_another_kernel_on_slurm_give_the_rows_of_a_local_run(unbroken):
    Path("other.mlir").write_text(KERNEL.replace("muli", "xori"))
    Path("other.yaml").write_text(HEAD.replace("k.mlir", "other.mlir") + "flow: estimate\n")
    flags = "--profile", "profiles/slurm", "--slurm-status-command", "squeue"
    flags += "--slurm-init-seconds-before-status-checks", "1", "--slurm-no-account", "--retries", "0"
    script = '"$@" && squeue --states=all --noheader --format="%k %m %l"'
    process = start(
        SLURM, "sh", "-c", script, "-", TOOLS / "hlsfuse", "run", "k.yaml", "other.yaml", "--", *flags
    )
    output = process.communicate()[0]
    if process.returncode == 77:
        pytest.skip("Slurm is not installed, or this user cannot start it")
    assert process.returncode == 0, output
    assert comparison()["rows"] == unbroken
    assert [row["status"] for row in comparison("other")["rows"]] == ["ok"]
    assert output.count("\nrule_run_plan_") == len(syntheses()) == 2
    assert "2000M 1:05:00" in output
    assert all("hlsfuse-build-" in file.read_text() for file in Path("results/k").rglob("where.txt"))
    assert Path("results/summary.csv").is_file()
