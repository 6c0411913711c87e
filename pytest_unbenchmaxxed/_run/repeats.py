"""Finds the saved suite that a repeated command could have reused."""

from contextlib import suppress

from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._records import Manifest
from pytest_unbenchmaxxed._run.plan import Plan
from pytest_unbenchmaxxed._run.resuming import labels_in
from pytest_unbenchmaxxed._store import Suite

RECENT = 30
"""The suites that are looked at, so that a large store does not slow every start."""


def saved_alike(plan: Plan) -> Suite | None:
    """The latest that was made with these settings, and was put to any of these contestants."""
    settings = plan.settings
    # A watch needs new tasks every night.
    if settings.suite or settings.watch:
        return None
    labels = {each.identity.label.lower() for each in plan.contestants}
    found = []
    for suite in plan.means.store.recent(RECENT):
        with suppress(UsageError):  # Another suite's damage need not stop this one.
            manifest = suite.manifest()
            seeded_alike = not settings.seed or manifest.seed == plan.manifest.seed
            if _kind(manifest) == _kind(plan.manifest) and seeded_alike and _was_put_to(suite, labels):
                found.append((manifest.made, suite))
    return max(found, key=lambda pair: pair[0])[1] if found else None


def _kind(manifest: Manifest) -> object:
    """`made_with` has a digest of imported tasks, so a file that was edited since makes another kind."""
    return len(manifest.slots), manifest.mix, manifest.made_with, manifest.attachment, manifest.subset


def _was_put_to(suite: Suite, labels: set[str]) -> bool:
    """An interrupted command has answers, and no results yet."""
    return bool(
        labels.intersection(labels_in(suite.command()))
        or labels.intersection(result.contestant.label.lower() for result in suite.results())
    )
