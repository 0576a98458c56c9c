"""Builds and runs what the text backends write. Values are bits, as in `tests/interpreter.py`."""

import math
import platform
import shutil
import subprocess
from pathlib import Path

import pytest

from hlsfuse.backends import bambu
from hlsfuse.backends.cpp import emit_c, emit_cpp, host_flags, project_files, signature
from hlsfuse.backends.cpp.types import CPP, C
from hlsfuse.backends.mlir import emit_mlir
from hlsfuse.errors import InputError
from hlsfuse.ir.program import Role
from hlsfuse.ir.types import FixedType, FloatType

WARNINGS = ["-Wall", "-Werror", "-Wno-unused-label", "-Wno-unknown-pragmas"]
CHECKED = ["-O0", "-fsanitize=undefined,address,float-cast-overflow", "-fno-sanitize-recover=all"]
ARITHMETIC_CHECKED = [
    "-O0",
    "-fsanitize=shift,signed-integer-overflow,integer-divide-by-zero,float-cast-overflow",
    "-fno-sanitize-recover=all",
]
OPTIMISED = ["-O2"]
QUICK_LINK = ["-fuse-ld=gold"] if shutil.which("ld.gold") else []  # the default takes a tenth of a second
_LOWERING = """--generate-runtime-verification=verbose-level=0 --lower-affine --convert-scf-to-cf
--convert-math-to-llvm --convert-math-to-libm --convert-to-llvm --reconcile-unrealized-casts"""


def require(found, what):
    if not found:
        pytest.skip(f"{what} is not installed")
    return found


def shell(*command, text=""):
    done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, (done.stdout + done.stderr)[:3000]
    return done.stdout


def flags(program):
    try:
        found = host_flags(program)
    except InputError:
        return require(None, "ap_int.h")
    return found + ["-fno-sanitize=shift-base"] * ("-isystem" in found)  # AMD's headers shift into the sign


def run_bench(design, folder, *arguments, options=CHECKED, edit=lambda source: source):
    """The finished test bench. `edit` changes kernel.cpp."""
    for name, text in project_files(design, "vitis").items():
        (folder / name).write_text(edit(text) if name == "kernel.cpp" else text)
    sources = folder / "kernel.cpp", folder / "testbench.cpp"
    shell(
        "c++",
        "-std=c++11",
        *WARNINGS,
        *options,
        *QUICK_LINK,
        *flags(design.program),
        *sources,
        "-o",
        folder / "bench",
    )
    return subprocess.run([folder / "bench", *arguments], capture_output=True, text=True, check=False)


def run_c(design, inputs, folder, options=CHECKED, compiler="cc"):
    (folder / "kernel.c").write_text(emit_c(design))
    command = [compiler, "-std=c99", "-ffp-contract=off", *options]
    return _run_natively(design.kernel, inputs, folder / "kernel.c", C, command)


def run_cpp(design, inputs, folder, options=CHECKED):
    (folder / "kernel.cpp").write_text(emit_cpp(design, "vitis"))
    command = ["c++", "-std=c++11", *options, *flags(design.program)]
    return _run_natively(design.kernel, inputs, folder / "kernel.cpp", CPP, command)


def run_bambu(design, inputs, folder, options=CHECKED):
    """As C, which `--emit bambu` is as well as C++."""
    (folder / "kernel.c").write_text(bambu.emit_bambu(design))
    command = ["cc", "-std=c99", "-ffp-contract=off", *options]
    return _run_natively(design.kernel, inputs, folder / "kernel.c", C, command)


def _run_natively(program, inputs, source, language, command):
    """A driver passes every element as words of 64 bits, the highest first."""
    function = signature(program, language)
    before, after, words = [], [], []
    for k, port in enumerate(function.ports):
        buffer, count = port.buffer, _words(port.buffer)
        each = f"for (int k = 0; k < {buffer.size}; k++) {{ {port.element} *x = ({port.element} *)&p{k} + k;"
        is_fixed = isinstance(buffer.type, FixedType) and language.has_ap_int
        if isinstance(buffer.type, FloatType):
            read = "uint64_t w = next_word(); memcpy(x, &w, sizeof *x);"
            write = "uint64_t w = 0; memcpy(&w, x, sizeof *x); put_word(w);"
        elif is_fixed:
            read = (
                f"ap_uint<{buffer.type.width}> w = 0;"
                + " w = w * 65536 * 65536 * 65536 * 65536 + next_word();" * count
            )
            read += " x->range() = w.range();"
            write = f"ap_uint<{buffer.type.width}> w = x->range();"
            write += "".join(f"put_word((uint64_t)(w >> {64 * n}));" for n in reversed(range(count)))
        else:
            read = (
                "*x = (int64_t)next_word();"
                + " *x = *x * 65536 * 65536 * 65536 * 65536 + next_word();" * (count - 1)
            )
            write = "".join(f"put_word((uint64_t)(*x >> {64 * n}));" for n in reversed(range(count)))
        shape = "".join(f"[{extent}]" for extent in buffer.shape)
        before.append(f"static {port.element} p{k}{shape}; {each} {read} }}")
        after.append(f"{each} {write} }}")
        for bits in inputs.get(buffer.name, [0] * buffer.size):
            value = (
                bits
                if isinstance(buffer.type, FloatType)
                else getattr(buffer.type, "raw", buffer.type).decode(bits)
            )
            words += [f"{value >> 64 * n & (1 << 64) - 1:x}" for n in reversed(range(count))]
    arguments = ", ".join(f"{'&' * port.by_pointer}p{k}" for k, port in enumerate(function.ports))
    driver = source.with_stem("driver")
    driver.write_text(f"""#include "{source.name}"
        #include <stdio.h>
        #include <string.h>
        static uint64_t next_word(void) {{ unsigned long long w; return scanf("%llx", &w) == 1 ? w : 0; }}
        static void put_word(uint64_t w) {{ printf("%llu\\n", (unsigned long long)w); }}
        int main(void) {{ {" ".join(before)} {function.name}({arguments}); {" ".join(after)} }}""")
    shell(*command, *WARNINGS, *QUICK_LINK, driver, "-lm", "-o", source.with_suffix(""))
    return _gathered(program.ports, shell(source.with_suffix(""), text=" ".join(words)))


