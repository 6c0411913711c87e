"""Keeps near-duplicates out of a suite."""

import re
import threading
import zlib
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._records import Task

SIMILAR = 0.6
"""The share of their three-word phrases that two specs have in common when they count as one."""

# MinHash: specs that similar share one of these bands with a probability above 0.9999.
_BANDS, _ROWS = 40, 3
_MULTIPLIERS = np.random.default_rng(0).integers(2**63, size=(_BANDS * _ROWS, 1), dtype=np.uint64) | 1

_Phrases = NDArray[np.uint64]


class Repeats:
    """Safe to share between threads. A spec is compared only with those that share a band with it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._specs: set[str] = set()
        self._phrases: list[_Phrases] = []
        self._bands: defaultdict[bytes, list[int]] = defaultdict(list)

    def admit(self, task: Task, *, builtin: bool) -> None:
        """Raises `Rejected` for a repeat. A family's tasks read alike, so a built-in one must be equal."""
        spec = _spec(task)
        phrases = _phrases(spec)
        with self._lock:
            if spec in self._specs or (not builtin and self._resembles_another(phrases)):
                raise Rejected(
                    "repeats another task",
                    "The suite already has a task that is nearly the same. Invent different rules.",
                )
            self._remember(spec, phrases)

    def add(self, task: Task) -> None:
        """Count a task that was admitted in an earlier run."""
        spec = _spec(task)
        with self._lock:
            self._remember(spec, _phrases(spec))

    def _remember(self, spec: str, phrases: _Phrases) -> None:
        self._specs.add(spec)
        for band in _bands(phrases):
            self._bands[band].append(len(self._phrases))
        self._phrases.append(phrases)

    def _resembles_another(self, phrases: _Phrases) -> bool:
        candidates = {number for band in _bands(phrases) for number in self._bands.get(band, ())}
        return any(_similarity(phrases, self._phrases[number]) >= SIMILAR for number in candidates)


def _spec(task: Task) -> str:
    return " ".join((task.spec or task.prompt).split())


def _phrases(spec: str) -> _Phrases:
    """New constants do not make a new task, so all numbers count as one word."""
    words = re.findall(r"\w+", re.sub(r"\d+", "0", spec.casefold()))
    phrases = (" ".join(words[start : start + 3]) for start in range(max(len(words) - 2, 1)))
    return np.unique(np.array([zlib.crc32(phrase.encode()) for phrase in phrases], dtype=np.uint64))


def _bands(phrases: _Phrases) -> list[bytes]:
    signature = (_MULTIPLIERS * phrases).min(axis=1)
    return [band.tobytes() for band in signature.reshape(_BANDS, _ROWS)]


def _similarity(first: _Phrases, second: _Phrases) -> float:
    shared = len(np.intersect1d(first, second, assume_unique=True))
    return shared / (len(first) + len(second) - shared)
