"""Sidebands, extents, run-time sizes, scratch and overlapping arguments, and how the bench tries them."""

from dataclasses import replace

import pytest

from hlsfuse.backends.bambu import emit_bambu
from hlsfuse.backends.cpp import emit_cpp, project_files
from hlsfuse.compiler import compile_kernel
from hlsfuse.errors import Refusal
from hlsfuse.ir.affine import Affine, constraint, junction
from hlsfuse.ir.program import Const, Interface, Role
from hlsfuse.ir.steps import Design
from hlsfuse.ir.types import F32, I32, IntType
from tests.backends.execution import run_bench
from tests.backends.programs import array, at, i, j, local, loop, n, op, program, put, unchanged
from tests.notation import kernel

QUICK = ["-O0"]


def video(sideband, control="ap_ctrl_hs"):
    """A frame of signed pixels with a run-time width comes in; floats go out, and a copy without marks."""
    corner = Affine.of(3), n
    pixels = array("pixels", IntType(8), 3, 9, interface=Interface("axis", sideband=sideband, extent=corner))
    out = array("out", F32, 3, 9, interface=Interface("axis", sideband=sideband, extent=corner))
    bare = array("bare", IntType(8), 3, 9, interface=Interface("ap_fifo", extent=corner))
    value = local("value", IntType(8))
    body = put(at(value), at(pixels, i, j)), put(at(out, i, j), op("convert", at(value), to=F32))
    return unchanged(
        program(
            [pixels, out, bare, array("n", I32, role=Role.VALUE), value],
            loop("i", 0, 3, loop("j", 0, n, *body, put(at(bare, i, j), at(value)))),
            assumed=junction("and", (constraint(n - 2), constraint(-n + 9))),
            typical=(("n", 6),),
            control=control,
        )
    )


def test_video_ports_are_tried_at_each_size_and_their_marks_are_checked(tmp_path):
    def spoilt(source):
        """Each fault is in the calls of one width."""
        source = source.replace("i == 0 && j == 0", "i == 0 && j == (n == 2)")
        return source.replace("bare.write(value);", "if (n != 9 || j) bare.write(value);")

    lines = run_bench(video("video"), tmp_path, options=QUICK, edit=spoilt).stdout.splitlines()
    assert lines[:3] == ["call 1 has n = 6", "call 2 has n = 2", "out: TUSER is wrong, at element 0"]
    assert "bare: the design gave too few elements, at element 24" in lines
    assert lines[-2:-1] == ["call 4 has n = 6"] and lines[-1].startswith("FAIL")


def test_the_pragmas_of_a_free_running_design():
    source = emit_cpp(video("packet", "ap_ctrl_none"), "vitis")
    assert "hls::stream<ap_axiu<32, 0, 0, 0> > &out" in source and "hls::stream<int8_t> &bare" in source
    assert "interface ap_ctrl_none port=return" in source and "loop_tripcount min=2 max=9 avg=6" in source
    assert "ap_axiu<8, 1, 1, 1>" in project_files(video("video"), "vivado")["kernel.h"]
    with pytest.raises(Refusal, match="pixels has TUSER or TLAST"):
        emit_bambu(video("packet"))


def test_scratch_is_not_compared_and_an_overlap_is_tried(tmp_path):
    source = kernel("""
        a, out, t = ports([8], [8], [8])
        for i in range(8):
            out[i] = a[i] * 3
        for i in range(8):
            t[i] = 1
    """).program
    buffers = tuple(replace(b, scratch=b.name == "t") for b in source.buffers)
    source = replace(source, buffers=buffers, aliases=(("a", "out"),))
    forwards = source.body[0]
    backwards = kernel(
        "a, out = ports([8], [8])\nfor i in range(8):\n out[7 - i] = a[7 - i] * 3"
    ).program.body[0]
    assert (
        run_bench(Design(source, replace(source, body=(forwards,))), tmp_path, options=QUICK).returncode == 0
    )
    lines = run_bench(
        Design(source, replace(source, body=(backwards,))), tmp_path, options=QUICK
    ).stdout.splitlines()
    assert lines[0] == "call 5 has out at a-1" and lines[1].startswith("call 5: a and out[")


def test_a_guard_is_read_again_after_a_write_that_may_overlap_it(tmp_path):
    a, b, c = array("a", I32, 40), array("b", I32, 40), array("c", I32, 40)
    guard, zero = op("gt", at(a, i), Const(0, I32)), Const(0, I32)
    first, second = put(at(b, i), zero, guard), put(at(c, i), zero, guard)
    apart, together = (
        program([a, b, c], loop("i", 0, 40, *body), aliases=(("a", "b"),))
        for body in ((first, put(None, zero), second), (first, second))
    )
    assert run_bench(Design(apart, together), tmp_path, options=QUICK).returncode == 0


def test_arguments_that_may_overlap_get_no_dependence_pragma():
    source = kernel("a, b = ports([8], [8])\nfor i in range(8):\n a[i] = a[i] + b[i]")
    assert "dependence variable=a" in emit_cpp(compile_kernel(source, "none"), "vitis")
    source = replace(source, program=replace(source.program, aliases=(("a", "b"),)))
    assert "dependence" not in emit_cpp(compile_kernel(source, "none"), "vitis")


def test_a_reassociated_design_is_held_to_its_own_bits_and_to_the_kernel_within_a_bound(tmp_path):
    a, total = array("a", F32, 64), array("total", F32, 1)

    def summing(index, count=64):
        adding = put(at(total, 0), op("add", at(total, 0), at(a, index)))
        return program([a, total], put(at(total, 0), Const.of(0, F32)), loop("i", 0, count, adding))

    def bench(design, **options):
        return run_bench(
            Design(summing(i), design, reassociated=True), tmp_path, options=QUICK, **options
        ).stdout

    *_, error, verdict = bench(summing(-i + 63)).splitlines()
    assert 0 < float(error.split()[-1]) < 1e-5 and verdict.startswith("PASS")
    assert "FAIL" in bench(summing(-i + 63), edit=lambda source: source.replace("a[63 - i]", "a[i]"))
    assert "too far from" in bench(summing(i, 63))


def test_an_address_on_a_bus_rises_with_its_counter(tmp_path):
    a, out = (array(name, I32, 4, 9, interface=Interface("m_axi")) for name in ("a", "out"))
    copying = put(at(out, i // 9, i % 9), at(a, (i + 2) // 9, (i + 2) % 9))
    design = unchanged(program([a, out], loop("i", 0, 34, copying)))
    assert "((int32_t *)out)[i] = ((int32_t *)a)[i + 2];" in emit_cpp(design, "vitis")
    assert run_bench(design, tmp_path, options=QUICK).returncode == 0
