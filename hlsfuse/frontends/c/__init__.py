"""The C and C++ frontend. docs/c.md says what it reads.

Clang parses and types the source against the stub headers in `include/` (`sources`, `nodes`). The rules
of `statements`, `expressions` and `calls` then run it abstractly, as calls to the builder (`lowering`).
Last, `layout` gives the arrays their shapes and `state` finds what outlives a call.
Imports the shared modules of `hlsfuse.frontends`, `hlsfuse.ir` and `hlsfuse.errors`.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path

from hlsfuse.errors import InputError
from hlsfuse.frontends.c import calls, expressions, keeping, state, statements, streams, wishes
from hlsfuse.frontends.c.directives import Directive, named_top, read_directives
from hlsfuse.frontends.c.layout import lay_out
from hlsfuse.frontends.c.lowering import Findings, Lowering, Rules
from hlsfuse.frontends.c.nodes import Node, is_cpp
from hlsfuse.frontends.c.ports import Ports, size_type
from hlsfuse.frontends.c.products import Products
from hlsfuse.frontends.c.prototypes import read_prototype
from hlsfuse.frontends.c.raising import fitting
from hlsfuse.frontends.c.sources import Sources
from hlsfuse.frontends.c.top import find_top
from hlsfuse.ir.affine import Affine, junction
from hlsfuse.ir.program import Buffer, Holds, If, Loop, Program
from hlsfuse.ir.prototype import Route
from hlsfuse.ir.steps import Kernel
from hlsfuse.ir.traversal import loads, own_expressions, stores
from hlsfuse.ir.traversal import statements as all_statements

__all__ = ["Sources", "read_c", "top_function"]

_RULES = Rules(calls.RULES | expressions.RULES | statements.RULES, calls.construct, calls.copy)


def read_c(sources: Sources, top: str | None, params: Mapping[str, int | float]) -> Kernel:
    options = sources.options
    directives, left_out = read_directives(options.directives) if options.directives else ([], [])
    sources.check()
    function = find_top(sources, top or named_top(directives))
    sources.bench_words = keeping.words_of(sources, function, options.bench)
    kernel = partial(_read, sources, function, directives, params)

    def analysed_shapes() -> dict[str, tuple[int, ...]]:
        """A function that `keep` lists may still show how far it goes through a pointer."""
        with suppress(InputError):
            return {port.name: port.shape for port in kernel({}, dict).program.ports}
        return {}

    read = kernel(keeping.listed(sources, function, options.keep), analysed_shapes if options.keep else dict)
    if options.bench:
        read = replace(read, program=keeping.with_the_rest(read.program, sources, function))
    return replace(read, notes=(*read.notes, *left_out))


def top_function(sources: Sources) -> str:
    """Where the config names none. The function need not be one that can be analysed."""
    file = sources.options.directives
    return named_top(read_directives(file)[0] if file else []) or find_top(sources, None).name


def _read(
    sources: Sources,
    function: Node,
    directives: Sequence[Directive],
    params: Mapping[str, int | float],
    kept: dict[str, str],
    analysed_shapes: Callable[[], Mapping[str, tuple[int, ...]]],
) -> Kernel:
    findings, retreat = Findings(kept=kept), keeping.Retreat(function)
    while True:
        before, lowering = deepcopy(findings), Lowering(_RULES, sources, findings, function, directives)
        ports = Ports(lowering, function, params, sources.options.ranges)
        try:
            ports.run()
            keeping.share_statics(lowering)
            program = keeping.with_order(lowering, lowering.builder.finish(function.name, function.position))
            products = lowering.builder.raiser.products
            if findings.mutable == before.mutable:
                findings.data |= products.sizes - set(_sizes(program, products))
            findings.pitches |= products.pitches
            if findings == before:
                findings.ranked |= streams.without_counts(program, streams.by_buffer(lowering))
            if findings == before:
                program = wishes.on_buffers(lowering, program)
                given = ports.shapes(sources.options.shapes)
                stated = keeping.with_lengths(lowering, program, given, analysed_shapes)
                program = _finish(lowering, ports, program, stated)
                return Kernel(program, notes=(*keeping.decisions(lowering), *lowering.notes.values()))
        except RecursionError:
            cause = "expressions, branches and calls nest too deeply here"
            raise InputError(cause, lowering.builder.position, "split it into several statements") from None
        except InputError as error:
            if findings == before:
                retreat.after(error, lowering)
                findings = Findings(kept=findings.kept)


def _sizes(program: Program, products: Products) -> Iterator[str]:
    """An integer argument is a size if it is in a bound or an index, or is compared with a counter."""
    body = program.body
    values = [i for a in (*loads(body), *stores(body)) for i in a.indices if isinstance(i, Affine)]
    for statement in all_statements(body):
        values += [statement.lower, statement.upper] if isinstance(statement, Loop) else []
        tests = [e.condition for e in own_expressions(statement) if isinstance(e, Holds)]
        for test in [*tests, statement.condition] if isinstance(statement, If) else tests:
            yield from () if test.variables <= products.sizes else test.variables
    for value in values:
        yield from products.variables(value)


def _routed(buffer: Buffer, route: Route | None) -> Buffer:
    """A pragma's depth counts structs, and a port's counts its own elements."""
    interface = buffer.interface
    if route and interface and interface.depth and interface.mode == "m_axi":
        interface = replace(interface, depth=interface.depth * route.inner)
    return replace(buffer, declared=route.element, interface=interface) if route else buffer


def _finish(
    lowering: Lowering, ports: Ports, program: Program, shapes: Mapping[str, tuple[int, ...]]
) -> Program:
    raiser = lowering.builder.raiser
    narrowed = {size: size_type(program.buffer[size].type) for size in sorted(raiser.products.sizes)}
    assumed = junction(
        "and", [*(fitting(Affine.of(s), t) for s, t in narrowed.items() if t), *raiser.assumed]
    )
    program, channels = replace(program, assumed=assumed), streams.by_buffer(lowering)
    program = streams.counted(lowering, program, channels)
    program, splits = lay_out(program, raiser.products, shapes)
    program = streams.lanes_first(program, channels, splits)
    streams.check_supplied(program, channels)
    program = state.with_state(lowering, program)
    state.check_shared(lowering, program)
    prototype = read_prototype(ports, splits)
    marked = [n for n, parameter in enumerate(prototype.parameters) if "volatile " in parameter.declarator]
    state.check_volatile(
        program, [name for name, route in prototype.routes.items() if route.parameter in marked]
    )
    program = wishes.on_program(lowering, state.drop_unread(streams.one_element_streams(program)), channels)
    return replace(
        program,
        buffers=tuple(_routed(buffer, prototype.routes.get(buffer.name)) for buffer in program.buffers),
        language="c++" if is_cpp(Path(prototype.files[0])) else "c",
        prototype=prototype,
    )
