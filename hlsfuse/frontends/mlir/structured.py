"""Lowers a structured op, which is what every op of `linalg` is, to one nest or to a view."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from hlsfuse.frontends.builder import Values
from hlsfuse.frontends.mlir import tensors
from hlsfuse.frontends.mlir.lowering import Data, Lowering, Memory, Value, data
from hlsfuse.frontends.mlir.maps import AffineMap, Formula
from hlsfuse.frontends.mlir.memory import writable
from hlsfuse.frontends.mlir.operation import Operation
from hlsfuse.frontends.mlir.types import MlirType
from hlsfuse.frontends.views import View, index
from hlsfuse.ir.program import Const, Expr


@dataclass(frozen=True, slots=True)
class Structure:
    """Operands are counted with the inputs first."""

    stage: str
    loops: Sequence[str]
    maps: Sequence[AffineMap]  # from the loops to each operand's indices
    reads: Sequence[bool]  # whether the body reads each operand
    body: Callable[[list[Data]], Sequence[Value]]  # from an element of each operand to one of each output
    copies: int | None = None  # the input whose element is the one output's, unchanged


def element_type(op: Operation, operand: Value) -> MlirType:
    return operand.type.element_type if isinstance(operand, Memory) else data(op, operand).type


def lower_structure(
    lowering: Lowering, op: Operation, structure: Structure, inputs: list[Value], outputs: list[Memory]
) -> list[Value]:
    return _Nest(lowering, op, structure, inputs, outputs).lower()


class _Nest:
    def __init__(
        self,
        lowering: Lowering,
        op: Operation,
        structure: Structure,
        inputs: list[Value],
        outputs: list[Memory],
    ) -> None:
        self.lowering, self.builder, self.op, self.structure = lowering, lowering.builder, op, structure
        self.inputs, self.outputs = inputs, outputs
        self.extents = self._extents([*inputs, *outputs])
        self.written = structure.maps[len(inputs) :]
        self.is_read = structure.reads[len(inputs) :]
        self.varying = [d for d, extent in enumerate(self.extents) if extent != index(1)]

    def lower(self) -> list[Value]:
        is_value = self.outputs[0].type.kind == "tensor"
        owners = self._owners()
        if is_value and owners == self.varying and (view := self._as_view()):
            return [Memory(self.outputs[0].type, view)]
        label = tensors.stage_label(self.lowering, self.op, self.structure.stage)
        initial = targets = [output.view for output in self.outputs]
        if is_value:
            targets = [self._target(k, label, owners is not None) for k in range(len(self.outputs))]
        else:
            targets = [writable(self.op, target) for target in targets]
        if owners is None or (not is_value and self._needs_order()):
            self._emit(self.varying, targets, targets, label)
        else:
            self._emit(owners, initial, targets, label)
        results = zip(self.outputs, targets, strict=True)
        return [Memory(output.type, view) for output, view in results if is_value]

    def _extents(self, operands: list[Value]) -> list[Expr]:
        op, count = self.op, len(self.structure.loops)
        op.require(len(self.structure.maps) == len(operands), "an indexing map for each operand")
        found: dict[int, Expr] = {}
        for (name, _), operand, map in zip(op.operands, operands, self.structure.maps, strict=True):
            sizes = operand.view.sizes if isinstance(operand, Memory) else ()
            op.require(map.inputs == count and not map.is_set, f"maps of {count} dimensions")
            op.require(len(map.results) == len(sizes), f"{name} to have rank {len(map.results)}")
            for formula, size in zip(map.results, sizes, strict=True):
                if (d := _dimension(formula)) is not None and found.setdefault(d, size) != size:
                    if isinstance(size, Const) and isinstance(known := found[d], Const):
                        cause = f"has {size.value} elements of {name} along a loop of {known.value}"
                        raise op.error(cause, "make the operands' shapes agree")
                    found[d] = size if isinstance(size, Const) else found[d]
        op.require(len(found) == count, "each loop to index some operand's dimension on its own")
        return [found[d] for d in range(count)]

    def _owners(self) -> list[int] | None:
        """The loops whose iterations are one to one with the elements of every output, if there are such."""
        found = []
        for output, map in zip(self.outputs, self.written, strict=True):
            dimensions = []
            for formula, size in zip(map.results, output.view.sizes, strict=True):
                if (d := _dimension(formula)) is None and (formula, size) != ([index(0)], index(1)):
                    return None
                dimensions += [d] if d is not None and d in self.varying else []
            found.append(sorted(dimensions))
        is_shared = all(dimensions == found[0] for dimensions in found)
        return found[0] if is_shared and len(set(found[0])) == len(found[0]) else None

    def _needs_order(self) -> bool:
        """Whether memrefs may overlap, or a loop may be empty."""
        buffers = [x.view.buffer.name for x in [*self.inputs, *self.outputs] if isinstance(x, Memory)]
        is_shared = any(buffers.count(output.view.buffer.name) > 1 for output in self.outputs)
        return is_shared or not all(isinstance(extent, Const) and extent.value > 0 for extent in self.extents)

    def _as_view(self) -> View | None:
        """A fill, a transpose or a broadcast moves no data."""
        if (place := self.structure.copies) is None:
            return None
        source, output = self.inputs[place], self.outputs[0]
        if not isinstance(source, Memory):
            element = self.builder.convert(data(self.op, source).lanes[0], output.type.scalar)
            view = tensors.allocate(self.lowering, self.op, output.type, output.view.sizes, "filled")
            return replace(view, uniform=element)
        dimensions = [_dimension(formula) for formula in self.written[0].results]

        def step(indices: Values) -> Values:
            point = self._point(dimensions, indices)
            return self.structure.maps[place].apply(self.builder, point)

        return source.view.through(step, output.view.sizes)

    def _target(self, k: int, label: str, is_covered: bool) -> View:
        lowering, op, output, place = self.lowering, self.op, self.outputs[k], len(self.inputs) + k
        if not is_covered:
            return tensors.updatable(lowering, op, place, output, label)
        own = tensors.reusable(lowering, op.operands[place][0], output) if self.is_read[k] else None
        return own or tensors.allocate(lowering, op, output.type, output.view.sizes, label)

    def _point(self, dimensions: Sequence[int | None], indices: Values) -> Values:
        known = dict(zip(dimensions, indices, strict=True))
        return [known[d] if d in self.varying and d in known else index(0) for d in range(len(self.extents))]

    def _emit(self, outer: list[int], initial: list[View], targets: list[View], label: str) -> None:
        """The other loops go inside and carry scalars. For each element they keep their order."""
        builder, inner = self.builder, [d for d in self.varying if d not in outer]

        def loops(dimensions: list[int]) -> list[tuple[str, Expr]]:
            return [(self.structure.loops[d], self.extents[d]) for d in dimensions]

        def element(first: Values, _: Values) -> Values:
            def iteration(rest: Values, carried: Values) -> Values:
                return self._iteration(self._point(outer + inner, [*first, *rest]), carried)

            places = [map.apply(builder, self._point(outer, first)) for map in self.written]
            starts = zip(initial, places, self.is_read, strict=True)
            before = [
                view.load(at) if is_read else Const(0, view.buffer.type) for view, at, is_read in starts
            ]
            after = tensors.sweep(builder, loops(inner), iteration, before, None if outer else label)
            for target, at, value in zip(targets, places, after, strict=True):
                builder.suggest_name(value, f"{label}_acc")
                target.store(at, value)
            return ()

        tensors.sweep(builder, loops(outer), element, label=label)

    def _iteration(self, point: Values, carried: Values) -> Values:
        op, structure = self.op, self.structure
        elements = []
        for operand, map, is_read in zip(self.inputs, structure.maps, structure.reads, strict=False):
            if isinstance(operand, Memory):
                type = operand.type.element_type
                lane = operand.view.load(map.apply(self.builder, point)) if is_read else Const(0, type.scalar)
                operand = Data(type, [lane])
            elements.append(data(op, operand))
        elements += [Data(x.type.element_type, [lane]) for x, lane in zip(self.outputs, carried, strict=True)]
        self.lowering.iterations.append(point)
        results = structure.body(elements)
        self.lowering.iterations.pop()
        return [data(op, result).lanes[0] for result in results]


def _dimension(formula: Formula) -> int | None:
    return formula[0] if len(formula) == 1 and isinstance(formula[0], int) else None
