"""Turns each of C's loops into a Loop if it provably counts, and into a While if not.

The body is lowered aside, more than once: to see which variables it changes, and by how much. That gives
a guess at each one's value in every iteration, which the last lowering proves by induction. A variable
whose guess fails is data.
"""

from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import TypeVar

from hlsfuse.frontends.c import pragmas, wrapping
from hlsfuse.frontends.c.counting import NoClosedForm, Summation, slope
from hlsfuse.frontends.c.lowering import NO, YES, Lowering, Scope
from hlsfuse.frontends.c.nodes import Node
from hlsfuse.frontends.c.raising import fitting
from hlsfuse.frontends.c.spaces import Space, as_rows, wrapped
from hlsfuse.frontends.c.variables import Known, Trial, Variable
from hlsfuse.frontends.raising import as_condition
from hlsfuse.frontends.views import index
from hlsfuse.ir.affine import (
    Affine,
    Condition,
    Constraint,
    choice,
    constraint,
    extremum,
    junction,
    junction_parts,
)
from hlsfuse.ir.instances import iterating
from hlsfuse.ir.intervals import constant_trips, interval, loop_interval
from hlsfuse.ir.program import Directives, Expr, Holds, Loop, While
from hlsfuse.ir.types import BOOL, I32, I64, IntType

_T = TypeVar("_T")
Amounts = dict[Variable, Affine]

_MAX_UNROLLED = 32  # iterations of a loop that is constant but does not count, such as `s *= 2`
_LARGEST = 1 << 61


@dataclass(frozen=True)
class Repetition:
    node: Node
    test: Callable[[], Expr]
    body: Callable[[], None]
    step: Callable[[], None]
    tests_first: bool = True


def repeat(lowering: Lowering, repetition: Repetition) -> None:
    loop, uses = _Loop(lowering, repetition), lowering.memory.uses
    start = len(uses)
    lowering.frame.directives.append(Directives())
    pragmas.on_loop(lowering, loop.label)
    is_done = loop.source.tests_first and (loop.as_counted(False) or loop.as_counted(True))
    if not is_done and not loop.as_unrolled():
        loop.as_while()
    lowering.frame.directives.pop()
    uses += dict.fromkeys(use for use in uses[start:] if not use[1])  # the next iteration reads them again


def count_to(lowering: Lowering, node: Node, end: Expr, body: Callable[[Expr], None]) -> None:
    builder = lowering.builder
    if end == index(1) and node.kind == "CALL_EXPR":
        return body(index(0))
    counter = builder.variable("i", I64, index(0))
    return repeat(
        lowering,
        Repetition(
            node,
            lambda: builder.apply("lt", builder.read(counter), end),
            lambda: body(builder.read(counter)),
            lambda: builder.write(counter, builder.apply("add", builder.read(counter), index(1))),
        ),
    )


