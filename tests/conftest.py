"""Fixtures that all tests share."""

import pytest

pytest_plugins = [
    "tests.support.disks",
    "tests.support.fixtures",
    "tests.support.fleet",
    "tests.support.models",
    "tests.support.runtimes",
    "tests.support.things",
]


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail any test that would be skipped")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"skipping is forbidden: {report.longrepr[2]}"
    return report
