"""The rules of loops and conditions in `affine` and `scf`, and of affine values."""

import itertools
import re
from collections.abc import Callable, Sequence
from functools import reduce

from hlsfuse.frontends.builder import Values
from hlsfuse.frontends.mlir import arith, custom_control, scalars
from hlsfuse.frontends.mlir.custom import terminator
from hlsfuse.frontends.mlir.lowering import Data, Lowering, Rule, Value, data, listing, readable
from hlsfuse.frontends.mlir.maps import AffineMap
from hlsfuse.frontends.mlir.operation import DYNAMIC, Block, Operation
from hlsfuse.frontends.mlir.types import I1, INDEX, MlirType
from hlsfuse.frontends.views import delinearize, index, linearize
from hlsfuse.ir.program import Const, Expr, IndexValue
from hlsfuse.ir.steps import Decision
from hlsfuse.ir.traversal import fresh_name
from hlsfuse.ir.types import IntType

Bounds = tuple[Expr, Expr, Expr]


def _flattened(lowering: Lowering, op: Operation, values: Sequence[Value]) -> list[Expr]:
    """The lanes of values that a region passes on, each in its declared type."""
    found = [data(op, value) for value in values]
    return [lowering.builder.convert(lane, x.type.scalar) for x in found for lane in x.lanes]


def _grouped(types: Sequence[MlirType], lanes: Values) -> list[Value]:
    rest = iter(lanes)
    return [Data(type, list(itertools.islice(rest, type.size))) for type in types]


def _only_block(op: Operation) -> Block:
    op.require(len(op.regions) == 1, "one region")
    return op.regions[0]


def _carried(lowering: Lowering, op: Operation, initial: Sequence[Value]) -> list[Expr]:
    op.require(
        [value.type for value in initial] == op.result_types, f"start values of {listing(op.result_types)}"
    )
    return _flattened(lowering, op, initial)


def _nest(
    lowering: Lowering,
    op: Operation,
    bounds: Sequence[Bounds],
    initial: Values,
    innermost: Callable[[list[Value], list[Value]], Sequence[Value]],
    type: MlirType = INDEX,
) -> list[Value]:
    """A loop for each of the bounds, around `innermost(variables, carried)`, which gives the next values."""
    block, frame, builder = _only_block(op), lowering.frames[-1], lowering.builder
    op.require(0 < len(bounds) <= min(len(block.arguments), 16), "a variable for each of 1 to 16 ranges")
    op.require(all(step.value > 0 for _, _, step in bounds if isinstance(step, Const)), "a positive step")
    if label := (stage := op.text("stage_name", "op_name")) and fresh_name(stage, lowering.labels):
        frame.labels.setdefault(stage, []).append(label)
        lowering.labels.add(label)
        lowering.stages.append(label)

    def level(variables: list[Value], carried: Values) -> Values:
        depth = len(variables)
        if depth == len(bounds):
            return _flattened(lowering, op, innermost(variables, _grouped(op.result_types, carried)))
        name = (len(bounds) == 1 and op.text("loop_name")) or readable(block.arguments[depth][0], "i")

        def body(variable: Expr, carried: Values) -> Values:
            if isinstance(variable, IndexValue):
                for stage in lowering.stages:
                    frame.variables.setdefault((stage, name), str(variable.value))
            _name_carried(lowering, op, carried)
            return level([*variables, Data(type, [variable])], carried)

        return builder.loop(name, bounds[depth], body, carried, None if depth else label)

    results = _grouped(op.result_types, level([], initial))
    if label:
        lowering.stages.pop()
    return results


def _name_carried(lowering: Lowering, op: Operation, carried: Values) -> None:
    """After the loop's result, unless that is a number and the value has a name inside."""
    inside = [name for name, _ in op.regions[0].arguments[1:]] if op.name.endswith(".for") else []
    for k, value in enumerate(_grouped(op.result_types, carried)):
        names = [
            name for name in op.results[k : k + 1] + inside[k : k + 1] if not re.match(r"%(arg)?\d", name)
        ]
        if len(op.results) > 1 and "#" in "".join(op.results):
            names.reverse()
        lowering.suggest_name(value, names[0] if names else "%acc")


def _applied(lowering: Lowering, op: Operation, map: AffineMap, operands: list[Value]) -> list[Expr]:
    """Takes the map's inputs off the front of `operands`."""
    op.require(len(operands) >= map.inputs, "a value for each input of its map")
    inputs, operands[:] = operands[: map.inputs], operands[map.inputs :]
    return map.apply(lowering.builder, lowering.indices(op, inputs))


def _extreme(lowering: Lowering, op: Operation, kind: str, values: Values) -> Expr:
    op.require(values, "a map with a result")
    return reduce(lambda a, b: lowering.builder.apply(kind, a, b), values)


