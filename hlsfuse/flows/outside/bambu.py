"""Bambu: its cycles come from its own simulation, and its cells from Yosys or from Vivado."""

import re
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from hlsfuse.backends import bambu
from hlsfuse.backends.templates import render
from hlsfuse.errors import HlsfuseError
from hlsfuse.flows.benches import Staged
from hlsfuse.flows.flow import Command, Copy, Limits, Plan, Sign, Tool, stamp
from hlsfuse.flows.open import yosys
from hlsfuse.flows.originals import Original
from hlsfuse.flows.outside import returns
from hlsfuse.flows.outside.launcher import SCRIPT, Launcher, failure
from hlsfuse.flows.report import CELLS, Report, planned
from hlsfuse.flows.reports.bambu import SIMULATION_FAILED
from hlsfuse.flows.reports.folders import combined, find_reports
from hlsfuse.flows.reports.verdicts import judged
from hlsfuse.flows.runner import read_log
from hlsfuse.hardware.parts import Part, Target, find_part
from hlsfuse.ir.steps import Design

_LAUNCHER = Launcher(
    "bambu", "Bambu", ("bambu",), (), "--version", "get it from github.com/ferrandi/PandA-bambu"
)
# Bambu's names for the parts that it can take to Vivado: device, speed grade and package.
_DEVICES = {
    "xc7a100t-1csg324-VVD": "xc7a100tcsg324-1",
    "xc7z020-1clg484-VVD": "xc7z020clg484-1",
    "xc7z045-2ffg900-VVD": "xc7z045ffg900-2",
    "xc7vx485t-2ffg1761-VVD": "xc7vx485tffg1761-2",
    "xc7vx690t-3ffg1930-VVD": "xc7vx690tffg1930-3",
    "xcku060-3ffva1156-VVD": "xcku060-ffva1156-3",
    "xcu280-2Lfsvh2892-VVD": "xcu280-fsvh2892-2L",
    "xcu55c-2Lfsvh2892-VVD": "xcu55c-fsvh2892-2L",
}
_NEEDS = {"synth": [], "cosim": ["verilator"], "impl": ["verilator", "vivado"]}
_FAILURES = (
    Sign(pattern=r"mismatch with respect to gold reference|^FAIL\b", wrong_rtl=True),
    Sign(pattern=r"^error -> (?:Co-simulation|Simulation not terminated)", wrong_rtl=True),
    Sign(
        pattern=r"^error -> The simulation does not end correctly",
        fix="Bambu's simulation needs Verilator, make, objcopy and the 32-bit C and C++ libraries",
    ),
    Sign(pattern=r"^\S+:\d+:\d+: (?:fatal )?error: "),  # Bambu itself says only that its compiler failed
    Sign(pattern=r"^error -> "),
    Sign(pattern=re.escape(SIMULATION_FAILED), wrong_rtl=True),
)
_OUTPUTS = ("HLS_output", "panda-temp", "bambu_results_*.xml", "results.txt", "cells.json", "*.v", "*.mem")
_AS_CPP = '#define restrict __restrict\nextern "C" {{\n#include "{place}"\n}}\n'
_YOSYS = "cells.py"


