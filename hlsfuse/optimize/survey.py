"""Reads a program into the quick model: its nests, the ways to pipeline each, and what stays as it is."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from hlsfuse.fusion.dependences import Dependences
from hlsfuse.hardware.operators import PLAIN, Operator
from hlsfuse.hardware.parts import Target
from hlsfuse.ir.affine import TRUE, Affine, constraint, junction
from hlsfuse.ir.counting import count_points
from hlsfuse.ir.dataflow import analyse
from hlsfuse.ir.fixed_lowering import lower_fixed
from hlsfuse.ir.intervals import constant_trips, interval, loop_interval
from hlsfuse.ir.program import Body, Loop, Program, While
from hlsfuse.ir.sizes import sample_sizes
from hlsfuse.ir.steps import Search
from hlsfuse.ir.traversal import statements
from hlsfuse.ir.types import IntType
from hlsfuse.optimize.area import NOTHING, Area, Unit
from hlsfuse.optimize.banks import Memory, Pattern, may_bank, patterns
from hlsfuse.optimize.concurrency import share_out, started_together
from hlsfuse.optimize.distances import band_distances
from hlsfuse.optimize.lane import Lane, guessed_bounds
from hlsfuse.optimize.pipelines import Cost, Operations, Pipeline, Span
from hlsfuse.schedule.bands import Level, levels, opened
from hlsfuse.schedule.directives import is_unrolled
from hlsfuse.schedule.nests import Loops, loops_in, within
from hlsfuse.schedule.vectorizing import private_depths

Nest = list[Pipeline]  # the same loops, with more and more of the outer ones left out of the pipeline

_MOST_BANDS = 3  # of one nest


class Survey:
    def __init__(self, program: Program, target: Target, search: Search, may_round: bool) -> None:
        self.program = replace(program, body=tuple(part for each in program.body for part in opened(each)))
        self._target, self._may_round, self._for_vitis = target, may_round, search.for_vitis
        self._lowered = lower_fixed(self.program)
        self._twins = dict(
            zip(map(id, loops_in(self.program.body)), loops_in(self._lowered.body), strict=True)
        )
        self._bounds, self._sizes = guessed_bounds(self._lowered), sample_sizes(program)
        self._flow = analyse(self.program)
        self._dependences = Dependences(self._flow)
        self.memories = {
            buffer.name: Memory(
                buffer, self._bounds[buffer.name], target.part.family, may_bank(program, buffer, search)
            )
            for buffer in self._lowered.buffers
        }
        self.nests: list[Nest] = []
        self._products: dict[int, set[Operator]] = {}  # by the number of the nest
        self.rest = self._straight(self._lowered.body, ())
        self._visit(self.program.body, ())
        self.together = started_together(nest[0] for nest in self.nests) if search.for_vitis else []
        share_out(self.together)

    @property
    def has_chained_products(self) -> bool:
        """Whether several nests have DSPs that they could share, if every product had a register."""
        nests = self._products.values()
        if self._for_vitis or self.program.bindings or any(each.latency for own in nests for each in own):
            return False
        return sum(any(each.dsp and self._is_chained(each) for each in own) for own in nests) > 1

    def _visit(self, body: Body, around: Loops) -> None:
        for statement in body:
            if isinstance(statement, While):
                self.rest = self.rest.plus(self._cost(self._lane().of_body(statement.body), 1))
            elif isinstance(statement, Loop) and not is_unrolled(statement):
                spine = _spine(statement)
                if spine and (nest := list(self._bands(spine, around))):
                    self.nests.append(nest)
                    continue
                inside = (*around, statement)
                cost = self._straight(self._twins[id(statement)].body, inside)
                if all(map(is_unrolled, statement.body)):
                    cost = replace(cost, cycles=self._count(inside))
                self.rest = self.rest.plus(cost)
                self._visit(statement.body, inside)

    def _lane(self) -> Lane:
        return Lane(self._lowered, self._target, self._bounds)

    def _straight(self, body: Body, around: Loops) -> Cost:
        """The statements of a lowered body that are in no loop of it."""
        total = Cost()
        for is_straight, run in groupby(body, is_unrolled):
            if is_straight:
                total = total.plus(self._cost(self._lane().of_body(tuple(run)), self._count(around)))
        return total

    def _cost(self, lane: Lane, runs: int) -> Cost:
        area, units = NOTHING, dict[Unit, int]()
        for each in self._operations(lane):
            area = area.plus(each.own, each.count)
            if each.unit:
                units[each.unit] = units.get(each.unit, 0) + math.ceil(each.count)
        return Cost(runs * (math.ceil(lane.depth) + 1), area, units)

    def _operations(self, lane: Lane) -> Iterator[Operations]:
        for (operator, axes), count in lane.operators.items():
            if operator.name == "mul":
                self._products.setdefault(len(self.nests), set()).add(operator)
            area = Area(operator.dsp, operator.lut, operator.ff)
            wiring = Area(0, operator.input_bits / 2, operator.input_bits / 2, 0, 1)
            if self._for_vitis and _is_small_product(operator):
                yield Operations(count, axes, wiring._replace(dsp=1), None)
            elif operator.is_large:
                name = operator.module or operator.name
                name += f" {len(self.nests)}" if self._is_chained(operator) else ""
                yield Operations(count, axes, wiring, Unit(name, area))
            else:
                yield Operations(
                    count, axes, area._replace(ff=area.ff + operator.result.width / 2, size=1), None
                )

    def _is_chained(self, operator: Operator) -> bool:
        """It runs in the cycle that loads its operands, which leaves no time to share it between nests."""
        return not operator.latency and self._target.ram_ns[1] + operator.delay_in <= self._target.logic_ns

    def _count(self, loops: Loops) -> int:
        if all(trips := [constant_trips(loop) for loop in loops]):
            return math.prod(count or 0 for count in trips)
        inside = [within(loop, Affine.of(loop.variable)) for loop in loops]
        steps = [constraint((Affine.of(e.variable) - e.lower) % e.step, "==") for e in loops if e.step > 1]
        domain = junction("and", (*inside, *steps)).substitute(self._fixed)
        return count_points(domain, tuple(loop.variable for loop in loops), TRUE)[1]

    @property
    def _fixed(self) -> dict[str, Affine]:
        return {name: Affine.of(value) for name, value in self._sizes.items()}

    def _bands(self, spine: Loops, around: Loops) -> Iterator[Pipeline]:
        """The whole spine and, where a dependence may hold that back, its inner parts."""
        stage = next((loop.label for loop in reversed((*around, spine[0])) if loop.label), None)
        if not stage or not self._count((*around, *spine)):
            return
        beside = Cost()
        for start, loop in enumerate(spine):
            stage = loop.label or stage
            if is_unrolled(loop):
                return
            if start == 0 or len(spine) - start < _MOST_BANDS + sum(map(is_unrolled, spine)):
                pipeline = self._pipeline(stage, spine[start:], (*around, *spine[:start]), beside)
                yield pipeline
                if not any(each.ranges[0][0] for each in pipeline.distances) and not _sums_alone(pipeline):
                    return
            beside = beside.plus(self._straight(self._twins[id(loop)].body, (*around, *spine[: start + 1])))

    def _pipeline(self, stage: str, loops: Loops, around: Loops, beside: Cost) -> Pipeline:
        variables = tuple(loop.variable for loop in loops)
        band, lowered = levels(loops[0], variables), levels(self._twins[id(loops[0])], variables)
        assert band and lowered
        lane = self._lane().of_band(lowered)
        spans = tuple(self._spans(band, around))
        runs = self._count(around)
        filled = min(self._count((*around, *loops)) / (runs * math.prod(span.most for span in spans)), 1)
        private = private_depths(self._flow, loops[0])
        used = self._patterns(lane, band)
        return Pipeline(
            stage,
            spans,
            runs,
            filled,
            math.ceil(lane.depth) + 1,
            list(self._operations(lane)),
            used,
            band_distances(self._dependences, band, len(around), lane),
            {self.memories[name]: depth for name, depth in private.items() if depth < len(band)},
            max((depth for name, depth in private.items() if not self._flow.is_exact(name)), default=0),
            not any(level.before or level.after for level in band[:-1]),
            any(memory.buffer.is_off_chip for memory in used),
            self._may_round,
            beside,
        )

    def _spans(self, band: Sequence[Level], around: Loops) -> Iterator[Span]:
        known = {name: (value, value) for name, value in self._sizes.items()}
        for loop in around:
            known[loop.variable] = loop_interval(loop, known)
        for level in band:
            loop = level.loop
            known[loop.variable] = loop_interval(loop, known)
            trips = constant_trips(loop)
            low, high = (
                interval(level.count(loop.lower), known)[0],
                interval(level.count(loop.upper - 1), known)[1],
            )
            moved = (
                n
                for n, each in enumerate(band)
                if loop.variable in (each.loop.upper - each.loop.lower).variables
            )
            yield Span(loop.variable, trips or max(high - low + 1, 1), trips or 0, frozenset(moved))

    def _patterns(self, lane: Lane, band: Sequence[Level]) -> dict[Memory, list[Pattern]]:
        counts: dict[str, Affine] = {}
        for level in band:
            counts[level.loop.variable] = (
                level.base.substitute(counts) + Affine.of(level.loop.variable) * level.loop.step
            )
        names = dict.fromkeys(name for (name, indices), _ in lane.accesses if indices)
        return {
            self.memories[name]: patterns(
                {
                    (indices, writes): axes
                    for ((each, indices), writes), axes in lane.accesses.items()
                    if each == name
                },
                counts,
                list(counts),
            )
            for name in names
        }


def _sums_alone(pipeline: Pipeline) -> bool:
    """Whether too few sums may be in flight to hide their operator, so that partial results could pay."""
    return pipeline.may_round and not pipeline.is_perfect and pipeline.spans[0].most < 16


def _spine(loop: Loop) -> Loops | None:
    """The loops down to the innermost, if each holds just the next and the user has directed none."""
    asked = loop.directives
    inner = [each for each in loop.body if not is_unrolled(each)]
    if asked.placed or asked.factor > 1 or asked.flatten is False or asked.pipeline not in (None, 1):
        return None
    if inner:
        below = (
            _spine(inner[0]) if len(inner) == 1 and isinstance(inner[0], Loop) and not asked.unroll else None
        )
        return (loop, *below) if below else None
    windows = [each for each in loop.body if any(isinstance(s, Loop) for s in statements((each,)))]
    if (
        len(windows) == 1
        and isinstance(window := windows[0], Loop)
        and not window.directives.unroll
        and not asked.pipeline
    ):
        return (loop, *(_spine(window) or ()))
    return (loop,)


def _is_small_product(operator: Operator) -> bool:
    """Vitis gives one that feeds a sum a DSP, however narrow it is, and shares it with no other product."""
    is_varying = all(operand.constant is None for operand in operator.operands)
    is_narrow = isinstance(operator.result, IntType) and operator.dsp <= 1
    return operator.name == "mul" and is_narrow and is_varying and operator.style == PLAIN
