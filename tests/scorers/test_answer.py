"""The `answer` scorer. The cases are model-written."""

import json
from pathlib import Path

import pytest

import gigachad

EVOUNA = Path(__file__).parents[3] / "shared/data/evouna_triviaqa.json"


def passes(output, key, question=""):
    return gigachad.score("answer", output, {"input": question, "expected": key}).ok


@pytest.mark.parametrize(
    ("question", "key", "right", "wrong"),
    [
        (
            "who wrote the play",
            "Thomas Lanier Williams",
            ["Tom Williams wrote it.", "Williams", "T. L. Williams"],
            ["Emlyn Williams", "Thomas Hardy", "Thomas"],
        ),
        ("who sang it", "Mary Smith", ["It was Mary Ann Smith."], ["Mark Smith", "mary jones"]),
        (
            "when did it open",
            "September 27, 2017",
            ["On 27th Sept. 2017", "2017-09-27", "In September 2017.", "It opened in 2017."],
            ["September 7, 2017", "October 27, 2017", "September 27, 2016", "In May 2017", "27"],
        ),
        ("what year did it open", "4 July 1776", ["1776"], ["1777", "4 July"]),
        ("when was the war", "1939–45", ["From 1939 to 1945"], ["1939 to 1946"]),
        ("when was it built", "the 1930s", ["In 1931."], ["In 1941."]),
        ("how many episodes", "twenty-two episodes", ["22"], ["23 episodes", "2.2", "-22"]),
        ("how many moons", "1", ["Just one."], ["No one knows.", "11"]),
        ("which season", "season four", ["In the 4th season"], ["season five"]),
        ("how long", "6,650 kilometres", ["6650 km"], ["6,650 miles", "665 km"]),
        ("how big", "55,646 square miles", ["About 56,000 square miles"], ["65,000 square miles"]),
        ("how old", "18 years old", ["You must be eighteen."], ["21 years old"]),
        ("which country", "the United States", ["The U.S."], ["The United Kingdom", "Ask us."]),
        ("which agency", "FBI", ["Federal Bureau of Investigation"], ["The CIA"]),
        ("which country", "Iceland", ["ICELAND"], ["Ireland"]),
        ("which country", "Austria", ["It is Austrian."], ["Australia"]),
        ("which gas", "carbon dioxide", ["Carbon-dioxide"], ["carbon monoxide"]),
        ("which war", "World War I", ["World War 1"], ["World War II"]),
        ("which one", "vitamin A", ["Vitamin A."], ["vitamin D", "a vitamin D pill"]),
        ("which king", "Henry VIII", ["Henry the Eighth"], ["Henry VII", "Henry"]),
        ("which lake", "Lake Victoria", ["Victoria"], ["A lake", "Lake Chad"]),
        ("where is it", "Austin, Texas", ["Austin", "Austin, Texas, USA"], ["Dallas, Texas"]),
        ("who ran", "Ann Lee and Bo Kim", ["Bo Kim and Ann Lee"], ["Ann Lee and Jo Park"]),
        ("which film", "Mrs. Doubtfire", ["Mrs Doubtfire"], ["Mrs. Miniver"]),
        ("what verdict", "not guilty", ["He was found not guilty."], ["Guilty."]),
        ("is it red", "no", ["No, it is blue."], ["Yes, no doubt.", "I have no idea."]),
        ("Is Rome or Paris bigger?", "Paris", ["Paris, not Rome"], ["Rome is bigger than Paris"]),
        ("who painted it", ["Velázquez", "Goya"], ["Diego Velasquez"], ["Who painted it?"]),
        ("首都は", "東京", ["東京です"], ["大阪です"]),
    ],
)
def test_wordings(question, key, right, wrong):
    assert [text for text in right + wrong if passes(text, key, question)] == right


@pytest.mark.parametrize(
    ("output", "ok"),
    [
        ("It is Paris, not Lyon.", True),
        ("It is not Lyon but Paris.", True),
        ("The capital of France is Paris, on the Seine, in the north.", True),
        ("Paris is not a small city, and it is the capital.", True),
        ("It is not Paris.", False),
        ("It's definitely not Paris, it is Lyon.", False),
        ("Paris is not the capital of France.", False),
        ("Paris isn't the capital; Lyon is.", False),
        ("I don't think it is Paris.", False),
        ("Lyon rather than Paris", False),
        ("Paris is wrong.", False),
        ("Paris or Lyon", False),
        ("It could be Lyon, Paris or Nice. I would have to look it up.", False),
        ("Maybe Paris, maybe Lyon.", False),
        ("Lyon, Paris, Nice", False),
        ("The capital of France is Lyon, Paris, Nice, Lille.", False),
        ("1. Lyon\n2. Paris\n3. Nice", False),
        ("Lyon Nice Paris Lille Metz Brest", False),
        ("Bury the capital in custard.", False),
        ("Paris. " * 300_000, False),
    ],
    ids=lambda value: str(value)[:30],
)
def test_denials_and_guesses(output, ok):
    assert passes(output, "Paris", "What is the capital of France?") is ok


@pytest.mark.parametrize("text", ["?", "or", "or or", "1 or", "İ ß ½ ² ٣", "1e999 " * 50, "\ud800"])
def test_any_text_gets_a_verdict(text):
    assert not passes(text, "12,500 miles", text)
    assert not passes("12,500 miles", text, "or")


@pytest.mark.skipif(not EVOUNA.exists(), reason="EVOUNA is not beside the checkout")
def test_it_agrees_with_people_on_the_held_out_half():
    agreed = [
        passes(row[f"answer_{system}"], keys, row["question"]) == row[f"judge_{system}"]
        for row in json.loads(EVOUNA.read_bytes())[1::2]
        if not row["improper"]
        and (keys := list(filter(str.strip, row["golden_answer"].split("/"))))
        for system in ("fid", "gpt35", "chatgpt", "gpt4")
    ]
    assert sum(agreed) >= 0.95 * len(agreed)
