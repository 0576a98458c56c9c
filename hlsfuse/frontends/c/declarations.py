"""Declarations of variables: locals, references, tables and statics."""

import math
from collections.abc import Sequence
from dataclasses import replace

from hlsfuse.frontends.c.classes import has_constructor
from hlsfuse.frontends.c.initializers import initialize, is_construction
from hlsfuse.frontends.c.libclang import kind_of
from hlsfuse.frontends.c.lowering import Lowering, Static
from hlsfuse.frontends.c.nodes import FUNCTIONS, Node
from hlsfuse.frontends.c.places import Place, Route, leaf_name
from hlsfuse.frontends.c.references import bound, is_choice, watch
from hlsfuse.frontends.c.startup import first_values
from hlsfuse.frontends.c.tables import MAX_ELEMENTS, Table, read_table
from hlsfuse.frontends.c.types import Array, CType, Pointer, Record, extents, innermost, is_reference
from hlsfuse.frontends.c.variables import Variable
from hlsfuse.ir.program import Access, Buffer, Const
from hlsfuse.ir.types import Type

_FEW = 16  # a longer constant initialiser of an array that is written is copied from a table


def declare(lowering: Lowering, node: Node) -> None:
    if node.is_static:
        _require_one_start(lowering, node)
        place = static(lowering, node)
    elif node.initializer and node.is_bit_reference:
        lowering.frame.aliases[node.key] = lowering.lower(node.initializer)
        return
    elif is_reference(node.type):
        assert node.initializer
        if is_choice(node.initializer):
            cause = f"the reference {node.name} may refer to either of two objects"
            raise node.error(cause, "declare it as a value, or use an `if`")
        place = bound(lowering, node.name, node.type.target, lowering.lower(node.initializer), node)
    else:
        place = _local(lowering, node)
    lowering.frame.places[node.key] = lowering.frame.names[node.name] = place


def _require_one_start(lowering: Lowering, static: Node) -> None:
    """Which call comes first may depend on data, so its arguments must not matter."""
    waiting = [static] if len(lowering.frames) > 1 else []
    while waiting:
        initializer = waiting.pop().initializer
        names = (n.target for n in (initializer.walk() if initializer else ()) if n.kind == "DECL_REF_EXPR")
        for name in (n for n in names if n and n.key in lowering.frame.places and not n.is_static):
            if name.kind == "PARM_DECL" or not name.is_const:
                cause = f"{static.name} is not initialised by constants, but by {name.name} of the first call"
                raise static.error(cause, "give it a constant, or make it a local variable")
            waiting.append(name)


def with_lengths(lowering: Lowering, type: CType, written: Sequence[Node]) -> CType:
    """Fill in the variable lengths of an array's type, from the expressions in its declarator."""
    if isinstance(type, Pointer):
        return replace(type, target=with_lengths(lowering, type.target, written))
    lengths = extents(type)
    if None not in lengths:
        return type
    given = [node for node in written if node.is_expression][::-1]  # Clang lists them innermost first
    missing = len(lengths) - len(given)
    if missing < 0 or None in lengths[1:missing]:
        raise lowering.memory.error(
            "the length of this array's rows is not known", "write it out, with no typedef"
        )
    type = innermost(type)
    for place, length in reversed(list(enumerate(lengths))):
        if length is None and place >= missing:
            length = lowering.builder.offset(lowering.number(given[place - missing]))
        type = Array(type, int(length.value) if isinstance(length, Const) else length)
    return type


def _local(lowering: Lowering, node: Node) -> Place:
    initializer = node.initializer
    type = with_lengths(lowering, node.type, node.children[: len(node.children) - bool(initializer)])
    is_listed = initializer and initializer.kind in ("INIT_LIST_EXPR", "STRING_LITERAL")
    table = (
        read_table(lowering, type, initializer)
        if initializer and is_listed and isinstance(type, Array)
        else None
    )
    if table and node.key not in lowering.findings.mutable:
        return _constant(lowering, node, type, table)
    place = lowering.memory.local(node.name, type)
    if table and table.length > _FEW:
        lowering.assign(place, _constant(lowering, node, type, table, "_start"), node)
    elif initializer:
        initialize(lowering, place, initializer)
    return place


def static(lowering: Lowering, declaration: Node) -> Place:
    """A global, or a `static` local. `state.py` finds whether it carries anything from call to call."""
    node = lowering.sources.definition(declaration) or (declaration if declaration.initializer else None)
    if node is None:
        raise lowering.memory.error(
            f"{declaration.name} is declared, but not defined", "add the file that defines it to `kernel`"
        )
    if (key := _linked(node)) not in lowering.statics:
        lowering.statics[key] = _static(lowering, node)
    return lowering.statics[key].place


def _linked(variable: Node) -> int | str:
    """Each file that includes an inline function or a template has its statics, and the linker keeps one."""
    parent = variable.cursor.semantic_parent
    owner = parent if kind_of(parent) in FUNCTIONS else variable.cursor
    is_shared = variable.is_cpp and owner.linkage.name == "EXTERNAL" and owner.mangled_name
    if not is_shared:
        return variable.key
    return (
        f"{owner.mangled_name} {variable.name} {variable.cursor.location.offset if owner is parent else ''}"
    )


def _static(lowering: Lowering, node: Node) -> Static:
    builder, memory, initializer = lowering.builder, lowering.memory, node.initializer
    if isinstance(innermost(node.type), Pointer):
        raise node.error(f"the pointer {node.name} keeps its value between calls", "keep an index instead")
    is_listed = initializer is not None and not is_construction(initializer)
    table = read_table(lowering, node.type, initializer) if initializer and is_listed else None
    may_change = node.key in lowering.findings.mutable or lowering.sources.is_open_to_the_bench(node)
    if table and not may_change:
        return Static(node, _constant(lowering, node, node.type, table), {})
    contents: dict[str, tuple[int, ...]] = {}

    def make(route: Route, element: Type, shape: tuple[int, ...]) -> Buffer | Variable:
        buffer = builder.local(leaf_name(node.name, route), element, shape)
        if table and not table.is_zero:
            contents[buffer.name] = table.contents(node, route, shape)
        return buffer if shape else Access(buffer.name, (), element, node.position)

    streams = len(memory.channels)
    place = memory.allocate(node.name, node.type, make)
    for channel in memory.channels[streams:]:
        channel.is_static, channel.loops, channel.data_depth = True, 0, 0
    if initializer and not table and (is_listed or has_constructor(node.type) or _is_copy(initializer)):
        with builder.aside() as trial:
            initialize(lowering, place, initializer)
            builder.forget(leaf for leaf in place.storage.leaves() if isinstance(leaf, Access))
        contents = first_values(builder, trial.block, place.storage.buffer_keys(), node)
    return Static(node, place, {key: values for key, values in contents.items() if any(values)})


def _is_copy(construction: Node) -> bool:
    return isinstance(construction.type, Record) and bool(construction.bare.arguments)


def _constant(lowering: Lowering, node: Node, type: CType, table: Table, suffix: str = "") -> Place:
    """If it is written after all, the kernel is read again."""

    def make(route: Route, element: Type, shape: tuple[int, ...]) -> Buffer | Variable:
        if math.prod(shape) > MAX_ELEMENTS and not node.is_const:
            lowering.findings.mutable.add(node.key)
            return lowering.builder.local(node.name, element, shape)
        contents = table.contents(node, route, shape)
        return lowering.builder.local(leaf_name(node.name + suffix, route), element, shape, contents)

    place = lowering.memory.allocate(node.name, type, make)
    watch(place.storage, lambda: lowering.findings.mutable.add(node.key))
    return place
