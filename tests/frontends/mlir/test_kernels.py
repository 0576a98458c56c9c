"""Whole kernels against upstream MLIR: written ones, in each form that it prints, and random ones."""

import random

import pytest

from tests.frontends.mlir.reading import KERNELS, assert_agrees_with_upstream, function, lowered, mlir_opt
from tests.interpreter import random_inputs, run

MEMREF = "memref<4xi32>"


def test_each_kernel_gives_the_values_that_upstream_does():
    assert_agrees_with_upstream(*((path.read_text(), seed) for path in KERNELS for seed in (0, 1)))


@pytest.mark.parametrize("path", KERNELS, ids=lambda path: path.stem)
@pytest.mark.parametrize(
    "flags",
    [
        "--mlir-print-op-generic --mlir-print-debuginfo",
        "--mlir-print-debuginfo --mlir-print-local-scope --mlir-print-elementsattrs-with-hex-if-larger=1",
        "--lower-affine --canonicalize",
    ],
)
def test_every_printed_form_gives_the_same_values(path, flags):
    written, printed = lowered(path.read_text()), lowered(mlir_opt(path.read_text(), *flags.split()))
    inputs = random_inputs(written, 2)
    renamed = {port.name: values for port, values in zip(printed.ports, inputs.values(), strict=False)}
    assert list(run(printed, renamed).values()) == list(run(written, inputs).values())


def parallel_reductions(*kinds):
    type = "f32" if "mulf" in kinds else "i16"
    types, names = ", ".join([type] * len(kinds)), ", ".join(f'"{kind}"' for kind in kinds)
    body = f"""%r:{len(kinds)} = affine.parallel (%i) = (0) to (3) reduce ({names}) -> ({types}) {{
          %x = affine.load %a[%i] : memref<3x{type}>
          affine.yield {", ".join(["%x"] * len(kinds))} : {types}
        }}
        return {", ".join(f"%r#{k}" for k in range(len(kinds)))} : {types}"""
    return function(f"%a: memref<3x{type}>", body, types), 0


def test_parallel_reductions_agree_with_upstream():
    assert_agrees_with_upstream(
        parallel_reductions("muli", "andi", "ori"), parallel_reductions("mulf", "maximumf")
    )


class RandomKernel:
    """Loads, stores, carried values and branches, mixed so that a wrong move or merge changes a value."""

    def __init__(self, seed):
        self.random, self.count = random.Random(seed), 0
        start = [f"%c{k} = arith.constant {k} : index" for k in range(5)] + ["%k3 = arith.constant 3 : i32"]
        body = self.block(["%x", "%k3"], ["%c0", "%c1"], 3, 2, "return")
        self.text = function(f"%A: {MEMREF}, %B: {MEMREF}, %x: i32", "\n".join([*start, body]), "i32, i32")

    def fresh(self):
        self.count += 1
        return f"%v{self.count}"

    def pick(self, values):
        return self.random.choice(values[-3:] if self.random.random() < 0.7 else values)

    def block(self, values, indices, depth, count, terminator="scf.yield"):
        values, indices = list(values), list(indices)
        lines = [self.statement(values, indices, depth) for _ in range(self.random.randint(0, 2 + 2 * depth))]
        given = ", ".join(self.pick(values) for _ in range(count))
        return "\n".join([*lines, terminator + f" {given} : {', '.join(['i32'] * count)}" * bool(count)])

    def statement(self, values, indices, depth):
        new, other, a, b = self.fresh(), self.fresh(), self.pick(values), self.pick(values)
        element = f"{self.random.choice(['%A', '%B'])}[{self.pick(indices)}] : {MEMREF}"
        kind = self.random.choice(
            ["load", "store", "op", "op", "index", "select"] + ["for", "if"] * 2 * bool(depth)
        )
        if kind == "store":
            return f"memref.store {a}, {element}"
        if kind == "index":
            indices.append(new)
            return f"{other} = arith.andi {a}, %k3 : i32\n{new} = arith.index_cast {other} : i32 to index"
        on_indices = f"{self.pick(indices)}, {self.pick(indices)} : index"
        test = f"{other} = arith.cmpi slt, {self.random.choice([f'{a}, {b} : i32', on_indices])}\n"
        if kind in ("for", "if"):
            return self.nested(kind == "for", test, other, values, indices, depth - 1)
        values.append(new)
        if kind == "select":
            return f"{test}{new} = arith.select {other}, {b}, {self.pick(values[:-1])} : i32"
        op = self.random.choice(["addi", "subi", "muli", "maxui"])
        return f"{new} = memref.load {element}" if kind == "load" else f"{new} = arith.{op} {a}, {b} : i32"

    def nested(self, is_loop, test, condition, values, indices, depth):
        count = self.random.randint(0, 3)
        results, carried = ([self.fresh() for _ in range(count)] for _ in range(2))
        types = f"-> ({', '.join(['i32'] * count)})" * bool(count)
        text = f"{', '.join(results)} = " * bool(count)
        if is_loop:
            variable, end = self.fresh(), self.pick([*indices, "%c3"])
            starts = f"iter_args({', '.join(f'{name} = {self.pick(values)}' for name in carried)})" * bool(
                count
            )
            body = self.block(values + carried, [*indices, variable], depth, count)
            text += f"scf.for {variable} = %c0 to {end} step %c1 {starts} {types} {{\n{body}\n}}"
        else:
            then, otherwise = (self.block(values, indices, depth, count) for _ in range(2))
            text = f"{test}{text}scf.if {condition} {types} {{\n{then}\n}} else {{\n{otherwise}\n}}"
        values += results
        return text


def test_random_control_flow_agrees_with_upstream():
    assert_agrees_with_upstream(*((RandomKernel(seed).text, seed) for seed in range(25)))
