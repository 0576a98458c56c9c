from dataclasses import replace

import pytest

from hlsfuse.compiler import compile_kernel
from hlsfuse.errors import InputError, Refusal
from hlsfuse.frontends import read_kernel
from hlsfuse.hardware.parts import Target
from hlsfuse.hardware.predict import predict
from hlsfuse.ir.program import Interface, Loop
from hlsfuse.ir.relations import TooHard
from hlsfuse.ir.sizes import sample_sizes
from hlsfuse.ir.steps import Dataflow, Partition, Reassociate, Stream, Unroll
from hlsfuse.ir.waits import Network
from tests.dataflow.concurrency import fifos, kinds, tasks, verdict
from tests.dataflow.kernels import CHAIN, SKIP, image, streamed
from tests.notation import kernel, reason
from tests.random_kernels import gives_the_kernels_values, random_kernel


def checked(design):
    """It gives the kernel's values in order, and finishes with pipelines that hold values back."""
    assert gives_the_kernels_values(design.kernel, design.program)
    for seed in range(2):
        assert verdict(design.program, sample_sizes(design.kernel), lag=3, seed=seed) == "finishes"
    return design


def names(design):
    return [task.name for task in tasks(design.program)]


def depth(design, name):
    return fifos(design.program)[name].channel.depth


def test_a_chain_needs_only_the_least_fifos():
    design = checked(streamed(image(*CHAIN)))
    assert names(design) == ["b", "c", "out"]
    assert design.program.local_bits == 2 * 2 * 32


def test_a_path_that_skips_a_stencil_holds_a_row_at_any_size():
    checked(streamed(image(*SKIP)))
    design = streamed(image(*SKIP, height=1080, width=1920))
    assert 1920 < depth(design, "b_to_out") < 1920 + 32
    assert design.program.local_bits < 3.1 * 1920 * 32


def test_a_streamed_stencil_takes_about_a_cycle_for_each_pixel():
    design = streamed(image(*SKIP, height=64, width=64))
    assert predict(design.program, Target()).cycles_max < 1.05 * 64 * 64


def test_a_width_that_is_set_at_run_time_is_safe_for_short_rows_too():
    stages = [f"for y in range(H):\n for x in range(w):\n  {s.replace('W - 1', 'w - 1')}" for s in SKIP]
    design = streamed(image(*stages, width=40, ports="a, out, w = ports([H, W], [H, W], None)"))
    assert depth(design, "b_to_out") < 2 * 40
    for width in (1, 2, 5, 40):
        assert {verdict(design.program, {"w": width}, 3, seed) for seed in range(4)} == {"finishes"}


def test_an_argument_with_two_readers_gets_a_copying_stage():
    design = checked(streamed(image("b[y, x] = a[y, x] * 3", "out[y, x] = a[y, x] - b[y, x]")))
    assert names(design) == ["read_a", "b", "out"]
    assert "only one task may read an argument" in reason(design, "copy", True)


def test_a_reader_in_another_order_gets_a_ping_pong_buffer_and_a_witness():
    design = checked(streamed(image("b[y, x] = a[y, x] * 3", "out[y, x] = b[H - 1 - y, x] + b[y, 0]")))
    assert kinds(design.program) == {"b": ["pingpong"]}
    assert "b[0, 1] is written before b[1, 0] but read after it" in reason(design, "stream", False)


def test_a_reader_follows_the_writers_order_only_where_that_pays():
    def reading(value):
        return checked(streamed(image("b[y, x] = a[y, x] * 3", f"out[0, x] = {value}", width=8)))

    assert "with its loops in the writer's order" in reason(reading("out[0, x] + b[x, y]"), "stream", True)
    assert "reads it in another order" in reason(reading(f"out[0, x]{' * b[x, y]' * 4}"), "stream", False)


def test_a_fifo_beside_a_ping_pong_buffer_holds_all_that_comes_first():
    stages = "b[y, x] = a[y, x] * 3", "c[y, x] = b[H - 1 - y, x] + b[y, 0]", "out[y, x] = c[y, x] - b[y, x]"
    assert depth(checked(streamed(image(*stages, width=8))), "b_to_out") == 64


