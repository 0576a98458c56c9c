"""HeteroCL's API: `import hlsfuse.hcl as hcl`. docs/python.md describes it."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, get_args

from hlsfuse.frontends.hcl import operation
from hlsfuse.frontends.hcl.control import (
    Stage,
    and_,
    break_,
    def_,
    elif_,
    else_,
    for_,
    if_,
    not_,
    or_,
    print,
    return_,
    while_,
)  # fmt: skip
from hlsfuse.frontends.hcl.operation import (
    bitcast,
    cast,
    compute,
    const_tensor,
    copy,
    cos,
    exp,
    log,
    log2,
    log10,
    max,
    min,
    mutate,
    pack,
    placeholder,
    power,
    reduce_axis,
    reducer,
    scalar,
    select,
    sin,
    sqrt,
    sum,
    tan,
    tanh,
    unpack,
    update,
)  # fmt: skip
from hlsfuse.frontends.hcl.schedule import Partition, Schedule, create_schedule, customize
from hlsfuse.frontends.hcl.scheme import create_schedule_from_scheme, create_scheme
from hlsfuse.frontends.hcl.tracing import mistake
from hlsfuse.frontends.hcl.types import Fixed, Float, Index, Int, Type, UFixed, UInt, from_ir, init
from hlsfuse.ir.printer import print_program
from hlsfuse.ir.program import Buffer, Role
from hlsfuse.ir.steps import Design, FuseMode
from hlsfuse.ir.types import IntType

if TYPE_CHECKING:
    from hlsfuse.flows.native import Native
    from hlsfuse.frontends.hcl.arrays import Array

__all__ = [
    "Fixed", "Float", "Index", "Int", "Partition", "Schedule", "Stage", "Type", "UFixed", "UInt", "and_",
    "asarray", "bitcast", "break_", "build", "cast", "cast_np", "compute", "const_tensor", "copy", "cos",
    "create_schedule", "create_schedule_from_scheme", "create_scheme", "customize", "def_", "elif_",
    "else_", "exp", "for_", "if_", "init", "log", "log2", "log10", "lower", "max", "min", "mutate",
    "not_", "operation", "or_", "pack", "placeholder", "power", "print", "reduce_axis", "reducer",
    "return_", "scalar", "select", "sin", "sqrt", "sum", "tan", "tanh", "unpack", "update", "while_",
]  # fmt: skip

_TARGETS = ("vhls", "vitis", "vivado", "c", "mlir")


def asarray(np_array: Any, dtype: Type | str | None = None) -> Array:
    from hlsfuse.frontends.hcl.arrays import Array

    return Array(np_array, dtype)


def cast_np(np_array: Any, dtype: Type | str) -> Any:
    """The values that an array of this type would hold."""
    return asarray(np_array, dtype).asnumpy()


def lower(schedule: Schedule, *, fuse: FuseMode = "manual", reassociate: bool = False) -> str:
    """The proved design, as `--emit ir` prints it."""
    return print_program(_design(schedule, fuse, reassociate).program)


def build(
    schedule: Schedule, target: str | None = None, *, fuse: FuseMode = "manual", reassociate: bool = False
) -> Any:
    """The proved design as a function to call, or with a target as code."""
    if target is not None and target not in _TARGETS:
        raise mistake(f"the target {target!r} is not supported", f"use one of {', '.join(_TARGETS)}")
    design = _design(schedule, fuse, reassociate)
    if target is None:
        return _Function(design)
    if target == "mlir":
        from hlsfuse.backends.mlir import emit_mlir

        return emit_mlir(design)
    from hlsfuse.backends.cpp import emit_c, emit_cpp

    return emit_c(design) if target == "c" else emit_cpp(design, "vivado" if target == "vivado" else "vitis")


def _design(schedule: Schedule, fuse: FuseMode, reassociate: bool = False) -> Design:
    from hlsfuse.compiler import compile_kernel

    if not isinstance(schedule, Schedule):
        raise mistake("this needs a schedule", "make one with hcl.create_schedule")
    if fuse not in get_args(FuseMode):
        raise mistake(f"fuse cannot be {fuse!r}", f"use one of {', '.join(get_args(FuseMode))}")
    return compile_kernel(schedule.kernel(), fuse, reassociate=reassociate)


class _Function:
    """Takes an array for each input and then for each result, and writes into those that the kernel does."""

    def __init__(self, design: Design) -> None:
        self._design = design
        self._ports = [port for port in design.kernel.ports if port.role is not Role.OUTPUT]
        for port in self._ports:
            if port.role is Role.INPUT:
                cause = f"{port.name} of {port.position} is read, but it is neither an input nor computed"
                raise mistake(cause, "pass it to hcl.create_schedule, or compute it inside the kernel")

    @cached_property
    def _native(self) -> Native:
        from hlsfuse.flows.native import Native

        return Native(self._design)

    def __call__(self, *arguments: Any) -> None:
        import numpy as np

        if len(arguments) != len(self._ports):
            names = ", ".join(port.name for port in self._ports)
            raise mistake(
                f"the kernel takes {len(self._ports)} arrays, not {len(arguments)}", f"pass {names}"
            )
        arrays = dict(zip(self._ports, map(_typed, arguments, self._ports), strict=True))
        ports = self._design.kernel.ports
        given = [arrays.get(p) or asarray(np.zeros(p.shape, int), from_ir(p.type)) for p in ports]
        sizes = {
            p.name: int(a.raw[0])
            for p, a in arrays.items()
            if p.name in self._design.kernel.assumed.variables
        }
        if not self._design.kernel.assumed.evaluate(sizes):
            raise mistake(
                "these sizes take the kernel out of bounds", f"keep to {self._design.kernel.assumed}"
            )
        finals = dict(zip(ports, self._native([array.raw for array in given]), strict=True))
        for argument, (port, array) in zip(arguments, arrays.items(), strict=True):
            if (final := finals[port]) is not None:
                array.raw = final
                _hand_back(array, argument, port)


def _typed(argument: Any, port: Buffer) -> Array:
    """A copy in the port's type."""
    array = asarray(argument, dtype := from_ir(port.type))
    if isinstance(argument, type(array)) and argument.type != port.type:
        are_integers = isinstance(argument.type, IntType) and isinstance(port.type, IntType)
        if not are_integers or argument.type.width != port.type.width:
            raise mistake(
                f"{port.name} is {dtype}, but its array is {argument.dtype}", f"give hcl.asarray {dtype}"
            )
    if (array.shape or (1,)) != (port.shape or (1,)):
        raise mistake(
            f"{port.name} has the shape {port.shape}, but its array has {array.shape}", "make them agree"
        )
    return array


def _hand_back(array: Array, argument: Any, port: Buffer) -> None:
    import numpy as np

    values = array.asnumpy()
    if isinstance(argument, type(array)):
        argument.raw = array.raw if argument.type == array.type else asarray(values, argument.dtype).raw
        return
    if isinstance(argument, np.ndarray) and argument.flags.writeable:
        with np.errstate(all="ignore"):
            kept = values.astype(argument.dtype)
        if argument.dtype.kind == "f" or np.array_equal(kept, values):
            argument[...] = kept
            return
    fix = f"pass hcl.asarray(values, {array.dtype}), or a writable NumPy array of a type that holds it"
    raise mistake(f"what is passed for {port.name} cannot hold the result", fix)
