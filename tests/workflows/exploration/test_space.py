"""Reading `explore`, and the points that it gives."""

import re
from itertools import islice, product
from pathlib import Path

import pytest

from hlsfuse.errors import InputError
from hlsfuse.workflows.config import load_study
from hlsfuse.workflows.exploration.adaptive import Trial, next_round
from hlsfuse.workflows.exploration.expressions import Expression
from hlsfuse.workflows.exploration.fronts import undominated
from hlsfuse.workflows.exploration.progress import progress_line
from hlsfuse.workflows.exploration.search import grid, shuffled
from hlsfuse.workflows.exploration.space import Dimension, Space
from hlsfuse.workflows.exploration.state import Tally

UNROLL = '\n  schedule:\n    - unroll: {loop: c.i, factor: "{lanes}"}'


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("k.c").touch()

    def study(text):
        Path("c.yaml").write_text(f"kernel: k.c\nexplore:\n  {text}\n")
        return load_study(Path("c.yaml"))

    return study


def test_a_step_with_no_keys_is_no_placeholder(read):
    study = read("space: {clock_ns: [5]}\n  schedule:\n    - auto_fuse:\n    - dataflow:")
    recipe = study.sweep.recipe(study.base, study.sweep.keys({"clock_ns": 5}))
    assert [step.name for step in recipe.schedule] == ["auto_fuse", "dataflow"]


def test_a_points_values_reach_the_recipe(read):
    study = read("""space:
    clock_ns: [5ns, 2.5]
    part: XC7Z020CLG400-1
    defines: {MASK: [010]}
    params.n: {min: 8, max: 64, times: 2}
    budget.dsp: {min: 10, max: 35, step: 10}
    group: [none, [a, b]]
    more: [[{inline: {stage: t}}, {pipeline: {loop: c.i}}]]
    lanes: [2]
  schedule:
    - fuse: {stages: "{group}"}
    - "{more}"
    - unroll: {loop: c.i, factor: {lanes}}
    - split: {loop: "c.i{lanes}", factor: "{2 * lanes + params.n // 8}"}""")
    sweep, space = study.sweep, study.sweep.space
    assert space.size == 2 * 4 * 3 * 2
    first, last = (
        sweep.recipe(study.base, sweep.keys(space.values(space.point(n)))) for n in (0, space.size - 1)
    )
    assert (first.clock_ns, first.params, first.optimize.budget.dsp) == (5, {"n": 8}, 10)
    assert (last.clock_ns, last.params, last.optimize.budget.dsp) == (2.5, {"n": 64}, 30)
    assert (last.part, last.c.defines, last.fuse) == ("xc7z020clg400-1", {"MASK": "010"}, "manual")
    assert [step.name for step in first.schedule] == ["inline", "pipeline", "unroll", "split"]
    assert [step.options for step in (last.schedule[0], *last.schedule[3:])] == [
        {"stages": ["a", "b"]},
        {"loop": "c.i", "factor": 2},
        {"loop": "c.i2", "factor": 12},
    ]


