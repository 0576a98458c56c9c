"""Tells the rules which files a sweep needs. A job is in Snakemake's graph only until its output exists."""

from collections.abc import Callable
from pathlib import Path

from hlsfuse.workflows.exploration.ledger import SweepRequest
from hlsfuse.workflows.exploration.state import Turn, last_turn, present_state
from hlsfuse.workflows.rounds import Rounds
from hlsfuse.workflows.store import Store, load


class Driver:
    def __init__(self, store: Store, name: str, request: SweepRequest, rounds: Rounds) -> None:
        self.store, self.name, self.request, self.key = store, name, request, request.key
        self._rounds = rounds
        self._forced_turn: int | None = None
        self._last: Turn | None = None

    def turn(self) -> Turn | None:
        """The last one."""
        last = self._last
        if not last or self.store.turn(self.name, self.key, last.number + 1).exists():
            last = self._last = last_turn(self.store, self.name, self.key)
        return last

    def force(self) -> None:
        """The runs so far become jobs again, for `--forceall` to repeat."""
        self._forced_turn = last.number if (last := self.turn()) else None

    def is_over(self) -> bool:
        last = self.turn()
        if not last or not last.state or last.number == self._forced_turn or self._outcomes(last):
            return False
        return last.state == present_state(self.store, self.name, self.request, last.runs, last.files)

    def end(self, checkpoint: Callable[..., object]) -> list[Path]:
        """A file that is new whenever the sweep's rows are. Until then, `checkpoint` makes Snakemake wait."""
        last = self.turn()
        if last and self.is_over():
            return [self.store.turn(self.name, self.key, last.number).with_suffix(".end")]
        checkpoint(name=self.name, key=self.key, turn=(number := last.number + 1 if last else 0))
        return [self.store.turn(self.name, self.key, number)]

    def before(self, number: int, reports: list[Path]) -> list[Path]:
        """What this turn waits for. `reports` are those of the written variants."""
        if not number:
            return []
        last = load(Turn, self.store.turn(self.name, self.key, number - 1))
        ends = [file.with_suffix(".done") for file in self.tasks(last)]
        return [
            *(end for end in ends if not end.exists()),
            *self._outcomes(last),
            *reports * last.after_variants,
        ]

    def tasks(self, turn: Turn) -> list[Path]:
        return [self.store.task(self.name, self.key, turn.number, index) for index in range(turn.tasks)]

    def _outcomes(self, turn: Turn) -> list[Path]:
        files = map(self._rounds.outcome, turn.runs)
        return [file for file in files if turn.number == self._forced_turn or not file.exists()]
