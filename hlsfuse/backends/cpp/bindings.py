"""An operation that is bound to a kind of hardware, as a small function that holds the pragma."""

from hlsfuse.backends.cpp.expressions import Expressions
from hlsfuse.backends.cpp.pragmas import Dialect
from hlsfuse.backends.cpp.support import Support
from hlsfuse.backends.cpp.syntax import Code
from hlsfuse.backends.cpp.wrapping import Wrapper
from hlsfuse.errors import Position, Refusal
from hlsfuse.ir.program import Binding, Op
from hlsfuse.ir.types import F32, F64, FloatType

# For each operation and choice: Vitis's `impl`, and Vivado HLS's core. A float's core starts with F or D.
_INTEGER = {
    "add": {"fabric": ("fabric", "AddSub"), "dsp": ("dsp", "AddSub_DSP")},
    "sub": {"fabric": ("fabric", "AddSub"), "dsp": ("dsp", "AddSub_DSP")},
    "mul": {"fabric": ("fabric", "Mul_LUT"), "dsp": ("dsp", "DSP48")},
}
_FLOAT = {
    "add": {"fabric": ("fabric", "AddSub_nodsp"), "dsp": ("fulldsp", "AddSub_fulldsp")},
    "sub": {"fabric": ("fabric", "AddSub_nodsp"), "dsp": ("fulldsp", "AddSub_fulldsp")},
    "mul": {"fabric": ("fabric", "Mul_nodsp"), "dsp": ("maxdsp", "Mul_maxdsp")},
    "div": {"fabric": ("fabric", "Div")},
    "sqrt": {"fabric": ("fabric", "Sqrt")},
    "exp": {"fabric": ("fabric", "Exp_nodsp"), "dsp": ("fulldsp", "Exp_fulldsp")},
    "log": {"fabric": ("fabric", "Log_nodsp"), "dsp": ("fulldsp", "Log_fulldsp")},
}
_LETTERS = {F32: "f", F64: "d"}


class BoundOperations:
    def __init__(self, support: Support, dialect: Dialect) -> None:
        self._support, self._dialect = support, dialect
        self.refusals: list[Refusal] = []

    def call(self, op: Op, binding: Binding, expressions: Expressions) -> Code:
        """A binding that the tools lack stops only their synthesis, as every flow simulates this code."""
        try:
            pragmas = [self._pragma(op, binding, expressions.position)]
        except Refusal as refusal:
            self.refusals.append(refusal)
            pragmas = ["#ifdef __SYNTHESIS__", f'#error "{refusal.cause}"', "#endif"]
        wrapper = Wrapper(op, expressions, self._support)
        wrapper.lines += ["#pragma HLS inline", f"{self._support.spell(op.type)} result;", *pragmas]
        wrapper.lines += [f"result = {wrapper.expressions.stored(wrapper.op)};", "return result;"]
        return wrapper.call(binding.implementation, binding.latency)

    def _pragma(self, op: Op, binding: Binding, position: Position) -> str:
        letter = _LETTERS.get(op.type) if isinstance(op.type, FloatType) else ""
        table = _FLOAT if letter else _INTEGER if letter == "" else {}
        choices = table.get(op.name, {})
        if not choices or (binding.implementation and binding.implementation not in choices):
            place = f" to {binding.implementation}" if choices else ""
            known = f"bind only {', '.join(_INTEGER)} or, of f32 and f64, {', '.join(_FLOAT)}"
            fix = f"use {' or '.join(choices)}" if choices else known
            raise Refusal(f"AMD's tools can't bind {op.name} of {op.type}{place}", position, fix)
        implementation, core = choices.get(binding.implementation or "", ("", ""))
        latency = f" latency={binding.latency}" * (binding.latency is not None)
        if self._dialect == "vivado":
            choice = f" core={str(letter).upper()}{core}" * bool(core)
            return f"#pragma HLS resource variable=result{choice}{latency}"
        choice = f" impl={implementation}" * bool(implementation)
        return f"#pragma HLS bind_op variable=result op={letter}{op.name}{choice}{latency}"
