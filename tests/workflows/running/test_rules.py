"""The workflow as a user runs it, on a copy of the package whose open flow is a stand-in."""

import json
import os
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

import hlsfuse
from hlsfuse.workflows.starter import start_project
from tests.workflows import commands
from tests.workflows.exploration.sweeping import KERNEL

CONFIG = "configs/it's $x.yaml"
RESULTS = "results/it's $x"
PLAIN = "kernel: k.mlir\nvariants:\n  unfused: {fuse: none}\n"
BY_HAND = PLAIN + "  by hand:\n    schedule:\n      - compute_at: {stage: b, at: c.i}\n"


@dataclass
class Project:
    folder: Path
    package: Path

    @property
    def variables(self):
        # PATH lacks the environment's own folder, as when it is not activated.
        path = os.pathsep.join(entry for entry in os.get_exec_path() if Path(entry) != commands.TOOLS)
        places = {"PATH": path, "PYTHONPATH": self.package.parent, "STAND_IN_CALLS": self.folder / "calls"}
        return places | {"PYTHONDONTWRITEBYTECODE": ""}

    def call(self, *command, cwd=None, **options):
        return commands.call(*command, cwd=cwd or self.folder, **self.variables, **options)

    def run(self, **options):
        return self.call("hlsfuse", "run", CONFIG, **options)

    def write(self, name, text):
        (self.folder / name).write_text(text)

    def rows(self):
        comparison = json.loads((self.folder / RESULTS / "compare.json").read_text())
        return {row["variant"]: row for row in comparison["rows"]}

    def snapshot(self, folder="results"):
        files = filter(Path.is_file, (self.folder / folder).rglob("*"))
        return {file: (file.stat().st_mtime_ns, file.read_bytes()) for file in files}

    @property
    def syntheses(self):
        return len((self.folder / "calls").read_text().split())


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    root = tmp_path_factory.mktemp("finished")
    package = root / "site/hlsfuse"
    shutil.copytree(Path(hlsfuse.__file__).parent, package, ignore=shutil.ignore_patterns("open", "open.py"))
    shutil.copyfile(Path(__file__).with_name("stand_in_flow.py"), package / "flows/open.py")
    project = Project(root / "my project", package)
    start_project(project.folder)
    (project.folder / "configs/chain.yaml").unlink()
    project.write("configs/k.mlir", KERNEL)
    project.write(CONFIG, BY_HAND)
    return project, project.call("snakemake", "--configfile", CONFIG)


@pytest.fixture
def project(finished, tmp_path):
    """A project of its own that has run once."""
    first, _ = finished
    shutil.copytree(first.folder.parent, tmp_path, dirs_exist_ok=True)
    return Project(tmp_path / "my project", tmp_path / "site/hlsfuse")


def test_snakemake_on_a_config_writes_and_prints_the_comparison(finished):
    project, done = finished
    unfused, fused = project.rows().values()
    assert (unfused["latency_max"], fused["latency_max"], fused["change_percent"]["latency_max"]) == (
        2,
        1,
        -50,
    )
    assert (unfused["local_bits"], fused["local_bits"]) == (512, 0)
    assert [(each["bits_before"], each["bits_after"]) for each in fused["buffers"]] == [(512, 0)]
    assert all(
        row["proved"] and row["csim_passed"] and row["tool"] == "stand-in 1" for row in (unfused, fused)
    )
    assert "1 (-50%)" in done.stdout
    assert "1 (-50%)" in (project.folder / RESULTS / "compare.md").read_text()
    files = {"kernel.cpp", "kernel.h", "testbench.cpp", "explain.txt", "design.json", "open"}
    assert {path.name for path in (project.folder / RESULTS / "by hand").iterdir()} == files
    assert (project.folder / fused["log"]).read_text().startswith("$ sh tool.sh")


def test_the_rules_pass_snakemakes_lint(finished):
    assert "good condition" in finished[0].call("snakemake", "--lint").stderr


def test_a_second_run_does_nothing_however_it_is_started(project):
    before = project.snapshot()
    (project.folder / "configs/k.mlir").touch()
    assert "Nothing to be done" in project.call("snakemake", "--config", "kernels=configs/*.yaml").stderr
    done = project.run()
    assert "1 (-50%)" in done.stdout
    assert (done.stderr, project.snapshot()) == ("", before)


def test_a_comment_in_the_kernel_and_another_folder_to_start_from_repeat_no_synthesis(project):
    project.write("configs/k.mlir", "// Moves every line.\n\n" + KERNEL)
    arguments = "run", project.folder / CONFIG, "--results", project.folder / "results"
    assert project.call("hlsfuse", *arguments, cwd=project.folder.parent).stderr.count("proved") == 2
    assert project.syntheses == 2


def test_variants_share_a_synthesis_and_a_new_one_leaves_the_others_alone(project):
    baseline = project.snapshot(f"{RESULTS}/unfused")
    project.write(CONFIG, BY_HAND.replace("by hand", "renamed") + "  twin: {fuse: none}\n")
    project.run()
    assert {name: row["latency_max"] for name, row in project.rows().items()} == {
        "unfused": 2,
        "renamed": 1,
        "twin": 2,
    }
    assert (project.syntheses, project.snapshot(f"{RESULTS}/unfused")) == (2, baseline)


def test_a_changed_kernel_is_synthesised_and_going_back_restores_the_old_results(project):
    source = project.folder / RESULTS / "unfused/kernel.cpp"
    old = source.read_text()
    project.write(CONFIG, PLAIN)
    project.write("configs/k.mlir", KERNEL.replace("muli", "andi"))
    project.run()
    assert (project.syntheses, list(project.rows())) == (3, ["unfused"])
    assert source.read_text() != old
    project.write("configs/k.mlir", KERNEL)
    shutil.rmtree(project.folder / ".snakemake")
    project.run()
    assert (project.syntheses, source.read_text()) == (3, old)


