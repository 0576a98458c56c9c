"""Directives as pragmas. AMD's options are spelled in the form that all releases take."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Literal

from hlsfuse.backends.cpp.callees import dataflow_of
from hlsfuse.backends.cpp.dependences import Dependences
from hlsfuse.backends.cpp.reserved import FOR_VARIABLES
from hlsfuse.backends.names import Names
from hlsfuse.backends.outline import Node
from hlsfuse.ir.intervals import constant_trips
from hlsfuse.ir.program import Assign, Buffer, Call, Directives, Interface, Loop, Program, Role, While
from hlsfuse.ir.traversal import loads, stores

Dialect = Literal["vitis", "vivado"]
Trips = tuple[int, ...]  # the least and the most, then the typical number if a size has a typical value

UNROLL = "#pragma HLS unroll"


class Pragmas:
    """The lines that a tool is given at each place in a function. Plain C has none."""

    flattens = False  # whether the tool makes one loop of a nest that is perfect
    needs_fences = False  # whether its compiler would merge loops and accesses
    regions: tuple[str, ...] = ("function",)  # the kinds that are written as functions
    dialect: Dialect | None = None

    def of_callee(self) -> list[str]:
        return []

    def of_ports(self, names: Mapping[str, str]) -> list[str]:
        return []

    def of_local(self, buffer: Buffer, name: str) -> list[str]:
        return []

    def before_loop(self, loop: Node) -> list[str]:
        return []

    def in_loop(self, nest: Sequence[Node], trips: Trips | None, names: Mapping[str, str]) -> list[str]:
        """`nest` ends with the loop itself. `trips` is given where its trip count varies."""
        return []


class AmdPragmas(Pragmas):
    flattens = True
    regions = ("function", "dataflow", "task")

    def __init__(self, program: Program, dialect: Dialect) -> None:
        self._program, self.dialect = program, dialect

    def of_callee(self) -> list[str]:
        return _lines(["inline off"])

    def of_ports(self, names: Mapping[str, str]) -> list[str]:
        program, own, scope = self._program, self._program.prototype, Names(FOR_VARIABLES)
        bundles = bundle_names(program, scope)
        registers = {
            port.name: bundles[port.name] for port in program.ports if _interface(port).mode == "s_axilite"
        }
        asked = dict(own.registers) if own else {}  # by the kernel's pragmas
        known = {_interface(program.buffer[port]).bundle: bundle for port, bundle in registers.items()}
        known.setdefault("control", bundles[""])
        for bundle in asked.values():
            known[bundle] = known.get(bundle) or (scope.fresh(bundle) if bundle else bundles[""])
        control = known[asked[None]] if None in asked else next(iter(registers.values()), bundles[""])
        pragmas: list[str] = []
        addressed: list[tuple[str, int | None, str]] = []

        def wire(mode: str, name: str, number: int | None, settings: str = "") -> None:
            options = own.options.get((number, mode), "") if own else ""
            pragmas.append(f"interface {mode} port={name}{settings}{options}")

        for port in program.ports:
            number = own.routes[port.name].parameter if own else None
            if own and number is None:
                continue  # it is returned
            name, interface = names[port.name].partition(".")[0], _interface(port)  # a struct is one port
            match interface.mode:
                case "m_axi":
                    offset, depth = interface.offset or "slave", interface.depth or port.size
                    depth //= own.routes[port.name].inner if own else 1  # the pragma counts structs
                    wire("m_axi", name, number, f" offset={offset} bundle={bundles[port.name]} depth={depth}")
                    bundle = known[asked[number]] if number in asked else control
                    addressed += [(name, number, bundle)] * (offset == "slave")
                case "s_axilite":
                    wire("s_axilite", name, number, f" bundle={bundles[port.name]}")
                case mode if mode not in ("ap_memory", "bram") or not _is_registers(port):
                    wire(
                        mode,
                        name,
                        number,
                        f" depth={interface.depth}" * bool(interface.depth and port.is_stream),
                    )
            if not (own and number is not None and own.parameters[number].passing == "stream"):
                pragmas += _partitions(port, names[port.name])
            pragmas += (text.replace("{}", name) for n, text in (own.layouts if own else ()) if n == number)
        # A processor sets the addresses and starts the kernel through one block of registers.
        if None in asked or ((addressed or registers) and program.control != "ap_ctrl_none"):
            addressed.append(("return", None, control))
        for name, number, bundle in addressed:
            wire("s_axilite", name, number, f" bundle={bundle}")
        if program.control != "ap_ctrl_hs":
            wire(program.control, "return", None)
        return _lines(dict.fromkeys(pragmas))

    def of_local(self, buffer: Buffer, name: str) -> list[str]:
        if buffer.channel and buffer.channel.kind == "fifo":
            return _lines([f"stream variable={name} depth={buffer.channel.depth}"])
        pragmas = list(_partitions(buffer, name))
        if buffer.channel and not _is_registers(buffer):  # a scalar needs no pragma
            kind = "type=pipo" if self.dialect == "vitis" else "off"
            pragmas.append(f"stream variable={name} {kind} depth={buffer.channel.depth}")
        if buffer.storage and not _is_registers(buffer):
            # UltraRAM starts empty, so it is never a ROM.
            kind = "rom_2p" if buffer.role is Role.CONSTANT and buffer.storage != "uram" else "ram_2p"
            core = "XPM_MEMORY uram" if buffer.storage == "uram" else f"{kind}_{buffer.storage}".upper()
            pragmas.append(
                f"bind_storage variable={name} type={kind} impl={buffer.storage}"
                if self.dialect == "vitis"
                else f"resource variable={name} core={core}"
            )
        return _lines(pragmas)

    def in_loop(self, nest: Sequence[Node], trips: Trips | None, names: Mapping[str, str]) -> list[str]:
        *outer, loop = nest
        own = _directives(loop)
        if own.unroll:
            return [UNROLL]
        if any(_directives(node).pipeline for node in outer):
            return []  # the tool unrolls it
        pragmas = []
        if own.pipeline:
            pragmas.append(f"pipeline II={own.pipeline}")
        elif dataflow_of(loop):
            pass  # its iterations overlap as tasks
        elif self.dialect == "vitis" and not any(_directives(n).pipeline for n in loop.blocks[0].walk()):
            pragmas.append("pipeline off")  # Vitis pipelines loops unasked
        # Both tools flatten a loop and its only inner loop unasked, so a pair that must stay apart says so.
        if not own.flatten:
            if outer and _directives(outer[-1]).flatten:
                pragmas.append("loop_flatten")
            elif (outer and _has_one_child(outer[-1])) or (not own.pipeline and _has_one_child(loop)):
                pragmas.append("loop_flatten off")
        if trips:
            pragmas.append(
                f"loop_tripcount min={trips[0]} max={trips[1]}" + "".join(f" avg={n}" for n in trips[2:])
            )
        if own.pipeline and not any(isinstance(node.head, While) for node in outer):
            pragmas += self._dependence_pragmas(nest, names)
        return _lines(pragmas)

    @cached_property
    def _dependences(self) -> Dependences:
        return Dependences(self._program)

    def _dependence_pragmas(self, nest: Sequence[Node], names: Mapping[str, str]) -> Iterator[str]:
        """A wrong claim makes wrong hardware, so each covers all loops that the tool could flatten."""
        top = len(nest) - 1
        while top and _has_one_child(nest[top - 1]):
            top -= 1
        for claim in self._dependences.claims([n.head for n in nest[top:] if isinstance(n.head, Loop)]):
            verdict = f"distance={claim.distance} true" if claim.distance else "false"
            direction = "" if claim.independent else "RAW "
            if "." not in names[claim.buffer]:  # a claim would cover the struct's other fields too
                yield f"dependence variable={names[claim.buffer]} inter {direction}{verdict}"


def bundle_names(program: Program, names: Names) -> dict[str, str]:
    """An identifier for each port's bundle, and under "" for the default block of registers.

    A bundle has one mode, so that a name asked for in two modes becomes two.
    """
    defaults = {"m_axi": "gmem", "s_axilite": "control"}
    wanted = {
        port.name: (interface.mode, interface.bundle or defaults[interface.mode])
        for port in program.ports
        if (interface := _interface(port)).mode in defaults
    } | {"": ("s_axilite", "control")}
    given = {bundle: names.fresh(bundle[1]) for bundle in dict.fromkeys(wanted.values())}
    return {port: given[bundle] for port, bundle in wanted.items()}


def _interface(port: Buffer) -> Interface:
    return port.interface or Interface("ap_memory")


def _is_registers(buffer: Buffer) -> bool:
    return len(buffer.partitioned) == len(buffer.shape)


def _partitions(buffer: Buffer, name: str) -> Iterator[str]:
    dimensions = [0] if buffer.shape and _is_registers(buffer) else [d + 1 for d in buffer.partitioned]
    yield from (f"array_partition variable={name} complete dim={dimension}" for dimension in dimensions)
    for each in (each for each in buffer.banked if each.dimension not in buffer.partitioned):
        yield f"array_partition variable={name} {each.kind} factor={each.factor} dim={each.dimension + 1}"


def _lines(pragmas: Iterable[str]) -> list[str]:
    return [f"#pragma HLS {pragma}" for pragma in pragmas]


def _directives(node: Node) -> Directives:
    return node.head.directives if isinstance(node.head, Loop) else Directives()


def _has_one_child(loop: Node) -> bool:
    """Whether the tool may be left with just one loop directly inside, and so flatten the two."""
    inside = list(_rolled_loops(loop))
    return bool(inside) and sum(map(_is_lasting, inside)) <= 1


def _rolled_loops(node: Node) -> Iterator[Node]:
    """Those that are directly inside, once unrolling is done."""
    for inner in (inner for block in node.blocks for inner in block.nodes if not dataflow_of(inner)):
        if isinstance(inner.head, Loop | While) and not _directives(inner).unroll:
            yield inner
        else:
            yield from _rolled_loops(inner)


def _is_lasting(loop: Node) -> bool:
    """A compiler removes a loop of one trip, one with no effect, and one whose scalars it can work out."""
    if isinstance(loop.head, Loop) and constant_trips(loop.head) in (0, 1):
        return any(map(_is_lasting, _rolled_loops(loop)))
    heads = (node.head for block in loop.blocks for node in block.walk())  # a call has none
    effects = tuple(
        head for head in heads if isinstance(head, Call) or (isinstance(head, Assign) and head.target)
    )
    return any(access.indices for access in (*loads(effects), *stores(effects)))
