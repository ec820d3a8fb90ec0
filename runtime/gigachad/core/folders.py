"""Where this user's converted models and learnt state are kept, and what a run is named."""

import os
import time
from pathlib import Path

import platformdirs

FRESH = "GIGACHAD_FRESH"
"""Set, it keeps every stored answer and score from being used."""


def cache_folder() -> Path:
    return Path(os.environ.get("GIGACHAD_CACHE") or platformdirs.user_cache_path("gigachad"))


def new_run_name() -> str:
    """Names sort by time, and two runs in one second differ."""
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"


def state_folder() -> Path:
    return Path(os.environ.get("GIGACHAD_STATE") or platformdirs.user_state_path("gigachad"))
