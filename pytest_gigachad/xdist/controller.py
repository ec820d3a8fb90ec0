"""The xdist controller's side: one pipeline, in a thread, whose results workers ask for.

Everything travels over xdist's own channels, so nothing listens and no file is shared.
"""

from collections.abc import Callable, Generator
from contextlib import suppress
from functools import partial
from itertools import chain
from threading import Event, Lock, Thread
from typing import Any

import msgspec
import pytest
from execnet import Channel

from gigachad.backends.protocol import Backend
from gigachad.backends.registry import declares, open_backend
from gigachad.core.errors import GigachadError
from gigachad.core.model import Model
from gigachad.core.records import Result
from gigachad.core.trace import CaseKey
from pytest_gigachad.options import usage_errors
from pytest_gigachad.session import Session
from pytest_gigachad.source import Selection
from pytest_gigachad.xdist import wire
from pytest_gigachad.xdist.further_runs import IdleWorkers
from pytest_gigachad.xdist.remote_models import Link, SpreadBackend

_GRACE_SECONDS = 3
"""How long a stopped run waits for a model that does not notice, such as one being fetched."""
_TEST_LOOP = "the controller's test loop"
"""Awaited like a worker: before it begins, nothing would stop the pipeline or judge its work."""


def _send_unless_dead(send: Callable[..., None], name: str, **arguments: object) -> None:
    """xdist aborts the run if it sends tests to a worker whose death it has yet to handle.

    That death is already queued, and handling it takes the tests back.
    """
    with suppress(OSError):
        send(name, **arguments)


class Controller:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._lock, self._loading = Lock(), Lock()
        self._here = wire.this_machine()
        self._links: dict[str, Link] = {}
        self._unheard = {_TEST_LOOP}
        self._machines: dict[str, Link] = {}
        self._selection: Selection | None = None
        self._arrived: dict[CaseKey, Result] = {}
        self._waiting: dict[CaseKey, list[Channel]] = {}
        self._thread: Thread | None = None
        self._error: BaseException | None = None
        self._over = False
        self._idle, self._declared_done = IdleWorkers(), Event()
        self._cancel = session.cancel
        self._crashes: list[str] = []
        self._tests: pytest.Session | None = None

    def pytest_configure_node(self, node: Any) -> None:
        name, results, models = node.gateway.id, *(node.gateway.newchannel() for _ in range(2))
        node.workerinput |= {wire.RESULTS: results, wire.MODELS: models}
        with self._lock:
            self._links[name] = Link(models, self._cancel)
            self._unheard.add(name)
        self._idle.add(name)
        results.setcallback(partial(self._receive, name, results))
        node.sendcommand = partial(_send_unless_dead, node.sendcommand)

    def _receive(self, worker: str, channel: Channel, text: str | tuple[str, Channel]) -> None:
        if isinstance(text, tuple):  # It waits for a model, which this thread must not.
            Thread(target=self._serve, args=text, daemon=True).start()
            return
        match wire.read(text):
            case ["idle", failures]:
                for failure in failures:
                    self._session.note_failure(*failure)
                self._idle.rest(worker, channel)
            case ["tasks", suite]:
                try:
                    with self._loading:
                        tasks = self._session.tasks(suite)
                    wire.send(channel, tasks)
                except GigachadError as error:
                    wire.send(channel, str(error))
            case ["select", selection, refusal, machine]:
                with self._lock:
                    self._selection = msgspec.convert(selection, Selection)
                    if refusal:
                        self._error = GigachadError(refusal)
                    link = self._links[worker]
                    is_host = not self._thread and self._machines.setdefault(machine, link) is link
                if not is_host or machine == self._here:
                    link.close()
                self._heard(worker)
            case ["result", suite, task, run]:
                with self._lock:
                    result = self._arrived.get((suite, task, run))
                    if result is None and not self._over:
                        self._waiting.setdefault((suite, task, run), []).append(channel)
                        return
                wire.send(channel, result)

    def _serve(self, text: str, replies: Channel) -> None:
        from pytest_gigachad.xdist.graded_calls import serve

        self._declared_done.wait()  # A backend need not serve two batches at once.
        serve(None if self._over else self._session.graded, text, replies)

    def _heard(self, worker: str) -> None:
        """Start once every worker has said which machine it is on."""
        with self._lock:
            self._unheard.discard(worker)
            if not self._unheard and self._selection is not None and self._thread is None:
                thread = Thread(target=self._run, args=[self._selection], daemon=True)
                thread.start()
                self._thread = thread  # Only a thread that has started may be joined.

    def _open(self, model: Model) -> Backend:
        remote = [link for name, link in self._machines.items() if name != self._here]
        if not remote or declares(model.spec, "remote"):
            return open_backend(model)
        return SpreadBackend(model, remote, here=self._here in self._machines)

    def _run(self, selection: Selection) -> None:
        try:
            if selection and not self._error and not self._cancel.is_set():
                self._session.options.models.open = self._open
                self._session.start(selection)
                for result in self._session.results():
                    key = (result.suite, result.task, result.run)
                    with self._lock:
                        self._arrived[key] = result
                        channels = self._waiting.pop(key, [])
                    for channel in channels:
                        wire.send(channel, result)
                self._declared_done.set()
                if self._session.graded:
                    self._idle.wait()
                    self._session.settle_graded(self._idle.run)
        except BaseException as error:
            if not self._cancel.is_set():
                self._error = error
        finally:
            self._release_workers()

    def _release_workers(self) -> None:
        with self._lock:
            self._over = True
            waiting, self._waiting = self._waiting, {}
            links = list(self._links.values())
        self._declared_done.set()
        self._idle.dismiss()
        for channel in chain.from_iterable(waiting.values()):
            wire.send(channel, None)
        for link in links:
            link.close()

    def _stop(self) -> None:
        self._cancel.set()
        self._release_workers()

    def pytest_xdist_node_collection_finished(self, node: Any) -> None:
        self._heard(node.gateway.id)  # One that has no gigachad.toml says nothing by itself.

    def pytest_testnodedown(self, node: Any, error: object) -> None:
        if error == "keyboard-interrupt":
            self._stop()
        elif error:
            self._crashes.append(f"the worker {node.gateway.id} crashed: {error}")
        self._heard(node.gateway.id)
        self._idle.rest(node.gateway.id, None)

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self) -> None:
        if self._tests and (self._tests.shouldfail or self._tests.shouldstop):
            self._stop()

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        self._tests = session
        try:
            self._heard(_TEST_LOOP)
            finished = yield
            if self._thread and not self._cancel.is_set():
                self._thread.join()  # A skipped test does not take its task out of the rates.
        finally:
            self._stop()
            if self._thread:
                self._thread.join(_GRACE_SECONDS)
            selection = Selection() if self._selection is None else self._selection
            self._session.note_skipped(selection.skipped)
            for suite in sorted([*selection.runs, *selection.rosters])[:1]:
                for crash in self._crashes:
                    self._session.note_failure(suite, "(xdist)", 0, crash)
        if self._error:
            with usage_errors():
                raise self._error
        return finished
