"""The iterations of a loop that counts, and the ways to take them as rows and columns."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from hlsfuse.frontends.c import wrapping
from hlsfuse.frontends.c.counting import NoClosedForm
from hlsfuse.frontends.c.lowering import Lowering
from hlsfuse.frontends.c.nodes import LOOPS, Node
from hlsfuse.frontends.c.variables import Variable
from hlsfuse.ir.affine import TRUE, Affine, Condition, constraint, extremum, junction
from hlsfuse.ir.program import Loop


@dataclass(frozen=True)
class Space:
    """The iterations of a loop that counts. `position` runs from `lower` by `step`, and stops at `end`."""

    headers: tuple[Loop, ...]
    position: Affine
    lower: Affine
    step: int
    end: Affine
    wrap: wrapping.Wrap | None = None  # unless it is round, the headers are a row and a column

    def wrapped_values(self) -> dict[Variable, Affine]:
        """Of the counters that wrap, at the top of an iteration."""
        if self.wrap and self.wrap.is_round:
            return self.wrap.values(Affine(), (self.position - self.lower) // self.step)
        return self.wrap.values(*(Affine.of(loop.variable) for loop in self.headers)) if self.wrap else {}

    def successors(self) -> list[tuple[Condition, dict[Variable, Affine]]]:
        """The same for the next iteration, in each case where there may be one."""
        if not self.wrap:
            return []
        if self.wrap.is_round:
            return [(TRUE, self.wrap.values(Affine(), (self.position - self.lower) // self.step + 1))]
        row, column = (Affine.of(loop.variable) for loop in self.headers)
        goes_on = constraint(self.headers[1].upper - column - 2)
        has_next_row = junction("and", (goes_on.negated(), constraint(self.headers[0].upper - row - 2)))
        return [
            (goes_on, self.wrap.values(row, column + 1)),
            (has_next_row, self.wrap.values(row + 1, Affine())),
        ]


def as_rows(lowering: Lowering, loop: Loop, upper: Affine, pitch: str | None = None) -> Space:
    """`k < rows * columns` becomes a loop over the rows around one over the columns."""
    raiser = lowering.builder.raiser
    sizes = sorted(
        raiser.products.variables(upper),
        key=lambda size: (size == pitch, size in lowering.findings.pitches, size),
    )
    columns, rows = Affine.of(sizes[-1]), raiser.products.cofactor(upper, sizes[-1])
    is_plain = loop.lower == Affine() and loop.step == 1 and not raiser.products.occur_in(rows)
    if not is_plain or sizes[-1] not in raiser.products.sizes or raiser.multiply(rows, columns) != upper:
        raise NoClosedForm
    if not raiser.secure(constraint(rows)) or not raiser.secure(constraint(columns)):
        raise NoClosedForm
    row = lowering.builder.loop_name(f"{loop.variable}_row")
    position = raiser.multiply(Affine.of(row), columns)
    assert position
    headers = replace(loop, variable=row, upper=rows), replace(loop, upper=columns, label=None)
    return Space(headers, position + Affine.of(loop.variable), Affine(), 1, upper)


def wrapped(lowering: Lowering, node: Node, space: Space) -> Iterator[Space]:
    """The same iterations, with each guess at a counter that wraps."""
    loop = space.headers[-1]
    if node not in lowering.suspects:
        lowering.suspects[node] = wrapping.suspects(node) if node.kind in LOOPS else []
    for wrap in (w for suspect in lowering.suspects[node] for w in wrapping.guesses(lowering, suspect)):
        size = wrap.period.as_variable
        if wrap.is_round:
            yield from [replace(space, wrap=wrap)] * (len(space.headers) == 1)
        elif (
            size and size in lowering.builder.raiser.products.variables(space.end) and len(space.headers) == 2
        ):
            yield replace(
                as_rows(lowering, replace(loop, label=space.headers[0].label), space.end, size), wrap=wrap
            )
        elif not wrap.period.terms and len(space.headers) == loop.step == 1:
            row, trips = lowering.builder.loop_name(f"{loop.variable}_row"), loop.upper - loop.lower
            start, period = Affine.of(row) * wrap.period.constant, wrap.period.constant
            length = (
                wrap.period if trips % period == Affine() else extremum("min", (wrap.period, trips - start))
            )
            headers = (
                replace(loop, variable=row, lower=Affine(), upper=trips.ceildiv(period)),
                replace(loop, lower=Affine(), upper=length, label=None),
            )
            yield replace(space, headers=headers, position=loop.lower + start + space.position, wrap=wrap)
