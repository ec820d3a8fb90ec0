"""Run a command for as long as the process that started this script wants it.

That process may be killed outright, and so cannot be relied on to tidy up. It says stop by writing
to this script's input, by closing it, or by being gone.
"""

import ctypes
import os
import signal
import subprocess
import sys
from contextlib import suppress
from threading import Thread

_PR_SET_PDEATHSIG = 1


def keep(owner: int, command: list[str]) -> int:
    on_start = _die_with_the_keeper if sys.platform == "linux" else None
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL, preexec_fn=on_start)
    told = Thread(target=os.read, args=(0, 1), daemon=True)
    told.start()
    # A fork of the owner may hold the pipe open. On Windows, a launcher may be the parent.
    while told.is_alive() and (os.name == "nt" or os.getppid() == owner):
        with suppress(subprocess.TimeoutExpired):
            status = child.wait(0.05)
            return status if status >= 0 else 128 - status
    child.kill()
    child.wait()
    return 0


def _die_with_the_keeper() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


if __name__ == "__main__":
    sys.exit(keep(int(sys.argv[1]), sys.argv[2:]))
