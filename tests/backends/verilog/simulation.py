"""Runs a design's Verilog beside its kernel, and lints it."""

import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from hlsfuse.backends.templates import render
from hlsfuse.backends.verilog.cosim import (
    cosimulation,
    runtime_folder,
    simulated_cycles,
    stalled_cycles,
)
from hlsfuse.backends.verilog.harness import is_replayed
from hlsfuse.hardware.memories import is_stream
from hlsfuse.hardware.parts import Target
from hlsfuse.hardware.predict import predict
from hlsfuse.ir.sizes import trial_sizes
from tests.backends.execution import QUICK_LINK, require, shell

TARGET = Target()


@cache
def _precompiled():
    """CXXRTL's header is most of the time that a small model takes to compile."""
    folder = tempfile.TemporaryDirectory()
    header = Path(folder.name, "runtime.h")
    # A kernel's own C is compiled with the same flags.
    runtime = render("hlsfuse.backends.verilog", "runtime.h")
    header.write_text(f"#ifdef __cplusplus\n{runtime}#include <deque>\n#include <math.h>\n#endif\n")
    shell("c++", "-std=c++14", "-ffp-contract=off", "-isystem", runtime_folder(), "-x", "c++-header", header)
    return folder


def run_cosimulation(design, folder, target=TARGET, edit=lambda verilog: verilog, flags=()):
    """The finished simulation. `edit` changes kernel.v."""
    runtime = "-isystem", str(runtime_folder()), "-include", f"{_precompiled().name}/runtime.h"
    plan = cosimulation(design, target, ("c++", "-O0", *QUICK_LINK, *runtime, *flags))
    for name, text in plan.files.items():
        (folder / name).write_text(edit(text) if name == "kernel.v" else text)
    for command in plan.commands.values():
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300, check=False)
        assert done.returncode == 0 or command == ("./cosim",), (done.stdout + done.stderr)[-3000:]
    return done


def lint(path):
    # `verilator` is a script in front of it, and takes ten times as long.
    shell(require(shutil.which("verilator_bin"), "Verilator"), "--lint-only", path)


def verified(design, folder, target=TARGET):
    """The prediction, once simulation has given the kernel's values in the predicted cycles."""
    done = run_cosimulation(design, folder, target)
    assert done.returncode == 0 and "PASS" in done.stdout, done.stdout
    predictions = [predict(design.program, target, sizes) for sizes in trial_sizes(design.kernel)]
    is_exact = not any(map(is_stream, design.program.buffers))
    for call, cycles in enumerate(simulated_cycles(done.stdout)[:4]):
        least, most = (each := predictions[call % len(predictions)]).cycles_min, each.cycles_max
        assert least <= cycles <= (most or cycles)
        assert most in (None, least) or not is_exact
    assert bool(stalled_cycles(done.stdout)) == is_replayed(design.program)
    lint(folder / "kernel.v")
    return predictions[0]
