"""What every trial in a workspace has, whoever works in it: a set-up, a clock, and calls through the journal.

A trial that is resumed starts in a new workspace, which the saved replies' commands rebuild. Its requests
then differ from the first time in details, such as dates and ids. A saved reply is given only to a request
that differs in nothing else, and in no detail that the task holds or the model has used.
"""

import json
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import groupby, takewhile
from pathlib import Path
from typing import Any, NamedTuple

from pytest_unbenchmaxxed._calls import Journal
from pytest_unbenchmaxxed._categories.protocol import Workspace
from pytest_unbenchmaxxed._contestants.contestant import Log, log_place
from pytest_unbenchmaxxed._errors import Fault, Halt
from pytest_unbenchmaxxed._llm import HINTS, Model, without
from pytest_unbenchmaxxed._records import Answer, Message, Reply, Submission
from pytest_unbenchmaxxed._sandbox.workspace import Finished, Space
from pytest_unbenchmaxxed._seeds import derive
from pytest_unbenchmaxxed._store import PaidCall

_WEEKDAY = r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6},? )?"
_MONTHS = "January February March April May June July August September October November December"
_MONTH = f"(?:{'|'.join(f'{name}|{name[:3]}' for name in _MONTHS.split())})"
_TIME = r"\d\d?:\d\d(?::\d\d(?:[.,]\d{1,9})?)?(?: [AP]M)?"
# The detail is a pattern's group if it has one. Bare numbers and hashes are left out: they may be results.
_DETAILS = (
    # As `date` and git print it.
    rf"{_WEEKDAY}{_MONTH}  ?\d\d? {_TIME}(?: [A-Z]{{3,4}}| [+-]\d\d)? 2\d{{3}}\b(?: [+-]\d{{4}})?",
    rf"\d{{4}}-\d\d-\d\d(?:[T ]{_TIME})?",
    rf"{_WEEKDAY}(?:{_MONTH}  ?\d\d?\b(?:,? \d{{4}})?|\d\d? {_MONTH} \d{{4}})(?:,? {_TIME})?",
    rf"{_MONTH} \d{{4}}",
    r"\d\d?/\d\d?/\d{4}",
    r"\d\d?:\d\d:\d\d(?:[.,]\d{1,9})?(?: [AP]M)?",
    r"(?:\d{1,4}m ?)?\d{1,9}(?:\.\d{1,20})? ?(?:[mµn]?s|secs?|seconds?)\b",
    r"""duration(?:_ms|_seconds)?"?:? ?\d[\d.]{0,30}""",
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    r"""(?:with ID|(?i:(?:session|request|trace|chunk|agent)[ _-]?id))["':= ]{1,4}([\w-]{4,64})""",
    r"at (0x[0-9a-f]{8,16})",
    r"(?:127\.0\.0\.1|localhost):(\d{4,5})",
    r"tmp/([\w-][\w.-]{4,80}\w)",
    # Git's names for commits, which depend on the time.
    r"(?:commit |commits:\n|\(root-commit\) |\[master |\[main )([0-9a-f]{7,40})\b",
    r"(?m:^)(?=\d{0,6}[a-f])[0-9a-f]{7}(?= \S)",
    # Names of our own, and what the shipped CLIs add to a command's output.
    r"call_ubx\d{6}|ubx-\w{8}\b",
    r"tool-(?:results|outputs?)/([\w./-]{6,200})",
    r"ses_\w{20,40}",
    r"(?:PGID|Original token count): \d{1,9}",
)
_DETAIL = re.compile(rf"(?<!\w)(?:{'|'.join(_DETAILS)})")
# A CLI's own instructions hold no results, so there any long number is an id or a time.
_DETAIL_OF_INSTRUCTIONS = re.compile(rf"{_DETAIL.pattern}|\b(?=[a-f]{{0,32}}\d)[0-9a-f]{{7,64}}(?:\.\d+)?\b")
_LINE = re.compile(r".+")
_WORD = re.compile(r"\w+")
_MISTAKE = re.compile(r"\ANothing was run: [^.]+\. ")
_HASH = re.compile(r"[0-9a-f-]{8,}")
_SHORT_HASH = 7

SETUP_SECONDS = 300
LOGGED_CHARACTERS = 100_000
STEP_CHARACTERS = 20_000
_SAID = ("role", "content", "tool_calls")


