"""How buffers become banks of registers, LUT RAM or block RAM, and what those cost."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from typing import Literal

from hlsfuse.hardware.widths import Bounds, narrowest
from hlsfuse.ir.program import Buffer, Role
from hlsfuse.ir.types import IntType, Type

Kind = Literal["block RAM", "LUT RAM", "UltraRAM", "shift register", "registers"]
PORTS = 2  # of every RAM
SHIFT_REGISTER_WORDS = 32  # in one LUT
URAM_WORDS, URAM_WIDTH = 4096, 72

_LUT_RAM_WORDS = 64
_LUT_RAM_BITS = 1024


@dataclass(frozen=True)
class Axis:
    """How one dimension is dealt out to banks: each index to its own, in turn, or in blocks."""

    extent: int
    kind: Literal["complete", "cyclic", "block"] = "cyclic"
    factor: int = 1

    @cached_property
    def period(self) -> int:
        """An index's quotient and remainder by this are its bank and word; if cyclic, its word and bank."""
        return {"complete": 1, "cyclic": self.factor, "block": -(-self.extent // self.factor)}[self.kind]

    @cached_property
    def banks(self) -> int:
        return min(self.factor, self.extent) if self.kind == "cyclic" else -(-self.extent // self.period)

    def indices(self, bank: int) -> range:
        whole, period = range(self.extent), self.period
        return whole[bank::period] if self.kind == "cyclic" else whole[bank * period : (bank + 1) * period]


@dataclass(frozen=True, eq=False)
class Bank:
    """The part of a buffer that has the number `place` along each of its axes."""

    buffer: Buffer
    bounds: Bounds
    axes: tuple[Axis, ...] = ()
    place: tuple[int, ...] = ()
    copied: Bank | None = None  # the bank of which this register keeps a word
    overlapping: frozenset[str] = frozenset()  # its argument with all that it may overlap, if there are any

    @property
    def name(self) -> str:
        numbers = (str(at) for axis, at in zip(self.axes, self.place, strict=True) if axis.banks > 1)
        return "_".join((self.buffer.name, *numbers))

    @cached_property
    def indices(self) -> list[range]:
        """Of its elements, in each of the buffer's dimensions."""
        return list(map(Axis.indices, self.axes, self.place))

    @cached_property
    def shape(self) -> tuple[int, ...]:
        pairs = zip(self.axes, self.indices, strict=True)
        return tuple(len(indices) for axis, indices in pairs if axis.kind != "complete")

    @cached_property
    def type(self) -> Type:
        """Of a word. A local buffer keeps only the bits that its values need."""
        return narrowest(self.bounds) if self.bounds and not self.buffer.role.is_port else self.buffer.type

    @property
    def words(self) -> int:
        return math.prod(self.shape)

    @property
    def address_width(self) -> int:
        return max((self.words - 1).bit_length(), 1)

    @cached_property
    def is_stream(self) -> bool:
        return is_stream(self.buffer)

    @cached_property
    def ports(self) -> tuple[int, ...]:
        return tuple(range(port_count(self.buffer)))

    @cached_property
    def is_register(self) -> bool:
        return not (self.shape or self.is_stream)

    @cached_property
    def contents(self) -> list[int]:
        """The first words of a constant or of state: numbers for an integer type, bits for any other."""
        buffer = self.buffer
        zeros = (0,) * (buffer.size - len(buffer.contents))
        words = _words(buffer.contents + zeros, buffer.shape, self.indices)
        return list(map(buffer.type.decode, words)) if isinstance(buffer.type, IntType) else words

    @cached_property
    def varying_bits(self) -> int:
        """A mask of the bits that differ between a constant's words."""
        return _varying_bits(self.buffer.contents, self.buffer.shape, tuple(self.indices))


def is_stream(buffer: Buffer) -> bool:
    """Whether it has an order in place of addresses: a streamed port, or a FIFO between tasks."""
    return buffer.is_stream or buffer.is_fifo


def port_count(buffer: Buffer) -> int:
    """The accesses that one bank serves in a cycle. AXI4-Lite keeps one port of its RAM for the bus."""
    is_lite = buffer.interface is not None and buffer.interface.mode == "s_axilite"
    return 1 if is_lite or is_stream(buffer) else PORTS


def _words(contents: tuple[int, ...], shape: tuple[int, ...], indices: Sequence[range]) -> list[int]:
    offsets = ([index * step for index in kept] for kept, step in zip(indices, strides(shape), strict=True))
    return [contents[sum(at)] for at in itertools.product(*offsets)]


@lru_cache(maxsize=1024)  # each candidate fusion prices a model's weights again
def _varying_bits(contents: tuple[int, ...], shape: tuple[int, ...], indices: tuple[range, ...]) -> int:
    first, *others = _words(contents, shape, indices)
    return reduce(int.__or__, (word ^ first for word in others), 0)


def strides(shape: tuple[int, ...]) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


@dataclass(frozen=True, slots=True)
class Ram:
    """A bank that has addresses, with the numbers of the ports that read it and that write it."""

    bank: Bank
    reading: tuple[int, ...]
    writing: tuple[int, ...]

    @property
    def ports(self) -> list[int]:
        return sorted({*self.reading, *self.writing})

    @property
    def kind(self) -> Kind:
        if self.bank.buffer.storage == "uram":
            return "UltraRAM"
        small = self.bank.words <= _LUT_RAM_WORDS or self.bank.words * self.bank.type.width <= _LUT_RAM_BITS
        wanted = self.bank.buffer.storage == "lutram" if self.bank.buffer.storage else small
        return "LUT RAM" if wanted and len(self.writing) < 2 else "block RAM"  # LUTs have one write port

    @property
    def width(self) -> int:
        """Synthesis leaves out the bits that are the same in every word of a table."""
        if self.bank.buffer.role is not Role.CONSTANT:
            return self.bank.type.width
        return (self.bank.varying_bits % (1 << self.bank.type.width)).bit_count()

    @property
    def lut(self) -> int:
        if self.kind != "LUT RAM":
            return 0
        copies = len(self.ports) if len(self.reading) > 1 else 4 / 3 if len(self.ports) > 1 else 1
        return math.ceil(self.width * max(math.ceil(self.bank.words / 32) / 2, 0.5) * copies)

    @property
    def uram(self) -> int:
        """Rows of 4,096 words lie side by side, in whole bytes of 9 bits, as Yosys lays them."""
        lanes = math.ceil(self.bank.words / URAM_WORDS) * math.ceil(self.width / 9)
        return math.ceil(lanes * 9 / URAM_WIDTH) if self.kind == "UltraRAM" else 0

    def bram_18k(self, family: str) -> int:
        """The layout that Yosys's `memory_libmap` scores best: by its blocks and their multiplexers."""
        return min(self._layouts(family))[1] if self.kind == "block RAM" else 0

    def _layouts(self, family: str) -> Iterator[tuple[float, int]]:
        width, readers, writers = self.width, len(self.reading), len(self.writing)
        # Each is the halves in a block, its widest word, and the copies that the readers need.
        blocks = [(1, 18, 1), (2, 36, 1)] + [(4, 1, 1)] * (family == "xc7")
        if writers < 2:
            blocks += [(1, 36, readers), (2, 72, readers)]
        for halves, widest, copies in blocks:
            for step, word in enumerate(w for w in (1, 2, 4, 9, 18, 36, 72) if w <= widest):
                rows = math.ceil(self.bank.words / (halves << 14 >> step))
                lane = min(word, 9) if writers else 1  # the bits under one write enable
                count = math.ceil(rows * math.ceil(width / lane) * lane / word) * copies
                muxes = (rows - 1) * width * readers + rows * writers * (rows > 1)
                yield count * (128 * halves + 1) + muxes / 2, count * halves
