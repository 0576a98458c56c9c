"""From Snakemake's command line, or a module's config, to a checked Batch."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from hlsfuse.errors import HlsfuseError, InputError, Position
from hlsfuse.workflows.config import find_files
from hlsfuse.workflows.running.batch import Batch
from hlsfuse.workflows.running.checks import check_batch
from hlsfuse.workflows.running.requests import Options

_DEFAULT_CONFIGS = "configs/*.yaml"

# `hlsfuse run` has checked its batch, and asked its tools' versions, before it forks into Snakemake.
launched: ContextVar[Batch | None] = ContextVar("launched", default=None)


@contextmanager
def exit_at_a_fault() -> Iterator[None]:
    """For an exception, Snakemake would print a traceback and give status 1."""
    try:
        yield
    except HlsfuseError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.status)


def open_batch(config: Mapping[str, object], workflow: Any) -> Batch:
    """What Snakemake's `workflow` was asked for. `config` is the command line's, or a module's own."""
    if batch := launched.get():
        return batch
    given = workflow.config_settings
    with exit_at_a_fault():
        paths = workflow.modifier.path_modifier
        if paths.replace_prefix("results/.store") != "results/.store":
            raise InputError(
                "the module's files cannot take a prefix", fix="give its config the key `results`"
            )
        configfiles, merged = given.configfiles, given.overwrite_config
        is_passed_on = merged.keys() <= config.keys() and merged.get("kernel") == config.get("kernel")
        from_files = bool(configfiles) and is_passed_on and "kernels" not in config
        overrides = dict(given.config if from_files else config)
        results = Path(str(overrides.pop("results", "results")))
        switches = (_switch(key, overrides.pop(key, False)) for key in ("prepare_only", "retry_failed"))
        options = Options(results, next(switches), next(switches), in_a_job=not workflow.is_main_process)
        files: Sequence[Path | None]
        if from_files:
            files = find_files(map(str, configfiles))
        elif "kernel" in overrides:
            files = [None]
        else:
            patterns = overrides.pop("kernels", _DEFAULT_CONFIGS)
            files = find_files(map(str, patterns if isinstance(patterns, list) else [patterns]))
        batch = Batch(files, overrides, options)
        if not options.in_a_job:
            check_batch(batch)
    return batch


def _switch(key: str, value: object) -> bool:
    if (text := str(value).lower()) not in ("true", "false"):
        raise InputError(f"{key}: `{value}` is neither true nor false", Position("command line"))
    return text == "true"
