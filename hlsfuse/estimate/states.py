"""Which blocks Vitis starts in one state. Pipelines are modules, and those that share nothing run at once."""

from collections.abc import Mapping

from hlsfuse.hardware.control import Block, Control, Sequence
from hlsfuse.hardware.graph import Transfer
from hlsfuse.hardware.modulo import Schedule


def states(sequence: Sequence, schedules: Mapping[Block, Schedule]) -> list[list[Control]]:
    """A state lasts as long as its slowest member. Nothing passes a branch or a loop with no pipeline."""
    made: list[list[Control]] = []
    floor = 0
    free_from: dict[object, int] = {}  # the first state in which a block may use each memory, bus or register
    for control in sequence:
        if not isinstance(control, Block):
            made.append([control])
            floor = len(made)
            continue
        uses = [(_resource(node), node) for node in schedules[control].transfers]
        # A register is a new wire after each write, so only a read waits, and only for a write.
        awaited = (resource for resource, access in uses if not (access.bank.is_register and access.data))
        state = max([floor, *(free_from.get(resource, 0) for resource in awaited)])
        if state == len(made):
            made.append([])
        made[state].append(control)
        for resource, access in uses:
            if access.data or not access.bank.is_register:
                free_from[resource] = max(free_from.get(resource, 0), state + 1)
    return made


def _resource(access: Transfer) -> object:
    bank = access.bank if access.bank.is_register else access.bank.copied or access.bank
    if bank.buffer.interface and bank.buffer.is_off_chip:
        return bank.buffer.interface.bundle or "gmem"
    return bank.overlapping or bank
