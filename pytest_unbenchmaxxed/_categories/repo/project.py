"""What is stored of a task whose checks compare results with the reference's."""

from pytest_unbenchmaxxed._records import Record, Task

Files = dict[str, str]


class Check(Record):
    """Starts from its own copy of the workspace, and holds nothing of what is expected."""

    run: str = ""
    stdin: str = ""
    files: Files = {}
    """Put in place before `run`."""
    read: tuple[str, ...] = ()
    """Files to compare afterwards; `path#key` takes one entry of a JSON object."""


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
