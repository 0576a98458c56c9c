"""linalg and tensors against upstream MLIR, and the buffers and stages that they become."""

import re
import struct
from pathlib import Path

import numpy as np
import pytest

from hlsfuse.frontends.mlir import parse_kernel
from hlsfuse.frontends.mlir.named import ELEMENTWISE, REDUCTIONS
from hlsfuse.ir.program import Role
from hlsfuse.ir.types import F32
from hlsfuse.schedule.stages import stage_loops
from tests.frontends.mlir.reading import function, lowered, mlir_opt, run_upstream
from tests.frontends.mlir.test_messages import refusal
from tests.interpreter import random_inputs, run

KERNELS = sorted(Path(__file__).with_name("linalg").glob("*.mlir"))
T = "tensor<4x4xf32>"
ZERO = f"""%zero = arith.constant 0.0 : f32
    %0 = tensor.empty() : {T}
    %1 = linalg.fill ins(%zero : f32) outs(%0 : {T}) -> {T}"""


def matmul(result, a, b, out):
    return f"\n{result} = linalg.matmul ins({a}, {b} : {T}, {T}) outs({out} : {T}) -> {T}"


def assert_agrees_with_upstream(text, *printings):
    """As it is written, and as upstream prints it with each of these flags."""
    options = "bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map"
    guarded = re.sub(r"%\w+: tensor<\w*>", r"\g<0> {bufferization.writable = false}", text)
    loops = mlir_opt(guarded, f"--one-shot-bufferize={options}", "--convert-linalg-to-loops")
    loops = loops.replace("module {", "", 1).rstrip().removesuffix("}")
    program = lowered(text)
    inputs = random_inputs(program, 2)
    (theirs,) = run_upstream((loops, program, inputs))
    assert run(program, inputs) == theirs
    for flag in printings:
        printed = lowered(mlir_opt(text, flag))
        renamed = {port.name: values for port, values in zip(printed.ports, inputs.values(), strict=False)}
        assert list(run(printed, renamed).values()) == list(theirs.values())


def arrays(program):
    return [buffer.name for buffer in program.buffers if buffer.role is not Role.ARGUMENT and buffer.shape]


@pytest.mark.parametrize("path", KERNELS, ids=lambda path: path.stem)
def test_a_kernel_gives_the_values_that_upstream_does_in_each_printed_form(path):
    assert_agrees_with_upstream(path.read_text(), "--mlir-print-debuginfo", "--mlir-print-op-generic")


def named_op(name, number):
    """Its arguments, its line and its result's type. Upstream rejects shapes that a wrong row would give."""
    indices, _ = REDUCTIONS[name]
    element = "i16" if ",," in indices or "unsigned" in name else "f32"
    windows = re.findall("[A-Z]", indices)
    is_strided = windows and not re.fullmatch(r"conv_\dd", name)
    strides, dilations = ([2, 1, 1], [1, 2, 1]) if is_strided else ([1] * 3, [1] * 3)
    extent = dict.fromkeys(indices, 2) | {"k": 3, "w": 3}
    moved = {
        w.lower(): (extent[w.lower()] - 1) * s + d + 1
        for w, s, d in zip(windows, strides, dilations, strict=False)
    }
    types = [
        f"tensor<{''.join(f'{(extent if k else extent | moved)[x]}x' for x in letters)}{element}>"
        for k, letters in enumerate(re.split(",|->", indices))
    ]
    types[2:-1] = ["i32"] * (len(types) - 3)
    names = [f"%x{number}_{k}" for k in range(len(types))]
    count = len(windows)
    steps = (
        f"{key} = dense<{given[:count]}> : tensor<{count}xi64>"
        for key, given in (("strides", strides), ("dilations", dilations))
    )
    line = f"""%r{number} = linalg.{name} {"{" + ", ".join(steps) + "}" if is_strided else ""}
        ins({", ".join(names[:-1])} : {", ".join(types[:-1])})
        outs({names[-1]} : {types[-1]}) -> {types[-1]}"""
    return ", ".join(f"{name}: {type}" for name, type in zip(names, types, strict=True)), line, types[-1]


