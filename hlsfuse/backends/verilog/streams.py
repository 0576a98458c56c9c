"""FIFOs, the counts from which iterations claim their words and places, and the handshakes of ports."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from hlsfuse.backends.names import comment
from hlsfuse.backends.templates import render
from hlsfuse.backends.verilog.interface import Interface, StreamPort
from hlsfuse.backends.verilog.storage import RAM_STYLES, Request
from hlsfuse.backends.verilog.syntax import Net, any_of, clocked, instance, literal, multiplexer
from hlsfuse.hardware.fifos import Fifo
from hlsfuse.hardware.machine import Machine
from hlsfuse.hardware.memories import Bank
from hlsfuse.ir.types import IntType


@dataclass
class _Side:
    """The reading or the writing end of a FIFO."""

    unclaimed: Net  # words to read, or places to write
    strobe: str
    requests: list[Request] = field(default_factory=list)
    claims: list[tuple[str, str]] = field(default_factory=list)  # when, and how many
    waits: list[str] = field(default_factory=list)


class Streams:
    def __init__(self, machine: Machine, interface: Interface) -> None:
        self._fifos, self._ports, self._fresh = machine.fifos, interface.streams, interface.names.fresh
        self.declarations: list[str] = []
        self.modules: dict[str, str] = {}
        self.drained: list[str] = []  # for each output port, whether it has passed on all its words
        self.shortages: dict[str, str] = {}  # wires that are high while something waits for a FIFO, in words
        self._sides: dict[Bank, tuple[_Side, _Side]] = {}
        self._data: dict[Bank, tuple[Net, Net]] = {}
        for fifo in machine.fifos.values():
            self._declare(fifo)

    def read_data(self, bank: Bank) -> Net:
        return self._data[bank][0]

    def strobes(self, bank: Bank) -> tuple[str, str]:
        """The wires that are high when a word is read, and when one is written."""
        reading, writing = self._sides[bank]
        return reading.strobe, writing.strobe

    def request(self, bank: Bank, request: Request) -> None:
        self._sides[bank][request.data is not None].requests.append(request)

    def claim(self, bank: Bank, writes: bool, guards: list[str], starts: str, waits: str) -> tuple[str, str]:
        """An iteration takes one for each guard that holds. Gives the name and value of `it can`."""
        side = self._sides[bank][writes]
        width = side.unclaimed.width
        count = " + ".join(_widened(guard, width) for guard in guards)
        side.claims.append((starts, f"({count})" if guards[1:] else count))
        enough = self._fresh(f"{bank.name}_{'has_room' if writes else 'has_data'}")
        side.waits.append(f"{waits} & !{enough}")
        if guards[1:]:
            return enough, f"{side.unclaimed.name} >= {count}"
        return enough, f"|{side.unclaimed.name}" + f" | !{guards[0]}" * (guards[0] != "1'd1")

    def drivers(self) -> Iterator[str]:
        for bank, fifo in self._fifos.items():
            (reading, writing), port = self._sides[bank], self._ports.get(bank)
            yield f"// The FIFO of {comment(bank.name)}."
            if port:
                yield from (self._sent if port.is_output else self._received)(bank, port)
            for side, other, first, state in (
                (reading, writing, 0, "empty"),
                (writing, reading, fifo.words, "full"),
            ):
                count, width = side.unclaimed.name, side.unclaimed.width
                if side.requests or not port:
                    yield f"assign {side.strobe} = {any_of([each.enable for each in side.requests])};"
                    name = self._fresh(f"{bank.name}_is_too_{state}")
                    self.shortages[name] = f"{bank.name} is {state}"
                    yield f"wire {name} = {any_of(side.waits)};"
                claimed = [f"{{{width}{{{when}}}}} & {many}" for when, many in side.claims]
                following = Net(self._fresh(f"{count}_next"), width)
                taken = f" - ({any_of(claimed)})" if claimed else ""
                yield f"{following.declared('wire')} = {count} + {_widened(other.strobe, width)}{taken};"
                yield from clocked([f"{count} <= ap_rst ? {literal(first, width)} : {following.name};"])
                if port and not port.is_output and side is writing:
                    yield from self._accepting(bank, port, following)
            if writing.requests or not port:
                data = multiplexer(
                    [(each.stage, each.data) for each in writing.requests if each.data], fifo.width
                )
                yield f"assign {self._data[bank][1].name} = {data};"
        for port in (port for bank, port in self._ports.items() if bank not in self._fifos):
            driven = (*port.payload, port.valid) if port.is_output else (port.ready,)
            yield from (f"assign {net.name} = {literal(0, net.width)};" for net in driven)

    def _received(self, bank: Bank, port: StreamPort) -> Iterator[str]:
        writing = self._sides[bank][True]
        writing.claims.append((writing.strobe, literal(1, writing.unclaimed.width)))
        yield f"assign {writing.strobe} = {port.valid.name} & {port.ready.name};"
        lanes = ", ".join(lane.net.bits(lane.width) for lane in reversed(port.lanes))
        yield f"assign {self._data[bank][1].name} = {{{lanes}}};"

    def _accepting(self, bank: Bank, port: StreamPort, places: Net) -> Iterator[str]:
        accepts = self._fresh(f"{bank.name}_accepts")
        yield f"reg {accepts};"
        yield from clocked([f"{accepts} <= !ap_rst & |{places.name};"])
        yield f"assign {port.ready.name} = {accepts}{f' & {port.valid.name}' * (not port.is_axi)};"

    def _sent(self, bank: Bank, port: StreamPort) -> Iterator[str]:
        """The FIFO's output register is the port's. It changes only when it is empty or is being taken."""
        reading, word, offers = (
            self._sides[bank][False],
            self.read_data(bank),
            self._fresh(f"{bank.name}_offers"),
        )
        reading.claims.append((reading.strobe, literal(1, reading.unclaimed.width)))
        self.drained.append(f"!{offers} & ~|{reading.unclaimed.name}")
        self.declarations.append(f"reg {offers};")
        yield f"assign {reading.strobe} = |{reading.unclaimed.name} & (!{offers} | {port.ready.name});"
        yield from clocked([f"{offers} <= !ap_rst & ({reading.strobe} | {offers} & !{port.ready.name});"])
        yield f"assign {port.valid.name} = {offers}{f' & {port.ready.name}' * (not port.is_axi)};"
        is_plain = len(port.lanes) == 1 and not port.marks and isinstance(bank.type, IntType)
        for lane in port.lanes:
            bits, spare = word.bits(lane.width, lane.lowest), lane.net.width - lane.width
            padded = f"{{{literal(0, spare)}, {bits}}}" if spare else bits
            value = word.resized(bank.type, lane.net.width) if is_plain else padded
            yield f"assign {lane.net.name} = {value};"
        for number, net in enumerate(port.marks):
            yield f"assign {net.name} = {word.bits(1, word.width - 1 - number)};"
        yield from (f"assign {net.name} = {literal(-1, net.width)};" for net in port.full)

    def _declare(self, fifo: Fifo) -> None:
        def net(suffix: str, width: int) -> Net:
            return Net(self._fresh(f"{fifo.bank.name}_{suffix}"), width)

        words, places = net("words", fifo.words.bit_length()), net("places", fifo.words.bit_length())
        read, write, q, d = net("pop", 1), net("push", 1), net("q", fifo.width), net("d", fifo.width)
        self._sides[fifo.bank] = _Side(words, read.name), _Side(places, write.name)
        self._data[fifo.bank] = q, d
        style, bits = RAM_STYLES.get(fifo.kind), (fifo.words - 1).bit_length()
        size = fifo.words if style else 1 << bits
        module = f"hlsfuse_fifo_{size}x{fifo.width}_{style or 'shift'}"
        self.modules[module] = render(
            __package__, "fifo.v", module=module, words=size, width=fifo.width, bits=bits, style=style
        )
        nets = {
            "clk": "ap_clk",
            "rst": "ap_rst",
            "write": write.name,
            "d": d.name,
            "read": read.name,
            "q": q.name,
        }
        self.declarations += [
            f"// The stream {comment(fifo.bank.name)}: {fifo.words} words in {fifo.kind}.",
            *(f"{each.declared('reg')};" for each in (words, places)),
            *(f"{each.declared('wire')};" for each in (write, d, read, q)),
            instance(module, self._fresh(f"{fifo.bank.name}_fifo"), nets),
        ]


def _widened(truth: str, width: int) -> str:
    return literal(1, width) if truth == "1'd1" else f"{{{literal(0, width - 1)}, {truth}}}"
