"""The wound against the alternatives, on the same `ariz` failures, all scored by the key.

    python benchmarks/rescue.py suites/tasks/rescue.jsonl --json OUT.json --answers OUT.jsonl

The failures are greedy answers that fail the check even after the shim, whichever model wrote them.
The profile's model repairs them, as in `pytest -m rescue`.
Every method gets the shim's help, and only the check chooses among drafts.
"""

import argparse
import json
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from msgspec.structs import replace
from tabulate import tabulate

from gigachad import Refusal, Task, repair_json
from gigachad.backends.protocol import complete
from gigachad.checks import check
from gigachad.config import load_config
from gigachad.core.model import Model
from gigachad.core.records import Plan
from gigachad.core.request import Request
from gigachad.core.task import task_id
from gigachad.pipeline.judging import Examiner
from gigachad.pipeline.models import Models, Overrides
from gigachad.pipeline.runner import Runner
from gigachad.pipeline.steps import seed_of
from gigachad.results.stats import estimate
from gigachad.tasks.tasks import load_tasks
from gigachad.tools.ledger import organ_fingerprint

CONFIG = load_config()
ORGAN = CONFIG.route("ariz")
SAMPLED = replace(ORGAN, temperature=0.7, top_p=0.95)
EXAMINER = Examiner(CONFIG)


class Answer(NamedTuple):
    text: str
    checked: bool
    tokens: int = 0


def shimmed(text: str, task: Task, finish_reason: str, tokens: int = 0) -> Answer:
    with suppress(Refusal):
        text = json.dumps(repair_json(text, ORGAN.schema), ensure_ascii=False)
        finish_reason = "stop"
    return Answer(text, check(ORGAN, text, task, finish_reason).ok, tokens)


def recorded(task: Task) -> Answer:
    return shimmed(str(task.output), task, task.extra["finish_reason"])


def asked_again(task: Task, seed: int) -> Request:
    request, output = ORGAN.request(task), str(task.output)
    reason = check(ORGAN, output, task, task.extra["finish_reason"]).reason
    turn = f"{task.input}\n\nYour answer:\n{output}\n\nIt was rejected: {reason}. Correct it."
    return replace(request, messages=ORGAN.messages(turn))


def best_of(
    draws: int, models: Models, model: Model, ask: Callable[[Task, int], Request], tasks: list[Task]
) -> list[Answer]:
    """Like the wound, it stops drawing for a task once an answer passes the check."""
    answers = [Answer("", False)] * len(tasks)
    for draw in range(draws):
        left = {n: task for n, task in enumerate(tasks) if not answers[n].checked}
        requests = [
            ask(task, seed_of(0, task_id(task.input), 0, str(draw))) for task in left.values()
        ]
        completions = complete(models.backend(model), requests) if left else []
        for (n, task), one in zip(left.items(), completions, strict=True):
            spent = answers[n].tokens + (one.completion_tokens or 0)
            answers[n] = shimmed(one.text, task, one.finish_reason, spent)
    return answers


def wound(models: Models, tasks: list[Task], **repair: object) -> list[Answer]:
    models.config = replace(models.config, repair=replace(CONFIG.repair, **repair))
    plan = Plan(
        suite="rescue",
        policy="escalate",
        fallback=False,
        recorded_answers=True,
        tasks=tasks,
        runs={task.id: [0] for task in tasks},
    )
    with TemporaryDirectory() as folder:
        runner = Runner(models, [plan], Path(folder, "trace.jsonl"))
        with closing(runner.writer):
            results = {result.task: result for result in runner.results()}
    assert not any(result.error for result in results.values())
    ordered = (results[task.id] for task in tasks)
    return [Answer(one.final, bool(one.checked), one.completion_tokens) for one in ordered]


def is_right(answer: Answer, task: Task) -> bool:
    return EXAMINER.grade(ORGAN, answer.text, task).verdict.ok


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("failures", type=Path)
    parser.add_argument("--split", default="held_out")
    parser.add_argument("--only", action="append", help="a method's name; may be repeated")
    parser.add_argument("--json", type=Path, help="write the figures here")
    parser.add_argument("--answers", type=Path, help="write every answer here, to be read")
    arguments = parser.parse_args()
    models = Models(CONFIG, Overrides())
    small, large = models.main, models.fallback
    assert large is not None
    trained = Models(CONFIG, Overrides(profile="trained"))
    tuned = trained.config.route("ariz")
    tasks = [
        task
        for task in load_tasks(arguments.failures)
        if (task.route, task.extra["split"]) == ("ariz", arguments.split)
        and not recorded(task).checked
    ]
    was_wrong = [not is_right(recorded(task), task) for task in tasks]
    methods = {
        "no repair": lambda tasks: list(map(recorded, tasks)),
        "ask again": partial(best_of, 1, models, small, asked_again),
        "plain greedy": partial(best_of, 1, models, small, ORGAN.request),
        "plain once": partial(best_of, 1, models, small, SAMPLED.request),
        "plain best of 8": partial(best_of, 8, models, small, SAMPLED.request),
        "wound once": partial(wound, models, candidates=(1,)),
        "wound": partial(wound, models),
        "trained wound": partial(wound, Models(CONFIG, Overrides(profile="trained_wound"))),
        "trained organ": partial(best_of, 1, trained, trained.model_for(tuned), tuned.request),
        "fallback": partial(best_of, 1, models, large, ORGAN.request),
    }
    figures, lines = {}, []
    for name in arguments.only or methods:
        answers = methods[name](tasks)
        right = list(map(is_right, answers, tasks))
        figures[name] = estimate(right) | {
            "checked": sum(answer.checked for answer in answers),
            "right": sum(right),
            "wrong_before": sum(was_wrong),
            "rescued": sum(was and now for was, now in zip(was_wrong, right, strict=True)),
            "tokens": sum(answer.tokens for answer in answers),
        }
        for task, answer, ok in zip(tasks, answers, right, strict=True):
            row = {"method": name, "id": task.id, "checked": answer.checked, "right": ok}
            lines.append(json.dumps(row | {"output": answer.text}) + "\n")
    print(tabulate([{"method": name} | row for name, row in figures.items()], "keys"))
    if arguments.json:
        about = {"model": small.spec, "fallback": large.spec, "split": arguments.split}
        evidence = about | {"fingerprint": organ_fingerprint(CONFIG, ["ariz"]), "methods": figures}
        arguments.json.write_text(json.dumps(evidence, indent=1) + "\n")
    if arguments.answers:
        arguments.answers.write_text("".join(lines))


if __name__ == "__main__":
    main()
