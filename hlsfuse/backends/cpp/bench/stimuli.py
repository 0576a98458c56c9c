"""How the test bench fills a port: with the user's data, or with random values in the call's style."""

from collections.abc import Mapping

from hlsfuse.backends.cpp.bench.influence import Influence
from hlsfuse.backends.cpp.fixed import template_function
from hlsfuse.backends.cpp.prototype import Port
from hlsfuse.backends.cpp.support import Support
from hlsfuse.backends.cpp.types import is_half
from hlsfuse.backends.names import Names
from hlsfuse.ir.program import Program
from hlsfuse.ir.sizes import trial_sizes
from hlsfuse.ir.stimuli import Between, Samples, Stimulus
from hlsfuse.ir.types import F64, FixedType, FloatType, IntType

_LINE_BYTES = 48
_EXACT_IN_A_HALF = 2048  # the integers up to it


class Stimuli:
    def __init__(self, kernel: Program, given: Mapping[str, Stimulus], support: Support) -> None:
        self._given, self._support, self._sizes = given, support, trial_sizes(kernel)
        influence = Influence(kernel)
        self._limits, self._looping = influence.limits(), influence.looping()
        self.pivoting = influence.pivoting() - given.keys()
        self.tables: dict[str, list[str]] = {}  # by port: its elements in hexadecimal, in lines

    def described_sizes(self) -> list[str]:
        """As text for a C string, the sizes that calls take in turn; nothing if they all take the same."""
        names = Names().assign(self._sizes[0])
        texts = [
            ", ".join(f"{names[name]} = {size}" for name, size in sizes.items()) for sizes in self._sizes
        ]
        return texts if len(texts) > 1 else []

    def fill(self, port: Port, elements: str) -> str:
        """A statement. `elements` is the port as a `Flat`."""
        buffer, type, given = port.buffer, port.buffer.type, self._given.get(port.buffer.name)
        if buffer.name in self._sizes[0]:
            *others, last = values = [sizes[buffer.name] for sizes in self._sizes]
            chosen = "".join(f"call % {len(values)} == {n} ? {value} : " for n, value in enumerate(others))
            return f"expected::{port.name} = {chosen * (len(set(values)) > 1)}{last};"
        if isinstance(given, Samples):
            data = given.data
            self.tables[port.name] = [
                data[at : at + _LINE_BYTES].hex() for at in range(0, len(data), _LINE_BYTES)
            ]
            digits = 2 * len(data) // max(buffer.size, 1)
            return f"load({elements}, given::{port.name}, {digits}, {self._from_bits(port)});"
        if isinstance(type, FloatType):
            narrow = self._support.to_half(type, F64) if is_half(type) else f"same<{port.element}>"
            if given:
                return f"fill_between({elements}, {float(given.low)!r}, {float(given.high)!r}, {narrow});"
            if buffer.name in self.pivoting:
                return f"fill_matrix({elements}, {buffer.shape[-1]}, {self._style(port, given)}, {narrow});"
            return f"fill_floats({elements}, {self._style(port, given)}, {narrow});"
        arguments = f"{elements}, {self._style(port, given)}, {type.width}, {str(type.signed).lower()}"
        if self._is_ap_fixed(port):
            return f"fill_fixed({arguments}, {self._from_bits(port)});"
        return f"fill_integers({arguments});"

    def _style(self, port: Port, given: Between | None) -> str:
        name, type = port.buffer.name, port.buffer.type
        if given:
            return f"between({given.low:#x}LL, {given.high:#x}LL)"
        if name in self._limits:
            whole = type.raw if isinstance(type, FixedType) else type
            highest = whole.highest if isinstance(whole, IntType) else _EXACT_IN_A_HALF
            limit = self._limits[name] << (max(type.fraction, 0) if isinstance(type, FixedType) else 0)
            attempt = "attempt + 1" if name in self._looping else "attempt"
            return f"in_range(style, {attempt}, {max(0, min(limit, highest, 1 << 60))})"
        if isinstance(type, FixedType):
            return f"up_to(style, {min(2 << max(type.fraction, 4), type.raw.highest // 2 + 1, 1 << 60)}LL)"
        return "style"

    def _from_bits(self, port: Port) -> str:
        type = port.buffer.type
        if self._is_ap_fixed(port):
            return f"{template_function(self._support, 'recast')}<{port.element}, ap_uint<{type.width}> >"
        if isinstance(type, FloatType) and not is_half(type):
            return self._support.from_bits(type)
        return f"same<{port.element}>"

    def _is_ap_fixed(self, port: Port) -> bool:
        return isinstance(port.buffer.type, FixedType) and self._support.language.has_ap_int
