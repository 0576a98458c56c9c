"""The studies of one run, checked before any job starts, and the files that their rules need."""

import glob
import hashlib
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hlsfuse.errors import HlsfuseError, InputError, Position
from hlsfuse.flows.flow import OUTSIDE_FLOWS, Limits, Tool, find_flow
from hlsfuse.flows.outside import returns
from hlsfuse.flows.outside.launcher import MissingTool
from hlsfuse.flows.report import Report
from hlsfuse.workflows.config import Study, load_study, short_path
from hlsfuse.workflows.exploration.checks import check_names, kernel_files
from hlsfuse.workflows.exploration.driver import Driver
from hlsfuse.workflows.exploration.ledger import SweepRequest
from hlsfuse.workflows.page import PLOTS
from hlsfuse.workflows.recipe import is_config
from hlsfuse.workflows.rounds import Rounds, grown
from hlsfuse.workflows.store import (
    CSIM,
    ESTIMATE,
    DesignRecord,
    DesignRequest,
    Request,
    Store,
    StudyRequest,
    load,
    with_csim,
)

DEFAULT_CONFIGS = "configs/*.yaml"
_TRANSFORM_MINUTES = 30


@dataclass(frozen=True)
class Options:
    """What the command line says of the run as a whole."""

    results: Path
    prepare_only: bool = False
    retry_failed: bool = False
    in_a_job: bool = False  # on a cluster's node, which reads the rules again but must decide nothing


