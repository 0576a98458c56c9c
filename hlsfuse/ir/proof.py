"""Proves that a design gives its kernel's values, for all iterations at once. It trusts no step.

By induction over the design's execution, each instance computes the value of its origin: it has the
origin's expression, and each of its reads gets the value that the origin's read got.
"""

from collections import defaultdict

from hlsfuse.errors import ProofError
from hlsfuse.ir import witness
from hlsfuse.ir.affine import TRUE
from hlsfuse.ir.aliasing import prove_overlaps
from hlsfuse.ir.budget import located
from hlsfuse.ir.commutation import commuted
from hlsfuse.ir.dataflow import Dataflow, Nearest, analyse
from hlsfuse.ir.instances import Site, Touch
from hlsfuse.ir.matching import Matcher
from hlsfuse.ir.printer import print_type
from hlsfuse.ir.program import Access, Assign, Program, Role
from hlsfuse.ir.relations import Point, Relation, box, function, identity, union
from hlsfuse.ir.traversal import calls
from hlsfuse.ir.verifier import verify
from hlsfuse.ir.witness import UNEQUAL as UNEQUAL

# Where values come from: instances of one of the kernel's writes, or elements that a named port or
# table held at the start.
Provenance = dict[Touch | str, Relation]


def prove(kernel: Program, design: Program) -> bool:
    """Raises a ProofError with a witness unless the design equals the kernel.

    Says whether a float reduction takes its terms in another order, which the kernel must allow.
    """
    verify(design)
    rounds = _Proof(analyse(kernel), analyse(design)).check()
    prove_overlaps(analyse(kernel), analyse(design))
    return rounds


def assumptions(kernel: Program) -> tuple[str, ...]:
    """What the proof takes for granted of this kernel's callers, as sentences."""
    found = []
    if sum(port.role is not Role.VALUE for port in kernel.ports) > 1:
        pairs = "; ".join(" and ".join(pair) for pair in kernel.aliases)
        found.append(f"The arrays that are passed do not overlap{', except ' * bool(pairs)}{pairs}.")
    if scratch := [port.name for port in kernel.ports if port.scratch]:
        found.append(f"The final contents of {', '.join(scratch)} do not matter.")
    if kernel.assumed != TRUE:
        found.append(f"The size arguments keep every access in bounds: {kernel.assumed}.")
    if kept := dict.fromkeys(call.callee.name for call in calls(kernel.body)):
        found.append(
            f"What is left as written ({', '.join(kept)}) touches only its arguments, its statics and the "
            "globals that it names, and writes through no pointer to const."
        )
    flow = analyse(kernel)
    unknown = (t for site in flow.sites for t in site.reads + site.writes if t.outside or not t.exact)
    if names := dict.fromkeys(touch.buffer for touch in unknown if kernel.buffer[touch.buffer].shape):
        found.append(f"The data keeps every access to {', '.join(names)} in bounds, and on defined elements.")
    return tuple(found)


def _signature(program: Program) -> list[object]:
    kept = {b.name: (b.type, b.shape, b.contents) for b in program.buffers if b.role is Role.STATE}
    return [*((port.name, port.type, port.shape, port.role) for port in program.ports), kept]


