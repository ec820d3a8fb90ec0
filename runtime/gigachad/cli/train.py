"""`gigachad train`."""

from argparse import ArgumentParser, Namespace
from contextlib import closing
from pathlib import Path

from gigachad.cli.model_names import spec_of
from gigachad.config import load_config
from gigachad.core.claimed_folder import ClaimedFolder
from gigachad.core.errors import GigachadError
from gigachad.core.folders import new_run_name
from gigachad.core.settings import Suite
from gigachad.pipeline.models import Overrides
from gigachad.tools.history.output import note
from gigachad.tools.training.exam import MIN_GAIN, examine, scored_suite
from gigachad.tools.training.fitting import Settings
from gigachad.tools.training.pupil import Pupil
from gigachad.tools.training.train import train

_MOST = {"rank": 256, "batch": 4096, "steps": 10**7, "learning_rate": 1, "min_gain": 1}


def configure(parser: ArgumentParser) -> None:
    add, usual = parser.add_argument, Settings()
    add("organ", metavar="ORGAN", help="an organ, or `wound`")
    add("out", type=Path, metavar="OUT", help="a new folder for the adapter")
    add(
        "--data",
        type=Path,
        action="extend",
        nargs="+",
        default=[],
        metavar="PATH",
        help="labelled task files, traces or folders of traces (default: the unscored suites)",
    )
    add("--drop-overlap", action="store_true", help="leave out copies of scored tasks")
    add("--profile")
    add("--model", help="the base, in place of the organ's")
    add("--from", dest="start", type=Path, metavar="ADAPTER", help="go on from this adapter")
    add("--steps", type=int, metavar="N", help="default: 2 epochs, and at least 60 steps")
    add("--batch", type=int, default=usual.batch, metavar="N", help="default: %(default)s")
    add("--rank", type=int, default=usual.rank, metavar="N", help="default: %(default)s")
    add("--learning-rate", type=float, default=usual.learning_rate, help="default: %(default)s")
    add("--seed", type=int, default=usual.seed, help="default: %(default)s")
    add("--min-gain", type=float, help=f"default: the suite's, or {MIN_GAIN}")
    exam = parser.add_mutually_exclusive_group()
    exam.add_argument("--suite", help="compare on this scored suite (default: the largest)")
    exam.add_argument("--no-compare", action="store_true", help="only write the adapter")


def main(arguments: Namespace) -> int:
    for name, most in _MOST.items():
        value = getattr(arguments, name)
        if value is not None and not 0 < value <= most:
            raise GigachadError(f"--{name.replace('_', '-')} must be over 0 and at most {most:,}")
    model = arguments.model and spec_of(arguments.model)
    overrides = Overrides(profile=arguments.profile, model=model)
    pupil = Pupil.named(load_config(), overrides, arguments.organ)
    config, out = pupil.config, arguments.out
    suite = None if arguments.no_compare else scored_suite(config, pupil.organ, arguments.suite)
    train(
        pupil,
        out,
        arguments.data,
        config.suites[suite] if suite else Suite(),
        Settings(**{name: getattr(arguments, name) for name in Settings.__struct_fields__}),
        start=arguments.start,
        drop_overlap=arguments.drop_overlap,
    )
    if suite is None:
        return 0
    results = config.root / "reports/runs" / new_run_name()
    with closing(ClaimedFolder(results, [], "folder")):
        conclusion = examine(pupil, suite, out.resolve(), arguments.min_gain, results)
    print(conclusion.text)
    note(f"The baseline here is the base model. `gigachad report {results}` shows each answer.")
    return int(any(gate.status == "fail" for gate in conclusion.judgement.gates))
