"""A model's own files, which training in place changes under the same name."""

import os
from contextlib import suppress
from pathlib import Path

from gigachad.core.digest import digest
from gigachad.core.model import Model

_SUFFIXES = (".safetensors", ".bin", ".gguf", ".json", ".jinja")


def local_path(model: Model) -> Path | None:
    """None for a model that the hub, a server or a function provides."""
    # Unlike Path's, these raise for no user's name and no length.
    path = os.path.expanduser(model.resolve(model.target))  # noqa: PTH111
    return Path(path) if os.path.exists(path) else None  # noqa: PTH110


def files_stamp(model: Model) -> str | None:
    """It changes whenever they are written. None is read, so it suits every request."""
    stamps = []
    for place in filter(None, (local_path(model), model.adapter_folder)):
        for path in [place] if place.is_file() else sorted(place.glob("*")):
            if path == place or path.suffix in _SUFFIXES:
                with suppress(OSError):  # The backend says what is wrong, if it is ever needed.
                    stat = path.stat()
                    stamps.append([path.name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns])
    return digest(stamps) if stamps else None
