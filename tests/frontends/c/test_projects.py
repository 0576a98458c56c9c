"""What Vitis projects hold: tasks, arrays of streams, AXI streams, state, and library classes."""

import random

import pytest

from hlsfuse.ir.program import Channel, Loop, Region, Role, While
from hlsfuse.ir.traversal import statements
from tests.frontends.c.host import Host, read

HEAD = """#include <ap_axi_sdata.h>
#include <ap_shift_reg.h>
#include <array>
#include <complex>
#include <hls_vector.h>
#define FOR(i, n) for (int i = 0; i < (n); i++)
typedef hls::stream<int> Ints;
typedef ap_axiu<8, 1, 0, 0> Pixel;
enum Sign { down = -2, up = 1 };
struct Sample { float gain; short parts[2]; ap_fixed<6, 3> level; Sign sign; bool is_set; };
template <class T, int N> struct Pair { T halves[N]; };
struct Average {
    int taps[4], total;
    Average() : total(7) { FOR(i, 4) taps[i] = i * i; }
    int step(int x) { total += x - taps[3]; FOR(i, 3) taps[3 - i] = taps[2 - i]; taps[0] = x; return total; }
};
struct Stereo { Average sides[2]; };
struct Gain { int gain; Gain(int g) : gain(g) {} Gain() : Gain(2) {} void become(Gain g) { *this = g; } };
struct Bias { int bias = 4; };
struct Stage : Gain, Bias { int own; Stage(int g) : Gain(g), own(gain + bias) {} Stage() { own = 1; }
    int of(int x) { become(Gain(gain + 1)); return x * gain + bias + own; } };
static void deal(int a[6][4], Ints s[2][2]) { FOR(i, 6) FOR(j, 4) s[j % 2][i % 2] << a[i][j]; }
static void sum(Ints s[2][2], int t[4], hls::stream<int> &count) {
    FOR(j, 4) t[j] = 0;
    FOR(i, 3) FOR(j, 4) FOR(k, 2) t[j] = 3 * t[j] + s[j / 2][k].read();
    count << t[0];
}
"""
STATELESS = {
    "tasks": """(int a[6][4], int out[4]) {
        #pragma HLS dataflow
        Ints s[2][2]; hls::stream<int, 5> count; int t[4], u[4];
        #pragma HLS stream variable=s depth=3
        #pragma HLS stream variable=u depth=4
        deal(a, s); sum(s, t, count);
        twice: FOR(j, 4) u[j] = 2 * t[3 - j];
        FOR(j, 4) out[j] = u[j] + (j ? 0 : count.read()); }""",
    "lanes": """(Ints in[3], Ints out[2]) {
        FOR(i, 4) { int all = 0; FOR(c, 3) all = 5 * all + in[c].read(); FOR(k, 2) out[k] << all + k; } }""",
    "video": """(hls::stream<Pixel> &in, hls::stream<Pixel> &out) {
        static Pixel line[4];
        FOR(y, 3) FOR(x, 4) {
            Pixel p = in.read(), q = p;
            if (y) q.data = p.data - line[x].data;
            line[x] = p; q.id = 0; q.set_keep(p.get_user()); out << q; } }""",
    "samples": """(hls::stream<Sample> &in, hls::stream<Pair<short, 2>> &out, float gains[3]) {
        FOR(i, 3) {
            Sample s = in.read(); gains[i] = s.level;
            out.write({{short(s.parts[1] + s.level.to_int()), short(s.parts[0] ^ 1)}}); } }""",
    "vectors": """(hls::vector<int, 4> a[2], std::array<short, 3> &b) {
        hls::vector<int, 4> ones = 1, steps = {1, 2, 3, 4};
        a[1] = ((a[0] & 255) + ones) * steps - 2; b.fill(a[1].reduce_add()); b[1] = a[0] == a[1]; }""",
    "rotate": """(hls::stream<std::complex<short>> &in, hls::stream<std::complex<short>> &out) {
        std::complex<short> all, turns[3] = {{2, -1}, {3}};
        FOR(i, 3) { all += in.read() * turns[i]; out << std::conj(all); } }""",
    "bases": """(int a[3]) { Stage s(a[0] & 7), t; Gain g = s; Bias *b = &t; b->bias++;
        a[0] = s.of(1); a[1] = t.of(2); a[2] = g.gain; }""",
    "turns": """(int a[12]) { Ints s[3], t[2]; int k = 1, side = 0; bool is_odd = false; ap_uint<2> m = 0;
        FOR(i, 12) { s[k] << a[i]; k = (k + 1) % 3; }
        FOR(i, 12) { t[side] << s[i / 4].read(); side = side == 0 ? 1 : 0; }
        FOR(i, 12) { a[i] = t[!is_odd].read() + k; is_odd = !is_odd; }
        FOR(i, 5) { a[m] += side; m = (m + 2) % 3; } }""",
    "counts": "(int a[5]) { int i = 0; do { a[i] += i; i++; } while (i < 5); }",
}
# One loop over all the pixels, with counters of the column and the row that wrap by hand.
RASTER = """(Ints &in, Ints &out, int last[2], int rows, int cols) {{ {counter} x = 0, y = 0; int line[5];
    FOR(k, {end}) {{
        {before}
        int pixel = in.read();
        if (y > 0 && x > 0) out << pixel - line[x];
        line[x] = pixel;
        {after} }}
    last[0] = x; last[1] = y; }}"""
