"""A rough sum of the logic in a machine. Synthesis gives the real figures."""

import math
from collections.abc import Iterator
from itertools import pairwise

from hlsfuse.hardware.graph import Induction, Operation, Transfer
from hlsfuse.hardware.machine import Machine
from hlsfuse.hardware.memories import SHIFT_REGISTER_WORDS

_SHORTEST_SHIFT_REGISTER = 3


def datapath_area(machine: Machine) -> tuple[int, int, int]:
    """LUTs, flip-flops and DSPs."""
    parts = list(_parts(machine))
    lut, ff, dsp = (round(sum(part[column] for part in parts)) for column in range(3))
    return lut, ff, dsp


def _parts(machine: Machine) -> Iterator[tuple[float, float, int]]:
    guests = {user for unit in machine.units for user in unit.users[1:]}
    yield 0, sum(o.type.width for unit in machine.units if unit.early for o in unit.operator.operands), 0
    for fifo in machine.fifos.values():
        counters = (4 if fifo.ram else 3) * fifo.words.bit_length()
        yield counters + (fifo.ram.lut if fifo.ram else fifo.width), counters, 0
        yield 0, fifo.width * (fifo.kind in ("LUT RAM", "shift register")), 0
    for ram in machine.rams:
        if not ram.bank.buffer.role.is_port:
            copies, outputs = machine.copies(ram.bank), ram.width * len(ram.reading)
            yield ram.lut * copies + outputs * (copies - 1), outputs * copies * (ram.kind == "LUT RAM"), 0
    yield 0, sum(b.type.width * machine.copies(b) for b in machine.registers if not b.buffer.role.is_port), 0
    for schedule in machine.schedules.values():
        yield 2, schedule.depth + 1, 0
        for counter in schedule.block.counters:
            yield (bits := counter.highest.bit_length()), bits, 0
        for node in schedule.nodes:
            if node in guests:
                yield sum(operand.type.width for operand in node.operands) / 2, 0, 0
            elif isinstance(node, Operation):
                yield node.operator.lut, node.operator.ff, node.operator.dsp
            elif isinstance(node, Induction) and (node.scale, node.divisor) != (1, 1):
                yield node.type.width, node.type.width, 0
            elif isinstance(node, Transfer) and node.address:
                yield node.bank.address_width / 2, 0, 0
        for node, taps in schedule.taps().items():
            for before, tap in pairwise([0, *taps]):
                if tap - before < _SHORTEST_SHIFT_REGISTER:
                    yield 0, (tap - before) * node.type.width, 0
                else:
                    yield math.ceil((tap - before) / SHIFT_REGISTER_WORDS) * node.type.width, 0, 0
