"""How the benchmarks measure: a design's simulated cycles, and a command's time and memory."""

import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from hlsfuse.backends.verilog.cosim import cosimulation, simulated_cycles
from hlsfuse.hardware.parts import Target
from hlsfuse.hardware.predict import predict
from hlsfuse.ir.sizes import sample_sizes
from hlsfuse.ir.steps import Design

WORTH_OPTIMISING = 100_000  # cycles


def simulated(design: Design, target: Target) -> int:
    """The cycles of one call in the open flow's simulation, which also checks the design's values."""
    is_long = predict(design.program, target, sample_sizes(design.kernel)).cycles_min > WORTH_OPTIMISING
    plan = cosimulation(design, target, ("c++", f"-O{int(is_long)}", "-DHLSFUSE_CALLS=1"))
    with tempfile.TemporaryDirectory() as folder:
        for name, text in plan.files.items():
            Path(folder, name).write_text(text)
        for command in plan.commands.values():
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
            if done.returncode:
                raise RuntimeError(f"{design.kernel.position}: {done.stdout}{done.stderr}")
    return max(simulated_cycles(done.stdout))


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float  # the most that all its processes held at one time, sampled ten times a second


def cost(folder: Path, module: str, *arguments: str) -> Cost:
    """Runs `python -m module` in the folder, with its output in the file `log` there."""
    start, before, most = time.monotonic(), _cpu_seconds(), 0
    with (folder / "log").open("w") as log:
        process = psutil.Popen([sys.executable, "-m", module, *arguments], cwd=folder, stdout=log, stderr=log)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = (process, *process.children(recursive=True))
                most = max(most, sum(each.memory_info().rss for each in family))
            with suppress(subprocess.TimeoutExpired, psutil.TimeoutExpired):
                process.wait(0.1)
    if process.returncode:
        raise RuntimeError((folder / "log").read_text())
    return Cost(time.monotonic() - start, _cpu_seconds() - before, most / 1e6)


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