WRAPPING = {
    "wraps": RASTER.format(counter="int", end=15, before="", after="if (++x == 5) { x = 0; y++; }"),
    "wraps_within_a_row": RASTER.format(
        counter="ap_uint<3>", end=13, before="", after="if (x < 4) x++; else { x = 0; ++y; }"
    ),
    "wraps_late": RASTER.format(
        counter="unsigned", end="rows * cols", before="if (x == cols) { x = 0; y++; }", after="x++;"
    ).replace("FOR", "assert(rows > 0 && rows < 4 && cols > 1 && cols < 6); FOR"),
}
STATELESS["skips"] = """(int a[12]) { int x = 0, y = 0;
    FOR(k, 12) { a[k] += x + 8 * y; if (++x == 4) { x = y; y++; } } }"""
STATEFUL = {
    "counter": "(int a[2]) { static int calls = 3; a[0] += calls++; }",
    "delayed": "(int a[2]) { static int now = 1, old = 2; a[0] += old; old = now; now = a[1]; }",
    "table": "(int a[2]) { static int t[3] = {4, 5}; a[0] = t[a[1] & 1]++; }",
    "global": "(int a[2]) { total += a[0] & 7; a[1] = total; }",
    "objects": "(int a[2]) { static Stereo s; FOR(c, 2) a[c] = s.sides[c].step(a[c] & 63); }",
    "shifts": "(int a[2]) { static ap_shift_reg<int, 2> r; a[1] ^= r.shift(a[0]); a[0] += r.read(1); }",
}


def transfers(seed):
    """A producer and a consumer of an array of streams, which go through it in unlike ways."""
    generator = random.Random(seed)
    lane = generator.choice(["j", "j % 2", "(i + j) % 3", "2 - j", "i % 3", "1"])
    guard = generator.choice(["1", "i > 1", "i + j >= 2", "i % 2 == 0", "j <= i", "3 * i + j < 11"])
    second = generator.choice(["", f"s[{lane}] << i;", "if (i == 2) s[j] << 9;"])
    nest = "for (int i = 0; i < 6; i++) for (int j = 0; j < 3; j++)"
    again = second.replace("<< i;", ">> b[1][i][j];").replace("<< 9;", ">> b[1][i][j];")
    return f"""(int a[6][3], int b[2][6][3]) {{ Ints s[3];
        FOR(c, 3) s[c] << c;
        {nest} {{ if ({guard}) s[{lane}] << a[i][j]; {second} }}
        {nest} {{ {again} if ({guard}) s[{lane}] >> b[0][i][j]; }} }}"""


