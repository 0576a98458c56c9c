"""buffer_at: each iteration of a loop works on a copy of its part of a buffer."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from hlsfuse.errors import Position, Refusal
from hlsfuse.ir.affine import Affine
from hlsfuse.ir.dataflow import analyse
from hlsfuse.ir.instances import Site, Touch
from hlsfuse.ir.program import (
    Access,
    Assign,
    Body,
    Buffer,
    Directives,
    Expr,
    Program,
    Role,
    Statement,
    While,
)
from hlsfuse.ir.relations import Relation, box, function, identity, order, selection, union
from hlsfuse.ir.steps import BufferAt
from hlsfuse.ir.traversal import fresh_name, rewrite_body, rewrite_statements
from hlsfuse.schedule.bounds import iterations
from hlsfuse.schedule.expansion import uses
from hlsfuse.schedule.names import Names
from hlsfuse.schedule.nests import Loops, loop_nest, path_to, placed, replaced, taken_names, under


@dataclass(frozen=True)
class Copy:
    """A box of `original` that starts at `corner`, which the loops `around` may move."""

    original: Buffer
    name: str
    around: tuple[str, ...]
    corner: tuple[Affine, ...]
    sizes: tuple[int, ...]

    @staticmethod
    def of(original: Buffer, name: str, around: Loops, reach: Relation) -> "Copy":
        """`reach` gives the elements that each iteration of the loops needs."""
        names = tuple(loop.variable for loop in around)
        sides = [_side(reach.then(selection(reach.outputs, (d,))), names) for d in range(reach.outputs)]
        return Copy(original, name, names, tuple(low for low, _ in sides), tuple(size for _, size in sides))

    @property
    def buffer(self) -> Buffer:
        """Dimensions of one element are left out."""
        return self.original.derived(self.name, tuple(size for size in self.sizes if size > 1))

    def element(self, access: Access) -> Access:
        places = zip(access.indices, self.corner, self.sizes, strict=True)
        indices = tuple(index - low for index, low, size in places if size > 1 and isinstance(index, Affine))
        return replace(access, buffer=self.name, indices=indices)

    def redirected(self, body: Body, with_writes: bool = True) -> Body:
        def change(expr: Expr) -> Expr:
            return (
                self.element(expr) if isinstance(expr, Access) and expr.buffer == self.original.name else expr
            )

        def visit(statement: Assign | While) -> Statement:
            (made,) = rewrite_body((statement,), change)
            match statement, made:
                case Assign(Access(self.original.name) as target), Assign() if not with_writes:
                    return replace(made, target=target)
            return made

        return rewrite_statements(body, visit)

    def transfer(
        self,
        program: Program,
        elements: Relation,
        context: Relation,
        way: str,
        at: Position,
        fixed: bool = True,
    ) -> Body:
        """The nest `NAME.in` or `NAME.out`. Its loops are `d1`, `d2` and so on, as the copy's dimensions."""
        if not elements:
            return ()
        taken, shape = {*program.buffer, self.name, *self.around}, self.buffer.shape
        counters = tuple(fresh_name(f"d{d + 1}", taken) for d in range(len(shape)))
        offsets = map(Affine.of, counters)
        indices = tuple(
            low + next(offsets) if size > 1 else low
            for low, size in zip(self.corner, self.sizes, strict=True)
        )
        names, depth = self.around + counters, len(self.around)
        inside = selection(len(names), tuple(range(depth, len(names)))).onto(box(shape)).domain()
        covered = context.extended(len(shape)).domain() & inside
        located = function(names, (*map(Affine.of, self.around), *indices))
        wanted = located.onto(elements.flattened()).domain() & covered
        outer = Access(self.original.name, indices, self.original.type, at)
        copying = (
            Assign(self.element(outer), outer, at) if way == "in" else Assign(outer, self.element(outer), at)
        )
        body = under(wanted.condition(covered, names), (copying,))
        ranges = ((counter, 0, size) for counter, size in zip(counters, shape, strict=True))
        return loop_nest(ranges, body, at, f"{self.name}.{way}", Directives(placed=fixed))


