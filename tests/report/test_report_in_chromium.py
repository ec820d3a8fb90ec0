import json
import os
import random
from pathlib import Path

import pytest

from browser import chromium, find_chromium
from gigachad.core.records import Check, Gate, Judgement, Node
from gigachad.core.verdict import Verdict
from gigachad.report import render
from gigachad.results.summary import summarise
from invoice_project import TEST, run_pytest
from plain_project import lab_words
from scripted_traces import trace_of

pytest.importorskip("playwright", reason="playwright is not installed")
pytestmark = pytest.mark.skipif(not find_chromium(), reason="there is no Chromium on PATH")

MARKUP = "</script><!--<script>document.title='run'</script><img src=x onerror=alert(1)>{data}&amp;"
README_RUN = os.environ.get("README_RUN")
# What is folded away and what a pointer or a screen reader would bring up count too.
ALL_WORDS = """[...document.querySelectorAll("main *")].flatMap((element) => [
  ...[...element.childNodes].map((node) => node.data ?? ""),
  element.getAttribute("title") ?? "",
  element.getAttribute("aria-label") ?? "",
])"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a report, and holds it to no error, no dialog and no request but its own."""
    page, opened, troubles = browser.new_page(), set(), []
    page.on("pageerror", troubles.append)
    page.on("console", lambda message: troubles.append(message.text))
    page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
    page.on(
        "request", lambda sent: sent.url.partition("#")[0] in opened or troubles.append(sent.url)
    )

    def visit(report):
        """`report` is a file, its text or a trace."""
        path = report.absolute() if isinstance(report, Path) else tmp_path / "report.html"
        if not isinstance(report, Path):
            text = report if isinstance(report, str) else render(report, summarise(report))
            path.write_text(text, encoding="utf-8")
        opened.add(path.as_uri())
        page.goto(path.as_uri())
        return page

    visit.troubles = troubles
    yield visit
    page.close()
    assert troubles == []


@pytest.fixture
def page(visit, regressed_run):
    return visit((regressed_run / "report.html").read_text(encoding="utf-8"))


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def click_cell(page, case):
    page.locator("#grid").get_by_label(f"{case}:").click()


def test_the_explanation_and_failed_gates_come_first(page):
    assert texts(page, "#verdict") == ["Red: 2 gates failed"]
    assert page.locator("section").first.get_attribute("id") == "why-0"
    assert texts(page, ".gate code")[:2] == ["bills.organ_pass_rate", "bills.pass_rate"]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_each_ending_has_its_own_letter_and_colour(page, scheme):
    page.emulate_media(color_scheme=scheme)
    assert "".join(texts(page, ".cell")) == "oosswwff××××"
    colours = page.locator(".cell").evaluate_all(
        "all => all.map(c => getComputedStyle(c).background)"
    )
    assert len(set(colours)) == 5


def test_a_cell_shows_its_steps_prompt_output_and_verdict(page):
    click_cell(page, "needs-wound, run 1")
    assert texts(page, "#detail h3") == ["needs-wound, run 1: solved by the model repair"]
    stages = page.locator("#dag button").evaluate_all("all => all.map(b => b.firstChild.data)")
    assert stages == ["model", "syntax repair", "draft", "model repair"]
    assert page.locator("#dag path").count() == 3
    assert texts(page, "#step > pre") == ["I would rather not."]
    assert texts(page, "#step .status.fail")
    assert texts(page, "#prompt pre") == ["Give the total as JSON.", "wound bill for 43"]
    page.locator("#dag button", has_text="draft").click()
    assert texts(page, "#step > pre") == ['{"total": 43}']
    assert texts(page, "#step .status.pass") == ["ok"]


def test_a_repair_is_shown_as_a_diff(page):
    click_cell(page, "needs-shim, run 0")
    assert texts(page, "#diff ins") == ['"', '"']
    assert texts(page, "#diff del") == [","]


def test_a_diff_holds_both_texts_whole(page):
    draw = random.Random(0)
    pairs = [
        ["".join(draw.choices(["a", "bc", " ", ",", "\n", "😀"], k=size)) for _ in "ab"]
        for size in [*range(40), 20_000]
    ]
    for before, after in [*pairs, ["", "a"], ["a a", "a"], ["same", "same"]]:
        pieces = page.evaluate("([a, b]) => diff(a, b)", [before, after])
        assert "".join(text for tag, text in pieces if tag != "ins") == before
        assert "".join(text for tag, text in pieces if tag != "del") == after


