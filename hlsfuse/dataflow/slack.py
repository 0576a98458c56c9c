"""The room that a FIFO needs for speed, where one end works in bursts and the other is slow."""

from hlsfuse.ir.affine import Affine
from hlsfuse.ir.instances import Site
from hlsfuse.ir.relations import function, numbered
from hlsfuse.ir.tasks import Link, Task
from hlsfuse.schedule.bounds import box_size
from hlsfuse.schedule.directives import is_unrolled


def burst_depth(link: Link) -> int:
    """A product takes a row at once, then works on it. Its producer goes on only if the FIFO holds a row."""
    ends = [(link.writer, link.writes[0].site), (link.reader, link.reads[0].site)]
    if not all(site.domain for _, site in ends):
        return 0
    count = box_size(link.sent.domain()) // link.buffer.banks
    bursts = (
        _burst(task, site)
        for (task, site), (other, _) in (ends, ends[::-1])
        if _iterations(other) >= 2 * count
    )
    return max((burst for burst in bursts if 2 * burst <= count), default=0)


def _rolled(site: Site) -> int:
    return sum(not is_unrolled(loop) for loop in site.loops)


def _iterations(task: Task) -> int:
    return max(box_size(site.domain, 0, _rolled(site)) for site in task.flow.sites if site.domain)


def _burst(task: Task, site: Site) -> int:
    """The accesses between two long pauses."""
    depth = _rolled(site)
    for level, loop in enumerate(site.loops[: max(depth - 1, 0)]):
        busy, names = site.domain.prefix(level + 1), numbered(level + 1)
        following = function(names, (*map(Affine.of, names[:-1]), Affine.of(names[-1]) + loop.step))
        runs_on = busy & following.within(busy).image()  # busy in two iterations in a row
        is_rare = not runs_on and not task.flow.iterations[id(loop)] <= busy
        has_siblings = any(
            other.shared_depth(site) == level + 1 and _rolled(other) > level + 1 for other in task.flow.sites
        )
        if is_rare or has_siblings:
            return box_size(site.domain, level + 1, depth)
    return 0
