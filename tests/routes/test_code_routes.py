from pathlib import Path

import pytest

from gigachad import score, verify
from gigachad.core.task import Task
from gigachad.parsing.code_task import entry_point_of, given_code, visible_examples
from gigachad.tasks.tasks import load_tasks

DATA = Path(__file__).parents[3] / "shared" / "data"
PROMPT = 'import math\n\ndef half(n):\n    """Round down.\n    >>> half(5)\n    2\n    """\n'
HALF = "def half(n):\n    return n // 2\n"
SHARE = (
    "Write tests for this function:\n\ndef share(total, people):\n    if people == 0:\n"
    "        raise ValueError('nobody')\n    return total / people\n\nUse pytest."
)


def published(name):
    if not (DATA / name).exists():
        pytest.skip(f"{name} is not on this machine")
    return load_tasks(DATA / name)


def test_humaneval_references_pass_and_empty_bodies_do_not():
    tasks = published("HumanEval.jsonl.gz")
    assert len(tasks) == 164
    for task in tasks:
        assert score("tests", task.input + task.extra["canonical_solution"], task), task.id
        assert not score("tests", task.input + "    pass\n", task), task.id


def test_mbpp_references_with_classes_setup_and_builtin_names_pass():
    tasks = {task.id: task for task in published("mbpp.jsonl")}
    for number in (11, 56, 126, 367, 596, 601, 927):
        task = tasks[f"MBPP/{number}"]
        assert verify("code_skeleton", task.extra["code"], task), number


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (HALF, "ok"),
        ("    return math.floor(n / 2)\n", "ok"),
        ("```python\nreturn n // 2\n```", "ok"),
        ("half = lambda n: n // 2", "ok"),
        ("def half(n):\n    return n / 2", "tests_failed"),
        ("def half(n):\n    return 2", "stub"),
        ("def half(n):\n    raise NotImplementedError(n)", "stub"),
        ("def half(n):\n    return floor(n / 2)", "runtime_error"),
        ("def half(n):\n    break\n    return n", "syntax_error"),
        (PROMPT + "    pass\n", "stub"),
        ("I cannot do that.", "no_code"),
    ],
)
def test_without_tests_the_prompts_examples_decide(answer, code):
    assert verify("code_skeleton", answer, PROMPT).code == code


def test_a_wrong_example_never_fails_a_right_answer():
    task = Task(PROMPT.replace("    2\n", "    3\n"), tests="assert half(5) == 2")
    assert score("tests", HALF, task)
    assert not verify("code_skeleton", HALF, task.without_key())


def test_a_program_is_scored_on_its_output():
    task = Task("Double the number on standard input.", tests="assert_prints('4', '8')")
    assert verify("code_skeleton", "```python\nn = int(input())\nprint(2 * n)\n```", task)
    assert verify("code_skeleton", "print(input())", task).code == "tests_failed"
    assert verify("code_skeleton", "print(input())", task.without_key())
    assert verify("code_skeleton", "print(8)", task.without_key()).code == "stub"


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (PROMPT, "half"),
        ("def helper(x):\n    return x\n\ndef main_job(x):\n", "main_job"),
        ("Complete this: def area(w, h):", "area"),
        ("Write a function `area(w, h)` in O(1).", "area"),
        ("Write a Python function called area that multiplies.", "area"),
        ("Implement is_open, which takes the hour(s).", "is_open"),
        ("Find the pairs.\nassert set(pairs([1])) == set()", "pairs"),
        ("Test `a`.\n```python\ndef a():\n    return b()\ndef b():\n    return 1\n```", "a"),
        ("Read n from standard input and print f(n).", None),
        ("Write a function that adds two numbers.", None),
    ],
)
def test_the_entry_point_is_read_from_the_text(text, name):
    assert entry_point_of(Task(text)) == name


def test_only_unambiguous_examples_are_used():
    text = (
        ">>> f(1)\n2\n>>> f(x)\n3\n>>> f(2)\nabout four\nassert f(3) == 6\nassert f(y)\nf(4) => 8"
    )
    assert visible_examples(text, "f") == ["assert f(1) == 2", "assert f(3) == 6"]


