"""The wound against the alternatives, on the same `ariz` failures that the shim cannot repair.

    python benchmarks/rescue.py suites/tasks/rescue.jsonl --split held_out --json OUT.json

Only failures of the profile's own model are used. Loading a model is left out of the times.
"""

import argparse
import json
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace
from tabulate import tabulate

from gigachad import Refusal, Task, repair_json
from gigachad.backends.protocol import complete
from gigachad.checks import judge
from gigachad.config import load_config
from gigachad.core.model import Model
from gigachad.core.records import Plan
from gigachad.core.request import Request
from gigachad.pipeline.models import Models, Overrides
from gigachad.pipeline.runner import Runner
from gigachad.results.stats import estimate
from gigachad.tasks.tasks import load_tasks
from gigachad.tools.ledger import organ_fingerprint

CONFIG = load_config()
ORGAN = CONFIG.route("ariz")
Answers = list[tuple[bool, int, str]]
"""For each task: whether it was rescued, the tokens written, and the answer."""


def passes(text: str, task: Task, finish_reason: str = "stop") -> bool:
    """Every method gets the shim's help."""
    with suppress(Refusal):
        return judge(ORGAN, json.dumps(repair_json(text, ORGAN.schema)), task).ok
    return judge(ORGAN, text, task, finish_reason).ok


def asked_again(task: Task) -> Request:
    request, output = ORGAN.request(task), str(task.output)
    reason = judge(ORGAN, output, task, task.extra["finish_reason"]).reason
    turn = f"{task.input}\n\nYour answer:\n{output}\n\nIt was rejected: {reason}. Correct it."
    return replace(request, messages=ORGAN.messages(turn))


def constrained(task: Task) -> Request:
    return replace(ORGAN.request(task), schema=ORGAN.repair_schema)


def once(
    models: Models, model: Model, ask: Callable[[Task], Request], tasks: list[Task]
) -> Answers:
    answers = complete(models.backend(model), [ask(task) for task in tasks])
    return [
        (
            passes(answer.text, task, answer.finish_reason),
            answer.completion_tokens or 0,
            answer.text,
        )
        for task, answer in zip(tasks, answers, strict=True)
    ]


def wound(models: Models, tasks: list[Task], **repair: object) -> Answers:
    models.config = replace(CONFIG, repair=replace(CONFIG.repair, **repair))
    runs = {task.id: [0] for task in tasks}
    plan = Plan(suite="rescue", policy="escalate", fallback=False, tasks=tasks, runs=runs)
    with TemporaryDirectory() as folder:
        runner = Runner(models, [plan], Path(folder, "trace.jsonl"))
        with closing(runner.writer):
            results = {result.task: result for result in runner.results()}
    return [(r.ok, r.completion_tokens, r.final) for r in (results[task.id] for task in tasks)]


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
    tasks = [
        task
        for task in load_tasks(arguments.failures)
        if (task.route, task.extra["split"]) == ("ariz", arguments.split)
        and task.extra["source"] == small.target
        and not passes(str(task.output), task, task.extra["finish_reason"])
    ]
    methods = {
        "ask again": partial(once, models, small, asked_again),
        "constrained": partial(once, models, small, constrained),
        "wound, one draft": partial(wound, models, candidates=(1,)),
        "wound": partial(wound, models),
        "wound with critic": partial(wound, models, critic=True),
        "fallback": partial(once, models, large, ORGAN.request),
    }
    figures, texts = {}, {}
    for name in arguments.only or methods:
        warm_up = replace(ORGAN, max_tokens=1, constrain=True).request(tasks[0])
        complete(models.backend(large if name == "fallback" else small), [warm_up])
        started = time.perf_counter()
        answers = methods[name](tasks)
        figures[name] = estimate([ok for ok, _, _ in answers]) | {
            "rescued": sum(ok for ok, _, _ in answers),
            "tokens": sum(tokens for _, tokens, _ in answers),
            "seconds": round(time.perf_counter() - started, 1),
        }
        texts[name] = [[t.input, ok, text] for t, (ok, _, text) in zip(tasks, answers, strict=True)]
    print(tabulate([{"method": name} | row for name, row in figures.items()], "keys"))
    if arguments.json:
        about: dict[str, object] = {
            "model": small.spec,
            "fallback": large.spec,
            "split": arguments.split,
        }
        about |= {"fingerprint": organ_fingerprint(CONFIG, ["ariz"])}
        arguments.json.write_text(json.dumps(about | {"methods": figures}, indent=1) + "\n")
    if arguments.answers:
        arguments.answers.write_text(json.dumps(texts, indent=1))


if __name__ == "__main__":
    main()
