"""Taking a float of any format apart, and rounding an exact result back into one."""

from dataclasses import dataclass

from hlsfuse.hardware.operators import blocks
from hlsfuse.hardware.operators.blocks import ZERO
from hlsfuse.hardware.operators.circuit import Circuit
from hlsfuse.hardware.operators.logic import Bits, choose, constant, join
from hlsfuse.ir.types import FloatType


@dataclass(frozen=True, slots=True)
class Fields:
    """A finite value is `significand`, with one bit before the point, times 2 ** (exponent - bias)."""

    bits: Bits
    sign: Bits
    magnitude: Bits
    field: Bits  # the exponent as it is stored
    exponent: Bits  # the same, but 1 for a subnormal
    significand: Bits
    normal: Bits  # the hidden bit
    zero: Bits
    special: Bits  # an infinity or a NaN
    nan: Bits


def unpack(circuit: Circuit, name: str, bits: Bits, type: FloatType) -> Fields:
    field, fraction = bits[type.fraction : -1], bits[: type.fraction]
    normal = circuit.let(f"{name}_normal", field.any())
    special = circuit.let(f"{name}_special", field.all())
    has_fraction = circuit.let(f"{name}_has_fraction", fraction.any())
    return Fields(
        bits,
        sign=bits[-1],
        magnitude=bits[:-1],
        field=field,
        exponent=join(field[1:], circuit.let(f"{name}_odd", field[0] | ~normal)),
        significand=join(normal, fraction),
        normal=normal,
        zero=circuit.let(f"{name}_zero", ~normal & ~has_fraction),
        special=special,
        nan=circuit.let(f"{name}_nan", special & has_fraction),
    )


@dataclass(frozen=True, slots=True)
class Outcome:
    """What is known of a result apart from its digits. `special` wins over `zero`, and `nan` implies it."""

    sign: Bits
    zero: Bits = ZERO
    special: Bits = ZERO
    nan: Bits = ZERO


def exponent_width(type: FloatType) -> int:
    """Holds, with a sign, the exponent of any product or quotient."""
    return max(type.exponent, (3 * type.fraction + 9).bit_length()) + 2


def round_and_pack(
    circuit: Circuit, type: FloatType, outcome: Outcome, field: Bits, digits: Bits, sticky: Bits
) -> Bits:
    """Rounds to nearest even. `digits` are the fraction and one more bit; `sticky` is any bit beyond."""
    special = circuit.let("special", outcome.special)
    finite = circuit.let("ordinary", ~special & ~outcome.zero)
    nan = circuit.let("nan", outcome.nan)
    up = circuit.let("round_up", digits[0] & (digits[1] | sticky) & finite)
    # Special values go in before the adder, whose LUTs have room for that.
    unrounded = join(
        field & finite.repeat(type.exponent) | special.repeat(type.exponent),
        digits[-1] & finite | nan,
        digits[1:-1] & finite.repeat(type.fraction - 1),
    )
    # A carry out of the fraction raises the exponent, and from the largest one gives infinity.
    return join(outcome.sign, blocks.add(circuit, "rounded", unrounded, up.resize(unrounded.width)))


def fit_and_round(
    circuit: Circuit,
    type: FloatType,
    outcome: Outcome,
    value: Bits,
    headroom: Bits,
    zeros: Bits,
    most_zeros: int,
    sticky: Bits = ZERO,
    exact_zeros: bool = True,
) -> Bits:
    """Rounds a value that may be too large, too small or not normalised, with a single shifter.

    `headroom` is signed: the biased exponent of the value's top bit, less one. The value has `zeros`
    leading zeros, at most `most_zeros`; without `exact_zeros` it may have one more.
    """
    size, window = headroom.width, type.fraction + 2 + (not exact_zeros)
    zeros = zeros.resize(size)
    lowered = circuit.let("lowered", headroom - zeros)
    tiny = lowered[-1]
    reach = max(most_zeros, value.width - window)
    padded = join(value, constant(0, reach + window - value.width))
    left_by = choose(tiny, headroom, zeros) if zeros.constant != 0 else headroom & tiny.repeat(size)
    amount = circuit.let("amount", constant(reach, size) - left_by)
    aligned, lost = blocks.shift_right_sticky(circuit, "aligned", padded, amount)
    top, digits = aligned[window - 1], aligned[: window - 1]
    sticky = sticky | lost

    base = circuit.let("base", lowered[: type.exponent] & (~tiny).repeat(type.exponent))
    raised = circuit.let("raised", base + 1)
    beyond = circuit.let("beyond", ~tiny & ~lowered[:-1].below((1 << type.exponent) - 1))
    overflow = circuit.let("overflow", (beyond | top & raised.all()) & ~outcome.zero)
    if not exact_zeros:
        stays = circuit.let("stays", top | base.equals(0))
        sticky = sticky | stays & digits[0]
        digits = circuit.let("digits", choose(stays, digits[1:], digits[:-1]))
    field = circuit.let("field", choose(top, raised, base))
    outcome = Outcome(outcome.sign, outcome.zero, outcome.special | overflow, outcome.nan)
    return round_and_pack(circuit, type, outcome, field, digits, circuit.let("sticky", sticky))
