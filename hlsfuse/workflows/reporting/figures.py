"""The figures of a row: their names, how they are written, where they came from, and the fronts they form."""

from collections.abc import Iterable, Iterator, Sequence

from hlsfuse.workflows.reporting.comparison import Comparison, Row

HEADINGS = {
    "latency_ns": "time",
    "latency_max": "cycles",
    "interval_max": "interval",
    "clock_estimated_ns": "longest path",
    "lut": "LUT",
    "ff": "FF",
    "dsp": "DSP",
    "bram_18k": "BRAM18K",
    "uram": "URAM",
    "local_bits": "local bits",
    "offchip_bytes": "DDR bytes",
}
PREPARED = "it is prepared, and not run"  # starts a warning
_COUNTED = {
    "local_bits": "the local arrays of the proved design, as hlsfuse counts them",
    "offchip_bytes": "counted from the design, by UG1399's burst rules",
}
_OBJECTIVES = ("latency_ns", "lut")
_MOST_NAMES = 4


def heading(key: str) -> str:
    return HEADINGS.get(key, key)


def figure(row: Row, key: str) -> float | None:
    value = getattr(row, key, None)
    return value if isinstance(value, int | float) else None


def objectives(comparison: Comparison) -> tuple[str, ...]:
    """Cycles count as time, as points may differ in their clock."""
    keys = comparison.exploration.objectives if comparison.exploration else _OBJECTIVES
    return tuple(dict.fromkeys("latency_ns" if key == "latency_max" else key for key in keys))


def written(key: str, value: float | None) -> str:
    if value is None:
        return "?"
    if not key.endswith("_ns"):
        return f"{round(value):,}"
    scale, unit = next(((s, u) for s, u in ((1e9, "s"), (1e6, "ms"), (1e3, "µs")) if value >= s), (1, "ns"))
    return f"{float(f'{value / scale:.4g}'):,g} {unit}"


def change(percent: float, is_gone: bool) -> str:
    """Only a figure that is gone reads -100%, and only an equal one has no change."""
    digits = 2 if abs(percent) < 0.5 or (not is_gone and percent <= -99.5) else 0
    digits = digits or int(round(percent, 2) % 1 == 0.5)  # a stored change is rounded already
    return f"{percent:+,.{digits}f}%"


def source(row: Row, key: str) -> str | None:
    if figure(row, key) is None:
        return None
    if key == "latency_ns":
        cycles = row.sources.get("latency_max") or row.sources.get("latency_avg")
        return f"{cycles}, times the clock period" if cycles else None
    return row.sources.get(key) or _COUNTED.get(key)


def sources(rows: Sequence[Row], keys: Iterable[str]) -> Iterator[str]:
    """Where each figure came from, naming the variants if they differ in that."""
    columns: dict[str, list[str]] = {}
    for key in keys:
        variants: dict[str, list[str]] = {}
        for row in rows:
            if origin := source(row, key):
                variants.setdefault(origin, []).append(row.variant)
        for origin, names in variants.items():
            whose = f" of {some(names)}" if len(variants) > 1 else ""
            column = heading(key) + (", bursts" if key == "offchip_bytes" else "")
            columns.setdefault(origin, []).append(column + whose)
    return (f"{', '.join(headings)}: {origin}" for origin, headings in columns.items())


def some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more


def is_on_front(row: Row) -> bool:
    """Of points with one design, only the first counts."""
    return bool(row.pareto) and not row.same_as


def is_prepared(row: Row) -> bool:
    """Its project is written, and waits for the tool's reports."""
    return row.status == "ok" and any(warning.startswith(PREPARED) for warning in row.warnings)


def exclusion(row: Row) -> str | None:
    """Why a design that has figures cannot be chosen."""
    misses = {"misses the clock": row.timing_met is False, "does not fit": row.fits is False}
    return row.excluded or ", ".join(reason for reason, holds in misses.items() if holds) or None


def front_label(row: Row) -> str:
    return row.front or f"{row.flow} flow" + (f", {row.tool}" if row.tool else "")


def fronts(rows: Iterable[Row]) -> dict[str, list[Row]]:
    """The rows that have figures, apart by workload, flow and tool version."""
    groups: dict[str, list[Row]] = {}
    for row in rows:
        if row.status == "ok":
            groups.setdefault(front_label(row), []).append(row)
    return groups


def best(rows: Iterable[Row], keys: Sequence[str]) -> Row | None:
    """The usable design that is least in the first key. The others break ties."""
    usable = (row for row in rows if figure(row, keys[0]) is not None and not exclusion(row))
    return min(usable, key=lambda row: [_cost(row, key) for key in keys], default=None)


def _cost(row: Row, key: str) -> float:
    is_cycles = key.endswith(("_min", "_max", "_avg"))
    return (figure(row, key) or 0) * ((row.clock_target_ns or 1) if is_cycles else 1)


def estimates(comparison: Comparison) -> list[tuple[Row, dict[str, float]]]:
    """Each measured design that has an estimate too, with the estimate's figures."""
    estimated = {row.variant: row for row in comparison.rows if row.flow == "estimate"}
    pairs = []
    for row in comparison.rows:
        if row.status == "ok" and row.flow != "estimate" and not is_prepared(row):
            twin = estimated.get(row.variant)
            found = {key: value for key in HEADINGS if twin and (value := figure(twin, key)) is not None}
            if figures := found | (row.estimate or {}):
                pairs.append((row, figures))
    return pairs


def estimate_note(flow: str | None) -> str:
    if flow in ("vitis", "vivado"):
        return "Each cell is the estimate / the measurement, and the estimate's error."
    return (
        "Each cell is the estimate / the measurement, and their difference. The estimate is of Vitis HLS, "
        f"and the {flow} flow builds other hardware, so that difference is not the estimate's error."
    )


def bursts(row: Row) -> str:
    """Whether each port bursts: `in:yes out:no`, or `-` for one that moves at most one element."""
    words = {True: "yes", False: "no", None: "-"}
    return " ".join(f"{port.name}:{words[port.bursts]}" for port in row.ports)


def point_text(row: Row) -> str:
    return ", ".join(f"{name}={value_text(value)}" for name, value in (row.point or {}).items())


def value_text(value: object) -> str:
    """As YAML spells it on one line."""
    if isinstance(value, list):
        return f"[{', '.join(map(value_text, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {value_text(each)}" for key, each in value.items()) + "}"
    return "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def search_line(comparison: Comparison) -> str | None:
    if not (sweep := comparison.exploration):
        return None
    seed = "" if sweep.search == "grid" else f", seed {sweep.seed}"
    rules = f" Constraints: {'; '.join(sweep.constraints)}." if sweep.constraints else ""
    note = f" {sweep.note[0].upper()}{sweep.note[1:].rstrip('.')}." if sweep.note else ""
    return (
        f"{sweep.search.capitalize()} search{seed}: {sweep.tried:,} of {sweep.size:,} points tried, "
        f"{sweep.distinct:,} distinct design{'s' * (sweep.distinct != 1)}, {sweep.illegal:,} illegal. "
        f"Objectives: {', '.join(map(heading, sweep.objectives))}.{rules}{note}"
    )
