"""Every `format` of JSON Schema, whichever draft a schema names."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import quote

from jsonschema import Draft202012Validator, FormatChecker

_LATEST = Draft202012Validator.FORMAT_CHECKER
_ATOM = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~\x80-\U0010ffff-]++"
_LOCAL_PART = re.compile(rf'{_ATOM}(?:\.{_ATOM})*+|"(?:[^"\\\x00-\x1f]|\\[ -~])*+"')
_BEYOND_ASCII = re.compile("[\xa0-\ud7ff\ue000-\U0010ffff]+")


def format_checker(draft: Any) -> FormatChecker:
    checker = FormatChecker(())
    known = _LATEST.checkers | draft.FORMAT_CHECKER.checkers
    checker.checkers = dict(known)
    own: dict[str, Callable[[str], bool]] = {
        "email": lambda text: text.isascii() and _is_email(text, "hostname"),
        "idn-email": partial(_is_email, host="idn-hostname"),
        "iri": partial(_is_iri, uri="uri"),
        "iri-reference": partial(_is_iri, uri="uri-reference"),
    }
    for name, conforms in own.items():
        checker.checks(name)(partial(_if_text, conforms))
    return checker


def _if_text(conforms: Callable[[str], bool], value: object) -> bool:
    return not isinstance(value, str) or conforms(value)


def _is_email(text: str, host: str) -> bool:
    """By RFC 5321. jsonschema asks only for an @."""
    local, _, domain = text.rpartition("@")
    if literal := re.fullmatch(r"\[(IPv6:)?(.+)\]", domain):
        domain, host = literal[2], "ipv6" if literal[1] else "ipv4"
    return bool(_LOCAL_PART.fullmatch(local) and domain and _LATEST.conforms(domain, host))


def _is_iri(text: str, uri: str) -> bool:
    """Mapped to a URI, as in RFC 3987. jsonschema's own helper takes over a second to import."""
    return bool(_LATEST.conforms(_BEYOND_ASCII.sub(lambda found: quote(found[0]), text), uri))
