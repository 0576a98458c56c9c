import pytest

from hlsfuse.errors import Refusal
from hlsfuse.ir.steps import Separate
from tests.notation import design, evaluations

CHOLESKY = """
(a,) = ports([9, 9])
for i in range(9):
    for j in range(i):
        for k in range(j):
            a[i, j] = a[i, j] * 3 - a[i, k] * a[j, k]
        a[i, j] = a[i, j] ^ a[j, j]
    for k in range(i):
        a[i, i] = a[i, i] * 3 - a[i, k] * a[i, k]
    a[i, i] = a[i, i] + 1
"""
LU_IN_A_SCALAR = """
a, n = ports([9, 9], None)
w = local([])
for i in range(n):
    for j in range(i):
        w = a[i, j]
        for k in range(j):
            w = w * 3 - a[i, k] * a[k, j]
        a[i, j] = w ^ a[j, j]
    for j in range(i, n):
        w = a[i, j]
        for k in range(i):
            w = w * 3 - a[i, k] * a[k, j]
        a[i, j] = w
"""
SOLVE = """
a, m = ports([12], [12, 12])
for i in range(12):
    for k in range(i):
        a[i] = a[i] * 3 - m[i, k] * a[INDEX]
    a[i] = a[i] ^ m[i, i]
"""


def turned(text):
    return design(text, "manual", Separate("a.i", "terms")).program


@pytest.mark.parametrize("text", [CHOLESKY, LU_IN_A_SCALAR, SOLVE.replace("INDEX", "k")])
def test_the_loop_over_the_terms_comes_outermost_and_the_values_stay(text):
    assert turned(text).body[-1].variable == "k"


def test_every_term_is_computed_once():
    assert evaluations(turned(CHOLESKY), 5) == 9 * 8 * 7 // 6


def test_a_sum_whose_first_term_is_finished_last_is_refused():
    cause = r"its sums can't advance together, as line 4 \(i = \d+, k = \d+\) reads a\[\d+\], which line 5"
    with pytest.raises(Refusal, match=cause):
        turned(SOLVE.replace("INDEX", "i - k - 1"))


def test_a_nest_with_no_sum_is_refused():
    with pytest.raises(Refusal, match="the loop k at line 3 is no sum"):
        turned(SOLVE.replace("a[i] = a[i] * 3", "a[k] = a[i] * 3").replace("INDEX", "k"))
