"""Regroups long sums of integers into trees. They wrap, so any grouping gives the same bits."""

import heapq
from collections import Counter

from hlsfuse.hardware.graph import Node, Operation, Transfer, reachable
from hlsfuse.hardware.values import Values
from hlsfuse.hardware.widths import unwrapped_bounds
from hlsfuse.ir.types import IntType

_CYCLE = 4  # in operators that are chained, roughly
_RECURRENCE = 1 << 20


def balance_sums(transfers: list[Transfer], values: Values) -> None:
    """Adds the earliest terms first, and last a term that may come from the iteration before."""
    nodes = reachable(list(transfers))
    for rewire in (_narrow_sums, _guard_terms):
        if rewire(nodes, values):
            nodes = reachable(list(transfers))
    sums = [node for node in nodes if _is_sum(node, values)]
    if len(sums) < 2:
        return
    uses = Counter(operand for node in nodes for operand in node.operands)
    inner = {o for node in sums for o in node.operands if uses[o] == 1 and _continues(o, node, values)}
    written = {transfer.bank for transfer in transfers if transfer.data}
    arrival: dict[Node, int] = {}
    for node in nodes:
        arrival[node] = max((arrival[operand] for operand in node.operands), default=0)
        if isinstance(node, Transfer):
            arrival[node] += _RECURRENCE if node.bank in written else _CYCLE * (not node.bank.is_register)
        elif isinstance(node, Operation):
            arrival[node] += 1 + _CYCLE * node.operator.latency
            if node not in inner and not inner.isdisjoint(node.operands):
                _regroup(node, inner, arrival, values)


def _narrow_sums(nodes: list[Node], values: Values) -> bool:
    """A chain of wide sums that are each cut to one type is done in that type. Says if there was any."""
    cuts = {
        node: node.operands[0]
        for node in nodes
        if isinstance(node, Operation) and node.operator.name == "convert" and isinstance(node.wire, IntType)
        if _is_sum(node.operands[0], values) and node.wire.width <= node.operands[0].wire.width
    }
    pairs = ((cut, term) for cut, whole in cuts.items() for term in whole.operands if term in cuts)
    chained = {node for cut, term in pairs if cut.wire == term.wire for node in (cut, term)}
    for cut in (cut for cut in cuts if cut in chained):
        terms = (values.apply("convert", (term,), term.type, cut.wire) for term in cuts[cut].operands)
        values.rewire_as_sum(cut, tuple(terms))
    return bool(chained)


def _guard_terms(nodes: list[Node], values: Values) -> bool:
    """In a chain, `c ? sum + term : sum` becomes `sum + (c ? term : 0)`. Says whether there was any."""
    links = [
        node
        for node in nodes
        if isinstance(node, Operation) and node.operator.name == "select"
        if _is_sum(then := node.operands[1], values) and node.operands[2] in then.operands
        if not _wraps(then) or then.wire == node.wire
    ]
    if not links:
        return False
    uses = Counter(operand for node in nodes for operand in node.operands)
    links = [link for link in links if uses[link.operands[1]] == 1]
    own, earlier = set(links), {link.operands[2] for link in links}
    chained = [n for n in links if n in earlier or n.operands[2] in own or _is_sum(n.operands[2], values)]
    for link in chained:
        condition, then, before = link.operands
        term = then.operands[then.operands[0] is before]
        values.rewire_as_sum(link, (before, values.select(condition, term, values.number(0))))
    return bool(chained)


def _is_sum(node: Node, values: Values) -> bool:
    """Not one of an address, whose parts other addresses share, nor one that has a binding."""
    is_add = isinstance(node, Operation) and node.operator.name == "add" and isinstance(node.wire, IntType)
    return is_add and isinstance(node.meaning, str) and node not in values.bound


def _continues(operand: Node, user: Node, values: Values) -> bool:
    """Whether the operand is a sum that wraps as its user does, or never."""
    if not _is_sum(operand, values):
        return False
    return not _wraps(operand) or (_wraps(user) and operand.wire == user.wire)


def _wraps(node: Node) -> bool:
    return not unwrapped_bounds("add", [operand.bounds for operand in node.operands], node.wire)


def _regroup(root: Operation, inner: set[Node], arrival: dict[Node, int], values: Values) -> None:
    terms: list[tuple[int, int, Node]] = []
    pending = list(root.operands[::-1])
    while pending:
        if (node := pending.pop()) in inner:
            pending += node.operands[::-1]
        else:
            terms.append((arrival[node], len(terms), node))
    heapq.heapify(terms)
    for number in range(len(terms), 2 * len(terms) - 2):
        (_, _, first), (time, _, second) = heapq.heappop(terms), heapq.heappop(terms)
        heapq.heappush(terms, (time + 1, number, values.apply("add", (first, second), root.wire, root.wire)))
    values.rewire_as_sum(root, (terms[0][2], terms[1][2]))
    arrival[root] = terms[1][0] + 1
