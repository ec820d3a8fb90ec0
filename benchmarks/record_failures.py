"""Record organs' real failures as rows for the `rescue` suite, one for each distinct task.

    python benchmarks/record_failures.py suites/tasks/rescue_pool.jsonl > suites/tasks/rescue.jsonl

Each task is asked greedily of the default model and, if that passes, of the tiny one. A failure is
an answer that fails its check, since only those reach the wound. Rows keep their key and `split`.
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
from gigachad.checks import check
from gigachad.config import load_config
from gigachad.core.digest import digest
from gigachad.pipeline.models import Models, Overrides
from gigachad.tasks.tasks import load_tasks

PROFILES = ("default", "tiny")


def failures(models: Models, tasks: list[Task]) -> Iterator[dict[str, Any]]:
    organs = [models.config.route(str(task.route)) for task in tasks]
    requests = [organ.request(task) for organ, task in zip(organs, tasks, strict=True)]
    assert not any(request.decoding.temperature for request in requests)
    answers = complete(models.backend(models.main), requests)
    for task, organ, answer in zip(tasks, organs, answers, strict=True):
        if not check(organ, answer.text, task, answer.finish_reason):
            yield {
                "id": task.id,
                **msgspec.to_builtins(replace(task, output=answer.text, extra={})),
                **task.extra,
                "finish_reason": answer.finish_reason,
                "source": models.main.target,
                "precision": models.main.precision,
                "prompt_digest": digest([organ.prompt, organ.template, organ.examples]),
            }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path)
    tasks = load_tasks(parser.parse_args().tasks)
    rows: dict[str, dict[str, Any]] = {}
    for profile in PROFILES:
        with closing(Models(load_config(), Overrides(profile=profile))) as models:
            passing = [task for task in tasks if task.id not in rows]
            rows |= {row["id"]: row for row in failures(models, passing)}
    for name in sorted(rows):
        print(json.dumps(rows[name]))


if __name__ == "__main__":
    main()
