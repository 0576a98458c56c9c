"""Every op and predicate, on each pair of edge values, against upstream MLIR."""

import itertools
import math

import pytest

from hlsfuse.frontends.mlir.scalars import CASTS, FLOAT_PREDICATES, INTEGER_PREDICATES, SCALARS
from hlsfuse.frontends.mlir.types import parse_type
from hlsfuse.ir.operations import LIBRARY
from tests.frontends.mlir.reading import assert_agrees_with_upstream, body_of, function, lowered, run_upstream
from tests.interpreter import run

FLOATS = [0.0, -0.0, 0.5, -1.5, 2.5, 3.0, 0.1, 1e-40, -7e30, math.inf, -math.inf, math.nan]


def integers(type):
    width = parse_type(type).scalar.width
    return sorted({k % 2**width for k in (0, 1, 2, 5, 7, -1, -2, -7, 2 ** (width - 1), 2 ** (width - 1) - 1)})


def grid(type, pairs, lines):
    """Each line is `(op, result type)`, on %a and %b. Gives the kernel and its inputs."""
    size, scalar = len(pairs), parse_type(type).scalar
    arguments = [f"%A: memref<{size}x{type}>", f"%B: memref<{size}x{type}>"]
    body = [f"affine.for %i = 0 to {size} {{"]
    body += [f"%{name.lower()} = affine.load %{name}[%i] : memref<{size}x{type}>" for name in "AB"]
    inputs = {name: [scalar.encode(pair[k]) for pair in pairs] for k, name in enumerate("AB")}
    for k, (op, *results) in enumerate(lines):
        body.append(f"%r{k}:{len(results)} = {op}")
        for n, result in enumerate(results):
            name = f"{op.split(':')[0].translate(str.maketrans(' ', '_', '%,[]'))}{k}_{n}"
            arguments.append(f"%{name}: memref<{size}x{result}>")
            body.append(f"affine.store %r{k}#{n}, %{name}[%i] : memref<{size}x{result}>")
            inputs[name] = [0] * size
    return function(", ".join(arguments), "\n".join([*body, "}"])), inputs


def binary(type, names):
    return [(f"arith.{name} %a, %b : {type}", type) for name in names.split()]


def integer_ops(type):
    lines = binary(type, "addi subi muli andi ori xori minsi minui maxsi maxui")
    lines += [(f"arith.cmpi {predicate}, %a, %b : {type}", "i1") for predicate in INTEGER_PREDICATES]
    lines += [(f"math.{name} %a : {type}", type) for name in ("absi", "ctlz", "cttz", "ctpop")]
    lines += [(f"arith.mul{sign}i_extended %a, %b : {type}", type, type) for sign in "su"]
    lines += [(f"arith.addui_extended %a, %b : {type}, i1", type, "i1")]
    lines += [(f"arith.index_cast{ui} %a : {type} to index", "index") for ui in ("", "ui")]
    lines += [(f"arith.{sign}itofp %a : {type} to {real}", real) for sign in "su" for real in ("f32", "f64")]
    if type != "i64":
        lines += [(f"arith.ext{sign}i %a : {type} to i40", "i40") for sign in "su"]
    if type != "i1":
        lines += [(f"arith.trunci %a : {type} to {narrow}", narrow) for narrow in ("i1", "i3")]
    return grid(type, list(itertools.product(integers(type), repeat=2)), lines)


def test_integer_ops_agree_with_upstream():
    assert_agrees_with_upstream(*map(integer_ops, ("i1", "i5", "i8", "i32", "i64")))


def divisions_and_shifts(type):
    scalar = parse_type(type).scalar
    pairs = itertools.product(map(scalar.decode, integers(type)), repeat=2)
    defined = [(a, b) for a, b in pairs if b and (a, b) != (scalar.lowest, -1)]
    divisions = binary(type, "divsi divui remsi remui ceildivsi ceildivui floordivsi")
    yield grid(type, defined, divisions)
    shifts = list(itertools.product(integers(type), (0, 1, scalar.width - 1)))
    yield grid(type, shifts, binary(type, "shli shrsi shrui"))


def test_divisions_and_shifts_agree_with_upstream():
    assert_agrees_with_upstream(*itertools.chain(*map(divisions_and_shifts, ("i5", "i32", "i64", "index"))))


def float_ops(type):
    bits, other = (
        f"i{type[1:]}",
        {"f32": "arith.extf %a : f32 to f64", "f64": "arith.truncf %a : f64 to f32"}[type],
    )
    lines = binary(type, "addf subf mulf divf remf")
    lines += [(f"arith.cmpf {predicate}, %a, %b : {type}", "i1") for predicate in FLOAT_PREDICATES]
    unary = ("absf", "sqrt", "floor", "ceil", "trunc", "round", "roundeven")
    lines += [(f"math.{name} %a : {type}", type) for name in unary]
    lines += [(f"math.is{name} %a : {type}", "i1") for name in ("nan", "finite")]
    lines += [(f"math.fma %a, %b, %a : {type}", type), (f"math.copysign %a, %b : {type}", type)]
    lines += [
        (f"arith.negf %a : {type}", type),
        (other, other[-3:]),
        (f"arith.bitcast %a : {type} to {bits}", bits),
    ]
    yield grid(type, list(itertools.product(FLOATS, repeat=2)), lines)
    # Upstream's expansion of these does not order the two zeros.
    pairs = list(itertools.product(FLOATS[1:], repeat=2))
    yield grid(type, pairs, binary(type, "maximumf minimumf maxnumf minnumf"))


