"""The test bench: it runs the kernel as it was written beside the design, and compares every port."""

from dataclasses import dataclass, replace

from hlsfuse.backends.cpp.adapters import adapter
from hlsfuse.backends.cpp.bench.feeding import FEEDER, feeder
from hlsfuse.backends.cpp.bench.influence import Influence
from hlsfuse.backends.cpp.bench.overlaps import overlap_trials
from hlsfuse.backends.cpp.bench.stimuli import Stimuli
from hlsfuse.backends.cpp.function import Function
from hlsfuse.backends.cpp.kept import includes
from hlsfuse.backends.cpp.own_prototype import OwnSignature
from hlsfuse.backends.cpp.prototype import Port, Signature, extents, signature
from hlsfuse.backends.cpp.streams import stream_headers
from hlsfuse.backends.cpp.support import Support
from hlsfuse.backends.cpp.syntax import folded
from hlsfuse.backends.cpp.types import CPP, Language, is_half
from hlsfuse.backends.templates import render
from hlsfuse.ir.program import Program
from hlsfuse.ir.steps import Design
from hlsfuse.ir.types import BF16, F16, F32, F64, FixedType, FloatType, IntType

_TOLERANCES = {F64: "1e-10", F32: "1e-4", F16: "1e-2", BF16: "5e-2"}


@dataclass(frozen=True, slots=True)
class _Row:
    """What the template says about one port."""

    variable: str
    fill: str
    copy: str
    compare: str


class Testbench:
    def __init__(
        self,
        design: Design,
        language: Language = CPP,
        prototype: Signature | None = None,
        arrays: Signature | None = None,
        called: Signature | None = None,
        overlaps: bool = True,
    ) -> None:
        """`called` is the design's signature, where that is not `prototype`; `arrays` is it without streams.

        `overlaps` says whether the design can be called with arguments that overlap.
        """
        self._kernel, self.support = design.kernel, Support(language)
        self._signature = prototype or signature(design.kernel, language)
        self._arrays = arrays or self._signature
        self._callee = self._arrays.qualified if isinstance(self._arrays, OwnSignature) else self._arrays.name
        self._feeder = ""
        if called and stream_headers(called):
            self._feeder, self._callee = feeder(design.kernel, self._arrays, called), FEEDER
        self._reference = self._copy(design.kernel, "reference")
        self._regrouped = self._copy(design.program, "reassociated") if design.reassociated else None
        influence = Influence(design.kernel)
        self._inexact, self._rounded = influence.inexact(), influence.rounded()
        self._given, self._overlaps = design.inputs, overlaps
        self._stimuli = Stimuli(design.kernel, self._given, self.support)

    def _copy(self, program: Program, name: str) -> Function:
        renamed = replace(self._signature, name=name)
        return Function(program, renamed, self.support, prefix="static ", reference=True)

    def text(self) -> str:
        rows = [self._row(port) for port in self._signature.ports]
        types = [port.type for port in self._kernel.ports]
        is_own = isinstance(self._arrays, OwnSignature)
        references = [self._reference, *([self._regrouped] if self._regrouped else [])]
        overlaps = overlap_trials(self._kernel, self._signature, self._arrays, self._callee, self._comparison)
        return render(
            __package__,
            "testbench.cpp",
            name=self._signature.name,
            ports=rows,
            names=[port.name for port in self._signature.ports],
            adapter=adapter(self._kernel, "hlsfuse_design", self._callee, True) if is_own else "",
            feeder=self._feeder,
            kept_includes=includes(own.kept, self._kernel.language == "c")
            if (own := self._kernel.prototype)
            else [],
            forwarder=self._forwarder(),
            has_original=self._kernel.prototype is not None,
            support=self.support.definitions,
            references=[function.text for function in references],
            state=self._reference.variables.state,
            is_regrouped=self._regrouped is not None,
            call_regrouped=self._call("reassociated", "regrouped"),
            overlaps=overlaps if self._overlaps else [],
            sizes=self._stimuli.described_sizes(),
            call_reference=self._call("reference", "expected"),
            call_design=self._call("hlsfuse_design", "actual"),
            has_integers=any(isinstance(type, IntType | FixedType) for type in types),
            has_fixed=any(isinstance(type, FixedType) for type in types),
            has_given=bool(self._given),
            has_pivots=bool(self._stimuli.pivoting),
            tables=self._stimuli.tables,
            has_floats=any(isinstance(type, FloatType) for type in types),
            has_ap_int=self.support.language.has_ap_int,
            is_checked=any(function.has_checks for function in references),
            iterations=(1 << 22) + 64 * sum(buffer.size for buffer in self._kernel.buffers),
        )

    def _forwarder(self) -> str:
        ports = tuple(replace(port, name=f"hlsfuse_{n}") for n, port in enumerate(self._signature.ports))
        head = replace(self._signature, name="hlsfuse_design", ports=ports).prototype
        call = f"    {self._callee}({', '.join(port.name for port in ports)});"
        return "\n".join([*folded(f"{head} {{"), *folded(call), "}"])

    def _call(self, function: str, side: str) -> str:
        arguments = (f"{'&' * port.by_pointer}{side}::{port.name}" for port in self._signature.ports)
        return "\n".join(folded(f"    {function}({', '.join(arguments)});"))

    def _row(self, port: Port) -> _Row:
        buffer = port.buffer
        expected, actual, regrouped = (
            f"flat({side}::{port.name})" for side in ("expected", "actual", "regrouped")
        )
        copies, comparisons = [f"copy({expected}, {actual});"], [self._comparison(port, expected, actual)]
        if self._regrouped:
            copies.append(f"copy({expected}, {regrouped});")
            exact = self._comparison(port, regrouped, actual)
            if buffer.name not in self._rounded:
                comparisons.append(exact)
            elif isinstance(buffer.type, FloatType):
                bound = 2.0 ** -(self._rounded[buffer.name].fraction // 2)
                where = f'"{port.name}", "{extents(buffer)}", {expected}, {actual}'
                comparisons = [exact, f"compare_sums({where}, {self._widening(port)}, {bound!r});"]
            else:
                comparisons = [exact]
        lines = [self._stimuli.fill(port, expected)], copies, [] if buffer.scratch else comparisons
        return _Row(
            f"static {port.element} {port.name}{extents(buffer)};",
            *("\n".join(part for line in group for part in folded(f"    {line}")) for group in lines),
        )

    def _widening(self, port: Port) -> str:
        type = port.buffer.type
        return (
            self.support.from_half(type)
            if isinstance(type, FloatType) and is_half(type)
            else f"same<{port.element}>"
        )

    def _comparison(self, port: Port, expected: str, actual: str) -> str:
        buffer, type = port.buffer, port.buffer.type
        where = f'"{port.name}", "{extents(buffer)}", {expected}, {actual}'
        if isinstance(type, FloatType):
            tolerance = "0"
            if buffer.name in self._inexact:
                tolerance = _TOLERANCES[min(type, self._inexact[buffer.name], key=lambda type: type.fraction)]
            return f"compare_floats({where}, {self._widening(port)}, {tolerance});"
        if isinstance(type, FixedType) and self.support.language.has_ap_int:
            return f"compare_fixed({where});"
        return f"compare_integers({where}, {type.width}, {str(type.signed).lower()});"