class Clock:
    """An agent's time. It stands still during calls, and then gains the time that the model took to write.

    So queues, retries and waits for the budget are left out, and calls that were made together overlap.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self.start()
        self._calls = 0

    def start(self) -> None:
        self._counted = 0.0
        self._since = time.monotonic()

    @property
    def seconds(self) -> float:
        with self._lock:
            return self._counted + (0 if self._calls else time.monotonic() - self._since)

    @contextmanager
    def stopped(self) -> Iterator[float]:
        """Gives the time at which it stopped."""
        with self._lock:
            stopped_at = self._counted = self.seconds
            self._calls += 1
        try:
            yield stopped_at
        finally:
            with self._lock:
                self._calls -= 1
                self._since = time.monotonic()

    def advance(self, seconds: float, since: float | None = None) -> float:
        """To `seconds` after `since`, or after now, but never back. Gives the time gained."""
        with self._lock:
            gained = seconds if since is None else max(0.0, since + seconds - self._counted)
            self._counted += gained
            return gained


class _Outline(NamedTuple):
    """A text or a request without its details, as a digest, and those details."""

    digest: str
    details: list[str]


class Replayer:
    """Answers from the journal where it may, and pays otherwise. Safe to share between threads."""

    def __init__(self, journal: Journal, model: Model, task_texts: Iterable[str]) -> None:
        self.clock = Clock()
        self.steps: list[Message] = []
        """The conversation so far, without a CLI's instructions and with long texts cut."""
        self._journal = journal
        self._model = model
        self._lock = threading.Lock()
        self._unused = list(journal.saved)
        self._answered = 0
        self._asked_model = False
        # Every request repeats the one before it.
        self._outline_of = cache(_outline_of_text)
        self._meaningful = {detail for text in task_texts for detail in _outline_of_text(text).details}

    @property
    def repeated_last_run(self) -> bool:
        """It got as far as the last saved reply, and no further."""
        saved = self._journal.saved
        return bool(saved) and not self._asked_model and not any(call is saved[-1] for call in self._unused)

    def ask(self, messages: Sequence[Message], tools: Sequence[dict[str, Any]]) -> Reply:
        with self.clock.stopped() as asked_at:
            request = self._outline([without(message, HINTS) for message in messages], tools)
            with self._lock:
                meaningful = self._meaningful.intersection(request.details)
                call = self._find(request, meaningful) or self._find_exact(messages, tools)
                self._unused = [other for other in self._unused if other is not call]
                self._asked_model |= call is None

            def entry(reply: Reply) -> PaidCall:
                seconds = self.clock.advance(_writing_seconds(reply), since=asked_at)
                details = _binding_details(request, meaningful, reply)
                return PaidCall(request=request.digest, reply=reply, details=details, seconds=seconds)

            if call:
                self.clock.advance(call.seconds if call.details else _writing_seconds(call.reply))
            reply = (call or self._journal.buy(self._model, messages, tools, entry)).reply
            with self._lock:
                self._answered += 1
                self.steps += _new_steps(messages, reply)
                self._meaningful.update(_outline_of_text(_said(reply)).details)
        return reply

    def _find(self, request: _Outline, meaningful: set[str]) -> PaidCall | None:
        alike = (call for call in self._unused if call.request == request.digest)
        return next((c for c in alike if c.details == _binding_details(request, meaningful, c.reply)), None)

    def _find_exact(self, messages: Sequence[Message], tools: Sequence[dict[str, Any]]) -> PaidCall | None:
        """Version 0.1.0 saved the shell loop's replies as those of any other conversation."""
        if not (older := [call for call in self._unused if not call.details]):
            return None
        # It did not say what was wrong with a malformed call.
        then = [
            message | {"content": _MISTAKE.sub("", message["content"])}
            if message["role"] == "tool"
            else message
            for message in messages
        ]
        requests = {derive(self._answered, self._model.label, form, tools) for form in (messages, then)}
        return next((call for call in older if call.request in requests), None)

    def _outline(self, messages: Sequence[Message], tools: Sequence[dict[str, Any]]) -> _Outline:
        parts = sorted(self._outline_of(json.dumps(tool), _WORD) for tool in tools)
        for role, run in groupby(messages, key=lambda message: message["role"]):
            # The results of commands that ran together come in the order in which they ended.
            for message in sorted(run, key=lambda message: message.get("tool_call_id", "")):
                if role == "assistant":
                    parts.append(_Outline(derive(message), []))
                    continue
                digest, details = self._outline_of(message["content"], _LINE if role == "system" else None)
                parts.append(_Outline(derive(message | {"content": digest}), details))
        return _Outline(derive([part.digest for part in parts]), [d for part in parts for d in part.details])


