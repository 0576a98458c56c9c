"""Binds large operations to units that they share: between blocks, and across an II above 1.

It follows scheduling and costs no cycle. An operation whose operands are there a cycle early, as they
mostly are, passes them through a multiplexer into a register. Any other needs time for a multiplexer
in its own first cycle.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from hlsfuse.hardware.control import Block, Branch, Concurrent, Sequence
from hlsfuse.hardware.graph import Operation
from hlsfuse.hardware.modulo import Schedule
from hlsfuse.hardware.operators import Operator
from hlsfuse.hardware.parts import Target

_USERS_PER_LEVEL = 8
_MOST_LEVELS = 3


@dataclass(frozen=True, eq=False)
class Unit:
    operator: Operator
    users: list[Operation]
    early: set[Operation]  # the users that go through the register
    longest_ns: float  # of the paths through its multiplexers


@dataclass(frozen=True, slots=True)
class _User:
    node: Operation
    is_early: bool
    path_ns: float  # without the multiplexer
    levels: int  # that it has time for


_Slot = list[list[_User]]  # units that may be at work in the same cycle
_Slots = Iterator[tuple[Operator, _Slot]]


def share(
    body: Sequence, schedules: Mapping[Block, Schedule], target: Target
) -> tuple[dict[Block, Schedule], list[Unit]]:
    """The schedules, in which early users start a cycle sooner, and the units that have several users."""
    level_ns = target.multiplexer_ns

    def slots(sequence: Sequence) -> _Slots:
        for control in sequence:
            if isinstance(control, Block):
                yield from _block_slots(schedules[control], target.logic_ns, level_ns)
            elif isinstance(control, Concurrent):
                together: dict[Operator, _Slot] = {}
                for task in control.tasks:
                    for operator, units in _dealt(slots(task.body)):
                        together.setdefault(operator, []).extend(units)
                yield from together.items()
            else:
                yield from slots(
                    control.then + control.otherwise if isinstance(control, Branch) else control.body
                )

    units = [
        Unit(
            operator,
            [user.node for user in users],
            {user.node for user in users if user.is_early},
            max(user.path_ns for user in users) + level_ns * _levels(len(users)),
        )
        for operator, bound in _dealt(slots(body))
        for users in bound
        if users[1:]
    ]
    early = {user for unit in units for user in unit.early}
    moved = {
        block: replace(s, start={node: at - (node in early) for node, at in s.start.items()}) if early else s
        for block, s in schedules.items()
    }
    return moved, units


def _block_slots(schedule: Schedule, budget_ns: float, level_ns: float) -> _Slots:
    slots: dict[tuple[Operator, int], _Slot] = {}
    for node in schedule.nodes:
        if not (isinstance(node, Operation) and node.operator.is_large):
            continue
        cycle, ready = schedule.start[node], schedule.ready
        times = [(ready[each], schedule.settled_ns[each]) for each in node.operands if each in ready]
        last, ns = max(times, default=(0, 0))
        paths = [(ns * (last == cycle - 1), True)] if last < cycle else []
        if node.operator.latency:  # else the multiplexers could close a loop of logic
            paths.append((ns * (last == cycle) + node.operator.delay_in, False))
        for path_ns, is_early in paths:
            if (levels := min(int((budget_ns - path_ns) / level_ns), _MOST_LEVELS)) > 0:
                user = _User(node, is_early, path_ns, levels)
                slots.setdefault((node.operator, cycle % schedule.ii), []).append([user])
                break
    return ((operator, slot) for (operator, _), slot in slots.items())


def _dealt(slots: _Slots) -> _Slots:
    """The fewest units for slots that never meet. Dealt out in turn, no unit gets two of one slot."""
    by_operator: dict[Operator, list[_Slot]] = {}
    for operator, slot in slots:
        by_operator.setdefault(operator, []).append(slot)
    for operator, own in by_operator.items():
        parts = [part for slot in own for part in slot]
        users = [user for part in parts for user in part]
        most = _USERS_PER_LEVEL ** min(user.levels for user in users)
        # The units of tasks stay whole, so there may be fewer of them than the slowest user would need.
        fewest = min(max(math.ceil(len(users) / most), *map(len, own)), len(parts))
        for count in range(fewest, len(parts) + 1):
            units = [[user for part in parts[number::count] for user in part] for number in range(count)]
            if all(_levels(len(unit)) <= min(user.levels for user in unit) for unit in units):
                break
        yield operator, units


def _levels(users: int) -> int:
    return next(levels for levels in range(1, users + 1) if users <= _USERS_PER_LEVEL**levels)
