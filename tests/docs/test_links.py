"""Whatever the manual, the code or a message points to exists."""

import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

CHECKOUT = Path(__file__).parents[2]
PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")])
MARKDOWN = MarkdownIt().enable("table")


def links(page):
    for token in MARKDOWN.parse(page.read_text(encoding="utf-8")):
        for child in token.children or ():
            if target := child.attrs.get("href") or child.attrs.get("src"):
                yield target


def anchors(page):
    tokens = MARKDOWN.parse(page.read_text(encoding="utf-8"))
    titles = [tokens[place + 1].content for place, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for link in links(page):
        if not link.startswith("https://"):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            assert target.exists(), link
            assert not anchor or anchor in anchors(target), link


def test_every_page_that_is_mentioned_exists():
    files = [*PAGES, *(CHECKOUT / name for name in ("Makefile", ".env.example", ".ci/run", "pyproject.toml"))]
    for folder in ("pytest_unbenchmaxxed", "tests", "benchmarks", "docker"):
        files += [
            path for path in (CHECKOUT / folder).rglob("*") if path.suffix in (".py", ".js", ".toml", ".sh")
        ]
    mentions = {
        (file.name, page)
        for file in files
        for page in re.findall(r"docs/[\w-]+\.md", file.read_text("utf-8"))
    }
    assert mentions and not {(name, page) for name, page in mentions if not (CHECKOUT / page).exists()}


def test_the_readme_lists_every_page():
    assert set(CHECKOUT.glob("docs/*.md")) <= {CHECKOUT / link for link in links(CHECKOUT / "README.md")}


def test_the_map_of_the_code_is_the_package():
    page = (CHECKOUT / "CONTRIBUTING.md").read_text(encoding="utf-8")
    places = " ".join(re.findall(r"^\|[ \d]*\| (`_.*?) \|", page, re.MULTILINE))
    package = {path.name for path in CHECKOUT.glob("pytest_unbenchmaxxed/_[a-z]*") if any(code_in(path))}
    assert set(re.findall(r"`([\w.]+)/?`", places)) == package


def code_in(path):
    return path.rglob("*.py") if path.is_dir() else [path]


def test_every_module_that_contributors_are_sent_to_exists():
    page = (CHECKOUT / "CONTRIBUTING.md").read_text(encoding="utf-8")
    named = set(re.findall(r"`([\w/]+\.py)`", page)) - {"python/tolls.py"}  # The reader writes that one.
    modules = [*CHECKOUT.glob("pytest_unbenchmaxxed/**/*.py"), *CHECKOUT.glob("tests/support/*.py")]
    assert named and not {name for name in named if not any(path.match(name) for path in modules)}
