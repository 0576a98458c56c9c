"""What a turn leaves in the store, for the next turn and for the rules."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

from hlsfuse.flows.flow import digest
from hlsfuse.flows.outside import returns
from hlsfuse.flows.report import Record
from hlsfuse.workflows.exploration.ledger import SweepRequest
from hlsfuse.workflows.exploration.space import Point
from hlsfuse.workflows.exploration.sweep import Sweep
from hlsfuse.workflows.reporting.comparison import Row
from hlsfuse.workflows.store import Store, load


class Tally(Record):
    """Of the points, or of the confirmations, when a turn starts."""

    noun: str
    total: int
    done: int = 0
    failed: int = 0
    illegal: int = 0

    @classmethod
    def of(cls, noun: str, total: int, settled: Sequence[Sequence[Row]]) -> "Tally":
        illegal = sum(rows[0].illegal for rows in settled)
        failed = sum(any(row.status == "failed" for row in rows) for rows in settled)
        return cls(
            noun=noun, total=total, done=len(settled) - failed, failed=failed - illegal, illegal=illegal
        )


class Turn(Record):
    format: Literal[1] = 1
    number: int
    sweep: Sweep  # with its space, if that was derived
    points: list[Point]  # all so far
    note: str | None  # why the search ended early
    tally: Tally
    tasks: int  # how many the next turn waits for
    work: str  # a hash of them
    repeats: int  # turns in a row that have asked for the same work
    waiting: list[list[str]]  # for each design, the runs that it waits for
    runs: list[str]  # all so far
    after_variants: bool  # the next turn waits for the written variants too
    files: list[str]
    state: str | None  # of the last turn: a hash of what its rows came from


def last_turn(store: Store, name: str, key: str) -> Turn | None:
    files = store.turn(name, key, 0).parent.glob("*.turn.json")
    last = max(files, key=lambda file: int(file.name.partition(".")[0]), default=None)
    return load(Turn, last) if last else None


def present_state(
    store: Store, name: str, request: SweepRequest, runs: Iterable[str], files: Sequence[str]
) -> str:
    """Changes when a run is made again, a file is deleted, or reports are brought back."""
    folders = (Path(file).parent for file in files if file.endswith("report.json"))
    failures = list(request.journal(store, name).failures)
    present = [Path(file).exists() for file in files]
    return digest(
        [list(map(store.last_round, runs)), present, list(map(returns.returned, folders)), failures]
    )
