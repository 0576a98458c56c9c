"""The command line. Each command imports what it needs late, so that `opt` starts quickly."""

import gc
import json
import shlex
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from io import TextIOWrapper
from pathlib import Path
from typing import Any, Literal, get_args

import click  # Typer would import pydantic, which costs a fifth of the time of `opt`

from hlsfuse.errors import HlsfuseError, InputError, Position
from hlsfuse.ir.steps import FuseMode
from hlsfuse.workflows.files import replace_file
from hlsfuse.workflows.recipe import Recipe, include_folder, is_config, read_define, read_number, unknown

Emit = Literal["ir", "mlir", "c", "vitis", "vivado", "bambu", "verilog"]

# Click's own type, so that the shell completes file names. Each command checks its files itself.
_PATH = click.Path(path_type=Path, readable=False)


def main() -> None:
    gc.set_threshold(200_000)  # the IR has no cycles, and looking for them costs a sixth of the time
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a locale may lack µ, or a name's letters
    try:
        commands(prog_name="hlsfuse")
    except (HlsfuseError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.status if isinstance(error, HlsfuseError) else 1)


def _flows(_context: click.Context, _option: click.Parameter, typed: str) -> list[str]:
    from hlsfuse.flows.flow import FLOWS

    return [flow for flow in FLOWS if flow.startswith(typed)]


def _variants(context: click.Context, _option: click.Parameter, typed: str) -> list[str]:
    from hlsfuse.workflows.config import load_study

    source = context.params.get("source") or next(iter(context.args), "")
    with suppress(HlsfuseError):
        return [name for name in load_study(Path(source)).variants if name.startswith(typed)]
    return []


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="hlsfuse", message="%(prog)s %(version)s")
def commands() -> None:
    """Proved loop fusion for FPGA high-level synthesis."""


@commands.command()
@click.argument(
    "arguments",
    type=click.Path(readable=False),
    nargs=-1,
    required=True,
    metavar="CONFIG|KERNEL... [-- SNAKEMAKE FLAGS]",
)
@click.option("--flow", metavar="F", shell_complete=_flows, help="Use this flow for every config.")
@click.option("--results", type=_PATH, default="results", metavar="DIR", help="Where the results go.")
@click.option("-j", "--jobs", type=click.IntRange(1), metavar="N", help="Cores to use; by default, all.")
@click.option("--prepare-only", is_flag=True, help="Write the vendor's or Bambu's projects, and run none.")
@click.option("--retry-failed", is_flag=True, help="Repeat the runs that failed.")
@click.option("-n", "--dry-run", is_flag=True, help="Say how many syntheses are new, and run nothing.")
def run(
    arguments: tuple[str, ...], flow: str | None, jobs: int | None, dry_run: bool, **options: Any
) -> None:
    """Build, simulate and synthesise each variant, and compare them."""
    from hlsfuse.workflows.running.launch import run_workflow
    from hlsfuse.workflows.running.requests import Options

    flags = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []  # Click drops the `--` itself
    sys.exit(
        run_workflow(arguments[: len(arguments) - len(flags)], flow, Options(**options), jobs, flags, dry_run)
    )


