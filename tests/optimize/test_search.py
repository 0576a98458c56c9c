"""The optimiser, as a whole: each design is run, and measured by the scheduler."""

from dataclasses import replace
from pathlib import Path

import pytest

from hlsfuse.compiler import compile_kernel
from hlsfuse.errors import Refusal
from hlsfuse.explanation import explain_text, schedule_lines
from hlsfuse.flows import estimate
from hlsfuse.frontends import COptions, read_kernel
from hlsfuse.hardware.parts import Target, find_part
from hlsfuse.hardware.predict import predict
from hlsfuse.ir.program import Interface
from hlsfuse.ir.sizes import sample_sizes
from hlsfuse.ir.steps import Budget, Partition, Pipeline, Search
from hlsfuse.optimize.allocation import Plan
from hlsfuse.optimize.survey import Survey
from hlsfuse.workflows.config import load_study
from tests.backends.verilog.simulation import verified
from tests.notation import design, kernel, reason
from tests.random_kernels import gives_the_kernels_values, random_kernel

VITIS = Target(find_part("xcu280"), 3.33, "vitis")
KERNELS = Path(__file__).parents[2] / "benchmarks" / "optimiser_kernels"
STENCIL = """
a, out = ports([18, 34], [16, 32])
t = local([18, 32])
for y in range(18):
    for x in range(32):
        t[y, x] = a[y, x] * a[y, x + 2]
for y in range(16):
    for x in range(32):
        out[y, x] = t[y, x] + t[y + 2, x]
"""


def floats(name, *sizes):
    return read_kernel(
        KERNELS / f"{name}.c", options=COptions((), dict(zip("PQRST", map(str, sizes), strict=False)))
    )


def optimised(source, target=VITIS, reassociate=False, schedule=(), **keys):
    budget = Budget(**{key: keys.pop(key) for key in ("dsp", "lut", "ff", "bram_18k") if key in keys})
    made = compile_kernel(
        source, "auto", schedule, target, reassociate=reassociate, search=Search(budget, **keys)
    )
    return made, predict(made.program, target, sample_sizes(made.kernel))


def with_ports(source, **modes):
    buffers = (
        replace(b, interface=Interface(modes[b.name])) if b.name in modes else b
        for b in source.program.buffers
    )
    return replace(source, program=replace(source.program, buffers=tuple(buffers)))


@pytest.mark.parametrize(
    ("name", "sizes", "multiply_adds"),
    [("gemm", (101, 127, 131), 101 * 127 * 131), ("bicg", (397, 419), 2 * 397 * 419)],
)
def test_prime_sizes_come_near_the_bound_with_floats_in_their_order(name, sizes, multiply_adds):
    made, counted = optimised(floats(name, *sizes), dsp=100)
    assert counted.dsp <= 100 and not made.reassociated
    assert counted.cycles_min < 1.08 * multiply_adds / 20


def test_under_vitis_the_budget_holds_for_addresses_and_for_nests_that_start_together(tmp_path):
    (tmp_path / "two.c").write_text("""
        void two(float a[90][110], float b[70][50], float x[110], float z[50], float p[90], float q[70]) {
            for (int i = 0; i < 90; i++) for (int j = 0; j < 110; j++) p[i] += a[i][j] * x[j];
            for (int i = 0; i < 70; i++) for (int j = 0; j < 50; j++) q[i] += b[i][j] * z[j];
        }""")
    (tmp_path / "two.yaml").write_text(
        "kernel: two.c\nflow: estimate\nvariants: {v: {optimize: {budget: {dsp: 40}}}}"
    )
    recipe = load_study(tmp_path / "two.yaml").variants["v"]
    report = estimate.prepare(recipe.design(), recipe.target).known
    assert report.dsp <= 40 and report.latency_max < 1.5 * (90 * 110 + 70 * 50) / 8


def test_the_hardware_gives_the_kernels_bits_in_the_predicted_cycles(tmp_path):
    made, _ = optimised(floats("gemm", 5, 13, 11), dsp=20)
    assert verified(made, tmp_path, VITIS).cycles_min < 5 * 13 * 11 / 2


def test_a_lone_sum_is_regrouped_only_with_the_key(tmp_path):
    (tmp_path / "dot.c").write_text(
        "float dot(const float a[999], const float b[999]) {"
        " float s = 0; for (int i = 0; i < 999; i++) s += a[i] * b[i]; return s; }"
    )
    source = read_kernel(tmp_path / "dot.c")
    strict, slow = optimised(source, dsp=20)
    assert not strict.reassociated and slow.cycles_min > 6 * 999
    assert "the recurrence through s" in reason(strict, "optimize", False)
    regrouped, _ = optimised(source, reassociate=True, dsp=20)
    assert regrouped.reassociated and verified(regrouped, tmp_path, VITIS).cycles_min < 999 / 2


def test_the_printed_schedule_gives_the_same_design(tmp_path):
    start = f"kernel: {KERNELS / 'atax.c'}\ndefines: {{P: 40, Q: 30}}\nreassociate: true\nvariants:\n"
    (tmp_path / "a.yaml").write_text(start + "  v: {optimize: {budget: {dsp: 24}}}\n")
    found = load_study(tmp_path / "a.yaml").variants["v"].design()
    (tmp_path / "b.yaml").write_text(
        start + "  v:\n" + "".join(f"  {line}\n" for line in schedule_lines(found.schedule))
    )
    assert load_study(tmp_path / "b.yaml").variants["v"].design().program == found.program
    assert "- vectorize: {loops: [" in explain_text(found)


