"""A JSON Schema of configs, for editors.

The models say which keys there are, but their types are those of checked values. What users type, such as
`5ns` or one file for a list, is spelt out here. What depends on other keys or the kernel is not.
"""

import json
from collections.abc import Iterable
from dataclasses import MISSING, fields
from inspect import getdoc
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from hlsfuse.flows.flow import FLOWS, STAGES
from hlsfuse.ir.program import Control, Interface
from hlsfuse.ir.steps import Budget, FuseMode, Step
from hlsfuse.workflows.exploration.search import MOST_POINTS
from hlsfuse.workflows.exploration.sweep import FIGURES, SHARED_KEYS, Strategy
from hlsfuse.workflows.recipe import STEPS, Objective, Operators, Recipe
from hlsfuse.workflows.schema.tool_keys import Tools

Schema = dict[str, Any]

_DECIMAL = r"[-+]?([0-9][0-9_]*\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?"
_NUMERAL = rf"^\s*({_DECIMAL}|[-+]?0[xXoObB][0-9a-fA-F_]+)\s*$"
_TEXT: Schema = {"type": ["string", "number", "boolean"]}  # YAML types a name such as 2024; hlsfuse does not
_NUMBER: Schema = {"type": ["number", "string"], "pattern": _NUMERAL}
_WHOLE: Schema = {"type": ["integer", "string"], "pattern": _NUMERAL}
_NULL: Schema = {"type": "null"}
_SWITCH: Schema = {
    "type": ["boolean", "string"],
    "pattern": "^([Tt]rue|TRUE|[Ff]alse|FALSE|[Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF)$",
}
_NOTHING: Schema = {"enum": [None, False, [], {}]}
_PLACEHOLDER: Schema = {"type": ["string", "null"], "pattern": r"\{.*\}|^none$"}


def schema_text() -> str:
    return json.dumps(config_schema(), indent=2) + "\n"


def config_schema() -> Schema:
    keys = _config_keys()
    definitions = {"step": _step(), "variant": _keys(_variant_keys(), nullable=True)}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "hlsfuse config",
        **_keys(keys | {"explore": _about("A sweep, which adds a variant for each point.", _explore(keys))}),
        "required": ["kernel"],
        "definitions": definitions,
    }


def _config_keys() -> dict[str, Schema]:
    texts, clock = _one_or_list(_TEXT), rf"^\s*{_DECIMAL}\s*([nN][sS])?\s*$"
    sizes = _keys(dict.fromkeys(("min", "max", "typical"), _WHOLE), "min", "max")
    values = _keys(dict.fromkeys(("min", "max"), _NUMBER), "min", "max")
    group = _list(_TEXT) | {"minItems": 2}
    return {
        "format": _about("The version of this format.", {"enum": [1, "1"]}),
        "kernel": _about("A .mlir, .c, .cpp or .py file, or a list of C and C++ files, from here.", texts),
        "name": _about("The folder under results/. By default, this file's stem.", _TEXT),
        "top": _about("The top function, where the kernel leaves that open.", _TEXT, _NULL),
        "defines": _about("Macros of a C or C++ kernel: {WIDTH: 64}.", _named(_either(_TEXT, _NULL))),
        "include_dirs": _about("Folders of headers, from here.", texts),
        "params": _about("Fixes scalar arguments, or gives their ranges.", _named(_either(_NUMBER, sizes))),
        "inputs": _about("Test data: a .npy file or a range.", _named(_either({"type": "string"}, values))),
        "part": _about(
            "A Xilinx 7 series, UltraScale or UltraScale+ part.", {"type": "string", "default": Recipe.part}
        ),
        "clock_ns": _about(
            "The clock period, as 5 or 5ns.",
            {"type": ["number", "string"], "pattern": clock, "minimum": 0.1, "maximum": 10_000},
        ),
        "objective": _about("What `fuse: auto` aims for.", _typed(Objective)),
        "reassociate": _about("Whether floating-point sums may be regrouped.", _SWITCH, _NOTHING),
        "operators": _about("Whose operators and memory rules decisions are made with.", _typed(Operators)),
        "interfaces": _about(
            "How each argument is wired. `return` is the kernel's control.", _named(_port())
        ),
        "scratch": _about("Arguments whose final contents don't matter.", texts, _NOTHING),
        "may_alias": _about("Lists of arguments that may overlap.", _list(group), group, _NOTHING),
        "cflags": _about("Compiler flags of a C or C++ kernel.", texts, _NOTHING),
        "directives": _about("A Tcl file of directives, from here.", _TEXT, _NOTHING),
        "keep": _about("Functions that are left as written.", texts, _NOTHING),
        "testbench": _about("Your own C or C++ test bench.", _testbench(), texts, _NOTHING),
        "flow": _about("The flow that measures the designs, or a list.", _one_or_list(_choice(FLOWS))),
        "tools": _about("For each flow: where its tool is, how far it goes and what it may take.", _tools()),
        "variants": _about(
            "The designs to compare; the first is the baseline. By default, unfused and fused.",
            _named({"$ref": "#/definitions/variant"}) | {"minProperties": 1},
        ),
    }


