"""The dataflow graph of one block: a straight run of statements, or the body of a pipeline.

An integer node stands for a number, not for bits. It is held in the narrowest type that its bounds
allow, and is extended or cut to fit wherever it is used.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Literal

from hlsfuse.errors import Position
from hlsfuse.hardware.memories import Bank
from hlsfuse.hardware.operators import Operator
from hlsfuse.hardware.widths import Bounds, narrowest
from hlsfuse.ir.affine import TRUE, Affine, Condition, constraint, extremum_operands, junction
from hlsfuse.ir.distances import Touch
from hlsfuse.ir.types import Type


@dataclass(frozen=True, eq=False, slots=True)
class Counter:
    """A loop's variable. It counts up by one from `first` to `last`, and then rests at `first` again."""

    variable: str
    first: int
    last: Affine  # never less than `first`
    highest: int
    loop: str  # as `stage.variable`
    position: Position

    @property
    def bounds(self) -> Condition:
        """Holds of the values that it takes."""
        value = Affine.of(self.variable)
        gaps = value - self.first, *(end - value for end in extremum_operands("min", self.last))
        return junction("and", map(constraint, gaps))


@dataclass(eq=False, slots=True)
class Node:
    wire: Type  # as the hardware makes it
    bounds: Bounds
    operands: tuple[Node, ...] = ()
    meaning: str | Affine | Condition = ""  # the user's scalar, or what it computes; it gives the name
    type: Type = field(init=False)  # as it is kept

    def __post_init__(self) -> None:
        self.type = narrowest(self.bounds) if self.bounds else self.wire


@dataclass(eq=False, slots=True, kw_only=True)
class Constant(Node):
    value: int  # an integer itself, or a float's bits


@dataclass(eq=False, slots=True, kw_only=True)
class Induction(Node):
    """A register that follows `scale * counter + offset`, as its quotient or its remainder by `divisor`."""

    counter: Counter
    scale: int
    offset: int
    divisor: int
    part: Literal["floordiv", "mod"]


@dataclass(eq=False, slots=True, kw_only=True)
class Operation(Node):
    operator: Operator


Index = tuple[Affine | Node, ...]


@dataclass(eq=False, slots=True, kw_only=True)
class Transfer(Node):
    """A load, or a store of `data`. It happens where both `guard` and `predicate` hold."""

    bank: Bank
    index: Index = ()
    guard: Condition = TRUE
    predicate: Node | None = None
    data: Node | None = None
    marks: tuple[Condition, ...] = ()  # where TUSER and TLAST are set, for a stream with a sideband
    sideband: tuple[Node, ...] = ()  # their truths
    address: Node | None = None  # None for a register or a stream
    enable: Node | None = None  # None: always

    @property
    def touch(self) -> Touch:
        return Touch(tuple(i if isinstance(i, Affine) else None for i in self.index), self.guard)


def reachable(
    roots: list[Node], needs: Callable[[Node], Sequence[Node]] = attrgetter("operands")
) -> list[Node]:
    """The roots and all that they need, in the order in which a depth-first search finishes them."""
    order: list[Node] = []
    seen: set[Node] = set()
    stack = [(root, False) for root in reversed(roots)]
    while stack:
        node, finished = stack.pop()
        if finished:
            order.append(node)
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            stack += [(operand, False) for operand in reversed(needs(node))]
    return order
