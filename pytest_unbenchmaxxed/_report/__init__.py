"""Scorecard -> terminal, Markdown, JSON, HTML, CSV and JUnit. `content` says what, and each format how.

It may import only plain data and `_wording`, never the store. So a report cannot leak a task.
"""

import os
from pathlib import Path

from pytest_unbenchmaxxed._report import markdown, page, spreadsheet
from pytest_unbenchmaxxed._scorecard import Scorecard

LATEST = "latest"
_GATE = "gate.xml"
_LATEST_FILES = ("report.md", "report.json", "report.html", "report.csv", _GATE)


def write_reports(
    scorecard: Scorecard, folder: Path, answers: spreadsheet.Answers | None = None
) -> list[Path]:
    """Write SUITE.md, .json, .html and, given the answers, .csv, with copies in `latest/`.

    Gives the paths of the former. A failed write leaves the older file whole.
    """
    texts = {
        "md": markdown.render(scorecard),
        "json": scorecard.model_dump_json(indent=2) + "\n",
        "html": page.render(scorecard),
    }
    if answers:
        texts["csv"] = spreadsheet.render(scorecard, answers)
    paths = [replace_file(folder / f"{scorecard.suite}.{suffix}", text) for suffix, text in texts.items()]
    for suffix, text in texts.items():
        replace_file(folder / LATEST / f"report.{suffix}", text)
    return paths


def write_gate(xml: str, folder: Path) -> None:
    replace_file(folder / LATEST / _GATE, xml)


def empty_latest(folder: Path) -> None:
    """Only of our own files, since the report folder may be one that has other uses."""
    for name in _LATEST_FILES:
        if os.path.lexists(path := folder / LATEST / name):
            path.unlink(missing_ok=True)


def append_summary(scorecard: Scorecard, step_summary: Path) -> None:
    """Add the Markdown report to what a CI step has already written."""
    with step_summary.open("a", encoding="utf-8") as file:
        file.write(f"\n{markdown.render(scorecard)}")


def replace_file(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Not mkstemp: its files are for the owner alone, and reports are for publishing.
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return path
