"""Record organs' real failures as rows for the `rescue` suite, one for each distinct task.

    python benchmarks/record_failures.py suites/tasks/rescue_pool.jsonl > suites/tasks/rescue.jsonl

Each row names the `profile` whose model answers it, and its `split`. A task is asked greedily and,
while it keeps passing, sampled. A failure is an answer that the verifier rejects without the answer
key, since only those reach the wound.
"""

import argparse
import json
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from gigachad import Task
from gigachad.backends.protocol import complete
from gigachad.checks import judge
from gigachad.config import load_config
from gigachad.core.digest import digest
from gigachad.pipeline.models import Models, Overrides
from gigachad.tasks.tasks import load_tasks

TEMPERATURES = (0.0, 0.8, 0.8, 0.8)


def failures(models: Models, tasks: list[Task]) -> Iterator[dict[str, Any]]:
    for attempt, temperature in enumerate(TEMPERATURES):
        organs = [
            replace(models.config.route(str(t.route)), temperature=temperature) for t in tasks
        ]
        requests = [organs[n].request(task, 1000 * attempt + n) for n, task in enumerate(tasks)]
        answers = complete(models.backend(models.main), requests)
        passing = []
        for task, organ, request, answer in zip(tasks, organs, requests, answers, strict=True):
            if judge(organ, answer.text, task.without_key(), answer.finish_reason):
                passing.append(task)
                continue
            yield {
                "id": task.id,
                **msgspec.to_builtins(replace(task, output=answer.text, extra={})),
                "finish_reason": answer.finish_reason,
                "split": task.extra["split"],
                "source": models.main.target,
                "precision": models.main.precision,
                "temperature": temperature,
                "seed": request.seed,
                "prompt_digest": digest([organ.prompt, organ.template, organ.examples]),
            }
        tasks = passing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path)
    tasks = load_tasks(parser.parse_args().tasks)
    rows = []
    for profile in sorted({task.extra["profile"] for task in tasks}):
        with closing(Models(load_config(), Overrides(profile=profile))) as models:
            rows += failures(models, [task for task in tasks if task.extra["profile"] == profile])
    for row in sorted(rows, key=lambda row: row["id"]):
        print(json.dumps(row))


if __name__ == "__main__":
    main()
