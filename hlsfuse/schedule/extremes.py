"""Writes `if (x > m) m = x` as `m = x > m ? x : m`, which steps and the proof know as a reduction."""

from dataclasses import replace
from itertools import accumulate

from hlsfuse.ir.program import Access, Assign, Body, Program, Role, Select, Statement, While
from hlsfuse.ir.reductions import as_update
from hlsfuse.ir.traversal import with_bodies
from hlsfuse.schedule.expansion import uses
from hlsfuse.schedule.nests import placements


def with_plain_extremes(program: Program) -> Program:
    """Frontends keep a condition in a flag, so this takes two statements and gives one."""
    leaves = [leaf for leaf, _ in placements(program.body)]
    if not any(isinstance(leaf, Assign) and leaf.guard for leaf in leaves):
        return program
    counts, flags = uses(program.body), set[str]()

    def visit(body: Body) -> Body:
        made: list[Statement] = []
        for statement in body:
            match made[-1:], statement:
                case [Assign(Access(flag, ()), test, guard=None)], Assign(
                    Access() as target, value, guard=Access(asked, ())
                ) if flag == asked and counts[flag] == 2 and program.buffer[flag].role is Role.LOCAL:
                    plain = replace(statement, value=Select(test, value, target, target.type), guard=None)
                    # Over a bus, a write that changes nothing still costs a beat.
                    if as_update(plain) and not program.buffer[target.buffer].is_off_chip:
                        made[-1] = plain
                        flags.add(flag)
                        continue
            made.append(statement if isinstance(statement, While) else with_bodies(statement, visit))
        return tuple(made)

    body = visit(program.body)
    if not flags:
        return program
    stays = (
        not (isinstance(leaf, Assign) and leaf.target and leaf.target.buffer in flags) for leaf in leaves
    )
    numbers = list(accumulate(stays, initial=0))
    return replace(
        program,
        buffers=tuple(buffer for buffer in program.buffers if buffer.name not in flags),
        body=body,
        bindings=tuple(
            replace(each, statements=frozenset(numbers[n] for n in each.statements))
            for each in program.bindings
        ),
    )
