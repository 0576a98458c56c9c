"""Stands in for the open flow, so that tests of the rules need no synthesis.

Its tool notes each call in $STAND_IN_CALLS. It reports the design's top-level statements as cycles.
With $STAND_IN_FAULT set, it fails or hangs on a design of one statement.
"""

import os

from hlsfuse.backends.cpp import emit_c
from hlsfuse.flows.flow import Command, Plan
from hlsfuse.flows.report import Report

SCRIPT = """\
echo $$ >> "$STAND_IN_CALLS"
case "{statements}:$STAND_IN_FAULT" in
1:fail) echo "ERROR: out of routing"; exit 3 ;;
1:hang) touch "$STAND_IN_CALLS.hung"; exec sleep 600 ;;
esac
echo {statements} > cycles.txt
"""


def tool_version():
    return os.environ.get("STAND_IN_VERSION", "stand-in 1")


def prepare(design, target):
    known = Report(flow="open", tool=tool_version(), part=target.part.name, clock_target_ns=target.clock_ns)
    files = {"design.c": emit_c(design), "tool.sh": SCRIPT.format(statements=len(design.program.body))}
    return Plan(
        files=files, commands=(Command(purpose="synthesis", arguments=("sh", "tool.sh")),), known=known
    )


def parse(plan, folder):
    cycles = int((folder / "cycles.txt").read_text())
    return plan.known.updated("the stand-in", latency_min=cycles, latency_max=cycles)
