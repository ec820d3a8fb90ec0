"""What `faithful` takes for a claim, with a model that supports only the context's own words."""

from types import SimpleNamespace

import pytest

from gigachad import Task, score
from gigachad.backends import entailment
from gigachad.routes.claim_extractor.scorer import claims_follow

FACT = "Tickets cost 12 euros."


@pytest.fixture(autouse=True)
def _literal_model(monkeypatch):
    def relations(pairs):
        return [SimpleNamespace(entailment=claim in premise) for premise, claim in pairs]

    monkeypatch.setattr(entailment, "relations", relations)
    monkeypatch.setattr(entailment, "length", lambda text: len(text.split()))


def judge(output, question="How much is a ticket?"):
    return score("faithful", output, {"input": question, "context": FACT})


@pytest.mark.parametrize(
    "remark",
    ["Hello!", "Hi there, and thanks for asking.", "Sure, I’m happy to help!", "Hope this helps."],
)
def test_a_courtesy_is_no_claim_and_earns_nothing(remark):
    assert judge(f"{remark} {FACT}").ok
    assert judge(f"{remark} {FACT} It is free on Sundays.").value == 0.5
    assert judge(remark).reason == "the answer states nothing"


@pytest.mark.parametrize("remark", ["Hello, it is free.", "Thanks for paying.", "Yes.", "No."])
def test_anything_more_is_a_claim(remark):
    assert not judge(f"{FACT} {remark}").ok


@pytest.mark.parametrize("question", ["Is it free?", "It is free?", "When I come, can I park?"])
def test_assent_to_a_question_of_fact_is_a_claim(question):
    assert not judge(f"Of course! {FACT}", question).ok


def test_a_greeting_may_not_be_extracted_as_a_claim():
    task = Task("", extra={"context": FACT})
    assert claims_follow(f'[{{"claim": "{FACT}"}}]', task).ok
    assert not claims_follow(f'[{{"claim": "Hello! {FACT}"}}]', task).ok
