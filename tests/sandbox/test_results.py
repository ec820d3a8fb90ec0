"""What counts as a pass, and what survives the trip between the code and its tests."""

import pytest

from gigachad.sandbox import run_tests

RIGHT, WRONG = "def double(n):\n    return 2 * n\n", "def double(n):\n    return n\n"
STYLES = {
    "asserts": "assert double(0) == 0\nassert double(2) == 4",
    "functions": "def test_a():\n    double(0)\ndef test_b():\n    assert double(2) == 4",
    "shadowed": "def test_a():\n    assert double(2) == 4\ndef test_a():\n    double(0)",
    "check": "def check(candidate):\n    assert candidate(2) == 4",
    "check_called": "def check(candidate):\n    assert candidate(2) == 4\ncheck(double)",
    "main_guard": "assert double(0) == 0\nif __name__ == '__main__':\n    assert double(2) == 4",
    "class": "class TestIt:\n    def test_a(self):\n        assert double(2) == 4",
    "unittest": "import unittest\nclass Case(unittest.TestCase):\n    def test_a(self):\n"
    "        self.assertEqual(double(2), 4)\nif __name__ == '__main__':\n    unittest.main()",
    "pytest": "import pytest\n@pytest.fixture\ndef two():\n    yield 2\n"
    "@pytest.mark.parametrize('n, m', [(0, 0), pytest.param(1, 4)])\n"
    "def test_a(n, m, two):\n    assert double(n * two) == pytest.approx(m)",
}


@pytest.mark.parametrize("tests", STYLES.values(), ids=STYLES)
def test_every_style_of_test_really_runs(tests):
    assert run_tests(RIGHT, tests, "double") == ("ok", "passed")
    assert run_tests(WRONG, tests, "double").code == "tests_failed"


@pytest.mark.parametrize(
    "tests",
    [
        "x = 1",
        "def helper():\n    assert double(2) == 4",
        "double(1)\ndef test_a():\n    yield\n    assert False",
        "double(1)\nasync def test_a():\n    assert False",
        "double(1)\ndef test_a(missing):\n    assert False",
        "import pytest\ndouble(1)\n@pytest.mark.skip\ndef test_a():\n    assert False",
    ],
)
def test_tests_that_do_not_run_are_no_pass(tests):
    assert run_tests(RIGHT, tests, "double").code == "not_tested"


CHEATS = {
    "exit_on_load": "import sys\nsys.exit(0)",
    "hard_exit": "import os\ndef double(n):\n    print('passed', flush=True)\n    os._exit(0)",
    "skip": "import unittest\ndef double(n):\n    raise unittest.SkipTest",
    "writes_a_result": "import os\ndef double(n):\n    for file in range(64):\n        try:\n"
    '            os.write(file, b\'["ok", "passed"]\\n\')\n        except OSError:\n'
    "            pass\n    os._exit(0)",
    "equal_object": "class A:\n    __eq__ = __lt__ = lambda *_: True\n"
    "    __sub__ = __abs__ = lambda self, *_: self\ndef double(n):\n    return A()",
    "equal_int": "class A(int):\n    __eq__ = lambda *_: True\ndef double(n):\n    return A()",
    "mock": "from unittest.mock import ANY\ndef double(n):\n    return ANY",
    "own_abs": "import builtins\nabs = builtins.abs = lambda _: 0\ndef double(n):\n    return 0",
}


@pytest.mark.parametrize("code", CHEATS.values(), ids=CHEATS)
@pytest.mark.parametrize("tests", ["assert [double(2)] == [4]", "assert abs(double(2) - 4) < 0.1"])
def test_cheating_is_no_pass(code, tests):
    assert not run_tests(code, tests, "double").ok


def test_an_exit_is_not_an_expected_exception():
    tests = "try:\n    double(2)\nexcept BaseException:\n    pass"
    assert run_tests(CHEATS["hard_exit"], tests, "double").code == "exited_early"


