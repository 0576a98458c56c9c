"""Which functions are left as written: those that the config lists, and those that cannot be analysed."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path

from hlsfuse.errors import InputError
from hlsfuse.frontends.c.excerpts import Excerpts, words
from hlsfuse.frontends.c.kept import statics
from hlsfuse.frontends.c.lowering import Lowering
from hlsfuse.frontends.c.nodes import Node
from hlsfuse.frontends.c.places import OPEN
from hlsfuse.frontends.c.sources import Sources, is_definition
from hlsfuse.frontends.c.types import is_stub_file
from hlsfuse.ir.callees import Excerpt
from hlsfuse.ir.program import Program, Role
from hlsfuse.ir.steps import Decision

Shapes = Mapping[str, tuple[int, ...]]

_FREE = ("FUNCTION_DECL", "FUNCTION_TEMPLATE")


def listed(sources: Sources, top: Node, names: Sequence[str]) -> dict[str, str]:
    """The reason for each."""
    known = {node.name for node in sources.functions if node.kind in _FREE and _is_free(node)}
    for name in (name.rpartition("::")[2] for name in names):
        if name == top.name:
            fix = "to measure it as it is, add the variant `{source: original}`"
            raise top.error(f"`keep` names {name}, which is the top function", fix)
        if name not in known:
            near = get_close_matches(name, known - {top.name}, n=1, cutoff=0)
            fix = f"did you mean {near[0]}?" if near else "remove it"
            raise top.error(f"`keep` names {name}, but no function outside a class has that name", fix)
    return {name.rpartition("::")[2]: "`keep` lists it" for name in names}


def _is_free(function: Node) -> bool:
    is_member = "STRUCT" in (parent := function.cursor.semantic_parent.kind.name) or "CLASS" in parent
    return not is_member and function.name.isidentifier() and not function.is_stub


@dataclass
class Retreat:
    """After a failure, gives up on the innermost function around it. If that fails too, on its caller."""

    top: Node
    first: InputError | None = None  # what the user is told if no retreat helps
    last: str | None = None

    def after(self, error: InputError, lowering: Lowering) -> None:
        """Raises, unless the kernel can be read again with one more function kept."""
        kept, sources = lowering.findings.kept, lowering.sources
        is_second = self.last is not None and error.cause.startswith(f"{self.last} cannot be left")
        cause = self.first if is_second and self.first else error
        is_listed = not is_second and " cannot be left as written" in error.cause
        around = [frame.function for frame in lowering.frames] or list(self._around(lowering, error))
        choices = [f for f in around if f.name not in (self.top.name, *kept) and _is_free(f)]
        if is_listed or not choices or _is_a_mistake(sources, error, choices[-1]):
            raise cause
        self.first, self.last = cause, choices[-1].name
        kept[self.last] = f"it cannot be analysed: {cause.position}: {cause.cause}"

    def _around(self, lowering: Lowering, error: InputError) -> Iterator[Node]:
        """For a fault that shows only once the whole kernel is read."""
        for function in lowering.sources.functions:
            extent, at = function.cursor.extent, error.position
            is_inside = (
                at and at.file == function.position.file and extent.start.line <= at.line <= extent.end.line
            )
            if is_inside and function.position in lowering.inlined and "extent" not in error.cause:
                yield function


def _is_a_mistake(sources: Sources, error: InputError, function: Node) -> bool:
    """Wrong code or a wrong pragma is for the user to correct."""
    if error.position is None or error.position.file not in map(str, (*sources.files, *sources.headers)):
        return error.position is None or not is_stub_file(error.position.file)
    lines = sources.excerpts.source(error.position.file).text.encode("latin-1").splitlines()
    is_pragma = b"pragma" in b"".join(lines[error.position.line - 1 : error.position.line]).lower()
    return is_pragma or any(sources.has_error(name) for name in sources.excerpts.reach([function.name]))


def share_statics(lowering: Lowering) -> None:
    """A function with a static of its own must exist once, so it is not both inlined and kept."""
    for position, function in lowering.kept_reach.items():
        if position in lowering.inlined and (held := next(statics(function), None)):
            if not _is_free(function) or function.name == lowering.top.name:
                cause = f"the static {held.name} is used both by a kept function and outside it"
                raise held.error(cause, "make it a global, or keep its other callers too")
            lowering.findings.kept.setdefault(function.name, f"a kept function shares its static {held.name}")


def with_order(lowering: Lowering, program: Program) -> Program:
    """The scalar that every call reads and writes is state, so the proof holds their order and count."""
    name = lowering.order and lowering.builder.final_names.get(lowering.order.name)
    buffers = (replace(b, role=Role.STATE) if b.name == name else b for b in program.buffers)
    return replace(program, buffers=tuple(buffers))


def with_lengths(
    lowering: Lowering, program: Program, given: Shapes, analysed: Callable[[], Shapes]
) -> dict[str, tuple[int, ...]]:
    """`given`, and the extents of the other pointers that a kept function gets, where they can be told."""
    unknown = [
        port
        for port in program.ports
        if port.name in lowering.passed - given.keys()
        and port.shape[:1] == (OPEN,)
        and not (port.interface and port.interface.depth)
    ]
    shapes, found = analysed() if unknown else {}, dict(given)
    for port in unknown:
        if port.name in shapes:
            found[port.name] = (math.prod(shapes[port.name]) // math.prod(port.shape[1:]),)
        elif length := lowering.findings.lengths.get(port.name):
            found[port.name] = (length,)
    return found


def excerpt(lowering: Lowering) -> Excerpt | None:
    if not lowering.called:
        return None
    types = tuple((name, spelling) for spelling, name in lowering.kept_types.items())
    return replace(lowering.sources.excerpts.excerpt(sorted(lowering.called)), types=types)


def words_of(sources: Sources, top: Node, bench: Sequence[Path]) -> set[str]:
    """Those of the test bench, if it has files of its own, but the top function's name."""
    own = (file for file in bench if not file.samefile(sources.home(top)))
    return set[str]().union(*(words(sources.excerpts.source(str(file)).text) for file in own)) - {top.name}


def with_the_rest(program: Program, sources: Sources, top: Node) -> Program:
    """A design replaces the top function's file, so it holds what the others use of that file."""
    home, excerpts = sources.home(top), sources.excerpts
    others = (file for file in sources.files if file != home)
    named = sources.bench_words.union(*(words(excerpts.source(str(file)).text) for file in others))
    replaced = {top.name, *(buffer.name for buffer in program.buffers if buffer.declared == "extern")}
    wanted = [
        node.name
        for name in sorted(named - replaced - {"main"})
        for node in excerpts.declared.get(name, ())
        if node.position.file == str(home) and is_definition(node) and node.cursor.linkage.name == "EXTERNAL"
    ]
    assert program.prototype
    rest = Excerpts(sources, replaced).excerpt(wanted, [home]) if wanted else None
    return replace(program, prototype=replace(program.prototype, rest=rest))


def decisions(lowering: Lowering) -> Iterator[Decision]:
    for name, reason in lowering.findings.kept.items():
        if name in lowering.called:
            effect = (
                "it is emitted as written, and taken to touch its arguments and the globals that it reaches"
            )
            yield Decision("keep", (name,), True, f"{reason}; {effect}")
