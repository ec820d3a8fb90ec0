"""The `openai` backend, on a server that is started when it is first needed."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from threading import Event

from msgspec.structs import replace

from gigachad.backends.checkpoint import file_digest
from gigachad.backends.conversation import forms, is_tool_turn, read_conversation
from gigachad.backends.gguf.server import Server, find_program
from gigachad.backends.openai.backend import OpenAIBackend, option_parts
from gigachad.backends.openai.body import Dialect
from gigachad.backends.openai.endpoint import TIMEOUT, Endpoint
from gigachad.backends.protocol import Backend
from gigachad.core.digest import digest
from gigachad.core.errors import BackendError
from gigachad.core.model import Model
from gigachad.core.progress import progress
from gigachad.core.request import Completion, Request

_SLOTS, _CONTEXT = 4, 8192
_SHARD = re.compile(r"(.+)-(\d{5})-of-(\d{5})\.gguf")


class GgufBackend(Backend):
    options = ("request", "omit", "slots", "context")

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        Dialect("", model.options)
        self._running: tuple[Server, OpenAIBackend] | None = None

    @classmethod
    def readiness(cls, model: Model) -> tuple[bool, str]:
        size = sum(file.stat().st_size for file in _files(model))
        return True, f"is on disk ({size / 1e9:.1f} GB), for {find_program()}"

    def fingerprint(self) -> dict[str, str]:
        """The file holds the tokenizer and the chat template too."""
        files = _files(self.model)
        find_program()
        return {"weights": digest([file_digest(file) for file in files])} | option_parts(self.model)

    def generate(
        self, requests: Sequence[Request], cancel: Event
    ) -> Iterator[tuple[int, Completion]]:
        if not requests or cancel.is_set() or not (running := self._running or self._start(cancel)):
            return
        server, backend = running
        if any(map(_uses_tools, requests)) and not server.takes_tools():
            requests = [_with_tools_as_text(request) for request in requests]
        try:
            for index, completion in backend.generate(requests, cancel):
                if completion.error and (cause := server.death()):
                    raise BackendError(cause)
                yield index, _with_advice(completion)
        except BackendError:
            if cause := server.death(patience=1):
                self.close()
                raise BackendError(f"{self.model.spec}: {cause}") from None
            raise

    def _start(self, cancel: Event) -> tuple[Server, OpenAIBackend] | None:
        model, slots = self.model, self.model.options.slots or _SLOTS
        server = Server(_files(model)[0], slots, model.options.context or _CONTEXT)
        try:
            endpoint = Endpoint(server.name, server.url, key=server.key)
            endpoint.title, endpoint.concurrency = model.spec, slots
            progress.show(f"loading {model.spec}")
            if server.wait_until_ready(endpoint.timeout, cancel):
                self._running = server, OpenAIBackend(model, endpoint)
        except TimeoutError as error:
            cause = f"{error} ({TIMEOUT} allows more){server.last_words()}"
            raise BackendError(f"{model.spec}: {cause}") from None
        except BackendError as error:
            raise BackendError(f"{model.spec}: {error}") from None
        finally:
            if not self._running:
                server.stop()
        return self._running

    def close(self) -> None:
        if running := self._running:
            self._running = None
            running[0].stop()


def _files(model: Model) -> list[Path]:
    """The file, or all the parts of a split one, the first of which is given to the server."""
    named = Path(os.path.expanduser(model.resolve(model.target)))  # noqa: PTH111 - never raises
    files = [named]
    if (shard := _SHARD.fullmatch(named.name)) and int(shard[3]):
        names = (f"{shard[1]}-{n:05}-of-{shard[3]}.gguf" for n in range(1, int(shard[3]) + 1))
        files = [named.with_name(name) for name in names]
    for file in files:
        try:
            with file.open("rb") as opened:
                start = opened.read(32)
        except OSError as error:
            raise BackendError(f"{file}: {error.strerror}; expected a GGUF file") from None
        if not start.startswith(b"GGUF"):
            hint = ", but a Git LFS pointer to one" if b"git-lfs" in start else ""
            raise BackendError(f"{file}: not a GGUF file{hint}")
    return [file.absolute() for file in files]


def _uses_tools(request: Request) -> bool:
    return bool(request.tools) or any(map(is_tool_turn, request.messages))


def _with_tools_as_text(request: Request) -> Request:
    """As other backends write them for such a template. A schema then makes the model call."""
    if not _uses_tools(request):
        return request
    try:
        chat = read_conversation(request.messages, request.tools)
    except BackendError:
        return request  # The server refuses it alone.
    plain = next(form for form in forms(chat) if not form.uses_tools)
    return replace(request, messages=plain.turns, tools=[])


def _with_advice(completion: Completion) -> Completion:
    if "context" not in (completion.error or ""):
        return completion
    advice = "`context` in this model's [models] table allows more, up to the model's own"
    return replace(completion, error=f"{completion.error}; {advice}")
