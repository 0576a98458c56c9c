"""Stages, reductions and control, by the values that they give."""

import numpy as np
import pytest

import hlsfuse.hcl as hcl
from hlsfuse.errors import InputError
from hlsfuse.ir.program import If, Role
from hlsfuse.ir.steps import ComputeAt
from hlsfuse.ir.traversal import statements
from tests.frontends.hcl.running import values

DATA = [[5, -2, 7, 0], [3, 9, -8, 1], [-4, -6, -1, -9]]


def result_of(kernel):
    return values(hcl.create_schedule(hcl.placeholder((3, 4), "A", "int32"), kernel), DATA)[-1]


@pytest.fixture(autouse=True)
def default_type():
    hcl.init()


@pytest.mark.parametrize(
    "reduce, expected",
    [
        (lambda x, r: hcl.sum(x, axis=r), [10, 5, -20]),
        (lambda x, r: hcl.sum(x, axis=r, where=x > 0), [12, 13, 0]),
        (lambda x, r: hcl.sum(x, axis=r, where=r != 1, dtype=hcl.UInt(3)), [4, 4, 2]),
        (lambda x, r: hcl.sum(x * 0.5, axis=r), [4, 1, -9]),
        (lambda x, r: hcl.max(x, axis=r) - hcl.min(x, axis=r), [9, 17, 8]),
        (lambda x, r: hcl.max(x * 1e20, axis=r, dtype="float64") / 1e20, [7, 9, -1]),
        (lambda x, r: hcl.reducer(1, lambda term, total: 2 * total - term)(x, axis=[r]), [-30, -29, 83]),
    ],
)
def test_a_reduction_folds_its_terms_in_order_and_in_its_own_type(reduce, expected):
    r = hcl.reduce_axis(0, 4)
    assert result_of(lambda A: hcl.compute((3,), lambda i: reduce(A[i, r], r))) == expected


def test_a_select_does_not_load_from_the_arm_that_it_leaves():
    def padded(A):
        return hcl.compute((6,), lambda x: hcl.select(hcl.and_(x >= 1, x < 5), A[0, x - 1], 99))

    assert result_of(padded) == [99, *DATA[0], 99]
    program = hcl.create_schedule(hcl.placeholder((3, 4)), padded).kernel().program
    assert any(isinstance(statement, If) for statement in statements(program.body))


def test_only_one_arm_of_a_chain_runs_even_if_it_changes_the_test():
    def kernel(A):
        def step(i, j):
            with hcl.if_(A[i][j] > 4):
                A[i][j] = -1
            with hcl.elif_(A[i][j] < 0):
                A[i][j] = 0
            with hcl.else_():
                A[i][j] += 10

        hcl.mutate(A.shape, step)

    assert result_of(kernel) == [[-1, 0, -1, 10], [13, -1, 0, 11], [0, 0, 0, 0]]


def test_loops_count_down_and_to_bounds_from_data():
    def kernel(A):
        digits = hcl.scalar(0)
        with hcl.for_(9, 2, -3) as i:
            digits.v = digits.v * 10 + i
        with hcl.for_(A[1, 0], 0, -2) as i:
            digits.v = digits.v * 10 + i
        with hcl.for_(1, A[0, 0], 3) as i:
            digits.v = digits.v * 10 + i
        return digits

    assert result_of(kernel) == 963_31_14


def test_an_expression_is_computed_again_by_each_statement():
    def kernel(A):
        n, steps = hcl.scalar(A[1, 1]), hcl.scalar(0)
        now = n.v
        with hcl.while_(now != 1):
            n.v = hcl.select(now % 2, 3 * now + 1, now / 2)
            steps.v += 1
        return steps

    assert result_of(kernel) == 19


def test_a_function_takes_numbers_by_value_and_runs_inside_a_reduction():
    def kernel(A):
        @hcl.def_()
        def exchange(row, new):
            old = hcl.scalar(row[0])
            row[0] = 100
            hcl.return_(old.v + new)

        r = hcl.reduce_axis(0, 3)
        return hcl.scalar(hcl.sum(exchange(A[r], A[r, 0]), axis=r) + 0)

    assert result_of(kernel) == 8


def test_packing_puts_the_first_element_lowest_and_unpacking_undoes_it():
    def kernel(A):
        words = hcl.pack(A, axis=1, factor=2)
        return words, hcl.unpack(words, axis=1, factor=2)

    _, words, again = values(
        hcl.create_schedule(hcl.placeholder((1, 4), dtype="int4"), kernel), [1, -1, -8, 3]
    )
    assert (words, again) == ([[-15, 0x38]], [[1, -1, -8, 3]])


def test_a_moving_slice_of_constant_width_has_that_width():
    assert result_of(lambda A: hcl.compute((2,), lambda i: ~A[1, 2][4 * i : 4 * (i + 1)])) == [7, 0]


def test_a_returned_input_or_table_is_copied():
    schedule = hcl.create_schedule(
        hcl.placeholder((2,)), lambda A: (A, hcl.const_tensor([-1, 300], dtype="uint8"))
    )
    assert values(schedule, [4, 5]) == [[4, 5], [4, 5], [255, 44]]


