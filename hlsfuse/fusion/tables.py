"""Copies a read-only array of which one iteration needs more elements than its memory or its bus gives."""

from dataclasses import replace

from hlsfuse.fusion.banking import accesses_in_loops, is_fixed
from hlsfuse.fusion.costs import Model
from hlsfuse.fusion.relayout import pointed_at, redirect
from hlsfuse.hardware.memories import PORTS
from hlsfuse.ir.affine import Affine
from hlsfuse.ir.dataflow import Dataflow, analyse
from hlsfuse.ir.instances import Touch
from hlsfuse.ir.program import Access, Assign, Buffer, Program, Role
from hlsfuse.ir.steps import Decision
from hlsfuse.ir.traversal import fresh_name
from hlsfuse.schedule.copying import box_copying, counters_for, element, over_all
from hlsfuse.schedule.directives import default_directives
from hlsfuse.schedule.nests import claim_name, taken_names
from hlsfuse.schedule.stages import name_stages

_MOST_SETTINGS = 128  # elements of one array that become registers


def copy_tables(program: Program, model: Model, decisions: list[Decision]) -> Program:
    for table in program.buffers:
        flow = analyse(program)
        if not (groups := _unserved(flow, table)) or table.name in model.unbufferable(program):
            continue
        copied = _with_copies(flow, table, groups)
        before, after = model.cost(program), model.cost(copied)
        pays = model.rank(after) < model.rank(before)
        change, figures = model.contrast(before, after)
        copies = "a copy" if len(groups) == 1 else f"{len(groups)} copies"
        reason = f"with {copies} on chip, {change}" + (f"; {after.limit}" if after.limit else "")
        decisions.append(Decision("table", (table.name,), pays, reason, figures))
        program = copied if pays else program
    return program


def copy_settings(program: Program, model: Model, decisions: list[Decision]) -> Program:
    """An `s_axilite` array is a RAM with one port. Coefficients that a pipeline needs all at once leave it.

    The model can't weigh this, as it trusts a tool to load them before the loop, even from under a guard.
    """
    for port in program.ports:
        is_on_bus = port.interface and port.interface.mode == "s_axilite" and port.banks == 1
        if is_on_bus and 1 < port.size <= _MOST_SETTINGS and _is_read_at_once(program, port):
            flow = analyse(program)
            if not flow.writers[port.name] and port.name not in model.unbufferable(program):
                program = _with_copies(flow, port, [flow.readers[port.name]], tuple(range(len(port.shape))))
                reason = "each iteration reads the same elements, so a copy in registers serves them"
                decisions.append(Decision("table", (port.name,), True, reason))
    return program


def copy_inputs(program: Program, names: tuple[str, ...]) -> Program:
    """A stage at the start copies what is read of each. The largest is last, so that it is fused first."""
    for name in sorted(names, key=lambda name: -program.buffer[name].size):
        flow, port = analyse(program), program.buffer[name]
        copy = port.derived(fresh_name(f"{name}_copy", taken_names(program)), port.shape)
        reads = flow.readers[name]
        reading = redirect(flow, pointed_at(copy.name, reads), [copy])
        copying = box_copying(flow, [read for read in reads if read.elements], copy)
        program = name_stages(replace(reading, body=(copying, *reading.body)))
    return program


def _is_read_at_once(program: Program, port: Buffer) -> bool:
    found = [each for each in accesses_in_loops(default_directives(program)) if each[0].buffer == port.name]
    in_pipelines = [access for access, around in found if any(loop.directives.pipeline for loop in around)]
    are_several = len(set(in_pipelines)) > 1 or any(map(_varies, in_pipelines))
    return are_several and all(is_fixed(*each) for each in found)


def _varies(access: Access) -> bool:
    return any(isinstance(index, Affine) and index.terms for index in access.indices)


def _unserved(flow: Dataflow, table: Buffer) -> list[list[Touch]]:
    """The look-ups that each copy would serve. A bus serves none at full rate."""
    if flow.writers[table.name] or table.role is Role.LOCAL or table.is_stream or table.banks > 1:
        return []
    kept = 0 if table.interface and table.interface.mode in ("m_axi", "s_axilite") else PORTS
    by_loop: dict[tuple[int, ...], dict[object, list[Touch]]] = {}
    for read in flow.readers[table.name]:
        if read.access and not read.exact and read.site.depth:
            loads = by_loop.setdefault(read.site.path[:-1], {})
            loads.setdefault((read.site, read.access), []).append(read)
    groups: dict[int, list[Touch]] = {}
    for loads in by_loop.values():
        for number, reads in enumerate(list(loads.values())[kept:]):
            groups.setdefault(number // PORTS, []).extend(reads)
    return list(groups.values())


def _with_copies(
    flow: Dataflow, table: Buffer, groups: list[list[Touch]], partitioned: tuple[int, ...] = ()
) -> Program:
    """One nest at the start of the call fills them all."""
    taken, copies, moved = taken_names(flow.program), list[Buffer](), dict[Touch, Access]()
    for reads in groups:
        name = claim_name(f"{table.name}_copy", taken)
        copies.append(table.derived(name, table.shape, partitioned))
        moved |= pointed_at(name, reads)
    counters = counters_for(table, taken)
    word = Buffer(fresh_name(f"{table.name}_word", taken), table.type, (), Role.LOCAL, table.position)
    value = element(word, ())
    reading = Assign(value, element(table, counters), table.position)
    writing = (Assign(element(copy, counters), value, table.position) for copy in copies)
    made = redirect(flow, moved, [*copies, word])
    return name_stages(replace(made, body=(*over_all(table, counters, (reading, *writing)), *made.body)))
