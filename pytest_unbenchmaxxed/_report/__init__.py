"""Scorecard -> terminal, Markdown, JSON and HTML. `content` says what, and a module for each format how.

It may import only plain data and `_wording`, never the store. So a report cannot leak a task.
"""

import os
from pathlib import Path

from pytest_unbenchmaxxed._report import markdown, page
from pytest_unbenchmaxxed._scorecard import Scorecard


def write_reports(scorecard: Scorecard, folder: Path) -> list[Path]:
    """Write SUITE.md, .json and .html, and give their paths. A failed write leaves the older file whole."""
    texts = {
        "md": markdown.render(scorecard),
        "json": scorecard.model_dump_json(indent=2) + "\n",
        "html": page.render(scorecard),
    }
    folder.mkdir(parents=True, exist_ok=True)
    return [_replace(folder / f"{scorecard.suite}.{suffix}", text) for suffix, text in texts.items()]


def append_summary(scorecard: Scorecard, step_summary: Path) -> None:
    """Add the Markdown report to what a CI step has already written."""
    with step_summary.open("a", encoding="utf-8") as file:
        file.write(f"\n{markdown.render(scorecard)}")


def _replace(path: Path, text: str) -> Path:
    # Not mkstemp: its files are for the owner alone, and reports are for publishing.
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return path