RANDOM = {f"random{seed}": transfers(seed) for seed in range(8)}


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    kernels = STATELESS | WRAPPING | STATEFUL | RANDOM
    text = HEAD + "int total = 5;\n" + "\n".join(f"void {name}{code}" for name, code in kernels.items())
    return Host(tmp_path_factory.mktemp("projects"), text, ".cpp", list(kernels))


@pytest.mark.parametrize("name", [*STATELESS, *WRAPPING, *RANDOM])
def test_it_gives_the_values_of_the_source(host, name):
    host.check(name, seeds=range(2))


@pytest.mark.parametrize("name", STATEFUL)
def test_state_starts_at_its_first_values_and_outlives_each_call(host, name):
    program = host.check(name, seeds=[0], calls=4)
    assert any(buffer.role is Role.STATE for buffer in program.buffers)


def test_a_dataflow_block_is_tasks_that_meet_in_channels(host):
    program = host.programs["tasks"]
    (region,) = program.body
    assert region.kind == "dataflow" and all(isinstance(task, Region) for task in region.body)
    assert [(t.kind, t.name) for t in region.body] == [("task", n) for n in ("deal", "sum", "twice", "loop")]
    assert {buffer.name: buffer.channel for buffer in program.buffers if buffer.channel} == {
        "s": Channel("fifo", 3),
        "count": Channel("fifo", 5),
        "t": Channel("pingpong"),
        "u": Channel("fifo", 4),
    }
    streams = program.buffer["s"]
    assert (streams.shape[:2], streams.partitioned, streams.size) == ((2, 2), (0, 1), 24)


def test_an_axi_stream_is_one_word_and_a_line_holds_only_what_is_used(host):
    program = host.programs["video"]
    fields = (("data", 8), ("keep", 1), ("strb", 1), ("user", 1), ("last", 1))
    assert [(port.type.width, port.interface.fields) for port in program.ports] == [(12, fields)] * 2
    assert program.local_bits == 4 * 8 and not any(b.role is Role.STATE for b in program.buffers)


@pytest.mark.parametrize("name", WRAPPING)
def test_a_loop_whose_counters_wrap_becomes_rows_and_columns(host, name):
    assert sum(isinstance(s, Loop) for s in statements(host.programs[name].body)) == 2


def test_the_depth_of_a_pointer_counts_its_structs(tmp_path):
    text = """#include <hls_vector.h>
    void f(hls::vector<int, 4> *a) {
    #pragma HLS interface m_axi port=a depth=8
        a[1] += a[0]; }"""
    (port,) = read(tmp_path, text, ".cpp").program.ports
    assert (port.shape, port.interface.depth) == ((8, 4), 32)


def test_a_do_loop_counts(host):
    assert [type(s) for s in statements(host.programs["counts"].body) if isinstance(s, Loop | While)] == [
        Loop
    ]


def test_arrays_and_streams_are_sized_for_the_greatest_sizes(tmp_path):
    text = """#include <hls_stream.h>
    void f(int rows, int cols, const int *in, hls::stream<int> out[2]) {
        int twice[rows][cols];
        for (int k = 0; k < rows * cols; k++) twice[0][k] = 2 * in[k];
        for (int y = 0; y < rows; y++) for (int x = 0; x < cols; x++)
            for (int c = 0; c < 2; c++) out[c] << twice[y][x] + c;
    }"""
    program = read(tmp_path, text, ".cpp", ranges={"rows": (1, 5), "cols": (2, 7)}).program
    assert {b.name: b.shape for b in program.buffers if b.shape} == {
        "in": (5, 7),
        "twice": (5, 7),
        "out": (2, 5, 7),
    }
