"""The isl view of a program: which iterations each statement runs, and which elements they touch.

An access that is not exact (its index depends on data, or it lies inside a While) may touch many
elements. Its instances are then an iteration joined to an element, so that every instance of every
access touches one element. A write that may not happen also reads, as `x = select(c, new, x)` does.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from hlsfuse.errors import Position
from hlsfuse.ir.affine import Affine, Condition, constraint, junction
from hlsfuse.ir.budget import located
from hlsfuse.ir.program import (
    Access,
    Assign,
    Body,
    Expr,
    Holds,
    If,
    Loop,
    Program,
    Region,
    Select,
    While,
)
from hlsfuse.ir.relations import Relation, box, function, identity, numbered, union, where
from hlsfuse.ir.traversal import loads, operands, statements, stores


@dataclass(eq=False)
class Site:
    """A statement in its place. `path` is its position in the body and in each of its loops."""

    number: int
    statement: Assign | While
    loops: tuple[Loop, ...]
    path: tuple[int, ...]
    domain: Relation
    reads: list[Touch] = field(default_factory=list)
    writes: list[Touch] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.variables = tuple(loop.variable for loop in self.loops)
        self.depth = len(self.loops)

    def shared_depth(self, other: Site) -> int:
        """How many loops enclose both."""
        limit = min(self.depth, other.depth)
        return next((n for n in range(limit) if self.path[n] != other.path[n]), limit)

    def describe(self, instance: tuple[int, ...]) -> str:
        values = zip(self.variables, instance, strict=False)
        return ", ".join(f"{name} = {value}" for name, value in values)


@dataclass(eq=False)
class Touch:
    """One read or write of a site."""

    site: Site
    buffer: str
    elements: Relation  # from instance to element, in bounds
    outside: Relation  # the same, out of bounds
    exact: bool
    certain: bool  # whether it happens whatever the data
    position: Position
    access: Access | None = None  # None for all that a While does to the buffer

    @property
    def iteration(self) -> Relation:
        """From instance to the site's iteration."""
        return identity(self.elements.inputs).prefix(self.elements.inputs, self.site.depth)

    @property
    def footprint(self) -> Relation:
        """From the site's iteration to the elements that it may touch."""
        return self.elements if self.exact else self.iteration.inverse().then(self.elements)


class Instances:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.sites: list[Site] = []
        self.readers: defaultdict[str, list[Touch]] = defaultdict(list)
        self.writers: defaultdict[str, list[Touch]] = defaultdict(list)
        self.iterations: dict[int, Relation] = {}  # by the id of each loop
        self._visit(program.body, (), (), where((), program.assumed))

    def touches(self, buffer: str) -> list[Touch]:
        return self.writers[buffer] + self.readers[buffer]

    def _visit(self, body: Body, loops: tuple[Loop, ...], path: tuple[int, ...], domain: Relation) -> None:
        names = tuple(loop.variable for loop in loops)
        for position, (statement, runs) in enumerate(_unguarded(body, names, domain)):
            if isinstance(statement, Loop):
                inner = runs.extended(1).domain() & where((*names, statement.variable), iterating(statement))
                self.iterations[id(statement)] = inner
                self._visit(statement.body, (*loops, statement), (*path, position), inner)
            else:
                self._add(Site(len(self.sites), statement, loops, (*path, position), runs))

    def _add(self, site: Site) -> None:
        self.sites.append(site)
        if isinstance(statement := site.statement, While):
            site.reads = self._opaque(site, [*loads((statement,)), *stores((statement,))])
            site.writes = self._opaque(site, list(stores((statement,))))
        else:
            certain = statement.guard is None
            if statement.guard:
                self._read(site, statement.guard, site.domain, True)
            self._read(site, statement.value, site.domain, certain)
            if target := statement.target:
                for index in operands(target):
                    self._read(site, index, site.domain, certain)
                site.writes.append(self._touch(site, target, site.domain, certain))
                if operands(target) or not certain:
                    site.reads.append(self._touch(site, target, site.domain, False))
        for touches, index_of in ((site.reads, self.readers), (site.writes, self.writers)):
            for touch in touches:
                index_of[touch.buffer].append(touch)

    def _read(self, site: Site, expr: Expr, domain: Relation, certain: bool) -> None:
        match expr:
            case Select(Holds(condition), then, otherwise):
                holds = where(site.variables, condition)
                self._read(site, then, domain & holds, certain)
                self._read(site, otherwise, domain - holds, certain)
            case _:
                for n, operand in enumerate(operands(expr)):
                    self._read(site, operand, domain, certain and not (n and isinstance(expr, Select)))
        if isinstance(expr, Access):
            site.reads.append(self._touch(site, expr, domain, certain))

    def _reach(self, site: Site, access: Access, hidden: frozenset[str] = frozenset()) -> Relation:
        """From iteration to the elements that an access may name."""
        known = [i for i in access.indices if isinstance(i, Affine) and not (hidden and i.variables & hidden)]
        if len(known) == len(access.indices):
            return function(site.variables, tuple(known))
        reach = nothing = function(site.variables, ())
        for index, size in zip(access.indices, self.program.buffer[access.buffer].shape, strict=True):
            if isinstance(index, Affine) and index in known:
                reach = reach.beside(function(site.variables, (index,)))
            else:
                reach = reach.beside(nothing.then(box((size,)).inverse()))
        return reach

    def _clipped(self, buffer: str, reach: Relation, exact: bool) -> tuple[Relation, Relation]:
        """From instance to element: in bounds, and out of bounds."""
        if not exact:
            names = numbered(reach.inputs + reach.outputs)
            reach = function(names, tuple(map(Affine.of, names[reach.inputs :]))).within(reach.flattened())
        outside = reach.onto(reach.image() - box(self.program.buffer[buffer].shape))
        return reach - outside if outside else reach, outside

    def _touch(self, site: Site, access: Access, domain: Relation, certain: bool) -> Touch:
        exact = not operands(access)
        position = access.position or site.statement.position
        with located(position):
            elements = self._clipped(access.buffer, self._reach(site, access).within(domain), exact)
        return Touch(site, access.buffer, *elements, exact, certain, position, access)

    def _opaque(self, site: Site, accesses: list[Access]) -> list[Touch]:
        hidden = frozenset(s.variable for s in statements((site.statement,)) if isinstance(s, Loop))
        reaches: defaultdict[str, list[Relation]] = defaultdict(list)
        for access in accesses:
            reaches[access.buffer].append(self._reach(site, access, hidden).within(site.domain))
        return [
            Touch(
                site, name, *self._clipped(name, union(parts), False), False, False, site.statement.position
            )
            for name, parts in reaches.items()
        ]


def _unguarded(
    body: Body, names: tuple[str, ...], domain: Relation
) -> Iterator[tuple[Assign | While | Loop, Relation]]:
    for statement in body:
        match statement:
            case Region():
                yield from _unguarded(statement.body, names, domain)
            case If(condition, then, otherwise):
                holds = where(names, condition)
                yield from _unguarded(then, names, domain & holds)
                if otherwise:
                    yield from _unguarded(otherwise, names, domain - holds)
            case _:
                yield statement, domain


def iterating(loop: Loop) -> Condition:
    """What holds of the loop's variable inside its body."""
    counter = Affine.of(loop.variable)
    on_step = constraint((counter - loop.lower) % loop.step, "==")
    return junction("and", (constraint(counter - loop.lower), constraint(loop.upper - counter - 1), on_step))
