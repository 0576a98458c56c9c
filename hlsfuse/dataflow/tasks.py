"""`dataflow: auto` and the steps `dataflow` and `stream`: finds the bodies that become dataflow regions."""

from collections.abc import Sequence
from dataclasses import replace

from hlsfuse.dataflow.depths import refuse_short_depths
from hlsfuse.dataflow.grouping import Group, group_statements
from hlsfuse.dataflow.wiring import Wiring
from hlsfuse.dataflow.written import dissolve
from hlsfuse.errors import Refusal
from hlsfuse.fusion.borders import gather_borders
from hlsfuse.fusion.costs import Model, excerpt
from hlsfuse.fusion.relayout import without_unused
from hlsfuse.fusion.renaming import rename
from hlsfuse.ir.affine import Affine, Condition, junction
from hlsfuse.ir.dataflow import analyse
from hlsfuse.ir.instances import Site, iterating
from hlsfuse.ir.program import Assign, Body, Buffer, If, Loop, Program, Region, Role, Statement, While
from hlsfuse.ir.relations import TooHard
from hlsfuse.ir.steps import Dataflow, Decision, Stream
from hlsfuse.ir.traversal import fresh_name, statements, substitute
from hlsfuse.ir.types import I64
from hlsfuse.schedule.directives import is_unrolled
from hlsfuse.schedule.names import Names
from hlsfuse.schedule.nests import taken_names, without_calls
from hlsfuse.schedule.stages import name_stages, nests


def make_tasks(
    program: Program, model: Model, decisions: list[Decision], steps: Sequence[Dataflow | Stream] = ()
) -> Program:
    """With no steps, every stage that can be a task becomes one, and what can't be done is only noted."""
    apart = rename(replace(program := dissolve(program), body=without_calls(program.body)))
    maker = _Maker(apart, model, steps)
    try:
        body = maker.visit(apart.body, (), apart.assumed)
    except TooHard as error:
        if steps:
            raise
        decisions.append(Decision("dataflow", (program.name,), False, error.cause))
        return program
    maker.check_steps()
    if not maker.regions:
        decisions += maker.obstacles
        decisions.append(Decision("dataflow", (program.name,), False, maker.why_not()))
        return program
    decisions += maker.decisions
    made = without_unused(replace(apart, buffers=tuple(maker.buffers.values()), body=body))
    return name_stages(replace(made, body=substitute(body, {name: Affine.of(name) for name in made.buffer})))


