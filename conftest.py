"""Keeps every test off real keys and off everything but loopback."""

import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.offline.sitecustomize import refuse_outside_hosts

pytest_plugins = ["pytester", "tests.support.programs"]

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=100)
settings.load_profile("seeded")

OFFLINE = Path(__file__).parent / "tests" / "support" / "offline"
PREFIXES = ("UBX_", "OPENROUTER_", "OPENAI_", "OLLAMA_", "ANTHROPIC_", "GEMINI_", "TEACHER_", "REVIEWER_")
NAMES = ("GITHUB_STEP_SUMMARY", "PYTEST_ADDOPTS", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "FORCE_COLOR")


@pytest.fixture(scope="session", autouse=True)
def offline():
    refuse_outside_hosts()
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(PREFIXES) or name.upper() in NAMES:
                patch.delenv(name)
        # Python loads `sitecustomize` on start, which carries the guard into every pytest run by a test.
        patch.setenv("PYTHONPATH", str(OFFLINE))
        # Each of those runs would otherwise compile the package anew.
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        yield


@pytest.fixture(scope="session", autouse=True)
def interruptible():
    """A script's background job ignores Ctrl-C, and would pass that on to the runs that tests interrupt."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
