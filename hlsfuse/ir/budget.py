"""Runs analyses under limits, so that one that runs away ends in a refusal.

isl can count its operations and stop at a number, which gives the same outcome on every machine. That is no
limit on time, as one operation on huge coefficients takes long, and islpy holds the GIL, so no signal or
thread can step in. An analysis that is not quick is therefore tried in a child process, under a clock.
"""

import os
import signal
import warnings
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, partial, wraps
from typing import ParamSpec, TypeVar, cast

import islpy as isl

from hlsfuse.errors import Position, Refusal

QUICK_OPERATIONS = 100_000  # few enough to end within a second; the examples' analyses all take fewer
MAX_OPERATIONS = 10_000_000
MAX_SECONDS = 20  # of processor time; at isl's usual speed, the operations run out first

_CONTEXT = isl.DEFAULT_CONTEXT
_P = ParamSpec("_P")
_T = TypeVar("_T")

_given_up: dict[Hashable, str] = {}  # so that no analysis runs away twice


class TooHard(Refusal):
    """An analysis passed its limits, or isl failed."""

    def at(self, position: Position) -> "TooHard":
        return TooHard(self.cause, self.position or position, self.fix)


class OutOfOperations(Exception):
    pass


@contextmanager
def located(position: Position) -> Iterator[None]:
    """Gives this place to an analysis that is refused inside, and has none yet."""
    try:
        yield
    except TooHard as error:
        raise error.at(position) from None


def limited(work: Callable[[], _T], operations: int) -> _T:
    """Raises OutOfOperations if isl needs more."""
    _CONTEXT.set_max_operations(operations)
    _CONTEXT.reset_operations()
    try:
        return _completed(work)
    finally:
        _CONTEXT.set_max_operations(0)


def analysis(operation: Callable[_P, _T]) -> Callable[_P, _T]:
    """Memoise a pure function that calls isl, and limit it. The analyses that it calls share its limits."""

    @wraps(operation)
    def run(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        work = partial(operation, *args, **kwargs)
        if _CONTEXT.get_max_operations():
            return _completed(work)
        try:
            with suppress(OutOfOperations):
                return limited(work, QUICK_OPERATIONS)
            key = operation, args, *kwargs.items()
            if not (limit := _given_up.get(key) or _limit_passed(work)):
                return limited(work, 2 * MAX_OPERATIONS)  # it is known to end
            cause = f"in {_given_up.setdefault(key, limit)}"
        except isl.Error as error:
            cause = f"({error})"
        raise TooHard(
            f"the index expressions are too intricate to analyse {cause}",
            fix="use fewer nested floordiv and mod in one subscript",
        )

    return cast("Callable[_P, _T]", lru_cache(maxsize=1 << 15)(run))


def as_text(value: isl.Map | isl.Set | isl.PwAff) -> str:
    """isl's printer crashes if the operations run out while it works."""
    operations = _CONTEXT.get_max_operations()
    _CONTEXT.set_max_operations(0)
    try:
        return str(value)
    finally:
        _CONTEXT.set_max_operations(operations)


def _completed(work: Callable[[], _T]) -> _T:
    """What came of work that ran out of operations is void: errors may have been taken for answers."""
    try:
        result = work()
    except Exception:
        _spend_one()
        raise
    _spend_one()
    return result


def _spend_one() -> None:
    try:
        isl.Val.zero(_CONTEXT)
    except isl.Error:
        raise OutOfOperations from None


def _limit_passed(work: Callable[[], object]) -> str | None:
    """Tries the work in a copy of this process. Waiting for that can be interrupted."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # about threads, whose locks isl never takes
        child = os.fork()
    if not child:
        status = 0
        try:
            signal.signal(signal.SIGPROF, signal.SIG_DFL)
            signal.setitimer(signal.ITIMER_PROF, MAX_SECONDS)
            limited(work, MAX_OPERATIONS)
        except OutOfOperations:
            status = 1
        finally:
            os._exit(status)
    try:
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    except BaseException:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        raise
    limits = {0: None, 1: f"{MAX_OPERATIONS:,} of isl's operations", -signal.SIGPROF: f"{MAX_SECONDS} s"}
    return limits.get(status, f"a process that was ended by signal {-status}")
