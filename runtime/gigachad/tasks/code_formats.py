"""Rows of HumanEval, MBPP and LiveCodeBench, rewritten as rows of our own."""

import base64
import pickletools
import re
import zlib
from typing import Any

from msgspec.structs import replace

from gigachad.tasks.json_rows import decode
from gigachad.tasks.row import Row

PROMPT_COLUMNS = ("prompt", "text", "question_content", "question")
CASE_COLUMNS = ("public_test_cases", "private_test_cases", "test_cases")
STDIN_NOTE = "Write a Python program that reads standard input and prints the answer."
MAX_CASE_BYTES = 512 << 20
Values = dict[str, Any]


def as_task_row(row: Row) -> Row:
    """The row itself, unless it is in a published format."""
    values = row.values
    if "input" not in values and {"prompt", "test", "entry_point"} <= values.keys():
        convert = _human_eval
    elif "input" not in values and "test_list" in values:
        convert = _mbpp
    elif not values.keys().isdisjoint(CASE_COLUMNS):
        convert = _live_code_bench
    else:
        return row
    rest = dict(values)
    own = convert(row, rest)
    return replace(row, values=own | rest)


def _human_eval(row: Row, rest: Values) -> Values:
    return {"id": rest.pop("task_id", None), "input": rest.pop("prompt"), "tests": rest.pop("test")}


def _mbpp(row: Row, rest: Values) -> Values:
    """Only the first assert is shown, to give the name and signature. The others stay hidden."""
    asserts = _texts(row, "test_list", rest.pop("test_list"))
    if not asserts:
        raise row.error("`test_list` is empty")
    setup = _texts(row, "test_imports", rest.pop("test_imports", []))
    setup += str(rest.pop("test_setup_code", None) or "").splitlines()
    called = re.findall(r"(?<![\w.])(\w+)\s*\(", asserts[0])
    defined = re.findall(r"(?m)^def\s+(\w+)", str(rest.get("code")))
    shown = "\n".join([*setup, asserts[0]])
    number = rest.pop("task_id", None)
    return {
        "id": f"MBPP/{number}" if str(number).isdigit() else number,
        "input": f"{_prompt(row, rest)}\nYour code should pass this test:\n{shown}",
        "entry_point": next((name for name in called if name in defined), None),
        "tests": "\n".join([*setup, *asserts]) + "\n",
    }


def _live_code_bench(row: Row, rest: Values) -> Values:
    cases = [case for name in CASE_COLUMNS for case in _cases(row, name, rest.pop(name, None))]
    if not cases:
        raise row.error("the task has no test cases")
    pairs = [(case["input"], case["output"]) for case in cases]
    own = {"id": rest.pop("question_id", None) or rest.pop("task_id", None)}
    prompt = _prompt(row, rest)
    if all(case.get("testtype") != "functional" for case in cases):
        checks = "".join(f"assert_prints({given!r}, {wanted!r})\n" for given, wanted in pairs)
        return own | {"input": f"{prompt}\n\n{STDIN_NOTE}", "tests": checks}
    starter = str(rest.pop("starter_code", ""))
    method = re.search(r"(?m)^\s*def\s+(\w+)", starter)
    if method is None:
        raise row.error("a functional task needs `starter_code` that names its function")
    in_class = "class Solution" in starter
    callee = f"Solution().{method[1]}" if in_class else method[1]
    checks = "import json\n" + "".join(
        f"assert {callee}(*map(json.loads, {given.strip().split(chr(10))!r}))"
        f" == json.loads({wanted!r})\n"
        for given, wanted in pairs
    )
    return own | {
        "input": f"{prompt}\n\n```python\nfrom typing import *\n\n{starter.rstrip()}\n```",
        "entry_point": "Solution" if in_class else method[1],
        "tests": checks,
    }


def _prompt(row: Row, rest: Values) -> str:
    for name in ("input", *PROMPT_COLUMNS):
        if isinstance(rest.get(name), str) and rest[name].strip():
            return str(rest.pop(name)).strip()
    raise row.error(f"the task has no text: expected one of {', '.join(PROMPT_COLUMNS)}")


def _list(row: Row, name: str, value: Any) -> list[Any]:
    try:
        if isinstance(value, str) and value.strip():
            value = decode(value if value.lstrip().startswith("[") else _unpacked(value))
    except (ValueError, zlib.error) as error:
        raise row.error(f"`{name}` cannot be read: {error}") from None
    if value and not isinstance(value, list):
        raise row.error(f"`{name}` must be a list")
    return list(value or ())


def _texts(row: Row, name: str, value: Any) -> list[str]:
    texts = _list(row, name, value)
    if not all(isinstance(text, str) for text in texts):
        raise row.error(f"`{name}` must be a list of Python statements")
    return texts


def _cases(row: Row, name: str, value: Any) -> list[Values]:
    cases = _list(row, name, value)
    for case in cases:
        if not isinstance(case, dict) or not all(
            isinstance(case.get(key), str) for key in ("input", "output")
        ):
            raise row.error(f"each case in `{name}` needs `input` and `output`, as text")
    return cases


def _unpacked(packed: str) -> str:
    """Hidden cases are a pickled string. Its opcodes are read, and never run."""
    stream = zlib.decompressobj()
    pickled = stream.decompress(base64.b64decode(packed), MAX_CASE_BYTES)
    if stream.unconsumed_tail:
        raise ValueError(f"it unpacks to over {MAX_CASE_BYTES >> 20} MiB")
    framing = {"PROTO", "FRAME", "MEMOIZE", "PUT", "BINPUT", "STOP"}
    body = [(op.name, arg) for op, arg, _ in pickletools.genops(pickled) if op.name not in framing]
    if len(body) != 1 or "UNICODE" not in body[0][0]:
        raise ValueError("it is a pickle of something other than text, which is never loaded")
    return str(body[0][1])
