"""Ranks the places where a setting may stand, and resolves them into one checked `Settings`."""

import os
import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pytest_unbenchmaxxed._config.ini import project_folders
from pytest_unbenchmaxxed._config.settings import (
    BY_NAME,
    OPTIONS,
    VIEWING,
    Option,
    Settings,
    having,
    only_views,
)
from pytest_unbenchmaxxed._config.toml_file import NAME, TomlFile
from pytest_unbenchmaxxed._config.toml_reading import read_toml
from pytest_unbenchmaxxed._config.values import lines, unquoted
from pytest_unbenchmaxxed._config.variables import Variables, merged, read_dotenv, read_environment
from pytest_unbenchmaxxed._errors import UsageError

_LOOKUPS = {"list", "show", "calibrate"}
_BESIDE_A_VIEW = {"view", "suite", "models", "concurrency", *VIEWING, *having(resumed="calls")}
_CONTESTANTS = {"models", "samples"}


@dataclass(frozen=True, repr=False)
class Sources:
    """Where settings come from. `flags` and `ini` hold text by the setting's name."""

    flags: Mapping[str, str]
    environment: Mapping[str, str]
    ini: Mapping[str, str]
    endpoints: Sequence[str]
    folder: Path
    """Where pytest was started."""

    @cached_property
    def toml(self) -> TomlFile:
        return read_toml(self.folder / NAME)

    @property
    def endpoint_lines(self) -> tuple[str, ...]:
        return (*self.endpoints, *lines(self.toml.settings.get("endpoints", "").strip()))

    @cached_property
    def variables(self) -> tuple[Variables, Variables]:
        """The environment's, and those of `.env`."""
        keys = set(re.findall(r"""(?i)\bkey\s*=\s*["'$]*(\w+)""", "\n".join(self.endpoint_lines)))
        keys.update(*(table.variables for table in self.toml.endpoints.values()))
        dotenv = read_dotenv(self.folder / ".env", self.environment, keys)
        return read_environment(self.environment, keys | dotenv.referenced), dotenv

    def standing(self, option: Option[Any]) -> Iterator[tuple[str, str]]:
        """The origin and text of each value that outlasts this command, the highest in rank first."""
        for place in self.variables:
            if (variable := place.settings.get(option.name)) and (text := unquoted(variable.text)):
                yield variable.origin, text
        if text := unquoted(self.toml.settings.get(option.name, "")):
            yield f"{self.toml.where(option.name)}: {option.name}", text
        if text := unquoted(self.ini.get(option.name, "")):
            yield f"{option.key} in the ini", text


def resolve(sources: Sources, remembered: Mapping[str, str] | None = None) -> Settings:
    """`remembered` is what the command takes over from a saved suite; only a flag outranks it.

    Raises `UsageError`, which names the setting, its place and the fix.
    """
    environment, dotenv = sources.variables
    variables = merged(dotenv, environment)
    # A flag would outrank the variable anyway, and so lets a user keep one that is another program's.
    looks_up = sources.flags.keys() & _LOOKUPS or only_views(sources.flags)
    for name, message in () if looks_up else (*environment.doubts, *dotenv.doubts):
        if name not in (variables if name.isupper() else sources.flags):
            raise UsageError(message)
    values: dict[str, Any] = {}
    given: dict[str, str] = {}
    for option in OPTIONS:
        origin, text = next(_offers(option, sources, remembered or {}), ("", option.default))
        if origin and text:
            given[option.name] = text
        values[option.name] = _value(option, text, origin, sources.folder) if text else option.unset
    settings = Settings(
        values=values | {"endpoints": sources.endpoint_lines},
        variables=variables,
        given=given,
        typed=frozenset(sources.flags),
        standing={name: next(sources.standing(BY_NAME[name]), ("", ""))[1] for name in having(standing=True)},
        lost=(
            *(message for name, message in _beyond_reach(sources).items() if name not in given),
            *_in_unread_toml(sources, given),
        ),
        toml=sources.toml,
        sitting=(remembered or {}).get("sitting") or secrets.token_hex(8),
        blank={
            name: variable.origin
            for name, variable in (dotenv.settings | environment.settings).items()
            if BY_NAME[name].guarded and BY_NAME[name].metavar and name not in given
        },
    )
    _refuse_clashes(settings, sources.folder)
    return settings


