"""Three small suites on model-written data, to copy or delete. Two have tables in gigachad.toml."""

import pytest


@pytest.mark.sample_reviews
def test_classifier(outcome):
    outcome.check()


@pytest.mark.sample_bookings
def test_extractor(outcome):
    outcome.check()


NOTICE = "We open at 9 and close at 17. Parking costs 3 euros. We have 40 seats. Call 555."
QUESTIONS = {
    "When do you open?": 9,
    "When do you close?": 17,
    "What does parking cost?": 3,
    "How many seats are there?": 40,
}


def answer(question, complete):
    """Stands for your own application, which may build any prompt and make any number of calls."""
    return complete(f"{NOTICE}\n\n{question}", system="Answer briefly.", max_tokens=32)


@pytest.mark.gigachad("sample_app")
@pytest.mark.parametrize("question", QUESTIONS)
def test_application(question, llm, grade):
    grade(answer(question, complete=llm), expected=QUESTIONS[question], scorer="number")
