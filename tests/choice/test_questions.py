"""What `multiple_choice` reads from a file, and what it asks."""

import json
from pathlib import Path

import pytest

import gigachad
from gigachad import GigachadError, load_config
from gigachad.pipeline.suites import read_suite

MMLU = Path(__file__).parents[3] / "shared/data/mmlu"
METALS = ["iron", "mercury", "tin"]
ARC = [{"text": text, "label": label} for text, label in zip(METALS, "123", strict=True)]
EXAMPLE = "examples = [{ input = 'Red?', choices = ['sky', 'blood'], output = 'B' }]"


@pytest.fixture
def load(tmp_path):
    def load(rows, organ="", table="", name=None):
        name = name or ("q.csv" if isinstance(rows, str) else "q.jsonl")
        text = rows if isinstance(rows, str) else "\n".join(map(json.dumps, rows))
        (tmp_path / name).write_text(text, encoding="utf-8")
        (tmp_path / "gigachad.toml").write_text(
            f"[suites.q]\ntasks = '{name}'\nroute = 'multiple_choice'\n{table}\n"
            f"[organs.multiple_choice]\n{organ}\n"
        )
        config = load_config(tmp_path)
        load.organ = config.route("multiple_choice")
        tasks, load.description = read_suite(config, "q")
        return tasks

    return load


def asking(key, choices=METALS, text="Liquid?"):
    return {"input": text, "choices": choices, "expected": key}


@pytest.mark.parametrize(
    "rows",
    [
        *([asking(key)] for key in ("B", "b", "(B)", 1, 1.0, "1", "mercury", " Mercury")),
        [{"question": "Liquid?", "options": METALS, "label": 1}],
        [{"question": "Liquid?", "choices": {"text": METALS, "label": [*"ABC"]}, "answerKey": "B"}],
        [{"question": {"stem": "Liquid?", "choices": ARC}, "answerKey": "2"}],
        [asking("b", dict(zip("abc", METALS, strict=True)))],
        [{"input": "Liquid?", "A": "iron", "B": "mercury", "C": "tin", "expected": "B"}],
        "Liquid?,iron,mercury,tin,B\n",
        '"Liquid?", iron, mercury, tin, B\n',
        "\ufeffQuestion;Option A;Option B;C;D;Answer\r\nLiquid?;iron;mercury;tin;;1\r\n",
        f'input,Choices,expected\nLiquid?,"{METALS}",mercury\n',
        'input,choices,expected\nLiquid?,"[""iron"", ""mercury"", ""tin""]",B\n',
        'input,choices,expected\nLiquid?,"iron\nmercury\ntin",1\n',
    ],
)
def test_every_shape_asks_the_same(load, rows):
    [task] = load(rows)
    request = load.organ.request(task.without_key())
    assert request.text == "Question: Liquid?\nAnswer:"
    assert request.choices == (" iron", " mercury", " tin")
    assert (task.expected, task.id) == ("mercury", load([asking("B")])[0].id)
    assert load.description.endswith("a guess gets 33.3%")


