"""The `json_repair` route: strict JSON that holds what the broken input held."""

import json
import re
from collections import Counter
from decimal import Decimal
from typing import Any

from gigachad.core.faults import Fault, brief, verdict_of
from gigachad.core.functions import declare
from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.core.verdict import PASS, Verdict
from gigachad.parsing.escapes import may_be_literal, undecoded
from gigachad.parsing.strict import parse_json
from gigachad.routes.shared.embedded import bracketed, embedded_json

_NUMBER = r"-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?"
_ATOM = re.compile(
    r"(?:^|(?<=\s))//.*|\\[nrt]"
    rf"|[\"'“](?P<quoted>(?>{_NUMBER})|true|false|null)[\"'”](?!\s?:)"
    rf"|(?P<number>(?>{_NUMBER}))(?!\w)|(?P<word>\w+|[^\s\"'“”‘’`\\{{}}\[\](),:;=])",
    re.MULTILINE,
)
_COMMENT = re.compile(r"(?<!\S)//.*")
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})")
_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*+"?|([][{}])')
_KEY = re.compile(r"""(?:\A|[{,;])\s*+["']?(\w[\w -]{0,80}+)["']? ?[:=]""")
_BEFORE_COLON = re.compile(r"""(?<!\w)(\w++)(?:\\*+["'])? ?[:=]""")
_CLOSER = {"[": "]", "{": "}"}
_LITERALS = {"True": "true", "False": "false", "None": "null"}
Atom = str | Decimal


@declare(version=2)
def verify_repaired_json(output: str, task: Task, organ: Organ) -> Verdict:
    answer = parse_json(output)
    if not isinstance(answer, dict | list):
        return Verdict(False, "wrong_type", "the answer is not a JSON object or array")
    meant = _meant(task.input)
    if meant is None:
        return _compare_atoms(answer, task.input)
    fault = difference(answer, meant, "$")
    return verdict_of([fault] if fault else [])


def _meant(broken: str) -> Any:
    """The shim refuses an input that stops short, but closing it is this organ's job."""
    if (meant := embedded_json(broken)) is not None:
        return meant
    source = bracketed(broken).rstrip().removesuffix(",")
    closers: list[str] = []
    for bracket in _BRACKET.findall(source):
        if bracket in _CLOSER:
            closers.append(_CLOSER[bracket])
        elif bracket and closers:
            closers.pop()
    return embedded_json(source + "".join(reversed(closers))) if closers else None


def difference(value: Any, meant: Any, path: str) -> Fault | None:
    if isinstance(value, list) and isinstance(meant, list):
        value, meant = dict(enumerate(value)), dict(enumerate(meant))
    elif not (isinstance(value, dict) and isinstance(meant, dict)):
        if value == meant and isinstance(value, bool) == isinstance(meant, bool):
            return None
        if isinstance(meant, str) and may_be_literal(meant) and value == undecoded(meant):
            return None
        return Fault("value_changed", f"{path} was {brief(meant)}, and is now {brief(value)}")
    for key in meant:
        place = f"{path}[{brief(key)}]"
        if key not in value:
            return Fault("value_lost", f"{place} is lost")
        if fault := difference(value[key], meant[key], place):
            return fault
    invented = (key for key in value if key not in meant)
    return next(
        (Fault("value_invented", f"{path}[{brief(k)}] is invented") for k in invented), None
    )


def _compare_atoms(answer: Any, broken: str) -> Verdict:
    """Where the input's structure is in doubt, its words and numbers must all survive."""
    source = bracketed(broken)
    kept = _atoms(json.dumps(answer, ensure_ascii=False))
    # Prose may follow the last bracket, but members cut off after it are data.
    end = max(source.rfind("}"), source.rfind("]")) + 1
    if end and not re.search(r"\A\s*[,\"']|[{\[]", source[end:]):
        source = source[:end]
    given = _atoms(source)
    if not given:
        return Verdict(False, "bad_task", "the input holds no keys or values")
    if kept == given or _end_of(answer, given, 0) == len(given):
        return _compare_keys(answer, source)
    if lost := Counter(given) - Counter(kept):
        return Verdict(False, "value_lost", f"{brief(str(next(iter(lost))))} is lost or changed")
    if invented := Counter(kept) - Counter(given):
        return Verdict(False, "value_invented", f"{brief(str(next(iter(invented))))} is invented")
    return Verdict(False, "value_changed", "keys or values have changed places")


def _compare_keys(answer: Any, source: str) -> Verdict:
    """The same words can be nested anew, so what stood before a colon must still do so."""
    kept = set(_BEFORE_COLON.findall(json.dumps(answer, ensure_ascii=False)))
    for key in _KEY.findall(_COMMENT.sub("", source)):
        if re.findall(r"\w+", key)[-1] not in kept:
            return Verdict(False, "value_changed", f"{brief(key)} is no longer a key")
    return PASS


def _end_of(value: Any, given: list[Atom], at: int | None) -> int | None:
    """Where the value ends if it starts at `at`, with each object's members in any order."""
    if isinstance(value, list):
        for item in value:
            at = _end_of(item, given, at)
        return at
    if isinstance(value, dict):
        members = {
            tuple(_atoms(f"{json.dumps(key, ensure_ascii=False)}:")): member
            for key, member in value.items()
        }
        lengths = sorted(set(map(len, members)), reverse=True)
        for _ in value:
            if at is None:
                break
            keys = [tuple(given[at : at + length]) for length in lengths]
            key = next((key for key in keys if key in members), None)
            at = None if key is None else _end_of(members.pop(key), given, at + len(key))
        return at
    atoms = _atoms(json.dumps(value, ensure_ascii=False))
    return at + len(atoms) if at is not None and given[at : at + len(atoms)] == atoms else None


def _atoms(text: str) -> list[Atom]:
    atoms: list[Atom] = []
    for match in _ATOM.finditer(_ESCAPE.sub(lambda code: chr(int(code[1], 16)), text)):
        if match["number"]:
            atoms.append(Decimal(match["number"]))
        elif match["quoted"]:
            atoms.append(f'"{match["quoted"]}"')
        elif match["word"]:
            atoms.append(_LITERALS.get(match["word"], match["word"]))
    return atoms
