"""One commit or issue, before anything is removed from it."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, repr=False)
class Note:
    written: datetime
    """In UTC."""
    title: str
    body: str
    people: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    trivial: bool = False
