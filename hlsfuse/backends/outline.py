"""A program's body as structured text has it: guards become branches, and scalars have live ranges."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Set
from dataclasses import dataclass, replace

from hlsfuse.ir.affine import Condition, Constraint, junction_parts
from hlsfuse.ir.intervals import constant_trips
from hlsfuse.ir.program import (
    Access,
    Assign,
    Body,
    Call,
    Const,
    Expr,
    Holds,
    If,
    Loop,
    Op,
    Program,
    Region,
    Role,
    Statement,
    While,
)
from hlsfuse.ir.sizes import affine_parts
from hlsfuse.ir.traversal import evaluated, loads, statements, stores, subexpressions
from hlsfuse.ir.types import BOOL


@dataclass(frozen=True, eq=False)
class Branch:
    """An If, or consecutive assignments with one guard. Its node has two blocks."""

    condition: Expr


@dataclass(frozen=True, eq=False)
class Node:
    """One statement. An Assign here has no guard. The sets name buffers of rank 0."""

    head: Assign | Loop | While | Branch | Region
    blocks: tuple[Block, ...]
    reads: Set[str]  # by the head itself
    used: Set[str]  # read or written anywhere in it
    exposed: Set[str]  # may be read before it writes them
    written: Set[str]
    settled: Set[str]  # are certain to be written

    @property
    def free_variables(self) -> set[str]:
        """The sizes and outer counters in the bounds, conditions and indices of a region or a loop."""
        assert isinstance(self.head, Region | Loop)
        own = {s.variable for s in statements((self.head,)) if isinstance(s, Loop)}
        return {name for part in affine_parts((self.head,)) for name in part.variables} - own

    @property
    def buffers(self) -> set[str]:
        """Of any rank, that the head itself accesses."""
        if isinstance(self.head, Call):
            return {access.buffer for access in loads(self.head.body[:-1])}
        roots = [self.head.condition] if isinstance(self.head, Branch) else [*evaluated(self.head)]
        target = self.head.target if isinstance(self.head, Assign) else None
        return {access.buffer for access in _accesses([*roots, target] if target else roots)}


@dataclass(frozen=True, eq=False)
class Block:
    nodes: tuple[Node, ...]
    used: Set[str]
    exposed: Set[str]
    written: Set[str]
    settled: Set[str]

    def walk(self) -> Iterator[Node]:
        for node in self.nodes:
            yield node
            for block in node.blocks:
                yield from block.walk()


@dataclass(frozen=True)
class _Context:
    dead: Set[str]  # locals that nothing reads
    kept: Container[str]  # the kinds of region that stay
    aliases: tuple[tuple[str, str], ...]


def outline(program: Program, kept: Container[str] = ()) -> Block:
    """The body without empty statements, stores to locals that nothing reads, and regions of other kinds."""
    read = {access.buffer for access in loads(program.body)}
    dead = {buffer.name for buffer in program.buffers if buffer.role is Role.LOCAL} - read
    return _block(program.body, _Context(dead, kept, program.aliases))


def _block(body: Body, context: _Context) -> Block:
    nodes = tuple(_nodes(body, context))
    exposed: set[str] = set()
    settled: set[str] = set()
    settled_when: dict[str, Condition] = {}
    for node in nodes:
        wanted = node.exposed - settled
        match node.head:
            case Branch(Holds(condition)):
                # A fused stage writes its scalar under a guard, and the next reads it under a stricter one.
                then, otherwise = node.blocks
                known = {n for n in wanted if n in settled_when and _implies(condition, settled_when[n])}
                wanted -= known - otherwise.exposed
                settled_when.update(dict.fromkeys(then.settled, condition))
        exposed |= wanted
        settled |= node.settled
    return Block(nodes, _union(n.used for n in nodes), exposed, _union(n.written for n in nodes), settled)


def _nodes(body: Body, context: _Context) -> Iterator[Node]:
    guard: Expr | None = None  # of the assignments that are gathered in `arms`
    arms: tuple[list[Assign], list[Assign]] = ([], [])
    guard_reads: Set[str] = set()
    intact = True  # the guard still has the value that it had at the first of them

    def gathered() -> Iterator[Node]:
        if guard:
            yield _branch(guard, *(_block(tuple(arm), context) for arm in arms))

    for statement in _opened(body, context.kept):
        if isinstance(statement, Assign) and statement.target and statement.target.buffer in context.dead:
            statement = replace(statement, target=None)
        if isinstance(statement, Assign) and statement.guard:
            if not (guard and intact and (statement.guard == guard or _opposite(statement.guard, guard))):
                yield from gathered()
                guard, arms = statement.guard, ([], [])
                guard_reads = {access.buffer for access in _accesses([guard])}
                guard_reads |= {name for pair in context.aliases if guard_reads & {*pair} for name in pair}
            arms[statement.guard != guard].append(replace(statement, guard=None))
            intact = not (statement.target and statement.target.buffer in guard_reads)
            continue
        yield from gathered()
        guard = None
        if isinstance(statement, If):
            then, otherwise = _block(statement.then, context), _block(statement.otherwise, context)
            if then.nodes:
                yield _branch(Holds(statement.condition), then, otherwise)
            elif otherwise.nodes:
                yield _branch(Holds(statement.condition.negated()), otherwise, then)
        elif isinstance(statement, Assign):
            reads, target = _scalars(evaluated(statement)), statement.target
            written = {target.buffer} if target and not target.indices else set()
            yield Node(statement, (), reads, reads | written, reads, written, written)
        elif isinstance(statement, Call):
            yield _call(statement)
        elif (inner := _block(statement.body, context)).nodes or isinstance(statement, While):
            reads = _scalars(evaluated(statement))
            runs = isinstance(statement, Region) or (
                isinstance(statement, Loop) and constant_trips(statement)
            )
            settled = inner.settled if runs else set()
            yield Node(
                statement, (inner,), reads, inner.used | reads, inner.exposed | reads, inner.written, settled
            )
    yield from gathered()


def _call(call: Call) -> Node:
    """Its body is no code, so it has no block. Its guard becomes a branch around it."""
    reads = _scalars(loads(call.body[:-1]))
    written = {access.buffer for access in stores(call.body[:-1]) if not access.indices}
    node = Node(call, (), reads, reads, reads, written, set())
    if (guard := _without_truth(call.condition)) is None:
        return node
    nothing = Block((), set(), set(), set(), set())
    return _branch(guard, Block((node,), reads, reads, written, set()), nothing)


def _without_truth(condition: Expr) -> Expr | None:
    match condition:
        case Const(1):
            return None
        case Op("and", (outer, inner)):
            return Op("and", (outer, rest), BOOL) if (rest := _without_truth(inner)) else outer
    return condition


def _opened(body: Body, kept: Container[str]) -> Iterator[Statement]:
    """Each loop stays the object that the program's analysis knows."""
    for statement in body:
        if isinstance(statement, Region) and statement.kind not in kept:
            yield from _opened(statement.body, kept)
        else:
            yield statement


