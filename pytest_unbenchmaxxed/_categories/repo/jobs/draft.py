"""A composed job, and the words that jobs are made from."""

import random
from collections.abc import Iterable
from dataclasses import dataclass

from pytest_unbenchmaxxed._categories.repo.project import Change, Check, Files
from pytest_unbenchmaxxed._replies import fenced


@dataclass(frozen=True, repr=False)
class Draft:
    title: str
    job: str
    files: Files
    change: Change
    checks: list[Check]

    def task_file(self, kind: str, difficulty: str) -> str:
        listed = "".join(f"    yield {check.model_dump(exclude_defaults=True)!r}\n" for check in self.checks)
        parts = [f"# {self.title}\nCategory: repo\nDifficulty: {difficulty}\nKind: {kind}"]
        parts += ["## Job", self.job, "## Files", *_listed(self.files)]
        parts += ["## Reference", *_listed(self.change.files)]
        parts += ["## Apply", fenced(self.change.script, "bash")] if self.change.script else []
        parts += ["## Checks", fenced(f"def generate_checks(rng):\n{listed}", "python")]
        return "\n\n".join(parts) + "\n"


def _listed(files: Files) -> list[str]:
    return [f"### `{path}`\n\n{fenced(text)}" for path, text in sorted(files.items())]


def words(rng: random.Random, count: int, syllables: int = 2) -> list[str]:
    """Distinct, pronounceable and invented."""
    found: dict[str, None] = {}
    while len(found) < count:
        body = "".join(rng.choice("bdfgklmnprstvz") + rng.choice("aeiou") for _ in range(syllables))
        found[body + rng.choice("klmnrx")] = None
    return list(found)


def numbered(sentences: Iterable[str]) -> str:
    return "\n".join(f"{number}. {sentence}" for number, sentence in enumerate(sentences, 1))


def bulleted(sentences: Iterable[str]) -> str:
    return "\n".join(f"- {sentence}" for sentence in sentences)


def as_text(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
