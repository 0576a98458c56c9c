"""The step `vectorize`: a band becomes one pipeline over tiles, and a tile's iterations run side by side.

The lanes keep the band's own shape and order. A statement beside an inner loop runs in that loop's first or
last tile.
"""

from dataclasses import dataclass, replace

from hlsfuse.errors import InputError, Refusal
from hlsfuse.ir.affine import (
    TRUE,
    Affine,
    Condition,
    constraint,
    extremum,
    extremum_operands,
    junction,
    junction_parts,
)
from hlsfuse.ir.dataflow import Dataflow, analyse
from hlsfuse.ir.distances import may_hold
from hlsfuse.ir.intervals import constant_trips
from hlsfuse.ir.program import (
    Body,
    Buffer,
    Directives,
    If,
    Loop,
    Program,
    Role,
    Statement,
    While,
)
from hlsfuse.ir.relations import Relation, function, union, where
from hlsfuse.ir.sizes import possible
from hlsfuse.ir.steps import Vectorize
from hlsfuse.ir.traversal import fresh_name, statements, stores, substitute, with_bodies
from hlsfuse.schedule.bands import Level, levels, opened, places
from hlsfuse.schedule.bounds import iterations
from hlsfuse.schedule.expansion import with_indices
from hlsfuse.schedule.names import Names
from hlsfuse.schedule.nests import loop_nest, replaced

MOST_LANES = 1 << 16


@dataclass(frozen=True)
class _Axis:
    level: Level
    lanes: int
    lane: str  # the variable of its unrolled loop

    @property
    def variable(self) -> str:
        return self.level.loop.variable


def apply_vectorize(names: Names, step: Vectorize) -> Program:
    lanes = step.lanes or (1,) * len(step.loops)
    if not step.loops or len(lanes) != len(step.loops) or min(*lanes, step.ii, step.pad) < 1:
        fix = "write it as `vectorize: {loops: [C.i, C.k, C.j], lanes: [2, 1, 4]}`"
        raise InputError("vectorize needs one count of lanes, from 1 up, for each loop", step.position, fix)
    if max(*lanes, step.pad) > MOST_LANES:
        raise InputError(
            f"vectorize takes at most {MOST_LANES:,} lanes or trips", step.position, "ask for fewer"
        )
    loops = [names.loop(name) for name in step.loops]
    variables = tuple(loop.variable for loop in loops)
    outer = max(loops, key=lambda loop: sum(1 for _ in statements((loop,))))
    inside = {id(statement) for statement in statements((outer,))}
    parts = opened(outer)
    tidy = next(part for part in parts if isinstance(part, Loop) and part.variable == outer.variable)
    band = levels(tidy, variables)
    if not band or len(band) != len(loops) or not inside.issuperset(map(id, loops)):
        raise Refusal(
            "the loops are not each directly inside the one before", fix="name each loop of one nest once"
        )
    program = replaced(names.program, {id(outer): parts})
    nest = tuple(top for top in program.body if _holds(top, tidy))
    taken = {*program.buffer, *(s.variable for s in statements(nest) if isinstance(s, Loop))}
    counts = dict(zip(variables, lanes, strict=True))
    axes = [
        _Axis(
            level,
            _fitted(level.loop, counts[level.loop.variable]),
            fresh_name(f"{level.loop.variable}_lane", taken),
        )
        for level in band
    ]
    return _Tiling(analyse(program), axes, variables, step).program()


def private_depths(flow: Dataflow, outer: Loop) -> dict[str, int]:
    """For each temporary of the nest, how many of its loops give every iteration values of its own."""
    found = {}
    for name in dict.fromkeys(access.buffer for access in stores((outer,))):
        sites = [touch.site for touch in flow.touches(name)]
        depths = {next((n for n, loop in enumerate(site.loops) if loop is outer), None) for site in sites}
        if flow.program.buffer[name].role is Role.LOCAL and None not in depths:
            found[name] = flow.private_depth(name) - (depths.pop() or 0)
    return {name: depth for name, depth in found.items() if depth > 0}


def _fitted(loop: Loop, lanes: int) -> int:
    return min(lanes, constant_trips(loop) or lanes)


def _holds(statement: Statement, loop: Loop) -> bool:
    return any(each is loop for each in statements((statement,)))


