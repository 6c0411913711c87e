"""The answers to `--ubx-list` and `--ubx-show`."""

import re
from collections.abc import Iterator

from pytest_unbenchmaxxed._categories import registry
from pytest_unbenchmaxxed._config.settings import Settings
from pytest_unbenchmaxxed._contestants.agents import load_harnesses
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._means import Means
from pytest_unbenchmaxxed._records import Answer, Result
from pytest_unbenchmaxxed._run.answers import answer_key
from pytest_unbenchmaxxed._store import Suite
from pytest_unbenchmaxxed._wording import MISSES, count

PRIVATE = (
    "PRIVATE: this is task content. Keep it out of logs, issues and chats, or the suite is no longer fresh."
)


def listing(means: Means) -> Iterator[str]:
    settings = means.settings
    if settings.list == "categories":
        for name in registry.names():
            category = registry.category(name)
            yield f"{name:<12}{category.group:<11}{category.description}"
    elif settings.list == "harnesses":
        yield f"{'api':<13}one request to the model's API, with no tools; the default, with no prefix"
        yield f"{'shell-loop':<13}one shell tool; the default on workspace tasks, with no prefix"
        for name, profile in load_harnesses(settings.harnesses).items():
            yield f"{name:<13}{profile.description}{'' if profile.verified else ' (unverified)'}"
    else:
        suites = means.store.suites()
        yield from (f"{name}  {facts}" for facts, name in sorted((_describe(s), s.id) for s in suites))
        if not suites:
            yield f"No suite is saved in {settings.private_dir}. `pytest --ubx-generate` makes one."


def _describe(suite: Suite) -> str:
    try:
        manifest, results = suite.manifest(), suite.results()
    except UsageError as error:
        return str(error)
    written = sum(suite.has_task(slot.number) for slot in manifest.slots)
    tasks = count(len(manifest.slots), "task")
    parts = [
        f"{manifest.made:%Y-%m-%d %H:%M:%S} UTC",
        tasks if written == len(manifest.slots) else f"{written} of {tasks}",
        *([f"from {manifest.subset.suite}"] if manifest.subset else []),
        "by " + ", ".join(dict.fromkeys(slot.teacher for slot in manifest.slots)),
        "graded: " + (", ".join(dict.fromkeys(result.contestant.label for result in results)) or "nobody"),
    ]
    return "  ".join(parts)


def show(means: Means) -> Iterator[str]:
    """The one way that task content reaches a terminal."""
    settings = means.settings
    suite = means.store.find(settings.suite or "")
    slots = {slot.number: slot for slot in suite.manifest().slots}
    match = re.fullmatch(r"[tT]?(\d{1,6})", settings.show or "")
    if not match or int(match[1]) not in slots:
        raise UsageError(f"--ubx-show takes a task of this suite, from t{min(slots):02} to t{max(slots):02}")
    slot = slots[int(match[1])]
    if not suite.has_task(slot.number):
        raise UsageError(f"t{slot.number:02} is not written yet: `{suite.resume_command}` resumes the suite")
    results = chosen_results(suite.results(), settings)
    category, task = registry.category(slot.category), suite.task(slot.number).task
    yield PRIVATE
    yield f"\n=== t{slot.number:02}: {slot.category}, {slot.difficulty}, by {slot.teacher} ===\n"
    yield task.prompt
    for result in results:
        for trial in range(1, result.trials + 1):
            yield f"\n=== {result.contestant.label}, trial {trial} ===\n"
            submission = suite.answer(answer_key(result.contestant.id, slot.number, task, trial))
            if submission is None:
                yield "No answer is saved."
                continue
            yield from _answer_lines(submission.answer)
            yield "\n--- result ---"
            if submission.cut:
                yield f"No test ran: {MISSES[submission.cut]}."
            else:
                yield category.explain(task, submission.answer, means.sandbox)


def chosen_results(results: list[Result], settings: Settings) -> list[Result]:
    """Those that a typed --ubx-models names."""
    if "models" not in settings.typed:
        return results
    labels = {result.contestant.label.lower() for result in results}
    for text in settings.models:
        if text.lower() not in labels:
            graded = ", ".join(sorted(labels)) or "nobody"
            raise UsageError(f"{text!r} has not been graded on this suite; name one of: {graded}")
    return [
        result for result in results if result.contestant.label.lower() in map(str.lower, settings.models)
    ]


def _answer_lines(answer: Answer) -> Iterator[str]:
    for message in answer.transcript:
        calls = [call["function"] for call in message.get("tool_calls") or ()]
        said = [message.get("content") or "", *(f"{call['name']}({call['arguments']})" for call in calls)]
        yield f"[{message['role']}] {' '.join(said).strip()}"
    yield answer.text
    for path, content in answer.files.items():
        yield f"--- {path} ---\n{content}"
