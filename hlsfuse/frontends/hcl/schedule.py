"""Schedules, which turn what was recorded into a Kernel and collect its steps."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Literal, NoReturn

from hlsfuse.errors import InputError, Position
from hlsfuse.frontends.hcl.expressions import Tensor
from hlsfuse.frontends.hcl.lowering import Lowering, Storage
from hlsfuse.frontends.hcl.operation import Function, compute
from hlsfuse.frontends.hcl.stage import Loop, Stage, unsupported, whole
from hlsfuse.frontends.hcl.tracing import Statement, current, here, listed, mistake, trace
from hlsfuse.frontends.hcl.types import to_ir
from hlsfuse.frontends.parameters import check_names, scalar_value
from hlsfuse.ir import steps
from hlsfuse.ir.program import Buffer, Program, Role
from hlsfuse.ir.steps import Kernel, Step
from hlsfuse.ir.traversal import fresh_name

_MAX_FRAMES = 30_000  # about three for each operator of an expression that Python's own loops unrolled
_KINDS: tuple[Literal["complete", "block", "cyclic"], ...] = ("complete", "block", "cyclic")

# While a script runs: the schedules that it has made.
MADE: ContextVar[list[Schedule] | None] = ContextVar("schedules", default=None)


class Partition(IntEnum):
    Complete = 0
    Block = 1
    Cyclic = 2


@dataclass(frozen=True)
class MadeBuffer:
    """A buffer that a step has made."""

    name: str


class Schedule:
    """A kernel and its steps. It shares no state with any other."""

    def __init__(self, inputs: Sequence[Tensor], function: Function | None, name: str) -> None:
        self.name, self.position = name or "top", here()
        self.aliases = {self.name, getattr(function, "__name__", self.name)}
        self.steps: list[Step] = []
        self._inputs = [tensor._storage for tensor in inputs]
        with _deep_stack(self.position):
            self._statements, self._results = (
                self._traced(function, inputs) if function else (self._taken(), [])
            )
        lowering, self._program = self._lower({})
        self._notes = tuple(lowering.notes)
        final = lowering.builder.final_names
        self._names = {storage: final.get(b.name, b.name) for storage, b in lowering.buffers.items()}
        self._taken_names = {
            *self._program.buffer,
            *(v for n in lowering.nests.values() for v in n.loops.values()),
        }
        self._stages = {label: Stage(self, nest) for label, nest in lowering.nests.items()}
        for label, stage in self._stages.items():
            for place, index in enumerate(stage.axis):
                index._place = label, place
            if isinstance(owner := stage._nest.owner, Tensor):
                owner.axis, owner._stage = stage.axis, label
            with suppress(AttributeError):  # a bound method takes no attributes
                setattr(function, label, stage if owner is None else owner)
        if (made := MADE.get()) is not None:
            made.append(self)

    def kernel(self, params: Mapping[str, int | float] = {}) -> Kernel:
        """`params` fixes scalar arguments."""
        return Kernel(self._lower(params)[1] if params else self._program, tuple(self.steps), self._notes)

    def __getitem__(self, target: Tensor | Stage) -> Stage:
        """Another schedule's goes by its name, so that `kernel.B` serves each schedule of a function."""
        owned = (stage for stage in self._stages.values() if stage._nest.owner is target)
        name = target._stage or target.name if isinstance(target, Tensor) else getattr(target, "name", target)
        if (stage := next(owned, self._stages.get(str(name)))) is None:
            raise mistake(f"{name} is not a stage of this schedule", f"use one of {', '.join(self._stages)}")
        return stage

    def __getattr__(self, name: str) -> NoReturn:
        raise unsupported(name, "a schedule")

    def partition(
        self,
        target: Tensor | MadeBuffer,
        partition_type: int = Partition.Complete,
        dim: int = 0,
        factor: int = 0,
    ) -> None:
        if partition_type not in tuple(Partition):
            raise mistake(
                f"there is no partition type {partition_type!r}", "use hcl.Partition.Cyclic or its like"
            )
        kind = _KINDS[partition_type]
        banks = None if kind == "complete" else whole(factor, "the factor") or None
        self.steps.append(steps.Partition(self._buffer(target), kind, whole(dim, "dim"), banks, here()))

    def reshape(self, target: Tensor | MadeBuffer, shape: Sequence[int]) -> None:
        sizes = tuple(whole(size, "a size") for size in listed(shape))
        self.steps.append(steps.Reshape(self._buffer(target), sizes, here()))

    def bind_storage(self, target: Tensor | MadeBuffer, impl: str) -> None:
        chosen = _one_of(impl, ("bram", "lutram", "uram"))
        self.steps.append(steps.BindStorage(self._buffer(target), chosen, here()))

    def bind_op(
        self,
        op: str,
        impl: str | None = None,
        latency: int | None = None,
        stage: Tensor | Stage | None = None,
    ) -> None:
        name = None if stage is None else self[stage].name
        cycles = None if latency is None else whole(latency, "the latency")
        chosen = None if impl is None else _one_of(impl, ("dsp", "fabric"))
        self.steps.append(steps.BindOp(str(op), name, chosen, cycles, here()))

    def reuse_at(
        self, target: Tensor | MadeBuffer, parent: Stage, axis: Loop, name: str | None = None
    ) -> MadeBuffer:
        made = self._made(name or f"{self._buffer(target)}_reuse")
        self.steps.append(steps.ReuseAt(self._buffer(target), self[parent]._loop(axis), made.name, here()))
        return made

    def buffer_at(
        self,
        target: Tensor | MadeBuffer,
        parent: Stage | None = None,
        axis: Loop | None = None,
        name: str | None = None,
    ) -> MadeBuffer:
        made = self._made(name or f"{self._buffer(target)}_buffer")
        loop = None if parent is None else self[parent]._loop(axis)
        self.steps.append(steps.BufferAt(self._buffer(target), loop, made.name, here()))
        return made

    def fuse(self, *stages: Tensor | Stage) -> None:
        self.steps.append(steps.Fuse(self._labels(stages), here()))

    def outline(self, *stage_list: Stage | list[Stage], unify: bool = False) -> None:
        """Each stage, or list of stages, becomes a function."""
        if unify:
            raise mistake("outline cannot unify functions", "leave unify out")
        self.steps += (steps.Outline(self._labels(listed(each)), position=here()) for each in stage_list)

    def dataflow(self, *stages: Tensor | Stage) -> None:
        self.steps.append(steps.Dataflow(self._labels(stages), here()))

    def to(self, tensor: Tensor | list[Tensor], dst: object = None, fifo_depth: int = -1) -> None:
        """Stream to a stage, or to each of a list; with none, to all that read the tensor."""
        depth = None if whole(fifo_depth, "fifo_depth") < 0 else int(fifo_depth)
        for reader in (None,) if dst is None else self._labels(listed(dst)):
            self.steps += (steps.Stream(self._buffer(each), reader, depth, here()) for each in listed(tensor))

    def _labels(self, stages: Iterable[Tensor | Stage]) -> tuple[str, ...]:
        return tuple(self[stage].name for stage in stages)

    def _buffer(self, target: object) -> str:
        if isinstance(target, MadeBuffer):
            return target.name
        if isinstance(target, Tensor):
            if (
                name := self._names.get(target._storage, target._stage or target.name)
            ) in self._program.buffer:
                return name
            raise mistake(f"this schedule's kernel does not use {target.name}", "remove the step")
        raise mistake("this needs a tensor", "give one, or the result of reuse_at or buffer_at")

    def _made(self, wanted: str) -> MadeBuffer:
        self._taken_names.add(name := fresh_name(str(wanted), self._taken_names))
        return MadeBuffer(name)

    def _traced(self, function: Function, inputs: Sequence[Tensor]) -> tuple[list[Statement], list[Storage]]:
        results: list[Storage] = []

        def run() -> None:
            returned = function(*inputs)
            for tensor in () if returned is None else listed(returned):
                if not isinstance(tensor, Tensor):
                    cause = f"the kernel returns a {type(tensor).__name__}, not a tensor"
                    raise mistake(cause, "return the result of hcl.compute or hcl.scalar")
                if tensor._prefix or tensor._storage.contents or tensor._storage in self._inputs + results:
                    tensor = compute(
                        tensor.shape, lambda *i, source=tensor: source[i], "result", tensor.dtype
                    )
                results.append(tensor._storage)

        return trace(run)[0].statements, results

    def _taken(self) -> list[Statement]:
        """The waiting statements that share tensors with the inputs, however indirectly."""
        waiting, reached = current().statements, set(self._inputs)
        touched = {statement: _touched(statement) for statement in waiting}
        while found := [statement for statement, tensors in touched.items() if tensors & reached]:
            reached.update(*map(touched.pop, found))
        taken = [statement for statement in waiting if statement not in touched]
        if not taken:
            fix = "pass the tensors that the stages use; to schedule stages twice, write them in a function"
            raise mistake("no stage that is waiting for a schedule uses these tensors", fix)
        waiting[:] = touched
        return taken

    def _lower(self, params: Mapping[str, int | float]) -> tuple[Lowering, Program]:
        lowering = Lowering(self.position)
        builder = lowering.builder
        with _deep_stack(self.position):
            has_scalars = any(storage.is_scalar for storage in self._inputs)
            written = _dry_run(self._statements).written if has_scalars else set()
            for storage in self._inputs:
                role = Role.VALUE if storage.is_scalar and storage not in written else Role.ARGUMENT
                shape = () if storage.is_scalar else storage.shape
                port = builder.argument(
                    Buffer(storage.name, to_ir(storage.dtype), shape, role, storage.position)
                )
                lowering.buffers[storage] = port
                if role is Role.VALUE:
                    lowering.fixed[storage] = scalar_value(port, params)
            check_names(params, [lowering.buffers[storage].name for storage in lowering.fixed], self.position)
            lowering.run(self._statements)
            for storage in self._results:
                builder.result(lowering.buffer(storage))
            return lowering, builder.finish(self.name, self.position)


