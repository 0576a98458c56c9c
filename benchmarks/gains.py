"""Simulates kernels unfused and with `fuse: auto` in the open flow, and gives the gains.

    python -m benchmarks.gains [-D NAME=VALUE] [-I FOLDER] CONFIG|KERNEL...

Each simulation also checks the design's values.
"""

import argparse
import statistics
from dataclasses import replace
from pathlib import Path

from benchmarks.measuring import simulated
from hlsfuse.frontends import COptions
from hlsfuse.hardware.parts import Target
from hlsfuse.workflows.config import load_study

WORD = 32  # added to both sides of the storage ratio, which is otherwise infinite once an array is gone


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", type=Path, nargs="+")
    parser.add_argument("-D", dest="defines", action="append", default=[])
    parser.add_argument("-I", dest="folders", type=Path, action="append", default=[])
    options = parser.parse_args()
    for_c = COptions(
        (), dict(define.partition("=")[::2] for define in options.defines), tuple(options.folders)
    )
    speed, storage = {}, {}
    print(f"{'kernel':30}{'cycles: none':>14}{'auto':>10}{'local bits: none':>18}{'auto':>10}")
    for path in options.kernels:
        recipe = load_study(path).base
        recipe = replace(recipe, c=for_c) if options.defines or options.folders else recipe
        unfused, fused = (replace(recipe, fuse=mode).design() for mode in ("none", "auto"))
        cycles = simulated(unfused, Target())
        fused_cycles = cycles if fused.program == unfused.program else simulated(fused, Target())
        bits, fused_bits = unfused.program.local_bits, fused.program.local_bits
        print(f"{path.stem:30}{cycles:14,}{fused_cycles:10,}{bits:18,}{fused_bits:10,}", flush=True)
        speed[path.stem] = cycles / fused_cycles
        if bits:
            storage[path.stem] = (bits + WORD) / (fused_bits + WORD)
    faster, slower = sum(gain > 1 for gain in speed.values()), sum(gain < 1 for gain in speed.values())
    print(f"{faster} faster, {slower} slower")
    for name, gains in (("cycles", speed), ("storage, of the kernels that have local arrays", storage)):
        if gains:
            worst = min(gains, key=gains.get)
            mean = statistics.geometric_mean(gains.values())
            print(f"{name}: {mean:.2f}x in geometric mean of {len(gains)}")
            print(f"  the least is {gains[worst]:.2f}x, for {worst}")


if __name__ == "__main__":
    main()
