"""`#pragma HLS dataflow`: each call or loop of its block is a task, and what two share a channel."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from hlsfuse.frontends.c.lowering import Lowering
from hlsfuse.frontends.c.nodes import LOOPS, Node
from hlsfuse.frontends.draft import Block, Nested
from hlsfuse.ir.program import Body, Channel, Program, Region, Role, Statement
from hlsfuse.ir.traversal import fresh_name, loads, statements, stores, with_bodies

_LOOPS = (*LOOPS, "LABEL_STMT")


def lower_tasks(lowering: Lowering, block: Sequence[Node], lower: Callable[[Sequence[Node]], None]) -> None:
    """Plain statements that follow one another make one task."""
    builder, position, names = lowering.builder, lowering.builder.position, set[str]()
    with builder.aside() as whole:
        for _, group in groupby(block, lambda node: node if _task_name(node) else None):
            nodes = list(group)
            with builder.aside() as task:
                lower(nodes)
            names.add(name := fresh_name(_task_name(nodes[0]) or "block", names))
            header = Region(name, (), nodes[0].position, "task")
            task.block = [Nested(header, [_without_call(task.block, nodes[0])])]
            builder.splice(task)
    whole.block = [Nested(Region(lowering.frame.function.name, (), position, "dataflow"), [whole.block])]
    builder.splice(whole)


def _task_name(statement: Node) -> str | None:
    if statement.kind in _LOOPS:
        return statement.name if statement.kind == "LABEL_STMT" else "loop"
    for node in statement.walk():
        if node.kind in _LOOPS:
            return "block"
        callee = node.target if node.kind == "CALL_EXPR" else None
        if callee and not callee.is_stub and callee.kind != "CONSTRUCTOR" and callee.name.isidentifier():
            return callee.name
    return None


def _without_call(block: Block, statement: Node) -> Block:
    """The task is the call's boundary."""
    opened: Block = []
    for node in block:
        is_call = isinstance(node, Nested) and isinstance(node.header, Region) and node.header.kind == "call"
        opened += node.blocks[0] if isinstance(node, Nested) and is_call else [node]
    return opened if statement.kind not in _LOOPS else block


def with_channels(program: Program, wished: Mapping[str, Channel]) -> Program:
    """A local that two tasks share is a ping-pong buffer, unless it is a stream or a pragma says."""
    program, shared = replace(program, body=_without_lone_tasks(program.body)), set[str]()
    for region in statements(program.body):
        if isinstance(region, Region) and region.kind == "dataflow":
            users: defaultdict[str, set[int]] = defaultdict(set)
            for number, task in enumerate(region.body):
                for access in (*loads((task,)), *stores((task,))):
                    users[access.buffer].add(number)
            shared |= {name for name, tasks in users.items() if len(tasks) > 1}
    buffers = (
        replace(b, channel=wished.get(b.name, Channel("pingpong")))
        if b.name in shared and b.role is Role.LOCAL
        else b
        for b in program.buffers
    )
    return replace(program, buffers=tuple(buffers))


def _without_lone_tasks(body: Body) -> Body:
    kept: list[Statement] = []
    for statement in body:
        match statement := with_bodies(statement, _without_lone_tasks):
            case Region(_, (Region() as task,), _, "dataflow"):
                kept.append(replace(task, kind="call"))
            case _:
                kept.append(statement)
    return tuple(kept)
