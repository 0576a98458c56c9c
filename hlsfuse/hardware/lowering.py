"""Turns a block's statements into its dataflow graph."""

from functools import partial

from hlsfuse.errors import InputError
from hlsfuse.hardware.banking import Banks
from hlsfuse.hardware.control import Guarded, Scope
from hlsfuse.hardware.graph import Constant, Index, Node, Operation, Transfer
from hlsfuse.hardware.indices import Indices
from hlsfuse.hardware.memories import Bank, is_stream, strides
from hlsfuse.hardware.operators import PLAIN, OperatorTable, Style
from hlsfuse.hardware.parts import Target
from hlsfuse.hardware.routing import Router, Visit, When
from hlsfuse.hardware.transfers import Transfers
from hlsfuse.hardware.values import Values, chosen
from hlsfuse.ir.affine import FALSE, Affine, Condition, junction
from hlsfuse.ir.program import Access, Const, Expr, Holds, IndexValue, Op, Role, Select
from hlsfuse.ir.traversal import loads
from hlsfuse.ir.types import FloatType


class Lowering:
    def __init__(
        self,
        scope: Scope,
        banks: Banks,
        target: Target,
        table: OperatorTable,
        crowded: set[Bank] | None = None,
    ) -> None:
        self._scope, self._banks = scope, banks
        self.values = Values(target, table)
        counters = {counter.variable: counter for counter in scope.counters}
        self.indices = Indices(self.values, counters, lambda size: self.transfers.read(banks.bank(size)))
        self.transfers: Transfers = Transfers(scope, self.values, self.indices, crowded or set())
        self._router = Router(scope, banks, self.values, self.indices)
        self._styles: dict[str, Style] = {}

    def add(self, statement: Guarded) -> None:
        assign, self._scope = statement.assign, statement.scope
        self._styles = {b.operation: Style(b.implementation, b.latency) for b in statement.bindings}
        if not (assign.target or any(is_stream(self._banks.buffers[a.buffer]) for a in loads((assign,)))):
            return
        try:
            when: When = statement.guard, None
            if assign.guard:
                when = self._split(assign.guard, when)[1]
            if not self._is_never(when):
                data = self._value(assign.value, when)
                if not assign.target:
                    return
                self._store(assign.target, data, when)
                if isinstance(data, Operation) and not data.meaning and not assign.target.indices:
                    data.meaning = assign.target.buffer
        except InputError as error:  # an operation that the table lacks
            raise InputError(error.cause, error.position or assign.position, error.fix) from None

    def _is_never(self, when: When) -> bool:
        return when[0] == FALSE or when[1] is self.values.number(0)

    def _split(self, condition: Expr, when: When) -> tuple[Node, When, When]:
        """A condition's value, and when each of its arms runs."""
        guard, predicate = when
        if isinstance(condition, Holds):
            holds = self._scope.decided(condition.condition)
            yes, no = (junction("and", (guard, arm)) for arm in (holds, holds.negated()))
            return self.indices.truth(holds), (yes, predicate), (no, predicate)
        truth, both = self._value(condition, when), self.values.both
        return truth, (guard, both(predicate, truth)), (guard, both(predicate, self.values.negated(truth)))

    def _value(self, expr: Expr, when: When) -> Node:
        match expr:
            case Const():
                return self.values.constant(expr)
            case Access() if is_stream(self._banks.buffers[expr.buffer]):
                return self._each_bank(expr, when, partial(self._stream, None, ()))
            case Access():
                return chosen(self._each_bank(expr, when, self._load), when[1], True)
            case IndexValue(affine, type):
                value = self.indices.value(self._scope.resolved(affine))
                return self.values.apply("convert", [value], value.type, type)
            case Holds():
                return self._split(expr, when)[0]
            case Op(name, operands, type):
                values = [self._value(operand, when) for operand in operands]
                style = self._styles.get(name, PLAIN)
                if name == "sub" and isinstance(type, FloatType):  # so that it can share an adder
                    name, values[1] = "add", self.values.apply("neg", values[1:], type, type)
                return self.values.apply(name, values, operands[0].type, type, style)
            case Select(condition, then, otherwise):
                truth, yes, no = self._split(condition, when)
                if self._is_never(yes) or self._is_never(no):
                    return self._value(otherwise, no) if self._is_never(yes) else self._value(then, yes)
                return self.values.select(truth, self._value(then, yes), self._value(otherwise, no))

    def _load(self, bank: Bank, index: Index, when: When) -> Node:
        if bank.buffer.role is Role.CONSTANT:
            fixed = [i.constant for i in index if isinstance(i, Affine) and not i.terms]
            if len(fixed) == len(index) and self.transfers.is_inside(bank, index):
                word, type = (
                    bank.contents[sum(map(int.__mul__, fixed, strides(bank.shape)))],
                    bank.buffer.type,
                )
                return self.values.constant(Const(word % (1 << type.width), type))
        return self.transfers.load(bank, index, *when)

    def _store(self, target: Access, data: Node, when: When) -> None:
        def store(bank: Bank, index: Index, when: When) -> Node:
            self.transfers.store(bank, index, data, *when)
            return data

        buffer = self._banks.buffers[target.buffer]
        if not is_stream(buffer):
            self._each_bank(target, when, store)
            return
        marks: tuple[Condition, ...] = ()
        indices = [index for index in target.indices if isinstance(index, Affine)]
        if buffer.interface and buffer.interface.sideband and len(indices) == len(target.indices):
            first, last = map(self._scope.decided, buffer.marks(indices))
            marks = (first, last) if buffer.interface.sideband == "video" else (last,)
        self._each_bank(target, when, partial(self._stream, data, marks))

    def _stream(
        self, data: Node | None, marks: tuple[Condition, ...], bank: Bank, _: Index, when: When
    ) -> Node:
        bounds = None if data else bank.bounds
        access = Transfer(
            bank.type, bounds, bank=bank, guard=when[0], predicate=when[1], data=data, marks=marks
        )
        made = self.transfers.stream(access)
        return data or made

    def _each_bank(self, access: Access, when: When, visit: Visit) -> Node:
        index = [self._index(each, when) for each in access.indices]
        return self._router.each_bank(access.buffer, index, when, visit)

    def _index(self, index: Affine | Expr, when: When) -> Affine | Node:
        if isinstance(index, Affine):
            return self._scope.resolved(index)
        value = self._value(index, when)
        return Affine.of(value.value) if isinstance(value, Constant) else value
