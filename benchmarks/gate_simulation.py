"""How often the gates are wrong about a noisy model, through pytest with default options.

    python benchmarks/gate_simulation.py [--trials N] [--json FILE]

Each trial draws 30 tasks, records a baseline, and then gates the same model and a worse one.
"""

import argparse
import io
import json
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any

import pytest
from tabulate import tabulate

from gigachad import Request
from gigachad.results.stats import wilson

TASKS = 30
CONFIG = """\
[profiles.default]
model = "python:simulated:model"
fallback = "none"

[organs.coin]
prompt = ""
schema = {{ type = "object" }}

[suites.coins]
tasks = "tasks.jsonl"
route = "coin"
policy = "{policy}"
"""
TEST = "import pytest\n\n@pytest.mark.coins\ndef test_coin(outcome):\n    outcome.check()\n"


def mixed(random: Random) -> float:
    """Half of the tasks are easy, a fifth are hard, and the rest are anywhere between."""
    low, high = random.choices([(0.9, 1), (0, 0.1), (0.1, 0.9)], [5, 2, 3])[0]
    return random.uniform(low, high)


DIFFICULTIES: dict[str, Callable[[Random], float]] = {
    "mixed": mixed,
    "uniform": lambda random: random.random(),
}
SETUPS = [("mixed", "organ_only"), ("uniform", "organ_only"), ("mixed", "escalate")]


def spread(chances: list[float], drop: float) -> list[float]:
    return [chance * max(0, 1 - drop * TASKS / sum(chances)) for chance in chances]


def whole_tasks(chances: list[float], drop: float) -> list[float]:
    lost = [
        min(chance, max(0, drop * TASKS - sum(chances[:at]))) for at, chance in enumerate(chances)
    ]
    return [chance - part for chance, part in zip(chances, lost, strict=True)]


CHANGES: dict[str, Callable[[list[float]], list[float]]] = {
    "none": lambda chances: chances,
    "10 points, spread": lambda chances: spread(chances, 0.10),
    "15 points, spread": lambda chances: spread(chances, 0.15),
    "15 points, whole tasks": lambda chances: whole_tasks(chances, 0.15),
}


class Simulated(ModuleType):
    """A model that, like a server, ignores its seed. A repair succeeds as often as a first try."""

    def __init__(self, seed: int) -> None:
        super().__init__("simulated")
        self.random, self.calls = Random(seed), 0
        self.chances: list[float] = []

    def model(self, request: Request) -> str:
        self.calls += 1
        return "{}" if self.random.random() < self.chances[int(request.task)] else "no"


def run(root: Path, *words: str) -> bool:
    """Whether pytest was red."""
    quiet = [
        "-q",
        "--tb=no",
        "-p",
        "no:cacheprovider",
        "--import-mode=importlib",
        "-p",
        "no:benchmark",
    ]
    with (
        redirect_stdout(io.StringIO()),
        redirect_stderr(io.StringIO()),
        TemporaryDirectory() as out,
    ):
        status = pytest.main([str(root / "test_coins.py"), f"--gigachad-out={out}", *quiet, *words])
    if status not in (0, 1):
        raise RuntimeError(f"pytest ended with {status!r}")
    return status == 1


def measure(difficulty: str, policy: str, trials: int) -> list[dict[str, Any]]:
    model = sys.modules["simulated"] = Simulated(seed=1)
    red, calls = Counter[str](), Counter[str]()
    with TemporaryDirectory() as folder:
        root = Path(folder)
        (root / "gigachad.toml").write_text(CONFIG.format(policy=policy))
        (root / "test_coins.py").write_text(TEST)
        (root / "tasks.jsonl").write_text("".join(f'{{"input": "{n}"}}\n' for n in range(TASKS)))
        for _ in range(trials):
            chances = [DIFFICULTIES[difficulty](model.random) for _ in range(TASKS)]
            (root / "baselines/default/coins.json").unlink(missing_ok=True)
            for name in ("update", *CHANGES):
                model.chances, model.calls = CHANGES.get(name, list)(chances), 0
                red[name] += run(root, *["--gigachad-update"] * (name == "update"))
                calls[name] += model.calls
    return [
        {
            "difficulty": difficulty,
            "policy": policy,
            "change": name,
            "trials": trials,
            "red": red[name] / trials,
            "calls": calls[name] / trials,
        }
        for name in calls
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--trials", type=int, default=300)
    parser.add_argument("--json", type=Path)
    arguments = parser.parse_args()
    rows = [row for setup in SETUPS for row in measure(*setup, arguments.trials)]
    cells = [
        [
            *(row[key] for key in ("difficulty", "policy", "change")),
            "{:.1%} ({:.1%}-{:.1%})".format(row["red"], *wilson(row["red"], row["trials"])),
            round(row["calls"]),
        ]
        for row in rows
    ]
    print(
        tabulate(cells, ["Difficulty", "Policy", "Change", "Red (95% interval)", "Calls"], "github")
    )
    if arguments.json:
        arguments.json.write_text(json.dumps({"stand_in": True, "rows": rows}, indent=1) + "\n")


if __name__ == "__main__":
    main()
