"""The rules as a module of a user's own Snakefile, as docs/install.md shows it."""

import re
from pathlib import Path

import pytest

from tests.workflows.commands import call

PAGE = Path(__file__).parents[2] / "docs/install.md"
KERNEL = """\
#include "size.h"
void scale(const short in[N], short out[N]) {
  for (int i = 0; i < N; i++) out[i] = in[i] + 1;
}
"""


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "my board").mkdir()
    (folder / "Snakefile").write_text(re.search(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1])
    (folder / "scale.c").write_text(KERNEL)
    (folder / "size.h").write_text("#define N 24\n")
    (folder / "mine.yaml").write_text("board: pynq\n")
    return folder


def snakemake(folder, status=0):
    flags = "--cores", "1", "--scheduler", "greedy", "--configfile", "mine.yaml"
    return call("snakemake", *flags, cwd=folder, status=status)


def test_a_users_rule_gets_the_design_and_gets_it_again_when_a_header_changes(project):
    with (project / "Snakefile").open("a") as rules:
        rules.write('\nonsuccess:\n    print("my own handler", log)\n')
    for size in (24, 40):
        (project / "size.h").write_text(f"#define N {size}\n")
        assert "my own handler" in snakemake(project).stdout
        assert f"out[{size}]" in (project / "ip/scale.cpp").read_text()
    assert not (project / "results").exists()


def test_a_prefix_is_refused(project):
    text = (project / "Snakefile").read_text()
    (project / "Snakefile").write_text(text.replace("    config:", '    prefix: "hls"\n    config:'))
    done = snakemake(project, status=2)
    assert "cannot take a prefix\n  fix: give its config the key `results`" in done.stderr
