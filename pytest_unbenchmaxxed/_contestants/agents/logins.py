"""Login files that the user named. Each goes only to the harness that keeps one at that path."""

from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

from pytest_unbenchmaxxed._contestants.agents.profiles import Profile
from pytest_unbenchmaxxed._errors import UsageError

MAX_LOGIN_BYTES = 1 << 20


def logins_for(profile: Profile, logins: Sequence[Path]) -> dict[str, Path]:
    """By their place in HOME."""
    places = profile.login.paths if profile.login else ()
    return {place: path for place in places for path in logins if _ends_with(path, place)}


def check_logins(profiles: Iterable[Profile], logins: Sequence[Path]) -> None:
    """Refuse a file that no harness of the run takes, or its user would pay by key unawares."""
    places = sorted({place for profile in profiles if profile.login for place in profile.login.paths})
    for path in logins:
        if not any(_ends_with(path, place) for place in places):
            fix = f"its path must end in {' or '.join(places)}" if places else "leave it out"
            raise UsageError(f"--ubx-agent-login: no harness in this run takes {path}; {fix}")


def read_login(path: Path) -> str:
    try:
        if path.expanduser().stat().st_size > MAX_LOGIN_BYTES:
            raise UsageError(f"--ubx-agent-login: {path} is over 1 MiB; name the login file itself")
        return path.expanduser().read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"--ubx-agent-login: cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise UsageError(f"--ubx-agent-login: {path} is not UTF-8 text; name the login file itself") from None


def _ends_with(path: Path, place: str) -> bool:
    parts = PurePosixPath(place).parts
    return path.absolute().parts[-len(parts) :] == parts
