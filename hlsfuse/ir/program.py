"""The grammar of the IR. A Program is a frozen tree.

Names are the user's own and may hold any text; backends make them legal. No two buffers share a
name, and a loop variable shares its name with no buffer and no enclosing loop.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import Literal

from hlsfuse.errors import Position
from hlsfuse.ir.affine import TRUE, Affine, Condition, constraint, junction
from hlsfuse.ir.callees import Callee
from hlsfuse.ir.prototype import Prototype
from hlsfuse.ir.types import BOOL, FloatType, Type

# Expressions. None has a side effect.


@dataclass(frozen=True, slots=True)
class Const:
    """Held as bits, so that NaN equals itself and -0.0 differs from 0.0."""

    bits: int
    type: Type

    @staticmethod
    def of(value: float, type: Type) -> Const:
        return Const(type.encode(value), type)

    @property
    def value(self) -> float:
        return self.type.decode(self.bits)


@dataclass(frozen=True, slots=True)
class Access:
    """One element of a buffer: a load, or an assignment's target. An Expr index depends on data."""

    buffer: str
    indices: tuple[Affine | Expr, ...]
    type: Type
    position: Position | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class IndexValue:
    """An affine expression as data, wrapped to an integer type."""

    value: Affine
    type: Type


@dataclass(frozen=True, slots=True)
class Holds:
    """An affine condition as data."""

    condition: Condition
    type: Type = BOOL


@dataclass(frozen=True, slots=True)
class Op:
    """One of the operations in `operations.py`."""

    name: str
    operands: tuple[Expr, ...]
    type: Type


@dataclass(frozen=True, slots=True)
class Select:
    """C's `?:`. The arm that is not taken is not evaluated, so it may be out of bounds."""

    condition: Expr
    then: Expr
    otherwise: Expr
    type: Type


Expr = Const | Access | IndexValue | Holds | Op | Select

# Statements.


@dataclass(frozen=True, slots=True)
class Origin:
    """The kernel's statement and iteration that a statement stands for. Frontends leave it out."""

    statement: int
    iteration: tuple[Affine, ...]


@dataclass(frozen=True, slots=True)
class Assign:
    """`if (guard) target = value`. With no target, it is a load whose value is unused.

    In a design, an assignment with no origin is an inserted copy: its value is an Access.
    """

    target: Access | None
    value: Expr
    position: Position
    guard: Expr | None = None
    origin: Origin | None = None


@dataclass(frozen=True, slots=True)
class Directives:
    """How a loop is built. They never change what it computes. What a kernel leaves open gets a default."""

    pipeline: int | None = None  # the initiation interval to aim for, or 0 for off; loops inside are unrolled
    unroll: bool = False  # in full; the trip count is constant
    flatten: bool | None = None  # the body is one loop, pipelined or flattened, and they run as one pipeline
    factor: int = 1  # unroll by this much; the compiler splits the loop, so a design never has it
    # Marks of a schedule. No design has them either.
    placed: bool = False  # a step made or directed this loop, so fusion keeps it as it is
    alone: bool = False  # a step made this nest a function or a task, so nothing is fused with it unasked


NO_DIRECTIVES = Directives()


@dataclass(frozen=True, slots=True)
class Loop:
    """`for (variable = lower; variable < upper; variable += step)`, with a positive step."""

    variable: str
    lower: Affine
    upper: Affine
    body: Body
    position: Position
    step: int = 1
    label: str | None = None  # names the stage that starts at this loop
    directives: Directives = NO_DIRECTIVES


@dataclass(frozen=True, slots=True)
class If:
    condition: Condition
    then: Body
    otherwise: Body
    position: Position


@dataclass(frozen=True, slots=True)
class While:
    """A loop whose trip count depends on data. It is one opaque statement, and moves whole."""

    condition: Expr
    body: Body
    position: Position
    label: str | None = None
    origin: Origin | None = None


