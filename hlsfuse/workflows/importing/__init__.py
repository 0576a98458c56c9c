"""`hlsfuse init --from`: a Vitis project's script or config becomes a config of hlsfuse's. Nothing is run.

Imports `frontends`, `hardware.parts`, `flows.staging`, and `recipe` and `starter` of `workflows`.
"""

import json
import os
import re
import shlex
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from hlsfuse.errors import HlsfuseError, InputError, Position
from hlsfuse.frontends import COptions, read_kernel, tcl
from hlsfuse.frontends.c.flags import Flag
from hlsfuse.ir.program import Program
from hlsfuse.workflows.importing.readers import read_settings
from hlsfuse.workflows.importing.settings import Settings
from hlsfuse.workflows.recipe import Recipe
from hlsfuse.workflows.starter import MODELINE, scaffolding, write_new

__all__ = ["import_project"]


@dataclass(frozen=True)
class Imported:
    config: Path
    written: list[Path]
    notes: list[str]


def import_project(script: Path, folder: Path) -> Imported:
    settings = read_settings(script)
    if not settings.sources:
        cause = "\n".join(
            ["it adds no C or C++ source that can be known without running it", *settings.notes]
        )
        raise InputError(
            cause, Position(str(script)), "name the project's main script, or list the files plainly"
        )
    name = re.sub(r"[^\w-]", "_", settings.top or next(iter(settings.sources)).stem)[:80]
    config = folder / "configs" / f"{name}.yaml"
    flags = _merged(settings, settings.sources, script, "kernel")
    directives = "".join(f"{tcl.joined(words)}\n" for words in settings.directives)
    kernel = _kernel(settings, flags, directives)
    interfaces = dict(_kernel_flow_interfaces(kernel)) if kernel and settings.is_kernel_flow else {}
    if settings.is_kernel_flow and not kernel:
        settings.notes.append(
            f"{script}: the interfaces of flow_target vitis are not carried over: set `interfaces`"
        )
    own = config.with_suffix(".tcl") if directives else None
    lines = _config_lines(settings, script, config.parent.resolve(), flags, own, interfaces)
    wanted = {config: MODELINE + "\n".join(lines) + "\n"} | ({own: directives} if own else {})
    others = {path: text for path, text in scaffolding(folder).items() if not os.path.lexists(path)}
    written = write_new(others | {path: text.encode() for path, text in wanted.items()})
    return Imported(config, written, settings.notes)


def _merged(settings: Settings, files: dict[Path, list[Flag]], script: Path, whose: str) -> list[Flag]:
    """A config has one set of flags for all of these files."""
    merged: dict[object, tuple[Flag, Path]] = {}
    sources = {path: flags for path, flags in files.items() if not path.suffix.startswith(".h")}
    for path, flags in sources.items():
        for flag in flags:
            is_macro, is_standard = flag[0] in ("-D", "-U"), flag[0].startswith("-std=")
            key = flag[1].partition("=")[0] if is_macro else "++" in flag[0] if is_standard else flag
            first, owner = merged.setdefault(key, (flag, path))
            if owner == path:
                merged[key] = flag, path
            elif first != flag:
                why = f"{owner.name} has {''.join(first)}, and all of the {whose}'s files get the same flags"
                settings.notes.append(f"{script}: {''.join(flag)} of {path.name} is not carried over: {why}")
    for flag, owner in merged.values():
        if flag[0] in ("-D", "-U", "-include") and (
            other := next((p for p, f in sources.items() if flag not in f), None)
        ):
            settings.notes.append(
                f"{script}: {''.join(flag)} of {owner.name} now applies to {other.name} too"
            )
    return [flag for flag, _ in merged.values()]


