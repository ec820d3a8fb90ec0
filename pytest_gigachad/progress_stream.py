"""Progress that gets past pytest's capture, and keeps clear of its dots."""

import io
import os

import pytest

from gigachad.core.progress import progress


class ProgressStream(io.TextIOWrapper):
    """Standard error as it is now: pytest redirects it while tests run, when progress is wanted."""

    def __init__(self, config: pytest.Config) -> None:
        super().__init__(os.fdopen(os.dup(2), "wb"), errors="backslashreplace")
        self._config, self._after_dots = config, False
        self._replaced, progress.stream = progress.stream, self

    def write(self, text: str) -> int:
        if self._after_dots and text.endswith("\n"):  # A line in a log, not one drawn in place.
            self._after_dots = False
            has_terminal = self._config.pluginmanager.has_plugin("terminalreporter")
            if has_terminal and self._config.get_terminal_writer().width_of_current_line:
                super().write("\n")
        return super().write(text)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logstart(self) -> None:
        progress.clear()
        self._after_dots = True

    pytest_runtest_logreport = pytest_runtest_logstart

    def pytest_unconfigure(self) -> None:
        progress.clear()
        progress.stream = self._replaced
        self.close()
