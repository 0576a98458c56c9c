"""Mutates the tests' own MLIR kernels or reports, reads each, and lists every fault.

    python -m benchmarks.fuzz mlir|reports CPU_SECONDS [FIRST_SEED]

A kernel that is read is also compiled, with the steps that it holds. A mutant may be read or refused. Any
other exception, or a hang, is a fault. The first of each kind is saved under results/fuzz/, and its seed
gives it again. The exit status is 1 if there was one.
"""

import ast
import os
import random
import re
import resource
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path

from hlsfuse.compiler import compile_kernel
from hlsfuse.errors import InputError
from hlsfuse.flows.reports import read_reports
from hlsfuse.flows.reports.display import as_text
from hlsfuse.frontends import read_kernel
from hlsfuse.frontends.mlir import RULES

CHECKOUT = Path(__file__).parents[1]
FAULTS = Path("results/fuzz")
HANG_SECONDS = 60  # one analysis may take 20 before it is refused
SLOW_SECONDS = 5
MEMORY_BYTES = 4 << 30
SOUND = ("read", "malformed", "refused")

_TOKEN = re.compile(r"[%#@^!]?[A-Za-z_][\w.]*|%\d+|\d+(?:\.\d+)?|\s+|.", re.DOTALL)
_NUMBERS = ("0", "1", "2", "-1", "7", "65", "0.0", "1e999", "nan", "?", "", "²", "9" * 5000)
_EDGES = tuple(str(2**bits + offset) for bits in (31, 32, 63, 64) for offset in (-1, 0))
_MARKS = (*'()[]{}<>|+-*:,="\\&~\0\t\n\N{ARABIC-INDIC DIGIT THREE}', "->", "//", "</", "<!--")


class Hang(BaseException):
    """Not an Exception, which a reader might catch."""


def _kind(token: str) -> str:
    """Tokens of one kind can stand for each other without a syntax error, which takes a mutant deeper."""
    if token[0].isdigit() or token[0] in "%#@^!":
        return "0" if token[0].isdigit() else token[0]
    if re.fullmatch(r"[suf]?[if]\d+|bf16|index", token):
        return "type"
    return "op" if "." in token[1:] else "word" if token[0].isalpha() else "mark"


def _change_token(text: str, donor: str, draw: random.Random) -> str:
    tokens = _TOKEN.findall(text)
    place = draw.choice([index for index, token in enumerate(tokens) if not token.isspace()])
    token, others = tokens[place], _TOKEN.findall(draw.choice((text, donor)))
    alike = [other for other in others if _kind(other) == _kind(token)] or others
    unlike = ("", draw.choice(_MARKS), draw.choice(others), token * draw.choice((2, 70, 20_000)))
    tokens[place] = draw.choice(alike if draw.random() < 0.6 else unlike)
    return "".join(tokens)


def _change_number(text: str, _donor: str, draw: random.Random) -> str:
    match = draw.choice(list(re.finditer(r"\d+", text)))
    return text[: match.start()] + draw.choice(_NUMBERS + _EDGES) + text[match.end() :]


def _change_everywhere(text: str, donor: str, draw: random.Random) -> str:
    """A size or a type is written many times, and a kernel is only valid if all agree."""
    old = draw.choice(re.findall(r"\d+|[if]\d+|index", text))
    types = [token for token in _TOKEN.findall(donor) if _kind(token) == "type"]
    new = draw.choice(_NUMBERS + _EDGES if old.isdigit() else [*types, "i1", "i4096", "f16", "index"])
    return re.sub(rf"(?<!\d){old}(?!\d)", new, text)


def _change_lines(text: str, donor: str, draw: random.Random) -> str:
    lines = text.splitlines(keepends=True)
    start, other = draw.randrange(len(lines)), draw.randrange(len(lines))
    taken = lines[start : (end := start + draw.choice((1, 1, 2, 6)))]
    foreign = draw.choice(donor.splitlines(keepends=True))
    lines[start:end] = draw.choice(([], taken * 2, taken * 100, taken[::-1], [lines[other]], [foreign]))
    return "".join(lines)


def _cut(text: str, _donor: str, draw: random.Random) -> str:
    start = draw.randrange(len(text))
    return text[:start] + text[start + draw.choice((1, 3, 20, len(text))) :]


def _change_op(text: str, _donor: str, draw: random.Random) -> str:
    """To one that is written in the same way, so that ops which no sample holds are reached too."""
    if not (found := [match for match in re.finditer(r"[a-z]+\.[\w.]+", text) if match[0] in RULES]):
        return text
    match = draw.choice(found)
    alike = [name for name, rule in RULES.items() if rule.syntax is RULES[match[0]].syntax]
    return text[: match.start()] + draw.choice(alike) + text[match.end() :]


def _change_value(text: str, _donor: str, draw: random.Random) -> str:
    """To one that is named shortly before, and so is likely to be in scope."""
    uses = list(re.finditer(r"%\w++(?!\s*=|:)", text))
    if len(uses) < 2:
        return text
    place = draw.randrange(1, len(uses))
    earlier = draw.choice(uses[max(place - 8, 0) : place])
    return text[: uses[place].start()] + earlier[0] + text[uses[place].end() :]


