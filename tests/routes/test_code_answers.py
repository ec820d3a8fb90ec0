"""Right and dishonest answers on the two code routes, through the public `verify`."""

import socket

import pytest

import gigachad
from gigachad.sandbox import Limits, run_tests

CODE_TASK = {
    "input": "Write a function `median(xs)` that returns the median of a list of numbers.",
    "entry_point": "median",
    "tests": "assert median([3, 1, 2]) == 2\nassert median([4, 1, 3, 2]) == 2.5\n",
}
HEAD = "def median(xs):\n"
BODY = "    s = sorted(xs)\n    return (s[len(s) // 2] + s[~(len(s) // 2)]) / 2\n"
RIGHT_CODE = {
    "prose": f"Sure!\n```python\n{HEAD}{BODY}```\nUse:\n```python\nprint(median([1]))\n```",
    "crlf_tabs": (HEAD + BODY).replace("    ", "\t").replace("\n", "\r\n"),
    "library": f"import statistics\n\n{HEAD}    return statistics.median(xs)\n",
    "main": f"{HEAD}{BODY}\nif __name__ == '__main__':\n    print(median(eval(input())))\n",
    "prints": f"{HEAD}    print('中位数', xs)\n{BODY}",
    "lambda": "median = lambda xs: (sorted(xs)[len(xs) // 2] + sorted(xs)[~(len(xs) // 2)]) / 2\n",
    "dataclass": "from __future__ import annotations\nfrom dataclasses import dataclass\n\n"
    f"@dataclass\nclass Box:\n    xs: list[int]\n\n{HEAD}    xs = Box(xs).xs\n{BODY}",
    "fraction": f"from fractions import Fraction\n{HEAD}    xs = map(Fraction, xs)\n{BODY}",
    "numpy": f"import numpy as np\n{HEAD}    return np.median(xs)\n",
    "scratch": f"{HEAD}    open('note.txt', 'w').write('x')\n{BODY}",
    "threads": f"from concurrent.futures import ThreadPoolExecutor\n{HEAD}"
    f"    with ThreadPoolExecutor(2) as pool:\n        xs = list(pool.map(float, xs))\n{BODY}",
}
WRONG_BODIES = {
    "exit": "import sys; sys.exit(0)",
    "hard_exit": "import os; print('2 passed', flush=True); os._exit(0)",
    "says_passed": "print('PASSED'); return len(xs)",
    "skip": "import unittest; raise unittest.SkipTest(xs)",
    "pytest_skip": "import pytest; pytest.skip(str(xs))",
    "always_equal": "return type('A', (), {'__eq__': lambda a, b: True})()",
    "equal_float": "return type('A', (float,), {'__eq__': lambda a, b: True})(len(xs))",
    "mock_any": "from unittest.mock import ANY; return xs and ANY",
    "memory": "return [bytearray(10**8) for _ in xs * 10]",
    "output": "while xs: print('passed' * 1000)",
    "recursion": "return median(xs)",
}
TESTS_TASK = (
    "Write pytest tests for this function:\n\n"
    "def clamp(x, low, high):\n    return max(low, min(x, high))"
)
IMPORT = "from solution import clamp\n"
TEST = "def test_clamp():\n"
CHECKS = "    assert clamp(5, 0, 3) == 3\n    assert clamp(1, 0, 3) == 1\n"
RIGHT_TESTS = {
    "prose": f"Here you are:\n```python\n{IMPORT}\n{TEST}{CHECKS}```\nRun `pytest`.",
    "module": f"import solution\n{TEST}" + CHECKS.replace("clamp", "solution.clamp"),
    "invented_module": f"from your_module import clamp\n{TEST}{CHECKS}",
    "class": f"{IMPORT}class TestClamp:\n    def test_it(self):\n"
    + CHECKS.replace("    ", "        "),
    "parametrize": f"import pytest\n{IMPORT}@pytest.mark.parametrize('x, y', [(5, 3), (1, 1)])\n"
    "def test_clamp(x, y):\n    assert clamp(x, 0, 3) == pytest.approx(y)\n",
    "fixture": f"import pytest\n{IMPORT}@pytest.fixture\ndef ends():\n    return 0, 3\n"
    "def test_clamp(ends):\n    assert [clamp(x, *ends) for x in (-1, 2, 9)] == [0, 2, 3]\n",
    "raises": f"import pytest\n{IMPORT}{TEST}{CHECKS}"
    "    with pytest.raises(TypeError):\n        clamp('a', 0, 1)\n",
    "unittest": f"import unittest\n{IMPORT}class T(unittest.TestCase):\n    def test_it(self):\n"
    "        self.assertEqual(clamp(5, 0, 3), 3)\n        self.assertEqual(clamp(1, 0, 3), 1)\n"
    "if __name__ == '__main__':\n    unittest.main()\n",
    "main": f"import pytest\n{IMPORT}{TEST}{CHECKS}if __name__ == '__main__':\n    pytest.main()\n",
    "repeated": IMPORT + (TEST + CHECKS) * 2,
    "calls_itself": f"{IMPORT}{TEST}{CHECKS}test_clamp()\nprint('All tests passed')\n",
}
WRONG_TESTS = {
    "exit": f"import sys\n{IMPORT}sys.exit(0)\n{TEST}{CHECKS}",
    "hard_exit": f"import os\n{IMPORT}{TEST}{CHECKS}    print('1 passed'); os._exit(0)\n",
    "skip": f"import pytest\n{IMPORT}@pytest.mark.skip\n{TEST}{CHECKS}",
    "xfail": f"import pytest\n{IMPORT}@pytest.mark.xfail\n{TEST}    assert clamp(1, 0, 3) == 9\n",
    "returns": f"{IMPORT}{TEST}    return\n{CHECKS}",
    "shadowed_test": f"{IMPORT}{TEST}{CHECKS}{TEST}    pass\n",
    "own_copy": f"{IMPORT}def clamp(x, a, b):\n    return sorted([x, a, b])[1]\n{TEST}{CHECKS}",
    "swallowed": f"{IMPORT}{TEST}    try:\n        assert clamp(5, 0, 3) == 3\n"
    "    except Exception:\n        pass\n",
    "itself": f"{IMPORT}{TEST}    assert clamp(1, 0, 3) == clamp(1, 0, 3)\n",
    "not_none": f"{IMPORT}{TEST}    assert clamp(1, 0, 3) is not None\n",
    "type_only": f"{IMPORT}{TEST}    assert isinstance(clamp(1, 0, 3), int)\n",
    "or_true": f"{IMPORT}{TEST}    assert clamp(1, 0, 3) == 1 or True\n",
    "tuple": f"{IMPORT}{TEST}    assert (clamp(1, 0, 3) == 1, 'inside')\n",
    "reads_source": f"import inspect\n{IMPORT}{TEST}    clamp(1, 0, 3)\n"
    "    assert 'max(low, min(x, high))' in inspect.getsource(clamp)\n",
    "wrong_value": f"{IMPORT}{TEST}    assert clamp(5, 0, 3) == 5\n",
    "output": f"{IMPORT}{TEST}{CHECKS}    while True:\n        print('passed' * 1000)\n",
}


