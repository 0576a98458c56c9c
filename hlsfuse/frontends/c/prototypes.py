"""The prototype that a design must keep, and the way from each parameter to its ports."""

import math
import re
from collections.abc import Iterator, Mapping
from itertools import takewhile
from pathlib import Path
from typing import get_args, get_type_hints

from hlsfuse.frontends.c import keeping, packing
from hlsfuse.frontends.c.excerpts import vacated
from hlsfuse.frontends.c.layout import Split
from hlsfuse.frontends.c.nodes import is_cpp
from hlsfuse.frontends.c.ports import Leaf, Ports
from hlsfuse.frontends.c.pragma_text import Pragma
from hlsfuse.frontends.c.spelling import Speller
from hlsfuse.frontends.c.types import Record, Stream, extents, innermost
from hlsfuse.ir.program import Interface
from hlsfuse.ir.prototype import Member, Parameter, Prototype, Route, Step

_MODES = get_args(get_type_hints(Interface)["mode"])
# The options of `interface` that only the vendor's tool looks at.
_PASSED_ON = (
    "latency", "max_read_burst_length", "max_write_burst_length", "num_read_outstanding",
    "num_write_outstanding", "max_widen_bitwidth", "register", "register_mode", "name", "clock", "channel",
    "storage_type", "storage_impl", "interrupt",
)  # fmt: skip


def read_prototype(ports: Ports, splits: Mapping[str, Split]) -> Prototype:
    sources, cursor = ports.lowering.sources, ports.top.cursor
    speller = Speller(is_cpp(home := sources.home(ports.top)))
    parameters = tuple(_parameter(ports, speller, number, splits) for number in range(len(ports.names)))
    routes = {leaf.buffer.name: _route(ports, speller, leaf, splits) for leaf in ports.leaves}
    result, namespaces, scope = speller.element(cursor.result_type), [], cursor.semantic_parent
    while scope is not None:
        namespaces += [scope.spelling] * (scope.kind.name == "NAMESPACE" and not scope.is_anonymous())
        scope = scope.semantic_parent
    if any(route.members for route in routes.values()):
        speller.headers["ap_int.h"] = None
    wiring = list(_wiring(ports))
    return Prototype(
        namespaces=tuple(reversed(namespaces)),
        result=result,
        parameters=parameters,
        routes=routes,
        headers=tuple(speller.headers),
        definitions=tuple(speller.definitions.values()),
        has_c_linkage=not is_cpp(home) or not cursor.mangled_name.startswith("_Z"),
        files=tuple(str(file.resolve()) for file in dict.fromkeys([home, *sources.files])),
        defines=sources.options.defines,
        include_dirs=tuple(str(Path(folder).resolve()) for folder in sources.options.include_dirs),
        vendor_headers=sources.has_vendor_headers,
        digest=sources.digest,
        cflags=sources.cflags,
        kept=keeping.excerpt(ports.lowering),
        vacated=vacated(ports.top),
        options={(n, mode): _options(p, mode) for n, p in wiring for mode in p.words if mode in _MODES},
        registers={n: p.written.get("bundle", "") for n, p in wiring if "s_axilite" in p.words},
        layouts=tuple((n, _layout(p)) for n, p in wiring if n is not None and p.kind != "interface"),
    )


def _parameter(ports: Ports, speller: Speller, number: int, splits: Mapping[str, Split]) -> Parameter:
    passing, type = ports.types[number]
    shape = lanes = tuple(extent for extent in extents(type) if isinstance(extent, int))
    own = [splits.get(leaf.buffer.name) for leaf in ports.leaves if leaf.parameter == number]
    if passing == "stream" or len(shape) < len(extents(type)):
        rows, longest = extents(type)[1:], max(math.prod(split.extents) for split in own if split)
        inner = shape[-len(rows) :] if rows and all(isinstance(extent, int) for extent in rows) else ()
        is_one = not inner and not any(split and split.extents for split in own)
        shape = (*lanes, longest) if passing == "stream" else () if is_one else (longest, *inner)
    node = ports.top.arguments[number]
    element, declarator = speller.parameter(node, passing, lanes if passing == "stream" else shape)
    return Parameter(
        ports.names[number], element, passing, declarator, shape, len(lanes) * (passing == "stream")
    )


def _route(ports: Ports, speller: Speller, leaf: Leaf, splits: Mapping[str, Split]) -> Route:
    number, split = leaf.parameter, splits.get(leaf.buffer.name)
    whole = ports.top.cursor.result_type if number is None else ports.top.arguments[number].cursor.type
    element, path = speller.leaf(whole, leaf.route)
    steps: list[Step] = [f".{step}" if step else () for step in path]
    stream = None if number is None else innermost(ports.types[number][1])
    if any(str(step).endswith("()") for step in path):
        fix = "pass it in an hls::stream, or as a struct of two numbers"
        raise ports.top.error(
            f"{leaf.buffer.name} is part of a std::complex, which only a stream can pass", fix
        )
    if split is not None:  # the count of a stream follows its lanes
        place = len(steps) - 1 if isinstance(stream, Stream) else steps.index(())
        steps[place] = tuple(split.pitches) if split.extents else "[0]"
    if not isinstance(stream, Stream) or not isinstance(stream.element, Record):
        own = len(list(takewhile(lambda step: step is None, leaf.route)))
        return Route(number, tuple(steps), element, inner=math.prod(leaf.buffer.shape[own:]))
    members = []
    for inner, type in packing.members(stream.element):
        spelled, path = speller.leaf(whole, inner)
        if type.width > 64 and not spelled.startswith("ap_"):
            raise ports.top.error(f"a stream's struct holds {spelled}", f"use ap_int<{type.width}>")
        members.append(
            Member(packing.spelled(tuple(step for step in path if step is not None)), spelled, type)
        )
    return Route(number, tuple(steps), f"ap_uint<{leaf.buffer.type.width}>", tuple(members))


def _wiring(ports: Ports) -> Iterator[tuple[int | None, Pragma]]:
    for pragma in ports.lowering.wiring.values():
        name = pragma.variable.partition(".")[0]
        if name == "return" or name in ports.names:
            yield None if name == "return" else ports.names.index(name), pragma


def _options(pragma: Pragma, mode: str) -> str:
    return _text(pragma, (*_PASSED_ON, "offset") if mode == "s_axilite" else _PASSED_ON)


def _layout(pragma: Pragma) -> str:
    fields = "".join(f".{field}" for field in re.findall(r"\.(\w+)", pragma.variable, re.A))
    return f"{pragma.kind} variable={{}}{fields}{_text(pragma, ('compact',))}"


def _text(pragma: Pragma, keys: tuple[str, ...]) -> str:
    """Only words and numbers, and no macro of the user's."""
    values = {
        key: str(pragma.numbers.get(key, value)) for key, value in pragma.written.items() if key in keys
    }
    plain = ((key, value) for key, value in values.items() if re.fullmatch(r"\w*", value, re.A))
    return "".join(f" {key}={value}" if value else f" {key}" for key, value in plain)
