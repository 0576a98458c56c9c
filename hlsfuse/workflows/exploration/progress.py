"""A line for each sweep that has moved on. It is read from the store, so it holds for a cluster too."""

import threading
import time
from collections.abc import Iterable
from contextlib import suppress

from hlsfuse.flows.runner import Outcome
from hlsfuse.workflows.exploration.driver import Driver
from hlsfuse.workflows.exploration.state import Tally, Turn
from hlsfuse.workflows.exploration.tasks import DONE, FAILED, ILLEGAL
from hlsfuse.workflows.store import load

_LOOK_S = 2
_QUIET_S = 5  # between two lines of one sweep


class Progress:
    def __init__(self, drivers: Iterable[Driver]) -> None:
        self._drivers = [driver for driver in drivers if not driver.is_over()]
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._failed: dict[str, bool] = {}  # by run that has ended
        # When each count was first seen, and its rest.
        self._first: dict[tuple[str, str], tuple[float, int]] = {}
        self._shown: dict[str, tuple[float, Tally]] = {}

    def start(self) -> None:
        self._thread.start()

    def finish(self) -> None:
        if self._thread.is_alive():
            self._stop.set()
            self._thread.join()
            self._show(0)

    def _watch(self) -> None:
        while not self._stop.wait(_LOOK_S):
            self._show(_QUIET_S)

    def _show(self, quiet_s: float) -> None:
        for driver in self._drivers:
            with suppress(OSError, ValueError):  # a job may be replacing the very file
                if turn := driver.turn():
                    tally, now = self._tally(driver, turn), time.monotonic()
                    since, most = self._first.setdefault((driver.name, tally.noun), (now, _left(tally)))
                    when, before = self._shown.get(driver.name, (now - quiet_s, None))
                    if tally != before and now - when >= quiet_s:
                        print(progress_line(driver.name, tally, most - _left(tally), now - since), flush=True)
                        self._shown[driver.name] = now, tally

    def _tally(self, driver: Driver, turn: Turn) -> Tally:
        files = (task.with_suffix(".marks") for task in driver.tasks(turn))
        marks = "".join(file.read_text() for file in files if file.exists())
        for keys in turn.waiting:
            for key in (key for key in keys if key not in self._failed and driver.store.last_round(key)):
                outcome = load(Outcome, driver.store.outcome(key))
                self._failed[key] = bool(outcome.error or outcome.unreadable)
            if all(key in self._failed for key in keys):
                marks += FAILED if any(self._failed[key] for key in keys) else DONE
        counts = {"done": DONE, "failed": FAILED, "illegal": ILLEGAL}
        return turn.tally.model_copy(
            update={k: getattr(turn.tally, k) + marks.count(m) for k, m in counts.items()}
        )


def progress_line(name: str, tally: Tally, settled: int, seconds: float) -> str:
    """The time to go follows from the pace so far: `settled` in `seconds`."""
    left = _left(tally)
    parts = [f"{name}: {tally.done:,} of {tally.total:,} {tally.noun} done", f"{tally.failed:,} failed"]
    parts += [f"{tally.illegal:,} illegal"] * bool(tally.illegal) + [f"{left:,} left"]
    if left:
        parts.append(
            f"about {_duration(left * seconds / settled)} to go"
            if settled > 0
            else "time to go not yet known"
        )
    return ", ".join(parts)


def _left(tally: Tally) -> int:
    return tally.total - tally.done - tally.failed - tally.illegal


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(round(seconds), 1)} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"
