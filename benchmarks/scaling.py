"""Times `hlsfuse opt --fuse max`, proof included, beside MLIR's maximal fusion on the same chains.

    python -m benchmarks.scaling

Times are CPU seconds of the whole command, the least of three runs.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PEER = "mlir-opt-22"
PEER_SECONDS = 60
SIDE = 256


def chain(stages, taps):
    """Each stage sums a window of `taps` by `taps` of the one before, and scales the sum."""
    sides = [SIDE - n * (taps - 1) for n in range(stages + 1)]
    types = [f"memref<{side}x{side}xf32>" for side in sides]
    lines = [f"func.func @kernel(%b0: {types[0]}, %b{stages}: {types[-1]}) {{"]
    lines += [f"  %b{n} = memref.alloc() : {types[n]}" for n in range(1, stages)]
    for n in range(stages):
        lines.append(f"  %c{n} = arith.constant {1 + n / 1024} : f32")
        lines += [f"  affine.for %i = 0 to {sides[n + 1]} {{", f"    affine.for %j = 0 to {sides[n + 1]} {{"]
        total = "%v0"
        for tap in range(taps * taps):
            lines.append(
                f"      %v{tap} = affine.load %b{n}[%i + {tap // taps}, %j + {tap % taps}] : {types[n]}"
            )
            if tap:
                lines.append(f"      %s{tap} = arith.addf {total}, %v{tap} : f32")
                total = f"%s{tap}"
        lines.append(f"      %r = arith.mulf {total}, %c{n} : f32")
        lines += [f"      affine.store %r, %b{n + 1}[%i, %j] : {types[n + 1]}", "    }", "  }"]
    return "\n".join([*lines, "  return", "}", ""])


def measure(command, output):
    """CPU seconds, peak megabytes and the outermost loops left; None if it takes too long."""
    runs = []
    for _ in range(3):
        process = subprocess.Popen(["timeout", str(PEER_SECONDS), *command, "-o", output])
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            return None
        runs.append((usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024))
    loops = [line for line in output.read_text().splitlines() if "affine.for" in line]
    indents = [len(line) - len(line.lstrip()) for line in loops]
    return *min(runs), indents.count(min(indents))


def main():
    hlsfuse = [sys.executable, "-m", "hlsfuse", "opt", "--fuse", "max", "--emit", "mlir"]
    tools = {"hlsfuse": hlsfuse} | (
        {PEER: [PEER, "--affine-loop-fusion=maximal"]} if shutil.which(PEER) else {}
    )
    print(f"{'chain':24}{'tool':14}{'seconds':>8}{'MB':>6}{'nests':>7}")
    with tempfile.TemporaryDirectory() as folder:
        kernel, output = Path(folder, "chain.mlir"), Path(folder, "fused.mlir")
        for stages, taps in ((100, 1), (1000, 1), (30, 3)):
            kernel.write_text(chain(stages, taps))
            name = f"{stages} pointwise nests" if taps == 1 else f"{stages} {taps}x{taps} stencils"
            for tool, command in tools.items():
                found = measure([*command, kernel], output)
                figures = "{:8.2f}{:6.0f}{:7}".format(*found) if found else f"  no result in {PEER_SECONDS} s"
                print(f"{name:24}{tool:14}{figures}", flush=True)


if __name__ == "__main__":
    main()
