"""`gigachad perplexity MODEL TEXT`."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import get_args

from gigachad.backends.registry import open_backend
from gigachad.cli.model_names import HELP, spec_of
from gigachad.core.errors import GigachadError
from gigachad.core.files import read_text
from gigachad.core.model import Model, Precision
from gigachad.probes.drift.reading import require_logits
from gigachad.probes.perplexity import TOKENS, Text, perplexity_of


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("model", help=HELP)
    parser.add_argument("text", type=Path, help="a UTF-8 text file")
    for name, meaning in (
        ("tokens", "how many to read"),
        ("window", "tokens scored as one sequence"),
    ):
        parser.add_argument(
            f"--{name}", type=int, default=TOKENS, help=f"{meaning} (default: %(default)s)"
        )
    parser.add_argument("--precision", choices=get_args(Precision), default="fp32")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def main(arguments: Namespace) -> int:
    if min(arguments.tokens, arguments.window) < 2:
        raise GigachadError("--tokens and --window must be at least 2")
    text = Text(str(arguments.text), read_text(arguments.text))
    model = Model(spec_of(arguments.model), arguments.precision)
    require_logits(model, "perplexity")
    backend = open_backend(model)
    backend.fingerprint()
    found = perplexity_of(backend, text, arguments.tokens, arguments.window)
    if arguments.json:
        print(json.dumps(found._asdict()))
    else:
        print("perplexity {:.4f} on {} tokens, in windows of {}".format(*found))
    return 0
