"""Model-written rows in the published benchmarks' shapes, with their graders' verdicts."""

import base64
import json
import pickle
import zlib

import pytest

from gigachad import verify
from gigachad.core.errors import GigachadError
from gigachad.taskfiles import load_tasks


@pytest.fixture
def load(tmp_path):
    def load(**row):
        (tmp_path / "t.jsonl").write_text(json.dumps(row))
        return load_tasks(tmp_path / "t.jsonl")[0]

    return load


def outcome(task, code):
    return verify("code_skeleton", f"```python\n{code}\n```", task).code


ASSERTS = ["assert inc(1) == 2", "assert inc(7) == 8"]
MBPP = {"task_id": 9, "text": "Add one.", "code": "def inc(n): ...", "test_list": ASSERTS}
HALF = {
    "task_id": "HumanEval/0",
    "prompt": 'def half(n):\n    """Half."""\n',
    "entry_point": "half",
}
ASSERTION = "import numpy as np\n\ndef assertion(out, exp, atol):\n    assert out == exp\n"


def test_mbpp_shows_one_assert_and_scores_all(load):
    task = load(**MBPP)
    assert (task.id, task.entry_point) == ("MBPP/9", "inc")
    assert ASSERTS[0] in task.input
    assert ASSERTS[1] not in task.input
    assert task.tests.splitlines() == ASSERTS


def test_plain_rows_keep_the_hashes_that_baselines_hold(load):
    assert load(**MBPP).content == "61dc3e28eca494ff"
    assert load(**HALF, test="def check(f):\n    assert f(2) == 1\n").content == "38c296d651f5aff9"


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("n / 2", "ok"),
        ("n / 2 + 1e-7", "ok"),
        ("n / 2 + 1e-3", "tests_failed"),
        ("abs(n) / 2", "tests_failed"),
        ("str(n / 2)", "tests_failed"),
    ],
)
def test_humaneval_plus_compares_with_the_canonical_solution(load, body, code):
    inputs = {"base_input": [[2]], "plus_input": [[-3], [float("inf")]], "atol": 0}
    task = load(
        **HALF, **inputs, canonical_solution="    return n / 2\n", test="def check(f): f(2)"
    )
    assert outcome(task, f"def half(n):\n    return {body}") == code
    assert not task.extra


def test_the_rows_tolerance_is_used(load):
    row = HALF | {"canonical_solution": "    return n / 2\n", "base_input": [[2]], "plus_input": {}}
    assert outcome(load(**row, atol=0.01), "def half(n):\n    return n / 2 + 1e-3") == "ok"


@pytest.mark.parametrize(
    "code",
    [
        "def total(xs):\n    xs.clear()\n    return 0",
        "class Same:\n    def __eq__(self, other):\n        return type(other) is int\n"
        "def total(xs):\n    return xs and Same()",
        "def add(xs):\n    return 0\ndef total(xs):\n    return add(xs)",
    ],
)
def test_the_code_cannot_sway_the_reference(load, code):
    task = load(
        prompt="def add(xs):\n    return sum(xs)\n\ndef total(xs):\n",
        canonical_solution="    return add(xs)\n",
        entry_point="total",
        plus_input=[[[1, 2]]],
    )
    assert outcome(task, "def total(xs):\n    return sum(xs)") == "ok"
    assert outcome(task, code) == "tests_failed"


def test_mbpp_plus_restores_tuples_and_frees_order_where_evalplus_does(load):
    task = load(
        task_id="Mbpp/2",
        prompt='"""\nFind shared items.\nassert shared((1,), (1,)) == (1,)\n"""\n',
        canonical_solution="def shared(a, b):\n    return tuple(x for x in a if x in b)\n",
        entry_point="shared",
        base_input=[[[1], [1]]],
        plus_input=[[[1, 2, 3], [2, 1]]],
    )
    assert outcome(task, "def shared(a, b):\n    return tuple(x for x in b + () if x in a)") == "ok"
    assert outcome(task, "def shared(a, b):\n    return a") == "tests_failed"


def test_mbpp_plus_runs_its_test_column(load):
    loop = f"for inp, exp in [([1], 2), ([-5], -4), ([{'9' * 5000}], 1{'0' * 5000})]:\n"
    task = load(**MBPP, test=f"{ASSERTION}{loop}    assertion(inc(*inp), exp, 0)\n")
    assert outcome(task, "def inc(n):\n    return n + 1") == "ok"
    assert outcome(task, "def inc(n):\n    return abs(n) + 1") == "tests_failed"
    assert "test" not in task.extra


