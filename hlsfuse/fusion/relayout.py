"""Points accesses at other storage."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from hlsfuse.ir.affine import Affine
from hlsfuse.ir.instances import Instances, Touch
from hlsfuse.ir.program import Access, Assign, Buffer, Expr, Program, Role, Statement, While
from hlsfuse.ir.traversal import loads, rewrite, rewrite_statements, stores


def local_buffers(instances: Instances, arrays_only: bool = True) -> list[Buffer]:
    buffers = instances.program.buffers
    return [
        b
        for b in buffers
        if b.role is Role.LOCAL and instances.writers[b.name] and (b.shape or not arrays_only)
    ]


def redirect(instances: Instances, moved: Mapping[Touch, Access], buffers: Iterable[Buffer]) -> Program:
    """The program with these accesses, and with `buffers` added or in place of their namesakes.

    Equal loads of one statement must move alike. No buffer is dropped, as copies may yet be added for it.
    """
    program = instances.program
    if not moved:
        return program
    sites = iter(instances.sites)

    def change(statement: Assign | While) -> Statement:
        site = next(sites)
        if isinstance(statement, While) or moved.keys().isdisjoint(site.reads + site.writes):
            return statement
        reads: dict[Expr | None, Access] = {read.access: moved[read] for read in site.reads if read in moved}

        def load(expr: Expr) -> Expr:
            return reads.get(expr, expr) if isinstance(expr, Access) else expr

        target = statement.target
        if target and site.writes[0] in moved:
            target = moved[site.writes[0]]
        elif target:
            target = replace(
                target,
                indices=tuple(i if isinstance(i, Affine) else rewrite(i, load) for i in target.indices),
            )
        guard = statement.guard and rewrite(statement.guard, load)
        return replace(statement, target=target, value=rewrite(statement.value, load), guard=guard)

    declared = program.buffer | {buffer.name: buffer for buffer in buffers}
    return replace(program, buffers=tuple(declared.values()), body=rewrite_statements(program.body, change))


def relocate(instances: Instances, moved: Mapping[Touch, Access], buffers: Iterable[Buffer]) -> Program:
    """`redirect`, less the buffers that nothing uses any more."""
    return without_unused(redirect(instances, moved, buffers)) if moved else instances.program


def pointed_at(name: str, touches: Iterable[Touch]) -> dict[Touch, Access]:
    """The same elements of another buffer."""
    return {touch: replace(touch.access, buffer=name) for touch in touches if touch.access}


def banked_like(buffer: Buffer, name: str) -> Buffer:
    """A local with the buffer's shape and banks."""
    return replace(buffer.derived(name, buffer.shape, buffer.partitioned), banked=buffer.banked)


def without_unused(program: Program) -> Program:
    used = {access.buffer for access in (*loads(program.body), *stores(program.body))}
    return replace(
        program, buffers=tuple(b for b in program.buffers if b.role.is_observable or b.name in used)
    )
