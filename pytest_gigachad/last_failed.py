"""Keeping `--lf` honest: a gate is no test that pytest could run again, but its suite is."""

from collections import defaultdict

import pytest

from gigachad.core.records import Gate

_KEY = "cache/lastfailed"


def failed_last_time(config: pytest.Config) -> set[str]:
    """The test functions that `--lf` is about to run again."""
    if not config.getoption("lf", False):
        return set()
    return {nodeid.partition("[")[0] for nodeid in config.cache.get(_KEY, {})}


class LastFailed:
    def __init__(self) -> None:
        self.tests: dict[str, set[str]] = defaultdict(set)
        """By suite, the node ids that ran."""
        self._red: set[str] = set()

    def note(self, gates: list[Gate]) -> None:
        for gate in (gate for gate in gates if gate.status == "fail"):
            suite = gate.name.partition(".")[0]
            self._red |= {suite} if suite in self.tests else self.tests.keys()

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._red and (cache := getattr(session.config, "cache", None)):
            tests = (nodeid for suite in sorted(self._red) for nodeid in sorted(self.tests[suite]))
            cache.set(_KEY, cache.get(_KEY, {}) | dict.fromkeys(tests, True))
