"""Proves that a regrouped reduction combines each term exactly once. It trusts no step.

One statement `x = x + term` of a loop has become three, around that loop and in it:

    partial[..] = identity
    partial[.., slot] = partial[.., slot] + term        or `= term`, if no other term has that slot
    x = x + (partial[.., 0] + partial[.., 1] + ...)

The check finds them by the one new buffer, and all else must be as it was.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from hlsfuse.errors import Position
from hlsfuse.ir import witness
from hlsfuse.ir.affine import Affine
from hlsfuse.ir.dataflow import Dataflow, analyse, earlier
from hlsfuse.ir.instances import Site
from hlsfuse.ir.program import Access, Assign, Body, Buffer, Expr, If, Program, Role, Statement, While
from hlsfuse.ir.reductions import Update, as_update
from hlsfuse.ir.relations import Relation, box, function
from hlsfuse.ir.traversal import operands, with_bodies
from hlsfuse.ir.verifier import verify


def prove_regrouping(before: Program, after: Program) -> None:
    verify(after)
    *kept, partial = after.buffers
    is_alike = replace(after, buffers=tuple(kept), body=before.body) == before
    _require(is_alike and partial.role is Role.LOCAL, "more has changed than one new local", after.position)
    flow = analyse(after)
    sites = sorted({touch.site for touch in flow.touches(partial.name)}, key=lambda site: site.number)
    _require(len(sites) == 3, "the partial results are not started, filled and joined once", partial.position)
    start, collect, join = sites
    position, old = collect.statement.position, analyse(before)
    _require(len(flow.sites) == len(old.sites) + 2, "statements were added or lost", position)
    original = old.sites[collect.number - 1]
    undone: dict[int, Body] = {
        id(start.statement): (),
        id(join.statement): (),
        id(collect.statement): (original.statement,),
    }
    _require(
        _swapped(after.body, undone) == _swapped(before.body, {}), "another statement has changed", position
    )
    update = as_update(original.statement)
    if update is None:
        witness.fail("the statement is no reduction", position)
    _require(before.may_reassociate or not update.rounds, "the floats would round differently", position)
    depth = start.shared_depth(collect)
    paths = [site.path[: depth + 1] for site in sites]
    beside = [(*paths[1][:-1], paths[1][-1] + offset) for offset in (-1, 0, 1)]
    _require(paths == beside, "the partial results are not started and joined around one loop", position)
    if found := interruption(old, original, depth):
        witness.fail(found, position)
    _Regrouping(partial, update, depth, original).check(start, collect, join)


def interruption(flow: Dataflow, site: Site, depth: int) -> str | None:
    """An access that needs the running result before the loop at this depth ends, if there is one."""
    update, (write,) = as_update(site.statement), site.writes
    assert update
    partners = sorted({name for pair in flow.program.aliases if write.buffer in pair for name in pair})
    for touch in (touch for name in partners if name != write.buffer for touch in flow.touches(name)):
        if touch.site.path[: depth + 1] == site.path[: depth + 1]:
            return f"line {touch.position.line} accesses {touch.buffer}, which may overlap {write.buffer}"
    for touch in flow.touches(write.buffer):
        other = touch.site
        if other.path[: depth + 1] != site.path[: depth + 1]:
            continue
        theirs = as_update(other.statement)
        if theirs and _commute(update, theirs) and touch.access == other.writes[0].access:
            continue
        if (
            pairs := write.elements.then(touch.footprint.inverse()).tied(depth)
            - earlier(other, site).inverse()
        ):
            point = pairs.first()
            return (
                f"{witness.instance(other, point.outputs, touch)} needs "
                f"{witness.element_of(write, point.inputs, point)} as "
                f"{witness.instance(site, point.inputs)} leaves it{witness.sizes(point)}"
            )
    return None


def _commute(first: Update, second: Update) -> bool:
    return (first.operation, first.compared) == (second.operation, second.compared)


def _require(holds: bool, cause: str, position: Position) -> None:
    if not holds:
        witness.fail(cause, position)


def _swapped(body: Body, swaps: dict[int, Body]) -> Body:
    """With other statements for some, and without the loops and conditions that are left empty."""
    made: list[Statement] = []
    for statement in body:
        if isinstance(statement, Assign | While):
            made += swaps.get(id(statement), (statement,))
            continue
        inner = with_bodies(statement, lambda each: _swapped(each, swaps))
        assert not isinstance(inner, Assign)
        made += [inner] if (inner.then or inner.otherwise if isinstance(inner, If) else inner.body) else []
    return tuple(made)


class _Regrouping:
    def __init__(self, partial: Buffer, update: Update, depth: int, original: Site) -> None:
        self._partial, self._update, self._depth, self._original = partial, update, depth, original

    def check(self, start: Site, collect: Site, join: Site) -> None:
        touches = [touch for site in (start, collect, join) for touch in site.reads + site.writes]
        inside = all(t.exact and not t.outside for t in touches if t.buffer == self._partial.name)
        self._require(inside and not self._original.writes[0].outside, "an access may be out of bounds")
        started, cells = self._cells(start), self._cells(collect)
        self._require(self._assign(start).value == self._update.identity, "they don't start at the identity")
        self._require(
            not self._assign(start).guard and not self._assign(join).guard, "data decides if they count"
        )
        self._check_terms(collect, cells)
        joined = self._joined(join)
        self._require(joined.image() <= started.image(), "a partial result is joined that was not started")
        self._require(joined.inverse().is_function(), "a partial result is joined twice")
        joins = cells.then(joined.inverse())
        self._require(collect.domain <= joins.domain(), "a term is never joined")
        self._require(join.domain <= joins.image(), "a result is written that has no terms")
        ours, theirs = joins.then(join.writes[0].elements), self._original.writes[0].elements
        is_same = (
            join.writes[0].buffer == self._original.writes[0].buffer and ours <= theirs and theirs <= ours
        )
        self._require(is_same, "a term is joined to another result")

    def _require(self, holds: bool, cause: str) -> None:
        _require(holds, f"among the partial results, {cause}", self._original.statement.position)

    def _assign(self, site: Site) -> Assign:
        self._require(
            isinstance(site.statement, Assign) and bool(site.writes), "a statement is no assignment"
        )
        assert isinstance(site.statement, Assign)
        return site.statement

    def _outer(self, site: Site) -> Relation:
        return function(site.variables, tuple(map(Affine.of, site.variables[: self._depth])))

    def _cells(self, site: Site) -> Relation:
        """From each iteration to that of the outer loops, and the partial result that it writes."""
        target = self._assign(site).target
        self._require(target is not None and target.buffer == self._partial.name, "something else is written")
        return self._outer(site).beside(site.writes[0].elements)

    def _check_terms(self, collect: Site, cells: Relation) -> None:
        ours, update = self._assign(collect), self._update
        assert ours.target
        self._require(ours.guard == self._assign(self._original).guard, "a term has another guard")
        if ours.value == update.term:
            self._require(cells.inverse().is_function(), "a term overwrites another")
        else:
            self._require(ours.value == update.joined(ours.target, update.term), "a term is not the kernel's")

    def _joined(self, join: Site) -> Relation:
        """As `_cells`, for those that are joined: one whole row, each of its slots once."""
        statement, update = self._assign(join), self._update
        assert statement.target
        last = update.parts(statement.value)
        is_finished = last is not None and statement.value == update.finished(statement.target, last[1])
        self._require(is_finished and not operands(statement.target), "they are not joined to the result")
        assert last
        leaves = list(self._leaves(last[1]))
        first = leaves[0]
        row = first.indices[:-1] if isinstance(first, Access) else ()
        slots = range(self._partial.shape[-1] if self._partial.shape else 0)
        wanted = [Access(self._partial.name, (*row, Affine.of(n)), self._partial.type) for n in slots]
        self._require(Counter(leaves) == Counter(wanted), "the tree does not hold each of them once")
        rows = function(join.variables, tuple(index for index in row if isinstance(index, Affine)))
        every_slot = function(join.variables, ()).then(box(self._partial.shape[-1:]).inverse())
        return self._outer(join).beside(rows).beside(every_slot).within(join.domain)

    def _leaves(self, tree: Expr) -> Iterator[Expr]:
        if (pair := self._update.parts(tree)) and tree == self._update.joined(*pair):
            for side in pair:
                yield from self._leaves(side)
        else:
            yield tree
