import pytest

from hlsfuse.compiler import compile_kernel
from hlsfuse.frontends import read_kernel
from hlsfuse.hardware.machine import build_machine
from hlsfuse.hardware.parts import Target
from hlsfuse.hardware.predict import predict
from tests.backends.verilog.simulation import verified

TASKS = """void k(float a[80], float b[40], float e[40], int c[8], float d[8]) {
  for (int i = 0; i < 2; i++) {
    #pragma HLS pipeline II=20
    for (int j = 20 * i; j < 20 * i + 20; j++) { e[j] = a[j] + 1; b[j] = a[j] * a[40 + j]; }
  }
  for (int i = 0; i < 8; i++) { float x = (float)c[i]; d[i] = x * x; }
}"""
PRODUCTS = """void k(short a[32], short b[32], int c[4]) {
  for (int i = 0; i < 4; i++) {
    #pragma HLS pipeline II=8
    int sum = 0;
    for (int j = 0; j < 8; j++) sum += a[8 * i + j] * b[8 * i + j];
    c[i] = sum;
  }
}"""


@pytest.fixture
def design(tmp_path):
    def compiled(source, **options):
        (tmp_path / "k.c").write_text(source)
        return compile_kernel(read_kernel(tmp_path / "k.c"), "none", **options)

    return compiled


def test_at_every_clock_a_unit_serves_only_its_own_operation_in_tasks_that_share(design):
    program = design(TASKS, dataflow=True).program
    for target in (Target(clock_ns=ns) for ns in (5, 7, 7.5, 8.5, 12, 13.5)):
        units = build_machine(program, target).units
        assert units and all(user.operator == unit.operator for unit in units for user in unit.users)
        assert predict(program, target).dsp <= 4 * 2  # not one for each of the 21 products


def test_a_longer_ii_that_was_asked_for_shares_products_that_follow_their_loads_at_once(design, tmp_path):
    assert verified(design(PRODUCTS), tmp_path).dsp == 1
