"""Bad kernels get a message with the file, the line, the cause and a fix."""

import pytest

from hlsfuse.errors import InputError
from tests.frontends.mlir.reading import function, lowered

M = "memref<8xf32>"


def refusal(text, **options):
    with pytest.raises(InputError) as caught:
        lowered(text, **options)
    assert caught.value.fix
    return str(caught.value)


@pytest.mark.parametrize(
    "line, message",
    [
        ("%y = arith.addf %x, %valeu : f32", "%valeu is not defined\n  fix: did you mean %value?"),
        ("%y = arith.addf %x %x : f32", "syntax error in arith.addf: expected ':', found '%x'"),
        ("%y = arith.addf %x, %x : f64", "arith.addf uses %x as f64, but it is f32"),
        ("%y = arith.addi %x, %x : f32", "arith.addi is not for f32"),
        ("%y = arith.adf %x, %x : f32", "arith.adf is not supported\n  fix: did you mean arith.addf?"),
        ("%y = arith.extf %x : f32 to f16", "arith.extf cannot turn f32 into f16"),
        (
            "%y = arith.truncf %x downward : f32 to f16",
            "arith.truncf is supported only with rounding to nearest",
        ),
        ("%y = arith.constant 256 : i8", "256 is not a value of type i8"),
        (
            "%y = arith.constant dense<[1, 2]> : vector<3xi8>",
            "the constant does not have the shape of vector<3xi8>",
        ),
        ("%y = arith.constant 1.0 : f128", "the type f128 is not supported"),
        (
            "%y = math.fpowi %x, %n : f32, index",
            "an integer exponent that is not a constant is not supported",
        ),
        ("%x = arith.negf %x : f32", "%x is defined twice"),
        (f"%y = affine.load %a[0, 0] : {M}", f"affine.load needs 1 index for {M}"),
        (f"%y = affine.load %a[%n mod 0] : {M}", "`mod 0` has no value"),
        (f"%y = affine.load %a[0) : {M}", "syntax error: unexpected ')' while the '[' of line 2 is open"),
        ("%y = affine.apply affine_map<(i) -> (j)>(%n)", "syntax error in affine_map: expected a number or"),
        ("%y = affine.apply #map(%n)", "#map is not defined"),
        ("%t = memref.alloc(%n) : memref<?xf32>", "memref<?xf32> has a dynamic shape"),
        (
            "%t = memref.alloc() : memref<8xf32, strided<[0]>>",
            "the layout of memref<8xf32, strided<[0]>> is not",
        ),
        ("affine.for %i = 0 to 8 step 0 { }", "affine.for needs a positive step"),
        ("affine.for %i = 0 to 8 { return }", "func.return cannot stand here"),
        (
            "%r = affine.for %i = 0 to 8 iter_args(%s = %x) -> f32 { }",
            "affine.for gives (), but (f32) is declared",
        ),
        (f"linalg.select ins(%a : {M}) outs(%a : {M})", "linalg.select is not supported"),
        (f"linalg.softmax dimension(5) ins(%a : {M}) outs(%a : {M})", "linalg.softmax needs a dimension"),
        ('"odd.op"(%x) : (f32) -> ()', "odd.op is not supported"),
        ("hcl.pipeline (%n, 1)", "hcl.pipeline needs the handles of 1 loop"),
        ("hcl.clone (%n)", "hcl.clone is not supported"),
        ("hcl.compute_at (%n, %n, %n)", "hcl.compute_at needs the handles of two stages"),
        ("func.call @missing() : () -> ()", "there is no function @missing"),
        ('%h = hcl.create_op_handle "open', "syntax error: this string has no end"),
        ("%y = arith.negf " + "(" * 5000 + ")" * 5000, "brackets nest over 64 deep"),
    ],
    ids=lambda text: text[:40],
)
def test_a_bad_op_is_reported_at_its_line(line, message):
    assert refusal(function(f"%a: {M}, %x: f32, %value: f32, %n: index", line)).startswith(
        f"k.mlir:2: {message}"
    )


def test_an_unclosed_brace_is_reported_where_it_opens():
    assert refusal("\nfunc.func @f() {\n  return\n").startswith(
        "k.mlir:2: syntax error: this '{' is never closed"
    )


def test_a_file_with_too_many_values_is_refused_before_it_is_parsed():
    assert "over the limit of 500,000 mentions" in refusal("%x " * 500_001)


def test_a_dynamic_argument_is_refused():
    assert refusal(function("%a: memref<?xf32>", "")).startswith(
        "k.mlir:1: memref<?xf32> has a dynamic shape"
    )


def test_a_write_to_a_global_is_refused():
    body = f"%g = memref.get_global @state : {M}\naffine.store %x, %g[0] : {M}"
    text = f"memref.global @state : {M} = dense<0.0>\n" + function("%x: f32", body)
    assert refusal(text).startswith("k.mlir:4: affine.store writes to a global")


def calling(name, *callees):
    calls = "".join(f"call @{callee}() : () -> () " for callee in callees)
    return f"func.func @{name}() {{ {calls}return }}\n"


def test_recursion_is_refused_with_its_chain():
    text = calling("top", "f") + calling("f", "g") + calling("g", "f")
    assert refusal(text).startswith("k.mlir:3: recursion is not supported: @f -> @g -> @f")


def test_calls_that_nest_too_deeply_are_refused():
    text = "".join(calling(f"f{k}", f"f{k + 1}") for k in range(500)) + calling("f500")
    assert "is inside over 64 regions and calls" in refusal(text)


def test_the_top_is_the_only_function_that_nothing_calls():
    assert (
        lowered(calling("leaf") + calling("root", "leaf") + "func.func private @declared(f32)").name == "root"
    )
    text = calling("blur") + calling("sharpen")
    assert "several functions could be the kernel: @blur (line 1), @sharpen (line 2)" in refusal(text)
    assert refusal(text, top="sharpn").endswith("did you mean sharpen?")


def test_a_bad_parameter_is_refused():
    text = function("%rows: i8, %gain: f32", "")
    assert refusal(text, params={"row": 1}).endswith(
        "row is not a scalar argument\n  fix: did you mean rows?"
    )
    for value in (1.5, 128, float("nan")):
        assert refusal(text, params={"rows": value}).endswith("give a whole number from -128 to 127")
