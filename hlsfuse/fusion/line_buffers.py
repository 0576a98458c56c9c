"""Builds the windows that `windows.py` finds, of line buffers and registers.

A step in the innermost loop is a shift between registers; a step in an outer loop is a delay through a
line buffer, which is read once and written once in each iteration.
"""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from itertools import product

from hlsfuse.fusion.relayout import local_buffers, redirect, without_unused
from hlsfuse.fusion.windows import Tap, Window, feeder, find_window
from hlsfuse.ir.affine import Affine, Choice, Constraint, choice, constraint, extremum, junction_parts
from hlsfuse.ir.dataflow import Dataflow, analyse
from hlsfuse.ir.instances import Touch
from hlsfuse.ir.intervals import constant_trips
from hlsfuse.ir.printer import print_type
from hlsfuse.ir.program import Access, Assign, Body, Buffer, Loop, Program, Statement
from hlsfuse.ir.relations import TooHard, function, selection, union, where
from hlsfuse.ir.steps import Decision
from hlsfuse.ir.traversal import surround, widened, with_bodies
from hlsfuse.schedule.directives import is_unrolled
from hlsfuse.schedule.layout import inherited
from hlsfuse.schedule.nests import claim_name, taken_names


def slide_windows(program: Program, decisions: list[Decision]) -> tuple[Program, frozenset[str]]:
    """Also gives the names of the buffers that it made, which are as small as they can be."""
    flow = analyse(program)
    windows: dict[Buffer, Window] = {}
    for buffer in local_buffers(flow):
        with suppress(TooHard):  # folding reports it
            if window := find_window(flow, buffer):
                windows[buffer] = window
    if short := {id(window.loops[-1]) for window in windows.values() if _may_be_one_column(flow, window)}:
        return slide_windows(replace(program, body=_padded(program.body, short)), decisions)
    taken = taken_names(flow.program)
    moved: dict[Touch, Access] = {}
    registers: list[Buffer] = []
    lines: list[Buffer] = []
    starts: defaultdict[int, list[Statement]] = defaultdict(list)
    ends: defaultdict[int, list[Statement]] = defaultdict(list)
    for buffer, window in windows.items():
        layout = _Layout(buffer, flow.writers[buffer.name][-1], window, taken)
        moved |= {touch: layout.access(touch) for touch in flow.touches(buffer.name)}
        first, last = layout.copies()
        starts[id(window.loops[-1])] += first
        ends[id(window.loops[-1])] += last
        registers.append(layout.registers)
        lines += layout.lines.values()
        decisions.append(layout.decision())
    if not windows:
        return program, frozenset()
    slid = redirect(flow, moved, registers + lines)
    slid = without_unused(replace(slid, body=surround(program.body, slid.body, starts, ends)))
    return slid, frozenset(buffer.name for buffer in registers + lines)


def _may_be_one_column(flow: Dataflow, window: Window) -> bool:
    """A line buffer is then read just after it is written, which would halve the rate for every width."""
    row = window.loops[-1]
    if len(window.loops) < 2 or constant_trips(row) is not None or not all(map(is_unrolled, row.body)):
        return False
    sizes = flow.iterations[id(row)].prefix(0)
    width = row.upper - row.lower
    is_set_by_sizes = width.variables <= flow.program.buffer.keys()
    return is_set_by_sizes and bool(sizes & where((), constraint(width - 1, "==")))


def _padded(body: Body, loops: set[int]) -> Body:
    """With two iterations at least in the loops that have these ids."""
    return tuple(
        widened(s, s.lower, extremum("max", (s.upper, s.lower + 2)))
        if isinstance(s, Loop) and id(s) in loops
        else with_bodies(s, lambda inner: _padded(inner, loops))
        for s in body
    )


def _indices(touch: Touch) -> list[Affine]:
    return [index for index in touch.access.indices if isinstance(index, Affine)] if touch.access else []


def _length(index: Affine) -> int:
    return len(str(index))


def _by_cases(index: Affine) -> Affine:
    """With all that is added to a choice moved into its arms, where it mostly cancels out."""
    match [(atom, scale) for atom, scale in index.terms if isinstance(atom, Choice)]:
        case [(Choice(condition, then, otherwise) as atom, scale)]:
            rest, known = index - Affine.of(atom) * scale, dict[str, Affine]()
            for part in junction_parts("and", condition):
                match part:
                    case Constraint(Affine(((str(variable), 1 | -1 as sign),), constant), "=="):
                        known[variable] = Affine.of(-sign * constant)
            arms = (then * scale + rest).substitute(known), otherwise * scale + rest
            return choice(condition, *map(_by_cases, arms))
    return index


