"""Runs a sweep's jobs one after another in this process, which is far quicker than through Snakemake."""

import importlib.util
import json
import sys
from pathlib import Path

from hlsfuse.workflows.running import jobs
from hlsfuse.workflows.running.batch import Batch
from hlsfuse.workflows.running.requests import Options

STAND_IN = Path(__file__).with_name("stand_in_flow.py")
KERNEL = """\
func.func @twice(%a: memref<16xi32>, %c: memref<16xi32>) {
  %b = memref.alloc() : memref<16xi32>
  affine.for %i = 0 to 16 {
    %x = affine.load %a[%i] : memref<16xi32>
    %y = arith.addi %x, %x : i32
    affine.store %y, %b[%i] : memref<16xi32>
  }
  affine.for %i = 0 to 16 {
    %x = affine.load %b[%i] : memref<16xi32>
    %y = arith.muli %x, %x : i32
    affine.store %y, %c[%i] : memref<16xi32>
  }
  return
}
"""
HEAD = "kernel: k.mlir\nvariants: {unfused: {fuse: none}}\n"


def enter_project(folder, monkeypatch):
    folder.mkdir(exist_ok=True)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("STAND_IN_CALLS", str(folder / "calls"))
    (folder / "k.mlir").write_text(KERNEL)
    for name in ("hlsfuse.flows.open", "hlsfuse.flows.csim"):
        spec = importlib.util.spec_from_file_location(name, STAND_IN)
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        monkeypatch.setitem(sys.modules, name, module)


def open_sweep(text, name="k", results="results", **options):
    Path(f"{name}.yaml").write_text(text)
    return Batch([Path(f"{name}.yaml")], {}, Options(Path(results), **options))


def sweep(text, name="k", results="results"):
    """The comparison."""
    batch = open_sweep(text, name, results)
    store, driver, study = batch.store, batch.sweeps[name], batch.studies[name]

    def make(files):
        for file in (file for file in files if not file.exists()):
            if file.suffix == ".done":
                jobs.evaluate(store, str(file.with_suffix(".task")))
            else:
                jobs.run_plan(store, file.parent.name, file.name.split(".")[1])

    for variant in (None, *study.variants):
        request = batch.request(name, variant)
        request.parent.mkdir(parents=True, exist_ok=True)
        request.write_text(batch.request_text(str(request.parents[1].relative_to(store.root / "studies"))))
        if variant:
            (store.private(name, variant) / "transform.log").touch()
            jobs.transform(store, name, variant, str(request))
            for flow in study.flows:
                make(batch.outcomes(store.design(name, variant), flow))
                jobs.report(store, name, variant, flow, str(request))
    while not driver.is_over():
        number = driver.turn().number + 1 if driver.turn() else 0
        make(driver.before(number, []))
        jobs.advance(store, name, str(number), "1", str(batch.request(name)))
    jobs.compare(store, name, str(batch.request(name)), "over")
    return comparison(name, results)


def comparison(name="k", results="results"):
    return json.loads(Path(results, name, "compare.json").read_text())


def points(found, flow=None):
    return [row for row in found["rows"] if row["point"] and flow in (None, row["flow"])]


def syntheses(folder=Path()):
    return (folder / "calls").read_text().split() if (folder / "calls").exists() else []
