"""Everyday jobs beside llama-server at the best of several settings, with the model loaded.

python benchmarks/workloads.py FOLDER_FOR_PEERS DATA [--json reports/evidence/workloads.json]

DATA holds gsm8k_test.jsonl, banking77_test.csv and gatsby.txt. Decoding is greedy, and no request
is repeated.
"""

import argparse
import csv
import json
import os
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

from generation import WARM_UP
from generation_peers import install
from generation_peers.llama_server import Setting, copy_prefix, serving
from msgspec.structs import replace

from gigachad.backends import checkpoint
from gigachad.backends.cpu.builder import instruction_set
from gigachad.backends.openai.endpoint import CONCURRENCY, TIMEOUT
from gigachad.backends.protocol import Backend, complete
from gigachad.backends.registry import open_backend
from gigachad.core.files import read_text
from gigachad.core.model import SHARED_KEY, Model
from gigachad.core.request import Decoding, Request

SMALL, LARGE = (f"HuggingFaceTB/SmolLM2-{size}-Instruct" for size in ("360M", "1.7B"))
PASSAGE_CHARACTERS = 6000


class Job(NamedTuple):
    model: str
    requests: list[Request]
    at_once: int
    settings: list[Setting]


def asked(system: str, texts: list[str], max_tokens: int) -> list[Request]:
    opening, decoding = {"role": "system", "content": system}, Decoding(max_tokens=max_tokens)
    return [
        replace(WARM_UP, messages=[opening, {"role": "user", "content": text}], decoding=decoding)
        for text in texts
    ]


def make_jobs(data: Path) -> dict[str, Job]:
    problems = map(json.loads, read_text(data / "gsm8k_test.jsonl").splitlines()[:10])
    sums = asked("Solve the problem step by step.", [row["question"] for row in problems], 96)
    alone = [
        Setting(1, f"-fa {flags}", False) for flags in ("on", "off", "on --spec-type ngram-simple")
    ]

    rows = list(csv.DictReader(read_text(data / "banking77_test.csv").splitlines(keepends=True)))
    labels = "\n".join(sorted({row["category"] for row in rows}))
    prompt = f"Reply with the one label that fits the customer's message.\n{labels}"
    intents = asked(prompt, [row["text"] for row in rows[::15][:200]], 8)
    slots = [
        Setting(8, "-no-kvu -fa on"),
        Setting(30, "-no-kvu -fa on"),
        Setting(8, "-no-kvu -fa off"),
    ]

    book = map("".join, batched(read_text(data / "gatsby.txt"), PASSAGE_CHARACTERS))
    passages = asked("Sum up the passage in one sentence.", list(book)[1:21], 16)
    long = [Setting(4, f"-no-kvu -fa {flash}", False, 2048) for flash in ("on", "off")]
    return {
        "one_at_a_time_360M": Job(SMALL, sums, 1, alone),
        "one_at_a_time_1_7B": Job(LARGE, sums[:4], 1, alone),
        "classifications": Job(SMALL, intents, len(intents), slots),
        "passages": Job(SMALL, passages, len(passages), long),
    }


def timed(backend: Backend, job: Job, prepare: Callable[[], None] = lambda: None) -> dict[str, Any]:
    complete(backend, [WARM_UP])
    started = time.perf_counter()
    prepare()
    answers = [a for some in batched(job.requests, job.at_once) for a in complete(backend, some)]
    seconds = round(time.perf_counter() - started, 2)
    if errors := [answer.error for answer in answers if answer.error]:
        raise SystemExit(errors[0])
    return {
        "seconds": seconds,
        "prompt_tokens": sum(answer.prompt_tokens or 0 for answer in answers),
        "tokens": sum(answer.completion_tokens or 0 for answer in answers),
    }


def race(peers: Path, job: Job) -> dict[str, Any]:
    folder = checkpoint.locate(job.model).resolve()
    program = install.llama_cpp(peers, "llama-server") / "llama-server"
    gguf = install.gguf(peers, folder, checkpoint.fingerprint(folder)["weights"])
    with closing(open_backend(Model(f"cpu:{folder}"))) as backend:
        ours = timed(backend, job)
    theirs = {}
    for setting in job.settings:
        with serving(program, gguf, setting, len(os.sched_getaffinity(0))) as http:
            server = open_backend(Model(f"openai:peer@{http.base_url}/v1"))
            prepare = partial(copy_prefix, http, setting, job.requests[0].messages)
            theirs[str(setting)] = timed(server, job, prepare)
    ratio = min(figures["seconds"] for figures in theirs.values()) / ours["seconds"]
    return {"ours": ours, "llama-server": theirs, "time_over_ours": round(ratio, 2)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", metavar="JOB")
    parser.add_argument("--json", type=Path)
    options = parser.parse_args()
    os.environ |= {CONCURRENCY: "32", TIMEOUT: "3600", SHARED_KEY: ""}
    jobs = make_jobs(options.data)
    found: dict[str, Any] = {"instruction_set": instruction_set()}
    for name in options.only or jobs:
        found[name] = race(options.peers.resolve(), jobs[name])
        print(name, found[name], flush=True)
    if options.json:
        options.json.write_text(json.dumps(found, indent=1) + "\n")


if __name__ == "__main__":
    main()
