"""Reads answers that were made elsewhere, in human-eval's and evalplus's formats, and finds their tasks."""

import glob
import os
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from typing import Any

from pytest_unbenchmaxxed import _wording as wording
from pytest_unbenchmaxxed._config.settings import MAX_TRIALS
from pytest_unbenchmaxxed._errors import UsageError, reading_text
from pytest_unbenchmaxxed._records import Answer, Manifest, Slot
from pytest_unbenchmaxxed._sources.datasets.rows import json_values

MAX_BYTES = 500_000_000
_FORMAT = "each line needs a `task_id`, and a `completion` or a `solution`"
_IMPORT = re.compile(
    r"^[ \t]*(?:from (\w{1,40})[\w.]* import |import (\w{1,40})[\w.]*(?: as \w+)?[ \t\r]*(?:[,#;]|$))",
    re.MULTILINE | re.ASCII,
)


@dataclass(frozen=True, repr=False)
class SampleFile:
    path: Path
    label: str
    answers: dict[str, list[Answer]]
    """By `task_id`, in the order of the file."""

    def by_slot(
        self, manifest: Manifest, trials: int | None, warn: Callable[[str], None]
    ) -> dict[int, list[Answer]]:
        """As many for each task: all, or the first `trials`. Raises `UsageError` if that cannot be."""
        numbers, left_out = _numbers(manifest.slots), _keys(dict(enumerate(manifest.left_out)))
        found: dict[int, list[Answer]] = {slot.number: [] for slot in manifest.slots}
        unknown = []
        for task_id, answers in self.answers.items():
            if (key := task_id.casefold()) in numbers:
                found[numbers[key]] += answers
            elif key not in left_out:
                unknown.append(ascii(task_id[:60]))
        strays = f"{wording.count(len(unknown), 'unknown id')} ({wording.some(unknown)})"
        names = {slot.number: _name(slot) for slot in manifest.slots}
        if missing := [names[number] for number, answers in found.items() if not answers]:
            raise UsageError(
                f"{self.path} has no sample for {wording.count(len(missing), 'task')} "
                f"({wording.some(missing)}){f', and has {strays}' if unknown else ''}: add the missing "
                "samples, where an empty one is a miss, or name --ubx-tasks that hold only the answered tasks"
            )
        if unknown:
            warn(f"{self.path.name} has {strays}: no task of this suite has them, so they are not scored")
        self._require_even({names[number]: len(answers) for number, answers in found.items()}, trials)
        if spare := sum(len(answers) - (trials or len(answers)) for answers in found.values()):
            warn(
                f"--ubx-trials {trials} leaves {wording.count(spare, 'sample')} of {self.path.name} unscored"
            )
        found = {number: answers[:trials] for number, answers in found.items()}
        # What answers a private task stays out of the terminal.
        if manifest.origin == "public" and (absent := _absent_packages(chain(*found.values()))):
            listed = wording.some([f"{name} ({wording.count(n, 'sample')})" for name, n in absent.items()])
            warn(
                f"{self.path.name} imports {listed}: only the standard library is here, so those imports fail"
            )
        return found

    @property
    def fewest(self) -> int:
        """The number of samples that every id has."""
        return min(map(len, self.answers.values()))

    def _require_even(self, counts: Mapping[str, int], trials: int | None) -> None:
        wanted = trials or Counter(counts.values()).most_common(1)[0][0]
        odd = [f"{name} has {n}" for name, n in counts.items() if (n < wanted if trials else n != wanted)]
        if odd:
            what = f"too few samples for --ubx-trials {trials}" if trials else "uneven counts of samples"
            raise UsageError(
                f"{self.path} has {what}: {wording.some(odd)}, not {wanted}; even them out, or score the "
                f"first of each task's with --ubx-trials {min(*counts.values(), MAX_TRIALS)}"
            )


def _absent_packages(samples: Iterable[Answer]) -> Counter[str]:
    """Their own tools would find whatever is installed."""
    names = ({"".join(found) for found in _IMPORT.findall(each.text)} for each in samples)
    return Counter(name for own in names for name in sorted(own - sys.stdlib_module_names))


def read_samples(paths: Sequence[Path]) -> list[SampleFile]:
    """Raises `UsageError`."""
    return [
        SampleFile(path, label, _programs(path) if path.is_dir() else _answers(path))
        for path, label in labels_of(paths).items()
    ]


