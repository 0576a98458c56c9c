import random
from dataclasses import replace

import pytest

from hlsfuse.compiler import compile_kernel
from hlsfuse.errors import ProofError
from hlsfuse.ir.affine import Affine, constraint
from hlsfuse.ir.program import Access, Assign, Const, If, Loop, Op, Origin, Role
from hlsfuse.ir.proof import prove
from hlsfuse.ir.traversal import rewrite_body, statements, substitute, with_bodies
from hlsfuse.schedule.reference import make_reference
from tests.interpreter import OutOfBounds, UndefinedValue
from tests.notation import design, kernel
from tests.random_kernels import gives_the_kernels_values, random_kernel


def changed(program, old, *new):
    """The program with other statements in the place of that very one."""

    def visit(body):
        return tuple(made for s in body for made in (new if s is old else (with_bodies(s, visit),)))

    return replace(program, body=visit(program.body))


def rejection(reference, wrong):
    with pytest.raises(ProofError) as error:
        prove(reference, wrong)
    return error.value.cause.removeprefix("the design is not equal to its kernel: ")


@pytest.mark.parametrize(
    ("consumer", "witness"),
    [
        ("_", "line 4 (i = 6) never runs"),
        (
            "many[i]",
            "many[6] must end as written by line 4 (i = 6), but in the design it is as the input many[6]",
        ),
    ],
)
def test_a_long_consumer_that_runs_only_as_often_as_a_short_one_is_rejected(consumer, witness):
    made = design(f"""
        few, many = ports([6], [31]); t = local([40])
        for i in range(40): t[i] = i
        for i in range(6): few[i] = t[i]
        for i in range(31): {consumer} = t[i]""")
    (loop,) = made.program.body
    assert rejection(made.kernel, changed(made.program, loop, replace(loop, upper=Affine.of(6)))) == witness


def test_a_buffer_that_shrinks_under_its_stores_is_rejected():
    made = design("""
        a, out = ports([2], [2]); t = local([2])
        t[0] = a[0]
        t[1] = a[1]
        for i in range(2): out[i] = t[i]""", "none")  # fmt: skip
    buffers = tuple(replace(b, shape=(1,)) if b.name == "t" else b for b in made.program.buffers)
    assert (
        rejection(made.kernel, replace(made.program, buffers=buffers))
        == "line 3 accesses t[1], outside i32[1]"
    )


def test_a_store_that_moves_ahead_of_both_loops_is_rejected():
    made = design("""
        a, b = ports([8], [8])
        for i in range(8): a[i] = a[i] + b[i]
        a[0] = 0
        for i in range(8): a[i] = a[i] + b[i]""", "none")  # fmt: skip
    first, store, second = made.program.body
    assert rejection(made.kernel, replace(made.program, body=(store, first, second))) == (
        "line 2 (i = 0) must read a[0] as the input a[0], but in the design it is as written by line 3"
    )


def test_reductions_that_are_fused_to_one_extent_are_rejected():
    made = design("""
        a, x, y = ports([12], [1], [1])
        for i in range(12): x[0] = x[0] * 3 + a[i]
        for i in range(8): y[0] = y[0] * a[i]""")
    guard = next(s for s in statements(made.program.body) if isinstance(s, If))
    assert rejection(made.kernel, changed(made.program, guard, *guard.then)) == (
        "line 3 (i = 8) stands for line 3 (i = 8), which the kernel never runs"
    )


def test_a_store_to_an_element_that_the_kernel_leaves_alone_is_rejected():
    reference, _ = make_reference(kernel("a = ports([4])\na[0] = a[1]").program)
    (store,) = reference.body
    harmless = Assign(store.value, store.value, store.position)
    assert rejection(reference, changed(reference, store, store, harmless)) == (
        "line 2 writes a[1], which the kernel leaves alone"
    )


def test_stores_through_indices_that_depend_on_data_keep_their_order():
    made = design("""
        pick, out = ports([4], [4])
        for i in range(4): out[pick[i] & 3] = i""", "none")  # fmt: skip
    (loop,) = made.program.body
    backwards = replace(loop, body=substitute(loop.body, {"i": -Affine.of("i") + 3}))
    assert "must read out[0]" in rejection(made.kernel, changed(made.program, loop, backwards))


def mutants(program, generator):
    """Small faults of each kind, at random places."""
    every = list(statements(program.body))
    nudge = generator.choice((1, -1))
    loop = generator.choice([s for s in every if isinstance(s, Loop)])
    assign = generator.choice([s for s in every if isinstance(s, Assign)])
    yield "bound", changed(program, loop, replace(loop, upper=loop.upper + nudge))
    yield "bound", changed(program, loop, replace(loop, lower=loop.lower + nudge))
    shifted = substitute(loop.body[-1:], {loop.variable: Affine.of(loop.variable) + nudge})
    yield "shift", changed(program, loop.body[-1], *shifted)
    yield "dropped", changed(program, assign)
    yield "repeated", changed(program, assign, assign, assign)
    yield (
        "guard",
        changed(
            program,
            loop.body[0],
            If(constraint(Affine.of(loop.variable) - 2, "!="), loop.body[:1], (), loop.position),
        ),
    )
    yield (
        "value",
        changed(
            program,
            assign,
            replace(
                assign, value=Op("add", (assign.value, Const.of(1, assign.value.type)), assign.value.type)
            ),
        ),
    )
    if assign.origin and assign.origin.iteration:
        first, *rest = assign.origin.iteration
        yield (
            "origin",
            changed(
                program,
                assign,
                replace(assign, origin=Origin(assign.origin.statement, (first + nudge, *rest))),
            ),
        )
    if len(loop.body) > 1:
        n = generator.randrange(len(loop.body) - 1)
        body = (*loop.body[:n], loop.body[n + 1], loop.body[n], *loop.body[n + 2 :])
        yield "swapped", changed(program, loop, replace(loop, body=body))
    for buffer in [b for b in program.buffers if b.role is Role.LOCAL and b.shape and b.shape[0] > 1][:1]:
        yield "size", _folded_too_far(program, buffer)


def _folded_too_far(program, buffer):
    size = buffer.shape[0] - 1

    def wrap(expr):
        if isinstance(expr, Access) and expr.buffer == buffer.name and isinstance(expr.indices[0], Affine):
            return replace(expr, indices=(expr.indices[0] % size, *expr.indices[1:]))
        return expr

    buffers = tuple(replace(b, shape=(size, *b.shape[1:])) if b is buffer else b for b in program.buffers)
    return replace(program, buffers=buffers, body=rewrite_body(program.body, wrap))


def test_every_mutant_is_rejected_or_still_gives_the_kernels_values():
    rejected = {}
    for seed in range(1, 19):
        made, generator = (
            compile_kernel(random_kernel(seed, intricate=seed % 6 == 0), "max"),
            random.Random(seed),
        )
        for kind, mutant in (each for _ in range(3) for each in mutants(made.program, generator)):
            try:
                prove(made.kernel, mutant)
            except ProofError as error:
                assert error.position.line
                rejected[kind] = rejected.get(kind, 0) + 1
                continue
            try:
                assert gives_the_kernels_values(made.kernel, mutant, seed), (seed, kind)
            except (OutOfBounds, UndefinedValue) as error:
                pytest.fail(f"seed {seed}: the proof passed a {kind} mutant that fails with {error}")
    assert len(rejected) == 9
    assert min(rejected.values()) >= 5


def test_a_right_design_passes_where_isls_optimiser_picks_the_wrong_last_write():
    made = compile_kernel(random_kernel(10928, intricate=False), "max")
    assert gives_the_kernels_values(made.kernel, made.program)
