"""Rows of HumanEval, MBPP, their EvalPlus forms and LiveCodeBench, rewritten as rows of our own."""

import base64
import json
import re
import zlib
from typing import Any

from msgspec.structs import replace

from gigachad.sandbox.rules import EVALPLUS, LIVECODEBENCH, declaration
from gigachad.tasks.json_rows import decode
from gigachad.tasks.row import Row

PROMPT_COLUMNS = ("prompt", "text", "question_content", "question")
CASE_COLUMNS = ("public_test_cases", "private_test_cases", "test_cases")
STDIN_NOTE = "Write a Python program that reads standard input and prints the answer."
MAX_CASE_BYTES = 512 << 20
Values = dict[str, Any]
_EVALPLUS_TEST = re.compile(r"(?m)^def (?:assertion\(out, exp|_poly\(xs)")
# Where the `test` that EvalPlus exports departs from its grader, and what restores the agreement.
_MENDS = (
    (  # No answer passes.
        r"assert _poly\(\*candidate\(\*inp\), inp\)",
        "assert abs(_poly(*inp, candidate(*__import__('copy').deepcopy(inp))))",
    ),
    (  # Every answer passes.
        r"(?m)^ {8}exact_match = exp == \(out is not None\)$",
        "\\g<0>\n    assert exact_match",
    ),
    (  # The answer can empty the arguments before the reference reads them.
        r"\(\*inp\), ref_func\(",
        "(*__import__('copy').deepcopy(inp)), ref_func(",
    ),
)


def as_task_row(row: Row) -> Row:
    """The row itself, unless it is in a published format."""
    values = row.values
    if "plus_input" in values or "base_input" in values:
        convert = _eval_plus
    elif "input" not in values and {"prompt", "test", "entry_point"} <= values.keys():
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
    tests = rest.pop("test")
    if isinstance(tests, str) and _EVALPLUS_TEST.search(tests):
        tests = _exported(tests)
    return {"id": rest.pop("task_id", None), "input": rest.pop("prompt"), "tests": tests}


def _exported(tests: str) -> str:
    for fault, mend in _MENDS:
        tests = re.sub(fault, mend, tests)
    return declaration(EVALPLUS) + tests


def _eval_plus(row: Row, rest: Values) -> Values:
    """These rows hold only arguments. The right results are the canonical solution's."""
    for column in ("prompt", "entry_point", "canonical_solution"):
        if not isinstance(rest.get(column), str):
            raise row.error(f"a task with `base_input` or `plus_input` needs `{column}`, as text")
    inputs = [
        arguments
        for column in ("base_input", "plus_input")
        for arguments in _list(row, column, rest.pop(column, None))
    ]
    if not inputs or not all(isinstance(arguments, list) for arguments in inputs):
        raise row.error("`base_input` and `plus_input` must hold a list of arguments for each case")
    try:
        atol = float(rest.pop("atol", None) or 0)
    except (TypeError, ValueError):
        raise row.error("`atol` must be a number") from None
    number, prompt, name = rest.pop("task_id", None), rest.pop("prompt"), rest["entry_point"]
    mbpp = re.fullmatch(r"(?i)mbpp/(\d{1,9})", str(number))
    reference = prompt + rest.pop("canonical_solution")
    for column in ("test", "assertion"):  # The same cases as `base_input`.
        rest.pop(column, None)
    tests = (
        f"assert_agrees({name}, name={name!r}, reference={reference!r},"
        f" inputs={json.dumps(inputs)!r}, atol={atol!r}, mbpp={int(mbpp[1]) if mbpp else 0})\n"
    )
    if mbpp:  # Its prompt is a docstring.
        prompt = prompt.strip().removeprefix('"""').removesuffix('"""').strip()
    return {"id": number, "input": prompt, "tests": declaration(EVALPLUS) + tests}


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
    tests = "\n".join([*setup, *asserts]) + "\n"
    if isinstance(rest.get("test"), str):  # MBPP+, whose cases include those of the asserts.
        exported = bool(_EVALPLUS_TEST.search(rest["test"]))
        tests = _exported("\n".join([*setup, *([] if exported else asserts), rest.pop("test")]))
    return {
        "id": f"MBPP/{number}" if str(number).isdigit() else number,
        "input": f"{_prompt(row, rest)}\nYour code should pass this test:\n{shown}",
        "entry_point": next((name for name in called if name in defined), None),
        "tests": tests,
    }


def _live_code_bench(row: Row, rest: Values) -> Values:
    rules = "" if "test_cases" in rest else declaration(LIVECODEBENCH)
    cases = [case for name in CASE_COLUMNS for case in _cases(row, name, rest.pop(name, None))]
    if not cases:
        raise row.error("the task has no test cases")
    pairs = [(case["input"], case["output"]) for case in cases]
    own = {"id": rest.pop("question_id", None) or rest.pop("task_id", None)}
    prompt = _prompt(row, rest)
    if all(case.get("testtype") != "functional" for case in cases):
        checks = "".join(f"assert_prints({given!r}, {wanted!r})\n" for given, wanted in pairs)
        return own | {"input": f"{prompt}\n\n{STDIN_NOTE}", "tests": rules + checks}
    starter = str(rest.pop("starter_code", ""))
    method = _method(rest.get("metadata"), starter)
    if method is None:
        raise row.error("a functional task needs `starter_code` that names its function")
    in_class = "class Solution" in starter
    checks = f"answer = {'Solution().' if in_class else ''}{method}\n" + "".join(
        f"assert_returns(answer, {given!r}, {wanted!r})\n" for given, wanted in pairs
    )
    return own | {
        "input": f"{prompt}\n\n```python\nfrom typing import *\n\n{starter.rstrip()}\n```",
        "entry_point": "Solution" if in_class else method,
        "tests": rules + checks,
    }


def _method(metadata: Any, starter: str) -> str | None:
    text = metadata if isinstance(metadata, str) else json.dumps(metadata)
    found = re.search(r'"func_name":\s*"(\w+)"', text) or re.search(r"(?m)^\s*def\s+(\w+)", starter)
    return found[1] if found else None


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
    import pickletools

    stream = zlib.decompressobj()
    pickled = stream.decompress(base64.b64decode(packed), MAX_CASE_BYTES)
    if stream.unconsumed_tail:
        raise ValueError(f"it unpacks to over {MAX_CASE_BYTES >> 20} MiB")
    framing = {"PROTO", "FRAME", "MEMOIZE", "PUT", "BINPUT", "STOP"}
    body = [(op.name, arg) for op, arg, _ in pickletools.genops(pickled) if op.name not in framing]
    if len(body) != 1 or "UNICODE" not in body[0][0]:
        raise ValueError("it is a pickle of something other than text, which is never loaded")
    return str(body[0][1])
