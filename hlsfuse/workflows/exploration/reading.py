"""From the key `explore` to a Sweep, with one message and its line for the first fault."""

import keyword
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Annotated, Any, get_args

from pydantic import Field, ValidationError

from hlsfuse.errors import InputError
from hlsfuse.flows.flow import FLOWS
from hlsfuse.workflows.exploration.expressions import Expression, expression, placeholders
from hlsfuse.workflows.exploration.search import MOST_POINTS, TooSparse, grid, shuffled
from hlsfuse.workflows.exploration.space import Dimension, Space
from hlsfuse.workflows.exploration.sweep import (
    FIGURES,
    SHARED_KEYS,
    VARIANT_KEYS,
    Confirmation,
    Strategy,
    Sweep,
    key_path,
)
from hlsfuse.workflows.recipe import read_number, unknown
from hlsfuse.workflows.schema.config_keys import Config
from hlsfuse.workflows.schema.document import Document, Location, as_text
from hlsfuse.workflows.schema.quantities import read_count
from hlsfuse.workflows.schema.sections import Section, config_error, one_of, read_with, single
from hlsfuse.workflows.schema.variant_keys import Variant

_DEFAULT_POINTS = 200
_MOST_LISTED = 10_000  # values of a range that is not of evenly spaced whole numbers
_SAMPLES = 8  # points whose steps are checked before the run


class _Confirm(Section):
    flow: Annotated[str, one_of(FLOWS)]
    best: Annotated[int, read_with(read_count, 1, 1000)] = 5

    @classmethod
    def check_keys(cls, data: object) -> object:
        """A bare flow stands for `{flow: ...}`."""
        return super().check_keys({"flow": data} if isinstance(data, str) else data)


class _Explore(Section):
    optional = ("schedule", "constraints", "confirm")

    space: Any
    schedule: list[Any] = Field(default_factory=list)
    fuse: Any = None
    dataflow: Any = None
    optimize: Any = None
    search: Annotated[Strategy | None, one_of(get_args(Strategy))] = None
    points: Annotated[int | None, read_with(read_count, 1, MOST_POINTS)] = None
    seed: Annotated[int, read_with(read_count, 0, 2**32 - 1)] = 0
    constraints: Any = None
    objectives: Any = Field(default_factory=lambda: ["latency_ns", "lut"])
    confirm: _Confirm | None = None


def read_sweep(document: Document, flows: tuple[str, ...]) -> Sweep:
    try:
        written = _Explore.model_validate(document.data["explore"])
    except ValidationError as error:
        details = error.errors()[0]
        raise config_error({**details, "loc": ("explore", *details["loc"])}, document) from None
    reader = _Reader(document)
    template = written.model_dump(include={"schedule", *VARIANT_KEYS}, exclude_defaults=True)
    dimensions = [] if written.space == "auto" else reader.dimensions(written.space)
    names = [dimension.name for dimension in dimensions]
    reader.check_names(template, names)
    conditions, limits = reader.constraints(written.constraints, names)
    space = None if written.space == "auto" else Space(dimensions=tuple(dimensions), conditions=conditions)
    if written.confirm and written.confirm.flow in flows:
        with reader.at("confirm"):
            cause = f"every point is measured with `{written.confirm.flow}` already"
            raise InputError(cause, fix="screen with a quicker flow: set `flow: estimate`")
    search = written.search or ("grid" if space else "adaptive")
    with reader.at("space"):
        if not space:
            template = _beside_auto(template)
        if space and search == "grid" and not written.points and _is_too_large(space):
            fix = "set `points`, and `search: random` or `search: adaptive`"
            raise InputError(f"a grid holds at most {MOST_POINTS:,} points, not {space.size:,}", fix=fix)
    sweep = Sweep(
        space=space,
        template=template,
        search=search,
        points=written.points or (MOST_POINTS if space and search == "grid" else _DEFAULT_POINTS),
        seed=written.seed,
        limits=limits,
        objectives=reader.objectives(written.objectives),
        confirm=Confirmation(**dict(written.confirm)) if written.confirm else None,
        file=document.file,
    )
    if space:
        reader.check_points(sweep, space)
    return sweep


def _beside_auto(template: dict[str, Any]) -> dict[str, Any]:
    """Only the optimiser's switches, and of those only the ones that are given."""
    if other := next((key for key in template if key != "optimize"), None):
        raise InputError(f"`auto` writes its own `{other}`", fix="leave one of them out")
    if not template:
        return {}
    search = _validated(Variant, template).optimize
    if not search or "budget" in search.model_fields_set:
        fix = "bound them with `constraints`, such as `[dsp <= 100]`"
        raise InputError("`auto` runs the optimiser with budgets of its own", fix=fix)
    return {"optimize": search.model_dump(exclude_unset=True)}


def _is_too_large(space: Space) -> bool:
    if space.size <= MOST_POINTS or not space.conditions:
        return space.size > MOST_POINTS
    return any(True for _ in islice(grid(space), MOST_POINTS, None))


