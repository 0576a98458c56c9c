"""Registers and RAMs, and the multiplexers through which all the blocks reach them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from hlsfuse.backends.names import Names, comment
from hlsfuse.backends.templates import render
from hlsfuse.backends.verilog.interface import Interface, RamPort, ScalarPort, ram_ports
from hlsfuse.backends.verilog.syntax import Net, any_of, clocked, instance, literal, multiplexer
from hlsfuse.hardware.machine import Machine
from hlsfuse.hardware.memories import Bank, Ram
from hlsfuse.ir.program import Role

RAM_STYLES = {"block RAM": "block", "LUT RAM": "distributed", "UltraRAM": "ultra"}


@dataclass(frozen=True, slots=True)
class Request:
    """One block's use of a register or of a RAM's port."""

    stage: str  # high in the one cycle that is set aside for it
    enable: str
    address: str | None
    data: str | None


class Storage:
    def __init__(self, machine: Machine, interface: Interface) -> None:
        self.names, self._interface = interface.names, interface
        self.declarations: list[str] = []
        self.modules: dict[str, str] = {}
        self._module_names = Names()
        self._requests: dict[tuple[Bank, int], list[Request]] = {}
        self._registers: dict[Bank, Net] = {}
        self._stand_ins: set[Bank] = set()
        self.ports = {bank: port for bank, port in interface.ports.items() if isinstance(port, list)}
        for ram in machine.rams:
            if ram.bank not in self.ports and ram.bank.buffer.name not in machine.pingpongs:
                self.ports[ram.bank] = self.declare(ram)

    def stand_in(self, bank: Bank, ram: Ram | None) -> None:
        """Gives a bank its wires, with no storage behind them."""
        self._stand_ins.add(bank)
        if ram:
            self.ports[bank] = ram_ports(replace(ram, bank=bank), self.names)
        else:
            self._registers[bank] = Net(self.names.fresh(bank.name), bank.type.width)
        nets = (
            [net for port in self.ports[bank] for net in port.nets.values()]
            if ram
            else [self._registers[bank]]
        )
        self.declarations += (f"{net.declared('wire')};" for net in nets)

    def written(self, register: Bank) -> tuple[str, str]:
        """When, and with what."""
        requests = self._requests.get((register, 0), [])
        return any_of([each.enable for each in requests]), _data(requests, register.type.width)

    def register(self, bank: Bank) -> Net:
        """The net that has a register's present value."""
        port = self._interface.ports.get(bank)
        if isinstance(port, ScalarPort) and port.input and not port.output:
            return port.input
        if bank not in self._registers:
            self._registers[bank] = net = Net(
                self.names.fresh(bank.name + "_now" * bool(port)), bank.type.width
            )
            kind = "wire" if isinstance(port, ScalarPort) and port.input else "reg"
            first = f" = {literal(bank.contents[0], net.width)}" if bank.buffer.role is Role.STATE else ""
            self.declarations.append(f"{net.declared(kind)}{first};")
        return self._registers[bank]

    def read_data(self, bank: Bank, number: int) -> Net:
        (q,) = (port.q for port in self.ports[bank] if port.number == number and port.q)
        return q

    def request(self, bank: Bank, port: int, request: Request) -> None:
        self._requests.setdefault((bank, port), []).append(request)

    def drivers(self) -> Iterator[str]:
        for bank, ports in self.ports.items():
            for port in ports:
                yield from self._drive(port, self._requests.get((bank, port.number), []))
        writes = []
        for bank, _ in self._requests:
            if not bank.is_register or bank in self._stand_ins:
                continue
            enable, data = self.written(bank)
            outside = self._interface.ports.get(bank)
            if isinstance(outside, ScalarPort):
                yield from self._drive_output(bank, outside, enable, data)
            else:
                writes.append(f"if ({enable}) {self.register(bank).name} <= {data};")
        yield from clocked(writes)

    def _drive(self, port: RamPort, requests: list[Request]) -> Iterator[str]:
        addresses = [(each.stage, each.address) for each in requests if each.address]
        yield f"assign {port.address.name} = {multiplexer(addresses, port.address.width)};"
        yield f"assign {port.ce.name} = {any_of([each.enable for each in requests])};"
        if port.we and port.d:
            yield f"assign {port.we.name} = {any_of([each.enable for each in requests if each.data])};"
            yield f"assign {port.d.name} = {_data(requests, port.d.width)};"

    def _drive_output(self, bank: Bank, port: ScalarPort, enable: str, data: str) -> Iterator[str]:
        assert port.output and port.valid
        yield f"assign {port.output.name} = {data};"
        yield f"assign {port.valid.name} = {enable};"
        kept = now = self._registers.get(bank)
        if now and port.input:
            kept, written = (
                Net(self.names.fresh(f"{bank.name}_kept"), now.width),
                self.names.fresh(f"{bank.name}_written"),
            )
            yield f"{kept.declared('reg')};"
            yield f"reg {written};"
            yield f"assign {now.name} = {written} ? {kept.name} : {port.input.name};"
            yield from clocked([f"{written} <= !ap_rst && !ap_done && ({written} || {port.valid.name});"])
        if kept:
            yield from clocked([f"if ({port.valid.name}) {kept.name} <= {port.output.name};"])

    def declare(self, ram: Ram) -> list[RamPort]:
        bank, ports = ram.bank, ram_ports(ram, self.names)
        is_state, is_table = bank.buffer.role is Role.STATE, bank.buffer.role is Role.CONSTANT
        has_words = bank.buffer.contents and (is_table or any(bank.contents))
        words = [literal(word, bank.type.width) for word in bank.contents] if has_words else []
        uses = "_".join("r" * bool(port.q) + "w" * bool(port.d) + str(port.number) for port in ports)
        style = "logic" if is_table and ram.kind == "LUT RAM" else RAM_STYLES[ram.kind]
        module = f"hlsfuse_ram_{bank.words}x{bank.type.width}_{uses}_{style}{'_zeroed' * is_state}"
        if words:
            kind = "rom" if is_table else "ram"
            module = self._module_names.fresh(f"hlsfuse_{kind}_{self._interface.top}_{bank.name}")
        self.modules[module] = render(
            __package__,
            "ram.v",
            module=module,
            bank=bank,
            ports=ports,
            words=words,
            style=style,
            is_table=is_table,
            is_state=is_state,
        )
        nets = {role: net for port in ports for role, net in port.nets.items()}
        connections = {"clk": "ap_clk"} | {role: net.name for role, net in nets.items()}
        self.declarations += [
            f"// The array {comment(bank.name)}, in {ram.kind}.",
            *(net.declared("wire") + ";" for net in nets.values()),
            "(* keep *) " + instance(module, self.names.fresh(bank.name), connections),
        ]
        return ports


def _data(requests: list[Request], width: int) -> str:
    return multiplexer([(each.stage, each.data) for each in requests if each.data], width)
