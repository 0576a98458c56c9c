"""Where each file of a results folder lies, and the records that jobs hand to each other.

A job's request is a file named by the hash of its content, and so is a tool's run. What has to be done
therefore follows from the files alone, not from modification times or Snakemake's own records.
"""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import Field, JsonValue

from hlsfuse.flows.flow import Tool
from hlsfuse.flows.report import Record, Report
from hlsfuse.workflows.files import replace_file
from hlsfuse.workflows.recipe import Recipe
from hlsfuse.workflows.reporting.comparison import BufferChange, PortTraffic, Row

CSIM = "csim"  # run for every design that a tool measures
ESTIMATE = "estimate"  # the flow that runs no tool
INTERRUPTED = "the run was interrupted before this was done, by Ctrl-C or by a job that died"
SCHEDULE = "schedule.yaml"
SOURCES = ("kernel.cpp", "kernel.h", "testbench.cpp")
EXPLANATION = "explain.txt"
PLOTS = "compare.plots"
SUMMARIES = ("summary.json", "summary.csv", "summary.md", "summary.html")
COMPARISONS = ("compare.json", "compare.csv", "compare.md", "compare.html")


def with_csim(flows: tuple[str, ...], has_bench: bool = False) -> tuple[str, ...]:
    return flows if flows == (ESTIMATE,) and not has_bench else (CSIM, *flows)


class Request(Record):
    format: Literal[1] = 1

    @property
    def key(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:20]


class DesignRequest(Request):
    recipe: Recipe
    versions: dict[str, str]  # of the user's files and of hlsfuse, as hashes
    files: dict[str, str] = Field(default_factory=dict)  # the user's, with their hashes
    tools: dict[str, Tool]  # by flow
    prepare_only: bool = False
    returned: dict[str, str] = Field(default_factory=dict)  # by flow, a hash of reports from another machine


class StudyRequest(Request):
    variants: dict[str, str]  # the key of each one's request
    flows: tuple[str, ...]
    left_out: tuple[tuple[str, str], ...] = ()  # a variant and a flow that have no row


class Facts(Record):
    """What is known of a design without any flow."""

    local_bits: int | None = None
    buffers: list[BufferChange] = Field(default_factory=list)
    offchip_bytes: int | None = None
    ports: list[PortTraffic] = Field(default_factory=list)
    schedule: list[JsonValue] = Field(default_factory=list)  # what the optimiser chose

    def row(self, variant: str, report: Report, **more: Any) -> Row:
        known = {key: value for key, value in self if key in Row.model_fields}
        return Row(variant=variant, **(known | dict(report) | more))


class DesignRecord(Facts):
    format: Literal[1] = 1
    request: str
    proved: bool = False
    config: str | None = None
    runs: dict[str, str] = Field(default_factory=dict)  # by flow, the key of its plan
    errors: dict[str, str] = Field(default_factory=dict)  # by flow, why it has no plan
    elsewhere: list[str] = Field(default_factory=list)  # the flows whose plan is not run on this machine


@dataclass(frozen=True)
class Store:
    """Names may be Snakemake wildcards."""

    results: Path
    section: str = "variants"  # a sweep keeps the records of its points, and of its confirmations, apart

    @property
    def root(self) -> Path:
        return self.results / ".store"

    def variant(self, name: str, variant: str) -> Path:
        return self.results / name / variant

    def published(self, name: str, variant: str) -> list[Path]:
        return [self.variant(name, variant) / file for file in (*SOURCES, EXPLANATION)]

    def report(self, name: str, variant: str, flow: str) -> Path:
        return self.variant(name, variant) / flow / "report.json"

    def comparisons(self, name: str) -> list[Path]:
        return [self.results / name / file for file in COMPARISONS]

    def private(self, name: str, variant: str | None = None) -> Path:
        """The folder of a study's or a variant's request, records and job logs."""
        return self.study(name) / (f"{self.section}/{variant}" if variant else "comparison")

    def design(self, name: str, variant: str) -> Path:
        return self.private(name, variant) / "design.json"

    def own_plan(self, name: str, variant: str, flow: str) -> Path:
        """The variant's plan, whose comments may differ from those of the plan that was run."""
        return self.private(name, variant) / f"{flow}.plan.json"

    def plan(self, key: str) -> Path:
        return self.root / "runs" / key / "plan.json"

    def work(self, key: str) -> Path:
        return self.plan(key).with_name("work")

    def outcome(self, key: str, round: int | str | None = None) -> Path:
        """By default, that of the last round."""
        return self.plan(key).with_name(f"outcome.{round or self.last_round(key)}.json")

    def receipt(self, key: str, round: int | str) -> Path:
        return self.plan(key).with_name(f"receipt.{round}.json")

    @property
    def attempts_file(self) -> Path:
        return self.root / "attempts"

    def attempts(self) -> int:
        """How often Snakemake submits a job that fails. It does not tell the job."""
        return int(self.attempts_file.read_text()) if self.attempts_file.exists() else 1

    def study(self, name: str) -> Path:
        return self.root / "studies" / name

    def spaces(self, name: str) -> Path:
        return self.study(name) / "spaces"

    def turns(self, name: str) -> Path:
        """It has a folder for the key of the last sweep that was started."""
        return self.study(name) / "turns"

    def turn(self, name: str, key: str, number: int | str) -> Path:
        """Of the sweep whose request has this key."""
        return self.turns(name) / key / f"{number}.turn.json"

    def task(self, name: str, key: str, number: int | str, index: int | str) -> Path:
        return self.turn(name, key, number).with_name(f"{number}.{index}.task")

    def written_rows(self, name: str, request: StudyRequest) -> list[Row]:
        records = {variant: load(DesignRecord, self.design(name, variant)) for variant in request.variants}
        return [
            record.row(variant, load(Report, self.report(name, variant, flow)))
            for flow in request.flows
            for variant, record in records.items()
            if (variant, flow) not in request.left_out
        ]

    def last_round(self, key: str) -> int:
        return max(
            (int(file.suffixes[0][1:]) for file in self.plan(key).parent.glob("outcome.*.json")), default=0
        )


_Stored = TypeVar("_Stored", bound=Record)


def load(kind: type[_Stored], path: Path) -> _Stored:
    return kind.model_validate_json(path.read_bytes())


def save(record: Record, path: Path, indent: int | None = 2) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    replace_file(path, record.model_dump_json(indent=indent).encode() + b"\n")
