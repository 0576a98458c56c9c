"""An operator table for choosing between designs, which has a price for every operation."""

from hlsfuse.hardware.operators import PLAIN, Operand, Operator, Style, operator
from hlsfuse.hardware.operators.library import FUNCTIONS
from hlsfuse.hardware.parts import Target
from hlsfuse.ir.operations import LIBRARY
from hlsfuse.ir.types import FloatType, Type


def priced_operator(
    name: str, operands: tuple[Type | Operand, ...], result: Type, target: Target, style: Style = PLAIN
) -> Operator:
    """A function that the open flow can't build counts as a root or a quotient."""
    if (name in LIBRARY and name not in FUNCTIONS) or (name == "rem" and isinstance(result, FloatType)):
        return operator("sqrt" if len(operands) == 1 else "div", (result,) * len(operands), result, target)
    return operator(name, operands, result, target, style)
