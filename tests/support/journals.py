"""Paid calls as a run makes them, without a whole run."""

from pytest_unbenchmaxxed._calls import Buyer, Journal


class _Buyer(Buyer):
    def expose_to(self, model):
        """A stand-in model has no endpoint."""


def journalled_calls(client, suite, key="key", turnstile=None):
    buyer = _Buyer(suite, client, 1)
    buyer.turnstile = turnstile or buyer.turnstile
    return Journal(buyer, key)
