"""A worker's ordinary tests, calling the controller's one `GradedSuites`."""

from functools import partial
from typing import Any, get_type_hints

import msgspec
from execnet import Channel

from gigachad.core.errors import BackendError
from gigachad.results.graded import GradedSuites
from pytest_gigachad.xdist import wire

_METHODS = {
    name: get_type_hints(getattr(GradedSuites, name))
    for name in ("is_stopped", "ask", "to_mark_again", "submit", "ungraded", "finish")
}


class RemoteSuites:
    """Each call has a channel of its own for the reply, since threads may call at once."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    def is_stopped(self) -> bool:
        try:
            return bool(self._call("is_stopped"))
        except BackendError:  # It was refused before it began, or it is over.
            return True

    def __getattr__(self, method: str) -> Any:
        return partial(self._call, method)

    def _call(self, method: str, *arguments: object) -> Any:
        replies = self._channel.gateway.newchannel()
        try:
            self._channel.send((wire.text(method, *arguments), replies))
            error, reply = wire.read(replies.receive())
        except (OSError, EOFError, replies.RemoteError):
            error, reply = "the controller has gone", None
        finally:
            replies.close()
        if error:
            raise BackendError(error)
        return msgspec.convert(reply, _METHODS[method]["return"])


def serve(suites: GradedSuites | None, text: str, replies: Channel) -> None:
    method, *arguments = wire.read(text)
    try:
        if suites is None:
            raise BackendError("the run was stopped")
        kinds = list(_METHODS[method].values())[:-1]
        typed = (msgspec.convert(*each) for each in zip(arguments, kinds, strict=True))
        wire.send(replies, None, getattr(suites, method)(*typed))
    except Exception as error:
        wire.send(replies, str(error) or type(error).__name__, None)
