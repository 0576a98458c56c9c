"""The reader's end of a FIFO: each element comes in once, in the writer's order, and is kept while needed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice, permutations
from math import prod

from hlsfuse.fusion.folding import REGISTERS, plan_folds
from hlsfuse.fusion.fuser import fuse_all
from hlsfuse.fusion.relayout import banked_like
from hlsfuse.ir import witness
from hlsfuse.ir.affine import Affine
from hlsfuse.ir.dataflow import Dataflow, analyse, clock
from hlsfuse.ir.editing import expanded, only_at, renamed
from hlsfuse.ir.instances import Site, Touch
from hlsfuse.ir.program import Access, Assign, Buffer, Loop, Program, Role, Statement
from hlsfuse.ir.relations import Relation, TooHard, function, union
from hlsfuse.ir.tasks import bank_mates, earlier_first, stamped
from hlsfuse.ir.traversal import rewrite_body
from hlsfuse.schedule.bounds import box_size
from hlsfuse.schedule.copying import box_copying
from hlsfuse.schedule.directives import is_unrolled
from hlsfuse.schedule.nests import claim_name
from hlsfuse.schedule.stream_accesses import offsets

_ORDERS_TRIED = 6


@dataclass(frozen=True)
class Inlet:
    channel: Buffer
    times: Relation  # from element to when the writer can send it

    def crossed(self, received: Relation) -> Relation:
        """Pairs of elements that are sent in one order and received in the other."""
        return earlier_first(self.times) & earlier_first(received).inverse() & bank_mates(self.channel)

    def is_kept_by(self, task: Program) -> bool:
        return not self.crossed(stamped(analyse(task).readers[self.channel.name]))


@dataclass(frozen=True)
class Received:
    task: Program
    how: str


def receive(
    task: Program, name: str, inlet: Inlet, others: list[Inlet], taken: set[str], at_any_cost: bool
) -> Received | str:
    """The task with its reads of `name` served from the FIFO, or why they can't be."""
    flow = analyse(task)
    reads = [read for read in flow.readers[name] if read.elements]
    for read in flow.readers[name]:
        if not read.exact or read.outside:
            return f"data decides which element line {read.position.line} reads"
    if not (reads and inlet.times.within(union(read.elements.image() for read in reads))):
        return "nothing that is written is read"
    try:
        return _Receiver(flow, reads, inlet, others, taken, at_any_cost).best()
    except TooHard as error:
        return error.cause


