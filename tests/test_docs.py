"""The manual's links lead somewhere, and its reference names what users can type."""

import re
from pathlib import Path

import pytest

import gigachad

ROOT = Path(__file__).parents[1]
PAGES = sorted(
    page for folder in (".", "docs", "examples", "reports") for page in (ROOT / folder).glob("*.md")
)


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"(?m)^#+ (.+)", prose(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def broken_links(page):
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", text):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


def test_a_broken_link_is_found(tmp_path):
    page = tmp_path / "page.md"
    links = "[a](#its-name) [b](page.md#other) [c](gone.md) [d](https://example.com) `[e](f)`"
    page.write_text(f"# It's `name`\n{links}\n```sh\n# other\n```\n")
    assert list(broken_links(page)) == ["page.md#other", "gone.md"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_relative_link_resolves(page):
    assert list(broken_links(page)) == []


def test_every_option_and_public_name_is_documented(pytestconfig):
    options = " ".join(f"--{name.replace('_', '-')}" for name in vars(pytestconfig.option))
    manual = "".join(prose(ROOT / "docs" / page) for page in ("reference.md", "extending.md"))
    code = " ".join(re.findall(r"`([^`\n]+)`", manual))
    wanted = {*re.findall(r"--gigachad-\w+", options), *gigachad.__all__}
    assert "--gigachad-update" in wanted
    assert wanted - set(re.findall(r"[\w-]+", code)) == set()
