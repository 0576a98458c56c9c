"""The test bench's calls in which two arguments that may overlap do."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from hlsfuse.backends.cpp.own_prototype import OwnPort, OwnSignature
from hlsfuse.backends.cpp.prototype import Port, Signature
from hlsfuse.ir.program import Program, Role


@dataclass(frozen=True, slots=True)
class Trial:
    """For the template. `expected` and `actual` are the two sides' pointers to their arguments."""

    names: tuple[str, str]
    obstacle: str = ""  # why the bench can't make the call
    element: str = ""
    numbers: tuple[int, int] = (0, 0)
    size: int = 0  # of the memory that they share
    call_reference: str = ""
    call_design: str = ""
    comparisons: tuple[str, ...] = ()


def overlap_trials(
    kernel: Program,
    plain: Signature,
    called: Signature,
    callee: str,
    compare: Callable[[Port, str, str], str],
) -> list[Trial]:
    numbers = {port.buffer.name: n for n, port in enumerate(plain.ports)}
    trials = []
    for pair in kernel.aliases:
        first, second = (plain.ports[numbers[name]] for name in pair)
        names, arguments = (first.name, second.name), _arguments(plain, called)
        if first.element != second.element:
            trials.append(Trial(names, "their types differ"))
        elif any(port.buffer.scratch or port.buffer.is_stream for port in (first, second)):
            trials.append(Trial(names, "one is scratch or a stream"))
        elif arguments is None:
            trials.append(Trial(names, "the kernel does not take plain arrays of a fixed shape"))
        else:
            size = max(first.buffer.size, second.buffer.size) + 1
            written = second if first.read_only else first
            shared = replace(written, name=" and ".join(names), buffer=replace(written.buffer, shape=(size,)))
            others = [port for port in plain.ports if port not in (first, second) and not port.buffer.scratch]
            comparisons = (
                compare(shared, "flat(shared[0])", "flat(shared[1])"),
                *(
                    compare(port, f"flat(expected::{port.name})", f"flat(actual::{port.name})")
                    for port in others
                ),
            )
            reference = ", ".join(_argument(port, n) for n, port in enumerate(plain.ports))
            calls = f"reference({reference});", f"{callee}({', '.join(arguments)});"
            trials.append(
                Trial(
                    names, "", first.element, (numbers[pair[0]], numbers[pair[1]]), size, *calls, comparisons
                )
            )
    return trials


def _argument(port: Port, number: int) -> str:
    if port.buffer.role is Role.VALUE:
        return f"*({port.element} *)hlsfuse_ports[{number}]"
    return f"hlsfuse_any(hlsfuse_ports[{number}])"


def _arguments(plain: Signature, called: Signature) -> list[str] | None:
    """None unless each parameter is one port, laid out as the bench holds it."""
    if not isinstance(called, OwnSignature):
        return [_argument(port, n) for n, port in enumerate(plain.ports)]
    found = {}
    for n, port in enumerate(called.ports):
        number = port.route.parameter if isinstance(port, OwnPort) else None
        if not isinstance(port, OwnPort) or number is None or port.is_channel or any(port.route.steps):
            return None
        passing = called.own.parameters[number].passing
        found[number] = (
            f"*({port.route.element} *)hlsfuse_ports[{n}]" if passing == "reference" else _argument(port, n)
        )
    return [found[n] for n in sorted(found)] if len(found) == len(called.parameters) else None
