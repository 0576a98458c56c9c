"""Kernels in each way of writing that the frontend reads. They are also the fuzzer's samples."""

from pathlib import Path

import pytest

from hlsfuse.compiler import compile_kernel
from hlsfuse.frontends import read_kernel
from tests.interpreter import run
from tests.random_kernels import gives_the_kernels_values

FORMS = Path(__file__).with_name("forms")


@pytest.mark.parametrize("name", ["heterocl", "layers"])
def test_the_design_gives_the_kernels_values(name):
    made = compile_kernel(read_kernel(FORMS / f"{name}.mlir"), "manual")
    assert gives_the_kernels_values(made.kernel, made.program)


def test_the_dialect_and_the_handles_of_2021_are_read():
    made = compile_kernel(read_kernel(FORMS / "earlier.mlir"), "manual")
    assert [decision.action for decision in made.decisions[:2]] == ["compute_at", "stream"]
    out = made.program.buffer["out"].type
    found = run(made.program, {"a": [9, 2, 4, 20, 6, 0], "out": [0] * 4})["out"]
    assert list(map(out.decode, found)) == [4, 2, 10, 10]


def test_a_generic_parallel_loop_has_one_group_of_bounds_for_all_its_variables():
    found = run(read_kernel(FORMS / "generic.mlir").program, {"a": [1, 2, 3, 4, 5, 60], "limit": [10]})
    assert (found["a"], found["result"]) == ([1, 2, 3, 1, 5, 60], [1 + 2 + 3 + 1 + 5 + 1])
