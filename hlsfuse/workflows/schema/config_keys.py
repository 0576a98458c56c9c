"""The keys of a config."""

import os
import re
import shlex
from dataclasses import fields
from typing import Annotated, get_args, get_type_hints

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
)

from hlsfuse.errors import InputError
from hlsfuse.flows.flow import FLOWS
from hlsfuse.hardware.parts import find_part
from hlsfuse.ir.program import Control, Interface
from hlsfuse.schedule.contract import Range
from hlsfuse.workflows.recipe import (
    Objective,
    Operators,
    Recipe,
    read_define,
    read_number,
    unknown,
)
from hlsfuse.workflows.schema.quantities import read_count
from hlsfuse.workflows.schema.sections import NOTHING, KeyFault, Section, located, one_of, read_with, single
from hlsfuse.workflows.schema.tool_keys import Tools
from hlsfuse.workflows.schema.variant_keys import Variant

_MIN_CLOCK_NS, _MAX_CLOCK_NS = 0.1, 10_000
_MAX_NAME_BYTES = 100
_MODES = get_args(get_type_hints(Interface)["mode"])
_MODES_WITH = {
    "bundle": ("m_axi", "s_axilite"),
    "depth": ("m_axi", "axis", "ap_fifo"),
    "offset": ("m_axi",),
    "sideband": ("axis",),
}


def _folder_name(name: str) -> str:
    if not re.fullmatch(r"(?![. ])[^/\\{}<>\x00-\x1f\x7f-\x9f]+(?<! )", name):
        fix = "use a name without / \\ { } < >, control characters, a leading dot or outer spaces"
        raise InputError(f"{name!r} cannot name a folder", fix=fix)
    try:
        spelt = os.fsencode(name)
    except UnicodeEncodeError:
        raise InputError(f"{name!r} cannot name a folder in this locale", fix="set PYTHONUTF8=1") from None
    if len(spelt) > _MAX_NAME_BYTES:
        raise InputError(f"a name holds at most {_MAX_NAME_BYTES} bytes", fix="shorten it")
    return name


def _clock(value: object) -> float:
    period = re.sub(r"(?i)\s*ns\s*$", "", single(value))
    if period[-1:].isalpha():
        raise InputError(
            f"`{value}` is not a period in nanoseconds", fix="write, say, `5` or `5ns` for 200 MHz"
        )
    if not _MIN_CLOCK_NS <= (number := read_number(period)) <= _MAX_CLOCK_NS:
        raise InputError(f"a period of `{value}` is not between {_MIN_CLOCK_NS} and {_MAX_CLOCK_NS} ns")
    return float(number)


def _param(value: object) -> int | float | Range:
    if not isinstance(value, dict):
        return read_number(single(value))
    if value.keys() - {"typical"} != {"min", "max"}:
        fix = "write, say, `{min: 64, max: 1920, typical: 1280}`"
        raise InputError("a range takes `min`, `max` and perhaps `typical`", fix=fix)
    ends = {key: read_count(single(end), -(2**63), 2**64 - 1) for key, end in value.items()}
    given = Range(ends["min"], ends["max"], ends.get("typical", ends["max"]))
    if given.low > given.high:
        raise InputError(f"min {given.low} is above max {given.high}", fix="swap them")
    if not given.low <= given.typical <= given.high:
        raise InputError(f"typical {given.typical} is not from min to max", fix="widen the range")
    return given


def _groups(value: object) -> tuple[tuple[str, ...], ...]:
    """One list of names stands for one group."""
    groups = value if isinstance(value, list) and all(isinstance(v, list) for v in value) else [value]
    if not all(isinstance(group, list) and len(set(map(single, group))) > 1 for group in groups):
        raise InputError("this takes lists of two or more arguments", fix="write, say, `[[image, out]]`")
    return tuple(map(_paths, groups))


def _flags(value: object) -> tuple[str, ...]:
    """Each entry is split as a shell would, so that `-I include` is two arguments."""
    try:
        return tuple(word for entry in _paths(value) for word in shlex.split(entry))
    except ValueError as error:
        raise InputError(str(error).lower(), fix="quote it as you would in a shell") from None


def _arguments(value: object) -> tuple[str, ...]:
    """Each entry of a list is one argument. A single text is split as a shell would."""
    return _paths(value) if isinstance(value, list) else _flags(value)


def _input(value: object) -> str | tuple[int | float, int | float]:
    if isinstance(value, str):
        return value
    if not isinstance(value, dict) or value.keys() != {"min", "max"}:
        raise InputError(
            "this takes a file or a range", fix="write, say, `data/cat.npy` or `{min: 0, max: 4}`"
        )
    low, high = (read_number(single(value[end])) for end in ("min", "max"))
    if low > high:
        raise InputError(f"min {low} is above max {high}", fix="swap them")
    return low, high


def _paths(value: object) -> tuple[str, ...]:
    return tuple(map(single, value if isinstance(value, list) else [value]))


def _kernel(value: object) -> tuple[str, ...]:
    if value == []:
        raise InputError("the list is empty", fix="name the kernel's files")
    return _paths(value)


def _defines(value: object) -> dict[str, str]:
    if not isinstance(value, dict):
        raise InputError("this takes macros with values", fix="write, say, `{WIDTH: 64}`")
    return dict(
        read_define(name if text is None else f"{name}={single(text)}") for name, text in value.items()
    )


def _shape(value: object) -> tuple[int, ...]:
    if not (extents := tuple(read_count(extent, 1, 2**30) for extent in _paths(value))):
        raise InputError("the list is empty", fix="write, say, `[1080, 1920]`")
    return extents


