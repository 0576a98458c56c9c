"""The pace of each block, once its `m_axi` ports have had their say."""

from collections import defaultdict
from collections.abc import Mapping

from hlsfuse.estimate.cycles import Pace
from hlsfuse.hardware import offchip
from hlsfuse.hardware.control import Block
from hlsfuse.hardware.modulo import Schedule
from hlsfuse.ir.program import Program

# Vitis's states from a read's request to its data, and from a write to its response. A real DDR takes longer.
_ROUND_TRIP_CYCLES = {False: 8, True: 6}


def paces(
    program: Program, schedules: Mapping[Block, Schedule], sizes: Mapping[str, int]
) -> dict[Block, Pace]:
    crossing = defaultdict(list)
    for each in offchip.transfers(program, sizes):
        if each.loop:
            crossing[each.loop.variable, each.loop.position].append(each)
    made = {}
    for block, schedule in schedules.items():
        ways = {access.data is not None for access in schedule.transfers if access.bank.buffer.is_off_chip}
        depth = schedule.depth + sum(_ROUND_TRIP_CYCLES[writes] for writes in ways)
        pace = Pace(schedule.ii, depth + (len(block.counters) > 2), schedule.limit)
        if ways and block.counters:
            pace = _throttled(pace, crossing[block.counters[-1].variable, block.counters[-1].position])
        made[block] = pace
    return made


def _throttled(pace: Pace, transfers: list[offchip.Transfer]) -> Pace:
    """A bundle moves one beat a cycle each way in a burst, and fewer outside one."""
    channels = defaultdict(list)
    for each in transfers:
        channels[each.channel].append(each)
    for (bundle, writes), own in channels.items():
        busy = sum(each.beats * (offchip.SINGLE_ACCESS_CYCLES if each.fault else 1) for each in own)
        if (ii := busy / max(sum({id(each.loop): each.iterations for each in own}.values()), 1)) > pace.ii:
            fault = next((f", which are no burst: {each.fault}" for each in own if each.fault), "")
            pace = Pace(
                ii, pace.depth, f"the {'writes' if writes else 'reads'} on the bundle {bundle}{fault}"
            )
    return pace
