"""The MLIR frontend. docs/mlir.md says what it reads.

Text becomes statements (`syntax`), then generic operations (`forms`, `custom`), then calls to the
builder (`lowering`). To add an op, add its Rule to the table of its dialect's module.
Imports the shared modules of `hlsfuse.frontends`, `hlsfuse.ir` and `hlsfuse.errors`.
"""

from collections.abc import Mapping

from hlsfuse.errors import InputError, Position
from hlsfuse.frontends.mlir import arith, control, fixed, functions, hcl, linalg, memory, tensors
from hlsfuse.frontends.mlir.attributes import Aliases
from hlsfuse.frontends.mlir.lowering import Lowering
from hlsfuse.frontends.mlir.modules import find_top
from hlsfuse.frontends.mlir.syntax import parse
from hlsfuse.ir.steps import Kernel

__all__ = ["RULES", "parse_kernel"]

RULES = (
    arith.RULES
    | control.RULES
    | fixed.RULES
    | functions.RULES
    | hcl.RULES
    | linalg.RULES
    | memory.RULES
    | tensors.RULES
)


def parse_kernel(
    text: str, file: str = "<kernel>", top: str | None = None, params: Mapping[str, int | float] = {}
) -> Kernel:
    """Like `read_kernel`, for text. `file` is the name that messages use."""
    aliases = Aliases(file)
    function = find_top(parse(aliases.take_resources(text), file), aliases, file, top)
    lowering = Lowering(RULES, aliases, function.symbols, Position(file, function.statement.line))
    try:
        return functions.lower_kernel(lowering, lowering.read(function.statement), params)
    except RecursionError:  # each kind of nesting has its limit, but together they can be too deep
        cause = "loops, calls and aliases nest too deeply here"
        raise InputError(cause, lowering.builder.position, "nest them less deeply") from None