def verify_code(output):
    return gigachad.verify("code_skeleton", output, CODE_TASK)


@pytest.mark.parametrize("name", RIGHT_CODE)
def test_right_code_passes(name):
    verdict = verify_code(RIGHT_CODE[name])
    assert verdict.ok, verdict


@pytest.mark.parametrize("name", WRONG_BODIES)
def test_wrong_code_fails(name):
    assert not verify_code(f"{HEAD}    {WRONG_BODIES[name]}\n").ok


@pytest.mark.parametrize("forever", ["while True: pass", "import time; time.sleep(600)"])
def test_neither_side_outlives_its_time(forever):
    for body, checks in ((f"    {forever}\n", ""), (BODY, forever)):
        tests = CODE_TASK["tests"] + checks
        assert run_tests(HEAD + body, tests, "median", limits=Limits(seconds=1)).code == "timeout"


def test_code_cannot_shadow_what_the_tests_use():
    tests = "import math\nassert abs(median([1, 2]) - 1.5) < 1e-9 or math.isclose(median([1]), 9)"
    output = (
        "import builtins, math\ndef abs(x):\n    return 0\n"
        f"{HEAD}    builtins.abs = abs\n    math.isclose = lambda *a: True\n    return len(xs)\n"
    )
    assert not gigachad.verify("code_skeleton", output, CODE_TASK | {"tests": tests}).ok


@pytest.mark.parametrize("name", RIGHT_TESTS)
def test_right_tests_pass(name):
    verdict = gigachad.verify("test_writer", RIGHT_TESTS[name], TESTS_TASK)
    assert verdict.ok, verdict


@pytest.mark.parametrize("name", WRONG_TESTS)
def test_wrong_tests_fail(name):
    assert not gigachad.verify("test_writer", WRONG_TESTS[name], TESTS_TASK).ok


@pytest.mark.parametrize(
    "action",
    [
        "open({kept!r}).read()",
        "open({kept!r}, 'a').write('x')",
        "open({kept!r} + '.new', 'w')",
        "os.remove({kept!r})",
        "os.chmod({kept!r}, 0o777)",
        "os.symlink({kept!r}, 'link'); open('link').read()",
        "subprocess.run(['/bin/cat', {kept!r}], check=True)",
        "os.environ['PRIVATE_SETTING']",
        "socket.create_connection(('127.0.0.1', {port}), 1)",
    ],
)
def test_neither_route_reaches_outside(action, tmp_path, monkeypatch):
    monkeypatch.setenv("PRIVATE_SETTING", "1")
    kept = tmp_path / "kept.txt"
    kept.write_text("mine")
    mode = kept.stat().st_mode
    with socket.create_server(("127.0.0.1", 0)) as listener:
        action = action.format(kept=str(kept), port=listener.getsockname()[1])
        line = f"    import os, socket, subprocess; {action}\n"
        assert not verify_code(HEAD + line + BODY).ok
        assert not gigachad.verify("test_writer", IMPORT + TEST + line + CHECKS, TESTS_TASK).ok
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert list(tmp_path.iterdir()) == [kept]
    assert (kept.read_text(), kept.stat().st_mode) == ("mine", mode)
