from pathlib import Path

import pytest

from hlsfuse.errors import InputError, Position
from hlsfuse.ir.program import Interface
from hlsfuse.ir.steps import ComputeAt
from hlsfuse.workflows.config import load_study

FULL = """\
format: 1
kernel: k.mlir  # 内核
top: blur
params: {n: 64, gain: -1.5, mask: 0xff}
part: xc7z020clg400-1
clock_ns: 5
objective: area
flow: [open]
variants:
  plain: {fuse: none}
  by_hand:
    schedule:
      - compute_at: {stage: a, at: b.y}
  1.10:
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("k.mlir").touch()

    def load(text, **overrides):
        Path("c.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_study(Path("c.yaml"), overrides)

    return load


def test_a_kernel_alone_compares_unfused_and_fused(load):
    study = load("kernel: k.mlir")
    assert (study.name, study.flows) == ("c", ("open",))
    assert {name: recipe.fuse for name, recipe in study.variants.items()} == {
        "unfused": "none",
        "fused": "auto",
    }
    assert load_study(Path("k.mlir")).variants == study.variants


def test_every_variant_gets_the_interfaces(load):
    study = load(
        "kernel: k.mlir\ninterfaces:\n  a: axis\n  b: {mode: m_axi, bundle: in, depth: 64, offset: off}"
    )
    expected = {
        "a": (Interface("axis"), Position("c.yaml", 3)),
        "b": (Interface("m_axi", "in", 64, "off"), Position("c.yaml", 4)),
    }
    assert [recipe.interfaces for recipe in study.variants.values()] == [expected] * 2


def test_every_key_reaches_the_recipe(load):
    study = load(FULL)
    assert {name: recipe.fuse for name, recipe in study.variants.items()} == {
        "plain": "none",
        "by_hand": "manual",
        "1.10": "auto",
    }
    recipe = study.variants["by_hand"]
    assert (recipe.top, recipe.params) == ("blur", {"n": 64, "gain": -1.5, "mask": 255})
    assert (recipe.target.clock_ns, recipe.objective) == (5, "area")
    assert [written.step() for written in recipe.schedule] == [ComputeAt("a", "b.y", Position("c.yaml", 13))]


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + FULL.replace("\n", "\r\n"),
        FULL.replace("clock_ns: 5", 'clock_ns: "5ns"'),
        FULL.replace("clock_ns: 5", "clock_ns: 5.0 NS"),
        FULL.replace(": ", ":\N{NO-BREAK SPACE}"),
        FULL.replace(": ", ":\t").replace("  # ", "\t# ").replace("area", "area\t") + "\t\n\t# end\n",
        FULL.replace("xc7z020clg400-1", "XC7Z020CLG400-1"),
        FULL.replace("[open]", "open") + "reassociate: false\ninclude_dirs: []\n",
    ],
)
def test_a_config_as_users_save_it_means_the_same(load, saved):
    assert load(saved) == load(FULL)


def test_a_tab_in_quotes_is_text(load):
    assert list(load("kernel:\tk.mlir\ninterfaces: {'a\tb':\taxis}").base.interfaces) == ["a\tb"]


def test_the_kernel_is_found_from_the_configs_folder(load, tmp_path):
    Path("my configs").mkdir()
    Path("my configs/a b.yaml").write_text("kernel: ../k.mlir")
    study = load_study(tmp_path / "my configs/a b.yaml")
    assert (study.name, study.base.kernel) == ("a b", Path("k.mlir"))


def test_a_key_from_the_command_line_wins_and_is_checked(load):
    assert load(FULL, clock_ns=2.5).base.clock_ns == 2.5
    with pytest.raises(InputError, match=r"^command line: flow: unknown flow `vitas`"):
        load(FULL, flow="vitas")


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("clock: 5", "2: unknown key `clock`\n  fix: did you mean `clock_ns`?"),
        ("variants:\n  a:\n    fuze: max", "4: unknown key `fuze`\n  fix: did you mean `fuse`?"),
        ("variants:\n  a: {fuse: maxi}", "3: fuse: unknown value `maxi`\n  fix: did you mean `max`?"),
        ("variants:\n  a: max", "3: a: this takes keys with values"),
        ("variants:", "2: variants: there is no variant"),
        ("variants:\n  a: {}\n  A: {}", "4: `A` would share its path with `a`"),
        ("variants:\n  compare.json: {}", "3: `compare.json` would share its path with the comparison"),
        ("variants:\n  ../up: {}", "3: '../up' cannot name a folder"),
        ("name: ..", "2: name: '..' cannot name a folder"),
        ("name: '{x}'", "2: name: '{x}' cannot name a folder"),
        ("name: " + "x" * 101, "2: name: a name holds at most 100 bytes"),
        ("variants:\n  a:\n    schedule: {compute_at: {}}", "4: schedule: this takes a list"),
        (
            "variants:\n  a:\n    schedule:\n    - compute_at",
            "5: schedule: an entry holds one step with its keys",
        ),
        ("variants:\n  a:\n    schedule:\n    - computeat: {at: b}", "5: unknown step `computeat`"),
        ("variants:\n  a:\n    schedule:\n    - compute_at: {stage: a}", "5: the key `at` is missing"),
        ("variants:\n  a:\n    schedule:\n    - compute_at:\n        stag: a", "6: unknown key `stag`"),
        (
            "variants:\n  a:\n    schedule:\n    - pipeline: {ii: 1}",
            "5: the key `loop` is missing",
        ),
        ("variants:\n  a: {optimize: {budget: {dsps: 3}}}", "3: unknown resource `dsps`"),
        ("testbench: {files: [lost.cpp]}", "2: testbench: there is no file `lost.cpp`"),
        ("testbench: {files: [golden.dat]}", "2: testbench: `golden.dat` is no C or C++ file"),
        (
            "variants:\n  a: {source: original, fuse: max}",
            "3: `source: original` leaves the sources untouched",
        ),
        ("variants:\n  a: {source: original}", "3: `source: original` is for a C or C++ kernel"),
        ("reassociate: perhaps", "2: reassociate: this takes `true` or `false`"),
        ("params:\n  n: {min: 1, max: 2, typical: 3}", "3: n: typical 3 is not from min to max"),
        ("may_alias: [[a]]", "2: may_alias: this takes lists of two or more arguments"),
        ("interfaces: {a: ap_ctrl_none}", "2: ap_ctrl_none is for the kernel itself"),
        ("params:\n  n: many", "3: n: `many` is not a number"),
        ("flow: [open, bambo]", "2: flow: unknown flow `bambo`"),
        ("tools: {vitis: {timeout: 90}}", "2: timeout: `90` is not a time with its unit"),
        ("tools: {vitis: {until: csynth}}", "2: until: unknown value `csynth`"),
        ("tools: {vitis: {licenses: 2}}", "2: unknown key `licenses`"),
        ("tools: {vitis: {licences: 0}}", "2: licences: `0` is not a whole number from 1"),
        ("tools: {vivado: {uncertainty: 0.5}}", "2: uncertainty: `0.5` is not a share of the clock"),
        ("tools: {vivado: {tcl: gone.tcl}}", "2: tcl: cannot read"),
        ("interfaces: {a: {mode: axi}}", "2: mode: unknown value `axi`"),
        ("interfaces: {a: {mode: axis, bundle: b}}", "2: axis has no `bundle`"),
        ("interfaces: {a: {mode: m_axi, bundle: a b}}", "2: bundle: `a b` cannot name a bus"),
        ("interfaces: {a: {mode: m_axi, sideband: video}}", "2: m_axi has no `sideband`"),
        ("tools: {bambu: {tcl: extra.tcl}}", "2: unknown key `tcl`"),
        ("flow: opn", "2: flow: unknown flow `opn`"),
        ("format: 2", "2: format: this hlsfuse reads format 1, not `2`"),
        ("part: cyclone", "2: part: unknown part 'cyclone'"),
        ("clock_ns: 1,5", "2: clock_ns: `1,5` has a comma"),
        ("params: {n: 1,5}", "2: `1,5` has a comma"),
        ("variants: {a: {optimize: {budget: {lut: 20,000, dsp: 9}}}}", "2: `20,000` has a comma"),
        ("clock_ns: 200MHz", "2: clock_ns: `200MHz` is not a period in nanoseconds"),
        ("clock_ns: 0", "2: clock_ns: a period of `0` is not between"),
        ("clock_ns:", "2: clock_ns: a value is missing"),
        ("top: a\ntop: b", "3: duplicate key `top`, first given on line 2"),
        ("top: !!python/name:os.system x", "2: a config takes no YAML tags"),
        ("variants:\n\ta: {}", "3: YAML syntax error"),
        ("params: {n: 1\ntop: a", "3: YAML syntax error"),
        ("top: a\x00", "2: YAML allows no character U+0000"),
        ("params: &p [*p]", "2: aliases expand to more than"),
        ("params: " + "[" * 2000, "2: values are nested more than 30 deep"),
    ],
)
def test_a_fault_is_named_with_its_line(load, lines, message):
    with pytest.raises(InputError) as raised:
        load(f"kernel: k.mlir\n{lines}\n")
    assert str(raised.value).startswith(f"c.yaml:{message}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "c.yaml:1: a config holds keys with values"),
        ("top: a", "c.yaml: the key `kernel` is missing"),
        ("kernal: k.mlir", "c.yaml:1: unknown key `kernal`\n  fix: did you mean `kernel`?"),
        ("\nkernel: gone.mlir", "c.yaml:2: there is no kernel file `gone.mlir`"),
        (b"kernel: k.mlir\n# caf\xe9", "c.yaml:2: this is not UTF-8 text"),
        pytest.param("#" * 1_000_001, "c.yaml: a config holds at most 1,000,000 bytes", id="huge"),
    ],
)
def test_a_file_without_a_usable_kernel_is_refused(load, text, message):
    with pytest.raises(InputError) as raised:
        load(text)
    assert str(raised.value).startswith(message)
