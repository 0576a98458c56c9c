import random
from dataclasses import replace

import pytest

from hlsfuse.compiler import compile_kernel
from hlsfuse.errors import InputError, Position, ProofError
from hlsfuse.ir.program import Interface, Role
from hlsfuse.ir.proof import prove
from hlsfuse.ir.sizes import sample_sizes, trial_sizes
from hlsfuse.ir.steps import Fuse, Partition
from hlsfuse.schedule.contract import Contract, Range, under_contract
from hlsfuse.schedule.interfaces import NoStream, measure_streams, wire_ports
from tests.dataflow.kernels import BLUR_THROUGH_ARGUMENT
from tests.interpreter import random_inputs, run
from tests.notation import kernel, local_elements, nests, reason
from tests.random_kernels import random_kernel

HERE = Position("c.yaml", 3)

CHAIN = """
    a, out = ports([18], [16])
    s, t = local([16], [16])
    for i in range(16):
        s[i] = a[i] + a[i + 1] + a[i + 2]
    for i in range(16):
        t[i] = s[i] * 3
    for i in range(16):
        out[i] = t[i] + 1
"""
ROWS = """
    a, out, n = ports([6, 16], [6, 16], None)
    t = local([6, 16])
    for y in range(6):
        for x in range(n):
            t[y, x] = a[y, x] * 3
    for y in range(6):
        for x in range(n):
            out[y, x] = t[y, x] + t[max(y - 1, 0), max(x - 1, 0)]
"""


def promised(source, scratch=(), aliases=(), ranges=None, streams=()):
    source = kernel(source) if isinstance(source, str) else source
    contract = Contract(ranges or {}, tuple((n, HERE) for n in scratch), tuple((g, HERE) for g in aliases))
    wired = wire_ports(source.program, dict.fromkeys(streams, (Interface("axis"), HERE)))
    return replace(source, program=under_contract(wired, contract))


def agrees(design, sizes=None, **options):
    inputs = random_inputs(design.kernel, 1)
    inputs |= {name: [size] for name, size in (sizes or sample_sizes(design.kernel)).items()}
    return run(design.program, inputs, **options) == run(design.kernel, inputs, **options)


@pytest.mark.parametrize("mode", ["auto", "max"])
def test_a_scratch_argument_is_fused_away_and_keeps_its_port(mode):
    design = compile_kernel(promised(BLUR_THROUGH_ARGUMENT, scratch=["t"]), mode)
    assert agrees(design) and nests(design) == 1 and local_elements(design) < 40
    untouched = replace(
        design.program, buffers=tuple(replace(b, scratch=False) for b in design.program.buffers)
    )
    inputs = random_inputs(design.kernel)
    assert run(untouched, inputs)["t"] == inputs["t"]


def test_a_scratch_argument_that_does_not_shrink_stays_where_it_is():
    text = """
        a, t, out = ports([8], [8], [8])
        for i in range(1, 8):
            t[i] = a[i] * 2
        t[0] = 1
        for i in range(8):
            out[i] = t[i] + t[7 - i]
    """
    design = compile_kernel(promised(text, scratch=["t"]), "max")
    assert agrees(design) and local_elements(design) == 0
    assert "caller's memory" in reason(design, "scratch", False)


def test_the_callers_values_in_a_scratch_argument_are_still_read():
    text = """
        t, out = ports([8], [8])
        for i in range(8):
            t[i] = t[i] * 2
        for i in range(8):
            out[i] = t[i] + 1
    """
    design = compile_kernel(promised(text, scratch=["t"]), "max")
    assert agrees(design) and reason(design, "scratch", True)


@pytest.mark.parametrize("mode", ["auto", "max"])
def test_arguments_that_may_overlap_keep_their_order_and_the_rest_still_fuses(mode):
    design = compile_kernel(promised(CHAIN, aliases=[("a", "out")]), mode)
    assert nests(design) == 2 and "may_alias" in reason(design, "fuse", False)
    assert all(agrees(design, overlap=("a", "out", offset)) for offset in range(-3, 6))


def test_the_proof_rejects_a_fusion_that_an_overlap_would_break():
    fused = compile_kernel(kernel(CHAIN), "max")
    assert not agrees(fused, overlap=("a", "out", 4))
    aliased = (replace(program, aliases=(("a", "out"),)) for program in (fused.kernel, fused.program))
    with pytest.raises(
        ProofError, match=r"accesses out before line 4 \(i = 1\) accesses a, and the two may overlap"
    ):
        prove(*aliased)


