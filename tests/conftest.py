"""A test that lacks its outside judge skips with a reason. With `--no-skips`, as in CI, it fails."""

import gc
from pathlib import Path

import pytest

OPTIONAL = Path(__file__).with_name("shared")  # these read files from outside the repository

gc.set_threshold(200_000)  # as the command line does


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail each test that would skip")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("no_skips") and not item.path.is_relative_to(OPTIONAL):
        report.outcome, report.longrepr = "failed", f"{report.longrepr[2]}, and --no-skips is set"
    return report
