"""Which buffers' values reach which, for choosing test data and tolerances."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping

from hlsfuse.ir.affine import Affine
from hlsfuse.ir.operations import ARITY, LIBRARY
from hlsfuse.ir.program import Access, Assign, Expr, Op, Program, While
from hlsfuse.ir.traversal import (
    evaluated,
    expressions,
    loads,
    own_expressions,
    statements,
    stores,
    subexpressions,
)
from hlsfuse.ir.types import FloatType

_LOOP_LIMIT = 16  # for data that decides how long a loop runs


class Influence:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._sources: dict[str, set[str]] = defaultdict(set)
        for statement in statements(program.body):
            for target in stores((statement,)):
                self._sources[target.buffer].update(_buffers(evaluated(statement)))

    def limits(self) -> Mapping[str, int]:
        """The greatest value to try in each buffer that reaches an index or a `while`."""
        limits = dict.fromkeys(self.looping(), _LOOP_LIMIT)
        for access in (*loads(self._program.body), *stores(self._program.body)):
            for index, extent in zip(access.indices, self._program.buffer[access.buffer].shape, strict=True):
                if not isinstance(index, Affine):
                    for name in self._behind(_buffers([index])):
                        limits[name] = min(limits.get(name, extent), extent - 1)
        return limits

    def looping(self) -> set[str]:
        conditions = (s.condition for s in statements(self._program.body) if isinstance(s, While))
        return self._behind(_buffers(conditions))

    def pivoting(self) -> set[str]:
        """The square matrices of floats that reach a divisor or a root, as in a factorisation or a solve."""
        if self.inexact():  # a large diagonal would overflow an `exp`
            return set()
        nodes = expressions(self._program.body)
        pivots = (
            expr.operands[-1] for expr in nodes if isinstance(expr, Op) and expr.name in ("div", "sqrt")
        )
        return self._behind(_buffers(pivots)) & {
            port.name
            for port in self._program.ports
            if isinstance(port.type, FloatType) and len(port.shape) > 1 and port.shape[-1] == port.shape[-2]
        }

    def inexact(self) -> Mapping[str, FloatType]:
        """For each port that a library function reaches, the coarsest type of such a function."""
        return self._coarsest(LIBRARY)

    def rounded(self) -> Mapping[str, FloatType]:
        """For each port that the order of float operations can change, the coarsest type of those."""
        return self._coarsest(ARITY)

    def _coarsest(self, operations: Container[str]) -> dict[str, FloatType]:
        made: dict[str, list[FloatType]] = defaultdict(list)
        made |= {buffer.name: [buffer.inexact] for buffer in self._program.buffers if buffer.inexact}
        for statement in statements(self._program.body):
            if isinstance(statement, Assign) and statement.target:
                for expr in own_expressions(statement):
                    if isinstance(expr, Op) and expr.name in operations and isinstance(expr.type, FloatType):
                        made[statement.target.buffer].append(expr.type)
        return {
            port.name: min(types, key=lambda type: type.fraction)
            for port in self._program.ports
            if (types := [type for name in self._behind([port.name]) for type in made[name]])
        }

    def has_constant_calls(self) -> bool:
        """Whether some library function filled a table, or has an operand that no port reaches."""
        ports = {port.name for port in self._program.ports}
        return any(buffer.inexact for buffer in self._program.buffers) or any(
            self._behind(_buffers([operand])).isdisjoint(ports)
            for expr in expressions(self._program.body)
            if isinstance(expr, Op) and expr.name in LIBRARY
            for operand in expr.operands
        )

    def _behind(self, names: Iterable[str]) -> set[str]:
        found = frontier = set(names)
        while frontier := {source for name in frontier for source in self._sources[name]} - found:
            found = found | frontier
        return found


def _buffers(roots: Iterable[Expr]) -> Iterator[str]:
    return (expr.buffer for root in roots for expr in subexpressions(root) if isinstance(expr, Access))
