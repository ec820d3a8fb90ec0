"""How often a quantised model's top token is fp32's, teacher-forced over fp32's own answers.

python benchmarks/fidelity.py HuggingFaceTB/SmolLM2-360M-Instruct
"""

import argparse

import numpy as np
from tabulate import tabulate

from gigachad.backends.cpu.backend import CpuBackend
from gigachad.backends.protocol import complete
from gigachad.config import load_config
from gigachad.core.model import Model
from gigachad.core.request import Request
from gigachad.pipeline.suites import load_suite

Answer = tuple[list[int], list[int]]


def fp32_answers(model: str, requests: list[Request]) -> list[Answer]:
    engine = CpuBackend(Model(f"cpu:{model}", "fp32"))
    return [
        (engine.chat.encode(request.messages), list(completion.token_ids or ()))
        for request, completion in zip(requests, complete(engine, requests), strict=True)
    ]


def agreeing(engine: CpuBackend, prompt: list[int], answer: list[int]) -> int:
    chunks = engine.logits([*prompt, *answer[:-1]])
    top = np.concatenate([logits.argmax(axis=1) for logits in chunks])
    return int((top[len(prompt) - 1 :] == answer).sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--tasks", type=int, default=20)
    parser.add_argument("--precision", action="append", choices=["int8", "int4"])
    arguments = parser.parse_args()
    config = load_config()
    tasks = load_suite(config, "ariz100")[: arguments.tasks]
    requests = [config.route("ariz").request(task) for task in tasks]
    rows = []
    for model in arguments.models:
        answers = fp32_answers(model, requests)
        positions = sum(len(answer) for _, answer in answers)
        for precision in arguments.precision or ["int8"]:
            engine = CpuBackend(Model(f"cpu:{model}", precision))
            same = sum(agreeing(engine, *answer) for answer in answers)
            rows.append([model, precision, positions, f"{same / positions:.1%}"])
    print(tabulate(rows, ["model", "precision", "positions", "top token as fp32"]))


if __name__ == "__main__":
    main()
