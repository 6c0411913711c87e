"""A harness is data: how to start a CLI, where it keeps its login, and how to read what it prints."""

import json
import math
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

import jmespath
from jmespath import functions
from jmespath.exceptions import JMESPathError
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, field_validator

from pytest_unbenchmaxxed._errors import Fault, UsageError
from pytest_unbenchmaxxed._records import Usage
from pytest_unbenchmaxxed._sandbox.workspace import is_inside

SHIPPED = Path(__file__).with_name("profiles.toml")
PLACEHOLDERS = ("model", "url", "key", "prompt", "effort", "timeout", "home")
RESERVED = ("api", "control", "shell-loop", "openrouter", "openai", "ollama", "base-url")
MAX_LOGIN_BYTES = 1 << 20
_PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*\}\}")


def fill(template: str, values: Mapping[str, str]) -> str:
    """In one pass, so that a placeholder within a prompt stays text."""
    return _PLACEHOLDER.sub(lambda match: values[match[1]], template)


def _known_placeholders(template: str) -> str:
    if unknown := [name for name in _PLACEHOLDER.findall(template) if name not in PLACEHOLDERS]:
        raise ValueError(f"there is no placeholder {unknown[0]}; choose from {', '.join(PLACEHOLDERS)}")
    return template


def _within_home(path: str) -> str:
    path = path.removeprefix("~/")
    if not is_inside(path):
        raise ValueError("give a path relative to HOME, without ..")
    return path


Template = Annotated[str, AfterValidator(_known_placeholders)]
HomePath = Annotated[str, AfterValidator(_within_home)]


class _Functions(functions.Functions):
    @functions.signature({"types": ["array"]}, {"types": ["expref"]})
    def _func_after_last(self, events: list[Any], test: Any) -> list[Any]:
        matches = [index for index, event in enumerate(events, 1) if test.visit(test.expression, event)]
        return events[max(matches, default=0) :]


@dataclass(frozen=True)
class Output:
    """What a CLI says of its own run."""

    text: str = field(repr=False)
    failed: bool
    finished: bool
    usage: Usage


class Fields(BaseModel):
    """Each expression is given the list of the JSON objects that the CLI printed."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    text: str | None = None
    finished: str | None = None
    failed: str | None = None
    input_tokens: str | None = None
    output_tokens: str | None = None
    cost_usd: str | None = None
    tool_calls: str | None = None

    @field_validator("*")
    @classmethod
    def _compiles(cls, expression: str) -> str:
        try:
            jmespath.compile(expression)
        except JMESPathError:
            raise ValueError("this is not a JMESPath expression") from None
        return expression

    def read(self, stdout: str) -> Output:
        events = _events(stdout)
        parts = [part for part in _leaves(self._search("text", events)) if isinstance(part, str)]
        text = "".join(parts) if self.text else stdout.strip()
        usage = Usage(
            input_tokens=self._count("input_tokens", events),
            output_tokens=self._count("output_tokens", events),
            cost_usd=self._sum("cost_usd", events),
            tool_calls=self._count("tool_calls", events) or 0,
        )
        return Output(
            text=text.encode(errors="replace").decode(),
            failed=bool(self._search("failed", events)),
            finished=not self.finished or bool(self._search("finished", events)),
            usage=usage,
        )

    def _search(self, name: str, events: list[Any]) -> Any:
        expression, options = getattr(self, name), jmespath.Options(custom_functions=_Functions())
        try:
            return jmespath.search(expression, events, options) if expression else None
        except JMESPathError:  # Its message quotes the output.
            raise Fault(f"the harness's fields.{name} does not fit the CLI's output") from None

    def _sum(self, name: str, events: list[Any]) -> float | None:
        numbers = [leaf for leaf in _leaves(self._search(name, events)) if isinstance(leaf, int | float)]
        return sum(numbers) if numbers and all(0 <= number < math.inf for number in numbers) else None

    def _count(self, name: str, events: list[Any]) -> int | None:
        total = self._sum(name, events)
        return None if total is None else int(total)


def _events(stdout: str) -> list[Any]:
    """One JSON document, or one a line among other lines."""
    with suppress(ValueError, RecursionError):
        document = json.loads(stdout)
        return document if isinstance(document, list) else [document]
    events = []
    for line in stdout.split("\n"):
        with suppress(ValueError, RecursionError):
            events.append(json.loads(line))
    return [event for event in events if isinstance(event, dict)]


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, list):
        for item in value:
            yield from _leaves(item)
    else:
        yield value


class Command(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, coerce_numbers_to_str=True)

    argv: tuple[Template, ...] = ()
    env: dict[str, Template] = {}
    files: dict[HomePath, Template] = {}


class Login(Command):
    paths: tuple[HomePath, ...] = Field(min_length=1)
    effort_argv: tuple[Template, ...] = ()


class Profile(Command):
    """`proxy` or `login` adds to the command, as the model is reached one way or the other."""

    name: str
    description: str = ""
    verified: bool = True
    install: str = ""
    tool_access: str = "shell, files"
    argv: tuple[Template, ...] = Field(min_length=1)
    version: tuple[str, ...] = ()
    proxy: Command = Field(default_factory=Command)
    login: Login | None = None
    fields: Fields = Field(default_factory=Fields)

    @property
    def version_argv(self) -> tuple[str, ...]:
        return self.version or (self.argv[0], "--version")

    def takes(self, placeholder: str) -> bool:
        return placeholder in _PLACEHOLDER.findall(self.model_dump_json())


def load_harnesses(extra: Path | None = None) -> dict[str, Profile]:
    """The shipped ones, and the user's, which replace any of the same name."""
    return _load(SHIPPED) | (_load(extra) if extra else {})


def _load(path: Path) -> dict[str, Profile]:
    try:
        tables = tomllib.loads(path.expanduser().read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"--ubx-harnesses: cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise UsageError(f"--ubx-harnesses: save {path} as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"--ubx-harnesses: {path} is not valid TOML: {error}") from None
    return {name.lower(): _profile(name.lower(), table, path) for name, table in tables.items()}


def _profile(name: str, table: Any, path: Path) -> Profile:
    if not isinstance(table, dict):
        raise UsageError(f"{path}: put {name!r} under a heading that names the harness, such as [my-agent]")
    if name in RESERVED or not re.fullmatch(r"[a-z][a-z0-9_-]*", name):
        raise UsageError(
            f"{path}: rename {name!r}; use letters, digits, - and _, and none of {', '.join(RESERVED)}"
        )
    try:
        return Profile.model_validate(table | {"name": name})
    except ValidationError as error:
        first = error.errors()[0]
        problems = {"extra_forbidden": "there is no such key", "tuple_type": 'write a list, as in ["a", "b"]'}
        problem = problems.get(first["type"], first["msg"].removeprefix("Value error, "))
        raise UsageError(f"{path}: {'.'.join(map(str, (name, *first['loc'])))}: {problem}") from None


def logins_for(profile: Profile, logins: Sequence[Path]) -> dict[str, Path]:
    """The user's login files that this harness takes, by their place in HOME."""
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
