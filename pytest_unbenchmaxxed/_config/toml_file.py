"""`ubx.toml` once it is read: its contents, and the line on which each key stands."""

import os
import re
import tomllib
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pytest_unbenchmaxxed._config.tables import (
    ContestantTable,
    EndpointTable,
)
from pytest_unbenchmaxxed._errors import UsageError, reading_text

NAME = "ubx.toml"
MAX_BYTES = 1 << 20


@dataclass(frozen=True, repr=False)
class TomlFile:
    """Empty where there is no file."""

    path: Path
    text: str = ""
    settings: Mapping[str, str] = field(default_factory=dict)
    """As text, like those of any other source."""
    endpoints: Mapping[str, EndpointTable] = field(default_factory=dict)
    contestants: Mapping[str, ContestantTable] = field(default_factory=dict)

    def contestant_named(self, text: str) -> str | None:
        """Its name as the file spells it."""
        return next((name for name in self.contestants if name.lower() == text.lower()), None)

    def where(self, *keys: str) -> str:
        """The file, and the line that sets the last of these nested keys."""
        rows = self.text.split("\n")

        def is_set_by(line: int) -> bool:
            # tomllib gives no positions. A file that is cut within a value does not parse.
            for end in range(line, len(rows) + 1):
                if end == len(rows) or re.match(r"""\s*(\[|[\w"'][^=]*=)""", rows[end]):
                    with suppress(tomllib.TOMLDecodeError):
                        return is_set(keys, tomllib.loads("\n".join(rows[:end])))
            return False

        line = bisect_left(range(len(rows)), True, key=is_set_by)
        return f"{self.path.name}, line {line}"

    def error(self, keys: Sequence[str], trouble: str) -> UsageError:
        return UsageError(f"{self.where(*keys)}: {'.'.join(keys)} {trouble}")

    def system_prompt(self, name: str) -> str | None:
        """Of one contestant's own table. Blanks around it are dropped, since editors add and remove them."""
        table, keys = self.contestants[name], ("contestants", name, "system_file")
        if table.system_file is None:
            return table.system and table.system.strip()
        try:
            prompt = read_text(self.path.parent / os.path.expanduser(table.system_file)).strip()
        except UsageError as error:
            raise self.error(keys, f"cannot be used: {error}") from None
        if not prompt:
            raise self.error(keys, "names an empty file: write the prompt there, or remove this line")
        return prompt


def read_text(path: Path) -> str:
    with reading_text(path):
        if path.stat().st_size > MAX_BYTES:
            raise UsageError(f"{path} is over the limit of 1 MiB")
        text = path.read_text(encoding="utf-8-sig")
        if "\0" in text:
            raise UnicodeError
    return text


def is_set(keys: Sequence[str], table: object) -> bool:
    return not keys or (isinstance(table, dict) and keys[0] in table and is_set(keys[1:], table[keys[0]]))
