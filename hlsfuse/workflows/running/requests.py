"""All that a study's results depend on, as the requests that its jobs read."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from hlsfuse.errors import InputError, Position
from hlsfuse.flows.flow import Tool, digest, find_flow
from hlsfuse.flows.outside import returns
from hlsfuse.flows.outside.launcher import MissingTool
from hlsfuse.flows.report import Report
from hlsfuse.workflows.config import Study, short_path
from hlsfuse.workflows.exploration.ledger import SweepRequest
from hlsfuse.workflows.files import content_hash
from hlsfuse.workflows.store import ESTIMATE, DesignRequest, Store, StudyRequest, load, with_csim

_PACKAGE = Path(__file__).parents[2]
_INCLUDE = re.compile(rb'^\s*#\s*include\s*["<]([^">\n\0]+)', re.MULTILINE)
_MOST_DEFINES = 8  # numbers of one macro that are tried for the headers whose names they make


@dataclass(frozen=True)
class Options:
    """What the command line says of the run as a whole."""

    results: Path
    prepare_only: bool = False
    retry_failed: bool = False
    in_a_job: bool = False  # on a cluster's node, which reads the rules again but must decide nothing


@dataclass(frozen=True)
class Requests:
    comparison: StudyRequest
    designs: dict[str, DesignRequest]  # by variant
    tools: dict[str, Tool]  # by flow, with their versions
    files: dict[str, str]  # the user's, with their hashes


class Requester:
    def __init__(self, store: Store, options: Options) -> None:
        self._store, self._options = store, options
        self.missing_tools: list[MissingTool] = []
        self._tool_versions: dict[tuple[str | None, ...], str | MissingTool] = {}

    def requests(self, study: Study) -> Requests:
        files, has_bench = _hashes(map(short_path, _read_files(study))), study.base.bench is not None
        versions = {"hlsfuse": self._own_version, "files": digest(files)}
        returned = {variant: self._returned(study, variant) for variant in study.variants}
        tools = {flow: self._tool(study, flow, returned) for flow in with_csim(study.all_flows, has_bench)}
        designs = {
            variant: DesignRequest(
                recipe=recipe,
                versions=versions,
                files=files,
                tools={flow: tools[flow] for flow in with_csim(study.flows_of(variant), has_bench)},
                prepare_only=self._options.prepare_only,
                returned=returned[variant],
            )
            for variant, recipe in study.variants.items()
        }
        keys = {variant: request.key for variant, request in designs.items()}
        comparison = StudyRequest(variants=keys, flows=study.flows, left_out=study.left_out)
        if study.sweep:
            comparison = SweepRequest(
                **dict(comparison),
                sweep=study.sweep,
                base=study.base,
                recipes={key: recipe for key, recipe in study.variants.items() if not recipe.is_original},
                versions=versions,
                files=files,
                tools={ESTIMATE: study.tools[ESTIMATE]} | tools,
                prepare_only=self._options.prepare_only,
            )
        return Requests(comparison, designs, tools, files)

    @cached_property
    def _own_version(self) -> str:
        # Another Python may be writing its bytecode, under a passing name.
        files = (path for path in sorted(_PACKAGE.rglob("*.*")) if path.parent.name != "__pycache__")
        return digest(list(_hashes(files).values()))

    def _tool(self, study: Study, flow: str, returned: Mapping[str, Mapping[str, str]]) -> Tool:
        """Its version is asked once, as a vendor's tool takes seconds to answer."""
        tool = study.tools.get(flow, Tool())
        if (key := (flow, tool.path, tool.setup, tool.until)) not in self._tool_versions:
            try:
                self._tool_versions[key] = find_flow(flow, tool).tool_version()
            except MissingTool as error:
                self._tool_versions[key] = error
        if isinstance(version := self._tool_versions[key], str):
            return tool.model_copy(update={"version": version})
        points = (self._store.results / study.name).glob(f"*/{flow}") if study.sweep else ()
        is_back = any(flow in each for each in returned.values()) or any(map(returns.returned, points))
        if not self._options.prepare_only and not is_back:
            fix = f"{version.fix}; or write the projects without it, with --prepare-only"
            self.missing_tools.append(MissingTool(version.cause, Position(study.position.file), fix))
        return tool

    def _returned(self, study: Study, variant: str) -> dict[str, str]:
        """By flow, a hash of the reports that were brought back from another machine."""
        hashes = {}
        for flow in study.flows:
            report = self._store.report(study.name, variant, flow)
            with suppress(OSError, ValueError):
                if self._options.retry_failed and load(Report, report).status == "failed":
                    continue
            if found := returns.returned(report.parent):
                hashes[flow] = found
        return hashes


def _read_files(study: Study) -> list[Path]:
    base = study.base
    files = [*_kernel_files(study), *(each.file for each in base.inputs.values() if each.file)]
    if base.bench or any(recipe.is_original for recipe in study.variants.values()):
        files += base.project.read
    return files


def _kernel_files(study: Study) -> list[Path]:
    """With the headers that a sweep's macros may choose."""
    base, space = study.base, study.sweep.space if study.sweep else None
    files = base.files
    macros = [each for each in (space.dimensions if space else ()) if each.name.startswith("defines.")]
    for dimension in macros:
        for value in dimension.shown[:_MOST_DEFINES] if dimension.is_numeric else dimension.listed:
            defines = base.c.defines | {dimension.name.removeprefix("defines."): str(value)}
            files += replace(base, c=replace(base.c, defines=defines)).files
    files = list(dict.fromkeys(files))
    # There are too many mixes of values to try each, so a header counts under any `#if`.
    for file in files if macros else ():
        for name in _INCLUDE.findall(file.read_bytes()):
            for folder in (file.parent, *base.c.include_dirs):
                header = (folder / name.decode(errors="replace")).resolve()
                files += [header] * (header.is_file() and header not in files)
    return files


def _hashes(files: Iterable[Path]) -> dict[str, str]:
    try:
        return {str(file): content_hash(file) for file in files}
    except OSError as error:
        raise InputError(f"cannot read this file: {error.strerror}", Position(str(error.filename))) from None
