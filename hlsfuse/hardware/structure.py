"""Builds the control tree of a program: its loops, pipelines, branches and tasks, with the rest unrolled."""

from collections.abc import Iterator
from dataclasses import replace

from hlsfuse.errors import Position, Refusal
from hlsfuse.hardware.control import (
    Block,
    Branch,
    Concurrent,
    Control,
    Guarded,
    Repeat,
    Scope,
    Sequence,
    Task,
    Until,
)
from hlsfuse.hardware.graph import Counter
from hlsfuse.hardware.memories import PORTS, is_stream
from hlsfuse.ir.affine import (
    FALSE,
    TRUE,
    Affine,
    Condition,
    choice,
    constraint,
    extremum,
    extremum_operands,
    junction,
    junction_parts,
)
from hlsfuse.ir.intervals import interval
from hlsfuse.ir.program import (
    Access,
    Assign,
    Body,
    Buffer,
    If,
    Loop,
    Program,
    Region,
    Role,
    Statement,
    While,
)
from hlsfuse.ir.traversal import fresh_name, loads, statements, stores, with_bodies
from hlsfuse.ir.types import BOOL

MOST_STATEMENTS = 100_000  # after unrolling


def control_tree(program: Program, scope: Scope) -> tuple[Sequence, dict[str, Buffer]]:
    """The tree, and the program's buffers with a flag for each `While`."""
    builder = _Builder(program)
    return builder.sequence(_without_calls(program.body), scope), builder.buffers


def _without_calls(body: Body) -> Body:
    """A function is built in place. It shares its operators with its other calls, as any two loops do."""
    flat: list[Statement] = []
    for statement in body:
        if isinstance(statement, Region) and statement.kind in ("call", "function"):
            flat += _without_calls(statement.body)
        else:
            flat.append(with_bodies(statement, _without_calls))
    return tuple(flat)


