"""Which model to load, and how."""

import os
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from gigachad.core.errors import GigachadError, unknown
from gigachad.core.extensions import installed

Precision = Literal["int8", "int4", "fp32"]
SHARED_KEY = "GIGACHAD_API_KEY"


class Options(Struct, frozen=True, kw_only=True):
    """A `[models."SPEC"]` table. A backend's `options` lists the keys that it takes."""

    key_variable: str | None = None
    """The environment variable that holds the server's key; "" for none."""
    request: str = "{}"
    """More fields for each request. They are kept as JSON text, since a model is hashed."""
    omit: tuple[str, ...] = ()
    """Fields that are never sent."""
    slots: Annotated[int, Meta(ge=1, le=256)] | None = None
    context: Annotated[int, Meta(ge=256, le=2**22)] | None = None
    """Tokens for each slot."""


class Model(Struct, frozen=True):
    spec: str
    """`KIND:TARGET`, where the kind names a backend."""
    precision: Precision = "int8"
    adapter: str | None = None
    root: str = "."
    """The project's folder, where a relative path is looked for after the working folder."""
    options: Options = Options()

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
