"""The history file: one line of aggregates for each contestant and night. Users commit, merge and edit it."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError

from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._wording import some

Share = Annotated[float, Field(ge=0, le=1)]
Amount = Annotated[float, Field(ge=0, lt=1e12)]

_CONFLICT_MARKER = re.compile(r"([<|=>])\1{6}(\s|$)")
# `cat` joins two lines where a file lacks its last line break.
_BETWEEN_LINES = re.compile(r'[\r\n\ufeff]|(?=\{"format":)')


class Night(BaseModel):
    """Users' files hold these, so a new field needs a default."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    format: Literal[1] = 1
    at: AwareDatetime
    suite: str
    label: str
    score: Share | None = None
    """None for a gap."""
    ci: tuple[Share, Share] | None = None
    solved_rate: Share | None = None
    gap: str | None = None
    """Why there is no score."""
    tasks: Annotated[int, Field(ge=1, le=10**9)]
    """Independent ones: a problem and its twin count once."""
    answers: Annotated[int, Field(ge=1)]
    cost_usd: Amount | None = None
    """Of all the answers."""
    median_seconds: Amount | None = None
    served_models: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()
    setup: dict[str, str] = {}
    """What a score must never be quoted without."""
    settings: dict[str, str] = {}
    """Nights are compared only where these are equal."""
    graded_at: AwareDatetime

    @property
    def key(self) -> tuple[str, str]:
        return self.suite, self.label

    def outranks(self, other: "Night") -> bool:
        """Of two records of one night, a score beats a gap, and then the later one counts."""
        return (self.score is not None, self.graded_at) >= (other.score is not None, other.graded_at)


@dataclass
class History:
    """Other lines are written back as they were read, with any fields that this version does not know."""

    lines: list[tuple[str, Night | None]] = field(default_factory=list)
    newline: str = "\n"
    warnings: list[str] = field(default_factory=list)

    def nights(self) -> list[Night]:
        """Oldest first, each once."""
        best: dict[tuple[str, str], Night] = {}
        for _, night in self.lines:
            if night and night.outranks(best.get(night.key, night)):
                best[night.key] = night
        return sorted(best.values(), key=lambda night: (night.at, night.key))

    def add(self, nights: Iterable[Night]) -> None:
        """A night that is there already is replaced, unless that would lose its score."""
        known = {night.key: night for night in self.nights()}
        for night in nights:
            if (former := known.get(night.key)) and former.score is not None:
                if night.score is None:
                    continue
                night = night.model_copy(update={"at": former.at})
            same = [index for index, (_, each) in enumerate(self.lines) if each and each.key == night.key]
            for index in reversed(same):
                del self.lines[index]
            self.lines.insert(same[0] if same else len(self.lines), (night.model_dump_json(), night))

    def text(self) -> str:
        return "".join(line + self.newline for line, _ in self.lines)


def read_history(path: Path) -> History:
    """Raises `UsageError` where going on would start a history afresh, or misjudge it."""
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        return History()
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    text = data.decode(json.detect_encoding(data), "replace")
    history, damaged, conflict = History(newline="\r\n" if "\r\n" in text else "\n"), [], False
    for number, whole in enumerate(text.split("\n"), 1):
        for line in filter(None, (piece.strip(" \t\0") for piece in _BETWEEN_LINES.split(whole))):
            if _CONFLICT_MARKER.match(line):
                conflict = True
                continue
            history.lines.append((line, night := _night(line, path)))
            if night is None:
                damaged.append(str(number))
    if not history.nights() and any(not _is_cut_off(line) for line, _ in history.lines):
        raise UsageError(
            f"{path} is not a history, with one night's JSON on each line: restore it (`jq -c .` undoes "
            "indenting, and `git lfs pull` fetches it), or name another --ubx-watch"
        )
    if conflict:
        history.warnings.append(f"{path.name} holds a merge conflict: the nights of both sides are kept")
    if damaged:
        history.warnings.append(
            f"{path.name} is cut off or damaged in line {some(damaged)}, which does not count: "
            "mend or delete it"
        )
    return history


def _night(line: str, path: Path) -> Night | None:
    try:
        return Night.model_validate_json(line)
    except ValidationError as error:
        formats = [each["input"] for each in error.errors() if each["loc"] == ("format",)]
        if any(isinstance(each, int) and each > 1 for each in formats):
            raise UsageError(f"{path} was written by a newer pytest-unbenchmaxxed: upgrade it") from None
        return None


def _is_cut_off(line: str) -> bool:
    return line.startswith('{"f') and not line.endswith("}")
