import io
from types import SimpleNamespace

import pytest

from gigachad.core import progress as module


@pytest.fixture
def shown(monkeypatch):
    """What is written when each message comes at its second."""

    def show(messages, *, terminal, always=False):
        clock = SimpleNamespace(monotonic=lambda: 0)
        monkeypatch.setattr(module, "time", clock)
        progress = module.Progress()
        progress.stream = stream = io.StringIO()
        stream.isatty = lambda: terminal
        for second, message in messages.items():
            clock.monotonic = lambda second=second: second
            progress.show(message, always=always)
        progress.clear()
        return stream.getvalue()

    return show


def test_a_log_gets_a_plain_line_now_and_then(shown):
    messages = {1: "a", 10: "b", 19: "c", 20: "d"}
    assert shown(messages, terminal=False) == "gigachad: b\ngigachad: d\n"


def test_a_terminal_gets_one_line_that_is_erased_at_the_end(shown):
    text = shown({1: "first", 1.01: "too soon", 2: "second"}, terminal=True)
    assert [word in text for word in ("first", "too soon", "second", "\n")] == [1, 0, 1, 0]
    assert text.endswith("\x1b8\x1b[K")


def test_an_urgent_message_comes_at_once_and_stays_text(shown):
    text = shown({0: "model\x1b[2J"}, terminal=False, always=True)
    assert text.startswith("gigachad: model")
    assert "\x1b" not in text
