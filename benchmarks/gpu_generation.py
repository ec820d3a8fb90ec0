"""Tokens a second on a GPU: our two backends beside transformers' batched `generate`.

python benchmarks/gpu_generation.py MODEL... [--json reports/evidence/gpu_generation.json]

Each side is loaded, warmed on other tasks, and timed on 30 ARIZ prompts, greedy and with no schema.
`generate` gets them as one batch, with torch's choice of attention, without cuDNN's, and compiled.
"""

import argparse
import json
import time
from collections.abc import Callable, Iterator
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from msgspec.structs import replace

from gigachad.backends.checkpoint import locate
from gigachad.backends.gpu import unplanned_attention
from gigachad.backends.protocol import complete
from gigachad.backends.registry import open_backend
from gigachad.config import load_config
from gigachad.core.model import Model
from gigachad.core.request import Request
from gigachad.pipeline.suites import load_suite

ROOT = Path(__file__).resolve().parents[1]
PEERS = ("generate", "generate without cuDNN", "generate compiled")
Side = Callable[[list[Request]], int]


def ours(kind: str, folder: Path) -> Iterator[Side]:
    with closing(open_backend(Model(f"{kind}:{folder}"))) as backend:
        yield lambda asked: sum(each.completion_tokens for each in complete(backend, asked))


def peer(name: str, folder: Path, width: int) -> Iterator[Side]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, padding_side="left")
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype="auto").cuda()
    options: dict[str, Any] = {"do_sample": False, "pad_token_id": tokenizer.eos_token_id}
    if name == "generate compiled":
        options["cache_implementation"] = "static"

    def generate(requests: list[Request]) -> int:
        texts = tokenizer.apply_chat_template(
            [each.messages for each in requests], add_generation_prompt=True, tokenize=False
        )
        # One width for every batch, so that nothing is compiled or planned twice.
        batch = tokenizer(texts, padding="max_length", max_length=width, return_tensors="pt")
        with unplanned_attention() if name == "generate without cuDNN" else nullcontext():
            limit = requests[0].decoding.max_tokens
            written = model.generate(**batch.to("cuda"), max_new_tokens=limit, **options)[:, width:]
        return int((written != tokenizer.eos_token_id).sum())

    yield generate


def measure(side: Side, batches: list[list[Request]]) -> dict[str, Any]:
    seconds, tokens = [], []
    for requests in batches:
        started = time.perf_counter()
        tokens.append(side(requests))
        seconds.append(round(time.perf_counter() - started, 3))
    rate = max(count / taken for count, taken in zip(tokens[1:], seconds[1:], strict=True))
    return {"seconds": seconds, "tokens": tokens, "tokens_a_second": round(rate)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--only", nargs="+", default=["transformers", "exllamav2", *PEERS])
    parser.add_argument("--max-tokens", type=int, default=160)
    parser.add_argument("--json", type=Path)
    arguments = parser.parse_args()
    config = load_config(ROOT)
    organ = replace(config.organs["ariz"], max_tokens=arguments.max_tokens)
    requests = [replace(organ.request(task), schema=None) for task in load_suite(config, "ariz100")]
    batches = [requests[start : start + 30] for start in (60, 30, 0)]
    found: dict[str, Any] = {"card": torch.cuda.get_device_name(), "torch": torch.__version__}
    found |= {"transformers": transformers.__version__, "max_tokens": arguments.max_tokens}
    for folder in map(locate, arguments.models):
        chat = open_backend(Model(f"transformers:{folder}")).chat
        width = max(len(chat.encode(each.messages)) for each in requests)
        for name in arguments.only:
            opened = partial(peer, width=width) if name in PEERS else ours
            for side in opened(name, folder):
                found.setdefault(folder.name, {})[name] = figures = measure(side, batches)
            print(folder.name, name, figures, flush=True)
            if arguments.json:
                arguments.json.write_text(json.dumps(found, indent=2) + "\n")


if __name__ == "__main__":
    main()
