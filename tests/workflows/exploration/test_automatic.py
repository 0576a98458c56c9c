"""What `space: auto` derives from a kernel."""

from itertools import islice
from pathlib import Path

import pytest

from hlsfuse.flows.flow import find_flow
from hlsfuse.workflows.config import load_study
from hlsfuse.workflows.exploration.automatic import derive
from hlsfuse.workflows.exploration.search import grid

SOLVE = """\
void solve(const float l[16][16], float x[16]) {
  for (int i = 0; i < 16; i++) {
    for (int j = 0; j < i; j++) x[i] -= l[i][j] * x[j];
    x[i] /= l[i][i];
  }
}
"""
PRODUCT = """\
void product(const short a[16][16], const short b[16][16], int c[16][16]) {
  for (int i = 0; i < 16; i++) {
    for (int j = 0; j < 16; j++) c[i][j] = 0;
    for (int k = 0; k < 16; k++)
      for (int j = 0; j < 16; j++) c[i][j] += a[i][k] * b[k][j];
  }
}
"""
SUMS = """\
void sums(const int a[2][8], int out[2]) {
  int t[2];
  for (int i = 0; i < 2; i++) {
    t[i] = 0;
    for (int k = 0; k < 8; k++) t[i] += a[i][k];
  }
  for (int i = 0; i < 2; i++) out[i] = t[i] + 1;
}
"""


@pytest.fixture
def derived(tmp_path):
    def sweep_and_base(kernel, keys=""):
        Path(tmp_path, "k.c").write_text(kernel)
        Path(tmp_path, "k.yaml").write_text(f"kernel: k.c\nflow: estimate\nexplore: {{space: auto, {keys}}}")
        study = load_study(tmp_path / "k.yaml")
        return derive(study.sweep, study.base), study.base

    return sweep_and_base


def estimate(sweep, base, values):
    recipe = sweep.recipe(base, sweep.keys(values))
    return find_flow("estimate").prepare(recipe.design(), recipe.target).known


def test_a_recurrence_gets_neither_lanes_nor_another_order(derived):
    sweep, _ = derived(SOLVE)
    assert [dimension.name for dimension in sweep.space.dimensions] == ["fuse"]


def test_a_reduction_outside_the_last_loop_gets_lanes(derived):
    sweep, base = derived(PRODUCT)
    plain = sweep.space.values(next(grid(sweep.space)))
    one, four = (estimate(sweep, base, plain | {"lanes_c_3": lanes}).latency_max for lanes in (1, 4))
    assert four < one / 2


def test_a_loop_whose_start_moves_gets_few_lanes(derived):
    sweep, _ = derived(
        PRODUCT.replace("int j = 0; j < 16; j++) c[i][j] +=", "int j = i; j < 16; j++) c[i][j] +=")
    )
    lanes = {dimension.name: dimension.listed[-1] for dimension in sweep.space.dimensions}
    assert (lanes["lanes_c_3"], lanes["lanes"]) == (4, 16)


def test_every_place_of_a_stage_is_legal_with_every_order_and_lanes(derived):
    sweep, base = derived(SUMS)
    points = [values for values in map(sweep.space.values, grid(sweep.space)) if values["fuse"] == "none"]
    assert {"at_t", "order_t", "lanes_t", "lanes"} <= points[0].keys()
    assert all(estimate(sweep, base, values).latency_max for values in points if values["dataflow"] == "none")


@pytest.mark.parametrize("is_allowed", [True, False])
def test_arguments_are_banked_only_if_their_ports_may_change(derived, is_allowed):
    sweep, base = derived(PRODUCT, f"constraints: [dsp <= 8], optimize: {{bank_arguments: {is_allowed}}}")
    for values in (sweep.optimised[0], sweep.space.values(next(grid(sweep.space))) | {"lanes_c_3": 4}):
        ports = sweep.recipe(base, sweep.keys(values)).design().program.ports
        assert any(port.banks > 1 for port in ports) == is_allowed


def test_the_optimisers_budgets_reach_up_to_a_constraint(derived):
    sweep, base = derived(PRODUCT, "constraints: {dsp: {max: 16}}")
    largest, middle = (estimate(sweep, base, values) for values in islice(sweep.optimised, 2))
    assert sorted(values["budget.dsp"] for values in sweep.optimised) == [2, 3, 4, 6, 10, 16]
    assert middle.dsp <= 4 < largest.dsp <= 16
    assert largest.latency_max < middle.latency_max < 16**3 / 2


@pytest.mark.parametrize(
    ("constraints", "dsp", "lut"),
    [
        ("[dsp < 16, 9000 >= lut, lut <= 9500]", 15, 9000),
        ("{lut: {min: 10, max: 9e3}}", 220, 9000),
        ("[dsp <= 220 / 2 and lut <= 9000]", 110, 9000),
        ("[lut <= 100 * dsp, latency_ns < 5]", 220, 53200),
    ],
)
def test_a_constraint_bounds_the_budgets_however_it_is_spelt(derived, constraints, dsp, lut):
    sweep, _ = derived("int product(int a, int b) { return a * b; }", f"constraints: {constraints}")
    assert sweep.optimised[0] == {"budget.dsp": dsp, "budget.lut": lut}
