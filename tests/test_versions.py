"""A declared version stands for behaviour in every fingerprint, so this holds it to its verdicts.

After raising a version, adding a built-in or editing a corpus, rewrite versions.json:

    python tests/test_versions.py
"""

import json
import sys
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from unittest import mock

import pytest
from msgspec.structs import replace

import gigachad
from gigachad import GigachadError, Refusal, Task, checks
from gigachad.core.digest import digest
from gigachad.core.task import as_task
from gigachad.core.usercode import load_object
from gigachad.pipeline import repair
from gigachad.probes.audit.harmless import harmless_variants
from gigachad.probes.audit.kit import kit_of
from gigachad.probes.audit.samples import Sample
from gigachad.probes.audit.sources import uses_model
from gigachad.probes.audit.wrong import wrong_variants
from gigachad.scorers import Scorer, scorer

TESTS = Path(__file__).parent
TABLE = TESTS / "versions.json"
POINTS = distribution("pytest-gigachad").entry_points
ORGANS = {
    point.name: gigachad.load_config(TESTS.parent).route(point.name)
    for point in POINTS.select(group="gigachad.routes")
}
CHECKED = {name: organ for name, organ in ORGANS.items() if organ.has_check}
BANK_ROWS = 12
PROJECT = """
[organs.wound]
template = "{input} {diagnosis}"
diagnoses = { placeholder = "P", loop = "L", missing_field = "M", invalid_json = "J", schema = "S", wrong_type = "T", copied_example = "C", truncated = "F", empty = "E" }
temperature = 0.5

[organs.bill]
prompt = "Read the bill."
reject_filler = true
examples = [{ input = "Acme Tools want 1250.", output = { vendor = "Acme Tools", total = 1250 } }]
schema.type = "object"
schema.required = ["vendor", "total"]
schema.properties.vendor = { type = "string" }
schema.properties.total = { type = "number", minimum = 0 }
schema.properties.due = { type = "string", format = "date-time" }
"""  # noqa: E501
BILL = Task("Birch Mill charges 80.5 for planks.")
GOOD = '{"vendor": "Birch Mill", "total": 80.5}'
BILLS = [
    *(GOOD, f"<think>1</think>{GOOD}", f"hm</think>{GOOD}", f"<think>{GOOD}", f"```\n{GOOD}\n```"),
    *("", "[]", GOOD[:-9], GOOD.replace("80", "-80"), GOOD.replace("80.5", '"80.5"')),
    *(GOOD.replace("Birch Mill", text) for text in ("TODO", "<vendor>", "Mill Mill Mill Mill")),
    *(GOOD.replace("}", f', "due": "{due}"}}') for due in ("soon", "2025-03-09T14:30:00Z")),
    *('{"vendor": "Acme Tools", "total": 1250}', '{"total": 80.5}'),
]
CALL = {"name": "pay", "arguments": {"total": 7}}


def rows(path):
    return list(map(json.loads, (TESTS / path).read_text(encoding="utf-8").split("\n")[:-1]))


@cache
def route_corpus(route):
    """The bank with its variants, and the shared cases, each with a key."""
    organ = ORGANS[route]
    kit, cases = kit_of(organ), []
    samples = [Sample("bank", task, answer) for task, answer in kit.bank[:BANK_ROWS]]
    for sample in samples:
        task, good = sample.task, sample.output
        texts = [good, *(text for _, text in harmless_variants(good, task, organ, kit))]
        texts += (variant.text for variant in wrong_variants(sample, samples, organ, kit))
        cases += ((task if task.has_key else replace(task, expected=good), one) for one in texts)
    if organ.answer == "code":
        return cases  # Each starts a sandbox.
    cases += kit.bank[BANK_ROWS:]
    for row in rows("routes/fresh_answers.jsonl") + rows("routes/near_misses.jsonl"):
        outputs = [row["output"]] if "output" in row else row["good"] + row["wrong"]
        cases += ((as_task(row["task"]), output) for output in outputs if row["route"] == route)
    return cases


def scorer_corpus():
    cases = [(Task("", expected=r["expected"]), r["output"]) for r in rows("scorers/scoring.jsonl")]
    cases += ((Task("", expected=json.loads(GOOD)), output) for output in BILLS)
    kinds = ("equals", "contains", "icontains", "not-contains", "starts-with", "regex")
    listed = [
        *({"type": kind, "value": "Birch"} for kind in kinds),
        {"type": "is-json"},
        {"type": "contains-json"},
    ]
    for one in listed:
        task = as_task({"input": "", "assertions": [one]})
        cases += ((task, output) for output in ("Birch", "a birch", GOOD, f"See {GOOD}"))
    calls = (CALL, CALL | {"name": "owe"}, CALL | {"arguments": {"total": 8}})
    return cases + [(Task("", expected=[CALL]), json.dumps(call)) for call in calls]


def weighed_corpus():
    bank = kit_of(ORGANS["multiple_choice"]).bank
    cases = [(task, choice) for task, _ in bank for choice in task["choices"]]
    for task, answer in bank:
        for values in ([-1, -2, -3, -4], [-4, -5, -4, -2]):
            extra = task.extra | {"likelihoods": values[: len(task["choices"])]}
            cases.append((replace(task, extra=extra), answer))
    return cases