def kernel_of(ops):
    arguments, lines, types = zip(*ops, strict=True)
    returned = f"return {', '.join(f'%r{k}' for k in range(len(ops)))} : {', '.join(types)}"
    return function(", ".join(arguments), "\n".join([*lines, returned]), ", ".join(types))


@pytest.mark.parametrize("family", ["conv", "depthwise", "pooling", "(?!conv|depthwise|pooling)"])
def test_each_named_reduction_gives_the_bits_that_upstream_does(family):
    names = [name for name in REDUCTIONS if re.match(family, name) and "transpose" not in name]
    assert_agrees_with_upstream(kernel_of([named_op(name, k) for k, name in enumerate(names)]))


@pytest.mark.parametrize("side, maps", [("a", ("k, i", "k, j")), ("b", ("i, k", "j, k"))])
def test_a_transposed_matmul_of_earlier_versions_equals_the_one_with_maps(side, maps):
    written = ", ".join(f"affine_map<(i, j, k) -> ({indices})>" for indices in (*maps, "i, j"))
    text = function(f"%a: {T}, %b: {T}", matmul("%r", "%a", "%b", "%a") + f"\nreturn %r : {T}", T)
    earlier = lowered(text.replace("matmul", f"matmul_transpose_{side}"))
    current = lowered(text.replace("matmul", f"matmul indexing_maps = [{written}]"))
    inputs = random_inputs(current)
    assert run(earlier, inputs) == run(current, inputs) != run(lowered(text), inputs)


def test_each_exact_elementwise_op_gives_the_bits_that_upstream_does():
    ops = []
    for name in sorted(
        ELEMENTWISE.keys() - {"exp", "log", "rsqrt", "tanh", "erf", "powf", "max_unsigned", "min_unsigned"}
    ):
        for scalar, type in zip(ELEMENTWISE[name], ("tensor<5xf32>", "tensor<5xi32>"), strict=True):
            k, count = len(ops), 2 if scalar.startswith("arith") and name != "negf" else 1
            inputs = f"{', '.join([f'%a{k}', f'%b{k}'][:count])} : {', '.join([type] * count)}"
            line = f"%r{k} = linalg.{name} ins({inputs}) outs(%a{k} : {type}) -> {type}"
            ops += [(f"%a{k}: {type}, %b{k}: {type}", line, type)] * bool(scalar)
    assert_agrees_with_upstream(kernel_of(ops))


def test_a_shared_fill_and_a_transpose_take_no_buffer_and_no_stage():
    body = ZERO + f"\n%2 = linalg.transpose ins(%a : {T}) outs(%0 : {T}) permutation = [1, 0]"
    body += matmul("%gram", "%a", "%2", "%1") + matmul("%3", "%gram", "%a", "%1") + f"\nreturn %3 : {T}"
    program = lowered(function(f"%a: {T}", body, T))
    assert arrays(program) == ["result", "gram"]
    assert {stage: "".join(x.variable for x in loops) for stage, loops in stage_loops(program).items()} == {
        "gram": "ijk",
        "matmul": "ijk",
    }


@pytest.mark.parametrize("last, count", [("%a", 1), ("%2", 2)])
def test_an_output_is_updated_in_place_only_at_its_last_use(last, count):
    body = ZERO + matmul("%2", "%a", "%a", "%1") + matmul("%3", "%a", "%a", "%2")
    body += matmul("%4", last, "%a", "%3") + f"\nreturn %4 : {T}"
    assert len(arrays(lowered(function(f"%a: {T}", body, T)))) == count


def test_what_nothing_uses_leaves_no_stage_and_no_port():
    body = ZERO + matmul("%2", "%a", "%a", "%1") + matmul("%3", "%2", "%a", "%1")
    program = lowered(
        function(f"%a: {T}", body + matmul("%kept", "%a", "%a", "%1") + f"\nreturn %kept : {T}", T)
    )
    assert arrays(program) == list(stage_loops(program)) == ["kept"]


