"""Photograph a run's report, freshly rendered. Needs Playwright, and Chromium on PATH.

python benchmarks/screenshot.py DIR OUT.png [--dark] [--suite NAME] [--cell "ARIZ/03, run 1"]

The README's is of its own red run:

python examples/run_tutorial.py --folder DIR
python benchmarks/screenshot.py DIR/readme/red docs/report.png --height 855
"""

import argparse
import sys
from pathlib import Path

from gigachad.core.errors import GigachadError
from gigachad.core.trace import read_trace
from gigachad.report import render
from gigachad.results.summary import summarise

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
from browser import chromium, find_chromium


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("run", type=Path, metavar="DIR")
    parser.add_argument("out", type=Path, metavar="OUT.png")
    parser.add_argument("--dark", action="store_true")
    parser.add_argument("--suite")
    parser.add_argument("--cell", help="the case to open, as 'TASK, run N'")
    parser.add_argument("--width", type=int, default=1280)
    parser.add_argument("--height", type=int, help="cut the page off here")
    arguments = parser.parse_args()
    if not find_chromium():
        parser.error("there is no Chromium on PATH")
    try:
        trace = read_trace(arguments.run)
    except GigachadError as error:
        parser.error(str(error))
    with chromium() as browser:
        page = browser.new_page(
            viewport={"width": arguments.width, "height": arguments.height or 1000},
            color_scheme="dark" if arguments.dark else "light",
        )
        page.on("pageerror", lambda error: print(error.stack, file=sys.stderr))
        page.set_content(render(trace, summarise(trace)))
        if arguments.suite:
            page.locator("nav").get_by_text(arguments.suite).first.click()
        if arguments.cell:
            page.locator("#grid").get_by_label(f"{arguments.cell}:").first.click()
        page.evaluate("scrollTo(0, 0)")
        page.screenshot(path=arguments.out, full_page=not arguments.height)


if __name__ == "__main__":
    main()