@dataclass(frozen=True, slots=True)
class Call(While):
    """`if (condition) callee(...)`, of a function that is left as written. Like a While, it moves whole.

    Its body is never run. It says what the call may touch: an assignment for each buffer of an operand, with
    no target if it is only read. The last is to a scalar of state that all calls share, which orders them.
    """

    callee: Callee = field(kw_only=True)

    @property
    def order(self) -> str:
        last = self.body[-1]
        assert isinstance(last, Assign) and last.target
        return last.target.buffer


@dataclass(frozen=True, slots=True)
class Region:
    """A boundary that means the same as running its body in order.

    A `call` was inlined, and a `function` is emitted as one. The body of a `dataflow` region is `task`
    regions, which run at the same time and meet only in channels.
    """

    name: str
    body: Body
    position: Position
    kind: Literal["call", "function", "dataflow", "task"] = "call"


Statement = Assign | Loop | If | While | Region
Body = tuple[Statement, ...]

# Storage.


class Role(Enum):
    ARGUMENT = "argument"  # passed by reference
    VALUE = "value"  # a scalar passed by value and never written; an integer one may be a size parameter
    RESULT = "result"  # a returned buffer, or a returned scalar
    INPUT = "input"  # a local array that is read and never written, made a port
    OUTPUT = "output"  # a local array that is written and never read, made a port
    LOCAL = "local"  # undefined until it is written
    CONSTANT = "constant"  # a read-only table
    STATE = "state"  # a static or global variable, which keeps its values between calls

    @property
    def is_port(self) -> bool:
        return self not in (Role.LOCAL, Role.CONSTANT, Role.STATE)

    @property
    def is_observable(self) -> bool:
        return self.is_port or self is Role.STATE


@dataclass(frozen=True, slots=True)
class Banking:
    """One dimension, counted from 0, dealt out to `factor` memories in turn or in blocks."""

    dimension: int
    kind: Literal["cyclic", "block"]
    factor: int


@dataclass(frozen=True, slots=True)
class Interface:
    """How a port is wired. `axis` and `ap_fifo` need each element accessed once, in order."""

    mode: Literal["ap_memory", "bram", "m_axi", "s_axilite", "axis", "ap_fifo", "ap_none", "ap_vld"]
    bundle: str | None = None
    depth: int | None = None
    offset: Literal["slave", "direct", "off"] | None = None  # how an m_axi port gets its address
    sideband: Literal["video", "packet"] | None = None  # TUSER and TLAST that `Buffer.marks` gives
    fields: tuple[tuple[str, int], ...] = ()  # an element packs these members of an ap_axiu, lowest first
    extent: tuple[Affine, ...] = ()  # the corner of the array that a stream carries; () is all of it


@dataclass(frozen=True, slots=True)
class Channel:
    """The storage of a local buffer that one task writes and a later one reads. Each bank has its own.

    In a `fifo`, each element is written once and read once, in the same order.
    """

    kind: Literal["fifo", "pingpong"]
    depth: int = 2  # in elements, or in copies of the buffer


@dataclass(frozen=True, slots=True)
class Binding:
    """How one kind of operation is built, in the statements that come from these of the kernel's."""

    statements: frozenset[int]
    operation: str
    implementation: Literal["dsp", "fabric"] | None = None
    latency: int | None = None