@pytest.mark.parametrize(
    "reader",
    [
        "for y in range(4):\n for x in range(5):\n  out[y, x] = b[2 * y, 2 * x] + b[2 * y + 1, 2 * x + 1]",
        "out[y, x] = b[y // 2, x // 2]",
        "for y in range(2, 6):\n for x in range(1, W, 3):\n  out[y, x] = b[y, x]",
        "for y in range(H):\n for x in range(W):\n  for k in range(W):\n   out[y, x] = out[y, x] + b[y, k]",
    ],
    ids=["pooling", "upsampling", "cropping", "a row for each of a row"],
)
def test_a_reader_that_skips_or_repeats_still_takes_each_element_once(reader):
    assert kinds(checked(streamed(image("b[y, x] = a[y, x] * 3", reader))).program) == {"b": ["fifo"]}


def test_a_sum_sends_only_its_final_value_and_a_product_gets_room_for_a_row():
    def product(target, left):
        return f"{target}[y, x] = 0\n  for k in range(W):\n   {target}[y, x] = {target}[y, x] + {left}"

    ports = "a, m, n, out = ports([H, W], [W, W], [W, W], [H, W])"
    design = checked(
        streamed(image(product("b", "a[y, k] * m[k, x]"), product("out", "b[y, k] * n[k, x]"), ports=ports))
    )
    assert depth(design, "b_channel") == 10


def test_a_padded_image_is_made_in_order():
    inner = "for y in range(1, H - 1):\n for x in range(1, W - 1):\n  b[y, x] = a[y, x]"
    design = checked(streamed(image("b[y, x] = 0", inner, "out[y, x] = b[y, x] * 2")))
    assert kinds(design.program) == {"b": ["fifo"]}


def test_data_may_choose_the_element_only_of_a_ping_pong_buffer():
    design = checked(
        streamed(image("b[y, x] = a[y, x] * 3", "c[y, x] = b[y, x] & 7", "out[y, x] = b[y, c[y, x] & 7]"))
    )
    assert sorted(kinds(design.program)["b"]) == ["fifo", "pingpong"]


def test_an_argument_that_is_overwritten_leaves_one_task_and_says_why():
    design = streamed(image("b[y, x] = a[y, x] * 3", "a[y, x] = b[y, x] + 1"))
    assert not tasks(design.program)
    assert "a later one overwrites a" in reason(design, "dataflow", False)


def test_arguments_that_may_overlap_stay_in_one_task():
    source = image(*CHAIN)
    design = streamed(replace(source, program=replace(source.program, aliases=(("a", "out"),))))
    assert "a and out may overlap" in reason(design, "dataflow", False)


def test_one_task_reads_a_bundle():
    source = image(
        "b[y, x] = a[y, x] * 3",
        "out[y, x] = e[y, x] - b[y, x]",
        ports="a, e, out = ports([H, W], [H, W], [H, W])",
    )
    buffers = tuple(
        replace(b, interface=Interface("m_axi")) if b.role.is_port else b for b in source.program.buffers
    )
    design = checked(streamed(replace(source, program=replace(source.program, buffers=buffers))))
    assert names(design) == ["read_a_read_e", "b", "out"]


def test_stages_in_a_loop_are_tasks_in_each_iteration():
    design = checked(streamed(kernel("""
        a, out = ports([3, 12], [3, 12])
        b = local([12])
        for n in range(3):
            for i in range(12):
                b[i] = a[n, i] * 3
            for i in range(12):
                out[n, i] = b[i] + n
    """)))  # fmt: skip
    assert isinstance(design.program.body[0], Loop) and names(design) == ["b", "out_2"]


def test_each_bank_has_a_fifo():
    steps = Unroll("b.x", 2), Unroll("c.x", 2), Partition("b", "cyclic", 2, 2), Stream("b")
    design = checked(streamed(image(*CHAIN), *steps))
    assert [(fifo.source, fifo.banks) for fifo in fifos(design.program).values()] == [("b", 2)]


def test_the_dataflow_step_covers_only_its_stages():
    assert names(checked(streamed(image(*CHAIN), Dataflow(("c", "out"))))) == ["c", "out"]


def test_a_stream_step_keeps_its_depth():
    assert depth(checked(streamed(image(*CHAIN), Stream("b", "c", 7))), "b_channel") == 7


@pytest.mark.parametrize(
    ("stages", "steps", "error", "message"),
    [
        (
            SKIP,
            [Stream("b", "out", 4), Stream("c")],
            Refusal,
            r"with a depth of 4, b may fill(.|\n)*give 12 or more",
        ),
        (SKIP, [Stream("b", "b")], Refusal, "no task passes b to b"),
        (SKIP, [Stream("a")], Refusal, "stream a port with `interfaces`"),
        (SKIP, [Stream("bb")], InputError, "no buffer named bb(.|\n)*did you mean b"),
        ((CHAIN[0], "out[y, x] = b[y, a[y, x] & 7]"), [Stream("b")], Refusal, "data decides which element"),
        (("out[y, x] = a[y, x]",), [Dataflow()], Refusal, "no two stages"),
    ],
)
def test_a_step_that_cannot_be_carried_out_is_refused(stages, steps, error, message):
    with pytest.raises(error, match=message):
        streamed(image(*stages), *steps)


