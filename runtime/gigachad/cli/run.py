"""`gigachad run`."""

import json
import sys
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stdout

from gigachad.core.errors import GigachadError


def configure(parser: ArgumentParser) -> None:
    request = parser.add_mutually_exclusive_group(required=True)
    request.add_argument("--chat", metavar="TEXT", help="let the dispatcher choose the route")
    request.add_argument("--task", metavar="ROUTE", help="send --input to this route")
    request.add_argument("--organ-probe", metavar="ORGAN", help="ask this organ alone")
    parser.add_argument("--input", metavar="TEXT", help="the request; - reads standard input")
    parser.add_argument(
        "--choice", action="append", metavar="TEXT", help="repeated, for a route that chooses"
    )
    parser.add_argument("--profile", metavar="NAME", help="the models to use")
    parser.add_argument("--model", metavar="SPEC", help="in place of the profile's model")
    parser.add_argument("--fallback", metavar="SPEC|none", help="in place of the profile's")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="for sampling")
    parser.add_argument("--retry", action="store_true", help="try chains that have kept failing")


def main(arguments: Namespace) -> int:
    from gigachad.pipeline.one_request import run

    if (arguments.chat is None) == (arguments.input is None):
        raise GigachadError("give either --chat TEXT, or --input TEXT with --task or --organ-probe")
    text = arguments.input if arguments.chat is None else arguments.chat
    if text == "-":
        text = sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape")
    # Standard output carries the envelope alone, whatever a `python:` model prints.
    with redirect_stdout(sys.stderr):
        envelope = run(
            text,
            arguments.organ_probe if arguments.task is None else arguments.task,
            choices=arguments.choice or (),
            profile=arguments.profile,
            model=arguments.model,
            fallback=arguments.fallback,
            seed=arguments.seed,
            retry=arguments.retry,
            probe=arguments.organ_probe is not None,
        )
    print(json.dumps(envelope, indent=2))
    return 0 if envelope["ok"] else 1
