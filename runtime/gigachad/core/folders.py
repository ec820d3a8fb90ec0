"""Where this user's converted models and learnt state are kept."""

import os
from pathlib import Path

import platformdirs

FRESH = "GIGACHAD_FRESH"
"""Set, it keeps every stored answer and score from being used."""


def cache_folder() -> Path:
    return Path(os.environ.get("GIGACHAD_CACHE") or platformdirs.user_cache_path("gigachad"))


def state_folder() -> Path:
    return Path(os.environ.get("GIGACHAD_STATE") or platformdirs.user_state_path("gigachad"))
