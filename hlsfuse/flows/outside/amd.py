"""Vitis HLS and Vivado HLS: one Tcl script for each generation, and the figures that it leaves."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

from pydantic import JsonValue

from hlsfuse.backends.cpp import Dialect, loop_labels, project_files, signature
from hlsfuse.backends.cpp.files import refuse_unbuildable
from hlsfuse.backends.cpp.replacing import new_streams
from hlsfuse.backends.templates import render
from hlsfuse.errors import HlsfuseError
from hlsfuse.flows.benches import YOURS, Staged
from hlsfuse.flows.flow import STAGES, Copy, Limits, Plan, Sign, Tool, stamp
from hlsfuse.flows.originals import Original
from hlsfuse.flows.outside import returns
from hlsfuse.flows.outside.launcher import SCRIPT, STAMP, Launcher, failure, own_reports
from hlsfuse.flows.report import LoopReport, Report, planned
from hlsfuse.flows.reports.folders import combined
from hlsfuse.flows.reports.log import ERROR
from hlsfuse.flows.reports.verdicts import judged
from hlsfuse.flows.runner import read_log
from hlsfuse.flows.staging import Project
from hlsfuse.hardware.parts import Target
from hlsfuse.ir.program import Program
from hlsfuse.ir.steps import Design

_BENCH, _TCL = "testbench.cpp", "run.tcl"
_DONE = "hlsfuse: all stages are done"
_COSIMULATED_CALLS = 2  # the least that gives an interval


@dataclass(frozen=True)
class _Generation:
    launcher: Launcher
    cflags: str
    uncertainty_percent: float  # the tool's own default
    settings: tuple[tuple[str, ...], ...]  # each as its spellings, the newest first


_GENERATIONS = {
    "vitis": _Generation(
        Launcher(
            "vitis",
            "Vitis HLS",
            ("vitis_hls", "vitis-run"),
            ("XILINX_HLS", "XILINX_VITIS"),
            "-version",
            "install AMD's Vitis, 2020.1 or later, and source its settings64.sh",
        ),
        "-std=c++14",
        27,
        (
            ("config_compile -pipeline_loops 0",),
            ("config_compile -unsafe_math_optimizations=false",),
            ("config_compile -no_signed_zeros=false",),
            (
                "config_array_partition -complete_threshold 0",
                "config_array_partition -auto_partition_threshold 0 -auto_promotion_threshold 0",
            ),
            ("config_array_partition -throughput_driven off",),
        ),
    ),
    "vivado": _Generation(
        Launcher(
            "vivado",
            "Vivado HLS",
            ("vivado_hls",),
            ("XILINX_VIVADO",),
            "-version",
            "install AMD's Vivado, 2020.1 or earlier, and source its settings64.sh",
        ),
        "-std=c++0x",
        12.5,
        (
            ("config_compile -pipeline_loops 0",),
            ("config_compile -unsafe_math_optimizations=0",),
            ("config_compile -no_signed_zeros=0",),
            ("config_array_partition -auto_partition_threshold 0 -auto_promotion_threshold 0",),
        ),
    ),
}
_FAILURES = (
    Sign(
        pattern=ERROR + r".*(?:200-1023|[Pp]art '.*' is not (?:installed|supported))",
        fix="add the part's family to the install, or name another `part`; then use --retry-failed",
    ),
    Sign(
        pattern=ERROR + r"\[IMPL 213-28\]",
        fix="releases up to 2021.2 need AMD's y2k22 patch to export; or set `until: cosim`",
    ),
    Sign(
        pattern=ERROR + r"\[COSIM 212-345\]",
        fix="with ap_ctrl_none, co-simulation needs streams at the ports; or set `until: synth`",
    ),
    Sign(pattern=r"C/RTL co-simulation finished: FAIL", wrong_rtl=True),
    Sign(pattern=ERROR),
    Sign(pattern=r"^command '.*' returned error code|^Abnormal program termination"),
)


@dataclass(frozen=True)
class _Inputs:
    """What the tool is given."""

    top: str
    files: dict[str, str]
    sources: dict[str, str]  # the flags of each
    benches: dict[str, str]
    copies: dict[str, Copy] = field(default_factory=dict)
    arguments: str | None = None  # of the user's own bench
    loops: tuple[LoopReport, ...] = ()
    warnings: tuple[str, ...] = ()
    has_settings: bool = True
    interfaces: tuple[tuple[str, ...], ...] = ()  # the words of each `set_directive_interface`


@dataclass(frozen=True)
class OutsideFlow:
    name: str
    tool: Tool

    @property
    def launcher(self) -> Launcher:
        return _GENERATIONS[self.name].launcher

    def tool_version(self) -> str:
        return self.launcher.find(self.tool)[1]

    def prepare(self, design: Design, target: Target) -> Plan:
        cflags, kernel = _GENERATIONS[self.name].cflags, design.kernel
        refuse_unbuildable(design, cast(Dialect, self.name))
        files = project_files(design := _outside_namespaces(design), cast(Dialect, self.name))
        sources = {name: cflags for name in files if name.endswith(".cpp") and name != _BENCH}
        loops = tuple(
            LoopReport(name=label, stage=stage, position=str(position))
            for label, (stage, position) in loop_labels(design).items()
        )
        inputs = _Inputs(signature(design.kernel).name, files, sources, {_BENCH: cflags}, loops=loops)
        if design.bench and (obstacle := _other_prototype(kernel)):
            warning = f"{YOURS} ran on the host alone, as {obstacle}; the tool got the generated one"
            inputs = replace(inputs, warnings=(warning,))
        elif design.bench:
            staged = Staged.whole(Project.around(kernel.prototype, design.bench)).without(kernel)
            del files[_BENCH]
            inputs = self._with_bench(inputs, staged, staged.sources)
        return self._plan(inputs, target)

    def prepare_original(self, original: Original, target: Target) -> Plan:
        """The tool keeps its own defaults: they are part of the user's design."""
        staged, project = Staged.whole(original.project), original.project
        own = {place: path for place, path in staged.sources.items() if path in project.files}
        sources = {place: shlex.join(project.flags_of(path)) for place, path in own.items()}
        files = {"directives.tcl": original.directives} if original.directives else {}
        inputs = _Inputs(original.top, files, sources, {}, staged.copies, warnings=original.warnings)
        inputs = replace(inputs, has_settings=False, interfaces=tuple(_interfaces(original)))
        if project.bench:
            listed = {place: path for place, path in staged.sources.items() if path in project.bench.files}
            inputs = self._with_bench(inputs, staged, listed)
        elif generated := original.generated_bench():
            inputs = replace(
                inputs, files=files | generated, benches={_BENCH: _GENERATIONS[self.name].cflags}
            )
        else:
            warning = "it is not simulated: hlsfuse cannot generate a bench for it, so give `testbench`"
            inputs = replace(inputs, warnings=(*inputs.warnings, warning))
        return self._plan(inputs, target)

    def _with_bench(self, inputs: _Inputs, staged: Staged, sources: Mapping[str, str]) -> _Inputs:
        project = staged.project
        assert project.bench
        beside = ["-I."] * (not project.files)  # for `kernel.h`
        benches = {place: shlex.join([*project.flags_of(path), *beside]) for place, path in sources.items()}
        return replace(
            inputs,
            files=inputs.files | staged.files,
            copies=staged.copies,
            benches=benches | dict.fromkeys(project.data_entries, ""),
            arguments=shlex.join(project.bench.args),
        )

    def _plan(self, inputs: _Inputs, target: Target) -> Plan:
        launcher, generation = self.launcher, _GENERATIONS[self.name]
        until, percent = self.tool.until or "cosim", self.tool.uncertainty_percent
        uncertainty = f"{generation.uncertainty_percent if percent is None else percent:g}%"
        top, files = inputs.top, dict(inputs.files)
        if self.tool.tcl:
            files["extra.tcl"] = self.tool.tcl

        def script(mark: str | None) -> str:
            return render(
                __package__,
                _TCL,
                title=launcher.title,
                is_vitis=self.name == "vitis",
                top=top,
                sources=inputs.sources,
                benches=inputs.benches,
                directives="directives.tcl" in files,
                interfaces=inputs.interfaces,
                part=target.part.name,
                clock_ns=f"{target.clock_ns:g}",
                uncertainty=uncertainty,
                settings=generation.settings if inputs.has_settings else (),
                extra=bool(self.tool.tcl),
                stages=_stages(until),
                csim_arguments=inputs.arguments,
                cosim_arguments=str(_COSIMULATED_CALLS) if inputs.arguments is None else inputs.arguments,
                stamp=mark,
                stamp_file=STAMP,
                done=_DONE,
            )

        mark = stamp(files | {_TCL: script(None)}, inputs.copies)
        files[_TCL] = script(mark)
        files[SCRIPT] = launcher.script(
            self.tool,
            ["-f", _TCL],
            unified_arguments=["--mode", "hls", "--tcl", _TCL],
            sources=[*files, *inputs.copies],
            outputs=["project", "logs", "vitis_hls.log", "vivado_hls.log"],
        )
        known = planned(self.name, self.tool.version or launcher.title, top, target).updated(
            loops=inputs.loops,
            warnings=inputs.warnings,
            details={"until": until, "clock_uncertainty": uncertainty, "stamp": mark}
            | ({} if inputs.benches else {"simulated": False}),
        )
        threads, memory_mb = (4, 16_000) if until == "impl" else (1, 8000)
        limits = Limits(timeout_s=7200, threads=threads, memory_mb=memory_mb, retries=2)
        commands = (launcher.command(*_FAILURES),)
        return Plan(files=files, copies=inputs.copies, commands=commands, known=known, limits=limits)

    def parse(self, plan: Plan, folder: Path) -> Report:
        known, stages = plan.known, _stages(str(plan.known.details["until"]))
        stages = tuple(stage for stage in stages if known.details.get("simulated", True) or stage != "cosim")
        log, found = read_log(folder), combined(own_reports(folder))
        if failed := failure(known, found, log):
            return failed

        left = {
            "synth": ("no synthesis report", found.loops is not None and found.lut is not None),
            "cosim": ("no co-simulation report", found.cosim_passed and found.latency_avg is not None),
            "impl": ("no post-route report", found.details.get("vivado_stage") == "place and route"),
        }
        missing = [left[stage][0] for stage in stages if stage in left and not left[stage][1]]
        if stages[-1] not in left and _DONE not in log:
            missing.append(f"no sign that it finished `{stages[-1]}`")
        # Of a run elsewhere, the user may bring back as little as the synthesis report.
        if missing and not (returns.is_prepared(folder) and left["synth"][1]):
            raise HlsfuseError(f"{self.launcher.title} left {missing[0]}")

        refused = re.findall(r"^hlsfuse: could not set (.*)", log, re.MULTILINE)
        settings: list[JsonValue] = re.findall(r"^hlsfuse: set (.*)", log, re.MULTILINE)
        return judged(
            found.updated(
                **known.model_dump(include={"flow", "top", "part", "clock_target_ns"}),
                tool=found.tool if found.details.get("tool_version") else known.tool,
                loops=found.loops and [_in_the_kernel(loop, known.loops or ()) for loop in found.loops],
                warnings=[
                    *known.warnings,
                    *(f"there is {lack} among the files that were brought back" for lack in missing),
                    *(f"this release lacks `{setting}`, so its default applies" for setting in refused),
                    *found.warnings,
                ],
                details=found.details | known.details | {"settings": settings},
            )
        )