def test_the_regressions_filter(page):
    page.get_by_role("button", name="Regressions 1").click()
    assert texts(page, ".task a") == ["▼ needs-fragile"]
    assert "expected 46, got 0" in texts(page, "#detail .verdict")[0]
    page.get_by_role("button", name="All 6").click()
    assert page.locator(".task").count() == 6


def test_no_baseline_is_not_shown_as_no_regression(visit):
    page = visit(trace_of(["o", "."]))
    page.get_by_role("button", name="Regressions").click()
    assert texts(page, "#grid") == ["There was no baseline to compare with."]


def test_a_failure_reason_filters_the_grid(page):
    assert texts(page, "#failures tr:has-text('wrong_value') td") == [
        "wrong_value",
        *["1 task"] * 2,
    ]
    page.locator("#failures").get_by_text("wrong_value").click()
    assert texts(page, ".task a") == ["▼ needs-fragile"]


def test_the_charts_figures(page):
    # Two of six tasks pass the organ's verifier twice (0.36), and four fail it twice (-0.36).
    conductances = ["organ_only -0.12", "organ_repair 0.00", "organ_7b 0.00"]
    assert texts(page, "#conductance li") == conductances
    assert texts(page, "#cost li") == [
        "model alone: 16.7%, 1 call",
        "with repair: 50.0%, 3.83 calls",
        "with fallback: 66.7%, 4.17 calls",
    ]
    assert texts(page, "#fields td")[:2] == ["total", "66.7%"]


