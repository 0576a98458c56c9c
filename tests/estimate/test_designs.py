"""Where a test names Vitis, its figures are those of published reports of such loops on the U280."""

import json
import subprocess
import sys

import pytest

from hlsfuse.compiler import compile_kernel
from hlsfuse.flows.flow import Tool, find_flow
from hlsfuse.frontends import read_kernel
from hlsfuse.hardware.parts import Target, find_part

U280, ZYNQ = Target(find_part("xcu280-fsvh2892-2L-e"), 3.33), Target()
AXPY = "void k(float a, float x[410], float y[410]) { for (int i = 0; i < 410; i++) y[i] += a * x[i]; }"
DOT = """void k(float x[400], float y[400], float *out) {
  float sum = 0;
  for (int i = 0; i < 400; i++) sum += x[i] * y[i];
  *out = sum;
}"""
TASKS = """#include <hls_stream.h>
void scale(float a[64][50], hls::stream<float> &s) {
  for (int i = 0; i < 64; i++) for (int j = 0; j < 50; j++) s.write(a[i][j] * 3);
}
void shift(hls::stream<float> &s, float b[64][50]) {
  for (int i = 0; i < 64; i++) for (int j = 0; j < 50; j++) b[i][j] = s.read() * 5;
}
void k(float a[64][50], float b[64][50]) {
  #pragma HLS dataflow
  hls::stream<float> s;
  #pragma HLS stream variable=s depth=DEPTH
  scale(a, s);
  shift(s, b);
}"""


@pytest.fixture
def estimated(tmp_path):
    def report(source, target=U280, **tool):
        (path := tmp_path / "k.cpp").write_text(source)
        design = compile_kernel(read_kernel(path, "k"), "none", target=target)
        plan = find_flow("estimate", Tool(**tool)).prepare(design, target)
        assert not plan.commands
        return plan.known

    return report


def test_a_pipeline_has_the_depth_and_dsps_that_vitis_reports(estimated):
    report = estimated(AXPY)
    assert [(loop.trip_count, loop.ii, loop.depth) for loop in report.loops] == [(410, 1, 14)]
    assert (report.latency_max, report.dsp, report.bram_18k) == (424, 5, 0)
    assert report.timing_met and report.fits and report.latency_ns == pytest.approx(424 * 3.33)
    assert all("estimate" in report.sources[key] for key in ("latency_max", "lut", "dsp"))


def test_a_float_sum_gets_the_adder_with_no_dsp_and_says_what_limits_it(estimated):
    report = estimated(DOT)
    assert (report.loops[0].ii, report.dsp) == (4, 3)
    assert report.loops[0].limit == "the recurrence through sum, at a distance of 1"
    assert estimated(DOT, ZYNQ).loops[0].ii == 5


def test_depths_follow_the_clock_and_its_uncertainty(estimated):
    depths = [estimated(AXPY, Target(U280.part, ns)).loops[0].depth for ns in (10, 5, 3.33, 2.5, 2)]
    assert depths == sorted(set(depths))
    assert estimated(AXPY, uncertainty_percent=45).loops[0].depth == depths[3]


def test_a_clock_that_no_ram_can_meet_is_missed(estimated):
    assert estimated(AXPY, Target(clock_ns=2)).timing_met is False


def test_a_binding_moves_an_adder_out_of_the_dsps(estimated):
    source = """void k(float x[64], float y[64]) { for (int i = 0; i < 64; i++) {
      float t = y[i] + x[i];
      #pragma HLS bind_op variable=t op=fadd impl=fabric
      y[i] = t; } }"""
    bound, plain = estimated(source), estimated(source.replace("#pragma", "//"))
    assert (bound.dsp, plain.dsp) == (0, 2) and bound.lut > plain.lut


def test_loops_that_share_nothing_run_at_once_and_others_share_their_cores(estimated):
    source = """void k(float a[500], float b[500], float c[500], float d[500]) {
      for (int i = 0; i < 500; i++) b[i] = a[i] * 3;
      for (int i = 0; i < 500; i++) d[i] = SECOND[i] * 5;
    }"""
    apart, chained = (estimated(source.replace("SECOND", name)) for name in "cb")
    assert (chained.latency_max, chained.dsp, apart.dsp) == (2 * apart.latency_max, 3, 6)


def test_ports_limit_an_argument_but_a_local_array_is_copied(estimated):
    taps = " + ".join(f"SOURCE[i + {tap}]" for tap in range(6))
    source = f"""void k(int a[1030], int b[1024]) {{
      int t[1030];
      for (int i = 0; i < 1030; i++) t[i] = a[i];
      for (int i = 0; i < 1024; i++) b[i] = t[i] + {taps};
    }}"""
    direct, copied = (estimated(source.replace("SOURCE", name), ZYNQ) for name in "at")
    assert (direct.loops[1].ii, direct.loops[1].limit) == (3, "6 accesses to a, which has 2 ports")
    assert copied.loops[1].ii == 1 and copied.bram_18k > direct.bram_18k


