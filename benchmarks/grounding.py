"""How often the engineering verifiers err on answers that no rule was fitted to.

python benchmarks/grounding.py
"""

import json
from collections import defaultdict
from pathlib import Path

from tabulate import tabulate

from gigachad import verify
from gigachad.core.files import read_text

ANSWERS = Path(__file__).parent.parent / "tests" / "verifiers" / "fresh_answers.jsonl"


def main() -> None:
    rows = [r for r in map(json.loads, read_text(ANSWERS).splitlines()) if r["set"] == "held_out"]
    tasks = {row["task"] for row in rows}
    errors: dict[tuple[str, str], list[bool]] = defaultdict(list)
    for row in rows:
        route, output = row["route"], row["output"]
        passed = verify(route, output, row["task"]).ok
        if row["good"]:
            errors["good, rejected", route].append(not passed)
            elsewhere = (verify(route, output, task).ok for task in tasks - {row["task"]})
            errors["good, accepted for another task", route] += elsewhere
        else:
            errors["wrong, accepted", row["kind"]].append(passed)
    table = [(*key, sum(wrong), len(wrong)) for key, wrong in sorted(errors.items())]
    print(tabulate(table, ("answers", "route or kind", "errors", "of")))


if __name__ == "__main__":
    main()