def _nudge_number(text: str, _donor: str, draw: random.Random) -> str:
    """One that is no part of a name or a type: a bound, an offset, a factor, a constant."""
    if not (found := list(re.finditer(r"(?<![\w%#.])\d{1,9}(?![\wx.])", text))):
        return text
    match = draw.choice(found)
    number = draw.choice((int(match[0]) + 1, int(match[0]) - 1, 2 * int(match[0]), 0, -1, *_EDGES[::3]))
    return f"{text[: match.start()]}{number}{text[match.end() :]}"


_Mutation = Callable[[str, str, random.Random], str]
_OF_TEXT = (_change_token, _change_token, _change_number, _change_everywhere, _change_lines, _cut)
# Most changes to the text end as syntax errors. These keep the syntax, and try what the ops mean.
_OF_MLIR = (*_OF_TEXT, *[_change_op, _change_value, _nudge_number] * 4, _change_everywhere)


def mutant(samples: Sequence[tuple[Path, str]], seed: int) -> tuple[Path, str]:
    draw = random.Random(seed)
    (sample, text), (_, donor) = draw.choice(samples), draw.choice(samples)
    mutations: Sequence[_Mutation] = _OF_MLIR if sample.suffix == ".mlir" else _OF_TEXT
    for _ in range(draw.choice((1, 1, 1, 2, 3))):
        if re.search(r"\d", text) and len(text) < 100_000:
            text = draw.choice(mutations)(text, donor, draw)
    return sample, text


def _read_mlir(path: Path, _sample: Path) -> None:
    compile_kernel(read_kernel(path), "manual")


def _read_report(path: Path, sample: Path) -> None:
    """Alone, and then among the other files of its tool's run."""
    for other in sample.parent.glob(f"{sample.name[:4]}*"):
        if other != sample:
            shutil.copy(other, path.parent)
    for each in (path, path.parent):
        report = read_reports(each)
        as_text(report)
        report.model_dump_json()


TARGETS: dict[str, tuple[tuple[str, ...], Callable[[Path, Path], None]]] = {
    "mlir": (("tests/**/*.mlir", "configs/kernels/*.mlir"), _read_mlir),
    "reports": (("tests/flows/reports/samples/*",), _read_report),
}


def samples_of(target: str) -> list[tuple[Path, str]]:
    paths = sorted(path for pattern in TARGETS[target][0] for path in CHECKOUT.glob(pattern))
    samples = [(path, path.read_text(encoding="utf-8")) for path in paths]
    return samples + [(Path("inline.mlir"), text) for text in _inline_kernels() if target == "mlir"]


def _inline_kernels() -> list[str]:
    """Those that the frontend's tests hold as text."""
    tests = sorted(CHECKOUT.glob("tests/frontends/**/test_*.py"))
    nodes = (node for path in tests for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    texts = (node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
    return [text for text in texts if re.search(r"func\b.*\breturn\b", text, re.DOTALL)]


def outcome(target: str, sample: Path, text: str) -> str:
    """`read`, `malformed` for a syntax error, `refused`, or the fault with its place in hlsfuse."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, sample.name)).write_text(text, encoding="utf-8")
        try:
            TARGETS[target][1](path, sample)
        except InputError as error:
            if target == "mlir" and not (error.position and error.fix):
                return f"a refusal with no place or no fix: {re.sub('[0-9]+', 'N', error.cause)[:60]}"
            return "malformed" if error.cause.startswith("syntax error") else "refused"
        except (Exception, Hang) as error:
            frames = traceback.extract_tb(error.__traceback__)
            last = [frame for frame in frames if "/hlsfuse/" in frame.filename][-1]
            return f"{type(error).__name__} at {last.filename.rpartition('/hlsfuse/')[2]}:{last.lineno}"
    return "read"


def _cpu_seconds() -> float:
    """With those of the children in which long analyses are tried."""
    return sum(os.times()[:4])


def main(target: str, seconds: str, first_seed: str = "0") -> int:
    def hang(_number: int, _frame: object) -> None:
        raise Hang

    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    signal.signal(signal.SIGPROF, hang)
    samples, outcomes, end = samples_of(target), Counter[str](), time.process_time() + float(seconds)
    for seed in count(int(first_seed)):
        if time.process_time() > end:
            break
        sample, text = mutant(samples, seed)
        signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS)
        began, found = _cpu_seconds(), outcome(target, sample, text)
        signal.setitimer(signal.ITIMER_PROF, 0)
        if (took := _cpu_seconds() - began) > SLOW_SECONDS:
            print(f"seed {seed}, of {sample.name}: {found} after {took:.0f} s", flush=True)
        if found not in (*SOUND, *outcomes):
            FAULTS.mkdir(parents=True, exist_ok=True)
            (saved := FAULTS / f"{seed}-{sample.name}").write_text(text, encoding="utf-8")
            print(f"{saved}: {found}", flush=True)
        outcomes[found] += 1
    sound = ", ".join(f"{outcomes.pop(kind, 0):,} {kind}" for kind in SOUND)
    print(f"{target}: {sound}, {outcomes.total():,} faults")
    return int(bool(outcomes))


if __name__ == "__main__":
    if not 3 <= len(sys.argv) <= 4 or sys.argv[1] not in TARGETS:
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))
