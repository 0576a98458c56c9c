"""How ports are wired: the interfaces that a config asks for, and how much each stream carries."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from hlsfuse.errors import InputError, Position, Refusal
from hlsfuse.ir.affine import Affine, constraint, junction
from hlsfuse.ir.dataflow import analyse
from hlsfuse.ir.instances import Instances
from hlsfuse.ir.program import (
    Buffer,
    Interface,
    Program,
    Role,
)
from hlsfuse.ir.relations import Relation, numbered, plainest, selection, union, where
from hlsfuse.schedule.stream_order import USE_MEMORY, carried, stream_faults

_FOR_ARRAYS, _FOR_SCALARS = ("ap_memory", "bram", "axis", "ap_fifo"), ("ap_none", "ap_vld")


class NoStream(Refusal):
    """This design can't stream a port, though another of the same kernel may."""

    def __init__(self, cause: str, position: Position | None, fix: str | None, port: str = "") -> None:
        super().__init__(cause, position, fix)
        self.port = port


def wire_ports(kernel: Program, wanted: Mapping[str, tuple[Interface, Position]]) -> Program:
    """The config's interfaces take the place of those that the kernel's pragmas ask for."""
    ports = {port.name: port for port in kernel.ports}
    asked = (
        (port.name, interface, position)
        for name, (interface, position) in wanted.items()
        for port in named_ports(kernel, name, "interfaces", position)
    )
    for name, interface, position in asked:
        if (own := ports[name].interface) and own.fields:
            if interface.sideband or interface.mode not in ("axis", "ap_fifo"):
                cause = f"{name} is a stream of structs, whose members are its signals"
                raise Refusal(cause, position, "give it the mode axis and no `sideband`, or leave it out")
            interface = replace(interface, fields=own.fields)
        ports[name] = replace(ports[name], interface=interface)
        _check_mode(ports[name], position)
    return replace(kernel, buffers=tuple(ports.get(b.name, b) for b in kernel.buffers)) if wanted else kernel


def named_ports(kernel: Program, name: str, key: str, position: Position | None) -> list[Buffer]:
    """The port that a config's key names, or one for each member of a struct."""
    ports = [port for port in kernel.ports if port.name == name]
    if not (ports := ports or [port for port in kernel.ports if _argument(kernel, port) == name]):
        known = ", ".join(dict.fromkeys(_argument(kernel, port) for port in kernel.ports))
        raise InputError(f"{key}: {kernel.name} has no argument `{name}`", position, f"use one of: {known}")
    return ports


def _argument(kernel: Program, port: Buffer) -> str:
    route = kernel.prototype.routes.get(port.name) if kernel.prototype else None
    if not (kernel.prototype and route) or route.parameter is None:
        return port.name
    return kernel.prototype.parameters[route.parameter].name


def _check_beats(program: Program, port: Buffer) -> None:
    """A beat is one element, and marks belong to one stream."""
    assert port.interface
    prototype, name = program.prototype, _argument(program, port)
    if prototype and sum(_argument(program, other) == name for other in program.ports) > 1:
        number = prototype.routes[port.name].parameter
        if not any(n == number and text.startswith("disaggregate") for n, text in prototype.layouts):
            cause = f"{name} is an array of structs, and each access to a member would take a whole beat"
            fix = "make it an `hls::stream` of the structs, or an array of words that pack the members"
            raise Refusal(cause, port.position, fix)
    if port.interface.sideband and port.banks > 1:
        cause = f"{name} is partitioned into {port.banks} streams, and a sideband marks only one"
        raise Refusal(cause, port.position, "pack the elements of a beat into one word")
    if port.interface.sideband == "video" and len(port.shape) < 2:
        cause = f"{name} has one dimension, so `sideband: video` can't tell where its lines end"
        fix = "give it a `shape` of [rows, columns], or use `sideband: packet` for one TLAST in each call"
        raise Refusal(cause, port.position, fix)


def _check_mode(port: Buffer, position: Position) -> None:
    assert port.interface
    mode, depth, name = port.interface.mode, port.interface.depth, port.name
    if port.shape and mode in _FOR_SCALARS and len(port.partitioned) < len(port.shape):
        raise Refusal(f"{name} is an array, and {mode} is for scalars", position, USE_MEMORY)
    if not port.shape and (mode in _FOR_ARRAYS or (mode == "m_axi" and port.role is Role.VALUE)):
        raise Refusal(
            f"{name} is a scalar, which can't be {mode}", position, "use s_axilite, or leave it out"
        )
    if mode == "m_axi" and depth is not None and depth < port.size:
        cause = f"the depth of {name} is {depth}, but it has {port.size} elements"
        raise Refusal(cause, position, "leave the depth out: it defaults to the array's size")
    if mode == "m_axi" and (port.partitioned or port.banked):
        raise Refusal(f"{name} is partitioned, which m_axi does not allow", position, "remove one of the two")


def measure_streams(kernel: Program, sized: bool = False) -> Program:
    """A stream carries only the corner of its array that the size arguments pick out.

    With `sized`, some of those were fixed, so a corner of constant size counts too.
    """
    if not any(port.is_stream for port in kernel.ports):
        return kernel
    instances, sizes = Instances(kernel), where((), kernel.assumed)

    def measured(port: Buffer) -> Buffer:
        touched = [touch.elements.image() for touch in instances.touches(port.name) if touch.exact]
        if not (port.interface and port.is_stream and not port.interface.extent and any(touched)):
            return port
        used = union(touched)
        columns = (selection(used.inputs, (n,)).within(used).image() for n in range(used.inputs))
        extent = tuple(plainest(c.bound(False, sizes, numbered(1)), sizes, ()) + 1 for c in columns)
        if not instances.writers[port.name]:
            has_gaps = not carried(kernel, port, extent) <= used
            if has_gaps or port.interface.sideband:
                extent = tuple(_sent(*side, sizes, has_gaps) for side in zip(extent, port.shape, strict=True))
        if not sized:
            extent = tuple(
                own if own.terms else whole for own, whole in zip(extent, port.extent, strict=True)
            )
        return (
            port if extent == port.extent else replace(port, interface=replace(port.interface, extent=extent))
        )

    return replace(kernel, buffers=tuple(map(measured, kernel.buffers)))


def _sent(used: Affine, room: int, sizes: Relation, has_gaps: bool) -> Affine:
    """A kernel that crops or samples an input, or rounds its size down, is still sent all of that size."""
    if len(used.variables) == 1 and (has_gaps or not all(isinstance(atom, str) for atom, _ in used.terms)):
        size = Affine.of(min(used.variables))
        if sizes <= where((), junction("and", (constraint(size - used), constraint(-size + room)))):
            return size
    return used


def stream_counts(kernel: Program) -> Iterator[str]:
    """What the other ends of the streams must keep to, as sentences."""
    for port in kernel.ports:
        if port.interface and port.interface.extent:
            count = " x ".join(f"({size})" if " " in str(size) else str(size) for size in port.extent)
            yield f"The stream {port.name} carries {count} elements in each call."


def prove_interfaces(program: Program) -> None:
    """Refuses a stream unless each element is accessed exactly once, in order and in one direction."""
    for port in program.ports:
        if port.interface:
            _check_mode(port, port.position)
        if port.is_stream:
            _check_beats(program, port)
        if port.is_stream and (fault := next(stream_faults(analyse(program), port), None)):
            assert port.interface
            cause, position, fix = fault
            raise NoStream(f"{port.name} can't be {port.interface.mode}: {cause}", position, fix, port.name)