class _Reader:
    def __init__(self, document: Document) -> None:
        self._document = document

    @contextmanager
    def at(self, *location: str | int) -> Iterator[None]:
        """Gives a fault this place below `explore`."""
        try:
            yield
        except InputError as error:
            if error.position:
                raise
            key = next(part for part in reversed(location) if isinstance(part, str))
            position = self._document.position(("explore", *location))
            raise InputError(f"{key}: {error.cause.removeprefix(f'{key}: ')}", position, error.fix) from None

    def dimensions(self, space: object) -> list[Dimension]:
        if not isinstance(space, dict) or not space:
            with self.at("space"):
                raise InputError(
                    "this takes names with their values", fix="write `{lanes: [1, 2, 4]}` or `auto`"
                )
        found: dict[str, Dimension] = {}
        for location, given in _flattened(space, ()):
            with self.at("space", *location):
                if (name := ".".join(location)) in found:
                    raise InputError("it is given twice", fix="keep one")
                found[name] = _dimension(name, given)
        return list(found.values())

    def check_names(self, template: dict[str, Any], names: list[str]) -> None:
        used = set[str]()
        for location, value in _inside(template, ()):
            with self.at(*location):
                for placeholder in placeholders(value):
                    _require_known(placeholder, names)
                    used |= placeholder.names
        for name in names:
            with self.at("space", name):
                if name in template:
                    raise InputError("it is both in the space and beside it", fix="keep one")
                if not key_path(name) and name not in used:
                    keys = [*SHARED_KEYS, *VARIANT_KEYS]
                    hint = str(unknown("key", name, keys).fix)
                    fix = (
                        f'use it in `schedule` as "{{{name}}}", or write `defines.{name}` or `params.{name}`'
                    )
                    raise InputError("nothing uses it", fix=hint if hint.startswith("did") else fix)

    def constraints(self, given: object, names: list[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Those on the space, and those that need a point's figures."""
        conditions, limits = list[str](), list[str]()
        entries = dict(enumerate(given)) if isinstance(given, list) else {0: given} if given else {}
        for index, entry in entries.items():
            start = ("constraints", index) if isinstance(given, list) else ("constraints",)
            for key, bounds in entry.items() if isinstance(entry, dict) else [(None, entry)]:
                with self.at(*start, *([key] if key else [])):
                    for check in map(expression, _bounded(key, bounds) if key else [single(bounds)]):
                        _require_known(check, [*names, *FIGURES])
                        if check.is_list or check.text.isdigit():  # what a comma makes of `lut < 20,000`
                            fix = "write numbers with no separators, and join conditions with `and`"
                            raise InputError(f"`{check.text}` is no condition, as a comma splits it", fix=fix)
                        if both := check.names & set(names) & set(FIGURES):
                            cause = f"`{min(both)}` is both a dimension and a figure"
                            raise InputError(cause, fix="rename the dimension")
                        (limits if check.names & set(FIGURES) else conditions).append(check.text)
        return tuple(conditions), tuple(limits)

    def objectives(self, given: object) -> tuple[str, ...]:
        with self.at("objectives"):
            names = [single(name) for name in (given if isinstance(given, list) else [given])]
            if not names:
                raise InputError("the list is empty", fix="write, say, `[latency_ns, lut]`")
            if stranger := next((name for name in names if name not in FIGURES), None):
                raise unknown("figure", stranger, FIGURES)
        return tuple(dict.fromkeys(names))

    def check_points(self, sweep: Sweep, space: Space) -> None:
        """A fault that every point has is the config's. Any other makes its point illegal."""
        with self.at("constraints"):
            order = grid(space) if sweep.search == "grid" else shuffled(space, sweep.seed)
            points = [*islice(order, 1)]
            with suppress(TooSparse):
                points += islice(shuffled(space, sweep.seed), _SAMPLES * len(points))
            if not points:
                raise InputError("no point of the space meets them", fix="loosen them")
            for limit in sweep.limits:
                with suppress(InputError) if "/" in limit or "%" in limit else self.at("constraints"):
                    expression(limit).value(dict.fromkeys(FIGURES, 1) | space.values(points[0]))
        entries = sweep.template.get("schedule")
        for index, entry in enumerate(entries) if isinstance(entries, list) else ():
            with self.at("schedule", index):
                alone = sweep.model_copy(update={"template": {"schedule": [entry]}})
                _require_a_variant(alone, [space.values(point) for point in points])
        with self.at("space"):
            bare = {key: value for key, value in sweep.template.items() if key != "schedule"}
            _require_a_variant(sweep.model_copy(update={"template": bare}), list(map(space.values, points)))


def _require_a_variant(sweep: Sweep, points: list[dict[str, Any]]) -> None:
    faults = []
    for values in points:
        try:
            variant = sweep.keys(values)["variant"]
            _validated(Variant, variant)
            if variant.get("schedule") != []:
                return
        except InputError as error:
            faults.append(error)
    if faults:
        raise faults[0]


def _validated(model: type[Section], data: object) -> Any:
    try:
        return model.model_validate(as_text(data))
    except ValidationError as error:
        fault = config_error(error.errors()[0], Document(""))
        raise InputError(fault.cause, fix=fault.fix) from None


def _require_known(check: Expression, names: list[str]) -> None:
    if strangers := check.names - set(names):
        error = unknown("name", min(strangers), names)
        fix = (
            f"{error.fix} If it is text, put it in quotes"
            if names
            else "write the space out, and name it there"
        )
        raise InputError(error.cause, fix=fix)


def _flattened(space: dict[str, Any], above: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], object]]:
    """`defines: {N: [1, 2]}` means `defines.N: [1, 2]`."""
    for key, given in space.items():
        if key in ("defines", "params", "optimize", "budget") and isinstance(given, dict):
            yield from _flattened(given, (*above, key))
        else:
            yield (*above, key), given