def test_a_deleted_result_is_made_again(project):
    shutil.rmtree(project.folder / RESULTS / "by hand")
    project.run()
    assert (project.folder / RESULTS / "by hand/open/report.json").is_file()
    assert project.syntheses == 2


def test_a_failed_tool_gives_a_failed_row_and_status_1_while_the_others_finish(project):
    fault = {"STAND_IN_VERSION": "stand-in 2", "STAND_IN_FAULT": "fail"}
    assert "ERROR: out of routing" in project.run(status=1, **fault).stdout
    unfused, fused = project.rows().values()
    assert (unfused["status"], unfused["tool"]) == ("ok", "stand-in 2")
    assert (fused["status"], fused["latency_max"]) == ("failed", None)
    assert "out of routing" in (project.folder / fused["log"]).read_text()
    assert not (project.folder / RESULTS / "by hand/open/cycles.txt").exists()
    project.call("snakemake", status=1, **fault)
    assert project.syntheses == 4


def test_a_design_that_fails_its_proof_gives_a_failed_row_and_no_code(project):
    with (project.package / "compiler.py").open("a") as source:
        source.write(
            "from hlsfuse.errors import ProofError\n"
            "def compile_kernel(kernel, fuse, *rest, real=compile_kernel):\n"
            "    if fuse == 'manual':\n"
            "        raise ProofError('a witness')\n"
            "    return real(kernel, fuse, *rest)\n"
        )
    # An edit of hlsfuse makes each design again, and repeats no synthesis.
    assert (project.run(status=1).stderr.count("unfused: proved"), project.syntheses) == (1, 2)
    unfused, fused = project.rows().values()
    assert (unfused["status"], fused["status"]) == ("ok", "failed")
    assert (fused["proved"], fused["error"], fused["latency_max"]) == (False, "a witness", None)
    assert (project.folder / RESULTS / "by hand/kernel.cpp").read_text().startswith("#error")


def test_wrong_cpp_fails_the_row_though_the_flow_succeeded(project):
    with (project.package / "flows/csim.py").open("a") as source:
        source.write(
            "def project_files(design, dialect, real=project_files):\n"
            "    files = real(design, dialect)\n"
            "    return files | {'kernel.cpp': files['kernel.cpp'].replace(' * ', ' + ')}\n"
        )
    project.write(CONFIG, PLAIN)
    project.run(status=1)
    [row] = project.rows().values()
    assert (row["status"], row["csim_passed"], row["latency_max"]) == ("failed", False, None)
    assert row["error"].startswith("C simulation failed")


def test_a_stopped_run_leaves_no_tool_behind_and_the_next_goes_on(project):
    variables = os.environ | project.variables | {"STAND_IN_VERSION": "2", "STAND_IN_FAULT": "hang"}
    command = commands.TOOLS / "hlsfuse", "run", CONFIG
    process = subprocess.Popen(command, cwd=project.folder, env=variables, stderr=subprocess.PIPE, text=True)
    while not (project.folder / "calls.hung").exists() and process.poll() is None:
        time.sleep(0.05)
    process.terminate()
    assert ("Stopped" in process.communicate()[1], process.returncode) == (True, 1)
    assert not any(psutil.pid_exists(int(pid)) for pid in (project.folder / "calls").read_text().split()[2:])
    project.run(STAND_IN_VERSION="2")
    assert [row["tool"] for row in project.rows().values()] == ["2", "2"]


def test_a_dry_run_shows_no_stale_table_and_changes_nothing(project):
    before = project.snapshot()
    project.write(CONFIG, BY_HAND + "clock_ns: 5\n")
    output = project.call("hlsfuse", "run", CONFIG, "--", "--dry-run").stdout
    assert "transform" in output
    assert "cycles" not in output
    assert project.snapshot() == before


@pytest.mark.parametrize(
    "command", [("hlsfuse", "run", "configs/*.yaml"), ("snakemake",)], ids=lambda c: c[0]
)
@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        (CONFIG, "kernel: gone.mlir", ".yaml:1: there is no kernel file"),
        (CONFIG, "kernel: [k.mlir", ".yaml:1: YAML syntax error"),
        ("configs/k.mlir", KERNEL.replace("0 to 16", "0 16"), "k.mlir:3: "),
        (CONFIG, BY_HAND + "clok_ns: 5", ".yaml:7: unknown key `clok_ns`"),
        (CONFIG, BY_HAND.replace("stage: b", "stage: nowhere"), ":6: the kernel has no stage named nowhere"),
        ("configs/other.yaml", "kernel: k.mlir\nname: it's $x", "other.yaml:2: the name `it's $x` is taken"),
        ("configs/k.mlir", KERNEL.replace("%a[%i]", "%c[15 - %i]"), ".yaml:6: compute_at b, c.i is refused"),
    ],
    ids=["missing file", "config syntax", "kernel syntax", "key", "stage", "one name", "illegal compute_at"],
)
def test_bad_input_gives_one_message_and_status_2_and_leaves_the_results(
    project, command, file, text, message
):
    before = project.snapshot()
    project.write(file, text)
    lines = project.call(*command, status=2).stderr.splitlines()
    [error] = [line for line in lines if not line.startswith(("Using workflow specific profile", " "))]
    assert error.startswith("error: ")
    assert message in error
    assert project.snapshot() == before
