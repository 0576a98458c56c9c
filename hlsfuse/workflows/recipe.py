"""All that decides one design, from a config's variant or from the command line."""

import math
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

from hlsfuse.errors import InputError, Position
from hlsfuse.frontends import COptions, kernel_files, read_kernel
from hlsfuse.hardware.parts import Target, find_part
from hlsfuse.ir.program import Interface
from hlsfuse.ir.steps import Design, FuseMode, Kernel, Search, Step, step_name
from hlsfuse.ir.stimuli import Bench
from hlsfuse.schedule.contract import Contract, under_contract

if TYPE_CHECKING:
    from hlsfuse.flows.staging import Project

Objective = Literal["latency", "area"]
Operators = Literal["open", "vitis"]

# A step's keys in a config are the fields of its dataclass.
STEPS: dict[str, type[Step]] = {step_name(kind): kind for kind in get_args(Step)}
BARE_STEPS = ("dataflow", "auto_fuse")  # these need no keys


@dataclass(frozen=True)
class WrittenStep:
    """A step as a config spells it, which JSON can hold."""

    name: str
    options: dict[str, Any]
    position: Position | None = None

    def step(self) -> Step:
        return _step_reader(self.name)({**self.options, "position": self.position})


@cache
def _step_reader(name: str) -> Callable[[object], Step]:
    from pydantic import TypeAdapter

    return TypeAdapter(STEPS[name]).validate_python


@dataclass(frozen=True)
class WrittenInput:
    """A port's test data as a config spells it: a .npy file, or else a range."""

    position: Position
    file: Path | None = None
    low: int | float = 0
    high: int | float = 0


@dataclass(frozen=True)
class Recipe:
    kernel: Path
    top: str | None = None
    params: dict[str, int | float] = field(default_factory=dict)
    fuse: FuseMode = "auto"
    schedule: tuple[WrittenStep, ...] = ()
    part: str = Target().part.name
    clock_ns: float = Target().clock_ns
    objective: Objective = "latency"
    interfaces: dict[str, tuple[Interface, Position]] = field(default_factory=dict)
    c: COptions = field(default_factory=COptions)
    inputs: dict[str, WrittenInput] = field(default_factory=dict)
    contract: Contract = field(default_factory=Contract)
    operators: Operators = "open"
    reassociate: bool = False
    dataflow: bool = False
    optimize: Search | None = None
    bench: Bench | None = None
    is_original: bool = False  # the user's own sources go to the tool, and no design is made
    for_vitis: bool = False  # only of a study's base: the first flow is AMD's tool, or its estimate

    @property
    def files(self) -> list[Path]:
        """The kernel's, with the headers that they include."""
        return kernel_files(self.kernel, self.c)

    @property
    def position(self) -> Position:
        return Position(str(self.kernel))

    @property
    def project(self) -> "Project":
        from hlsfuse.flows.staging import SOURCE_SUFFIXES, Project

        files = [file for file in (self.kernel, *self.c.more_files) if file.suffix.lower() in SOURCE_SUFFIXES]
        return Project.of(files, self.c.defines, self.c.include_dirs, self.c.cflags, self.bench)

    @property
    def target(self) -> Target:
        return Target(find_part(self.part), self.clock_ns, self.operators)

    def read(self) -> Kernel:
        from hlsfuse.schedule.interfaces import measure_streams, wire_ports

        # `-P` fixes a parameter that the config gives a range.
        ranges = {name: given for name, given in self.contract.ranges.items() if name not in self.params}
        ends = {name: (given.low, given.high) for name, given in ranges.items()}
        options = replace(self.c, ranges=ends, bench=tuple(map(Path, self.bench.files if self.bench else ())))
        kernel = read_kernel(self.kernel, self.top, self.params, options)
        wired = wire_ports(kernel.program, self.interfaces)
        wired = under_contract(wired, replace(self.contract, ranges=ranges))
        return replace(kernel, program=measure_streams(wired, sized=True) if self.params else wired)

    def design(self, kernel: Kernel | None = None) -> Design:
        """Transforms the kernel and proves the result. A sweep gives the one that it has read before."""
        from hlsfuse.compiler import compile_kernel

        steps = [written.step() for written in self.schedule]
        design = compile_kernel(
            kernel or self.read(),
            self.fuse,
            steps,
            self.target,
            self.objective,
            self.reassociate,
            self.dataflow,
            self.optimize,
        )
        if self.inputs:
            from hlsfuse.workflows.inputs import read_inputs

            design = replace(design, inputs=read_inputs(design.kernel, self.inputs))
        return replace(design, bench=self.bench) if self.bench else design


def is_config(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml", ".json")


def read_number(text: str) -> int | float:
    """The value of a scalar argument, as a config or `-P` spells it."""
    readers: tuple[Callable[[str], float], ...] = (int, lambda digits: int(digits, 0), float)
    for reader in readers:
        with suppress(ValueError, OverflowError):
            if math.isfinite(number := reader(text)):
                return number
    if "," in text:
        raise InputError(f"`{text}` has a comma", fix="write a number with a decimal point and no separators")
    raise InputError(f"`{text}` is not a number")


def read_define(text: str) -> tuple[str, str]:
    """A macro and its value, as `-D` spells them."""
    name, has_value, value = (part.strip() for part in text.partition("="))
    if (
        not re.fullmatch(r"[A-Za-z_]\w*(\([\w, ]*\))?", name)
        or not value.isprintable()
        or value.endswith("\\")
    ):
        raise InputError(
            f"{text!r} does not define a macro", fix="give a name and one line, such as WIDTH=64"
        )
    return name, value if has_value else "1"


def include_folder(folder: Path, position: Position | None = None) -> Path:
    if not folder.is_dir():
        raise InputError(f"there is no folder `{folder}` to include from", position, "check the path")
    return folder.resolve()


def unknown(kind: str, name: str, valid: Iterable[str], position: Position | None = None) -> InputError:
    choices = list(valid)
    nearest = get_close_matches(name.lower(), choices, n=1, cutoff=0.5)
    fix = f"did you mean `{nearest[0]}`?" if nearest else f"use one of: {', '.join(choices)}"
    return InputError(f"unknown {kind} `{name}`", position, fix)
