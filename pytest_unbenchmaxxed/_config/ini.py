"""Settings in pytest's ini, and those that were put where pytest does not read them."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import iniconfig

from pytest_unbenchmaxxed._config import spelling
from pytest_unbenchmaxxed._config.settings import BY_NAME, Option
from pytest_unbenchmaxxed._config.values import arguments, lines
from pytest_unbenchmaxxed._errors import UsageError

_FILES = (
    *("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg"),
    *("pytest.cfg", "pytest.ini.txt", "ubx.ini"),
)
"""Those that pytest looks for, then those that people expect it to."""
_OUR_SECTION = re.compile(r"(tool)?(pytest)?(inioptions)?(ubx|unbenchmaxxed)(endpoints)?")
_PYTEST_SECTION = re.compile(r"(tools?)?pytest(ini)?(options?)?")
_FLAG = re.compile(r"--ubx-[\w-]+")

Entry = tuple[str, str, object]
"""A section, a key and its value."""


def read_ini(
    written: Mapping[str, object], path: Path | None, declared: Callable[[str], bool]
) -> dict[str, str]:
    """The text of each setting, by name. `written` is what pytest has read from `path`.

    `declared` says whether any plugin has declared a key.
    """
    place = f"in {path.name}" if path else "after -o"
    found = {}
    for key, value in written.items():
        if (indented := re.search(r"\n\s*(ubx[_-][\w-]+) *[=:]", str(value))) and spelling.spelt(indented[1]):
            raise UsageError(f"{indented[1]} {place} is indented, which makes it part of {key}: unindent it")
        # `base_url` and `timeout` are other plugins' keys, which need not be installed.
        if not (spelling.is_prefixed(key) or spelling.resembled(key) or key == "budget"):
            continue
        if declared(key) and all(key != option.key for option in BY_NAME.values() if option.only != "flag"):
            continue
        if key == "ubx":
            raise UsageError(f"ubx {place} is no setting: write each one as a key such as ubx_budget")
        option = spelling.nearest("ubx_budget" if key == "budget" else key)
        if option.only == "flag":
            raise UsageError(f"{key} {place} does nothing: remove it, and type {option.flag}")
        if key != option.key:
            raise UsageError(f"{key} {place} is no setting: did you mean {option.key}?")
        found[option.name] = _text(option, value, path)
    return found


def refuse_unread(
    written: Mapping[str, object], path: Path | None, files: Collection[Path], outranked: Collection[str]
) -> None:
    """Names a setting in `files` that is not among those that pytest has `written` down from `path`.

    `outranked` holds the keys that the command line overrides anyway.
    """
    addopts = re.findall(_FLAG, str(written.get("addopts")))
    for file in files:
        # A project within a project need not repeat the outer one's taste.
        outer = path is not None and file.parent in path.parent.parents
        for section, key, value in _entries(file):
            is_read = key in written and _plain(value) == _plain(written[key])
            for option, said in () if is_read else _meant(file, section, key, value):
                if said in addopts or option.key in outranked or key in outranked:
                    continue
                if outer and (option.key in written or option.flag in addopts or not option.guarded):
                    continue
                where = f"[{section}] of {file}" if section else str(file)
                raise UsageError(f"pytest does not read {said} in {where}: {_advice(option, path)}")


def files_near(folder: Path, path: Path | None) -> list[Path]:
    """Where somebody who starts pytest in `folder` may have put settings. pytest itself reads `path`."""
    folders = [*project_folders(folder), *([path.parent] if path else [])]
    return list(dict.fromkeys(each / name for each in folders for name in _FILES))


def project_folders(folder: Path) -> list[Path]:
    """From `folder` up to the root of its repository, or else up to the nearest ini."""
    upward = [folder, *folder.parents]
    for marks in ((".git",), (*_FILES, "ubx.toml")):
        for count, each in enumerate(upward, 1):
            if any(os.path.exists(each / mark) for mark in marks):
                return upward[:count]
    return [folder]


def _text(option: Option[Any], value: object, path: Path | None) -> str:
    if isinstance(value, list) and all(isinstance(item, str | int | float) for item in value):
        if option.read is arguments:
            return json.dumps(value)
        if option.is_list or option.read is lines:
            return ("," if option.is_list else "\n").join(map(str, value))
    if isinstance(value, list | dict):
        shape = "a list of strings" if option.unset == () or option.is_list else "one value"
        raise UsageError(f"{option.key} in the ini takes {shape} ({option.help})")
    if path and path.suffix == ".toml":
        return str(value)
    # pytest leaves an ini's trailing comments in the value: `a  # b` would pay for b too.
    return re.sub(r"(^|\s)[#;].*", "", str(value)).strip()


def _plain(value: object) -> list[str]:
    """What a value is in any file's syntax."""
    return re.findall(r"[\w.]+", str(value).lower())


def _entries(file: Path) -> list[Entry]:
    try:
        content = file.read_bytes() if file.is_file() else b""
    except OSError:
        return []
    # Without its zeros, UTF-16 shows its words too.
    words = content.replace(b"\0", b"")
    if not re.search(rb"(?i)ubx|unbenchmaxxed", file.name.encode() + words):
        return []
    try:
        text = content.decode("utf-8-sig")
        if file.suffix == ".toml":
            return list(_flattened("", tomllib.loads(text)))
        sections = iniconfig.IniConfig(str(file), data=text).sections
    except (ValueError, iniconfig.ParseError):
        if file.stem != "ubx" and not re.search(rb"(?m)^ubx_\w+ *[=:]|[.\[]ubx\]", words):
            return []
        raise UsageError(
            f"{file} seems to hold settings, and pytest cannot read it: mend its syntax, and save it as UTF-8"
        ) from None
    return [(section, key, value) for section, keys in sections.items() for key, value in keys.items()]


def _flattened(section: str, table: Mapping[str, object]) -> Iterator[Entry]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(f"{section}.{key}".lstrip("."), value)
        else:
            yield section, key, value


def _meant(file: Path, section: str, key: str, value: object) -> Iterator[tuple[Option[Any], str]]:
    """The settings that an entry tries to set, each with the words that it uses."""
    where = spelling.letters(section)
    if file.stem == "ubx" or _OUR_SECTION.fullmatch(where) or section.startswith("tool.ubx."):
        name = "endpoints" if "endpoints" in where else key
        yield spelling.nearest(name if spelling.is_prefixed(name) else f"ubx_{name}"), key
    elif _PYTEST_SECTION.fullmatch(where):
        if key == "addopts":
            yield from ((spelling.nearest(flag), flag) for flag in re.findall(_FLAG, str(value)))
        elif option := spelling.spelt(key) or spelling.resembled(key):
            yield option, key
    # Elsewhere, a name in capitals is some tool's variable, and one with a dash its script.
    elif key.startswith("ubx_") and (option := BY_NAME.get(key[4:])) and option.only != "flag":
        yield option, key


def _advice(option: Option[Any], path: Path | None) -> str:
    if option.only == "flag":
        return f"remove it, and type {option.flag}"
    if path is None:
        return (
            f"move it to ubx.toml, as {option.name}; or to [pytest] of a pytest.ini, as {option.key}, "
            "and write paths as --ubx-tasks=PATH"
        )
    section = {"pyproject.toml": "tool.pytest.ini_options", "setup.cfg": "tool:pytest"}.get(
        path.name, "pytest"
    )
    return f"move it to [{section}] of {path}, as {option.key}"
