"""Telling the user what slow work is going on."""

import math
import sys
import time
from typing import TextIO

from gigachad.core.terminal import printable

# Save the cursor, write without wrapping, and go back: pytest's dots carry on where they were.
_IN_PLACE = "\x1b7\x1b[?7l {}\x1b[K\x1b[?7h\x1b8"


class Progress:
    """One line rewritten in place on a terminal; in a log, a new line now and then."""

    def __init__(self) -> None:
        self.stream: TextIO | None = None
        """Standard error, unless pytest is capturing that."""
        self._shown_at = time.monotonic()
        self._on_screen = False

    def show(self, message: str, *, always: bool = False) -> None:
        waited = math.inf if always else time.monotonic() - self._shown_at
        stream = self.stream or sys.stderr
        if waited >= 0.1 and ((live := stream.isatty()) or waited >= 10):
            text = f"gigachad: {printable(message)}"
            stream.write(_IN_PLACE.format(text) if live else f"{text}\n")
            stream.flush()
            self._shown_at, self._on_screen = time.monotonic(), live

    def clear(self) -> None:
        if self._on_screen:
            self._on_screen = False
            print("\x1b[K", end="", file=self.stream or sys.stderr, flush=True)


progress = Progress()
