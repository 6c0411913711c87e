"""A store that release 0.1.0 wrote opens whole, and nothing in it is paid for again.

It was written against the scripted server, through a proxy, since an answer's key covers the address.
"""

import shutil
from pathlib import Path

import pytest

EVERY_CATEGORY = "2026-12-30-329b0e18"
OWN_SERVER = "2026-12-30-12fbb3c4"
HALF_WRITTEN = "2026-12-30-a5ffdf75"


@pytest.fixture
def stored(project, monkeypatch):
    shutil.copytree(Path(__file__).parent / "format-1-varied", project.path / ".private")
    monkeypatch.setenv("OPENROUTER_BASE_URL", "http://router.test/v1")
    monkeypatch.setenv("HTTP_PROXY", project.server.url.removesuffix("/v1"))
    return project


@pytest.mark.needs("bubblewrap", "node")
def test_every_category_regrades_to_the_same_verdicts(stored, monkeypatch):
    monkeypatch.delenv("OPENROUTER_API_KEY")
    # It was run with --ubx-max-tokens 32000, which gave other keys than the default did.
    assert stored.run("--ubx-suite", EVERY_CATEGORY, "--ubx-models", "acme/good@high,cog/bad").ret == 0
    verdicts = {row["label"]: row["verdicts"] for row in stored.report["contestants"]}
    assert verdicts == {"acme/good@high": {"pass": 50}, "cog/bad": {"wrong": 30, "no-code": 20}}
    assert (stored.report["reused_answers"], stored.server.catalog_requests) == (12, [])


def test_contestants_keep_their_own_settings_and_ids(stored):
    own = ("--ubx-base-url", "http://own.test/v1")
    assert stored.run("--ubx-suite", OWN_SERVER, *own, "--ubx-models", "acme/good").ret == 0
    rows = [(row["id"], row["trials"], row["score"]) for row in stored.report["contestants"]]
    assert rows == [("43eacf6df8a3497a", 2, 1), ("7bd42f6fcc6dfefa", 1, 0.5)]
    assert (stored.report["reused_answers"], stored.server.requests) == (4, [])


def test_a_half_written_task_goes_on_from_its_paid_draft(stored):
    assert stored.run("--ubx-suite", HALF_WRITTEN).ret == 0
    assert stored.calls() == {"zen/reviewer": 2, "bolt/good": 1}
    assert stored.scores == {"bolt/good": 1}
