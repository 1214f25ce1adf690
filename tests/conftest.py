"""Fixtures that all tests share."""

pytest_plugins = ["tests.support.fixtures", "tests.support.models"]
