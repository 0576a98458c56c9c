"""What has been released stays. surface.txt only grows: a new flag, key or name gets a line there."""

import inspect
from pathlib import Path

import click

import hlsfuse
import hlsfuse.hcl
from hlsfuse.cli import commands
from hlsfuse.workflows import SNAKEFILE
from hlsfuse.workflows.json_schema import config_schema
from hlsfuse.workflows.reporting.comparison import Row

PINNED = Path(__file__).with_name("surface.txt")


def python_names():
    for module in (hlsfuse, hlsfuse.hcl):
        for name in module.__all__:
            yield from callables(f"{module.__name__}.{name}", getattr(module, name))


def callables(name, value):
    """A parameter's place and default are pinned with it."""
    parameters = inspect.signature(value).parameters.values() if inspect.isfunction(value) else ()
    plain = [each.replace(annotation=each.empty) for each in parameters]
    yield "python", name, [str(p) if p.kind is p.KEYWORD_ONLY else f"{n}:{p}" for n, p in enumerate(plain)]


def flags():
    for name, command in commands.commands.items():
        yield "command", name, [flag for each in command.params for flag in each.opts if flag.startswith("-")]
        for option in command.params:
            if isinstance(option.type, click.Choice):
                yield "command", name + option.opts[0], list(option.type.choices)


def keys(schema, place):
    """The schema has the keys that configs take, as its own test shows."""
    choices = [value for value in schema.get("enum", ()) if isinstance(value, str)]
    if words := [*schema.get("properties", ()), *choices]:
        yield "config", place, words
    for key, inner in schema.get("properties", {}).items():
        if (place, key) != ("top.explore", "schedule"):  # the steps again
            yield from keys(inner, f"{place}.{key}")
    for inner in (*schema.get("anyOf", ()), schema.get("items"), schema.get("additionalProperties")):
        yield from keys(inner, place) if inner else ()


def surface():
    schema, merged = config_schema(), {}
    parts = {"top": schema} | schema["definitions"]
    config = [entry for name, part in parts.items() for entry in keys(part, name)]
    for kind, name, words in (*python_names(), *flags(), *config, ("result", "row", list(Row.model_fields))):
        merged.setdefault((kind, name), {}).update(dict.fromkeys(word.replace(" ", "") for word in words))
    return merged


def test_all_that_is_pinned_is_still_there():
    present = surface()
    lines = [line.split() for line in PINNED.read_text().splitlines()]
    assert len(lines) > 100
    assert [line[:2] for line in lines if tuple(line[:2]) not in present] == []
    lost = [(name, word) for kind, name, *words in lines for word in words if word not in present[kind, name]]
    assert lost == []


def test_a_projects_snakefile_finds_the_rules():
    assert "rule all:" in SNAKEFILE.read_text()
