"""Outside programs that tests need. A test says `@pytest.mark.needs("node")`; a fixture, `need("node")`.

Where the program is missing the test is skipped, and the summary says how to get it. With
`--require-programs` the test fails instead. Each program is tried without the package's help, so that a fault
in the package cannot pass for a missing program.
"""

import functools
import subprocess
import sys
from collections import Counter
from typing import NamedTuple

import pytest

from pytest_unbenchmaxxed import _sandbox


class Program(NamedTuple):
    trial: str
    """A shell command that succeeds where the program is usable."""
    remedy: str


PROGRAMS = {
    "bubblewrap": Program(
        "bwrap --unshare-pid --unshare-net --ro-bind / / --proc /proc --size 4096 --tmpfs /dev/shm true",
        "`apt install bubblewrap` (0.7 or later), and allow it user namespaces as docs/limits.md shows",
    ),
    "git": Program("git --version", "`apt install git`"),
    "gpg": Program("gpg --version", "`apt install gpg`"),
    "landlock": Program(
        f"'{sys.executable}' -c 'import ctypes; exit(ctypes.CDLL(None).syscall(444, 0, 0, 1) < 1)'",
        "Linux 5.13 or later, with `landlock` among its security modules",
    ),
    "make": Program("make --version", "`apt install make`"),
    "micromamba": Program("micromamba --version", "install conda-forge's micromamba on the PATH"),
    "openssl": Program("openssl version", "`apt install openssl`"),
    "podman": Program("podman version", "`apt install podman runc debootstrap`"),
    "node": Program(
        "node -e 'process.exit(parseInt(process.versions.node) >= 18 ? 0 : 1)'",
        "`apt install nodejs` (18 or later)",
    ),
}
MISSING = "missing program: "


@functools.cache
def is_usable(name):
    return subprocess.run(PROGRAMS[name].trial, shell=True, capture_output=True).returncode == 0


def need(*names):
    for name in names:
        if not is_usable(name):
            pytest.skip(MISSING + name)


def need_a_sandbox():
    if not is_usable("landlock"):
        need("bubblewrap")


def _missing_program(report):
    if report.skipped and isinstance(report.longrepr, tuple):
        return report.longrepr[2].partition(MISSING)[2]
    return ""


def pytest_addoption(parser):
    parser.addoption("--require-programs", action="store_true", help="fail a test whose program is missing")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        need(*marker.args)
    if "project" in getattr(item, "fixturenames", ()):
        need_a_sandbox()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if item.config.getoption("require_programs") and (name := _missing_program(report)):
        report.outcome, report.longrepr = "failed", f"{MISSING}{name}; {PROGRAMS[name].remedy}"
    return report


def pytest_terminal_summary(terminalreporter):
    counts = Counter(filter(None, map(_missing_program, terminalreporter.stats.get("skipped", ()))))
    if counts:
        terminalreporter.section("missing programs", yellow=True)
    for name, count in sorted(counts.items()):
        terminalreporter.line(f"{count} skipped for want of a working {name}: {PROGRAMS[name].remedy}")


@pytest.fixture(scope="session", autouse=True)
def native_sandbox_or_skip():
    """With neither Landlock nor bubblewrap, a test is skipped as it opens a sandbox."""
    choose = _sandbox._native
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_sandbox, "_native", lambda bubblewrap: need_a_sandbox() or choose(bubblewrap))
        yield
