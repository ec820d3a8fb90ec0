"""What quantising and pruning cost the 360M: the table in docs/compression.md.

    python benchmarks/compression_table.py DATA [--only PART] [--mmlu-rows N] [--out DIR]
    python benchmarks/compression_table.py --check

DATA holds gatsby.txt and mmlu/. Each part updates reports/evidence/compression.json, and the
page's table is written from that. `--check` says whether the two still agree. Pruned and
converted models stay in the cache (12 GB), so `--only timings` is quick on a quiet machine.

Invoices get at most 64 tokens. MMLU is a sample of four subjects with no examples, and its
differences are paired, with Holm's correction.
"""

import argparse
import csv
import json
import re
import sys
from itertools import starmap
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from msgspec.structs import replace

from gigachad.backends.cpu.builder import instruction_set
from gigachad.config import load_config
from gigachad.core.files import read_text, write_text
from gigachad.core.settings import Config
from gigachad.core.trace import read_trace
from gigachad.results.page import Table, as_markdown
from gigachad.results.stats import difference_interval, estimate, mean
from gigachad.results.wording import nats, percent, signed_difference, with_interval
from gigachad.tools.sweep.choosing import chosen
from gigachad.tools.sweep.files import write_sweep
from gigachad.tools.sweep.ranking import LEVEL, ranked
from gigachad.tools.sweep.running import Trial, run_variants
from gigachad.tools.sweep.significance import holm, sign_flip_p
from gigachad.tools.sweep.speed import tokens_per_second
from gigachad.tools.sweep.study import UNMEASURED, Study
from gigachad.tools.sweep.variants import Variant, plan_variants

ROOT = Path(__file__).resolve().parents[1]
EVIDENCE, PAGE = ROOT / "reports/evidence/compression.json", ROOT / "docs/compression.md"
MODEL = "cpu:HuggingFaceTB/SmolLM2-360M-Instruct"
GENERATED = re.compile(r"(?s)(?<=<!-- benchmarks/compression_table.py -->\n).*?(?=<!-- end -->)")
Json = dict[str, Any]


def variants_of(config: Config, suite: str) -> list[Variant]:
    """The pruned copies run at int8, as they would by default."""
    return [
        *plan_variants(config, suite, models=[MODEL], precisions=["fp32", "int8", "int4"]),
        *plan_variants(
            config,
            suite,
            models=[MODEL],
            precisions=["int8"],
            sparsities=[0.1, 0.22, 0.4],
            methods=["physarum", "magnitude"],
        ),
    ]


def key_of(settings: Json) -> str:
    share = round(settings["sparsity"] * 100)
    return f"{settings['method']} {share}%" if share else settings["precision"]


def run(variants: list[Variant], out: Path, study: Study | None = None) -> dict[str, Trial]:
    folders = [out / key_of(variant.settings) for variant in variants]
    trials = {}
    for trial in run_variants(variants, folders, 0, study):
        if fault := trial.error or trial.findings.get("notes"):
            sys.exit(f"{trial.variant.name}: {fault}")
        trials[key_of(trial.variant.settings)] = trial
    return trials


def invoice_project(data: Path) -> Config:
    config = load_config(ROOT / "examples/invoices")
    limits = replace(config.gates["invoices"], perplexity_text=str(data / "gatsby.txt"))
    suite = replace(config.suites["invoices"], route="shown")
    return replace(config, suites={"invoices": suite}, gates={"invoices": limits})


def invoices(evidence: Json, arguments: argparse.Namespace, out: Path) -> None:
    variants = variants_of(config := invoice_project(arguments.data), "invoices")
    study = Study(variants[0], out)
    trials = run(variants, out, study)
    sweep = ranked(list(trials.values())) | study.about
    write_sweep(sweep | chosen(sweep["rows"]), out)
    evidence["max_kl"] = config.gates["invoices"].max_kl
    for key, trial in trials.items():
        passes = [result.ok for result in trial.run]
        timed = ("notes", "tokens_per_second")
        evidence["variants"].setdefault(key, {}).update(
            {name: trial.variant.settings[name] for name in ("precision", "sparsity", "method")},
            invoices={"passed": sum(passes), "total": len(passes)},
            **{name: trial.findings[name] for name in UNMEASURED if name not in timed},
        )


def timings(evidence: Json, arguments: argparse.Namespace, out: Path) -> None:
    for key, trial in run(variants_of(invoice_project(arguments.data), "invoices"), out).items():
        speed = tokens_per_second(read_trace(trial.folder))
        evidence["variants"].setdefault(key, {})["tokens_per_second"] = speed


