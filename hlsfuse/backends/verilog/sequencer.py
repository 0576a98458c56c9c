"""The control, as a token that moves through the tree.

Each part has a `start` that is high in its first cycle and a `done` that is high in its last. The next
part's `start` is that `done`, one cycle later, so no cycle is lost between them.
"""

from dataclasses import replace
from pathlib import PurePath

from hlsfuse.backends.names import comment
from hlsfuse.backends.verilog.datapath import Datapath, Logic, Resources
from hlsfuse.backends.verilog.syntax import Net, any_of, clocked
from hlsfuse.errors import Position
from hlsfuse.hardware.control import Block, Branch, Concurrent, Control, Repeat, Scope, Sequence, Until
from hlsfuse.hardware.fifos import claims
from hlsfuse.hardware.graph import Counter, reachable
from hlsfuse.hardware.lowering import Lowering
from hlsfuse.hardware.machine import Machine
from hlsfuse.hardware.operators import PLAIN, Operand, Operator, Style, operator
from hlsfuse.hardware.parts import Target
from hlsfuse.ir.affine import Affine, Condition, constraint
from hlsfuse.ir.types import Type

_ANY_TIME_NS = 1e4


class Sequencer:
    def __init__(self, machine: Machine, resources: Resources, target: Target) -> None:
        self._machine, self._resources, self._target = machine, resources, target
        self._fresh = resources.names.fresh
        self.lines: list[str] = []
        self.blocked: list[str] = []  # each is high while all that is running waits for a FIFO

    def sequence(self, sequence: Sequence, start: str) -> str:
        """Writes the logic, and returns its `done`."""
        done = start
        for number, control in enumerate(sequence):
            self.lines += ["", f"// {comment(self._title(control))}"]
            if number:
                start = self._fresh(f"{_stem(control)}_start")
                self.lines += [f"reg {start};", *_token(start, done)]
            done = self._control(control, start)
        return done

    def _title(self, control: Control) -> str:
        match control:
            case Block(counters=counters):
                schedule, place = self._machine.schedules[control], _place(control.position)
                if not counters:
                    return f"Statements from {place}: depth {schedule.depth}."
                loops = " and ".join(counter.loop for counter in counters)
                why = f" The limit is {schedule.limit}." if schedule.limit else ""
                return f"Loop {loops} at {place}: II {schedule.ii}, depth {schedule.depth}.{why}"
            case Repeat(counter=counter):
                return f"Loop {counter.loop} at {_place(counter.position)}: not pipelined."
            case Until():
                return f"Loop {control.loop} at {_place(control.position)}: runs while its data says so."
            case Concurrent():
                return (
                    f"The tasks of {control.name} at {_place(control.position)}, which run at the same time."
                )
        return f"If {control.condition}:"

    def _control(self, control: Control, start: str) -> str:
        stem = _stem(control)
        if isinstance(control, Block):
            return self._block(control, stem, start)
        if isinstance(control, Concurrent):
            return self._concurrent(control, stem, start)
        if isinstance(control, Branch):
            holds = self._wire(f"{stem}_holds", self._condition(control.condition, control.entry))
            then = self.sequence(control.then, self._wire(f"{stem}_then", f"{start} & {holds}"))
            otherwise = self.sequence(control.otherwise, self._wire(f"{stem}_else", f"{start} & !{holds}"))
            return self._wire(f"{stem}_done", f"{then} | {otherwise}")

        again = self._fresh(f"{stem}_again")
        self.lines.append(f"reg {again};")
        if isinstance(control, Until):
            flag = self._resources.storage.register(self._machine.banks.bank(control.flag)).name
            body = self.sequence(control.body, self._wire(f"{stem}_body", f"({start} | {again}) & {flag}"))
            self.lines += ["", f"// The end of loop {comment(control.loop)}.", *_token(again, body)]
            return self._wire(f"{stem}_done", f"({start} | {again}) & !{flag}")
        body = self.sequence(control.body, self._wire(f"{stem}_body", f"{start} | {again}"))
        self.lines += ["", f"// The end of loop {comment(control.counter.loop)}."]
        done = self._count((control.counter,), control.inside, body)
        self.lines += _token(again, f"{body} & !{done}")
        return done

    def _concurrent(self, region: Concurrent, stem: str, start: str) -> str:
        outer, done = self.blocked, self._fresh(f"{stem}_done")
        self.lines.append(f"wire {done};")
        ends: list[tuple[str, str]] = []  # of each task: high in its last cycle, and from then on
        idle, blocked = [], []
        for task in region.tasks:
            self.lines += ["", f"// Task {comment(task.name)}."]
            begin, resting = start, self._fresh(f"{task.name}_ended")
            self.lines.append(f"reg {resting};")
            self.blocked, still = [], [resting]
            if task.after:
                begin = self._fresh(f"{task.name}_start")
                last, over = zip(*(ends[before] for before in task.after), strict=True)
                self.lines += [f"reg {begin};", *_token(begin, f"({' | '.join(last)}) & {' & '.join(over)}")]
                still += (f"!{each}" for each in over)
            end = self._wire(f"{task.name}_done", self.sequence(task.body, begin))
            ends.append((end, self._wire(f"{task.name}_over", f"{end} | {resting}")))
            self.lines += _token(resting, f"{ends[-1][1]} & !{done}")
            idle.append(f"({' | '.join((*still, *self.blocked))})")
            blocked += self.blocked
        self.lines += ["", f"assign {done} = {' & '.join(over for _, over in ends)};"]
        self.blocked = outer
        if blocked:
            outer.append(self._wire(f"{stem}_blocked", f"({any_of(blocked)}) & {' & '.join(idle)}"))
        return done

    def _gate(self, block: Block, stem: str, due: str, later: Net) -> str:
        """Holds an iteration back until it can claim what it needs of each FIFO. Says when it starts."""
        schedule, streams = self._machine.schedules[block], self._resources.streams
        starts, waits = self._fresh(f"{stem}_starts"), self._fresh(f"{stem}_waits")
        self.lines.append(f"reg {waits};")
        self.blocked.append(waits)
        conditions, claimed = [], claims(schedule)
        truths = self._conditions(
            [a.guard for claim in claimed.values() for a in claim.accesses], block.inside
        )
        for (bank, writes), claim in claimed.items():
            name, value = streams.claim(
                bank, writes, [truths[a.guard] for a in claim.accesses], starts, waits
            )
            self.lines.append(f"wire {name} = {value};")
            conditions.append(name)
        if block.counters and schedule.ii > 1:
            # Iterations that are under way together must stay a whole number of IIs apart.
            others = sum(1 << (cycle - 1) for cycle in range(1, schedule.depth) if cycle % schedule.ii)
            conditions.append(f"~|({later.name} & {later.width}'b{others:0{later.width}b})")
        self.lines.append(f"wire {starts} = ({due} | {waits}) & {' & '.join(conditions)};")
        self.lines += _token(waits, f"({due} | {waits}) & !{starts}")
        return starts

    def _block(self, block: Block, stem: str, start: str) -> str:
        schedule = self._machine.schedules[block]
        ii, depth = schedule.ii, schedule.depth
        valid, again = Net(self._fresh(f"{stem}_valid"), depth), self._fresh(f"{stem}_again")
        if block.counters:
            self.lines.append(f"reg {again};")
            start = f"{start} | {again}"
        later, has_streams = Net(self._fresh(f"{stem}_later"), depth - 1), bool(claims(schedule))
        self.lines += [f"{later.declared('reg')};"] * (depth > 1)
        if has_streams:
            start = self._gate(block, stem, start, later)
        if depth == 1:
            self.lines.append(f"{valid.declared('wire')} = {start};")
        else:
            self.lines.append(f"{valid.declared('wire')} = {{{later.name}, {start}}};")
            self.lines += clocked([f"{later.name} <= ap_rst ? {depth - 1}'d0 : {valid.bits(depth - 1)};"])
        self.lines += Datapath(self._resources, schedule, valid).lines()
        if not block.counters:
            return valid.bits(1, depth - 1)
        step = valid.bits(1, ii - 1)
        last = self._count(block.counters, block.inside, step)
        self.lines += _token(again, f"{step} & !{last}")
        if depth == ii:
            return last
        if has_streams:
            closing, alone = (
                self._fresh(f"{stem}_closing"),
                f"{later.name} == {later.width}'b1{'0' * (depth - 2)}",
            )
            self.lines.append(f"reg {closing};")
            done = self._wire(f"{stem}_done", f"{closing} & {alone}")
            self.lines += _token(closing, f"({last} | {closing} & !{done})")
            return done
        # The last iteration is the one that has no other behind it.
        return self._wire(f"{stem}_done", f"{valid.bits(1, depth - 1)} & !{valid.bits(1, depth - 1 - ii)}")

    def _count(self, counters: tuple[Counter, ...], inside: Scope, step: str) -> str:
        """Moves a nest's counters on at each `step`, and returns the step of its last iteration."""
        steps = [step]
        for counter in reversed(counters):
            at_last = self._condition(constraint(Affine.of(counter.variable) - counter.last, "=="), inside)
            steps.append(self._wire(f"{counter.loop}_wraps", f"{steps[-1]} & {at_last}"))
        for counter, advance, wrap in zip(reversed(counters), steps, steps[1:], strict=False):
            self.lines += self._resources.counters.logic(counter, advance, wrap)
        return steps[-1]

    def _condition(self, condition: Condition, scope: Scope) -> str:
        return self._conditions([condition], scope)[condition]

    def _conditions(self, conditions: list[Condition], scope: Scope) -> dict[Condition, str]:
        indices = Lowering(scope, self._machine.banks, self._target, _unpipelined).indices
        truths, logic = {each: indices.truth(each) for each in conditions}, Logic(self._resources)
        for node in reachable(list(truths.values())):
            self.lines += logic.wires(node)
        return {condition: logic.value(truth, 1) for condition, truth in truths.items()}

    def _wire(self, name: str, value: str) -> str:
        name = self._fresh(name)
        self.lines.append(f"wire {name} = {value};")
        return name


def _token(register: str, source: str) -> list[str]:
    return clocked([f"{register} <= !ap_rst & {source};"])


def _unpipelined(
    name: str, operands: tuple[Type | Operand, ...], result: Type, target: Target, style: Style = PLAIN
) -> Operator:
    target = replace(target, operators="open")
    usual = operator(name, operands, result, target)
    if not usual.latency:
        return usual
    direct = operator(name, operands, result, replace(target, clock_ns=_ANY_TIME_NS))
    return replace(direct, module=direct.module and f"{direct.module}_direct")


def _stem(control: Control) -> str:
    match control:
        case Block(counters=(*_, counter)) | Repeat(counter=counter):
            return counter.loop
        case Until():
            return control.loop
        case Concurrent():
            return control.name
    return "branch" if isinstance(control, Branch) else "statements"


def _place(position: Position) -> Position:
    return replace(position, file=PurePath(position.file).name)
