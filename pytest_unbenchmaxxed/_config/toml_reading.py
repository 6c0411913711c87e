"""Reads `ubx.toml`, and says what is wrong in it. No message quotes a prompt, header or key."""

import json
import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from datetime import date
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any, get_origin, get_type_hints

from pydantic import Field, ValidationError, create_model
from pydantic_core import ErrorDetails

from pytest_unbenchmaxxed._config import spelling
from pytest_unbenchmaxxed._config.settings import BY_NAME, OPTIONS, Option
from pytest_unbenchmaxxed._config.tables import (
    CONTESTANT_NAME,
    ContestantTable,
    EndpointTable,
    PriceTable,
    Table,
    Within,
)
from pytest_unbenchmaxxed._config.toml_file import TomlFile, is_set, read_text
from pytest_unbenchmaxxed._config.values import QUOTES, arguments, lines
from pytest_unbenchmaxxed._errors import UsageError

_KNOWN_AS = {
    **dict.fromkeys(("apikey", "apikeyenv", "keyenv", "envkey", "token"), "key"),
    **dict.fromkeys(("baseurl", "apibase", "endpoint", "azureendpoint", "address"), "url"),
    **dict.fromkeys(("type", "api", "provider"), "kind"),
    **dict.fromkeys(("prompt", "systemprompt", "instructions"), "system"),
    **dict.fromkeys(("promptfile", "systempromptfile"), "system_file"),
    **dict.fromkeys(("extrabody", "params", "parameters"), "extra"),
    **dict.fromkeys(("maxcompletiontokens", "maxoutputtokens"), "max_tokens"),
}
"""What other tools call our keys, without separators."""
_BELONGS_IN = (
    (r"(reasoning)?effort", 'write it after the model, as in "MODEL@high"'),
    (r"top[pk]|minp|seed|stop|\w+penalty|responseformat", "put it in extra = {{ {key} = ... }}"),
    (r"apiversion", "put it in query = {{ api-version = ... }}"),
)
_TYPES = {
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "string": "text in quotes",
    "list": "a list",
    "dict": "a table",
    "model": "a table",
    "date": "a date",
}


@cache
def file_model() -> type[Table]:
    """The whole file: a key for each setting that is more than a flag, and the two kinds of table."""
    fields: dict[str, Any] = {
        option.name: (_written_as(option), Field(None, description=option.summary))
        for option in OPTIONS
        if option.only != "flag"
    }
    fields["endpoints"] = (dict[str, EndpointTable], Field({}, description="Model servers, by name"))
    fields["contestants"] = (dict[str, ContestantTable], Field({}, description="Set-ups, by name"))
    return create_model("ubx.toml", __base__=Table, **fields)


def _written_as(option: Option[Any]) -> Any:
    """The TOML types of a setting follow from what its reader returns."""
    value = str if option.read is str else get_type_hints(option.read)["return"]
    if get_origin(value) is tuple:
        return str | list[str]
    if option.name == "seed":
        return str | int
    return {Path: str, date: str | date}.get(value, value)


def read_toml(path: Path) -> TomlFile:
    """Raises `UsageError` for the first thing that is wrong in it."""
    if not os.path.lexists(path):
        return TomlFile(path)
    raw = TomlFile(path, read_text(path))
    try:
        written = tomllib.loads(raw.text)
    except tomllib.TOMLDecodeError as error:
        raise _syntax_error(raw, str(error)) from None
    # As in the ini, endpoints may be lines of text.
    as_lines = {"endpoints": written.pop("endpoints")} if _is_text(written.get("endpoints")) else {}
    try:
        tables = dict(file_model().model_validate(written))
    except ValidationError as error:
        raise _explained(raw, written, error.errors()) from None
    endpoints, contestants = tables["endpoints"], tables["contestants"]
    _check_names(raw, "endpoints", endpoints)
    _check_names(raw, "contestants", contestants)
    given = {key: value for key, value in written.items() if not isinstance(value, dict)} | as_lines
    settings = {name: _text(name, value) for name, value in given.items()}
    return TomlFile(path, raw.text, settings, endpoints, contestants)


def _is_text(value: object) -> bool:
    return all(isinstance(each, str) for each in (value if isinstance(value, list) else [value]))


def _text(name: str, value: object) -> str:
    if not isinstance(value, list):
        return str(value)
    read = BY_NAME[name].read
    return json.dumps(value) if read is arguments else ("\n" if read is lines else ",").join(value)


def _check_names(file: TomlFile, part: str, names: Mapping[str, object]) -> None:
    seen = set()
    for name in names:
        if not re.fullmatch(CONTESTANT_NAME, name):
            raise file.error((part, name), "needs a name of up to 64 letters, digits, dots, - and _")
        if name.lower() in seen:
            raise file.error((part, name), "differs from an earlier name only in case: rename one")
        seen.add(name.lower())


