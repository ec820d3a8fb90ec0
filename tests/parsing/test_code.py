import gzip
import json
from ast import dump, parse
from pathlib import Path

import pytest

from gigachad import Refusal, extract_code

CASES = Path(__file__).parent / "cases" / "code.jsonl"
HUMAN_EVAL = Path(__file__).parents[3] / "shared" / "data" / "HumanEval.jsonl.gz"
F = "def f(x):\n    return x + 1\n"


def fenced(code, label="python"):
    return f"```{label}\n{code}```\n"


def refusal_code(text, entry_point="f"):
    with pytest.raises(Refusal) as refusal:
        extract_code(text, entry_point)
    return refusal.value.code


@pytest.mark.parametrize(
    "case",
    list(map(json.loads, CASES.read_text("utf-8").splitlines())),
    ids=lambda case: case["id"],
)
def test_each_kind(case):
    if case["expected"] is None:
        assert refusal_code(case["input"], case["entry_point"]) == "truncated"
    else:
        assert extract_code(case["input"], case["entry_point"]) == case["expected"]


def test_a_list_that_is_filled_and_never_used_was_cut_off():
    start = "def f(xs):\n    kept = []\n    for x in xs:\n        "
    assert refusal_code(start + "kept.append(x)") == "truncated"
    assert extract_code(start + "xs.append(x)", "f") == start + "xs.append(x)\n"


@pytest.mark.parametrize(
    "text",
    [
        F + "```\nThis adds one. It's simple:\n```python\nprint(f(1))\n```",
        F + "```<|im_end|>",
        F.rstrip() + "```",
        F.rstrip() + "<|im_end|>\n<|im_start|>user\ndef f(x):\n    return 0",
        F + "</s>",
        F + "<|file_sep|>import os",
        F + "\nThis function adds one (it doesn't check types).",
        F + "\nExplanation:\n1. It takes `x`.\n2. It returns more.",
        F + "\nnote that it's pure\n",
        F + "\n# Example usage\nresult = f(2)\nprint(f'got {result}')",
        F + "\nif __name__ == '__main__':\n    import doctest\n    doctest.testmod()",
        F + "\ndef main():\n    print(f(1))\n\nmain()",
        F + "\ndef test_f():\n    assert f(1) == 2",
        F + "\nfor i in range(3):\n    print(f(i))",
        F + "\n>>> f(1)\n2",
        F + "\nx = 5\nassert f(x) == 6",
        F + "\n# Test\nprint(f(",
        F + "\ndef f(x):\n    ret",
        "```python\n" + F,
        "Sure! Here's the code: ```python\n" + F + "```",
        "Here is `f`, which you'll like:\n\n" + F + "\nEnjoy!",
        "# Solution\n\n" + fenced(F, "Python"),
        "~~~py\n" + F + "~~~",
        "1. Write it:\n   ```python\n   def f(x):\n       return x + 1\n   ```\n2. Run it.",
        "[PYTHON]\n" + F + "[/PYTHON]",
        "<think>\n```python\ndef f(x):\n    return 0\n```\n</think>\n" + fenced(F),
        fenced("pip install nothing\n", "bash") + fenced(F) + "Output:\n" + fenced("2\n", ""),
        fenced("def f(x):\n    return x - 1\n") + "That is wrong. Fixed:\n" + fenced(F),
        fenced(F) + "Its signature is:\n" + fenced("def f(x): ...\n"),
        fenced("n = int(input())\n" + F + "print(f(n))\n"),
        fenced(F).replace("\n", "\r\n"),
    ],
)
def test_only_the_function_is_kept(text):
    assert extract_code(text, "f") == F


@pytest.mark.parametrize(
    "code",
    [
        "import math\nfrom re import *\n\nK = 2\n\n\ndef g(x):\n    return K\n\n\n" + F,
        "def f(x):\n    return g(x) * RATE\n\n\n# two\ndef g(x):\n    return 2 * x\n\nRATE = 3\n",
        "class Node:\n    pass\n\n" + F,
        "table = {}\nfor i in range(3):\n    table[i] = i\n\ndef f(x):\n    return table[x]\n",
        "memo = []\ndef fill():\n    memo.append(1)\nfill()\ndef f(x):\n    return memo[x]\n",
        "import sys\nsys.setrecursionlimit(9999)\n" + F,
        "def f(x):\n    return f.seen\nf.seen = 0\n",
        "from functools import cache\n\n@cache\n# why\n@staticmethod\n" + F,
        "try:\n    import json\nexcept ImportError:\n    json = None\ndef f(x):\n    return json\n",
        'def f(x):\n    """Use:\n\n```python\nf(1)\n```\nThe end."""\n    return "<|im_end|>"\n',
        "def f(\n    x,\n):\n    y = [\n1,\n]\n\n# at the margin\n    return y\n",
        "def f(xs):\n    for i in range(len(xs)):\n        xs[i] += 1\n",
        "Pair: type = tuple\nA, B = 1, 2\ndef f(x):\n    return Pair([A, B])\n",
        "f = lambda x: x\n",
        "async def f(x):\n    return x\n",
        "class f:\n    def size(self):\n        return 1\n",
    ],
)
@pytest.mark.parametrize("wrapper", ["{}", "Here:\n```python\n{}\nprint(f(1))\n```\nDone."])
def test_what_the_function_needs_is_kept(code, wrapper):
    assert extract_code(wrapper.format(code), "f") == code


OTHER = "def f(x):\n    return x - 1\n"


