"""Integer operations that give the IR's bits and have no undefined behaviour in C.

Each expression carries the range of its value. An operator is written plainly when that range fits
the type that C computes it in. Otherwise it is computed in a wider or an unsigned type.
"""

import operator
from dataclasses import replace
from itertools import product

from hlsfuse.backends.cpp.support import Support
from hlsfuse.backends.cpp.syntax import PRIMARY, UNARY, Code, binary, call, conditional, holds, span, unary
from hlsfuse.backends.cpp.types import is_standard, unsigned
from hlsfuse.ir.intervals import Interval
from hlsfuse.ir.types import BOOL, I32, I64, IntType

_U32, _U64 = unsigned(I32), unsigned(I64)
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_ORDERS = {
    "==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le,
    ">": operator.gt, ">=": operator.ge,
}  # fmt: skip


class Integers:
    def __init__(self, support: Support) -> None:
        self._support, self._language = support, support.language

    # Values and conversions.

    def literal(self, value: int) -> Code:
        range = value, value
        if value in (I32.lowest, I64.lowest):  # its magnitude has another type
            type = I32 if value == I32.lowest else I64
            return Code(f"INT{type.width}_MIN", PRIMARY, type, range, "literal")
        for type, suffix in ((I32, ""), (I64, "LL"), (_U64, "ULL")):
            if holds(type, range):
                is_mask = value >= 255 and not value & value + 1
                text = f"{value:#x}" if is_mask else str(value)
                return Code(text + suffix, UNARY if value < 0 else PRIMARY, type, range, "literal")
        width = value.bit_length() if value > 0 else (~value).bit_length() + 1
        type = self._language.carrier(IntType(width, signed=value < 0))
        high = self.cast(self.literal(type.encode(value) >> 64), unsigned(type))
        both = binary(binary(high, "<<", Code("64")), "|", Code(f"{value & _U64.highest:#x}ULL"))
        if value > 0 and not high.is_ap:
            return both.valued(type, range)
        return self.cast(both.valued(type, range), type)

    def variable(self, text: str, type: IntType, precedence: int = PRIMARY) -> Code:
        """An expression of the C type that holds `type`."""
        if self._language.is_ap(type):
            return Code(text, precedence, type, span(type), "ap")
        code = Code(text, precedence, _promoted(self._language.carrier(type)), span(type))
        return code.as_bool() if type == BOOL else code

    def cast(self, code: Code, type: IntType) -> Code:
        """C's conversion to a carrier or an ap type."""
        name, range = self._support.spell(type), code.range if code.fits(type) else span(type)
        if self._language.is_ap(type):
            return Code(f"{name}({code})", PRIMARY, type, range, "ap")
        if code.parts and code.parts[1] == "*" and code.type.signed and type == unsigned(code.type):
            return binary(self.cast(code.parts[0], type), "*", code.parts[2]).valued(type, range)
        return Code(f"({name}){code.within(UNARY)}", UNARY, _promoted(type), range)

    def exact(self, code: Code, type: IntType) -> Code:
        """An expression whose value is the IR's own."""
        if type == BOOL:
            return self.truth(code)
        if code.fits(type):
            return code
        if code.range[0] == code.range[1]:
            return self.literal(type.decode(type.encode(code.range[0])))
        if type.width == 1:
            return self.negate(self.truth(code), I32)
        if is_standard(type) or self._language.is_ap(type) or self._language.carrier(type) == type:
            return self.cast(code, type)
        if type.signed:
            return self._call("wrap", type, span(type), code)
        return self.ring(code, "&", self.literal(type.highest), type)

    def truth(self, code: Code) -> Code:
        """The lowest bit."""
        if code.kind == "bool":
            return code
        if code.range[0] == code.range[1]:
            return self.boolean(bool(code.range[0] & 1))
        low = code if code.fits(IntType(2)) and code.range[0] >= -1 else binary(code, "&", Code("1"))
        return binary(low, "!=", Code("0")).as_bool()

    def opposite(self, truth: Code) -> Code:
        low, high = truth.range
        return self.boolean(not low) if low == high else unary("!", truth).as_bool()

    def boolean(self, value: bool) -> Code:
        return Code(str(value).lower(), range=(int(value), int(value)), kind="bool")

    def stored(self, code: Code, type: IntType) -> Code:
        """The value as an assignment or a parameter takes it, either of which narrows by itself."""
        narrows = type != BOOL and (self._language.is_ap(type) or self._language.carrier(type) == type)
        return code if narrows and code.range[0] != code.range[1] else self.exact(code, type)

    def native(self, code: Code) -> Code:
        """An ap value as a built-in integer: its low 64 bits, if it needs more."""
        if not code.is_ap:
            return code
        type = next((type for type in (I32, I64) if code.fits(type)), _U64)
        method = {I32: "to_int", I64: "to_int64", _U64: "to_uint64"}[type]
        range = code.range if code.fits(type) else span(type)
        return Code(f"{code.within(PRIMARY)}.{method}()", PRIMARY, type, range)

    def convert(self, code: Code, source: IntType, target: IntType) -> Code:
        if target.width > source.width:
            code = self.exact(code, source)
        return code if self._language.is_ap(target) else self.native(code)

    # Operations whose low bits depend only on their operands' low bits.

    def ring(self, left: Code, symbol: str, right: Code, type: IntType, keep_left: bool = False) -> Code:
        """`+ - * & | ^`. With `keep_left`, a cast goes on the right, so that `+=` can be written."""
        if symbol == "+" and right.kind == "literal" and I32.lowest < right.range[0] < 0:
            symbol, right = "-", self.literal(-right.range[0])
        if symbol not in _ARITHMETIC:
            left, right = _in_hexadecimal(left), _in_hexadecimal(right)
        range = _range(left.range, symbol, right.range)
        if left.is_ap or right.is_ap:
            return self._grow(left, symbol, right, type)
        common = _common(left, right)
        if not holds(common, range) and (common.signed or common.width < type.width):
            wanted = self._roomy(common, range, type)
            on_right = keep_left or left.kind == "literal" or left.precedence < UNARY <= right.precedence
            if wanted == _U32 and right.kind == "literal" and right.text[0].isdigit():
                right = replace(right, text=f"{right}u", type=_U32)
            elif wanted == _U32 and left.kind == "literal" and left.text[0].isdigit():
                left = replace(left, text=f"{left}u", type=_U32)
            elif on_right and (keep_left or right.kind != "literal"):
                right = self.cast(right, wanted)
            else:
                left = self.cast(left, wanted)
            if left.is_ap or right.is_ap:
                return self._grow(left, symbol, right, type)
            common = wanted
        # In a wider chain, the order would decide whether a 32-bit operand is extended by its sign.
        code = binary(left, symbol, right, is_associative=symbol not in _ARITHMETIC and common.width == 32)
        return code.valued(common, range if holds(common, range) else span(common))

    def negate(self, code: Code, type: IntType) -> Code:
        return self._unary("-", code, (-code.range[1], -code.range[0]), type)

    def invert(self, code: Code, type: IntType) -> Code:
        if code.kind == "bool":  # GCC takes `~` on a truth value for a mistake
            return self.ring(self.literal(-1), "-", code, type)
        return self._unary("~", code, (~code.range[1], ~code.range[0]), type)

    def shift_left(self, code: Code, amount: Code, type: IntType) -> Code:
        count = self._count(amount, type)
        if count.range[0] >= type.width:
            return self.literal(0)
        if count.range[1] >= type.width:
            carrier = unsigned(self._language.carrier(type))
            return self._call("shl", carrier, span(carrier), self.stored(code, carrier), count)
        if type.width <= 64:
            code = self.native(code)
        range = code.range[0] << count.range[code.range[0] < 0], code.range[1] << count.range[1]
        if code.is_ap or range[0] < 0 or not holds(code.type, range) or count.range[1] >= code.type.width:
            wanted = unsigned(_promoted(self._language.carrier(type)))
            code = code if code.type == wanted and code.kind != "grown" else self.cast(code, wanted)
        range = range if holds(code.type, range) else span(code.type)
        return self._shifted(code, "<<", count, range)

    def select(self, condition: Code, then: Code, otherwise: Code, type: IntType) -> Code:
        arms = [self.exact(arm, type) if arm.range[0] == arm.range[1] else arm for arm in (then, otherwise)]
        if any(arm.is_ap for arm in arms):
            arms = [arm if arm.kind == "ap" and arm.type == type else self.cast(arm, type) for arm in arms]
        elif not all(arm.fits(_common(*arms)) for arm in arms):
            arms = list(self._pair(then, otherwise, type))
        range = min(arm.range[0] for arm in arms), max(arm.range[1] for arm in arms)
        code = conditional(condition, *arms)
        if arms[0].is_ap:
            return replace(code, type=type, range=range, kind="ap")
        return code.valued(_common(*arms), range)

    # Operations that need their operands' whole values.

    def compare(self, left: Code, symbol: str, right: Code, type: IntType) -> Code:
        left, right = self.exact(left, type), self.exact(right, type)
        if left.text == right.text:  # GCC warns of these, and of a bool that is compared in vain
            return self.boolean(_ORDERS[symbol](0, 0))
        if "bool" in (left.kind, right.kind):
            low, high = _range(left.range, "-", right.range)
            outcomes = {_ORDERS[symbol](difference, 0) for difference in (low, high, min(max(0, low), high))}
            if len(outcomes) == 1:
                return self.boolean(outcomes.pop())
        if not (left.is_ap or right.is_ap):
            left, right = self._pair(left, right, type)
        elif min(left.range[0], right.range[0]) < 0:  # like C, ap compares mixed signs as unsigned
            left, right = (
                c if c.type.signed and c.kind != "grown" else self.cast(c, type) for c in (left, right)
            )
        return binary(left, symbol, right).as_bool()

    def divide(self, name: str, left: Code, right: Code, type: IntType) -> Code:
        left, right = self._pair(left, right, type)
        carrier, common = self._language.carrier(type), _common(left, right)
        (low, high), (least, most) = left.range, right.range
        if least <= 0 <= most or (least <= -1 <= most and low == common.lowest) or left.is_ap:
            return self._call(name, carrier, span(carrier), left, right)
        if name == "rem":
            bound = max(-least, most) - 1
            return binary(left, "%", right).valued(
                common, (max(-bound, min(low, 0)), min(bound, max(high, 0)))
            )
        ends = [abs(a) // abs(b) * (-1 if a * b < 0 else 1) for a, b in product(left.range, right.range)]
        return binary(left, "/", right).valued(common, (min(ends), max(ends)))

    def floored(self, name: str, dividend: Code, divisor: int) -> Code:
        """`floordiv` or `mod` of an index."""
        (low, high), by = dividend.range, self.literal(divisor)
        range = (low // divisor, high // divisor) if name == "floordiv" else (0, divisor - 1)
        type = _common(dividend, by)
        if low >= 0:
            return binary(dividend, "/" if name == "floordiv" else "%", by).valued(type, range)
        if divisor & divisor - 1 == 0 and type == dividend.type:
            shift, mask = self.literal(divisor.bit_length() - 1), self.literal(divisor - 1)
            code = binary(dividend, ">>", shift) if name == "floordiv" else binary(dividend, "&", mask)
            return code.valued(type, range)
        return self._call("floor_div" if name == "floordiv" else "floor_mod", type, range, dividend, by)

    def extremum(self, name: str, left: Code, right: Code, type: IntType) -> Code:
        left, right = self.exact(left, type), self.exact(right, type)
        low, high = map(min if name == "min" else max, left.range, right.range)
        return self._call(name, self._language.carrier(type), (low, high), left, right)

    def absolute(self, code: Code, type: IntType) -> Code:
        code = self.exact(code, type)
        if code.range[0] >= 0:
            return code
        carrier = self._language.carrier(type)
        text = call(self._support.integer("abs", carrier), code).text
        return replace(self.variable(text, unsigned(carrier)), range=(0, max(map(abs, code.range))))

    def shift_right(self, code: Code, amount: Code, type: IntType) -> Code:
        code, count, carrier = self.exact(code, type), self._count(amount, type), self._language.carrier(type)
        ends = [end >> min(by, type.width) for end, by in product(code.range, count.range)]
        range = min(ends), max(ends)
        if count.range[1] >= type.width:
            return self._call("shr", carrier, range, code, count)
        if count.range[1] >= code.type.width or code.kind == "grown":
            code = self.cast(code, carrier)
        return self._shifted(code, ">>", count, range)

    def count(self, name: str, code: Code, type: IntType) -> Code:
        code = self.stored(code, unsigned(self._language.carrier(type)))
        return call(self._support.integer(name, unsigned(type)), code).valued(I32, (0, type.width))

    def _call(self, name: str, type: IntType, range: Interval, *arguments: Code) -> Code:
        text = call(self._support.integer(name, type), *arguments).text
        return replace(self.variable(text, self._language.carrier(type)), range=range)

    def _count(self, amount: Code, type: IntType) -> Code:
        count = self.exact(amount, unsigned(type))
        return self.native(count) if count.fits(_U64) else count

    def _shifted(self, code: Code, symbol: str, count: Code, range: Interval) -> Code:
        shifted = binary(code, symbol, count).valued(code.type, range)
        return replace(shifted, kind="grown") if code.is_ap else shifted  # an ap shift keeps its width

    def _pair(self, left: Code, right: Code, type: IntType) -> tuple[Code, Code]:
        """Exact operands whose common type holds both, with no mix of signs that GCC warns of."""
        pair = [self.exact(code, type) for code in (left, right)]
        carrier = self._language.carrier(type)
        if self._language.is_ap(carrier):
            pair = [c if c.kind == "ap" and c.type == carrier else self.cast(c, carrier) for c in pair]
            return pair[0], pair[1]
        pair = [self.native(code) for code in pair]
        if not _common(*pair).signed and any(
            code.type.signed and (code.kind != "literal" or code.range[0] < 0) for code in pair
        ):
            pair = [c if c.type == _promoted(carrier) else self.cast(c, carrier) for c in pair]
        return pair[0], pair[1]

    def _roomy(self, common: IntType, range: Interval, type: IntType) -> IntType:
        """A type in which a value of this range is held, or wraps no sooner than `type` does."""
        carrier = self._language.carrier(type)
        if carrier.width > common.width and holds(carrier, range):
            return carrier
        return unsigned(carrier if carrier.width > common.width else common)

    def _unary(self, symbol: str, code: Code, range: Interval, type: IntType) -> Code:
        if code.is_ap or (type.width > 64 and self._language.is_ap(type)):
            return self._grow(self.literal(0 if symbol == "-" else -1), "-", self.cast(code, type), type)
        if not holds(code.type, range) and (code.type.signed or code.type.width < type.width):
            code = self.cast(code, self._roomy(code.type, range, type))
        return unary(symbol, code).valued(code.type, range if holds(code.type, range) else span(code.type))

    def _grow(self, left: Code, symbol: str, right: Code, type: IntType) -> Code:
        """ap operators widen, and so never overflow. An operand that has grown far is narrowed first."""
        left, right = (
            self.cast(code, type) if code.type.width > max(64, type.width + 8) else code
            for code in (left, right)
        )
        widths = left.type.width, right.type.width
        grown = IntType(sum(widths) if symbol == "*" else max(widths) + 2)
        code = binary(left, symbol, right).valued(grown, _range(left.range, symbol, right.range))
        return replace(code, kind="grown")


def _in_hexadecimal(code: Code) -> Code:
    is_mask = code.kind == "literal" and code.text.isdigit() and code.range[0] > 255
    return replace(code, text=f"{code.range[0]:#x}") if is_mask else code


def _promoted(type: IntType) -> IntType:
    return I32 if type.width < 32 else type


def _common(left: Code, right: Code) -> IntType:
    """C's usual arithmetic conversions."""
    return max(left.type, right.type, key=lambda type: (type.width, not type.signed))


def _range(left: Interval, symbol: str, right: Interval) -> Interval:
    if symbol in _ARITHMETIC:
        ends = [_ARITHMETIC[symbol](a, b) for a, b in product(left, right)]
        return min(ends), max(ends)
    if symbol == "&" and (masks := [high for low, high in (left, right) if low >= 0]):
        return 0, min(masks)
    bits = max((end if end >= 0 else ~end).bit_length() for end in left + right)
    return -(1 << bits) if min(left + right) < 0 else 0, (1 << bits) - 1
