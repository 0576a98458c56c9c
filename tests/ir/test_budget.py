"""An analysis that runs away ends in a refusal, and can be interrupted."""

import os
import signal
import time

import pytest

from hlsfuse.compiler import compile_kernel
from hlsfuse.ir import budget
from hlsfuse.ir.affine import Affine, constraint
from hlsfuse.ir.relations import order, where
from tests.notation import design, kernel


def runaway(factor):
    """isl needs minutes for this. Each factor gives relations that no other test has left in a cache."""
    return kernel(f"""
        a, out = ports([64], [64]); t = local([64])
        for i in range(64): t[i] = a[i]
        for i in range(64):
            for j in range(64):
                t[((i * {factor} + j * 11) % 59 * 5 + j // 3) % 64] = t[(i * 19 + j * 3 % 11 * 7) % 61] * 3
        for i in range(64): out[i] = t[i]""")


@pytest.fixture(autouse=True)
def early_trials(monkeypatch):
    monkeypatch.setattr(budget, "QUICK_OPERATIONS", 20_000)


@pytest.mark.parametrize(
    ("limit", "value", "factor", "cause"),
    [("MAX_SECONDS", 0.1, 37, "in 0.1 s"), ("MAX_OPERATIONS", 30_000, 41, "in 30,000 of isl's operations")],
)
def test_a_runaway_is_refused_with_its_line_and_its_limit(monkeypatch, limit, value, factor, cause):
    monkeypatch.setattr(budget, limit, value)
    with pytest.raises(budget.TooHard, match=f"k:5: the index expressions are too intricate .* {cause}"):
        compile_kernel(runaway(factor))
    monkeypatch.delattr(os, "fork")  # the second time, it is known
    with pytest.raises(budget.TooHard, match=cause):
        compile_kernel(runaway(factor))


@pytest.mark.parametrize(("check", "line"), [("_check_read", 2), ("_check_final", 1)])
def test_a_proof_that_runs_away_names_the_read_or_else_the_kernel(monkeypatch, check, line):
    def give_up(*_):
        raise budget.TooHard("too intricate")

    monkeypatch.setattr(f"hlsfuse.ir.proof._Proof.{check}", give_up)
    with pytest.raises(budget.TooHard, match=f"k:{line}: too intricate"):
        design("""
            a, out = ports([8], [8])
            for i in range(8): out[i] = a[i]""")


def test_an_interrupt_ends_a_runaway_and_its_process(monkeypatch):
    children, parent, fork = [], os.getpid(), os.fork

    def interrupting_fork():
        children.append(fork())
        if not children[-1]:
            time.sleep(0.2)
            os.kill(parent, signal.SIGUSR1)
        return children[-1]

    monkeypatch.setattr(os, "fork", interrupting_fork)
    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            compile_kernel(runaway(43))
    finally:
        signal.signal(signal.SIGUSR1, before)
    with pytest.raises(ChildProcessError):
        os.waitpid(children[-1], os.WNOHANG)


def test_analyses_that_are_not_quick_give_a_right_design(monkeypatch):
    monkeypatch.setattr(budget, "QUICK_OPERATIONS", 700)
    trials, fork = [], os.fork
    monkeypatch.setattr(os, "fork", lambda: trials.append(1) or fork())
    made = design("""
        a, out = ports([23], [19]); t = local([23])
        for i in range(23): t[22 - i] = a[i]
        for i in range(19): out[i] = t[22 - i // 3] + t[18 - i]""")
    assert trials and len(made.program.body) == 1


def test_an_analysis_keeps_its_limit_after_one_that_it_calls(monkeypatch):
    monkeypatch.setattr(budget, "MAX_OPERATIONS", 30_000)

    @budget.analysis
    def many_quick_ones():
        return [where(("i",), constraint(Affine.of("i") - 7001 - n)) & order(1).domain() for n in range(2000)]

    with pytest.raises(budget.TooHard):
        many_quick_ones()
