"""Classify a seeded sample of BANKING77 through pytest, and set the floors beside the figures.

python benchmarks/banking77.py ../shared/data/banking77_test.csv
"""

import argparse
import csv
import json
import random
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from sklearn.metrics import f1_score

SOURCE = "BANKING77, test split: Casanueva et al. 2020, PolyAI, CC BY 4.0"
CONFIG = """\
[organs.intent]
prompt = {prompt}
schema = {{ type = "string", enum = {classes} }}
constrain = true
max_tokens = 32

[suites.banking]
tasks = "tasks.jsonl"
route = "intent"
scorers = ["label"]
"""
TEST = "import pytest\n\n@pytest.mark.banking\ndef test_intent(outcome):\n    outcome.check()\n"


def run_suite(rows: list[dict[str, str]], classes: list[str], folder: Path) -> dict:
    prompt = "Name the intent of the bank customer's message. The intents: " + ", ".join(classes)
    config = CONFIG.format(prompt=json.dumps(prompt), classes=json.dumps(classes))
    (folder / "gigachad.toml").write_text(config)
    (folder / "tasks.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    (folder / "test_banking.py").write_text(TEST)
    options = ["-q", "-m", "banking", "--gigachad-update", "--gigachad-out=out"]
    subprocess.run([sys.executable, "-m", "pytest", *options], cwd=folder, check=True)
    return json.loads((folder / "out/summary.json").read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, default=300)
    parser.add_argument("--out", type=Path, default=Path("reports/evidence/banking77.json"))
    arguments = parser.parse_args()
    with arguments.data.open(encoding="utf-8", newline="") as file:
        rows = [
            {"id": f"B{place}", "input": row["text"].strip(), "expected": row["category"]}
            for place, row in enumerate(csv.DictReader(file))
        ]
    classes = sorted({row["expected"] for row in rows})
    rows = random.Random(0).sample(rows, arguments.rows)
    with tempfile.TemporaryDirectory() as folder:
        summary = run_suite(rows, classes, Path(folder))
    suite, answers = summary["suites"]["banking"], {r["task"]: r["label"] for r in summary["rows"]}
    keys, given = [row["expected"] for row in rows], [answers[row["id"]] or "" for row in rows]
    named = sorted(set(keys))
    [(majority, count)] = Counter(keys).most_common(1)
    evidence = {
        "source": SOURCE,
        "model": suite["model"],
        "tasks": len(rows),
        "classes": len(classes),
        "classes_in_sample": len(named),
        "accuracy": suite["metrics"]["label"],
        "macro_f1": suite["metrics"]["macro_f1"],
        "scikit_learn_macro_f1": f1_score(keys, given, labels=named, average="macro"),
        "majority_class": {
            "accuracy": count / len(rows),
            "macro_f1": f1_score(keys, [majority] * len(rows), average="macro"),
        },
        "commonest_answers": dict(Counter(given).most_common(5)),
    }
    arguments.out.write_text(json.dumps(evidence, indent=2) + "\n")
    print(json.dumps(evidence, indent=2))


if __name__ == "__main__":
    main()
