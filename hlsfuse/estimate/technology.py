"""Vitis's clock, memories and operators, in the form that the scheduler takes."""

from dataclasses import dataclass
from functools import cache

from hlsfuse.hardware.operators import PLAIN, Operand, Operator, Style
from hlsfuse.hardware.operators.cores import find_core
from hlsfuse.hardware.parts import VITIS_UNCERTAINTY, Target
from hlsfuse.ir.types import Type

_RAM_NS = {"xc7": 3.25, "xcu": 1.77, "xcup": 1.23}  # on each side of a block RAM's register


@dataclass(frozen=True, slots=True)
class Vitis(Target):
    uncertainty: float = VITIS_UNCERTAINTY
    unsafe_math: bool = False  # as `config_compile -unsafe_math_optimizations`: float sums become trees

    @property
    def vitis_budget_ns(self) -> float:
        return self.clock_ns * (1 - self.uncertainty)

    @property
    def logic_ns(self) -> float:
        return self.vitis_budget_ns

    @property
    def register_ns(self) -> float:
        return 0

    @property
    def register_input_ns(self) -> float:
        return 0

    @property
    def multiplexer_ns(self) -> float:
        """Vitis adds them after it has scheduled."""
        return 0

    @property
    def hoists_guarded_loads(self) -> bool:
        """Nothing says that Vitis does, so the estimate does not count on it."""
        return False

    @property
    def ram_ns(self) -> tuple[float, float]:
        return (_RAM_NS[self.part.family],) * 2


@cache
def vitis_operator(
    name: str, operands: tuple[Type | Operand, ...], result: Type, target: Target, style: Style = PLAIN
) -> Operator:
    """It has no circuit. `module` names the kind of core, where operations can share one."""
    known = tuple(each if isinstance(each, Operand) else Operand(each) for each in operands)
    core = find_core(name, known, result, target, style)
    delays = (core.delay_ns,) * 3
    cells = core.lut, core.ff, core.dsp
    return Operator(name, known, result, core.stages - 1, *delays, *cells, core.kind, style=style)
