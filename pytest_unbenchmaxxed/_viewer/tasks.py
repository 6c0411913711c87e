"""One task's line in the list, and its page of data: the prompt, the answers and how they fail."""

import difflib
import json
import re
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from statistics import fmean
from typing import Any

from pytest_unbenchmaxxed import _replies, _wording
from pytest_unbenchmaxxed._categories import registry
from pytest_unbenchmaxxed._categories.protocol import Category, Change
from pytest_unbenchmaxxed._errors import Fault, UsageError, describe_bug
from pytest_unbenchmaxxed._means import Means
from pytest_unbenchmaxxed._records import Graded, Message, Slot, Submission, Task
from pytest_unbenchmaxxed._run.answers import answer_key
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._seeds import derive
from pytest_unbenchmaxxed._store import StoredTask, Suite
from pytest_unbenchmaxxed._viewer.contest import Contest

VERSION = 2
"""Raise it when a page would come out differently, so that saved ones are made again."""
MAX_CHARACTERS = 200_000
"""Of one text."""
MAX_COMPARED_LINES = 5000
"""difflib can take quadratic time."""
_TITLE = 140

Json = dict[str, Any]


class TaskPages:
    """Safe to share between threads."""

    def __init__(self, suite: Suite, contest: Contest, means: Means) -> None:
        self.troubles: set[str] = set()
        """Why some answers could not be run again; safe to publish."""
        self._suite = suite
        self._contest = contest
        self._means = means
        self._saved = suite.page_names()
        self._opening = threading.Lock()
        self._refusals: dict[str, str] = {}
        self._graded: dict[tuple[str, int], list[Graded]] = defaultdict(list)
        for result in contest.results:
            for graded in result.answers:
                if any(graded.verdicts):
                    self._graded[result.contestant.id, graded.slot].append(graded)

    def write(self, slot: Slot) -> Json:
        """Gives the task's line in the list."""
        stored = self._suite.task(slot.number)
        task = stored.task
        ids = [result.contestant.id for result in self._contest.results]
        graded = {who: self._graded.get((who, slot.number), []) for who in ids}
        answers = {
            who: [
                (each, self._suite.answer(answer_key(who, slot.number, task, each.trial))) for each in trials
            ]
            for who, trials in graded.items()
        }
        inputs = [
            (who, each.model_dump(), saved and saved.model_dump())
            for who in ids
            for each, saved in answers[who]
        ]
        name = _wording.task(slot.number)
        page = f"{name}-{derive(VERSION, _replies.VERSION, task.model_dump(), inputs)[:16]}.js"
        if page not in self._saved:
            shown = {who: [self._answer(slot, stored, *pair) for pair in answers[who]] for who in ids}
            if any("trouble" in answer for trials in shown.values() for answer in trials):
                page = f"{name}-unfinished.js"  # Under this name it is never taken for done.
            data = {"number": slot.number, "prompt": _cut(task.prompt), "answers": shown}
            self._suite.save_page(page, f"// PRIVATE: never publish this.\nreceive({json.dumps(data)});\n")
        return {
            "number": slot.number,
            "id": name,
            "name": slot.name or (f"twin of {_wording.task(slot.twin_of)}" if slot.twin_of else ""),
            "title": _title(task),
            "category": slot.category,
            "family": task.features.get("family", ""),
            "difficulty": slot.difficulty,
            "page": page,
            "scores": [self._score(graded[who]) for who in ids],
            "verdicts": [sorted({v for each in graded[who] for v in each.verdicts if v}) for who in ids],
        }

    def _score(self, trials: Sequence[Graded]) -> float | None:
        if not trials or any("fault" in each.verdicts for each in trials):
            return None
        shares = [each.verdicts.count("pass") / sum(map(bool, each.verdicts)) for each in trials]
        return round(fmean([share == 1 for share in shares] if self._contest.all_or_nothing else shares), 9)

    def _answer(self, slot: Slot, stored: StoredTask, graded: Graded, saved: Submission | None) -> Json:
        shown: Json = {"trial": graded.trial, "verdicts": graded.verdicts, "fault": graded.fault}
        if saved is None:
            return shown
        answer = saved.answer
        shown |= {
            "reply": _cut(answer.text),
            "cut": saved.cut,
            "facts": list(_facts(saved)),
            "steps": [_step(message) for message in saved.steps or answer.transcript],
        }
        if saved.cut:
            return shown
        missed = {test: v for test, v in enumerate(graded.verdicts, 1) if v and v not in ("pass", "fault")}
        with self._noting_trouble(shown):
            category, task = registry.category(slot.category), stored.task
            if stored.version > category.version:
                raise UsageError(f"the suite needs a newer {category.name} category: upgrade it")
            if read := category.graded_text(task, answer):
                shown |= {"read": _cut(read[0]), "language": read[1]}
            if answer.files:
                changes = category.changed_files(task, answer, self._sandbox(category))
                shown["changes"] = [_diff(path, change) for path, change in changes.items()]
            if missed:
                misses = category.failing_tests(task, answer, missed, self._sandbox(category))
                shown["misses"] = [asdict(miss) for miss in misses]
        return shown

    def _sandbox(self, category: Category) -> Sandbox:
        with self._opening:
            if category.name not in self._refusals:
                self._refusals[category.name] = ""
                try:
                    self._means.sandbox.check()
                    category.check(self._means.sandbox)
                except (Fault, UsageError) as error:
                    self._refusals[category.name] = str(error)
        if refusal := self._refusals[category.name]:
            raise Fault(refusal)
        return self._means.sandbox

    @contextmanager
    def _noting_trouble(self, shown: Json) -> Iterator[None]:
        """A machine without the sandbox, Node or a category can still show all that is saved."""
        try:
            yield
        except Exception as error:
            shown["trouble"] = str(error) if isinstance(error, Fault | UsageError) else describe_bug(error)
            self.troubles.add(shown["trouble"])


