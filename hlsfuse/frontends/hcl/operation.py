"""Tensors, the stages that compute them, and reductions."""

import inspect
import math
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from numbers import Real
from typing import Any

from hlsfuse.frontends.builder import Values
from hlsfuse.frontends.hcl import arithmetic
from hlsfuse.frontends.hcl.control import axis, for_
from hlsfuse.frontends.hcl.expressions import Axis, Expr, Tensor, new_tensor, value_of, variable
from hlsfuse.frontends.hcl.lowering import Lowering
from hlsfuse.frontends.hcl.tracing import chosen_name, listed, mistake, record, trace
from hlsfuse.frontends.hcl.types import Int, Type, UInt, dtype_of, to_ir
from hlsfuse.frontends.hcl.values import constant, converted, of_type
from hlsfuse.ir import program as ir
from hlsfuse.ir.types import BOOL, FixedType, FloatType

MAX_ELEMENTS = 1 << 40

DataType = Type | str | None
Function = Callable[..., object]

# While a scheme's function runs: the tensors so far, and the types that replace theirs, by number.
RETYPING: ContextVar[tuple[list[Tensor], dict[int, Type]] | None] = ContextVar("retyping", default=None)


def placeholder(shape: Sequence[int], name: str | None = None, dtype: DataType = None) -> Tensor:
    """An argument. With the shape (), it is a scalar."""
    return _tensor(chosen_name(name, "tensor"), _shape(shape), dtype)


def compute(
    shape: Sequence[int], fcompute: Function, name: str | None = None, dtype: DataType = None
) -> Tensor:
    """A new tensor whose element at each index is `fcompute(*index)`."""
    tensor = _tensor(chosen_name(name, "tensor"), _shape(shape) or (1,), dtype)
    tensor.axis = _stage(tensor.name, tensor.shape, fcompute, tensor, tensor)
    return tensor


def update(tensor: Tensor, fcompute: Function, name: str | None = None) -> Tensor:
    """Overwrite each element, in row-major order."""
    _stage(name or f"{_checked(tensor).name}_updated", _checked(tensor).shape, fcompute, tensor, None)
    return tensor


def mutate(domain: Sequence[object], fcompute: Function, name: str | None = None) -> None:
    """Run the statements of `fcompute` at each index."""
    if not isinstance(domain, tuple | list) or not domain:
        raise mistake("the domain is not a tuple of sizes", "write one such as (10,)")
    _stage(name or "mutate", domain, fcompute, None, None)


def scalar(init_val: object = 0, name: str | None = None, dtype: DataType = None) -> Tensor:
    tensor = _tensor(chosen_name(name, "scalar"), (), dtype)
    tensor.v = init_val
    return tensor


def const_tensor(values: Any, name: str | None = None, dtype: DataType = None) -> Tensor:
    from hlsfuse.frontends.hcl.arrays import Array

    def contents(dtype: Type) -> tuple[int, ...]:
        return Array(values, dtype).bits()

    return _tensor(chosen_name(name, "table"), _shape(Array(values, dtype).shape) or (1,), dtype, contents)


copy = const_tensor


def _tensor(
    name: str,
    shape: tuple[int, ...],
    dtype: DataType,
    contents: Callable[[Type], tuple[int, ...]] | None = None,
) -> Tensor:
    made, types = RETYPING.get() or ([], {})
    chosen = types.get(len(made), dtype_of(dtype))
    made.append(new_tensor(name, shape, chosen, contents(chosen) if contents else ()))
    return made[-1]


def _shape(shape: object) -> tuple[int, ...]:
    sizes: Sequence[Any] = shape if isinstance(shape, tuple | list) else [None]
    if not all(isinstance(size, Real) and float(size).is_integer() and float(size) > 0 for size in sizes):
        raise mistake(
            f"the shape {shape} is not a tuple of positive whole numbers", "write one such as (10,)"
        )
    if math.prod(sizes) > MAX_ELEMENTS:
        raise mistake(f"the shape {shape} has over 2^40 elements", "make it smaller")
    return tuple(map(int, sizes))


