"""`gigachad prune MODEL OUT`."""

import argparse
import json
import signal
import sys
from pathlib import Path
from typing import Any

from gigachad.backends.checkpoint import locate
from gigachad.core.errors import GigachadError
from gigachad.core.terminal import printable
from gigachad.tools.surgery.model import prune_model
from gigachad.tools.surgery.selection import METHODS, Plan
from gigachad_kernels import PhysarumError, choose_device
from gigachad_kernels.rule import Rule


def configure(parser: argparse.ArgumentParser) -> None:
    rule = Rule()
    parser.add_argument("model", metavar="MODEL", help="a model's folder or Hugging Face id")
    parser.add_argument("out", metavar="OUT", type=Path, help="a new or empty folder")
    parser.add_argument(
        "--method",
        choices=METHODS,
        default="physarum",
        help="magnitude is the control: as many weights of each tensor, the smallest",
    )
    amount = parser.add_mutually_exclusive_group()
    amount.add_argument(
        "--sparsity", type=float, help="the share of each projection to zero, such as 0.22"
    )
    amount.add_argument(
        "--threshold",
        type=float,
        default=rule.threshold,
        help="zero conductances below this share of the tile's mean (default: %(default)s)",
    )
    for name, kind, meaning in (
        ("block", int, "the side of a tile"),
        ("iterations", int, "steps of the rule"),
        ("beta", float, "the strength of the softmax"),
    ):
        text = f"{meaning} (default: %(default)s)"
        parser.add_argument(f"--{name}", type=kind, default=getattr(rule, name), help=text)
    parser.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto")
    parser.add_argument("--json", action="store_true", help="print the counts as JSON")


def main(arguments: argparse.Namespace) -> int:
    try:
        rule = Rule(arguments.block, arguments.iterations, arguments.beta, arguments.threshold)
        plan = Plan(arguments.method, arguments.sparsity, rule, choose_device(arguments.device))
    except PhysarumError as error:
        raise GigachadError(str(error)) from None
    source = locate(arguments.model.removeprefix("cpu:"))
    # Left to its default, SIGTERM would end the process before the partial copy is deleted.
    previous = signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    try:
        record = prune_model(source, arguments.out, plan)
    finally:
        signal.signal(signal.SIGTERM, previous)
    print(json.dumps(record) if arguments.json else _report(record, arguments.out))
    return 0


def _report(record: dict[str, Any], out: Path) -> str:
    def shares(count: int) -> str:
        return (
            f"{count / record['projection_weights']:.2%} of projection weights,"
            f" {count / record['model_weights']:.2%} of the whole model"
        )

    lines = [
        f"{record['method']} killed {record['killed']:,} of {record['projection_weights']:,}"
        f" weights in {record['projections']} projections: {shares(record['killed'])}"
    ]
    if record["zeros_before"]:
        lines.append(
            f"{record['zeros_before']:,} were zero before; {record['zeros']:,} are zero now:"
            f" {shares(record['zeros'])}"
        )
    lines.append(f"wrote {printable(str(out))}; zeros alone make it neither smaller nor faster")
    return "\n".join(lines)
