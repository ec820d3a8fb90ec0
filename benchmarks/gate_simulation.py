"""How often the noisy rule turns a suite red, by seeded simulation. It measures no time.

    python benchmarks/gate_simulation.py [--trials 2000]

Each trial draws new tasks, a baseline and a run, and passes them through the comparison that
the gates use. A trial is red where either of the suite's two comparisons fails.
"""

import argparse
from collections.abc import Callable
from random import Random
from typing import NamedTuple

from tabulate import tabulate

from gigachad.core.settings import Gates
from gigachad.results.comparison import Comparison, RateChange
from gigachad.results.scores import Case, Scores, TaskScores
from gigachad.results.stats import wilson

Chances = list[float]
REPAIR_CHANCE = 0.5
DROP = 0.15


def mixed(random: Random) -> float:
    """Half of the tasks are easy, a fifth hard, and the rest anywhere between."""
    low, high = random.choices([(0.9, 1.0), (0.0, 0.1), (0.1, 0.9)], [5, 2, 3])[0]
    return random.uniform(low, high)


DIFFICULTIES: dict[str, Callable[[Random], float]] = {
    "mixed": mixed,
    "coin tosses": lambda random: 0.5,
    "mostly hard": lambda random: random.uniform(0.0, 0.15),
}


def thinned(chances: Chances) -> Chances:
    """Every task gets harder in proportion, by 15 points in all."""
    kept = 1 - DROP * len(chances) / sum(chances)
    return [chance * kept for chance in chances]


def broken(chances: Chances) -> Chances:
    """A few tasks are lost outright, by 15 points in all: the hardest drop to tell from noise."""
    due, after = DROP * len(chances), []
    for chance in chances:
        taken = min(chance, due)
        after.append(chance - taken)
        due -= taken
    return after


CHANGES: dict[str, Callable[[Chances], Chances]] = {
    "none": list,
    "15 points, spread": thinned,
    "15 points, whole tasks": broken,
    "collapse to 10%": lambda chances: [min(chance, 0.1) for chance in chances],
}


class Scenario(NamedTuple):
    change: str
    difficulty: str
    tasks: int
    baseline_runs: int
    runs: int
    copied: bool = False
    """A task's runs repeat one answer, as those of a greedy model on another CPU do."""


SCENARIOS = [
    Scenario("none", "mixed", 30, 1, 1),
    Scenario("none", "mixed", 30, 5, 5),
    Scenario("none", "mixed", 100, 5, 5),
    Scenario("none", "mixed", 30, 5, 1),
    Scenario("none", "mixed", 30, 1, 5),
    Scenario("none", "mixed", 100, 5, 5, copied=True),
    Scenario("none", "mostly hard", 30, 5, 1),
    Scenario("none", "coin tosses", 8, 1, 1),
    Scenario("none", "coin tosses", 100, 1, 1),
    Scenario("none", "coin tosses", 100, 5, 5),
    Scenario("15 points, spread", "mixed", 100, 5, 5),
    Scenario("15 points, whole tasks", "mixed", 100, 5, 5),
    Scenario("15 points, spread", "mixed", 30, 5, 5),
    Scenario("15 points, spread", "mixed", 30, 1, 1),
    Scenario("collapse to 10%", "mixed", 30, 1, 1),
    Scenario("collapse to 10%", "mixed", 30, 5, 1),
]


def draw(chances: Chances, runs: int, copied: bool, random: Random) -> Scores:
    def case(chance: float) -> Case:
        if random.random() < chance:
            return Case(True, "organ", 1, 0)
        # Repair does not depend on the change, so it hides part of the drop from `pass_rate`.
        return Case(False, "wound" if random.random() < REPAIR_CHANCE else "miss", 2, 0)

    def task(chance: float) -> TaskScores:
        cases = [case(chance)] * runs if copied else [case(chance) for _ in range(runs)]
        return TaskScores.of("", dict(enumerate(cases)))

    return Scores(
        suite="simulated",
        policy="escalate",
        fallback=False,
        seed=0,
        repeatable=False,
        organ_repeatable=False,
        instruction_set="",
        fingerprint={},
        seconds_per_case=0.0,
        tasks={str(number): task(chance) for number, chance in enumerate(chances)},
    )


def share_red(scenario: Scenario, trials: int, seed: int = 0) -> float:
    random = Random(f"{seed} {scenario}")
    red = 0
    for _ in range(trials):
        chances = [DIFFICULTIES[scenario.difficulty](random) for _ in range(scenario.tasks)]
        old = draw(chances, scenario.baseline_runs, scenario.copied, random)
        new = draw(CHANGES[scenario.change](chances), scenario.runs, scenario.copied, random)
        changes = Comparison(old, new, Gates().margin).rates.values()
        red += any(isinstance(change, RateChange) and change.worse for change in changes)
    return red / trials


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rows = []
    for scenario in SCENARIOS:
        share = share_red(scenario, arguments.trials, arguments.seed)
        low, high = wilson(share, arguments.trials)
        difficulty = scenario.difficulty + (", runs copied" if scenario.copied else "")
        runs = f"{scenario.baseline_runs}, {scenario.runs}"
        red = f"{share:.2%} ({low * 100:.2f}-{high * 100:.2f})"
        rows.append([scenario.change, difficulty, scenario.tasks, runs, red])
    headers = ["Change", "Difficulty", "Tasks", "Runs: baseline, now", "Red (95% interval)"]
    print(tabulate(rows, headers, tablefmt="github"))


if __name__ == "__main__":
    main()
