"""How often `facts` errs on answers that it was not fitted to, and what wrong answers score.

python benchmarks/facts.py [--json reports/evidence/facts.json]

Answers and labels are model-written. The held-out ones are on 40 tasks that are in no suite.
"""

import argparse
import csv
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tabulate import tabulate

import gigachad
from gigachad.core.files import read_text
from gigachad.scorers.facts import facts

ROOT = Path(__file__).parent.parent
HELD_OUT = ROOT / "tests" / "scorers" / "facts_held_out.jsonl"
TASKS = ROOT / "suites" / "tasks" / "ariz.jsonl"
SIDES = Path(__file__).with_name("facts_sides.csv")
"""Model-written: for each task, what is changed and what is gained and lost by it."""


def read_rows(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in read_text(path).splitlines()]


def answer(part: str, state: str, opposite: str, gain: str, loss: str) -> str:
    """In the form that the organ's prompt teaches."""
    verb = "are" if re.search(r"[^sa]s$|teeth", part) else "is"
    technical = f"If the {part} {verb} {state}, {gain} improves, but {loss} gets worse."
    physical = f"The {part} must be both {state} (for {gain}) and {opposite} (for {loss})."
    return json.dumps({"technical_contradiction": technical, "physical_contradiction": physical})


def held_out() -> Iterator[tuple[str, bool]]:
    for row in read_rows(HELD_OUT):
        ok = gigachad.score("facts", row["output"], {"facts": row["facts"]}).ok
        verdict = "sound" if row["sound"] else "wrong"
        yield verdict, ok
        yield f"{verdict}, {row['kind']}", ok
        yield f"{verdict}, {'keyed by field' if isinstance(row['facts'], dict) else 'plain'}", ok


def floor() -> Iterator[tuple[str, bool]]:
    tasks = {task["id"]: task for task in read_rows(TASKS)}
    for row in csv.DictReader(read_text(SIDES).splitlines()):
        task = tasks[row.pop("id")]
        words = dict.fromkeys(re.findall(r"[a-z]+", task["input"].lower()))
        answers = {
            "sound": answer(**row),
            "inverted": answer(**row | {"gain": row["loss"], "loss": row["gain"]}),
            "nonsense": answer(*sorted(words, key=len, reverse=True)[:5]),
        }
        for kind, output in answers.items():
            score = gigachad.score("facts", output, task)
            yield kind, score.ok
            for field, ok in score.fields.items():
                yield f"{kind}, {field} alone", ok


def tally(verdicts: Iterator[tuple[str, bool]]) -> dict[str, dict[str, int]]:
    groups = defaultdict(list)
    for name, ok in verdicts:
        groups[name].append(ok)
    return {name: {"accepted": sum(oks), "of": len(oks)} for name, oks in sorted(groups.items())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", type=Path, help="also write the figures to this file")
    arguments = parser.parse_args()
    tables = {"held_out": tally(held_out()), "ariz100": tally(floor())}
    for title, table in tables.items():
        rows = [(name, *counts.values()) for name, counts in table.items()]
        print(tabulate(rows, (title, "accepted", "of")), end="\n\n")
    if arguments.json:
        figures = {"version": vars(facts)["version"], **tables}
        arguments.json.write_text(json.dumps(figures, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
