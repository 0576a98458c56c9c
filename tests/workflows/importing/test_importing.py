"""`init --from`: each case reads the config that it wrote."""

from pathlib import Path

import pytest

from hlsfuse.errors import InputError
from hlsfuse.frontends.c.directives import as_tcl
from hlsfuse.workflows.config import load_study
from hlsfuse.workflows.importing import import_project

SCRIPT = r"""
set here [file dirname [file normalize [info script]]]
source $here/settings.tcl
set flags "-I$here/inc -DN=$size"
append flags " -funsigned-char -O3"
open_project -reset p
set_top top
foreach file [glob src/*.c] { add_files $file -cflags $flags }
add_files -tb "bench.c golden.dat" -cflags -DBENCH
proc solve {name {period 200MHz}} {
    open_solution $name -flow_target vitis
    create_clock -period $period
}
solve first
if {![info exists part]} { set part xc7z020clg400-1 } else { set_part $part }
set_clock_uncertainty 0.5
if {$size > 4} { set_directive_unroll -factor $size top/each } else { set_directive_pipeline top/each }
config_compile -pipeline_loops 8
exec touch ran
set_directive_inline [exec touch ran]
csim_design -argv {"two words" 7} -ldflags -lz
open_solution second
set_part xcu250-figd2104-2L-e
"""
CONFIG = """\
part=xczu3eg-sbva484-1-e
[hls]
flow_target=vitis
clock=5ns
clock_uncertainty=10%
Syn.Top = top
syn.file=src/top.c
syn.cflags=-Iinc -DN=8
tb.file=bench.c
tb.file=golden.dat
tb.file_cflags=bench.c,-DBENCH
csim.argv="two words" 7
syn.directive.unroll=top/each factor=8
syn.compile.pipeline_loops=8
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (folder := tmp_path / "a $[project]").mkdir()
    monkeypatch.chdir(folder)
    files = {
        "src/top.c": '#include "top.h"\n'
        "void top(int a[N], int k) { each: for (int i = 0; i < N; i++) a[i] *= k; }",
        "inc/top.h": "",
        "bench.c": "",
        "golden.dat": "",
        "settings.tcl": "set size 8\nset part xczu3eg-sbva484-1-e\nputs hello\n",
    }
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)


@pytest.mark.parametrize(
    "saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n").replace(" -D", "\xa0-D")]
)
@pytest.mark.parametrize(
    ("name", "text", "left"),
    [
        (
            "run.tcl",
            SCRIPT.replace("-I$here/", "-I"),
            ["settings.tcl:3", *(f"run.tcl:{n}" for n in (8, 18, 19, 20, 21, 22, 23))],
        ),
        ("hls_config.cfg", CONFIG, ["hls_config.cfg:14"]),
    ],
)
def test_a_project_is_carried_over_and_each_other_line_is_reported(name, text, left, saved):
    Path(name).write_bytes(saved(text).encode())
    imported = import_project(Path(name), Path("out"))
    study = load_study(imported.config)
    recipe, here = study.base, Path.cwd()
    assert [note.partition(": ")[0] for note in imported.notes] == left
    assert not Path("ran").exists()
    assert (recipe.top, recipe.part, recipe.clock_ns) == ("top", "xczu3eg-sbva484-1-e", 5)
    assert study.tools["vitis"].uncertainty_percent == 10
    bench = recipe.bench
    assert (bench.files, bench.data) == ((str(here / "bench.c"),), (str(here / "golden.dat"),))
    assert (bench.args, bench.cflags) == (("two words", "7"), ("-D", "BENCH"))
    program = recipe.read().program
    assert [(port.shape, port.interface.mode) for port in program.ports] == [
        ((8,), "m_axi"),
        ((), "s_axilite"),
    ]
    assert (program.control, program.body[0].directives.factor) == ("ap_ctrl_chain", 8)


def test_a_setting_with_two_values_is_refused():
    Path("p.cfg").write_text("clock=5\nclock=5\n[hls]\nClock=6")
    with pytest.raises(InputError, match="cfg:4: duplicate key `clock`, first given on line 1"):
        import_project(Path("p.cfg"), Path())


def test_nothing_is_overwritten():
    Path("p.cfg").write_text(CONFIG)
    Path("Snakefile").write_text("mine")
    config = import_project(Path("p.cfg"), Path()).config
    config.write_text("edited")
    with pytest.raises(InputError, match="overwrites nothing"):
        import_project(Path("p.cfg"), Path())
    assert (config.read_text(), Path("Snakefile").read_text()) == ("edited", "mine")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nadd_files lost.cpp", "run.tcl:2: there is no file `lost.cpp`"),
        ("add_files $::env(SOURCES)", "adds no C or C.. source.*\nrun.tcl:1: .* only running"),
        ("source run.tcl", "nests over 40 deep"),
        ("create_clock -period 2,5", "run.tcl:1: `2,5` is not a number"),
        ("add_files {src/top.c", "run.tcl:1: this { is never closed"),
    ],
)
def test_a_script_that_cannot_be_read_says_why(text, message):
    Path("run.tcl").write_text(text)
    with pytest.raises(InputError, match=message):
        import_project(Path("run.tcl"), Path("out"))
    assert not Path("out").exists()


def test_the_vendors_tool_gets_only_the_directives_of_a_whole_project():
    Path("run.tcl").write_text("set n 2\nopen_project p\nset_directive_unroll -factor\xa0$n f/l\nexit")
    assert as_tcl(Path("run.tcl")) == "set_directive_unroll -factor 2 f/l\n"
    Path("p.cfg").write_text("clock=5\nSyn.Directive.Array_Partition=f variable=a cyclic factor=2")
    assert as_tcl(Path("p.cfg")) == "set_directive_array_partition -type cyclic -factor 2 f a\n"
