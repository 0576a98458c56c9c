"""Some of the fuzzer's mutants. benchmarks/fuzz.py runs as many as there is time for."""

from collections import Counter

import pytest

from benchmarks.fuzz import SOUND, mutant, outcome, samples_of
from hlsfuse.flows.reports.syntax import table


@pytest.mark.parametrize("target", ["mlir", "reports"])
def test_a_mutant_is_read_or_refused(target):
    samples = samples_of(target)
    outcomes = Counter(outcome(target, *mutant(samples, seed)) for seed in range(50))
    assert outcomes.keys() <= set(SOUND)
    assert outcomes["read"] >= 5 and outcomes["refused"] >= 5


def test_a_table_that_has_lost_its_headings_is_no_table():
    assert table(".*", "+--+\n+--+\n| 1|\n+--+\n") is None
