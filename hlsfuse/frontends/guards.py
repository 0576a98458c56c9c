"""Flattens branches on data into guarded stores and selects."""

from collections.abc import Callable, Container
from dataclasses import dataclass, field, replace

from hlsfuse.frontends.draft import Block, Branch, Nested, accesses
from hlsfuse.ir.program import Access, Assign, Const, Expr, Op, Select, While
from hlsfuse.ir.types import BOOL

_MAX_DEPTH = 8  # of the branches whose conditions one guard spells out


def flatten_branches(
    block: Block, always_readable: Container[str], new_flag: Callable[[Expr], Assign]
) -> bool:
    """Gives whether there was a branch. `always_readable` holds the scalars that are never undefined."""
    return _Nest(always_readable, new_flag).flatten(block) > 0


@dataclass
class _Nest:
    """In a long else-if chain each arm gets a flag, so a statement is guarded once, not at each level."""

    always_readable: Container[str]
    new_flag: Callable[[Expr], Assign]  # gives a new temporary that value
    flags: set[str] = field(default_factory=set)
    flagged: dict[int, Assign] = field(default_factory=dict)  # by id: those that need no further guard

    def flatten(self, block: Block) -> int:
        """Gives how deep the branches nested."""
        flat: Block = []
        deepest = 0
        for node in block:
            depth = max(map(self.flatten, node.blocks)) if isinstance(node, Nested) else 0
            if isinstance(node, Nested) and isinstance(node.header, Branch):
                depth += 1
                flat += _Flattener(node.header, self, depth > _MAX_DEPTH).interleave(*node.blocks)
            else:
                flat.append(node)
            deepest = max(deepest, depth)
        block[:] = flat
        return deepest


class _Flattener:
    def __init__(self, branch: Branch, nest: _Nest, has_flags: bool) -> None:
        self.condition, self.private, self.nest = branch.condition, branch.private, nest
        self.tests: dict[bool, Expr] = {True: self.condition, False: Op("not", (self.condition,), BOOL)}
        self.flags: Block = []  # the assignments, which a branch further out guards by their values
        for when, test in self.tests.items() if has_flags else ():
            self.flags.append(flag := nest.new_flag(test))
            assert flag.target
            self.tests[when] = flag.target
            nest.flags.add(flag.target.buffer)

    def interleave(self, then: Block, otherwise: Block) -> Block:
        """Only one arm takes effect, so any order is right that keeps the order within each."""
        places: dict[Access, list[int]] = {}
        for place, node in enumerate(otherwise):
            if isinstance(node, Assign) and node.target and not node.guard:
                places.setdefault(node.target, []).append(place)
        pairs: list[tuple[int, int, Assign]] = []
        limit = len(otherwise)
        for place, node in reversed(list(enumerate(then))):  # from the end, where the results are
            if isinstance(node, Assign) and node.target and not node.guard:
                partner = max((p for p in places.get(node.target, ()) if p < limit), default=None)
                if partner is not None and isinstance(other := otherwise[partner], Assign):
                    value = Select(self.condition, node.value, other.value, node.value.type)
                    pairs.append((place, partner, replace(node, value=value)))
                    limit = partner
        merged: Block = [*self.flags]
        first = second = 0
        for place, partner, store in reversed(pairs):
            merged += [*self._guard(then[first:place], True), *self._guard(otherwise[second:partner], False)]
            merged.append(store)
            first, second = place + 1, partner + 1
        return merged + self._guard(then[first:], True) + self._guard(otherwise[second:], False)

    def _guard(self, block: Block, when: bool) -> Block:
        guarded: Block = []
        for node in block:
            if isinstance(node, Assign):
                node = node if id(node) in self.nest.flagged else self._guarded(node, when)
            elif isinstance(loop := node.header, While):
                node.header = replace(loop, condition=self._both(loop.condition, when))
            else:
                node.blocks = [self._guard(inner, when) for inner in node.blocks]
            guarded.append(node)
        return guarded

    def _guarded(self, node: Assign, when: bool) -> Assign:
        if node.target and node.target.buffer in self.nest.flags:
            node = replace(node, value=self._both(node.value, when))
        elif node.target and node.target.buffer in self.private:
            node = replace(node, value=self._if_it_loads(node.value, when))
        else:
            node = replace(node, guard=self._both(node.guard, when))
        if self.flags:
            self.nest.flagged[id(node)] = node
        return node

    def _both(self, inner: Expr | None, when: bool) -> Expr:
        return Op("and", (self.tests[when], inner), BOOL) if inner else self.tests[when]

    def _if_it_loads(self, value: Expr, when: bool) -> Expr:
        """A temporary is always written, so that no analysis finds it undefined."""
        if all(access.buffer in self.nest.always_readable for access in accesses(value)):
            return value
        zero = Const(0, value.type)
        if when or self.flags:
            return Select(self.tests[when], value, zero, value.type)
        return Select(self.condition, zero, value, value.type)