class _Builder:
    def __init__(self, program: Program) -> None:
        self.buffers = dict(program.buffer)
        self._bindings = program.bindings
        self._streams = {buffer.name for buffer in program.buffers if is_stream(buffer)}
        self._room = MOST_STATEMENTS

    def sequence(self, body: Body, scope: Scope) -> Sequence:
        made: list[Control] = []
        run: list[Guarded] = []
        has_sent = False
        for piece in (*self._pieces(body, scope), None):
            if isinstance(piece, Guarded):
                # A block waits for all that it reads, and that must not hold up an earlier write.
                if has_sent and any(load.buffer in self._streams for load in loads((piece.assign,))):
                    made.append(Block(scope, scope, tuple(run), run[0].assign.position))
                    run, has_sent = [], False
                has_sent |= bool(piece.assign.target and piece.assign.target.buffer in self._streams)
                run.append(piece)
                continue
            made += [Block(scope, scope, tuple(run), run[0].assign.position)] if run else []
            made += [piece] if piece else []
            run, has_sent = [], False
        return tuple(made)

    def _pieces(self, body: Body, scope: Scope) -> Iterator[Guarded | Control]:
        for statement in body:
            match statement:
                case _ if _is_straight(statement):
                    yield from self._unrolled((statement,), scope, TRUE)
                case If(condition, then, otherwise):
                    condition = scope.decided(condition)
                    if condition in (TRUE, FALSE):
                        yield from self._pieces(then if condition == TRUE else otherwise, scope)
                    else:
                        taken = self.sequence(then, scope.where(condition))
                        skipped = self.sequence(otherwise, scope.where(condition.negated()))
                        yield Branch(scope, condition, taken, skipped)
                case While(condition, inner, position):
                    flag = Buffer(fresh_name("while_holds", self.buffers), BOOL, (), Role.LOCAL, position)
                    self.buffers[flag.name] = flag
                    test = Assign(Access(flag.name, (), BOOL), condition, position)
                    named = replace(scope, stage=_stage(statement, scope))
                    yield Guarded(test, TRUE, scope)
                    yield Until(
                        scope,
                        flag.name,
                        self.sequence((*inner, test), named),
                        f"{named.stage}.while",
                        position,
                    )
                case Loop() if statement.directives.unroll:
                    named = replace(scope, stage=_stage(statement, scope))
                    for inside, runs in self._iterations(statement, named):
                        guarded = If(runs, statement.body, (), statement.position)
                        yield from self._pieces((guarded,), inside)
                case Loop():
                    yield from self._loop(statement, scope)
                case Region(kind="dataflow"):
                    yield self._concurrent(statement, scope)
                case Region():  # a task shares no block with its neighbours
                    yield from self.sequence(statement.body, scope)

    def _concurrent(self, region: Region, scope: Scope) -> Concurrent:
        tasks: list[Task] = []
        filler: dict[str, int] = {}
        readers: dict[str, list[int]] = {}
        for number, task in enumerate(region.body):
            for name in {load.buffer for load in loads((task,))}:
                readers.setdefault(name, []).append(number)
        # Each task has its own copy of a table.
        apart = {store.buffer for store in stores(region.body)}
        apart |= {name for name in readers if self.buffers[name].role is Role.CONSTANT}
        shared = {name: own for name, own in readers.items() if len(own) == PORTS and name not in apart}
        for number, task in enumerate(region.body):
            inside = replace(
                scope, own_port={name: own.index(number) for name, own in shared.items() if number in own}
            )
            after = sorted({filler[load.buffer] for load in loads((task,)) if load.buffer in filler})
            name = task.name if isinstance(task, Region) else f"task_{number}"
            tasks.append(Task(name, self.sequence((task,), inside), tuple(after)))
            for buffer in (self.buffers[store.buffer] for store in stores((task,))):
                if buffer.channel and buffer.channel.kind == "pingpong":
                    filler[buffer.name] = number
        return Concurrent(scope, region.name, tuple(tasks), region.position)

    def _loop(self, loop: Loop, scope: Scope) -> Iterator[Control]:
        nest = _pipelined_nest(loop)
        loops = nest or [loop]
        # The part of "no loop is empty" that the nest's own variables don't touch is tested once, outside.
        inner = {each.variable for each in loops}
        tests = (part for each in loops for part in junction_parts("and", _runs(each)))
        runs = scope.decided(junction("and", (test for test in tests if test.variables.isdisjoint(inner))))
        if runs == FALSE:
            return
        entry = inside = scope.where(runs)
        guard = TRUE
        for each in loops:
            # An empty row of a flattened nest is one idle iteration.
            parts = junction_parts("and", _runs(each))
            own = junction("and", (part for part in parts if not part.variables.isdisjoint(inner)))
            guard = junction("and", (guard, inside.decided(own)))
            inside = _counted(each, inside, guard)
        counters = inside.counters[len(entry.counters) :]
        made: Control
        if nest:
            body = tuple(self._unrolled(nest[-1].body, inside, guard))
            made = Block(entry, inside, body, nest[-1].position, counters, nest[-1].directives.pipeline or 1)
        else:
            made = Repeat(entry, inside, counters[0], self.sequence(loop.body, inside))
        yield made if runs == TRUE else Branch(scope, runs, (made,), ())

    def _unrolled(self, body: Body, scope: Scope, guard: Condition) -> Iterator[Guarded]:
        def under(condition: Condition, scope: Scope) -> Condition:
            return junction("and", (guard, scope.decided(condition)))

        for statement in body if guard != FALSE else ():
            match statement:
                case Assign():
                    self._spend(1, statement.position)
                    number = statement.origin.statement if statement.origin else None
                    yield Guarded(
                        statement, guard, scope, tuple(b for b in self._bindings if number in b.statements)
                    )
                case Region(kind="dataflow"):
                    cause = f"the tasks of {statement.name} cannot be unrolled into a pipeline"
                    raise Refusal(cause, statement.position, "pipeline the loops inside the tasks instead")
                case Region():
                    yield from self._unrolled(statement.body, scope, guard)
                case If(condition, then, otherwise):
                    yield from self._unrolled(then, scope, under(condition, scope))
                    if otherwise:
                        yield from self._unrolled(otherwise, scope, under(condition.negated(), scope))
                case Loop():
                    for inside, runs in self._iterations(statement, scope):
                        yield from self._unrolled(statement.body, inside, under(runs, inside))
                case _:
                    raise Refusal(
                        "a loop whose trip count depends on data cannot be unrolled into a pipeline",
                        statement.position,
                        "pipeline a loop inside it instead",
                    )

    def _iterations(self, loop: Loop, scope: Scope) -> Iterator[tuple[Scope, Condition]]:
        """Each copy of an unrolled loop's body, and when it runs."""
        lower, most = scope.resolved(loop.lower), interval(scope.resolved(_span(loop)), scope.ranges)[1]
        self._spend(max(most, 0) // loop.step, loop.position)
        for offset in range(0, most, loop.step):
            yield scope.binding(loop.variable, lower + offset), constraint(_span(loop) - offset - 1)

    def _spend(self, count: int, position: Position) -> None:
        self._room -= count
        if self._room < 0:
            raise Refusal(
                f"unrolling gives more than {MOST_STATEMENTS:,} statements",
                position,
                "pipeline a loop further in, or unroll less",
            )


def _is_straight(statement: Statement) -> bool:
    return all(
        each.directives.unroll if isinstance(each, Loop) else not isinstance(each, While | Region)
        for each in statements((statement,))
    )


def _pipelined_nest(loop: Loop) -> list[Loop]:
    """The loops that run as one pipeline from this one on; none if it is sequential."""
    if loop.directives.pipeline:
        return [loop]
    match loop.body:
        case (Loop() as inner,) if loop.directives.flatten and (nest := _pipelined_nest(inner)):
            return [loop, *nest]
    return []


def _spans(loop: Loop) -> list[Affine]:
    lowers = extremum_operands("max", loop.lower)
    return [upper - lower for upper in extremum_operands("min", loop.upper) for lower in lowers]


def _span(loop: Loop) -> Affine:
    return extremum("min", _spans(loop))


def _runs(loop: Loop) -> Condition:
    return junction("and", (constraint(span - 1) for span in _spans(loop)))


def _counted(loop: Loop, scope: Scope, runs: Condition) -> Scope:
    """The scope inside a loop. Where `runs` fails, its counter has one value."""
    lower, variable = scope.resolved(loop.lower), Affine.of(loop.variable)
    plain = loop.step == 1 and not lower.terms
    first = lower.constant if plain else 0
    last = choice(runs, (scope.resolved(_span(loop)) - 1) // loop.step + first, Affine.of(first))
    highest, stage = max(interval(last, scope.ranges)[1], first), _stage(loop, scope)
    counter = Counter(loop.variable, first, last, highest, f"{stage}.{loop.variable}", loop.position)
    inside = replace(
        scope,
        domain=junction("and", (scope.domain, counter.bounds)),
        ranges={**scope.ranges, loop.variable: (first, highest)},
        counters=(*scope.counters, counter),
        stage=stage,
    )
    return inside if plain else inside.binding(loop.variable, lower + variable * loop.step)


def _stage(loop: Loop | While, scope: Scope) -> str:
    return loop.label or scope.stage or next((store.buffer for store in stores(loop.body)), "loop")