class _Receiver:
    def __init__(
        self,
        flow: Dataflow,
        reads: list[Touch],
        inlet: Inlet,
        others: list[Inlet],
        taken: set[str],
        at_any_cost: bool,
    ) -> None:
        self.flow, self.inlet, self.others = flow, inlet, others
        self.taken, self.at_any_cost = taken, at_any_cost
        self.source = flow.program.buffer[reads[0].buffer]
        self.port = replace(inlet.channel, role=Role.ARGUMENT, channel=None)
        self.reads = reads
        # Equal loads of a statement are one; the others come in the order of their elements.
        self.loads: dict[Site, dict[Access, Relation]] = {}
        for read in sorted(flow.readers[self.source.name], key=lambda read: offsets(read.access)):
            assert read.access
            loads = self.loads.setdefault(read.site, {})
            loads[read.access] = union((read.elements, loads.get(read.access, read.elements)))
        clocks = clock(list(self.loads))
        self.stamps = {
            (site, access): clocks[site].beside(function(site.variables, (Affine.of(n),)))
            for site, loads in self.loads.items()
            for n, access in enumerate(loads)
        }
        self.uses = union(self.loads[s][a].inverse().then(stamp) for (s, a), stamp in self.stamps.items())

    def best(self) -> Received | str:
        once = self.uses.is_function()
        first = (self.uses if once else self.uses.extreme(False)).within(self.inlet.times.domain())
        crossed = self.inlet.crossed(first)
        if once and not crossed:
            return Received(self._at_first_use(first, None), "as it is written")
        copy = banked_like(
            self.source, claim_name(f"{self.source.source or self.source.name}_local", self.taken)
        )
        ways: list[Callable[[], Program | None]] = [
            lambda: None if crossed else self._at_first_use(first, copy),
            lambda: self._ahead(copy),
        ]
        for way in ways if not crossed and self._comes_singly(first) else ways[::-1]:
            if task := way():
                held = prod(fold.size for fold in plan_folds(analyse(task), copy.name))
                if self.at_any_cost or held <= max(box_size(self.uses.domain()) // 2, REGISTERS):
                    return Received(task, "once" + f", and keeps up to {held:,}" * (held > 1))
        if not crossed:
            return "it is read again and again, so most of it would have to be kept anyway"
        point = crossed.first()
        early, late = (witness.element(self.source.name, each) for each in (point.inputs, point.outputs))
        return f"{early} is written before {late} but read after it{witness.sizes(point)}"

    def _first_uses(self, first: Relation, site: Site, access: Access) -> Relation:
        return (self.loads[site][access] & self.stamps[site, access].then(first.inverse())).domain()

    def _comes_singly(self, first: Relation) -> bool:
        """Whether an iteration needs one new element at most. A stencil's first iteration needs a window."""
        fetching = [(site, access) for site, access in self.stamps if self._first_uses(first, site, access)]
        site, access = fetching[0]
        rolled = sum(not is_unrolled(loop) for loop in site.loops)
        fetched = self.loads[site][access].within(self._first_uses(first, site, access))
        per_iteration = fetched.prefix(rolled, fetched.outputs)
        at_once = per_iteration.inverse().then(per_iteration) & bank_mates(self.port)
        return len(fetching) == 1 and at_once.is_function()

    def _at_first_use(self, first: Relation, copy: Buffer | None) -> Program:
        """Each element is taken just before it is first read. With no copy, that is its only read."""
        added = [self.port, *([copy] if copy else [])]

        def change(site: Site) -> Iterator[Statement]:
            places: dict[object, Access] = {}
            for access in self.loads.get(site, ()):
                if not copy:
                    name = claim_name(f"{self.source.source or self.source.name}_value", self.taken)
                    added.append(Buffer(name, access.type, (), Role.LOCAL, self.source.position))
                places[access] = Access(added[-1].name, access.indices if copy else (), access.type)
                taking = Assign(
                    places[access], replace(access, buffer=self.port.name), site.statement.position
                )
                yield from only_at(self._first_uses(first, site, access), site, taking)
            yield from rewrite_body(
                (site.statement,), lambda e: places.get(e, e) if isinstance(e, Access) else e
            )

        return expanded(self.flow, change, added)

    def _ahead(self, copy: Buffer) -> Program | None:
        """The task fused with a nest that takes the elements in the writer's order."""
        task = self.flow.program
        if not copy.shape:
            return None
        buffers = (*task.buffers, self.port, copy)
        (filling,) = renamed((box_copying(self.flow, self.reads, copy),), {self.source.name: self.port.name})
        for nest in islice(_loop_orders(filling), _ORDERS_TRIED):
            alone = analyse(replace(task, buffers=buffers, body=(nest,)))
            (taking,) = alone.readers[self.port.name]
            if not self.inlet.crossed(stamped([taking])):
                break
        else:
            return None
        defined, site = taking.elements.onto(self.inlet.times.domain()).domain(), taking.site
        statement = site.statement
        assert isinstance(statement, Assign)
        filled = expanded(alone, lambda _: only_at(defined, site, statement), ())
        both = replace(filled, body=filled.body + renamed(task.body, {self.source.name: copy.name}))
        for raster in (True, False):
            fused = fuse_all(both, [], raster)
            if len(fused.body) < len(both.body) and all(
                inlet.is_kept_by(fused) for inlet in (self.inlet, *self.others)
            ):
                return fused
        return both if self.at_any_cost else None


def _loop_orders(nest: Statement) -> Iterator[Statement]:
    """A perfect nest over a box, with its loops in each order."""
    loops = []
    while isinstance(nest, Loop):
        loops.append(nest)
        (nest,) = nest.body
    for ordered in permutations(loops):
        made: Statement = nest
        for loop in reversed(ordered):
            made = replace(loop, body=(made,))
        yield made
