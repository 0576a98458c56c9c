import subprocess
from dataclasses import replace

import pytest

from hlsfuse.backends.verilog.operators import module_text
from hlsfuse.compiler import compile_kernel
from hlsfuse.errors import HlsfuseError
from hlsfuse.flows import csim, runner
from hlsfuse.flows import open as flow
from hlsfuse.flows.open import yosys
from hlsfuse.frontends import read_kernel
from hlsfuse.frontends.mlir import parse_kernel
from hlsfuse.hardware.operators import operator
from hlsfuse.hardware.parts import Target, find_part
from hlsfuse.ir.program import Interface
from hlsfuse.ir.types import F32
from hlsfuse.schedule.interfaces import wire_ports

SQUARE_THEN_FLIP = """
func.func @square(%in: memref<1024xi16>, %out: memref<1024xi16>) {
  %squares = memref.alloc() : memref<1024xi16>
  %mask = arith.constant 85 : i16
  affine.for %i = 0 to 1024 {
    %value = affine.load %in[%i] : memref<1024xi16>
    %square = arith.muli %value, %value : i16
    affine.store %square, %squares[%i] : memref<1024xi16>
  }
  affine.for %i = 0 to 1024 {
    %square = affine.load %squares[%i] : memref<1024xi16>
    %flipped = arith.xori %square, %mask : i16
    affine.store %flipped, %out[%i] : memref<1024xi16>
  }
  return
}
"""
ENDLESS = """
func.func @count(%total: memref<i32>, %step: i32) {
  affine.for %i = 0 to 2000000000 {
    %old = affine.load %total[] : memref<i32>
    %new = arith.addi %old, %step : i32
    affine.store %new, %total[] : memref<i32>
  }
  return
}
"""
TARGET = Target()


def plan_of(text, fuse="none", target=TARGET):
    return flow.prepare(compile_kernel(parse_kernel(text), fuse, target=target), target)


@pytest.fixture(scope="module")
def unfused(tmp_path_factory):
    plan, folder = plan_of(SQUARE_THEN_FLIP), tmp_path_factory.mktemp("unfused")
    return plan, folder, runner.run(flow, plan, folder)


def test_a_bus_is_built_as_a_ram_port_and_the_report_says_so():
    kernel = parse_kernel(SQUARE_THEN_FLIP)
    wired = wire_ports(kernel.program, {"out": (Interface("m_axi"), kernel.program.position)})
    plan = flow.prepare(compile_kernel(replace(kernel, program=wired), "none"), TARGET)
    assert plan.files["kernel.v"] == plan_of(SQUARE_THEN_FLIP).files["kernel.v"]
    assert "does not build m_axi for out: its figures assume on-chip RAM" in plan.known.warnings[0]


def test_a_run_gives_simulated_cycles_and_synthesised_cells(unfused):
    _, _, report = unfused
    assert (report.status, report.cosim_passed, report.fits, report.timing_met) == ("ok", True, True, True)
    assert 2048 < report.latency_min == report.latency_max < 2060
    assert report.latency_ns == 10 * report.latency_max
    assert (report.dsp, report.bram_18k, report.uram) == (1, 1, 0)
    assert 0 < report.lut < 200 and 0 < report.ff < 200
    assert [(loop.trip_count, loop.ii) for loop in report.loops] == [(1024, 1), (1024, 1)]
    assert "CXXRTL" in report.sources["latency_max"] and "Yosys" in report.sources["lut"]


def test_the_folder_reruns_by_hand_and_fusion_shows_in_its_figures(unfused, tmp_path):
    plan = plan_of(SQUARE_THEN_FLIP, "max", Target(find_part("xcu280-fsvh2892-2L-e")))
    runner.write_files(plan, tmp_path)
    subprocess.run(f"sh run.sh > {runner.LOG}", shell=True, cwd=tmp_path, check=True)
    report = flow.parse(plan, tmp_path)
    assert report.latency_max < 0.51 * unfused[2].latency_max
    assert (report.bram_18k, report.details["cells"]["DSP48E2"]) == (0, 1)


