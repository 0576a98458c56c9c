"""The ports of the top module, in the style of `ap_memory`, `ap_none`, `ap_vld`, `axis` and `ap_fifo`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from hlsfuse.backends.names import Names
from hlsfuse.backends.verilog.reserved import RESERVED
from hlsfuse.backends.verilog.syntax import Net
from hlsfuse.hardware.graph import Transfer
from hlsfuse.hardware.machine import Machine
from hlsfuse.hardware.memories import Bank, Ram
from hlsfuse.ir.program import Program, Role
from hlsfuse.ir.traversal import stores

_AXI_SIGNALS = "data", "keep", "strb", "user", "last", "id", "dest"


@dataclass(frozen=True, slots=True)
class RamPort:
    """`q` has the word one cycle after `ce` without `we`."""

    number: int
    address: Net
    ce: Net
    we: Net | None
    d: Net | None
    q: Net | None

    @property
    def nets(self) -> dict[str, Net]:
        nets = {"address": self.address, "ce": self.ce, "we": self.we, "d": self.d, "q": self.q}
        return {f"{role}{self.number}": net for role, net in nets.items() if net}


@dataclass(frozen=True, slots=True)
class ScalarPort:
    """The input must stay the same for the whole call. The output counts in each cycle that has `valid`."""

    input: Net | None
    output: Net | None = None
    valid: Net | None = None


@dataclass(frozen=True, slots=True)
class Lane:
    """A net that carries `width` bits of a stream's element, from its bit `lowest`."""

    net: Net
    lowest: int
    width: int


@dataclass(frozen=True, slots=True)
class StreamPort:
    """A word moves in each cycle that has both `valid` and `ready`."""

    is_output: bool
    is_axi: bool  # else the design's own signal is a strobe, high only when a word moves
    valid: Net
    ready: Net
    lanes: tuple[Lane, ...]
    marks: tuple[Net, ...] = ()  # TUSER and TLAST, or TLAST alone
    full: tuple[Net, ...] = ()  # TKEEP and TSTRB, in which every bit is set

    @property
    def payload(self) -> tuple[Net, ...]:
        return (*(lane.net for lane in self.lanes), *self.full, *self.marks)


def ram_ports(ram: Ram, names: Names) -> list[RamPort]:
    def net(role: str, number: int, width: int) -> Net:
        return Net(names.fresh(f"{ram.bank.name}_{role}{number}"), width)

    return [
        RamPort(
            number,
            net("address", number, ram.bank.address_width),
            net("ce", number, 1),
            net("we", number, 1) if number in ram.writing else None,
            net("d", number, ram.bank.type.width) if number in ram.writing else None,
            net("q", number, ram.bank.type.width) if number in ram.reading else None,
        )
        for number in ram.ports
    ]


def _axi_signals(fields: tuple[tuple[str, int], ...], width: int) -> dict[str, int]:
    """The width of each, lowest in the element first. Any struct but an `ap_axiu` or its like is all data."""
    signals: dict[str, int] = {}
    for path, bits in fields:
        member = re.split(r"\W", path)[0]
        signals[member] = signals.get(member, 0) + bits
    signals = {member: bits for member, bits in signals.items() if bits}
    return signals if signals and set(signals) <= set(_AXI_SIGNALS) else {"data": width}


class Interface:
    def __init__(self, program: Program, machine: Machine) -> None:
        self.names = Names(RESERVED)
        self.top = self.names.fresh(program.name)
        self.ports: dict[Bank, ScalarPort | list[RamPort]] = {}
        self.streams: dict[Bank, StreamPort] = {}
        self.control, self._order = program.control, list[Bank]()
        written = {store.buffer for store in stores(program.body)}
        rams = {ram.bank: ram for ram in machine.rams}
        nodes = (node for schedule in machine.schedules.values() for node in schedule.nodes)
        uses = {(node.bank, node.data is not None) for node in nodes if isinstance(node, Transfer)}
        for buffer in program.ports:
            for bank in machine.banks.all_of(buffer.name):
                self._order.append(bank)
                if bank.is_stream:
                    self.streams[bank] = self._stream(bank, buffer.name in written)
                elif bank.is_register:
                    self.ports[bank] = self._scalar(bank, (bank, False) in uses, (bank, True) in uses)
                else:
                    self.ports[bank] = ram_ports(rams.get(bank, Ram(bank, (0,), ())), self.names)

    def _scalar(self, bank: Bank, is_read: bool, is_written: bool) -> ScalarPort:
        def net(suffix: str, width: int = bank.type.width) -> Net:
            return Net(self.names.fresh(bank.name + suffix), width)

        if not is_written:
            return ScalarPort(net(""))
        if is_read and bank.buffer.role is Role.ARGUMENT:
            return ScalarPort(net("_i"), net("_o"), net("_o_ap_vld", 1))
        return ScalarPort(None, net(""), net("_ap_vld", 1))

    def _stream(self, bank: Bank, is_output: bool) -> StreamPort:
        def net(suffix: str, width: int = 1) -> Net:
            return Net(self.names.fresh(f"{bank.name}_{suffix}"), width)

        wanted, width = bank.buffer.interface, bank.type.width
        assert wanted
        if wanted.mode == "ap_fifo":
            data, valid, ready = ("din", "write", "full_n") if is_output else ("dout", "empty_n", "read")
            return StreamPort(is_output, False, net(valid), net(ready), (Lane(net(data, width), 0, width),))
        lanes, lowest = [], 0
        for signal, bits in _axi_signals(wanted.fields, width).items():
            padded = bits + -bits % 8 * (signal == "data")
            lanes.append(Lane(net(f"T{signal.upper()}", padded), lowest, bits))
            lowest += bits
        full = tuple(net(name, lanes[0].net.width // 8) for name in ("TKEEP", "TSTRB") if wanted.sideband)
        marks = {"video": ("TUSER", "TLAST"), "packet": ("TLAST",), None: ()}[wanted.sideband]
        return StreamPort(
            is_output, True, net("TVALID"), net("TREADY"), tuple(lanes), tuple(map(net, marks)), full
        )

    def declarations(self) -> Iterator[str]:
        inputs = {"ap_ctrl_hs": ["start"], "ap_ctrl_chain": ["start", "continue"], "ap_ctrl_none": []}[
            self.control
        ]
        yield from (f"input wire ap_{name}" for name in ("clk", "rst", *inputs))
        yield from (f"output wire ap_{name}" for name in ("done", "idle", "ready") if inputs)
        for bank in self._order:
            if stream := self.streams.get(bank):
                nets = [(net, not stream.is_output) for net in (*stream.payload, stream.valid)]
                nets.append((stream.ready, stream.is_output))
            elif isinstance(port := self.ports[bank], ScalarPort):
                nets = [(net, net is port.input) for net in (port.input, port.output, port.valid) if net]
            else:
                nets = [(net, net is each.q) for each in port for net in each.nets.values()]
            yield from (net.declared("input wire" if is_input else "output wire") for net, is_input in nets)
