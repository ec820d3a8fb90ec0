"""The files that a sweep leaves."""

from pathlib import Path

from gigachad.core.files import write_text
from gigachad.report.static import static_page
from gigachad.results.formats import FORMATS, formatted
from gigachad.tools.sweep.plots import figures
from gigachad.tools.sweep.table import Sweep, blocks, flat_rows

FILES = {"json": "sweep.json", "markdown": "sweep.md", "csv": "sweep.csv", "html": "sweep.html"}


def write_sweep(sweep: Sweep, out: Path) -> dict[str, str]:
    """Returns the text of each format."""
    texts = {kind: formatted(kind, sweep, blocks(sweep), flat_rows(sweep)) for kind in FORMATS}
    texts["html"] = static_page("gigachad sweep", blocks(sweep), list(figures(sweep)))
    for kind, name in FILES.items():
        write_text(out / name, texts[kind])
    return texts
