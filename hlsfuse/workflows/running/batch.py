"""The studies of one run, and the files that their rules need."""

import hashlib
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from hlsfuse.errors import InputError, Position
from hlsfuse.flows.flow import OUTSIDE_FLOWS, Limits
from hlsfuse.workflows.config import Study, load_study, short_path
from hlsfuse.workflows.exploration.driver import Driver
from hlsfuse.workflows.exploration.ledger import SweepRequest
from hlsfuse.workflows.rounds import Rounds, grown
from hlsfuse.workflows.running.requests import Options, Requester
from hlsfuse.workflows.store import CSIM, ESTIMATE, PLOTS, SUMMARIES, DesignRecord, Request, Store, load

_TRANSFORM_MINUTES = 30


class Batch:
    def __init__(
        self, files: Sequence[Path | None], overrides: Mapping[str, object], options: Options
    ) -> None:
        self.store, self.options = _store_in(options.results), options
        self.rounds = Rounds(self.store, options.retry_failed)
        self.studies = _by_name(load_study(file, overrides) for file in files)
        flows = {flow for study in self.studies.values() for flow in study.all_flows}
        if options.prepare_only and not flows & set(OUTSIDE_FLOWS):
            cause = f"--prepare-only is for the flows {', '.join(OUTSIDE_FLOWS)}"
            raise InputError(cause, fix="name one with `flow:` or --flow")
        self._requester = Requester(self.store, options)
        asking = {} if options.in_a_job else self.studies
        self.requests = {name: self._requester.requests(study) for name, study in asking.items()}
        self.sweeps = {
            name: Driver(self.store, name, each.comparison, self.rounds)
            for name, each in self.requests.items()
            if isinstance(each.comparison, SweepRequest)
        }
        self._by_folder: dict[Path, Request] = {
            self.store.private(name, variant): request
            for name, each in self.requests.items()
            for variant, request in ((None, each.comparison), *each.designs.items())
        }
        self._keys = {folder: request.key for folder, request in self._by_folder.items()}

    def require_tools(self) -> None:
        """For a run on this machine. A cluster's jobs look for their tools where they run."""
        if self._requester.missing_tools:
            raise self._requester.missing_tools[0]

    def is_only_prepared(self, flow: str) -> bool:
        return self.options.prepare_only and flow in OUTSIDE_FLOWS

    @property
    def licences(self) -> dict[str, int]:
        """As Snakemake's resources. Where configs differ, the fewest count."""
        tools = (entry for study in self.studies.values() for entry in study.tools.items())
        given = [(tool.licences, flow) for flow, tool in tools if tool.licences]
        return {f"{flow}_licences": count for count, flow in sorted(given, reverse=True)}

    def evaluation_needs(self, resource: str) -> Callable[[Mapping[str, str], int], int]:
        """For Snakemake: what a job that transforms this study's designs takes, at each attempt."""

        def amount(wildcards: Mapping[str, str], attempt: int) -> int:
            limits = self.studies[wildcards["name"]].tools[ESTIMATE].limits
            minutes = _TRANSFORM_MINUTES + math.ceil(float(limits.get("timeout_s", 0)) / 60)
            megabytes = int(limits.get("memory_mb", Limits().memory_mb))
            return grown({"mem_mb": megabytes, "runtime": minutes}[resource], attempt)

        return amount

    def key(self, name: str, variant: str | None = None) -> str:
        return self._keys[self.store.private(name, variant)]

    def request(self, name: str, variant: str | None = None) -> Path:
        folder = self.store.private(name, variant) / "request"
        if self.options.in_a_job:  # the folder holds one request, which the main process chose
            return next(folder.glob("*.json"), folder / "0.json")
        return folder / f"{self.key(name, variant)}.json"

    def request_text(self, owner: str) -> str:
        if self.options.in_a_job:  # which evaluates the rule, but never runs it
            return ""
        return self._by_folder[self.store.root / "studies" / owner].model_dump_json()

    def reports(self, name: str) -> list[Path]:
        study = self.studies[name]
        return [
            self.store.report(name, variant, flow)
            for variant in study.variants
            for flow in study.flows_of(variant)
        ]

    def before_turn(self, name: str, number: str) -> list[Path]:
        return self.sweeps[name].before(int(number), self.reports(name))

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

    def is_built(self, name: str, variant: str) -> bool:
        record = self.record(name, variant)
        return record is not None and (record.proved or self.studies[name].variants[variant].is_original)


def _store_in(results: Path) -> Store:
    store, position = Store(short_path(results)), Position(str(results))
    if set("{}<>") & set(str(store.results)):
        cause = "Snakemake reads { } < > in a path as placeholders"
        raise InputError(cause, position, "name another results folder")
    if any(path.is_file() for path in (results, *results.parents)):
        raise InputError("a file is in the way of the results folder", position, "name another")
    return store


def _by_name(studies: Iterable[Study]) -> dict[str, Study]:
    seen: dict[str, Study] = {}
    for study in studies:
        if study.name.casefold() in SUMMARIES:
            raise InputError(
                f"`{study.name}` is the file of a batch's summary", study.position, "set `name:`"
            )
        # macOS takes names that differ only in case as one.
        if (first := seen.setdefault(study.name.casefold(), study)) is not study:
            cause = f"the name `{study.name}` is taken by {first.position}"
            raise InputError(cause, study.position, "each needs a results folder of its own: set `name:`")
    return {study.name: study for study in seen.values()}
