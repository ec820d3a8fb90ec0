"""`exact`, `contains`, `regex`, `number`, `choice`, `label` and `f1`. Cases are model-written."""

import json
import re
from pathlib import Path

import pytest

import gigachad
from gigachad.core.errors import GigachadError
from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.scorers import Scorer, pattern

REPORTED = list(
    map(json.loads, Path(__file__).with_name("scoring.jsonl").read_bytes().splitlines())
)
GSM8K = Path(__file__).parents[3] / "shared/data/gsm8k_test.jsonl"


def score(scorer, output, expected, **row):
    return gigachad.score(scorer, output, {"expected": expected, **row})


@pytest.mark.parametrize("case", REPORTED, ids=lambda case: case["id"])
def test_reported_cases(case):
    assert score(case["scorer"], case["output"], case["expected"]).ok is case["ok"]


@pytest.mark.parametrize(
    ("key", "right", "wrong"),
    [
        ("Paris", [" Paris\n"], ["paris", "Paris.", '"Paris"']),
        (1200, ["1200.0", "1,200", "1.2e3", "+1200"], ["-1200", "1200%", "12,00", "1200 m"]),
        (0.1, [".1", "0.10"], ["1", "0.1000000000000000001"]),
        (2**53 + 1, [str(2**53 + 1)], [str(2**53)]),
        ("007", ["007"], ["7"]),
        (True, ["true", "True"], ["1"]),
        (1, ["1"], ["true"]),
        ('["New York", "NYC"]', ["NYC"], ["New York, NYC"]),
        ("[1, 2]", ["[1, 2]"], ["1"]),
        (["a", "b"], ["b"], ['["a", "b"]']),
        ({"a": 1}, ['{"a": 1.0}'], ['{"a": 1, "b": 2}']),
    ],
)
def test_exact(key, right, wrong):
    assert [text for text in right + wrong if score("exact", text, key)] == right


def test_on_a_json_organ_a_list_is_the_whole_answer():
    organ, task = Organ(prompt="", answer="json"), Task("", expected=["a", "b"])
    assert Scorer("exact")('["a", "b"]', task, organ)
    assert not Scorer("exact")('"a"', task, organ)


@pytest.mark.parametrize(
    ("key", "right", "wrong"),
    [
        ("no", ["No.", "I say no"], ["I know", "not", "nó", "no_go"]),
        (5, ["5.", "5.0", "3-5", "$5", "5kg"], ["-5", "−5", ".5", "5.5", "1/5", "5,000", "B5"]),
        ("1200", ["1,200 m", "１２００"], ["11,200", "1200.5", "-1200"]),
        ("-5", ["It is −5"], ["5", "3-5"]),
        ("3.1", ["Python 3.1."], ["3.10", "3.1.4", "2.3.1", "-3.1"]),
        ("5 kg", ["about 5\u00a0kg"], ["2.5 kg", "-5 kg", "15 kg"]),
        ("New York", ["in new\nyork"], ["New Yorker"]),
        ("C++", ["Use C++."], ["Use C."]),
        ("東京", ["首都は東京です"], ["京都"]),
        ("राम", ["राम आए"], ["रामायण"]),
        ("Straße", ["STRASSE"], ["Strasser"]),
        ("can", ["I can."], ["I can’t."]),
        (["cat", "dog"], ["a dog"], ["a bird"]),
    ],
)
def test_contains(key, right, wrong):
    assert [text for text in right + wrong if score("contains", text, key)] == right


def test_contains_options():
    found = score({"name": "contains", "every": True}, "a dog", ["cat", "dog"])
    assert (found.ok, found.value) == (False, 0.5)
    assert not score({"name": "contains", "case_sensitive": True}, "a dog", "Dog")


def test_regex(monkeypatch):
    assert score("regex", "Order A-12 shipped", r"[A-Z]-\d+")
    assert not score("regex", "Order a-12", [r"[A-Z]-\d+", "^12"])
    assert gigachad.score({"name": "regex", "pattern": "^ok$"}, "ok", {})
    monkeypatch.setattr(pattern, "SECONDS", 0.05)
    with pytest.raises(GigachadError, match="backtrack"):
        score("regex", "a" * 5000 + "!", "(a|aa)+$")


