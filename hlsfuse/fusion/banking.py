"""Splits the kernel's own arrays into banks, where one iteration of a pipeline needs more than two ports."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from math import prod

from hlsfuse.fusion.costs import Model
from hlsfuse.fusion.windows import MOST_REGISTERS
from hlsfuse.hardware.memories import PORTS, is_stream
from hlsfuse.ir.affine import Affine, Division
from hlsfuse.ir.intervals import constant_trips
from hlsfuse.ir.program import Access, Banking, Buffer, Program, Role
from hlsfuse.ir.steps import Decision
from hlsfuse.ir.traversal import calls, loads, operands, stores
from hlsfuse.schedule.directives import default_directives
from hlsfuse.schedule.expansion import uses
from hlsfuse.schedule.nests import Loops, placements

MOST_BANKS_UNASKED = 64  # of one array; more is the optimiser's to weigh against a budget
_MOST_LANES = 1024  # the copies of one access that are looked at
_LONGEST_CYCLE = 7  # banks that are dealt out in turn, as each access needs a multiplexer over them

_Element = tuple[Affine, ...]


def bank_arrays(program: Program, model: Model, decisions: list[Decision], weigh: bool = True) -> Program:
    """Without `weigh`, as for the many trials of a search, banks are taken to pay wherever speed counts."""
    crowded = _crowded(program, _own_arrays(program, model))
    # All the banks that help, and only those that need no multiplexer.
    plans = (
        tuple(made for buffer, elements in crowded if (made := _banked(buffer, elements, in_turn)) != buffer)
        for in_turn in (True, False)
    )
    trials = {plan: _with_buffers(program, plan) for plan in plans if plan}
    if not trials:
        return program
    plan = next(iter(trials))
    if not weigh:
        decisions.append(Decision("bank", tuple(b.name for b in plan), False, "it is yet to be weighed"))
        return trials[plan] if model.objective == "latency" else program
    if not (model.suits(after := model.cost(trials[plan])) and after.limit is None):
        plan = min(trials, key=lambda each: model.rank(model.cost(trials[each])))
    before, after = model.cost(program), model.cost(trials[plan])
    pays = model.rank(after) < model.rank(before)
    change, figures = model.contrast(before, after)
    counts = ", ".join(f"{buffer.banks} banks for {buffer.name}" for buffer in plan)
    decisions.append(Decision("bank", tuple(b.name for b in plan), pays, f"with {counts}, {change}", figures))
    return trials[plan] if pays else program


def small_arrays_in_registers(directed: Program) -> Program:
    """The scheduler keeps an array in registers if unrolling fixes every index. A tool must be told so."""
    small = {
        buffer.name: buffer
        for buffer in directed.buffers
        if buffer.role in (Role.LOCAL, Role.STATE) and 1 < buffer.size <= MOST_REGISTERS
        if len(buffer.partitioned) < len(buffer.shape) and not (buffer.storage or buffer.channel)
    }
    for access, around in accesses_in_loops(directed) if small else ():
        if access.buffer in small and not is_fixed(access, around):
            del small[access.buffer]
    for call in calls(directed.body) if small else ():  # which may index it in any way
        small = {name: buffer for name, buffer in small.items() if name not in uses(call.body)}
    whole = (replace(b, partitioned=tuple(range(len(b.shape))), banked=()) for b in small.values())
    return _with_buffers(directed, tuple(whole)) if small else directed


def without_idle_banks(program: Program) -> Program:
    """For a quicker estimate: wiring an access to each of many banks is most of the scheduler's work."""
    idle = {
        buffer.name: buffer
        for buffer in program.buffers
        if buffer.banks > MOST_BANKS_UNASKED and len(buffer.partitioned) < len(buffer.shape)
        if not is_stream(buffer)
    }
    at_once: Counter[tuple[str, int]] = Counter()
    for access, around in accesses_in_loops(default_directives(program)) if idle else ():
        rolled = [loop for loop in around if not loop.directives.unroll]
        lanes = prod(constant_trips(loop) or 1 for loop in around if loop.directives.unroll)
        at_once[access.buffer, id(rolled[-1]) if rolled else 0] += lanes
    busy = {name for (name, _), count in at_once.items() if count > PORTS}
    plain = tuple(replace(b, partitioned=(), banked=()) for b in idle.values() if b.name not in busy)
    return _with_buffers(program, plain) if plain else program


def accesses_in_loops(program: Program) -> Iterator[tuple[Access, Loops]]:
    for statement, around in placements(program.body):
        for access in (*loads((statement,)), *stores((statement,))):
            yield access, around


def is_fixed(access: Access, around: Loops) -> bool:
    """Whether every index is a constant once the loops that are to be unrolled are."""
    known: set[str] = set()
    for loop in around:
        if loop.directives.unroll and loop.lower.variables <= known:
            known.add(loop.variable)
    return all(isinstance(index, Affine) and index.variables <= known for index in access.indices)


