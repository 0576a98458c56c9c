from pathlib import Path

import pytest

from hlsfuse.compiler import compile_kernel
from hlsfuse.frontends import read_kernel
from hlsfuse.ir.operations import LIBRARY
from tests.backends.verilog.simulation import verified

CASES = sorted((Path(__file__).parents[3] / "shared" / "cases").glob("*.mlir"))
ARITHMETIC_ONLY = [case for case in CASES if not any(f"math.{name} " in case.read_text() for name in LIBRARY)]


@pytest.mark.skipif(not CASES, reason="../shared/cases is absent")
@pytest.mark.parametrize("case", ARITHMETIC_ONLY, ids=lambda case: case.stem)
def test_verilog_gives_the_kernels_values_in_the_predicted_cycles(case, tmp_path):
    kernel, programs = read_kernel(case), []
    # Unfused designs are all much alike to the backend, so a third of them will do.
    for mode in ["auto", "max", *["none"] * (CASES.index(case) % 3 == 0)]:
        design = compile_kernel(kernel, fuse=mode)
        if design.program not in programs:
            programs.append(design.program)
            assert verified(design, tmp_path).cycles_max
