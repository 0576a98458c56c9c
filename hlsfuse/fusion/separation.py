"""The step `separate`: cuts loops between the parts of their bodies, which keep their order."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from hlsfuse.errors import Refusal
from hlsfuse.fusion.dependences import Dependence, Dependences
from hlsfuse.fusion.right_looking import right_looking
from hlsfuse.ir.affine import Affine
from hlsfuse.ir.dataflow import analyse
from hlsfuse.ir.instances import Site
from hlsfuse.ir.program import Body, Loop, Op, Program, Role, Statement
from hlsfuse.ir.relations import numbered, where
from hlsfuse.ir.sizes import UNBOUNDED, possible
from hlsfuse.ir.steps import Separate
from hlsfuse.ir.traversal import expressions, loads, statements, stores
from hlsfuse.ir.types import FloatType
from hlsfuse.schedule.bands import opened
from hlsfuse.schedule.directives import is_unrolled
from hlsfuse.schedule.expansion import with_indices
from hlsfuse.schedule.names import Names
from hlsfuse.schedule.nests import replaced
from hlsfuse.schedule.stages import name_stages

_WIRING = {"neg", "abs", "bitcast"}
_LARGE = {"mul", "div", "rem"}


@dataclass(frozen=True)
class _Part:
    statement: Statement
    sites: frozenset[Site]


def apply_separate(names: Names, step: Separate) -> Program:
    loop = names.loop(step.loop)
    tidy = replace(loop, body=tuple(part for each in loop.body for part in opened(each)))
    program = replaced(names.program, {id(loop): (tidy,)})
    if step.apart == "terms":
        return right_looking(program, tidy)
    cutter = _Cutter(program, step.apart)
    parts = cutter.parts(tidy)
    if not cutter.has_cut:
        raise Refusal(cutter.obstacle or "its body has no such parts", fix="remove the step")
    body = replaced(program, {id(tidy): tuple(part.statement for part in parts)}).body
    return name_stages(replace(program, buffers=tuple(cutter.buffers.values()), body=body))


def computes(statement: Statement) -> bool:
    """Whether it needs an operator that is worth sharing."""
    operations = (e for e in expressions((statement,)) if isinstance(e, Op) and e.name not in _WIRING)
    return any(each.name in _LARGE or isinstance(each.type, FloatType) for each in operations)


class _Cutter:
    def __init__(self, program: Program, apart: str) -> None:
        self._flow, self._apart = analyse(program), apart
        self._dependences = Dependences(self._flow)
        self._sites = {id(site.statement): site for site in self._flow.sites}
        self.buffers = dict(program.buffer)
        self.has_cut = False
        self.obstacle: str | None = None

    def parts(self, statement: Statement) -> list[_Part]:
        sites = frozenset(self._sites[id(s)] for s in statements((statement,)) if id(s) in self._sites)
        if not isinstance(statement, Loop) or is_unrolled(statement) or not sites:
            return [_Part(statement, sites)]
        inner = [part for each in statement.body for part in self.parts(each)]
        depth = next(n for n, loop in enumerate(next(iter(sites)).loops) if loop is statement)
        cuts, passed = [], dict[str, None]()
        for cut in self._wanted(inner, depth):
            first, second = (
                frozenset[Site]().union(*(p.sites for p in side)) for side in (inner[:cut], inner[cut:])
            )
            shared = self._passed(first, second, depth)
            if obstacle := self._obstacle(first, second, depth) or self._unbounded(shared, statement, depth):
                self.obstacle = self.obstacle or obstacle
            else:
                cuts.append(cut)
                passed |= dict.fromkeys(shared)
        self.has_cut |= bool(cuts)
        body = tuple(part.statement for part in inner)
        for name in passed:
            body = self._expanded(body, name, statement, depth)
        ends = list(pairwise([0, *cuts, len(inner)]))
        loops = _labelled([replace(statement, body=body[start:end]) for start, end in ends])
        held = (frozenset[Site]().union(*(part.sites for part in inner[start:end])) for start, end in ends)
        return list(map(_Part, loops, held))

    def _wanted(self, parts: list[_Part], depth: int) -> Iterator[int]:
        """Where to cut. A statement between two nests stays with the first if it uses that one's values."""
        body = tuple(part.statement for part in parts)
        nests = [n for n, statement in enumerate(body) if not is_unrolled(statement)]
        if not nests and self._apart == "statements":
            for cut in range(1, len(parts)):
                first, second = (
                    {site for part in side for site in part.sites} for side in (parts[:cut], parts[cut:])
                )
                if not self._passed(frozenset(first), frozenset(second), depth):
                    yield cut
        for above, below in pairwise([-1, *nests, len(body)] if nests else []):
            made = {access.buffer for access in stores(body[above : above + 1])} if above >= 0 else set()
            users = (n for n in range(above + 1, below) if any(a.buffer in made for a in loads((body[n],))))
            costly = [n for n in range(above + 1, below) if self._apart != "nests" and computes(body[n])]
            cuts = {above + 1, costly[-1] + 1 if below < len(body) else 0} if costly else set()
            if not costly and above >= 0 and below < len(body):
                cuts = {max(users, default=above) + 1}
            yield from sorted(cuts - {0, len(body)})

    def _passed(self, first: frozenset[Site], second: frozenset[Site], depth: int) -> list[str]:
        """The temporaries of one iteration that both sides use."""
        mine, theirs = (
            {t.buffer for site in side for t in site.reads + site.writes} for side in (first, second)
        )
        shared = (b for b in self._flow.program.buffers if b.role is Role.LOCAL and b.name in mine & theirs)
        return [buffer.name for buffer in shared if self._flow.private_depth(buffer.name) > depth]

    def _obstacle(self, first: frozenset[Site], second: frozenset[Site], depth: int) -> str | None:
        backwards: Iterator[Dependence] = (
            each
            for site in sorted(second, key=lambda site: site.number)
            for each in self._dependences.outgoing[site]
            if each.kind != "shared" and each.later.site in first
        )
        for each in backwards:
            if pairs := each.pairs.tied(depth):
                return f"its parts can't run apart, as {each.describe(pairs)}"
        return None

    def _unbounded(self, passed: list[str], loop: Loop, depth: int) -> str | None:
        for name in passed:
            if not self._flow.is_exact(name):
                return f"each iteration would need its own {name}, which is indexed by data"
            if self._extent(loop, depth)[1] * self.buffers[name].size > UNBOUNDED:
                return f"a copy of {name} for each iteration would take over {UNBOUNDED:,} elements"
        return None

    def _extent(self, loop: Loop, depth: int) -> tuple[int, int]:
        """The first value of the loop's variable, and how many follow."""
        allowed = where(numbered(depth + 1), possible(self._flow.program))
        points = self._flow.iterations[id(loop)] & allowed
        low, high = points.extent(depth) if points else (0, 0)
        return low, high - low + 1

    def _expanded(self, body: Body, name: str, loop: Loop, depth: int) -> Body:
        low, count = self._extent(loop, depth)
        step = 1 if loop.lower.terms else loop.step
        index, old = (Affine.of(loop.variable) - low) // step, self.buffers[name]
        self.buffers[name] = replace(
            old,
            shape=((count - 1) // step + 1, *old.shape),
            partitioned=tuple(dimension + 1 for dimension in old.partitioned),
            banked=tuple(replace(each, dimension=each.dimension + 1) for each in old.banked),
        )

        return with_indices(body, {name: (index,)}, leading=True)


def _labelled(loops: list[Loop]) -> list[Loop]:
    """A part takes the name of its only nest. The whole's name goes to the last that writes it, if any."""
    if len(loops) == 1:
        return loops
    label, made = loops[0].label, []
    for loop in loops:
        nests = [s for s in loop.body if isinstance(s, Loop) and not is_unrolled(s)]
        own = nests[0].label if len(nests) == 1 else None
        body = tuple(replace(nests[0], label=None) if own and s is nests[0] else s for s in loop.body)
        made.append(replace(loop, label=own, body=body))
    free = [n for n, loop in enumerate(made) if not loop.label]
    writers = [n for n in free if any(access.buffer == label for access in stores(made[n].body))]
    for n in writers[-1:] or free[:1]:
        made[n] = replace(made[n], label=label)
    return made
