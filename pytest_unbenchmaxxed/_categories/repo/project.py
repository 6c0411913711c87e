"""What is stored of a task whose checks compare results with the reference's."""

import re

from pytest_unbenchmaxxed._records import Record, Task

Files = dict[str, str]

_TEST_RUNNER = re.compile(r"\b(?:pytest|py\.test|unittest|doctest)\b")
_ASSERTION = re.compile(r"(?:^|[;:\"'])[ \t]*(?:assert[ (]|self\.assert[A-Z])", re.M)
_COMPARISON = re.compile(r"(?:^|[|;&(])[ \t]*(?:diff|cmp)[ \t]", re.M)


class Check(Record):
    """Starts from its own copy of the workspace, and should hold nothing of what is expected."""

    run: str = ""
    stdin: str = ""
    files: Files = {}
    """Put in place before `run`."""
    read: tuple[str, ...] = ()
    """Files to compare afterwards; `path#key` takes one entry of a JSON object."""

    def judges_inside(self) -> bool:
        """Whether it tests or compares in the sandbox, where an answer's code can read what it expects."""
        scripts = [self.run, *(text for name, text in self.files.items() if name.endswith((".py", ".sh")))]
        if re.search(r"\bpython3?(?: -)? *$", self.run):
            scripts.append(self.stdin)
        return bool(
            _TEST_RUNNER.search(self.run)
            or any(map(_ASSERTION.search, scripts))
            or (self.files and _COMPARISON.search(self.run))
        )


class Seen(Record):
    """What a check observed."""

    status: int = 0
    stdout: str = ""
    contents: tuple[str | None, ...] = ()
    """One for each of `Check.read`; None where it is missing."""
    stderr: str = ""
    timed_out: bool = False


class Change(Record):
    """The reference: files to put in place, then a shell script to run."""

    files: Files = {}
    script: str = ""


class Project(Record):
    files: Files
    change: Change
    checks: tuple[Check, ...]
    expected: tuple[Seen, ...]

    @staticmethod
    def of(task: Task) -> "Project":
        return Project.model_validate(task.data["project"])
