"""Runs `hlsfuse` or `snakemake` in a fork, which spares each call two seconds of Snakemake's imports."""

import importlib
import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

TOOLS = Path(sys.executable).parent


def call(program, *arguments, status=0, cwd=".", **variables):
    """Fails on another status, or a traceback. A PYTHONPATH among the variables names a copy of hlsfuse."""
    for module in ("cli", "workflow", "shell"):
        importlib.import_module(f"snakemake.{module}")
    command = [str(TOOLS / program), *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        child = multiprocessing.get_context("fork").Process(
            target=_run, args=(command, cwd, variables, out, err)
        )
        child.start()
        child.join()
        out.seek(0), err.seek(0)
        done = subprocess.CompletedProcess(command, child.exitcode, out.read(), err.read())
    assert (done.returncode, "Traceback" in done.stderr) == (status, False), done.stdout + done.stderr
    return done


def _run(command, cwd, variables, out, err):
    os.chdir(cwd)
    os.environ.update({name: str(value) for name, value in variables.items()})
    os.dup2(out.fileno(), 1)
    os.dup2(err.fileno(), 2)
    sys.argv, sys.stdout, sys.stderr = command, os.fdopen(1, "w", 1), os.fdopen(2, "w", 1)
    sys.modules["snakemake.shell"].STDOUT = sys.stdout  # the jobs', which it chose at its import
    if "PYTHONPATH" in variables:
        sys.path.insert(0, os.environ["PYTHONPATH"])
        for name in [name for name in sys.modules if name.partition(".")[0] == "hlsfuse"]:
            del sys.modules[name]
    runpy.run_path(command[0], run_name="__main__")