@pytest.mark.parametrize("seed", range(6))
def test_random_kernels_keep_their_values_and_finish(seed):
    checked(streamed(random_kernel(2 * seed + 1, intricate=False)))


OWN = """
#include <hls_stream.h>
static void split(const int a[32], hls::stream<int> &near, hls::stream<int> &far) {
    for (int i = 0; i < 32; i++) { near.write(a[i]); far.write(a[i]); }
}
static void total(hls::stream<int> &in, hls::stream<int> &out) {
    int sum = 0;
    for (int i = 0; i < 32; i++) sum += in.read();
    out.write(sum);
}
static void scale(hls::stream<int> &in, hls::stream<int> &sums, int out[32]) {
    int sum = sums.read();
    for (int i = 0; i < 32; i++) out[i] = in.read() * sum;
}
void top(const int a[32], int out[32]) {
#pragma HLS dataflow
    hls::stream<int> near, far, sums;
    split(a, near, far);
    total(near, sums);
    scale(far, sums, out);
}
"""


def own(tmp_path, text):
    (tmp_path / "top.cpp").write_text(text)
    return compile_kernel(read_kernel(tmp_path / "top.cpp", "top"), "none")


def test_a_kernels_own_tasks_stay_and_a_fifo_that_would_deadlock_is_deepened(tmp_path):
    design = checked(own(tmp_path, OWN))
    assert names(design) == ["split", "total", "scale"]
    assert depth(design, "far") == 32
    assert verdict(design.kernel) == "deadlock"


def test_a_kernels_own_tasks_that_race_run_in_order_with_the_reason(tmp_path):
    fill = "static void fill(int out[32]) { for (int i = 0; i < 32; i++) out[i] = i; }"
    design = own(tmp_path, fill + OWN.replace("split(a, near, far);", "fill(out); split(a, near, far);"))
    assert not tasks(design.program) and not kinds(design.program)
    assert "both fill and scale use out, which is no channel" in reason(design, "dataflow", False)


def test_fifos_hold_their_whole_arrays_where_depths_cannot_be_computed(monkeypatch):
    def give_up(*_):
        raise TooHard("the budget is spent")

    monkeypatch.setattr(Network, "least_depth", give_up)
    design = checked(streamed(image(*SKIP)))
    assert {fifo.channel.depth for fifo in fifos(design.program).values()} == {80}
    assert "the budget is spent" in reason(design, "depth", True)


def test_fifos_are_sized_for_the_pipelines_that_a_regrouped_sum_leaves(tmp_path):
    (tmp_path / "k.c").write_text("""void k(float a[256], float out[256], float total[1]) {
        float x[256], y[256], z[256];
        A: for (int i = 0; i < 256; i++) { float v = a[i]; x[i] = v; y[i] = v; }
        B: for (int i = 0; i < 256; i++) { float v = x[i]; z[i] = 1 / v; total[0] += v; }
        C: for (int i = 0; i < 256; i++) out[i] = y[i] + z[i];
    }""")
    source = read_kernel(tmp_path / "k.c")
    slow, fast = (
        compile_kernel(source, "manual", [Dataflow(), *more], reassociate=True)
        for more in ([], [Reassociate("B", 8)])
    )
    assert depth(fast, "y_channel") > depth(slow, "y_channel")


def test_stages_that_would_be_slower_as_tasks_run_in_turn_unless_a_step_asks(tmp_path):
    """Vitis copies a plain array for its many readers, and no bank serves an index that data chooses."""
    (tmp_path / "k.c").write_text("""void k(const int a[16], const unsigned at[99], int out[99]) {
        int t[16];
        for (int i = 0; i < 16; i++) t[i] = a[i] * 3;
        for (int i = 0; i < 99; i++) {
            int s = 0;
            for (int k = 0; k < 7; k++) s += t[at[i] >> 4 * k & 15];
            out[i] = s;
        }
    }""")
    source = read_kernel(tmp_path / "k.c")
    design = streamed(source)
    assert not tasks(design.program) and "the estimate of Vitis goes from" in reason(
        design, "dataflow", False
    )
    assert len(tasks(streamed(source, Dataflow()).program)) == 2