def _cut(text: str) -> str:
    half, extra = MAX_CHARACTERS // 2, len(text) - MAX_CHARACTERS
    return text if extra <= 0 else f"{text[:half]}\n[{extra:,} characters are left out]\n{text[-half:]}"


def _title(task: Task) -> str:
    # A spec of one word is a digest, which only serves to find repeats.
    text = task.spec if " " in task.spec else task.prompt
    # HumanEval's prompts all begin alike, and end with the function that they ask for.
    if "```" in text[:_TITLE] and (signatures := re.findall(r"(?m)^def (.*)", text)):
        text = signatures[-1]
    return " ".join(text[: 4 * _TITLE].split())[:_TITLE]


def _facts(saved: Submission) -> Iterator[str]:
    usage = saved.usage
    if usage.seconds:
        yield f"{usage.seconds:.1f} s"
    if usage.output_tokens:
        yield f"{_wording.count(usage.output_tokens, 'token')} out"
    if usage.cost_usd:
        yield _wording.money(usage.cost_usd)
    yield from usage.notes


def _step(message: Message) -> Json:
    calls = [call["function"] for call in message.get("tool_calls") or ()]
    return {
        "role": message["role"],
        "text": _cut(str(message.get("content") or "")),
        "calls": [{"name": call["name"], "arguments": _cut(call["arguments"])} for call in calls],
    }


def _diff(path: str, change: Change) -> Json:
    before, after = (re.findall(r".*\n|.+", text or "") for text in change)
    if min(len(before), len(after)) > MAX_COMPARED_LINES:
        lines = [f"@@ too long to compare: {len(before):,} lines became {len(after):,} @@"]
    else:
        lines = [line.removesuffix("\n") for line in difflib.unified_diff(before, after)][2:]
    kind = "added" if change[0] is None else "deleted" if change[1] is None else "changed"
    return {"path": path, "kind": kind, "diff": _cut("\n".join(lines))}
