"""Which model to load, and how."""

import os
from pathlib import Path
from typing import Literal

from msgspec import Struct

from gigachad.core.errors import GigachadError, unknown
from gigachad.core.extensions import installed

Precision = Literal["int8", "int4", "fp32"]


class Model(Struct, frozen=True):
    spec: str
    """`KIND:TARGET`, where the kind names a backend."""
    precision: Precision = "int8"
    adapter: str | None = None
    root: str = "."
    """The project's folder, where a relative path is looked for after the working folder."""

    def __post_init__(self) -> None:
        kinds = installed("backend")
        if not self.target:
            raise GigachadError(
                f"a model is written as KIND:TARGET, such as cpu:REPO_OR_FOLDER, where KIND is one"
                f" of: {', '.join(kinds)}"
            )
        if self.kind not in kinds:
            raise GigachadError(unknown("backend", self.kind, kinds))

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
