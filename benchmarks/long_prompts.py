"""Time to the first token of one long prompt, beside llama-server, with the model loaded.

python benchmarks/long_prompts.py FOLDER_FOR_PEERS TEXT
"""

import argparse
import os
import time
from contextlib import closing
from pathlib import Path

from generation import WARM_UP
from generation_peers import install, llama_server
from msgspec.structs import replace
from tabulate import tabulate

from gigachad.backends import checkpoint
from gigachad.backends.openai.endpoint import KEY, TIMEOUT
from gigachad.backends.protocol import Backend, complete
from gigachad.backends.registry import open_backend
from gigachad.core.files import read_text
from gigachad.core.model import Model
from gigachad.core.request import Decoding

CHARACTERS = (2_000, 6_000, 26_000)
SERVER = llama_server.Setting(1, "-fa on", copy_prefix=False, tokens_a_slot=8192)


def first_token(backend: Backend, text: str) -> tuple[float, int | None]:
    messages = [{"role": "user", "content": text}]
    request = replace(WARM_UP, messages=messages, decoding=Decoding(max_tokens=1))
    complete(backend, [WARM_UP])
    started = time.perf_counter()
    [answer] = complete(backend, [request])
    if answer.error:
        raise SystemExit(answer.error)
    return time.perf_counter() - started, answer.prompt_tokens


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", type=Path)
    parser.add_argument("text", type=Path)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    options = parser.parse_args()
    os.environ |= {TIMEOUT: "3600", KEY: ""}
    peers, folder = options.peers.resolve(), checkpoint.locate(options.model).resolve()
    program = install.llama_cpp(peers, "llama-server") / "llama-server"
    gguf = install.gguf(peers, folder, checkpoint.fingerprint(folder)["weights"])
    text, rows = read_text(options.text), []
    with (
        closing(open_backend(Model(f"cpu:{folder}"))) as ours,
        llama_server.serving(program, gguf, SERVER, len(os.sched_getaffinity(0))) as http,
    ):
        theirs = open_backend(Model(f"openai:peer@{http.base_url}/v1"))
        for size in CHARACTERS:
            passage = text[size : 2 * size]  # Each starts elsewhere, so that none is cached.
            seconds, tokens = first_token(ours, passage)
            rival, _ = first_token(theirs, passage)
            rows.append((tokens, seconds, rival, rival / seconds))
    print(tabulate(rows, ("prompt tokens", "ours", "llama-server", "ratio"), floatfmt=".2f"))


if __name__ == "__main__":
    main()
