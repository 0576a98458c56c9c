"""Plain C and C++ give the values that the host compiler's build does."""

import sys

import pytest

from tests.frontends.c.host import Host, check

C_HEADERS = "stdint.h stdbool.h stdlib.h string.h math.h limits.h float.h sys/types.h assert.h stdio.h"
CPP_HEADERS = f"{C_HEADERS} algorithm limits type_traits cmath"
NUMBERS = ", ".join(f"{n * 37 % 251 - 125}" for n in range(70))
FRACTIONS = ", ".join(f"{(n * 37 % 251 - 125) / 7:.9}{'f' * (n % 2)}" for n in range(70))
ARMS = ["o[i] = a[i + 1 - (i > 22)];", "v = a[i];", "{ int t = a[k] & 3; while (t--) n[t & 1]++; }"]
CHAIN = " ".join(f"if (k == {n} && a[{n}] != 5) {ARMS[n % 3]} else" for n in range(14))

C = {
    "integer promotion": """void f(uint8_t a[8], int8_t b[8], uint16_t c[8], int o[8][6]) {
        for (int i = 0; i < 8; i++) { o[i][0] = a[i] + b[i]; o[i][1] = ~a[i]; o[i][2] = -c[i] >> 3;
            o[i][3] = a[i] << 12; a[i] += 200; b[i] >>= 1; c[i] *= c[i]; o[i][4] = a[i]++ + --b[i];
            o[i][5] = (a[i] < b[i]) + !c[i]; } }""",
    "unsigned wrap": """void f(unsigned a[8], int b[8], uint64_t o[8][5]) {
        for (unsigned i = 0; i < 8; i++) { o[i][0] = a[i] - 5; o[i][1] = b[i] < a[i]; o[i][2] = i - 3;
            o[i][3] = (i - 3) / 2 + (i - 3 < 2); o[i][4] = (uint8_t)(i * 77) + (int)(i - 3) / 2; } }""",
    "truncating division": """void f(int a[8], int o[8][6]) { for (int i = 0; i < 8; i++) {
        o[i][0] = a[i] / 7; o[i][1] = a[i] % 7; o[i][2] = (i - 4) / 3; o[i][3] = (i - 4) % 3;
        o[i][4] = (i - 4) >> 1; o[i][5] = a[i] / (i - 9); } }""",
    "double literals in float code": """void f(float a[8], float o[8], int n[8], bool b[8]) {
        for (int i = 0; i < 8; i++) { o[i] = a[i] * 0.1 + 0.3f; a[i] += 1e-8; n[i] = i; n[i] *= 1.7;
            b[i] = a[i] * 0.25f; a[i]++; } }""",
    "math": """void f(float a[8], double d[8], double o[8][9]) { for (int i = 0; i < 8; i++) {
        o[i][0] = sqrtf(fabsf(a[i])); o[i][1] = floor(a[i]) + roundf(a[i]); o[i][2] = fmax(d[i], 0.5);
        o[i][3] = exp(d[i]); o[i][4] = fmod(d[i], 0.3); o[i][5] = ldexp(d[i], 300 * i - 1070);
        o[i][6] = lround(d[i] * 9) + abs(i - 4) + __builtin_popcount(i);
        o[i][7] = !!isnan(sqrt(d[i])) + 2 * !!signbit(a[i]);
        o[i][8] = a[i] > 0 ? FLT_MAX : -INFINITY; } }""",
    "enums, typedefs and macros": """typedef enum { LOW = -2, MID, HIGH = 7 } level; typedef short quad[4];
        #define MAX(a, b) ({ __typeof__(a) x = (a), y = (b); x > y ? x : y; })
        void f(quad a[2], level *l) { for (int i = 0; i < 4; i++) a[0][i] = MAX(a[1][i], HIGH) + MID + 'a';
            *l = a[0][0] > 110 ? HIGH : LOW; a[1][0] = sizeof(quad) + CHAR_BIT; }""",
    "initialisers": """struct P { int x; short y[2]; };
        static const int table[2][3] = {1, 2, 3, 4}; const struct P points[] = {{1, {2, 3}}, 4, 5, [3].x = 9};
        static int plain[4] = {[2] = 5, 6}; static const char text[] = "a\\n\\x7f";
        void f(int a[4], int o[4][6]) { int zeros[4] = {0}, mixed[4] = {a[1], 2}, kept[2] = {7, 8};
            int big[20] = {1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18}; struct P p = {.y = {a[0]}};
            zeros[1] = a[2]; big[a[0] & 15] = 0; p = a[3] > 0 ? p : (struct P){3, {4, 5}};
            for (int i = 0; i < 4; i++) { o[i][0] = table[i / 2][i % 3] + text[i];
            o[i][1] = zeros[i] + mixed[i];
                o[i][2] = points[i].x + points[i].y[i & 1]; o[i][3] = plain[i] + kept[i & 1];
                o[i][4] = big[5 * i + 4]; o[i][5] = p.x + p.y[i & 1]; } }""",
    "structs": """typedef struct { float re, im; } cx; struct box { cx corner[2]; int tag; };
        static cx times(cx a, cx b) { cx r = {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
        a.re = 0; return r; }
        cx f(const cx in[4], struct box *b, struct box c, cx *out) { cx sum = {1, 0}; c.corner[0].re += 1;
            for (int i = 0; i < 4; i++) { out[i] = times(in[i], c.corner[i & 1]); sum = times(sum, out[i]); }
            b->corner[1] = sum; b->tag += c.tag; return sum; }""",
    "unions and punning": """void f(float a[4], uint32_t o[4][3]) { for (int i = 0; i < 4; i++) {
        union { float f; uint32_t u; } both; both.f = a[i]; o[i][0] = both.u;
        o[i][1] = *(uint32_t *)&a[i] >> 23;
        memcpy(&o[i][2], &a[i], sizeof(float)); } }""",
    "memcpy and memset": """void f(int a[4][6], int b[24], short c[8], char d[5], int v) { int t[4][6];
        memcpy(t, a, sizeof t); memset(a[1], 0, 2 * sizeof a[0]); memcpy(b + 2, &t[1][3], 9 * sizeof(int));
        memset(c + 1, 0xab, 6); memset(d, v, 4); memcpy(a[3], t[0], 3 * sizeof(int)); }""",
    "memmove within an array": """void f(int a[8], short b[3][4], int o[8]) { int r[4] = {0};
        for (int i = 0; i < 8; i++) { memmove(r + 1, r, 3 * sizeof(int)); r[0] = a[i]; o[i] = r[0] ^ r[3]; }
        memmove(a, a + 2, 5 * sizeof(int)); memmove(b[1], b[0], 2 * sizeof b[0]); }""",
    "memcpy that packs": """void f(int8_t a[2][8], uint32_t w[4], double d[2], short s[8], uint64_t *one) {
        memcpy(w + 1, a, 12); memcpy(s, d, 16); memcpy(one, a[1], 8); memcpy(a[0] + 1, w, 4); }""",
    "more of the headers": """void f(uint a[4], uint_fast16_t b[4], float c[4]) {
        for (int_fast8_t i = 0; i < 4; i++) {
        b[i] += a[i] + UINT8_C(3) + llround(c[i]); c[i] = scalbnf(c[i], i) * M_2_SQRTPI + M_2_PI; } }""",
    "pointers": """static void add(int *to, const int *from, int n) { while (n--) *to++ += *from++; }
        static int *middle(int *row) { return row + 2; }
        void f(int a[4][6], int flat[24], int *one) {
        int (*rows)[6] = (int (*)[6])flat, *end = flat + 24, s = 0;
            add(a[1], rows[2], 6); add(&a[2][0], flat, 12); middle(a[0])[-1] = *middle(flat);
            for (int *p = flat; p != end; p += 2) s += p[1] * (p - flat); if (one) *one = s;
            add(one, &s, 1); }""",
    "switch": """int f(int a[16], int o[16]) { for (int i = 0; i < 16; i++) { switch (a[i] & 7) {
        case 0: o[i] = 1; case 1: o[i] += 2; break; default: o[i] = 9;
        case 3: case 4: if (a[i] < 0) break; o[i]--; break;
        case 5: continue; case 6: if (i > 12) return i; } switch (i % 3) { case 1: o[i] *= 2; }
        o[i] ^= 1; } return -1; }""",
    "break, continue and return": """static int find(const int a[12], int v) {
            for (int i = 0; i < 12; i++) { if (a[i] < 0) continue; if (a[i] % 5 == v) return i; } return -1; }
        int f(int a[12], int o[5]) { int j; for (int v = 0; v < 5; v++) o[v] = find(a, v);
            for (j = 0; j < 12; j++) { a[j]++; if (a[j] % 4 == 0) break; a[j] += j; }
            if (j > 5) return j; for (int i = 0; i < 3; i++) for (int k = 0; k < 4; k++) {
                if (a[4 * i + k] % 3 == 0) break; if (a[k] % 7 == 0) return 100 + k; o[i]++; }
                return -j; }""",
    "while and do": """void f(unsigned a[6], int o[6][3]) { for (int i = 0; i < 6; i++) {
        unsigned v = a[i]; int n = 0;
        while (v) { v &= v - 1; n++; } o[i][0] = n; v = a[i]; do { v /= 10; n++; if (v & 1) continue;
        n++; } while (v > 3);
        o[i][1] = n; do o[i][2] = 1; while (0); for (;;) { if (++n % 4 == 0) break; o[i][2] *= n; } } }""",
    "indices that depend on data": """void f(uint8_t a[16], int lut[256], int hist[8], int o[16]) {
        for (int i = 0; i < 8; i++) hist[i] = 0;
        for (int i = 0; i < 16; i++) { hist[a[i] >> 5]++; o[i] = lut[a[i]]; }
        int n = 0; for (int i = 0; i < 16; i++) if (a[i] & 1) o[n++] = i; }""",
    "counters that wrap": """void f(uint8_t a[8], int o[8]) { uint8_t k = 250; short s = 32000; int m = 1;
        for (int i = 0; i < 8; i++) { o[i] = k + m; k += 3; s += 200; a[i] = s < 0; m = 1 - m; } }""",
    "a variable of an earlier case": """void f(int a[8]) { for (int i = 0; i < 8; i++) switch (a[i] & 1) {
        case 0: ; int q; q = a[7 - i] >> 20; a[i] = q * q; break;
        case 1: q = a[i] >> 21; a[i] = q * q + q; } }""",
    "short circuits": """void f(int a[8], int o[8]) { int n = 0; for (int i = 0; i < 8; i++) {
        if (i > 0 && a[i - 1] > 0 || (n++, i == 7) || a[i + 1] < 0) o[i] = n; a[i] > 9 && (o[i] += 3);
        o[i] += (a[i] > 0 && n > 2) == (i < 4 || i > 6); } }""",
    "variables that a branch or a loop leaves": """void f(int a[8], int o[6]) {
        int i, k = 3, last = -1, t = 0, u = 1;
        for (i = 0; i < 7; i += 3) { if (a[i] > 0) last = i; int w = t; t = u; u = w + u; }
        if (a[0] > 0) k = 4; o[0] = i; o[1] = k; o[2] = last; o[3] = t; for (i = 9; i < 2; i++) k = 0;
        o[4] = i + k; for (i = 0; i < 8; i++) if (a[i] < 0) i++; o[5] = i; }""",
    "a product of counters that overflows": """void f(int a[8], int o[8]) { unsigned back = -1;
        for (int i = 0; i < 8; i++) o[i] = (i * 1103515245 + 12345) >> 16;
        for (unsigned i = 1; i < 8; i++) o[i] += a[i + back]; }""",
    "an assert with a message": """void f(int n, int a[4]) { assert(n <= 4 && "too long");
        for (int i = 0; i < n; i++) a[i]++; }""",
    "long tables": f"""static const signed char flat[300] = {{{NUMBERS}, 300, 'a' - 1, (short)-2.5}};
        static const float rows[3][72] = {{{{{FRACTIONS}}}, {{}}, {{{NUMBERS}, -0.0}}}};
        static const int ragged[2][2][70] = {{{{{{1}}, {{{FRACTIONS}}}}}, {{2, 3}}}};
        static const unsigned long mixed[3][70] = {{{{{NUMBERS}}}, 0xffffffffffffffff, 5}};
        static const bool truths[257] = {{{FRACTIONS}, 0, 0.5, 256}};
        void f(double o[74][8]) {{ int copy[70] = {{{NUMBERS}}}; copy[3]++; for (int i = 0; i < 74; i++) {{
            o[i][0] = flat[i]; o[i][1] = rows[0][i % 72]; o[i][2] = rows[2][i % 72]; o[i][3] = truths[i];
            o[i][4] = ragged[0][1][i % 70]; o[i][5] = ragged[1][0][i % 2] + ragged[0][0][i % 2];
            o[i][6] = mixed[i / 70][i % 70]; o[i][7] = copy[i % 70]; }} }}""",
    "a long chain of branches": f"""void f(int a[24], int o[24], int n[2]) {{ for (int i = 0; i < 24; i++) {{
        int v = 0, k = (a[0] + i) & 15; {CHAIN} {{ v = 7; o[i]--; }} o[i] += v; }} }}""",
    "static scratch": """static int shared[8], row;
        static void fill(const int a[8]) { for (row = 0; row < 8; row++) shared[row] = a[row] * 2; }
        void f(int a[8], int o[8]) { static int border[10], window[3]; fill(a);
            for (int i = 0; i < 8; i++) border[i + 1] = shared[i];
            for (int i = 0; i < 10; i++) { window[0] = window[1]; window[1] = window[2];
            window[2] = border[i];
                if (i >= 2) o[i - 2] = window[0] + window[1] + window[2]; } }""",
}

