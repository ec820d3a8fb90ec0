"""What the commands that write a suite's tasks have in common."""

import json
import os
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from gigachad.config import CONFIG_NAME
from gigachad.core.errors import GigachadError
from gigachad.core.settings import Config
from gigachad.core.terminal import printable


def require_json_lines(out: Path) -> None:
    if out.suffix.lower() != ".jsonl":
        raise GigachadError(f"{out}: the tasks are JSON Lines; end its name in .jsonl")


def declaration(config: Config, out: Path, stem: str, settings: Iterable[str]) -> str:
    """TOML to append, under a name that no other suite has."""
    place = out.resolve()
    taken = {
        name
        for name, suite in config.suites.items()
        if suite.tasks is None or (config.root / suite.tasks).resolve() != place
    }
    names = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
    name = next(name for name in names if name not in taken)
    relative = Path(os.path.relpath(place, config.root.resolve())).as_posix()
    return printable(
        f"\n# Add this to {CONFIG_NAME}, and run it from a test file with:\n"
        f"#   @pytest.mark.{name}\n"
        f"#   def test_{name}(outcome): outcome.check()\n"
        f"# Then record its baseline with: pytest -m {name} --gigachad-update\n"
        f"[suites.{name}]\n"
        f"tasks = {json.dumps(relative, ensure_ascii=False)}\n" + "\n".join(settings)
    )
