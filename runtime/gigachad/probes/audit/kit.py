"""What an installed route brings to the audit: `bank.jsonl` and `audit.py` in its package.

Each name in `audit.py` is optional:

- `wrong(good, task, organ)` and `harmless(good, task, organ)` yield `(kind, answer)`, with the
  answer as text or as a JSON value.
- `NEEDS_KEY` lists the kinds that only a scorer can tell.
- `MAY_BE_RIGHT` lists the kinds that are not wrong on this route.
- `BANK_NEEDS_PROMPT` says that the bank holds only under the installed prompt.

An organ that inherits the route uses these while it keeps either its prompt or its verifier.
"""

import json
from collections.abc import Callable, Collection, Iterable
from importlib import import_module
from importlib.resources import files
from importlib.util import find_spec
from types import ModuleType
from typing import Any, NamedTuple

from gigachad.config.organs import installed_organs
from gigachad.core.errors import GigachadError
from gigachad.core.extensions import load_extension
from gigachad.core.organ import Organ
from gigachad.core.task import Task, as_task
from gigachad.probes.audit.damage import as_text

Derive = Callable[[str, Task, Organ], Iterable[tuple[Any, ...]]]


def _nothing(good: str, task: Task, organ: Organ) -> Iterable[tuple[Any, ...]]:
    return ()


class Kit(NamedTuple):
    bank: list[tuple[Task, str]]
    has_contract: bool = False
    """Whether an `audit.py` says what the check must catch with no key."""
    wrong: Derive = _nothing
    harmless: Derive = _nothing
    needs_key: Collection[str] = ()
    may_be_right: Collection[str] = ()


def kit_of(organ: Organ) -> Kit:
    package = organ.origin and load_extension("route", organ.origin)
    if not isinstance(package, ModuleType):
        return Kit([])
    table = installed_organs()[organ.origin or ""]
    same_prompt = organ.prompt == table.get("prompt")
    if not same_prompt and organ.verifier != table.get("verifier"):
        return Kit([])  # It has been given another job.
    name = f"{package.__name__}.audit"
    if not hasattr(package, "__path__") or find_spec(name) is None:
        return Kit(_bank(package))
    declared = vars(import_module(name))
    return Kit(
        _bank(package) if same_prompt or not declared.get("BANK_NEEDS_PROMPT") else [],
        has_contract=True,
        wrong=declared.get("wrong", _nothing),
        harmless=declared.get("harmless", _nothing),
        needs_key=declared.get("NEEDS_KEY", ()),
        may_be_right=declared.get("MAY_BE_RIGHT", ()),
    )


def _bank(package: ModuleType) -> list[tuple[Task, str]]:
    path = files(package) / "bank.jsonl"
    lines = path.read_text(encoding="utf-8").split("\n") if path.is_file() else []
    bank = []
    for number, line in enumerate(lines, start=1):
        try:
            if line.strip():
                row = json.loads(line)
                answer = as_text(row.pop("answer"))
                bank.append((as_task(row), answer))
        except (ValueError, KeyError, TypeError, AttributeError, GigachadError):
            raise GigachadError(
                f"{path}:{number}: expected a task's row with an `answer`"
            ) from None
    return bank
