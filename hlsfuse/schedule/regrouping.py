"""The step `reassociate`. It comes after the proof, and each reduction that it regroups gets its own."""

from collections.abc import Sequence
from dataclasses import replace

from hlsfuse.errors import InputError, Refusal
from hlsfuse.ir.affine import TRUE, Affine, Condition
from hlsfuse.ir.dataflow import Dataflow, analyse
from hlsfuse.ir.instances import Site
from hlsfuse.ir.intervals import constant_trips
from hlsfuse.ir.program import Access, Assign, Buffer, Directives, Expr, If, Loop, Program, Role, Statement
from hlsfuse.ir.reassociation import interruption, prove_regrouping
from hlsfuse.ir.reductions import Update, as_update
from hlsfuse.ir.relations import function, where
from hlsfuse.ir.steps import Decision, Reassociate, Step
from hlsfuse.ir.traversal import fresh_name, rewrite_statements
from hlsfuse.schedule.bounds import iterations
from hlsfuse.schedule.names import Names
from hlsfuse.schedule.nests import replaced, taken_names, within

MOST_WAYS = 1024


def reassociate(
    kernel: Program, program: Program, steps: Sequence[Step], allowed: bool, decisions: list[Decision]
) -> tuple[Program, bool]:
    """The program after the `reassociate` steps among these, and whether any float now rounds differently."""
    rounds = False
    for step in (step for step in steps if isinstance(step, Reassociate)):
        if not 1 <= step.ways <= MOST_WAYS:
            fix = "use about as many as the operation takes cycles"
            raise InputError(f"reassociate takes from 1 to {MOST_WAYS:,} ways", step.position, fix)
        regrouper = _Regrouper(program, step.ways, allowed)
        for site in Names(kernel, program, step.position).stage(step.stage):
            regrouper.regroup(site)
        if not regrouper.done:
            cause, fix = regrouper.obstacle
            raise Refusal(f"reassociate {step.stage} is refused: {cause}", step.position, fix)
        program, rounds = regrouper.program, rounds or regrouper.rounds
        reason = f"{'; '.join(regrouper.done)}; each term is proved to count once"
        decisions.append(Decision("reassociate", (step.stage,), True, reason))
    return program, rounds


class _Regrouper:
    def __init__(self, program: Program, ways: int, allowed: bool) -> None:
        self.program, self._ways, self._allowed = program, ways, allowed
        self.done: list[str] = []
        self.rounds = False
        self.obstacle = (
            "it has no sum, product, minimum or maximum over an unrolled loop" + ", or over any" * (ways > 1),
            "unroll the loop of the sum first, or give `ways`" if ways == 1 else "remove the step",
        )

    def regroup(self, site: Site) -> None:
        statement, update = site.statement, as_update(site.statement)
        if update is None or not any(_reduces(loop, site) for loop in site.loops):
            return
        if update.rounds and not self._allowed:
            cause = f"another order of the floats at line {statement.position.line} would round differently"
            self.obstacle = cause, "set `reassociate: true` in the config, if that is acceptable"
            return
        for ways in dict.fromkeys((1, self._ways)):
            flow = analyse(self.program)
            site = next(each for each in flow.sites if each.statement is statement)
            if (depth := self._depth(flow, site, ways)) is not None:
                before = self.program
                self.program, statement = _regrouped(flow, site, depth, ways)
                prove_regrouping(before, self.program)
                self.rounds |= update.rounds
                slots, name = self.program.buffers[-1].shape[-1], site.writes[0].buffer
                form = (
                    f"goes to {slots} partial results" if ways > 1 else f"takes {slots} terms through a tree"
                )
                self.done.append(f"{name} at line {statement.position.line} {form}")

    def _depth(self, flow: Dataflow, site: Site, ways: int) -> int | None:
        """The outermost loop that the result can wait for. With one way, only unrolled loops count."""
        found = None
        for depth, loop in reversed(list(enumerate(site.loops))):
            is_lane = loop.directives.unroll and not loop.lower.terms and constant_trips(loop)
            inner = site.loops[depth + 1 :]
            is_steady = all(each.directives.unroll or constant_trips(each) for each in inner)
            if not is_lane and not (ways > 1 and is_steady and _reduces(loop, site)):
                break
            if _reduces(loop, site) and constant_trips(loop) != 1 and (ways == 1 or not is_lane):
                if cause := interruption(flow, site, depth):
                    self.obstacle = cause, "move what uses the running result out of the loop"
                    break
                found = depth
        return found


