import random

import pytest
from sklearn import metrics as reference

from gigachad.core.records import Result
from gigachad.core.task import Task
from gigachad.core.trace import Trace
from gigachad.results.classes import NO_CLASS, Cell, class_metrics
from gigachad.results.metric_tables import metric_blocks
from gigachad.results.metrics import confusion_of, metrics_of
from gigachad.results.page import as_text
from gigachad.results.suite import suite_in
from gigachad.scorers import Scorer
from scripted_traces import records

ERROR, LOST = object(), object()


def suite_of(*rows, slices=()):
    """Each row is a key, its answers by run, and maybe more of its task."""
    tasks = {
        f"T{n}": {"expected": row[0], **(row[2] if row[2:] else {})} for n, row in enumerate(rows)
    }
    scripts = {name: "?" * len(row[1]) for name, row in zip(tasks, rows, strict=True)}
    header, *rest = records(scripts, tasks=tasks, slices=slices)
    trace, label = Trace(header), Scorer("label")
    for record in rest:
        trace.add(record)
    for name, (key, answers, *_) in zip(tasks, rows, strict=True):
        for run, answer in enumerate(answers):
            if answer is LOST:
                continue
            said = {"ok": False, "code": "error", "error": "down", "scores": {"label": 0.0}}
            if answer is not ERROR:
                found = label(answer, Task("", expected=key))
                said = {"ok": found.ok, "code": found.code, "label": found.label}
                said["scores"] = {"label": found.value}
            where = {"suite": "ariz", "task": name, "run": run, "task_id": name, "route": "ariz"}
            trace.add(Result(**where, **said, reason="", final=""))
    return suite_in(trace, "ariz")


@pytest.mark.parametrize("seed", range(12))
def test_figures_equal_scikit_learns(seed):
    rng = random.Random(seed)
    names = [f"Class {n}" for n in range(rng.randint(2, 12))]
    rows = [
        (
            key,
            rng.choices([key, key.upper(), *names[1:], "eh", ERROR, LOST], k=1 + seed % 3),
            {"extra": {"lang": rng.choice(["en", "de"])}},
        )
        for key in names + rng.choices(names, k=30)
    ]
    suite = suite_of(*rows, slices=("lang",))
    found, spelt = metrics_of(suite), {name.upper(): name for name in names}
    for suffix, langs in (("", "en de"), (".lang=de", "de")):
        pairs = [
            (key, spelt.get(str(answer).upper(), NO_CLASS))
            for key, answers, more in rows
            for answer in answers
            if more["extra"]["lang"] in langs
        ]
        true, given = map(list, zip(*pairs, strict=True))
        labels = sorted({*true, *given} - {NO_CLASS})
        precision, recall, f1, support = reference.precision_recall_fscore_support(
            true, given, labels=labels, zero_division=0, average=None
        )
        wanted = {"label": reference.accuracy_score(true, given), "macro_f1": f1.mean()}
        wanted |= {f"precision.{name}": precision[at] for at, name in enumerate(labels)}
        wanted |= {f"recall.{name}": recall[at] for at, name in enumerate(labels) if support[at]}
        assert {name: found[name + suffix]["value"] for name in wanted} == pytest.approx(wanted)
        if not suffix:
            assert wanted.keys() == {name for name in found if "=" not in name}
            columns, ours = [*labels, NO_CLASS], confusion_of(suite)
            matrix = reference.confusion_matrix(true, given, labels=columns) / (1 + seed % 3)
            for key, row in zip(labels, matrix, strict=False):
                assert [ours[key].get(n, 0) for n in columns] == pytest.approx(row, abs=1e-6)
    for one in found.values():
        assert 0 <= one["low"] <= one["value"] <= one["high"] <= 1
        assert one["low"] < one["high"]


@pytest.mark.parametrize("answers", ["ab", "ba"])
def test_no_interval_is_a_point(answers):
    found = metrics_of(suite_of(*[("a", answers[0]), ("b", answers[1])] * 5))
    assert all(one["high"] - one["low"] > 0.2 for one in found.values())


def test_runs_and_copies_add_no_evidence():
    once = metrics_of(suite_of(("a", "a"), ("b", "a")))
    copy = ("a", "aaa", {"input": "same"})
    assert metrics_of(suite_of(copy, copy, ("b", "aaa"))) == once


def test_copies_in_different_slices_keep_their_own_answers():
    rows = [("a", said, {"input": "same", "extra": {"tier": said}}) for said in "ab"]
    found = metrics_of(suite_of(*rows, slices=("tier",)))
    assert [found[f"label{name}"]["value"] for name in ("", ".tier=a", ".tier=b")] == [0.5, 1, 0]


def test_a_task_with_no_result_is_a_miss():
    suite = suite_of(("a", "a"), ("a", [LOST]), ("a", [ERROR]), ("a", [""]))
    found = metrics_of(suite)
    assert (found["label"]["value"], found["label"]["tasks"]) == (0.25, 4)
    assert confusion_of(suite) == {"a": {"a": 1, NO_CLASS: 3}}


@pytest.mark.parametrize(
    ("classes", "tasks", "skill"), [(2, 40, 0.8), (5, 60, 0.95), (40, 160, 0.5), (77, 150, 0.7)]
)
def test_the_macro_interval_covers_the_truth(classes, tasks, skill):
    rng, names = random.Random(0), list(map(str, range(classes)))

    def macro(count):
        keys = rng.choices(names, [1 + n % 4 for n in range(classes)], k=count)
        cells = ([Cell(k, k if rng.random() < skill else rng.choice(names), 1)] for k in keys)
        return next(class_metrics(cells))[1]

    truth = macro(50_000)["value"]
    samples = [macro(tasks) for _ in range(300)]
    assert sum(one["low"] <= truth <= one["high"] for one in samples) >= 0.93 * len(samples)


def test_tables_stay_short():
    rows = [(f"c{n}", [f"c{n // 2 * 2}"], {"extra": {"shop": n}}) for n in range(77)]
    suite = suite_of(*rows, slices=("shop",))
    summary = {"metrics": metrics_of(suite), "confusion": confusion_of(suite)}
    text = as_text(metric_blocks(summary))
    assert len(text.splitlines()) < 60
    assert "the 10 worst of 77 classes" in text
    assert "the 10 commonest of 38 confusions" in text
