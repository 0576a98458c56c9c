"""A Builder with variables that can be assigned again.

While a variable's value is constant or affine, it is `known`, and no statement stores it. It is stored
only where it stops being known: at the end of a branch, or around a loop that changes it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from hlsfuse.errors import Position
from hlsfuse.frontends.builder import Builder, Values
from hlsfuse.frontends.c.raising import ScopedRaiser, is_affine
from hlsfuse.frontends.draft import Block, Branch, Nested, walk, written_by
from hlsfuse.frontends.raising import as_condition
from hlsfuse.frontends.views import index
from hlsfuse.ir.affine import Condition
from hlsfuse.ir.program import Access, Assign, Buffer, Const, Expr, If, Loop, Region, While
from hlsfuse.ir.traversal import fresh_name
from hlsfuse.ir.types import BOOL, I64, FixedType, Type

Variable = Access  # of a scalar
Known = dict[Variable, Expr]


@dataclass
class Trial:
    """Code that is lowered aside, and what it does to the variables that are older than it."""

    block: Block
    known: Known = field(default_factory=dict)
    read: dict[Variable, None] = field(default_factory=dict)  # sets, in order
    written: dict[Variable, None] = field(default_factory=dict)
    assumed: list[Condition] = field(default_factory=list)


class VariableBuilder(Builder):
    raiser: ScopedRaiser

    def __init__(self, position: Position) -> None:
        super().__init__(position)
        self.raiser = ScopedRaiser()
        self.known: Known = {}
        self.data_depth = 0  # how many of the branches and loops around depend on data
        self.loops: list[Loop] = []  # those around that count
        self._trial = Trial([])
        self._ages: dict[str, int] = {}

    def variable(self, name: str, type: Type, value: Expr | None = None) -> Variable:
        variable = self._temporary(type)
        self.suggest_name(variable, name)
        self._ages[variable.buffer] = len(self._temporaries)
        if value:
            self.write(variable, value)
        return variable

    def local_buffer(self, key: str) -> Buffer | None:
        return self._locals.get(key)

    def name_of(self, variable: Variable) -> str:
        return self._wanted_names[variable.buffer]

    def identity(self, variable: Variable) -> object:
        """The same each time that its declaration is lowered."""
        return self.name_of(variable), variable.position, variable.type

    def read(self, variable: Variable) -> Expr:
        self._trial.read[variable] = None
        return self.known.get(variable) or self._hold(replace(variable, position=self.position))

    def write(self, variable: Variable, value: Expr) -> None:
        value = self.convert(value, variable.type)
        if self.known.get(variable) == value and isinstance(value, Const):
            return
        self._trial.written[variable] = None
        if is_affine(value) or (isinstance(value, Access) and value.buffer in self._arguments):
            self.known[variable] = value
        else:
            self.known.pop(variable, None)
            self._assign(variable, value)

    def forget(self, variables: Iterable[Variable]) -> None:
        for variable in variables:
            if value := self.known.pop(variable, None):
                self._assign(variable, value)

    def offset(self, value: Expr) -> Expr:
        """An integer as an I64 index."""
        unwrapped = self.raiser.unwrapped(value)
        if unwrapped and unwrapped.terms and value.type.width == 32 and unwrapped.constant >= 3 << 30:
            unwrapped -= 1 << 32  # `a[i + step]`, with an unsigned step of -1
        return self.raiser.typed(unwrapped, I64) if unwrapped else self.convert(value, I64)

    def truth(self, value: Expr) -> Expr:
        source = self._conversions.get(value)
        if source and source.type.width <= value.type.width:
            return self.truth(source)
        if isinstance(value.type, FixedType):
            value = self.apply("bitcast", value, type=value.type.raw)
        return value if value.type == BOOL else self.apply("ne", value, Const(0, value.type))

    # Control.

    def fork(
        self,
        condition: Expr,
        then: Callable[[], object],
        otherwise: Callable[[], object] = lambda: None,
        is_value: bool = False,
    ) -> None:
        """An if and its else. With `is_value` they become a Select, even if the condition is affine."""
        if isinstance(condition, Const):
            (then if condition.bits else otherwise)()
            return
        test, age, trials = as_condition(condition), len(self._temporaries), []
        for arm, fact in ((then, test), (otherwise, test and test.negated())):
            with self.aside() as trial, self.raiser.given(fact):
                self.data_depth += not test
                arm()
                self.data_depth -= not test
            trials.append(trial)
        for trial in trials:
            self.adopt(trial)
        for variable in trials[0].written | trials[1].written:
            a, b = (trial.known.get(variable) for trial in trials)
            if merged := a if a == b else a and b and self.raiser.select(condition, a, b):
                self.known[variable] = merged
            else:
                self.known.pop(variable, None)
                for trial in trials:
                    self.store_known(trial, [variable])
        header: If | Branch
        if test and not (is_value and all(isinstance(node, Assign) for t in trials for node in t.block)):
            header = If(test, (), (), self.position)
        else:
            header = self._branch_on_data(condition, age)
        self._block.append(Nested(header, [trial.block for trial in trials]))

    def choose(
        self, condition: Expr, then: Callable[[], Expr], otherwise: Callable[[], Expr], type: Type
    ) -> Expr:
        result = self.variable("t", type)
        self.fork(
            condition, lambda: self.write(result, then()), lambda: self.write(result, otherwise()), True
        )
        return self.known.pop(result, result)

    @contextmanager
    def aside(self, known: Known | None = None) -> Iterator[Trial]:
        """Nothing of what is lowered inside counts until the trial is adopted and its block is added."""
        outer, before, assumed = self._trial, self.known, self.raiser.assumed
        age = len(self._temporaries)
        self.known, self.raiser.assumed = dict(before if known is None else known), list(assumed)
        with self._nested() as block:
            self._trial = trial = Trial(block)
            yield trial
        trial.known, trial.assumed = self.known, self.raiser.assumed[len(assumed) :]
        trial.written = {v: None for v in trial.written if self._ages.get(v.buffer, 0) <= age}
        self._trial, self.known, self.raiser.assumed = outer, before, assumed

    def has_effects(self, trial: Trial) -> bool:
        """Whether it may write anything but variables of its own."""
        stored = (key for node in walk(trial.block) for key in written_by(node))
        return bool(trial.written) or any(key not in self._temporaries for key in stored)

    def adopt(self, trial: Trial) -> None:
        self._trial.read |= trial.read
        self._trial.written |= trial.written
        self.raiser.assumed += trial.assumed

    def store_known(self, trial: Trial, variables: Iterable[Variable]) -> None:
        trial.block += [Assign(v, trial.known[v], self.position) for v in variables if v in trial.known]

    def splice(self, trial: Trial, region: str | None = None) -> None:
        """Go on from the trial's end. If it has a loop, `region` keeps its boundary."""
        self.adopt(trial)
        self.known = trial.known
        has_loop = any(
            isinstance(n, Nested) and isinstance(n.header, Loop | While) for n in walk(trial.block)
        )
        wrapped: Block = [Nested(Region(region or "", (), self.position), [trial.block])]
        self._block += wrapped if region and has_loop else trial.block

    def nest(self, headers: Sequence[Loop | While], block: Block) -> None:
        for header in reversed(headers):
            block = [Nested(header, [block])]
        self._loop_names.update(header.variable for header in headers if isinstance(header, Loop))
        self._block += block

    def count(self, extent: int | Expr, body: Callable[[Expr], None]) -> None:
        """A loop from 0 whose body assigns no variable."""
        end = index(extent) if isinstance(extent, int) else extent

        def iteration(position: Expr, _: Values) -> Values:
            body(position)
            return ()

        if end == index(1):
            body(index(0))
        else:
            self.loop("i", (index(0), end, index(1)), iteration)

    def loop_name(self, wanted: str) -> str:
        return fresh_name(wanted, {*self._arguments, *self.raiser.ranges})
