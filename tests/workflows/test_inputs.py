from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from hlsfuse.errors import InputError
from hlsfuse.ir.program import Role
from hlsfuse.ir.stimuli import Between
from hlsfuse.ir.types import BF16, BOOL, F32, F64, FixedType, IntType
from hlsfuse.workflows.config import load_study
from hlsfuse.workflows.inputs import read_inputs
from hlsfuse.workflows.recipe import WrittenInput
from hlsfuse.workflows.running.batch import Batch
from hlsfuse.workflows.running.requests import Options
from tests.backends.execution import run_bench
from tests.backends.programs import HERE, array, program, unchanged

KERNEL = """
func.func @k(%image: memref<2x3xi8>, %gain: f32, %n: index, %out: memref<3xf32>) {
  affine.for %i = 0 to %n { affine.store %gain, %out[%i] : memref<3xf32> }
  return
}"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("k.mlir").write_text(KERNEL)


def design(inputs):
    Path("c.yaml").write_text(f"kernel: k.mlir\ninputs:\n  {inputs}\n")
    return load_study(Path("c.yaml")).variants["unfused"].design()


def test_the_design_is_called_with_the_given_values(tmp_path):
    files = {
        "bytes": (IntType(8), np.asfortranarray([[1, -2], [127, -128]], ">i4")),
        "truths": (BOOL, np.array([[True, False], [False, True]])),
        "singles": (F32, np.array([0.5, -3, np.inf, 1024])),
        "brief": (BF16, np.array([[0, -0.0], [2, 2]], np.float32)),
        "odd": (IntType(100), np.array([[5, -5], [0, 2**40]])),
        "point": (FixedType(12, 4), np.array([[0.25, -7.5], [3, 0.001]])),
    }
    ranges = {"small": (IntType(16), -9, -7), "near": (F64, 0.25, 0.5), "gain": (FixedType(8, 4), -1.1, -0.9)}
    written = {name: WrittenInput(HERE, None, *ends) for name, (_, *ends) in ranges.items()}
    for name, (_, values) in files.items():
        np.save(name, values)
        written[name] = WrittenInput(HERE, Path(f"{name}.npy"))
    kernel = program(array(name, type, 2, 2) for name, (type, *_) in (files | ranges).items())
    shown = {name: f"(double){name}[k / 2][k % 2]" + ".to_int64()" * (name == "odd") for name in written}
    show = "\n".join(
        f'for (int k = 0; k < 4; k++) printf("{name} %.17g\\n", {x});' for name, x in shown.items()
    )
    given = replace(unchanged(kernel), inputs=read_inputs(kernel, written))
    done = run_bench(
        given,
        tmp_path,
        options=["-O0"],
        edit=lambda text: f"#include <stdio.h>\n{text.rstrip()[:-1]}{show}\n}}",
    )
    seen = {name: [] for name in written}
    for name, value in map(str.split, done.stdout.splitlines()[:-1]):
        seen[name].append(float(value))
    wanted = {name: values.ravel().tolist() for name, (_, values) in files.items()}
    wanted |= {"brief": [0, 0x8000, 0x4000, 0x4000], "point": [0.25, -7.5, 3, 0]}
    assert {name: seen[name] for name in files} == {name: values * 4 for name, values in wanted.items()}
    assert set(seen["small"]) == {-9, -8, -7} and set(seen["gain"]) == {-1.0625, -1, -0.9375}
    assert len(set(seen["near"])) == 16 and 0.25 <= min(seen["near"]) < max(seen["near"]) <= 0.5


def test_a_config_gives_a_range_and_a_file_whose_change_is_a_new_request():
    def key(values):
        np.save("a.npy", values)
        assert design("gain: {min: 0, max: 4}\n  image: a.npy").inputs["gain"] == Between(0, 4)
        return Batch([Path("c.yaml")], {}, Options(Path("results"))).key("c", "fused")

    assert key(np.arange(6)) == key(np.arange(6)) != key(np.arange(6) + 1)


@pytest.mark.parametrize(
    ("inputs", "values", "message"),
    [
        ("imag: a.npy", 0, "unknown input `imag`.*did you mean `image`"),
        ("image: b.npy", 0, "there is no data file `b.npy`"),
        ("image: k.mlir", 0, "cannot read k.mlir as a .npy array.*numpy.save"),
        ("image: a.npy", np.full((2, 3), None), "cannot read a.npy as a .npy array of numbers"),
        ("image: a.npy", np.zeros((3, 2), int), r"has the shape \[3, 2\], but the kernel takes \[2, 3\]"),
        ("image: a.npy", np.zeros((2, 3)), "a.npy holds float64, but the kernel takes i8"),
        ("image: a.npy", np.arange(6) * 100, "from 0 to 500, but i8 holds -128 to 127"),
        ("gain: a.npy", 1e300, "but f32 holds"),
        ("image: {min: 0.2, max: 0.7}", 0, "i8 has no value from 0.2 to 0.7"),
        ("gain: {min: 4, max: 0}", 0, "min 4 is above max 0"),
        ("gain: {max: 4}", 0, "this takes a file or a range"),
        ("n: {min: 0, max: 2}", 0, "give it under `params`"),
    ],
)
def test_bad_data_is_refused_at_its_line(inputs, values, message):
    np.save("a.npy", values)
    with pytest.raises(InputError, match=f"(?s)c.yaml:3.*{message}"):
        design(inputs)


def test_a_result_takes_no_data():
    kernel = program([array("x", F32, 2), array("y", F32, 2, role=Role.RESULT)])
    with pytest.raises(InputError, match="unknown input `y`"):
        read_inputs(kernel, {"y": WrittenInput(HERE)})
