"""Telling the answer from the remarks around it, and from a rival answer."""

import re
from typing import Any

from gigachad.core.errors import Refusal
from gigachad.parsing.candidates import Candidate, Findings, before
from gigachad.parsing.strict import encode, same
from gigachad.parsing.syntax import QUOTES, Fault

_INTRODUCED = re.compile(r"(?i)(?::|\A|\n|\b(?:is|are))[\s`*]*+\Z")
_SECOND_THOUGHT = re.compile(
    r"(?i)\b(?:or|actually|wait|correct(?:ion|ed)|alternative(?:ly)?|instead|rather|maybe|perhaps"
    r"|sorry|oops|should be|I meant?|final(?: answer)?|possibly|could (?:also )?be)\b[^.\n]*+\Z"
)
_HYPOTHETICAL = re.compile(
    r"(?i)\b(?:cannot|can['’]t|unable|e\.g\.|for example|such as|looks? like|would)[^.\n]*+\Z"
)
_GIVEN = re.compile(r"(?i)\b(?:input|example|format|schema|given|original|sources?)\b[^.\n]*+\Z")
_EVIDENCE = re.compile(rf"[{QUOTES}\d]|: ?[\[{{]|\b(?:[Tt]rue|[Ff]alse|null|None)\b")
_BLANKS = ("...", "…", "", "string", "str", "number", "int", "value")


def choose(text: str, found: Findings) -> Any:
    """The one value that was offered as the answer."""
    offered = [each for each in found.candidates if each.apart and _is_data(text, each)]
    offered = [each for each in offered if not _is_template(each.value)] or offered
    if not offered:
        if found.unreadable and _EVIDENCE.search(before(text, found.unreadable.position + 1)):
            raise found.unreadable
        offered = [each for each in found.candidates if _is_offered_inline(text, each)]
    if not offered:
        raise found.unreadable or Refusal("the text holds no JSON object or array")
    answer = offered[0]
    broken = found.unreadable
    is_later = broken and broken.position > answer.end
    if broken and is_later and _SECOND_THOUGHT.search(before(text, broken.position)):
        raise broken
    starts = {each.start for each in offered}
    encoded = encode(answer.value)
    for other in found.candidates:
        if other is answer or same(other.value, answer.value):
            continue
        if other.start in starts or _is_rival(text, other, answer, encoded):
            raise Fault("there is a second, different answer", max(other.start, answer.start))
    return answer.value


def _is_data(text: str, candidate: Candidate) -> bool:
    """Bracketed words such as `[sorry, no idea]` are prose, even on a line of their own."""
    if text[candidate.start] == "{" or _EVIDENCE.search(text, candidate.start, candidate.end):
        return True
    if before(text, candidate.start).rstrip().endswith("```json"):
        return True
    return all(" " not in item for item in candidate.value if isinstance(item, str))


def _is_citation(value: Any) -> bool:
    return isinstance(value, list) and len(value) == 1 and type(value[0]) is int


def _is_offered_inline(text: str, candidate: Candidate) -> bool:
    value, lead = candidate.value, before(text, candidate.start)
    if _HYPOTHETICAL.search(lead) or _is_citation(value) or _is_template(value):
        return False
    if not value:
        return lead.rstrip().endswith(":") and not text[candidate.end :].strip(" \n.`")
    if not _EVIDENCE.search(text, candidate.start, candidate.end):
        return False
    if isinstance(value, dict) or any(isinstance(item, dict) for item in value):
        return True
    quoted = text[candidate.start + 1 : candidate.end].lstrip()[0] in QUOTES
    return bool(_INTRODUCED.search(lead)) or (quoted and lead[-1:].isspace())


def _is_template(value: Any) -> bool:
    """`{"name": "..."}`, which shows a format."""
    if isinstance(value, dict):
        return bool(value) and all(
            _is_template(child) or child == key for key, child in value.items()
        )
    if isinstance(value, list):
        return bool(value) and all(map(_is_template, value))
    return (
        isinstance(value, str)
        and value != ""
        and (value in _BLANKS or value[0] + value[-1] == "<>")
    )


def _is_rival(text: str, other: Candidate, answer: Candidate, encoded: bytes) -> bool:
    """Whether a value inside a sentence may be another go at the answer."""
    value, meant, lead = other.value, answer.value, before(text, other.start)
    if not value or _is_template(value) or not _EVIDENCE.search(text, other.start, other.end):
        return False
    alike = type(value) is type(meant)
    is_later = other.start > answer.start
    if alike and _SECOND_THOUGHT.search(lead):
        return is_later or not _is_citation(value)
    if _is_citation(value) or _HYPOTHETICAL.search(lead) or encode(value)[1:-1] in encoded:
        return False
    if _INTRODUCED.search(lead) and not _GIVEN.search(lead):
        return True
    if alike and isinstance(value, dict) and not meant.keys().isdisjoint(value):
        return is_later or not _GIVEN.search(lead)
    if not is_later:
        return alike and bool(_SECOND_THOUGHT.search(before(text, answer.start).rstrip("`json\n")))
    return (
        alike
        and isinstance(value, list)
        and len(value) == len(meant)
        and type(value[0]) is type(meant[0])
    )
