"""Schedule steps as data, and the two ends of the compiler: a Kernel goes in and a Design comes out."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Literal

from hlsfuse.errors import Position
from hlsfuse.ir.program import Program
from hlsfuse.ir.stimuli import Bench, Stimulus


@dataclass(frozen=True, slots=True)
class ComputeAt:
    """Compute `stage` inside the loop `at`, which is named `stage.variable`."""

    stage: str
    at: str
    position: Position | None = None
    recompute: bool = False  # all that each iteration needs, and not just what is new


@dataclass(frozen=True, slots=True)
class StoreAt:
    """Keep what `stage` makes for one iteration of the loop `at`, and make it again in the next."""

    stage: str
    at: str
    position: Position | None = None


@dataclass(frozen=True, slots=True)
class Inline:
    """Compute each value of `stage` where it is read."""

    stage: str
    position: Position | None = None


@dataclass(frozen=True, slots=True)
class Fuse:
    """Make one nest of these stages."""

    stages: tuple[str, ...]
    position: Position | None = None


@dataclass(frozen=True, slots=True)
class Distribute:
    """Split `loop` into one loop for each group of statements that can run apart."""

    loop: str
    position: Position | None = None


@dataclass(frozen=True, slots=True)
class Split:
    """Make the loop V into `V.outer`, of `nparts` trips, around `V.inner`, of `factor` trips."""

    loop: str
    factor: int | None = None
    nparts: int | None = None
    position: Position | None = None


@dataclass(frozen=True, slots=True)
class Tile:
    """Split each loop, and put all the outer ones around all the inner ones."""

    loops: tuple[str, ...]
    factors: tuple[int, ...] = ()
    nparts: tuple[int, ...] = ()
    position: Position | None = None


@dataclass(frozen=True, slots=True)
class Reorder:
    """Put these loops in this order, outermost first, in the places that they have among them."""

    loops: tuple[str, ...]
    position: Position | None = None


@dataclass(frozen=True, slots=True)
class Collapse:
    """Make the nested loops V and W one loop, `V_W_fused`."""

    loops: tuple[str, ...]
    position: Position | None = None


@dataclass(frozen=True, slots=True)
class Shift:
    """Run `stage`, which is inside `loop`, `by` iterations later; with no stage, renumber the loop."""

    loop: str
    by: int
    stage: str | None = None
    position: Position | None = None


@dataclass(frozen=True, slots=True)
class Skew:
    """Add `factor` times the enclosing loop `by` to the variable of `loop`."""

    loop: str
    by: str
    factor: int = 1
    position: Position | None = None


@dataclass(frozen=True, slots=True)
class Unroll:
    """In full, with no factor."""

    loop: str
    factor: int | None = None
    position: Position | None = None


@dataclass(frozen=True, slots=True)
class UnrollAndJam:
    """Split the loop, move `V.inner` inside all other loops and unroll it. With no factor, all of V moves."""

    loop: str
    factor: int | None = None
    position: Position | None = None


@dataclass(frozen=True, slots=True)
class Parallel:
    """Require that no iteration of the loop depends on another."""

    loop: str
    position: Position | None = None


@dataclass(frozen=True, slots=True)
class Pipeline:
    """Start an iteration every `ii` cycles, with the loops inside unrolled; 0 turns pipelining off."""

    loop: str
    ii: int = 1
    position: Position | None = None


@dataclass(frozen=True, slots=True)
class Partition:
    """Deal a buffer out to several memories. `dim` counts from 1, and 0 is every dimension."""

    buffer: str
    kind: Literal["complete", "block", "cyclic"] = "complete"
    dim: int = 0
    factor: int | None = None
    position: Position | None = None


@dataclass(frozen=True, slots=True)
class Reshape:
    """Give a buffer another shape, with its elements in the same row-major order."""

    buffer: str
    shape: tuple[int, ...]
    position: Position | None = None


@dataclass(frozen=True, slots=True)
class BindStorage:
    buffer: str
    impl: Literal["bram", "lutram", "uram"]
    position: Position | None = None


@dataclass(frozen=True, slots=True)
class BindOp:
    """Say how the operation `op` is built in `stage`, or with no stage, everywhere."""

    op: str
    stage: str | None = None
    impl: Literal["dsp", "fabric"] | None = None
    latency: int | None = None
    position: Position | None = None


@dataclass(frozen=True, slots=True)
class ReuseAt:
    """Keep what iterations of the loop `at` read of a buffer in a sliding one, by default `BUFFER_reuse`."""

    buffer: str
    at: str
    name: str | None = None
    position: Position | None = None


@dataclass(frozen=True, slots=True)
class BufferAt:
    """Let each iteration of `at`, or else the kernel, work on a copy of a buffer: `BUFFER_buffer`."""

    buffer: str
    at: str | None = None
    name: str | None = None
    position: Position | None = None


@dataclass(frozen=True, slots=True)
class Outline:
    """Make these stages one function."""

    stages: tuple[str, ...]
    name: str | None = None
    position: Position | None = None


@dataclass(frozen=True, slots=True)
class Dataflow:
    """Run these stages at the same time, as tasks; with none, all of them."""

    stages: tuple[str, ...] = ()
    position: Position | None = None


@dataclass(frozen=True, slots=True)
class Stream:
    """Pass a buffer through a FIFO to the stage `to`, or all that read it. The depth may be computed."""

    buffer: str
    to: str | None = None
    depth: int | None = None
    position: Position | None = None


@dataclass(frozen=True, slots=True)
class Separate:
    """Give the parts of a loop's body loops of their own. Temporaries between them become arrays."""

    loop: str
    apart: Literal["nests", "arithmetic", "statements", "terms"] = "nests"
    position: Position | None = None