def _checked(tensor: object) -> Tensor:
    if not isinstance(tensor, Tensor):
        raise mistake(
            f"this needs a tensor, not a {type(tensor).__name__}", "pass the tensor with no indices"
        )
    return tensor


def _stage(
    name: str, sizes: Sequence[object], function: Function, target: Tensor | None, owner: object
) -> list[Axis]:
    axes = [axis(word, 0, size) for word, size in zip(_axis_names(function, len(sizes)), sizes, strict=True)]

    def iteration() -> None:
        inner, result = trace(function, *axes)
        record(lambda lowering: lowering.run(inner.statements))
        if target is not None:
            target[tuple(axes)] = result
        elif result is not None:
            raise mistake("the function of hcl.mutate returns a value", "store it, or use hcl.compute")

    body, _ = trace(iteration)

    def emit(lowering: Lowering) -> None:
        def run(_: Values) -> Values:
            lowering.run(body.statements)
            return ()

        if target is not None:
            lowering.buffer(target._storage)
        with lowering.stage(name, owner) as label:
            lowering.loops([index._counter for index in axes], run, label=label)

    record(emit)
    return axes


def _axis_names(function: Function, rank: int) -> list[str]:
    if not callable(function):
        raise mistake("this needs a function of the indices", "write one such as lambda i, j: A[i, j]")
    signature = inspect.signature(function)
    try:
        bound = signature.bind(*range(rank)).arguments
    except TypeError:
        cause = f"the function takes {signature}, but the shape has {rank} {'dimension' + 's' * (rank != 1)}"
        raise mistake(cause, "give it one parameter for each") from None
    named = {place: name for name, place in bound.items() if isinstance(place, int) and name.strip("_")}
    return [named.get(place, f"i{place}") for place in range(rank)]


# Expressions.


def cast(dtype: Type | str, expr: object) -> Expr:
    return Expr(value_of(expr)).astype(dtype)


def select(cond: object, true_val: object, false_val: object) -> Expr:
    return Expr(arithmetic.selected(value_of(cond), value_of(true_val), value_of(false_val)))


def bitcast(tensor: object, dst_dtype: Type | str, name: str | None = None) -> Tensor | Expr:
    """The same bits as another type, for an expression or for each element of a tensor."""
    if isinstance(tensor, Tensor):
        source = tensor
        return compute(
            source.shape, lambda *i: bitcast(source[i], dst_dtype), name or f"{source.name}_bits", dst_dtype
        )
    value, type = value_of(tensor), to_ir(dtype_of(dst_dtype))
    if value.type.width != type.width:
        raise mistake(
            f"{Expr(value).dtype} and {dst_dtype} differ in width", "convert it with hcl.cast first"
        )
    return Expr(arithmetic.reinterpreted(value, type))


def _library(name: str) -> Callable[[object], Expr]:
    return lambda x: Expr(arithmetic.library(name, value_of(x)))


exp, log, log2, log10, sqrt = map(_library, ("exp", "log", "log2", "log10", "sqrt"))
sin, cos, tan, tanh = map(_library, ("sin", "cos", "tan", "tanh"))


def power(x: object, y: object) -> Expr:
    return Expr(arithmetic.library("pow", value_of(x), value_of(y)))


# Reductions.

_AXIS_FIX = "make it with hcl.reduce_axis; for the greater of two values, write hcl.select(a > b, a, b)"


def reduce_axis(lower: object, upper: object, name: str | None = None) -> Axis:
    return axis(chosen_name(name, "r"), lower, upper)


