import pytest

from hlsfuse.errors import InputError, Position, Refusal
from hlsfuse.ir.steps import ComputeAt, Distribute, Fuse, Inline, Reorder, StoreAt
from tests.notation import design, evaluations, local_elements, nests

BLUR = """
    a, out = ports([12, 22], [10, 20]); rows = local([12, 20])
    for y in range(12):
        for x in range(20): rows[y, x] = a[y, x] + a[y, x + 2]
    for y in range(10):
        for x in range(20): out[y, x] = rows[y, x] * 3 + rows[y + 1, x] - rows[y + 2, x]"""

CHAIN = """
    a, out = ports([10, 9], [8, 9]); s, t = local([10, 9], [9, 9])
    for y in range(10):
        for x in range(9): s[y, x] = a[y, x] * 3
    for y in range(9):
        for x in range(9): t[y, x] = s[y + 1, x] - s[y, x]
    for y in range(8):
        for x in range(9): out[y, x] = t[y + 1, x] - t[y, x] + s[y, x]"""


@pytest.mark.parametrize(
    ("steps", "elements", "work"),
    [
        ([ComputeAt("rows", "out.y")], 60, 240),
        ([ComputeAt("rows", "out.x")], 43, 240),
        ([ComputeAt("rows", "out.y", recompute=True)], 60, 600),
        ([ComputeAt("rows", "out.x", recompute=True)], 3, 600),
        ([ComputeAt("rows", "out.x"), StoreAt("rows", "out.y")], 3, 600),
        ([Inline("rows")], 0, 600),
        ([Fuse(("rows", "out"))], 43, 240),
    ],
)
def test_each_placement_trades_storage_against_work(steps, elements, work):
    placed = design(BLUR, "manual", *steps)
    assert (nests(placed), local_elements(placed), evaluations(placed.program, 3)) == (1, elements, work)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("loop", ["t.x", "out.x"])
def test_a_chain_with_two_consumers_is_placed_whatever_the_order_of_its_steps(order, loop):
    placed = design(CHAIN, "manual", *[ComputeAt("s", loop), ComputeAt("t", "out.x")][::order])
    assert (nests(placed), local_elements(placed)) == (1, 3 * 9 + 3 + 2)


def test_a_stage_that_the_target_does_not_read_is_aligned_by_position_and_computed_whole():
    text = """
        x, y = ports([7, 4], [5, 6])
        for i in range(7):
            for j in range(4): x[i, j] = i + j
        for i in range(5):
            for j in range(6): y[i, j] = i - j"""
    placed = design(text, "manual", ComputeAt("x", "y.j"))
    assert (nests(placed), len(placed.program.body[0].body), evaluations(placed.program, 3)) == (1, 1, 28)


def test_a_row_that_every_column_needs_is_computed_in_the_first_column():
    text = """
        a, b, out = ports([4, 9], [9, 8], [4, 8]); t = local([4, 9])
        for i in range(4):
            for j in range(9): t[i, j] = a[i, j] * 3
        for i in range(4):
            for j in range(8):
                out[i, j] = 0
                for k in range(9): out[i, j] = out[i, j] + t[i, k] * b[k, j]"""
    for loop in "ijk":
        placed = design(text, "manual", ComputeAt("t", f"out.{loop}"))
        assert (nests(placed), local_elements(placed), evaluations(placed.program, 3)) == (1, 9, 36)


def test_a_stage_in_between_refuses_compute_at_with_a_witness():
    with pytest.raises(Refusal) as refusal:
        design(CHAIN, "manual", ComputeAt("s", "out.y", Position("c.yaml", 7)))
    assert str(refusal.value).startswith(
        "c.yaml:7: compute_at s, out.y is refused: t must run between them: "
        "line 5 (y = 0, x = 0) reads s[1, 0], which line 3 (y = 1, x = 0) writes"
    )


def test_recomputing_from_an_input_that_has_changed_is_refused():
    text = """
        a = ports([9]); t = local([9])
        for i in range(9): t[i] = a[i] * 3
        for i in range(1, 9): a[i] = t[i - 1]"""
    with pytest.raises(Refusal, match=r"line 2 \(i = 1\) must read a\[1\] as the input a\[1\]"):
        design(text, "manual", Inline("t"))


def test_a_recurrence_is_not_recomputed():
    text = """
        a, out = ports([9], [9]); t = local([10])
        t[0] = 1
        for i in range(9): t[i + 1] = t[i] * a[i]
        for i in range(9): out[i] = t[i + 1]"""
    with pytest.raises(Refusal, match=r"line 3 \(i = 1\) reads t\[1\], which line 3 \(i = 0\) writes"):
        design(text, "manual", ComputeAt("t", "out.i", recompute=True))


def test_distribute_splits_what_can_run_apart_and_refuses_a_cycle():
    text = """
        x, y = ports([9], [9])
        for i in range(1, 9):
            x[i] = y[i - 1] * 3
            y[i] = {}[i] + 1"""
    assert nests(design(text.format("y"), "manual", Distribute("y.i"))) == 2
    with pytest.raises(Refusal, match=r"cycle, as line 3 \(i = 2\) reads y\[1\]"):
        design(text.format("x"), "manual", Distribute("y.i"))


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (ComputeAt("row", "out.y"), "no stage named row\n  fix: did you mean rows?"),
        (ComputeAt("rows", "out.z"), "no loop named out.z\n.*The loops are rows.y, rows.x, out.y, out.x"),
        (ComputeAt("rows", "rows.y"), "inside itself"),
    ],
)
def test_a_wrong_name_gets_the_right_ones(step, message):
    with pytest.raises(InputError, match=message):
        design(BLUR, "manual", step)


def test_recomputing_from_overwritten_inputs_is_refused_with_the_step_that_works():
    text = """
        a, unused = ports([9], [1]); t = local([9])
        for i in range(1, 8): t[i] = a[i - 1] + a[i + 1]
        for i in range(1, 8): a[i] = t[i]"""
    with pytest.raises(Refusal, match="use compute_at without recompute"):
        design(text, "manual", Inline("t"))
    assert nests(design(text, "manual", ComputeAt("t", "a.i"))) == 1


@pytest.mark.parametrize("step", [Inline("t"), StoreAt("t", "out.i")])
def test_a_stage_that_a_reorder_has_taken_apart_is_not_recomputed(step):
    text = """
        a, out = ports([4, 9], [4]); t = local([4])
        for i in range(4):
            t[i] = 0
            for k in range(9): t[i] = t[i] + a[i, k]
        for i in range(4): out[i] = t[i] * 3"""
    with pytest.raises(Refusal, match="taken the stage apart"):
        design(text, "manual", Reorder(("t.k", "t.i")), step)
