from dataclasses import replace

import pytest

from hlsfuse.compiler import compile_kernel
from hlsfuse.explanation import explain_data
from hlsfuse.ir.program import Interface, Region, Role
from hlsfuse.ir.steps import Outline
from hlsfuse.ir.traversal import statements
from tests.dataflow.kernels import BLUR_THROUGH_ARGUMENT
from tests.notation import kernel, local_elements
from tests.random_kernels import gives_the_kernels_values, random_kernel


def in_ddr(source, mode, scratch=(), apart=False, steps=()):
    source = kernel(source) if isinstance(source, str) else source
    buffers = tuple(
        replace(b, interface=Interface("m_axi", b.name if apart else None), scratch=b.name in scratch)
        if b.role is Role.ARGUMENT and b.shape
        else b
        for b in source.program.buffers
    )
    design = compile_kernel(replace(source, program=replace(source.program, buffers=buffers)), mode, steps)
    assert gives_the_kernels_values(design.kernel, design.program)
    return design, {port["name"]: port for port in explain_data(design)["ports"]}


@pytest.mark.parametrize(
    ("statement", "fault"),
    [
        ("out[i] = a[i + 3]", None),
        ("out[i] = a[2 * i] + a[2 * i + 1]", None),
        ("out[i] = a[2 * i]", "out of order"),
        ("out[i] = a[15 - i]", "out of order"),
        ("out[i] = a[i] + a[i + 1]", "out of order"),
        ("out[i] = a[i] + b[i]", "also reads b, which is on the same bundle"),
        ("a[i + 1] = a[i] * 3", "both reads and writes"),
        ("if i >= 2:\n  out[i] = a[i]", "only some iterations"),
    ],
)
def test_a_port_bursts_only_under_the_vendors_conditions(statement, fault):
    _, ports = in_ddr(f"a, b, out = ports([32], [32], [16])\nfor i in range(16):\n {statement}", "none")
    assert ports["a"]["bursts"] is (fault is None) and (fault or "") in (ports["a"]["reason"] or "")


def test_a_fused_stencil_moves_each_byte_once_and_in_bursts():
    assert explain_data(in_ddr(BLUR_THROUGH_ARGUMENT, "none", "t")[0])["offchip_bytes"] == 4 * (
        360 + 120 + 300 + 100
    )
    design, ports = in_ddr(BLUR_THROUGH_ARGUMENT, "auto", "t")
    assert explain_data(design)["offchip_bytes"] == 4 * (144 + 100)
    assert ports["a"]["bursts"] and ports["out"]["bursts"] and design.program.local_bits < 32 * 60


def test_two_arrays_on_one_bundle_take_turns_in_pieces():
    text = """
        a, b, out = ports([5000], [5000], [5000])
        t = local([5000])
        for i in range(5000):
            t[i] = a[i] * 3
        for i in range(5000):
            out[i] = t[i] + b[i]
    """
    design, ports = in_ddr(text, "auto")
    assert all(port["bursts"] for port in ports.values()) and 0 < local_elements(design) <= 1024
    design, ports = in_ddr(text, "auto", apart=True)
    assert all(port["bursts"] for port in ports.values()) and local_elements(design) == 0


def test_a_matrix_product_reads_each_matrix_once():
    text = """
        a, b, c = ports([8, 12], [12, 10], [8, 10])
        for i in range(8):
            for j in range(10):
                c[i, j] = 0
                for k in range(12):
                    c[i, j] = c[i, j] + a[i, k] * b[k, j]
    """
    design, ports = in_ddr(text, "auto")
    assert all(port["bursts"] for port in ports.values())
    assert explain_data(design)["offchip_bytes"] == 4 * (96 + 120 + 80)


def test_a_kernel_that_is_left_unfused_for_its_bursts_keeps_its_steps(monkeypatch):
    monkeypatch.setattr("hlsfuse.dataflow.movers._staged", lambda program, *_: program)
    text = """
        a, b, out, last = ports([16], [16], [16], [16]); t = local([16])
        for i in range(16): t[i] = a[i] * 3
        for i in range(16): out[i] = t[i] + b[i]
        for i in range(16): last[i] = i"""
    design, ports = in_ddr(text, "auto", steps=[Outline(("last",))])
    assert all(port["bursts"] for port in ports.values())
    assert any("would lose its bursts" in decision.reason for decision in design.decisions)
    assert [s.name for s in statements(design.program.body) if isinstance(s, Region)] == ["stage_last"]


def keeps_bursts(seed):
    source = random_kernel(seed, intricate=False)
    before, after = (in_ddr(source, mode, apart=seed % 2)[1] for mode in ("none", "auto"))
    return all(after[name]["bursts"] is not False for name, port in before.items() if port["bursts"])


@pytest.mark.parametrize("seed", range(8))
def test_auto_gives_up_no_burst_of_a_random_kernel(seed):
    assert keeps_bursts(seed)
