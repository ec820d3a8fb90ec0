"""An xdist worker: it runs tests on results that the controller sends it."""

from collections.abc import Generator
from threading import Thread
from typing import TYPE_CHECKING, Any, cast

import msgspec
import pytest

from gigachad.core.errors import GigachadError
from gigachad.core.records import Result
from gigachad.core.task import Task
from gigachad.core.trace import CaseKey
from pytest_gigachad.options import Options
from pytest_gigachad.ordinary.running import run_again
from pytest_gigachad.source import Selection
from pytest_gigachad.xdist import wire
from pytest_gigachad.xdist.model_server import ModelServer

if TYPE_CHECKING:
    from gigachad.results.graded import GradedSuites


class Worker:
    def __init__(self, workerinput: dict[str, Any], options: Options) -> None:
        self._channel = workerinput[wire.RESULTS]
        host = ModelServer(workerinput[wire.MODELS], options.project.root)
        self._hosting = Thread(target=host.serve, daemon=True)
        self._hosting.start()
        self._refusal: str | None = None
        self._has_ordinary_tests = False

    def _call(self, *message: object) -> Any:
        wire.send(self._channel, *message)
        try:
            [reply] = wire.read(self._channel.receive())
        except (EOFError, self._channel.RemoteError):
            return None
        return reply

    def tasks(self, suite: str) -> list[Task]:
        reply = self._call("tasks", suite)
        if not isinstance(reply, list):
            raise GigachadError(reply or "the controller has gone")
        return msgspec.convert(reply, list[Task])

    def refuse(self, error: GigachadError) -> None:
        self._refusal = str(error)

    def select(self, selection: Selection) -> None:
        self._has_ordinary_tests = bool(selection.rosters)
        wire.send(self._channel, "select", selection, self._refusal, wire.this_machine())

    def result(self, key: CaseKey) -> Result | None:
        reply = self._call("result", *key)
        return None if reply is None else msgspec.convert(reply, Result)

    def graded(self) -> "GradedSuites":
        from pytest_gigachad.xdist.graded_calls import RemoteSuites

        return cast("GradedSuites", RemoteSuites(self._channel))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        finished = yield
        failures: list[tuple[str, str, int, str]] = []
        while self._has_ordinary_tests and (keys := self._call("idle", failures)) is not None:
            failures = run_again(session, msgspec.convert(keys, list[CaseKey]))
        self._hosting.join()  # Other workers' tests may still be waiting on this machine's model.
        return finished
