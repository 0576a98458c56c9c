"""Moves the statements that fill an array's border into the nest that makes the rest of it.

Each element is then made in the iteration that its indices name, so the array is one stream in raster
order, and can slide through a window.
"""

from hlsfuse.fusion.generation import generate
from hlsfuse.fusion.keeping import is_scheduled
from hlsfuse.fusion.relayout import local_buffers
from hlsfuse.fusion.timeline import Band, Leaf, Node, build
from hlsfuse.ir.affine import Affine
from hlsfuse.ir.dataflow import Dataflow, analyse
from hlsfuse.ir.instances import Site, Touch
from hlsfuse.ir.program import Assign, Buffer, Program
from hlsfuse.ir.relations import Relation, function
from hlsfuse.ir.steps import Decision
from hlsfuse.schedule.bounds import box_size


def gather_borders(program: Program, decisions: list[Decision]) -> Program:
    for name in [buffer.name for buffer in local_buffers(analyse(program))]:
        flow = analyse(program)
        if len(flow.writers[name]) < 2 or not (found := _interior_and_borders(flow, program.buffer[name])):
            continue
        interior, place, borders = found
        nodes = build(flow, unit_loops=True)
        leaves = [Leaf(write.site, write.elements.then(place)) for write in borders]
        program = generate(program, _moved(nodes, interior.site, leaves))
        lines = ", ".join(map(str, dict.fromkeys(write.position.line for write in borders)))
        reason = (
            f"the writes of line {lines} join the nest of line {interior.position.line}, element by element"
        )
        decisions.append(Decision("gather", (name,), True, reason))
    return program


def _interior_and_borders(flow: Dataflow, buffer: Buffer) -> tuple[Touch, Relation, list[Touch]] | None:
    """The main write, the iteration that stands for each element, and the writes that can move."""
    writes = [write for write in flow.writers[buffer.name] if write.elements]
    whole = [write for write in writes if write.site.depth == len(buffer.shape)]
    if not (whole and flow.is_exact(buffer.name)):
        return None
    interior = max(whole, key=lambda write: (not _is_free(flow, write), box_size(write.elements.image())))
    site = interior.site
    assert interior.access
    indices = tuple(index for index in interior.access.indices if isinstance(index, Affine))
    plain = sorted(Affine(index.terms).as_variable or "" for index in indices) == sorted(site.variables)
    others = [write for write in writes if write.site.path[:-1] != site.path[:-1]]
    if not (
        plain
        and others
        and not any(is_scheduled(write.site) for write in writes)
        and all(loop.step == 1 for loop in site.loops)
        and all(_is_free(flow, w) for w in others)
    ):
        return None
    last = max(write.site.path[0] for write in writes)
    if any(read.site.path[0] <= last for read in flow.readers[buffer.name]):
        return None
    return interior, function(site.variables, indices).inverse(), others


def _is_free(flow: Dataflow, write: Touch) -> bool:
    """Whether the statement could run at any time: it writes each element once, from what never changes."""
    buffers = flow.program.buffer
    steady = not any(flow.writers[read.buffer] or buffers[read.buffer].is_stream for read in write.site.reads)
    return isinstance(write.site.statement, Assign) and steady and write.elements.inverse().is_function()


def _moved(nodes: list[Node], home: Site, leaves: list[Leaf]) -> list[Node]:
    """The timeline with the leaves beside `home`, before or after it as they were in the text."""
    moving = {leaf.site for leaf in leaves}
    kept: list[Node] = []
    for node in nodes:
        if isinstance(node, Band) and not node.leaves.keys() <= moving:
            children = _moved(list(node.children), home, leaves)
            kept.append(node.holding(children))
        elif isinstance(node, Leaf) and node.site not in moving:
            kept.append(node)
    if any(isinstance(node, Leaf) and node.site is home for node in nodes):
        before = [leaf for leaf in leaves if leaf.site.number < home.number]
        return [*before, *kept, *leaves[len(before) :]]
    return kept
