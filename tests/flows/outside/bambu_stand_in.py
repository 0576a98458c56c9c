"""Stands in for Bambu 2024.10. It refuses what Bambu refuses, and what Bambu would get silently wrong.

It builds the real kernel and test bench and runs them on the host. Its figures and its Verilog are made up.
$STAND_IN_FAULT names a way to fail; any value spares it the build.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

VERSION = "Version: PandA 2024.10 - Revision 0"
DEVICES = (
    "xc7a100t-1csg324|xc7z020-1clg484|xc7z045-2ffg900|xc7vx485t-2ffg1761|xc7vx690t-3ffg1930"
    "|xcku060-3ffva1156|xcu280-2Lfsvh2892|xcu55c-2Lfsvh2892"
)
OPTIONS = re.compile(
    r"--top-fname=\w+|--generate-interface=INFER|--device-name=.+|--clock-period=[\d.]+|--generate-tb=.+"
    r"|--simulate|--simulator=VERILATOR|--evaluation|-v[0-4]|-lm|--libm-std-rounding|--max-ulp=\d+|-D\w+"
    r"|--max-sim-cycles=\d+|--fp-subnormal|[^-].*"
)
PRAGMA = r"(?im)^\s*#pragma HLS "
# Each pattern in the kernel, with the status and the message.
REFUSED = {
    PRAGMA + "pipeline": (11, "Loop pipelining pragma not supported."),
    PRAGMA + r"unroll.*\n(?!\s*(for|while)\b)": (11, "unroll must stand on the line before its loop"),
    PRAGMA + "dataflow": (1, "Dataflow interface not supported: array"),
    PRAGMA + "interface (?!.*mode=)": (11, "interface needs mode="),
    PRAGMA + "interface .*(offset=slave|port=return|mode=bram|mode=s_axilite)": (
        1,
        "interface not supported",
    ),
    PRAGMA + "interface (?=.*mode=ap_memory)(?!.*elem_count=)": (1, "ap_memory needs elem_count"),
    PRAGMA + "(?!unroll|inline|interface)": (1, "silently wrong: an unknown pragma is ignored"),
    r"\bbool +\w+\[": (1, "silently wrong: an array of bool"),
    r"(?<!long )\blong\b(?! long)": (1, "silently wrong: long has 32 bits"),
}
WIRES = r"clock|reset|(start|done|return)_port|({arrays})_(address|ce|we|d|q)[01]"
VERILOG = """\
module memory #(parameter FILE = "array_a.mem") (input clock, input [9:0] at, output reg [17:0] word);
  reg [17:0] words[0:15];
  initial $readmemh(FILE, words);
  always @(posedge clock) word <= words[at[9:6]];
endmodule
module \\{top} (input clock, output [17:0] word);
  reg [9:0] at;
  always @(posedge clock) at <= at + 1;
  memory #(.FILE("array_ref_1.mem")) table_ (clock, at, word);
endmodule
"""


def fail(status, message):
    print(f"error -> {message}")
    sys.exit(status)


def check_kernel(text, top):
    text = re.sub(r"//.*", "", text)
    for pattern, refusal in REFUSED.items():
        if re.search(pattern, text):
            fail(*refusal)
    if not (head := re.search(rf"\b{top}\(([^)]*)\)\s*{{", text)):
        fail(1, f"Function {top} not found in IR")
    arrays = "|".join(re.findall(r"(\w+)\[", head[1])) or "none"
    for pointer, name in re.findall(r"(\*?)(\w+)(?:\[\w+\])*\s*(?:,|$)", head[1]):
        if re.fullmatch(WIRES.format(arrays=arrays), name):
            fail(1, f"silently wrong: the argument {name} has the name of a wire")
        if pointer and re.search(rf"\b{name}\[", text) and not re.search(f"m_axi port={name}\\b", text):
            fail(1, f"silently wrong: the indexed pointer {name} becomes one scalar port")


def simulate(kernel, bench, options, fault):
    if Path(kernel).suffix != Path(bench).suffix or " " in str(Path.cwd()) or "--simulator" not in options:
        fail(1, "The simulation does not end correctly")
    if "--fp-subnormal" in options and "-DCUSTOM_VERIFICATION" not in options:
        fail(1, "The simulation does not end correctly")
    print("Launch user testbench with args: ")
    status, output = 0, "" if fault == "no_pass_line" else "PASS\n"
    if not fault:
        compiler = "c++" if kernel.endswith(".cpp") else "cc"
        flags = "-fwrapv", "-ffp-contract=off", "-D__BAMBU__"
        if subprocess.run([compiler, *flags, kernel, bench, "-lm", "-o", "bench"]).returncode:
            fail(11, "Front-end compiler returns an error during compilation 2")
        done = subprocess.run("./bench", capture_output=True, text=True)
        status, output = done.returncode, done.stdout
    print(output * ("-v3" in options or "-v4" in options), end="")
    print("ERROR: MDPI driver: Interface 2: Unknown data required: 4.")  # which correct runs print too
    if fault == "mismatch":
        print("ERROR: MDPI driver: Memory parameter 1 (35/1024) mismatch with respect to gold reference.")
    if status or fault in ("mismatch", "returns_1"):
        print("Warning: Returned error code!")
    Path("results.txt").write_text("7|207,215|455,\n0\n")
    print(
        "Run 1 execution time 100 cycles;\nRun 2 execution time 120 cycles;\n  Average execution : 110 cycles"
    )


def main(arguments):
    if arguments == ["--version"]:
        return print(VERSION)
    print(f" ==  Bambu executed with: bambu {' '.join(arguments)}\n{VERSION}\n")
    if not all(map(OPTIONS.fullmatch, arguments)):
        fail(1, "Bad Parameters format")
    options = dict(argument.partition("=")[::2] for argument in arguments)
    [kernel] = [argument for argument in arguments if not argument.startswith("-")]
    top, fault = options["--top-fname"], os.environ.get("STAND_IN_FAULT")
    if not re.fullmatch(f"({DEVICES})-VVD", options["--device-name"]):
        fail(1, f"Target device not supported: {options['--device-name']}")
    check_kernel(Path(kernel).read_text(), top)
    print(f"  Scheduling Information of function {top}:\n    Minimum slack: 1.5\n")
    print(f"  Total number of flip-flops in function {top}: 77")
    Path(f"{top}.v").write_text(VERILOG.format(top=top))
    Path("array_ref_1.mem").write_text("".join(f"{word * word * 7919 % 2**18:x}\n" for word in range(16)))
    if "--simulate" in options:
        simulate(kernel, options["--generate-tb"], options, fault)
        values = {"CYCLES": 110}
        if "--evaluation" in options:
            values |= {
                "SLICE_LUTS": 50,
                "REGISTERS": 40,
                "DSPS": 0,
                "BRAMS": 1,
                "PERIOD": 4,
                "CLOCK_SLACK": 6,
            }
        elements = "".join(f'<{name} value="{value}"/>' for name, value in values.items())
        text = f'<bambu_results bambu_args="{" ".join(arguments)}">{elements}</bambu_results>'
        if fault != "no_xml":
            Path("bambu_results_0.xml").write_text(text[:-20] if fault == "cut" else text)
    return None


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    main(sys.argv[1:])
