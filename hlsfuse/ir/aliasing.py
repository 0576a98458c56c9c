"""Arguments that may overlap. Any element of one may be any of the other, so order is all that counts.

The main proof treats them as apart. This one adds that the design accesses them just where the kernel does,
and that every two accesses that might meet keep their order.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import product

from hlsfuse.ir import witness
from hlsfuse.ir.dataflow import Dataflow, earlier
from hlsfuse.ir.instances import Site, Touch
from hlsfuse.ir.relations import Relation, function


def overlapping(flow: Dataflow) -> set[str]:
    """Those whose overlap may show. It can't if one is an input, all read before the other is written."""

    def is_read_first(first: str, second: str) -> bool:
        start = min((write.site.path[0] for write in flow.writers[second]), default=math.inf)
        return not flow.writers[first] and all(read.site.path[0] < start for read in flow.readers[first])

    pairs = (
        pair for pair in flow.program.aliases if not (is_read_first(*pair) or is_read_first(*pair[::-1]))
    )
    return {name for pair in pairs for name in pair}


def conflicts(flow: Dataflow) -> Iterator[tuple[Touch, Touch, Relation]]:
    """Accesses that may meet, one of them a write, with the iterations in which the first runs earlier."""
    pairs = {*flow.program.aliases, *(pair[::-1] for pair in flow.program.aliases)}
    touches = [touch for name in sorted({name for name, _ in pairs}) for touch in flow.touches(name)]
    for first, second in product(touches, repeat=2):
        same = first.buffer == second.buffer
        if (same or (first.buffer, second.buffer) in pairs) and (_is_write(first) or _is_write(second)):
            ordered = earlier(first.site, second.site)
            ordered = ordered.within(first.footprint.domain()).onto(second.footprint.domain())
            if ordered := ordered & first.footprint.then(second.footprint.inverse()) if same else ordered:
                yield first, second, ordered


def prove_overlaps(kernel: Dataflow, design: Dataflow) -> None:
    """Call it once the origins are checked."""
    if design.program.aliases != kernel.program.aliases:
        witness.fail("they allow other arguments to overlap", design.program.position)
    if not (names := overlapping(kernel) | overlapping(design)):
        return
    copies: defaultdict[Touch, list[tuple[Site, Relation]]] = defaultdict(list)
    for site in design.sites:
        for theirs, iteration in _kernel_accesses(kernel, site, names):
            copies[theirs].append((site, iteration))
    for write in (write for name in sorted(names) for write in kernel.writers[name]):
        left = write.site.domain
        for site, iteration in copies[write]:
            if not (iteration.image() <= left and iteration.inverse().is_function()):
                witness.fail(
                    f"a write to {write.buffer}, which may overlap, is repeated", site.statement.position
                )
            left -= iteration.image()
        if left:
            witness.fail(f"a write to {write.buffer}, which may overlap, is left out", write.position)
    for first, second, pairs in conflicts(kernel):
        for one, to_first in copies[first]:
            for other, to_second in copies[second]:
                wanted = to_first.then(pairs).then(to_second.inverse())
                if swapped := wanted - earlier(one, other):
                    point = to_first.inverse().then(swapped).then(to_second).first()
                    witness.fail(
                        f"{witness.instance(second.site, point.outputs, second)} accesses {second.buffer} "
                        f"before {witness.instance(first.site, point.inputs, first)} accesses "
                        f"{first.buffer}, and the two may overlap{witness.sizes(point)}",
                        second.position,
                    )


def _kernel_accesses(kernel: Dataflow, site: Site, names: set[str]) -> Iterator[tuple[Touch, Relation]]:
    """The kernel's accesses to these arguments that a statement stands for, each made just as it was."""
    touches, origin = site.reads + site.writes, site.statement.origin
    if origin is None:
        if copied := next((touch for touch in touches if touch.buffer in names), None):
            witness.fail(
                f"{copied.buffer} may overlap another argument, so it can't be buffered", copied.position
            )
        return
    source = kernel.sites[origin.statement]
    iteration = function(site.variables, origin.iteration).within(site.domain)
    for ours, theirs in zip(touches, source.reads + source.writes, strict=True):
        if names.isdisjoint((ours.buffer, theirs.buffer)):
            continue
        if ours.buffer != theirs.buffer or not ours.footprint <= iteration.then(theirs.footprint):
            name = min(names & {ours.buffer, theirs.buffer})
            witness.fail(f"{name} may overlap another argument, so it can't be buffered", ours.position)
        yield theirs, iteration


def _is_write(touch: Touch) -> bool:
    return touch in touch.site.writes