@dataclass(frozen=True, slots=True)
class Buffer:
    """An array in row-major order, or a scalar, whose shape is ()."""

    name: str
    type: Type
    shape: tuple[int, ...]
    role: Role
    position: Position
    contents: tuple[int, ...] = ()  # as bits: a constant's elements, or the first of state, else zeros
    declared: str | None = None  # a port's type as the kernel spells it, such as `memref<4xindex>`
    partitioned: tuple[int, ...] = ()  # dimensions split completely; with all of them, it is registers
    banked: tuple[Banking, ...] = ()  # dimensions split in part
    storage: Literal["bram", "lutram", "uram"] | None = None  # None leaves it to the tool
    interface: Interface | None = None  # of a port; None is ap_memory for an array
    source: str | None = None  # in a design, the kernel's buffer that this one serves
    channel: Channel | None = None
    scratch: bool = False  # an argument whose final contents don't matter
    inexact: FloatType | None = None  # of a table that library functions filled: their coarsest type

    def derived(self, name: str, shape: tuple[int, ...], partitioned: tuple[int, ...] = ()) -> Buffer:
        """A local that holds some of this buffer's values."""
        source = self.source or self.name
        return Buffer(
            name, self.type, shape, Role.LOCAL, self.position, partitioned=partitioned, source=source
        )

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_stream(self) -> bool:
        return self.interface is not None and self.interface.mode in ("axis", "ap_fifo")

    @property
    def is_fifo(self) -> bool:
        """Between two tasks."""
        return self.channel is not None and self.channel.kind == "fifo"

    @property
    def is_off_chip(self) -> bool:
        return self.interface is not None and self.interface.mode == "m_axi"

    @property
    def extent(self) -> tuple[Affine, ...]:
        return (self.interface and self.interface.extent) or tuple(map(Affine.of, self.shape))

    def marks(self, indices: Sequence[Affine]) -> tuple[Condition, Condition]:
        """Where a stream with a sideband sets TUSER and TLAST. A video's lines are its first dimension."""
        assert self.interface
        ends = [constraint(size - index - 1, "==") for size, index in zip(self.extent, indices, strict=True)]
        is_lines = self.interface.sideband == "video" and len(ends) > 1
        first = junction("and", (constraint(index, "==") for index in indices))
        return first, junction("and", ends[is_lines:])

    @property
    def bits(self) -> int:
        return self.size * self.type.width

    @property
    def banks(self) -> int:
        return math.prod([*(self.shape[d] for d in self.partitioned), *(each.factor for each in self.banked)])

    @property
    def stored_bits(self) -> int:
        if self.channel is None:
            return self.bits
        return self.channel.depth * (self.banks * self.type.width if self.is_fifo else self.bits)


Control = Literal["ap_ctrl_hs", "ap_ctrl_chain", "ap_ctrl_none"]  # how calls start and end


@dataclass(frozen=True)
class Program:
    """`buffers` starts with the ports in signature order: arguments, results, then inputs and outputs."""

    name: str
    buffers: tuple[Buffer, ...]
    body: Body
    position: Position
    language: Literal["mlir", "c", "c++"] = "mlir"  # of each `Buffer.declared`
    assumed: Condition = TRUE  # holds of the size parameters
    prototype: Prototype | None = field(default=None, compare=False)  # of a C or C++ kernel
    typical: tuple[tuple[str, int], ...] = ()  # of the size parameters that were given a range
    aliases: tuple[tuple[str, str], ...] = ()  # pairs of arguments that may overlap in any way
    bindings: tuple[Binding, ...] = ()
    control: Control = "ap_ctrl_hs"
    may_reassociate: bool = False  # float reductions may take their terms in another order

    @cached_property
    def buffer(self) -> dict[str, Buffer]:
        return {buffer.name: buffer for buffer in self.buffers}

    @property
    def ports(self) -> tuple[Buffer, ...]:
        return tuple(buffer for buffer in self.buffers if buffer.role.is_port)

    @property
    def local_bits(self) -> int:
        """The storage of local arrays. Scalars are wires or registers of the datapath."""
        return sum(b.stored_bits for b in self.buffers if b.role in (Role.LOCAL, Role.STATE) and b.shape)

    def binding(self, statement: Assign, operation: str) -> Binding | None:
        """The last one that applies."""
        number = statement.origin.statement if statement.origin else None
        found = (b for b in reversed(self.bindings) if b.operation == operation and number in b.statements)
        return next(found, None)
