"""`gigachad drift REFERENCE CANDIDATE --suite S`."""

import json
import sys
from argparse import ArgumentParser, Namespace
from contextlib import closing, redirect_stdout
from pathlib import Path
from threading import Event
from typing import Any, get_args

import msgspec

from gigachad.backends.registry import declares
from gigachad.cli.model_names import HELP, spec_of
from gigachad.config import load_config
from gigachad.core.errors import GigachadError
from gigachad.core.model import Model, Precision
from gigachad.core.progress import progress
from gigachad.core.settings import Config
from gigachad.pipeline.models import Models, Overrides
from gigachad.pipeline.suites import load_suite
from gigachad.probes.drift.passages import passages_of, queries_of
from gigachad.probes.drift.reading import require_logits
from gigachad.probes.drift.recorded import described
from gigachad.probes.drift.tally import Tally
from gigachad.results.drift_tables import divergence_blocks
from gigachad.results.page import Heading, as_text
from gigachad.results.wording import listed


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("reference", metavar="REFERENCE", help=f"{HELP}; it runs in fp32")
    parser.add_argument("candidate", metavar="CANDIDATE", help="likewise, with the same tokenizer")
    parser.add_argument("--suite", required=True, metavar="S", help="whose prompts to use")
    parser.add_argument(
        "--precision", choices=get_args(Precision), help="the candidate's (default: fp32)"
    )
    parser.add_argument(
        "--adapter", metavar="DIR", help="for the candidate, in place of the organs' own"
    )
    parser.add_argument("--tasks", type=Path, metavar="FILE", help="in place of the suite's own")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def main(arguments: Namespace) -> int:
    try:
        with redirect_stdout(sys.stderr):  # What a user's task function prints would spoil JSON.
            found = _measure(load_config(), arguments)
    finally:
        progress.clear()
    if arguments.json:
        print(json.dumps(found))
    else:
        title = "{suite}: drift of {candidate} from {reference}".format_map(found)
        print(as_text([Heading(title), *divergence_blocks(found)]))
    return 0


def _measure(config: Config, arguments: Namespace) -> dict[str, Any]:
    if arguments.adapter == "":
        raise GigachadError("--adapter is empty; name a folder, or leave it out")
    adapters = dict.fromkeys(config.routes, arguments.adapter) if arguments.adapter else {}
    old = _side(config, arguments.reference, None, {})
    new = _side(config, arguments.candidate, arguments.precision, adapters)
    suite = config.suites.get(arguments.suite)
    if suite and suite.tasks is None and arguments.tasks is None:
        raise GigachadError(f"suite {arguments.suite!r} has no tasks: give --tasks FILE")
    tasks, tally, pairs = load_suite(config, arguments.suite, arguments.tasks), Tally(), []
    with closing(old), closing(new):
        for route in sorted({task.route for task in tasks}.intersection(config.routes), key=str):
            if not (organ := config.route(str(route))).fallback_only:
                pairs.append((old.model_for(organ), new.model_for(organ)))
                reference, candidate = map(old.backend, pairs[-1])
                passages = passages_of(reference, queries_of(organ, tasks), Event())
                tally.add(reference, candidate, passages)
    figures = msgspec.to_builtins(tally.divergence())
    references, candidates = (listed(map(described, side)) for side in zip(*pairs, strict=True))
    return {"suite": arguments.suite, "reference": references, "candidate": candidates, **figures}


def _side(
    config: Config, name: str, precision: Precision | None, adapters: dict[str, str]
) -> Models:
    require_logits(Model(spec := spec_of(name)))
    if declares(spec, "takes_precision"):
        precision = precision or "fp32"
    return Models(config, Overrides(model=spec, precision=precision, adapters=adapters))
