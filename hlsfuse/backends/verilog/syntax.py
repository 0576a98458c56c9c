"""Small pieces of Verilog text. Every net is unsigned, and every operand is brought to its width by hand."""

from collections.abc import Sequence
from dataclasses import dataclass

from hlsfuse.ir.types import IntType, Type


@dataclass(frozen=True, slots=True)
class Net:
    name: str
    width: int

    def bits(self, count: int, lowest: int = 0) -> str:
        if count == self.width:
            return self.name
        return f"{self.name}[{f'{lowest + count - 1}:' * (count > 1)}{lowest}]"

    def resized(self, held: Type, width: int) -> str:
        """The value of type `held` in the net's low bits, in `width` bits."""
        spare = width - held.width
        if spare <= 0:
            return self.bits(width)
        sign = self.bits(1, held.width - 1)
        is_signed = isinstance(held, IntType) and held.signed
        fill = literal(0, spare) if not is_signed else sign if spare == 1 else f"{{{spare}{{{sign}}}}}"
        return f"{{{fill}, {self.bits(held.width)}}}"

    def declared(self, kind: str) -> str:
        return f"{kind} [{self.width - 1}:0] {self.name}" if self.width > 1 else f"{kind} {self.name}"


def literal(value: int, width: int) -> str:
    bits = value % (1 << width)
    return f"{width}'d{bits}" if bits < 100_000 else f"{width}'h{bits:x}"


def any_of(truths: Sequence[str]) -> str:
    return _lines("|", truths) or "1'b0"


def multiplexer(choices: Sequence[tuple[str, str]], width: int) -> str:
    """Of (select, value) pairs, at most one of which is selected."""
    grouped: dict[str, list[str]] = {}
    for select, value in choices:
        grouped.setdefault(value, []).append(select)
    arms = [
        (s[0] if len(s) == 1 and " " not in s[0] else f"({' | '.join(s)})", v) for v, s in grouped.items()
    ]
    match arms:
        case []:
            return literal(0, width)
        case [(_, only)]:
            return only
        case [(select, first), (_, second)]:
            return f"{select} ? {first} : {second}"
    return _lines("|", [f"{{{width}{{{select}}}}} & {value}" for select, value in arms])


def _lines(symbol: str, terms: Sequence[str]) -> str:
    is_short = sum(map(len, terms)) < 60
    return (f" {symbol} " if is_short else f"\n  {symbol} ").join(terms)


def clocked(statements: Sequence[str]) -> list[str]:
    if len(statements) == 1:
        return [f"always @(posedge ap_clk) {statements[0]}"]
    return (
        ["always @(posedge ap_clk) begin", *(f"  {line}" for line in statements), "end"] if statements else []
    )


def instance(module: str, name: str, connections: dict[str, str]) -> str:
    ports = [f".{port}({net})" for port, net in connections.items()]
    if sum(map(len, ports)) + len(module + name) < 90:
        return f"{module} {name} ({', '.join(ports)});"
    return f"{module} {name} (\n  " + ",\n  ".join(ports) + "\n);"