def _kernel(settings: Settings, flags: list[Flag], directives: str) -> Program | None:
    """A kernel that cannot be analysed is still imported, as `source: original` can run it."""
    first, *others = settings.sources
    options = COptions(tuple(others), cflags=tuple(word for flag in flags for word in flag))
    with tempfile.TemporaryDirectory() as scratch:
        (file := Path(scratch, "directives.tcl")).write_text(directives, encoding="utf-8")
        try:
            return read_kernel(first, settings.top, {}, replace(options, directives=file)).program
        except HlsfuseError as error:
            text = str(error).replace(str(file), "the directives")
            settings.notes.append(
                f"{text}\n  until then, only the variant `original` runs, in a vendor's flow"
            )
            return None


def _kernel_flow_interfaces(kernel: Program) -> Iterator[tuple[str, str]]:
    """What Vitis's kernel flow gives each argument that has no pragma."""
    own = kernel.prototype
    assert own
    wired = {number for number, _ in own.options} | own.registers.keys()
    for port in kernel.ports:
        if (number := own.routes[port.name].parameter) is None or number in wired:
            continue
        if own.parameters[number].passing == "stream":
            yield port.name, "axis"
        elif not port.shape:
            yield port.name, "{mode: s_axilite, bundle: control}"
        elif not (port.partitioned or port.banked):
            yield port.name, "{mode: m_axi, bundle: gmem, offset: slave}"
    if kernel.control == "ap_ctrl_hs":
        yield "return", "ap_ctrl_chain"


def _config_lines(
    settings: Settings,
    script: Path,
    folder: Path,
    flags: list[Flag],
    directives: Path | None,
    interfaces: dict[str, str],
) -> Iterator[str]:
    def near(path: Path | str) -> str:
        return os.path.relpath(path, folder)

    def spelled(flags: list[Flag]) -> str:
        placed = ([*flag[:-1], near(flag[-1])] if flag[-1].startswith("/") else [*flag] for flag in flags)
        return _list([shlex.join(["".join(f)] if f[0] in ("-D", "-U", "-I") else f) for f in placed])

    yield f"# Imported from {_text(near(script.resolve()))}."
    yield f"kernel: {_list([near(path) for path in settings.sources])}"
    yield from [f"top: {_text(settings.top)}"] if settings.top else ()
    yield from [f"cflags: {spelled(flags)}"] if flags else ()
    yield from [f"directives: {_text(directives.name)}"] if directives else ()
    yield from [f"part: {settings.part}"] if settings.part else ()
    yield from [f"clock_ns: {settings.clock_ns:g}"] if settings.clock_ns else ()
    if interfaces:
        yield "interfaces:  # the defaults of flow_target vitis"
        yield from (f"  {_text(name)}: {value}" for name, value in interfaces.items())
    if any(not path.suffix.startswith(".h") for path in settings.benches):
        yield "testbench:"
        yield f"  files: {_list([near(path) for path in settings.benches])}"
        yield from [f"  data: {_list([near(path) for path in settings.data])}"] if settings.data else ()
        yield from [f"  args: {_list(settings.args)}"] if settings.args else ()
        more = [flag for flag in _merged(settings, settings.benches, script, "bench") if flag not in flags]
        yield from [f"  cflags: {spelled(more)}"] if more else ()
    elif settings.data or settings.benches or settings.args:
        settings.notes.append(
            f"{script}: the test data is not carried over: no C or C++ file is a test bench"
        )
    yield "flow: open  # needs no tool; with `vitis`, your own sources are the baseline"
    if (percent := settings.uncertainty_percent(Recipe.clock_ns)) is not None:
        yield "tools:"
        yield from (f"  {flow}: {{uncertainty: {percent:g}%}}" for flow in ("vitis", "vivado", "estimate"))


def _list(values: list[str]) -> str:
    return f"[{', '.join(map(_text, values))}]"


def _text(value: str) -> str:
    is_plain = re.fullmatch(r"(?!(?i:null|true|false)$|-$)[\w./=+-]+", value, re.ASCII)
    return value if is_plain else json.dumps(value, ensure_ascii=not value.isprintable())
