"""From a model spec, such as `cpu:REPO`, to its backend."""

import os
from pathlib import Path

from msgspec import Struct

from gigachad.core.errors import GigachadError, unknown
from gigachad.core.organ import Precision

_FORMS = {
    "cpu": "cpu:REPO_OR_FOLDER",
    "exllamav2": "exllamav2:REPO_OR_FOLDER",
    "openai": "openai:NAME@URL",
    "python": "python:MODULE:FUNCTION",
    "replay": "replay:TRACE",
}


class Model(Struct, frozen=True):
    """Which model to load, and how."""

    spec: str
    precision: Precision = "int8"
    adapter: str | None = None
    root: str = "."
    """The project's folder, where a relative path is looked for after the working folder."""

    def __post_init__(self) -> None:
        if ":" not in self.spec or not self.target:
            raise GigachadError(f"a model is written as one of: {', '.join(_FORMS.values())}")
        if self.kind not in _FORMS:
            raise GigachadError(unknown("backend", self.kind, _FORMS))
        if self.adapter and self.kind not in ("cpu", "exllamav2"):
            raise GigachadError(f"the {self.kind} backend cannot load the adapter {self.adapter}")

    @property
    def kind(self) -> str:
        return self.spec.partition(":")[0]

    @property
    def target(self) -> str:
        return self.spec.partition(":")[2]

    def resolve(self, name: str) -> str:
        in_project = Path(self.root, name)
        return str(in_project) if not Path(name).exists() and in_project.exists() else name

    @property
    def adapter_folder(self) -> Path | None:
        if not self.adapter:
            return None
        return Path(os.path.expanduser(self.resolve(self.adapter)))  # noqa: PTH111 - never raises
