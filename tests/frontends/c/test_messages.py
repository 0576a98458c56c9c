"""What cannot be read gets a message with the line, the cause and what to write instead."""

import pytest

from hlsfuse.errors import InputError
from tests.frontends.c.host import read

LOOP = "for (int i = 0; i < 4; i++)"
STREAM = "#include <hls_stream.h>\nvoid f(int a[4], hls::stream<int> &s) {\n"

# The source, the line, and words of the cause and of the fix.
C = [
    ("int f(int n) {\nreturn n ? n * f(n - 1) : 1; }", 2, "recursion", "loop"),
    ("#include <stdlib.h>\nvoid f(int a[4]) {\nint *p = malloc(16); }", 3, "malloc", "declare an array"),
    ("void f(int a[4],\nint (*g)(int)) { a[0] = g(1); }", 2, "function pointer", "by its name"),
    (
        "int g(int);\nvoid f(int a[4]) {\nint (*h)(int) = g; a[0] = h(1); }",
        3,
        "function pointer",
        "by its name",
    ),
    ("void f(int n, int *a) {\nfor (int i = 0; i < n; i++) a[i] = 0; }", 2, "extent of a", "shape"),
    (f"void f(int b[4], int *a) {{\n{LOOP} a[b[i]] = 0; }}", 2, "depends on data", "a[1024]"),
    ("void f(\nint **a) { a[0][0] = 1; }", 2, "pointer to pointers", "[ROWS][COLUMNS]"),
    ("void f(int a[4], int b[4]) { int *p = a[0] ? a : b;\n*p = 1; }", 1, "which array", "one array"),
    ("void f(int a[4]) {\n((char *)a)[1] = 1; }", 2, "another element type", "shifts"),
    ("void f(int a[4]) { int x, *p = &x;\np[1] = 1; }", 2, "one value", "array"),
    ("void f(int a[4]) {\ngoto end; end: a[0] = 1; }", 2, "goto", "break"),
    ("void f(int a[4]) {\nfor (;;) a[0]++; }", 2, "never ends", "bound"),
    ("int g(int);\nvoid f(int a[4]) {\na[0] = g(1); }", 3, "g is called, but has no body", "`kernel`"),
    ("#include <stdlib.h>\nvoid f(int a[4]) {\na[0] = rand(); }", 3, "rand cannot be built", "outside"),
    ("void f(int a[4]) {\nstatic int *last; a[0] = *last; }", 2, "keeps its value", "index"),
    (
        "\nint gain = 2;\nvoid f(int a[4]) { a[0] *= gain; }\nint main() { gain = 3; }",
        2,
        "shared with main",
        "const",
    ),
    ("struct S { int a : 3; };\nvoid f(struct S *s) { s->a = 1; }", 2, "struct S", "bit-fields"),
    ("void f(\nlong double *a) { *a = 1; }", 2, "long double", "floats"),
    ("void f(int a[4]) {\na[0] = 1 }", 2, "expected ';'", "correct it"),
    ('\n#include "sizes.h"\nvoid f(int a[4]) {}', 2, "'sizes.h' file not found", "-I"),
    ("void f(int a[4]) {}\nvoid g(int a[4]) {}", 0, "which function", "f, g"),
    ("void f(volatile int *p, int a[4]) { a[0] = *p;\na[1] = *p; }", 2, "volatile", "hls::stream"),
    (
        "#include <string.h>\nvoid f(int a[8], int b[1]) { memmove(a + 2, a + (b[0] & 3), 8); }",
        2,
        "which way",
        "loop",
    ),
    ("#include <string.h>\nvoid f(int a[2], char b[8]) { memcpy(a, b, 6); }", 2, "part of an", "shifts"),
    ("#include <assert.h>\nvoid f(int a[4]) { assert(a[0]++); }", 2, "may change", "move that out"),
    (
        "#include <assert.h>\nint up(int *p) { return ++*p; }\n"
        "void f(int *a) { int k = 1; assert(up(&k)); *a = k; }",
        3,
        "may change",
        "move that out",
    ),
    ('#include <stdio.h>\nvoid f(int a[4]) { a[0] = puts("x"); }', 2, "no value", "do not use"),
    (
        '#include <stdio.h>\nint g() { return puts(""); }\nvoid f(int *a) { *a = g(); }',
        3,
        "no value",
        "do not",
    ),
    ("void f(int a[4]) {\n*(int *)((void *)a + 4) = 1; }", 2, "void *", "cast it"),
    ('\nvoid f(int a[4]) { int s[] = L"ab"; a[0] = s[0]; }', 2, "wide characters", "list"),
    (
        "\nstruct S { char c; _Alignas(8) int x; }; void f(struct S *s) { s->x = 1; }",
        2,
        "aligned",
        "whole struct",
    ),
    ("int x;", 0, "no function", "kernel"),
    (f'void f(int a[4]) {{ {LOOP}\n_Pragma("HLS unroll") a[0]++; }}', 2, "whole body", "braces"),
]
CPP = [
    ("void f(int a[4]) {\nint *p = new int[4]; }", 2, "dynamic memory", "declare an array"),
    ("void f(int a[4]) {\na[0] = [](int x) { return x; }(a[1]); }", 2, "lambda", "function"),
    ("void f(int a[4]) {\nint &m = a[0] ? a[1] : a[2]; m = 1; }", 2, "either of two", "`if`"),
    (
        "#include <algorithm>\nvoid f(int a[4]) {\nconst int &m = std::max(a[0], a[1]); a[0] = m; }",
        3,
        "either of two",
        "as a value",
    ),
    ("void g(int &x) { x = 1; }\nvoid f(int a[4]) { g(a[0] ? a[1] : a[2]); }", 2, "is written", "`if`"),
    ("struct S { int x; };\nvoid f(S a[3]) { (a[0].x ? a[1] : a[2]).x = 1; }", 2, "is written", "`if`"),
    ("#include <hls_math.h>\nvoid f(ap_fixed<8, 4> &a) { a = hls::log(a); }", 2, "hls::log", "float"),
    ("void g(int &x) { x = 1; }\nvoid f(int a[4]) { g((0, a[0] ? a[1] : a[2])); }", 2, "is written", "`if`"),
    ("void f(int a[4]) { int i = 0;\nfor (; int v = a[i]; i++) a[i] = 0; }", 2, "test of a loop", "before"),
    (
        "struct V { int x, y; V(int); };\nvoid f(int a[4]) { V v[2] = {1, 2}; }",
        2,
        "constructor",
        "by its name",
    ),
    ("struct A { A(int) {} }; struct B : A { using A::A; };\nvoid f(int a) { B b(a); }", 2, "inherited", "B"),
    ("struct P { int x, y; };\nvoid f(P &p) { auto [x, y] = p; }", 2, "structured binding", "fields"),
    (
        "struct S { int g(int v) {\nstatic int b = v; return b; } }; int f(int a) { return S().g(3); }",
        2,
        "first call",
        "local",
    ),
    ("#include <ap_int.h>\nvoid f(ap_int<8> &a) { std::cout << (a += 1); }", 2, "may change", "move that"),
    (
        "#include <ap_int.h>\nauto g(ap_int<8> &a) { return a[0]; } void f(ap_int<8> &a) { g(a) = 1; }",
        2,
        "are written",
        "in the function",
    ),
    *(
        (
            f"#include <algorithm>\n{callee} void f(int a[4]) {{ g(a[0], {choice}); }}",
            2,
            "writes a",
            "by value",
        )
        for callee, choice in [
            ("void g(int &x, const int &v) { x = 1; x += v; }", "std::max(a[0], a[1])"),
            ("void g(int &x, const int &v) { for (int i = 0; i < 3; i++) x += v; }", "a[2] ? a[0] : a[1]"),
            ("void g(int &x, const int &v) { again: if (++x < v) goto again; }", "std::min(a[0], a[1])"),
        ]
    ),
    ("template <int N> void f(int a[N]) {}", 0, "template cannot be the top", "plain function"),
    (
        "template <int N> int g() {\nreturn nothing(N); }\nvoid f(int a[4]) { a[0] = g<1>(); }",
        2,
        "nothing",
        "correct",
    ),
    (STREAM + "while (!s.empty()) a[0] = s.read(); }", 3, "depends on timing", "read()"),
    (STREAM + f"{LOOP} if (a[i]) s.write(i); }}", 3, "how many values", "loops that count"),
    (
        STREAM + "hls::stream<int> t; t.write(1);\na[0] = t.read() + t.read(); }",
        4,
        "empty",
        "before it is read",
    ),
    (
        STREAM + "static hls::stream<int> t; t << a[0]; t << a[1]; t >> a[2]; }",
        3,
        "between calls",
        "read all",
    ),
    ("void f(int a[4]) {\nstatic int first = a[0]; a[1] = first; }", 2, "not initialised by const", "local"),
    ("\n#include <hls_task.h>\nvoid f(int a[4]) {}", 2, "hls::task", "dataflow"),
    (STREAM + "hls::stream<int> t[2]; t[a[0]] << 1; t[0] >> a[1]; }", 3, "which stream", "counters"),
    (STREAM + "hls::stream<int> t[2]; t[0] << 1; t[1] >> a[1]; }", 3, "empty", "before it is read"),
    (STREAM + "int x; do x = s.read(); while (x); }", 3, "how many values", "TLAST"),
    ("#include <complex>\nvoid f(std::complex<float> a[4]) { a[0] = a[1]; }", 2, "std::complex", "stream"),
    ("#include <ap_int.h>\nvoid f(ap_uint<8> &a) {\na = a.range(0, 3); }", 3, "reversed", "high bit first"),
]


@pytest.mark.parametrize(
    ("suffix", "text", "line", "cause", "fix"),
    [(".c", *case) for case in C] + [(".cpp", *case) for case in CPP],
)
def test_the_message_names_the_line_the_cause_and_the_fix(tmp_path, suffix, text, line, cause, fix):
    with pytest.raises(InputError) as caught:
        read(tmp_path, text, suffix)
    error = caught.value
    assert (error.position.file, error.position.line) == (str(tmp_path / f"kernel{suffix}"), line), error
    assert cause in error.cause and fix in error.fix, error


def test_a_shape_must_agree_with_the_declaration(tmp_path):
    with pytest.raises(InputError, match=r"shape \[3, 5\] does not agree"):
        read(tmp_path, "void f(int (*a)[4]) { a[0][0] = 1; }", shapes={"a": (3, 5)})
    with pytest.raises(InputError, match="did you mean image"):
        read(tmp_path, "void f(int *image) { *image = 1; }", shapes={"imag": (3,)})
