"""What is provably affine stays so, as fusion depends on it."""

import pytest

from hlsfuse.ir.affine import Affine
from hlsfuse.ir.program import Assign, Loop, While
from hlsfuse.ir.sizes import parameter_ranges
from hlsfuse.ir.traversal import loads, statements, stores
from tests.frontends.c.host import Host, check, read

AFFINE = {
    "down": "for (int i = 15; i >= 0; i--) o[i] = a[15 - i] + o[(i + 1) % 16];",
    "down by three": "for (int i = n - 1; i > 1; i -= 3) o[i] = a[i] + i;",
    "up by a step": "int i; for (i = 1; i <= n - 2; i += 4) o[i] = a[i + 1]; o[0] = i;",
    "until equal": "for (int i = 2; i != n; i++) o[i] = a[i];",
    "two bounds": "for (int i = 0; i < n && 2 * i < 13; i++) o[i] = a[2 * i] + a[n - 1];",
    "two counters": "for (int i = 0, j = 15; i < j; i++, j--) o[i] = a[j];",
    "unsigned": "for (unsigned i = 0; i < (unsigned)n - 1; i++) o[i] = i ? a[i - 1] : a[i + 1];",
    "unsigned down": "for (unsigned long i = 16; i-- > 0;) o[i] = a[i] + (i + 1 < 16 ? o[i + 1] : 0);",
    "narrow": "for (unsigned char i = 0; i < n; i++) for (short j = i; j > 0; j--) o[j] += a[i];",
    "while": "int i = 0; while (i < n) { o[i] = a[i]; i += 2; }",
    "step in the body": "for (int i = 0; i < 14; i++) { o[i] = a[i]; i++; }",
    "break on a size": "for (int i = 0; i < 16; i++) { if (i >= n) break; o[i] = a[i]; }",
    "continue on a counter": (
        "for (int i = 0; i < 16; i++) { if (i % 3 == 0 || i > 13) continue; o[i] = a[i + 2]; }"
    ),
    "return on a size": "if (n < 2) return; for (int i = 0; i < n; i++) o[i] = a[i];",
    "doubling": "for (int s = 1; s < 16; s *= 2) for (int i = 0; i < 16; i += 2 * s) a[i] += a[i + s];",
    "clamps": """for (int i = 0; i < 16; i++) { int l = i - 1, r = i + 1 > 15 ? 15 : i + 1; if (l < 0) l = 0;
        o[i] = a[l] + a[r] + a[abs(i - 2)]; }""",
    "running counter": (
        "int k = 0; for (int i = 0; i < 4; i++) for (int j = 0; j < 4; j++) o[k++] = a[4 * j + i];"
    ),
    "running pointer": (
        "int *p = o + 15; for (int i = 0; i < 3; i++) { for (int j = 0; j < 4; j++) *p-- = *a++; p--; }"
    ),
    "counter under a border guard": """int k = 0; for (int y = 0; y < 5; y++) for (int x = 0; x < 6; x++)
        if (y >= 1 && x >= 2) o[k++] = a[y + x];""",
    "counter under a stride": """int k = 0; for (int y = 0; y < 6; y++) for (int x = 0; x < 8; x++)
        if (y % 2 == 0 && (x & 1)) o[k++] = a[y + x]; o[k] = 1;""",
}
NOT_COUNTED = {
    "wraps": "for (unsigned char i = 250; i != 4; i++) o[i & 15] += a[0];",
    "wraps below zero": "for (unsigned i = n; i <= n; i--) o[i & 15] += a[0];",
    "bound changes": "for (int i = 0; i < n; i++) if (a[i & 15] > 0) n--; o[0] = n;",
    "bound is data": "for (int i = 0; i < (a[0] & 7); i++) o[i] = 1;",
    "steps vary": "for (int i = 0; i < n; i += i + 1) o[i & 15] = 1;",
}


OTHERS = {
    "triangle": "int k = 0; for (int i = 0; i < 5; i++) for (int j = 0; j <= i; j++) o[k++] = a[j];",
    "guard": "for (int i = 0; i < 16; i++) if (a[i] > 0) { int t = a[i] * 3; o[i] = t * t; }",
}


def kernel(body):
    return f"void f(int n, int a[16], int o[16]) {{\n{body}\n}}"


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    cases = {name: kernel(body) for name, body in (AFFINE | NOT_COUNTED | OTHERS).items()}
    return Host.of_cases(tmp_path_factory.mktemp("loops"), "#include <stdlib.h>", cases)


def is_affine(program):
    accesses = [*loads(program.body), *stores(program.body)]
    exact = all(isinstance(index, Affine) for access in accesses for index in access.indices)
    return exact and not any(
        isinstance(s, While) or getattr(s, "guard", None) for s in statements(program.body)
    )


@pytest.mark.parametrize("name", AFFINE)
def test_a_loop_that_counts_is_affine(host, name):
    assert is_affine(host.check(name, seeds=[0]))
    for n in (2, 7):
        host.check(name, seeds=[1], n=n)


@pytest.mark.parametrize("name", NOT_COUNTED)
def test_any_other_loop_keeps_its_values(host, name):
    host.check(name, n=11)


def test_a_counter_that_is_not_affine_becomes_data(host):
    program = host.check("triangle")
    assert not is_affine(program) and sum(isinstance(s, Loop) for s in statements(program.body)) == 2


def test_a_temporary_under_a_data_guard_is_not_guarded(host):
    assignments = [s for s in statements(host.check("guard").body) if isinstance(s, Assign)]
    assert [s.target.buffer for s in assignments if s.guard] == ["o"]


def test_labels_name_loops(tmp_path):
    body = "rows: for (int i = 0; i < 4; i++) columns: for (int j = 0; j < 4; j++) o[4 * i + j] = a[j];"
    loops = [s for s in statements(read(tmp_path, kernel(body)).program.body) if isinstance(s, Loop)]
    assert [(loop.label, loop.variable) for loop in loops] == [("rows", "i"), ("columns", "j")]


def test_only_an_argument_that_shapes_loops_is_a_size(tmp_path):
    text = """void f(int n, int gain, int mode, int edge, int a[16]) {
        for (int i = 0; i < n; i++) if (mode == 1) if (i > edge) a[i] *= gain + 1; }"""
    assert parameter_ranges(check(tmp_path, text)).keys() == {"n", "edge"}
    assert parameter_ranges(check(tmp_path, text, params={"n": 9}, given={"n": 9})).keys() == {"edge"}
