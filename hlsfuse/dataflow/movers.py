"""Keeps the bursts of `m_axi` ports: through a FIFO and a task of their own, or else through a buffer."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from hlsfuse.errors import ProofError
from hlsfuse.fusion.costs import Model
from hlsfuse.fusion.staging import in_pieces, staged_programs, through_copy
from hlsfuse.hardware.offchip import Transfer, transfers
from hlsfuse.ir.channels import channel_fault
from hlsfuse.ir.dataflow import analyse
from hlsfuse.ir.program import Body, Buffer, Channel, Program, Region
from hlsfuse.ir.proof import prove
from hlsfuse.ir.relations import TooHard
from hlsfuse.ir.steps import Decision
from hlsfuse.ir.traversal import fresh_name
from hlsfuse.schedule.directives import default_directives
from hlsfuse.schedule.stages import name_stages

_FIFO_DEPTH = 16  # Vitis's default length of a burst
_NEAR = 1.05  # of the fastest staging's cycles; a smaller buffer that is this near is preferred


def keep_bursts(program: Program, unfused: Program, model: Model, decisions: list[Decision]) -> Program:
    """Mends the ports that burst in `unfused`, and gives others bursts where the model says it pays."""
    return name_stages(_staged(program, _bursting(unfused), replace(model, before_staging=False), decisions))


def lost_burst(program: Program, unfused: Program) -> str | None:
    """Why a port that bursts in `unfused` does not in the program, if there is one."""
    owed = _bursting(unfused)
    lost = ((name, transfer) for name, transfer in _faulty(program).items() if name in owed)
    return next((f"{name} would lose its bursts: {transfer.fault}" for name, transfer in lost), None)


def _bursting(program: Program) -> set[str]:
    return {port.name for port in program.ports if port.is_off_chip} - _faulty(program).keys()


def _faulty(program: Program) -> dict[str, Transfer]:
    """For each port that has any, the largest transfer that is no burst."""
    found = sorted(transfers(default_directives(program)), key=lambda transfer: transfer.beats)
    return {transfer.port.name: transfer for transfer in found if transfer.fault}


def _staged(program: Program, owed: set[str], model: Model, decisions: list[Decision]) -> Program:
    spared = model.unbufferable(program)
    ports = [port for port in program.ports if port.is_off_chip and port.shape and port.name not in spared]
    for port in ports:
        if port.name in _faulty(program) and _with_mover(program, port, model):
            continue
        for _ in analyse(program).touches(port.name):
            if (better := _with_buffer(program, port, port.name in owed, model, decisions)) is program:
                break
            program = better
    for port in ports:
        if (transfer := _faulty(program).get(port.name)) and (moved := _with_mover(program, port, model)):
            reason = f"{transfer.fault}, so a task of its own moves it in bursts, through a FIFO"
            decisions.append(Decision("burst", (port.name,), True, reason))
            program = moved
    return program


def _with_mover(program: Program, port: Buffer, model: Model) -> Program | None:
    flow = analyse(program)
    touches = flow.touches(port.name)
    if not all(touch.exact and touch.certain and not touch.outside for touch in touches):
        return None
    moved, copy, filling, emptying = through_copy(flow, touches, 0)
    match moved.body:
        case (Region(kind="dataflow") as region,):
            pass
        case body:
            region = Region(
                program.name, (Region("compute", body, port.position, "task"),), port.position, "dataflow"
            )
    names = {task.name for task in region.body if isinstance(task, Region)}

    def task(verb: str, body: Body) -> Body:
        return (
            (Region(fresh_name(f"{verb}_{port.name}", names), body, port.position, "task"),) if body else ()
        )

    fifo = replace(copy, channel=Channel("fifo", _FIFO_DEPTH))
    made = replace(
        moved,
        buffers=tuple(fifo if buffer is copy else buffer for buffer in moved.buffers),
        body=(replace(region, body=(*task("load", filling), *region.body, *task("store", emptying))),),
    )
    return made if _is_sound(made, model) and port.name not in _faulty(made) else None


def _with_buffer(
    program: Program, port: Buffer, is_owed: bool, model: Model, decisions: list[Decision]
) -> Program:
    """Stages the port's worst transfer: one that is no burst, or that moves its elements many times."""
    own = [each for each in transfers(default_directives(program)) if each.port.name == port.name]
    worst = max(own, key=lambda each: (each.fault is not None, each.beats), default=None)
    if worst is None or not (worst.fault or sum(each.beats for each in own) > 2 * port.size):
        return program
    before = model.cost(program)
    faults = sum(each.fault is not None for each in own)
    options = [
        (made, scope, model.cost(made))
        for made, scope in _stagings(program, worst)
        if _fault_count(made, port) < max(faults, 1) and _is_sound(made, model)
    ]
    why = worst.fault or "its elements cross the bus many times"
    if not options:
        decisions += [Decision("burst", (port.name,), False, f"{why}, and no buffer mends that")] * bool(
            worst.fault
        )
        return program
    best = min((cost for *_, cost in options), key=model.rank)
    near = (each for each in options if model.rank(each[2])[0] == model.rank(best)[0])
    made, scope, after = min((e for e in near if e[2].cycles <= best.cycles * _NEAR), key=lambda e: e[2].bits)
    pays = (is_owed and faults > 0) or model.rank(after) < model.rank(before)
    change, figures = model.contrast(before, after)
    decisions.append(
        Decision("burst", (port.name,), pays, f"{why}; with a buffer {scope}, {change}", figures)
    )
    return made if pays else program


def _fault_count(program: Program, port: Buffer) -> int:
    return sum(
        t.fault is not None for t in transfers(default_directives(program)) if t.port.name == port.name
    )


def _stagings(program: Program, transfer: Transfer) -> Iterator[tuple[Program, str]]:
    """The transfer is of the directed program, whose statements have the same numbers."""
    port, number = transfer.port.name, transfer.touches[0].site.number
    loops = analyse(program).sites[number].loops
    loop = next((each for each in loops if transfer.loop and each.variable == transfer.loop.variable), None)
    with suppress(TooHard):
        yield from staged_programs(program, port, number)
        if loop and (pieces := in_pieces(program, loop)):
            yield from staged_programs(pieces, port, number)


def _is_sound(program: Program, model: Model) -> bool:
    try:
        prove(model.kernel, program)
        return channel_fault(default_directives(program)) is None
    except (ProofError, TooHard):
        return False
