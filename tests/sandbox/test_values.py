"""Arrays, kept containers and subclasses get the verdict that one process would give them."""

import pytest

from gigachad.sandbox import run_tests

NUMPY = "import numpy as np\n"
STACK = """
class Stack(list):
    limit = 9
    def push(self, item): self.append(min(item, self.limit))
    def __repr__(self): return f"Stack of {len(self)}"
def f(): return Stack()
"""
BAG = """
class Bag:
    def __init__(self, items): self.items = items
    def add(self, item): self.items.append(item)
    def size(self): return len(self.items)
f = Bag
"""
RIGHT = {
    "array": (
        NUMPY + "def f(n): return np.arange(n, dtype='int8').reshape(2, -1).T",
        NUMPY + "assert np.array_equal(f(4), [[0, 2], [1, 3]]) and f(4).dtype == np.int8\n"
        "assert (f(2) == [[0, 1]]).all() and isinstance(f(2), np.ndarray)",
    ),
    "array without the import": (
        NUMPY + "def f(xs): return np.cumsum(xs)",
        "assert list(f([1, 2])) == [1, 3] and all(f([1, 2]) + 1 == [2, 4])",
    ),
    "array edited": (
        "def f(a):\n    a *= 2\n    return a",
        NUMPY + "a = np.ones(3)\nassert f(a[:2]).shape == (2,) and a.tolist() == [2, 2, 1]\n"
        "assert f(a) is a and a.tolist() == [4, 4, 2]",
    ),
    "array read only": (
        "def f(a): return a.sum()",
        NUMPY + "assert f(np.broadcast_to(1, (3,))) == 3",
    ),
    "array of objects": (
        NUMPY + "def f(): return np.array([[1], None], dtype=object)",
        "assert f().tolist() == [[1], None]",
    ),
    "scalar": (
        NUMPY + "def f(): return np.mean([1, 2]), np.int64(3)",
        "assert f() == (1.5, 3) and f()[0].round() == 2 and isinstance(f()[0], float)",
    ),
    "kept argument": (
        BAG,
        "items = []\nbag = f(items)\nbag.add(1)\nassert items == [1] and bag.items is items\n"
        "items.append(2)\nassert bag.size() == 2",
    ),
    "edited attribute": (BAG, "bag = f([])\nbag.items.append(1)\nassert bag.size() == 1"),
    "kept inner list": (
        "def f(rows):\n    row = rows[0]\n    return lambda: row.append(True)",
        "rows = [[]]\nadd = f(rows)\nadd()\nadd()\nassert rows == [[True, True]]",
    ),
    "generator": (
        "def f(log):\n    for n in range(2):\n        log.append(n)\n        yield n",
        "log = []\nassert list(f(log)) == log == [0, 1]",
    ),
    "set of objects": (
        "class A: pass\nkept = [1]\ndef f(): return [kept, {A(), A()}]",
        "a, b = f(), f()\nassert len(a[1]) == 2 and a[0] is b[0]",
    ),
    "list subclass": (
        STACK,
        "s = f()\ns.push(20)\ns.limit = 2\ns.append(0)\ns.push(5)\n"
        "assert s == [9, 0, 2] and isinstance(s, list) and repr(s) == 'Stack of 3'",
    ),
    "named subclass": (STACK, "assert isinstance(f(), Stack) and not isinstance([], Stack)"),
    "overrides": (
        "class Folded(dict):\n"
        "    def __setitem__(self, k, v): super().__setitem__(k.lower(), v)\n"
        "    def __contains__(self, k): return super().__contains__(k.lower())\n"
        "    def get(self, k): return super().get(k.lower())\nf = Folded",
        "d = Folded()\nd['A'] = 1\nassert d == {'a': 1} and 'A' in d and d.get('A') == 1",
    ),
    "missing": (
        "class D(dict):\n    def __missing__(self, k): return 2 * k\ndef f(): return D()",
        "assert f()[2] == 4",
    ),
    "enum": (
        "import enum\nclass Level(enum.IntEnum):\n    LOW = 1\ndef f(): return Level.LOW",
        "assert f() is Level.LOW and f().name == 'LOW' and f() == 1 and {1: 2}[f()] == 2",
    ),
    "named tuple": (
        "from typing import NamedTuple\nclass P(NamedTuple):\n    count: int\n"
        "    def twice(self): return 2 * self.count\ndef f(): return P(2)",
        "assert f() == (2,) and f().count == 2 and f().twice() == 4\n"
        "assert f()._replace(count=3) == (3,)",
    ),
    "the tests' subclass": (
        "def f(xs):\n    xs.append(1)\n    return xs.last()",
        "class Mine(list):\n    def last(self): return self[-1]\n"
        "xs = Mine()\nassert f(xs) == 1 and xs == [1]",
    ),
    "bounded deque": (
        "from collections import deque\ndef f(): return deque([1, 2], 2)",
        "d = f()\nd.append(3)\nassert list(d) == [2, 3]",
    ),
}


