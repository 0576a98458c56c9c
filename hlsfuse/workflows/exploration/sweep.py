"""A checked `explore`, and how a point's values become a variant."""

from dataclasses import replace
from typing import Any, Literal

from pydantic import JsonValue, ValidationError

from hlsfuse.errors import Position
from hlsfuse.flows.report import CELLS, Record
from hlsfuse.workflows.exploration.expressions import Values, filled, is_bare_step
from hlsfuse.workflows.exploration.space import Space
from hlsfuse.workflows.recipe import Recipe
from hlsfuse.workflows.schema.document import Document, as_text
from hlsfuse.workflows.schema.sections import config_error
from hlsfuse.workflows.schema.variant_keys import Variant

Strategy = Literal["grid", "random", "adaptive"]

CYCLES = ("latency_min", "latency_max", "interval_min", "interval_max")
FIGURES = ("latency_ns", *CYCLES, *CELLS, "local_bits", "clock_estimated_ns")
SHARED_KEYS = ("clock_ns", "part", "objective", "operators", "reassociate")
VARIANT_KEYS = ("fuse", "dataflow", "optimize")


class Confirmation(Record):
    flow: str
    best: int


class Sweep(Record):
    space: Space | None  # None until it is derived from the kernel
    template: dict[str, JsonValue]  # a variant's keys, with placeholders
    search: Strategy
    points: int
    seed: int
    limits: tuple[str, ...]  # expressions that a row's figures meet, to be on a front
    objectives: tuple[str, ...]
    confirm: Confirmation | None
    file: str
    optimised: tuple[
        dict[str, JsonValue], ...
    ] = ()  # beside a derived space: the budgets of the first points

    def keys(self, values: Values) -> dict[str, Any]:
        """The config's keys that these values set. Those of the variant are under `variant`."""
        template = {} if values in self.optimised else self.template
        variant = {key: filled(text, values) for key, text in template.items() if key != "schedule"}
        keys: dict[str, Any] = {"variant": variant}
        for name, value in values.items():
            if path := key_path(name):
                section = keys
                for key in path[:-1]:
                    section[key] = dict(section[key]) if isinstance(section.get(key), dict) else {}
                    section = section[key]
                section[path[-1]] = value
        if entries := template.get("schedule"):
            # The mode must not change where a point leaves out every step.
            keys["variant"] = {
                "fuse": "manual",
                **keys["variant"],
                "schedule": _steps(filled(entries, values)),
            }
        return keys

    def recipe(self, base: Recipe, keys: Values) -> Recipe:
        """Steps get no line, so that an edit above them repeats no point."""
        try:
            variant = Variant.model_validate(as_text(keys["variant"]))
        except ValidationError as error:
            raise config_error(error.errors()[0], Document(self.file)) from None
        defines = base.c.defines | {name: str(value) for name, value in keys.get("defines", {}).items()}
        shared: dict[str, Any] = {
            key: float(keys[key]) if key == "clock_ns" else keys[key] for key in SHARED_KEYS if key in keys
        }
        base = replace(
            base, params=base.params | keys.get("params", {}), c=replace(base.c, defines=defines), **shared
        )
        return variant.recipe(base, [Position(self.file)] * len(variant.schedule))


def key_path(name: str) -> tuple[str, ...]:
    """Where a dimension's value goes. A name that only placeholders use gives ()."""
    first, _, rest = name.partition(".")
    if name in SHARED_KEYS:
        return (name,)
    if first in ("defines", "params") and rest:
        return first, rest
    if first == "budget" and rest:
        return "variant", "optimize", first, rest
    return ("variant", *name.split(".")) if first in VARIANT_KEYS else ()


def _steps(entries: object) -> list[Any]:
    """An entry may have become a list of steps. One that has become none, or holds none, is left out."""
    if isinstance(entries, list):
        return [step for entry in entries for step in _steps(entry)]
    return [] if _holds_none(entries) else [entries]


def _holds_none(entry: object) -> bool:
    if isinstance(entry, dict):
        return not is_bare_step(entry) and any(map(_holds_none, entry.values()))
    return entry is None or entry == "none"
