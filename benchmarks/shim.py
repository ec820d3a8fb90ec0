"""The shim against json-repair: what each gets right, and its time on 1 MB.

pip install --target PEERS json-repair
PYTHONPATH=PEERS python benchmarks/shim.py

The cases are model-written and model-labelled, and the shim has been fitted to every set of them.
The figure for unseen text is its first pass over the `blind` set, which cannot be made again.
"""

import argparse
import json
import random
import re
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import json_repair
from tabulate import tabulate

import gigachad

CASES = Path(__file__).parents[1] / "tests" / "parsing" / "cases"
WORDS = "valve pump seal heat flow gear belt load drift noise frame filter shaft rust".split()  # noqa: SIM905
Repair = Callable[[str], Any]


def records(size: int) -> list[dict[str, Any]]:
    chance = random.Random(0)
    return [
        {
            "id": index,
            "part_name": " ".join(chance.choices(WORDS, k=2)),
            "note": " ".join(chance.choices(WORDS, k=8)),
            "score": round(chance.random(), 3),
            "ok": chance.random() < 0.5,
            "tags": chance.sample(WORDS, 2),
        }
        for index in range(size // 165)
    ]


def workloads(size: int) -> dict[str, tuple[str, Any]]:
    """By name, a text of about `size` characters and the value that it means."""
    rows = records(size)
    text = json.dumps(rows)
    quoting = [row | {"note": f'the "{row["tags"][0]}" {row["note"]}'} for row in rows]
    numbers = [index * 7919 % 100_000 for index in range(size // 7)]
    return {
        "valid": (text, rows),
        "fenced, with prose": (f"Here it is:\n```json\n{text}\n```\nAnything else?", rows),
        "one trailing comma": (text[:-1] + ",]", rows),
        "numbers, one trailing comma": (json.dumps(numbers)[:-1] + ",]", numbers),
        "Python repr": (repr(rows), rows),
        "bare keys, trailing commas": (re.sub(r'"(\w+)":', r"\1:", text).replace("}", ",}"), rows),
        "no commas": (json.dumps(rows, indent=0).replace(",\n", "\n"), rows),
        "inner quotes": (json.dumps(quoting).replace('\\"', '"'), quoting),
    }


def best_time(repair: Repair, text: str, rounds: int) -> float:
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        repair(text)
        times.append(time.perf_counter() - start)
    return min(times)


def outcome(repair: Repair, text: str, expected: Any) -> str:
    """json-repair's way to decline is an empty string."""
    try:
        value = repair(text)
    except ValueError:
        value = ""
    if expected is None:
        return "rightly refused" if value == "" else "wrongly repaired"
    return "right" if value == expected else "refused" if value == "" else "wrong"


def accuracy() -> list[list[Any]]:
    table = []
    for name in ("kinds", "variants", "harder", "later", "held_out", "blind"):
        ours: Counter[str] = Counter()
        theirs: Counter[str] = Counter()
        for line in (CASES / f"{name}.jsonl").read_text("utf-8").splitlines():
            case = json.loads(line)
            for counts, repair in ((ours, gigachad.repair_json), (theirs, json_repair.loads)):
                with_schema = partial(repair, schema=case.get("schema"))
                counts[outcome(with_schema, case["input"], case["expected"])] += 1
        table += [[name, "shim", ours], [name, "json-repair", theirs]]
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--json", type=Path)
    options = parser.parse_args()
    print(f"json-repair {version('json-repair')}\n")

    columns = ["right", "wrong", "refused", "rightly refused", "wrongly repaired"]
    rows = [[name, tool, *(counts[each] for each in columns)] for name, tool, counts in accuracy()]
    print(tabulate(rows, ["cases", "tool", *columns], "github"), end="\n\n")

    rows = []
    for name, (text, meant) in workloads(options.size).items():
        assert gigachad.repair_json(text) == meant, name
        ours = best_time(gigachad.repair_json, text, options.rounds)
        theirs = best_time(json_repair.loads, text, options.rounds)
        agrees = outcome(json_repair.loads, text, meant)
        rows.append([name, len(text), ours * 1e3, theirs * 1e3, ours / theirs, agrees])
    headers = ["text", "characters", "shim ms", "json-repair ms", "ratio", "json-repair's value"]
    print(tabulate(rows, headers, "github", floatfmt=".2f"))
    if options.json:
        timings = {name: dict(zip(headers[1:], cells, strict=True)) for name, *cells in rows}
        found = {"json-repair": version("json-repair"), "timings": timings}
        options.json.write_text(json.dumps(found, indent=1) + "\n")


if __name__ == "__main__":
    main()
