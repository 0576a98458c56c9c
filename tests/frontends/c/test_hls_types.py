"""The ap types and streams give the values of AMD's open headers."""

import re

import pytest

from hlsfuse.compiler import compile_kernel
from hlsfuse.ir.steps import Kernel
from tests.frontends.c.host import Host
from tests.frontends.c.test_loops import is_affine

SOURCE = """
#include <ap_fixed.h>
#include <ap_int.h>
#include <hls_math.h>
#include <hls_stream.h>
#include <assert.h>
#include <string.h>
#define EACH for (int i = 0; i < 8; i++)

void integers(ap_int<12> a[8], ap_uint<7> b[8], int c[8], long long o[8][16]) { EACH {
    o[i][0] = a[i] + b[i]; o[i][1] = b[i] - b[7 - i]; o[i][2] = a[i] * b[i] * c[i];
    o[i][3] = a[i] / (b[i] | 1);
    o[i][4] = c[i] % (a[i] | 1); o[i][5] = (a[i] & b[i]) ^ ~b[i]; o[i][6] = -b[i]; o[i][7] = a[i] << 3;
    o[i][8] = b[i] >> (i - 3); o[i][9] = (a[i] < b[i]) + 2 * (a[i] == 3u) + 4 * !b[i]; o[i][10] = a[i] * 0.3;
    o[i][11] = 1 << ap_uint<4>(b[i]); o[i][12] = c[i] > 0 ? a[i] : ap_int<12>(b[i]); o[i][13] = b[i]++;
    a[i] += c[i]; b[i] *= a[i]; b[i] <<= 1; --a[i]; c[i] >>= 8; c[i] += a[i];
    ap_uint<1> low = c[i]; bool any = b[i]; o[i][14] = low + 2 * any; o[i][15] = ap_int<5>(c[i] / 7.0f);
} }

void wide(unsigned long long a[8], unsigned long long o[8][2]) { EACH {
    ap_uint<128> p = ap_uint<64>(a[i]) * a[7 - i] + ap_uint<72>("0x123456789abcdef012", 16);
    o[i][0] = p >> 64; o[i][1] = p.to_uint64();
} }

void bits(ap_uint<32> a[8], ap_int<10> b[8], ap_uint<8> bytes[8][4], unsigned o[8][6]) { EACH {
    for (int k = 0; k < 4; k++) { bytes[i][k] = a[i].range(8 * k + 7, 8 * k);
    a[i](8 * k + 3, 8 * k) = b[i] + k; }
    o[i][0] = b[i][9] + 2 * a[i][i] + 4 * b[i].test(2); b[i][i] = a[i][3];
    b[i].range(9, 8) = a[i].range(1, 0);
    o[i][1] = (ap_uint<4>(a[i]), b[i]); o[i][2] = (a[i].range(2, 0), b[i].range(4, 1)); b[i].set(0);
    b[i].invert(1);
    o[i][3] = a[i].xor_reduce() + 2 * b[i].and_reduce() + 4 * b[i].or_reduce() + b[i].length();
    o[i][4] = a[i].range(7, 4) - 9; b[i].reverse(); o[i][5] = a[i].countLeadingZeros() + sizeof(b[i]);
} }

void parts(ap_uint<16> a[8], ap_uint<4> h[8], ap_int<5> l[8], long long o[8][10]) { EACH {
    o[i][0] = (a[i][0] ^ a[i][2]) << 15 | a[i][1] << 3; o[i][1] = (a[i][3] + a[i][4]) << 4;
    o[i][2] = a[i][5] * l[i] - a[i][6]; o[i][3] = ~a[i](3, 0); o[i][4] = -a[i](7, 0) > 0;
    o[i][5] = a[i][7] << h[i]; o[i][6] = (a[i][0], a[i][9]); o[i][7] = ~a[i][1] + !a[i][2];
    (h[i], l[i]) = a[i]; (a[i][15], a[i](3, 1)) = h[i];
    auto middle = a[i].range(11, 4); a[i] ^= 0x3c0; o[i][8] = middle; middle = i;
    a[i].lrotate(3); h[i].rrotate(i % 4); o[i][9] = l[i].sign();
} }

void mixed_signs(ap_int<7> a[8], ap_uint<32> b[8], ap_uint<31> c[8], long long o[8][9]) { EACH {
    o[i][0] = b[i] > a[i]; o[i][1] = a[i] <= 3u; o[i][2] = c[i] > a[i]; o[i][3] = b[i] < -5L;
    o[i][4] = ap_uint<32>(a[i]) == a[i]; o[i][5] = b[i] == (float)b[i];
    ap_fixed<16, 6> x = a[i] / ap_fixed<8, 6>(3); o[i][6] = (x < 2u) + 2 * (x < c[i]) + 4 * (x >= b[i]);
    o[i][7] = x(7, 0) << 10; o[i][8] = (x(7, 0) - 300) / 2 + (x(7, 0) > -1) + (x(3, 0), x[9]);
} }

enum { THREE = 3 }; enum Offset { BACK = -9 }; enum Mask : unsigned { LOW = 3 }; enum Byte : char { TWO = 2 };
template <class T> void flip(T &&bit) { bit = !bit; }
template <class T> void set(T bits) { bits = 5; }
int bump(ap_int<8> &x) { x++; return 1; }
void operands(ap_int<8> a[8], ap_ufixed<8, 4> b[8], long long o[8][8]) { EACH {
    o[i][0] = (a[i] < THREE) + 2 * (a[i] < LOW) + 4 * (b[i] - 5 < THREE); o[i][1] = a[i] / THREE;
    o[i][2] = ap_uint<4>(a[i]) + BACK < 0; o[i][3] = (a[i] * TWO).length(); o[i][4] = a[i] + bump(a[i]);
    const auto &low = a[i].range(3, 0); flip(a[i][2]); set(a[i].range(7, 4)); o[i][5] = low;
    o[i][6] = (ap_int<8> &)b[i]; memset(&b[i], a[i], 1); ap_int<9> zero{}; o[i][7] = zero;
} }

const ap_fixed<33, 3, AP_RND, AP_SAT> LONG[4][10] = {{0.1, -0.7, 3, 100, -1e9}, {}, {1, 2.5f}};
const ap_uint<40> WORDS[40] = {-1, 0x1ffffffffff, 2.5, -2.5};
void long_tables(double o[40][2]) { for (int i = 0; i < 40; i++) { o[i][0] = LONG[i / 10][i % 10];
    o[i][1] = WORDS[i]; } }

const ap_uint<8> BYTES[2][2] = {{1, 200}, {3, 300}};
ap_fixed<12, 4> weights[] = {0.5, -2, ap_fixed<12, 4>(1) / 3, 0};
void tables(ap_fixed<12, 4> a[8]) { const ap_int<4> signs[2] = {-1, 1};
    EACH a[i] = a[i] * weights[i % 4] + BYTES[i / 4][i % 2] * signs[i % 2]; }

void library(ap_fixed<12, 4> a[8], float f[8], double o[8][4]) { EACH {
    o[i][0] = hls::sqrt(hls::abs(f[i])); o[i][1] = hls::recipf(f[i] * f[i] + 1) + hls::floor(f[i]);
    o[i][2] = hls::exp(a[i]) + hls::cos(a[i]); o[i][3] = hls::sqrt(hls::abs(a[i] * a[i]));
} }

template <ap_q_mode Q, ap_o_mode O> double narrowed(ap_fixed<14, 6> x) { return ap_fixed<6, 3, Q, O>(x); }

void fixed(ap_fixed<14, 6> a[8], ap_ufixed<9, 2, AP_RND, AP_SAT> b[8], float f[8], double o[8][16]) { EACH {
    o[i][0] = a[i] + b[i]; o[i][1] = a[i] * b[i] - 3; o[i][2] = a[i] / (b[i] + ap_uint<1>(1));
    o[i][3] = -b[i];
    o[i][4] = a[i] >> 2; o[i][5] = a[i] << (i - 2); o[i][6] = a[i].to_int() + (int)(a[i] * 2) + (a[i] > 0.3);
    o[i][7] = ap_int<4>(a[i]) + (a[i] < b[i]) + (bool)a[i]; o[i][8] = narrowed<AP_RND_CONV, AP_SAT_SYM>(a[i]);
    o[i][9] = narrowed<AP_TRN_ZERO, AP_SAT_ZERO>(a[i]); o[i][10] = narrowed<AP_RND_INF, AP_WRAP>(a[i]);
    o[i][11] = narrowed<AP_RND_MIN_INF, AP_WRAP_SM>(a[i]); o[i][12] = narrowed<AP_RND_ZERO, AP_SAT>(a[i]);
    o[i][13] = a[i].range(5, 2) + a[i][13]; o[i][14] = a[i].to_float(); b[i] += a[i]; o[i][15] = b[i];
    b[i] = f[i]; a[i].range(3, 0) = i; a[i] *= ap_fixed<8, 1>(0.7); a[i]++;
} }

void counters(ap_uint<5> n, ap_uint<8> a[4][16], ap_uint<8> flat[64]) {
    for (ap_uint<3> y = 0; y < 4; y++)
        for (ap_int<6> x = n - 1; x >= 0; --x) flat[y * 16 + x] = a[y][x] + y;
}

struct Pixel { short value; bool last; };
static void doubled(hls::stream<short> &in, hls::stream<Pixel> &out) {
    for (int y = 0; y < 4; y++) for (int x = 0; x < 6; x++) { short v; in >> v;
    out << Pixel{short(2 * v), x == 5}; }
}
void streams(hls::stream<short> &in, hls::stream<ap_uint<8>> &out) {
    static hls::stream<Pixel> middle("middle");
    doubled(in, middle);
    for (int y = 0; y < 4; y++) for (int x = 0; x < 6; x++) {
        assert(!middle.empty());
        Pixel p = middle.read();
        if (y > 0 && x > 1) out.write(p.value + p.last);
    }
}
"""
TOPS = re.findall(r"^void (\w+)", SOURCE, re.M)


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    return Host(tmp_path_factory.mktemp("hls"), SOURCE, ".cpp", TOPS)


@pytest.mark.parametrize("top", TOPS)
def test_values_are_those_of_the_open_headers(host, top):
    assert is_affine(host.check(top, seeds=range(6)))


def test_tables_of_ap_types_are_constants(host):
    tables = [buffer.name for buffer in host.programs["tables"].buffers if buffer.contents]
    assert sorted(tables) == ["BYTES", "signs", "weights"]


def test_a_local_stream_fuses_away(host):
    program = host.programs["streams"]
    assert [(port.is_stream, port.size) for port in program.ports] == [(True, 24), (True, 12)]
    assert program.local_bits == 24 * 17
    assert compile_kernel(Kernel(program), "max").program.local_bits == 0
