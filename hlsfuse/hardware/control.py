"""The control of a design: a tree of loops and branches, whose leaves are blocks with no loop inside."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from hlsfuse.errors import Position
from hlsfuse.hardware.graph import Counter
from hlsfuse.hardware.memories import Bank
from hlsfuse.hardware.truth import Truths, decided, truths
from hlsfuse.ir.affine import TRUE, Affine, Condition, junction
from hlsfuse.ir.distances import Level
from hlsfuse.ir.intervals import Interval, interval
from hlsfuse.ir.program import Assign, Binding


@dataclass(frozen=True, eq=False)
class Scope:
    """What is known at one place in the program."""

    sizes: Condition
    ranges: Mapping[str, Interval]  # of the size parameters and the counters
    counters: tuple[Counter, ...] = ()
    domain: Condition = TRUE  # of the counters, whenever control is here
    values: Mapping[str, Affine] = field(default_factory=dict)  # loop variables that are not their counters
    stage: str | None = None
    is_branched: bool = False  # the domain holds more than the counters' bounds
    own_port: Mapping[str, int] = field(default_factory=dict)  # of the RAMs that another task reads too

    def ports(self, bank: Bank) -> tuple[int, ...]:
        """Those that a block may use here."""
        name = bank.buffer.name
        return (self.own_port[name],) if name in self.own_port and bank.ports[1:] else bank.ports

    @cached_property
    def context(self) -> Condition:
        return junction("and", (self.sizes, self.domain))

    @cached_property
    def truths(self) -> Truths:
        return truths(self.context, tuple(self.ranges.items()))

    def where(self, condition: Condition) -> Scope:
        domain = junction("and", (self.domain, condition))
        return self if condition == TRUE else replace(self, domain=domain, is_branched=True)

    def binding(self, variable: str, value: Affine) -> Scope:
        return replace(self, values={**self.values, variable: value})

    def resolved(self, value: Affine) -> Affine:
        return value.substitute(self.values) if self.values else value

    def decided(self, condition: Condition) -> Condition:
        """A condition of the program in terms of counters and sizes, without what their ranges settle."""
        return decided(condition.substitute(self.values) if self.values else condition, self.ranges)


@dataclass(frozen=True, slots=True)
class Guarded:
    assign: Assign
    guard: Condition
    scope: Scope
    bindings: tuple[Binding, ...] = ()  # the last one for an operation applies


@dataclass(frozen=True, eq=False)
class Block:
    """Runs its statements once or, with `counters`, as one pipeline over all their values."""

    entry: Scope
    inside: Scope
    statements: tuple[Guarded, ...]
    position: Position
    counters: tuple[Counter, ...] = ()
    wanted_ii: int = 1

    @cached_property
    def levels(self) -> tuple[Level, ...]:
        lasts = (max(interval(c.last, self.inside.ranges)[0], c.first) for c in self.counters)
        pairs = zip(self.counters, lasts, strict=True)
        return tuple(Level(c.variable, c.first, c.last, last - c.first + 1) for c, last in pairs)


@dataclass(frozen=True, eq=False)
class Repeat:
    """Runs its body to the end before it starts the next iteration."""

    entry: Scope
    inside: Scope
    counter: Counter
    body: Sequence


@dataclass(frozen=True, eq=False)
class Branch:
    entry: Scope
    condition: Condition
    then: Sequence
    otherwise: Sequence


@dataclass(frozen=True, eq=False)
class Until:
    """Repeats its body while the scalar `flag` is set, and takes one cycle to leave."""

    entry: Scope
    flag: str
    body: Sequence
    loop: str
    position: Position


@dataclass(frozen=True, eq=False)
class Task:
    name: str
    body: Sequence
    after: tuple[int, ...]  # the earlier tasks that fill its ping-pong buffers: it starts when they are done


@dataclass(frozen=True, eq=False)
class Concurrent:
    """Ends with the last of its tasks."""

    entry: Scope
    name: str
    tasks: tuple[Task, ...]
    position: Position

    @property
    def body(self) -> Sequence:
        return tuple(control for task in self.tasks for control in task.body)


Control = Block | Repeat | Branch | Until | Concurrent
Sequence = tuple[Control, ...]


def controls(sequence: Sequence) -> Iterator[Control]:
    """Every node at any depth, in the order of the text."""
    for control in sequence:
        yield control
        if isinstance(control, Branch):
            yield from controls(control.then + control.otherwise)
        elif not isinstance(control, Block):
            yield from controls(control.body)
