"""Moves the temporaries that a kernel keeps in `scratch` arguments on chip, where fusion can shrink them."""

from collections.abc import Container
from contextlib import suppress

from hlsfuse.errors import ProofError
from hlsfuse.fusion.costs import Model
from hlsfuse.fusion.relayout import pointed_at, relocate
from hlsfuse.ir.dataflow import Dataflow, analyse
from hlsfuse.ir.instances import Touch
from hlsfuse.ir.program import Access, Buffer, Program, Role
from hlsfuse.ir.proof import prove
from hlsfuse.ir.steps import Decision
from hlsfuse.schedule.nests import claim_name, taken_names


def move_on_chip(program: Program, spared: Container[str] = ()) -> Program:
    """Each scratch argument gets a local array. Its port stays, for what the caller put there."""
    if not (ports := [port for port in program.ports if port.scratch and port.name not in spared]):
        return program
    flow = analyse(program)
    taken = taken_names(flow.program)
    moved: dict[Touch, Access] = {}
    arrays = []
    for port in ports:
        name = claim_name(f"{port.name}_local", taken)
        arrays.append(port.derived(name, port.shape))
        moved |= pointed_at(name, _own_accesses(flow, port.name))
    return relocate(flow, moved, arrays)


def move_back(program: Program, model: Model, decisions: list[Decision], weigh: bool) -> Program:
    """What did not shrink returns to its argument; with `weigh`, only if the model prefers that."""
    for port in (port for port in program.ports if port.scratch):
        for array in [b for b in program.buffers if b.role is Role.LOCAL and b.source == port.name]:
            returned = _returned(program, array, port, model.kernel)
            if returned and (not weigh or model.rank(model.cost(returned)) < model.rank(model.cost(program))):
                program = returned
        if analyse(program).writers[port.name]:
            reason = "it stays in the caller's memory, as " + (
                "no order of the loops that was chosen shrinks it"
                if _own_accesses(analyse(model.kernel), port.name)
                else "data decides its indices, or a read may see both the caller's values and new ones"
            )
            decisions.append(Decision("scratch", (port.name,), False, reason))
        elif analyse(model.kernel).writers[port.name]:
            reason = "its values stay on chip, and nothing is written to the argument"
            decisions.append(Decision("scratch", (port.name,), True, reason))
    return program


def _returned(program: Program, array: Buffer, port: Buffer, kernel: Program) -> Program | None:
    flow = analyse(program)
    if array == port.derived(array.name, port.shape) and array.shape and flow.is_exact(array.name):
        moved = pointed_at(port.name, flow.touches(array.name))
        returned = relocate(flow, moved, [])
        with suppress(ProofError):  # the new order may need the argument for other values meanwhile
            prove(kernel, returned)
            return returned
    return None


def _own_accesses(flow: Dataflow, name: str) -> list[Touch]:
    """The writes, and the reads of what they wrote. None if one read may also see the caller's values."""
    writes = flow.writers[name]
    reads = [read for read in flow.readers[name] if flow.sources(read).writes]
    if not flow.is_exact(name) or any(flow.sources(read).unwritten for read in reads):
        return []
    # Accesses of one statement that have one text can only move together.
    alike = (other for read in reads for other in read.site.reads if other.access == read.access)
    return writes + reads if set(alike) <= set(reads) else []
