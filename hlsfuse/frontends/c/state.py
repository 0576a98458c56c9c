"""What outlives a call: the statics that carry values to the next one, and volatile arguments."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import combinations_with_replacement

from hlsfuse.errors import InputError
from hlsfuse.frontends.c.lowering import Lowering, Static
from hlsfuse.frontends.c.nodes import FUNCTIONS, Node
from hlsfuse.frontends.c.types import Scalar, innermost
from hlsfuse.ir.dataflow import Dataflow
from hlsfuse.ir.instances import Touch
from hlsfuse.ir.program import Assign, Body, If, Program, Role, Statement, While
from hlsfuse.ir.relations import Relation, union
from hlsfuse.ir.traversal import loads, stores, with_bodies

_MAX_SPREAD = 2000  # steps in following stale values; one that travels further counts as used


def drop_unread(program: Program) -> Program:
    """A local that nothing reads goes, and one that nothing writes is zero. Neither is a port, as in MLIR."""
    streams = {port.name for port in program.ports if port.is_stream}
    while unread := _locals(program, written=True) - {access.buffer for access in loads(program.body)}:
        program = replace(program, body=_without(program.body, unread, streams))
    unwritten, used = _locals(program, written=False), {access.buffer for access in loads(program.body)}
    buffers = (
        replace(b, role=Role.CONSTANT, contents=(0,) * b.size) if b.name in unwritten else b
        for b in program.buffers
        if b.role.is_observable or b.name in used
    )
    return replace(program, buffers=tuple(buffers))


def _locals(program: Program, written: bool) -> set[str]:
    stored = {access.buffer for access in stores(program.body)}
    return {b.name for b in program.buffers if b.role is Role.LOCAL and (b.name in stored) == written}


def _without(body: Body, unread: set[str], streams: set[str]) -> Body:
    kept: list[Statement] = []
    for statement in body:
        match statement := with_bodies(statement, lambda inner: _without(inner, unread, streams)):
            case Assign(target):
                is_needed = target is None or target.buffer not in unread
                taken = [] if is_needed else [load for load in loads((statement,)) if load.buffer in streams]
                kept += [replace(statement, target=None, value=load) for load in taken]
            case If(_, then, otherwise):
                is_needed = bool(then or otherwise)
            case _:
                is_needed = bool(statement.body) or isinstance(statement, While)
        kept += [statement] * is_needed
    return tuple(kept)


def check_shared(lowering: Lowering, program: Program) -> None:
    """No other function may use a global that is not const, unless a design defines it under its name."""
    exported = {buffer.name for buffer in program.buffers if buffer.declared == "extern"}
    for static in lowering.statics.values():
        node = static.declaration
        if node.is_const or _is_in_function(node) or node.name in exported:
            continue
        inside = lowering.inlined | lowering.kept_reach.keys()
        if others := [f.name for f in lowering.sources.mentions(node) if f.position not in inside]:
            fix = "pass it as an argument, or make it const if it never changes"
            raise node.error(f"the global {node.name} is shared with {others[0]}", fix)


def _is_in_function(variable: Node) -> bool:
    return variable.cursor.semantic_parent.kind.name in FUNCTIONS


def with_state(lowering: Lowering, program: Program) -> Program:
    """A static stays a local if what an earlier call left in it reaches no port and no state."""
    names, contents, state = lowering.builder.final_names, dict[str, tuple[int, ...]](), set[str]()
    exported, changed = set[str](), set[str]()  # the second by the test bench
    for static in lowering.statics.values():
        node = static.declaration
        is_public = node.cursor.linkage.name == "EXTERNAL" and not _is_in_function(node)
        for key in static.place.storage.buffer_keys():
            if key in names and program.buffer[names[key]].role is Role.LOCAL:
                contents[names[key]] = static.contents.get(key, ())
                state |= {names[key]} if is_public else set()
        exported |= {node.name} if is_public and _is_plain_global(static, names) else set()
        changed |= {node.name} & exported if lowering.sources.is_open_to_the_bench(node) else set()
    if not contents:
        return program
    flow = Dataflow(program)
    state = {name for name in state if flow.writers[name] or name in changed}
    stale = {name: _stale(flow, name, not first) for name, first in contents.items() if name not in state}
    while found := [
        name
        for name, reads in stale.items()
        if name not in state and any(_is_observed(flow, state, *read) for read in reads)
    ]:
        state.update(found)
    changed.update(name for name in state if flow.writers[name])
    buffers = (
        replace(b, role=Role.STATE if b.name in changed else Role.CONSTANT, contents=contents[b.name])
        if b.name in state
        else b
        for b in program.buffers
    )
    buffers = (
        replace(b, declared="extern") if b.name in exported and b.role is Role.STATE else b for b in buffers
    )
    return replace(program, buffers=tuple(buffers))


def _is_plain_global(static: Static, names: Mapping[str, str]) -> bool:
    """Whether a design can define it under the same name, for other files to use."""
    node, keys = static.declaration, static.place.storage.buffer_keys()
    is_global = node.cursor.semantic_parent.kind.name in ("TRANSLATION_UNIT", "LINKAGE_SPEC")
    return is_global and isinstance(innermost(node.type), Scalar) and names.get(keys[0]) == node.name


def _stale(flow: Dataflow, name: str, starts_at_zero: bool) -> list[tuple[Touch, Relation]]:
    """The instances of each read that get what was there before the call."""
    ever_written, found = [write.elements.image().for_any_size() for write in flow.writers[name]], []
    for read in flow.readers[name]:
        stale = flow.sources(read).unwritten
        if starts_at_zero:  # what no call writes is still zero
            stale = stale.onto(union(ever_written)) if ever_written else stale - stale
        found += [(read, stale.domain())] if stale else []
    return found


def _is_observed(flow: Dataflow, state: set[str], first: Touch, instances: Relation) -> bool:
    waiting, seen = [(first, instances)], dict[Touch, Relation]()
    for _ in range(_MAX_SPREAD):
        if not waiting:
            return False
        read, instances = waiting.pop()
        if isinstance(read.site.statement, While):
            return True
        for write in read.site.writes:
            if flow.program.buffer[write.buffer].role.is_port or write.buffer in state:
                return True
            tainted = write.iteration.onto(read.iteration.within(instances).image()).domain()
            for reader in flow.readers[write.buffer]:
                for pairs in (pairs for source, pairs in flow.sources(reader).writes if source is write):
                    reached = pairs.onto(tainted).domain()
                    if fresh := reached - seen[reader] if reader in seen else reached:
                        seen[reader] = seen[reader] | fresh if reader in seen else fresh
                        waiting.append((reader, fresh))
    return True


def check_volatile(program: Program, ports: Collection[str]) -> None:
    """Fusion keeps values, and not how often an element is accessed."""
    flow = Dataflow(program) if ports else None
    for name in ports:
        assert flow
        for touches in (flow.readers[name], flow.writers[name]):
            for first, second in combinations_with_replacement(touches, 2):
                if first is second:
                    is_repeated = not first.exact or not first.elements.inverse().is_function()
                else:
                    is_repeated = bool(first.elements.image() & second.elements.image())
                if is_repeated:
                    cause = f"{name} is volatile, and an element of it is accessed more than once"
                    raise InputError(cause, second.position, "use an hls::stream, or drop `volatile`")
