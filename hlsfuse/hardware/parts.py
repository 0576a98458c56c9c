"""The FPGAs that hlsfuse knows, and the target of a design."""

import difflib
import re
from dataclasses import dataclass
from typing import Literal

from hlsfuse.errors import InputError

# Clock to output, set-up and skew of a register, on the 7 series.
_REGISTER_NS = 0.7
# Each way into storage passes a multiplexer. With wires, on the 7 series.
_RAM_INPUT_NS, _RAM_OUTPUT_NS, _REGISTER_INPUT_NS = 1.0, 2.2, 0.4
_MULTIPLEXER_NS = 0.8
VITIS_UNCERTAINTY = 0.27  # of the clock, unless a script sets another
_DELAY_SCALE = {"xc7": 1.0, "xcu": 0.7, "xcup": 0.5}


@dataclass(frozen=True, slots=True)
class Part:
    """A capacity is None where it is not known."""

    name: str
    family: str  # as Yosys's `synth_xilinx -family` names it
    lut: int | None = None
    ff: int | None = None
    dsp: int | None = None
    bram_18k: int | None = None
    uram: int | None = None

    def __hash__(self) -> int:
        """It is part of the key of every operator."""
        return hash(self.name)

    @property
    def delay_scale(self) -> float:
        """How long logic takes here, as a share of its time on the 7 series."""
        return _DELAY_SCALE[self.family]

    @property
    def dsp_widths(self) -> tuple[int, int]:
        """Of the signed factors that one DSP multiplies."""
        return (25, 18) if self.family == "xc7" else (27, 18)


# LUT, FF, DSP, BRAM in 18K units and URAM of each device. Packages and speed grades share them.
_CAPACITIES = {
    "xc7a35t": (20_800, 41_600, 90, 100, 0),
    "xc7a100t": (63_400, 126_800, 240, 270, 0),
    "xc7a200t": (134_600, 269_200, 740, 730, 0),
    "xc7k325t": (203_800, 407_600, 840, 890, 0),
    "xc7vx485t": (303_600, 607_200, 2_800, 2_060, 0),
    "xc7vx690t": (433_200, 866_400, 3_600, 2_940, 0),
    "xc7z010": (17_600, 35_200, 80, 120, 0),
    "xc7z020": (53_200, 106_400, 220, 280, 0),
    "xc7z045": (218_600, 437_200, 900, 1_090, 0),
    "xcku040": (242_400, 484_800, 1_920, 1_200, 0),
    "xcku115": (663_360, 1_326_720, 5_520, 4_320, 0),
    "xck26": (117_120, 234_240, 1_248, 288, 64),
    "xczu3eg": (70_560, 141_120, 360, 432, 0),
    "xczu7ev": (230_400, 460_800, 1_728, 624, 96),
    "xczu9eg": (274_080, 548_160, 2_520, 1_824, 0),
    "xczu28dr": (425_280, 850_560, 4_272, 2_160, 80),
    "xcvu9p": (1_182_240, 2_364_480, 6_840, 4_320, 960),
    "xcu50": (871_680, 1_743_360, 5_952, 2_688, 640),
    "xcu55c": (1_303_680, 2_607_360, 9_024, 4_032, 960),
    "xcu200": (1_182_240, 2_364_480, 6_840, 4_320, 960),
    "xcu250": (1_728_000, 3_456_000, 12_288, 5_376, 1_280),
    "xcu280": (1_303_680, 2_607_360, 9_024, 4_032, 960),
}

# The device at the start of a part's name. `xa` and `xq` are the automotive and defence grades.
_DEVICES = {
    "xc7": r"x[caq]7(?:(?:a|k|v[xh]?)\d+ti?|s\d+|z\d{3}(?:s(?!bg)|i)?)",
    "xcup": r"x[caq](?:zu\d+(?:cg|eg|ev|dr)|[akvs]u\d+p|u\d+[cn]?|k2[46])",
    "xcu": r"x[caq][kv]u\d{3}",
}
_PACKAGE = r"(?:-?([a-z]+\d+))?((?:-\w+)*)"


def find_part(name: str) -> Part:
    """The part of this name, in any case, and with or without a hyphen before the package."""
    typed = name.strip().lower()
    if code := re.fullmatch(r"(\w+)-(\d)([a-z]+\d+)([a-z]?)", typed):  # an ordering code: XC7Z020-1CLG400C
        device, speed, package, temperature = code.groups()
        typed = f"{device}-{package}-{speed}" + f"-{temperature}" * bool(temperature and device[2:3] != "7")
    for family, pattern in _DEVICES.items():
        if match := re.fullmatch(f"({pattern}){_PACKAGE}", typed, re.ASCII):
            device, package, grades = match.groups("")
            # The vendor's tools want this spelling: no hyphen on the 7 series, and an L in capitals.
            hyphen = "-" if package and family != "xc7" else ""
            spelled = device + hyphen + package + grades.replace("lv", "LV").replace("l", "L")
            return Part(spelled, family, *_CAPACITIES.get("xc" + device[2:].removesuffix("i"), ()))
    nearest = max(_CAPACITIES, key=lambda known: _likeness(known, typed))
    raise InputError(
        f"unknown part {name!r}; the nearest known device is {nearest}",
        fix="name a Xilinx 7 series, UltraScale or UltraScale+ part, such as xc7z020clg400-1",
    )


def _likeness(device: str, typed: str) -> float:
    return difflib.SequenceMatcher(None, device, typed[: len(device) + 1]).ratio()


@dataclass(frozen=True, slots=True)
class Target:
    part: Part = Part("xc7z020clg400-1", "xc7", *_CAPACITIES["xc7z020"])
    clock_ns: float = 10
    operators: Literal["open", "vitis"] = "open"  # whose depths and DSP counts the operators have

    @property
    def register_ns(self) -> float:
        """The part of each cycle that the registers take."""
        return _REGISTER_NS * self.part.delay_scale

    @property
    def logic_ns(self) -> float:
        """The part of each cycle that is left for logic and wires."""
        return self.clock_ns - self.register_ns

    @property
    def ram_ns(self) -> tuple[float, float]:
        """Into a RAM's address or data, and out of it."""
        return _RAM_INPUT_NS * self.part.delay_scale, _RAM_OUTPUT_NS * self.part.delay_scale

    @property
    def register_input_ns(self) -> float:
        return _REGISTER_INPUT_NS * self.part.delay_scale

    @property
    def multiplexer_ns(self) -> float:
        """Of one level, in front of a shared operator."""
        return _MULTIPLEXER_NS * self.part.delay_scale

    @property
    def hoists_guarded_loads(self) -> bool:
        """Whether an argument's load may leave a loop in which only some iterations do it."""
        return True

    @property
    def vitis_budget_ns(self) -> float:
        """The part of each cycle that Vitis HLS fills."""
        return self.clock_ns * (1 - VITIS_UNCERTAINTY)
