"""Gives a temporary an element for each iteration, so that iterations which reused it may be interleaved.

Storage is derived later, and shrinks it again to what is live at once.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

from hlsfuse.ir.affine import Affine
from hlsfuse.ir.dataflow import Dataflow, analyse
from hlsfuse.ir.program import Access, Body, Buffer, Expr, Loop, Program, Role
from hlsfuse.ir.relations import selection, union
from hlsfuse.ir.traversal import loads, rewrite_body, stores
from hlsfuse.schedule.bounds import most_trips
from hlsfuse.schedule.nests import Loops


@dataclass(frozen=True)
class Expansion:
    buffers: dict[str, Buffer]
    indices: dict[str, tuple[Affine, ...]]  # those that each buffer gains, after its own

    def declared(self, program: Program) -> Program:
        return replace(program, buffers=tuple((program.buffer | self.buffers).values()))

    def applied(self, loop: Loop) -> Loop:
        return replace(loop, body=with_indices(loop.body, self.indices)) if self.indices else loop


def expansion(
    program: Program, path: Loops, top: int, needed: Callable[[str, int], Iterable[int]]
) -> Expansion:
    """For the temporaries of `path[top]`.

    `needed` gives the levels of `path` to expand by, for a buffer that is private to so many of them.
    """
    made = Expansion({}, {})
    for buffer in _temporaries(program, path[top]):
        flow = analyse(program)
        if not flow.is_exact(buffer.name):
            continue
        around = flow.writers[buffer.name][0].site.loops
        shared = sum(ours is theirs for ours, theirs in zip(path, around, strict=False))
        depth = min(shared, flow.private_depth(buffer.name))
        levels = (n for n in needed(buffer.name, depth) if _is_reused(flow, buffer, depth, n))
        sizes = {n: size for n in levels if (size := most_trips(program, path[: n + 1])) and size > 1}
        if sizes:
            lanes = (d for d, n in enumerate(sizes, len(buffer.shape)) if path[n].directives.unroll)
            made.buffers[buffer.name] = replace(
                buffer, shape=(*buffer.shape, *sizes.values()), partitioned=(*buffer.partitioned, *lanes)
            )
            made.indices[buffer.name] = tuple(
                (Affine.of(path[n].variable) - path[n].lower) // path[n].step for n in sizes
            )
    return made


def uses(body: Body) -> Counter[str]:
    return Counter(access.buffer for access in (*loads(body), *stores(body)))


def _temporaries(program: Program, nest: Loop) -> list[Buffer]:
    """The locals that only this nest uses."""
    written = dict.fromkeys(access.buffer for access in stores((nest,)))
    found = [program.buffer[name] for name in written if program.buffer[name].role is Role.LOCAL]
    if not found:
        return []
    inside, everywhere = uses((nest,)), uses(program.body)
    return [buffer for buffer in found if inside[buffer.name] == everywhere[buffer.name]]


def _is_reused(flow: Dataflow, buffer: Buffer, depth: int, level: int) -> bool:
    """Whether two iterations of the loop at this level touch one element."""
    reach = union(touch.elements.prefix(depth, len(buffer.shape)) for touch in flow.touches(buffer.name))
    return not reach.inverse().then(selection(depth, (level,))).is_function()


def with_indices(body: Body, added: Mapping[str, tuple[Affine, ...]], leading: bool = False) -> Body:
    """Each access to these buffers gets more indices, after its own or before them."""

    def change(expr: Expr) -> Expr:
        if isinstance(expr, Access) and (more := added.get(expr.buffer)):
            return replace(expr, indices=more + expr.indices if leading else expr.indices + more)
        return expr

    return rewrite_body(body, change)