class _Loop:
    def __init__(self, lowering: Lowering, repetition: Repetition) -> None:
        self.lowering, self.source = lowering, repetition
        self.builder, self.raiser = lowering.builder, lowering.builder.raiser
        self.position = self.builder.position
        self.label, lowering.label = lowering.label, None
        if not repetition.tests_first and self._would_enter():
            self.source = replace(repetition, tests_first=True)
        self.looping = self.builder.variable("again", BOOL, YES)
        # Whether each variable that changes is a running counter. This spares an inner loop the
        # search each time that an outer one is lowered again.
        calls = tuple(frame.call for frame in lowering.frames)
        self.hints = lowering.hints.setdefault((repetition.node, calls), {})

    def _would_enter(self) -> bool:
        """A `do` is a `while` if its test holds from the start, and does nothing."""
        with self.builder.aside() as trial:
            test = (
                as_condition(self.source.test()) if wrapping.is_plain(self.source.node.children[-1]) else None
            )
        return bool(test and not trial.assumed and self.raiser.proves(test))

    def _remember(self, trial: Trial, gains: Amounts) -> None:
        """Not the flags, which loops on one line could not tell apart."""
        self.hints.update({self.builder.identity(v): v in gains for v in trial.written if v.type != BOOL})

    def _iterate(self, then_test: bool = False) -> None:
        builder, scopes = self.builder, self.lowering.frame.scopes
        for scope in scopes:  # nothing has jumped, or the loop would have ended
            builder.known.update({flag: YES for flag in (scope.going, scope.looping) if flag})
        builder.known[self.looping] = YES
        scopes.append(Scope(builder.variable("going", BOOL, YES), self.looping))
        self.source.body()
        scopes.pop()

        def go_on() -> None:
            self.source.step()
            if then_test:
                builder.write(self.looping, self.source.test())

        builder.fork(builder.read(self.looping), go_on)

    # A loop that does not count.

    def as_unrolled(self) -> bool:
        builder = self.builder
        with builder.aside() as trial:
            builder.write(self.looping, self.source.test() if self.source.tests_first else YES)
            for _ in range(_MAX_UNROLLED):
                if builder.known.get(self.looping) == YES:
                    self._iterate(then_test=True)
        if trial.known.get(self.looping) == NO:
            builder.splice(trial)
            if self.lowering.frame.directives[-1].pipeline:
                reason = "its loop does not count, so its iterations are written out and not pipelined"
                self.lowering.note(self.source.node, "pragma", reason)
        return trial.known.get(self.looping) == NO

    def as_while(self) -> None:
        builder = self.builder
        builder.write(self.looping, self.source.test() if self.source.tests_first else YES)
        changing = {v: None for v in builder.known if builder.identity(v) in self.hints} | {
            self.looping: None
        }
        builder.data_depth += 1
        while True:
            with builder.aside(_without(builder.known, changing)) as trial:
                self._iterate(then_test=True)
            if all(v in changing or v not in builder.known for v in trial.written):
                break
            changing |= trial.written
        builder.data_depth -= 1
        if self.looping not in trial.written:
            raise self.source.node.error("this loop never ends", "give it a bound: a kernel must return")
        self._remember(trial, {})
        if self.lowering.frame.directives[-1] != Directives():
            reason = "its loop's trip count depends on data, so the loop is neither pipelined nor unrolled"
            self.lowering.note(self.source.node, "pragma", reason)
        builder.forget(changing | trial.written)
        builder.store_known(trial, trial.written)
        builder.adopt(trial)
        builder.nest([While(self.looping, (), self.position, self.label)], trial.block)

    # A loop that counts.

    def as_counted(self, steps_in_body: bool) -> bool:
        with self.builder.aside() as whole:
            is_counted = False
            with suppress(NoClosedForm):
                is_counted = self._count(steps_in_body)
        if is_counted:
            self.builder.splice(whole)
        return is_counted

    def _count(self, steps_in_body: bool) -> bool:
        builder, raiser = self.builder, self.raiser
        with builder.aside() as first:
            with builder.aside() as tested, raiser.trusting() as doubts:
                test = self.source.test()
            builder.splice(tested)
            fact = as_condition(test)
            with raiser.given(None if fact and fact.variables & raiser.products.monomials.keys() else fact):
                if test != NO and fact:
                    self._iterate() if steps_in_body else self.source.step()
        if test == NO and not doubts:
            self.source.test()
            return True
        starts: Amounts = {}
        gains: Amounts = {}
        with raiser.trusting() as doubts:
            for variable in tested.read:
                start, after = builder.known.get(variable), first.known.get(variable)
                if variable in first.written and start and after:
                    a, b = raiser.affine(start), raiser.unwrapped(after)
                    if a and b and not (b - a).terms and b != a:
                        starts[variable], gains[variable] = a, b - a
        if not starts or not fact or not all(map(raiser.secure, doubts)):
            return False
        space, tested = self._space(starts, gains)
        if self._may_wrap(space, starts, gains):
            return False
        for guess in wrapped(self.lowering, self.source.node, space):
            with builder.aside() as whole:
                is_proved = False
                with suppress(NoClosedForm):
                    is_proved = self._fill(guess, starts, gains, tested)
            if is_proved:
                builder.splice(whole)
                return True
        return self._fill(space, starts, gains, tested)

    def _typed(self, value: Affine, variable: Variable) -> Expr:
        is_truth = variable.type == BOOL
        return Holds(constraint(value, "!=")) if is_truth else self.raiser.typed(value, variable.type)

    def _follows(self, space: Space, trial: Trial) -> bool:
        """Whether an iteration leaves the counters that wrap as they are guessed for the next."""
        for case, values in space.successors():
            with self.raiser.given(case):
                for v, value in values.items():
                    if not self._is_same(trial.known.get(v), self._typed(value, v)):
                        return False
        return True

    def _space(self, starts: Amounts, gains: Amounts) -> tuple[Space, Trial]:
        """Counting down is done by substitution: the source's variable is its start minus the loop's."""
        builder, raiser = self.builder, self.raiser
        counter = next(iter(starts))
        name, gain = builder.loop_name(builder.name_of(counter)), gains[counter].constant
        is_direct = gain > 0 and not raiser.products.occur_in(starts[counter])
        lower, step = (starts[counter], gain) if is_direct else (Affine(), 1)
        header = Loop(name, lower, Affine.of(_LARGEST), (), self.position, step, self.label)
        space = Space((header,), Affine.of(name), lower, step, header.upper)
        known = builder.known | self._values(space, starts, gains, space.position)
        # The test is read as if nothing wrapped, which is secured once the bounds are known.
        with self._inside(space), builder.aside(known) as tested, raiser.trusting() as doubts:
            test = as_condition(self.source.test())
        limits = [self._limit(part, header) for part in junction_parts("and", test)] if test else []
        if not (bounds := [limit for limit in limits if isinstance(limit, Affine)]):
            raise NoClosedForm
        entered = junction("and", [limit for limit in limits if not isinstance(limit, Affine)])
        upper = choice(entered, extremum("min", bounds), lower)
        if not upper.variables.isdisjoint(raiser.products.monomials):
            return as_rows(self.lowering, header, upper), tested
        trips = (upper - lower).ceildiv(step)
        trips = trips if raiser.proves(constraint(trips)) else extremum("max", (trips, Affine()))
        end = lower + trips * step
        with self._inside(replace(space, headers=(replace(header, upper=end + 1),))):
            if not all(map(raiser.secure, doubts)):
                raise NoClosedForm
        return replace(space, headers=(replace(header, upper=upper),), end=end), tested

    def _limit(self, test: Condition, loop: Loop) -> Affine | Condition:
        """The least that fails a part of the test or, if no later one can, whether the first passes."""
        if not isinstance(test, Constraint):
            raise NoClosedForm
        coefficient, rest = slope(test.value, loop.variable)
        if loop.variable in self.raiser.products.variables(rest):
            raise NoClosedForm
        if coefficient == 0 or (coefficient > 0 and test.relation == ">="):
            return test.substitute({loop.variable: loop.lower})
        if test.relation == "==" or (self.raiser.products.occur_in(rest) and abs(coefficient) > 1):
            raise NoClosedForm
        if test.relation == ">=":
            return rest // -coefficient + 1
        gap = rest * (-1 if coefficient > 0 else 1) - loop.lower * abs(coefficient)
        is_met = junction("and", (constraint(gap), constraint(gap % (abs(coefficient) * loop.step), "==")))
        if not self.raiser.products.occur_in(gap) and not self.raiser.secure(is_met):
            raise NoClosedForm
        return loop.lower + gap // abs(coefficient)

    @contextmanager
    def _inside(self, space: Space) -> Iterator[None]:
        ranges = self.raiser.ranges
        for loop in space.headers:
            ranges[loop.variable] = loop_interval(loop, ranges)
        self.builder.loops += space.headers
        try:
            with self.raiser.given(junction("and", map(iterating, space.headers))):
                yield
        finally:
            del self.builder.loops[-len(space.headers) :]
            for loop in space.headers:
                del ranges[loop.variable]

    def _values(self, space: Space, starts: Amounts, gains: Amounts, at: Affine) -> Known:
        return {v: self.raiser.typed(starts[v] + self._gained(space, gains[v], at), v.type) for v in gains}

    def _gained(self, space: Space, gain: Affine, at: Affine) -> Affine:
        if not gain.terms and gain.constant % space.step == 0:
            return (at - space.lower) * (gain.constant // space.step)
        variables = tuple(loop.variable for loop in space.headers)
        return Summation(self.raiser, variables, space.lower, space.step).total(gain, at)

    def _may_wrap(self, space: Space, starts: Amounts, gains: Amounts) -> bool:
        with self._inside(space):
            for counter, gain in gains.items():
                reached = starts[counter] + self._gained(space, gain, space.position + space.step)
                assert isinstance(counter.type, IntType)
                is_safe = counter.type in (I32, I64) or self.raiser.products.occur_in(reached)
                if not is_safe and not self.raiser.secure(fitting(reached, counter.type)):
                    return True
        return False

    def _fill(self, space: Space, starts: Amounts, counters: Amounts, tested: Trial) -> bool:
        """Lower the body, with each variable that it changes as a running counter or else as data."""
        builder, raiser, entry = self.builder, self.raiser, self.builder.known
        has_effects, gains = bool(tested.written or tested.block), dict(counters)
        unsure: dict[Variable, str] = {}  # with the symbol that stands for each at the top of the body
        data: dict[Variable, None] = {}

        def classify(variable: Variable, may_run: bool) -> None:
            if may_run and (start := raiser.unwrapped(entry[variable])):
                starts[variable], unsure[variable] = start, f"\0{variable.buffer} {space.position}"
                raiser.ranges[unsure[variable]] = (max(interval(start, raiser.ranges)[0], 0),) * 2
            else:
                data[variable] = None

        placed = space.wrapped_values()
        if not placed.keys().isdisjoint(tested.read):
            return False
        data |= dict.fromkeys(placed)  # to what follows the loop
        for variable in (v for v in entry if v not in placed):
            if (key := builder.identity(variable)) in self.hints and variable not in tested.read:
                classify(variable, self.hints[key])
        while True:
            guesses = {v: raiser.typed(Affine.of(symbol), v.type) for v, symbol in unsure.items()}
            guesses |= {v: self._typed(value, v) for v, value in placed.items()}
            known = _without(entry, data) | self._values(space, starts, gains, space.position) | guesses
            with self._inside(space):
                with builder.aside(known) as trial:
                    if has_effects:
                        self.source.test()
                    self._iterate()
                new = [
                    v for v in trial.written if v in entry and not (v in gains or v in unsure or v in data)
                ]
                if trial.known.get(self.looping) != YES or any(v in tested.read for v in new):
                    return False
                if not self._follows(space, trial):
                    return False
                for variable in new:
                    classify(variable, variable in trial.known)
                if new:
                    continue
                found = {v: self._gain(space, trial.known.get(v), unsure) for v in unsure}
                expected = {} if unsure else self._values(space, starts, gains, space.position + space.step)
                wrong = [v for v, value in expected.items() if not self._is_same(trial.known.get(v), value)]
            if any(variable in counters for variable in wrong):
                return False
            if not unsure and not wrong:
                break
            data |= dict.fromkeys([*wrong, *(v for v, gain in found.items() if not gain)])
            gains = _without(gains, wrong) | {v: gain for v, gain in found.items() if gain}
            unsure.clear()
        self._remember(trial, gains)
        stored = [variable for variable in trial.written if variable not in gains]
        builder.forget([*data, *stored])
        builder.store_known(trial, stored)
        builder.adopt(trial)
        builder.nest(self._directed(space.headers), trial.block)
        builder.known.update(self._values(space, starts, gains, space.end))
        if has_effects:
            self.source.test()
        return True

    def _gain(self, space: Space, end: Expr | None, symbols: dict[Variable, str]) -> Affine | None:
        """What an iteration adds to a variable that started as a symbol, if that can be summed."""
        value = end and self.raiser.unwrapped(end)
        if not value or value.variables.isdisjoint(symbols.values()):
            return None
        gain = value.substitute(dict.fromkeys(symbols.values(), Affine()))
        try:
            self._gained(space, gain, space.position)
        except NoClosedForm:
            return None
        return gain if self.raiser.products.variables(gain).isdisjoint(symbols.values()) else None

    def _is_same(self, found: Expr | None, expected: Expr) -> bool:
        a, b = found and self.raiser.unwrapped(found), self.raiser.unwrapped(expected)
        if not a or not b:
            return False
        return not self.raiser.products.occur_in(a - b) and self.raiser.proves(constraint(a - b, "=="))

    def _directed(self, headers: tuple[Loop, ...]) -> list[Loop]:
        pragmas.on_loop(self.lowering, self.label)  # again, as a directive overrides a pragma
        directives = self.lowering.frame.directives[-1]
        if directives.unroll and constant_trips(headers[-1]) is None:
            self.lowering.note(
                self.source.node, "pragma", "its loop's trip count varies, so it is not unrolled"
            )
            directives = replace(directives, unroll=False)
        return [*headers[:-1], replace(headers[-1], directives=directives)]


def _without(known: dict[Variable, _T], dropped: Container[Variable]) -> dict[Variable, _T]:
    return {variable: value for variable, value in known.items() if variable not in dropped}
