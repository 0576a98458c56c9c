import random

import pytest

from hlsfuse.hardware.truth import Truths
from hlsfuse.ir.affine import Affine, constraint, junction
from hlsfuse.ir.distances import may_hold

ROW, COLUMN = Affine.of("i"), Affine.of("j")


@pytest.mark.parametrize("last", [11, 1 << 64], ids=["all values are tried", "values are sampled"])
def test_the_answers_are_those_of_isl(last):
    draw, answers = random.Random(0), []
    triangle = junction("and", map(constraint, (COLUMN, ROW - COLUMN, -ROW + last)))
    truths = Truths(triangle, (("i", (0, last)), ("j", (0, last))))
    values = (ROW, COLUMN, (ROW + COLUMN * 2) % 5, ROW // 3 - COLUMN, ROW // 2 % 3)
    for _ in range(100):
        tests = [
            constraint(draw.choice(values) - draw.randint(-2, 8), draw.choice((">=", "==", "!=")))
            for _ in range(4)
        ]
        condition = junction("and", (*tests[:2], junction("or", tests[2:])))
        answers.append(truths.may_hold(condition))
        assert answers[-1] == may_hold(condition, triangle)
    assert 20 < sum(answers) < 80
