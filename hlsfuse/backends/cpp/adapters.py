"""Calls a function that has a C kernel's own prototype, on ports that are held as plain arrays.

An adapter is C and C++ at once. Its names start with `hlsfuse_`, as the user's macros are in force.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from textwrap import indent

from hlsfuse.backends.cpp.packing import conversions
from hlsfuse.backends.cpp.prototype import Signature, extents
from hlsfuse.backends.cpp.sizes import size_text
from hlsfuse.backends.cpp.types import CPP
from hlsfuse.ir.affine import Affine
from hlsfuse.ir.program import Buffer, Program, Role
from hlsfuse.ir.prototype import Parameter, Prototype, Step
from hlsfuse.ir.traversal import stores
from hlsfuse.ir.types import IntType

_INTEGERS = {8: "char", 16: "short", 32: "int", 64: "long long"}


def adapter(kernel: Program, name: str, callee: str, is_cpp: bool, is_original: bool = False) -> str:
    """`void name(void *const ports[])`. The user's own function may have a write that the frontend missed."""
    prototype = kernel.prototype
    assert prototype
    written = {access.buffer for access in stores(kernel.body)}
    copier = _Copier(kernel, prototype, is_cpp)
    if is_original:
        written |= {port.name for port in kernel.ports if copier.passing(port) in ("pointer", "reference")}
    arguments = [
        _argument(parameter, number, is_cpp) for number, parameter in enumerate(prototype.parameters)
    ]
    result = "" if prototype.result == "void" else f"{copier.spell(prototype.result)} hlsfuse_result = "
    lines = [
        *(copier.holder(parameter, number) for number, parameter in enumerate(prototype.parameters)),
        *copier.copies(
            (port for port in kernel.ports if port.role is not Role.RESULT), written, is_out=False
        ),
        f"{result}{callee}({', '.join(arguments)});",
        *copier.copies((port for port in kernel.ports if port.name in written), written, is_out=True),
    ]
    body = indent("\n".join(lines), "    ")
    return f"void {name}(void *const hlsfuse_ports[]) {{\n{body}\n}}"


def entry(kernel: Program, plain: Signature) -> list[str]:
    """The other way round: the body of a function with the own prototype, which calls one with plain ports.

    Its parameters are `hlsfuse_0` and so on.
    """
    prototype = kernel.prototype
    assert prototype
    written = {access.buffer for access in stores(kernel.body)}
    copier, held = (
        _Copier(kernel, prototype, is_cpp=True),
        [f"hlsfuse_port{n}" for n in range(len(plain.ports))],
    )
    given = [
        p
        for p in kernel.ports
        if p.role is not Role.RESULT and not (p.name in written and copier.passing(p) == "stream")
    ]
    passed = ("&" * port.by_pointer + name for port, name in zip(plain.ports, held, strict=True))
    has_result = prototype.result != "void"
    return [
        *(
            f"static {p.element} {name}{extents(p.buffer)};"
            for p, name in zip(plain.ports, held, strict=True)
        ),
        f"void *const hlsfuse_ports[] = {{{''.join(f'&{name}, ' for name in held)}0}};",
        *[f"{prototype.result} hlsfuse_result;"] * has_result,
        *copier.copies(sorted(given, key=lambda port: bool(port.shape)), set(), is_out=True),  # sizes first
        f"{plain.name}({', '.join(passed)});",
        *copier.copies((port for port in kernel.ports if port.name in written), set(), is_out=False),
        *["return hlsfuse_result;"] * has_result,
    ]


def reached(root: str, steps: Sequence[Step], subscript: Callable[[tuple[Affine, ...]], str]) -> str:
    """A route's lvalue. `subscript` is asked for each in turn."""
    return root + "".join(step if isinstance(step, str) else f"[{subscript(step)}]" for step in steps)


def _argument(parameter: Parameter, number: int, is_cpp: bool) -> str:
    is_pointer = parameter.passing == "pointer"  # C needs the cast for an array of variable length
    return "(void *)" * (is_pointer and not is_cpp) + f"hlsfuse_{number}"


