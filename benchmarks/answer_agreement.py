"""How often the `answer` scorer agrees with the people who labelled EVOUNA, beside its controls.

python benchmarks/answer_agreement.py ../shared/data/evouna_triviaqa.json

The scorer was tuned on the questions at even places in the file. Those at odd places are held out.
"""

import argparse
import json
import random
import re
import string
from pathlib import Path

from gigachad.core.task import Task
from gigachad.results.stats import estimate_by_task
from gigachad.scorers import Scorer

SOURCE = "EVOUNA, TriviaQA part: Wang et al. 2023, wangcunxiang/QA-Eval at 90007d3, Apache-2.0"
SYSTEMS = ("fid", "gpt35", "chatgpt", "gpt4")
ANSWER = Scorer("answer")


def task_of(row: dict) -> Task:
    keys = [key for key in row["golden_answer"].split("/") if key.strip()]
    return Task(row["question"], expected=keys)


def scored(output: str, task: Task) -> bool:
    return ANSWER(output, task).ok


def contained(output: str, task: Task) -> bool:
    def plain(text: str) -> str:
        text = text.lower().translate(str.maketrans("", "", string.punctuation))
        return " ".join(re.sub(r"\b(a|an|the)\b", " ", text).split())

    return any(key in plain(output) for key in filter(None, map(plain, task.expected)))


def agreement(rows: list[dict], judge, systems=SYSTEMS) -> dict:
    """Intervals are over questions, since one question's answers are alike."""
    pairs = [
        [(judge(row[f"answer_{one}"], task_of(row)), row[f"judge_{one}"]) for one in systems]
        for row in rows
    ]
    flat = [pair for own in pairs for pair in own]
    return {
        "agreement": estimate_by_task([ours == theirs for ours, theirs in own] for own in pairs),
        "right_accepted": [flat.count((True, True)), sum(theirs for _, theirs in flat)],
        "wrong_accepted": [flat.count((True, False)), sum(not theirs for _, theirs in flat)],
    }


def wrong_by_design(rows: list[dict], judge) -> dict:
    """Passes, of answers made from short ones that people labelled right."""
    rng = random.Random(0)
    rows = [row for row in rows if row["judge_fid"]]
    passed: dict[str, list[bool]] = {}
    for row in rows:
        right, others = row["answer_fid"], rng.sample([one for one in rows if one is not row], 4)
        guesses = [other["answer_fid"] for other in others]
        guesses.insert(rng.randrange(5), right)
        made = {
            "nonsense": "Bury the needs in custard, since the purple ladder hums.",
            "the_question": row["question"],
            "another_questions_answer": others[0]["answer_gpt4"],
            "negated": f"It is not {right}.",
            "two_guesses": f"Either {others[0]['answer_fid']} or {right}.",
            "five_guesses": ", ".join(guesses),
        }
        for kind, output in made.items():
            passed.setdefault(kind, []).append(judge(output, task_of(row)))
    return {kind: [sum(found), len(found)] for kind, found in passed.items()}


def halves(path: Path) -> list[list[dict]]:
    """Without the questions that the labellers marked as improper."""
    rows = json.loads(path.read_bytes())
    return [[row for row in rows[start::2] if not row["improper"]] for start in (0, 1)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=Path("reports/evidence/answer.json"))
    arguments = parser.parse_args()
    tuning, held_out = halves(arguments.data)
    evidence = {"source": SOURCE, "systems": SYSTEMS, "scorer": ANSWER.fingerprint}
    for name, judge in (("answer", scored), ("containment", contained)):
        evidence[name] = {
            "tuning": agreement(tuning, judge),
            "held_out": agreement(held_out, judge),
            "held_out_bing": agreement(held_out, judge, ("newbing",)),
            "held_out_wrong_by_design": wrong_by_design(held_out, judge),
        }
    evidence["accept_all"] = {"held_out": agreement(held_out, lambda *_: True)}
    arguments.out.write_text(json.dumps(evidence, indent=2) + "\n")
    print(json.dumps(evidence))


if __name__ == "__main__":
    main()