@pytest.mark.parametrize(
    ("mode", "test", "ii"), [("bram", "1", 1), ("bram", "i > 2", 3), ("s_axilite", "i > 2", 6)]
)
def test_taps_that_only_some_iterations_load_stay_in_the_loop_and_share_their_ports(
    estimated, mode, test, ii
):
    taps = " ^ ".join(f"(w[{tap}] + a[i])" for tap in range(6))
    source = f"""void k(const int w[6], const int a[64], int b[64]) {{
      #pragma HLS interface {mode} port=w
      for (int i = 0; i < 64; i++) if ({test}) b[i] = {taps};
    }}"""
    assert estimated(source).loops[-1].ii == ii


@pytest.mark.parametrize(
    ("words", "bram_18k", "uram"), [(128, 0, 0), (400, 1, 0), (1260, 4, 0), (4096, 0, 1), (44000, 86, 0)]
)
def test_an_array_takes_the_memory_that_vitis_reports(estimated, words, bram_18k, uram):
    report = estimated(f"""void k(float a[{words}]) {{
      float t[{words}];
      for (int i = 0; i < {words}; i++) t[i] = a[i];
      for (int i = 0; i < {words}; i++) a[i] = t[{words - 1} - i];
    }}""")
    assert (report.bram_18k, report.uram) == (bram_18k, uram)


def test_tasks_overlap_through_a_fifo_and_share_no_core(estimated):
    report = estimated(TASKS.replace("DEPTH", "2"))
    alone = estimated(TASKS.replace("DEPTH", "2").replace("#pragma HLS dataflow", ""))
    assert 3200 < report.latency_max < 3230 and alone.latency_max > 6400
    assert report.dsp == alone.dsp + 3 and report.details["memories"]["s"]["kind"] == "FIFO"


def test_a_deep_fifo_counts_as_vitis_counts_it_and_fits_as_it_is(estimated):
    report = estimated(TASKS.replace("DEPTH", "200000"), ZYNQ)
    assert report.bram_18k == 1 and report.details["bram_18k_with_whole_fifos"] > 280
    assert report.fits is False and "FIFO" in report.warnings[-1]


def test_an_m_axi_port_is_slower_out_of_order(estimated):
    source = """void k(int a[64][64], int b[64][64]) {
      #pragma HLS interface m_axi port=a bundle=in
      for (int i = 0; i < 64; i++) for (int j = 0; j < 64; j++) b[i][j] = a ORDER;
    }"""
    rows, columns = (estimated(source.replace("ORDER", order)) for order in ("[i][j]", "[j][i]"))
    assert rows.loops[0].ii == 1 and rows.lut > 500
    assert columns.latency_max > 4 * rows.latency_max and "no burst" in columns.loops[0].limit


@pytest.mark.parametrize(("type", "dsp"), [("ap_int<6>", 0), ("ap_fixed<16, 8>", 1), ("int", 3)])
def test_a_product_takes_dsps_by_its_width(estimated, type, dsp):
    report = estimated(f"""#include <ap_fixed.h>
    void k({type} a[64], {type} b[64]) {{ for (int i = 0; i < 64; i++) a[i] = a[i] * b[i]; }}""")
    assert report.dsp == dsp


def test_a_loop_that_data_ends_has_no_most_cycles(estimated):
    report = estimated("void k(int *a) { while (*a > 1) *a = *a / 2; }")
    assert report.latency_max is None and report.latency_ns is None and report.latency_min >= 1


def test_unsafe_math_makes_a_tree_of_a_float_sum(estimated):
    taps = " + ".join(f"a{tap}[i]" for tap in range(8))
    arrays = "".join(f"float a{tap}[64], " for tap in range(8))
    source = f"void k({arrays}float b[64]) {{ for (int i = 0; i < 64; i++) b[i] = {taps}; }}"
    assert estimated(source).loops[0].depth - estimated(source, unsafe_math=True).loops[0].depth == 4 * 7


def test_a_run_gives_rows_that_say_they_are_estimates(tmp_path):
    (tmp_path / "dot.c").write_text(DOT)
    command = [sys.executable, "-m", "hlsfuse", "run", "dot.c", "--flow", "estimate"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    rows = json.loads((tmp_path / "results/dot/compare.json").read_text())["rows"]
    assert [(row["flow"], row["dsp"], row["loops"][0]["ii"]) for row in rows] == [("estimate", 5, 5)] * 2
    assert "no tool" in rows[0]["sources"]["latency_max"]
