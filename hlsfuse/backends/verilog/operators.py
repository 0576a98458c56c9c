"""Operators as Verilog-2005: a module, or one expression."""

import re
from collections.abc import Mapping, Sequence

from hlsfuse.backends.templates import render
from hlsfuse.hardware.operators import Operand, Operator
from hlsfuse.hardware.operators.circuit import INPUTS, Step

_NET = re.compile(r"(?<![\w'$])[a-z]\w*")


def inline_expression(operator: Operator, operand_names: Sequence[str]) -> str:
    """An operator that has no module, as an unsigned expression of exactly its result's width.

    Each name is that of a net declared `[width-1:0]`, without `signed`. A constant's name is not used.
    """
    value = operator.steps[-1].value
    assert operator.module is None and value
    return _renamed(value.text, dict(zip(INPUTS, operand_names, strict=False)))


def module_text(operator: Operator) -> str:
    """A net that later stages need is carried to stage N in the register `net_sN`."""
    made_in = {step.name: step.stage for step in operator.steps}

    def seen_from(stage: int, name: str) -> str:
        return name if made_in[name] == stage else f"{name}_s{stage}"

    def expression(step: Step) -> str:
        assert step.value
        return _renamed(step.value.text, {name: seen_from(step.stage, name) for name in step.value.reads})

    registers: list[list[tuple[int, str, str]]] = [[] for _ in range(operator.latency + 1)]
    wires: list[list[tuple[int, str, str]]] = [[] for _ in registers]
    for step in operator.steps[:-1]:
        if step.value:
            wires[step.stage].append((step.width, step.name, expression(step)))
        for stage in range(step.stage + 1, step.stage + 1 + len(step.carried)):
            registers[stage].append(
                (step.width, seen_from(stage, step.name), seen_from(stage - 1, step.name))
            )
    return render(
        __package__,
        "operators.v",
        operator=operator,
        operands=", ".join(map(_describe, operator.operands)),
        inputs=[step for step in operator.steps if not step.value],
        stages=zip(registers, wires, strict=True),
        result=expression(operator.steps[-1]),
    )


def _renamed(text: str, names: Mapping[str, str]) -> str:
    return _NET.sub(lambda match: names[match[0]], text)


def _describe(operand: Operand) -> str:
    if operand.constant is not None:
        return f"{operand.type} {operand.type.decode(operand.constant)}"
    return f"{operand.type} that fits {operand.narrow}" if operand.narrow else str(operand.type)
