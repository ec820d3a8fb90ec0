"""Where a server is, its key, and how hard it may be pressed."""

import os
import re
from urllib.parse import urlsplit

from gigachad.backends.environment import positive_setting
from gigachad.core.digest import digest
from gigachad.core.errors import GigachadError
from gigachad.core.model import SHARED_KEY, Model
from gigachad.core.secrets import without_address

CONCURRENCY = "GIGACHAD_API_CONCURRENCY"
TIMEOUT = "GIGACHAD_API_TIMEOUT"
_FORM = "a server is written as openai:NAME@URL, such as openai:organ@http://127.0.0.1:8080/v1"
_SHORTEST_SECRET = 8


def parse_target(target: str) -> tuple[str, str]:
    """The model's name and the URL. A refusal never quotes the target: it may hold a password."""
    found = re.fullmatch(r"(.+?)@((?i:https?)://\S+)", target)
    if not found or "://" in found[1]:
        raise GigachadError(_FORM)
    name, url = found[1], found[2].rstrip("/")
    if any(sign in url for sign in "@?#"):
        raise GigachadError(
            "a server's URL is written to traces, so it may not hold a user, a password, a query"
            f" or a fragment; put the key in {SHARED_KEY}"
        )
    try:
        parts = urlsplit(url)
        reachable = parts.hostname and parts.port != 0 and url.isprintable()
    except ValueError:
        reachable = False
    if not reachable:
        raise GigachadError(f"the server's host or port is not valid; {_FORM}")
    if not parts.path.endswith("/v1"):
        raise GigachadError(f"the server's URL must end in /v1; {_FORM}")
    return name, url


class Endpoint:
    def __init__(self, name: str, url: str, key: str = "", variable: str = "key") -> None:
        self.name, self.url, self._key, self._variable = name, url, key, variable
        self.title = url
        """What errors call it."""
        self.concurrency = positive_setting(CONCURRENCY, 32, most=512)
        self.timeout = positive_setting(TIMEOUT, 180.0, most=86_400)
        if not (self._key.isascii() and self._key.isprintable()):
            raise GigachadError(f"{variable} may hold only printable ASCII characters, on one line")
        self._echo = re.compile("".join(map(_any_spelling, self._key)) or "(?!)")

    @classmethod
    def of(cls, model: Model) -> "Endpoint":
        (name, url), named = parse_target(model.target), model.options.key_variable
        variable = SHARED_KEY if named is None else named
        key = os.environ.get(variable, "").strip() if variable else ""
        if named and not key:
            raise GigachadError(f"{named} is not set, and is the `key_variable` of {name}")
        return cls(name, url, key, variable)

    @property
    def key_status(self) -> str:
        if self._variable:
            return f"{self._variable} is {'set' if self._key else 'not set'}"
        return (
            f"it is sent no key, as {SHARED_KEY} serves only where there is one host; name its"
            f' variable with key_variable = "NAME" under [models."openai:{self.name}@{self.url}"]'
        )

    @property
    def is_local(self) -> bool:
        return bool(re.fullmatch(r"localhost|::1|127(\.\d+){3}", urlsplit(self.url).hostname or ""))

    @property
    def headers(self) -> dict[str, str]:
        authorization = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        return {"Content-Type": "application/json", **authorization}

    def redact(self, text: str) -> str:
        """Hide the key. One as short as `none` is also a word, so it is hidden only as a header."""
        if len(self._key) < _SHORTEST_SECRET:
            return re.sub(rf"(?<=Bearer ){self._echo.pattern}", f"[{self._variable}]", text)
        return self._echo.sub(f"[{self._variable}]", text)

    def describe(self, fault: object) -> str:
        return f"{self.title}: {self._quote(str(fault))}"

    def publishable(self, name: str) -> str:
        """A model's name for a baseline. Of a path or an address, only the end and a hash."""
        plain = re.fullmatch(r"\w[\w.:@+ -]*(?:/[\w.:@+ -]+)*", name) and len(name) <= 120
        host = urlsplit(self.url).netloc
        if plain and host not in name and self.redact(name) == name:
            return name
        end = re.split(r"[/\\]", without_address(self.redact(name)).replace(host, "").rstrip("/"))
        return f"{end[-1][-80:]} ({digest(name)[:8]})".lstrip()

    def _quote(self, said: str) -> str:
        """What the server said, fit for a message. Cutting first could leave half a key."""
        hidden = f"[{self._variable}]"
        words = self._echo.sub(hidden, said).split()
        if len(start := self._key[:_SHORTEST_SECRET]) == _SHORTEST_SECRET:
            words = [hidden if start in word else word for word in words]  # Quoted in part.
        line = " ".join(words)
        return line if len(line) <= 500 else f"{line[:500]}..."


def _any_spelling(character: str) -> str:
    """A pattern for a character as it is, or escaped for JSON, Python, a URL or HTML."""
    if character.isalnum():
        return character
    code = ord(character)
    return rf"(?:(?i:%{code:02x}|\\u{code:04x}|&#?\w{{2,6}};)|\\{{0,4}}{re.escape(character)})"