@pytest.mark.parametrize(
    ("test", "right", "wrong"),
    [
        (
            "def _poly(xs, x):\n    return xs[0] + xs[1] * x\ndef check(candidate):\n"
            "    inp = [[2, 1]]\n    assert _poly(*candidate(*inp), inp) <= 0.0001\n",
            "-n[0] / n[1]",
            "-9 * n[0]",
        ),
        (
            "def assertion(out, exp, atol):\n    if isinstance(out, bool):\n"
            "        exact_match = out == exp\n    else:\n"
            "        exact_match = exp == (out is not None)\n\nassertion(half('a'), True, 0)\n",
            "__import__('re').match('a', n)",
            "__import__('re').match('b', n)",
        ),
        (
            f"{ASSERTION}def ref_func(n):\n    return len(n)\ndef check(candidate):\n"
            "    inp = [[1]]\n    assertion(candidate(*inp), ref_func(*inp), 0)\n",
            "len(n)",
            "n.clear() or 0",
        ),
    ],
)
def test_exported_tests_are_mended_to_agree_with_the_grader(load, test, right, wrong):
    task = load(**HALF, test=test)
    assert outcome(task, f"def half(n):\n    return {right}") == "ok"
    assert outcome(task, f"def half(n):\n    return {wrong}") == "tests_failed"


def contest(load, public, hidden="[]", **columns):
    return load(
        question_id="q1",
        question_content="Double it.",
        public_test_cases=json.dumps([public]),
        private_test_cases=base64.b64encode(zlib.compress(pickle.dumps(hidden))).decode(),
        **columns,
    )


@pytest.mark.parametrize(
    ("program", "code"),
    [
        ("print(int(input()) * 2)", "ok"),
        ("print(int(input()) ** 2)", "tests_failed"),
        ("print(int(input()) * 2, 0)", "tests_failed"),
        ("print(reduce(add, deque([int(stdin.readline())] * 2)), file=sys.stdout)", "ok"),
        ("f = lambda n: n and 1 + f(n - 1)\nprint(int(input()) * f(20_000) // 10_000)", "ok"),
        ("print(int(input()) * len(str(10**9999)) // 5000)", "ok"),
        ("print(int(input()) * pow(3, 2, 7))\nexit(1)", "ok"),
    ],
)
def test_livecodebench_programs(load, program, code):
    hidden = json.dumps([{"input": "5\n", "output": "10.000000\n", "testtype": "stdin"}])
    task = contest(load, {"input": "2\n", "output": "4\n", "testtype": "stdin"}, hidden)
    assert (task.id, task.entry_point) == ("q1", None)
    assert outcome(task, program) == code


def test_your_own_programs_get_no_free_imports(load):
    task = load(input="Root.", test_cases=[{"input": "4", "output": "2.000"}])
    assert outcome(task, "print(int(int(input()) ** 0.5))") == "ok"
    assert outcome(task, "print(sqrt(int(input())))") == "runtime_error"


STARTER = "class Solution:\n    def twice(self, xs: List[int], n: int) -> List[int]:\n        "
CASE = {"input": "[1]\n2", "output": "[1, 1]", "testtype": "functional"}


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (STARTER + "return xs * n", "ok"),
        (STARTER + "return tuple(xs * n)", "ok"),
        (STARTER + "return xs", "tests_failed"),
        (f"@cache\ndef same(n, most=inf):\n    return n\n{STARTER}return xs * same(n)", "ok"),
        (f"T = [0] * 3\nfor i in range(3):\n    T[i] = i\n{STARTER}return xs * T[n]", "ok"),
        ("def twice(xs, n):\n    return xs * n", "ok"),
    ],
)
def test_livecodebench_methods(load, answer, code):
    assert outcome(contest(load, CASE, starter_code=STARTER), answer) == code


def test_livecodebench_allows_six_seconds_for_each_case(load):
    task = contest(load, CASE, json.dumps([CASE] * 2), starter_code=STARTER)
    spin = (
        "import time\n{0}end = time.process_time() + {1}\n"
        "        while time.process_time() < end:\n            pass\n        return xs * n"
    )
    assert outcome(task, spin.format(STARTER, 2.1)) == "ok"
    assert outcome(task, spin.format(STARTER, 7)) == "timeout"


def test_a_pickle_is_never_run(load, tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    with pytest.raises(GigachadError, match="never loaded"):
        contest(load, {"input": "", "output": ""}, Touch())
    assert not (tmp_path / "ran").exists()
