"""A Python function of the user's as a contestant. It is trusted code, so it runs outside the sandbox."""

from pytest_unbenchmaxxed._contestants.functions.function import OwnFunction

__all__ = ["OwnFunction"]
