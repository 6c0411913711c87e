"""A harness is data: how to start a CLI, and how to read what it prints."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from pytest_unbenchmaxxed._contestants.agents.fields import Fields
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._sandbox.workspace import is_inside

SHIPPED = Path(__file__).with_name("profiles.toml")
PLACEHOLDERS = ("model", "url", "key", "prompt", "effort", "timeout", "home")
RESERVED = ("api", "control", "shell-loop", "openrouter", "openai", "ollama", "base-url")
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
