"""The Bambu flow against the stand-in, with the real Yosys."""

import os
import runpy
import shutil
import subprocess

import pytest

from hlsfuse.flows.flow import Tool, find_flow
from hlsfuse.flows.originals import Original
from hlsfuse.flows.outside import returns
from hlsfuse.flows.outside.launcher import MissingTool, find_outside
from hlsfuse.flows.runner import write_files
from hlsfuse.flows.staging import Project
from hlsfuse.hardware.parts import Target, find_part
from tests.flows.outside import stand_ins
from tests.flows.outside.stand_ins import ODD_NAME, install, run_flow


@pytest.fixture(scope="module")
def design(tmp_path_factory):
    return stand_ins.design(tmp_path_factory.mktemp("kernel"))


@pytest.fixture
def bambu(design, tmp_path, monkeypatch):
    """By default it goes on to the stand-in's Vivado, which is quicker than Yosys."""
    stand_ins.hide_real_tools(monkeypatch)
    for program in "bambu", "verilator", "vivado":
        install(tmp_path / "bin", program)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)

    def run(fault="none", until="impl", **options):
        monkeypatch.setenv("STAND_IN_FAULT", fault)
        return run_flow("bambu", design, tmp_path / ODD_NAME, until=until, **options)[0]

    return run


def test_cycles_come_from_its_simulation_and_cells_from_yosys_in_a_folder_with_spaces(bambu):
    report = bambu("", until=None)
    assert (report.error, report.cosim_passed, report.latency_min, report.latency_max) == (
        None,
        True,
        100,
        120,
    )
    assert 10 < report.ff <= 10 + 18 and report.details["estimates"] == {"ff": 77}  # a counter and a word
    assert report.sources["ff"].startswith("Yosys")
    assert report.tool == find_flow("bambu").tool_version()
    assert [warning.split(",")[0] for warning in report.warnings][:2] == [
        "Bambu lacks xc7z020clg400-1",
        "Bambu flattens no nest",
    ]


def test_cells_are_counted_for_the_users_own_cpp_whose_module_has_a_mangled_name(tmp_path, monkeypatch):
    (tmp_path / "k.cpp").write_text("void k(const int a[4], int b[4]) { b[0] = a[0]; }")
    own = Original(Project.of([tmp_path / "k.cpp"], {}, [], [], None), "k", None, {}, None, None)
    plan = find_outside("bambu").prepare_original(own, Target())
    write_files(plan, tmp_path)
    (tmp_path / "k.v").write_text("module datapath__Z1kPKiPi();\nmodule _Z1kPKiPi();\nmodule _Z4kinki();\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("pyosys.libyosys.run_pass", lambda command, design: asked.append(command))
    asked = []
    runpy.run_path(plan.commands[-1].arguments[-1])
    assert " -top _Z1kPKiPi " in asked[1]


def test_vivados_cells_are_taken_where_it_is_asked_for(bambu):
    report = bambu()
    assert (report.lut, report.ff, report.clock_estimated_ns, report.latency_max) == (50, 40, 4, 120)
    assert report.sources["lut"] == "Vivado place and route, run by Bambu"


@pytest.mark.parametrize(
    ("part", "device", "is_replaced"),
    [
        ("xc7z020clg484-1", "xc7z020-1clg484-VVD", False),
        ("xcu55c-fsvh2892-2L-e", "xcu55c-2Lfsvh2892-VVD", False),
        ("xc7z010clg400-1", "xc7z020-1clg484-VVD", True),
        ("xc7a35tcpg236-1", "xc7a100t-1csg324-VVD", True),
        ("xcku115-flva1517-2-e", "xcku060-3ffva1156-VVD", True),
        ("xczu7ev-ffvc1156-2-e", "xcu280-2Lfsvh2892-VVD", True),
    ],
)
def test_a_part_that_bambu_lacks_is_replaced_by_its_nearest_and_the_row_says_so(
    bambu, part, device, is_replaced
):
    report = bambu(target=Target(find_part(part), 3.33))
    assert (report.error, report.part, report.details["device"]) == (None, part, device)
    assert any(device in warning for warning in report.warnings) == is_replaced


@pytest.mark.parametrize(
    ("fault", "cause", "cosim_passed"),
    [
        ("mismatch", "Bambu failed: ERROR: MDPI driver: Memory parameter 1 (35/1024) mismatch", False),
        ("returns_1", "Bambu failed: Warning: Returned error code!", False),
        ("no_pass_line", "the test bench did not reach its end", None),
        ("no_xml", "left no result of its simulation", None),
        ("cut", "the report is cut off", None),
    ],
)
def test_status_0_proves_nothing(bambu, fault, cause, cosim_passed):
    report = bambu(fault)
    assert cause in report.error
    assert (report.status, report.cosim_passed, report.latency_max) == ("failed", cosim_passed, None)


def test_a_compile_error_is_quoted_with_its_line(bambu):
    report = bambu("", edit=lambda files: files | {"kernel.cpp": "#error unheard of\n" + files["kernel.cpp"]})
    assert "kernel.cpp:1:2: error: " in report.error


def test_a_wrong_kernel_fails_its_test_bench(bambu):
    report = bambu("", edit=lambda files: files | {"kernel.cpp": files["kernel.cpp"].replace(" * ", " - ")})
    assert (report.error.startswith("Bambu failed: FAIL"), report.cosim_passed) == (True, False)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *(
            ("#pragma nounroll", f"#pragma HLS {pragma}\n;")
            for pragma in (
                *("PIPELINE II=1", "unroll", "dataflow", "array_partition variable=a complete"),
                *("interface m_axi port=a", "interface mode=m_axi port=a offset=slave"),
                *("interface mode=s_axilite port=return", "interface mode=ap_memory port=a"),
                "interface mode=bram port=a",
            )
        ),
        ("int32_t a[4][8]", "int32_t *a"),
        ("int32_t a[4][8]", "bool a[4][8]"),
        ("int32_t a[4][8]", "int32_t a[4][8], int a_q0"),
        ("int32_t a[4][8]", "int32_t a[4][8], int clock"),
        ("twice", "thrice"),
    ],
)
def test_the_stand_in_refuses_what_is_fatal_or_silently_wrong_in_bambu(bambu, old, new):
    report = bambu(edit=lambda files: files | {"kernel.cpp": files["kernel.cpp"].replace(old, new)})
    assert "error -> " in report.error


def test_a_missing_verilator_is_noticed_before_bambu_runs(tmp_path, monkeypatch):
    tool = Tool(path=install(tmp_path, "bambu"))
    for program in "bash", "dirname", "rm":
        (tmp_path / program).symlink_to(shutil.which(program))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(MissingTool, match="verilator was not found on PATH, and Bambu needs it"):
        find_flow("bambu", tool).tool_version()


def test_a_run_by_hand_is_read_with_bambus_own_estimates_and_only_for_its_own_clock(bambu, design, tmp_path):
    bambu()
    flow, folder = find_flow("bambu"), tmp_path / "by hand"
    returns.write_prepared(plan := flow.prepare(design, Target()), folder)
    assert not returns.returned(folder)
    subprocess.run(["bash", folder / "run.sh"], check=True, capture_output=True)
    assert returns.returned(folder)
    assert returns.was_run_on(plan, folder)
    report = flow.parse(plan, folder)
    assert (report.latency_max, report.ff, report.sources["ff"]) == (120, 77, "Bambu 2024.10 estimate")
    assert not returns.was_run_on(flow.prepare(design, Target(clock_ns=5)), folder)