class Batch:
    def __init__(
        self, files: Sequence[Path | None], overrides: Mapping[str, object], options: Options
    ) -> None:
        self.store, self.options = Store(short_path(results := options.results)), options
        self.rounds = Rounds(self.store, options.retry_failed)
        if set("{}<>") & set(str(self.store.results)):
            cause = "Snakemake reads { } < > in a path as placeholders"
            raise InputError(cause, Position(str(results)), "name another results folder")
        if any(path.is_file() for path in (results, *results.parents)):
            raise InputError(
                "a file is in the way of the results folder", Position(str(results)), "name another"
            )
        self.studies = _by_name(load_study(file, overrides) for file in files)
        self._missing: list[MissingTool] = []
        self._versions: dict[tuple[str, str | None, str | None, str | None], str | MissingTool] = {}
        self._requests: dict[Path, Request] = {}  # by private folder
        self.tools: dict[str, dict[str, Tool]] = {}  # by study and flow, with their versions
        self.sweeps: dict[str, Driver] = {}
        flows = {flow for study in self.studies.values() for flow in study.all_flows}
        if options.prepare_only and not flows & set(OUTSIDE_FLOWS):
            cause = f"--prepare-only is for the flows {', '.join(OUTSIDE_FLOWS)}"
            raise InputError(cause, fix="name one with `flow:` or --flow")
        if not options.in_a_job:
            package = Path(__file__).parents[2]
            hlsfuse = _hash(path for path in sorted(package.rglob("*.*")) if path.suffix != ".pyc")
            for study in self.studies.values():
                self._add_requests(study, hlsfuse)

    def require_tools(self) -> None:
        """For a run on this machine. A cluster's jobs look for their tools where they run."""
        if self._missing:
            raise self._missing[0]

    def is_only_prepared(self, flow: str) -> bool:
        return self.options.prepare_only and flow in OUTSIDE_FLOWS

    @property
    def licences(self) -> dict[str, int]:
        """As Snakemake's resources. Where configs differ, the fewest count."""
        given = [(tool.licences, flow) for s in self.studies.values() for flow, tool in s.tools.items()]
        return {f"{flow}_licences": n for n, flow in sorted((g for g in given if g[0]), reverse=True) if n}

    def check(self) -> None:
        """Raises the first fault of a kernel or a written step. It changes no file, whereas a job would.

        Only written steps can be refused, so the search of `auto` and `max` is left to the jobs.
        """
        from hlsfuse.schedule.interfaces import NoStream

        for name, study in self.studies.items():
            changed = [recipe for key, recipe in study.variants.items() if not self._is_built(name, key)]
            if any(recipe.is_original for recipe in study.variants.values()):
                if not set(study.flows) & set(OUTSIDE_FLOWS):
                    cause = (
                        f"`source: original` needs a tool that reads C, which the {study.flows[0]} flow lacks"
                    )
                    fix = f"use the flow {', '.join(OUTSIDE_FLOWS)}, or leave that variant out"
                    raise InputError(cause, Position(study.position.file), fix)
                if changed and not _can_be_analysed(study):
                    continue  # the other variants fail with the cause, and the original still runs
            written = [
                recipe if recipe.fuse == "none" else replace(recipe, fuse="manual") for recipe in changed
            ]
            for index, recipe in enumerate(written):
                # `manual` checks all that a bare `none` does.
                covered = recipe.fuse == "none" and not recipe.schedule and any(r != recipe for r in written)
                if not covered and recipe not in written[:index]:
                    try:
                        recipe.design()
                    except NoStream:
                        continue  # further fusion may put it in order; if not, only this variant fails
                    except InputError:
                        raise
                    except Exception:
                        continue  # its job fails alike, and that gives a failed row
            if (driver := self.sweeps.get(name)) and not driver.turn():
                check_names(driver.request, study.sweep_position)

    def evaluation_needs(self, resource: str) -> Callable[[Mapping[str, str], int], int]:
        """For Snakemake: what a job that transforms this study's designs takes, at each attempt."""

        def amount(wildcards: Mapping[str, str], attempt: int) -> int:
            limits = self.studies[wildcards["name"]].tools[ESTIMATE].limits
            minutes = _TRANSFORM_MINUTES + math.ceil(float(limits.get("timeout_s", 0)) / 60)
            return grown(
                {"mem_mb": int(limits.get("memory_mb", Limits().memory_mb)), "runtime": minutes}[resource],
                attempt,
            )

        return amount

    def job_command(self, wildcards: object, output: object) -> list[str]:
        """Snakemake does not track a param that takes `output`, so a moved Python repeats no synthesis."""
        # With `exec`, Snakemake is the job's parent, and the job ends with it.
        return ["exec", sys.executable, "-P", "-m", "hlsfuse.workflows.running.jobs", str(self.store.results)]

    def key(self, name: str, variant: str | None = None) -> str:
        return self._requests[self.store.private(name, variant)].key

    def request(self, name: str, variant: str | None = None) -> Path:
        folder = self.store.private(name, variant) / "request"
        if self.options.in_a_job:  # the folder holds one request, which the main process chose
            return next(folder.glob("*.json"), folder / "0.json")
        return folder / f"{self.key(name, variant)}.json"

    def request_text(self, owner: str) -> str:
        if self.options.in_a_job:  # which evaluates the rule, but never runs it
            return ""
        return self._requests[self.store.root / "studies" / owner].model_dump_json()

    def reports(self, name: str) -> list[Path]:
        study = self.studies[name]
        return [
            self.store.report(name, variant, flow)
            for variant in study.variants
            for flow in study.flows_of(variant)
        ]

    def outcomes(self, design: str, flow: str) -> list[Path]:
        """The runs that a flow's report waits for, which are known once the design is."""
        runs = load(DesignRecord, Path(design)).runs
        return [self.rounds.outcome(runs[name]) for name in (CSIM, flow) if name in runs]

    @property
    def comparisons(self) -> list[Path]:
        return [self.store.comparisons(name)[0] for name in self.studies]

    @property
    def targets(self) -> list[Path]:
        """Each request and public file: Snakemake makes no missing file that is only on the way."""
        files: list[Path] = []
        for name, study in self.studies.items():
            files += [self.request(name, variant) for variant in (None, *study.variants)]
            files += [*self.store.comparisons(name), self.store.results / name / PLOTS, *self.reports(name)]
            files += [file for variant in study.variants for file in self.store.published(name, variant)]
        return files

    @property
    def known_outcomes(self) -> list[Path]:
        """Targets too, but no input of a job: the list grows after the first run, which would repeat it."""
        records = (
            self.record(name, variant) for name, study in self.studies.items() for variant in study.variants
        )
        return [self.rounds.outcome(key) for record in records if record for key in record.runs.values()]

    @property
    def summary(self) -> Path:
        names = hashlib.sha256("/".join(self.studies).encode()).hexdigest()[:20]
        return self.store.root / "summaries" / names

    def record(self, name: str, variant: str) -> DesignRecord | None:
        """None unless it answers the present request."""
        with suppress(OSError, ValueError):
            record = load(DesignRecord, self.store.design(name, variant))
            return record if record.request == self.request(name, variant).stem else None
        return None

    def is_compared(self, name: str) -> bool:
        """A flag such as `--dry-run` leaves the comparison of an earlier run, or none."""
        with suppress(OSError), self.store.comparisons(name)[0].open("rb") as file:
            # The key comes before the rows, which for a sweep take seconds to load.
            return f'"request": "{self.key(name)}"'.encode() in file.read(4096)
        return False

    def _is_built(self, name: str, variant: str) -> bool:
        record = self.record(name, variant)
        return record is not None and (record.proved or self.studies[name].variants[variant].is_original)

    def _add_requests(self, study: Study, hlsfuse: str) -> None:
        name, versions = (
            study.name,
            {"hlsfuse": hlsfuse, "kernel": _hash(kernel_files(study.base, study.sweep))},
        )
        versions["inputs"] = _hash(each.file for each in study.base.inputs.values() if each.file)
        has_bench = study.base.bench is not None
        if has_bench or any(recipe.is_original for recipe in study.variants.values()):
            files = study.base.project.read
            versions["project"] = _hash(files) + hashlib.sha256(repr(files).encode()).hexdigest()[:20]
        returned = {variant: self._returned(study, variant) for variant in study.variants}
        tools = {}
        for flow in with_csim(study.all_flows, has_bench):
            tool = study.tools.get(flow, Tool())
            version = self._version(flow, tool)
            if isinstance(version, str):
                tool = tool.model_copy(update={"version": version})
            elif not self.options.prepare_only and not self._has_returned(study, flow, returned):
                fix = f"{version.fix}; or write the projects without it, with --prepare-only"
                self._missing.append(MissingTool(version.cause, Position(study.position.file), fix))
            tools[flow] = tool
        keys, self.tools[name] = {}, tools
        for variant, recipe in study.variants.items():
            request = DesignRequest(
                recipe=recipe,
                versions=versions,
                tools={flow: tools[flow] for flow in with_csim(study.flows_of(variant), has_bench)},
                prepare_only=self.options.prepare_only,
                returned=returned[variant],
            )
            self._requests[self.store.private(name, variant)], keys[variant] = request, request.key
        self._requests[self.store.private(name)] = StudyRequest(
            variants=keys, flows=study.flows, left_out=study.left_out
        )
        if study.sweep:
            self._requests[self.store.private(name)] = swept = SweepRequest(
                variants=keys,
                flows=study.flows,
                left_out=study.left_out,
                sweep=study.sweep,
                base=study.base,
                recipes={key: recipe for key, recipe in study.variants.items() if not recipe.is_original},
                versions=versions,
                tools={ESTIMATE: study.tools[ESTIMATE]} | tools,
                prepare_only=self.options.prepare_only,
            )
            self.sweeps[name] = Driver(self.store, name, swept, self.rounds)

    def _has_returned(self, study: Study, flow: str, returned: Mapping[str, Mapping[str, str]]) -> bool:
        points = (self.store.results / study.name).glob(f"*/{flow}") if study.sweep else ()
        return any(flow in each for each in returned.values()) or any(map(returns.returned, points))

    def _version(self, flow: str, tool: Tool) -> str | MissingTool:
        """Asked once, as a vendor's tool takes seconds to answer."""
        if (key := (flow, tool.path, tool.setup, tool.until)) not in self._versions:
            try:
                self._versions[key] = find_flow(flow, tool).tool_version()
            except MissingTool as error:
                self._versions[key] = error
        return self._versions[key]

    def _returned(self, study: Study, variant: str) -> dict[str, str]:
        """By flow, a hash of the reports that were brought back from another machine."""
        hashes = {}
        for flow in study.flows:
            report = self.store.report(study.name, variant, flow)
            with suppress(OSError, ValueError):
                if self.options.retry_failed and load(Report, report).status == "failed":
                    continue
            if digest := returns.returned(report.parent):
                hashes[flow] = digest
        return hashes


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
    given, check = workflow.config_settings, workflow.is_main_process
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
        options = Options(results, next(switches), next(switches), in_a_job=not check)
        files: Sequence[Path | None]
        if from_files:
            files = find_files(map(str, configfiles))
        elif "kernel" in overrides:
            files = [None]
        else:
            patterns = overrides.pop("kernels", DEFAULT_CONFIGS)
            files = find_files(map(str, patterns if isinstance(patterns, list) else [patterns]))
        batch = Batch(files, overrides, options)
        if check:
            batch.check()
    return batch


