"""Why a suite is red: what got worse, what changed, and the commonest new cause."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from gigachad.core.records import Gate, Judgement, Result
from gigachad.core.task import KEYS, Task
from gigachad.results.page import Block, Heading, Lines
from gigachad.results.suite import SuiteRun
from gigachad.results.wording import clipped, measure_of, percent, plural, rate_name

Json = dict[str, Any]
_EXAMPLES, _SHOWN_LINES = 3, 8
_NO_CHANGE = "nothing that the baseline records; of a test's own prompts, it has the system prompt"
_CAUSES = {
    "truncated": "the answer was cut off at max_tokens",
    "empty": "the answer was empty",
    "error": "the model or a check broke",
    "unchecked": "the answer failed its check",
    "wrong_value": "the answer was wrong",
    "lower": "the answer scored lower",
}


def key_text(task: Task) -> str | None:
    if task.tests is not None or not task.has_key:
        return task.tests
    key = next(task[name] for name in KEYS if name in task)
    return key if isinstance(key, str) else json.dumps(key, ensure_ascii=False)


def is_red_in(suite: str, gate: Gate) -> bool:
    return gate.status == "fail" and gate.name.startswith(f"{suite}.")


def explain(suite: SuiteRun, judgement: Judgement) -> Json | None:
    """Only for a red suite that lost tasks. Any other red gate says all that there is to say."""
    comparison = judgement.comparisons.get(suite.name, {})
    red = {
        gate.name.partition(".")[2]: gate.detail
        for gate in judgement.gates
        if is_red_in(suite.name, gate)
    }
    lost = [
        _regression(suite.tasks[name], result, old)
        for name, old in comparison.get("regressions", {}).items()
        for result in suite.results[name]
        if result.run == old["run"]
    ]
    if not (red and lost):
        return None
    [(code, count)] = Counter(each["code"] for each in lost).most_common(1)
    # A task that lost only a score or its check was wrong before too, and shows less.
    passes = (change for name, change in comparison["rates"].items() if name.endswith("pass_rate"))
    passed = {task for change in passes for task in change.get("lost", ())}
    lost.sort(key=lambda each: (each["code"] != code, each["task"] not in passed))
    cause = _CAUSES.get(code, code.replace("_", " "))
    return {
        "worse": list(_worse(suite, comparison["rates"], red)),
        "changed": comparison["edits"],
        "cause": f"{cause}, in {count:,} of {plural(len(lost), 'task')} that got worse",
        "examples": lost[:_EXAMPLES],
    }


def _worse(suite: SuiteRun, rates: Json, red: dict[str, str]) -> Iterator[str]:
    keyed = sum(any(result.keyed for result in runs) for runs in suite.results.values())
    for name, detail in red.items():
        if name == "organ_pass_rate" and suite.plan.policy == "organ_only" and "pass_rate" in red:
            continue
        if change := rates.get(name):
            what = rate_name(name, measure_of(keyed, len(suite.results)))
            moved = f"{percent(change['old'])} -> {percent(change['new'])}"
            yield f"{what}, {moved} on {plural(change['tasks'], 'task')}"
        else:
            yield f"{name.removeprefix('floors.')}, {clipped(detail.partition('; ')[0], 160)}"


def _regression(task: Task, result: Result, old: Json) -> Json:
    answer, code, reason = result.final, result.code, result.reason
    if old["first"]:
        answer = result.final if result.organ_answer is None else result.organ_answer
        code, reason = result.organ_code, result.failures.get("organ", "")
    elif code == "ok":
        code, reason = "unchecked" if result.checked is False else "lower", ""
    given = task.input.removeprefix(f"{task.id}\n")  # An ordinary test's starts with its name.
    shown = {"task": task.id, "run": result.run, "input": given, "key": key_text(task)}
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
        lines += [] if found["changed"] else [f"Changed: {_NO_CHANGE}"]
        yield Lines([*lines, f"Commonest new cause: {found['cause']}"])
        for example in found["examples"]:
            labels = {"input": "input", "key": "key", "old": "old", "new": "new", "reason": "why"}
            texts = {label: example[part] for part, label in labels.items()}
            shown = [
                f"  {label + ':':<7}{clipped(text) or '(empty)'}"
                for label, text in texts.items()
                if text or (text == "" and label != "why")
            ]
            run = f", run {example['run']}" if len(summary["suites"][name]["runs"]) > 1 else ""
            yield Lines([example["task"] + run, *shown])