def test_a_scalar_placeholder_is_a_size_that_params_can_fix():
    def kernel(A, n):
        hcl.mutate((n,), lambda i: A.__setitem__(i, n - i))

    schedule = hcl.create_schedule([hcl.placeholder((4,), "A"), hcl.placeholder((), "n")], kernel)
    assert values(schedule, [0] * 4, 3)[0] == [3, 2, 1, 0]
    program = schedule.kernel({"n": 2}).program
    assert (program.ports[1].role, program.body[0].upper.constant) == (Role.VALUE, 2)
    for wrong in (2.5, 2**31, float("inf"), float("nan")):
        with pytest.raises(InputError, match="the parameter n cannot be"):
            schedule.kernel({"n": wrong})


def test_kernels_that_are_written_side_by_side_stay_apart():
    A, P = hcl.placeholder((2,)), hcl.placeholder((2,))
    B = hcl.compute((2,), lambda x: A[x] + 1)
    Q = hcl.compute((2,), lambda x: P[x] * 2)
    C = hcl.compute((2,), lambda y: B[y] * B[y])
    first, second = hcl.create_schedule([A, C]), hcl.create_schedule([P, Q])
    first[B].compute_at(first[C], C.axis[0])
    assert (values(first, [1, 2])[1], values(second, [1, 2])[1]) == ([4, 9], [2, 4])
    assert [(step.stage, step.at) for step in first.steps] == [("B", "C.y")] and not second.steps


def test_stages_are_attributes_of_the_function_and_serve_each_of_its_schedules():
    def kernel(A):
        r = hcl.reduce_axis(0, 4)
        B = hcl.compute((3,), lambda i: hcl.sum(A[i, r], axis=r), "B")
        hcl.update(B, lambda i: B[i] + 1, "bump")
        with hcl.for_(0, 3, tag="copy", name="row") as i:
            A[i, 0] = B[i]

    first, _ = (hcl.create_schedule(hcl.placeholder((3, 4)), kernel) for _ in range(2))
    first[kernel.bump].compute_at(first[kernel.copy], kernel.copy.row)
    first[kernel.bump].compute_at(first[kernel.B], kernel.B.axis[1], recompute=True)
    positions = [step.position for step in first.steps]
    assert first.steps == [
        ComputeAt("bump", "copy.row", positions[0]),
        ComputeAt("bump", "B.r", positions[1], True),
    ]


def test_a_scheme_changes_the_types_of_inputs_and_stages():
    def kernel(A):
        B = hcl.compute(A.shape, lambda i: A[i] * 3, "B", "float32")
        return hcl.compute(A.shape, lambda i: B[i], "C", "float32")

    scheme = hcl.create_scheme(A := hcl.placeholder((2,), dtype="float32"), kernel)
    scheme.quantize(A, hcl.Fixed(8, 2))
    scheme.downsize([kernel.B], hcl.UInt(4))
    assert values(hcl.create_schedule_from_scheme(scheme), [1.3, 6]) == [[1.25, 6], [3, 2]]


def orphan_else(A):
    with hcl.else_():
        pass


def early_return(i):
    with hcl.if_(i > 0):
        hcl.return_(1)


@pytest.mark.parametrize(
    "kernel, message",
    [
        (lambda A: hcl.compute((3,), lambda i: 1 if A[i, 0] > 0 else 2), "Python's if"),
        (lambda A: hcl.compute((3,), lambda i: [1, 2, 3][i]), "Python needs a number"),
        (lambda A: hcl.compute((3,), lambda i, j: 0), r"takes \(i, j\), but the shape has 1 dimension"),
        (lambda A: hcl.compute((3,), lambda i: A[i]), r"A has the shape \(4,\), and is used as one number"),
        (lambda A: hcl.compute((3,), lambda i: A[i, i, i]), "has 3 indices"),
        (lambda A: hcl.compute((3,), lambda i: A[i, i * 0.5]), r"needs an integer, not Float\(64\)"),
        (
            lambda A: hcl.compute((3,), lambda i: A[i, hcl.reduce_axis(0, 2, "r")]),
            "r is used where it has no",
        ),
        (lambda A: hcl.compute((3,), lambda i: None), "None stands where a number"),
        (lambda A: hcl.compute((3,), lambda i: A[i, 0][8:4]), "not bits of Int"),
        (lambda A: hcl.compute((3,), lambda i: np.arange(3)), "a ndarray stands where"),
        (lambda A: hcl.compute(3, lambda i: 0), "shape 3 is not a tuple"),
        (lambda A: hcl.compute((3,), lambda i: 0, hcl.Int(8)), "is not a string"),
        (lambda A: hcl.compute((3,), lambda i: 0, dtype="long"), "'long' is not a data type"),
        (lambda A: hcl.compute((3,), early_return), "only as a function's last statement"),
        (lambda A: hcl.update(hcl.const_tensor([1], "k"), lambda i: 0), "k is a constant"),
        (orphan_else, "no hcl.if_ just before"),
    ],
)
def test_a_mistake_is_reported_at_the_users_line(kernel, message):
    with pytest.raises(InputError, match=message) as caught:
        result_of(kernel)
    lines = {kernel.__code__.co_firstlineno + k for k in (0, 1)} | {early_return.__code__.co_firstlineno + 2}
    assert caught.value.position.file == __file__ and caught.value.position.line in lines and caught.value.fix


@pytest.mark.parametrize("step", [lambda s, B: s[B].bind(0, "x"), lambda s, B: s.reform(B, "nhwc")])
def test_a_step_that_is_not_supported_is_refused_by_name(step):
    B = hcl.compute((4,), lambda x: x)
    with pytest.raises(InputError, match=r"the step (bind|reform) is not supported"):
        step(hcl.create_schedule(B), B)
