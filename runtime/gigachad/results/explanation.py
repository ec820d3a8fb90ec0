"""Why a suite is red: what got worse, what changed, and the commonest new cause."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from gigachad.core.records import Judgement, Result
from gigachad.core.task import KEYS, Task
from gigachad.results.page import Block, Heading, Lines
from gigachad.results.suite import SuiteRun
from gigachad.results.wording import clipped, percent, plural

Json = dict[str, Any]
_EXAMPLES, _SHOWN_LINES = 3, 8
_CAUSES = {
    "truncated": "the answer was cut off at max_tokens",
    "empty": "the answer was empty",
    "error": "the model or a check broke",
    "unchecked": "the answer failed its check",
    "lower": "the answer scored lower",
}
_RATES = {
    "pass_rate": "final answers that pass",
    "organ_pass_rate": "first answers that pass",
    "checked_rate": "answers that pass the check",
    "repair_rate": "failures that are repaired",
    "wound_rate": "failures that the wound repairs",
}


def key_text(task: Task) -> str | None:
    if task.tests is not None or not task.has_key:
        return task.tests
    return json.dumps(next(task[name] for name in KEYS if name in task), ensure_ascii=False)


def explain(suite: SuiteRun, judgement: Judgement) -> Json | None:
    """Only for a red suite that lost tasks. Any other red gate says all that there is to say."""
    comparison = judgement.comparisons.get(suite.name, {})
    failed = [gate.name for gate in judgement.gates if gate.status == "fail"]
    red = [name.partition(".")[2] for name in failed if name.startswith(f"{suite.name}.")]
    lost = [
        _regression(suite.tasks[name], result, old)
        for name, old in comparison.get("regressions", {}).items()
        for result in suite.results[name]
        if result.run == old["run"]
    ]
    if not (red and lost):
        return None
    [(code, count)] = Counter(each["code"] for each in lost).most_common(1)
    lost.sort(key=lambda each: each["code"] != code)
    cause = _CAUSES.get(code, code.replace("_", " "))
    return {
        "worse": list(_worse(suite, comparison["rates"], red)),
        "changed": comparison["edits"],
        "cause": f"{cause}, in {count:,} of {plural(len(lost), 'task')} that got worse",
        "examples": lost[:_EXAMPLES],
    }


def _worse(suite: SuiteRun, rates: Json, red: list[str]) -> Iterator[str]:
    if suite.plan.policy == "organ_only" and "pass_rate" in red:
        red = [name for name in red if name != "organ_pass_rate"]
    for name in red:
        if change := rates.get(name):
            what = _RATES.get(name, name.replace("scores.", "the score "))
            moved = f"{percent(change['old'])} -> {percent(change['new'])}"
            yield f"{what}, {moved} on {plural(change['tasks'], 'task')}"
        else:
            yield f"the gate {name}"


def _regression(task: Task, result: Result, old: Json) -> Json:
    answer, code, reason = result.final, result.code, result.reason
    if old["first"]:
        answer = result.final if result.organ_answer is None else result.organ_answer
        code, reason = result.organ_code, result.failures.get("organ", "")
    elif code == "ok":
        code, reason = "unchecked" if result.checked is False else "lower", ""
    shown = {"task": task.id, "run": result.run, "input": task.input, "key": key_text(task)}
    return shown | {"old": old["answer"], "new": answer, "code": code, "reason": reason}


def explanation_blocks(summary: Json) -> Iterator[Block]:
    for name, found in summary.get("explanations", {}).items():
        yield Heading(f"{name} got worse")
        lines = [f"Worse: {each}" for each in found["worse"]]
        for edit in found["changed"]:
            lines.append(f"Changed: {edit['name']}")
            lines += [
                f"  {line[0]} {clipped(line[1:], 200)}" for line in edit["diff"][:_SHOWN_LINES]
            ]
            if more := edit["diff"][_SHOWN_LINES:]:
                lines.append(f"  and {plural(len(more), 'more line')}")
        lines += [] if found["changed"] else ["Changed: nothing that the baseline records"]
        yield Lines([*lines, f"Commonest new cause: {found['cause']}"])
        for example in found["examples"]:
            labels = {"input": "input", "key": "key", "old": "old", "new": "new", "reason": "why"}
            texts = {label: example[part] for part, label in labels.items()}
            shown = [
                f"  {label + ':':<7}{clipped(text) or '(empty)'}"
                for label, text in texts.items()
                if text or (text == "" and label != "why")
            ]
            yield Lines([f"{example['task']}, run {example['run']}", *shown])
