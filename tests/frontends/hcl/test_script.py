"""A Python file as a kernel."""

import sys

import pytest

from hlsfuse.errors import InputError
from hlsfuse.frontends import COptions, kernel_files, read_kernel

HEAD = "import hlsfuse.hcl as hcl\n"
NUMPY = "import numpy as np; A = hcl.placeholder((4,))\nhcl.compute((4,), lambda i: "
TWO = f"""{HEAD}
def twice(A): return hcl.compute((4,), lambda i: A[i] * 2)
def thrice(A): return hcl.compute((5,), lambda i: A[0] * 3)
first = hcl.create_schedule(hcl.placeholder((4,)), twice)
hcl.create_schedule(hcl.placeholder((4,)), thrice, name="other")
"""


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "k.py").write_text(text, encoding="utf-8")
        return read_kernel(tmp_path / "k.py", **options)

    return read


def test_a_script_runs_as_main_beside_its_modules_and_prints_to_standard_error(read, tmp_path, capfd):
    (tmp_path / "sizes_of_k.py").write_text("N = 7")
    search = list(sys.path)
    kernel = read(
        f"""\ufeff{HEAD}import os, sys, sizes_of_k
if __name__ == "__main__":
    print("hello"); os.system("echo child")
    ramp = hcl.compute((sizes_of_k.N,), lambda x: x)
    hcl.create_schedule(ramp)
    sys.exit(0)"""
    )
    assert [(port.name, port.shape) for port in kernel.program.ports] == [("ramp", (7,))]
    assert tuple(capfd.readouterr()) == ("", "hello\nchild\n") and sys.path == search


def test_a_default_type_does_not_pass_to_the_next_script(read):
    body = "hcl.create_schedule(hcl.compute((2,), lambda x: x))"
    kernels = read(f"{HEAD}hcl.init(hcl.Float())\n{body}"), read(HEAD + body)
    assert [str(kernel.program.ports[0].type) for kernel in kernels] == ["f32", "i32"]


@pytest.mark.parametrize("top, size", [("first", 4), ("twice", 4), ("other", 5), ("thrice", 5)])
def test_top_picks_a_schedule_by_its_name_function_or_variable(read, top, size):
    assert read(TWO, top=top).program.ports[1].shape == (size,)


@pytest.mark.parametrize(
    "text, message",
    [
        (TWO, r"k.py: several schedules could be the kernel: .*twice \(line 5\), other or thrice \(line 6\)"),
        (HEAD, "k.py: the script makes no schedule"),
        (
            "\nimport heterocl as hcl",
            "k.py:2: ModuleNotFoundError.*\n  fix: write `import hlsfuse.hcl as hcl`",
        ),
        (f"{HEAD}\nA = hcl.placeholder((4,)", "k.py:3: syntax error"),
        (f"{HEAD}def f(i):\n  return B[i]\nhcl.compute((4,), f)", "k.py:3: NameError: name 'B'"),
        (f"{HEAD}raise SystemExit('no data')", "k.py:2: SystemExit: no data"),
        (f"{HEAD}hcl.Int(0)", r"k.py:2: Int\(0\) is not a type"),
        (f"{HEAD}{NUMPY}np.maximum(A[i], 0))", "k.py:3: a NumPy function cannot take a value of the kernel"),
        (f"{HEAD}{NUMPY}np.clip(A[i], 0, 9))", r"k\.py:3: "),
        (f"{HEAD}{NUMPY}np.arange(4)[i])", "k.py:3: IndexError.*\n  fix: .*hcl.const_tensor"),
    ],
)
def test_a_failure_names_the_line_and_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_the_modules_beside_a_script_count_among_its_files(tmp_path):
    (tmp_path / "layers").mkdir()
    texts = {
        "k.py": f"{HEAD}import numpy, sys, sizes\nfrom layers import conv",
        "layers/__init__.py": "",
        "layers/conv.py": "from . import pad",
        "layers/pad.py": "",
        "sizes.py": "N = 7",
    }
    for name, text in {**texts, "unused.py": ""}.items():
        (tmp_path / name).write_text(text)
    assert kernel_files(tmp_path / "k.py", COptions()) == [tmp_path / name for name in texts]
    (tmp_path / "k.py").write_text("def (")
    assert kernel_files(tmp_path / "k.py", COptions()) == [tmp_path / "k.py"]


def test_the_data_that_a_script_reads_counts_among_its_files_and_what_it_writes_does_not(tmp_path, capfd):
    (tmp_path / "weights.txt").write_text("3")
    (tmp_path / "bias 1.txt").write_text("4")
    (tmp_path / "biases.py").write_text(
        f"import numpy\nbias = numpy.loadtxt({str(tmp_path / 'bias 1.txt')!r})"
    )
    (tmp_path / "k.py").write_text(
        "import biases\nfrom pathlib import Path\nhere = Path(__file__).parent\n"
        "print((here / 'weights.txt').read_text())\n"
        "(here / 'out.txt').write_text('x')\n(here / 'out.txt').read_text()\n"
    )
    for _ in range(2):
        names = [path.name for path in kernel_files(tmp_path / "k.py", COptions())]
        assert names == ["k.py", "biases.py", "bias 1.txt", "weights.txt"]
    assert capfd.readouterr() == ("", "")
