"""The session's fixtures. They hand over what the controller prepared, once, for the whole run."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import pytest

from pytest_unbenchmaxxed._plugin.grader import Answers, Grader, Judgement, Sandboxes, Tasks
from pytest_unbenchmaxxed._plugin.lookahead import Lookahead
from pytest_unbenchmaxxed._plugin.plan import Place, Plan


@dataclass(frozen=True)
class Supply:
    plan: Plan
    tasks: Tasks
    answers: Answers
    sandbox: Sandboxes
    lookahead: int = 0
    """Answers to grade at once. A worker has none, as it does not know which come next."""


SUPPLY = pytest.StashKey[Supply]()


@pytest.fixture(scope="session")
def ubx_suite(pytestconfig: pytest.Config) -> Tasks:
    return pytestconfig.stash[SUPPLY].tasks


@pytest.fixture(scope="session")
def ubx_answers(pytestconfig: pytest.Config) -> Answers:
    return pytestconfig.stash[SUPPLY].answers


@pytest.fixture(scope="session")
def ubx_sandbox(pytestconfig: pytest.Config) -> Sandboxes:
    return pytestconfig.stash[SUPPLY].sandbox


@pytest.fixture(scope="session")
def ubx_grade(
    request: pytest.FixtureRequest, ubx_suite: Tasks, ubx_answers: Answers, ubx_sandbox: Sandboxes
) -> Iterator[Callable[[Place], Judgement]]:
    supply = request.config.stash[SUPPLY]
    grade = Grader(supply.plan, ubx_suite, ubx_answers, ubx_sandbox).grade
    if not supply.lookahead:
        yield grade
        return
    items: list[Any] = request.session.items
    with closing(Lookahead(grade, (item.case.place for item in items), supply.lookahead)) as ahead:
        yield ahead