@pytest.mark.parametrize(
    ("rows", "key"),
    [
        ([asking(1, ["1", "2", "3"])], "2"),
        ([asking("1", ["1", "2", "3"])], "1"),
        ([asking("1", ["1", "2", "3"]), asking("0")], "2"),
        ([asking(1, [1, 2, 3]), asking(9, [8, 9])], "1"),
        ([asking("A", ["O", "A"]), asking("C")], "O"),
        ([asking("A", ["O", "A"]), asking("tin")], "A"),
        ([asking("(A)", ["O", "A"])], "O"),
        ([asking(["A", 2])], ["iron", "tin"]),
        ([asking(40, list(map("n{}".format, range(77))))], "n40"),
        ('input,A,B,expected\nq,"[0, 1]","[1, 2]","[1, 2]"\n', "[1, 2]"),
    ],
)
def test_an_unclear_key_is_read_as_the_files_others_are_and_then_by_its_type(load, rows, key):
    assert load(rows)[0].expected == key


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([asking("A", ["O", "A"])], "1: .*could be the letter of 'O' or the text of 'A'"),
        ([asking(1, [1, 2])], "1: .*could be the index"),
        ("input,A,B,expected\nq,1,2,1\n", "2: .*could be the index"),
        ([asking("B"), asking(3, text="q")], "2: the key '3' is not the letter, the index from 0"),
        ([asking("D")], "1: the key 'D' is not"),
        ([asking(True)], "1: the key 'true' is not"),
        ([asking("A", ["one"])], "1: `choices` must list two or more"),
        ([asking("A", "a|b")], "1: `choices` must list two or more"),
        ([asking("A", ["one", " "])], "1: choice 2 is empty"),
        ([asking("A", ["one", "\ud800"])], "1: .*surrogate"),
        ([{"input": "q", "expected": "A"}], "1: the row has no choices"),
        ([asking("A") | {"turns": [{"role": "system", "content": "x"}]}], "1: .*plain text"),
    ],
)
def test_a_bad_row_is_refused_by_its_line(load, rows, cause):
    with pytest.raises(GigachadError, match=rf"q\.\w+:{cause}"):
        load(rows)


@pytest.mark.parametrize("examples", [EXAMPLE, "examples = 'shots.csv'"])
@pytest.mark.parametrize(
    ("form", "shot", "turn", "choice"),
    [
        ("text", "Red?\nAnswer: blood", "Liquid?", " tin"),
        (
            "letter",
            "Red?\nA. sky\nB. blood\nAnswer: B",
            "Liquid?\nA. iron\nB. mercury\nC. tin",
            " C",
        ),
    ],
)
def test_examples_and_letters(load, tmp_path, examples, form, shot, turn, choice):
    (tmp_path / "shots.csv").write_text("Red?,sky,blood,B\n")
    [task] = load([asking("B")], f"choose = '{form}'\nprompt = 'Colours.'\n{examples}")
    request, opening = load.organ.request(task), f"Colours.\n\nQuestion: {shot}\n\nQuestion: "
    assert request.text == f"{opening}{turn}\nAnswer:"
    assert (request.shared, request.choices[-1]) == (len(opening), choice)


def test_an_example_that_gives_a_task_away_is_refused(load):
    assert load([asking("B", text="Red?")], EXAMPLE)
    with pytest.raises(GigachadError, match="also a few-shot example"):
        load([asking("A", ["blood", "milk"], "Red?")], EXAMPLE)


@pytest.mark.parametrize(
    ("organ", "cause"),
    [
        ("temperature = 0.5", "6: organs.multiple_choice.temperature: .*no effect"),
        ("choose = 'letter'\nexamples = [{ input = 'a', output = 'B' }]", "needs its `choices`"),
        (EXAMPLE.replace("'B'", "'E'"), "example 1: the key 'E'"),
        ("examples = 'absent.csv'", "examples: .*absent.csv"),
        ("choose = 'letters'", "did you mean 'letter'"),
        ("choose = 'letter'", "q.jsonl:1: 27 choices are too many to letter"),
    ],
)
def test_a_bad_organ_is_refused(load, organ, cause):
    with pytest.raises(GigachadError, match=cause):
        load([asking(0, list(map("n{}".format, range(27))))], organ)


def test_the_norm_divides_by_characters_without_the_space():
    row = {"choices": ["a", "bbb"], "expected": "bbb", "likelihoods": [-1.0, -2.5]}
    assert not gigachad.score("accuracy", "a", row)
    assert gigachad.score("accuracy_norm", "a", row)
    assert not gigachad.score("accuracy_norm", "a", row | {"likelihoods": [-1.0, -3.5]})


@pytest.mark.skipif(not MMLU.is_dir(), reason="MMLU's files are not in ../shared/data")
def test_mmlus_files_are_read_as_they_are():
    config = load_config(Path(__file__).parent)
    counts = [len(gigachad.load_suite(config, "mmlu", file)) for file in sorted(MMLU.iterdir())]
    assert counts == [202, 234, 780, 306]
