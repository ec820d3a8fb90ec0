"""Time a whole pytest command against a mock server that takes a fixed time over each reply.

python benchmarks/server.py
"""

import argparse
import math
import statistics
import sys
import time

from whole_command import ROOT, time_ariz

from gigachad.backends.openai.endpoint import Endpoint
from gigachad.config import load_config
from gigachad.core.task import Task

sys.path.append(str(ROOT / "tests"))
from mock_server import MockServer, Reply, answer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=200)
    parser.add_argument("--reply-ms", type=float, default=200)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    delay, count = arguments.reply_ms / 1000, arguments.tasks
    tasks = [
        Task(f"A beam {n} m long must be stiff, but a thicker one sags under its weight.", f"B/{n}")
        for n in range(1, count + 1)
    ]
    # Well formed but borrowed, so that the verifier has all its work to do.
    reply = answer(load_config(ROOT).organs["ariz"].examples[0].text)

    def slowly(_: object) -> Reply:
        time.sleep(delay)
        return reply

    with MockServer(slowly) as server:
        times = [time_ariz(server.spec, tasks)[0] for _ in range(arguments.repeats)]
    if len(server.bodies) != count * arguments.repeats:
        raise SystemExit(f"the server was asked {len(server.bodies)} times")
    at_once = Endpoint("mock", server.url).concurrency
    print(
        f"{count} tasks at {arguments.reply_ms:g} ms a reply, {at_once} at once:"
        f" median {statistics.median(times):.2f} s, slowest {max(times):.2f} s of {len(times)}."
        f" Waiting alone takes {math.ceil(count / at_once) * delay:.2f} s;"
        f" one at a time, {count * delay:.1f} s."
    )


if __name__ == "__main__":
    main()
