"""`faithful`, with the real entailment model, and the cutting of text that it rests on."""

import pytest

from gigachad import score
from gigachad.backends import entailment
from gigachad.backends.entailment.passages import sentences, windows
from gigachad.core.errors import GigachadError

CONTEXT = "The museum opened in 1932. It is closed on Mondays. Tickets cost 12 euros."
FILLER = " ".join(f"Crate {number} was moved to the north shed." for number in range(70))


def judge(output, context=CONTEXT):
    return score("faithful", output, {"context": context})


def test_a_paraphrase_of_the_context_passes():
    assert judge("The museum is shut on Mondays. A ticket is 12 euros.").ok


@pytest.mark.parametrize("claim", ["Tickets cost 21 euros.", "The museum has a roof garden."])
def test_a_changed_or_invented_sentence_is_named(claim):
    found = judge(f"The museum opened in 1932. {claim}")
    assert (found.ok, found.value, found.code) == (False, 0.5, "unsupported")
    assert claim in found.reason


def test_an_answer_without_words_misses():
    assert not judge("...").ok


def test_the_end_of_a_context_longer_than_the_window_is_read():
    assert entailment.length(FILLER) > 512
    assert judge("Tickets cost 12 euros.", f"{FILLER} {CONTEXT}").ok
    assert not judge("Tickets cost 12 euros.", FILLER).ok


def test_a_sentence_may_draw_on_two_passages():
    passages = ["The museum opened in 1932.", "The river is wide.", "The library opened in 1950."]
    assert judge("The museum opened in 1932 and the library in 1950.", passages).ok


@pytest.mark.parametrize("context", [" ", [], [3], {"text": CONTEXT}])
def test_a_context_without_text_is_an_error(context):
    with pytest.raises(GigachadError, match="context"):
        judge("Tickets cost 12 euros.", context)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Dr. J. Smith paid 3.50. He left!", ["Dr. J. Smith paid 3.50.", "He left!"]),
        ('She said "go." They went.', ['She said "go."', "They went."]),
        ("1. Stir\n- Bake it\n\n---", ["Stir", "Bake it"]),
        ("It is wrapped\nat the margin.", ["It is wrapped at the margin."]),
        ("it opens at nine. it is free.", ["it opens at nine.", "it is free."]),
    ],
)
def test_sentences(text, expected):
    assert sentences(text) == expected


@pytest.mark.parametrize("text", [FILLER, FILLER.replace(".", ""), "x7" * 4000, "漢字" * 900])
def test_no_text_is_lost_and_the_longest_question_fits(text):
    parts = sentences(text)
    assert "".join("".join(parts).split()) == "".join(text.split())
    cut = windows(parts)
    assert all(any(part in window for window in cut) for part in parts)
    assert 2 * max(map(entailment.length, cut)) + max(map(entailment.length, parts)) + 3 <= 512
