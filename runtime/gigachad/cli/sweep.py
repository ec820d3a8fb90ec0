"""`gigachad sweep SUITE`."""

import argparse
import os
import sys
from contextlib import closing, redirect_stdout
from functools import partial
from pathlib import Path
from typing import get_args

from gigachad.config import load_config
from gigachad.core.claimed_folder import ClaimedFolder
from gigachad.core.folders import new_run_name
from gigachad.core.model import Precision
from gigachad.core.terminal import printable
from gigachad.results.formats import FORMATS
from gigachad.tools.surgery.selection import METHODS
from gigachad.tools.sweep.choosing import chosen
from gigachad.tools.sweep.files import FILES, write_sweep
from gigachad.tools.sweep.ranking import ranked
from gigachad.tools.sweep.running import ORIGINAL_FOLDER, run_variants
from gigachad.tools.sweep.study import OWN_BASELINES, Study
from gigachad.tools.sweep.variants import plan_variants


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("suite", metavar="SUITE", help="a suite of gigachad.toml")
    repeated = parser.add_argument_group("what to vary", "Repeat these; every combination is run.")
    vary = partial(repeated.add_argument, action="append", default=[])
    vary("--model", metavar="SPEC", help="a model, in place of the profile's and the organs' own")
    vary("--precision", choices=get_args(Precision), help="for the models that take one")
    vary("--sparsity", type=float, metavar="S", help="the share of each projection to zero, or 0")
    vary("--method", choices=METHODS, help=f"how to prune (default: {METHODS[0]})")
    vary("--organ", metavar="NAME", help="an organ, in place of the suite's route")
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
            sparsities=arguments.sparsity,
            methods=arguments.method,
            organs=arguments.organ,
            profile=arguments.profile,
            runs=arguments.runs,
            tasks=arguments.tasks,
        )
        stamp = new_run_name()
        out = arguments.out or Path(os.path.relpath(config.root / f"reports/runs/{stamp}-sweep"))
        names = [f"variant-{number}" for number in range(1, len(variants) + 1)]
        written = [*FILES.values(), *names, ORIGINAL_FOLDER, OWN_BASELINES]
        with closing(ClaimedFolder(out, written, "--out")) as folder:
            folder.remove(FILES.values())
            study = Study(variants[0], out) if arguments.precision or arguments.sparsity else None
            trials = run_variants(variants, [out / name for name in names], arguments.seed, study)
            sweep = ranked(list(trials)) | {"seed": arguments.seed}
            if study:
                sweep |= study.about | chosen(sweep["rows"])
            texts = write_sweep(sweep, out)
    print(texts[arguments.format], end="", flush=True)
    print(f"results: {printable(str(out))}", file=sys.stderr)
    return int(any(row["error"] for row in sweep["rows"]))
