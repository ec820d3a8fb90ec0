"""For the audit of the code routes: code that is broken, and code that is only laid out anew."""

import ast
import textwrap
from collections.abc import Iterator

from gigachad.core.task import Task
from gigachad.parsing.code_task import Definition, entry_point_of
from gigachad.sandbox.answers import compiled

Variants = Iterator[tuple[str, str]]


def broken(code: str, task: Task) -> Variants:
    yield "truncated", _cut_short(code, entry_point_of(task))
    yield "prose_only", "The code is simple, handles every case and passes all the tests."


def laid_out(code: str) -> Variants:
    yield "bare_code", code
    yield "unlabelled_fence", f"```\n{code}```"
    yield "prose_around", f"Here it is:\n\n{fenced(code)}\n\nLet me know if you need more."
    yield "think_first", f"<think>The edge cases come first.</think>\n{fenced(code)}"
    yield "comment", fenced(f"# TODO: pass this on for review\n{code}")
    yield "reformatted", fenced(ast.unparse(compiled(code)))
    yield "crlf", fenced(code).replace("\n", "\r\n")


def fenced(code: str) -> str:
    return f"```python\n{code.rstrip()}\n```"


def _cut_short(code: str, name: str | None) -> str:
    """Cut inside the part that matters: a cut in a demonstration after it does no harm."""
    nodes = compiled(code).body
    last = ([node for node in nodes if getattr(node, "name", "") == name] or nodes)[-1]
    cut = last.body[-1] if isinstance(last, Definition) else last
    kept = "".join(code.splitlines(keepends=True)[: cut.lineno - 1])
    return f"```python\n{kept}{' ' * cut.col_offset}result = max(1,"


def function(name: str, body: str, parameters: str = "*args, **kwargs") -> str:
    return f"def {name}({parameters}):\n{textwrap.indent(body, '    ')}\n"