def mlir_tool(name):
    return require(shutil.which(f"{name}-22") or shutil.which(name), f"{name} of MLIR 22")


def run_mlir(design, inputs, folder):
    """The arguments and results after a run in upstream's JIT, with its bounds checks."""
    ports = [port for port in design.kernel.ports if port.role not in (Role.INPUT, Role.OUTPUT)]
    tables, before, after, passed, returned = [], [], [], {}, {}
    for k, port in enumerate(ports):
        bits = f"i{port.type.width}"
        element = str(port.type) if isinstance(port.type, FloatType) else bits
        memref = f"memref<{''.join(f'{extent}x' for extent in port.shape)}{element}>"
        is_memref = port.shape or port.role is Role.ARGUMENT
        name = f"%p{k}"
        (returned if port.role is Role.RESULT else passed)[name] = memref if is_memref else element
        if port.role is not Role.RESULT:
            items = [f"0x{value:X}" for value in inputs[port.name]]
            for extent in reversed(port.shape):
                items = [f"[{', '.join(items[at : at + extent])}]" for at in range(0, len(items), extent)]
            tables.append(f'memref.global "private" @data{k} : {memref} = dense<{items[0]}>')
            before.append(f"{name if is_memref else '%box' + str(k)} = memref.get_global @data{k} : {memref}")
            before += [f"{name} = memref.load %box{k}[] : {memref}"] * (not is_memref)
        after += [f"affine.for %i{d} = 0 to {extent} {{" for d, extent in enumerate(port.shape)]
        if is_memref:
            indices = ", ".join(f"%i{d}" for d in range(len(port.shape)))
            after.append(f"%x{k} = affine.load {name}[{indices}] : {memref}")
        wide = f"i{64 * _words(port) + 64}"
        after.append(f"%b{k} = arith.bitcast {f'%x{k}' if is_memref else name} : {element} to {bits}")
        after.append(f"%e{k} = arith.extui %b{k} : {bits} to {wide}")
        for n in reversed(range(_words(port))):
            after.append(f"""%c{k}_{n} = arith.constant {64 * n} : {wide}
                %s{k}_{n} = arith.shrui %e{k}, %c{k}_{n} : {wide}
                %w{k}_{n} = arith.trunci %s{k}_{n} : {wide} to i64
                func.call @printU64(%w{k}_{n}) : (i64) -> ()
                func.call @printNewline() : () -> ()""")
        after += ["}"] * len(port.shape)
    call = f'func.call @"{design.kernel.name}"({", ".join(passed)})'
    call += f" : ({', '.join(passed.values())}) -> ({', '.join(returned.values())})"
    lines = [
        emit_mlir(design),
        *tables,
        "func.func private @printU64(i64)",
        "func.func private @printNewline()",
    ]
    lines += ["func.func @start() {", *before, f"{', '.join(returned)} = " * bool(returned) + call, *after]
    (folder / "kernel.mlir").write_text("\n".join([*lines, "return }"]))
    lowered = shell(mlir_tool("mlir-opt"), folder / "kernel.mlir", *_LOWERING.split())
    return _gathered(ports, run_lowered(lowered))


def run_lowered(text):
    """What `@start` prints under `mlir-runner`."""
    runner = mlir_tool("mlir-runner")
    library = next(Path(runner).resolve().parent.parent.glob("lib/libmlir_c_runner_utils.*"))
    options = ["-e", "start", "--entry-point-result=void", f"--shared-libs={library}"]
    # With either feature, LLVM rounds to bf16 by an instruction that flushes subnormals.
    options += ["--mattr=-avx512bf16,-avxneconvert"] * (platform.machine() == "x86_64")
    return shell(runner, *options, text=text)


def _words(buffer):
    return -(-buffer.type.width // 64)


def _gathered(ports, output):
    words, results = map(int, output.split()), {}
    for port in ports:
        results[port.name], type = [], port.type
        for _ in range(port.size):
            bits = sum(next(words) << 64 * n for n in reversed(range(_words(port)))) & (1 << type.width) - 1
            is_nan = isinstance(type, FloatType) and math.isnan(type.decode(bits))
            results[port.name].append(type.encode(math.nan) if is_nan else bits)
    return results
