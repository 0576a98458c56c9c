"""A sweep goes in turns. Each is a Snakemake checkpoint that looks at the store, and says what runs next.

A turn decides from results alone, never from how earlier turns went, so a sweep that was killed or widened
arrives at the same rows as an unbroken one.
"""

import shutil
from collections.abc import Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path

from hlsfuse.errors import HlsfuseError
from hlsfuse.flows.flow import digest
from hlsfuse.flows.outside import returns
from hlsfuse.workflows.designs import empty_folder
from hlsfuse.workflows.exploration.course import Course, with_space
from hlsfuse.workflows.exploration.ledger import Ledger, SweepRequest
from hlsfuse.workflows.exploration.space import POINT_NAME
from hlsfuse.workflows.exploration.state import Tally, Turn, last_turn, present_state
from hlsfuse.workflows.exploration.tasks import Task, shares
from hlsfuse.workflows.files import require_unchanged
from hlsfuse.workflows.reporting.comparison import Row
from hlsfuse.workflows.store import Store, load, save

_MOST_PUBLISHED = 20  # estimated points that get a folder
_JOURNALS = 8
_MOST_REPEATS = 5


def take_turn(store: Store, name: str, request_file: Path, number: int, slots: int) -> None:
    request = load(SweepRequest, request_file)
    file = store.turn(name, key := request.key, number)
    if not (last := load(Turn, store.turn(name, key, number - 1)) if number else None):
        for older in set(store.turns(name).glob("*")) - {file.parent}:
            _keep_derived_space(store, name, older.name, request)
            shutil.rmtree(older)
        request.journal(store, name).keep_recent(_JOURNALS)
    ledger = Ledger(store, name, request, last.sweep if last else with_space(request))
    require_unchanged(request.files)  # a space may just have been derived from them
    course, needs = Course(ledger, last), ledger.needs
    course.search()
    tally = Tally.of("points", course.planned, [rows for rows in course.rows if rows])
    is_over = False
    if not needs and last and last.after_variants:
        tally = _conclude(course, store.written_rows(name, request)) or tally
        is_over = not needs

    work = digest([item.model_dump() for item in needs.items])
    repeats = last.repeats + 1 if needs.items and last and work == last.work else 0
    if repeats > _MOST_REPEATS:
        shutil.rmtree(file.parent)
        raise HlsfuseError(
            f"the jobs of {name} left nothing for {needs.items[0].variant}", fix="run it again"
        )
    parts = shares(needs.items, slots) if needs.items else []
    for index, part in enumerate(parts):
        task = store.task(name, key, number, index)
        task.with_suffix(".done").unlink(missing_ok=True)
        save(Task(name=name, request=str(request_file), items=tuple(part)), task, indent=None)
    files = list(map(str, needs.files))
    if is_over:
        _remove_others(store, name, needs.files)
        file.with_suffix(".end").touch()
    turn = Turn(
        number=number,
        sweep=ledger.sweep,
        points=course.points,
        note=course.note,
        tally=tally,
        tasks=len(parts),
        work=work,
        repeats=repeats,
        waiting=needs.waiting,
        runs=list(needs.runs),
        # Building the points must not wait for the variants' syntheses.
        after_variants=not (needs.items and request.slow_flows) or bool(last and last.after_variants),
        files=files,
        state=present_state(store, name, request, needs.runs, files) if is_over else None,
    )
    save(turn, file, indent=None)


def _keep_derived_space(store: Store, name: str, key: str, request: SweepRequest) -> None:
    """Another release, kernel or constraint may derive another, and its points must keep their names."""
    if not request.sweep.space and (turn := last_turn(store, name, key)):
        space = turn.sweep.model_dump(mode="json", include={"space", "template", "optimised"})
        save(turn, store.spaces(name) / f"{digest(space)}.json", indent=None)


def _conclude(course: Course, written: Sequence[Row]) -> Tally | None:
    """Notes the work for the folders of the fronts, and for the confirmations."""
    ledger, chosen = course.ledger, course.to_confirm(written)
    if not ledger.request.slow_flows:
        in_turn = filter(None, chain.from_iterable(zip_longest(*course.best(written, _MOST_PUBLISHED))))
        shown = {entry.item.variant: entry for entry, _ in chain(islice(in_turn, _MOST_PUBLISHED), chosen)}
        for entry in (entry for entry in shown.values() if entry.values is not None):
            ledger.built_rows(entry, "points")
    rows = [ledger.confirmed_row(entry, row) for entry, row in chosen]
    return Tally.of("confirmations", len(rows), [[row] for row in rows if row]) if rows else None


def _remove_others(store: Store, name: str, files: Sequence[Path]) -> None:
    """What an earlier sweep left in a point's folder may be of another kernel."""
    kept = {file.parent for file in files}
    for folder in (
        path for path in (store.results / name).glob("point-*") if POINT_NAME.fullmatch(path.name)
    ):
        for flow in (path.parent for path in folder.glob("*/report.json") if path.parent not in kept):
            if "." not in flow.name:  # otherwise it was set aside
                empty_folder(flow)
                flow.rmdir()
        if folder not in kept and not any(map(returns.is_prepared, folder.iterdir())):
            shutil.rmtree(folder)