def _reduces(loop: Loop, site: Site) -> bool:
    target = site.writes[0].access
    assert target
    return all(isinstance(index, Affine) and loop.variable not in index.variables for index in target.indices)


def _count(loop: Loop) -> Affine:
    return (Affine.of(loop.variable) - loop.lower) // loop.step


def _regrouped(flow: Dataflow, site: Site, depth: int, ways: int) -> tuple[Program, Assign]:
    """The program with partial results around the loop at this depth, and the statement that joins them."""
    program, statement, update = flow.program, site.statement, as_update(site.statement)
    assert isinstance(statement, Assign) and statement.target and update
    target, position = statement.target, statement.position
    spread = [loop for loop in site.loops[depth:] if not _reduces(loop, site)]
    slot, slots = Affine(), 1
    for loop in (loop for loop in site.loops[depth:] if _reduces(loop, site)):
        trips = constant_trips(loop) or 1
        slot, slots = slot * trips + _count(loop), slots * trips
    slot, slots = (slot % ways, ways) if ways > 1 else (slot, slots)

    taken = taken_names(program)
    name = fresh_name(f"{target.buffer}_{'partial' if ways > 1 else 'terms'}", taken)
    shape = (*(constant_trips(loop) or 1 for loop in spread), slots)
    apart = tuple(range(len(shape) - (ways > 1)))
    partial = Buffer(name, target.type, shape, Role.LOCAL, position, partitioned=apart, source=target.buffer)

    def cell(number: Affine) -> Access:
        return Access(name, (*map(_count, spread), number), target.type)

    def for_each_result(inner: Statement) -> Statement:
        for loop in reversed(spread):
            inner = replace(loop, body=(inner,), label=None)
        return inner

    counter, unrolled = fresh_name("slot", {*program.buffer, *site.variables}), Directives(unroll=True)
    clear = Assign(cell(Affine.of(counter)), update.identity, position)
    start = Loop(counter, Affine(), Affine.of(slots), (clear,), position, directives=unrolled)
    value = update.joined(cell(slot), update.term) if ways > 1 else update.term
    collect = replace(statement, target=cell(slot), value=value)
    tree = _tree(update, [cell(Affine.of(number)) for number in range(slots)])
    join = replace(statement, value=update.finished(target, tree), guard=None)

    guard = _has_terms(flow, site, depth, spread)
    ending = join if guard == TRUE else If(guard, (join,), (), position)
    looped = rewrite_statements((site.loops[depth],), lambda each: collect if each is statement else each)
    around = for_each_result(start), *looped, for_each_result(ending)
    body = replaced(program, {id(site.loops[depth]): around}).body
    return replace(program, buffers=(*program.buffers, partial), body=body), join


def _has_terms(flow: Dataflow, site: Site, depth: int, spread: list[Loop]) -> Condition:
    """Which iterations of the outer loops, and of those that tell results apart, have any term."""
    names = site.variables[:depth]
    context = iterations(flow, site.loops[:depth])
    for loop in spread:
        names = (*names, loop.variable)
        context = context.extended(1).domain() & where(names, within(loop, Affine.of(loop.variable)))
    results = function(site.variables, tuple(map(Affine.of, names))).within(site.domain).image()
    return results.condition(context, names)


def _tree(update: Update, leaves: Sequence[Expr]) -> Expr:
    half = (len(leaves) + 1) // 2
    return (
        update.joined(_tree(update, leaves[:half]), _tree(update, leaves[half:])) if leaves[1:] else leaves[0]
    )