@dataclass(frozen=True)
class OutsideFlow:
    name: str
    tool: Tool
    launcher = _LAUNCHER

    @property
    def _until(self) -> str:
        return self.tool.until or "cosim"

    def tool_version(self) -> str:
        version = _LAUNCHER.find(self.tool, _NEEDS[self._until])[1]
        return version if self._until == "impl" else f"{version}, {yosys.yosys_version()}"

    def prepare(self, design: Design, target: Target) -> Plan:
        warnings = [
            f"{lost.reason}, so `{lost.action}` is not applied to {', '.join(lost.subjects)}"
            for lost in bambu.unhonoured(design)
        ]
        top, files = bambu.signature(design.kernel).name, bambu.project_files(design)
        return self._plan(top, files, [bambu.KERNEL], bambu.flags(design), warnings, target, {})

    def prepare_original(self, original: Original, target: Target) -> Plan:
        """It gets the generated bench, like the other variants: Bambu loses what `main` returns."""
        project, files, warnings = original.project, original.generated_bench(), list(original.warnings)
        staged, sources = Staged.whole(replace(project, bench=None)), []
        for number, (place, path) in enumerate(staged.sources.items()):
            if files and path.endswith(".c"):  # a kernel must be in the language of its bench
                files[name := f"original{number}.cpp"] = _AS_CPP.format(place=place)
            sources.append(name if files and path.endswith(".c") else place)
        flags = staged.project.flags_of("kernel.cpp" if files else project.files[0])
        flags = [f"-{flag}" if flag.startswith("-std=") else flag for flag in flags]
        flags += bambu.flags(original.unfused) if original.unfused else []
        if original.directives or original.interfaces or original.control:
            warnings.append(
                "Bambu reads only the sources, so no directive or interface of the config is applied"
            )
        flow = self
        if not files:
            warnings.append("it is not simulated: hlsfuse cannot generate a bench for it")
            flow = replace(self, tool=self.tool.model_copy(update={"until": "synth"}))
        return flow._plan(original.top, files, sources, flags, warnings, target, staged.copies)

    def _plan(
        self,
        top: str,
        files: dict[str, str],
        sources: list[str],
        own_flags: list[str],
        warnings: list[str],
        target: Target,
        copies: dict[str, Copy],
    ) -> Plan:
        device = _device(target.part)
        flags = [
            *(f"--top-fname={top}", "--generate-interface=INFER"),
            *(f"--device-name={device}", f"--clock-period={target.clock_ns:g}"),
            *("-lm", "--libm-std-rounding", *own_flags),
            "-v3",  # below it, the log lacks the test bench's output
        ]
        if self._until != "synth":
            flags += [f"--generate-tb={bambu.BENCH}", "--simulate", "--simulator=VERILATOR", "--max-ulp=0"]
        flags += ["--evaluation"] * (self._until == "impl")
        mark = stamp(files | {"flags": " ".join(flags)}, copies)
        script = _LAUNCHER.script(
            self.tool,
            [*sources, *flags],
            sources=[*files, *copies],
            outputs=_OUTPUTS,
            stamp=mark,
            needs=_NEEDS[self._until],
        )
        files[SCRIPT], commands = script, [_LAUNCHER.command(*_FAILURES)]
        if self._until != "impl":
            may_be_mangled = sources != [bambu.KERNEL]
            files[_YOSYS] = render(
                __package__, _YOSYS, top=top, family=target.part.family, may_be_mangled=may_be_mangled
            )
            commands.append(Command(purpose="Yosys on Bambu's Verilog", arguments=(sys.executable, _YOSYS)))

        if not target.part.name.startswith(_DEVICES[device]):
            warnings.insert(
                0, f"Bambu lacks {target.part.name}, so it schedules for the nearest part, {device}"
            )
        known = planned(self.name, self.tool.version or _LAUNCHER.title, top, target).updated(
            warnings=tuple(warnings),
            details={"until": self._until, "device": device, "settings": [*flags], "stamp": mark},
        )
        limits = Limits(timeout_s=7200, memory_mb=16_000 if self._until == "impl" else 4000, retries=2)
        return Plan(files=files, copies=copies, commands=tuple(commands), known=known, limits=limits)

    def parse(self, plan: Plan, folder: Path) -> Report:
        known, until = plan.known, plan.known.details["until"]
        log = read_log(folder)
        found = combined([file for file in find_reports(folder) if file.path.parent == folder])
        if failed := failure(known, found, log):
            return failed
        if found.clock_estimated_ns is None:
            raise HlsfuseError("Bambu's log has no result of synthesis")
        if until != "synth" and not (found.cosim_passed and any(folder.glob("bambu_results*.xml"))):
            raise HlsfuseError("Bambu left no result of its simulation")
        if until != "synth" and not re.search(r"\bPASS\b", log):
            raise HlsfuseError("the test bench did not reach its end in Bambu's simulation")
        if until == "impl" and found.lut is None:
            raise HlsfuseError("Bambu left none of Vivado's figures")

        found = found.updated(
            **known.model_dump(include={"flow", "top", "part", "warnings"}),
            details=found.details | known.details,
        )
        if until == "impl":
            return judged(found)
        if returns.is_prepared(folder) and not (folder / "cells.json").exists():
            note = f"the cells are Bambu's estimates: run `python {_YOSYS}` in {folder} for those of Yosys"
            return judged(found.updated(warnings=[*found.warnings, note]))
        cells, version = yosys.read_cells(folder), yosys.yosys_version()
        estimates = found.model_dump(include=set(CELLS), exclude_none=True)
        return judged(
            found.updated(
                f"{version} on Bambu's Verilog, synth_xilinx -family {find_part(str(known.part)).family}",
                **yosys.resources(cells),
                tool=f"{found.tool}, {version}",
                details=found.details | {"cells": {**cells}, "estimates": estimates},
            )
        )


configured = OutsideFlow


def _device(part: Part) -> str:
    """The same device if Bambu has it, or else the nearest in size of the same series or family."""

    def distance(device: str) -> tuple[bool, bool, bool, int]:
        other = find_part(_DEVICES[device])
        is_same = part.name.startswith(device.partition("-")[0])
        size = abs((other.lut or 0) - (part.lut or 0))
        return other.family != part.family, not is_same, other.name[2:4] != part.name[2:4], size

    return min(_DEVICES, key=distance)
