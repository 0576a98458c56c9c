"""Decides which statements of a body make one task, so that each buffer has one writing task."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from hlsfuse.fusion.relayout import banked_like
from hlsfuse.ir.dataflow import Dataflow, analyse
from hlsfuse.ir.editing import renamed
from hlsfuse.ir.instances import Touch
from hlsfuse.ir.program import Assign, Body, Buffer, If, Loop, Program, Region, Role, Statement, While
from hlsfuse.ir.steps import Decision
from hlsfuse.ir.traversal import fresh_name, statements
from hlsfuse.schedule.copying import box_copying, whole_copying
from hlsfuse.schedule.nests import claim_name, taken_names
from hlsfuse.schedule.stages import nests

_Bond = tuple[list[int], str | None]  # positions in the body that must be in one task, and why


@dataclass(frozen=True)
class Group:
    name: str
    body: Body


def group_statements(program: Program, decisions: list[Decision]) -> tuple[Program, list[Group]]:
    """The tasks, each after those that it reads from. The program gains a copying stage for shared inputs."""
    flow = analyse(program)
    home = {unit: n for n, units in enumerate(_partition(flow, list(_bonds(flow)))) for unit in units}
    program = _with_copies(flow, home, decisions)
    flow = analyse(program)
    bonds = [*_bonds(flow), *_reading_bonds(flow)]
    groups: list[Group] = []
    for units in _partition(flow, bonds):
        body = tuple(program.body[unit] for unit in units)
        labels = tuple(nest.label or "loop" for nest in nests(body))
        name = "_".join(labels) if len(labels) < 4 else f"{labels[0]}_to_{labels[-1]}"
        if len(body) == 1 and isinstance(only := body[0], Region):  # a task is a function already
            name, body = only.name, only.body
        groups.append(Group(fresh_name(name or "scalars", {group.name for group in groups}), body))
        joining = (why for some, why in bonds if why and _nest_count(program, some) > 1 and some[0] in units)
        if len(labels) > 1 and (reasons := "; ".join(dict.fromkeys(joining))):
            decisions.append(Decision("task", labels, False, f"they are one task, as {reasons}"))
    return program, groups


def _nest_count(program: Program, units: list[int]) -> int:
    return sum(any(nests(program.body[unit : unit + 1])) for unit in units)


def _unit_numbers(flow: Dataflow) -> list[int]:
    """For each site, the position in the body of the statement that holds it."""

    def sites(body: Body) -> int:
        inner = (
            s.then + s.otherwise if isinstance(s, If) else s.body
            for s in body
            if not isinstance(s, Assign | While)
        )
        return sum(isinstance(s, Assign | While) for s in body) + sum(map(sites, inner))

    return [unit for unit, statement in enumerate(flow.program.body) for _ in range(sites((statement,)))]


def _units(numbers: list[int], touches: list[Touch]) -> list[int]:
    return sorted({numbers[touch.site.number] for touch in touches})


def _bonds(flow: Dataflow) -> Iterator[_Bond]:
    program, numbers = flow.program, _unit_numbers(flow)
    for buffer in program.buffers:
        name = buffer.name
        users, writers = _units(numbers, flow.touches(name)), _units(numbers, flow.writers[name])
        if buffer.role in (Role.VALUE, Role.CONSTANT) or len(users) < 2:
            continue
        if len(writers) > 1:
            yield writers, f"each writes {name}"
        if writers and (early := [unit for unit in users if unit < writers[-1] and unit not in writers]):
            yield [*early, writers[-1]], f"a later one overwrites {name}"
        for unit in (unit for unit in users if writers and unit > writers[-1]):
            reads = [read for read in flow.readers[name] if numbers[read.site.number] == unit]
            is_local = buffer.role is Role.LOCAL
            if not any(flow.sources(read).writes if is_local else read.elements for read in reads):
                yield [writers[-1], unit], f"one names {name} but gets no value from it"
        # An access that data steers can't be pointed at a copy.
        if pinned := _units(numbers, [read for read in flow.readers[name] if not read.exact]):
            is_passed_on = buffer.role is Role.LOCAL and writers
            later = [unit for unit in pinned if is_passed_on and unit > writers[-1]]
            yield later if is_passed_on else users, f"data decides which elements of {name} are read"
    for one, other in program.aliases:
        if flow.writers[one] + flow.writers[other] and flow.touches(one) and flow.touches(other):
            yield _units(numbers, flow.touches(one) + flow.touches(other)), f"{one} and {other} may overlap"
    for bundle, ports in _bundles(program).items():
        writes = [write for port in ports for write in flow.writers[port.name]]
        yield _units(numbers, writes), f"only one task may write to the bundle {bundle}"
    yield from _bare_bonds(flow, numbers)


def _bare_bonds(flow: Dataflow, numbers: list[int]) -> Iterator[_Bond]:
    """A statement outside any loop is too small for a task. It joins its first user or its last source."""
    body = flow.program.body
    for unit in (unit for unit in range(len(body)) if not any(nests(body[unit : unit + 1]))):
        sites = [site for site in flow.sites if numbers[site.number] == unit]
        users = _units(
            numbers, [t for site in sites for write in site.writes for t in flow.touches(write.buffer)]
        )
        sources = _units(
            numbers, [t for site in sites for read in site.reads for t in flow.writers[read.buffer]]
        )
        partners = [u for u in users if u > unit] + [u for u in reversed(users + sources) if u < unit]
        partners += [u for u in (unit + 1, unit - 1) if 0 <= u < len(body)]
        yield [unit, *partners[:1]], None


def _reading_bonds(flow: Dataflow) -> Iterator[_Bond]:
    """What is left of shared reads once the copying stages are there."""
    numbers = _unit_numbers(flow)
    for buffer in flow.program.buffers:
        if buffer.role not in (Role.VALUE, Role.CONSTANT) and not flow.writers[buffer.name]:
            yield _units(numbers, flow.readers[buffer.name]), f"each reads {buffer.name}"
    for bundle, ports in _bundles(flow.program).items():
        units = set[int]()
        # Later tasks get a written port's values from its writer, which may have to read them.
        for port in ports:
            writers = _units(numbers, flow.writers[port.name])
            reads = flow.readers[port.name]
            units.update(u for u in _units(numbers, reads) if not writers or u <= writers[-1])
            if any(flow.sources(read).unwritten for read in reads) or not all(
                w.exact and w.certain for w in flow.writers[port.name]
            ):
                units.update(writers)
        yield sorted(units), f"only one task may read from the bundle {bundle}"


def _bundles(program: Program) -> dict[str, list[Buffer]]:
    found = defaultdict(list)
    for port in program.ports:
        if port.interface and port.is_off_chip:
            found[port.interface.bundle or "gmem"].append(port)
    return found


def _partition(flow: Dataflow, bonds: list[_Bond]) -> list[list[int]]:
    """Bonded statements, with all that lie on a path of dependences between them."""
    import networkx

    numbers = _unit_numbers(flow)
    graph: networkx.DiGraph[int] = networkx.DiGraph()
    graph.add_nodes_from(range(len(flow.program.body)))
    for buffer in flow.program.buffers:
        for writer in _units(numbers, flow.writers[buffer.name])[-1:]:
            readers = _units(numbers, flow.readers[buffer.name])
            graph.add_edges_from((writer, reader) for reader in readers if reader > writer)
    for units, _ in bonds:
        graph.add_edges_from(edge for pair in pairwise(units) for edge in (pair, pair[::-1]))
    merged = networkx.condensation(graph)
    members = {node: sorted(merged.nodes[node]["members"]) for node in merged}
    return [members[node] for node in networkx.lexicographical_topological_sort(merged, key=members.get)]


def _with_copies(flow: Dataflow, home: dict[int, int], decisions: list[Decision]) -> Program:
    program, numbers = flow.program, _unit_numbers(flow)
    taken = taken_names(flow.program)
    labels = {s.label for s in statements(program.body) if isinstance(s, Loop | While) and s.label}
    written_through = {
        name for pair in program.aliases for name in pair if any(flow.writers[n] for n in pair)
    }
    mates = {port.name: ports for ports in _bundles(program).values() for port in ports}
    stages: list[Statement] = []
    copies: dict[str, Buffer] = {}
    for buffer in program.buffers:
        name, reads = buffer.name, [read for read in flow.readers[buffer.name] if read.elements]
        rivals = [
            read
            for each in mates.get(name, [buffer])
            if not flow.writers[each.name]
            for read in flow.readers[each.name]
        ]
        is_input = buffer.role.is_observable and buffer.role is not Role.VALUE and not flow.writers[name]
        is_shared = len({home[unit] for unit in _units(numbers, rivals)}) > 1
        if (
            not (is_input and is_shared and reads and all(read.exact for read in flow.readers[name]))
            or name in written_through
        ):
            continue
        copies[name] = banked_like(buffer, claim_name(f"{name}_copy", taken))
        stage = _copying_stage(flow, reads, copies[name])
        label = fresh_name(f"read_{name}", labels)
        stages.append(replace(stage, label=label) if isinstance(stage, Loop) else stage)
        what = (
            f"its bundle, {buffer.interface.bundle or 'gmem'}"
            if buffer.interface and name in mates
            else "an argument"
        )
        reason = f"only one task may read {what}, so the stage {label} reads it and passes it on"
        decisions.append(Decision("copy", (name,), True, reason))
    if not copies:
        return program
    body = (*stages, *renamed(program.body, {name: copy.name for name, copy in copies.items()}))
    return replace(program, buffers=(*program.buffers, *copies.values()), body=body)


def _copying_stage(flow: Dataflow, reads: list[Touch], copy: Buffer) -> Statement:
    source = flow.program.buffer[reads[0].buffer]
    if source.shape and not source.is_stream:
        return box_copying(flow, reads, copy)
    return whole_copying(flow.program, source, copy, is_output=False)