def _unflattened(body: Body, old: Loop, new: Loop) -> Body:
    """The loop around it is not flattened, so the pipeline has just the loops that were named."""

    def visit(statement: Statement) -> Statement:
        if statement is old:
            return new
        if isinstance(statement, Loop) and len(statement.body) == 1 and statement.body[0] is old:
            return replace(statement, body=(new,), directives=replace(statement.directives, flatten=False))
        return (
            with_bodies(statement, lambda inner: _unflattened(inner, old, new))
            if _holds(statement, old)
            else statement
        )

    return tuple(map(visit, body))


class _Tiling:
    def __init__(self, flow: Dataflow, axes: list[_Axis], order: tuple[str, ...], step: Vectorize) -> None:
        self._flow, self._axes, self._step = flow, axes, step
        self._band = [axis.level for axis in axes]
        self._outer = self._band[0].loop
        self._order = sorted(axes, key=lambda axis: order.index(axis.variable))
        site = next((s for s in flow.sites if any(loop is self._outer for loop in s.loops)), None)
        if site is None:
            raise Refusal("the loops are empty")
        self._around = site.loops[: next(n for n, loop in enumerate(site.loops) if loop is self._outer)]
        self._names = tuple(loop.variable for loop in self._around)
        self._bounds, self._tiles = self._tile_bounds()
        self._single = {v: low for v, (low, high) in self._bounds.items() if low == high and not low.terms}
        self._moving = [axis for axis in self._order if axis.variable not in self._single] or self._order[-1:]
        self._single.pop(self._moving[-1].variable, None)
        low, high = self._bounds[self._moving[-1].variable]
        if step.pad > 1:
            self._bounds[self._moving[-1].variable] = low, extremum("max", (high, low + step.pad - 1))
        self._values: dict[str, Affine] = {}  # each of the band's variables, in tiles and lanes
        for axis in axes:
            count = self._tile(axis) * axis.lanes + (Affine.of(axis.lane) if axis.lanes > 1 else 0)
            self._values[axis.variable] = (
                axis.level.base.substitute(self._values) + count * axis.level.loop.step
            )
        ends = [(Affine.of(a.variable), *self._bounds[a.variable]) for a in self._moving]
        ends += [(Affine.of(a.lane), Affine(), Affine.of(a.lanes - 1)) for a in axes if a.lanes > 1]
        ends += [(Affine.of(loop.variable), loop.lower, loop.upper - 1) for loop in self._around]
        self._known = junction(
            "and", (possible(flow.program), *(_between(*each).substitute(self._single) for each in ends))
        )

    def program(self) -> Program:
        body, buffers = self._lanes(0), dict(self._flow.program.buffer)
        for name, depth in private_depths(self._flow, self._outer).items():
            if copies := self._copies(depth):
                if not self._flow.is_exact(name):
                    raise Refusal(f"each iteration would need its own {name}, which is indexed by data")
                body, buffers[name] = _expanded(body, buffers[name], copies)
        directives = Directives(pipeline=self._step.ii, placed=True)
        for axis in reversed(self._moving):
            low, high = (end.substitute(self._single) for end in self._bounds[axis.variable])
            nest = Loop(axis.variable, low, high + 1, body, axis.level.loop.position, directives=directives)
            body, directives = (nest,), Directives(flatten=True, placed=True)
        nest = replace(nest, directives=replace(nest.directives, alone=self._outer.directives.alone))
        label = next((level.loop.label for level in self._band if level.loop.label), None)
        program = self._flow.program
        body = _unflattened(program.body, self._outer, replace(nest, label=label))
        return replace(program, buffers=tuple(buffers.values()), body=body)

    def _tile(self, axis: _Axis) -> Affine:
        return self._single.get(axis.variable) or Affine.of(axis.variable)

    def _tile_bounds(self) -> tuple[dict[str, tuple[Affine, Affine]], Relation | None]:
        """The first and last tile of each loop, in terms of those outside it in the new order."""
        trips = [constant_trips(axis.level.loop) or 0 for axis in self._axes]
        if all(trips):
            pairs = zip(self._axes, trips, strict=True)
            return {a.variable: (Affine(), Affine.of((n - 1) // a.lanes)) for a, n in pairs}, None
        variables = tuple(axis.variable for axis in self._axes)
        parts = []
        for depth, level in enumerate(self._band):
            for is_after in (side for side, body in ((False, level.before), (True, level.after)) if body):
                counts = dict(zip(variables, places(self._band, depth, is_after), strict=True))
                tile = (*map(Affine.of, self._names), *(counts[a.variable] // a.lanes for a in self._order))
                runs = self._flow.iterations[id(level.loop)]
                parts.append(function((*self._names, *variables[: depth + 1]), tile).within(runs).image())
        context, names, bounds = iterations(self._flow, self._around), self._names, {}
        tiles = union(parts)
        if not tiles:
            raise Refusal("the loops never run")
        for axis in self._order:
            names = (*names, axis.variable)
            points = tiles.prefix(len(names))
            low, high = (points.bound(least, context, names) for least in (True, False))
            bounds[axis.variable] = low, high
            context = context.extended(1).domain() & where(
                names, _between(Affine.of(axis.variable), low, high)
            )
        return bounds, tiles

    def _lanes(self, depth: int) -> Body:
        axis = self._axes[depth]
        level, loop = axis.level, axis.level.loop
        body = self._beside(level.before, depth, False)
        if depth + 1 < len(self._axes):
            body += self._lanes(depth + 1) + self._beside(level.after, depth, True)
        inside = _between(Affine.of(loop.variable), loop.lower, loop.upper - 1).substitute(self._values)
        body = self._guarded(inside, body)
        if axis.lanes == 1:
            return body
        return loop_nest([(axis.lane, 0, axis.lanes)], body, loop.position, None, Directives(unroll=True))

    def _beside(self, body: Body, depth: int, is_after: bool) -> Body:
        counts = zip(self._axes[depth + 1 :], places(self._band, depth, is_after)[depth + 1 :], strict=True)
        tests = (constraint(self._tile(a) - n.substitute(self._values) // a.lanes, "==") for a, n in counts)
        return (
            self._guarded(junction("and", tests), substitute(_unrolled(body), self._values)) if body else ()
        )

    def _guarded(self, condition: Condition, body: Body) -> Body:
        parts = (part for part in junction_parts("and", condition) if may_hold(part.negated(), self._known))
        guard = junction("and", parts)
        return body if guard == TRUE or not body else (If(guard, body, (), body[0].position),)

    def _copies(self, depth: int) -> list[tuple[Affine, int, bool]]:
        """What tells apart the iterations that use a temporary at one time: index, extent, and if a lane."""
        private = self._axes[:depth]
        carrying = next((n for n, axis in enumerate(self._moving) if axis not in private), None)
        if carrying is None:
            return []
        found = []
        for axis in (axis for axis in self._moving[carrying:] if axis in private):
            if self._tiles:
                low, high = self._tiles.extent(len(self._names) + self._order.index(axis))
            else:
                low, high = 0, ((constant_trips(axis.level.loop) or 1) - 1) // axis.lanes
            found.append((Affine.of(axis.variable) - low, high - low + 1, False))
        return found + [(Affine.of(axis.lane), axis.lanes, True) for axis in private if axis.lanes > 1]


def _between(value: Affine, low: Affine, high: Affine) -> Condition:
    gaps = [value - each for each in extremum_operands("max", low)]
    gaps += [each - value for each in extremum_operands("min", high)]
    return junction("and", map(constraint, gaps))


def _unrolled(body: Body) -> Body:
    def visit(statement: Statement) -> Statement:
        if isinstance(statement, While) or (
            isinstance(statement, Loop) and constant_trips(statement) is None
        ):
            raise Refusal(
                f"the loop at line {statement.position.line} has no constant length, so it can't be unrolled",
                fix="name it too, or `separate` it from the others first",
            )
        if isinstance(statement, Loop):
            statement = replace(statement, directives=Directives(unroll=True))
        return with_bodies(statement, _unrolled)

    return tuple(map(visit, body))


def _expanded(body: Body, buffer: Buffer, copies: list[tuple[Affine, int, bool]]) -> tuple[Body, Buffer]:
    """The new dimensions go last, so that `partition` counts the old ones as before."""

    body = with_indices(body, {buffer.name: tuple(index for index, _, _ in copies)})

    lanes = (n for n, (_, _, is_lane) in enumerate(copies, len(buffer.shape)) if is_lane)
    shape = (*buffer.shape, *(extent for _, extent, _ in copies))
    return body, replace(buffer, shape=shape, partitioned=(*buffer.partitioned, *lanes))
