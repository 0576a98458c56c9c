"""What the hardware model says of a few nests on their own."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Literal

from hlsfuse.hardware.parts import Target
from hlsfuse.ir.aliasing import overlapping
from hlsfuse.ir.dataflow import analyse
from hlsfuse.ir.program import Body, Program, Role
from hlsfuse.ir.sizes import sample_sizes
from hlsfuse.ir.traversal import loads, stores
from hlsfuse.schedule.directives import default_directives
from hlsfuse.schedule.stream_accesses import separate_reads

Objective = Literal["latency", "area"]


@dataclass(frozen=True)
class Cost:
    cycles: int
    bits: int  # of local arrays
    lut: int
    dsp: int
    bram_18k: int
    pipelines: int
    limit: str | None  # what holds back the slowest pipeline
    offchip_bytes: int = 0


@dataclass
class Model:
    kernel: Program
    target: Target
    objective: Objective
    before_staging: bool = True  # whether a port that a buffer would make burst counts as bursting

    @cached_property
    def sizes(self) -> dict[str, int]:
        return sample_sizes(self.kernel)

    def unbufferable(self, program: Program) -> set[str]:
        """The arguments that must be accessed just where the kernel does, as they may overlap."""
        return overlapping(analyse(self.kernel)) | overlapping(analyse(program)) if program.aliases else set()

    def cost(self, program: Program) -> Cost:
        return _predicted(program, self.target, tuple(self.sizes.items()), self.before_staging)

    def rank(self, cost: Cost) -> tuple[int, ...]:
        """Lower is better. A design that fits the part beats any that does not."""
        if self.objective == "area":
            return self.overflows(cost), _area(cost), cost.cycles, cost.offchip_bytes
        return self.overflows(cost), cost.cycles, cost.offchip_bytes, cost.bits

    def suits(self, cost: Cost) -> bool:
        """Whether speed is all that matters for a design of this size."""
        return self.objective == "latency" and not self.overflows(cost)

    def overflows(self, cost: Cost) -> bool:
        part = self.target.part
        pairs = ((cost.lut, part.lut), (cost.dsp, part.dsp), (cost.bram_18k, part.bram_18k))
        return any(room is not None and used > room for used, room in pairs)

    def contrast(self, before: Cost, after: Cost) -> tuple[str, dict[str, int]]:
        """A change in words, and as figures."""
        changes = [f"{before.cycles:,} cycles to {after.cycles:,}"]
        if before.bits != after.bits:
            changes.append(f"{before.bits:,} bits of local arrays to {after.bits:,}")
        if before.offchip_bytes != after.offchip_bytes:
            changes.append(f"{before.offchip_bytes:,} bytes off chip to {after.offchip_bytes:,}")
        if not (self.suits(before) and self.suits(after)):
            changes += [
                f"{before.lut:,} LUTs to {after.lut:,}",
                f"{before.dsp} DSPs to {after.dsp}",
                f"{before.bram_18k} block RAMs to {after.bram_18k}",
            ]
        figures = {"cycles_before": before.cycles, "cycles_after": after.cycles}
        figures |= {"bits_before": before.bits, "bits_after": after.bits}
        return f"the scheduler's estimate goes from {', '.join(changes)}", figures


@lru_cache(maxsize=1024)  # across models, as the points of a sweep have many nests in common
def _predicted(
    program: Program, target: Target, sizes: tuple[tuple[str, int], ...], before_staging: bool
) -> Cost:
    from hlsfuse.hardware.offchip import transfers, waiting_cycles
    from hlsfuse.hardware.predict import predict  # late, as `--fuse max` often needs no model
    from hlsfuse.hardware.pricing import priced_operator

    directed = default_directives(program)
    if streams := {port.name for port in program.ports if port.is_stream}:
        directed = separate_reads(directed, streams)  # as in a design, a statement takes an element once
    made = predict(directed, target, dict(sizes), priced_operator)
    moved = transfers(directed, dict(sizes))
    waiting = waiting_cycles(moved, before_staging)
    slowest = max(made.loops, key=lambda loop: loop.ii or 0, default=None)
    limit = (
        f"its initiation interval is {slowest.ii}, from {slowest.limit}"
        if slowest and slowest.limit
        else None
    )
    return Cost(
        (made.cycles_max or made.cycles_min) + waiting,
        program.local_bits,
        made.lut,
        made.dsp,
        made.bram_18k,
        len(made.loops),
        limit or ("it waits for its AXI bus" if waiting else None),
        sum(transfer.bytes for transfer in moved),
    )


def _area(cost: Cost) -> int:
    """In LUTs, at about the share of a Zynq-7020 that one DSP or one block RAM is."""
    return cost.lut + 240 * cost.dsp + 190 * cost.bram_18k


def excerpt(program: Program, body: Body, private: Collection[str] = ()) -> Program:
    """Some statements as a program. Locals that are not `private` to them become ports."""
    used = {access.buffer for access in (*loads(body), *stores(body))}
    buffers = tuple(
        replace(b, role=Role.ARGUMENT) if b.role is Role.LOCAL and b.name not in private else b
        for b in program.buffers
        if b.name in used or b.role is Role.VALUE
    )
    return replace(program, buffers=buffers, body=body)


def private_to(program: Program, position: int) -> set[str]:
    """The buffers that only this statement of the program's body touches."""
    rest = program.body[:position] + program.body[position + 1 :]
    return program.buffer.keys() - {access.buffer for access in (*loads(rest), *stores(rest))}