def _port() -> Schema:
    types = get_type_hints(Interface)
    mode = _choice((*get_args(types["mode"]), *get_args(Control)))
    keys = {
        "mode": _about("The protocol. By default, ap_memory.", mode),
        "bundle": _about("The bus of an m_axi or s_axilite port.", {"type": "string"}),
        "depth": _about("The depth of an m_axi, axis or ap_fifo port.", _count(1)),
        "shape": _about("The extents behind a pointer: [1080, 1920].", _one_or_list(_count(1))),
        "offset": _about("How an m_axi port gets its address.", _typed(types["offset"])),
        "sideband": _about("TUSER and TLAST of an axis port.", _typed(types["sideband"]), _NOTHING),
    }
    return _either(_keys(keys, nullable=True), mode)


def _testbench() -> Schema:
    texts = _one_or_list(_TEXT)
    keys = {
        "files": _about("Its sources and headers.", texts),
        "data": _about("The files and folders that it reads.", texts, _NOTHING),
        "args": _about("Its command line.", texts, _NOTHING),
        "cflags": _about("Its own compiler flags.", texts, _NOTHING),
    }
    return _keys(keys, "files")


def _tools() -> Schema:
    def amount(units: str) -> Schema:
        return {"type": "string", "pattern": rf"^ *([0-9]+(\.[0-9]+)? *({units}) *)+$"}

    time = amount("[sSmMhHdD][a-zA-Z]*")
    keys = {
        "timeout": _about("For each attempt, with a unit: 90s, 45m, 1h30m.", time),
        "memory": _about("What Snakemake sets aside: 800MB, 16GB.", amount("[mMgG]([iI]?[bB])?")),
        "uncertainty": _about("The share of the clock that is kept for routing: 12.5%.", amount("%")),
        "unsafe_math": _about("Estimates as if Vitis ran with -unsafe_math_optimizations.", _SWITCH, _NULL),
        "threads": _about("The cores that Snakemake sets aside.", _count(1)),
        "retries": _about("Further attempts after a passing fault.", _count(0)),
        "backoff": _about("The wait before the first retry: 5s.", time),
        "scratch": _about("Whether it builds in a scratch folder.", _SWITCH, _NULL),
        "keep": _about("Which of the tool's files stay.", _choice(("all", "reports"))),
        "path": _about("The program, or an install's folder.", _TEXT, _NULL),
        "setup": _about("A script that bash sources before it looks for the tool.", _TEXT, _NULL),
        "licences": _about("The most runs at one time.", _count(1)),
        "tcl": _about("A file of your own commands, run before the first stage.", _TEXT, _NULL),
    }
    flows = {}
    for flow, section in Tools():
        known = keys | {"until": _about("The last stage.", _choice(STAGES.get(flow, ())))}
        own = _keys({key: known[key] for key in type(section).model_fields}, nullable=True)
        flows[flow] = _about(f"For `flow: {flow}`.", own)
    return _keys(flows, nullable=True)


def _variant_keys() -> dict[str, Schema]:
    budget = {cell.name: _about("The most to use.", _count(0)) for cell in fields(Budget)}
    search = {
        "budget": _about("What it may spend. By default, the part.", _keys(budget, nullable=True)),
        "fabric": _about("Whether operators may be built of LUTs to save DSPs.", _SWITCH),
        "bank_arguments": _about("Whether arguments may be partitioned, which changes their ports.", _SWITCH),
    }
    return {
        "fuse": _about("How much to fuse: manual beside a schedule, otherwise auto.", _typed(FuseMode)),
        "schedule": _about("Steps, carried out in order.", _list({"$ref": "#/definitions/step"})),
        "dataflow": _about("auto runs the stages as concurrent tasks.", _choice(("auto", "none")), _NOTHING),
        "optimize": _about(
            "Lets the optimiser choose steps.", _keys(search), _choice((True, "auto")), _NOTHING
        ),
        "source": _about("Gives the tool your own sources, untouched.", _choice(("original",)), _NOTHING),
    }


