"""Times `--ubx-view`, and opening its page, on 1,000 tasks and five contestants.

    python -m benchmarks.viewer_speed [TASKS]

It needs Chromium and playwright. Thirty built-in tasks and the controls' answers are repeated to that size.
"""

import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from pytest_unbenchmaxxed._run.answers import answer_key
from pytest_unbenchmaxxed._store import Store, Suite

DRAWN = 30
# Two answers in five miss.
CAST = {"old": "reference", "new": "mutant", "cheap": "examples", "large": "reference", "small": "reference"}


def pytest(folder: Path, *arguments: str) -> str:
    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    began, used = time.monotonic(), cpu()
    subprocess.run([sys.executable, "-m", "pytest", *arguments], cwd=folder, check=True, capture_output=True)
    return f"{time.monotonic() - began:.1f} s, {cpu() - used:.1f} s of CPU"


def repeat(small: Suite, large: Suite, tasks: int) -> None:
    manifest = small.manifest()
    origins = {number: manifest.slots[number % DRAWN] for number in range(1, tasks + 1)}
    slots = tuple(slot.model_copy(update={"number": number}) for number, slot in origins.items())
    large.save_manifest(manifest.model_copy(update={"slots": slots}))
    large.save_command({"baseline": "old"})
    stored = {slot.number: small.task(slot.number) for slot in manifest.slots}
    for number, slot in origins.items():
        large.save_task(number, stored[slot.number])
    results = {result.contestant.label: result for result in small.results()}
    for label, control in CAST.items():
        result = results[f"control:{control}"]
        graded = {each.slot: each for each in result.answers}
        for number, slot in origins.items():
            task = stored[slot.number].task
            saved = small.answer(answer_key(result.contestant.id, slot.number, task, 1))
            large.save_answer(answer_key(label, number, task, 1), saved)
        answers = tuple(graded[slot.number].model_copy(update={"slot": n}) for n, slot in origins.items())
        who = result.contestant.model_copy(update={"id": label, "label": label})
        large.save_result(result.model_copy(update={"contestant": who, "answers": answers}))


def open_page(index: Path) -> None:
    opening, working, turning = [], [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(5):
            page = browser.new_page()
            (tools := page.context.new_cdp_session(page)).send("Performance.enable")
            began = time.monotonic()
            page.goto(index.as_uri())
            page.wait_for_selector("dd.got")
            opening.append(time.monotonic() - began)
            metrics = tools.send("Performance.getMetrics")["metrics"]
            working += [each["value"] for each in metrics if each["name"] == "ProcessTime"]
            listed, began = page.locator("#list a").count(), time.monotonic()
            page.keyboard.press("j")
            page.wait_for_selector(f"text=2 of {listed}")
            page.wait_for_selector("dd.got")
            turning.append(time.monotonic() - began)
            page.close()
    median, most = statistics.median(opening), max(opening)
    print(
        f"opening, up to the first failing input of {listed:,} lost tasks: {median:.2f} s, at most {most:.2f}"
    )
    print(f"CPU time of the page's process until then: {statistics.median(working):.2f} s")
    print(f"moving to the next task: {statistics.median(turning):.2f} s")


def main() -> None:
    tasks = int(sys.argv[1]) if sys.argv[1:] else 1000
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        controls = ",".join(f"control:{control}" for control in sorted({*CAST.values()}))
        pytest(folder, f"--ubx-models={controls}", f"--ubx-n={DRAWN}", "--ubx-seed=viewer")
        store = Store(folder / ".private")
        small, large = store.find("latest"), store.suite("large")
        repeat(small, large, tasks)
        print(f"{tasks:,} tasks, {len(CAST)} contestants, load {os.getloadavg()[0]:.1f}")
        for when in ("the first time", "again"):
            print(f"writing the pages {when}: {pytest(folder, '--ubx-suite=large', '--ubx-view')}")
        sizes = {path.name: path.stat().st_size / 1e6 for path in large.pages.iterdir()}
        print(f"size: {sum(sizes.values()):.0f} MB, of which the list is {sizes['index.html']:.2f}")
        open_page(large.pages / "index.html")


if __name__ == "__main__":
    main()
