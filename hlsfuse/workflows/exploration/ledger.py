"""What the store holds of a sweep's points. Asking for a row notes the work that it still needs."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, JsonValue

from hlsfuse.errors import InputError
from hlsfuse.flows.flow import OUTSIDE_FLOWS, Tool, digest
from hlsfuse.flows.outside import returns
from hlsfuse.flows.report import MEASURED, Record, Report
from hlsfuse.workflows.designs import empty_folder, fill_report
from hlsfuse.workflows.exploration.journal import Journal, Screened
from hlsfuse.workflows.exploration.screening import refused
from hlsfuse.workflows.exploration.space import point_name
from hlsfuse.workflows.exploration.sweep import Sweep
from hlsfuse.workflows.files import replace_file
from hlsfuse.workflows.pasteable import pasteable
from hlsfuse.workflows.recipe import Recipe
from hlsfuse.workflows.reporting.comparison import Row
from hlsfuse.workflows.store import (
    CSIM,
    ESTIMATE,
    DesignRecord,
    DesignRequest,
    Store,
    StudyRequest,
    load,
    save,
    with_csim,
)

Section = Literal["points", "confirmed"]

_POINT_SECONDS = 600


class SweepRequest(StudyRequest):
    sweep: Sweep
    base: Recipe
    recipes: dict[str, Recipe]  # of the written variants
    versions: dict[str, str]
    files: dict[str, str] = Field(default_factory=dict)
    tools: dict[str, Tool]
    prepare_only: bool

    @property
    def seconds(self) -> float:
        """What transforming and estimating one point may take."""
        return float(self.tools[ESTIMATE].limits.get("timeout_s", _POINT_SECONDS))

    @property
    def estimator(self) -> Tool | None:
        return self.tools[ESTIMATE] if ESTIMATE in self.flows else None

    @property
    def slow_flows(self) -> tuple[str, ...]:
        return tuple(flow for flow in self.flows if flow != ESTIMATE)

    def journal(self, store: Store, name: str) -> Journal:
        """Sweeps that differ only in their `explore` share one."""
        context = self.model_dump(mode="json", include={"base", "versions"})
        context["estimator"] = self.estimator and self.estimator.model_dump(exclude={"limits"})
        return Journal(store.study(name) / "screened" / digest(context), self.seconds)

    def design_request(self, store: Store, name: str, item: "Item") -> DesignRequest:
        flows = (
            (self.sweep.confirm.flow,) if item.section == "confirmed" and self.sweep.confirm else self.flows
        )
        folders = {f: store.report(name, item.variant, f).parent for f in flows if f in OUTSIDE_FLOWS}
        return DesignRequest(
            recipe=self.recipe(item),
            versions=self.versions,
            files=self.files,
            tools={flow: self.tools[flow] for flow in with_csim(flows)},
            prepare_only=self.prepare_only,
            returned={flow: found for flow, folder in folders.items() if (found := returns.returned(folder))},
        )

    def recipe(self, item: "Item") -> Recipe:
        return self.recipes[item.variant] if item.keys is None else self.sweep.recipe(self.base, item.keys)


class Item(Record):
    """One design for a job to screen or, with a `section`, to build too."""

    variant: str
    keys: dict[str, JsonValue] | None  # None for a written variant
    section: Section | None = None

    @property
    def key(self) -> str:
        return digest(self.keys)


@dataclass(frozen=True)
class Entry:
    item: Item
    values: dict[str, Any] | None = None
    fault: Screened | None = None  # its placeholders have no value

    def within(self, section: Section) -> Item:
        return self.item.model_copy(update={"section": section})


@dataclass
class Needs:
    items: list[Item] = field(default_factory=list)
    waiting: list[list[str]] = field(default_factory=list)  # for each design, the runs that it waits for
    runs: dict[str, None] = field(default_factory=dict)  # all that the rows come from, as an ordered set
    files: list[Path] = field(default_factory=list)  # what is in place in the results folder

    def __bool__(self) -> bool:
        return bool(self.items or self.waiting)


class Ledger:
    def __init__(
        self, store: Store, name: str, request: SweepRequest, sweep: Sweep, writes: bool = True
    ) -> None:
        assert sweep.space
        self.store, self.name, self.request, self.sweep, self.space = store, name, request, sweep, sweep.space
        self.journal, self.needs, self._writes = request.journal(store, name), Needs(), writes
        self._first: dict[object, str] = {}  # by design, the first point that gave it
        self._reports: dict[object, Report] = {}  # by runs

    @cached_property
    def own_workload(self) -> dict[str, object]:
        base = self.request.base
        given = {f"defines.{key}": value for key, value in base.c.defines.items()}
        given |= {f"params.{key}": str(value).removesuffix(".0") for key, value in base.params.items()}
        return {each.name: given.get(each.name) for each in self.space.dimensions if each.is_workload}

    def entry(self, values: dict[str, Any]) -> Entry:
        variant = point_name(values)
        try:
            return Entry(Item.model_construct(variant=variant, keys=self.sweep.keys(values)), values)
        except InputError as error:
            return Entry(Item(variant=variant, keys={"variant": {}}), values, refused(error))

    def rows(self, entry: Entry) -> list[Row] | None:
        """One for each of the config's flows, or None while there is work to do for them."""
        flows, is_slow = self.request.flows, bool(self.request.slow_flows)
        if not (screened := entry.fault or self.journal.get(entry.item.key)):
            self.needs.items.append(entry.within("points") if is_slow else entry.item)
            return None
        if screened.error:
            return [self.failed_row(entry, flow, screened) for flow in flows]
        if is_slow:
            return self.built_rows(entry, "points")
        assert screened.report
        more = self._of_point(entry, ESTIMATE, screened.design, screened.schedule)
        return [screened.row(entry.item.variant, screened.report, **more)]

    def failed_row(self, entry: Entry, flow: str, why: Screened) -> Row:
        given: dict[str, Any] = {"part": self.request.base.part, "clock_ns": self.request.base.clock_ns}
        given |= entry.item.keys or {}
        report = Report(flow=flow, part=given["part"], clock_target_ns=given["clock_ns"]).failed(
            str(why.error)
        )
        return why.row(
            entry.item.variant, report, log=why.log, error=why.error, **self._of_point(entry, flow)
        )

    def confirmed_row(self, entry: Entry, earlier: Row) -> Row | None:
        if not (rows := self.built_rows(entry, "confirmed")):
            return None
        figures = {
            key: value for key in (*MEASURED, "latency_ns") if (value := getattr(earlier, key)) is not None
        }
        return rows[0].model_copy(update={"estimate": figures})

    def record(self, item: Item, request: DesignRequest) -> DesignRecord | None:
        """None unless it answers this request, and its sources are in place."""
        store = replace(self.store, section=str(item.section))
        with suppress(OSError, ValueError):
            record = load(DesignRecord, store.design(self.name, item.variant))
            if record.request == request.key and all(
                map(Path.exists, store.published(self.name, item.variant))
            ):
                return record
        return None

    def built_rows(self, entry: Entry, section: Section) -> list[Row] | None:
        """From the point's own folder."""
        item, store = entry.within(section), replace(self.store, section=section)
        request = self.request.design_request(store, self.name, item)
        if not (record := self.record(item, request)):
            self.needs.items.append(item)
            return None
        self.needs.runs |= dict.fromkeys(record.runs.values())
        if not all(map(store.last_round, record.runs.values())):
            self.needs.waiting.append(list(record.runs.values()))
            return None
        rows = []
        for flow in (flow for flow in request.tools if flow != CSIM):
            if not (report := self._report(store, item.variant, flow, request, record)):
                return None
            screened = self.journal.get(item.key)
            identity = record.runs.get(flow) or (screened and screened.design)
            rows.append(
                record.row(item.variant, report, **self._of_point(entry, flow, identity, record.schedule))
            )
            self.needs.files.append(store.report(self.name, item.variant, flow))
        self.needs.files += store.published(self.name, item.variant)
        return rows

    def _report(
        self, store: Store, variant: str, flow: str, request: DesignRequest, record: DesignRecord
    ) -> Report | None:
        """The flow's folder is filled only if its runs have changed. Twins share one copy of them."""
        runs = tuple(record.runs[each] for each in (CSIM, flow) if each in record.runs)
        twin = self._reports.get(runs) if flow in record.runs else None
        state = digest(
            [request.key, twin and twin.log, [store.outcome(key).stat().st_mtime_ns for key in runs]]
        )
        file, seen = (
            store.report(self.name, variant, flow),
            store.private(self.name, variant) / f"{flow}.seen",
        )
        if seen.exists() and file.exists() and seen.read_text() == state:
            report = load(Report, file)
        elif not self._writes:
            return None
        else:
            seen.unlink(missing_ok=True)
            if twin:
                empty_folder(file.parent)
                save(twin, file)
            report = twin or fill_report(store, self.name, variant, flow, request)
            replace_file(seen, state.encode())
        if flow in record.runs:
            self._reports.setdefault(runs, report)
        return report

    def _of_point(
        self, entry: Entry, flow: str, identity: object = None, chosen: Sequence[object] = ()
    ) -> dict[str, object]:
        if entry.values is None or (keys := entry.item.keys) is None:
            return {}
        variant, shared = entry.item.variant, {key: value for key, value in keys.items() if key != "variant"}
        design = flow, identity, *(entry.values[name] for name in self.own_workload)
        first = self._first.setdefault(design, variant) if identity else variant
        for key, others in self._shared.items():  # a pasted key replaces the whole of the config's
            if isinstance(own := shared.get(key), dict):
                shared[key] = others | own
        steps = keys["variant"]
        assert isinstance(steps, dict)
        config = pasteable(variant.replace("point", "chosen"), steps, chosen, shared)
        return {"point": entry.values, "same_as": None if first == variant else first, "config": config}

    @cached_property
    def _shared(self) -> dict[str, dict[str, Any]]:
        base = self.request.base
        ranges = {
            n: {"min": r.low, "max": r.high, "typical": r.typical} for n, r in base.contract.ranges.items()
        }
        return {"defines": base.c.defines, "params": ranges | base.params}
