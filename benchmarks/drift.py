"""`gigachad drift` beside the same figures from transformers, and its memory. It measures no time.

python benchmarks/drift.py PRUNED_360M_FOLDER reports/evidence/drift.json
"""

import csv
import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from overhead import GIGACHAD, Job
from transformers import AutoModelForCausalLM, AutoTokenizer

INVOICES = Path(__file__).resolve().parents[1] / "examples/invoices/invoices.csv"
MODEL, SMALL = (f"HuggingFaceTB/SmolLM2-{size}-Instruct" for size in ("360M", "135M"))
PROMPT = "Read the invoice. Reply with one JSON object: its number, its supplier and its total."
TASKS, LIMIT = 8, 32


def write_project(folder: Path, inputs: list[str], limit: int) -> None:
    organ = f"[organs.read]\nprompt = {json.dumps(PROMPT)}\nmax_tokens = {limit}\n"
    suite = '[suites.own]\ntasks = "tasks.jsonl"\nroute = "read"\n'
    (folder / "gigachad.toml").write_text(organ + suite)
    (folder / "tasks.jsonl").write_text("".join(json.dumps({"input": t}) + "\n" for t in inputs))


@torch.inference_mode()
def by_transformers(candidate: str, inputs: list[str]) -> dict[str, float]:
    tokenizer, kl, agreed = AutoTokenizer.from_pretrained(MODEL), [], []
    models = [AutoModelForCausalLM.from_pretrained(n, dtype="float32") for n in (MODEL, candidate)]
    for text in inputs:
        turns = [{"role": "system", "content": PROMPT}, {"role": "user", "content": text}]
        prompt = tokenizer.apply_chat_template(
            turns, add_generation_prompt=True, return_tensors="pt", return_dict=True
        )
        whole = models[0].generate(**prompt, max_new_tokens=LIMIT, do_sample=False)
        answer = slice(prompt["input_ids"].shape[1] - 1, -1)
        old, new = (model(whole).logits[0, answer].log_softmax(-1) for model in models)
        kl += (old.exp() * (old - new)).sum(-1).tolist()
        agreed += (old.argmax(-1) == new.argmax(-1)).tolist()
    count = len(kl)
    return {"kl": sum(kl) / count, "top_token_agreement": sum(agreed) / count, "tokens": count}


def main() -> None:
    candidate, target = (Path(name).resolve() for name in sys.argv[1:])
    with INVOICES.open(newline="", encoding="utf-8") as file:
        inputs = [row["input"] for row in csv.DictReader(file)][:TASKS]
    with TemporaryDirectory() as scratch:
        folder, peaks = Path(scratch), {}
        small = Job(folder, [GIGACHAD, "drift", SMALL, SMALL, "--suite=own", "--precision=int8"])
        for count in (1, 100, 400):  # The first converts the models.
            write_project(folder, [f"Invoice {number:03}" for number in range(count)], 4)
            peaks[count] = small.run()["peak_mb"]
        write_project(folder, inputs, LIMIT)
        command = [GIGACHAD, "drift", MODEL, candidate, "--suite=own", "--json"]
        found = json.loads(subprocess.check_output(command, cwd=folder))
    theirs = by_transformers(str(candidate), inputs)
    evidence = {
        "model": MODEL,
        "sparsity": json.loads((candidate / "pruning.json").read_text())["sparsity"],
        "tasks": TASKS,
        "gigachad": {name: found[name] for name in theirs},
        "transformers": theirs,
        "relative_difference": abs(found["kl"] / theirs["kl"] - 1),
        "peak_mb_by_tasks": {count: peaks[count] for count in (100, 400)},
    }
    target.write_text(json.dumps(evidence, indent=1) + "\n")


if __name__ == "__main__":
    main()
