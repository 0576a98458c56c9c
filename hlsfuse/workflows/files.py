"""Hashes, and files that others may read or change meanwhile."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path


class FileChanged(OSError):
    """An OSError, so that it ends a job and is never stored as a design's failure."""


def content_hash(path: Path) -> str:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()[:20]


def require_unchanged(hashes: Mapping[str, str]) -> None:
    """What was made of another text must not be stored under this one's hash."""
    for name, before in hashes.items():
        if not Path(name).is_file() or content_hash(Path(name)) != before:
            raise FileChanged(f"{name}: this file changed during the run\n  fix: run the same command again")


def replace_file(path: Path, data: bytes) -> None:
    """No reader, and no interrupted run, sees a part of it."""
    partial = path.with_name(f".hlsfuse-{os.urandom(8).hex()}.partial")  # two nodes may share a process id
    try:
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
