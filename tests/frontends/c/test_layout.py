"""The shapes of arrays: flat indices are split, and pointers get extents."""

import pytest

from tests.frontends.c.host import Host
from tests.frontends.c.test_loops import is_affine

BLUR = """void f(int h, int w, const int *in, int *out) { int mid[48];
    for (int y = 0; y < h; y++) for (int x = 0; x < w - 2; x++)
        mid[y * (w - 2) + x] = in[y * w + x] + in[y * w + (w - 1 - x)];
    for (int y = 1; y < h; y++) for (int x = 0; x < w - 2; x++) {
        int above = (y - 1) * (w - 2) + x;
        *out++ = mid[above] + mid[above + w - 2] + y * w; } }"""


def shapes(program):
    return {buffer.name: buffer.shape for buffer in program.buffers if buffer.shape}


# The source, the shapes that are given, and those that are expected.
FLAT = [
    (
        "void f(int *a, int *o) { for (int y = 0; y < 4; y++) for (int x = 0; x < 6; x++)"
        " o[x * 4 + y] = a[y * 6 + x]; }",
        {},
        {"a": (4, 6), "o": (6, 4)},
    ),
    (
        "void f(char a[72], int o[24]) { for (int y = 0; y < 4; y++) for (int x = 0; x < 6; x++)"
        " for (int c = 0; c < 3; c++) o[y * 6 + x] += a[(y * 6 + x) * 3 + c]; }",
        {},
        {"a": (4, 6, 3), "o": (4, 6)},
    ),
    (
        "void f(int *a, int (*o)[3]) { for (int y = 0; y < 4; y++) for (int x = 0; x < 3; x++)"
        " o[y][x] = a[y * 6 + x]; }",
        {},
        {"a": (21,), "o": (4, 3)},
    ),
    (
        "void f(int n, int m, float a[n][m], float o[m]) { float t[n]; for (int i = 0; i < n;"
        " i++) t[i] = a[i][0];"
        " for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) o[j] += t[i] * a[i][j]; }",
        {"a": (3, 5)},
        {"a": (3, 5), "o": (5,), "t": (3,)},
    ),
    (
        "void f(int w, int h, int *a, int *o) { for (int k = 0; k < w * h; k++) a[k] += k;"
        " for (int y = 0; y < h; y++) for (int x = 0; x < w; x++) o[y] += a[y * w + x]; }",
        {"a": (3, 5)},
        {"a": (3, 5), "o": (3,)},
    ),
    (
        "void f(unsigned c, unsigned h, unsigned w, int *a) { for (unsigned k = 0; k < c; k++)"
        " for (unsigned y = 0; y < h; y++) for (unsigned x = 1; x < w; x++)"
        " a[(k * h + y) * w + x] += a[k * h * w + y * w + x - 1]; }",
        {"a": (2, 3, 4)},
        {"a": (2, 3, 4)},
    ),
    (
        "void f(long n, int *a) { assert(n <= 12); for (long i = 0; i < n; i++) a[i]++; }",
        {},
        {"a": (12,)},
    ),
    (
        "void f(int n, int *a) {\n#pragma HLS interface m_axi port=a depth=9\nfor (int i = 0; i"
        " < n; i++) a[i]++; }",
        {},
        {"a": (9,)},
    ),
]
OVER_THE_END = """void f(int w, int a[30]) { for (int y = 0; y < 4; y++) for (int x = 0; x < w; x++)
    a[y * w + x] += a[y * w + x + 1]; }"""


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    cases = {number: text for number, (text, _, _) in enumerate(FLAT)} | {"blur": BLUR, "over": OVER_THE_END}
    given = {number: own for number, (_, own, _) in enumerate(FLAT)} | {"blur": {"in": (6, 10)}}
    return Host.of_cases(tmp_path_factory.mktemp("layout"), "#include <assert.h>", cases, shapes=given)


def test_an_index_with_a_size_as_its_pitch_is_split(host):
    program = host.check("blur")
    assert is_affine(program) and shapes(program) == {"in": (6, 10), "out": (5, 8), "mid": (6, 8)}
    host.check("blur", h=4, w=7)


@pytest.mark.parametrize("number", range(len(FLAT)))
def test_arrays_get_their_shapes(host, number):
    program = host.check(number)
    assert shapes(program) == FLAT[number][2] and is_affine(program)


def test_an_index_that_leaves_its_row_is_not_split(host):
    assert shapes(host.check("over", w=5)) == {"a": (30,)}