def _one_of(value: object, allowed: tuple[str, ...]) -> Any:
    if str(value).lower() not in allowed:
        raise mistake(f"impl cannot be {value!r}", f"use one of {', '.join(allowed)}")
    return str(value).lower()


def _dry_run(statements: Sequence[Statement]) -> Lowering:
    """A mistake is reported when the statements are lowered for their own schedule."""
    lowering = Lowering(Position(""))
    with suppress(InputError):
        lowering.run(statements)
    return lowering


def _touched(statement: Statement) -> set[Storage]:
    return {storage for storage in _dry_run([statement]).buffers if not storage.contents}


@contextmanager
def _deep_stack(position: Position) -> Iterator[None]:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _MAX_FRAMES))
    try:
        yield
    except RecursionError:
        fix = "write a recursion as a loop, and a long sum with hcl.reduce_axis"
        raise InputError("the kernel's calls or expressions nest too deeply", position, fix) from None
    finally:
        sys.setrecursionlimit(limit)


def input_tensors(inputs: object) -> list[Tensor]:
    given = listed(inputs)
    if not all(isinstance(x, Tensor) and not x._prefix and not x._storage.contents for x in given):
        raise mistake(
            "this needs a tensor or a list of tensors", "make them with hcl.placeholder or hcl.compute"
        )
    if len({tensor._storage for tensor in given}) < len(given):
        raise mistake("a tensor is listed twice", "list each once")
    return given


def create_schedule(inputs: object, func: Function | None = None, name: str = "") -> Schedule:
    """Of `func(*inputs)`, or with no function, of the stages that were made from the inputs."""
    return Schedule(input_tensors(inputs), func, name)


customize = create_schedule
