"""Sandboxes for tests, and short ways to call them."""

from pathlib import Path
from unittest import mock

import pytest

from pytest_unbenchmaxxed._sandbox import open_sandbox
from pytest_unbenchmaxxed._sandbox.inside import confinement
from pytest_unbenchmaxxed._values import decode, encode

# The image comes from tests/heavy/podman-image.sh. The options suit Podman inside a small virtual machine.
PODMAN = {
    "engine": "podman",
    "image": "localhost/ubx-sandbox-test",
    "run_options": ("--runtime=runc", "--ulimit=nofile=256:256", "--ulimit=nproc=1024:1024"),
}
KINDS = ["native", pytest.param("container", marks=[pytest.mark.heavy, pytest.mark.needs("podman")])]
WITHOUT_LANDLOCK = pytest.param("bubblewrap", marks=[pytest.mark.heavy, pytest.mark.needs("bubblewrap")])
needs_node = pytest.mark.needs("node")


def opened(kind):
    """`bubblewrap` is the native sandbox as on a kernel without Landlock."""
    if kind == "bubblewrap":
        with mock.patch.object(confinement, "has_landlock", return_value=False):
            return open_sandbox("native")
    return open_sandbox(kind, **(PODMAN if kind == "container" else {}))


def calls(sandbox, code, *arguments, limit=5.0, **options):
    """One call of `solve` for each argument."""
    inputs = [encode([argument]) for argument in arguments]
    return list(sandbox.run(code, "solve", inputs, [limit] * len(inputs), **options))


def outcomes(sandbox, code, *arguments, **options):
    """Each call's value, or else its status."""
    results = calls(sandbox, code, *arguments, **options)
    return [decode(call.value) if call.status == "ok" else call.status for call in results]


def children(pid):
    listings = Path(f"/proc/{pid}/task").glob("*/children")
    return {int(child) for listing in listings for child in listing.read_text().split()}


def descendants(pid):
    return {found for child in children(pid) for found in (child, *descendants(child))}


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False
