"""`gigachad perplexity MODEL TEXT`."""

import json
import math
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any, get_args

from gigachad.backends.registry import declares, open_backend
from gigachad.core.errors import GigachadError
from gigachad.core.files import read_text
from gigachad.core.model import Model, Precision
from gigachad.core.progress import progress

# No tokenizer packs more text than this into a token, so a large file is not tokenized whole.
_MAX_CHARACTERS_A_TOKEN = 64


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("model", help="a folder, a Hugging Face id, or a spec that gives logits")
    parser.add_argument("text", type=Path, help="a UTF-8 text file")
    parser.add_argument("--tokens", type=int, default=2048, help="how many to read (default: 2048)")
    parser.add_argument(
        "--window", type=int, default=2048, help="tokens scored as one sequence (default: 2048)"
    )
    parser.add_argument("--precision", choices=get_args(Precision), default="fp32")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def main(arguments: Namespace) -> int:
    if min(arguments.tokens, arguments.window) < 2:
        raise GigachadError("--tokens and --window must be at least 2")
    text = read_text(arguments.text)[: arguments.tokens * _MAX_CHARACTERS_A_TOKEN]
    is_spec = ":" in arguments.model and not Path(arguments.model).exists()
    model = Model(arguments.model if is_spec else f"cpu:{arguments.model}", arguments.precision)
    if not declares(model.spec, "has_logits"):
        raise GigachadError(f"perplexity needs logits, which the {model.kind} backend lacks")
    backend: Any = open_backend(model)
    backend.fingerprint()
    ids = backend.chat.encode_text(text, add_start=True)[: arguments.tokens]
    if len(ids) < 2:
        raise GigachadError(f"{arguments.text}: too short; perplexity needs at least 2 tokens")
    width = min(arguments.window, backend.context)
    loss, predicted = 0.0, 0
    for start in range(0, len(ids) - 1, width):
        window = ids[start : start + width]
        loss += backend.score(window)
        predicted += len(window) - 1
        progress.show(f"scored {start + len(window)} of {len(ids)} tokens")
    progress.clear()
    if not loss / predicted < math.log(sys.float_info.max):
        raise GigachadError(f"{arguments.model}: its perplexity is not finite; check its weights")
    perplexity = math.exp(loss / predicted)
    if arguments.json:
        print(json.dumps({"perplexity": perplexity, "tokens": len(ids), "window": width}))
    else:
        print(f"perplexity {perplexity:.4f} on {len(ids)} tokens, in windows of {width}")
    return 0