def filled(reach: Relation) -> Relation:
    """All elements between those that are reached, in each dimension, so that a window has no holes."""
    whole, upward = reach.prefix(reach.inputs), order(1) | identity(1)
    for dimension in range(reach.outputs):
        column = reach.then(selection(reach.outputs, (dimension,)))
        whole = whole.beside(column.then(upward) & column.then(upward.inverse()))
    return whole


def _side(column: Relation, names: tuple[str, ...]) -> tuple[Affine, int]:
    """The start and the constant length of the shortest range that holds each iteration's indices."""
    sides = []
    for start in (Affine(), *column.extreme(False).pieces(names), *column.extreme(True).pieces(names)):
        if start.variables <= set(names):
            least, most = column.for_any_size().flattened().span(Affine.of("#") - start, (*names, "#"))
            sides.append((start + least, most - least + 1))
    return min(sides, key=lambda side: side[1])


def copy_name(names: Names, asked: str | None, default: str) -> str:
    taken = {*taken_names(names.program), *names.windows}
    if asked in taken:
        raise Refusal(f"the name {asked} is taken", fix="give another name")
    return asked or fresh_name(default, taken)


def touched(names: Names, name: str, loop: str | None) -> tuple[Buffer, list[Touch]]:
    """The buffer with its accesses inside the loop, each of which must name one known element."""
    sites = analyse(names.program).sites if loop is None else names.inside(names.loop(loop))
    for buffer in names.buffers(name):
        touches = [
            touch for site in sites for touch in site.reads + site.writes if touch.buffer == buffer.name
        ]
        if any(touch.elements for touch in touches):
            for touch in touches:
                if not touch.exact or touch.outside:
                    raise Refusal(f"data decides which element of {name} line {touch.position.line} accesses")
            return buffer, touches
    used = dict.fromkeys(touch.buffer for site in sites for touch in site.reads + site.writes)
    raise Refusal(f"{loop or 'the kernel'} does not access {name}", fix=f"name one of {', '.join(used)}")


def reached(parts: Iterable[Relation], depth: int) -> Relation:
    """From the iterations of the outer loops to the elements."""
    return union(part.prefix(depth, part.outputs) for part in parts)


def apply_buffer_at(names: Names, step: BufferAt) -> Program:
    program, loop = names.program, None if step.at is None else names.loop(step.at)
    buffer, touches = touched(names, step.buffer, step.at)
    if buffer.role is Role.VALUE:
        raise Refusal(f"{buffer.name} is passed by value, so it is a register")
    path = path_to(program, loop) if loop else ()
    reach = reached((touch.elements for touch in touches), len(path))
    copy = Copy.of(buffer, copy_name(names, step.name, f"{step.buffer}_buffer"), path, reach)
    writes, sites = (
        [touch for touch in touches if touch in touch.site.writes],
        {touch.site for touch in touches},
    )
    reads = (touch for touch in touches if touch not in writes)
    context = iterations(analyse(program), path)

    def transfer(way: str, parts: Iterable[Relation]) -> Body:
        elements = reached((reach - reach, *parts), len(path))
        return copy.transfer(program, elements, context, way, touches[0].position, fixed=bool(loop))

    first = transfer("in", (part for read in reads for part in _incoming(program, read, sites, len(path))))
    last = transfer("out", (write.elements for write in writes))
    program = replace(program, buffers=(*program.buffers, copy.buffer))
    if loop:
        body = (*first, *copy.redirected(loop.body), *last)
        return replaced(program, {id(loop): (placed(replace(loop, body=body)),)})
    users = [n for n, statement in enumerate(program.body) if buffer.name in uses((statement,))]
    before, within, after = (
        program.body[: users[0]],
        program.body[users[0] : users[-1] + 1],
        program.body[users[-1] + 1 :],
    )
    return replace(program, body=(*before, *first, *copy.redirected(within), *last, *after))


def _incoming(program: Program, read: Touch, sites: set[Site], depth: int) -> list[Relation]:
    """The elements that the read gets from outside its own iteration of the loops."""
    sources = analyse(program).sources(read)
    parts = [] if program.buffer[read.buffer].role is Role.LOCAL else [sources.unwritten]
    for write, pairs in sources.writes:
        foreign = pairs - pairs.tied(depth) if write.site in sites else pairs
        parts.append(read.elements.within(foreign.domain()))
    return parts
