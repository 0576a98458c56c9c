"""Functions: the kernel's own, with its ports, and those that it calls, which are inlined."""

from collections.abc import Mapping, Sequence

from hlsfuse.errors import InputError
from hlsfuse.frontends.mlir import custom
from hlsfuse.frontends.mlir.attributes import Signature
from hlsfuse.frontends.mlir.hcl import steps_of
from hlsfuse.frontends.mlir.lowering import (
    Data,
    Frame,
    Lowering,
    Memory,
    Rule,
    Value,
    check_supported,
    data,
    listing,
    readable,
)
from hlsfuse.frontends.mlir.memory import is_whole, storage
from hlsfuse.frontends.mlir.operation import Operation
from hlsfuse.frontends.mlir.spellings import current_name
from hlsfuse.frontends.mlir.types import INDEX, MlirType
from hlsfuse.frontends.parameters import check_names, scalar_value
from hlsfuse.frontends.views import View
from hlsfuse.ir.program import Buffer, Role
from hlsfuse.ir.steps import Kernel
from hlsfuse.ir.types import I32


def lower_kernel(lowering: Lowering, function: Operation, params: Mapping[str, int | float]) -> Kernel:
    signature, builder = _signature(function), lowering.builder
    for type in signature.inputs + signature.results:
        check_supported(type, function.position)
        if type.kind == "vector":
            raise function.error(f"has {type} in its signature, which is not supported", "pass a memref")
    ports = []
    for k, (name, type) in enumerate(function.regions[0].arguments):
        element, shape = storage(type, _is_marked_unsigned(function, "itypes", k), function.position)
        role = Role.VALUE if type.kind == "scalar" else Role.ARGUMENT
        port = Buffer(
            readable(name, "arg"), element, shape, role, function.position, declared=_declared(type)
        )
        ports.append((builder.argument(port, assumed=I32 if type == INDEX else None), type))
    check_names(params, [port.name for port, _ in ports if port.role is Role.VALUE], function.position)
    arguments = [_argument(lowering, port, type, params) for port, type in ports]
    results = _inline(lowering, function, arguments)
    for k, (value, type) in enumerate(zip(results, signature.results, strict=True)):
        name = "result" if len(results) == 1 else f"result{k}"
        _return(lowering, function, value, type, name, _is_marked_unsigned(function, "otypes", k))
    program = builder.finish(function.attribute(str, "sym_name"), function.position)
    return Kernel(program, steps_of(lowering, program), tuple(lowering.notes))


def _signature(function: Operation) -> Signature:
    return function.attribute(Signature, "function_type", "type")


def _declared(type: MlirType) -> str:
    """A design has buffers only."""
    return type.text.replace("tensor", "memref", 1)


def _is_marked_unsigned(function: Operation, attribute: str, place: int) -> bool:
    return (function.text(attribute, f"extra_{attribute}") or "")[place : place + 1] == "u"


def _argument(lowering: Lowering, port: Buffer, type: MlirType, params: Mapping[str, int | float]) -> Value:
    if type.kind == "tensor":
        lowering.builder.allow_dropping(port)
    if port.role is Role.ARGUMENT:
        return Memory(type, View.whole(lowering.builder, port))
    return Data(type, [scalar_value(port, params)], is_unsigned=port.type != type.scalar)


def _return(
    lowering: Lowering, function: Operation, value: Value, type: MlirType, name: str, is_unsigned: bool
) -> None:
    builder = lowering.builder
    element, shape = storage(type, is_unsigned, function.position)
    if isinstance(value, Memory) and is_whole(value.view) and builder.can_return(value.view.buffer):
        buffer = value.view.buffer
        if buffer.name in lowering.unnamed:
            builder.rename(buffer, name)
    else:
        buffer = builder.local(name, element, shape)
        if isinstance(value, Memory):
            View.whole(builder, buffer).copy_from(value.view)
        else:
            builder.store(buffer, [], data(function, value).lanes[0])
    builder.result(buffer, _declared(type))


def _inline(lowering: Lowering, function: Operation, arguments: Sequence[Value]) -> list[Value]:
    signature = _signature(function)
    function.require(
        [value.type for value in arguments] == signature.inputs, "a block of its arguments' types"
    )
    lowering.frames.append(Frame(function.attribute(str, "sym_name")))
    results = lowering.body(function, function.regions[0], arguments, signature.results)
    lowering.frames.pop()
    return results


def _call(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    name = op.attribute(str, "callee")
    callers = [frame.function for frame in lowering.frames]
    if name in callers:
        chain = " -> ".join(f"@{caller}" for caller in [*callers[callers.index(name) :], name])
        raise InputError(f"recursion is not supported: {chain}", op.position, "write it as a loop")
    statement = lowering.symbols.get(name)
    if not statement or current_name(statement.name, lowering.rules) != "func.func":
        raise InputError(f"there is no function @{name}", op.position, "define it in the same module")
    function = lowering.read(statement)
    if not function.regions or not function.regions[0].statements:
        raise InputError(f"@{name} is called but has no body", op.position, "define it in this file")
    if (given := [operand.type for operand in operands]) != (wanted := _signature(function).inputs):
        raise op.error(f"passes {listing(given)}, but @{name} takes {listing(wanted)}")
    with lowering.builder.region(name):
        return _inline(lowering, function, operands)


RULES = {
    "func.func": Rule(custom.function),
    "func.call": Rule(custom.call, _call),
    "func.return": Rule(custom.terminator),
}
