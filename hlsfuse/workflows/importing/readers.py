"""From a project's Tcl script, or its hls_config.cfg, to its Settings."""

import re
from pathlib import Path

from hlsfuse.errors import InputError, Position
from hlsfuse.frontends import tcl
from hlsfuse.frontends.c.directives import config_lines, config_words, is_config, read_script
from hlsfuse.frontends.c.flags import Flag
from hlsfuse.workflows.importing import following
from hlsfuse.workflows.importing.settings import Line, Settings

_WITH_VALUE = (
    "-cflags", "-csimflags", "-flow_target", "-period", "-name", "-argv", "-ldflags", "-rtl", "-tool",
    "-trace_level", "-mflags", "-board",
)  # fmt: skip
_STAGES = ("csim_design", "csynth_design", "cosim_design")
_BOOKKEEPING = ("open_project", "close_project", "close_solution", "close_component")
_WITHOUT_EFFECT = ("-reset", "-clean", "-name", "-O")
_SINGLE_KEYS = ("part", "clock", "clock_uncertainty", "flow_target", "syn.top")
_OWN_TCL = "put it in a file that `tools.vitis.tcl` names, and every variant gets it"
_EXPORT = "set `tools.vitis.until` to `export` or `impl`"


def read_settings(path: Path) -> Settings:
    settings = Settings(path.absolute().parent.resolve())
    if is_config(path):
        _read_config(path, settings)
    elif path.suffix.lower() == ".tcl":
        _follow_script(path, settings)
    else:
        fix = "name the project's Tcl script, such as run_hls.tcl, or its hls_config.cfg"
        raise InputError("this is neither a .tcl nor a .cfg file", Position(str(path)), fix)
    return settings


def _follow_script(path: Path, settings: Settings) -> None:
    solutions = 0
    for command in following.commands(path, settings):
        line, name = Line(command.text, command.position), command.words[0]
        solutions += name in ("open_solution", "open_component")
        if name in ("exit", "quit"):
            return
        if solutions > 1 and name not in _BOOKKEEPING:
            settings.leave(line, "only the first solution is taken")
        elif name in ("if", "foreach", "for", "while", "proc", "switch") or (words := command.known) is None:
            settings.leave(line, "only running the script would tell what it does")
        elif words[0] == "set_directive_top":
            settings.set_top(words[-1])
        elif words[0].startswith("set_directive_"):
            settings.directives.append(words)
        else:
            _read_command(settings, words, line)


def _read_command(settings: Settings, words: list[str], line: Line) -> None:
    options, operands, waiting = dict[str, str](), list[str](), iter(words[1:])
    for word in waiting:
        key, equals, value = word.partition("=")
        if word.startswith("-"):
            options[key] = next(waiting, "") if key in _WITH_VALUE and not equals else value
        else:
            operands.append(word)
    match words[0], operands:
        case "set_top", [name]:
            settings.set_top(name)
        case "add_files", _ if "-blackbox" not in options:
            is_bench = options.pop("-tb", None) is not None
            flags = settings.flags(options.pop("-cflags", ""), line)
            if (simulated := settings.flags(options.pop("-csimflags", ""), line)) and not is_bench:
                settings.leave(line, "a kernel has one set of flags", "-csimflags")
            for operand in operands:
                is_one = settings.path(operand).exists()
                for name in [operand] if is_one else tcl.elements(operand, line.position):
                    settings.add_file(name, is_bench, flags + simulated * is_bench, line)
        case "open_solution" | "open_component", _:
            settings.set_flow_target(options.pop("-flow_target", "vivado"), line)
        case "set_part", [name]:
            settings.set_part(name, line)
        case "create_clock", _ if "-period" in options:
            settings.set_clock(options.pop("-period"), line)
        case "set_clock_uncertainty", [value, *_]:
            settings.uncertainty = value, line
        case name, _ if name in (*_STAGES, *_BOOKKEEPING):
            if "-argv" in options:
                settings.set_args(options.pop("-argv"), line)
        case name, _:
            reasons = {"export_design": _EXPORT, "source": "there is no such file"}
            default = _OWN_TCL if name.startswith("config_") else "a config has no key for it"
            return settings.leave(line, reasons.get(name, default))
    for option in options:
        if option not in _WITHOUT_EFFECT:
            settings.leave(line, "a config has no key for it", option)
    return None


def _read_config(path: Path, settings: Settings) -> None:
    section, common = "", {False: list[Flag](), True: list[Flag]()}
    later: list[tuple[str, bool, list[Flag], Line]] = []
    given: dict[str, tuple[str, int]] = {}
    for number, text in config_lines(read_script(path)):
        line = Line(text, Position(str(path), number))
        key, equals, value = map(str.strip, text.partition("="))
        value = value[1:-1] if re.fullmatch(r'"[^"]*"', value) else value
        if re.fullmatch(r"\[.*\]", text):
            section = text[1:-1].strip().lower()
        elif not equals:
            raise InputError(
                f"`{text}` is no setting", line.position, "write KEY=VALUE, or start a comment with #"
            )
        elif section not in ("", "hls"):
            settings.leave(line, f"it is in the section [{section}]")
        elif (key := key.lower().removeprefix("hls.")) in ("syn.cflags", "tb.cflags", "tb.csimflags"):
            common[key.startswith("tb")] += settings.flags(value, line)
        elif key in ("syn.file_cflags", "tb.file_cflags", "tb.file_csimflags"):
            name, _, flags = value.partition(",")
            later.append((name.strip(), key.startswith("tb"), settings.flags(flags, line), line))
        else:
            earlier, first = given.setdefault(key, (value, number))
            if key in _SINGLE_KEYS and earlier != value:
                cause = f"duplicate key `{key}`, first given on line {first}"
                raise InputError(cause, line.position, "keep one")
            _read_key(settings, key, value, line)
    for is_bench, files in ((False, settings.sources), (True, settings.benches)):
        for own in files.values():
            own += common[is_bench]
    for each in later:
        settings.add_file(*each)


def _read_key(settings: Settings, key: str, value: str, line: Line) -> None:
    match key.split("."):
        case ["part"]:
            settings.set_part(value, line)
        case ["clock"]:
            settings.set_clock(value, line)
        case ["clock_uncertainty"]:
            settings.uncertainty = value, line
        case ["flow_target"]:
            settings.set_flow_target(value, line)
        case ["syn", "top"]:
            settings.set_top(value)
        case ["syn" | "tb" as kind, "file"]:
            settings.add_file(value, kind == "tb", [], line)
        case ["csim" | "cosim", "argv"]:
            settings.set_args(value, line)
        case ["syn", "directive", kind]:
            settings.directives.append(config_words(kind, value))
        case ["syn", _, _]:
            settings.leave(line, f"write it as a `config_` command of Tcl, and {_OWN_TCL}")
        case _:
            settings.leave(line, _EXPORT if key.startswith("package.") else "a config has no key for it")
