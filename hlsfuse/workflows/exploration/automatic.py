"""`space: auto`: the choices that a kernel's stages leave open, each of which is tried on its own first."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, cast

from hlsfuse.errors import HlsfuseError
from hlsfuse.ir.affine import Affine
from hlsfuse.ir.intervals import constant_trips
from hlsfuse.ir.program import Access, Body, Loop, Program
from hlsfuse.ir.steps import Kernel
from hlsfuse.ir.traversal import fresh_name, loads, stores, without_regions
from hlsfuse.schedule.interfaces import NoStream
from hlsfuse.schedule.reference import make_reference
from hlsfuse.schedule.stages import nests
from hlsfuse.workflows.exploration.budgets import budget_points
from hlsfuse.workflows.exploration.space import Dimension, Space
from hlsfuse.workflows.exploration.sweep import Sweep
from hlsfuse.workflows.recipe import Recipe, WrittenStep

_LANES = (1, 2, 4, 8, 16)
_MOST_SHIFTING = 4  # lanes of a loop whose start moves: each reaches every bank, which costs their square
_WINDOW = 7  # a reduction with no longer loop is unrolled by default
_MOST_OWN = 6  # nests with a dimension of their own, for each kind of choice
_MOST_SHARING = 24  # nests that share the dimension `lanes`
_UNKNOWN_TRIPS = 64


@dataclass(frozen=True)
class _Nest:
    """The loops from a stage's outermost one to an innermost one."""

    loops: dict[str, Loop]  # by the name that steps use
    outer: tuple[str, ...]  # those over its result

    @property
    def stage(self) -> Loop:
        return next(iter(self.loops.values()))

    @property
    def last(self) -> str:
        return self.outer[-1]

    @property
    def reductions(self) -> list[str]:
        return [
            name for name, loop in self.loops.items() if name not in self.outer and _trips(loop) > _WINDOW
        ]

    @property
    def inner_reduction(self) -> str | None:
        place = list(self.loops).index
        return next((name for name in self.reductions if place(name) > place(self.last)), None)

    @property
    def work(self) -> int:
        return math.prod(map(_trips, self.loops.values()))

    @property
    def lanes(self) -> list[int]:
        loop = self.loops[self.last]
        most = min(_trips(loop), _MOST_SHIFTING if loop.lower.terms else _LANES[-1])
        return [count for count in _LANES if count <= most]

    def widened(self, factor: object) -> WrittenStep:
        step = "unroll_and_jam" if self.inner_reduction else "unroll"
        return WrittenStep(step, {"loop": self.last, "factor": factor})


def derive(sweep: Sweep, base: Recipe) -> Sweep:
    kernel, base = base.read(), replace(base, inputs={})
    program, _ = make_reference(kernel.program)
    found: dict[str, _Nest] = {}  # of those that share their last loop over a result, the largest
    for nest in sorted(_nests(without_regions(program.body), {}, ""), key=lambda nest: -nest.work):
        found.setdefault(nest.last, nest)
    stages: dict[str, _Nest] = {}
    for nest in found.values():
        stages.setdefault(str(nest.stage.label), nest)
    switches = cast(dict[str, bool], sweep.template.get("optimize", {}))
    choices = _Choices(base, kernel, switches.get("bank_arguments", True))
    choices.dimensions["fuse"] = ["none", "auto", "max"]
    if len(stages) > 1:
        choices.dimensions["dataflow"] = ["none", "auto"]
    choices.place(stages)
    choices.widen(list(found.values()), program)
    dimensions = (
        Dimension(name=name, length=len(v), listed=tuple(v)) for name, v in choices.dimensions.items()
    )
    schedule = [{step.name: step.options} for step in choices.schedule]
    derived = {
        "space": Space(dimensions=tuple(dimensions)),
        "template": {"schedule": schedule} if schedule else {},
        "optimised": budget_points(base, kernel, sweep.limits, switches)[: sweep.points],
    }
    return sweep.model_copy(update=derived)


def _nests(body: Body, around: dict[str, Loop], label: str) -> Iterator[_Nest]:
    for loop in nests(body):
        if isinstance(loop, Loop) and (own := loop.label or label):
            loops = around | {f"{own}.{loop.variable}": loop}
            yield from [*_nests(loop.body, loops, own)] or [_Nest(loops, _over_the_result(loops))]


def _over_the_result(loops: dict[str, Loop]) -> tuple[str, ...]:
    """A sum in a scalar has the array that is written after it as its result."""
    written = (access for loop in reversed(loops.values()) for access in [*stores((loop,))][::-1])
    indices = next((access.indices for access in written if access.indices), ())
    moving = {name for index in indices for name in _variables(index)}
    return tuple(name for name, loop in loops.items() if loop.variable in moving) or (next(iter(loops)),)


def _trips(loop: Loop) -> int:
    return constant_trips(loop) or _UNKNOWN_TRIPS


def _variables(index: object) -> frozenset[str]:
    return index.variables if isinstance(index, Affine) else frozenset()


def _arrays(accesses: Iterator[Access]) -> set[str]:
    return {access.buffer for access in accesses if access.indices}


@dataclass(frozen=True)
class _Placement:
    dimension: str
    step: WrittenStep
    stages: tuple[str, str]  # the one that moves, and its reader
    followers: list[tuple[WrittenStep, str]] = field(default_factory=list)  # with when each is left out