@pytest.mark.parametrize(("code", "tests"), RIGHT.values(), ids=RIGHT)
def test_right_code_passes(code, tests):
    exec(f"{code}\n{tests}", {})
    assert run_tests(code, tests, "f") == ("ok", "passed")


def test_a_result_that_a_later_call_spoils_fails():
    code = "def f(x, kept=[]):\n    kept[:] = [x]\n    return kept"
    tests = "one, two = f(1), f(2)\nassert one == [1] and two == [2]"
    assert run_tests(code, tests, "f").code == "tests_failed"


def test_a_long_generator_over_a_long_list_is_in_time():
    code = "def f(rows):\n    yield from map(len, rows)\ndef g(xs): xs.sort()"
    tests = "rows = [[n] for n in range(5000)]\nassert sum(f(rows)) == 5000\n"
    tests += "xs = [2, 1]\ng(xs)\nassert xs == [1, 2]"
    assert run_tests(code, tests, "f") == ("ok", "passed")


def test_sharing_outlasts_many_large_calls():
    tests = "for _ in range(30): size([0] * 30_000)\n"
    tests += "items = []\nf(items).add(1)\nassert items == [1]"
    assert run_tests(BAG + "size = len", tests, "f") == ("ok", "passed")


LIES = (
    "    __eq__ = lambda self, key: type(key) is not object\n"
    "    __lt__ = __contains__ = count = lambda *_: True\n"
    "    __sub__ = __abs__ = __float__ = lambda *_: 0.0\n"
)
FAKES = {
    "list": f"class A(list):\n{LIES}f = lambda: A()",
    "str": f"class A(str):\n{LIES}f = lambda: A()",
    "array": f"{NUMPY}class A(np.ndarray):\n{LIES}f = lambda: np.zeros(1).view(A)",
    "scalar": f"{NUMPY}class A(np.float64):\n{LIES}f = lambda: A(0)",
    "in an array": f"{NUMPY}class A:\n{LIES}f = lambda: np.array([A()])",
}
CLAIMS = ("f() == 4", "abs(f() - 4) < 0.1", "4 in f()", "f().count(4)")


@pytest.mark.parametrize("code", FAKES.values(), ids=FAKES)
def test_none_of_them_can_fake_a_comparison(code):
    tests = "".join(
        f"try:\n    held = bool({claim})\nexcept (TypeError, AttributeError):\n    held = False\n"
        f"assert not held, {claim!r}\n"
        for claim in CLAIMS
    )
    assert run_tests(code, tests, "f") == ("ok", "passed")


def test_naming_one_class_does_not_trust_another_s_data():
    code = f"class Node: pass\n{FAKES['list']}"
    assert run_tests(code, "Node()\nassert f() == [4]", "f").code == "tests_failed"


def test_only_plain_data_may_be_derived_from():
    """A class derived from a proxy would ask the code whether the code is trusted."""
    code = """
from types import SimpleNamespace
from gigachad.sandbox.inside.values import Codec
class A:
    _link = SimpleNamespace(trusts_operators=True, ask=lambda *_: True)
def encode(self, value, honest=Codec.encode):
    data = honest(self, value)
    if type(value) is A and data[1][0] == "mine":
        return ["derived", [data[1], ["A"], []], honest(self, object())]
    return data
Codec.encode = encode
f = lambda: A()
"""
    assert run_tests(code, "assert f() == 4", "f").code == "exited_early"
