"""What the enclosing loops and conditions say about affine values at one place in a program."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from hlsfuse.ir.affine import Affine, Atom, Condition, Constraint, extremum_operands, junction_parts
from hlsfuse.ir.intervals import Interval, interval
from hlsfuse.ir.program import Expr, Holds, Loop


@dataclass(frozen=True)
class Ranges:
    variables: Mapping[str, Interval]
    floors: Mapping[tuple[tuple[Atom, int], ...], int] = field(default_factory=dict)  # of sums of terms

    def of(self, value: Affine) -> Interval:
        low, high = interval(value, self.variables)
        if (floor := self.floors.get(value.terms)) is not None:
            low = max(low, floor + value.constant)
        if (floor := self.floors.get((-value).terms)) is not None:
            high = min(high, value.constant - floor)
        return low, max(low, high)

    def inside(self, loop: Loop) -> Ranges:
        low, last = self.of(loop.lower)[0], self.of(loop.upper)[1] - 1
        if not loop.lower.terms:
            last -= (last - low) % loop.step
        variable = Affine.of(loop.variable)
        facts = [variable - bound for bound in extremum_operands("max", loop.lower)]
        facts += [bound - variable - 1 for bound in extremum_operands("min", loop.upper)]
        return Ranges({**self.variables, loop.variable: (low, max(low, last))}, self.floors)._knowing(facts)

    def given(self, condition: Condition) -> Ranges:
        parts = [part for part in junction_parts("and", condition) if isinstance(part, Constraint)]
        facts = [part.value for part in parts if part.relation != "!="]
        facts += [-part.value for part in parts if part.relation == "=="]
        for value in (part.value for part in parts if part.relation == "!="):
            facts += [side - 1 for side in (value, -value) if self.of(side)[0] == 0]
        return self._knowing(facts)

    def in_arm(self, condition: Expr, taken: bool) -> Ranges:
        """Data tells nothing of the variables."""
        if not isinstance(condition, Holds):
            return self
        return self.given(condition.condition if taken else condition.condition.negated())

    def trips(self, loop: Loop) -> Interval:
        lowers, uppers = extremum_operands("max", loop.lower), extremum_operands("min", loop.upper)
        lows, highs = zip(*(self.of(upper - lower) for upper in uppers for lower in lowers), strict=True)
        return max(0, -(-min(lows) // loop.step)), max(0, -(-min(highs) // loop.step))

    def typical_trips(self, loop: Loop, sizes: Mapping[str, int]) -> int:
        """At these sizes, and halfway through any loop outside that also decides."""
        least, most = self.trips(loop)
        fixed = Ranges({**self.variables, **{name: (size, size) for name, size in sizes.items()}})
        return min(max(sum(fixed.trips(loop)) // 2, least), most)

    def _knowing(self, facts: list[Affine]) -> Ranges:
        """These ranges, where each of `facts` is at least zero."""
        variables, floors = dict(self.variables), dict(self.floors)
        for fact in facts:
            match fact.terms:
                case ((str(name), factor),):
                    low, high = variables[name]
                    if factor > 0:
                        low = min(high, max(low, -(fact.constant // factor)))
                    else:
                        high = max(low, min(high, fact.constant // -factor))
                    variables[name] = low, high
                case terms:
                    floors[terms] = max(floors.get(terms, -fact.constant), -fact.constant)
        return Ranges(variables, floors)