class _Choices:
    def __init__(self, base: Recipe, kernel: Kernel, bank_arguments: bool) -> None:
        self._base, self._kernel = base, kernel
        self._unbanked = set() if bank_arguments else {port.name for port in kernel.program.ports}
        self._placements: list[_Placement] = []
        self.dimensions: dict[str, list[Any]] = {}
        self.schedule: list[WrittenStep] = []  # with placeholders

    def place(self, stages: dict[str, _Nest]) -> None:
        """A stage with one reader may be computed at each of that reader's loops."""
        readers = defaultdict[str, set[str]](set)
        for name, nest in stages.items():
            for array in _arrays(loads((nest.stage,))):
                readers[array].add(name)
        pairs = []
        for name, nest in stages.items():
            after = {each for array in _arrays(stores((nest.stage,))) for each in readers[array]} - {name}
            pairs += [(name, *after)] if len(after) == 1 else []
        for name, reader in pairs[:_MOST_OWN]:
            steps = (WrittenStep("compute_at", {"stage": name, "at": at}) for at in stages[reader].outer)
            if legal := [step for step in steps if self._is_legal(step)]:
                level = self._add("at", name, [None, *(step.options["at"] for step in legal)])
                self._placements += (_Placement(level, step, (name, reader)) for step in legal)
                self.schedule.append(WrittenStep("compute_at", {"stage": name, "at": f"{{{level}}}"}))

    def widen(self, found: list[_Nest], program: Program) -> None:
        """Lanes along the last loop over each result, and banks for the arrays that they move through."""
        found = [nest for nest in found if len(nest.lanes) > 1]
        own = [nest for nest in found if nest.reductions][:_MOST_OWN]
        for nest in own:
            self._reorder(nest)
        others = [nest for nest in found if nest not in own][:_MOST_SHARING]
        own, others = ([nest for nest in group if self._is_legal(nest.widened(2))] for group in (own, others))
        counts = [(nest, self._add("lanes", _owner(nest.last), nest.lanes)) for nest in own]
        if others:  # they stream into one another, so lanes for one alone gain little
            shared = self._add("lanes", "", max((nest.lanes for nest in others), key=len))
            counts += ((nest, shared) for nest in others)
        banks = defaultdict[tuple[str, int], dict[str, None]](dict)
        for nest, lanes in counts:
            count = lanes if self.dimensions[lanes] == nest.lanes else f"min({lanes}, {nest.lanes[-1]})"
            conditions = [f"{count} > 1", *self._conditions(nest, nest.widened(2), f"{count} == 1")]
            self.schedule.append(nest.widened(_placeholder(count, conditions)))
            last = nest.loops[nest.last]
            for access in (*loads((last,)), *stores((last,))):
                for dimension, index in enumerate(access.indices):
                    if last.variable in _variables(index):
                        banks[access.buffer, dimension][lanes] = None
        for (name, dimension), users in banks.items():
            self._partition(program, name, dimension, list(users))

    def _reorder(self, nest: _Nest) -> None:
        """With the reduction outside, a sum has time to finish before its next term comes."""
        step = WrittenStep("reorder", {"loops": (loops := [nest.inner_reduction, nest.last])})
        if nest.inner_reduction and self._is_legal(step):
            order = self._add("order", _owner(nest.inner_reduction), [None, loops])
            conditions = self._conditions(nest, step, f"{order} == null")
            self.schedule.append(WrittenStep("reorder", {"loops": _placeholder(order, conditions)}))

    def _partition(self, program: Program, name: str, dimension: int, lanes: list[str]) -> None:
        buffer = program.buffer[name]
        is_ram = not buffer.interface or buffer.interface.mode in ("ap_memory", "bram")
        is_fixed = buffer.banks > 1 or name in self._unbanked or any(name in pair for pair in program.aliases)
        if is_ram and not is_fixed:
            count = f"max({', '.join(lanes)})" if len(lanes) > 1 else lanes[0]
            if (size := buffer.shape[dimension]) < _LANES[-1]:
                count = f"min({count}, {size})"
            keys = {"buffer": name, "kind": "cyclic", "dim": dimension + 1}
            self.schedule.append(
                WrittenStep("partition", keys | {"factor": _placeholder(count, [f"{count} > 1"])})
            )

    def _conditions(self, nest: _Nest, step: WrittenStep, is_off: str) -> Iterator[str]:
        """The step is left out where a stage's place forbids it, alone or after an earlier step."""
        for each in (each for each in self._placements if nest.stage.label in each.stages):
            is_elsewhere = f"{each.dimension} != {each.step.options['at']!r}"
            if not self._is_legal(each.step, step):
                yield is_elsewhere
                continue
            for earlier, earlier_is_off in each.followers:
                if not self._is_legal(each.step, earlier, step):
                    yield f"({is_elsewhere} or {earlier_is_off})"
            each.followers.append((step, is_off))

    def _add(self, kind: str, stage: str, values: list[Any]) -> str:
        wanted = re.sub(r"\W", "_", f"{kind}_{stage}", flags=re.ASCII).strip("_")
        self.dimensions[name := fresh_name(wanted, set(self.dimensions))] = values
        return name

    def _is_legal(self, *steps: WrittenStep) -> bool:
        try:
            replace(self._base, fuse="none", schedule=steps).design(self._kernel)
        except NoStream:
            return True  # further fusion may put the stream in order
        except HlsfuseError:
            return False
        return True


def _owner(loop: str) -> str:
    return loop.rpartition(".")[0]


def _placeholder(value: str, conditions: Iterable[str]) -> str:
    """It leaves its step out unless all the conditions hold."""
    test = " and ".join(conditions)
    return f"{{{value} if {test} else null}}" if test else f"{{{value}}}"
