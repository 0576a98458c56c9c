"""Quantization schemes, which change a kernel's types from outside its algorithm."""

from hlsfuse.frontends.hcl.expressions import Tensor
from hlsfuse.frontends.hcl.operation import RETYPING, Function
from hlsfuse.frontends.hcl.schedule import MADE, Schedule, input_tensors
from hlsfuse.frontends.hcl.tracing import listed, mistake
from hlsfuse.frontends.hcl.types import Fixed, Int, Type, UFixed, UInt, dtype_of


class Scheme:
    """Gives tensors other types. The function runs again with them."""

    def __init__(self, inputs: list[Tensor], function: Function) -> None:
        self._inputs, self._function = inputs, function
        self._made: list[Tensor] = []
        self._types: dict[int, Type] = {}
        hidden = MADE.set(None)
        try:
            self._schedule(self._made, "")
        finally:
            MADE.reset(hidden)

    def downsize(self, inputs: object, dtype: Type | str) -> None:
        self._retype(inputs, dtype_of(dtype), isinstance(dtype_of(dtype), Int | UInt))

    def quantize(self, inputs: object, dtype: Type | str) -> None:
        self._retype(inputs, dtype_of(dtype), isinstance(dtype_of(dtype), Fixed | UFixed))

    def _retype(self, inputs: object, dtype: Type, is_right_kind: bool) -> None:
        if not is_right_kind:
            raise mistake(
                f"this step cannot give {dtype}", "quantize gives fixed point, and downsize integers"
            )
        for tensor in listed(inputs):
            places = [place for place, made in enumerate(self._made) if made is tensor]
            if places:
                self._types[places[0]] = dtype
            elif any(tensor is given for given in self._inputs):
                tensor._storage.dtype = dtype
            else:
                raise mistake("this is not a tensor of the scheme", "give an input, or one such as kernel.B")

    def _schedule(self, made: list[Tensor], name: str) -> Schedule:
        token = RETYPING.set((made, self._types))
        try:
            return Schedule(self._inputs, self._function, name)
        finally:
            RETYPING.reset(token)


def create_scheme(inputs: object, func: Function) -> Scheme:
    return Scheme(input_tensors(inputs), func)


def create_schedule_from_scheme(scheme: Scheme, name: str = "") -> Schedule:
    return scheme._schedule([], name)
