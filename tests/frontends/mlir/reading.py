"""Reads kernels from text, and runs the same text in upstream MLIR as the judge."""

import re
from pathlib import Path

from hlsfuse.frontends.mlir import parse_kernel
from hlsfuse.ir.printer import print_program
from hlsfuse.ir.program import Role
from hlsfuse.ir.verifier import verify
from tests.backends.execution import mlir_tool, run_lowered, shell
from tests.interpreter import one_nan, random_inputs, run

KERNELS = sorted(Path(__file__).with_name("kernels").glob("*.mlir"))

_LOWERING = """--scf-forall-to-for --convert-vector-to-scf --expand-strided-metadata --affine-expand-index-ops
--lower-affine --convert-math-to-funcs --convert-scf-to-cf --arith-expand --convert-vector-to-llvm
--convert-math-to-llvm --convert-math-to-libm --convert-to-llvm --reconcile-unrealized-casts"""


def function(arguments, body, results=""):
    returned = "" if "return" in body else "\nreturn"
    return f"func.func @kernel({arguments}){f' -> ({results})' * bool(results)} {{\n{body}{returned}\n}}\n"


def lowered(text, **options):
    program = parse_kernel(text, "k.mlir", **options).program
    verify(program)
    return program


def body_of(text, **options):
    """The printed statements, without the buffers and the outer indent."""
    program = lowered(text, **options)
    return [line[2:] for line in print_program(program).splitlines()[1 + len(program.buffers) :]]


def assert_agrees_with_upstream(*cases):
    """A case is a kernel's text, with its inputs or their seed."""
    runs = []
    for text, inputs in cases:
        program = lowered(text)
        runs.append((text, program, inputs if isinstance(inputs, dict) else random_inputs(program, inputs)))
    for (text, program, inputs), theirs in zip(runs, run_upstream(*runs), strict=True):
        ours = run(program, inputs)
        for name in theirs:
            assert ours[name] == theirs[name], f"{name} is {ours[name]}, but {theirs[name]} upstream:\n{text}"


def run_upstream(*runs):
    """For each text, its program and its inputs, the final bits of each port of at most 64 bits.

    They share one module, as upstream's tools take longer to start than to run a kernel.
    """
    parts, calls = [], []
    for number, (text, program, inputs) in enumerate(runs):
        own = f"{text}\n{_caller(program, inputs)}"
        parts.append(re.sub(r"(@\w+|[#!][a-z]\w*+(?![.<]))", rf"\1_of_{number}", own))
        calls.append(f"func.call @start_of_{number}() : () -> ()")
    source = "\n".join([*parts, "func.func @start() {", *calls, "return }"])
    words = map(int, run_lowered(mlir_opt(source, *_LOWERING.split())).split())
    return [
        {port.name: [one_nan(next(words), port.type) for _ in range(port.size)] for port in program.ports}
        for _, program, _ in runs
    ]


def _caller(program, inputs):
    """`@start`, which calls the kernel and prints its ports."""
    tables, before, after, passed, returned = [], [], [], {}, {}
    for k, port in enumerate(program.ports):
        is_memref = port.declared.startswith("memref")
        element = port.declared.removeprefix("memref<").removesuffix(">").split("x", len(port.shape))[-1]
        memref, name = port.declared if is_memref else f"memref<{element}>", f"%p{k}"
        (returned if port.role is Role.RESULT else passed)[name] = port.declared
        if port.role is not Role.RESULT:
            items = [
                f"0x{bits:X}" if element != "index" else str(port.type.decode(bits))
                for bits in inputs[port.name]
            ]
            for extent in reversed(port.shape):
                items = [f"[{', '.join(items[at : at + extent])}]" for at in range(0, len(items), extent)]
            tables.append(f'memref.global "private" @input{k} : {memref} = dense<{items[0]}>')
            before.append(f"{name if is_memref else f'%box{k}'} = memref.get_global @input{k} : {memref}")
            before += [f"{name} = memref.load %box{k}[] : {memref}"] * (not is_memref)
        after += [f"affine.for %i{d} = 0 to {extent} {{" for d, extent in enumerate(port.shape)]
        if is_memref:
            indices = ", ".join(f"%i{d}" for d in range(len(port.shape)))
            after.append(f"%x{k} = affine.load {name}[{indices}] : {memref}")
        bits, cast = f"i{port.type.width}", "index_cast" if element == "index" else "bitcast"
        after.append(f"""%b{k} = arith.{cast} {f"%x{k}" if is_memref else name} : {element} to {bits}
            %w{k} = arith.index_castui %b{k} : {bits} to index
            vector.print %w{k} : index {"}" * len(port.shape)}""")
    call = f"func.call @{program.name}({', '.join(passed)})"
    call += f" : ({', '.join(passed.values())}) -> ({', '.join(returned.values())})"
    call = f"{', '.join(returned)} = " * bool(returned) + call
    return "\n".join([*tables, "func.func @start() {", *before, call, *after, "return }"])


def mlir_opt(text, *flags):
    return shell(mlir_tool("mlir-opt"), *flags, text=text)
