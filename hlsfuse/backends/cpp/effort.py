"""Roughly what a test bench costs on the host, in operations and in memory."""

from hlsfuse.backends.ranges import Ranges
from hlsfuse.ir.program import Assign, Body, Buffer, Call, If, Loop, Program, While
from hlsfuse.ir.sizes import parameter_ranges, trial_sizes
from hlsfuse.ir.steps import Design
from hlsfuse.ir.traversal import subexpressions

_WORTH_OPTIMISING = 1_000_000  # operations in one call
_UNKNOWN_TRIPS = 1000  # of a `while`
_MOST_BYTES = 2_000_000_000  # static data of over 2 GiB does not link


def optimisation(*programs: Program) -> str:
    """`-O0` if a test bench of these programs ends sooner than optimising them would."""
    work = sum(
        _operations(each.body, Ranges(parameter_ranges(each)), is_most=True)
        + sum(port.size for port in each.ports)
        for each in programs
    )
    return "-O0" if work < _WORTH_OPTIMISING else "-O1"


def call_operations(design: Design) -> int:
    """Of the kernel and the design, at the largest sizes that are tried. What is not known counts little."""
    ranges = parameter_ranges(design.kernel)
    trials = (ranges | {name: (n, n) for name, n in sizes.items()} for sizes in trial_sizes(design.kernel))
    return max(
        sum(_operations(each.body, Ranges(trial), is_most=False) for each in (design.kernel, design.program))
        for trial in trials
    )


def fits_in_memory(design: Design) -> bool:
    """The bench holds the arrays of the design, of the kernel, and of each further reference."""
    kernel, program = design.kernel, design.program
    held = [*kernel.buffers, *program.buffers]
    held += program.buffers if design.reassociated else ()
    held += (buffer for buffer in kernel.buffers if kernel.prototype and not buffer.role.is_port)
    return sum(map(_bytes, held)) <= _MOST_BYTES


def _bytes(buffer: Buffer) -> int:
    return buffer.size * max(1, (1 << (buffer.type.width - 1).bit_length()) // 8)


def _operations(body: Body, ranges: Ranges, is_most: bool) -> int:
    total = 0
    for statement in body:
        match statement:
            case Assign(value=value):
                total += sum(1 for _ in subexpressions(value))
            case Loop():
                inner = _operations(statement.body, ranges.inside(statement), is_most)
                total += ranges.trips(statement)[1] * inner
            case If():
                total += _operations(statement.then + statement.otherwise, ranges, is_most)
            case Call():  # the user's code may not even link without optimisation
                total += _WORTH_OPTIMISING if is_most else 1
            case _:
                rounds = _UNKNOWN_TRIPS if is_most and isinstance(statement, While) else 1
                total += rounds * _operations(statement.body, ranges, is_most)
    return total