def test_less_than_one_lane_shares_operators_and_nothing_is_refused():
    source = floats("gesummv", 40)
    _, counted = optimised(source, dsp=5)
    assert counted.dsp == 5 and counted.cycles_min < 2.2 * 40 * 40
    with pytest.raises(Refusal, match="no design was found within 4 DSPs; the nearest takes 5 "):
        optimised(source, dsp=4)
    assert optimised(source, dsp=0, lut=5000, fabric=True)[1].dsp == 0


def test_adders_in_fabric_buy_more_multipliers():
    source = floats("gemm", 60, 60, 60)
    counts = [optimised(source, dsp=30, fabric=fabric)[1] for fabric in (False, True)]
    assert [each.dsp for each in counts] == [30, 30]
    assert counts[1].cycles_min < 0.65 * counts[0].cycles_min


@pytest.mark.parametrize(("key", "limit"), [("lut", 9000), ("ff", 6000), ("bram_18k", 0)])
def test_every_resource_counts(key, limit):
    _, counted = optimised(floats("gemm", 96, 96, 96), **{"dsp": 100, key: limit})
    assert getattr(counted, key) <= limit
    assert counted.cycles_min < 96**3 / 5


def test_an_image_pipeline_is_fused_and_takes_several_pixels_a_cycle():
    made = design(STENCIL, "auto", search=Search(Budget(dsp=24)))
    assert predict(made.program, Target()).cycles_min < 18 * 34 / 5


def test_streams_and_unbanked_arguments_keep_their_ports():
    streamed, _ = optimised(with_ports(kernel(STENCIL), a="axis", out="axis"), Target(), dsp=24)
    plain, _ = optimised(kernel(STENCIL), Target(), dsp=24, bank_arguments=False)
    for made in streamed, plain:
        assert all(port.banks == 1 for port in made.program.ports)
        assert gives_the_kernels_values(made.kernel, made.program)


def test_the_users_steps_stand():
    steps = (Partition("a", "cyclic", 2, 3), Pipeline("ax.j", 9))
    made, counted = optimised(floats("atax", 60, 60), schedule=steps, dsp=30)
    assert made.schedule[:2] == steps
    assert {each.dimension: each.factor for each in made.program.buffer["a"].banked}[1] == 3
    assert [loop.ii for loop in counted.loops if loop.name == "ax.j"] == [9]


@pytest.mark.parametrize("seed", range(6))
def test_a_random_kernel_keeps_its_values_and_is_never_slower_than_auto(seed):
    source = random_kernel(seed, intricate=False)
    made, counted = optimised(source, Target(), lut=4000)
    assert gives_the_kernels_values(made.kernel, made.program)
    auto = predict(compile_kernel(source).program, Target(), sample_sizes(made.kernel))
    assert counted.cycles_min <= auto.cycles_min or auto.lut > 4000


def test_arrays_in_ddr_are_copied_on_chip_where_lanes_reuse_them():
    source = with_ports(floats("gemm", 32, 32, 32), a="m_axi", b="m_axi", c="m_axi", out="m_axi")
    made, counted = optimised(source, dsp=80)
    assert all(port.banks == 1 for port in made.program.ports)
    assert counted.cycles_min < 32**3 / 5


def test_a_factorisation_gives_all_its_sums_a_term_at_once(tmp_path):
    (tmp_path / "solve.c").write_text("""
        void solve(const float m[48][48], const float b[48], float x[48]) {
            for (int i = 0; i < 48; i++) {
                float s = b[i];
                for (int j = 0; j < i; j++) s -= m[i][j] * x[j];
                x[i] = s / m[i][i];
            }
        }""")
    source = read_kernel(tmp_path / "solve.c")
    made, counted = optimised(source, Target(), dsp=8)
    assert gives_the_kernels_values(made.kernel, made.program) and not made.reassociated
    assert counted.cycles_min < 0.6 * predict(compile_kernel(source).program, Target()).cycles_min


def test_nests_in_turn_share_their_narrow_multipliers(tmp_path):
    (tmp_path / "layers.c").write_text("""
        void layers(const char x[32], const char v[32][32], const char w[32][32], char h[32], int y[32]) {
            for (int i = 0; i < 32; i++) for (int j = 0; j < 32; j++) h[i] += (v[i][j] * x[j]) >> 4;
            for (int i = 0; i < 32; i++) for (int j = 0; j < 32; j++) y[i] += w[i][j] * h[j];
        }""")
    _, counted = optimised(read_kernel(tmp_path / "layers.c"), Target(), dsp=8)
    assert counted.dsp == 8 and counted.cycles_min < 1.1 * 2 * 32 * 32 / 8


def test_narrow_products_are_not_planned_to_share_the_dsps_of_vitis(tmp_path):
    (tmp_path / "layer.c").write_text("""
        void layer(const char x[32], const char w[16][32], int y[16]) {
            for (int i = 0; i < 16; i++) for (int j = 0; j < 32; j++) y[i] += w[i][j] * x[j];
        }""")
    program = compile_kernel(read_kernel(tmp_path / "layer.c"), "none").kernel
    ((pipeline, *_),) = Survey(program, VITIS, Search(Budget(), for_vitis=True), False).nests
    plan = Plan({}).spending(pipeline.option((4, 2), ii=2).cost)
    assert plan.area.dsp == 8
