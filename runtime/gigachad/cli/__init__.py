"""The `gigachad` command. Each subcommand is a module with `configure` and `main`."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from gigachad.core.errors import GigachadError
from gigachad.core.terminal import printable
from gigachad.core.version import VERSION

COMMANDS = {
    "run": "send one request through the pipeline and print its envelope",
    "rescore": "judge stored outputs with today's verifiers",
    "compare": "set results or baselines side by side",
    "sweep": "rank every combination of models, precisions, sparsities and organs on a suite",
    "drift": "measure how far one model's predictions have moved from another's",
    "report": "write a run's HTML report",
    "traffic": "show which organs fired, and which never did",
    "ledger": "write the truth ledger from declared claims",
    "train": "train a LoRA adapter for an organ or the wound, and compare it with its base",
    "failures": "make a trace's failed answers into a suite that tests their repair",
    "pairs": "export (broken, reason, fixed) training rows",
    "overlap": "find scored tasks in a training file",
    "anchor": "freeze tasks that results agree are solved as a must-pass suite",
    "prune": "zero a model's weakest projection weights",
    "perplexity": "measure a model's perplexity on a text",
    "init": "write a working project",
    "doctor": "say what this machine can run",
    "cache": "list or clear converted models and stored answers",
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="gigachad", description="Test pipelines of small local language models."
    )
    parser.add_argument("--version", action="version", version=VERSION)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose)
        if words[:1] == [name]:  # Only the chosen command is imported.
            import_module(f"gigachad.cli.{name}").configure(command)
    arguments = parser.parse_args(words)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Its encoding may lack a task's script.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status: int = import_module(f"gigachad.cli.{arguments.command}").main(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (GigachadError, OSError) as error:
        print(f"gigachad: {printable(str(error))}", file=sys.stderr)
        return 2
    return status
