"""Gives each FIFO the depth at which no task can wait for itself."""

from collections.abc import Mapping
from dataclasses import replace

from hlsfuse.errors import Refusal
from hlsfuse.fusion.costs import excerpt
from hlsfuse.hardware.parts import Target
from hlsfuse.ir.channels import channel_fault, prove_channels
from hlsfuse.ir.program import Buffer, Channel, Program, Region, Role
from hlsfuse.ir.steps import Decision, Stream
from hlsfuse.ir.tasks import capacity, dataflow_regions
from hlsfuse.ir.types import I64
from hlsfuse.ir.waits import networks
from hlsfuse.schedule.directives import default_directives

_MARGIN = 2  # a vendor tool's pipelines may be this many times as deep as the open flow's


def size_channels(program: Program, target: Target, decisions: list[Decision]) -> Program:
    """Deepens the FIFOs that need it, and proves the channels. The program has its directives."""
    runs = [] if channel_fault(program) else [run for _, run in dataflow_regions(program)]
    notes: list[Decision] = []
    try:
        lags: dict[str, int] = {}
        for run in (run for run in runs if any(networks(run, {}))):
            for task in (task for task in run.body if isinstance(task, Region)):
                lags[task.name] = max(lags.get(task.name, 0), _lag(run, task, target))
        depths = {name: depth for run in runs if lags for name, depth in _safe_depths(run, lags).items()}
        why = "so that it can't fill while its reader waits on another path or pipelines hold values back"
        sized = _deepened(program, depths, why, notes)
        prove_channels(sized, lags)
    except Refusal as error:  # of isl or of the scheduler
        notes = []
        whole = {b.name: capacity(b) for b in program.buffers if b.is_fifo}
        sized = _deepened(program, whole, f"which is all of them, as {error.cause}", notes)
        prove_channels(sized)
    decisions += notes
    return sized


def _deepened(program: Program, depths: Mapping[str, int], why: str, decisions: list[Decision]) -> Program:
    buffers = dict(program.buffer)
    for name, depth in depths.items():
        if depth > (before := _depth(buffers[name])):
            buffers[name] = replace(buffers[name], channel=Channel("fifo", depth))
            reason = f"it holds {depth:,} elements and not {before:,}, {why}"
            decisions.append(Decision("depth", (name,), True, reason, {"depth": depth}))
    return program if buffers == program.buffer else replace(program, buffers=tuple(buffers.values()))


def refuse_short_depths(run: Program, asked: Mapping[str, Stream]) -> None:
    """A depth that a step gives must do for tasks that are not pipelined, however deep the others are."""
    given = {name: step.depth for name, step in asked.items() if step.depth}
    for network in networks(default_directives(run), {}) if given else ():
        depths: dict[str, int] = {}
        for link in (link for link in network.fifos if link.buffer.name in given):
            name = link.buffer.name
            depths[name] = network.least_depth(link, depths, given[name])
            if depths[name] > given[name]:
                cause = (
                    f"stream: with a depth of {given[name]}, {asked[name].buffer} may fill while "
                    f"{link.reader.name} waits for what {link.writer.name} sends later, which is a deadlock"
                )
                raise Refusal(
                    cause, asked[name].position, f"leave the depth out, or give {depths[name]} or more"
                )


def _depth(buffer: Buffer) -> int:
    assert buffer.channel
    return buffer.channel.depth


def _sizing_order(fifo: Buffer) -> tuple[bool, int]:
    """The last FIFO of a path makes up for the others: one whose depth was not given, and the narrowest."""
    return _depth(fifo) == Channel("fifo").depth, -fifo.type.width * fifo.banks


def _safe_depths(run: Program, lags: Mapping[str, int]) -> dict[str, int]:
    found: dict[str, int] = {}
    for network in networks(run, lags):
        depths: dict[str, int] = {}
        for link in sorted(network.fifos, key=lambda link: _sizing_order(link.buffer)):
            name = link.buffer.name
            depths[name] = network.least_depth(link, depths, found.get(name, _depth(link.buffer)))
        found |= depths
    return found


def _lag(run: Program, task: Region, target: Target) -> int:
    """How many iterations the task's pipelines may hold."""
    from hlsfuse.hardware.predict import predict

    alone = excerpt(run, task.body, {buffer.name for buffer in run.buffers if not buffer.channel})
    counters = (
        Buffer(name, I64, (), Role.VALUE, task.position)
        for name in sorted(run.assumed.variables - run.buffer.keys())
    )
    alone = replace(alone, buffers=(*(replace(buffer, channel=None) for buffer in alone.buffers), *counters))
    held = (-(-loop.depth // loop.ii) for loop in predict(alone, target).loops if loop.ii and loop.depth)
    return _MARGIN * max(held, default=0)
