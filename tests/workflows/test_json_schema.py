"""The schema for editors agrees with hlsfuse's own reading of a config."""

import re
from pathlib import Path

import pytest
from jsonschema import Draft7Validator
from pydantic import BaseModel
from ruamel.yaml import YAML

from hlsfuse.errors import InputError
from hlsfuse.workflows.config import load_study
from hlsfuse.workflows.exploration import reading
from hlsfuse.workflows.json_schema import config_schema
from hlsfuse.workflows.schema import variant_keys
from hlsfuse.workflows.schema.config_keys import Config

CHECKOUT = Path(__file__).parents[2]
SCHEMA = config_schema()
VALIDATOR = Draft7Validator(SCHEMA)
STEP = "variants: {v: {schedule: [%s]}}"
SWEEP = "explore: {space: {n: [1, 2]}, schedule: [%s]}"


def faults(text):
    return [error.message for error in VALIDATOR.iter_errors(YAML(typ="safe").load(text))]


@pytest.fixture
def save(tmp_path):
    for name in ("k.c", "bench.c"):
        (tmp_path / name).touch()

    def saved(line):
        (path := tmp_path / "k.yaml").write_text(f"kernel: k.c\n{line}\n")
        return path

    return saved


def test_it_is_a_schema():
    Draft7Validator.check_schema(SCHEMA)


def test_every_example_is_valid():
    examples = [*CHECKOUT.glob("configs/*.yaml"), *CHECKOUT.glob("benchmarks/spaces/*.yaml")]
    assert len(examples) > 15
    assert {path.name: found for path in examples if (found := faults(path.read_text()))} == {}


def test_every_config_in_the_manual_is_valid():
    pages = "".join(page.read_text() for page in sorted(CHECKOUT.glob("docs/*.md")))
    blocks = re.findall(r"```yaml\n(.*?)```", pages, re.DOTALL)
    configs = [block for block in blocks if re.match(rf"(#.*\n)*({'|'.join(Config.model_fields)}):", block)]
    whole = [config if re.search("(?m)^kernel:", config) else f"kernel: k.c\n{config}" for config in configs]
    assert len(whole) > 10
    assert {config: found for config in whole if (found := faults(config))} == {}


def test_it_has_the_keys_of_every_section():
    def key_sets(value):
        children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        own = [set(value["properties"])] if isinstance(value, dict) and "properties" in value else []
        return own + [keys for child in children for keys in key_sets(child)]

    def sections(annotation):
        if isinstance(annotation, type) and issubclass(annotation, BaseModel):
            inner = [field.annotation for field in annotation.model_fields.values()]
            return [annotation, *(section for each in inner for section in sections(each))]
        return [section for each in getattr(annotation, "__args__", ()) for section in sections(each)]

    models, described = [*sections(Config), *sections(reading._Explore)], key_sets(SCHEMA)
    assert variant_keys.ScheduleEntry in models
    assert [model for model in models if set(model.model_fields) not in described] == []


@pytest.mark.parametrize(
    "line",
    [
        "clock_ns: 5ns",
        'clock_ns: "3.3"',
        "name: 2024",
        "part: XC7Z020CLG400-1",
        "defines: {FAST: , N: 0x10, T: unsigned char}",
        "params: {n: 0xff, gain: 1e-3, cols: {min: 64, max: 1920, typical: 1280}}",
        "inputs: {gain: {min: -1.5, max: 4}}",
        "interfaces: {a: axis, b: {mode: m_axi, offset: off, shape: 8}, return: ap_ctrl_none}",
        "may_alias: [a, b]",
        "scratch: tmp\nkeep: []\nreassociate: yes\ndirectives:",
        "testbench: bench.c",
        "testbench: {files: [bench.c], args: [-n, 3]}",
        "flow: [estimate, open]",
        "tools: {vitis: {timeout: 1h30m, memory: 16GiB, uncertainty: 12.5%, until: impl}, open: }",
        "variants: {a: , b: {optimize: true}, c: {optimize: {budget: {dsp: 0}}}, d: {source: original}}",
        STEP % "dataflow, {dataflow: }, auto_fuse, {auto_fuse: {}}",
        STEP % "{tile: {loops: [a.i, a.j], factors: [4, '8']}}, {unroll: {loop: a.i, factor: null}}",
        "explore: {space: auto, confirm: vitis}",
        "explore: {space: {clock_ns: {min: 4, max: 6}, defines: {N: [1, 2]}, budget.dsp: 8}}",
        SWEEP % "{tile: {loops: [a.i], factors: ['{2 * n}']}}, none",
    ],
)
def test_what_hlsfuse_takes_is_valid(save, line):
    load_study(path := save(line))
    assert faults(path.read_text()) == []


@pytest.mark.parametrize(
    "line",
    [
        "clock: 5",
        "clock_ns: 200MHz",
        "clock_ns: 1,5",
        "flow: vitus",
        "params: {n: {min: 1}}",
        "interfaces: {a: {mode: axi}}",
        "interfaces: {a: {mode: m_axi, bundel: in}}",
        "testbench: {file: bench.c}",
        "tools: {vitis: {timeout: 90}}",
        "tools: {open: {licences: 2}}",
        "tools: {bambu: {until: csim}}",
        "variants: {a: {fuse: all}}",
        "variants: {a: {optimize: {budget: {dsps: 1}}}}",
        STEP % "{unrol: {loop: a.i}}",
        STEP % "{unroll: {loop: a.i, factor: two}}",
        STEP % "{compute_at: {stage: a}}",
        STEP % "{partition: {buffer: a, kind: cyclical}}",
        STEP % "{inline: {stage: a}, parallel: {loop: a.i}}",
        STEP % "{unroll: {loop: a.i, factor: '{n}'}}",
        "explore: {space: auto, serch: grid}",
        "explore: {space: auto, objectives: [luts]}",
        "explore: {space: {fuse: [none, all]}}",
        "explore: {space: auto, constraints: {dsp: {most: 1}}}",
        SWEEP % "{unroll: {loop: a.i, factr: '{n}'}}",
    ],
)
def test_a_typo_is_invalid_and_hlsfuse_refuses_it_too(save, line):
    with pytest.raises(InputError):
        load_study(path := save(line))
    assert faults(path.read_text())
