"""The hooks that a `conftest.py` or another plugin may implement.

Each is called once a run, in the process that judges it: under xdist, the controller.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from gigachad import Gate


@pytest.hookspec
def pytest_gigachad_gates(summary: dict[str, Any]) -> "Gate | Iterable[Gate] | None":
    """Return or yield further gates, such as `Gate("cost", "fail", "over budget")`.

    `summary` is what `summary.json` will hold, with the built-in gates judged.
    """


@pytest.hookspec
def pytest_gigachad_summary(summary: dict[str, Any]) -> None:
    """The run has been judged and its files are written. `summary` has every gate."""
