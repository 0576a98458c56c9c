"""The time and memory of sweeps on two cores, and what the workflow adds to Snakemake's own.

    python -m benchmarks.sweeps                      1,000 of 2mm, 200 of Harris, 10,000 of 2mm, the overhead
    python -m benchmarks.sweeps 2mm:300 harris:50    other sizes
    python -m benchmarks.sweeps overhead

Each sweep starts from an empty folder, and is then run again.
"""

import json
import re
import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import cost

SPACES = Path(__file__).resolve().with_name("spaces")
BARE = """\
rule all:
    input: expand("{{n}}.txt", n=range({jobs}))
rule job:
    output: "{{n}}.txt"
    shell: "touch {{output}}"
"""


def write_config(folder, kernel, points):
    text = (SPACES / f"{kernel}.yaml").read_text().replace("kernel: ", f"kernel: {SPACES}/")
    (folder / "sweep.yaml").write_text(re.sub(r"points: \d+", f"points: {points}", text))


def sweep(folder, kernel, points):
    write_config(folder, kernel, points)
    first, again = (cost(folder, "hlsfuse", "run", "sweep.yaml", "-j", "2") for _ in range(2))
    rows = [
        row for row in json.loads((folder / "results/sweep/compare.json").read_text())["rows"] if row["point"]
    ]
    proved = [row for row in rows if row["proved"] and row["status"] == "ok"]
    schedules = {re.sub(r"chosen-\w+", "", row["config"]) for row in proved}
    designs = sum(not row["same_as"] for row in proved)
    print(
        f"{kernel}, {len(rows):,} points: {len(schedules):,} distinct schedules proved and estimated, "
        f"{designs:,} distinct designs; {first.seconds:.1f} s, {first.cpu_seconds:.1f} CPU s, "
        f"{first.megabytes:.0f} MB; "
        f"again with nothing to do: {again.seconds:.1f} s, {again.cpu_seconds:.1f} CPU s",
        flush=True,
    )


def overhead(folder):
    """A sweep whose own work is next to nothing, beside Snakemake running as many jobs of `touch`."""
    (folder / "k.c").write_text("void k(int a[4]) { for (int i = 0; i < 4; i++) a[i] += 1; }\n")
    space = "{clock_ns: {min: 5, max: 204}}"
    (folder / "k.yaml").write_text(f"kernel: k.c\nflow: estimate\nexplore: {{space: {space}}}\n")
    own = cost(folder, "hlsfuse", "run", "k.yaml", "-j", "2", "--", "--quiet", "rules")
    jobs = int(re.findall(r"(\d+) of \d+ steps", (folder / "log").read_text())[-1])
    (folder / "Snakefile").write_text(BARE.format(jobs=jobs - 1))
    bare = cost(folder, "snakemake", "--cores", "2", "--scheduler", "greedy")
    print(
        f"overhead, {jobs} jobs for 200 trivial points: {own.seconds:.1f} s, {own.cpu_seconds:.1f} CPU s; "
        f"bare Snakemake: {bare.seconds:.1f} s, {bare.cpu_seconds:.1f} CPU s"
    )


if __name__ == "__main__":
    for name in sys.argv[1:] or ["2mm:1000", "harris:200", "2mm:10000", "overhead"]:
        with tempfile.TemporaryDirectory() as scratch:
            if name == "overhead":
                overhead(Path(scratch))
            else:
                sweep(Path(scratch), name.partition(":")[0], int(name.partition(":")[2]))
