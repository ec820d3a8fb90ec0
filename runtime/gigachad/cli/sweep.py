"""`gigachad sweep SUITE`."""

import argparse
import os
import sys
import time
from contextlib import closing, redirect_stdout
from pathlib import Path
from typing import get_args

from gigachad.config import load_config
from gigachad.core.claimed_folder import ClaimedFolder
from gigachad.core.files import write_text
from gigachad.core.model import Precision
from gigachad.core.terminal import printable
from gigachad.results.formats import FORMATS, formatted
from gigachad.tools.sweep.ranking import ranked
from gigachad.tools.sweep.running import run_variants
from gigachad.tools.sweep.table import blocks, flat_rows
from gigachad.tools.sweep.variants import plan_variants

_FILES = {"json": "sweep.json", "markdown": "sweep.md", "csv": "sweep.csv"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("suite", metavar="SUITE", help="a suite of gigachad.toml")
    repeated = parser.add_argument_group("what to vary", "Repeat these; every combination is run.")
    for name, metavar, choices, meaning in (
        ("model", "SPEC", None, "a model, in place of the profile's and the organs' own"),
        ("precision", None, get_args(Precision), "for the models that take one"),
        ("organ", "NAME", None, "an organ, in place of the suite's route"),
    ):
        repeated.add_argument(
            f"--{name}", action="append", default=[], metavar=metavar, choices=choices, help=meaning
        )
    parser.add_argument("--profile", metavar="NAME", help="default: the configured one")
    parser.add_argument("--runs", type=int, default=1, help="runs of each task (default: 1)")
    parser.add_argument("--seed", type=int, default=0, help="for every variant (default: 0)")
    parser.add_argument("--tasks", type=Path, metavar="FILE", help="in place of the suite's own")
    parser.add_argument("--format", choices=FORMATS, default="text", help="default: text")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="for traces and tables (default: in reports/runs)"
    )


def main(arguments: argparse.Namespace) -> int:
    with redirect_stdout(sys.stderr):  # What a user's model or scorer prints would spoil the table.
        config = load_config()
        variants = plan_variants(
            config,
            arguments.suite,
            models=arguments.model,
            precisions=arguments.precision,
            organs=arguments.organ,
            profile=arguments.profile,
            runs=arguments.runs,
            tasks=arguments.tasks,
        )
        stamp = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
        out = arguments.out or Path(os.path.relpath(config.root / f"reports/runs/{stamp}-sweep"))
        names = [f"variant-{number}" for number in range(1, len(variants) + 1)]
        with closing(ClaimedFolder(out, [*_FILES.values(), *names], "--out")) as folder:
            folder.remove(_FILES.values())
            trials = run_variants(variants, [out / name for name in names], arguments.seed)
            sweep = ranked(list(trials)) | {"seed": arguments.seed}
            texts = {f: formatted(f, sweep, blocks(sweep), flat_rows(sweep)) for f in FORMATS}
            for kind, name in _FILES.items():
                write_text(out / name, texts[kind])
    print(texts[arguments.format], end="", flush=True)
    print(f"results: {printable(str(out))}", file=sys.stderr)
    return int(any(row["error"] for row in sweep["rows"]))
