"""Size parameters: the scalar arguments that appear in bounds, conditions and indices."""

from collections.abc import Iterator, Mapping

from hlsfuse.ir.affine import Affine, Condition, constraint, junction
from hlsfuse.ir.instances import Instances
from hlsfuse.ir.intervals import Interval
from hlsfuse.ir.program import Access, Assign, Body, Holds, If, IndexValue, Loop, Program, Role
from hlsfuse.ir.relations import function, where
from hlsfuse.ir.traversal import own_expressions, statements
from hlsfuse.ir.types import IntType

UNBOUNDED = 1 << 24  # no array limits a parameter that may pass this
SAMPLE_OF_UNBOUNDED = 8


def affine_parts(body: Body, values: bool = True) -> Iterator[Affine | Condition]:
    for statement in statements(body):
        match statement:
            case Loop():
                yield from (statement.lower, statement.upper)
            case If():
                yield statement.condition
            case Assign(target=Access(indices=indices)):
                yield from (index for index in indices if isinstance(index, Affine))
        for expr in own_expressions(statement):
            match expr:
                case Access():
                    yield from (index for index in expr.indices if isinstance(index, Affine))
                case IndexValue() if values:
                    yield expr.value
                case Holds():
                    yield expr.condition


def _typed_ranges(program: Program) -> dict[str, Interval]:
    scalars = {
        buffer.name: (buffer.type.lowest, buffer.type.highest)
        for buffer in program.buffers
        if buffer.role is Role.VALUE and isinstance(buffer.type, IntType)
    }
    used = program.assumed.variables.union(*(p.variables for p in affine_parts(program.body) if scalars))
    return {name: ends for name, ends in scalars.items() if name in used}


def possible(program: Program) -> Condition:
    """What is known of the size parameters: their types' ranges, and what is assumed."""
    ranges = _typed_ranges(program).items()
    gaps = (gap for name, (low, high) in ranges for gap in (Affine.of(name) - low, -Affine.of(name) + high))
    return junction("and", (program.assumed, *map(constraint, gaps)))


def parameter_ranges(program: Program) -> dict[str, Interval]:
    """The values that each size parameter may have."""
    names = tuple(_typed_ranges(program))
    return {name: where(names, possible(program)).extent(n) for n, name in enumerate(names)}


def sample_sizes(program: Program) -> dict[str, int]:
    """The typical values. Without them, every statement runs if it can, and loops are as long as can be."""
    return _nearest_sizes(program, dict(program.typical))


def trial_sizes(program: Program) -> list[dict[str, int]]:
    """What a test bench tries: the sample and, for the parameters that were given a range, both ends."""
    ranges = parameter_ranges(program) if program.typical else {}
    ends = ({name: ranges[name][end] for name, _ in program.typical if name in ranges} for end in (0, 1))
    trials = [sample_sizes(program), *(_nearest_sizes(program, asked) for asked in ends if asked)]
    return [trial for n, trial in enumerate(trials) if trial not in trials[:n]]


def _nearest_sizes(program: Program, asked: Mapping[str, int]) -> dict[str, int]:
    if not (names := tuple(_typed_ranges(program))):
        return {}
    # An argument that is only ever a value, and steers nothing, is ordinary test data.
    steering = program.assumed.variables.union(
        *(part.variables for part in affine_parts(program.body, False))
    )
    names = tuple(name for name in names if name in steering)
    feasible = where((), possible(program))
    for name in (name for name in names if name in asked):
        feasible = feasible & where((), constraint(Affine.of(name) - asked[name], "==")) or feasible
    for site in Instances(program).sites:
        feasible = (feasible & site.domain.prefix(0)) or feasible
    lengths = {v for s in statements(program.body) if isinstance(s, Loop) for v in s.upper.variables}
    chosen: dict[str, int] = {}
    for name in sorted(names, key=lambda name: name not in lengths):
        values = function((), (Affine.of(name),)).within(feasible).image()
        low, high = values.extent(0)
        wanted = high if name in lengths else max(low, 0) + (high - max(low, 0)) // 2
        if high > UNBOUNDED:
            wanted = max(low, SAMPLE_OF_UNBOUNDED)
        # The range may have holes.
        chosen[name] = (values & where(("x",), constraint(Affine.of("x") - wanted)) or values).extent(0)[0]
        feasible &= where((), constraint(Affine.of(name) - chosen[name], "=="))
    return {name: chosen[name] for name in names}
