"""What pruning costs in perplexity: the figures in docs/compression.md. It measures no time.

    python benchmarks/pruning_quality.py TEXT [--models MODEL ...]

Every figure comes from `gigachad prune` and `gigachad perplexity`. Each pruned copy and each
conversion goes in a temporary folder, deleted once measured: about 11 GB for the 1.7B model.

The published figures are on the first 2,048 tokens of The Great Gatsby (GITenberg at ff8d64e), in
fp32. The rise belongs to the passage too, so compare only copies of one model on one text.
"""

import argparse
import json
import os
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from tabulate import tabulate

MODELS = [f"HuggingFaceTB/SmolLM2-{size}-Instruct" for size in ("135M", "360M", "1.7B")]
METHODS = ("physarum", "magnitude")


def gigachad(scratch: str, *words: object) -> dict[str, Any]:
    command = [Path(sysconfig.get_path("scripts"), "gigachad"), *map(str, words), "--json"]
    done = subprocess.run(
        command, stdout=subprocess.PIPE, env={**os.environ, "GIGACHAD_CACHE": scratch}
    )
    if done.returncode:
        sys.exit(f"gigachad {words[0]} failed with status {done.returncode}")
    answer: dict[str, Any] = json.loads(done.stdout)
    return answer


def measure(model: str, method: str | None, arguments: argparse.Namespace) -> dict[str, Any]:
    with tempfile.TemporaryDirectory(prefix="gigachad-pruning-") as scratch:
        result, measured = {"model": model, "method": method}, model
        if method:
            measured = str(Path(scratch, "pruned"))
            options = ("--method", method, "--sparsity", arguments.sparsity)
            result |= gigachad(scratch, "prune", model, measured, *options)
        options = ("--precision", "fp32", "--tokens", arguments.tokens)
        result |= gigachad(scratch, "perplexity", measured, arguments.text, *options)
    print(json.dumps(result), file=sys.stderr, flush=True)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("--models", nargs="+", default=MODELS)
    parser.add_argument("--sparsity", type=float, default=0.22)
    parser.add_argument("--tokens", type=int, default=2048)
    arguments = parser.parse_args()
    rows = []
    for model in arguments.models:
        original = measure(model, None, arguments)["perplexity"]
        pruned = [measure(model, method, arguments) for method in METHODS]
        killed = pruned[0]["killed"]
        rows.append(
            [
                Path(model).name,
                f"{killed / pruned[0]['projection_weights']:.1%}",
                f"{killed / pruned[0]['model_weights']:.1%}",
                f"{original:.2f}",
                *(f"{p['perplexity']:.2f} ({p['perplexity'] / original - 1:+.1%})" for p in pruned),
            ]
        )
    headers = ["Model", "Of projection weights", "Of the whole model", "Original", *METHODS]
    print(tabulate(rows, headers, tablefmt="github", disable_numparse=True))


if __name__ == "__main__":
    main()
