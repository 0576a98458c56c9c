"""The keys of `tools`."""

import os
from pathlib import Path
from typing import Annotated

from hlsfuse.errors import InputError, Position
from hlsfuse.flows.flow import STAGES, Tool
from hlsfuse.workflows.schema.quantities import read_count, read_megabytes, read_percent, read_seconds
from hlsfuse.workflows.schema.sections import Section, one_of, read_with


class _Tool(Section):
    timeout: Annotated[float | None, read_with(read_seconds)] = None
    memory: Annotated[int | None, read_with(read_megabytes)] = None

    def tool(self, folder: Path, position: Position) -> Tool:
        keys = {key: value for key, value in self if value is not None}
        names = {"timeout": "timeout_s", "memory": "memory_mb", "backoff": "backoff_s"}
        limits = {names.get(key, key): keys.pop(key) for key in _OpenTool.model_fields if key in keys}
        for key in keys.keys() & {"path", "setup", "tcl"}:
            if key != "path" or "/" in keys[key]:  # a bare name is looked for on PATH
                keys[key] = os.path.normpath(folder.resolve() / os.path.expanduser(keys[key]))  # noqa: PTH111
        if "tcl" in keys:
            try:
                keys["tcl"] = Path(keys["tcl"]).read_text(encoding="utf-8-sig")
            except (OSError, ValueError) as error:
                cause = f"tcl: cannot read {keys['tcl']}: {getattr(error, 'strerror', 'it is not UTF-8')}"
                raise InputError(cause, position, "give its path from the config's folder") from None
        return Tool(limits=limits, uncertainty_percent=keys.pop("uncertainty", None), **keys)


class _Estimator(_Tool):
    uncertainty: Annotated[float | None, read_with(read_percent)] = None
    unsafe_math: bool | None = None


class _OpenTool(_Tool):
    threads: Annotated[int | None, read_with(read_count, 1, 1024)] = None
    retries: Annotated[int | None, read_with(read_count, 0, 8)] = None
    backoff: Annotated[float | None, read_with(read_seconds)] = None
    scratch: bool | None = None
    keep: Annotated[str | None, one_of(("all", "reports"))] = None


class _BambuTool(_OpenTool):
    path: str | None = None
    setup: str | None = None
    until: Annotated[str | None, one_of(STAGES["bambu"])] = None


class _AmdTool(_BambuTool):
    until: Annotated[str | None, one_of(STAGES["vitis"])] = None
    licences: Annotated[int | None, read_with(read_count, 1, 100_000)] = None
    uncertainty: Annotated[float | None, read_with(read_percent)] = None
    tcl: str | None = None


class Tools(Section):
    noun = "flow"

    estimate: _Estimator = _Estimator()
    open: _OpenTool = _OpenTool()
    vitis: _AmdTool = _AmdTool()
    vivado: _AmdTool = _AmdTool()
    bambu: _BambuTool = _BambuTool()
