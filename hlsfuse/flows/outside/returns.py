"""A project that is prepared here and run elsewhere, and whose reports are then copied back into it."""

import hashlib
from pathlib import Path

from hlsfuse.flows.flow import Plan, stamp
from hlsfuse.flows.outside.launcher import SCRIPT, STAMP, own_reports
from hlsfuse.flows.runner import copy_files, write_files

NOTE = "PREPARED.txt"

_NOTE_TEXT = f"""\
hlsfuse prepared this project, and has not run it.
1. Copy this folder to a machine that has the tool.
2. Run `bash {SCRIPT}` there, or `bash {SCRIPT} PROGRAM` to name the tool.
3. Copy the folder back over this one, and run hlsfuse again: it takes in the reports.
"""


def write_prepared(plan: Plan, folder: Path) -> None:
    write_files(plan, folder)
    copy_files(plan, folder)
    (folder / NOTE).write_text(_NOTE_TEXT, encoding="utf-8")


def is_prepared(folder: Path) -> bool:
    return (folder / NOTE).is_file()


def returned(folder: Path) -> str | None:
    """A hash of the reports that a prepared folder has gained."""
    files = [file.path for file in own_reports(folder)] if is_prepared(folder) else []
    digest = hashlib.sha256()
    for file in [*files, *folder.glob("cells.json")]:
        digest.update(file.read_bytes())
    return digest.hexdigest()[:20] if files else None


def was_run_on(plan: Plan, folder: Path) -> bool:
    """Whether the folder's reports are of this plan's design. How the tool was found does not matter."""
    wanted = {name: text for name, text in plan.files.items() if name != SCRIPT}
    if not all((folder / name).is_file() for name in wanted):
        return False
    found = {name: (folder / name).read_text(encoding="utf-8", errors="replace") for name in wanted}
    stamps = {file.read_text(encoding="utf-8", errors="replace").strip() for file in folder.rglob(STAMP)}
    return stamp(found) == stamp(wanted) and stamps <= {plan.known.details.get("stamp")}