def labels_of(paths: Sequence[Path]) -> dict[Path, str]:
    """A file's stem or a folder's name, after as many folders as it takes to tell it from the others."""
    parts = {}
    for path in paths:
        whole = Path(os.path.abspath(path))
        name = whole.name if os.path.isdir(whole) else Path(re.sub(r"(?i)\.gz$", "", whole.name)).stem
        parts[path] = (*whole.parent.parts[1:], name)

    def label(own: tuple[str, ...]) -> str:
        others = set(parts.values()) - {own}
        depth = next(n for n in count(1) if all(other[-n:] != own[-n:] for other in others))
        return "/".join(own[-depth:])

    return {path: label(own) for path, own in parts.items()}


def _programs(folder: Path) -> dict[str, list[Answer]]:
    """evalplus's other form: whole programs, as in `HumanEval_0/0.py`."""
    # Unlike `Path.glob`, this leaves out hidden names. `2.py` comes before `10.py`.
    names = sorted(glob.glob("*/*.py", root_dir=folder), key=lambda name: (len(name), name))
    answers = defaultdict(list)
    room = MAX_BYTES
    for file in (folder / name for name in names):
        with reading_text(file):
            if (room := room - file.stat().st_size) < 0:
                raise UsageError(f"{folder} holds over {MAX_BYTES:,} bytes; split it")
            text = file.read_text(encoding="utf-8-sig")
        answers[file.parent.name].append(Answer(text=text, sample="solution"))
    if not answers:
        raise UsageError(
            f"--ubx-samples: {folder} holds no programs such as HumanEval_0/0.py; name a folder that does, "
            "or each JSON Lines file, with commas between them"
        )
    return answers


def _answers(path: Path) -> dict[str, list[Answer]]:
    if not path.is_file():
        raise UsageError(
            f"--ubx-samples: {path} is no file; name a JSON Lines file of answers. "
            "To ask a model several times, use --ubx-trials"
        )
    answers = defaultdict(list)
    for place, row in _rows(path):
        task_id = row.get("task_id")
        if isinstance(task_id, float) and task_id.is_integer():
            task_id = int(task_id)  # As a table's column with a gap has it.
        if type(task_id) not in (str, int):
            raise UsageError(f"{path}, {place}: no `task_id` that is text or a number; {_FORMAT}")
        # With both, evalplus takes the solution.
        if isinstance(text := row.get("solution"), str):
            answer = Answer(text=text, sample="solution")
        elif isinstance(text := row.get("completion"), str):
            answer = Answer(text=text, sample="completion")
        elif any(isinstance(row.get(field), list) for field in ("solution", "completion")):
            raise UsageError(f"{path}, {place}: a list of samples; give each a line with the same `task_id`")
        else:
            raise UsageError(f"{path}, {place}: no `completion` or `solution` that is text; {_FORMAT}")
        answers[str(task_id).strip()].append(answer)
    if not answers:
        raise UsageError(f"{path} holds no samples: {_FORMAT}")
    return answers


def _rows(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    for line, value in json_values(path, MAX_BYTES):
        for number, row in enumerate(value if isinstance(value, list) else [value], 1):
            place = f"line {line}" if row is value else f"item {number} from line {line} on"
            yield place, row if isinstance(row, dict) else {}


def _name(slot: Slot) -> str:
    return slot.name if slot.name and not slot.twin_of else wording.task(slot.number)


def _numbers(slots: Sequence[Slot]) -> dict[str, int]:
    """Any task also goes by its number in the reports, such as `t01`."""
    numbered = {wording.task(slot.number): slot.number for slot in slots}
    return numbered | _keys({slot.number: _name(slot) for slot in slots})


def _keys(names: Mapping[int, str]) -> dict[str, int]:
    """`MBPP/11` also goes by `11` and `MBPP_11`, and `tolls.md` by `tolls`, unless another task does."""
    short = {
        number: re.sub(r"^.*/(?=\d+$)|\.(md|markdown)$", "", name.casefold())
        for number, name in names.items()
    }
    uses = Counter(short.values())
    unique = {name: number for number, name in short.items() if uses[name] == 1}
    as_folders = {name.casefold().replace("/", "_"): number for number, name in names.items()}
    return as_folders | unique | {name.casefold(): number for number, name in names.items()}