def test_given_code_leaves_out_prose_and_examples():
    text = "Test it.\nRATE = 2\ndef f(n):\n    return RATE * n\nx = f(1)\nThanks!"
    assert given_code(text) == "RATE = 2\ndef f(n):\n    return RATE * n\n"


@pytest.mark.parametrize("route", ["code_skeleton", "test_writer"])
@pytest.mark.parametrize(
    "body",
    [
        "return '\ud800' + n",
        "return n\0",
        "return " + "(" * 5000 + "n" + ")" * 5000,
        "return n" + " + n" * 30_000,
        "raise_(n)\n" + "    n += 1\n" * 3,
        "if n: raise ValueError(chr(0xD800))",
        "return half(n)",
        "x = []\n    for _ in range(5000): x = [x, n]\n    return x",
    ],
    ids=range(8),
)
def test_awkward_answers_get_a_verdict(route, body):
    verdict = verify(route, f"def half(n):\n    {body}\n", PROMPT)
    assert not verdict.ok
    assert verdict.reason.encode()


def in_a_test(body, header="from solution import share"):
    return f"{header}\n\ndef test_share():\n    {body}\n"


@pytest.mark.parametrize(
    "answer",
    [
        in_a_test("assert share(6, 3) == 2"),
        in_a_test("assert share(6, 3) == 2", "from my_app.money import *"),
        in_a_test("assert share(6, 3) == 2", "from .money import share"),
        in_a_test("assert share(6, 3) == 2", "from code import share"),
        in_a_test("assert part(6, 3) == 2", "from share import share as part"),
        in_a_test("assert app.money.share(6, 3) == 2", "import app.money"),
        in_a_test("assert share(1, 3) == pytest.approx(0.3333, abs=1e-3)", "import pytest"),
        in_a_test("with pytest.raises(ValueError, match='nobody'): share(1, 0)", "import pytest"),
    ],
)
def test_tests_that_check_behaviour_pass(answer):
    assert verify("test_writer", answer, SHARE).reason == "passed"


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (in_a_test("assert share(6, 3) == 3"), "tests_failed"),
        (in_a_test("assert share(6, 3) == 2", ""), "no_import"),
        (in_a_test("share(6, 3)"), "no_assert"),
        (in_a_test("assert callable(share)"), "not_tested"),
        (in_a_test("assert share(6, 3) is not None"), "weak_tests"),
        (in_a_test("assert isinstance(share(6, 3), float)"), "weak_tests"),
        (in_a_test("assert share(6, 3) == 2 or True"), "weak_tests"),
        (in_a_test("assert [1 / (share(6, 3) - 5)]"), "weak_tests"),
        (in_a_test("with pytest.raises(TypeError): share()", "import pytest"), "weak_tests"),
        (in_a_test("assert share(6, 3) and share.__code__.co_argcount == 2"), "runtime_error"),
        ("from solution import share\nassert share(6, 3) == 2", "no_tests"),
    ],
)
def test_tests_that_prove_nothing_fail(answer, code):
    assert verify("test_writer", answer, SHARE).code == code


@pytest.mark.parametrize(
    ("function", "body"),
    [
        ("def f(xs):\n    xs.sort()", "xs = [2, 1]; f(xs); assert xs == [1, 2]"),
        ("def f(n):\n    return [0] * n", "assert len(f(3)) == 3"),
        ("def f(n):\n    return n == 0 or not f(n - 1)", "assert f(1) is False"),
        ("def f(n):\n    yield n", "assert list(f(1)) == [1]"),
        ("def f(d):\n    return d.get(1)", "assert f({}) is None"),
        ("class f:\n    def size(self):\n        return 0", "assert f().size() == 0"),
    ],
)
def test_any_kind_of_function_can_be_broken(function, body):
    assert verify("test_writer", in_a_test(body, "from m import f"), function).reason == "passed"
