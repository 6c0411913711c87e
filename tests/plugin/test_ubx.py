"""The `ubx` command. tests/heavy/test_install.py runs it through pipx and uvx."""

import re
import subprocess
import sys

import pytest

from pytest_unbenchmaxxed._plugin.ubx import HELP, SHORT, translated


def ubx(*arguments):
    command = [sys.executable, "-P", "-m", "pytest_unbenchmaxxed._plugin.ubx", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("typed", "passed"),
    [
        ("--models a,b --n=3 -n 2 -k t01", "--ubx-models=a,b --ubx-n=3 -n 2 -k t01"),
        ("--ubx-tasks .. --dry-run --junitxml=x", "--ubx-tasks=.. --ubx-dry-run --junitxml=x"),
        ("--timeout 5 --seed -h", "--ubx-timeout=5 --ubx-seed=-h"),
    ],
)
def test_flags_get_their_prefix_and_the_rest_goes_to_pytest(typed, passed):
    assert list(translated(typed.split())) == passed.split()


def test_the_help_fits_a_screen_and_names_real_flags():
    lines = HELP.splitlines()
    assert lines[0] == "Examples:" and len(lines) < 24 and max(map(len, lines)) < 80
    assert set(re.findall(r"--[a-z-]+", HELP)) - {"--help-all"} <= SHORT.keys()


@pytest.mark.parametrize("workers", ["0", pytest.param("2", marks=pytest.mark.heavy)])
def test_nothing_of_the_host_is_loaded(project, monkeypatch, workers):
    project.write("conftest.py", "raise SystemExit('loaded')\ndef pytest_ubx_gate(): pass")
    project.write("pytest.ini", "[pytest]\naddopts = --no-such-flag\nubx_budget = 3")
    project.write("site/host-1.dist-info/METADATA", "Name: host\nVersion: 1")
    project.write("site/host-1.dist-info/entry_points.txt", "[pytest11]\nhost = no_such_plugin")
    monkeypatch.setenv("PYTHONPATH", str(project.path / "site"), prepend=":")
    monkeypatch.setenv("PYTEST_ADDOPTS", "--no-such-flag")
    monkeypatch.setenv("PYTEST_PLUGINS", "no_such_plugin")
    project.tasks(1)
    done = ubx("--tasks", "tasks", "--tests", "6", "--models", "acme/good,cog/bad", "-n", workers)
    assert done.returncode == 0 and project.scores == {"acme/good": 1, "cog/bad": 0}
    assert f"ubx --suite {project.suite.name} --view" in done.stdout and "--ubx-" not in done.stdout
    assert "ubx_budget" in done.stderr and "pytest_ubx_gate" in done.stderr


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("typed", "said"), [("--modles=a", "did you mean --models?"), ("-v", "nobody to grade")]
)
def test_a_slip_is_named_and_the_hosts_tests_never_run(project, typed, said):
    project.write("test_host.py", "open('ran', 'w').close()")
    done = ubx(typed)
    assert done.returncode == 4 and said in done.stderr and not (project.path / "ran").exists()