@pytest.mark.parametrize(
    ("output", "value"),
    [
        ("It fell to −5°C", -5),
        ("a loss of -$1,250.50", -1250.5),
        ("$-3", -3),
        ("10-4", 4),
        ("- 4", 4),
        ("1.234,56 €", 1234.56),
        ("1.234.567", 1234567),
        ("12,5", 12.5),
        ("₹1,20,000", 120000),
        ("USD12", 12),
        ("1\u202f200", 1200),
        (r"\boxed{1{,}200} after 3 steps", 1200),
        (r"$\boxed{-\frac{3}{4}}$", -0.75),
        (r"\boxed{\text{x = 7}} of 9", 7),
        ("1 1/2 cups", 1.5),
        ("2½", 2.5),
        ("2.5 million", 2_500_000),
        ("3 × 10^4", 30000),
        ("1e-3", 0.001),
        ("It is 12 m^2", 12),
        ("12 m² of CO2", 12),
        ("So...5", 5),
        ("The answer is 7. That took 3 steps.", 7),
        ("**Answer:** $7 for 3 boxes", 7),
        ("Answer: 3 + 4 = 7 apples in 2 bags", 7),
        ("Answer: she has 16, uses 7 and keeps 9.", 9),
        ("Answer: 5. No, wait. Answer: 6. See 2 above", 6),
        ("#### 1. Add them\n3 and 4 make 7", 7),
        ("#### Step 1\nWe get 7", 7),
        ('{"answer": 7, "steps": 3}', 7),
        ("It is 6, not 5.", 6),
        ("1/2 or 0.5", 0.5),
        ("Twenty-one apples", 21),
        ("3 and 4: the answer is two hundred and five", 205),
        ("７２", 72),
    ],
)
def test_number_reads_one_value(output, value):
    pieces = {int(digits) for digits in re.findall(r"\d+", output)} | {-value, value + 1}
    assert [key for key in {value, *pieces} if score("number", output, key)] == [value]


@pytest.mark.parametrize(
    "output",
    [
        *("1 or 2", "Answer: 1 or 2", "1, 2, 3", "1 cat or 2 cats", "It is not 2", "1:02"),
        *("1/0", "2^3", r"\boxed{2\sqrt{3}}", "3.2.1", "That is a hard one.", "9" * 5000),
    ],
    ids=lambda output: output[:20],
)
def test_number_refuses(output):
    assert not score("number", output, [0, 1, 2, 3])


def test_number_keys_and_tolerance():
    assert score("number", "72", "Twice 36 is <<2*36=72>>72.\n#### 72")
    assert score("number", "1200", "$1,200.00")
    assert [key for key in (25, 0.25, "25%", "0.25%") if score("number", "25%", key)] == [
        *(25, 0.25, "25%")
    ]
    assert not score("number", "0.333", "1/3")
    assert score({"name": "number", "tolerance": 0.01}, "1.01", 1)
    assert not score({"name": "number", "relative_tolerance": 0.01}, "102", 100)


@pytest.mark.skipif(not GSM8K.exists(), reason="GSM8K is not beside the checkout")
def test_number_reads_every_gsm8k_key():
    for row in map(json.loads, GSM8K.read_bytes().splitlines()):
        final = int(row["answer"].rpartition("####")[2].replace(",", ""))
        assert score("number", row["answer"], final)
        assert not score("number", str(final + 1), row["answer"])


@pytest.mark.parametrize(
    ("output", "given"),
    [
        *((text, "B") for text in ("b", "**B**", "B.", "(b) two", "Ｂ", r"$\boxed{\text{B}}$")),
        ("A good guess is B.", "B"),
        ("I think it is B", "B"),
        ("B. Vitamin C", "B"),
        ("B) A river", "B"),
        ("The answer is A because C is too small.", "A"),
        ("Answer: A careful reading gives D.", "D"),
        ("answer: c", "C"),
        ("The answer is a bit unclear, but D", "D"),
        ("It is not A, it is B.", "B"),
        ("Not A, B", "B"),
        ("Neither A nor B. C.", "C"),
        ("A and B are wrong, so C", "C"),
        ("A. one\nB. two\nC. three\n\nB is correct.", "B"),
        ("Answer: A. Wait. Answer: D", "D"),
        ("The answer is B, A is wrong", "B"),
        ("At 20 °C in the U.S.A., option D", "D"),
        ('{"answer": "C"}', "C"),
        ("答案是C", "C"),
        *((text, "") for text in ("A or B", "Answer: A, B, C or D", "(A) or (B)", "A/B", "ABCD")),
        ("A) one\nB) two\nC) three", ""),
        ("The answer is B, or maybe C.", ""),
        ("(A), but it could be B", ""),
        ("A is correct. B is correct.", ""),
        ("The answer is not A.", ""),
        ("A is incorrect", ""),
        ("A dog", ""),
        ("I do not know", ""),
    ],
)
def test_choice(output, given):
    assert "".join(key for key in "ABCDI" if score("choice", output, key)) == given


