"""Puts the accesses to streams and FIFOs in the form that HLS tools need."""

from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import replace
from itertools import combinations

from hlsfuse.ir.affine import TRUE, Affine
from hlsfuse.ir.dataflow import Dataflow, analyse
from hlsfuse.ir.editing import expanded, only_at
from hlsfuse.ir.instances import Site, Touch
from hlsfuse.ir.program import Access, Assign, Buffer, If, Program, Role, Statement, While
from hlsfuse.ir.relations import function, union
from hlsfuse.ir.traversal import rewrite_body, surround
from hlsfuse.schedule.nests import claim_name, taken_names


def plain_stream_accesses(program: Program) -> Program:
    """Of a program whose directives are set."""
    ports = {port.name for port in program.ports if port.is_stream}
    return _join_exclusive(separate_reads(program, ports) if ports else program)


def separate_reads(program: Program, streams: Container[str]) -> Program:
    """Each read of these streams becomes a statement of its own, which happens whatever the data.

    C neither orders the operands of an expression nor evaluates them all.
    """
    flow, scalars = analyse(program), _Scalars(program)

    def separated(site: Site) -> Iterator[Statement]:
        statement, reads = site.statement, dict[Access, list[Touch]]()
        written = {write.buffer for write in site.writes}  # which the proofs refuse
        for read in site.reads:
            if read.buffer in streams and read.buffer not in written and read.access and read.exact:
                reads.setdefault(read.access, []).append(read)
        if any(read.outside for touches in reads.values() for read in touches) or _is_copy(statement, flow):
            reads = {}
        values: dict[object, Access] = {}
        for access in sorted(reads, key=offsets):
            values[access] = scalars.holding(access)
            points = union(read.elements.domain() for read in reads[access])
            yield from only_at(points, site, Assign(values[access], access, statement.position))
        yield from rewrite_body((statement,), lambda e: values.get(e, e) if isinstance(e, Access) else e)

    return expanded(flow, separated, scalars.made)


def offsets(access: Access | None) -> list[int]:
    """Orders the neighbouring elements that one statement reads."""
    return [index.constant for index in access.indices if isinstance(index, Affine)] if access else []


class _Scalars:
    def __init__(self, program: Program) -> None:
        self.program, self.made = program, list[Buffer]()
        self.taken = taken_names(program)

    def holding(self, access: Access) -> Access:
        name = claim_name(f"{access.buffer}_value", self.taken)
        self.made.append(
            Buffer(name, access.type, (), Role.LOCAL, self.program.buffer[access.buffer].position)
        )
        return Access(name, (), access.type)


def _is_copy(statement: Assign | While, flow: Dataflow) -> bool:
    """Whether the statement is one read, into a place that the generated code keeps."""
    match statement:
        case Assign(Access(name), Access(), guard=None):
            target = flow.program.buffer[name]
            return not target.is_fifo and (target.role.is_port or bool(flow.readers[name]))
    return False


def _join_exclusive(program: Program) -> Program:
    """A pipeline's accesses to one stream become one, if no iteration makes two.

    A tool that can't tell that their guards exclude each other gives each a cycle of its own.
    """
    if not (streams := [b.name for b in program.buffers if b.is_stream or b.is_fifo]):
        return program
    flow, scalars = analyse(program), _Scalars(program)
    values: dict[tuple[Site, Access | None], Access] = {}
    starts, ends = defaultdict[int, list[Statement]](list), defaultdict[int, list[Statement]](list)
    for touches in (group for name in streams for group in _by_pipeline(flow, name)):
        if not (access := _joint_access(touches)):
            continue
        site, value = touches[0].site, scalars.holding(access)
        values |= {(touch.site, touch.access): value for touch in touches}
        is_write, loop = touches[0] in site.writes, id(site.loops[-1])
        joint: Statement = Assign(*((access, value) if is_write else (value, access)), touches[0].position)
        points = union(touch.elements.domain() for touch in touches)
        if (guard := points.condition(flow.iterations[loop], site.variables)) != TRUE:
            joint = If(guard, (joint,), (), joint.position)
        (ends if is_write else starts)[loop].append(joint)
    if not values:
        return program

    def changed(site: Site) -> tuple[Statement, ...]:
        return rewrite_body(
            (site.statement,), lambda e: values.get((site, e), e) if isinstance(e, Access) else e
        )

    made = expanded(flow, changed, scalars.made)
    return replace(made, body=surround(program.body, made.body, starts, ends))


def _by_pipeline(flow: Dataflow, name: str) -> Iterator[list[Touch]]:
    """A stream's reads, or its writes, where a pipeline has several and none is in an unrolled loop."""
    for touches in (flow.readers[name], flow.writers[name]):
        groups: defaultdict[tuple[int, ...], list[Touch]] = defaultdict(list)
        for touch in touches:
            loops = enumerate(touch.site.loops, 1)
            if depth := next((n for n, loop in loops if loop.directives.pipeline), 0):
                groups[touch.site.path[:depth]].append(touch)
        for path, group in groups.items():
            if len({t.site for t in group}) > 1 and all(t.site.depth == len(path) for t in group):
                yield group


def _joint_access(touches: list[Touch]) -> Access | None:
    """One of the accesses that names the element of each, if they exclude each other."""
    if not all(touch.exact and touch.certain and not touch.outside for touch in touches):
        return None
    if any(one.elements.domain() & other.elements.domain() for one, other in combinations(touches, 2)):
        return None
    elements = union(touch.elements for touch in touches)
    for touch in touches:
        assert touch.access
        indices = tuple(index for index in touch.access.indices if isinstance(index, Affine))
        if elements <= function(touch.site.variables, indices):
            return touch.access
    return None