def test_wrong_values_fail_the_run(unfused, tmp_path):
    plan = unfused[0]
    files = plan.files | {"kernel.v": plan.files["kernel.v"].replace("16'd85", "16'd84")}
    report = runner.run(flow, plan.model_copy(update={"files": files}), tmp_path)
    assert (report.status, report.latency_max, report.lut) == ("failed", None, None)
    assert "RTL simulation failed" in report.error and "mismatches" in report.error


def test_cycles_that_differ_from_the_prediction_fail_the_run(unfused):
    plan, folder, report = unfused
    cycles = report.latency_max
    known = plan.known.updated(latency_min=cycles + 1, latency_max=cycles + 1)
    report = runner.read_report(flow, plan.model_copy(update={"known": known}), folder, runner.Outcome())
    assert report.status == "failed"
    assert f"took {cycles} cycles, but the scheduler predicted {cycles + 1}" in report.error


def test_a_design_too_long_to_simulate_is_synthesised_with_the_schedulers_cycles(tmp_path):
    report = runner.run(flow, plan_of(ENDLESS, target=Target(find_part("xc7s50csga324-1"))), tmp_path)
    assert (report.status, report.cosim_passed, report.fits) == ("ok", None, None)
    assert report.latency_max >= 2_000_000_000 and report.lut > 0
    assert "too long to simulate" in report.sources["latency_max"]


@pytest.mark.parametrize(
    ("rounds", "size", "command", "warning"),
    [(10**7, 1000, ("./testbench", "1"), ""), (10**9, 1000, None, "too long"), (1, 10**9, None, "too large")],
)
def test_c_simulation_makes_only_the_calls_that_a_host_can_afford(tmp_path, rounds, size, command, warning):
    (path := tmp_path / "k.c").write_text(
        f"void k(int a[{size}]) {{ for (int t = 0; t < {rounds}; t++) for (int i = 0; i < {size}; i++)"
        " a[i] += 3; }"
    )
    plan = csim.prepare(compile_kernel(read_kernel(path), "none"), Target())
    assert (plan.commands[-1].arguments if plan.commands else None) == command
    assert [warning in each for each in plan.known.warnings] == [True] * bool(warning)


def test_a_clock_faster_than_one_step_of_an_operator_is_missed():
    known = plan_of(SQUARE_THEN_FLIP, target=Target(clock_ns=3)).known
    assert known.timing_met is False and known.clock_estimated_ns > 3


def test_a_design_larger_than_the_part_does_not_fit(unfused, tmp_path):
    plan, folder, _ = unfused
    (tmp_path / runner.LOG).write_bytes((folder / runner.LOG).read_bytes())
    (tmp_path / "cells.json").write_text('{"modules": {}, "design": {"num_cells_by_type": {"DSP48E1": 221}}}')
    assert flow.parse(plan, tmp_path).fits is False


def test_each_instance_of_an_operator_is_counted_and_its_multiplier_is_in_dsps(tmp_path):
    multiplier = replace(operator("mul", (F32, F32), F32, TARGET), module="hlsfuse_product")
    top = """module cube (input wire clk, input wire [31:0] a, output wire [31:0] y);
      wire [31:0] square;
      hlsfuse_product first (clk, a, a, square), second (clk, square, a, y);
    endmodule"""
    for name, text in {"kernel.v": module_text(multiplier) + top, **yosys.synthesis_files()}.items():
        (tmp_path / name).write_text(text)
    command = yosys.synthesis_command("cube", TARGET.part).arguments
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    used = yosys.resources(yosys.read_cells(tmp_path))
    assert used["dsp"] == 2 * multiplier.dsp == 4
    assert used["lut"] == pytest.approx(2 * multiplier.lut, rel=0.25)


def test_memories_and_shift_registers_count_as_the_luts_that_they_occupy():
    cells = {"LUT3": 5, "INV": 1, "SRL16E": 2, "RAM64M": 3, "CARRY4": 9, "RAMB36E1": 2, "RAMB18E1": 1}
    assert yosys.resources(cells) == {"lut": 20, "ff": 0, "dsp": 0, "bram_18k": 5, "uram": 0}


def test_a_cell_of_unknown_size_is_not_left_out_silently():
    with pytest.raises(HlsfuseError, match="LDCE"):
        yosys.resources({"LUT2": 1, "LDCE": 4})
