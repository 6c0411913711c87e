"""The environment and `.env`. Other programs share both, so only what looks like ours is judged."""

import io
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from dotenv.parser import parse_stream
from dotenv.variables import parse_variables

from pytest_unbenchmaxxed._config import spelling
from pytest_unbenchmaxxed._config.settings import OPTIONS, Option
from pytest_unbenchmaxxed._config.values import arguments, unquoted, visible
from pytest_unbenchmaxxed._errors import UsageError, reading_text

_OF_ENDPOINTS = (
    "UBX_API_KEY",
    "OPENROUTER_API_KEY",
    "OPENROUTER_BASE_URL",
    "OPENAI_API_KEY",
    "ANTHROPIC_API_KEY",
)
_OF_NETWORK = (
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
)
_NAME = r"(?:--)?[^\W_][\w.-]*"


class Variable(NamedTuple):
    name: str
    text: str
    origin: str
    """Its name and place, for messages."""


@dataclass(repr=False)
class Variables:
    """What one place sets."""

    settings: dict[str, Variable] = field(default_factory=dict)
    """By the setting's name."""
    others: dict[str, str] = field(default_factory=dict)
    """Keys and the like, by their proper names."""
    doubts: list[tuple[str, str]] = field(default_factory=list)
    """A setting's name, and a message about a variable that was probably meant to set it."""
    referenced: set[str] = field(default_factory=set)
    """Variables that others are made from, as in `${NAME}`."""


def read_environment(environment: Mapping[str, str], spoken_for: Collection[str]) -> Variables:
    """`spoken_for` names variables that are known to be no settings."""
    # The manual's spelling comes last, and so wins.
    names = sorted(environment, key={option.variable for option in OPTIONS}.__contains__)
    return _sort([Variable(name, environment[name], f"${name}") for name in names], spoken_for)


def read_dotenv(path: Path, environment: Mapping[str, str], keys: Collection[str]) -> Variables:
    """`keys` names the variables that endpoints take their keys from."""
    if path.is_dir() or not (path.exists() or path.is_symlink()):
        return Variables()
    with reading_text(path):
        text = visible(path.read_text(encoding="utf-8"))
        if "\0" in text:
            raise UnicodeError
    known, found = dict(environment), []
    for name, value in _assignments(text, path, keys):
        known[name] = unquoted("".join(atom.resolve(known) for atom in parse_variables(value)))
        found.append(Variable(name, known[name], f"{name} in .env"))
        if not value.strip() and not any(each.text for each in found if each.name.upper() == name.upper()):
            found.pop()  # A template's line that nobody filled in.
    referenced = set(re.findall(r"\$\{(\w+)", text))
    place = replace(_sort(found, {*keys, *referenced}), referenced=referenced)
    for flag in re.findall(r"--ubx-[\w-]+", place.others.get("PYTEST_ADDOPTS", "")):
        message = f"pytest does not read PYTEST_ADDOPTS from .env, so {flag} would be lost: type it"
        place.doubts.append((spelling.nearest(flag).name, message))
    return place


def merged(dotenv: Variables, environment: Variables) -> dict[str, str]:
    """The environment wins, also where the two write a proxy's variable in different case."""
    outranked = {name.upper() for name in environment.others} & set(_OF_NETWORK)
    return {name: text for name, text in dotenv.others.items() if name.upper() not in outranked} | (
        environment.others
    )


def _assignments(text: str, path: Path, keys: Collection[str]) -> Iterator[tuple[str, str]]:
    """Skipping a line silently could drop a budget, so a line of ours that sets nothing is refused."""
    assigned = set()
    for key, value, (line, number), error in parse_stream(io.StringIO(text)):
        place = f"{path}, line {number + line.removesuffix(line.lstrip()).count(chr(10))}"
        if key and value is not None and re.fullmatch(_NAME, key):
            in_quotes = line.partition("=")[2].lstrip().startswith(("'", '"')) and "\n" not in value
            if not in_quotes and (swallowed := _swallowed(key, value)):
                raise UsageError(
                    f"{place}: {swallowed} is read as part of the value of {key}: "
                    "close every quote, and give each variable a line of its own"
                )
            assigned.add(key)
            yield key, value
        elif (error or key) and key not in assigned:
            for word in re.findall(r"[^\W_][\w-]*", line):
                if word in keys or _proper(word) or spelling.spelt(word) or spelling.resembled(word):
                    raise UsageError(
                        f"{place}: write it as NAME=value, with nothing before {word} and every quote closed"
                    )


def _swallowed(key: str, value: str) -> str | None:
    """A variable that a missing line break or quote has made part of this one's value."""
    names = [option.variable for option in OPTIONS]
    if (option := spelling.spelt(key)) and option.read is not arguments:
        # A message about this setting would print the key.
        names += _OF_ENDPOINTS
    found = re.search(rf"({'|'.join(names)})\s*=", value)
    return found[1] if found else None


def _sort(variables: list[Variable], spoken_for: Collection[str]) -> Variables:
    place = Variables()
    exact = {variable.name for variable in variables}
    for variable in variables:
        name, text = variable.name, unquoted(variable.text)
        option = spelling.spelt(name) if re.fullmatch(_NAME, name) else None
        if option and not option.only and (name == option.variable or name not in spoken_for):
            _refuse_contradiction(option, place.settings.get(option.name), variable)
            place.settings[option.name] = variable
            continue
        proper = _proper(name)
        place.others[name] = text
        if proper and proper not in exact and name not in spoken_for and not proper.endswith("_PROXY"):
            place.others[proper] = text
        if text and not proper and name not in spoken_for and (doubt := _doubt(variable)):
            place.doubts.append(doubt)
    place.others = {name: text for name, text in place.others.items() if text}
    return place


def _proper(name: str) -> str | None:
    """The variable, other than a setting, that has this name but for case and separators."""
    known = (*_OF_ENDPOINTS, *_OF_NETWORK)
    return next((each for each in known if spelling.letters(each) == spelling.letters(name)), None)


def _refuse_contradiction(option: Option[Any], earlier: Variable | None, later: Variable) -> None:
    if option.guarded and earlier and unquoted(earlier.text) not in ("", unquoted(later.text)):
        also = "an earlier line" if earlier.origin == later.origin else earlier.origin
        raise UsageError(f"{later.origin} contradicts {also}: keep one of them")


def _doubt(variable: Variable) -> tuple[str, str] | None:
    name, origin = spelling.letters(variable.name), variable.origin
    for meant in ("OPENROUTER_BASE_URL", "UBX_API_KEY"):
        # The other keys are missed aloud. Without these two, a run would go on.
        if name.startswith(meant[:3].lower()) and spelling.is_slip(name, spelling.letters(meant)):
            return meant, f"{origin} is no setting: did you mean {meant}?"
    option = spelling.spelt(variable.name) or spelling.resembled(variable.name)
    if not option or name.endswith(("key", "secret", "password", "ubxtoken")):
        return None
    if option.only == "ini":
        return option.name, f"{origin} does nothing: write {option.key} in pytest's ini"
    if option.only == "flag":
        if not option.metavar and unquoted(variable.text).lower() in ("0", "false", "no", "off"):
            return None
        return option.name, f"{origin} does nothing: remove it, or type {option.flag}, which is only a flag"
    return option.name, f"{origin} is no setting: did you mean {option.variable}?"
