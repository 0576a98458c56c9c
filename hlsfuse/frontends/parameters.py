"""A config's `params`, which fix scalar arguments in the same way in every language."""

from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches

from hlsfuse.errors import InputError, Position
from hlsfuse.ir.program import Access, Buffer, Const
from hlsfuse.ir.types import IntType


def check_names(names: Iterable[str], scalars: Collection[str], position: Position) -> None:
    for name in sorted({*names} - {*scalars}):
        near = get_close_matches(name, scalars, n=1, cutoff=0)
        fix = f"did you mean {near[0]}?" if near else "remove it; the kernel has no scalar argument"
        raise InputError(f"the parameter {name} is not a scalar argument", position, fix)


def scalar_value(port: Buffer, params: Mapping[str, int | float]) -> Access | Const:
    """What a scalar argument reads as: itself, or the constant that it is fixed to."""
    if port.name not in params:
        return Access(port.name, (), port.type, port.position)
    value, type = params[port.name], port.type
    if isinstance(type, IntType) and not (value % 1 == 0 and type.lowest <= value <= type.highest):
        fix = f"give a whole number from {type.lowest} to {type.highest}"
        raise InputError(f"the parameter {port.name} cannot be {value}", port.position, fix)
    return Const.of(value, type)