def reducer(
    init_val: object, freduce: Function, dtype: DataType = "int32", name: str | None = None
) -> Callable[..., Expr]:
    """`freduce(term, total)` gives the next total. `init_val` may be a function of the total's type."""

    def reduction(
        expr: object, axis: object, where: object = True, name: str | None = name, dtype: DataType = dtype
    ) -> Expr:
        axes = listed(axis)
        if not axes or not all(isinstance(index, Axis) for index in axes):
            raise mistake("this axis is not a reduction axis", _AXIS_FIX)
        type, test = to_ir(dtype_of(dtype)), arithmetic.truth(value_of(where))
        start = converted(value_of(init_val(type) if callable(init_val) else init_val), type)
        key, total = variable(of_type(type, start.emit), "the total")
        body, result = trace(freduce, Expr(value_of(expr)), total)
        following = converted(value_of(result), type)

        def emit(lowering: Lowering, _: object) -> ir.Expr:
            def combine() -> Values:
                with lowering.scope(inherits=True):
                    lowering.run(body.statements)
                    return [lowering.value(following, type)]

            def step(carried: Values) -> Values:
                with lowering.binding({key: carried[0]}):
                    return lowering.builder.branch(lowering.value(test, BOOL), combine, lambda: carried)

            (last,) = lowering.loops([index._counter for index in axes], step, [lowering.value(start, type)])
            lowering.builder.suggest_name(last, name or "total")
            return last

        return Expr(of_type(type, emit, is_safe=False))

    return reduction


def _extreme(name: str) -> Callable[..., Expr]:
    def start(type: Any) -> Expr:
        raw = type.raw if isinstance(type, FixedType) else type
        if isinstance(type, FloatType):
            return Expr(constant(math.inf if name == "min" else -math.inf))
        bits = raw.encode(raw.highest if name == "min" else raw.lowest)
        return Expr(of_type(type, lambda *_: ir.Const(bits, type)))

    def pick(term: Expr, total: Expr) -> Expr:
        return Expr(arithmetic.binary(name, value_of(term), value_of(total)))

    return reducer(start, pick, name=name)


sum = reducer(0, lambda term, total: term + total, name="sum")
max, min = _extreme("max"), _extreme("min")


# Packing.


def pack(
    tensor: Tensor, axis: int = 0, factor: int | None = None, name: str | None = None, dtype: DataType = None
) -> Tensor:
    """Join each `factor` elements along the axis into one, the first in the lowest bits."""
    bits = _checked(tensor).dtype.bits
    count = _factor(tensor, factor or (dtype_of(dtype).bits // bits if dtype else 0), tensor.shape[axis])
    packed = type(tensor.dtype)(bits * count)

    def element(*indices: Expr) -> Expr:
        word = scalar(0, "word", packed)
        with for_(0, count, name="lane") as lane:
            word.v[bits * lane : bits * lane + bits] = tensor[
                _with(indices, axis, indices[axis] * count + lane)
            ]
        return word.v

    return compute(_with(tensor.shape, axis, tensor.shape[axis] // count), element, name, packed)


def unpack(
    tensor: Tensor, axis: int = 0, factor: int | None = None, name: str | None = None, dtype: DataType = None
) -> Tensor:
    """The inverse of `pack`."""
    whole = _checked(tensor).dtype.bits
    count = _factor(tensor, factor or (whole // dtype_of(dtype).bits if dtype else 0), whole)
    bits = whole // count

    def element(*indices: Expr) -> object:
        start = indices[axis] % count * bits
        return tensor[_with(indices, axis, indices[axis] // count)][start : start + bits]

    return compute(
        _with(tensor.shape, axis, tensor.shape[axis] * count), element, name, type(tensor.dtype)(bits)
    )


def _factor(tensor: Tensor, factor: int, whole: int) -> int:
    if not isinstance(tensor.dtype, Int | UInt) or factor < 1 or whole % factor:
        raise mistake(
            f"{tensor} cannot be packed or unpacked by {factor}", f"give integers, and a factor of {whole}"
        )
    return factor


def _with(items: Sequence[Any], place: int, item: object) -> tuple[Any, ...]:
    return tuple(item if k == place % len(items) else other for k, other in enumerate(items))