def _offers(
    option: Option[Any], sources: Sources, remembered: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    if option.name in sources.flags:
        if not (text := unquoted(sources.flags[option.name])):
            raise UsageError(f"{option.flag} is empty: give it a value ({option.help})")
        yield option.flag, text
    # Typed or resumed contestants are all that take part: grading a file never pays for a standing model.
    chosen = _CONTESTANTS & sources.flags.keys() or _CONTESTANTS & remembered.keys()
    if not option.only and not (chosen and option.name in _CONTESTANTS - chosen):
        if text := remembered.get(option.name, "").strip():
            yield f"{option.flag} of the resumed run", text
        yield from sources.standing(option)


def _value(option: Option[Any], text: str, origin: str, folder: Path) -> object:
    try:
        value = option.read(text)
    except ValueError as error:
        raise UsageError(f"{origin} is {text!r}: it should be {error} ({option.help})") from None
    if isinstance(value, tuple):
        return tuple(folder / item if isinstance(item, Path) else item for item in value)
    return folder / value if isinstance(value, Path) else value


def _beyond_reach(sources: Sources) -> dict[str, str]:
    """Where there is no `.env`: guarded settings in a file that the user may take for it."""
    folder, lost = sources.folder, {}
    if os.path.isfile(folder / ".env"):
        return {}
    for file in (folder / ".env.txt", *(each / ".env" for each in project_folders(folder)[1:])):
        if not (os.path.isfile(file) and os.access(file, os.R_OK)):
            continue
        for name in having(guarded=True):
            variable = BY_NAME[name].variable
            if re.search(rf"(?mi)^[^#\n]*\b{variable} *= *[^\s#]".encode(), file.read_bytes()):
                lost[name] = f"{file} sets {variable}, but only {folder / '.env'} is read: put it there"
    return lost


def _in_unread_toml(sources: Sources, given: Mapping[str, str]) -> Iterator[str]:
    """Where there is no `ubx.toml`: what this run needs from a file that the user may take for it."""
    folder, only = sources.folder, f"but only {sources.toml.path} is read: put it there"
    if os.path.lexists(sources.toml.path):
        return
    typed = " ".join(given.get(name, "") for name in ("models", "teacher", "reviewer"))
    words = set(re.findall(r"[\w./-]+", typed.lower()))
    outer = (each / NAME for each in project_folders(folder)[1:])
    for path in filter(os.path.isfile, (folder / f"{NAME}.txt", folder / f".{NAME}", *outer)):
        file = read_toml(path)
        for name in file.settings.keys() - given.keys():
            if path.parent == folder or BY_NAME[name].guarded or name == "models":
                yield f"{path} sets {name}, {only}"
        for name in (*file.endpoints, *file.contestants):
            if name.lower() in words:
                yield f"{path} defines {name}, {only}"


def _refuse_clashes(settings: Settings, folder: Path) -> None:
    for one, other, fix in (
        ("suite", "tasks", "a suite is either saved or read from files"),
        ("generate", "models", "leave out --ubx-generate to grade as well"),
        ("generate", "samples", "leave out --ubx-generate to grade as well"),
        ("generate", "watch", "a night needs contestants"),
        ("inspire", "tasks", "only fresh tasks can be inspired"),
        ("suite", "repo", "a saved suite keeps its own copy of the repository"),
        ("repo", "tasks", "tasks come either from a repository or from files"),
        ("inspire", "repo", "a repository's tasks have no teacher to inspire"),
        ("no_review", "reviewer", "leave out one of them"),
    ):
        grows_from_files = (one, other) == ("suite", "tasks") and "n" in settings.typed
        if {one, other} <= settings.typed and not grows_from_files:
            raise UsageError(f"{BY_NAME[one].flag} and {BY_NAME[other].flag} do not go together: {fix}")
    for name, needed in (
        ("show", "suite"),
        ("calibrate", "suite"),
        ("informative", "suite"),
        ("since", "inspire"),
        ("variants", "tasks"),
        ("samples", "tasks"),
    ):
        if name in settings.typed and not {needed, "suite"} & settings.typed:
            flag, missing = BY_NAME[name].flag, BY_NAME[needed]
            raise UsageError(f"{flag} does nothing alone: add {missing.flag} {missing.metavar}")
    if "repo_python" in settings.typed and not {"repo", "tasks", "suite"} & settings.typed:
        raise UsageError("--ubx-repo-python does nothing alone: add --ubx-repo=PATH")
    for name in ("baseline", "min_score"):
        if settings.generate and name in settings.typed:
            raise UsageError(
                f"--ubx-generate grades nobody, so {BY_NAME[name].flag} could not gate: leave one out"
            )
    if settings.only_views and (unheeded := sorted(settings.typed - _BESIDE_A_VIEW)):
        # Above all, a command that names a gate must not exit with 0 unjudged.
        raise UsageError(
            f"--ubx-view only reads a saved suite, so {BY_NAME[unheeded[0]].flag} would do nothing: "
            "leave that out, or first run the command without --ubx-view"
        )
    if settings.sandbox == "none" and "sandbox" not in settings.typed:
        raise UsageError("running untrusted code unconfined must be typed: pass --ubx-sandbox none as a flag")
    private, reports = settings.private_dir.resolve(), settings.report_dir.resolve()
    if folder.resolve().is_relative_to(private) or Path.home().is_relative_to(private):
        raise UsageError(f"--ubx-private-dir needs a folder of its own, such as .private, not {private}")
    if reports != folder.resolve() and private.is_relative_to(reports):
        raise UsageError("the private folder lies inside the report folder, which gets published: move one")