@pytest.mark.parametrize("values", ["[4,6,8]", "[4,6, 8]", "[6,4,8]", "{min: 4ns, max: 8 ns, step: 2ns}"])
def test_values_as_users_type_them_mean_the_same(read, values):
    space = read(f"space: {{clock_ns: {values}}}").sweep.space
    assert sorted(space.values(point)["clock_ns"] for point in grid(space)) == [4, 6, 8]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("search: grid", "2: the key `space` is missing"),
        ("space: {clock: [5, 10]}", "3: clock: nothing uses it\n  fix: did you mean `clock_ns`?"),
        (
            "space:\n    part: [xc7z020clg400-1]\n    clock_ns: [5, 200MHz]",
            "5: .*not a period in nanoseconds",
        ),
        ("space: {fuse: [none, all]}", "3: .*unknown value `all`"),
        ("space: {budget.dps: [1]}", "3: .*unknown resource `dps`"),
        ("space: {lane: [1]}" + UNROLL, "5: factor: unknown name `lanes`"),
        ("space: {lanes: []}" + UNROLL, "3: lanes: it has no value"),
        ("space: {lanes: {min: 4, max: 1}}" + UNROLL, "3: lanes: min 4 is above max 1"),
        ("space: {lanes: {min: 1, max: 4, times: 1}}" + UNROLL, "3: lanes: this range never reaches"),
        ("space: {lanes: [1]}" + UNROLL.replace("factor", "facter"), "5: .*unknown key `facter`"),
        ("space: {lanes: [1]}\n  constraints: [lanes > 1]" + UNROLL, "4: constraints: no point"),
        ("space: {lanes: [1]}\n  constraints: {dps: {max: 1}}" + UNROLL, "4: dps: unknown name `dps`"),
        ("space: {fuse: [none]}\n  constraints:\n  - fuse * 2 > 1", "4: .*arithmetic takes numbers"),
        ("space: {fuse: [none]}\n  constraints:\n  - open('x', 'w')", "5: .*an expression cannot hold `open"),
        ("space: auto\n  constraints:\n  - lut < 20,000", "5: .*no condition, as a comma splits it"),
        ("space: auto\n  constraints: [lut < 20,500]", "4: .*no condition, as a comma splits it"),
        ("space: {budget.lut: [10,000]}", "3: `10,000` has a comma"),
        ("space: {budget.lut: [12,500, 20,500]}", "3: `12,500` has a comma"),
        ("space: {clock_ns: [5, 7,5, 10]}", "3: `7,5` has a comma"),
        ("space: {fuse: [none]}\n  objectives: [speed]", "4: objectives: unknown figure `speed`"),
        ("space: {fuse: [none]}\n  confirm: open", "4: confirm: every point is measured with `open` already"),
        ("space: {lanes: {min: 1, max: 1e9}}" + UNROLL, "3: space: a grid holds at most 100,000 points"),
        ("space: auto\n  optimize: {budget: {dsp: 9}}", "3: space: `auto` runs the optimiser with budgets"),
        ("space: auto\n  fuse: max", "3: space: `auto` writes its own `fuse`"),
    ],
)
def test_a_fault_is_named_with_its_line(read, text, message):
    with pytest.raises(InputError) as raised:
        read(text)
    assert re.match(f"c.yaml:{message}".replace("?", r"\?"), str(raised.value)), raised.value


@pytest.mark.parametrize(
    "text", ["a.__class__()", "[x for x in a]", "lambda: 1", "a[0]", "9 ** 9 ** 9", "a = 1"]
)
def test_an_expression_does_only_small_arithmetic(text):
    with pytest.raises(InputError):
        Expression(text).value({"a": 1})


def ranges(*lengths, conditions=()):
    dimensions = [Dimension(name="abcdefgh"[n], length=length) for n, length in enumerate(lengths)]
    return Space(dimensions=dimensions, conditions=conditions)


def test_every_order_gives_each_allowed_point_once():
    space = ranges(4, 5, 3, conditions=("a * b <= 6", "c != a or b in [0, 4]"))
    allowed = [
        (a, b, c)
        for a, b, c in product(range(4), range(5), range(3))
        if a * b <= 6 and (c != a or b in (0, 4))
    ]
    assert list(grid(space)) == allowed == sorted(shuffled(space, 1))
    assert list(shuffled(space, 1)) == list(shuffled(space, 1)) != list(shuffled(space, 2))


def test_a_huge_space_is_not_listed():
    space = ranges(10**9, 10**9, 10**9, conditions=("a % 2 == 1",))
    assert list(islice(grid(space), 2)) == [(1, 0, 0), (1, 0, 1)]
    trials = [Trial(point, (point[0], point[1]), True) for point in next_round(space, 0, [])]
    assert all(a % 2 for a, _, _ in [*(trial.point for trial in trials), *next_round(space, 0, trials)])


def test_adaptive_search_finds_more_of_a_front_than_random_search():
    space = ranges(8, 6, 6, 6)

    def trial(point):
        lanes, *waste = point
        penalty = 1 + sum((each - 2) ** 2 for each in waste)
        return Trial(point, (penalty * 1000 / (1 + lanes), penalty * (1 + lanes)), True)

    trials = []
    while len(trials) < 60:
        trials += map(trial, next_round(space, 0, trials))
    assert len({each.point for each in trials}) == len(trials)
    front = set(undominated(trial(point).score for point in grid(space)))
    by_chance = front & {trial(point).score for point in islice(shuffled(space, 0), len(trials))}
    assert len(front & {each.score for each in trials}) >= 6 > 2 >= len(by_chance)


def test_the_time_to_go_follows_from_the_pace():
    tally = Tally(noun="points", total=1000, done=90, failed=4, illegal=6)
    line = "k: 90 of 1,000 points done, 4 failed, 6 illegal, 900 left, about 1 h 30 min to go"
    assert progress_line("k", tally, 50, 300) == line
