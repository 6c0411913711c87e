"""Writes a list of answers, and compares a contestant's answer with the solver's."""

from collections.abc import Sequence

from pytest_unbenchmaxxed._replies import normalise


def write_answers(answers: Sequence[str]) -> str:
    return "\n".join(f"Answer {number}: {answer}" for number, answer in enumerate(answers, 1))


def is_right(given: Sequence[str], expected: str, question: str) -> bool:
    """Several entries are right only if they all say the same."""
    return bool(given) and all(normalise(each, question) == normalise(expected) for each in set(given))
