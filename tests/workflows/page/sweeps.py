"""Comparisons with made-up figures, as a sweep would give them."""

import random

from hlsfuse.flows.report import LoopReport
from hlsfuse.workflows.reporting.comparison import Comparison, Exploration, Row

PART = "xc7z020clg400-1"


def design(variant, cycles, lut, flow="estimate", source="the estimator", **others):
    known = Row(
        variant=variant, proved=True, flow=flow, tool="v1", part=PART, clock_target_ns=10, local_bits=64
    )
    figures = {"latency_min": cycles, "latency_max": cycles, "lut": lut, "ff": lut // 2, "dsp": lut // 500}
    return known.updated(source, latency_ns=10 * cycles, **figures, bram_18k=2, **others)


def point(number, cycles, lut, front="estimate; N=64", **others):
    values = {"lanes": number % 16 + 1, "fuse": ("none", "auto")[number % 2]}
    config = f"variants:\n  point-{number}:\n    schedule:\n      - unroll: {{loop: C.j, factor: {number}}}\n"
    return design(f"point-{number}", cycles, lut, point=values, front=front, config=config, **others)


def illegal(number):
    cause = f"kernel.c:7: 64 iterations cannot be split by {number}"
    known = Row(variant=f"point-{number}", proved=False, flow="estimate", status="failed", error=cause)
    return known.updated(illegal=True, point={"lanes": number, "fuse": "none"})


def sweep(*rows, name="gemm"):
    count, refused = len(rows), sum(row.illegal for row in rows)
    exploration = Exploration(
        search="random",
        seed=0,
        objectives=("latency_ns", "lut"),
        constraints=("dsp is at most 200",),
        space={"lanes": [1, 16]},
        size=10 * count,
        tried=count,
        distinct=count - refused,
        illegal=refused,
    )
    return Comparison.of(name, "key", rows, exploration)


def large_sweep(count):
    """A cloud whose front is the first 100 points, and whose first three are confirmed."""
    chance = random.Random(0)
    rows = [design("unfused", 3_000_000, 2_000, front="estimate; N=64", pareto=False)]
    for number in range(count):
        speed = 1.05 ** (number if number < 100 else chance.randrange(100))
        waste = 1 if number < 100 else 1.05 + chance.expovariate(2)
        cycles, lut = round(waste * 1e6 / speed), round(400 * speed * waste ** chance.random())
        loops = [LoopReport(name="C.j", trip_count=cycles, ii=2, depth=9, limit="the two ports of A")]
        excluded = "does not fit" if lut > 53_200 else None
        rows.append(point(number, cycles, lut, pareto=number < 100, excluded=excluded, loops=loops))
    for number, row in enumerate(rows[1:4]):
        estimate = {"latency_ns": row.latency_ns, "lut": row.lut}
        measured = {"flow": "open", "source": "Yosys", "front": "open; N=64", "pareto": True}
        rows.append(point(number, row.latency_max, row.lut * 5 // 4, estimate=estimate, **measured))
    return sweep(*rows, *map(illegal, range(count, count + 40)))
