"""Optimises seven f32 kernels for the U280 at 3.33 ns, with operators as deep and as large as Vitis's.

    python -m benchmarks.optimiser [--dsp N ...] [--sizes published|other|prime] [--predict] [KERNEL ...]

Designs of up to 220 DSPs are simulated in the open flow, which also checks their values; larger ones, and all
with --predict, are counted by the scheduler. LUT, FF, DSP and BRAM are the scheduler's estimates. The figures
of Stream-HLS and Allo are published Vitis co-simulations.
"""

import argparse
import resource
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from benchmarks.measuring import simulated
from hlsfuse.compiler import compile_kernel
from hlsfuse.frontends import COptions, read_kernel
from hlsfuse.hardware.parts import Target, find_part
from hlsfuse.hardware.predict import predict
from hlsfuse.ir.steps import Budget, Search

TARGET = Target(find_part("xcu280-fsvh2892-2L-e"), 3.33, "vitis")
MULTIPLIER_DSP, ADDER_DSP = 3, 2
MOST_SIMULATED_DSP = 220
ALLO_DSP, ALLO_GEMM = 175, 238_622


@dataclass(frozen=True)
class Case:
    sizes: tuple[int, ...]
    multiply_adds: Callable[..., int]
    stream_hls: dict[int, int]  # cycles, by the DSPs allowed


CASES = {
    "gemm": Case((200, 220, 240), lambda p, q, r: p * q * r, {220: 330_053, 2560: 24_051}),
    "2mm": Case((180, 190, 210, 220), lambda p, q, r, s: p * q * (r + s), {220: 378_254, 2560: 36_352}),
    "3mm": Case(
        (180, 190, 200, 210, 220),
        lambda p, q, r, s, t: q * (p * r + s * t + p * s),
        {220: 601_511, 2560: 49_092},
    ),
    "atax": Case((390, 410), lambda p, q: 2 * p * q, {220: 15_855, 2560: 2_180}),
    "bicg": Case((390, 410), lambda p, q: 2 * p * q, {220: 8_033, 2560: 1_112}),
    "gesummv": Case((250,), lambda p: 2 * p * p, {220: 3_177, 2560: 673}),
    "mvt": Case((400,), lambda p: 2 * p * p, {220: 8_041, 2560: 667}),
}


def next_prime(number: int) -> int:
    return number if all(number % n for n in range(2, number)) else next_prime(number + 1)


SIZES: dict[str, Callable[[int], int]] = {
    "published": int,
    "other": lambda n: n * 8 // 5,
    "prime": next_prime,
}


def measure(name: str, sizes: tuple[int, ...], search: Search, simulate: bool) -> tuple[int, list[str]]:
    """The cycles, and the other columns. It has a process of its own, so that no cache is warm."""
    defines = dict(zip("PQRST", map(str, sizes), strict=False))
    started = time.process_time()
    kernel = read_kernel(
        Path(__file__).with_name("optimiser_kernels") / f"{name}.c", options=COptions((), defines)
    )
    design = compile_kernel(kernel, target=TARGET, reassociate=True, search=search)
    seconds = time.process_time() - started
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)
    made = predict(design.program, TARGET)
    area = [f"{count:,}" for count in (made.dsp, made.lut, made.ff, made.bram_18k)]
    cycles = simulated(design, TARGET) if simulate else made.cycles_min
    return cycles, [*area, "yes" if design.reassociated else "no", f"{seconds:.1f}", str(megabytes)]


def table(names: list[str], dsp: int, fabric: bool, options: argparse.Namespace) -> None:
    simulate = dsp <= MOST_SIMULATED_DSP and not options.predict
    lanes = dsp // (MULTIPLIER_DSP + ADDER_DSP * (not fabric))
    source = "simulated" if simulate else "by the scheduler"
    print(f"\n{dsp:,} DSPs{', adders in fabric' * fabric}; cycles {source}\n")
    columns = ["Kernel", "Sizes", "Cycles", "Bound", "Ratio", "Allo" if fabric else "Stream-HLS"]
    columns += ["DSP", "LUT", "FF", "BRAM", "Regrouped", "CPU s", "MB"]
    print("| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")
    ratios = []
    for name in names:
        case = CASES[name]
        sizes = tuple(map(SIZES[options.sizes], case.sizes))
        with ProcessPoolExecutor(1) as pool:
            cycles, rest = pool.submit(
                measure, name, sizes, Search(Budget(dsp=dsp), fabric), simulate
            ).result()
        bound = -(-case.multiply_adds(*sizes) // lanes)
        theirs = (ALLO_GEMM if fabric else case.stream_hls.get(dsp)) if sizes == case.sizes else None
        ratios.append(cycles / bound)
        figures = f"{cycles:,}", f"{bound:,}", f"{ratios[-1]:.3f}", f"{theirs:,}" if theirs else ""
        print(f"| {name}", ", ".join(map(str, sizes)), *figures, *rest, sep=" | ", end=" |\n", flush=True)
    print(f"\n{statistics.geometric_mean(ratios):.3f} times the bound in geometric mean")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("kernels", nargs="*", metavar="KERNEL", help=", ".join(CASES))
    parser.add_argument(
        "--dsp", type=int, action="append", help=f"{ALLO_DSP} runs gemm with adders in fabric"
    )
    parser.add_argument("--sizes", choices=SIZES, default="published")
    parser.add_argument("--predict", action="store_true", help="simulate nothing")
    options = parser.parse_args()
    if unknown := set(options.kernels) - CASES.keys():
        parser.error(f"there is no kernel {unknown.pop()}; they are {', '.join(CASES)}")
    for dsp in options.dsp or (220, ALLO_DSP, 2560):
        table(["gemm"] if dsp == ALLO_DSP else options.kernels or list(CASES), dsp, dsp == ALLO_DSP, options)


if __name__ == "__main__":
    main()
