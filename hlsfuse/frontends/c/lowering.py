"""The state of reading one kernel. Each kind of node has a rule, in the module for its sort."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from hlsfuse.errors import Position
from hlsfuse.frontends.c.arithmetic import Bits, Joined, concatenate, convert, extract, insert
from hlsfuse.frontends.c.directives import Directive
from hlsfuse.frontends.c.nodes import Node
from hlsfuse.frontends.c.places import Address, Memory, Place, Storage
from hlsfuse.frontends.c.pragma_text import Pragma
from hlsfuse.frontends.c.ranks import Transfer
from hlsfuse.frontends.c.sources import Sources
from hlsfuse.frontends.c.types import FUNCTION, Array, Opaque, Pointer, Record, Scalar
from hlsfuse.frontends.c.variables import Variable, VariableBuilder
from hlsfuse.ir.program import Binding, Buffer, Channel, Const, Directives, Expr
from hlsfuse.ir.steps import Decision
from hlsfuse.ir.types import BOOL, I32, IntType

if TYPE_CHECKING:
    from hlsfuse.frontends.c.references import StandIn
    from hlsfuse.frontends.c.wrapping import Suspect

Value = Expr | Place | Address | Bits | Joined | None
Rule = Callable[["Lowering", Node], Value]


@dataclass(frozen=True)
class Rules:
    """They call one another through the Lowering, as they could not import one another."""

    by_kind: Mapping[str, Rule]
    construct: Callable[[Lowering, Place, Node], object]
    copy: Callable[[Lowering, Value, Value, Node, bool], None]


YES, NO = Const(1, BOOL), Const(0, BOOL)

_ON_THE_HEAP = "dynamic memory is not supported", "declare an array of the largest size that is needed"
_REFUSED = {
    "GOTO_STMT": ("`goto` is not supported", "use a loop, `break`, `continue` or `return`"),
    "CXX_NEW_EXPR": _ON_THE_HEAP,
    "CXX_DELETE_EXPR": _ON_THE_HEAP,
    "LAMBDA_EXPR": ("a lambda is not supported", "write a function, and pass it what it captures"),
    "CXX_THROW_EXPR": ("exceptions are not supported", "return a status"),
    "CXX_TRY_STMT": ("exceptions are not supported", "return a status"),
}


@dataclass
class Findings:
    """What one reading learns that it should have known from the start. Reading repeats until it does."""

    data: set[str] = field(default_factory=set)  # the integer arguments that are no sizes
    mutable: set[int] = field(default_factory=set)  # the initialised tables that are written
    pitches: set[str] = field(default_factory=set)  # the sizes that are the length of a row
    ranked: set[tuple[str, Position | None]] = field(default_factory=set)  # streams, see `ranks.py`
    kept: dict[str, str] = field(default_factory=dict)  # the functions that are left as written, and why
    lengths: dict[str, int] = field(default_factory=dict)  # of arrays, as those functions declare them


@dataclass
class Scope:
    """A function, loop or switch, which `return`, `continue` or `break` can leave."""

    going: Variable  # false once the rest of it, or of this iteration, is to be skipped
    looping: Variable | None = None


@dataclass
class Frame:
    function: Node
    call: Position | None = None
    this: Place | None = None
    result: Place | None = None
    returns_printing: bool = False  # as `return printf(...)`, so that its call has no value either
    places: dict[int, Place] = field(default_factory=dict)  # by declaration
    aliases: dict[int, Value] = field(default_factory=dict)  # variables with no place, as `auto r = x[3]`
    names: dict[str, Place] = field(default_factory=dict)  # for pragmas
    scopes: list[Scope] = field(default_factory=list)
    directives: list[Directives] = field(default_factory=list)  # of the open loops
    awaited: list[Directive] = field(default_factory=list)  # until their variable is declared
    stand_ins: list[StandIn] = field(default_factory=list)


@dataclass(frozen=True)
class Static:
    """A variable that outlives a call."""

    declaration: Node
    place: Place
    contents: Mapping[str, tuple[int, ...]]  # the first, of each buffer that does not start as zeros


class Lowering:
    def __init__(
        self,
        rules: Rules,
        sources: Sources,
        findings: Findings,
        top: Node,
        directives: Sequence[Directive],
    ) -> None:
        self.sources, self.findings, self._rules = sources, findings, rules
        self.top, self.builder = top, VariableBuilder(top.position)
        self.memory = Memory(self.builder)
        self.frames: list[Frame] = []
        self.arguments: dict[str, Storage] = {}
        self.statics: dict[int | str, Static] = {}
        self.transfers: list[Transfer] = []
        self.inlined = {top.position}  # of each function that is part of the kernel
        self.label: str | None = None  # for the next loop
        self.suspects: dict[Node, list[Suspect]] = {}  # for each loop, see `wrapping.py`
        self.hints: dict[object, dict[object, bool]] = {}  # for each loop, see `loops.py`
        # What pragmas and directives ask for. A buffer goes by the builder's key.
        self.directives, self.placed = directives, set[Directive]()
        self.changes: dict[tuple[str, Position], Callable[[Buffer], Buffer]] = {}
        self.channels: dict[str, tuple[Channel, Pragma]] = {}
        self.bindings: dict[tuple[str, Position], tuple[list[Binding], Pragma]] = {}
        self.wiring: dict[Position, Pragma] = {}  # on the top function's ports
        self.aliases: dict[tuple[str, str], None] = {}
        self.dataflow_blocks: dict[Node, Directive] = {}
        self.control: Literal["ap_ctrl_hs", "ap_ctrl_chain", "ap_ctrl_none"] = "ap_ctrl_hs"
        self.notes: dict[Position, Decision] = {}
        # For the functions that are left as written, see `kept.py`.
        self.called, self.passed = set[str](), set[str]()  # their names, and the buffers that they get
        self.kept_reach: dict[Position, Node] = {}
        self.kept_types: dict[str, str] = {}
        self.order: Buffer | None = None

    @property
    def frame(self) -> Frame:
        return self.frames[-1]

    def note(self, node: Node | Pragma, action: str, reason: str) -> None:
        self.notes[node.position] = Decision(action, (str(node.position),), False, reason)

    def lower(self, node: Node) -> Value:
        if rule := self._rules.by_kind.get(node.kind):
            return rule(self, node)
        what = node.kind.lower().replace("cxx_", "").replace("_", " ")
        raise node.error(*_REFUSED.get(node.kind, (f"this {what} is not supported", "write it in plainer C")))

    def construct(self, place: Place, call: Node) -> None:
        """Run a constructor in place."""
        self._rules.construct(self, place, call)

    def copy(self, target: Value, source: Value, node: Node, is_assignment: bool) -> None:
        """With each `operator=` or copy constructor that the user wrote for the class or its members."""
        self._rules.copy(self, target, source, node, is_assignment)

    # An expression as what its context needs.

    def number(self, node: Node) -> Expr:
        """Of the node's type, except that a truth stays BOOL where C makes it an `int`."""
        return self.loaded(self.lower(node), node)

    def scalar(self, node: Node, type: Scalar) -> Expr:
        return convert(self.builder, self.number(node), type)

    def truth(self, node: Node) -> Expr:
        if node.bare.kind == "STRING_LITERAL":  # as in `assert(n > 0 && "why")`
            return YES
        value = self.lower(node)
        if is_pointer(value):
            return YES if self.address(value, node).place else NO
        return self.builder.truth(self.loaded(value, node))

    def loaded(self, value: Value, node: Node) -> Expr:
        match value:
            case Place(Scalar()):
                return self.memory.load(value)
            case Bits(whole):
                return extract(self.builder, self.loaded(whole, node), value)
            case Joined(high, low):
                return concatenate(self.builder, self.loaded(high, node), self.loaded(low, node))
            case Place() | Address() | None:
                if isinstance(node.type, Opaque):
                    raise node.error(f"{node.type.name} is not supported", node.type.fix)
                if value is None:
                    raise node.error("printing is left out, so this call has no value", "do not use it")
                raise node.error("a number is needed here", "use pointers only to index arrays")
        return value

    def address(self, value: Value, node: Node) -> Address:
        match value:
            case Address():
                return value
            case Place(Array()):
                return Address(self.memory.first(value))
            case Place(Pointer()):
                return self.memory.load_address(value)
            case Const(0):
                return Address(None)
        if isinstance(node.type, Pointer) and node.type.target == FUNCTION:
            raise node.error(f"{FUNCTION.name} is not supported", FUNCTION.fix)
        raise node.error("this pointer points into no known array", "pass the array as an argument")

    def pointee(self, value: Value, node: Node) -> Place:
        if place := self.address(value, node).place:
            return place
        raise node.error("a null pointer is used", "point it into an array first")

    def assign(self, target: Value, value: Value, node: Node) -> None:
        match target:
            case Place(Scalar() as type):
                self.memory.store(target, convert(self.builder, self.loaded(value, node), type))
            case Bits(Place(Scalar(stored)) as whole, Const(0), width) if width == stored.width:
                # No old bit stays, and a load would make an output count as read.
                self.memory.store(
                    whole, insert(self.builder, Const(0, stored), target, self.loaded(value, node))
                )
            case Bits(Place() as whole):
                part = self.loaded(value, node)
                self.memory.store(whole, insert(self.builder, self.memory.load(whole), target, part))
            case Joined(high, low):
                upper, lower = (self.loaded(part, node).type.width for part in (high, low))
                bits = self.builder.convert(self.loaded(value, node), IntType(upper + lower, signed=False))
                for piece, start, width in ((high, lower, upper), (low, 0, lower)):
                    self.assign(piece, Bits(bits, Const(start, I32), width), node)
            case Place(Pointer()):
                self.memory.store_address(target, self.address(value, node))
            case Place(Array() | Record()) if isinstance(value, Place):
                self.each_scalar([target, value], lambda places: self.assign(places[0], places[1], node))
            case _:
                raise node.error("this cannot be assigned here", "assign each variable on its own")

    def each_scalar(self, places: list[Place], visit: Callable[[list[Place]], None]) -> None:
        """Visit the parts of objects of one type side by side, in loops over their arrays."""
        memory = self.memory
        match places[0].type:
            case Record(fields=fields, is_union=is_union):
                for name, _ in fields[:1] if is_union else fields:
                    self.each_scalar([memory.member(place, name) for place in places], visit)
            case Array(_, extent):
                assert extent is not None
                self.builder.count(
                    extent, lambda i: self.each_scalar([memory.element(place, i) for place in places], visit)
                )
            case _:
                visit(places)


def is_pointer(value: Value) -> bool:
    return isinstance(value, Address) or (
        isinstance(value, Place) and isinstance(value.type, Pointer | Array)
    )
