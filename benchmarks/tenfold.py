"""Time and memory at a usual size and at ten times that, for each quantity that has a limit.

    python -m benchmarks.tenfold [CASE ...]

Each is a whole command in an empty folder. benchmarks/sweeps.py does the same for a sweep's points.
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks.measuring import Cost, cost
from benchmarks.scaling import chain

CHECKOUT = Path(__file__).resolve().parents[1]
ONE_DESIGN = "variants: {fused: {fuse: auto}}\n"


def mlir_stages(count: int) -> dict[str, str]:
    return {"k.mlir": chain(count, taps=1)}


def c_stages(count: int) -> dict[str, str]:
    arrays = "".join(f"int b{n}[64][64];\n" for n in range(1, count))
    nest = "for (int y = 0; y < 64; y++) for (int x = 0; x < 64; x++)"
    stages = "".join(f"{nest} b{n + 1}[y][x] = (b{n}[y][x] >> 1) ^ {n};\n" for n in range(count))
    return {"k.c": f"void k(const int b0[64][64], int b{count}[64][64]) {{\n{arrays}{stages}}}\n"}


def python_stages(count: int) -> dict[str, str]:
    return {
        "k.py": f"""import hlsfuse.hcl as hcl
def stage(b, n):
    return hcl.compute(b.shape, lambda y, x: (b[y, x] >> 1) ^ n, f"b{{n + 1}}")
def k(b):
    for n in range({count}):
        b = stage(b, n)
    return b
s = hcl.create_schedule([hcl.placeholder((64, 64), "b0")], k)
"""
    }


def weights(count: int) -> dict[str, str]:
    table = ",".join(str(n * 37 % 251 - 125) for n in range(count))
    rows = count // 100
    return {
        "k.c": f"""static const signed char w[{count}] = {{{table}}};
void k(const signed char in[100], int out[{rows}]) {{
    for (int o = 0; o < {rows}; o++) {{
        int sum = 0;
        for (int i = 0; i < 100; i++) sum += w[100 * o + i] * in[i];
        out[o] = sum;
    }}
}}
"""
    }


def nesting(depth: int) -> dict[str, str]:
    loops = "".join(f"for (int i{n} = 0; i{n} < 2; i{n}++)\n" for n in range(depth - 1))
    body = "for (int x = 0; x < 8; x++) t[x] = a[x] ^ i0;\nfor (int x = 0; x < 8; x++) a[x] = t[x] + 1;"
    return {"k.c": f"void k(int a[8]) {{\n{loops}{{\nint t[8];\n{body}\n}}\n}}\n"}


def unrolled(copies: int) -> dict[str, str]:
    steps = [f"partition: {{buffer: {name}, kind: cyclic, factor: {copies}}}" for name in "ac"]
    steps.append(f"unroll: {{loop: c.i, factor: {copies}}}")
    size = 8 * copies
    return {
        "k.yaml": "kernel: k.c\nflow: estimate\nvariants:\n  wide:\n    schedule:\n"
        + "".join(f"      - {step}\n" for step in steps),
        "k.c": f"void k(const short a[{size}], short c[{size}]) {{\n"
        f"for (int i = 0; i < {size}; i++) c[i] = (a[i] >> 2) + a[i];\n}}\n",
    }


def pixels(rows: int) -> dict[str, str]:
    kernel = CHECKOUT / "configs/kernels/sobel.c"
    return {"k.yaml": f"kernel: {kernel}\ndefines: {{HEIGHT: {rows}, WIDTH: 1920}}\n{ONE_DESIGN}"}


class Case(NamedTuple):
    what: str
    usual: int
    files: Callable[[int], dict[str, str]]  # the first is the command's argument
    command: str


CASES = {
    "mlir": Case("Stages in MLIR", 20, mlir_stages, "opt"),
    "c": Case("Stages in C", 20, c_stages, "opt"),
    "python": Case("Stages in Python", 20, python_stages, "opt"),
    "weights": Case("Weights in a C table", 50_000, weights, "opt"),
    "nesting": Case("Depth of loops", 3, nesting, "opt"),
    "unrolled": Case("Unrolled copies and banks, estimated", 128, unrolled, "run"),
    "cycles": Case("Rows of 1,920 pixels, simulated and synthesised", 1080, pixels, "run"),
}


def measure(case: Case, size: int) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        files = case.files(size)
        for name, text in files.items():
            Path(folder, name).write_text(text)
        return cost(Path(folder), "hlsfuse", case.command, next(iter(files)))


def main(names: list[str]) -> None:
    print("| What | Command | Usual | CPU s | MB | Ten times | CPU s | MB |\n|---|---|" + "--:|" * 6)
    for case in map(CASES.__getitem__, names or CASES):
        cells = [case.what, f"`{case.command}`"]
        for size in (case.usual, 10 * case.usual):
            found = measure(case, size)
            cells += [f"{size:,}", f"{found.cpu_seconds:.1f}", f"{found.megabytes:,.0f}"]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    if set(sys.argv[1:]) - CASES.keys():
        sys.exit(f"the cases are {', '.join(CASES)}")
    main(sys.argv[1:])
