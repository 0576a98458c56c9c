"""The pragmas of AMD's tools. A wrong `dependence` makes wrong hardware, so brute force checks it."""

import os
import random
import re
from dataclasses import replace
from itertools import combinations

import pytest

from hlsfuse.backends.cpp import emit_cpp
from hlsfuse.ir.affine import Affine, constraint
from hlsfuse.ir.program import Banking, Const, Directives, If, Interface, Role
from hlsfuse.ir.types import I32
from tests.backends.programs import HERE, array, at, i, j, local, loop, op, program, put, unchanged

PIPELINE, FLATTEN = Directives(pipeline=1), Directives(flatten=True)
A, OUT = array("a", I32, 16, 16), array("out", I32, 16, 16)


def pragmas(buffers, *body, dialect="vitis", kind=""):
    text = emit_cpp(unchanged(program(buffers, *body)), dialect)
    return re.findall(f"#pragma HLS ({kind}.*)", text)


def nest(*body, outer=FLATTEN, inner=PIPELINE):
    return loop("i", 1, 16, loop("j", 1, 16, *body, directives=inner), directives=outer)


@pytest.mark.parametrize("dialect", ["vitis", "vivado"])
def test_each_port_gets_its_interface_and_buses_get_one_block_of_registers(dialect):
    ports = [
        array("a", I32, 4, 8, interface=Interface("m_axi", "in put\n#error")),
        array("b", I32, 8, interface=Interface("m_axi", depth=64, offset="direct")),
        array("c", I32, 8, interface=Interface("bram")),
        array("d", I32, 8, interface=Interface("ap_fifo", depth=4)),
        array("e", I32, 8),
        array("f", I32, role=Role.VALUE),
        array("g", I32, role=Role.VALUE, interface=Interface("s_axilite", "gmem")),
    ]
    assert pragmas(ports, dialect=dialect) == [
        "interface m_axi port=a offset=slave bundle=in_put_error depth=32",
        "interface m_axi port=b offset=direct bundle=gmem depth=64",
        "interface bram port=c",
        "interface ap_fifo port=d depth=4",
        "interface ap_memory port=e",
        "interface s_axilite port=g bundle=gmem_1",
        "interface s_axilite port=a bundle=gmem_1",
        "interface s_axilite port=return bundle=gmem_1",
    ]


@pytest.mark.parametrize(
    ("fields", "vitis", "vivado"),
    [
        ({"storage": "bram"}, "type=ram_2p impl=bram", "RAM_2P_BRAM"),
        ({"storage": "uram"}, "type=ram_2p impl=uram", "XPM_MEMORY uram"),
        (
            {"storage": "lutram", "role": Role.CONSTANT, "contents": (1,) * 48},
            "type=rom_2p impl=lutram",
            "ROM_2P_LUTRAM",
        ),
    ],
)
def test_banks_are_spelled_alike_and_storage_in_each_tools_way(fields, vitis, vivado):
    banked = Banking(0, "block", 2), Banking(2, "cyclic", 3)
    t = array("t", I32, 4, 2, 6, partitioned=(1,), banked=banked, **({"role": Role.LOCAL} | fields))
    result = array("result", I32, role=Role.RESULT)
    banks = ["complete dim=2", "block factor=2 dim=1", "cyclic factor=3 dim=3"]
    for dialect, storage in (
        ("vitis", f"bind_storage variable=t {vitis}"),
        ("vivado", f"resource variable=t core={vivado}"),
    ):
        found = pragmas([result, t], put(at(result), at(t, 0, 0, 0)), dialect=dialect)
        assert found == [*(f"array_partition variable=t {bank}" for bank in banks), storage]


def test_a_loop_that_is_not_pipelined_or_flattened_says_so_where_the_tool_would():
    apart = nest(put(at(OUT, i, j), at(A, i, j)), outer=Directives(flatten=False), inner=Directives(0))
    assert pragmas([A, OUT], apart, kind="[lp]") == ["pipeline off", "loop_flatten off"] * 2
    assert pragmas([A, OUT], apart, kind="[lp]", dialect="vivado") == ["loop_flatten off"] * 2


