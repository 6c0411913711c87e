"""Flags, environment, `.env` and ini, resolved once into one checked value."""

import io
import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal

from dotenv import dotenv_values
from dotenv.parser import parse_stream
from pydantic import BeforeValidator, Field, ValidationError

from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._options import BY_NAME, OPTIONS, Option
from pytest_unbenchmaxxed._records import Record

MAX_TASKS = 10_000
MAX_TESTS = 1_000
LISTS = ("models", "category", "teacher", "reviewer", "provider", "agent_login")


def _names(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(text.replace(",", " ").split()))


Names = Annotated[tuple[str, ...], BeforeValidator(_names)]
Lowered = BeforeValidator(str.lower)
Effort = Annotated[Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"], Lowered]
Number = Annotated[float, Field(allow_inf_nan=False)]


class Settings(Record):
    models: Names = ()
    generate: bool = False
    suite: str | None = None
    tasks: Path | None = None
    list: Annotated[Literal["categories", "suites", "harnesses"], Lowered] | None = None
    show: str | None = None
    calibrate: bool = False
    informative: Annotated[int, Field(ge=1)] | None = None
    variants: bool = False
    inspire: Path | None = None
    since: Annotated[date, BeforeValidator(date.fromisoformat)] | None = None
    tournament: bool = False
    dry_run: bool = False
    ask_again: bool = False
    n: Annotated[int, Field(ge=1, le=MAX_TASKS)] | None = None
    difficulty: Annotated[Literal["mixed", "easy", "medium", "hard", "auto"], Lowered]
    category: Annotated[Names, Lowered, Field(min_length=1)]
    tests: Annotated[int, Field(ge=1, le=MAX_TESTS)]
    trials: Annotated[int, Field(ge=1, le=100)] | None = None
    seed: str | None = None
    teacher: Annotated[Names, Field(min_length=1)]
    teacher_effort: Effort | None = None
    reviewer: Names = ()
    reviewer_effort: Effort | None = None
    no_review: bool = False
    base_url: str | None = None
    concurrency: Annotated[int, Field(ge=1, le=512)]
    timeout: Annotated[Number, Field(gt=0)]
    retries: Annotated[int, Field(ge=0, le=100)]
    max_tokens: Annotated[int, Field(ge=1)] | None = None
    temperature: Annotated[Number, Field(ge=0, le=2)] | None = None
    provider: Names = ()
    allow_data_collection: bool = False
    budget: Annotated[Number, Field(ge=0), BeforeValidator(lambda text: text.lstrip("$"))] | None = None
    harnesses: Path | None = None
    agent_requests: Annotated[int, Field(ge=1)]
    agent_login: tuple[Path, ...] = ()
    baseline: str | None = None
    margin: Annotated[Number, Field(ge=0, le=1)]
    min_score: Annotated[Number, Field(ge=0, le=1)] | None = None
    metric: Annotated[
        Literal["score", "solved-rate"], BeforeValidator(lambda text: text.lower().replace("_", "-"))
    ]
    on_inconclusive: Annotated[Literal["block", "pass"], Lowered]
    sandbox: Annotated[Literal["auto", "native", "container", "none"], Lowered]
    container_engine: str | None = None
    container_image: str | None = None
    container_options: Annotated[tuple[str, ...], BeforeValidator(lambda text: shlex.split(text))] = ()
    private_dir: Path
    report_dir: Path

    endpoints: tuple[str, ...]
    variables: dict[str, str]
    """The environment over `.env`. It holds keys, so it stays in this process."""
    given: dict[str, str]
    """The text of every setting that is not a default."""
    typed: frozenset[str]
    """The settings that came as flags."""
    standing: dict[str, str]
    """What a saved suite can remember, as the environment, `.env` or the ini give, whatever the flags say."""


@dataclass(frozen=True, repr=False)
class Sources:
    """Where settings come from, as text by option name."""

    flags: Mapping[str, str]
    environment: Mapping[str, str]
    ini: Mapping[str, str]
    endpoints: Sequence[str]
    folder: Path
    """Where pytest was started."""


def resolve(sources: Sources, remembered: Mapping[str, str] | None = None) -> Settings:
    """`remembered` is the command that a bare `--ubx-suite ID` resumes; only a flag outranks it."""
    dotenv = _read_dotenv(sources.folder / ".env")
    environment = {name: value for name, value in sources.environment.items() if value.strip()}
    values: dict[str, Any] = {}
    given: dict[str, str] = {}
    origins: dict[str, str] = {}

    def standing(option: Option) -> dict[str, str | None]:
        return {
            f"${option.environment}": environment.get(option.environment),
            f"{option.environment} in .env": dotenv.get(option.environment),
            f"{option.key} in the ini": sources.ini.get(option.name),
        }

    for option in OPTIONS:
        if sources.flags.get(option.name, "unset").strip() == "":
            raise UsageError(f"{option.flag} is empty: give it a value ({option.help})")
        candidates = {option.flag: sources.flags.get(option.name)}
        if option.scope == "anywhere":
            candidates[f"{option.flag} of the resumed run"] = (remembered or {}).get(option.name)
            candidates |= standing(option)
        for origin, text in candidates.items():
            if text and text.strip():
                origins[option.name], given[option.name] = origin, text.strip()
                break
        if text := given.get(option.name, option.default):
            values[option.name] = text
    for name in ("tasks", "inspire", "harnesses", "private_dir", "report_dir"):
        if name in values:
            values[name] = sources.folder / os.path.expanduser(values[name])
    logins = filter(None, map(str.strip, values.get("agent_login", "").split(",")))
    values["agent_login"] = [sources.folder / os.path.expanduser(login) for login in logins]
    try:
        settings = Settings(
            **values,
            endpoints=tuple(sources.endpoints),
            variables=dotenv | environment,
            given=given,
            typed=frozenset(sources.flags),
            standing={
                name: next(filter(None, standing(BY_NAME[name]).values()), "")
                for name in (
                    "models",
                    "budget",
                    "temperature",
                    "max_tokens",
                    "agent_requests",
                    "trials",
                    "timeout",
                )
            },
        )
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        advice = problem["msg"].replace("Input should", "it should").partition(", unable")[0]
        raise UsageError(f"{origins[name]} is {given[name]!r}: {advice} ({BY_NAME[name].help})") from None
    _refuse_clashes(settings, sources.folder)
    return settings


def _read_dotenv(path: Path) -> dict[str, str]:
    if not path.is_file():
        return {}
    try:
        text = path.read_text(encoding="utf-8-sig")
        if "\0" in text:
            raise UnicodeError
    except UnicodeError:
        raise UsageError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    ours = ("UBX_", "TEACHER_", "REVIEWER_", "OPENROUTER_", "OPENAI_", "OLLAMA_")
    # Skipping a line silently could drop a budget. Other programs' lines are not ours to judge.
    for entry in parse_stream(io.StringIO(text)):
        unread = entry.error or (entry.key is not None and entry.value is None)
        if unread and any(prefix in entry.original.string for prefix in ours):
            blank = entry.original.string.removesuffix(entry.original.string.lstrip()).count("\n")
            raise UsageError(f"{path}, line {entry.original.line + blank}: write it as NAME=value")
    return {name: value.strip() for name, value in dotenv_values(stream=io.StringIO(text)).items() if value}


def _refuse_clashes(settings: Settings, folder: Path) -> None:
    for one, other, fix in (
        ("suite", "tasks", "a suite is either saved or read from files"),
        ("generate", "models", "leave out --ubx-generate to grade as well"),
        ("inspire", "tasks", "only fresh tasks can be inspired"),
        ("no_review", "reviewer", "leave out one of them"),
    ):
        if {one, other} <= settings.typed:
            raise UsageError(f"{BY_NAME[one].flag} and {BY_NAME[other].flag} do not go together: {fix}")
    for name, needed in (
        ("show", "suite"),
        ("calibrate", "suite"),
        ("informative", "suite"),
        ("since", "inspire"),
        ("variants", "tasks"),
    ):
        if name in settings.typed and not {needed, "suite"} & settings.typed:
            flag, missing = BY_NAME[name].flag, BY_NAME[needed]
            raise UsageError(f"{flag} does nothing alone: add {missing.flag} {missing.metavar}")
    for name in ("baseline", "min_score"):
        if settings.generate and name in settings.typed:
            raise UsageError(
                f"--ubx-generate grades nobody, so {BY_NAME[name].flag} could not gate: leave one out"
            )
    if settings.sandbox == "none" and "sandbox" not in settings.typed:
        raise UsageError("running untrusted code unconfined must be typed: pass --ubx-sandbox none as a flag")
    private, reports = settings.private_dir.resolve(), settings.report_dir.resolve()
    if folder.resolve().is_relative_to(private) or Path.home().is_relative_to(private):
        raise UsageError(f"--ubx-private-dir needs a folder of its own, such as .private, not {private}")
    if reports != folder.resolve() and private.is_relative_to(reports):
        raise UsageError("the private folder lies inside the report folder, which gets published: move one")
