"""The session's fixtures. They hand over what the controller prepared, once, for the whole run."""

from dataclasses import dataclass

import pytest

from pytest_unbenchmaxxed._plugin.grader import Answers, Grader, Sandboxes, Tasks
from pytest_unbenchmaxxed._plugin.plan import Plan


@dataclass(frozen=True)
class Supply:
    plan: Plan
    tasks: Tasks
    answers: Answers
    sandbox: Sandboxes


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
def ubx_grader(
    pytestconfig: pytest.Config, ubx_suite: Tasks, ubx_answers: Answers, ubx_sandbox: Sandboxes
) -> Grader:
    return Grader(pytestconfig.stash[SUPPLY].plan, ubx_suite, ubx_answers, ubx_sandbox)