CPP = {
    "asserts and prints that change nothing": """struct Row { int n; int size() { return n; } };
        static int limit = 4; static bool fits(int *p, int i) { int k = i; k++; return p && k <= limit; }
        static int say(int *count) { if (++*count & 1) return 0; return printf(""); }
        void f(int a[4], int o[4]) { Row row{4}; for (int i = 0; i < 4; i++) { o[i] = 0; say(a + i);
            assert(i < row.size() && fits(a, i));
            a[i] & 1 && printf(""); a[i]++ & 2 || printf(""); a[i] & 4 ? printf("") : o[i]++; } }""",
    "templates and constexpr": """constexpr int bits(int n) { return n < 2 ? 0 : 1 + bits(n / 2); }
        template <int N> struct Size { static constexpr int twice = 2 * N; enum { half = N / 2 }; };
        template <class T, int N> T total(const T (&a)[N], T start = 1) {
        for (const T &x : a) start += x; return start; }
        template <int N> int power(int x) { if constexpr (N == 0) return 1; else return x * power<N - 1>(x); }
        namespace dsp { constexpr float gains[] = {0.5f, 2}; enum class Mode : char { up, down };
        void f(int (&a)[bits(64)], float b[Size<2>::twice], Mode mode, int &out, const float &scale) {
            out = total(a) + power<3>(a[0] & 15) + Size<9>::half; float c[2] = {b[0], b[1]};
            b[2] = total(c, scale) * gains[mode == Mode::up];
            for (auto &x : a) x = static_cast<short>(x); } }""",
    "references": """static void order(int &a, int &b) { if (b < a) std::swap(a, b); }
        static int &at(int a[8], int i) { return a[7 - i]; }
        void f(int a[8], int *least) { int &first = a[0]; *least = std::numeric_limits<int>::max();
            for (int i = 0; i < 7; i++) { order(a[i], a[i + 1]);
            *least = std::min(*least, std::clamp(a[i], -9, 9)); }
            at(a, 2) = first++; if (int d = a[3] & 3; d > 1) a[4] = d; if (int e = a[5] & 1) a[6] = e;
            else a[6]++; }""",
    "a returned reference to a constant": """struct Box { int v[2];
            const int &get(int i) const { return v[i]; } };
        static const int &larger(const int &a, const int &b) { return a > b ? a : b; }
        void f(int a[5]) { Box b = {{a[0], a[1]}}; const int &r = b.get(0); b.v[0] = 7; a[2] = r;
            a[3] = (&b.get(0))[1]; a[4] = larger(a[0], a[1]); }""",
    "type traits": """template <class T> typename std::enable_if<std::is_same<T, int>::value, T>::type
        half(T x) { return x / 2; }
        void f(int a[4], short o[6]) { std::conditional_t<std::is_signed_v<int>, short, long> x = half(a[0]);
            std::fill_n(o, 5, x); std::copy_n(a + 1, 2, o); }""",
    "classes": """template <int N> class Window { int taps[N]; int count;
            public: explicit Window(int v) : taps{}, count(v) {} int &operator[](int i) { return taps[i]; }
            void push(int v) { for (int i = N - 1; i > 0; i--) taps[i] = taps[i - 1]; taps[0] = v;
            this->count++; }
            int sum() const { int s = count; for (int t : taps) s += t; return s; } };
        struct V { int x = 1, y = 2; V operator+(const V &o) const { return {x + o.x, y + o.y}; } };
        void f(int a[8], int o[8]) { Window<3> w(5); V v, z{7}; for (int i = 0; i < 8; i++) {
            w.push(a[i] & 255); w[1] ^= 1; v = v + z + V(); o[i] = w.sum() + v.x * v.y; } }""",
    "members start in the order of their declarations": """
        struct Late { int a; int twice = a * 2; Late(int v) : a(v) {} };
        struct Swapped { int a, b; Swapped(int v) : b(a + 1), a(v) {} };
        struct Plain { int a = 3, b = a + 1, rest[2]; };
        void f(int a[6]) { a[0] = Late(a[0]).twice; a[1] = Swapped(a[1]).b; Plain p, q{a[2]}, r = {{}};
            a[2] = p.b; a[3] = q.b + q.rest[1]; a[4] = r.b; }""",
    "what braces leave out is constructed or zero": """struct P { int x, y; };
        struct V { int x; V() : x(9) {} V(int v) : x(v) {} };
        struct S { P p; int t[2]; S() : p(), t() {} };
        struct D { int x; D() = default; D(int v) : x(v) {} };
        void f(int a[4]) { V t[3] = {V(a[0])}, u[2] = {}; a[0] = t[0].x + t[2].x + u[1].x;
            for (int i = 1; i < 4; i++) { S s; D d{}; int old = a[i]; a[i] = s.p.x + s.t[1] + d.x;
                s.p.x = s.t[1] = d.x = old; } }""",
    "statics that are copied or constructed": """struct P { int x, y; };
        const P defaults = {3, 4}, other = defaults;
        struct T { int x; template <class N> T(N v) : x(v) {} };
        template <int N> struct Q { int x; }; template <> struct Q<1> { int x; Q() : x(4) {} };
        void f(int a[4]) { static P now = defaults; static T t(5); static Q<1> q;
            a[0] += now.x; a[1] += other.y; a[2] += t.x; a[3] += q.x; }""",
    "a copy runs the operators of the members": """struct Low { int v; Low() {}
            Low(const Low &r) : v(r.v & 63) {} Low &operator=(const Low &r) { v = r.v & 15; return *this; } };
        struct Two { Low l[2]; int whole; }; struct P { int x, y; };
        struct R { int x; void operator=(const R &r) { x = r.x; } };
        R next(int &i) { i++; return {5}; }
        void f(int a[8]) { Two p, q; p.l[0].v = a[0]; p.l[1].v = p.whole = a[1]; q = p; Two r = p;
            a[0] = q.l[0].v + q.whole; a[1] = r.l[1].v; for (Low x : p.l) a[2] += x.v;
            Low listed[1] = {p.l[0]}; a[3] = listed[0].v;
            P s = {a[4]}, t[2] = {s, (s.x++, s)}; a[4] = t[0].x;
            R u[2] = {}; int i = 0; u[i] = next(i); a[5] = u[1].x; }""",
    "a chosen object is read before it is written": """void add(int &x, const int &v) { x += v; }
        void both(int &x, const int &v) { x = 1; x += v; }
        void f(int a[4], int b[2]) { for (int i = 0; i < 3; i++) add(a[i], std::max(a[i], a[i + 1]));
            both(a[0], b[0] > 0 ? b[0] : b[1]); both(a[1], a[1] > 0 ? a[1] : 0); }""",
    "casts to references": """void step(int &x) { x++; }
        void f(int a[4], float x) { const int &c = a[1]; step(static_cast<int &>(a[0]));
            step(const_cast<int &>(c)); a[2] = (int &)x + (int)x; int t[2] = {a[0], a[1]};
            const int &copy = (int)a[0]; a[0]++; a[3] = copy; for (const char &low : t) a[3] += low; }""",
    "a constant call keeps its effects": """struct C { int n; constexpr bool bump() { n++; return true; }
            static int same(int v) { return v; } };
        constexpr int one(int &x) { x++; return 1; } constexpr __int128 big = (__int128)1 << 100;
        #define PICK if (i = a[3]; i > 0) a[3] = 1
        void f(int a[5]) { C c[2] = {{a[0]}}; int i = 0; a[0] = c[0].bump(); a[1] = c[0].n + one(a[2]);
            a[0] += c[i++].same(2); a[0] += i; PICK; a[4] = big * a[4] >> 101; }""",
    "overloaded math": """void f(float a[4], double o[4][3]) { for (int i = 0; i < 4; i++) {
        o[i][0] = std::sqrt(std::abs(a[i]));
            o[i][1] = std::sqrt(i) + std::pow(2, i);
            o[i][2] = sqrt(a[i] * a[i] + 1) + std::fmin(a[i], 0.1); } }""",
}


