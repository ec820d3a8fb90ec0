"""The engine against transformers in fp32, on a model too large to hold in fp32.

The engine answers ARIZ tasks in a batch, and the last ones again alone. Then transformers reads
those answers, and the positions where its top token is the engine's are counted.

python benchmarks/against_transformers.py HuggingFaceTB/SmolLM3-3B
"""

import argparse
import json
from pathlib import Path

import torch
from torch.nn.utils import parametrize
from transformers import AutoModelForCausalLM

from gigachad.backends.checkpoint import locate
from gigachad.backends.cpu.backend import CpuBackend
from gigachad.backends.protocol import complete
from gigachad.core.model import Model
from gigachad.core.request import Decoding, Request

TASKS = Path(__file__).parents[1] / "suites" / "tasks" / "ariz.jsonl"
PROMPT = "Name the conflict in this problem, and suggest a way out."
OPTIONS = {"enable_thinking": False}


class Widened(torch.nn.Module):
    """A weight is made fp32 only while it is in use."""

    def forward(self, weight: torch.Tensor) -> torch.Tensor:
        return weight.float()


def reference(folder: Path) -> torch.nn.Module:
    model = AutoModelForCausalLM.from_pretrained(folder, dtype="auto")
    for module in list(model.modules()):
        for name, _ in list(module.named_parameters(recurse=False)):
            parametrize.register_parametrization(module, name, Widened(), unsafe=True)
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--tasks", type=int, default=8)
    parser.add_argument("--alone", type=int, default=2)
    parser.add_argument("--tokens", type=int, default=100)
    arguments = parser.parse_args()
    rows = TASKS.read_text(encoding="utf-8").splitlines()[: arguments.tasks]
    requests = [
        Request(
            organ="probe",
            task=text,
            messages=[{"role": "system", "content": PROMPT}, {"role": "user", "content": text}],
            decoding=Decoding(max_tokens=arguments.tokens),
            template_options=OPTIONS,
        )
        for text in (json.loads(row)["input"] for row in rows)
    ]
    engine = CpuBackend(Model(f"cpu:{arguments.model}"))
    answers = [list(done.token_ids or ()) for done in complete(engine, requests)]
    again = list(zip(requests, answers, strict=True))[::-1][: arguments.alone]
    alike = sum(list(complete(engine, [one])[0].token_ids or ()) == ids for one, ids in again)
    print(f"the same alone as in the batch: {alike} of {len(again)} answers")
    print(f"the first answer: {engine.chat.decode(answers[0])!r}", flush=True)
    prompts = [engine.chat.encode(request.messages, options=OPTIONS) for request in requests]
    engine.close()

    model, same = reference(locate(arguments.model)), 0
    for prompt, answer in zip(prompts, answers, strict=True):
        with torch.inference_mode():
            logits = model(torch.tensor([prompt + answer[:-1]]), logits_to_keep=len(answer)).logits
        same += int((logits[0].argmax(-1) == torch.tensor(answer)).sum())
    positions = sum(map(len, answers))
    print(f"top token as transformers: {same} of {positions}, {same / positions:.1%}")


if __name__ == "__main__":
    main()
