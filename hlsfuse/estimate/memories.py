"""The cells that Vitis reports for arrays, FIFOs and interfaces."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from hlsfuse.hardware.memories import SHIFT_REGISTER_WORDS, URAM_WIDTH, URAM_WORDS, Bank
from hlsfuse.hardware.parts import Part
from hlsfuse.ir.program import Program

Kind = Literal["block RAM", "LUT RAM", "UltraRAM", "FIFO"]

_MOST_LUT_RAM_BITS = {"xc7": 1024, "xcu": 1024, "xcup": 4096}
_BLOCK_WIDTHS = {512: 36, 1024: 18, 2048: 9, 4096: 4, 8192: 2, 16384: 1}  # for each depth
_BLOCK_BITS = 16384


@dataclass(frozen=True, slots=True)
class Cells:
    lut: float = 0
    ff: float = 0
    dsp: int = 0
    bram_18k: int = 0
    uram: int = 0

    def __add__(self, other: "Cells") -> "Cells":
        return Cells(*(getattr(self, cell) + getattr(other, cell) for cell in self.__slots__))


def ram_cells(bank: Bank, part: Part, ports: int, readers: int) -> tuple[Kind, Cells]:
    """`ports` is the most accesses in one cycle, and `readers` the most reads."""
    buffer, width = bank.buffer, bank.buffer.type.width
    words = bank.words * (buffer.channel.depth if buffer.channel else 1)
    copies = max(ports - 1, 1)
    storage = buffer.storage
    if not storage and words * width <= _MOST_LUT_RAM_BITS[part.family]:
        storage = "lutram"
    elif not storage and part.uram and not buffer.contents and _fills_uram(words, width):
        storage = "uram"
    if storage == "lutram":
        lut = width * math.ceil(words / 64) + 1 if part.family == "xcup" else math.ceil(words * width / 64)
        return "LUT RAM", Cells(lut * copies, width * max(readers, 1))
    if storage == "uram":
        return "UltraRAM", Cells(uram=math.ceil(words / URAM_WORDS) * math.ceil(width / URAM_WIDTH) * copies)
    return "block RAM", Cells(bram_18k=blocks(words, width, part, is_dual=readers > 1) * copies)


def _fills_uram(words: int, width: int) -> bool:
    return words <= URAM_WORDS and words * width > 4 * _BLOCK_BITS


def blocks(words: int, width: int, part: Part, is_dual: bool = False) -> int:
    """The depth is rounded up to a power of two, but for a deep array on UltraScale+, which is packed."""
    if words > _BLOCK_BITS // 2 and part.family == "xcup":
        return max(round(words * width / _BLOCK_BITS), 1)
    depth = max(1 << (words - 1).bit_length(), 1024 if is_dual else 512)
    return math.ceil(width / _BLOCK_WIDTHS.get(depth, 1)) * math.ceil(depth / _BLOCK_BITS)


def fifo_cells(depth: int, width: int, part: Part) -> tuple[Cells, int]:
    """As Vitis 2023.2 reports them, with one block RAM at any depth; and the blocks that it needs."""
    if depth <= SHIFT_REGISTER_WORDS:
        return Cells(36 + width, 8 + 2 * width * (depth <= 2)), 0
    if depth * width <= _MOST_LUT_RAM_BITS[part.family]:
        return Cells(46 + width * math.ceil(depth / 64), 57 + 2 * width), 0
    return Cells(78, 63 + width, bram_18k=blocks(512, width, part)), blocks(depth, width, part)


def interface_cells(program: Program) -> Iterator[Cells]:
    """Adapters: one for each `m_axi` bundle, one block of registers, and a slice for each AXI stream."""
    bundles: dict[str, int] = {}
    registers = 0
    for port in program.ports:
        match port.interface and port.interface.mode:
            case "m_axi":
                assert port.interface
                bundle = port.interface.bundle or "gmem"
                bundles[bundle] = max(bundles.get(bundle, 32), port.type.width)
                registers += 64 * (port.interface.offset in (None, "slave"))
            case "s_axilite":
                registers += port.type.width
                yield Cells(bram_18k=2 * math.ceil(port.bits / 32 / 1024) * bool(port.shape))
            case "axis":
                yield Cells(10 + port.type.width, 4 + 2 * port.type.width)
    for width in bundles.values():
        yield Cells(560 + 3 * width, 540 + 4 * width, bram_18k=2 * math.ceil(width / 36))
    if registers:
        yield Cells(40 + 2 * registers, 36 + 1.15 * registers)