def test_the_keyboard_reaches_every_cell(page):
    click_cell(page, "needs-organ, run 0")
    for key in ("ArrowUp", "ArrowDown", "ArrowDown", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    assert texts(page, "#detail h3") == ["needs-wound, run 1: solved by the model repair"]
    assert page.locator(".cell:focus[tabindex='0']").count() == 1
    page.keyboard.press("Tab")
    assert page.locator("#detail :focus").count() == 1


def test_text_stays_text(visit):
    text = f"{MARKUP}\x1b\u202e\ud800"
    shown = rf"{MARKUP}\u001b\u202e\ud800"
    where = {"suite": MARKUP, "task": MARKUP, "run": 0}
    step = where | {"task_id": "t", "route": MARKUP, "organ": MARKUP, "time": "", "model": MARKUP}
    step |= {"prompt": [{"role": text, "content": text}], "verdict": Verdict(False, text, text)}
    trace = trace_of(
        {MARKUP: "r", "__proto__": "o"},
        Node(id="a", parents=(), stage="organ", output=text, **step),
        Node(id="b", parents=("a",), stage="wound", output=f"new {text}", **step),
        Check(failure=text, **where),
        Judgement(gates=[Gate(MARKUP, "fail", text)]),
        suite=MARKUP,
        model=MARKUP,
        parts={MARKUP: MARKUP},
        tasks={MARKUP: {"input": MARKUP, "route": MARKUP, "expected": {MARKUP: MARKUP}}},
        results={MARKUP: {"code": MARKUP, "reason": text, "fields": {MARKUP: False}}},
    )
    page = visit(trace)
    assert texts(page, "#step > pre") == texts(page, ".gate span") == [shown]
    assert texts(page, ".task a") == [MARKUP, "__proto__"]
    assert page.locator("img, a:not([href^='#']), iframe").count() == 0
    assert page.locator("script").count() == 2
    assert page.title().startswith("Red")


def test_the_browser_itself_refuses_markup_and_other_scripts(visit, regressed_run):
    page_text = (regressed_run / "report.html").read_text(encoding="utf-8")
    page = visit(page_text.replace("</body>", "<script>window.ran = true</script></body>"))
    assert page.evaluate("window.ran") is None
    with pytest.raises(Exception, match="TrustedHTML"):
        page.evaluate("document.body.innerHTML = '<b>'")
    assert any("Content Security Policy" in str(trouble) for trouble in visit.troubles)
    page.close()
    visit.troubles.clear()


def test_an_unfinished_run_is_not_green(visit):
    page = visit(trace_of(["o?_", "Exo"]))
    assert texts(page, "#verdict") == ["Unfinished: no gate was judged"]
    assert "".join(texts(page, ".cell")) == "o!!–o"


def test_suites_are_switched(visit):
    trace, other = trace_of(["oo"]), trace_of(["w", "s"], suite="rescue")
    for record in (*other.plans.values(), *other.results.values()):
        trace.add(record)
    page = visit(trace)
    page.locator("nav").get_by_text("rescue").click()
    assert "".join(texts(page, ".cell")) == "ws"


@pytest.mark.parametrize(("tasks", "runs"), [(10_000, 1), (2_000, 5), (10, 1_000)])
def test_ten_thousand_rows(visit, tasks, runs):
    scripts = ["o" * runs] * (tasks - 1) + ["o" * (runs - 1) + "."]
    lost = {"ariz": {"lost": [f"T{tasks - 1:02}"], "gained": [], "changed": []}}
    page = visit(trace_of(scripts, Judgement(gates=[], comparisons=lost)))
    assert "model: 9,999 results" in texts(page, "#tasks li")
    if tasks > 10:
        assert page.locator("*").count() < 2_000
        page.get_by_role("button", name="Next").click()
        assert texts(page, ".task a")[0] == ("T200" if runs == 1 else "T120")
    page.get_by_text("Regressions 1").click()
    assert texts(page, "#detail h3") == [f"T{tasks - 1:02}, run {runs - 1}: missed: invalid_json"]


def test_a_regression_shows_the_baselines_answer_beside_the_new_one(page):
    assert texts(page, "#why-0 .examples pre")[-2:] == ['{"total": 46}', '{"total": 0}']
    page.locator("#gates").get_by_role("link", name="needs-fragile").first.click()
    assert texts(page, "#answers h4") == [
        "Final answer, from the model: wrong",
        "Baseline: solved by the model",
    ]
    assert texts(page, "#answers pre") == ['{"total": 0}', '{"total": 46}']
    assert page.locator("#detail .status.pass").count() == 0


def test_the_fallbacks_answer_comes_first(page):
    click_cell(page, "needs-fallback, run 0")
    assert texts(page, "#detail h4")[0] == "Final answer, from the fallback: right"
    assert texts(page, "#detail pre")[0] == '{"total": 44}'


def test_the_address_holds_the_view_and_back_works(page):
    page.get_by_role("button", name="Repairs").click()
    click_cell(page, "needs-wound, run 1")
    click_cell(page, "needs-shim, run 0")
    page.go_back()
    for _ in ("after Back", "opened afresh"):
        assert texts(page, "#detail h3") == ["needs-wound, run 1: solved by the model repair"]
        assert texts(page, ".task a") == ["needs-shim", "needs-wound"]
        page.reload()


def test_a_reason_and_an_id_find_only_their_own_tasks(visit):
    scripts = {"ticket-42": "o", "ticket-420": "o", "other": "."}
    trace = trace_of(
        scripts,
        Check(suite="ariz", task="ticket-420", run=0, failure="too rude"),
        tasks={"ticket-42": {"input": "invalid_json"}},
        results={"other": {"final": "A purple heron"}},
    )
    second = trace_of(["o"], suite="birds", results={"T00": {"final": "heron"}})
    for record in (*second.plans.values(), *second.results.values()):
        trace.add(record)
    page = visit(trace)
    for reason, task in (("invalid_json", "other"), ("failed assert", "ticket-420")):
        page.locator("#failures").get_by_text(reason).click()
        assert texts(page, ".task a") == [task]
    page.get_by_text("Show all").click()
    for words, task in (("ticket-42",) * 2, ("rude", "ticket-420"), ("heron PURPLE", "other")):
        page.get_by_label("Search tasks").fill(words)
        assert texts(page, ".task a") == [task]
        assert texts(page, ".tools button")[0] == "All 1"
    page.get_by_label("Search tasks").fill("heron")
    page.get_by_text("1 task in birds").click()
    assert texts(page, ".task a") == ["T00"]


def test_long_ids_are_told_apart(visit):
    page = visit(trace_of({f"support/refunds/2026-q{n}/0017": "o" for n in (3, 4)}))
    assert texts(page, ".task a") == ["…2026-q3/0017", "…2026-q4/0017"]


def test_a_narrow_window_shows_the_chosen_task_whole(page):
    page.set_viewport_size({"width": 400, "height": 700})
    click_cell(page, "needs-fallback, run 0")
    assert 0 <= page.locator("#detail h3").bounding_box()["y"] < 420
    boxes = [step.bounding_box() for step in page.locator("#dag button").all()]
    assert len(boxes) > 10
    assert max(box["x"] + box["width"] for box in boxes) <= 400
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


CLASSES = """
[profiles.default]
model = "python:sorter:model"
[organs.sort]
prompt = "Sort it."
[suites.sorting]
tasks = "rows.csv"
route = "sort"
scorers = ["label", "f1"]
slices = ["tier"]
"""


def test_a_plain_suite_shows_classes_slices_and_scores(visit, tmp_path):
    (tmp_path / "gigachad.toml").write_text(CLASSES)
    (tmp_path / "rows.csv").write_text("input,expected,tier\na,big cat,x\nb,cat,y\nc,cat,y\n")
    (tmp_path / "sorter.py").write_text("model = lambda request: 'cat'\nmodel.repeatable = True")
    (tmp_path / "test_it.py").write_text(TEST.replace("bills", "sorting"))
    run_pytest(tmp_path, "-m", "sorting", "--gigachad-out=run")
    page = visit((tmp_path / "run/report.html").read_text(encoding="utf-8"))
    assert texts(page, "#confusion td") == ["big cat", "0", "1", "cat", "0", "2"]
    assert texts(page, "#slices td")[:2] == ["label.tier=x (1 task)", "0.0%"]
    assert texts(page, "#scores-0 .bar") == list("000102")


@pytest.mark.parametrize("run", ["green", "red"])
def test_a_suite_with_no_repair_has_none_of_the_labs_words(visit, plain_runs, run):
    page = visit(plain_runs[run].folder / "report.html")
    assert page.locator(".cell").count() == 4
    assert texts(page, "#routes th") == ["route (tasks)", "passed"]
    for cell in page.locator(".cell").all():
        cell.click()
        assert lab_words(" ".join(page.evaluate(ALL_WORDS))) == []
    assert texts(page, "#verdict") == [
        {"green": "Green: no gate failed", "red": "Red: 1 gate failed"}[run]
    ]


@pytest.mark.skipif(not README_RUN, reason="README_RUN does not name the README's red run")
def test_a_real_models_red_run(visit):
    """examples/run_tutorial.py leaves it in readme/red. Its answers vary with the processor."""
    folder = Path(README_RUN)
    (found,) = json.loads((folder / "summary.json").read_bytes())["explanations"].values()
    example = found["examples"][-1]
    page = visit(folder / "report.html")
    assert texts(page, "#verdict") == ["Red: 1 gate failed"]
    assert texts(page, "#why-0 del") == ["-Answer briefly.\n"]
    assert texts(page, "#why-0 ins") == ["+You are a friendly travel guide.\n"]
    assert "cut off at max_tokens" in page.locator("#why-0").inner_text()

    page.locator("#why-0").get_by_role("link", name=example["task"]).click()
    page.reload()
    assert texts(page, "#detail h3") == [f"{example['task']}, run 0: missed: truncated"]
    assert texts(page, "#answers pre") == [example["new"], example["old"]]
    assert example["key"] in example["old"]
    assert texts(page, "#prompt pre")[0] == "You are a friendly travel guide."
    assert lab_words(" ".join(page.evaluate(ALL_WORDS))) == []

    page.get_by_label("Search tasks").fill("Lima")
    assert [name.lstrip("▼ ") for name in texts(page, ".task a")] == ["…test_capital[Peru]"]
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


ORDINARY = """
import pytest

@pytest.mark.gigachad("support")
@pytest.mark.parametrize("word", "ab")
def test_a_reply_with_a_long_name(word, llm, grade):
    grade(llm(llm(word)), expected="a!!")
"""


def test_an_ordinary_test_shows_its_calls_and_their_cost(visit, tmp_path):
    (tmp_path / "gigachad.toml").write_text('[profiles.default]\nmodel = "python:loud:model"')
    (tmp_path / "loud.py").write_text("def model(request):\n    return request.task + '!'")
    (tmp_path / "test_app.py").write_text(ORDINARY)
    run_pytest(tmp_path, "-m", "support", "--gigachad-out=run")
    page = visit((tmp_path / "run/report.html").read_text(encoding="utf-8"))
    assert texts(page, ".task a") == [f"…test_a_reply_with_a_long_name[{w}]" for w in "ab"]
    click_cell(page, "[b], run 0")
    outputs = []
    for step in page.locator("#dag button").all():
        step.click()
        outputs.append(texts(page, "#step pre")[0])
    assert outputs == ["b!", "b!!"]
    page.locator("#cost").get_by_text("calls", exact=True).click()
    assert "50.0%, 2 calls" in page.locator("#cost").text_content()