CPP |= {name: C[name] for name in ("pointers", "switch", "short circuits", "integer promotion")}


def built(folders, headers, cases, suffix):
    head = "".join(f"#include <{name}>\n" for name in headers.split())
    return Host.of_cases(folders.mktemp("values"), head, cases, suffix)


@pytest.fixture(scope="module")
def in_c(tmp_path_factory):
    return built(tmp_path_factory, C_HEADERS, C, ".c")


@pytest.fixture(scope="module")
def in_cpp(tmp_path_factory):
    return built(tmp_path_factory, CPP_HEADERS, CPP, ".cpp")


@pytest.mark.parametrize("name", C)
def test_c_gives_the_hosts_values(in_c, name):
    in_c.check(name)


@pytest.mark.parametrize("name", CPP)
def test_cpp_gives_the_hosts_values(in_cpp, name):
    in_cpp.check(name)


@pytest.mark.skipif(sys.platform == "darwin", reason="libc++ makes the overloads global")
@pytest.mark.parametrize("head", ["<cmath>", "<cmath>\nusing namespace std;", "<math.h>"])
def test_the_header_decides_whether_math_on_a_float_is_in_double(tmp_path, head):
    kernel = """void f(float a[4], double o[4][3]) { for (int i = 0; i < 4; i++) {
        o[i][0] = sqrt(fabs(a[i])) / 3; o[i][1] = abs(a[i] * 9); o[i][2] = fmod(a[i], 0.3f) / 3; } }"""
    check(tmp_path, f"#include <cstdlib>\n#include {head}\n{kernel}", ".cpp")