@pytest.mark.parametrize(
    "after",
    [
        "A common mistake is to subtract:\n\n" + fenced(OTHER),
        "It adds. Don't do this:\n" + fenced("\n# Subtracts\n" + OTHER),
        "**Incorrect:**\n" + fenced(OTHER),
        fenced("# Wrong\n" + OTHER),
    ],
)
def test_a_version_that_the_answer_calls_wrong_is_passed_over(after):
    assert extract_code(fenced(F) + after, "f") == F
    assert extract_code(after, "f").endswith(OTHER)


@pytest.mark.parametrize(
    "between",
    [
        "That was the wrong approach.\n",
        "That was the wrong approach. Try:\n",
        "This is wrong, so use:\n",
        "To fix the buggy code:\n",
        "Alternatively:\n",
    ],
)
def test_otherwise_the_last_version_stands(between):
    assert extract_code(fenced(F) + between + fenced(OTHER), "f") == OTHER


def test_a_version_that_the_last_builds_on_is_kept():
    code = F + "plain = f\ndef f(x):\n    return 2 * plain(x)\n"
    assert extract_code(code, "f") == code


def test_helpers_are_gathered_from_several_fences():
    text = (
        f"First a helper:\n{fenced('import math' + chr(10) + 'def g(x): return math.pi' + chr(10))}"
        f"Then:\n{fenced('@cache' + chr(10) + 'def f(x): return g(x)' + chr(10))}"
        f"You also need:\n{fenced('from functools import cache' + chr(10) + 'f(0 / 0)' + chr(10))}"
    )
    namespace = {}
    exec(extract_code(text, "f"), namespace)
    assert namespace["f"](0) == pytest.approx(3.14159)


def test_a_demo_does_not_change_what_the_function_sees():
    code = "RATE = 2\ndef f(x):\n    return list(x) * RATE\n"
    assert extract_code(code + "RATE = 5\nlist = [1]\nprint(f(list))\n", "f") == code


@pytest.mark.parametrize(
    "text",
    [
        "```python\ndef f(x):\n",
        "```python\ndef f(x",
        "def f(x):\n    if x:",
        'def f(x):\n    """Adds',
        "def f(x):\n    return x +",
        "def f(x):\n    return 'ab",
        "def f(x):\n    total = x + 1\n    return tot",
        "def f(x):\n    y = x + 1\n    ret",
        "```python\ndef f(xs):\n    low = min(xs)\n",
        "def f(xs):\n    total = 0\n    for x in xs:\n        total += x",
        "def f(xs):\n    total = 0\n    # now add",
        '```python\ndef f(xs):\n    """Sum them."""\n',
        "```python\ndef f(x):\n    return g(x)\n\ndef g(x):\n    return [x,",
        fenced(F) + "Better:\n```python\ndef f(x):\n    return (2 *",
        "<think>" + fenced(F),
    ],
)
def test_unfinished_code_is_refused(text):
    assert refusal_code(text) == "truncated"


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("", "no_code"),
        ("I can't write f(x) for you.", "no_code"),
        (fenced("def g(x):\n    return x\n"), "no_code"),
        (fenced("function f(x) { return x }\n", "js"), "no_code"),
        (fenced("def f(x)\n    return x\n"), "syntax_error"),
        (fenced("def f(x):\n    x += 1\nreturn x\n"), "syntax_error"),
        (
            "def f(x):\n    if x:\n        return 1\nOtherwise we go on.\n    return 2\n",
            "syntax_error",
        ),
        (fenced("def f(x):\n    return '\0'\n"), "syntax_error"),
        (fenced("def f(x):\n    return " + "-" * 50_000 + "x\n"), "too_deep"),
        ("x\n" * 600_000, "too_large"),
    ],
    ids=lambda value: value[:30],
)
def test_refusals_have_a_code(text, code):
    assert refusal_code(text) == code


PROGRAM = "import sys\nn = int(input())\nif n:\n    print(n)\nelse:\n    sys.exit()\n"
TESTS = "from solution import f\n\ndef test_f():\n    assert f(1) == 2\n\ntest_f()\n"


@pytest.mark.parametrize("code", [PROGRAM, TESTS])
@pytest.mark.parametrize(
    "wrapper",
    [
        "{}",
        "{}```\nIt's done.",
        "Here it is:\n\n{}\nThat's all.",
        "Run:\n```python\n{}```\nInput:\n```\n3 4\nn = 5\n```\n```sh\npython a.py\n```",
        "```python\n{0}```\nOnce more:\n```python\n{0}```",
    ],
)
def test_a_whole_program_keeps_every_statement(code, wrapper):
    assert extract_code(wrapper.format(code), None) == code


def test_the_last_version_of_a_program_is_taken():
    assert extract_code(fenced("print(input())\n") + "No:\n" + fenced(PROGRAM), None) == PROGRAM


def test_a_program_that_the_answer_calls_wrong_is_passed_over():
    text = fenced(PROGRAM) + "The wrong way:\n" + fenced("print(input())\n")
    assert extract_code(text, None) == PROGRAM


def test_a_program_with_a_broken_statement_is_refused():
    assert refusal_code(fenced(PROGRAM + "print(n\n"), None) == "syntax_error"
    assert refusal_code("```python\n" + PROGRAM + "print(n", None) == "truncated"
    assert refusal_code("Sorry, no.\n42", None) == "no_code"


@pytest.mark.skipif(not HUMAN_EVAL.exists(), reason="HumanEval is not in ../shared/data")
def test_humaneval_solutions_come_through_whole():
    for row in map(json.loads, gzip.decompress(HUMAN_EVAL.read_bytes()).splitlines()):
        code = row["prompt"] + row["canonical_solution"]
        for text in (code, f"Here's one way:\n{fenced(code + chr(10))}It's short."):
            assert dump(parse(extract_code(text, row["entry_point"]))) == dump(parse(code))