class _Layout:
    """The window's buffers. Indices run oldest first, as in the image; dimensions of one are left out."""

    def __init__(self, buffer: Buffer, write: Touch, window: Window, taken: set[str]) -> None:
        self.original, self.write, self.window = buffer, write, window

        def declare(suffix: str, shape: tuple[int, ...], banked: int) -> Buffer:
            name = claim_name(f"{buffer.source or buffer.name}_{suffix}", taken)
            banks = sum(size > 1 for size in shape[:banked])
            kept = tuple(n for n in shape if n > 1)
            return buffer.derived(name, kept, tuple(range(banks)))

        self.shape = tuple(reach + 1 for reach in window.reach)
        self.registers = declare("window", self.shape, len(self.shape))
        delayed = sorted({feeder(tap)[0] for tap in window.taps} - {len(window.lengths)})
        self.lines = {level: declare("lines", window.line_shape(level), level + 1) for level in delayed}
        self.lines = {level: self._laid_out(level, lines) for level, lines in self.lines.items()}

    def _laid_out(self, level: int, lines: Buffer) -> Buffer:
        """Along each loop, a line has the partition of the dimension that the loop steps through."""
        shape, dimensions = self.window.line_shape(level), {}
        for place, loop in enumerate(self.window.loops[level + 1 :], level + 1):
            stepped = [d for d, index in enumerate(_indices(self.write)) if loop.variable in index.variables]
            if stepped and shape[place] > 1:
                dimensions[stepped[-1]] = sum(size > 1 for size in shape[:place])
        return inherited(self.original, lines, dimensions)

    def _element(self, buffer: Buffer, shape: tuple[int, ...], indices: list[Affine]) -> Access:
        return Access(
            buffer.name, tuple(i for i, size in zip(indices, shape, strict=True) if size > 1), buffer.type
        )

    def _register(self, tap: tuple[Affine | int, ...]) -> Access:
        indices = [
            -Affine.of(distance) + reach for distance, reach in zip(tap, self.window.reach, strict=True)
        ]
        return self._element(self.registers, self.shape, [min(i, _by_cases(i), key=_length) for i in indices])

    def _line(self, level: int, tap: Tap) -> Access:
        bank = [
            Affine.of(reach - distance)
            for distance, reach in zip(tap[: level + 1], self.window.reach, strict=False)
        ]
        counts = [Affine.of(loop.variable) - loop.lower for loop in self.window.loops]
        place = counts[level + 1 :] or [counts[0] % self.window.lengths[0]]
        return self._element(self.lines[level], self.window.line_shape(level), bank + place)

    def access(self, touch: Touch) -> Access:
        distances = self.window.distances
        if touch not in distances:
            return self._register((0,) * len(self.shape))
        alike = union(distances[read] for read in touch.site.reads if read.access == touch.access)
        shared = set(touch.site.variables[: touch.site.shared_depth(self.write.site)])
        tap = list(alike.formulas(touch.site.variables))
        # isl spells a clamped index out case by case; the difference of the two indices is much shorter.
        for level, (written, read) in product(
            range(len(tap)), zip(*map(_indices, (self.write, touch)), strict=True)
        ):
            if len(str(gap := written - read)) < len(str(tap[level])) and written.variables <= shared:
                column = alike.then(selection(len(tap), (level,)))
                tap[level] = gap if column <= function(touch.site.variables, (gap,)) else tap[level]
        return replace(self._register(tuple(tap)), position=touch.position)

    def copies(self) -> tuple[list[Statement], list[Statement]]:
        """What each iteration starts with, and what it ends with."""
        position = self.original.position
        shifts: list[Statement] = []
        fills: list[Statement] = []
        saves: list[Statement] = []
        for tap in self.window.taps:
            level, newer = feeder(tap)
            if level in self.lines:
                fills.append(Assign(self._register(tap), self._line(level, tap), position))
                saves.append(Assign(self._line(level, tap), self._register(newer), position))
            else:
                shifts.append(Assign(self._register(tap), self._register(newer), position))
        return shifts + fills, saves

    def decision(self) -> Decision:
        lines = ", ".join(map(print_type, self.lines.values()))
        lines = lines and f"line buffers {lines} and "
        reason = (
            f"{print_type(self.original)} becomes {lines}a window of registers {print_type(self.registers)}"
        )
        figures = {
            "bits_before": self.original.bits,
            "bits_after": sum(b.bits for b in (*self.lines.values(), self.registers) if b.shape),
        }
        return Decision("shrink", (self.original.name,), True, reason, figures)
