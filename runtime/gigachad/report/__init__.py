"""`report.html`: a static page and one JSON blob. Every run writes it, so it has to be cheap."""

import json
from base64 import b64encode
from hashlib import sha256
from pathlib import Path
from typing import Any

from gigachad.core.files import read_text
from gigachad.core.trace import Trace
from gigachad.report.data import page_data

REPORT_NAME = "report.html"
_PAGE = Path(__file__).parent / "page"
_SCRIPTS = (
    *("dom", "address", "cases", "diff", "charts", "metrics"),
    *("detail", "grid", "explanation", "main"),
)


def render(trace: Trace, summary: dict[str, Any]) -> str:
    style = page_style()
    script = '"use strict";\n' + "".join(read_text(_PAGE / f"{name}.js") for name in _SCRIPTS)
    # Trusted Types make the browser itself refuse to turn any string into markup.
    policy = (
        f"default-src 'none'; style-src {source_hash(style)}; script-src {source_hash(script)};"
        " base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    # Without a "<", no text can end the element that holds it.
    data = json.dumps(page_data(trace, summary), separators=(",", ":")).replace("<", "\\u003c")
    return read_text(_PAGE / "index.html").format(
        policy=policy, style=style, script=script, data=data
    )


def page_style() -> str:
    return read_text(_PAGE / "style.css")


def source_hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
