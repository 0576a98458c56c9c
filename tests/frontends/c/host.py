"""Runs a C or C++ source on this machine, beside the program that the frontend reads from it."""

import ctypes
import re
import subprocess

import pytest

from hlsfuse.backends.cpp.adapters import adapter
from hlsfuse.backends.cpp.host import ap_headers, vendor_flags
from hlsfuse.frontends import COptions, read_kernel
from hlsfuse.frontends.c import Sources, read_c
from hlsfuse.ir.program import Role
from hlsfuse.ir.sizes import sample_sizes
from hlsfuse.ir.types import FloatType
from hlsfuse.ir.verifier import verify
from hlsfuse.schedule.reference import make_reference
from tests.interpreter import random_inputs, run

_FLAGS = ["-shared", "-fPIC", "-w", "-fsigned-char", "-fwrapv", "-ffp-contract=off", "-fno-strict-aliasing"]


def read(folder, text, suffix=".c", top=None, params=None, **options):
    path = folder / f"kernel{suffix}"
    path.write_text(text)
    kernel = read_kernel(path, top, params or {}, COptions(**options))
    verify(kernel.program)
    return kernel


class Host:
    """Some functions of one source, parsed once and built once."""

    def __init__(self, folder, text, suffix=".c", tops=(None,), params=None, shapes=None):
        """`shapes` holds those of the pointers of each top function."""
        (path := folder / f"kernel{suffix}").write_text(text)
        sources, self.programs = Sources(path, COptions()), {}
        for top in tops:
            sources.options = COptions(shapes=(shapes or {}).get(top, {}))
            self.programs[top] = read_c(sources, top, params or {}).program
            verify(self.programs[top])
        is_cpp, flags = suffix != ".c", []
        if (program := self.programs[tops[0]]).prototype.vendor_headers:
            flags = vendor_flags(program) if ap_headers() else pytest.skip("needs AMD's open headers")
        adapters = [
            'extern "C" ' * is_cpp
            + adapter(p, f"run_{p.name}", "::".join([*p.prototype.namespaces, p.name]), is_cpp)
            for p in self.programs.values()
        ]
        source = "\n".join([f'#include "kernel{suffix}"', *adapters])
        language = ["-x", "c++", "-std=gnu++17"] if is_cpp else ["-x", "c"]
        command = ["c++", *language, *_FLAGS, *flags, "-I.", "-", "-o", "kernel.so"]
        subprocess.run(command, input=source, text=True, cwd=folder, check=True)
        self._library = ctypes.CDLL(str(folder / "kernel.so"))

    @staticmethod
    def of_cases(folder, head, cases, suffix=".c", shapes=None):
        """Each case is a source with a function `f`, and goes by its name."""
        tops = {name: f"case{number}" for number, name in enumerate(cases)}
        texts = [re.sub(r"\bf\(", f"{top}(", cases[name]) for name, top in tops.items()]
        if suffix != ".c":
            texts = [f"namespace in{number} {{\n{text}\n}}" for number, text in enumerate(texts)]
        shapes = {tops[name]: own for name, own in (shapes or {}).items()}
        host = Host(folder, "\n".join([head, *texts]), suffix, [*tops.values()], shapes=shapes)
        host.programs = {name: host.programs[top] for name, top in tops.items()}
        return host

    def check(self, top=None, seeds=range(4), calls=1, **given):
        """The program gives the source's values. `given` holds the values of some ports.

        The source keeps its statics from one seed to the next, so a kernel with state takes one seed.
        """
        program, _ = make_reference(self.programs[top])
        for seed in seeds:
            inputs = random_inputs(program, seed)
            for name, values in (sample_sizes(program) | given).items():
                port = program.buffer[name]
                values = values if isinstance(values, list) else [values]
                inputs[name] = [port.type.encode(values[k % len(values)]) for k in range(port.size)]
            found, expected = run(program, inputs, calls), self._run(program, inputs, calls)
            assert {name: found[name] for name in expected} == expected
        return self.programs[top]

    def _run(self, program, inputs, calls):
        memories = []
        for port in program.ports:
            held = getattr(port.type, "raw", port.type)
            values = inputs[port.name] if port.role is not Role.RESULT else [0] * port.size
            numbers = values if isinstance(held, FloatType) else map(held.decode, values)
            data = b"".join(
                (number % (1 << 8 * _bytes(port))).to_bytes(_bytes(port), "little") for number in numbers
            )
            memories.append(ctypes.create_string_buffer(data))
        for _ in range(calls):
            self._library[f"run_{program.name}"](
                (ctypes.c_void_p * len(memories))(*map(ctypes.addressof, memories))
            )
        return {
            port.name: _bits(port, memory.raw) for port, memory in zip(program.ports, memories, strict=True)
        }


def check(folder, text, suffix=".c", given=None, **options):
    return Host(folder, text, suffix, **options).check(**(given or {}))


def _bytes(port):
    return max(1, (1 << (port.type.width - 1).bit_length()) // 8)


def _bits(port, data):
    size, type = _bytes(port), port.type
    found = [
        int.from_bytes(data[k * size : (k + 1) * size], "little") % (1 << type.width)
        for k in range(port.size)
    ]
    return [type.encode(type.decode(bits)) for bits in found] if isinstance(type, FloatType) else found
