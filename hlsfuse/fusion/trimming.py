"""Leaves out the iterations whose values nothing uses."""

from collections.abc import Container

from hlsfuse.fusion.generation import generate
from hlsfuse.fusion.relayout import local_buffers, without_unused
from hlsfuse.fusion.timeline import build
from hlsfuse.ir.dataflow import Dataflow, analyse
from hlsfuse.ir.instances import Site, Touch
from hlsfuse.ir.program import Assign, Program
from hlsfuse.ir.relations import Relation, union
from hlsfuse.ir.steps import Decision


def trim(program: Program, decisions: list[Decision]) -> Program:
    """Narrow each statement that fills a local buffer to the box of iterations whose values are read."""
    flow = analyse(program)
    # A stream is read to its end, whatever becomes of the values.
    streaming = {read.site for port in program.ports if port.is_stream for read in flow.readers[port.name]}
    readers: dict[Touch, list[tuple[Touch, Relation]]] = {}
    for buffer in local_buffers(flow, arrays_only=False):
        readers |= {write: [] for write in flow.writers[buffer.name] if write.site not in streaming}
        for read, write, pairs in flow.flows(buffer.name):
            readers.get(write, []).append((read, pairs.prefix(read.site.depth, write.site.depth)))
    domains = {site: site.domain - site.domain for site in _unobserved(flow, readers)}
    for site in reversed(flow.sites):
        if not (
            domains.get(site, site.domain)
            and isinstance(site.statement, Assign)
            and site.writes
            and site.writes[0] in readers
        ):
            continue
        uses = (
            pairs.within(domains.get(read.site, read.site.domain)).image()
            for read, pairs in readers[site.writes[0]]
        )
        needed = union((site.domain - site.domain, *uses))
        if not site.domain <= (kept := needed and site.domain & needed.hull()):
            domains[site] = kept
            if (written := site.writes[0]).elements.outputs:
                reason = f"line {written.position.line} runs only for the part of it that is read"
                if (decision := Decision("trim", (written.buffer,), True, reason)) not in decisions:
                    decisions.append(decision)
    return without_unused(generate(program, build(flow, domains, unit_loops=True))) if domains else program


def _unobserved(flow: Dataflow, local_writes: Container[Touch]) -> set[Site]:
    """The assignments whose values reach no port and no unused load, even if they feed each other."""
    dead = {
        s for s in flow.sites if isinstance(s.statement, Assign) and s.writes and s.writes[0] in local_writes
    }
    pending = [site for site in flow.sites if site not in dead]
    while pending:
        feeding = {
            write.site for read in pending.pop().reads for write, _ in flow.sources(read).writes
        } & dead
        dead -= feeding
        pending += feeding
    return dead
