"""The hook that users may implement."""

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from pytest_unbenchmaxxed._scorecard import Scorecard


@pytest.hookspec
def pytest_ubx_gate(scorecard: "Scorecard") -> bool | str | None:
    """Judge a finished run: True or "pass", False or "fail", "inconclusive", "invalid", or None to abstain.

    The worst verdict of all gates stands, and an incomplete or partial run never passes.
    """
