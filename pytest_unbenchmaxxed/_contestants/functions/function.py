"""The contestant: what a call means, what it cost, and whether a saved answer is this code's."""

import hashlib
import math
import os
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from pytest_unbenchmaxxed._categories.protocol import Category
from pytest_unbenchmaxxed._config import spelling
from pytest_unbenchmaxxed._config.settings import BY_NAME
from pytest_unbenchmaxxed._contestants.contestant import Contestant, Log, Question, log_place
from pytest_unbenchmaxxed._contestants.entries import Entry
from pytest_unbenchmaxxed._contestants.functions.process import Call, run_function
from pytest_unbenchmaxxed._errors import Fault, Halt, UsageError
from pytest_unbenchmaxxed._means import Means
from pytest_unbenchmaxxed._records import FUNCTION, Answer, Identity, Submission, Usage
from pytest_unbenchmaxxed._seeds import derive
from pytest_unbenchmaxxed._wording import some

VERSION = "1"
HOPELESS_CALLS = 3
"""A function that returns no text this often before it returns any is not paid to go on."""
NAMED_AGAIN = "a function may have changed, so only `--ubx-suite ID` without --ubx-models reuses its answers"
UNREAD = (
    "some returned fields are unread: only text and numbers in input_tokens, output_tokens and cost_usd count"
)
_USAGE = ("input_tokens", "output_tokens", "cost_usd")


class OwnFunction(Contestant):
    def __init__(self, entry: Entry, categories: Sequence[Category], means: Means) -> None:
        for category in categories:
            if category.needs != "text" or type(category).pose is not Category.pose:
                raise UsageError(
                    f"{entry.label} is a function, which gets one prompt and returns text, so it cannot take "
                    f"the {category.name} category: name the others with --ubx-category"
                )
        self.target = entry.target
        self.max_cost = entry.max_cost
        self.identity = Identity(
            id=derive(FUNCTION, entry.target, VERSION)[:16],
            label=entry.label,
            model=entry.target,
            harness=FUNCTION,
            harness_version=VERSION,
            tool_access="its own",
        )
        self._entry = entry
        self._means = means
        self._folder = means.settings.toml.path.parent
        self._timeout = entry.tuning.timeout or means.settings.timeout
        self._digest_now = cache(lambda path: _digest(self._folder / path))
        self._code: dict[str, str] = {}
        self._has_answered = False
        self._shapeless: list[Fault] = []

    @property
    def is_paid(self) -> bool:
        return True

    def check(self) -> None:
        file, label = self._means.settings.toml, self.identity.label
        keys = ("contestants", self._entry.tables[0], "function")
        if self._means.settings.budget is not None and self.max_cost is None:
            raise UsageError(
                f"--ubx-budget cannot cap {label}, a function that makes its own calls: "
                "add max_cost = USD, the most that one answer can cost, "
                f"to [contestants.{self._entry.tables[-1]}], or set no budget"
            )
        if os.name != "posix":
            raise UsageError(f"{label} is a function, which needs Linux or macOS: on Windows, use WSL")
        call = self._run(None)
        if unfit := call.said.get("unfit"):
            raise file.error(keys, f"cannot be called: {unfit}")
        if "loaded" not in call.said:
            where = self._keep(self._means.store.add_to_log, call)
            raise file.error(keys, f"{_failure(call)}; {where}")
        self._code = call.said["code"]

    def lapse(self, saved: Submission) -> str | None:
        if changed := [path for path, digest in saved.code.items() if self._digest_now(path) != digest]:
            return f"its code has changed ({some([Path(path).name for path in changed], 3)})"
        return NAMED_AGAIN if saved.sitting != self._means.settings.sitting else None

    def answer(self, question: Question) -> Submission:
        means, label = self._means, self.identity.label
        with question.journal.holding_place():
            if len(self._shapeless) >= HOPELESS_CALLS and not self._has_answered:
                raise Fault(str(self._shapeless[0]))
            means.client.raise_if_halted()
            with means.budget.reserve(self.max_cost, means.client.raise_if_halted, model=label) as reserved:
                call = self._run(question.task.prompt)
                returned = call.said.get("returned", {})
                late = call.timed_out and "loaded" in call.said
                usage = _usage(returned, call.seconds)
                reserved.settle(usage.cost_usd, answered=bool(returned or late))
        where = self._keep(question.log, call) if call.printed or not (returned or late) else ""
        if not (returned or late):
            fault = Fault(f"{self.target} {_failure(call)}; {where}")
            self._shapeless += [fault] * ("shapeless" in call.said)
            raise fault
        self._has_answered = True
        # Each call imports anew, so an edit would put two versions under one score.
        for path, digest in call.said["code"].items():
            if self._code.setdefault(path, digest) != digest:
                raise Halt(f"{Path(path).name} was edited while {label} was answering")
        return Submission(
            answer=Answer(text=returned.get("text", "")),
            cut="late" if late else None,
            usage=usage,
            # A process that was killed could not say what else it had loaded.
            code=self._code.copy() if late else call.said["code"],
            sitting=means.settings.sitting,
        )

    def _run(self, prompt: str | None) -> Call:
        # It may need the keys in `.env`. The seed would give it the hidden tests.
        environment = {
            name: text
            for name, text in {**self._means.settings.variables, **os.environ}.items()
            if name != "PYTEST_ADDOPTS" and spelling.spelt(name) is not BY_NAME["seed"]
        }
        return run_function(
            self.target, prompt, self._folder, environment, self._timeout, self._means.cancelled
        )

    def _keep(self, log: Log, call: Call) -> str:
        ending = "killed at its time limit" if call.timed_out else f"exit status {call.status}"
        text = f"{ending}\n{call.printed.decode(errors='backslashreplace')}\n"
        return log_place(log, f"{FUNCTION}-{self.identity.label}", text)


def _failure(call: Call) -> str:
    said = call.said
    if "shapeless" in said:
        return f'returned a {said["shapeless"]}, and must return a str, or a dict with a str under "text"'
    if "unfit" in said:
        return f"cannot be called: {said['unfit']}"
    how = f"ended its process with exit status {call.status}"
    if "raised" in said or call.timed_out:
        how = f"raised {said['raised']}" if "raised" in said else f"took over {call.seconds:.0f} s"
    return how if "loaded" in said else f"{how} while it was imported"


def _usage(returned: Mapping[str, Any], seconds: float) -> Usage:
    """An answer was paid for, so a bad figure beside it is only unknown."""
    figures: dict[str, Any] = {
        name: value
        for name in _USAGE
        if type(value := returned.get(name, "")) in (int, float)
        and 0 <= value < math.inf
        and (name == "cost_usd" or value == int(value))
    }
    return Usage(**figures, seconds=seconds, notes=(UNREAD,) if returned.keys() - {"text", *figures} else ())


def _digest(path: Path) -> str | None:
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError:
        return None
