"""What one iteration of a band needs: its operators, its accesses, and how long its paths take."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from hlsfuse.hardware.graph import Node, Operation
from hlsfuse.hardware.memories import strides
from hlsfuse.hardware.operators import PLAIN, Operator, Style
from hlsfuse.hardware.parts import Target
from hlsfuse.hardware.pricing import priced_operator
from hlsfuse.hardware.values import Values
from hlsfuse.hardware.widths import Bounds, all_values, stored_bounds
from hlsfuse.ir.affine import FALSE, TRUE, Affine, Condition, junction, junction_parts
from hlsfuse.ir.intervals import Interval, constant_trips
from hlsfuse.ir.program import (
    Access,
    Assign,
    Body,
    Const,
    Expr,
    Holds,
    If,
    IndexValue,
    Loop,
    Op,
    Program,
    Role,
    Select,
)
from hlsfuse.ir.traversal import statements, stores, substitute
from hlsfuse.ir.types import BOOL, FloatType
from hlsfuse.schedule.bands import Level

_COUNTED = 4095  # a guess at the most that a loop counts to

Element = tuple[str, tuple[Affine | None, ...]]  # a buffer and its indices; None depends on data
Axes = frozenset[int]  # loops of the band, by number


@dataclass(frozen=True)
class _Value:
    node: Node
    axes: Axes = frozenset()  # the loops whose lanes each need their own
    time: float = 0  # in cycles
    since: Mapping[Element, float] = field(default_factory=dict)  # each element that the band also writes


class Lane:
    """Of a program with no fixed point. Statements with no loop around them are a band of no levels."""

    def __init__(self, program: Program, target: Target, bounds: Mapping[str, Bounds]) -> None:
        self.operators: Counter[tuple[Operator, Axes]] = Counter()
        self.accesses: dict[tuple[Element, bool], Axes] = {}  # and whether it writes
        self.paths: dict[tuple[str, str], float] = {}  # the longest from reading one buffer to writing one
        self.steps: dict[Element, float] = {}  # from a read of an element to its next value
        self.depth = 0.0
        self._program, self._target, self._bounds = program, target, bounds
        self._values = Values(target, priced_operator)
        self._known: dict[Element, tuple[_Value, Condition]] = {}
        self._counted: set[Node] = set()
        self._variables: dict[str, Axes] = {}
        self._written: set[str] = set()
        self._inside: Axes = frozenset()
        self._guard = TRUE

    def of_band(self, band: Sequence[Level]) -> "Lane":
        self._written = {access.buffer for access in stores((band[0].loop,))}
        for number, level in enumerate(band):
            moved = (self._variables.get(name, frozenset()) for name in level.base.variables)
            self._variables[level.loop.variable] = frozenset({number}).union(*moved)
            changed = {access.buffer for access in stores((level.loop,))}
            self._known = {key: entry for key, entry in self._known.items() if key[0] not in changed}
            self._inside = frozenset(range(number + 1))
            self.of_body(level.before)
        for number, level in reversed(list(enumerate(band))):
            self._inside = frozenset(range(number + 1))
            self.of_body(level.after)
        return self

    def of_body(self, body: Body, guard: Condition = TRUE) -> "Lane":
        for statement in body if guard != FALSE else ():
            match statement:
                case Assign():
                    self._guard = guard
                    self._assign(statement)
                case If(condition, then, otherwise):
                    self.of_body(then, junction("and", (guard, condition)))
                    self.of_body(otherwise, junction("and", (guard, condition.negated())))
                case Loop(variable, lower, _, inner):
                    for trip in range(constant_trips(statement) or 1):
                        self.of_body(substitute(inner, {variable: lower + trip * statement.step}), guard)
                case _:
                    self.of_body(statement.body, guard)
        return self

    def _assign(self, statement: Assign) -> None:
        value = self._value(statement.value, statement)
        if not (target := statement.target):
            return
        if statement.guard:
            old = self._load(target, statement)
            value = self._select(self._value(statement.guard, statement), value, old)
        element, axes = self._element(target, statement)
        guard = self._guard
        if guard != TRUE and element in self._known:
            old, held = self._known[element]
            value, guard = self._merged(guard, value, old), held if held == guard else TRUE
        self._known[element] = value, guard
        self.accesses[element, True] = axes
        self.depth = max(self.depth, value.time)
        for source, time in value.since.items():
            self.paths[source[0], target.buffer] = max(self.paths.get((source[0], target.buffer), 0), time)
        if element in value.since:
            self.steps.setdefault(element, value.since[element])

    def _axes(self, part: Affine | Condition) -> Axes:
        return frozenset[int]().union(*(self._variables.get(name, ()) for name in part.variables))

    def _element(self, access: Access, statement: Assign) -> tuple[Element, Axes]:
        indices = tuple(index if isinstance(index, Affine) else None for index in access.indices)
        axes = (
            self._axes(i) if isinstance(i, Affine) else self._value(i, statement).axes for i in access.indices
        )
        return (access.buffer, indices), frozenset[int]().union(*axes)

    def _load(self, access: Access, statement: Assign) -> _Value:
        element, axes = self._element(access, statement)
        known, held = self._known.get(element, (None, FALSE)) if None not in element[1] else (None, FALSE)
        if known and set(junction_parts("and", held)) <= set(junction_parts("and", self._guard)):
            return known
        buffer = self._program.buffer[access.buffer]
        fixed = [index.constant for index in element[1] if index and not index.terms]
        if buffer.role is Role.CONSTANT and len(fixed) == len(buffer.shape):
            place = sum(map(int.__mul__, fixed, strides(buffer.shape)))
            bits = buffer.contents[place % buffer.size] % (1 << access.type.width)
            return _Value(self._values.constant(Const(bits, access.type)))
        self.accesses[element, False] = axes
        changes = access.buffer in self._written
        node = Node(access.type, self._bounds[access.buffer])
        value = _Value(node, self._inside if changes else axes, 1, {element: 0} if changes else {})
        if known:
            return self._merged(held, known, value)
        self._known[element] = value, TRUE
        return value

    def _truth(self, condition: Condition) -> _Value:
        return _Value(Node(BOOL, (0, 1)), self._axes(condition))

    def _value(self, expr: Expr, statement: Assign) -> _Value:
        match expr:
            case Const():
                return _Value(self._values.constant(expr))
            case Access():
                return self._load(expr, statement)
            case IndexValue(value, type):
                return _Value(
                    Node(type, (0, min(_COUNTED, (all_values(type) or (0, 0))[1]))), self._axes(value)
                )
            case Holds(condition):
                return self._truth(condition)
            case Select(condition, then, otherwise):
                return self._select(*(self._value(each, statement) for each in (condition, then, otherwise)))
            case Op(name, operands, type):
                values = [self._value(operand, statement) for operand in operands]
                binding = self._program.binding(statement, name)
                if name == "sub" and isinstance(type, FloatType):  # an adder serves, with one sign flipped
                    name, values[1] = "add", replace(values[1], node=Node(type, None))
                style = Style(binding.implementation, binding.latency) if binding else PLAIN
                node = self._values.apply(name, [each.node for each in values], operands[0].type, type, style)
                return self._result(node, values)

    def _select(self, condition: _Value, then: _Value, otherwise: _Value) -> _Value:
        node = self._values.select(condition.node, then.node, otherwise.node)
        return self._result(node, [condition, then, otherwise])

    def _merged(self, guard: Condition, then: _Value, otherwise: _Value) -> _Value:
        """A border's guard is settled in most lanes, so its multiplexers form no chain."""
        truth = self._truth(guard)
        node = self._values.select(truth.node, then.node, otherwise.node)
        return self._result(node, [truth, then, otherwise], is_timed=False)

    def _result(self, node: Node, operands: list[_Value], is_timed: bool = True) -> _Value:
        axes = frozenset[int]().union(*(each.axes for each in operands)) & self._inside
        takes = 0.0
        if isinstance(node, Operation) and all(node is not each.node for each in operands):
            takes = self._cycles(node.operator) * is_timed
            if node not in self._counted:
                self._counted.add(node)
                self.operators[node.operator, axes] += 1
        since: dict[Element, float] = {}
        for each in operands:
            since |= {key: max(time + takes, since.get(key, 0)) for key, time in each.since.items()}
        return _Value(node, axes, max(each.time for each in operands) + takes, since)

    def _cycles(self, operator: Operator) -> float:
        """In a chain of its own kind."""
        room = self._target.logic_ns
        if operator.latency:
            return operator.latency + (operator.delay_in + operator.delay_out > room)
        return 1 / max(room // operator.delay_in, 1) if operator.delay_in else 0


def guessed_bounds(program: Program) -> dict[str, Bounds]:
    """Of each buffer's values, about as the scheduler will find them."""
    counters: Mapping[str, Interval] = defaultdict(lambda: (0, _COUNTED))
    assigned = (each for each in statements(program.body) if isinstance(each, Assign))
    return stored_bounds(program.buffers, ((each, {}, counters) for each in assigned), {})
