import pytest
from pydantic import ValidationError

from hlsfuse.flows.flow import Command, Plan
from hlsfuse.flows.report import Report


def key(text, name="top.v", argument="-O1", tool="Yosys 1"):
    command = Command(purpose="synthesis", arguments=("tool", argument))
    return Plan(files={name: text}, commands=[command], known=Report(tool=tool)).key


def test_a_comment_does_not_change_a_plans_key():
    assert key("wire a; // k.mlir:3\nwire b;") == key("wire a; // k.mlir:14\nwire b;")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (key("// x\nwire a;"), key("// x\nwire b;")),
        (key('$readmemh("a//b");'), key('$readmemh("a//c");')),
        (key("// synthesis translate_off"), key("// synthesis translate_on")),
        (key("/* see a//b */ x = 1;", name="k.c"), key("/* see a//b */ x = 2;", name="k.c")),
        (key("""f('"', "a//b");""", name="k.c"), key("""f('"', "a//c");""", name="k.c")),
        (key("read a//b", name="run.ys"), key("read a//c", name="run.ys")),
        (key(""), key("", name="other.v")),
        (key(""), key("", argument="-O2")),
        (key(""), key("", tool="Yosys 2")),
    ],
)
def test_all_that_a_tool_acts_on_changes_the_key(one, other):
    assert one != other


def test_a_figure_must_say_where_it_came_from():
    with pytest.raises(ValidationError, match="no source is given for lut"):
        Report(lut=0)
    report = Report().updated("a simulation", latency_max=5).updated("Yosys", lut=0, dsp=None)
    assert report.sources == {"latency_max": "a simulation", "lut": "Yosys"}
