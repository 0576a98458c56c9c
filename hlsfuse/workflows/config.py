"""From a config file, or a bare kernel, to the designs that are compared."""

import glob
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import cast, get_args

from pydantic import (
    ValidationError,
)

from hlsfuse.errors import InputError, Position
from hlsfuse.flows.flow import OUTSIDE_FLOWS, Tool
from hlsfuse.flows.staging import HEADER_SUFFIXES, SOURCE_SUFFIXES
from hlsfuse.frontends import COptions
from hlsfuse.ir.program import Control
from hlsfuse.ir.stimuli import Bench
from hlsfuse.schedule.contract import Contract, Range
from hlsfuse.workflows.exploration.reading import read_sweep
from hlsfuse.workflows.exploration.space import POINT_NAME
from hlsfuse.workflows.exploration.sweep import Sweep
from hlsfuse.workflows.recipe import (
    Recipe,
    WrittenInput,
    include_folder,
    is_config,
)
from hlsfuse.workflows.schema.config_keys import Config, Testbench
from hlsfuse.workflows.schema.document import Document, read_document
from hlsfuse.workflows.schema.sections import config_error

_ORIGINAL = "original"
_PATH_FLAGS = ("-I", "-isystem", "-iquote", "-idirafter", "-include", "-imacros")


@dataclass(frozen=True)
class Study:
    """A checked config: the designs of one kernel that are compared. The first variant is the baseline."""

    name: str
    position: Position  # of the name
    base: Recipe  # what the variants share
    variants: dict[str, Recipe]
    flows: tuple[str, ...]
    tools: dict[str, Tool]  # by flow
    left_out: tuple[tuple[str, str], ...] = ()  # a default variant, and a flow that cannot build it
    sweep: Sweep | None = None
    sweep_position: Position | None = None

    def flows_of(self, variant: str) -> tuple[str, ...]:
        return tuple(flow for flow in self.flows if (variant, flow) not in self.left_out)

    @property
    def all_flows(self) -> tuple[str, ...]:
        return (*self.flows, self.sweep.confirm.flow) if self.sweep and self.sweep.confirm else self.flows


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


def load_study(path: Path | None, overrides: Mapping[str, object] = {}) -> Study:
    """Reads a config, or gives a bare kernel the default one. `overrides` are keys from a command line."""
    path = path and short_path(path)
    if path and is_config(path):
        document, folder = read_document(path), path.parent
    else:
        document = Document(str(path or "command line"), {"kernel": str(path)} if path else {})
        folder = Path()
    if not isinstance(document.data, dict):
        fix = "start it with `kernel: FILE`, with a space after the colon"
        raise InputError("a config holds keys with values", Position(document.file, 1), fix)
    for key, value in overrides.items():
        document.override(key, value, "command line")
    document.data.setdefault("name", Path(path or str(overrides.get("kernel", "kernel"))).stem)
    try:
        config = Config.model_validate(document.data)
    except ValidationError as error:
        raise config_error(error.errors()[0], document) from None

    kernel, *others = (
        short_path((Path() if "kernel" in overrides else folder) / name) for name in config.kernel
    )
    if missing := next((file for file in (kernel, *others) if not file.is_file()), None):
        if missing == path:
            raise InputError("there is no such kernel file", Position(str(path)))
        position = document.position(("kernel",))
        raise InputError(
            f"there is no kernel file `{missing}`", position, "give its path from the config's folder"
        )
    fixed = {name: value for name, value in config.params.items() if not isinstance(value, Range)}
    base = Recipe(kernel, config.top, fixed, "auto", (), config.part, config.clock_ns, config.objective)
    base = replace(
        base, contract=_contract(config, document), operators=config.operators, reassociate=config.reassociate
    )
    ports = [(name, port) for name, port in config.interfaces.items() if port.mode not in get_args(Control)]
    wired = [(name, port) for name, port in ports if port.model_fields_set != {"shape"}]
    interfaces = {name: (port.interface(), document.position(("interfaces", name))) for name, port in wired}
    folders = tuple(
        include_folder(folder / name, document.position(("include_dirs",))) for name in config.include_dirs
    )
    shapes = {name: port.shape for name, port in ports if port.shape}
    directives = short_path(folder / config.directives) if config.directives else None
    if directives and not directives.is_file():
        cause, position = f"there is no file of directives `{directives}`", document.position(("directives",))
        raise InputError(cause, position, "give its path from the config's folder")
    c = COptions(tuple(others), config.defines, folders, shapes, _placed(config.cflags, folder), directives)
    bench = _bench(config.testbench, folder, document) if config.testbench else None
    base = replace(base, interfaces=interfaces, c=replace(c, keep=config.keep), bench=bench)
    inputs = {
        n: _written_input(v, folder, document.position(("inputs", n))) for n, v in config.inputs.items()
    }
    for_vitis = config.flow[0] in ("estimate", "vitis", "vivado")
    base = replace(base, inputs=inputs, for_vitis=for_vitis)
    variants = {
        name: variant.recipe(base, (document.position(("variants", name, "schedule", n)) for n in count()))
        for name, variant in config.variants.items()
    }
    is_c = kernel.suffix.lower() in SOURCE_SUFFIXES
    if mine := next((name for name, recipe in variants.items() if recipe.is_original and not is_c), None):
        cause = f"`source: original` is for a C or C++ kernel, and no tool reads {kernel.name} as it is"
        raise InputError(cause, document.position(("variants", mine)), "use `fuse: none` as the baseline")
    left_out: tuple[tuple[str, str], ...] = ()
    if is_c and "variants" not in config.model_fields_set and set(config.flow) & set(OUTSIDE_FLOWS):
        variants = {_ORIGINAL: replace(base, fuse="none", is_original=True, for_vitis=False)} | variants
        left_out = tuple((_ORIGINAL, flow) for flow in config.flow if flow not in OUTSIDE_FLOWS)
    tools = {
        flow: keys.tool(folder, document.position(("tools", flow, "tcl"))) for flow, keys in config.tools
    }
    study = Study(config.name, document.position(("name",)), base, variants, config.flow, tools, left_out)
    if config.explore is None:
        return study
    if taken := next((name for name in variants if POINT_NAME.fullmatch(name.casefold())), None):
        cause = f"`{taken}` is the name of one of the sweep's points"
        raise InputError(cause, document.position(("variants", taken)), "rename it")
    position = document.position(("explore", "schedule"))
    return replace(study, sweep=read_sweep(document, config.flow), sweep_position=position)


