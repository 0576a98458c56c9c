import itertools
import random
from xml.etree import ElementTree

import pytest

from hlsfuse.workflows.page import graph, pareto
from hlsfuse.workflows.page.anatomy import Anatomy, Stage, StageGraph, Storage, page_files
from hlsfuse.workflows.page.scales import Scale
from hlsfuse.workflows.recipe import Recipe
from hlsfuse.workflows.running.outputs import write_outputs
from tests.workflows.page.sweeps import point, sweep


def anatomy(tmp_path, source, fuse):
    (tmp_path / "kernel.c").write_text(source)
    (text,) = page_files(Recipe(tmp_path / "kernel.c", fuse=fuse).design()).values()
    return Anatomy.model_validate_json(text)


def test_nests_in_a_loop_over_time_are_stages_and_a_window_is_not(tmp_path):
    source = """
    void smooth(int a[32], int b[32]) {
      for (int t = 0; t < 10; t++) {
        for (int i = 1; i < 31; i++) { int sum = 0; for (int k = -1; k < 2; k++) sum += a[i+k]; b[i] = sum; }
        for (int i = 1; i < 31; i++) a[i] = b[i];
      }
    }"""
    first, second = anatomy(tmp_path, source, "none").before.stages
    assert (first.name, first.inside, first.loops, first.needs) == ("b", ("t",), ("i",), ("a",))
    assert (second.needs, second.writes) == (("b",), ("a",))


def test_a_scalar_between_two_stages_is_drawn_and_a_temporary_is_not(tmp_path):
    source = """
    void centre(const int in[32], int out[32]) {
      int total = 0, each;
      for (int i = 0; i < 32; i++) { each = in[i]; total += each * each; }
      for (int i = 0; i < 32; i++) { each = in[i]; out[i] = each * each - total; }
    }"""
    drawn = ElementTree.fromstring(graph.draw("Before", anatomy(tmp_path, source, "none").before).svg())
    words = list(drawn.itertext())
    assert words.count("total") == 2  # the stage, and its result
    assert "each" not in words


@pytest.mark.parametrize("seed", range(20))
def test_boxes_never_overlap_and_stay_in_the_picture_whatever_is_overwritten(seed):
    chance, names = random.Random(seed), [f"array{'_' * n}" for n in range(6)]
    storage = {name: Storage(type="i8[4]", bits=32, role="port", is_scalar=False) for name in names}
    stages = []
    for number in range(12):
        reads, writes = (tuple(chance.sample(names, chance.randrange(3))) for _ in range(2))
        stages.append(
            Stage(name=f"s{number}", holds=(), loops=(), inside=(), reads=reads, needs=reads, writes=writes)
        )
    drawing = graph.draw("Before", StageGraph(stages=stages, storage=storage, local_bits=0))
    root = ElementTree.fromstring(drawing.svg())
    boxes = [[float(box.get(key)) for key in ("x", "y", "width", "height")] for box in root.iter("rect")]
    assert all(0 <= x <= drawing.width - w and 0 <= y <= drawing.height - h for x, y, w, h in boxes)
    for (x, y, w, h), (left, top, wide, high) in itertools.combinations(boxes, 2):
        assert x + w < left or left + wide < x or y + h < top or top + high < y
    arrows = [path for path in root.iter("path") if "m" in path.get("d")]
    assert len(arrows) == sum(len(stage.reads) + len(stage.writes) for stage in stages)


def test_the_front_is_exactly_the_usable_designs_that_none_dominates():
    chance = random.Random(1)
    pairs = chance.sample([(x, y) for x in range(1, 30) for y in range(30) if x + y > 20], 150)
    rows = [point(n, x, y, fits=n % 5 > 0) for n, (x, y) in enumerate(pairs)]
    usable = [pair for n, pair in enumerate(pairs) if n % 5]
    expected = [(x, y) for x, y in usable if sum(a <= x and b <= y for a, b in usable) == 1]
    assert [pairs[n] for n in pareto.front(rows, "latency_max", "lut")] == sorted(expected)


@pytest.mark.parametrize("is_log", [False, True])
@pytest.mark.parametrize("key", ["lut", "latency_ns"])
@pytest.mark.parametrize(
    "values", [[0], [7], [0, 1], [0, 900], [3, 4], [1, 10**15], [65_538, 65_539], [10**9, 10**9 + 3000]]
)
def test_an_axis_holds_its_values_and_has_distinct_ticks(values, key, is_log):
    scale = Scale.of(key, values, is_log)
    assert all(0 < scale.share(value) < 1 for value in values)
    shares, labels = zip(*scale.ticks(7), strict=True)
    assert 2 <= len(set(labels)) == len(labels) <= 9
    assert list(shares) == sorted(shares) and shares[0] >= 0 and shares[-1] <= 1


def test_plots_of_a_front_that_is_gone_are_removed(tmp_path):
    write_outputs(sweep(point(0, 1, 1), point(1, 1, 1, front="estimate; N=8")), tmp_path)
    assert (tmp_path / "compare.plots/pareto-estimate-2.svg").exists()
    write_outputs(sweep(point(0, 1, 1)), tmp_path)
    assert [file.name for file in tmp_path.glob("compare.plots/pareto*")] == ["pareto-estimate.svg"]