class _Maker:
    def __init__(self, program: Program, model: Model, steps: Sequence[Dataflow | Stream]) -> None:
        self.program, self.model, self.steps, self.flow = program, model, steps, analyse(program)
        self.buffers, self.taken = dict(program.buffer), taken_names(self.flow.program)
        self.decisions: list[Decision] = []
        self.obstacles: list[Decision] = []  # why stages are one task, where that left no region
        self.regions: list[str] = []
        self.served: list[Stream] = []
        self.named = {id(site.statement) for step in steps for site in self._sites(step)}
        self.is_everywhere = not steps or any(isinstance(s, Dataflow) and not s.stages for s in steps)

    def _sites(self, step: Dataflow | Stream) -> list[Site]:
        names = Names(self.model.kernel, self.program, step.position)
        if isinstance(step, Dataflow):
            return [site for stage in step.stages for site in names.stage(stage)]
        serving = [
            buffer.name for buffer in self.program.buffers if step.buffer in (buffer.name, buffer.source)
        ]
        return [touch.site for name in serving for touch in self.flow.touches(name)]

    def visit(self, body: Body, loops: tuple[Loop, ...], known: Condition) -> Body:
        chosen = [
            n for n, s in enumerate(body) if self.is_everywhere or self.named & set(map(id, statements((s,))))
        ]
        if chosen and sum(not is_unrolled(s) for s in body[chosen[0] : chosen[-1] + 1]) > 1 - bool(
            self.steps
        ):
            start, end = chosen[0], chosen[-1] + 1
            if region := self._region(body[start:end], loops, known):
                return (*body[:start], region, *body[end:])
        return tuple(self._within(s, loops, known) if n in chosen else s for n, s in enumerate(body))

    def _within(self, statement: Statement, loops: tuple[Loop, ...], known: Condition) -> Statement:
        match statement:
            case If(condition, then, otherwise):
                then = self.visit(then, loops, junction("and", (known, condition)))
                otherwise = self.visit(otherwise, loops, junction("and", (known, condition.negated())))
                return replace(statement, then=then, otherwise=otherwise)
            case Loop(directives=own) if not (
                own.pipeline or own.factor > 1 or own.unroll or is_unrolled(statement)
            ):
                body = self.visit(
                    statement.body, (*loops, statement), junction("and", (known, iterating(statement)))
                )
                return replace(statement, body=body)
            case Region():
                return replace(statement, body=self.visit(statement.body, loops, known))
        return statement

    def _region(self, body: Body, loops: tuple[Loop, ...], known: Condition) -> Region | None:
        if len(body) < 2:
            return None
        notes: list[Decision] = []
        run = self._run(body, loops, known)
        if not (run.aliases or any(isinstance(statement, Region) for statement in statements(body))):
            run = gather_borders(run, notes)  # so that a padded image is made in the order of its pixels
        run, groups = group_statements(run, notes)
        if sum(any(nests(group.body)) and not self._only_copies(group) for group in groups) < 2:
            self.obstacles += (note for note in notes if note.action == "task")
            return None
        wiring = Wiring(run, groups, self.model, self._wish, self.taken)
        wired = wiring.wired()
        refuse_short_depths(wired, wiring.asked)
        self.served += wiring.asked.values()
        self.buffers |= {buffer.name: buffer for buffer in wired.buffers if buffer.role is Role.LOCAL}
        name = fresh_name(
            f"{loops[-1].label or loops[-1].variable if loops else run.name}_dataflow", self.regions
        )
        self.regions.append(name)
        where = f" in each iteration of {loops[-1].variable}" if loops else ""
        reason = (
            f"{len(groups)} tasks run at the same time{where}, and meet in {len(wiring.channels)} channels"
        )
        self.decisions.append(Decision("dataflow", tuple(group.name for group in groups), True, reason))
        self.decisions += notes + wiring.decisions
        return Region(name, wired.body, body[0].position, "dataflow")

    @staticmethod
    def _only_copies(group: Group) -> bool:
        return not any(isinstance(s, Assign | While) and s.origin for s in statements(group.body))

    def _run(self, body: Body, loops: tuple[Loop, ...], known: Condition) -> Program:
        """The statements as a program. A local that is used elsewhere, or by another run, is a port of it."""
        own = set(map(id, statements(body)))
        private = {
            buffer.name
            for buffer in self.program.buffers
            if buffer.role is Role.LOCAL and (touches := self.flow.touches(buffer.name))
            if all(id(touch.site.statement) in own for touch in touches)
            if not loops or self.flow.private_depth(buffer.name) >= len(loops)
        }
        run = excerpt(self.program, body, private)
        counters = (Buffer(loop.variable, I64, (), Role.VALUE, loop.position) for loop in loops)
        return replace(run, buffers=(*run.buffers, *counters), assumed=known)

    def _wish(self, buffer: Buffer, reader: Group) -> Stream | None:
        origins = {
            s.origin.statement for s in statements(reader.body) if isinstance(s, Assign | While) and s.origin
        }
        for step in reversed(self.steps):
            if isinstance(step, Stream) and step.buffer in (buffer.name, buffer.source):
                sites = (
                    Names(self.model.kernel, self.program, step.position).stage(step.to) if step.to else []
                )
                if not step.to or any(
                    s.statement.origin and s.statement.origin.statement in origins for s in sites
                ):
                    return step
        return None

    def why_not(self) -> str:
        reasons = "; ".join(f"{' and '.join(note.subjects)}: {note.reason}" for note in self.obstacles[:1])
        return "there are no two stages that can run at the same time" + (reasons and f" ({reasons})")

    def check_steps(self) -> None:
        for step in self.steps:
            if isinstance(step, Dataflow) and not self.regions:
                fix = "remove the step, or keep the stages apart with `fuse: manual`"
                raise Refusal(f"dataflow: {self.why_not()}", step.position, fix)
            if isinstance(step, Stream) and not any(step is served for served in self.served):
                if step.to:
                    Names(self.model.kernel, self.program, step.position).stage(step.to)
                notes = [note for note in self.obstacles + self.decisions if note.action == "task"]
                why = "".join(f" ({' and '.join(note.subjects)}: {note.reason})" for note in notes[:1])
                cause = f"stream: no task passes {step.buffer} to {step.to or 'another'}{why}"
                is_port = step.buffer in self.program.buffer and self.program.buffer[step.buffer].role.is_port
                fix = "name an array that one stage writes and a later one reads"
                raise Refusal(cause, step.position, fix + ", or stream a port with `interfaces`" * is_port)
