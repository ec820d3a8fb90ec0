"""Where this user's converted models and learnt state are kept."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    return Path(os.environ.get("GIGACHAD_CACHE") or platformdirs.user_cache_path("gigachad"))


def state_folder() -> Path:
    return Path(os.environ.get("GIGACHAD_STATE") or platformdirs.user_state_path("gigachad"))