def _new_steps(messages: Sequence[Message], reply: Reply) -> list[Message]:
    """A request repeats the conversation up to the model's last turn, so only what follows that is new."""
    news = takewhile(lambda message: message["role"] in ("user", "tool"), reversed(messages))
    steps = [
        {"role": message["role"], "content": _shortened(message["content"], STEP_CHARACTERS)}
        for message in reversed(list(news))
    ]
    return [*steps, {key: reply.message[key] for key in _SAID if key in reply.message}]


def _outline_of_text(text: str, unordered: re.Pattern[str] | None = None) -> _Outline:
    """A CLI's instructions have `unordered` parts, since it lists its skills in the order of loading."""
    rest, details, position = [], [], 0
    for match in (_DETAIL_OF_INSTRUCTIONS if unordered else _DETAIL).finditer(text):
        start, end = match.span(match.lastindex or 0)
        rest.append(text[position:start])
        details.append(text[start:end])
        position = end
    rest.append(text[position:])
    return _Outline(derive(sorted(unordered.findall("".join(rest))) if unordered else rest), details)


def _binding_details(request: _Outline, meaningful: set[str], reply: Reply) -> str:
    """A digest of the details that are known to mean something, or that the reply uses."""
    said = _said(reply)
    binding = meaningful | {detail for detail in set(request.details) if _mentions(said, detail)}
    return derive([(place, detail) for place, detail in enumerate(request.details) if detail in binding])


def _mentions(text: str, detail: str) -> bool:
    if _HASH.fullmatch(detail):
        return detail[:_SHORT_HASH] in text
    return detail in text and re.search(rf"(?<!\w){re.escape(detail)}(?!\w)", text) is not None


def _said(reply: Reply) -> str:
    arguments = [call["function"]["arguments"] for call in reply.message.get("tool_calls", ())]
    return "\n".join([reply.text, *(re.sub(r"\\[nrt]", "\n", text) for text in arguments)])


def _writing_seconds(reply: Reply) -> float:
    return max(0.0, reply.usage.seconds - reply.usage.waited)


@dataclass(frozen=True)
class AgentOptions:
    """The seconds and the model calls that one trial may take, and the user's login files."""

    timeout: float = 300.0
    max_requests: int = 50
    logins: tuple[Path, ...] = ()


@dataclass(frozen=True, repr=False)
class Trial:
    """A workspace that is ready for work, and the way to the model."""

    workspace: Workspace
    space: Space
    replay: Replayer
    log: Log

    def collect(self, last_message: str) -> Answer:
        files = self.space.read(changed=self.workspace.changes_only)
        if self.workspace.answer_file:
            return Answer(text=files.get(self.workspace.answer_file, ""))
        return Answer(text=last_message, files=files)


def run_trial(
    work: Callable[[Trial], Submission],
    open_space: Callable[[], AbstractContextManager[Space]],
    workspace: Workspace,
    model: Model,
    journal: Journal,
    log: Log,
) -> Submission:
    """Saved replies that lead straight to a fault would do so at every resume, so they are given up."""
    dead_end = False
    while True:
        with open_space() as space:
            # Not sooner: the fault may have been Ctrl-C, after which no workspace opens.
            if dead_end:
                journal.forget()
            replay = Replayer(journal, model, [workspace.prompt, *_set_up(space, workspace, log).values()])
            try:
                submission = work(Trial(workspace, space, replay, log))
                return submission.model_copy(update={"steps": tuple(replay.steps)})
            except Fault as fault:
                if isinstance(fault, Halt) or not (dead_end := replay.repeated_last_run):
                    raise


def _set_up(space: Space, workspace: Workspace, log: Log) -> dict[str, str]:
    """Gives the files that the agent will find."""
    if not workspace.setup:
        return workspace.files
    done = space.run(["bash", "-lc", workspace.setup], timeout=SETUP_SECONDS)
    if done.status:
        raise Fault(f"the task's setup script failed; {keep_output(log, 'setup', done)}")
    return space.read()


def keep_output(log: Log, name: str, done: Finished) -> str:
    """Save what a program printed, and say where in words that are safe to publish."""
    streams = (("stdout", done.stdout), ("stderr", done.stderr))
    printed = "".join(f"--- {stream}\n{_shortened(text)}\n" for stream, text in streams)
    return log_place(log, name, f"exit status {done.status}\n{printed}")


def _shortened(text: str, limit: int = LOGGED_CHARACTERS) -> str:
    half = limit // 2
    return text if len(text) <= limit else f"{text[:half]}\n[output cut]\n{text[-half:]}"
