"""Concrete instances in words, for errors, refusals and failed proofs."""

from typing import NoReturn

from hlsfuse.errors import Position, ProofError
from hlsfuse.ir.instances import Site, Touch
from hlsfuse.ir.relations import Point

UNEQUAL = "the design is not equal to its kernel: "


def fail(cause: str, position: Position) -> NoReturn:
    raise ProofError(UNEQUAL + cause, position)


def instance(site: Site, values: tuple[int, ...], touch: Touch | None = None) -> str:
    """`line 7 (i = 0, j = 3)`."""
    line = (touch.position if touch else site.statement.position).line
    return f"line {line}" + (f" ({site.describe(values)})" if site.depth else "")


def element(buffer: str, indices: tuple[int, ...]) -> str:
    return f"{buffer}{list(indices) or ''}"


def element_of(touch: Touch, values: tuple[int, ...], point: Point) -> str:
    """The element that an access touches in one iteration or instance."""
    reach = touch.elements if len(values) == touch.elements.inputs else touch.footprint
    return element(touch.buffer, reach.at(values, point.parameters).first().outputs)


def sizes(point: Point) -> str:
    """`, with n = 4`, or nothing."""
    values = ", ".join(f"{name} = {value}" for name, value in point.parameters.items())
    return f", with {values}" if values else ""
