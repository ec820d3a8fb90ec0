"""Short ways to put questions to a backend."""

from threading import Event

from gigachad.backends.protocol import respond
from gigachad.core.request import Decoding, Request


def question(text="hello", *, schema=None, seed=0, **decoding):
    return Request(
        organ="probe",
        task=text,
        messages=[{"role": "user", "content": text}],
        schema=schema,
        seed=seed,
        decoding=Decoding(**{"max_tokens": 12, **decoding}),
    )


def ask_all(backend, requests):
    """Completions in the order of their requests, each of which must be answered just once."""
    arrived = sorted(respond(backend, requests, Event()), key=lambda pair: pair[0])
    assert [index for index, _ in arrived] == list(range(len(requests)))
    return [completion for _, completion in arrived]


def ask(backend, *args, **options):
    return ask_all(backend, [question(*args, **options)])[0]
