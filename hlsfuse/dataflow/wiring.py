"""Joins tasks with channels: a FIFO where the reader can follow the writer, else a ping-pong buffer."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

from hlsfuse.dataflow.grouping import Group
from hlsfuse.dataflow.receiving import Inlet, Received, receive
from hlsfuse.dataflow.sending import send, supply
from hlsfuse.dataflow.slack import burst_depth
from hlsfuse.errors import Refusal
from hlsfuse.fusion.costs import Model, excerpt
from hlsfuse.fusion.finishing import finish
from hlsfuse.fusion.loads import share_loads
from hlsfuse.fusion.relayout import banked_like, without_unused
from hlsfuse.fusion.reuse import reuse_arrays
from hlsfuse.ir.affine import Affine
from hlsfuse.ir.dataflow import analyse
from hlsfuse.ir.editing import renamed
from hlsfuse.ir.printer import print_type
from hlsfuse.ir.program import Buffer, Channel, Loop, Program, Region, Role
from hlsfuse.ir.relations import Relation, function, union
from hlsfuse.ir.steps import Decision, Stream
from hlsfuse.ir.tasks import earlier_first, links_of, tasks_of
from hlsfuse.ir.traversal import fresh_name, loads, statements, stores, substitute
from hlsfuse.schedule.nests import claim_name, taken_names

Wish = Callable[[Buffer, Group], Stream | None]  # the step that asks for a FIFO from a buffer to a task


@dataclass(eq=False)
class _Task:
    group: Group
    program: Program  # all that it shares with others is a port of it
    reads: set[str]
    writes: set[str]


def _is_reordered(before: Program, after: Program) -> bool:
    """Whether the iterations of some statement run in another order."""

    def orders(program: Program) -> dict[int, Relation]:
        return {
            origin.statement: earlier_first(
                function(site.variables, origin.iteration).within(site.domain).inverse()
            )
            for site in analyse(program).sites
            if (origin := site.statement.origin)
        }

    old, new = orders(before), orders(after)
    return any(pairs & new[statement].inverse() for statement, pairs in old.items() if statement in new)


class Wiring:
    """`run` is the statements of all the groups as a program. `taken` grows by the names that are given."""

    def __init__(self, run: Program, groups: list[Group], model: Model, wish: Wish, taken: set[str]) -> None:
        self.run, self.model, self.wish, self.taken = run, model, wish, taken
        taken |= taken_names(run)
        self.decisions: list[Decision] = []
        self.channels: dict[str, Buffer] = {}
        self.asked: dict[str, Stream] = {}  # by channel
        self.outlets: defaultdict[str, dict[Buffer, Relation]] = defaultdict(dict)  # the elements that go
        self.tasks = [
            _Task(
                g, excerpt(run, g.body), {a.buffer for a in loads(g.body)}, {a.buffer for a in stores(g.body)}
            )
            for g in groups
        ]
        self.writer = {name: task for task in self.tasks for name in task.writes}
        self.readers = {
            name: [task for task in self.tasks if name in task.reads and task is not writer]
            for name, writer in self.writer.items()
        }
        flow = analyse(run)
        self.wanted = {
            name: union(
                read.elements.image() for task in readers for read in analyse(task.program).readers[name]
            )
            for name, readers in self.readers.items()
            if readers
        }
        self.pinned = {name for name in self.wanted if not all(read.exact for read in flow.readers[name])}

    def wired(self) -> Program:
        """The run with a task region for each group, and with the buffers that these use."""
        for task in self.tasks:
            self._receive_all(task)
        buffers = {b.name: b for b in self.run.buffers if b.role is not Role.LOCAL} | self.channels
        regions = []
        for task in self.tasks:
            made = self._adopt(task, self._finished(task))
            buffers |= {buffer.name: buffer for buffer in made.buffers if buffer.role is Role.LOCAL}
            self.taken.update(s.variable for s in statements(made.body) if isinstance(s, Loop))
            regions.append(Region(task.group.name, made.body, made.body[0].position, "task"))
        return self._with_bursts(replace(self.run, buffers=tuple(buffers.values()), body=tuple(regions)))

    def _receive_all(self, task: _Task) -> None:
        inlets: list[Inlet] = []
        for buffer in self.run.buffers:
            if task in self.readers.get(buffer.name, ()):
                self._connect(buffer, task, inlets)
        if task.reads - task.writes:
            notes: list[Decision] = []
            own = self._with_locals(task)
            cached = reuse_arrays(own, self.model, notes)
            if all(inlet.is_kept_by(cached) for inlet in inlets):
                self.decisions += notes
                task.program = self._adopt(task, cached)

    def _adopt(self, task: _Task, program: Program) -> Program:
        """With the task's new locals under names that no other task has."""
        names = {}
        for name in sorted(program.buffer.keys() - task.program.buffer.keys()):
            names[name] = fresh_name(name, (self.taken | program.buffer.keys()) if name in self.taken else ())
            self.taken.add(names[name])
        buffers = tuple(replace(b, name=names.get(b.name, b.name)) for b in program.buffers)
        return replace(program, buffers=buffers, body=renamed(program.body, names)) if names else program

    def _connect(self, buffer: Buffer, task: _Task, inlets: list[Inlet]) -> None:
        writer, origin = self.writer[buffer.name], buffer.source or buffer.name
        subjects = (origin, f"{writer.group.name} to {task.group.name}")
        step, times = (
            self.wish(buffer, task.group),
            supply(writer.program, buffer, self.wanted[buffer.name]).times,
        )
        suffix = f"to_{task.group.name}" if len(self.readers[buffer.name]) > 1 else "channel"
        name = claim_name(f"{origin}_{suffix}", self.taken)
        channel = banked_like(buffer, name)
        inlet = Inlet(channel, times)
        made = receive(task.program, buffer.name, inlet, inlets, self.taken, at_any_cost=step is not None)
        if isinstance(made, Received) and _is_reordered(task.program, made.task):
            made = self._weighed(task, made, buffer) if step is None else made
        if isinstance(made, Received):
            inlets.append(inlet)
            task.program = made.task
            channel = replace(channel, channel=Channel("fifo", (step and step.depth) or 2))
            self.asked |= {name: step} if step else {}
            each = f"{channel.banks} FIFOs, one for each bank" if channel.banks > 1 else "a FIFO"
            reason = f"{name} is {each}: {task.group.name} reads each element {made.how}"
        elif step:
            cause = f"stream: {origin} can't go to {task.group.name} through a FIFO: {made}"
            raise Refusal(
                cause, step.position, "reorder one stage's loops, or leave the choice to `dataflow`"
            )
        else:
            is_pinned = not all(read.exact for read in analyse(task.program).readers[buffer.name])
            is_free = buffer.role is Role.LOCAL and buffer.name not in {*self.channels, *self.pinned}
            channel = buffer if is_pinned or is_free else replace(channel, storage=buffer.storage)
            port = replace(channel, role=Role.ARGUMENT)
            buffers = tuple(port if b.name == buffer.name else b for b in task.program.buffers)
            body = renamed(task.program.body, {buffer.name: channel.name})
            task.program = replace(task.program, buffers=buffers, body=body)
            channel = replace(channel, channel=Channel("pingpong"))
            reason = f"{channel.name} is a ping-pong buffer of {print_type(channel)}, as {made}"
        self.channels[channel.name] = channel
        self.decisions.append(Decision("stream", subjects, isinstance(made, Received), reason))
        if channel.name != buffer.name:
            taken = union(read.elements.image() for read in analyse(task.program).readers[channel.name])
            self.outlets[buffer.name][channel] = taken

    def _weighed(self, task: _Task, made: Received, buffer: Buffer) -> Received | str:
        """Following the writer's order may cost the reader more than waiting for the whole buffer would."""
        before, after = (
            self.model.cost(
                finish(self._with_locals(replace(task, program=each)), self.model, [], False)
            ).cycles
            for each in (task.program, made.task)
        )
        if after <= before + buffer.size:
            return replace(made, how=f"{made.how}, with its loops in the writer's order")
        change = f"the scheduler's estimate goes from {before:,} cycles to {after:,}"
        return f"{task.group.name} reads it in another order, and in the writer's {change}"

    def _with_locals(self, task: _Task, sent: bool = False) -> Program:
        """The task, with the locals that no other task touches as its own."""
        own = {
            name
            for name in task.reads | task.writes
            if self.run.buffer[name].role is Role.LOCAL and self.writer.get(name, task).group is task.group
            if name not in self.channels and (sent or not self.readers.get(name))
        }
        buffers = (self.run.buffer[b.name] if b.name in own else b for b in task.program.buffers)
        return replace(task.program, buffers=tuple(buffers))

    def _finished(self, task: _Task) -> Program:
        task.program = self._with_locals(task, sent=True)
        for name in (buffer.name for buffer in self.run.buffers if self.writer.get(buffer.name) is task):
            if outlets := self.outlets[name]:
                task.program = send(
                    task.program, self.run.buffer[name], outlets, self.wanted[name], self.taken
                )
        made = finish(without_unused(task.program), self.model, self.decisions, reuse=False)
        return without_unused(share_loads(made))

    def _with_bursts(self, run: Program) -> Program:
        run = replace(run, body=substitute(run.body, {name: Affine.of(name) for name in run.buffer}))
        buffers = dict(run.buffer)
        for link in links_of(run, tasks_of(run)):
            name, step = link.buffer.name, self.asked.get(link.buffer.name)
            if link.is_fifo and not (step and step.depth) and (depth := burst_depth(link)) > 2:
                buffers[name] = replace(link.buffer, channel=Channel("fifo", depth))
                reason = f"it holds {depth:,} elements, as one end moves that many at once, then pauses"
                self.decisions.append(Decision("depth", (name,), True, reason, {"depth": depth}))
        return replace(run, buffers=tuple(buffers.values()))
