"""The entailment engine against transformers: one model, the same pairs, the same cores.

python benchmarks/entailment.py [--pairs 128] [--rounds 3] [--json FILE]
"""

import argparse
import json
import os
import statistics
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from tabulate import tabulate

from gigachad.backends import entailment
from gigachad.backends.checkpoint import locate
from gigachad.backends.cpu.builder import instruction_set
from gigachad.core.files import read_text

TASKS = Path(__file__).parent.parent / "suites" / "tasks" / "ariz.jsonl"
BATCH = 32
Pairs = list[tuple[str, str]]


def read_pairs(count: int) -> Pairs:
    """Each task's text with its own facts, which gives pairs of many lengths."""
    pairs = [
        (task["input"], wording)
        for task in map(json.loads, read_text(TASKS).splitlines())
        for wording in task["facts"]["technical_contradiction"][0][::2]
    ]
    return pairs[:count]


def ours(pairs: Pairs, size: int) -> Any:
    entailment.loaded().forget()
    batches = (pairs[start : start + size] for start in range(0, len(pairs), size))
    return np.concatenate([entailment.loaded().relations(batch) for batch in batches])


def theirs(model: Any, tokenizer: Any, pairs: Pairs, size: int) -> Any:
    """Sorted by length, so that little is padding."""
    order = np.argsort([len("".join(pair)) for pair in pairs])
    columns = [model.config.label2id[label] for label in entailment.Relation._fields]
    found = np.empty((len(pairs), len(columns)))
    for start in range(0, len(pairs), size):
        rows = order[start : start + size]
        premises, hypotheses = map(list, zip(*(pairs[row] for row in rows), strict=True))
        with torch.inference_mode():
            inputs = tokenizer(premises, hypotheses, padding=True, return_tensors="pt")
            found[rows] = model(**inputs).logits.float().softmax(1)[:, columns].numpy()
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=128)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--json", type=Path, help="also write the figures to this file")
    arguments = parser.parse_args()
    pairs = read_pairs(arguments.pairs)
    threads = int(os.environ.setdefault("GIGACHAD_THREADS", str(torch.get_num_threads())))
    torch.set_num_threads(threads)

    folder = locate(entailment.MODEL, entailment.REVISION)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    load = partial(transformers.AutoModelForSequenceClassification.from_pretrained, folder)
    engines = {"gigachad int8": (ours, len(pairs))}
    for name, dtype in (("fp32", torch.float32), ("bf16", torch.bfloat16)):
        engines[f"transformers {name}"] = (
            partial(theirs, load(dtype=dtype).eval(), tokenizer),
            BATCH,
        )
    runs = {
        (name, mode): partial(run, size=size)
        for name, (run, batch) in engines.items()
        for mode, size in (("one at a time", 1), ("batched", batch))
    }
    seconds: dict[tuple[str, str], list[float]] = {key: [] for key in runs}
    found = {key: run(pairs[:2]) for key, run in runs.items()}  # Warm.
    for _ in range(arguments.rounds):
        for key, run in runs.items():
            start = time.perf_counter()
            found[key] = run(pairs)
            seconds[key].append(time.perf_counter() - start)

    reference = found["transformers fp32", "batched"]
    median = {key: statistics.median(times) for key, times in seconds.items()}
    rows = [
        {
            "engine": name,
            "mode": mode,
            "ms_a_pair": round(1000 * median[name, mode] / len(pairs), 1),
            "times_ours": round(median[name, mode] / median["gigachad int8", mode], 2),
            "same_label_as_fp32": int((shares.argmax(1) == reference.argmax(1)).sum()),
            "largest_difference": round(float(np.abs(shares - reference).max()), 3),
        }
        for (name, mode), shares in found.items()
    ]
    print(f"{entailment.MODEL}, {len(pairs)} pairs, {threads} threads, {instruction_set()}")
    print(tabulate(rows, "keys"))
    if arguments.json:
        figures = {
            "model": entailment.VERSION,
            "transformers": transformers.__version__,
            "machine": instruction_set(),
            "threads": threads,
            "pairs": len(pairs),
            "rows": rows,
        }
        arguments.json.write_text(json.dumps(figures, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