@pytest.mark.parametrize(
    ("source", "claims"),
    [
        (at(A, i, j), ["inter false"]),
        (at(A, i - 1, j), ["inter RAW distance=15 true"]),
        (at(A, i - 1, -j + 16), []),  # the end of one row, then the start of the next
        (at(A, i, j - 1), []),
        (at(A, 15, 15), ["inter RAW false"]),  # the reads must still come before the write
        (at(A, i, at(OUT, i, j)), []),
        (at(OUT, i, j), []),
    ],
)
def test_a_dependence_pragma_holds_across_the_rows_of_a_nest(source, claims):
    for outer in FLATTEN, Directives():
        found = pragmas([A, OUT], nest(put(at(A, i, j), source), outer=outer), kind="dependence")
        assert found == [f"dependence variable=a {claim}" for claim in claims]


@pytest.mark.parametrize(
    ("first", "end", "claims"),
    [
        (0, Affine.of("n") % 8 + 5, ["inter RAW distance=5 true"]),
        (0, Affine.of("n") % 8 + 1, []),
        (i, i + Affine.of("n") % 2 + 5, []),  # each row starts later, so an element comes round sooner
    ],
)
def test_a_sum_over_rows_of_a_length_that_varies_is_the_shortest_row_apart(first, end, claims):
    t, n = array("t", I32, 32), replace(array("n", I32), role=Role.VALUE)
    row = loop("j", first, end, put(at(t, j), op("neg", at(t, j))), directives=PIPELINE)
    found = pragmas([t, n], loop("i", 0, 9, row, directives=FLATTEN), kind="dependence")
    assert found == [f"dependence variable=t {claim}" for claim in claims]


@pytest.mark.parametrize(
    ("trips", "statement", "claim"),
    [
        (16, put(at(OUT, i, j), Const(0, I32)), "inter false"),
        (1, put(at(OUT, i, j), Const(0, I32)), "inter RAW distance=2 true"),
        (16, put(at(local("count", I32)), Const(0, I32)), "inter RAW distance=2 true"),
        (16, put(None, at(OUT, i, j)), "inter RAW distance=2 true"),
    ],
)
def test_a_dependence_pragma_holds_once_the_tool_has_removed_a_neighbouring_loop(trips, statement, claim):
    t, count = array("t", I32, 2), local("count", I32)
    row = loop("j", 0, 2, put(at(t, j), op("add", at(t, j), at(count))), directives=PIPELINE)
    found = pragmas([t, OUT, count], loop("i", 0, 9, loop("j", 0, trips, statement), row), kind="dependence")
    assert found == [f"dependence variable=t {claim}"]


def test_a_bus_and_registers_get_no_dependence_pragma():
    for t in array("t", I32, 16, interface=Interface("m_axi")), local("t", I32, 16, partitioned=(0,)):
        assert not pragmas([t], nest(put(at(t, j), op("neg", at(t, j)))), kind="dependence")


def test_no_run_of_a_random_nest_contradicts_its_dependence_pragma():
    rng, t, kinds = random.Random(int(os.environ.get("HLSFUSE_SEED", "0"))), array("t", I32, 200), set()

    def index():
        value = i * rng.choice([0, 1, 9, 9]) + j * rng.choice([0, 1, 1, 2]) + rng.randint(0, 12)
        return value % rng.randint(2, 20) if rng.random() < 0.3 else value

    for _ in range(150):
        written, read, guard = index(), index(), constraint(i + j * rng.choice([0, 1]) - rng.choice([0, 4]))
        rows, step = range(0, rng.randint(2, 6), rng.choice([1, 2])), rng.choice([1, 1, 3])
        end = Affine.of(rng.randint(2, 9)) + i * (rng.random() < 0.2)
        body = If(guard, (put(at(t, written), at(t, read)),), (), HERE)
        inner = loop("j", 1, end, body, step=step, directives=PIPELINE)
        claims = pragmas([t], loop("i", 0, rows.stop, inner, step=rows.step), kind="dependence")

        points = [{"i": y, "j": x} for y in rows for x in range(1, end.evaluate({"i": y}), step)]
        runs = [(k, written.evaluate(p), read.evaluate(p)) for k, p in enumerate(points) if guard.evaluate(p)]
        pairs = list(combinations(runs, 2))
        flows = [later[0] - first[0] for first, later in pairs if first[1] == later[2]]
        others = [1 for first, later in pairs if later[1] in first[1:]]
        verdict = f"RAW distance={min(flows)} true" if flows else "RAW false" if others else "false"
        if claims or not end.terms:
            is_useful = not flows or min(flows) > 1
            assert claims == [f"dependence variable=t inter {verdict}"] * is_useful
            kinds.add(re.sub(r"\d", "", verdict))
    assert len(kinds) == 3