def _design_options(command: Callable[..., None]) -> Callable[..., None]:
    """What `opt` and `explain` share."""
    modes, formats = click.Choice(get_args(FuseMode)), click.Choice(get_args(Emit))
    options = [
        click.argument("source", type=_PATH, metavar="CONFIG|KERNEL"),
        click.option(
            "--variant",
            metavar="V",
            shell_complete=_variants,
            help="Take this variant of the config, or this point of its sweep.",
        ),
        click.option(
            "--results", type=_PATH, default="results", metavar="DIR", help="Where the sweep's results are."
        ),
        click.option("--top", metavar="NAME", help="The top function, if there are several."),
        click.option("--fuse", type=modes, help="How much to fuse; by default, the variant's or auto."),
        click.option("--emit", type=formats, default="vitis", help="What `opt` writes; by default, vitis."),
        click.option("-D", "defines", multiple=True, metavar="K=V", help="Define a macro, for C and C++."),
        click.option(
            "-I", "folders", multiple=True, type=_PATH, metavar="DIR", help="Look for headers here."
        ),
        click.option("-P", "params", multiple=True, metavar="PARAM=VALUE", help="Fix a scalar argument."),
        click.option("-o", "--output", type=_PATH, metavar="FILE", help="Write to this file."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@commands.command()
@_design_options
def opt(output: Path | None, **options: Any) -> None:
    """Write one proved design as one self-contained text."""
    recipe = _recipe(**options)
    _write(_emit(recipe, options["emit"]), output, (options["source"], *recipe.files) if output else ())


@commands.command()
@_design_options
@click.option("--json", "as_json", is_flag=True, help="Write JSON.")
def explain(output: Path | None, as_json: bool, **options: Any) -> None:
    """List the stages and loops, and each decision with its reason."""
    from hlsfuse.explanation import explain_data, explain_text

    recipe = _recipe(**options)
    design = recipe.design()
    text = json.dumps(explain_data(design), indent=2) if as_json else explain_text(design)
    _write(text, output, (options["source"], *recipe.files) if output else ())


@commands.command()
@click.argument("folder", type=_PATH, default=".", metavar="[DIR]")
@click.option(
    "--from", "script", type=_PATH, metavar="FILE", help="A Vitis project's Tcl script or .cfg file."
)
def init(folder: Path, script: Path | None) -> None:
    """Start a project: a Snakefile, a profile, and an example or the config of a Vitis project."""
    from hlsfuse.workflows.starter import start_project

    if script:
        from hlsfuse.workflows.importing import import_project

        imported = import_project(script, folder)
        for note in imported.notes:
            print(note, file=sys.stderr)
        for path in imported.written:
            print("Wrote", path)
        print(f"Next: hlsfuse run {shlex.quote(str(imported.config))}")
        return
    for path in start_project(folder):
        print("Wrote", path)
    print(f"Next: run `snakemake` in {folder.resolve()}")


@commands.command()
@click.argument("path", type=_PATH, metavar="FILE|FOLDER")
@click.option("--json", "as_json", is_flag=True, help="Write JSON.")
def report(path: Path, as_json: bool) -> None:
    """Read the reports of Vitis HLS, Vivado HLS or Bambu."""
    from hlsfuse.flows.reports import read_reports
    from hlsfuse.flows.reports.display import as_text

    found = read_reports(path)
    _write(found.model_dump_json(indent=2) if as_json else as_text(found), None, ())
    sys.exit(int(found.status == "failed"))


@commands.command()
@click.argument("config", type=_PATH, required=False, metavar="[CONFIG]")
def doctor(config: Path | None) -> None:
    """List the tools that were found, and how to get the others."""
    from hlsfuse.workflows.config import load_study
    from hlsfuse.workflows.doctor import diagnose

    for line in diagnose(load_study(config).tools if config else {}):
        print(line, flush=True)


@commands.command()
@click.option("-o", "--output", type=_PATH, metavar="FILE", help="Write to this file.")
def schema(output: Path | None) -> None:
    """Write the JSON Schema of configs, with which editors complete and check them."""
    from hlsfuse.workflows.json_schema import schema_text

    _write(schema_text(), output, ())


def _recipe(
    source: Path,
    variant: str | None,
    results: Path,
    top: str | None,
    fuse: FuseMode | None,
    emit: str,
    defines: tuple[str, ...],
    folders: tuple[Path, ...],
    params: tuple[str, ...],
) -> Recipe:
    """The config's recipe, or the default one, with the flags on top."""
    recipe = Recipe(source)
    if is_config(source) or variant is not None:
        from hlsfuse.workflows.config import load_study

        study = load_study(source)
        if variant is None or variant in study.variants:
            recipe = study.base if variant is None else study.variants[variant]
        elif study.sweep and variant.startswith("point-"):
            from hlsfuse.workflows.exploration.lookup import point_recipe
            from hlsfuse.workflows.store import Store

            recipe = point_recipe(study.sweep, study.base, variant, Store(results), study.name)
        else:
            raise unknown("variant", variant, study.variants, Position(str(source)))
    if recipe.is_original:
        cause = f"`{variant}` is your own sources, untouched, so there is no design to emit or explain"
        raise InputError(cause, Position(str(source)), "name another variant")
    fixed = recipe.params | dict(map(_param, params))
    macros = recipe.c.defines | dict(map(read_define, defines))
    c = replace(
        recipe.c, defines=macros, include_dirs=(*map(include_folder, folders), *recipe.c.include_dirs)
    )
    return replace(recipe, top=top or recipe.top, fuse=fuse or recipe.fuse, params=fixed, c=c)


def _param(flag: str) -> tuple[str, int | float]:
    name, _, value = flag.partition("=")
    if not name or not value:
        raise InputError(f"`-P {flag}` lacks a name or a value", fix="write, say, `-P n=64`")
    try:
        return name.strip(), read_number(value)
    except InputError as error:
        raise InputError(f"-P {name}: {error.cause}", fix=error.fix) from None


def _emit(recipe: Recipe, emit: Emit) -> str:
    design = recipe.design()
    match emit:
        case "ir":
            from hlsfuse.ir.printer import print_program

            return print_program(design.program)
        case "mlir":
            from hlsfuse.backends.mlir import emit_mlir

            return emit_mlir(design)
        case "bambu":
            from hlsfuse.backends.bambu import emit_bambu, unhonoured

            text = emit_bambu(design)
            for lost in unhonoured(design):
                print(
                    f"note: {lost.reason}: no `{lost.action}` for {', '.join(lost.subjects)}", file=sys.stderr
                )
            return text
        case "verilog":
            from hlsfuse.backends.verilog import emit_verilog

            return emit_verilog(design, recipe.target)
        case _:
            from hlsfuse.backends.cpp import emit_c, emit_cpp

            return emit_c(design) if emit == "c" else emit_cpp(design, emit)


def _write(text: str, output: Path | None, inputs: tuple[Path, ...]) -> None:
    """Writes all of the text or, to a file, none of it."""
    data = (text.rstrip("\n") + "\n").encode()
    if output is None or output == Path("-"):
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
        return
    try:
        if output.exists() and any(map(output.samefile, inputs)):
            raise InputError("-o would overwrite this input", Position(str(output)), "name another file")
        if output.exists() and not output.is_file():
            output.write_bytes(data)  # a device or a pipe, which must not be replaced
        else:
            replace_file(output.resolve(), data)
    except OSError as error:
        raise InputError(f"cannot write the output: {error.strerror}", Position(str(output))) from None
