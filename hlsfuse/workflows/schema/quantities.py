"""Times, sizes and counts as a config spells them."""

import re
from collections.abc import Mapping

from hlsfuse.errors import InputError
from hlsfuse.workflows.recipe import read_number

_SECONDS = {
    spelling: seconds
    for seconds, spellings in {
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hrs hour hours",
        86_400: "d day days",
    }.items()
    for spelling in spellings.split()
}
_MEGABYTES = {"m": 1, "mb": 1, "mib": 1.048576, "g": 1000, "gb": 1000, "gib": 1073.741824}
_LONGEST_S = 365 * 86_400


def read_seconds(text: str) -> float:
    seconds = _sum(text, _SECONDS, "a time", "`90s`, `45m` or `1h30m`")
    if not 0 < seconds <= _LONGEST_S:
        raise InputError(f"`{text}` is not above 0 and at most a year")
    return seconds


def read_megabytes(text: str) -> int:
    if not 1 <= (megabytes := _sum(text, _MEGABYTES, "a size", "`800MB` or `16GB`")) <= 10**8:
        raise InputError(f"`{text}` is not between 1 MB and 100 TB")
    return round(megabytes)


def read_percent(text: str) -> float:
    if (percent := _sum(text, {"%": 1}, "a share of the clock", "`12.5%`")) >= 100:
        raise InputError(f"`{text}` would leave none of the clock period")
    return percent


def read_count(text: str, least: int, most: int) -> int:
    number = read_number(text)
    if number != int(number) or not least <= number <= most:
        raise InputError(f"`{text}` is not a whole number from {least} to {most:,}")
    return int(number)


def _sum(text: str, units: Mapping[str, float], noun: str, examples: str) -> float:
    """A number without a unit is refused: Slurm would read minutes where a shell reads seconds."""
    term = r"(\d{1,9}(?:\.\d+)?) *([a-z%]+) *"
    terms = re.findall(term, text.lower())
    if not re.fullmatch(f"(?:{term})+", text.strip().lower()) or any(unit not in units for _, unit in terms):
        raise InputError(f"`{text}` is not {noun} with its unit", fix=f"write, say, {examples}")
    return sum(float(figure) * units[unit] for figure, unit in terms)