def test_choice_keys_by_index_or_text():
    for key in ("b", "(B)", 1, "Lima"):
        assert score("choice", "B", key, choices=["Quito", "Lima"])
        assert score("choice", "Lima.", key, choices=["Quito", "Lima"])
        assert not score("choice", "A", key, choices=["Quito", "Lima"])


@pytest.mark.parametrize(
    ("output", "key", "named"),
    [
        ("**BILLING**.", "Billing", "Billing"),
        ('"billing"', "Billing", "Billing"),
        ('{"team": "billing"}', "Billing", "Billing"),
        ('{"why": "money", "team": "billing"}', {"team": "Billing"}, "Billing"),
        ("3", 3, "3"),
        ("True", True, "true"),
        ("b", ["a", "b"], "b"),
    ],
)
def test_label_names_the_keys_spelling(output, key, named):
    found = score("label", output, key)
    assert (found.ok, found.label) == (True, named)


def test_label_misses():
    for output in ("not billing", "billing or sales", '["billing", "sales"]', "billing_x"):
        assert not score("label", output, "billing")
    assert not score("label", "C", "C++")
    assert score("label", '{"team": "sales"}', "billing").label == "sales"
    assert score({"name": "label", "field": "team"}, '{"why": "x", "team": "a"}', "a")


def test_f1():
    assert score("f1", "The Eiffel Tower, Paris", "eiffel tower").value == pytest.approx(0.8)
    assert score("f1", "cat cat cat", ["dog", "a cat"]).value == pytest.approx(0.5)
    assert score("f1", "the", "A").value == 0
    assert not score({"name": "f1", "threshold": 0.9}, "The Eiffel Tower, Paris", "eiffel tower")


@pytest.mark.parametrize(
    ("scorer", "key"),
    [
        ("contains", ""),
        ("contains", ["a", " "]),
        ("exact", []),
        ("regex", "("),
        ("number", "none"),
        ("number", float("nan")),
        ("choice", "Lima"),
        ("label", {"a": 1, "b": 2}),
        ({"name": "number", "tolerance": "1"}, 1),
        ({"name": "contains", "every": "no"}, "1"),
        ({"name": "f1", "threshold": 0}, "1"),
        ({"name": "exact", "tolerance": 1}, "1"),
    ],
)
def test_a_bad_key_or_option_is_an_error(scorer, key):
    with pytest.raises(GigachadError):
        score(scorer, "1", key)


@pytest.mark.parametrize(
    ("output", "answer"),
    [
        ("Hm, 1.</think> 2 it is", "2 it is"),
        ("1</think>3</think>2", "2"),
        ('It is "cat."</think>"dog"', '"dog"'),
        ('Maybe {"a": "x</think>{"a": 1}', '{"a": 1}'),
        ('So.</think>{"a": "<think>x</think>"}', '{"a": "<think>x</think>"}'),
        ('{"a": ["it ends \\" at </think> here"]}', None),
        ('"a</think>b"', None),
        ("text.split('</think>')[-1]", None),
        ("Close it with `</think>`.", None),
    ],
)
def test_reasoning_that_the_template_opened_is_dropped(output, answer):
    assert score("exact", output, answer or output)


@pytest.mark.parametrize("scorer", ["exact", "contains", "number", "choice", "label", "f1"])
@pytest.mark.parametrize("unit", ["1", "1,", ",111", "1.", " ", "A ", "answer is ", ',"\\"', "(“"])
def test_a_huge_answer_is_scored(scorer, unit):
    output = "x1" + unit * (300_000 // len(unit)) + "`</think>`"
    assert not score(scorer, output, "B" if scorer == "choice" else 7)
