"""Takes an access to each bank that it may fall in, and chooses among their answers."""

import math
from collections.abc import Callable, Sequence

from hlsfuse.hardware.banking import Banks
from hlsfuse.hardware.control import Scope
from hlsfuse.hardware.graph import Index, Node
from hlsfuse.hardware.indices import Indices
from hlsfuse.hardware.memories import Axis, Bank
from hlsfuse.hardware.values import Values
from hlsfuse.ir.affine import TRUE, Affine, Condition, Division, constraint, junction
from hlsfuse.ir.intervals import interval
from hlsfuse.ir.program import Const

When = tuple[Condition, Node | None]  # an affine guard, and a predicate that depends on data
Visit = Callable[[Bank, Index, When], Node]

_Position = Affine | Node


class Router:
    def __init__(self, scope: Scope, banks: Banks, values: Values, indices: Indices) -> None:
        self._scope, self._banks, self._values, self._indices = scope, banks, values, indices
        self._parts: dict[tuple[_Position, Axis], tuple[_Position, _Position]] = {}
        self._choices: dict[tuple[_Position, int, Condition], list[tuple[int, Condition]]] = {}

    def each_bank(self, buffer: str, index: Sequence[_Position], when: When, visit: Visit) -> Node:
        axes = self._banks.axes(buffer)
        parts = list(map(self._divided, index, axes))
        word = tuple([word for (_, word), axis in zip(parts, axes, strict=True) if axis.kind != "complete"])

        def descend(place: tuple[int, ...], when: When) -> Node:
            for (at, _), axis in zip(parts[len(place) :], axes[len(place) :], strict=True):
                choices = self._possible_banks(at, axis.banks, when[0])
                if not choices:  # only under a guard that never holds
                    return self._values.constant(Const(0, self._banks.buffers[buffer].type))
                if len(choices) > 1:
                    return among(choices, at, place, when[1])
                place = (*place, choices[0][0])
            return visit(self._banks.bank(buffer, place), word, when)

        def among(
            choices: list[tuple[int, Condition]],
            at: _Position,
            place: tuple[int, ...],
            predicate: Node | None,
        ) -> Node:
            values, middle = self._values, len(choices) // 2
            number, guard = choices[middle]
            if not middle:
                if isinstance(at, Node):
                    predicate = values.both(predicate, values.exact("eq", at, values.number(number)))
                return descend((*place, number), (guard, predicate))
            value = self._indices.value(at) if isinstance(at, Affine) else at
            below = values.exact("lt", value, values.number(number))
            lower, upper = (
                among(half, at, place, predicate) for half in (choices[:middle], choices[middle:])
            )
            return values.select(below, lower, upper)

        return descend((), when)

    def _possible_banks(self, at: _Position, count: int, guard: Condition) -> list[tuple[int, Condition]]:
        """Each with the guard under which the access falls in it."""
        if isinstance(at, Affine) and not at.terms:
            return [(at.constant, guard)] if 0 <= at.constant < count else []
        if (key := (at, count, guard)) not in self._choices:
            self._choices[key] = self._reached(at, count, guard)
        return self._choices[key]

    def _reached(self, at: _Position, count: int, guard: Condition) -> list[tuple[int, Condition]]:
        ends = interval(at, self._scope.ranges) if isinstance(at, Affine) else at.bounds
        assert ends
        numbers = list(range(max(ends[0], 0), min(ends[1], count - 1) + 1))
        if isinstance(at, Node) or len(numbers) < 2:
            return [(number, guard) for number in numbers]
        match at.terms:
            case ((Division("mod", dividend, divisor), 1),):
                step = math.gcd(divisor, *(scale for _, scale in dividend.terms))
                numbers = [n for n in numbers if (n - at.constant - dividend.constant) % step == 0]
        choices = [(n, junction("and", (guard, constraint(at - n, "==")))) for n in numbers]
        if guard == TRUE and not self._scope.is_branched:
            return choices
        return [choice for choice in choices if self._scope.truths.may_hold(choice[1])]

    def _divided(self, index: _Position, axis: Axis) -> tuple[_Position, _Position]:
        """An index as the number of a bank, and of a word in it."""
        if axis.period == 1:
            return (Affine(), index) if axis.kind == "cyclic" else (index, Affine())
        if (parts := self._parts.get((index, axis))) is None:
            quotient, remainder = self._divmod(index, axis.period)
            parts = (remainder, quotient) if axis.kind == "cyclic" else (quotient, remainder)
            self._parts[index, axis] = parts
        return parts

    def _divmod(self, index: _Position, period: int) -> tuple[_Position, _Position]:
        if isinstance(index, Node):
            return self._indices.divided("floordiv", index, period), self._indices.divided(
                "mod", index, period
            )
        low, high = interval(quotient := index // period, self._scope.ranges)
        return (Affine.of(low), index - low * period) if low == high else (quotient, index % period)
