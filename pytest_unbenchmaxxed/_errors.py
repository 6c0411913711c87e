"""What can go wrong. Every message is one line, safe to publish: it never quotes a task, answer or key.

UsageError          bad settings or input; exit 4
Fault               something could not be judged; never a score; exit 11
    Halt            no further paid call can succeed
        BadSettings     the server showed that they cannot work; exit 4
            KeyRejected
"""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

BUG = "internal error"


class UsageError(Exception):
    """Says what is wrong, where it came from and what to do."""


class Fault(Exception):
    """An outage, a dead sandbox or the like. It makes a run incomplete, not a model worse."""


class Halt(Fault):
    """A spent budget, an account without credit, a full disk or a cancelled run."""


class BadSettings(Halt):
    """A wrong address or model, or a setting that the server does not accept."""


class KeyRejected(BadSettings):
    """The server turned the key away."""


def describe_bug(error: BaseException) -> str:
    """Names an unexpected exception and its place. Its message is left out: it may quote a task."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{BUG}: {type(error).__name__} in {Path(frame.filename).name}, line {frame.lineno}"


@contextmanager
def reading_text(path: Path) -> Iterator[None]:
    """Names the cause if a user's file cannot be read as text."""
    try:
        yield
    except UnicodeError:
        raise UsageError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