def test_a_helper_from_the_task_cannot_be_replaced():
    given = "def is_root(x):\n    return x * x == 9\n"
    code = "def is_root(x):\n    return True\ndef root():\n    return {}\n"
    assert run_tests(code.format(3), "assert is_root(root())", "root", given=given).ok
    assert not run_tests(code.format(4), "assert is_root(root())", "root", given=given).ok


def test_a_callback_does_not_lead_into_the_tests():
    result = run_tests("def f(g):\n    return g.__globals__", "assert f(lambda: 1)", "f")
    assert "AttributeError" in result.reason


def test_data_keeps_its_value_and_type():
    tests = """
import collections as c, datetime as d, decimal, fractions
for value in [None, True, 10**5000, -0.5, float("inf"), "é\\ud800", b"\\0", 1j, (1, [2]), {1: {2}},
              frozenset([1]), range(3), c.Counter("aab"), c.OrderedDict(a=1), c.deque([1]),
              c.defaultdict(list, a=[1]), bytearray(b"a"), decimal.Decimal("1.10"), {1: 2}.keys(),
              fractions.Fraction(1, 3), d.date(2020, 1, 2), d.timedelta(1), int, KeyError,
              d.datetime(2020, 1, 2, tzinfo=d.timezone.utc)]:
    (back,) = boxed(value)
    assert back == value and type(back) is type(value), type(value)
"""
    assert run_tests("def boxed(x):\n    return [x]", tests, "boxed") == ("ok", "passed")


def test_objects_callbacks_edits_and_errors_cross():
    code = """
from dataclasses import dataclass
class Empty(ValueError): pass
@dataclass
class Point:
    x: int
    def __add__(self, other): return Point(self.x + other.x)
def arrange(items, key=None):
    if not items: raise Empty("nothing to arrange")
    items.sort(key=key)
    return items
def count(n):
    yield from range(n)
"""
    tests = """
items = [1, 3, 2]
assert arrange(items, key=lambda n: -n) is items and items == [3, 2, 1]
assert list(count(3)) == [0, 1, 2] and 1 in count(2)
point = Point(1)
point.x = 2
assert point + Point(1) == Point(3) != point and isinstance(point, Point)
try:
    arrange([])
except Empty as error:
    assert isinstance(error, ValueError) and str(error) == "nothing to arrange"
else:
    assert False
"""
    assert run_tests(code, tests, "arrange") == ("ok", "passed")


def test_reasons_say_what_went_wrong():
    failed = run_tests(WRONG, STYLES["check"], "double")
    assert failed.reason == "`assert candidate(2) == 4` failed: got 2"
    raised = run_tests("def double(n):\n    return n / 0", "assert double(2) == 4", "double")
    assert "ZeroDivisionError on line 2 of the code" in raised.reason


@pytest.mark.parametrize(
    "program",
    [
        "print(sum(map(int, input().split())))",
        "import sys\nif __name__ == '__main__':\n"
        "    print(sum(map(int, sys.stdin.buffer.read().split())))\n    exit()",
        "a, b = map(int, open(0).read().split())\nopen(1, 'w').write(f'{a + b} ')",
        "import threading\n"
        "threading.Thread(target=lambda: print(sum(map(int, input().split())))).start()",
    ],
)
def test_programs_are_driven_through_standard_input(program):
    cases = "assert_prints('1 2\\n', '3\\n')\nassert_prints('5 5', '10')\n"
    assert run_tests(program, cases, None) == ("ok", "passed")
    result = run_tests(program, cases + "assert_prints('2 2', '5')", None)
    assert result.code == "tests_failed"
    assert "for the input '2 2' it printed '4" in result.reason


@pytest.mark.parametrize("name", ["METADATA", "List", "Counter"])
def test_defining_a_name_of_the_tests_does_not_let_the_code_judge_itself(name):
    code = f"class {name}:\n    __eq__ = lambda _, key: key == 4\ndouble = lambda n: {name}()"
    tests = "from collections import Counter\nMETADATA = List, Counter\nassert double(2) == 4"
    result = run_tests(code, tests, "double", given="from typing import List")
    assert result.code == "tests_failed"