@dataclass(frozen=True, slots=True)
class Vectorize:
    """Make one pipeline of these loops, in this order, that runs `lanes` iterations of each at once."""

    loops: tuple[str, ...]
    lanes: tuple[int, ...] = ()
    ii: int = 1
    pad: int = 1  # the last loop takes at least this many trips, so that a sum is ready for its next term
    position: Position | None = None


@dataclass(frozen=True, slots=True)
class Reassociate:
    """Combine the stage's unrolled terms in a tree, and deal the others out to `ways` partial results."""

    stage: str
    ways: int = 1
    position: Position | None = None


@dataclass(frozen=True, slots=True)
class AutoFuse:
    """Do what `fuse: auto` does, here, so that later steps work on the fused design."""

    position: Position | None = None


Placement = ComputeAt | StoreAt | Inline | Fuse | Distribute
LoopStep = Split | Tile | Reorder | Collapse | Shift | Skew | Unroll | UnrollAndJam | Parallel | Pipeline
BufferStep = Partition | Reshape | BindStorage | ReuseAt | BufferAt
Mark = Outline | Dataflow | Stream
Step = Placement | LoopStep | BufferStep | BindOp | Mark | Separate | Vectorize | Reassociate | AutoFuse
FuseMode = Literal["none", "manual", "auto", "max"]


def step_name(kind: type[Step]) -> str:
    """As a config spells it: `compute_at`."""
    return re.sub(r"\B([A-Z])", r"_\1", kind.__name__).lower()


def collapsed(variables: Iterable[str]) -> str:
    """The variable of the loop that `collapse` makes."""
    return f"{'_'.join(variables)}_fused"


def step_subjects(step: Step) -> tuple[str, ...]:
    """The stages, loops and buffers that the step names."""
    values = (
        getattr(step, key.name) for key in fields(step) if key.name not in ("kind", "impl", "name", "apart")
    )
    return tuple(
        v for value in values for v in (value if isinstance(value, tuple) else (value,)) if isinstance(v, str)
    )


@dataclass(frozen=True, slots=True)
class Budget:
    """What the optimiser may spend. None is the part's capacity."""

    dsp: int | None = None
    lut: int | None = None
    ff: int | None = None
    bram_18k: int | None = None
    uram: int | None = None


@dataclass(frozen=True, slots=True)
class Search:
    """A variant's `optimize`."""

    budget: Budget = Budget()
    fabric: bool = False  # operators may be built of LUTs to save DSPs
    bank_arguments: bool = True  # arguments in on-chip RAM may be partitioned, which changes their ports
    for_vitis: bool = False  # the budget must also hold by the estimate of Vitis, which then gives the cycles


@dataclass(frozen=True, slots=True)
class Decision:
    """One choice of the compiler, for or against, with its reason."""

    action: str  # what was considered: "fuse", "compute_at", "store" ...
    subjects: tuple[str, ...]  # the stages or buffers
    taken: bool
    reason: str
    figures: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Kernel:
    """What a frontend reads: a program, and the steps that are written in it."""

    program: Program
    steps: tuple[Step, ...] = ()
    notes: tuple[Decision, ...] = ()  # what the frontend could not keep, such as a pragma


@dataclass(frozen=True, slots=True)
class Design:
    """A program that is proved equal to `kernel`. Both have the same ports."""

    kernel: Program
    program: Program
    assumptions: tuple[str, ...] = ()  # sentences: the proof holds under them
    decisions: tuple[Decision, ...] = ()
    inputs: dict[str, Stimulus] = field(default_factory=dict, compare=False)  # for the test bench, by port
    schedule: tuple[Step, ...] = ()  # what the optimiser chose
    reassociated: bool = False  # a float sum was regrouped, so values differ from the kernel's by rounding
    bench: Bench | None = field(default=None, compare=False)  # the user's own test bench