WEIGHTS = [0.1, -2.5, 1e-40, 3e38]
BLOB = struct.pack("<4f", *WEIGHTS).hex()
RESOURCES = f"""{{-#
  dialect_resources: {{ builtin: {{ w_4_torch.float32: "0x04000000{BLOB}" }} }}
#-}}"""


def returning(constant):
    return function(
        "", f"%w = arith.constant {constant} : tensor<4xf32>\nreturn %w : tensor<4xf32>", "tensor<4xf32>"
    )


@pytest.mark.parametrize(
    "constant",
    [f'dense<"0x{BLOB}">', "dense<[0.1, -2.5, 1.0e-40, 3.0e+38]>", "dense_resource<w_4_torch.float32>"],
)
def test_weights_are_read_in_each_spelling(constant):
    assert run(lowered(returning(constant) + RESOURCES), {}) == {"result": [F32.encode(w) for w in WEIGHTS]}


def test_weights_that_were_left_out_are_refused():
    assert refusal(returning("dense_resource<__elided__>")).startswith("k.mlir:2: the file has no data for")


def test_an_assertion_on_data_is_reported_as_assumed():
    (note,) = parse_kernel(function("%ok: i1", 'cf.assert %ok, "index in range"'), "k.mlir").notes
    assert note.subjects == ("index in range",) and "k.mlir:2 is taken to hold" in note.reason


@pytest.mark.parametrize(
    "line, message",
    [
        (
            f"%r = linalg.matvec ins(%a, %v : {T}, tensor<3xf32>) outs(%v : tensor<3xf32>)",
            "3 elements of %v along a loop of 4",
        ),
        (f"%r = linalg.matmul ins(%a, %v : {T}, tensor<3xf32>) outs(%a : {T})", "needs %v to have rank 2"),
        (f"%r = linalg.matmul ins(%a : {T}) outs(%a : {T})", "needs 2 inputs and one output"),
        (f"linalg.copy ins(%a : {T}) outs(%m : memref<4x4xf32>)", "needs tensors or memrefs, and not both"),
        (f"memref.copy %m, %a : memref<4x4xf32> to {T}", "needs a memref"),
        ("%r = tensor.empty(%n) : tensor<?xf32>", "has a dynamic shape"),
        ("%r = linalg.index 0 : index", "needs a loop of that number"),
        ('%no = arith.constant false cf.assert %no, "training"', "always fails: training"),
    ],
)
def test_a_bad_op_is_reported_at_its_line(line, message):
    text = function(f"%a: {T}, %v: tensor<3xf32>, %m: memref<4x4xf32>, %n: index", line)
    assert re.match(f"k.mlir:2: .*{message}", refusal(text))


@pytest.mark.parametrize(
    ("kind", "shape", "axis"), [("tensor", (2, 3, 4), 1), ("tensor", (5,), 0), ("memref", (3, 4), 1)]
)
def test_softmax_agrees_with_numpy(kind, shape, axis):
    type = f"{kind}<{'x'.join(map(str, shape))}xf32>"
    op = f"linalg.softmax dimension({axis}) ins(%a : {type}) outs(%a : {type})"
    rest = (
        f"-> {type} {{\n%0 = {op} -> {type}\nreturn %0 : {type}" if kind == "tensor" else f"{{\n{op}\nreturn"
    )
    program = lowered(f"func.func @f(%a: {type}) {rest}\n}}")
    scores = np.random.default_rng(0).normal(200, 2, shape).astype(np.float32)
    inputs = random_inputs(program, 0) | {"a": [F32.encode(float(x)) for x in scores.flat]}
    found = [F32.decode(bits) for bits in run(program, inputs)[program.ports[-1].name]]
    raised = np.exp(scores.astype(float))
    assert found == pytest.approx((raised / raised.sum(axis, keepdims=True)).ravel(), rel=1e-5)
