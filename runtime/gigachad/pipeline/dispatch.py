"""Choosing a route for a request."""

import re
from collections.abc import Collection

from msgspec import Struct

from gigachad.core.extensions import installed, load_extension
from gigachad.core.settings import Config
from gigachad.core.task import UNSUPPORTED


class Dispatch(Struct, frozen=True):
    route: str
    reason: str


def dispatch(
    config: Config,
    text: str,
    route: str | None = None,
    *,
    allow_chat: bool = False,
    columns: Collection[str] = (),
) -> Dispatch:
    """An explicit route wins; then organs' `match` patterns; then the installed dispatchers.

    `columns` are those that the request's row has filled in.
    """
    if route is not None:
        return Dispatch(config.route(route).name, "the route was given")
    organs = [organ for organ in config.organs.values() if not organ.helper]
    asks_for_code = "entry_point" in columns or "tests" in columns
    for organ in organs:
        fits = organ.answer == "code" or not asks_for_code
        if fits and organ.match is not None and re.search(organ.match, text, re.IGNORECASE):
            return Dispatch(organ.name, f"it matches organs.{organ.name}.match")
    reason = "no rule matches"
    for name in installed("dispatcher"):
        chosen, reason = load_extension("dispatcher", name)(text, columns) or (None, reason)
        # A project's own organ may only happen to have the name that the dispatcher knows.
        if chosen in config.organs and config.organs[chosen].origin == chosen:
            return Dispatch(chosen, reason)
    catch_all = (organ.name for organ in organs if organ.fallback_only)
    return Dispatch(
        next(catch_all, UNSUPPORTED) if allow_chat and text.strip() else UNSUPPORTED, reason
    )