def test_the_proof_rejects_a_window_on_an_argument_that_may_overlap():
    text = "a, out = ports([18], [16])\nfor i in range(16):\n out[i] = a[i] + a[i + 1] + a[i + 2]"
    windowed = compile_kernel(kernel(text), "auto")
    assert not agrees(windowed, overlap=("a", "out", 1))
    with pytest.raises(ProofError, match="can't be buffered"):
        prove(*(replace(program, aliases=(("a", "out"),)) for program in (windowed.kernel, windowed.program)))


def test_a_step_that_an_overlap_forbids_is_refused():
    with pytest.raises(InputError, match="may_alias"):
        compile_kernel(promised(CHAIN, aliases=[("a", "out")]), "manual", [Fuse(("s", "t", "out"))])


def test_an_argument_that_may_overlap_is_not_split_into_memories_of_its_own():
    with pytest.raises(InputError, match="partition a is refused: a may overlap"):
        compile_kernel(promised(CHAIN, aliases=[("a", "out")]), "manual", [Partition("a", "cyclic", 1, 2)])


def random_contract_holds(seed):
    source, choose = random_kernel(seed, intricate=False), random.Random(seed)
    arrays = [port.name for port in source.program.ports if port.role is Role.ARGUMENT and port.shape]
    choose.shuffle(arrays)
    pair, scratch = (tuple(arrays[:2]), arrays[2:3]) if seed % 2 and len(arrays) > 1 else ((), arrays[:2])
    design = compile_kernel(promised(source, scratch, [pair] * bool(pair)), choose.choice(["auto", "max"]))
    return all(agrees(design, overlap=pair and (*pair, offset)) for offset in (-13, 0, 1))


@pytest.mark.parametrize("seed", range(12))
def test_random_kernels_keep_their_values_with_scratch_and_overlapping_arguments(seed):
    assert random_contract_holds(seed)


def test_state_is_kept_from_call_to_call():
    source = kernel(CHAIN.replace("t[i] = s[i] * 3", "t[i] = t[i] + s[i]"))
    buffers = (replace(b, role=Role.STATE) if b.name == "t" else b for b in source.program.buffers)
    design = compile_kernel(replace(source, program=replace(source.program, buffers=tuple(buffers))), "max")
    assert nests(design) == 1 and agrees(design, calls=3)


def test_a_range_is_proved_whole_and_sets_the_length_of_a_streams_lines():
    design = compile_kernel(promised(ROWS, ranges={"n": Range(2, 12, 8)}, streams=["a", "out"]), "auto")
    assert trial_sizes(design.kernel) == [{"n": 8}, {"n": 2}, {"n": 12}]
    assert all(agrees(design, {"n": n}) for n in range(2, 13))
    assert nests(design) == 1 and local_elements(design) < 20
    assert "The stream a carries 6 x n elements in each call." in design.assumptions


def test_a_stream_is_shorter_than_its_array_only_if_a_size_says_so():
    short = promised(ROWS.replace("range(n)", "range(8)"), streams=["a"])
    with pytest.raises(NoStream, match=r"nothing reads a\[0, 8\]"):
        compile_kernel(short, "auto")
    design = compile_kernel(replace(short, program=measure_streams(short.program, sized=True)), "auto")
    assert "The stream a carries 6 x 8 elements in each call." in design.assumptions


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            {"ranges": {"n": Range(2, 17, 8)}},
            r"k:5: .*\[0, 16\].*with n = 17 is out of bounds.*\n.*narrow the range",
        ),
        (
            {"ranges": {"a": Range(2, 3, 2, HERE)}},
            "c.yaml:3: params: only an integer that is passed by value",
        ),
        ({"ranges": {"n": Range(0, 2**31, 2, HERE)}}, "c.yaml:3: params: n holds -2147483648 to"),
        ({"scratch": ["tmp"]}, "c.yaml:3: scratch: kernel has no argument `tmp`"),
        ({"scratch": ["n"]}, "c.yaml:3: scratch: n is not passed by reference"),
        ({"aliases": [("a", "out")], "streams": ["a"]}, "c.yaml:3: may_alias: a is a stream"),
        ({"aliases": [("a", "out")], "scratch": ["a"]}, "c.yaml:3: may_alias: a is scratch"),
    ],
)
def test_a_promise_that_cannot_hold_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        compile_kernel(promised(ROWS, **keys))
