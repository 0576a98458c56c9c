import pytest

from hlsfuse.compiler import compile_kernel
from hlsfuse.errors import InputError
from hlsfuse.hardware.parts import Target
from hlsfuse.hardware.predict import predict
from hlsfuse.ir.relations import TooHard
from hlsfuse.ir.sizes import sample_sizes
from tests.notation import design, local_elements, nests, reason
from tests.random_kernels import gives_the_kernels_values, random_kernel, random_steps

SLOW_TO_WEIGH = (0, 20, 30)  # seeds; `benchmarks.random_kernels` runs `auto` on such kernels


def cycles(made):
    predicted = predict(made.program, Target(), sample_sizes(made.kernel))
    return predicted.cycles_max or predicted.cycles_min


def test_a_fusion_that_slows_the_design_is_declined_with_its_cause():
    text = """
        a, x, y = ports([2, 64], [64], [2]); t = local([64])
        for i in range(64): t[i] = a[0, i] * 3
        for i in range(2): y[i] = y[0] * y[1] * y[0] * y[1] * y[0] * y[1] * t[i]
        for i in range(64): x[i] = t[i]"""
    chosen = design(text, "auto")
    assert cycles(chosen) < cycles(design(text, "max"))
    assert "does not pay" in reason(chosen, "fuse", False)
    assert "from the recurrence through y" in reason(chosen, "fuse", False)


def test_a_cheap_stage_that_cannot_be_fused_is_recomputed():
    text = """
        a, out = ports([64], [64]); t = local([64])
        for i in range(64): t[i] = a[i] + 1
        for i in range(64): out[i] = t[i] - t[63 - i]"""
    chosen = design(text, "auto")
    assert (nests(chosen), local_elements(chosen)) == (1, 0)
    assert local_elements(design(text, "max")) == 64


def test_the_area_objective_gives_up_cycles_for_a_block_ram():
    text = """
        a = ports([4, 2048]); t = local([2048])
        for i in range(2048): t[i] = a[0, i] * a[1, i]
        for i in range(2048): a[2, i] = t[i] + a[3, i] + a[0, 2047 - i]"""
    assert local_elements(design(text, "auto", objective="area")) == 0


@pytest.mark.parametrize("seed", range(40))
def test_random_kernels_keep_their_values_in_every_mode_and_auto_is_never_slower(seed):
    kernel = random_kernel(seed, intricate=seed % 5 == 0)
    modes = ("none", "max") if seed in SLOW_TO_WEIGH else ("none", "max", "auto")
    designs = {mode: compile_kernel(kernel, mode) for mode in modes}
    assert gives_the_kernels_values(designs["none"].kernel, designs["max"].program, seed)
    if "auto" in designs:
        assert gives_the_kernels_values(designs["none"].kernel, designs["auto"].program, seed)
        assert cycles(designs["auto"]) <= cycles(designs["none"])


def test_random_steps_are_refused_or_keep_the_values():
    accepted = 0
    for seed in range(150):
        kernel = random_kernel(seed, intricate=False)
        try:
            made = compile_kernel(kernel, "manual", random_steps(kernel, seed))
        except InputError:
            continue
        accepted += 1
        assert gives_the_kernels_values(made.kernel, made.program, seed)
    assert accepted > 25


def test_a_kernel_that_is_too_hard_to_fuse_is_left_as_it_is_and_says_so(monkeypatch):
    def give_up(*_):
        raise TooHard("out of budget")

    monkeypatch.setattr("hlsfuse.passes.fuse_most", give_up)
    apart = design("x, y = ports([4], [4])\nfor i in range(4): x[i] = i\nfor i in range(4): y[i] = x[i]")
    assert (nests(apart), reason(apart, "fuse", False)) == (2, "the kernel is left as it is: out of budget")