def _step() -> Schema:
    steps = {name: _about(str(getdoc(kind)), _step_keys(kind)) for name, kind in STEPS.items()}
    bare = [name for name, keys in steps.items() if "required" not in keys]
    return _either(_keys(steps) | {"minProperties": 1, "maxProperties": 1}, _choice(bare))


def _step_keys(kind: type[Step]) -> Schema:
    types, own = get_type_hints(kind), [key for key in fields(kind) if key.name != "position"]
    required = [key.name for key in own if key.default is MISSING]
    keys = {
        key.name: _either(_typed(types[key.name]), _NULL) if key.default is None else _typed(types[key.name])
        for key in own
    }
    return _keys(keys, *required, nullable=not required)


def _explore(config: dict[str, Schema]) -> Schema:
    variant = _variant_keys() | {"schedule": _about("The steps of every point.", _list(_step()))}
    span = _keys(dict.fromkeys(("min", "max", "step", "times"), _NUMBER), "min", "max")
    values = _either({"type": ["array", "string", "number", "boolean"]}, span)
    of_keys = {key: config[key] for key in SHARED_KEYS} | {key: variant[key] for key in ("fuse", "dataflow")}
    dimensions = {
        key: _about(own["description"], _one_or_list(own), *[span] * (key == "clock_ns"))
        for key, own in of_keys.items()
    }
    for key in ("defines", "params", "optimize", "budget"):
        dimensions[key] = _about(f"Values for the keys below `{key}`.", {"type": "object"}, values)
    space = _keys(dimensions) | {"additionalProperties": values, "minProperties": 1}
    bounds = _keys(dict.fromkeys(("min", "max"), _NUMBER))
    limits = _keys(dict.fromkeys(FIGURES, bounds)) | {"additionalProperties": bounds}
    confirm = {
        "flow": _about("The slower flow.", _choice(FLOWS)),
        "best": _about("How many designs of the front it measures; by default, 5.", _count(1)),
    }
    keys = {
        "space": _about("Dimensions with their values, or auto.", space, _choice(("auto",))),
        **{key: _or_placeholders(variant[key]) for key in ("schedule", "fuse", "dataflow", "optimize")},
        "search": _about("The order in which points are tried.", _typed(Strategy)),
        "points": _about("The most to try.", _count(1) | {"maximum": MOST_POINTS}),
        "seed": _about("For a random or adaptive search.", _count(0)),
        "constraints": _about(
            "Limits on the space and on the results: {dsp: {max: 200}}, or `lanes * rows <= 16`.",
            _one_or_list(_either(limits, {"type": "string"})),
            _NOTHING,
        ),
        "objectives": _about("The figures to minimise.", _one_or_list(_choice(FIGURES))),
        "confirm": _about(
            "Measures the best points again.", _keys(confirm, "flow"), _choice(FLOWS), _NOTHING
        ),
    }
    return _either(_keys(keys, "space"), _NOTHING)


def _or_placeholders(schema: Schema) -> Schema:
    """In a sweep, `"{lanes}"` may stand for any value, however deep."""

    def within(own: Schema) -> Schema:
        own = dict(own)
        if "anyOf" in own:
            own["anyOf"] = list(map(within, own["anyOf"]))
        if "items" in own:
            own["items"] = _or_placeholders(own["items"])
        if "properties" in own:
            own["properties"] = {key: _or_placeholders(each) for key, each in own["properties"].items()}
        return own

    inner = within(schema)
    said = {"description": inner.pop("description")} if "description" in inner else {}
    return said | _either(inner, _PLACEHOLDER)


def _typed(annotation: object) -> Schema:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return _choice(arguments)
    if origin is tuple:
        return _list(_typed(arguments[0]))
    if origin in (Union, UnionType):
        return _either(*(_typed(each) for each in arguments if each is not NoneType))
    plain: dict[object, Schema] = {str: _TEXT, int: _WHOLE, bool: _SWITCH}
    return plain[annotation]


def _about(description: str, *forms: Schema) -> Schema:
    return _either(*forms) | {"description": description}


def _either(*forms: Schema) -> Schema:
    return forms[0] if len(forms) == 1 else {"anyOf": list(forms)}


def _keys(keys: dict[str, Schema], *required: str, nullable: bool = False) -> Schema:
    schema = {"type": ["object", "null"] if nullable else "object", "properties": keys}
    return schema | {"additionalProperties": False} | ({"required": list(required)} if required else {})


def _named(value: Schema) -> Schema:
    return {"type": "object", "additionalProperties": value}


def _list(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def _one_or_list(item: Schema) -> Schema:
    return _either(item, _list(item))


def _choice(values: Iterable[object]) -> Schema:
    return {"enum": list(values)}


def _count(least: int) -> Schema:
    return _WHOLE | {"minimum": least}
