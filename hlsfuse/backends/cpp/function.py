"""A Program as a C or C++ function, after the functions that its regions become."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace

from hlsfuse.backends.cpp.addresses import linear_access
from hlsfuse.backends.cpp.bindings import BoundOperations
from hlsfuse.backends.cpp.callees import dataflow_of, is_callee
from hlsfuse.backends.cpp.counters import Counting
from hlsfuse.backends.cpp.expressions import Expressions
from hlsfuse.backends.cpp.fences import Fences
from hlsfuse.backends.cpp.kept import KeptCalls
from hlsfuse.backends.cpp.pragmas import Pragmas, Trips
from hlsfuse.backends.cpp.prototype import Signature
from hlsfuse.backends.cpp.reserved import FOR_FUNCTIONS, FOR_VARIABLES
from hlsfuse.backends.cpp.support import Support
from hlsfuse.backends.cpp.syntax import ADDITIVE, UNARY, Code, call, folded
from hlsfuse.backends.cpp.variables import Variables
from hlsfuse.backends.names import Names
from hlsfuse.backends.outline import Block, Branch, Node, outline
from hlsfuse.errors import Position
from hlsfuse.ir.fixed_lowering import lower_fixed
from hlsfuse.ir.intervals import constant_trips
from hlsfuse.ir.program import Access, Assign, Call, Loop, Op, Origin, Program, Region, While
from hlsfuse.ir.traversal import stores
from hlsfuse.ir.types import BOOL, I32, I64, IntType

_COMPOUND = {"+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"}
_DATAFLOW = "#pragma HLS dataflow"


class Function:
    """Writes `text`. `prefix` gives the linkage. With `pragmas` it is for synthesis, so no index divides.

    A `reference` is the test bench's copy of the kernel. It reports an index that is out of bounds and
    a loop that does not end, keeps nothing on the stack, and has its state in `variables.outside`.
    """

    def __init__(
        self,
        program: Program,
        signature: Signature,
        support: Support,
        pragmas: Pragmas | None = None,
        prefix: str = "",
        reference: bool = False,
    ) -> None:
        program = program if support.language.has_ap_int else lower_fixed(program)
        self._program, self._support, self._reference = program, support, reference
        self._signature, self._pragmas = signature, pragmas or Pragmas()
        self._names = Names(FOR_VARIABLES)
        self._counting = Counting(program, support, self._names) if pragmas else None
        self._expressions = self._counting or Expressions(program, support)
        self._expressions.special = self._special
        if reference:
            self._expressions.check_index = lambda index, extent: self._check(
                "index", index, Code(str(extent))
            )
        dialect = self._pragmas.dialect
        self._bound = BoundOperations(support, dialect) if dialect and program.bindings else None
        scope = f"hlsfuse_{signature.name}_kept" if reference else "hlsfuse_kept"
        self._kept = KeptCalls(program, self._expressions, support, scope)
        self._lines: list[str] = []
        self._depth = 0
        self._loops: list[Node] = []
        self._flattened: list[Loop] = []  # the loops around here that are one with the next
        self._counters: list[str] = []  # to declare before the nest that has just been written
        self._callees: list[str] = []
        self._stage = ""
        self._origin: Origin | None = None  # of the statement that is being written
        self.labels: dict[str, tuple[str, Position]] = {}  # each loop's stage and line
        self.has_checks = False

        top = outline(program, () if reference else self._pragmas.regions)
        self._fences = Fences(program, top, support) if self._pragmas.needs_fences else None
        if self._fences:
            self._expressions.around_arm = self._fences.around_arm
        self._assignments = Counter(access.buffer for access in stores(program.body))
        self.variables = Variables(
            program, top, signature, self._expressions, support, self._pragmas, self._names, reference
        )
        with self._braces(prefix + signature.prototype):
            self._verbatim(self._pragmas.of_ports(self.variables.identifiers))
            self._gap()
            self._verbatim(signature.opening)
            self._verbatim(self.variables.declared_in(None))
            if self._is_dataflow(top):
                self._contents(top.nodes[0])
            else:
                self._gap()
                self._block(top)
            self._verbatim(signature.closing)
            self._no_gap()
        self.before = "\n\n".join(filter(None, ["\n".join(self.variables.outside), *self._callees]))
        self.refusals = self._bound.refusals if self._bound else []  # of what only a host can build
        self.own = "\n".join(self._lines)
        self.text = "\n\n".join(filter(None, [self.before, self.own]))

    def _special(self, expr: Access | Op) -> Code | None:
        if isinstance(expr, Access):
            streams = self.variables.streams
            if expr.buffer in streams.names:
                return streams.read(expr)
            if not self._pragmas.dialect:
                return None
            return linear_access(expr, self._program, self._expressions, self._support)
        statement = Assign(None, expr, self._expressions.position, origin=self._origin)
        if self._bound and (binding := self._program.binding(statement, expr.name)):
            return self._bound.call(expr, binding, self._expressions)
        return None

    # Regions.

    def _is_dataflow(self, top: Block) -> bool:
        """Whether the function can be the region itself, which may hold only channels and calls."""
        if len(top.nodes) != 1 or not dataflow_of(node := top.nodes[0]) or self._signature.closing:
            return False
        # Tasks without control signals may meet only in streams.
        kinds = {buffer.channel.kind for buffer in self._program.buffers if buffer.channel}
        is_free_running = self._program.control == "ap_ctrl_none" and "pingpong" in kinds
        return not (is_free_running or self.variables.homes.get(None) or self.variables.scalars.get(node))

    def _call(self, node: Node) -> None:
        region = (dataflow_of(node) or node).head
        assert isinstance(region, Region)
        wanted = Names(FOR_FUNCTIONS).fresh(f"{region.name}_task" if region.kind == "task" else region.name)
        while (name := self._names.fresh(wanted)) == self._signature.name:
            pass
        outer = self._lines, self._depth, self._flattened, self._counters
        self._lines, self._depth, self._flattened, self._counters = [], 0, [], []
        with (
            self.variables.passing(node) as (parameters, arguments),
            self._counting.apart() if self._counting else nullcontext(),
            self._braces(f"static void {name}({', '.join(parameters) or 'void'})"),
        ):
            self._verbatim(self._pragmas.of_callee())
            self._contents(node)
            self._no_gap()
        self._callees.append("\n".join(self._lines))
        self._lines, self._depth, self._flattened, self._counters = outer
        self._line(f"{name}({', '.join(arguments)});")

    def _contents(self, node: Node) -> None:
        if isinstance(node.head, Loop):
            self._loop(node.head, node)
            return
        is_dataflow = dataflow_of(node) is node
        self._verbatim([_DATAFLOW] * is_dataflow + self.variables.declared_in(node))
        self._gap()
        self._block(node.blocks[0])

    # Statements.

    def _block(self, block: Block) -> None:
        for previous, node in zip((None, *block.nodes), block.nodes, strict=False):
            head, declared = node.head, self.variables.scalars.get(node, [])
            is_nest = self._depth == 1 and bool(node.blocks) and not is_callee(node)
            if is_nest and not (previous and previous.written & node.used):
                self._gap()
            for name in declared:
                if not isinstance(head, Assign) or name not in node.written or name in node.reads:
                    self._line(f"{self.variables.declarator(name)} = 0;")
            self._origin = _origin_of(node) or self._origin
            match head:
                case _ if is_callee(node):
                    self._call(node)
                case Assign():
                    self._assign(head, declares=bool(set(declared) & (node.written - node.reads)))
                    self._verbatim(self._fences.after_assignment(head) if self._fences else [])
                case Branch():
                    self._branch(node, "if")
                case Call():
                    self._expressions.position = head.position
                    self._verbatim(self._kept.lines(head))
                case Loop() | While():
                    self._loop(head, node)
                    self._verbatim(self._fences.after_loop(node) if self._fences else [])
            if is_nest:
                self._gap()

    def _assign(self, assign: Assign, declares: bool) -> None:
        expressions, target = self._expressions, assign.target
        expressions.position = assign.position
        if target is None:
            self._line(f"(void){expressions.value(assign.value).within(UNARY)};")
            return
        if target.buffer in self.variables.streams.names:
            self._line(self.variables.streams.write(target, assign.value))
            return
        left, value = expressions.value(target), expressions.stored(assign.value, target)
        if self._counting and isinstance(read := assign.value, Access):
            value = self._from_stream(read, value)
        port = expressions.own_ports.get(target.buffer)
        if port and (
            special := port.store(port.lvalue(expressions.subscripts(target), expressions.affine), value)
        ):
            self._line(special)
            return
        if declares:
            once = self._assignments[target.buffer] == 1
            self._line(f"{'const ' * once}{self.variables.declarator(target.buffer)} = {value};")
            if once and isinstance(target.type, IntType) and value.fits(target.type):
                expressions.symbols[target.buffer] = replace(left, range=value.range)
            return
        # In simulation, an ap_int prints a warning for each `^=` with an operand of another width.
        compound = _COMPOUND - {"&", "|", "^"} if self._support.language.is_ap(target.type) else _COMPOUND
        match value.parts:
            case (first, symbol, rest) if (
                first.text == left.text and symbol in compound and target.type != BOOL
            ):
                self._line(f"{left} {symbol}= {rest};")
            case _:
                self._line(f"{left} = {value};")

    def _from_stream(self, read: Access, element: Code) -> Code:
        """A compiler would drop the read where nothing uses its value, and so leave it in the stream."""
        port = self._expressions.own_ports.get(read.buffer)
        is_array = (
            self._program.buffer[read.buffer].is_stream and read.buffer not in self.variables.streams.names
        )
        if not is_array or (port and (port.is_channel or port.is_foreign)):
            return element
        return replace(element, text=f"*(const volatile {self._support.spell(read.type)} *)&{element}")

    def _branch(self, node: Node, keyword: str) -> None:
        assert isinstance(node.head, Branch)
        expressions, condition, (then, otherwise) = self._expressions, node.head.condition, node.blocks
        header = f"{keyword} ({expressions.truth(condition)})"
        with self._braces(header), expressions.in_arm(condition, True):
            self._block(then)
            self._verbatim(self._fences.after_arm(node) if self._fences else [])
        if not otherwise.nodes:
            return
        self._lines.pop()
        with expressions.in_arm(condition, False):
            match otherwise.nodes:
                case (only,) if isinstance(only.head, Branch) and only not in self.variables.scalars:
                    self._branch(only, "} else if")
                case _:
                    with self._braces("} else"):
                        self._block(otherwise)

    def _loop(self, loop: Loop | While, node: Node) -> None:
        expressions, outer_stage = self._expressions, self._stage
        self._stage = loop.label or outer_stage or "loop"
        ranges, start = expressions.ranges, len(self._lines)
        trips = self._trips(loop) if isinstance(loop, Loop) and constant_trips(loop) is None else None
        if isinstance(loop, Loop):
            header, label = self._for(loop), f"{self._stage}_{loop.variable}"
            ranges = ranges.inside(loop)
        else:
            test, label = expressions.truth(loop.condition), f"{self._stage}_while"
            header = f"while ({self._check('continues', test) if self._reference else test})"
        if not self._reference:
            label = self._names.fresh(label)
            self.labels[label] = self._stage, loop.position
            if before := self._pragmas.before_loop(node):
                self._verbatim([f"{label}:", *before])
            else:
                header = f"{label}: {header}"
        with self._braces(header), expressions.knowing(ranges):
            self._loops.append(node)
            self._verbatim(self._pragmas.in_loop(self._loops, trips, self.variables.identifiers))
            if region := dataflow_of(node):
                self._contents(region)
            else:
                self._body(loop, node.blocks[0])
            self._loops.pop()
        if not self._flattened:
            self._lines[start:start] = ["    " * self._depth + line for line in self._counters]
            self._counters = []
        self._stage = outer_stage

    def _trips(self, loop: Loop) -> Trips:
        ranges, typical = self._expressions.ranges, dict(self._program.typical)
        if typical.keys().isdisjoint(loop.lower.variables | loop.upper.variables):
            return ranges.trips(loop)
        return *ranges.trips(loop), ranges.typical_trips(loop, typical)

    def _body(self, loop: Loop | While, body: Block) -> None:
        """Counters advance in the innermost loop of a flattened nest, which so stays perfect."""
        if not self._counting or isinstance(loop, While):
            self._block(body)
            return
        self._counting.enter(loop)
        outer = self._flattened
        nest = [*outer, loop]
        goes_on = self._pragmas.flattens and _is_flattened(nest, body)
        self._flattened = nest if goes_on else []
        self._block(body)
        if not goes_on:
            self._counters, updates = self._counting.finish(nest)
            self._verbatim(updates)
        self._flattened = outer

    def _for(self, loop: Loop) -> str:
        expressions, name = self._expressions, self.variables.identifiers[loop.variable]
        lower, upper = expressions.affine(loop.lower), expressions.affine(loop.upper)
        type = I32 if lower.fits(I32) and upper.range[1] + loop.step - 1 <= I32.highest else I64
        expressions.symbols[loop.variable] = expressions.variable(name, type)
        step = f"{name}++" if loop.step == 1 else f"{name} += {loop.step}"
        bound = upper.within(ADDITIVE)
        return f"for ({'int' if type == I32 else 'int64_t'} {name} = {lower}; {name} < {bound}; {step})"

    def _check(self, name: str, *arguments: Code) -> Code:
        self.has_checks = True
        return call(f"hlsfuse_{name}", *arguments)

    # Text.

    def _line(self, text: str) -> None:
        self._lines += folded("    " * self._depth + text)

    def _verbatim(self, lines: list[str]) -> None:
        self._lines += ["    " * self._depth + line for line in lines]

    def _gap(self) -> None:
        if self._lines[-1] and not self._lines[-1].endswith("{"):
            self._lines.append("")

    def _no_gap(self) -> None:
        if not self._lines[-1]:
            self._lines.pop()

    @contextmanager
    def _braces(self, header: str, end: str = "}") -> Iterator[None]:
        self._line(f"{header} {{")
        self._depth += 1
        yield
        self._depth -= 1
        self._line(end)


def _origin_of(node: Node) -> Origin | None:
    """A branch on data is the guard of the assignments in it. The statements in a `while` have the loop's."""
    if isinstance(node.head, Branch):
        return next((_origin_of(inner) for block in node.blocks for inner in block.nodes), None)
    return node.head.origin if isinstance(node.head, Assign | While) else None


def _is_flattened(nest: list[Loop], body: Block) -> bool:
    """Whether the body of the nest's last loop is one more loop of it, with the same bounds each time."""
    match body.nodes:
        case (Node(head=Loop(lower=lower, upper=upper) as inner),) if nest[-1].directives.flatten:
            is_steady = (lower.variables | upper.variables).isdisjoint(loop.variable for loop in nest)
            return is_steady and not inner.directives.unroll
    return False