def test_float_ops_agree_with_upstream():
    assert_agrees_with_upstream(*float_ops("f32"), *float_ops("f64"))


def test_floats_in_range_convert_to_integers_as_upstream_does():
    signed = [(f"arith.fptosi %a : f32 to {type}", type) for type in ("i9", "i64")]
    unsigned = [(f"arith.fptoui %b : f32 to {type}", type) for type in ("i8", "i32")]
    assert_agrees_with_upstream(grid("f32", [(-255.9, 255.9), (-0.9, 0.9), (3.5, 128.0)], signed + unsigned))


def test_library_functions_agree_with_upstream_to_rounding():
    names = [{"pow": "powf %a, %b", "atan2": "atan2 %a, %b"}.get(name, f"{name} %a") for name in LIBRARY]
    pairs = [(value, -1.5) for value in (0.3, 1.0, 2.5, 0.0, -1.0, -3.0, 900.0, math.inf, math.nan)]
    text, inputs = grid("f64", pairs, [(f"math.{name} : f64", "f64") for name in names])
    program = lowered(text)
    ours, (theirs,) = run(program, inputs), run_upstream((text, program, inputs))
    for port in program.ports:
        expected = pytest.approx(
            [port.type.decode(bits) for bits in theirs[port.name]], nan_ok=True, rel=1e-14
        )
        assert [port.type.decode(bits) for bits in ours[port.name]] == expected, port.name


def test_float_classes_clamps_and_sincos():
    lines = [("math.isinf %a : f32", "i1"), ("math.isnormal %a : f32", "i1")]
    lines += [("math.clampf %b to [%a, %a] : f32", "f32"), ("math.sincos %b : f32", "f32", "f32")]
    text, inputs = grid("f32", [(-math.inf, 0), (1e-40, 0), (2.0**-126, 0), (math.nan, 0)], lines)
    *_, is_infinite, is_normal, clamped, sine, cosine = run(lowered(text), inputs).values()
    assert (is_infinite, is_normal, clamped) == ([1, 0, 0, 0], [0, 0, 1, 0], inputs["A"])
    assert (sine, cosine) == ([0] * 4, [0x3F800000] * 4)


def constant_powers(exponent):
    body = f"""%n = arith.constant {exponent} : i32
        %p = math.ipowi %k, %n : i32
        %q = math.fpowi %x, %n : f32, i32
        return %p, %q : i32, f32"""
    for k in (-1, 3):
        yield function("%k: i32, %x: f32", body, "i32, f32"), {"k": [k % 2**32], "x": [0x3FA66666]}


def test_constant_powers_agree_with_upstream():
    assert_agrees_with_upstream(*itertools.chain(*map(constant_powers, (-3, -2, 0, 1, 6))))


def on_loop_variables(type):
    ops = "addi subi muli andi ori minsi maxui shli shrsi shrui "
    ops += "divsi divui remsi remui ceildivsi ceildivui floordivsi"
    lines = binary(type, ops) + [(f"arith.cmpi {p}, %a, %b : {type}", "i1") for p in INTEGER_PREDICATES]
    text, inputs = grid(type, [(0, 0)] * 12, lines)
    for start in (-5, 0):
        moved = f"affine.apply affine_map<(i) -> (i + {start})>(%i)"
        value = (
            f"%a = {moved}"
            if type == "index"
            else f"%m = {moved}\n%a = arith.index_cast %m : index to {type}"
        )
        raised = text.replace(f"%a = affine.load %A[%i] : memref<12x{type}>", value)
        raised = raised.replace(f"affine.load %B[%i] : memref<12x{type}>", f"arith.constant 3 : {type}")
        yield raised, inputs


def test_arithmetic_on_loop_variables_keeps_its_value_when_raised():
    """In i4 most of it wraps, and must stay data."""
    assert_agrees_with_upstream(*itertools.chain(*map(on_loop_variables, ("index", "i32", "i4"))))


def test_a_chain_of_unsigned_ops_is_converted_once():
    body = """%q = arith.divui %a, %b : i32
        %k = arith.constant 3 : i32
        %s = arith.addi %q, %k : i32
        %r = arith.shrui %s, %k : i32
        return %r : i32"""
    assert body_of(function("%a: i32, %b: i32", body, "i32")) == [
        "result = i32(((u32(a) / u32(b)) + 3) >> 3)"
    ]


def test_the_manual_lists_every_scalar_op(pytestconfig):
    manual = (pytestconfig.rootpath / "docs/mlir.md").read_text()
    assert [op for op in [*SCALARS, *CASTS] if f"`{op.split('.')[1]}`" not in manual] == []