def _bundle(value: object) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name := single(value)):
        raise InputError(
            f"`{name}` cannot name a bus", fix="start with a letter, then use letters, digits and _"
        )
    return name


def _format(value: object) -> int:
    if value != "1":
        raise InputError(f"this hlsfuse reads format 1, not `{value}`", fix="upgrade hlsfuse")
    return 1


def _flows(value: object) -> tuple[str, ...]:
    names = [single(name) for name in (value if isinstance(value, list) else [value])]
    for name in names:
        if name not in FLOWS:
            raise unknown("flow", name, FLOWS)
    if not names:
        raise InputError("the list is empty", fix=f"use one of: {', '.join(FLOWS)}")
    return tuple(dict.fromkeys(names))


def _variants(variants: object) -> object:
    if not variants:
        raise InputError(
            "there is no variant", fix="add one, or leave the key out to compare unfused and fused"
        )
    folders = {f"compare.{suffix}": "the comparison" for suffix in ("json", "csv", "md", "html", "plots")}
    for name in variants if isinstance(variants, dict) else ():
        try:
            # macOS takes names that differ only in case as one.
            if other := folders.get(_folder_name(name).casefold()):
                raise InputError(f"`{name}` would share its path with {other}", fix="rename it")
        except InputError as error:
            raise KeyFault(name, error) from None
        folders[name.casefold()] = f"`{name}`"
    return variants


class _Port(Section):
    optional = ("sideband",)

    mode: Annotated[str, one_of((*_MODES, *get_args(Control)))] = "ap_memory"
    bundle: Annotated[str | None, BeforeValidator(located(_bundle))] = None
    depth: Annotated[int | None, read_with(read_count, 1, 2**31 - 1)] = None
    shape: Annotated[tuple[int, ...], BeforeValidator(located(_shape))] = ()
    offset: Annotated[str | None, one_of(("slave", "direct", "off"))] = None
    sideband: Annotated[str | None, one_of(("video", "packet"))] = None

    @classmethod
    def check_keys(cls, data: object) -> object:
        """A bare mode stands for `{mode: ...}`."""
        keys = {"mode": data} if isinstance(data, str) else data
        if isinstance(keys, dict) and (mode := keys.get("mode", "ap_memory")) in (
            *_MODES,
            *get_args(Control),
        ):
            for key, modes in _MODES_WITH.items():
                if keys.get(key) not in NOTHING and mode not in modes:
                    error = InputError(f"{mode} has no `{key}`", fix=f"it is for {', '.join(modes)}")
                    raise KeyFault(key, error)
        return super().check_keys(keys)

    def interface(self) -> Interface:
        return Interface(**self.model_dump(include={key.name for key in fields(Interface)}))


class Testbench(Section):
    optional = ("data", "args", "cflags")

    files: Annotated[tuple[str, ...], BeforeValidator(located(_paths))]
    data: Annotated[tuple[str, ...], BeforeValidator(located(_paths))] = ()
    args: Annotated[tuple[str, ...], BeforeValidator(located(_arguments))] = ()
    cflags: Annotated[tuple[str, ...], BeforeValidator(located(_flags))] = ()

    @classmethod
    def check_keys(cls, data: object) -> object:
        """A bare file, or a list, stands for `{files: ...}`."""
        return super().check_keys({"files": data} if isinstance(data, str | list) else data)


class Config(Section):
    optional = ("reassociate", "scratch", "may_alias", "cflags", "directives", "explore", "keep", "testbench")

    format: Annotated[int, BeforeValidator(located(_format))] = 1
    kernel: Annotated[tuple[str, ...], BeforeValidator(located(_kernel))]
    name: Annotated[str, AfterValidator(located(_folder_name))]
    top: str | None = None
    defines: Annotated[dict[str, str], BeforeValidator(located(_defines))] = Field(default_factory=dict)
    include_dirs: Annotated[tuple[str, ...], BeforeValidator(located(_paths))] = ()
    params: dict[str, Annotated[int | float | Range, PlainValidator(located(_param))]] = Field(
        default_factory=dict
    )
    inputs: dict[str, Annotated[str | tuple[float, float], PlainValidator(located(_input))]] = Field(
        default_factory=dict
    )
    part: Annotated[str, AfterValidator(located(lambda name: find_part(name).name))] = Recipe.part
    clock_ns: Annotated[float, BeforeValidator(located(_clock))] = Recipe.clock_ns
    objective: Annotated[Objective, one_of(get_args(Objective))] = Recipe.objective
    reassociate: bool = False
    operators: Annotated[Operators, one_of(get_args(Operators))] = Recipe.operators
    interfaces: dict[str, _Port] = Field(default_factory=dict)
    scratch: Annotated[tuple[str, ...], BeforeValidator(located(_paths))] = ()
    may_alias: Annotated[tuple[tuple[str, ...], ...], BeforeValidator(located(_groups))] = ()
    cflags: Annotated[tuple[str, ...], BeforeValidator(located(_flags))] = ()
    directives: str | None = None
    keep: Annotated[tuple[str, ...], BeforeValidator(located(_paths))] = ()
    testbench: Testbench | None = None
    flow: Annotated[tuple[str, ...], BeforeValidator(located(_flows))] = ("open",)
    tools: Tools = Tools()
    explore: object = None  # exploration/reading.py checks it
    variants: Annotated[dict[str, Variant], BeforeValidator(located(_variants))] = Field(
        default_factory=lambda: {"unfused": Variant(fuse="none"), "fused": Variant(fuse="auto")}
    )