class _Proof:
    def __init__(self, kernel: Dataflow, design: Dataflow) -> None:
        self.kernel, self.design = kernel, design
        self.origins: dict[Touch, tuple[Touch, Relation]] = {}
        self.covered: defaultdict[Site, list[Relation]] = defaultdict(list)
        self.copied: dict[Site, Provenance | None] = {}
        self.orders = {call.order for call in calls(kernel.program.body)}

    def check(self) -> bool:
        self._check_interface()
        for site in self.design.sites:
            self._check_bounds(site)
            if site.statement.origin:
                self._check_origin(site)
            else:
                self._check_copy(site)
        try:
            self._check_values()
        except ProofError:
            self.copied.clear()
            changed, rounds = commuted(self.kernel, self.origins, self._sources)
            if not changed:
                raise
            self.origins |= changed
            self.copied.clear()
            self._check_values()
            return rounds
        return False

    def _sources(self, read: Touch, write: Touch) -> Relation | None:
        return self._design_provenance(read.buffer, self.design.sources(read)).get(write)

    def _check_values(self) -> None:
        for site in self.design.sites:
            for read in site.reads if site.statement.origin else ():
                with located(read.position):
                    self._check_read(read)
        for buffer in self.kernel.program.buffers:
            if buffer.role.is_observable and not buffer.scratch:
                self._check_final(buffer.name, box(buffer.shape))
        for site in self.kernel.sites:
            if not site.writes:
                self._check_runs(site)

    def _check_interface(self) -> None:
        kernel, design = self.kernel.program, self.design.program
        if _signature(design) != _signature(kernel) or design.assumed != kernel.assumed:
            witness.fail("their ports or assumptions differ", design.position)
        for buffer in design.buffers:
            theirs = kernel.buffer.get(buffer.name)
            same_table = theirs and (theirs.contents, theirs.shape) == (buffer.contents, buffer.shape)
            if buffer.role is Role.CONSTANT and not same_table:
                witness.fail(f"the table {buffer.name} differs", buffer.position)

    def _check_bounds(self, site: Site) -> None:
        for touch in site.reads + site.writes:
            if touch.certain and touch.outside:
                point, buffer = touch.outside.first(), self.design.program.buffer[touch.buffer]
                witness.fail(
                    f"{witness.instance(site, point.inputs, touch)} accesses "
                    f"{witness.element(touch.buffer, point.outputs)}, "
                    f"outside {print_type(buffer)}{witness.sizes(point)}",
                    touch.position,
                )

    def _check_copy(self, site: Site) -> None:
        if any(touch.buffer in self.orders for touch in site.reads + site.writes):
            witness.fail(
                "a copy hides the order of the calls that are left as written", site.statement.position
            )
        match site.statement:
            case Assign(Access(), Access(), guard=None) if all(t.exact for t in site.reads + site.writes):
                return
        witness.fail("a statement that is no plain copy has no origin", site.statement.position)

    def _check_origin(self, site: Site) -> None:
        origin, position = site.statement.origin, site.statement.position
        assert origin
        known = 0 <= origin.statement < len(self.kernel.sites)
        if not known or len(origin.iteration) != (theirs := self.kernel.sites[origin.statement]).depth:
            witness.fail("a statement's origin is not in the kernel", position)
        iteration = function(site.variables, origin.iteration).within(site.domain)
        if stray := iteration.onto(iteration.image() - theirs.domain):
            point = stray.first()
            witness.fail(
                f"{witness.instance(site, point.inputs)} stands for "
                f"{witness.instance(theirs, point.outputs)}, "
                f"which the kernel never runs{witness.sizes(point)}",
                position,
            )
        matcher = Matcher(
            site.variables, site.domain, dict(zip(theirs.variables, origin.iteration, strict=True))
        )
        if not matcher.statement(site.statement, theirs.statement):
            witness.fail(
                f"line {position.line} does not compute what {theirs.statement.position} does", position
            )
        self.covered[theirs].append(iteration.image())
        for ours, other in zip(site.reads + site.writes, theirs.reads + theirs.writes, strict=True):
            instance = iteration if ours.exact else iteration.extended(ours.elements.outputs)
            # Data may keep an access in bounds. It then does so in the design too, if the bounds are alike.
            expected = instance.then(other.elements).domain()
            if not (expected <= ours.elements.domain() and ours.elements.domain() <= expected):
                witness.fail(
                    f"the accesses to {ours.buffer} are not in bounds where the kernel's are", ours.position
                )
            self.origins[ours] = other, instance.within(expected)

    def _kernel_provenance(self, buffer: str, nearest: Nearest) -> Provenance:
        """Leaves out what is undefined: there, the design may hold anything."""
        found: Provenance = dict(nearest.writes)
        if self.kernel.program.buffer[buffer].role is not Role.LOCAL:
            found[buffer] = nearest.unwritten
        return found

    def _design_provenance(self, buffer: str, nearest: Nearest) -> Provenance:
        parts: defaultdict[Touch | str, list[Relation]] = defaultdict(list)
        if self.design.program.buffer[buffer].role is not Role.LOCAL:
            parts[buffer].append(nearest.unwritten)
        for write, pairs in nearest.writes:
            onward = dict([self.origins[write]]) if write in self.origins else self._through(write.site)
            for source, further in onward.items():
                parts[source].append(pairs.then(further))
        return {source: union(found) for source, found in parts.items()}

    def _through(self, copy: Site) -> Provenance:
        if copy not in self.copied:
            self.copied[copy] = None
            (read,) = copy.reads
            self.copied[copy] = self._design_provenance(read.buffer, self.design.sources(read))
        if (found := self.copied[copy]) is None:
            witness.fail("a value passes through one copy more than once", copy.statement.position)
        return found

    def _check_read(self, read: Touch) -> None:
        theirs, instance = self.origins[read]
        got = self._design_provenance(read.buffer, self.design.sources(read))
        for source, pairs in self._kernel_provenance(theirs.buffer, self.kernel.sources(theirs)).items():
            if point := _missing(instance.then(pairs), got.get(source)):
                origin = instance.at(point.inputs, point.parameters).first().outputs
                witness.fail(
                    f"{witness.instance(theirs.site, origin, theirs)} must read "
                    f"{witness.element_of(theirs, origin, point)} {_contrast(source, point, got)}",
                    read.position,
                )

    def _check_final(self, port: str, elements: Relation) -> None:
        every = identity(elements.inputs).within(elements)
        wanted = self.kernel.final(port, every)
        for write in self.design.writers[port]:
            if extra := write.elements.inverse().within(wanted.unwritten.domain()):
                point = extra.first()
                witness.fail(
                    f"{witness.instance(write.site, point.outputs, write)} writes "
                    f"{witness.element(port, point.inputs)}, "
                    f"which the kernel leaves alone{witness.sizes(point)}",
                    write.position,
                )
        got = self._design_provenance(port, self.design.final(port, every))
        for source, pairs in wanted.writes:
            if wrong := _missing(pairs, got.get(source)):
                witness.fail(
                    f"{witness.element(port, wrong.inputs)} must end {_contrast(source, wrong, got)}",
                    source.position,
                )

    def _check_runs(self, site: Site) -> None:
        if point := _missing(site.domain, union(self.covered[site]) if site in self.covered else None):
            witness.fail(
                f"{witness.instance(site, point.inputs)} never runs{witness.sizes(point)}",
                site.statement.position,
            )


def _missing(wanted: Relation, got: Relation | None) -> Point | None:
    if not wanted or (got is not None and wanted <= got):
        return None
    return (wanted if got is None else wanted - got).first()


def _contrast(source: Touch | str, point: Point, got: Provenance) -> str:
    """`as written by ..., but in the design it is ...`."""
    actual = "undefined"
    for other, pairs in got.items():
        if here := pairs.at(point.inputs, point.parameters):
            actual = _source(other, here.first().outputs)
    return f"{_source(source, point.outputs)}, but in the design it is {actual}{witness.sizes(point)}"


def _source(source: Touch | str, values: tuple[int, ...]) -> str:
    if isinstance(source, str):
        return f"as the input {witness.element(source, values)}"
    return f"as written by {witness.instance(source.site, values, source)}"