def mmlu_project(data: Path, rows: int, folder: Path) -> Config:
    tasks = []
    for path in sorted((data / "mmlu").glob("*.csv")):
        with path.open(newline="", encoding="utf-8") as file:
            for number, (question, *choices, key) in enumerate(csv.reader(file), 1):
                task = {"id": f"{path.stem}/{number}", "input": question}
                tasks.append(task | {"choices": choices, "expected": key})
    write_text(folder / "mmlu.jsonl", "".join(json.dumps(task) + "\n" for task in tasks))
    suite = f'tasks = "mmlu.jsonl"\nroute = "multiple_choice"\nsample = {rows}\n'
    write_text(folder / "gigachad.toml", f"[suites.mmlu]\n{suite}")
    return load_config(folder)


def mmlu(evidence: Json, arguments: argparse.Namespace, out: Path) -> None:
    """Each variant is paired with fp32, and the tests are corrected for there being eight."""
    config = mmlu_project(arguments.data, arguments.mmlu_rows, out)
    trials = run(variants_of(config, "mmlu"), out)
    right = {key: [float(result.ok) for result in trial.run] for key, trial in trials.items()}
    changes = {
        key: [new - old for new, old in zip(own, right["fp32"], strict=True)]
        for key, own in right.items()
        if key != "fp32"
    }
    chances = holm({key: sign_flip_p(own) for key, own in changes.items()})
    tasks = trials["fp32"].variant.plan.tasks
    evidence["mmlu_chance"] = mean([1 / len(task["choices"]) for task in tasks])
    for key, own in right.items():
        found = {"passed": round(sum(own))} | estimate(own)
        if key in changes:
            found["difference"], found["p"] = mean(changes[key]), chances[key]
            found["difference_interval"] = difference_interval(changes[key])
        evidence["variants"].setdefault(key, {})["mmlu"] = found


def table(evidence: Json) -> str:
    first = evidence["variants"]["fp32"]
    scope = f"{first['mmlu']['tasks']:,} rows; chance {evidence['mmlu_chance']:.0%}"
    headers = ["Variant", "Invoices", "KL", "Top token", "Perplexity", f"MMLU ({scope})"]
    headers += ["Against fp32", "MB", "Tokens a second", "Gates"]
    return as_markdown([Table(headers, list(starmap(cells, evidence["variants"].items())))])


def cells(key: str, row: Json) -> list[str]:
    knowledge, speed, change = row["mmlu"], row.get("tokens_per_second"), "-"
    if "difference" in knowledge:
        change = signed_difference(knowledge["difference"], knowledge["difference_interval"])
        change += ", real" * (knowledge["p"] <= LEVEL)
    failed = [name.removeprefix("invoices.") for name in row["failed_gates"]]
    causes = dict.fromkeys("drift" if name == "max_kl" else "score" for name in failed)
    return [
        key,
        "{passed}/{total}".format_map(row["invoices"]),
        nats(row["kl"], row["kl_interval"]) if row["kl"] else "0",
        percent(row["top_token_agreement"]),
        f"{row['perplexity']:.2f}",
        with_interval(knowledge),
        change,
        f"{row['size_bytes'] / 1e6:,.0f}",
        f"{speed:.0f}" if speed else "not timed",
        f"red: {', '.join(causes)}" if causes else "green",
    ]


def page_with(evidence: Json) -> str:
    page, count = GENERATED.subn(lambda _: f"\n{table(evidence)}\n", read_text(PAGE))
    if count != 1:
        sys.exit(f"{PAGE} has lost the comments that mark its table")
    return page


def stored() -> Json:
    return json.loads(read_text(EVIDENCE)) if EVIDENCE.exists() else {"variants": {}}


PARTS = {"invoices": invoices, "mmlu": mmlu, "timings": timings}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=lambda name: Path(name).resolve(), nargs="?", metavar="DATA")
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument("--mmlu-rows", type=int, default=300, metavar="N", help="default: 300")
    parser.add_argument("--out", type=Path, metavar="DIR", help="keep the traces and sweep.html")
    parser.add_argument("--check", action="store_true", help="compare the table and the evidence")
    arguments = parser.parse_args()
    if arguments.check:
        is_current = page_with(stored()) == read_text(PAGE)
        sys.exit(0 if is_current else f"the table in {PAGE} is not what {EVIDENCE} says")
    if not arguments.data:
        parser.error("name the DATA folder")
    for name in [arguments.only] if arguments.only else PARTS:
        evidence = stored() | {"model": MODEL, "instruction_set": instruction_set()}
        with TemporaryDirectory() as scratch:
            PARTS[name](evidence, arguments, Path(arguments.out or scratch, name).resolve())
        write_text(EVIDENCE, json.dumps(evidence, indent=1) + "\n")
    if {"invoices", "mmlu"} <= stored()["variants"]["fp32"].keys():
        write_text(PAGE, page_with(stored()))


if __name__ == "__main__":
    main()
