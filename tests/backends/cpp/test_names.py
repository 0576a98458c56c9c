"""Any text of the user's gives valid code."""

import re
from dataclasses import replace

import pytest

from hlsfuse.backends.cpp import signature
from hlsfuse.backends.cpp.reserved import FOR_VARIABLES
from hlsfuse.backends.names import Names, comment
from hlsfuse.errors import Position
from hlsfuse.ir.affine import Affine
from hlsfuse.ir.program import Const, Role
from hlsfuse.ir.steps import Design
from hlsfuse.ir.types import F32, IntType
from tests import interpreter
from tests.backends.execution import flags, run_bench, run_c, run_mlir, shell
from tests.backends.programs import array, at, local, loop, op, program, put, unchanged

AWKWARD = """int expf y0 NAN half printf hls errno EOF int32_t max_f32 kernel reference style expected actual
flat call 0 %3 a.b a_b __x größe 图 M_PI INT32_MIN signbit hlsfuse linux"""


def test_legal_names_are_kept_and_the_rest_give_way():
    names = Names({"int"}).assign(["a.b", "int", "a_b", "int_1", "7", "", "__x__y", "größe", "a_b"])
    assert list(names.values()) == ["a_b_1", "int_2", "a_b", "int_1", "v7", "v", "x_y", "groe"]


def test_a_name_is_handed_out_once():
    names = Names()
    assert [names.fresh("loop") for _ in range(3)] == ["loop", "loop_1", "loop_2"]


def test_a_reserved_prefix_is_escaped():
    assert Names(FOR_VARIABLES).fresh("ap_clk") == "v_ap_clk"


def test_usual_names_are_not_taken_for_macros():
    usual = "A B IMG EDGE ENERGY N M TIME x y0 index time in out sum_f32 stream min max M1 MAX".split()  # noqa: SIM905
    assert [name for name in usual if name in FOR_VARIABLES] == []


@pytest.mark.parametrize("text", ["a\n#error", "a */ b", "a \\", "a ??/", "a\r#error", "/*/", "*\\\n/"])
def test_a_comment_stays_a_comment(text):
    source = f"// {comment(text)}\nfirst /* {comment(text)} */ second"
    assert shell("cc", "-E", "-P", "-trigraphs", "-Wall", "-Werror", "-", text=source).split() == [
        "first",
        "second",
    ]


def test_every_macro_of_the_included_headers_is_reserved():
    headers = "".join(
        f"#include <{name}.h>\n" for name in ("ap_int", "math", "stdint", "stdio", "stdlib", "string")
    )
    options = flags(program([array("a", IntType(12), 1)]))
    macros = re.findall(
        r"#define ([A-Za-z]\w*)\s", shell("c++", *options, "-dM", "-E", "-xc++", "-", text=headers)
    )
    assert len(macros) > 300
    assert [name for name in macros if Names(FOR_VARIABLES).fresh(name) == name] == []


def awkward_kernel(name):
    buffers = [array(text, F32, 2) for text in AWKWARD.split()]
    between, table = local("float", F32), array("static", F32, 2, role=Role.CONSTANT, contents=(0, 1 << 30))
    k = Affine.of("for")
    body = [put(at(between), op("max", op("floor", at(buffers[0], k)), at(table, k)))]
    body += [put(at(buffer, k), op("add", at(buffer, k), at(between))) for buffer in buffers]
    kernel = program([*buffers, between, table], loop("for", 0, 2, *body, label="while; //"), name=name)
    return replace(kernel, position=Position("odd */ \\\n#error.mlir"))


@pytest.mark.parametrize("name", ["main", "exp", "y0", "run", "two words"])
def test_awkward_names_give_a_bench_that_passes(name, tmp_path):
    kernel = awkward_kernel(name)
    assert run_bench(Design(kernel, kernel, ("one\n#error \\",)), tmp_path, options=[]).returncode == 0


@pytest.mark.parametrize("run", [run_c, run_mlir])
def test_awkward_names_give_the_same_values(run, tmp_path):
    kernel = awkward_kernel("two words")
    inputs = interpreter.random_inputs(kernel)
    assert run(unchanged(kernel), inputs, tmp_path) == interpreter.run(kernel, inputs)


def test_the_signature_follows_the_ports():
    ports = [array("in", F32, 3, 4), array("int", IntType(12), role=Role.VALUE)]
    ports += [array("sum", F32, role=Role.RESULT)]
    kernel = program(ports, put(at(ports[2]), Const(0, F32)), name="main")
    assert signature(kernel).prototype == "void main_1(const float in[3][4], ap_int<12> int_1, float *sum)"
