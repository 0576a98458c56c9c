"""The rules of `memref`, of the loads and stores of `affine` and `vector`, and of the views of `tensor`."""

import itertools
import re
from collections.abc import Sequence
from contextlib import nullcontext

from hlsfuse.errors import InputError, Position
from hlsfuse.frontends.builder import Values
from hlsfuse.frontends.mlir import custom
from hlsfuse.frontends.mlir.attributes import dense_bits
from hlsfuse.frontends.mlir.lowering import Data, Lowering, Memory, Rule, Value, data, readable
from hlsfuse.frontends.mlir.operation import Operation
from hlsfuse.frontends.mlir.spellings import current_name
from hlsfuse.frontends.mlir.types import INDEX, MlirType
from hlsfuse.frontends.views import View, index
from hlsfuse.ir.program import Const, Expr, Role
from hlsfuse.ir.types import IntType, Type

_MAX_ELEMENTS = 1 << 40


def storage(type: MlirType, is_unsigned: bool, position: Position) -> tuple[Type, tuple[int, ...]]:
    """The element type and shape of a buffer that is declared so."""
    if None in type.shape:
        raise InputError(f"{type} has a dynamic shape", position, "write each size as a number")
    if not 0 < type.size <= _MAX_ELEMENTS:
        raise InputError(f"{type} has {type.size:,} elements", position, "give it between 1 and 2^40")
    if not type.allows_row_major:
        fix = "remove the layout, or apply it with `mlir-opt --normalize-memrefs`"
        raise InputError(f"the layout of {type} is not supported", position, fix)
    if is_unsigned and isinstance(type.scalar, IntType) and type.element != "index":
        return IntType(type.scalar.width, signed=False), type.extents
    return type.scalar, type.extents


def is_whole(view: View) -> bool:
    """Whether the view is its buffer."""
    return not view.steps and not view.uniform


def _kind(op: Operation) -> str:
    return "tensor" if op.name.startswith("tensor.") else "memref"


def memory_of(op: Operation, operands: Sequence[Value]) -> Memory:
    """The first operand."""
    if operands and isinstance(operands[0], Memory) and operands[0].type.kind == _kind(op):
        return operands[0]
    raise op.error(f"needs a {_kind(op)}")


def shaped_result(op: Operation) -> MlirType:
    op.require(op.result_type.kind == _kind(op), f"a {_kind(op)} as its result")
    return op.result_type


