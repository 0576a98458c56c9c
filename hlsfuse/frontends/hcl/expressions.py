"""The objects that a kernel computes with: expressions, tensors and their elements."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import reduce
from numbers import Integral, Real
from typing import NoReturn

from hlsfuse.frontends.hcl import arithmetic
from hlsfuse.frontends.hcl.lowering import Counter, Lowering, Storage, simplified
from hlsfuse.frontends.hcl.tracing import here, mistake, record
from hlsfuse.frontends.hcl.types import Type, dtype_of, from_ir, to_ir
from hlsfuse.frontends.hcl.values import Value, constant, converted, holding, of_type
from hlsfuse.ir import program as ir
from hlsfuse.ir.types import IntType


def value_of(operand: object) -> Value:
    if isinstance(operand, Operand):
        return operand._value()
    if isinstance(operand, Real):
        number = int(operand) if isinstance(operand, Integral) else float(operand)
        return constant(operand if isinstance(operand, bool) else number)
    found = "None" if operand is None else f"a {type(operand).__name__}"
    fix = "return the element from the function" if operand is None else "put a table in hcl.const_tensor"
    raise mistake(f"{found} stands where a number or an expression is needed", fix)


def _operator(name: str, is_reflected: bool = False) -> Callable[[Operand, object], Expr]:
    def method(self: Operand, other: object) -> Expr:
        a, b = (other, self) if is_reflected else (self, other)
        return Expr(arithmetic.binary(name, value_of(a), value_of(b)))

    return method


def _operators(name: str) -> tuple[Callable[[Operand, object], Expr], Callable[[Operand, object], Expr]]:
    return _operator(name), _operator(name, is_reflected=True)


class Operand:
    __array_ufunc__ = None  # so that a NumPy number on the left defers to these operators
    __hash__ = object.__hash__

    __add__, __radd__ = _operators("add")
    __sub__, __rsub__ = _operators("sub")
    __mul__, __rmul__ = _operators("mul")
    __truediv__, __rtruediv__ = _operators("div")
    __floordiv__, __rfloordiv__ = _operators("floordiv")
    __mod__, __rmod__ = _operators("rem")
    __lshift__, __rlshift__ = _operators("shl")
    __rshift__, __rrshift__ = _operators("shr")
    __and__, __rand__ = _operators("and")
    __or__, __ror__ = _operators("or")
    __xor__, __rxor__ = _operators("xor")
    __lt__, __le__, __gt__, __ge__ = map(_operator, ("lt", "le", "gt", "ge"))

    def __eq__(self, other: object) -> Expr | bool:  # type: ignore[override]
        return other is not None and _operator("eq")(self, other)

    def __ne__(self, other: object) -> Expr | bool:  # type: ignore[override]
        return other is None or _operator("ne")(self, other)

    def __neg__(self) -> Expr:
        return Expr(arithmetic.negated(self._value()))

    def __invert__(self) -> Expr:
        return Expr(arithmetic.inverted(self._value()))

    def __abs__(self) -> Expr:
        return Expr(arithmetic.magnitude(self._value()))

    def __bool__(self) -> NoReturn:
        cause = "Python's if, while, and, or, not, min and max cannot test a value of the kernel"
        raise mistake(cause, "use hcl.if_, hcl.while_, hcl.and_, hcl.or_, hcl.not_ or hcl.select")

    def __index__(self) -> NoReturn:
        cause = "Python needs a number here, and this is a value of the kernel"
        raise mistake(
            cause, "use hcl.for_ for a range, hcl.const_tensor for a list, and hcl.exp for math.exp"
        )

    def astype(self, dtype: Type | str) -> Expr:
        return Expr(converted(self._value(), to_ir(dtype_of(dtype))))

    def _value(self) -> Value:
        raise NotImplementedError


class Expr(Operand):
    def __init__(self, value: Value) -> None:
        self._held = value

    @property
    def dtype(self) -> Type:
        return from_ir(self._held.type)

    def __getitem__(self, bits: object) -> Expr:
        """One bit, or the bits from `start` up to but not including `stop`, as an unsigned integer."""
        start, width, mask = self._field(bits)
        return Expr(converted(value_of(self._unsigned() >> start & mask), IntType(width, signed=False)))

    def __setitem__(self, bits: object, value: object) -> None:
        raise mistake("only the bits of a tensor's element can be set", "keep the value in an hcl.scalar")

    def __iter__(self) -> NoReturn:
        raise mistake("an expression is not a sequence", "index a tensor, or take bits with x[start:stop]")

    def reverse(self) -> Expr:
        """The bits in the opposite order."""
        whole, width = self._unsigned(), self._held.type.width
        moved = ((whole >> k & 1) << width - 1 - k for k in range(width))
        return reduce(lambda a, b: a | b, moved).astype(self.dtype)

    def _value(self) -> Value:
        return self._held

    def _unsigned(self) -> Expr:
        return Expr(converted(self._held, IntType(arithmetic.integer_type(self._held).width, signed=False)))

    def _field(self, bits: object) -> tuple[Expr, int, Expr]:
        """The lowest bit, the greatest width, and a mask for the low bits of a value."""
        width = arithmetic.integer_type(self._held).width
        part = bits if isinstance(bits, slice) else slice(bits, None)
        start = Expr(value_of(0 if part.start is None else part.start))
        stop = width if part.stop is None else part.stop
        count = simplified(value_of(stop - start if part is bits else 1))
        is_outside = start._held.high < 0 or start._held.low + max(count.low, 1) > width
        if count.high <= 0 or is_outside or part.step is not None:
            raise mistake(f"these are not bits of {self.dtype}", f"write x[start:stop], from 0 up to {width}")
        one = Expr(converted(constant(1), IntType(max(width + 2, 32))))
        return start, min(count.high, width), (one << Expr(count)) - 1


class Axis(Expr):
    """A loop's variable."""

    def __init__(self, counter: Counter) -> None:
        low, high = counter.range
        super().__init__(
            Value(holding(low, high), lambda lowering, _: lowering.variable(counter, counter.name), low, high)
        )
        self.name, self._counter = counter.name, counter
        self._place: tuple[str, int] | None = None  # once scheduled: its stage, and its number there