def checked(organ, cases):
    verdicts = (checks.check(organ, output, task) for task, output in cases)
    return cases, [(one.ok, one.code, one.fields, one.shape) for one in verdicts]


def scored(declared, cases, organ=None):
    loaded = Scorer(declared)

    def verdict(task, output):
        try:
            score = loaded(output, task, organ)
        except GigachadError:
            return False, "bad key"
        return score.ok, round(score.value, 6), score.code, score.fields, score.label

    cases = [case for case in cases if loaded.applies(case[0])]
    return cases, [verdict(*case) for case in cases]


def in_project(function):
    with TemporaryDirectory() as folder:
        Path(folder, "gigachad.toml").write_text(PROJECT)
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(folder)
            patch.setenv("GIGACHAD_STATE", folder)
            return function(gigachad.load_config().route("bill"))


def shared_check():
    return in_project(lambda organ: checked(organ, [(BILL, output) for output in BILLS]))


def shared_scoring():
    def halves(output, task):
        return (output == task.expected) / 2 + (output[:1] == "é") / 4

    outputs = ["é", "e\u0301", " é\n", "éa", "a", "", "<think>a</think>é", "a</think>é", "<think>é"]
    return scored(halves, [(Task("", expected="e\u0301"), output) for output in outputs])


def repaired():
    """What the shim makes of broken JSON, and what the wound asks of a model that never mends."""
    texts = [
        row["input"]
        for name in ("kinds", "variants")
        for row in rows(f"parsing/cases/{name}.jsonl")
    ]
    results = []
    for text in texts:
        try:
            results.append((True, gigachad.repair_json(text)))
        except Refusal as refusal:
            results.append((False, refusal.code))

    def requests_after(output):
        def model(request):
            results.append((True, request.messages, request.schema, request.decoding.temperature))
            return output

        with mock.patch.dict(sys.modules, stubborn=SimpleNamespace(model=model, __file__=__file__)):
            gigachad.run(BILL.input, "bill", model="python:stubborn:model", fallback="none")

    for output in BILLS:
        in_project(lambda organ, output=output: requests_after(output))
    return [texts, BILLS], results


def built_ins():
    """By name, the versions that stand for it, and how to get its corpus and verdicts."""
    found = {
        "checks": ([checks.VERSION], shared_check),
        "scorers": ([scorer.VERSION], shared_scoring),
        "repair": ([checks.VERSION, repair.VERSION], repaired),
    }

    def add(name, shared, reference, judge):
        version = getattr(load_object(reference, TESTS), "version", None)
        assert version is not None, f"{name} declares no version"
        if not uses_model(name.split()[-1] if name.startswith("scorer") else reference, TESTS):
            found[name] = ([*shared, version(root=TESTS) if callable(version) else version], judge)

    for route, organ in CHECKED.items():
        add(
            f"check {route}",
            [checks.VERSION],
            organ.verifier,
            lambda o=organ: checked(o, route_corpus(o.name)),
        )
        for table in organ.scorers:
            # A route's scorer may call its check.
            shared = [scorer.VERSION, *found[f"check {route}"][0]]
            add(
                f"route's scorer {route}",
                shared,
                table["name"],
                lambda t=table, o=organ: scored(t, route_corpus(o.name), o),
            )
    for point in POINTS.select(group="gigachad.scorers"):
        is_code = getattr(point.load(), "needs", None) == "tests"
        corpus = (lambda: route_corpus("code_skeleton")) if is_code else scorer_corpus
        corpus = weighed_corpus if point.name.startswith("accuracy") else corpus
        add(
            f"scorer {point.name}",
            [scorer.VERSION],
            point.value,
            lambda p=point, c=corpus: scored(p.name, c()),
        )
    return found


def entry(name):
    versions, judge = built_ins()[name]
    corpus, verdicts = judge()
    assert {verdict[0] for verdict in verdicts} == {True, False}, f"{name} needs a wider corpus"
    return {"version": versions, "corpus": digest(corpus), "verdicts": digest(verdicts)}


def is_unversioned_change(old, new):
    return old != new and old | {"verdicts": ""} == new | {"verdicts": ""}


def recorded():
    return json.loads(TABLE.read_text(encoding="utf-8")) if TABLE.exists() else {}


@pytest.mark.parametrize("name", built_ins())
def test_verdicts_change_only_with_the_version(name):
    old, new = recorded().get(name, {}), entry(name)
    assert not is_unversioned_change(old, new), f"{name} judges differently: raise its version"
    assert old == new, "the table is out of date: run python tests/test_versions.py"


def test_the_table_has_nothing_else():
    assert recorded().keys() == built_ins().keys()


def test_a_changed_rule_is_noticed(monkeypatch):
    before = entry("check ariz")
    monkeypatch.setattr("gigachad.routes.shared.prose.loops", lambda text: False)
    assert is_unversioned_change(before, entry("check ariz"))


if __name__ == "__main__":
    table = {name: entry(name) for name in sorted(built_ins())}
    if stuck := [n for n in table if is_unversioned_change(recorded().get(n, {}), table[n])]:
        sys.exit(f"these judge differently, so raise their versions first: {', '.join(stuck)}")
    lines = (f" {json.dumps(name)}: {json.dumps(one)}" for name, one in table.items())
    TABLE.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