def _with_buffers(program: Program, buffers: tuple[Buffer, ...]) -> Program:
    return replace(program, buffers=tuple((program.buffer | {b.name: b for b in buffers}).values()))


def crowded_inputs(program: Program, model: Model) -> list[str]:
    """The read-only arguments of which one iteration of a pipeline reads more than two elements."""
    spared = {access.buffer for access in stores(program.body)} | model.unbufferable(program)
    inputs = {
        port.name
        for port in program.ports
        if port.shape and port.banks == 1 and not (port.is_stream or port.name in spared)
    }
    return [port.name for port, _ in _crowded(program, inputs)]


def _own_arrays(program: Program, model: Model) -> set[str]:
    """Also those that are ports only of an excerpt, and those that shrinking gave a bank for each row."""
    ports = {port.name for port in model.kernel.ports}
    return {
        buffer.name
        for buffer in program.buffers
        if len(buffer.partitioned) < len(buffer.shape) and (buffer.banks == 1 or buffer.source)
        if not (buffer.name in ports or buffer.banked or buffer.storage or is_stream(buffer))
    }


def _crowded(program: Program, free: set[str]) -> list[tuple[Buffer, set[_Element]]]:
    """Those of the arrays that two ports don't serve, with the elements of the pipeline that needs most."""
    at_once: defaultdict[tuple[str, int], set[_Element]] = defaultdict(set)
    addressed: set[str] = set()
    for access, around in accesses_in_loops(default_directives(program)) if free else ():
        if access.buffer in free and not is_fixed(access, around):
            addressed.add(access.buffer)
        pipeline = next((loop for loop in around if loop.directives.pipeline), None)
        if pipeline and access.buffer in free and not operands(access):
            at_once[access.buffer, id(pipeline)].update(_in_lanes(access, around))
    worst = {name: elements for (name, _), elements in sorted(at_once.items(), key=lambda e: len(e[1]))}
    names = (name for name in program.buffer if name in addressed and len(worst.get(name, ())) > PORTS)
    return [(program.buffer[name], worst[name]) for name in names]


def _in_lanes(access: Access, around: Loops) -> set[_Element]:
    """The elements that the unrolled copies of an access name."""
    elements = {tuple(index for index in access.indices if isinstance(index, Affine))}
    for loop in reversed(around):
        if loop.directives.unroll and any(loop.variable in i.variables for i in next(iter(elements), ())):
            trips = range(constant_trips(loop) or 0)
            if len(elements) * len(trips) > _MOST_LANES:
                return set()
            values = [{loop.variable: loop.lower + trip * loop.step} for trip in trips]
            elements = {tuple(i.substitute(v) for i in each) for each, v in product(elements, values)}
    return elements


def _banked(buffer: Buffer, elements: set[_Element], in_turn: bool) -> Buffer:
    """With the fewest banks that serve the elements at once, or as near to that as the limits allow."""
    columns = [{element[d] for element in elements} for d in range(len(buffer.shape))]
    forms = [len({index.terms for index in column}) for column in columns]
    circular = (
        d for d, count in enumerate(forms) if in_turn and 1 < count <= buffer.shape[d] <= _LONGEST_CYCLE
    )
    apart = sorted({*buffer.partitioned, *(d for d in circular if all(map(_wraps, columns[d])))})
    varied = [d for d, column in enumerate(columns) if len(column) > 1 and forms[d] == 1 and d not in apart]
    fixed = [d for d in varied if not next(iter(columns[d])).terms and 2 * len(columns[d]) > buffer.shape[d]]
    factors: dict[int, int] = {}
    room = MOST_BANKS_UNASKED // prod(buffer.shape[d] for d in apart)

    def crowding(factors: dict[int, int]) -> int:
        banks = Counter(
            (*(each[d] for d in apart), *(each[d].constant % n for d, n in factors.items()))
            for each in elements
        )
        return max(PORTS, *banks.values())

    for d in fixed + [d for d in varied if in_turn and d not in fixed]:
        sizes = [buffer.shape[d]] if d in fixed else range(2, min(_LONGEST_CYCLE, buffer.shape[d]) + 1)
        wider = (factors | {d: n} for n in sizes if n * prod(factors.values()) <= room)
        factors = min((factors, *wider), key=crowding)
    whole = tuple(sorted({*apart, *(d for d, n in factors.items() if n == buffer.shape[d])}))
    cyclic = tuple(Banking(d, "cyclic", n) for d, n in sorted(factors.items()) if d not in whole)
    return replace(buffer, partitioned=whole, banked=cyclic)


def _wraps(index: Affine) -> bool:
    return any(isinstance(atom, Division) and atom.kind == "mod" for atom, _ in index.terms)