def _can_be_analysed(study: Study) -> bool:
    """A fault of the config is raised, and one of the sources is not."""
    try:
        replace(study.base, fuse="none").design()
    except HlsfuseError as error:
        if (
            error.position
            and error.position.file == study.position.file
            and is_config(Path(error.position.file))
        ):
            raise
        return False
    return True


def _switch(key: str, value: object) -> bool:
    if (text := str(value).lower()) not in ("true", "false"):
        raise InputError(f"{key}: `{value}` is neither true nor false", Position("command line"))
    return text == "true"


def find_files(patterns: Iterable[str]) -> list[Path]:
    """Each file once. The name of a file that exists is no pattern."""
    files: list[str] = []
    for pattern in patterns:
        matches = [pattern] if Path(pattern).exists() else sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207
        if not matches:
            raise InputError("there is no such file", Position(pattern), "name a .yaml config or a kernel")
        if folder := next((match for match in matches if Path(match).is_dir()), None):
            raise InputError(
                "this is a folder", Position(folder), f"name its configs: {Path(folder, '*.yaml')}"
            )
        files += matches
    return list(dict.fromkeys(short_path(Path(file)) for file in files))


def _by_name(studies: Iterable[Study]) -> dict[str, Study]:
    seen: dict[str, Study] = {}
    for study in studies:
        if study.name.casefold() in (f"summary.{suffix}" for suffix in ("json", "csv", "md", "html")):
            raise InputError(
                f"`{study.name}` is the file of a batch's summary", study.position, "set `name:`"
            )
        # macOS takes names that differ only in case as one.
        if (first := seen.setdefault(study.name.casefold(), study)) is not study:
            cause = f"the name `{study.name}` is taken by {first.position}"
            raise InputError(cause, study.position, "each needs a results folder of its own: set `name:`")
    return {study.name: study for study in seen.values()}


def _hash(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for file in files:
        try:
            with file.open("rb") as content:
                digest.update(hashlib.file_digest(content, "sha256").digest())
        except OSError as error:
            raise InputError(f"cannot read this file: {error.strerror}", Position(str(file))) from None
    return digest.hexdigest()[:20]