def _syntax_error(file: TomlFile, message: str) -> UsageError:
    what, _, place = message.rpartition(" (at ")
    rows = file.text.rstrip("\n").split("\n")
    number = min(int(found[0]), len(rows)) if (found := re.search(r"\d+", place)) else len(rows)
    row = rows[number - 1]
    hints = {
        "remove this line, which is Markdown's": row.lstrip().startswith("```"),
        "use straight quotes": set(row) & set(QUOTES[2:]),
        "retype the line, which holds an invisible character": not row.replace("\t", "").isprintable(),
        "put text that holds a backslash in 'single quotes'": "\\" in row,
        "each key and each heading may come only once": re.search("overwrite|twice|Duplicate", what),
        "write true or false in lower case": re.search(r"=\s*(True|False|TRUE|FALSE)\s*$", row),
        "write a number with a decimal point, and no unit or comma": re.search(
            r"=\s*\d+(,\d|\s*[a-z%])", row
        ),
        "close every quote and bracket": not found,
        'write key = value, with text in "quotes"': True,
    }
    hint = next(hint for hint, applies in hints.items() if applies)
    return UsageError(f"{file.path.name}, line {number}: this is not valid TOML ({what}): {hint}")


def _explained(file: TomlFile, written: Mapping[str, Any], errors: Sequence[ErrorDetails]) -> UsageError:
    def keys_of(error: ErrorDetails) -> tuple[str, ...]:
        """Pydantic adds a union's member, or a list's index, to the keys."""
        path = tuple(map(str, error["loc"]))
        return next(path[:end] for end in range(len(path), -1, -1) if is_set(path[:end], written))

    # An unknown key first: it may be the slip that explains the others.
    first = min(errors, key=lambda error: error["type"] != "extra_forbidden")
    keys, cause = keys_of(first), first.get("ctx", {}).get("error")
    if first["type"] == "extra_forbidden":
        return file.error(keys, _unknown(keys, first["input"]))
    if cause:
        return file.error((*keys, cause.key) if isinstance(cause, Within) else keys, str(cause))
    wanted = [
        _TYPES.get(error["type"].removesuffix("_type"), error["msg"].removeprefix("Input should be "))
        for error in errors
        if keys_of(error) == keys
    ]
    trouble = f"should be {' or '.join(dict.fromkeys(wanted))}"
    if wanted == ["a table"] and len(keys) <= 2:
        trouble += f", under a heading such as [{keys[0]}.NAME]"
    elif isinstance(first["input"], str) and first["type"] in ("int_type", "float_type", "bool_type"):
        trouble += ", without quotes"
    return file.error(keys, trouble)


def _unknown(keys: Sequence[str], value: object) -> str:
    key, plain = keys[-1], spelling.letters(keys[-1])
    if len(keys) == 1:
        return _unknown_setting(key, value)
    table: type[Table] = ContestantTable
    if keys[0] == "endpoints":
        table = EndpointTable if len(keys) == 3 else PriceTable
    known = list(table.model_fields)
    if isinstance(value, dict) and len(keys) == 3 and key[0].isdigit():
        return f'is no key: put a name with a dot in quotes, as in [{keys[0]}."{keys[1]}.{key}"]'
    if _KNOWN_AS.get(plain) in known:
        return f"is no key: did you mean {_KNOWN_AS[plain]}?"
    for pattern, fix in _BELONGS_IN:
        if re.fullmatch(pattern, plain):
            return f"is no key: {fix.format(key=key)}"
    if key in file_model().model_fields:
        return "is a setting of the whole run: move it above the first [heading]"
    if table is ContestantTable and key in EndpointTable.model_fields:
        return "belongs to an endpoint: move it under [endpoints.NAME], and write the model as NAME:MODEL"
    if near := get_close_matches(key.lower(), known, n=1):
        return f"is no key: did you mean {near[0]}?"
    return f"is no key: choose from {', '.join(known)}"


def _unknown_setting(key: str, value: object) -> str:
    if isinstance(value, dict) or (isinstance(value, list) and not _is_text(value)):
        if near := get_close_matches(key.lower(), ("endpoints", "contestants"), n=1):
            return f"is no heading: did you mean [{near[0]}.NAME]?"
        return "is no heading: settings come first, under none, then [endpoints.NAME] and [contestants.NAME]"
    if re.search(r"(?i)key$", key):
        return "is no setting: a key belongs in the environment or in .env"
    option = spelling.spelt(key) or spelling.nearest(key if spelling.is_prefixed(key) else f"ubx_{key}")
    if option.only == "flag":
        return f"does nothing here: remove it, and type {option.flag}"
    if key in ContestantTable.model_fields and key != "model":
        return "belongs to a contestant: move it under [contestants.NAME]"
    return f"is no setting: did you mean {option.name}?"