def _alloc(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    type, sizes = shaped_result(op), lowering.indices(op, operands)
    if sizes and len(sizes) == type.shape.count(None):
        if not all(isinstance(size, Const) for size in sizes):
            fix = "write each size as a number, or fix the argument that it comes from with `params`"
            raise InputError(f"{type} has a dynamic shape", op.position, fix)
        type = type.with_sizes([int(size.value) for size in sizes if isinstance(size, Const)])
    written = op.results[0] if op.results else "%"
    name = op.text("name")
    element, shape = storage(type, "unsigned" in op.attributes, op.position)
    buffer = lowering.builder.local(name or readable(written, "buffer"), element, shape)
    if not name and re.fullmatch(r"%(\d*|alloca?(_\d+)?)", written):
        lowering.unnamed.add(buffer.name)
    return [Memory(op.result_type, View.whole(lowering.builder, buffer))]


def _get_global(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    name, type = op.attribute(str, "name"), shaped_result(op)
    statement = lowering.symbols.get(name)
    if not statement or current_name(statement.name, lowering.rules) != "memref.global":
        raise InputError(f"there is no global @{name}", op.position, "define it with memref.global")
    if name not in lowering.globals:
        table = lowering.read(statement)
        declared = table.attribute(MlirType, "type")
        if table.attributes.get("initial_value", True) in (True, "uninitialized"):
            raise table.error(f"@{name} has no initial value", "give it one, or pass it as an argument")
        op.require(declared == type, f"the type of @{name}, {declared}")
        element, shape = storage(declared, "unsigned" in table.attributes, table.position)
        contents = dense_bits(table.attributes["initial_value"], declared, table.position)
        lowering.builder.position = table.position
        lowering.globals[name] = lowering.builder.local(name or "table", element, shape, contents)
    buffer = lowering.globals[name]
    op.require((buffer.shape, buffer.type.width) == (type.shape, type.scalar.width), f"the type of @{name}")
    return [Memory(type, View.whole(lowering.builder, buffer))]


def _lanes(lowering: Lowering, op: Operation, operands: Sequence[Value], type: MlirType) -> list[Values]:
    """The indices of each element that a load or store of `type` touches."""
    memory, builder = memory_of(op, operands), lowering.builder
    first = lowering.indices(op, operands[1:])
    if op.name.startswith("affine"):
        op.require(op.map("map").inputs == len(first), "a value for each input of its map")
        first = op.map("map").apply(builder, first)
    rank = len(memory.type.shape)
    op.require(len(first) == rank, f"{rank} {'index' if rank == 1 else 'indices'} for {memory.type}")
    fits = type.kind == ("vector" if "vector" in op.name else "scalar") and len(type.shape) <= rank
    op.require(fits and type.element == memory.type.element, f"elements of {memory.type}, not {type}")
    if type.kind == "scalar":
        return [first]
    offsets = itertools.product(*[[0]] * (rank - len(type.shape)), *map(range, type.extents))
    return [[builder.apply("add", i, index(k)) for i, k in zip(first, lane, strict=True)] for lane in offsets]


def _name_by_use(lowering: Lowering, view: View, name: str | None) -> None:
    if name and view.buffer.name in lowering.unnamed:
        lowering.unnamed.remove(view.buffer.name)
        lowering.builder.rename(view.buffer, name)


def writable(op: Operation, view: View) -> View:
    if view.buffer.role is Role.CONSTANT:
        raise op.error("writes to a global, which is not supported", "pass the state as an argument")
    return view


def _load(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    memory, type = memory_of(op, operands), op.result_type
    _name_by_use(lowering, memory.view, op.text("from"))
    # HeteroCL pads an image with a load that is out of bounds wherever a select does not take it.
    with lowering.builder.lazy_loads() if "from" in op.attributes else nullcontext():
        lanes = [memory.view.load(indices) for indices in _lanes(lowering, op, operands, type)]
    return [Data(type, lanes, memory.view.buffer.type != type.scalar)]


def _store(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    view, stored = writable(op, memory_of(op, operands[1:]).view), data(op, operands[0])
    _name_by_use(lowering, view, op.text("to") or next(reversed(lowering.stages), None))
    for indices, lane in zip(_lanes(lowering, op, operands[1:], stored.type), stored.lanes, strict=True):
        view.store(indices, lane)
    return []


def _copy(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    source, target = memory_of(op, operands), writable(op, memory_of(op, operands[1:]).view)
    check_sizes(op, source.type, target, memory_of(op, operands[1:]).type)
    if source.view.buffer == target.buffer:
        # The copy reads all before it writes, in case the two overlap.
        sizes = tuple(int(size.value) for size in target.sizes if isinstance(size, Const))
        op.require(len(sizes) == len(target.sizes), "static sizes to copy within one buffer")
        saved = View.whole(lowering.builder, lowering.builder.local("copied", target.buffer.type, sizes))
        saved.copy_from(source.view)
        source = Memory(source.type, saved)
    target.copy_from(source.view)
    return []


def check_sizes(op: Operation, type: MlirType, view: View, other: MlirType) -> None:
    """That a view of elements like those of `other` has the shape of `type`."""
    sizes = [int(size.value) if isinstance(size, Const) else None for size in view.sizes]
    agree = len(sizes) == len(type.shape) and all(
        None in (a, b) or a == b for a, b in zip(sizes, type.shape, strict=True)
    )
    if not agree or type.element != other.element:
        found = "".join(f"{'?' if size is None else size}x" for size in sizes) + other.element
        raise op.error(f"has {found} where {type} is written", "make the shapes and the elements agree")


def _viewed(op: Operation, source: Memory, view: View) -> list[Value]:
    check_sizes(op, shaped_result(op), view, source.type)
    return [Memory(op.result_type, view)]


def _cast(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    source = memory_of(op, operands)
    return _viewed(op, source, source.view) if op.result_types else []


def _dealloc(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    memory_of(op, operands)
    return []


def _dim(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    sizes = memory_of(op, operands).view.sizes
    match lowering.indices(op, operands[1:]):
        case [Const() as dimension] if 0 <= dimension.value < len(sizes):
            return [Data(INDEX, [sizes[int(dimension.value)]])]
    raise op.error(f"needs a constant dimension below {len(sizes)}")


def _window(lowering: Lowering, op: Operation, operands: list[Value]) -> list[list[Expr]]:
    return lowering.mixed(op, ["static_offsets", "static_sizes", "static_strides"], operands[1:])


def _subview(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    source = memory_of(op, operands)
    return _viewed(op, source, slice_of(lowering, op, operands, shaped_result(op)))


def slice_of(lowering: Lowering, op: Operation, operands: list[Value], type: MlirType) -> View:
    """The part of the first operand that the op's offsets, sizes and strides select."""
    source, shape = memory_of(op, operands), type.shape
    offsets, sizes, strides = _window(lowering, op, operands)
    rank = len(source.type.shape)
    op.require(len(offsets) == len(sizes) == len(strides) == rank, f"{rank} offsets, sizes and strides")
    # Which of several dimensions of size 1 is dropped makes no difference, as its only index is 0.
    kept: list[int] = []
    for dimension, size in enumerate(op.integers("static_sizes")):
        if (
            size != 1
            or shape[len(kept) : len(kept) + 1] == (1,)
            or rank - dimension <= len(shape) - len(kept)
        ):
            kept.append(dimension)
    return source.view.sliced(offsets, sizes, strides, kept)


def _reinterpret(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    source = memory_of(op, operands)
    offsets, sizes, strides = _window(lowering, op, operands)
    op.require(len(offsets) == 1 and len(sizes) == len(strides), "one offset, and a stride for each size")
    return _viewed(op, source, source.view.reinterpreted(offsets[0], sizes, strides))


def _groups(op: Operation, wide: MlirType, narrow: MlirType) -> list[list[int]]:
    groups = op.attribute(list, "reassociation")
    is_valid = len(groups) == len(narrow.shape) and all(group and isinstance(group, list) for group in groups)
    if is_valid and (groups or set(wide.shape) - {1}):
        is_valid = [d for group in groups for d in group] == list(range(len(wide.shape)))
    op.require(is_valid, f"groups that list the dimensions of {wide} in order, one for each of {narrow}")
    return [[int(dimension) for dimension in group] for group in groups]


def _collapse(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    source = memory_of(op, operands)
    return _viewed(op, source, source.view.collapsed(_groups(op, source.type, shaped_result(op))))


def _expand(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    source, type = memory_of(op, operands), shaped_result(op)
    groups, sizes = _groups(op, type, source.type), [index(extent) for extent in type.extents]
    view = source.view.expanded(groups, sizes)
    if None in type.shape:
        view = source.view.expanded(groups, lowering.mixed(op, ["static_output_shape"], operands[1:])[0])
    found = _viewed(op, source, view)
    check_sizes(op, source.type, view.collapsed(groups), type)
    return found


def _transpose(lowering: Lowering, op: Operation, operands: list[Value]) -> list[Value]:
    source = memory_of(op, operands)
    order = [formula[0] for formula in op.map("permutation").results if len(formula) == 1]
    dimensions = [dimension for dimension in order if isinstance(dimension, int)]
    op.require(sorted(dimensions) == list(range(len(source.type.shape))), "a permutation of the dimensions")
    return _viewed(op, source, source.view.permuted(dimensions))


RULES = {
    **dict.fromkeys(
        ["memref.load", "affine.load", "affine.vector_load", "vector.load", "tensor.extract"],
        Rule(custom.access, _load),
    ),
    **dict.fromkeys(
        ["memref.store", "affine.store", "affine.vector_store", "vector.store"], Rule(custom.access, _store)
    ),
    "memref.alloc": Rule(custom.alloc, _alloc),
    "memref.alloca": Rule(custom.alloc, _alloc),
    "memref.dealloc": Rule(custom.on_memref, _dealloc),
    "memref.global": Rule(custom.global_),
    "memref.get_global": Rule(custom.get_global, _get_global),
    "memref.copy": Rule(custom.copy, _copy),
    **dict.fromkeys(["memref.dim", "tensor.dim"], Rule(custom.on_memref, _dim)),
    **dict.fromkeys(["memref.cast", "tensor.cast"], Rule(custom.conversion, _cast)),
    "memref.memory_space_cast": Rule(custom.conversion, _cast),
    "memref.assume_alignment": Rule(custom.on_memref, _cast),
    **dict.fromkeys(["memref.subview", "tensor.extract_slice"], Rule(custom.subview, _subview)),
    "memref.reinterpret_cast": Rule(custom.subview, _reinterpret),
    **dict.fromkeys(["memref.collapse_shape", "tensor.collapse_shape"], Rule(custom.reshape, _collapse)),
    **dict.fromkeys(["memref.expand_shape", "tensor.expand_shape"], Rule(custom.reshape, _expand)),
    "memref.transpose": Rule(custom.transpose, _transpose),
}