def _branch(condition: Expr, then: Block, otherwise: Block) -> Node:
    reads = _scalars([condition])
    return Node(
        Branch(condition),
        (then, otherwise),
        reads,
        reads | then.used | otherwise.used,
        reads | then.exposed | otherwise.exposed,
        then.written | otherwise.written,
        then.settled & otherwise.settled,
    )


def negated(condition: Expr) -> Expr | None:
    """What `condition` is the negation of, if it is spelled as one."""
    match condition:
        case Op("not", (operand,), type) | Op("xor", (operand, Const(1)), type) if type == BOOL:
            return operand
    return None


def _opposite(first: Expr, second: Expr) -> bool:
    return negated(first) == second or negated(second) == first


def _implies(premise: Condition, conclusion: Condition) -> bool:
    """A quick test that may miss: each part of the conclusion is a part of the premise, or a looser one."""

    def covers(known: Condition, wanted: Condition) -> bool:
        match known, wanted:
            case Constraint(tight, ">=" | "=="), Constraint(loose, ">=") if tight.terms == loose.terms:
                return tight.constant <= loose.constant
        return known == wanted

    premises = junction_parts("and", premise)
    return all(any(covers(known, part) for known in premises) for part in junction_parts("and", conclusion))


def _accesses(roots: Iterable[Expr]) -> Iterator[Access]:
    return (expr for root in roots for expr in subexpressions(root) if isinstance(expr, Access))


def _scalars(roots: Iterable[Expr]) -> Set[str]:
    return {access.buffer for access in _accesses(roots) if not access.indices}


def _union(sets: Iterable[Set[str]]) -> Set[str]:
    return set[str]().union(*sets)
