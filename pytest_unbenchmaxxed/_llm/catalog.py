"""The models that an endpoint lists."""

import difflib
from collections.abc import Iterable
from typing import Any

from pytest_unbenchmaxxed._llm.endpoints import EFFORTS


class Catalog:
    def __init__(self, rows: Iterable[Any]) -> None:
        self.rows: dict[str, dict[str, Any]] = {
            row["id"]: row for row in rows if isinstance(row, dict) and isinstance(row.get("id"), str)
        }

    def __bool__(self) -> bool:
        return bool(self.rows)

    def __contains__(self, name: str) -> bool:
        return name in self.rows

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for name in self.rows if name.isprintable() and len(name) < 200)

    def hint(self, name: str) -> str:
        """What may have been meant by a name that is not listed, as the end of a sentence."""
        stem = name.rpartition("@")[0]
        if stem in self or stem.partition(":")[0] in self:
            return f"; an effort after @ is one of {', '.join(EFFORTS)}"
        near = self.near(name)
        return f"; did you mean {' or '.join(near)}?" if near else ""

    def near(self, name: str) -> list[str]:
        name = name.lower()
        ids = {known.lower(): known for known in self.names}
        close = [known for known in ids if known.rpartition("/")[2] == name.rpartition("/")[2]]
        close += difflib.get_close_matches(name, ids)
        return [ids[known] for known in dict.fromkeys(close)][:3]
