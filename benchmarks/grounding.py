"""What the checks can and cannot tell, on model-written answers that they were not fitted to.

    python benchmarks/grounding.py [--claims]

`--claims` also scores the near misses of `claim_extractor` by entailment, which loads a model.
That check's rules were developed on those near misses; the entailment model was not.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from tabulate import tabulate

from gigachad import verify

CASES = Path(__file__).parent.parent / "tests" / "routes"


def rows(name: str) -> list[dict[str, Any]]:
    return list(map(json.loads, (CASES / name).read_text(encoding="utf-8").splitlines()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--claims", action="store_true")
    with_model = parser.parse_args().claims
    passed: dict[tuple[str, str], list[bool]] = defaultdict(list)
    for row in rows("fresh_answers.jsonl"):
        if row["set"] == "held_out":
            key = ("good", row["route"]) if row["good"] else ("wrong", row["kind"])
            passed[key].append(verify(row["route"], row["output"], row["task"]).ok)
    for row in rows("near_misses.jsonl"):
        if row["route"] != "claim_extractor":
            continue
        tasks = {"claims, by the check": row["task"]}
        if with_model:
            tasks["claims, with `context`"] = {"input": row["task"], "context": row["task"]}
        for name, task in tasks.items():
            for label in ("good", "wrong"):
                passed[label, name] += (verify(row["route"], one, task).ok for one in row[label])
    table = [(*key, sum(oks), len(oks)) for key, oks in sorted(passed.items())]
    print(tabulate(table, ("answers", "route or kind", "passed", "of")))


if __name__ == "__main__":
    main()
