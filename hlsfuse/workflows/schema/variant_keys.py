"""The keys of a variant and of its steps."""

from collections.abc import Iterable
from dataclasses import MISSING, fields, replace
from typing import TYPE_CHECKING, Annotated, Any, get_args, get_type_hints

from pydantic import (
    BeforeValidator,
    Field,
    create_model,
)

from hlsfuse.errors import InputError, Position
from hlsfuse.ir.steps import Budget, FuseMode, Search, Step
from hlsfuse.workflows.recipe import (
    BARE_STEPS,
    STEPS,
    Recipe,
    WrittenStep,
)
from hlsfuse.workflows.schema.quantities import read_count
from hlsfuse.workflows.schema.sections import NOTHING, KeyFault, Section, one_of, read_with


class _OneStep(Section):
    noun = "step"

    @classmethod
    def check_keys(cls, data: object) -> object:
        for name in BARE_STEPS:
            if data in (name, {name: None}, {name: {}}):
                return {name: {}}
        if not isinstance(data, dict) or len(data) != 1 or not all(data.values()):
            fix = "write each as, say, `- compute_at: {stage: blur_x, at: blur_y.y}`"
            raise InputError("an entry holds one step with its keys", fix=fix)
        return super().check_keys(data)

    def written(self, position: Position | None) -> WrittenStep:
        [(name, options)] = self.model_dump(mode="json", exclude_unset=True).items()
        return WrittenStep(name, options, position)


def _step_model(step: type[Step]) -> type[Section]:
    types = get_type_hints(step)
    keys: dict[str, Any] = {
        key.name: (types[key.name], ... if key.default is MISSING else key.default)
        for key in fields(step)
        if key.name != "position"
    }
    return create_model(step.__name__, __base__=Section, **keys)


if TYPE_CHECKING:
    ScheduleEntry = _OneStep
else:
    _STEP_KEYS = {name: (_step_model(step), None) for name, step in STEPS.items()}
    ScheduleEntry = create_model("ScheduleEntry", __base__=_OneStep, **_STEP_KEYS)


_Amount = Annotated[int | None, read_with(read_count, 0, 10**9)]


class _Budget(Section):
    noun = "resource"

    dsp: _Amount = None
    lut: _Amount = None
    ff: _Amount = None
    bram_18k: _Amount = None
    uram: _Amount = None


class _Optimize(Section):
    budget: _Budget = _Budget()
    fabric: bool = Search().fabric
    bank_arguments: bool = Search().bank_arguments

    def search(self, for_vitis: bool) -> Search:
        return Search(Budget(**dict(self.budget)), self.fabric, self.bank_arguments, for_vitis)


def _switched(value: object) -> object:
    """`{}`, `true` and `auto` stand for the defaults."""
    return {} if value in ({}, "true", "True", "auto") else None if value in NOTHING else value


class Variant(Section):
    optional = ("dataflow", "source")

    fuse: Annotated[FuseMode | None, one_of(get_args(FuseMode))] = None
    schedule: list[ScheduleEntry] = Field(default_factory=list)
    dataflow: Annotated[str, one_of(("auto", "none"))] = "none"
    optimize: Annotated[_Optimize | None, BeforeValidator(_switched)] = None

    source: Annotated[str | None, one_of(("original",))] = None

    @classmethod
    def check_keys(cls, data: object) -> object:
        keys = super().check_keys(data)
        if (
            isinstance(keys, dict)
            and "source" in keys
            and (other := next(iter(keys.keys() - {"source"}), None))
        ):
            cause = f"`source: original` leaves the sources untouched, so it takes no `{other}`"
            raise KeyFault(other, InputError(cause, fix="make it a variant of its own"))
        return keys

    def recipe(self, base: Recipe, positions: Iterable[Position | None]) -> Recipe:
        """`positions` are those of the steps."""
        # Only a search depends on the flows, so another flow repeats no other design.
        for_vitis, base = base.for_vitis, replace(base, for_vitis=False)
        if self.source:
            return replace(base, fuse="none", is_original=True)
        schedule = tuple(entry.written(at) for entry, at in zip(self.schedule, positions, strict=False))
        return replace(
            base,
            fuse=self.fuse or ("manual" if schedule else "auto"),
            schedule=schedule,
            dataflow=self.dataflow == "auto",
            optimize=self.optimize.search(for_vitis) if self.optimize else None,
        )
