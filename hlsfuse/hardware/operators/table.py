"""From an operation of the IR to its operator."""

import hashlib
from dataclasses import dataclass, field
from functools import cache
from typing import Protocol

from hlsfuse.errors import InputError
from hlsfuse.hardware.operators import floats, integers, library
from hlsfuse.hardware.operators.circuit import Circuit, Step, storage
from hlsfuse.hardware.operators.cores import PLAIN, Operand, Style, find_core
from hlsfuse.hardware.operators.logic import Bits, choose, constant
from hlsfuse.hardware.operators.numbers import Number, literal
from hlsfuse.hardware.parts import Target
from hlsfuse.ir.types import BF16, F16, F32, F64, FixedType, FloatType, IntType, Type


@dataclass(frozen=True, slots=True)
class Operator:
    """Takes new operands in every cycle, with no enable or reset, and answers `latency` cycles later.

    A module has the ports `clk`, then `a`, `b` and `c` for its operands, constants included, and `y`.
    Delays are estimates in ns. They pass `Target.logic_ns` only where one step alone is slower than that.
    """

    name: str
    operands: tuple[Operand, ...]
    result: Type
    latency: int  # 0: combinational
    delay_in: float  # before the first register, or through the whole of a combinational operator
    delay_out: float  # after the last register, or through the whole of a combinational operator
    delay: float  # of the slowest stage
    lut: int
    ff: int
    dsp: int
    module: str | None  # None: written inline, as one expression
    steps: tuple[Step, ...] = field(default=(), compare=False, repr=False)
    style: Style = PLAIN

    def __hash__(self) -> int:
        """Of a few fields, as it is asked for at each step of a schedule."""
        return hash((self.name, self.module, self.lut, self.delay))

    @property
    def input_bits(self) -> int:
        return sum(operand.type.width for operand in self.operands if operand.constant is None)

    @property
    def is_large(self) -> bool:
        """Whether sharing it saves more than the multiplexers cost."""
        return self.dsp > 0 or self.lut > 3 * self.input_bits


class OperatorTable(Protocol):
    def __call__(
        self,
        name: str,
        operands: tuple[Type | Operand, ...],
        result: Type,
        target: Target,
        style: Style = PLAIN,
        /,
    ) -> Operator: ...


@cache
def operator(
    name: str, operands: tuple[Type | Operand, ...], result: Type, target: Target, style: Style = PLAIN
) -> Operator:
    """The operator for one of `ir.operations`, or for "select" (condition, then, otherwise).

    With Vitis's operators, its result can be used as many cycles later as the core has stages (or
    later, if the circuit needs more to meet the clock), and it
    counts as the core's DSPs. Its LUTs and flip-flops stay the circuit's own.
    """
    known = tuple(each if isinstance(each, Operand) else Operand(each) for each in operands)
    core = find_core(name, known, result, target, style) if target.operators == "vitis" else None
    if core and core.kind and isinstance(known[0].type, FloatType):
        known = tuple(
            Operand(each.type) for each in known
        )  # a core serves any operands, so that all share it
    circuit = Circuit(target, has_dsps=style.implementation != "fabric")
    inputs = [circuit.input(operand.type.width) for operand in known]
    for index, operand in enumerate(known):
        if operand.constant is not None:
            inputs[index] = constant(operand.constant, operand.type.width)
    built = _build(circuit, name, known, inputs, result)
    if core and core.stages > 1:
        least = 0 if style.latency else circuit.fewest_registers(built) + 1
        steps = circuit.pipeline(built, max(core.stages, least), is_held=True)
    else:
        steps = circuit.pipeline(built, style.latency)

    latency = steps[-1].stage
    values = [step.value for step in steps if step.value]
    stored = [storage(step) for step in steps]
    return Operator(
        name,
        known,
        result,
        latency,
        delay_in=max(step.ready_ns for step in steps if step.stage == 0),
        delay_out=steps[-1].ready_ns,
        delay=max(step.ready_ns for step in steps),
        lut=round(sum(value.lut for value in values) + sum(luts for _, luts in stored)),
        ff=sum(flip_flops for flip_flops, _ in stored),
        dsp=core.dsp if core else sum(value.dsp for value in values),
        module=None if len(values) == 1 and not latency else _module_name(name, known, result, style),
        steps=steps,
        style=style,
    )


def _build(
    circuit: Circuit, name: str, operands: tuple[Operand, ...], bits: list[Bits], result: Type
) -> Bits:
    source = operands[0].type
    if name == "select":
        return choose(*bits)
    if name == "bitcast":
        return bits[0]
    if isinstance(source, IntType):
        numbers = [_number(operand, value) for operand, value in zip(operands, bits, strict=True)]
        if name in integers.OPERATIONS and isinstance(result, IntType):
            return integers.build(circuit, name, numbers, source, result)
        if name == "convert" and isinstance(result, FloatType):
            return floats.from_integer(circuit, integers.as_type(numbers[0], source), result)
    elif isinstance(source, FixedType) or isinstance(result, FixedType):
        raise AssertionError("fixed point is lowered before it is scheduled")
    elif name == "convert":
        if isinstance(result, IntType):
            return floats.to_integer(circuit, bits[0], source, result)
        return floats.to_float(circuit, bits[0], source, result)
    elif name in floats.OPERATIONS:
        return floats.OPERATIONS[name](circuit, source, *bits)
    elif name in library.FUNCTIONS:
        return library.build(circuit, name, source, *bits)
    raise InputError(
        f"the open flow has no operator for `{name}` on {source}",
        fix="write it with the arithmetic that docs/open-flow.md lists, or emit C++ for a vendor's tool",
    )


def _number(operand: Operand, bits: Bits) -> Number:
    """The operand's value, in as few bits as are known to hold it."""
    type, narrow = operand.type, operand.narrow
    assert isinstance(type, IntType)
    if operand.constant is not None:
        return literal(type.decode(operand.constant))
    if narrow and narrow.width < type.width:
        return Number(bits[: narrow.width], narrow.signed)
    return Number(bits, type.signed)


def _module_name(name: str, operands: tuple[Operand, ...], result: Type, style: Style) -> str:
    """Differs wherever the text does, for one target."""
    types = dict.fromkeys([*(operand.type for operand in operands), result])
    words = ["hlsfuse", name, *map(str, types)]
    words += [style.implementation] if style.implementation else []
    words += [] if style.latency is None else [f"latency{style.latency}"]
    named = all(isinstance(type, IntType) or type in (F16, BF16, F32, F64) for type in types)
    if not named or any(operand != Operand(operand.type) for operand in operands):
        words.append(hashlib.sha256(repr((operands, result)).encode()).hexdigest()[:8])
    return "_".join(words)
