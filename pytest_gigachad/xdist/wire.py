"""Messages between xdist processes. They are ASCII JSON, since execnet refuses lone surrogates."""

import json
import socket
from contextlib import suppress
from typing import Any

import msgspec
from execnet import Channel

from gigachad.core.folders import cache_folder

RESULTS, MODELS = "gigachad_results", "gigachad_models"
"""The keys of the two channels in a worker's input."""


def text(*message: object) -> str:
    return json.dumps(msgspec.to_builtins(message))


def send(channel: Channel, *message: object) -> None:
    """A peer that has gone is noticed where its replies are awaited."""
    with suppress(OSError):
        channel.send(text(*message))


def read(sent: str) -> list[Any]:
    message: list[Any] = json.loads(sent)
    return message


def this_machine() -> str:
    """Processes that could share one converted model count as one machine."""
    return f"{socket.gethostname()}:{cache_folder().absolute()}"
