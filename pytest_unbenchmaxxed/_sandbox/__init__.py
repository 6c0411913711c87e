"""The only code that runs untrusted code."""

from pytest_unbenchmaxxed._sandbox.choice import open_sandbox

__all__ = ["open_sandbox"]