configured = OutsideFlow


def _outside_namespaces(design: Design) -> Design:
    """`set_top` and co-simulation know the top function by its plain name."""
    own = design.kernel.prototype
    return replace(design, kernel=replace(design.kernel, prototype=own and replace(own, namespaces=())))


def _other_prototype(kernel: Program) -> str | None:
    """Why the user's bench cannot call the function that the tool builds."""
    if streams := new_streams(kernel):
        return f"{streams[0]} is a stream in the design"
    return "the design is in no namespace" if kernel.prototype and kernel.prototype.namespaces else None


def _interfaces(original: Original) -> Iterator[tuple[str, ...]]:
    """The config's, which every variant gets."""
    for name, interface in original.interfaces.items():
        given = {key: getattr(interface, key) for key in ("mode", "bundle", "depth", "offset")}
        yield (
            *(word for key, value in given.items() if value for word in (f"-{key}", str(value))),
            original.top,
            name,
        )
    if original.control:
        yield "-mode", original.control, original.top, "return"


def _stages(until: str) -> tuple[str, ...]:
    return STAGES["vitis"][: STAGES["vitis"].index(until) + 1]


def _in_the_kernel(loop: LoopReport, labels: Sequence[LoopReport]) -> LoopReport:
    """A flattened nest is named by its labels joined with `_`, and goes by the innermost."""
    ends = [label for label in labels if f"_{loop.name}".endswith(f"_{label.name}")]
    # A long name is cut short, and a copy gets a number.
    starts = [label for label in labels if loop.name.startswith(label.name)]
    label = max(ends or starts, key=lambda label: len(label.name), default=LoopReport(name=loop.name))
    return loop.model_copy(update={"stage": label.stage, "position": label.position})
