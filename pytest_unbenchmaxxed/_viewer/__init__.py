"""The private pages of `--ubx-view`: one HTML file that lists the tasks, and a script of data for each.

A browser lets a local page load scripts but not JSON. What people and models wrote travels only as JSON
strings, which the page puts in text nodes. This reads the store and runs answers again; it calls no model.
"""

import base64
import hashlib
import json
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from pytest_unbenchmaxxed._means import Means
from pytest_unbenchmaxxed._sandbox.pool import cores
from pytest_unbenchmaxxed._store import Suite
from pytest_unbenchmaxxed._viewer.contest import Contest
from pytest_unbenchmaxxed._viewer.tasks import TaskPages
from pytest_unbenchmaxxed._wording import MISSES, count

INDEX = "index.html"
PROGRESS_SECONDS = 5.0


def write_viewer(suite: Suite, means: Means, say: Callable[[str], None]) -> list[str]:
    """Gives the lines that say what to open. A task that has not changed is not looked at again."""
    with suite.locked("viewing", lambda: say("waiting for another --ubx-view of this suite")):
        slots = [slot for slot in suite.manifest().slots if suite.has_task(slot.number)]
        contest = Contest.of(suite, means.settings)
        pages = TaskPages(suite, contest, means)
        entries, last_word = [], time.monotonic()
        pool = ThreadPoolExecutor(cores())
        try:
            for entry in pool.map(pages.write, slots):
                entries.append(entry)
                if time.monotonic() - last_word > PROGRESS_SECONDS:
                    last_word = time.monotonic()
                    say(f"finding the failing inputs: {len(entries):,} of {count(len(slots), 'task')}")
        finally:
            pool.shutdown(cancel_futures=True)
        overview = {"suite": suite.id, **contest.overview(), "tasks": entries, "meanings": MISSES}
        suite.save_page(INDEX, _page(overview))
        for outdated in suite.page_names() - {INDEX, *(entry["page"] for entry in entries)}:
            suite.drop_page(outdated)
    for trouble in sorted(pages.troubles):
        say(f"warning: some answers are shown without their failing input: {trouble}")
    index = suite.pages.absolute() / INDEX
    shown = index.relative_to(Path.cwd()) if index.is_relative_to(Path.cwd()) else index
    return [f"wrote the private viewer: {shown}", f"open it in a browser: {index.as_uri()}"]


def _page(overview: dict[str, Any]) -> str:
    def source(name: str) -> str:
        return (files(__name__) / name).read_text(encoding="ascii")

    script = "".join(map(source, ("text.js", "compare.js", "task.js", "list.js")))
    return Template(source("page.html")).substitute(
        style=source("page.css"),
        script=script,
        digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        overview=json.dumps(overview, separators=(",", ":")).replace("<", r"\u003c"),
    )
