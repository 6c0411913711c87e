"""Paid calls as the pipeline makes them, without a whole run."""

from types import SimpleNamespace

from pytest_unbenchmaxxed._pipeline.calls import Calls, Turnstile


def journalled_calls(client, suite, key="key", turnstile=None):
    run = SimpleNamespace(suite=suite, means=SimpleNamespace(client=client), expose_to=lambda model: None)
    return Calls(run, turnstile or Turnstile(1), key)