class Element(Expr):
    def __init__(self, storage: Storage, indices: tuple[Value, ...]) -> None:
        self._storage, self._indices = storage, () if storage.is_scalar else indices
        limits = zip(indices, storage.shape, strict=True)
        is_safe = all(index.is_safe and index.low >= 0 and index.high < size for index, size in limits)
        super().__init__(of_type(to_ir(storage.dtype), self._load, is_safe))

    def __setitem__(self, bits: object, value: object) -> None:
        start, _, mask = self._field(bits)
        type = self._unsigned().dtype
        field, ones = ((Expr(value_of(x)) & mask).astype(type) << start for x in (value, mask))
        self._set(self._unsigned() & ~ones | field)

    def _load(self, lowering: Lowering, _: object) -> ir.Expr:
        buffer, indices = lowering.buffer(self._storage), [lowering.value(i) for i in self._indices]
        return lowering.fixed.get(self._storage) or lowering.builder.load(buffer, indices)

    def _set(self, operand: object) -> None:
        storage, value = self._storage, converted(value_of(operand), self._held.type)
        if storage.contents:
            raise mistake(f"{storage.name} is a constant, and cannot be written", "copy it with hcl.compute")

        def emit(lowering: Lowering) -> None:
            buffer, indices = lowering.buffer(storage), [lowering.value(i) for i in self._indices]
            lowering.written.add(storage)
            lowering.builder.store(buffer, indices, lowering.value(value, buffer.type))

        record(emit)


class Tensor(Operand):
    """An array, or the part of one that its first indices select."""

    def __init__(self, storage: Storage, prefix: tuple[Value, ...] = ()) -> None:
        self._storage, self._prefix = storage, prefix
        self.axis: list[Axis] = []
        self._stage: str | None = None  # its name in a schedule

    @property
    def name(self) -> str:
        return self._storage.name

    @property
    def dtype(self) -> Type:
        return self._storage.dtype

    type = dtype  # its name in HeteroCL's samples

    @property
    def shape(self) -> tuple[int, ...]:
        return self._storage.shape[len(self._prefix) :]

    @property
    def v(self) -> Element:
        """The value of a scalar."""
        if self.shape != (1,):
            fix = f"give it {len(self.shape)} {'index' if len(self.shape) == 1 else 'indices'}"
            raise mistake(f"{self.name} has the shape {self.shape}, and is used as one number", fix)
        return Element(self._storage, self._indices(0))

    @v.setter
    def v(self, value: object) -> None:
        self.v._set(value)

    def __getitem__(self, key: object) -> Element | Tensor:
        indices = self._indices(key)
        return (Element if len(indices) == len(self._storage.shape) else Tensor)(self._storage, indices)

    def __setitem__(self, key: object, value: object) -> None:
        target = self[key]
        (target if isinstance(target, Element) else target.v)._set(value)

    def __iter__(self) -> Iterator[Element | Tensor]:
        return (self[k] for k in range(self.shape[0]))

    def __repr__(self) -> str:
        return f"Tensor({self.name!r}, {self.shape}, {self.dtype})"

    def _value(self) -> Value:
        return self.v._value()

    def _indices(self, key: object) -> tuple[Value, ...]:
        given = key if isinstance(key, tuple) else (key,)
        if len(given) > len(self.shape):
            raise mistake(f"{self.name} of shape {self.shape} has {len(given)} indices", "remove the others")
        indices = tuple(map(value_of, given))
        for index in indices:
            arithmetic.integer_type(index)
            if self._storage.is_scalar and not index.low <= 0 <= index.high:
                raise mistake(f"the scalar {self.name} has only element 0", f"write {self.name}.v")
        return self._prefix + indices


def new_tensor(name: str, shape: tuple[int, ...], dtype: Type, contents: tuple[int, ...] = ()) -> Tensor:
    """A shape of () makes a scalar."""
    return Tensor(Storage(name, shape or (1,), dtype, here(), contents, is_scalar=not shape))


def variable(like: Value, name: str) -> tuple[object, Expr]:
    """An expression for whatever the lowering binds to the key."""
    key = object()
    value = replace(like, emit=lambda lowering, _: lowering.variable(key, name), adapts=False, is_safe=True)
    return key, Expr(value)