def _affine_value(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    values, kind = _applied(lowering, op, op.map("map"), operands), op.name.removeprefix("affine.")
    op.require(not operands, "a value for each input of its map, and no more")
    op.require(kind != "apply" or len(values) == 1, "a map with one result")
    return [Data(INDEX, [_extreme(lowering, op, kind, values)])]


def _inner_basis(lowering: Lowering, op: Operation, dynamic: Sequence[Value], count: int) -> Values:
    (basis,) = lowering.mixed(op, ["static_basis"], dynamic)
    op.require(
        count > 0 and len(basis) in (count - 1, count), "a size for each index, or for all but the first"
    )
    op.require(all(size.value > 0 for size in basis if isinstance(size, Const)), "positive sizes")
    return basis[len(basis) - count + 1 :]


def _delinearize(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    op.require(operands, "an index")
    basis = _inner_basis(lowering, op, operands[1:], len(op.result_types))
    parts = delinearize(lowering.builder, lowering.indices(op, operands)[0], basis)
    return [Data(INDEX, [part]) for part in parts]


def _linearize(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    count = len(operands) - op.integers("static_basis").count(DYNAMIC)
    basis = _inner_basis(lowering, op, operands[max(count, 0) :], count)
    return [Data(INDEX, [linearize(lowering.builder, lowering.indices(op, operands[:count]), basis)])]


def _for(
    lowering: Lowering, op: Operation, bounds: Bounds, initial: Sequence[Value], type: MlirType
) -> list[Value]:
    def body(variables: list[Value], carried: list[Value]) -> list[Value]:
        return lowering.body(op, op.regions[0], variables + carried, op.result_types)

    return _nest(lowering, op, [bounds], _carried(lowering, op, initial), body, type)


def _affine_for(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    lower = _extreme(
        lowering, op, "max", _applied(lowering, op, op.map("lowerBoundMap", "lower_bound"), operands)
    )
    upper = _extreme(
        lowering, op, "min", _applied(lowering, op, op.map("upperBoundMap", "upper_bound"), operands)
    )
    return _for(lowering, op, (lower, upper, index(op.attribute(int, "step"))), operands, INDEX)


def _scf_for(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    limits = [data(op, operand) for operand in operands[:3]]
    op.require(
        len(limits) == 3 and len({limit.type for limit in limits}) == 1, "bounds and a step of one type"
    )
    type = limits[0].type
    op.require(type.kind == "scalar" and isinstance(type.scalar, IntType) and type != I1, "integer bounds")
    view = scalars.unsigned if "unsignedCmp" in op.attributes else scalars.signed
    lower, upper, step = (view(lowering.builder, limit.lanes[0]) for limit in limits)
    return _for(lowering, op, (lower, upper, step), operands[3:], type)


def _affine_parallel(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    """Any order of iterations is allowed, so it runs as a plain nest."""
    steps, sides = [index(step) for step in op.integers("steps")], []
    for side, kind in (("lower", "max"), ("upper", "min")):
        values = _applied(lowering, op, op.map(f"{side}BoundsMap"), operands)
        counts = op.integers(f"{side}BoundsGroups")
        counts *= len(steps) if len(counts) == 1 else 1  # `dense<1>` stands for all
        op.require(
            len(counts) == len(steps) and sum(counts) == len(values), "bounds and a step for each variable"
        )
        ends = [0, *itertools.accumulate(counts)]
        sides.append([_extreme(lowering, op, kind, values[a:b]) for a, b in itertools.pairwise(ends)])
    written = op.attribute(list, "reductions")
    if any(isinstance(kind, int) and kind not in (0, 1) for kind in written):
        raise op.error(
            "numbers its reductions, and the numbers change between versions", "use the custom form"
        )
    op.require(len(written) == len(op.result_types), "a reduction for each result")
    op.require(all(type.kind == "scalar" for type in op.result_types), "scalar results")
    kinds = [("addf", "addi")[kind] if isinstance(kind, int) else str(kind) for kind in written]

    def body(variables: list[Value], carried: list[Value]) -> list[Value]:
        terms = _flattened(lowering, op, lowering.body(op, op.regions[0], variables, op.result_types))
        steps = zip(kinds, op.result_types, _flattened(lowering, op, carried), terms, strict=True)
        return _grouped(op.result_types, [arith.combine(lowering.builder, op, *step) for step in steps])

    initial = [arith.identity(op, kind, type) for kind, type in zip(kinds, op.result_types, strict=True)]
    return _nest(lowering, op, list(zip(sides[0], sides[1], steps, strict=True)), initial, body)


def _scf_parallel(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    block = _only_block(op)
    rank = len(block.arguments)
    op.require(len(operands) >= 3 * rank, "bounds and a step for each variable")
    limits = lowering.indices(op, operands[: 3 * rank])
    is_earlier = bool(block.statements) and block.statements[-1].name == "scf.yield"

    def body(variables: list[Value], carried: list[Value]) -> list[Value]:
        last, terms = lowering.block(op, block, variables, "scf.yield" if is_earlier else "scf.reduce")
        regions = last.regions if last else []
        op.require(len(terms) == len(regions) == len(carried), "an scf.reduce with a region for each result")
        totals = []
        for region, total, term in zip(regions, carried, terms, strict=True):
            totals += lowering.block(op, region, [total, term], "scf.reduce.return")[1]
        op.require([total.type for total in totals] == op.result_types, "reductions of the results' types")
        return totals

    bounds = [(limits[k], limits[rank + k], limits[2 * rank + k]) for k in range(rank)]
    return _nest(lowering, op, bounds, _carried(lowering, op, operands[3 * rank :]), body)


def _scf_forall(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    lower, upper, steps = lowering.mixed(op, ["staticLowerBound", "staticUpperBound", "staticStep"], operands)
    op.require(len(lower) == len(upper) == len(steps) and not op.result_types, "bounds for each variable")

    def body(variables: list[Value], _: list[Value]) -> list[Value]:
        last, _ = lowering.block(op, op.regions[0], variables, "scf.forall.in_parallel")
        op.require(not last or not any(region.statements for region in last.regions), "an empty in_parallel")
        return []

    return _nest(lowering, op, list(zip(lower, upper, steps, strict=True)), [], body)


def _scf_while(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    """The first region is lowered twice: before the loop, and at the end of its body."""
    op.require(len(op.regions) == 2, "two regions")
    types = [data(op, operand).type for operand in operands]

    def test(arguments: list[Value]) -> Values:
        _, values = lowering.block(op, op.regions[0], arguments, "scf.condition")
        wanted = [I1, *op.result_types]
        op.require([value.type for value in values] == wanted, f"an scf.condition of {listing(wanted)}")
        return _flattened(lowering, op, [*values[1:], values[0]])

    def body(carried: Values) -> Values:
        lowering.builder.suggest_name(carried[-1], "again")
        return test(lowering.body(op, op.regions[1], _grouped(op.result_types, carried), types))

    return _grouped(op.result_types, lowering.builder.repeat(test(operands), body))


def _if(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    if op.name == "affine.if":
        tests = _applied(lowering, op, op.map("condition", is_set=True), operands)
        op.require(not operands, "a value for each input of its set, and no more")
        condition = _extreme(lowering, op, "and", tests) if tests else Const(1, I1.scalar)
    else:
        op.require([operand.type for operand in operands] == [I1], "a condition of type i1")
        condition = data(op, operands[0]).lanes[0]
    op.require(len(op.regions) in (1, 2), "one or two regions")
    then, otherwise = [*op.regions, Block([], [])][:2]

    def arm(block: Block) -> Callable[[], Values]:
        return lambda: _flattened(lowering, op, lowering.body(op, block, [], op.result_types))

    return _grouped(op.result_types, lowering.builder.branch(condition, arm(then), arm(otherwise)))


def _execute_region(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    return lowering.body(op, _only_block(op), [], op.result_types)


def _assert(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    op.require([operand.type for operand in operands] == [I1], "a condition of type i1")
    condition, message = data(op, operands[0]).lanes[0], op.text("msg") or ""
    if condition == Const(0, I1.scalar):
        raise op.error(f"always fails: {message}", "correct the kernel, or remove the assertion")
    if not isinstance(condition, Const):
        reason = f"a design cannot abort, so the assertion at {op.position} is taken to hold"
        lowering.notes.append(Decision("assert", (message,), False, reason))
    return []


RULES = {
    "cf.assert": Rule(custom_control.assertion, _assert),
    **dict.fromkeys(
        ["affine.apply", "affine.min", "affine.max"], Rule(custom_control.affine_apply, _affine_value)
    ),
    "affine.delinearize_index": Rule(custom_control.delinearize, _delinearize),
    "affine.linearize_index": Rule(custom_control.linearize, _linearize),
    "affine.for": Rule(custom_control.affine_for, _affine_for),
    "affine.parallel": Rule(custom_control.affine_parallel, _affine_parallel),
    "affine.if": Rule(custom_control.conditional, _if),
    "affine.yield": Rule(terminator),
    "scf.for": Rule(custom_control.scf_for, _scf_for),
    "scf.parallel": Rule(custom_control.scf_parallel, _scf_parallel),
    "scf.forall": Rule(custom_control.scf_forall, _scf_forall),
    "scf.while": Rule(custom_control.scf_while, _scf_while),
    "scf.if": Rule(custom_control.conditional, _if),
    "scf.execute_region": Rule(custom_control.plain_region, _execute_region),
    "scf.yield": Rule(terminator),
    "scf.condition": Rule(custom_control.scf_condition),
    "scf.reduce": Rule(custom_control.scf_reduce),
    "scf.reduce.return": Rule(terminator),
    "scf.forall.in_parallel": Rule(custom_control.plain_region),
}