def _contract(config: Config, document: Document) -> Contract:
    control = None
    for name, port in config.interfaces.items():
        position = document.position(("interfaces", name))
        if port.mode in get_args(Control):
            if name != "return":
                cause = f"{port.mode} is for the kernel itself, not for an argument"
                raise InputError(cause, position, f"write `return: {port.mode}`")
            control = cast(Control, port.mode)
    return Contract(
        {
            name: replace(given, position=document.position(("params", name)))
            for name, given in config.params.items()
            if isinstance(given, Range)
        },
        tuple((name, document.position(("scratch",))) for name in config.scratch),
        tuple((group, document.position(("may_alias",))) for group in config.may_alias),
        control,
    )


def _placed(flags: tuple[str, ...], folder: Path) -> tuple[str, ...]:
    """The compiler's flags, with their paths taken from the config's folder."""
    placed, words = [], iter(flags)
    for word in words:
        if flag := next((flag for flag in _PATH_FLAGS if word.startswith(flag)), None):
            path = word.removeprefix(flag) or next(words, "")
            placed += [flag, str((folder / path).resolve())] if path else [flag]
        else:
            placed.append(word)
    return tuple(placed)


def _bench(keys: Testbench, folder: Path, document: Document) -> Bench:
    from hlsfuse.frontends.c.flags import checked

    def paths(key: str, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if not (path := folder / name).is_file() and not (key == "data" and path.is_dir()):
                cause, fix = (
                    f"there is no file `{short_path(path)}`",
                    "give its path from the config's folder",
                )
                raise InputError(f"testbench: {cause}", document.position(("testbench", key)), fix)
        return tuple(str((folder / name).parent.resolve() / Path(name).name) for name in names)

    position, suffixes = (
        document.position(("testbench", "files")),
        [Path(n).suffix.lower() for n in keys.files],
    )
    for name, suffix in zip(keys.files, suffixes, strict=True):
        if suffix not in (*SOURCE_SUFFIXES, *HEADER_SUFFIXES):
            raise InputError(f"testbench: `{name}` is no C or C++ file", position, "list it under `data`")
    if not set(suffixes) & set(SOURCE_SUFFIXES):
        raise InputError("testbench: there is no C or C++ source", position, "list the file that has `main`")
    cflags = checked(_placed(keys.cflags, folder), document.position(("testbench", "cflags")))
    return Bench(
        paths("files", keys.files), paths("data", keys.data), keys.args, cflags, str(folder.resolve())
    )


def _written_input(given: str | tuple[float, float], folder: Path, position: Position) -> WrittenInput:
    if not isinstance(given, str):
        return WrittenInput(position, None, *given)
    if not (file := short_path(folder / given)).is_file():
        fix = "give a .npy file's path from the config's folder, or a range such as `{min: 0, max: 4}`"
        raise InputError(f"there is no data file `{file}`", position, fix)
    return WrittenInput(position, file)


def short_path(path: Path) -> Path:
    """One spelling for messages and keys, however the file was named: relative if it is below here."""
    absolute = path.parent.resolve() / path.name
    return absolute.relative_to(Path.cwd()) if absolute.is_relative_to(Path.cwd()) else absolute
