"""The step `bind_op`: what an operation is built of, and in how many cycles."""

from dataclasses import replace
from difflib import get_close_matches

from hlsfuse.errors import Refusal
from hlsfuse.ir.operations import ARITY
from hlsfuse.ir.program import Binding, Op, Program
from hlsfuse.ir.steps import BindOp
from hlsfuse.ir.traversal import own_expressions
from hlsfuse.ir.types import FloatType
from hlsfuse.schedule.names import Names
from hlsfuse.schedule.nests import placements

_FLOAT_WIDTHS = {"h": 16, "f": 32, "d": 64}  # Vitis's prefixes, as in `fadd`


def apply_bind_op(names: Names, step: BindOp) -> Program:
    if step.impl is None and step.latency is None:
        raise Refusal("it asks for nothing", fix="give impl, latency or both")
    if step.latency is not None and step.latency < 0:
        raise Refusal(f"its latency is {step.latency}", fix="give 0 or more")
    is_typed = step.op not in ARITY and step.op[:1] in _FLOAT_WIDTHS and step.op[1:] in ARITY
    operation = step.op[1:] if is_typed else step.op
    found = names.placed(step.stage) if step.stage else list(placements(names.program.body))
    used: dict[str, set[int]] = {}
    for statement, _ in found:
        for op in own_expressions(statement):
            if isinstance(op, Op) and statement.origin:
                is_meant = isinstance(op.type, FloatType) and op.type.width == _FLOAT_WIDTHS.get(step.op[:1])
                if is_meant or not (is_typed and op.name == operation):
                    used.setdefault(op.name, set()).add(statement.origin.statement)
    if operation not in used:
        near = get_close_matches(step.op, used, 1)
        fix = (
            "".join(f"did you mean {each}? " for each in near) + f"It has {', '.join(sorted(used)) or 'none'}"
        )
        raise Refusal(f"{step.stage or 'the kernel'} has no operation {step.op}", fix=fix)
    binding = Binding(frozenset(used[operation]), operation, step.impl, step.latency)
    return replace(names.program, bindings=(*names.program.bindings, binding))