class _Copier:
    def __init__(self, kernel: Program, prototype: Prototype, is_cpp: bool) -> None:
        self.prototype, self.is_cpp = prototype, is_cpp
        self.ports = {port.name: (number, port) for number, port in enumerate(kernel.ports)}

    def spell(self, type: str) -> str:
        return "_Bool" if type == "bool" and not self.is_cpp else type

    def passing(self, port: Buffer) -> str | None:
        number = self.prototype.routes[port.name].parameter
        return None if number is None else self.prototype.parameters[number].passing

    def holder(self, parameter: Parameter, number: int) -> str:
        if parameter.passing == "stream":
            return parameter.declarator.replace("&{}", "{}").replace("{}", f"hlsfuse_{number}") + ";"
        held = parameter.held or (1,) * (parameter.passing == "pointer")
        return f"static {self.spell(parameter.element)} hlsfuse_{number}{''.join(f'[{n}]' for n in held)};"

    def copies(self, ports: Iterable[Buffer], written: set[str], is_out: bool) -> Iterator[str]:
        for port in ports:
            route = self.prototype.routes[port.name]
            parameter = None if route.parameter is None else self.prototype.parameters[route.parameter]
            root = "hlsfuse_result" if parameter is None else f"hlsfuse_{route.parameter}"
            counters = [f"hlsfuse_i{dimension}" for dimension in range(len(port.shape))]
            limits = [
                f"{counter} < {self._size(end)}" for counter, end in zip(counters, port.extent, strict=True)
            ]
            own, plain = (
                reached(root, route.steps, self._subscripts(counters, limits)),
                self._element(port, counters),
            )
            if parameter and parameter.passing == "stream":
                if not is_out and port.name in written:
                    continue
                stream = root + "".join(f"[{counter}]" for counter in counters[: parameter.lanes])
                convert = f"hlsfuse_convert{route.parameter}" * bool(route.members)
                if convert:
                    pack, unpack = conversions(route, parameter.element, "hlsfuse_")
                    yield f"auto {convert} = []{pack if is_out else unpack};"
                copy = (
                    f"if (!{stream}.empty()) {plain} = {convert}({stream}.read());"
                    if is_out
                    else f"{stream}.write({convert}({plain}));"
                )
            else:
                copy = (
                    f"{plain} = ({self._type(port)}){own};"
                    if is_out
                    else f"{own} = ({self.spell(route.element)}){plain};"
                )
            for counter, limit in zip(counters[::-1], limits[::-1], strict=True):
                copy = f"for (long {counter} = 0; {limit}; {counter}++)\n{indent(copy, '    ')}"
            yield copy

    def _subscripts(self, counters: list[str], limits: list[str]) -> Callable[[tuple[Affine, ...]], str]:
        """A row that is shorter than the port's, by the sizes of this call, also shortens its loop."""
        waiting = iter(enumerate(counters))

        def subscript(pitches: tuple[Affine, ...]) -> str:
            text = next(waiting)[1]
            for pitch in pitches:
                dimension, counter = next(waiting)
                length = self._size(pitch)
                limits[dimension] += f" && {counter} < {length}" * bool(pitch.terms)
                text = f"({text}) * ({length}) + {counter}"
            return text

        return subscript

    def _size(self, value: Affine) -> str:
        return size_text(value, lambda name: f"(long){self._element(self.ports[name][1], [])}")

    def _element(self, port: Buffer, counters: list[str]) -> str:
        flat = "0"
        for counter, extent in zip(counters, port.shape, strict=True):
            flat = counter if flat == "0" else f"({flat}) * {extent} + {counter}"
        return f"(({self._type(port)} *)hlsfuse_ports[{self.ports[port.name][0]}])[{flat}]"

    def _type(self, port: Buffer) -> str:
        """As the test bench holds it, but with no need of stdint.h."""
        if isinstance(port.type, IntType) and port.type.width in _INTEGERS:
            return f"{'' if port.type.signed else 'un'}signed {_INTEGERS[port.type.width]}"
        return self.spell(CPP.spell(port.type))