def _inside(value: object, location: Location) -> Iterator[tuple[Location, object]]:
    if location:
        yield location, value
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, item in items:
        yield from _inside(item, (*location, key))


def _dimension(name: str, given: object) -> Dimension:
    if not key_path(name) and (not re.fullmatch(r"[^\W\d]\w*", name) or keyword.iskeyword(name)):
        fix = "use letters, digits and _, or a key such as `defines.WIDTH` or `optimize.budget.dsp`"
        raise InputError("this cannot name a dimension", fix=fix)
    if name == "clock_ns" and isinstance(given, dict):
        given = {key: re.sub(r"(?i)\s*ns$", "", single(period)) for key, period in given.items()}
    values = _range(given) if isinstance(given, dict) else given if isinstance(given, list) else [given]
    if isinstance(values, range):
        for end in (values[0], values[-1]):
            _value(name, end)
        return Dimension(name=name, length=len(values), start=values.start, step=values.step)
    if not values or given is None:
        raise InputError("it has no value", fix="write, say, `[1, 2, 4]`")
    distinct = {repr(value): value for value in (_value(name, each) for each in values)}
    return Dimension(name=name, length=len(distinct), listed=tuple(distinct.values()))


def _range(given: dict[str, Any]) -> range | list[float]:
    if given.keys() - {"step", "times"} != {"min", "max"} or len(given) > 3:
        fix = "write `[1, 2, 4]`, `{min: 1, max: 9, step: 2}` or `{min: 1, max: 64, times: 2}`"
        raise InputError("this is neither a list nor a range", fix=fix)
    low, high, step, times = (
        read_number(single(given.get(key, "1"))) for key in ("min", "max", "step", "times")
    )
    if low > high:
        raise InputError(f"min {low} is above max {high}", fix="swap them")
    if step <= 0 or ("times" in given and (times <= 1 or low <= 0)):
        raise InputError("this range never reaches its max", fix="keep `step` above 0, and `times` above 1")
    if max(-low, high) >= 2**53:
        raise InputError("a range stays below 2^53", fix="narrow it")
    if "times" not in given and isinstance(low, int) and isinstance(step, int):
        return range(low, int(high // 1) + 1, step)
    values: list[float] = []
    while (
        value := round(low * times ** len(values) if "times" in given else low + step * len(values), 9)
    ) <= high:
        values.append(value)
        if len(values) > _MOST_LISTED:
            raise InputError(
                f"a range of fractions holds at most {_MOST_LISTED:,} values", fix="widen its step"
            )
    return values or [low]


def _value(name: str, given: object) -> Any:
    """Typed, and if it is for a key of the config, checked as that key is."""
    match key_path(name):
        case ("variant", *path):
            nested = given
            for key in reversed(path):
                nested = {key: nested}
            _validated(Variant, nested)
        case (section, key):
            config = _validated(Config, {"kernel": "", "name": "_", section: {key: single(as_text(given))}})
            [value] = getattr(config, section).values()
            # The compiler reads `010` and `1.50` as they are spelt.
            return number if section == "defines" and str(number := _typed(value)) == value else value
        case (key,):
            return _typed(
                getattr(_validated(Config, {"kernel": "", "name": "_", key: single(as_text(given))}), key)
            )
    return _typed(given)


def _typed(value: object) -> Any:
    match value:
        case dict():
            return {key: _typed(item) for key, item in value.items()}
        case list():
            return list(map(_typed, value))
        case "true" | "false":
            return value == "true"
        case str():
            with suppress(InputError):
                return _typed(read_number(value))
        case float() if value.is_integer():
            return int(value)
    return value


def _bounded(name: str, bounds: object) -> list[str]:
    if not isinstance(bounds, dict) or not bounds or bounds.keys() - {"min", "max"}:
        raise InputError("this takes `min`, `max` or both", fix=f"write, say, `{name}: {{max: 200}}`")
    signs = {"min": ">=", "max": "<="}
    return [f"{name} {signs[end]} {read_number(single(bound))}" for end, bound in bounds.items()]
