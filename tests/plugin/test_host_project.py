"""The plugin inside somebody else's test suite."""

import json
import os
import socket
import subprocess
import sys
from importlib.metadata import version

import pytest
from packaging.version import Version

import pytest_unbenchmaxxed

HOST_CONFTEST = """
import pytest

@pytest.fixture(autouse=True, scope="session", params=[1, 2])
def database():
    open("database-was-started", "w").close()

def pytest_collection_modifyitems(items):
    items.reverse()
    for item in items:
        if "host" not in item.nodeid:
            item.add_marker(pytest.mark.skip)
"""


def test_unused_it_loads_nothing_and_changes_nothing(project):
    project.write("pytest.ini", "[pytest]\nubx_models = acme/good\naddopts = --ubx-n 3\n[ubx]\nbudget = 1")
    project.write(".env", "UBX_BUDJET: 1")
    project.write("conftest.py", "def pytest_addoption(parser):\n    parser.addoption('--ubx-port')")
    project.write(
        "test_host.py",
        """
import sys

def test_modules(request):
    assert not {"httpx", "pydantic", "numpy", "rich", "jinja2", "dotenv"} & set(sys.modules)
    ours = {name.partition(".")[2] for name in sys.modules if name.startswith("pytest_unbenchmaxxed")}
    declarations = {"_config", "_config.settings", "_config.values"}
    assert ours == {"", *declarations, "_plugin", "_plugin.arguments", "_plugin.entry", "_plugin.hookspecs"}
""",
    )
    others = ("--ubx-port=1", "-p", "no:html", "-p", "no:html_fixtures")
    result = project.pytester.runpytest_subprocess(*others)
    result.assert_outcomes(passed=1)
    assert "ubx" not in result.stdout.str()
    assert not (project.path / ".private").exists()


@pytest.mark.parametrize("workers", ["0", "2"])
def test_a_host_project_cannot_bend_the_run(project, workers):
    addopts = (
        "-x --lf --sw -k host -m 'not easy' --strict-markers -W error --doctest-modules --timeout 0.0001"
    )
    addopts += " --junitxml=host.xml --html=host.html --basetemp=host.tmp --no-summary --setup-only -v"
    ini = "[pytest]\ntestpaths = tests\nlog_file = host.log"
    if Version(version("pytest-timeout")) >= Version("2.3"):
        ini += "\nsession_timeout = 0.001"
    project.write("pytest.ini", f"{ini}\naddopts = {addopts}")
    outputs = ("host.xml", "host.html", "host.log", "host.tmp/kept")
    for name in outputs:
        project.write(name, "the host's")
    project.write("tests/conftest.py", HOST_CONFTEST)
    project.write("tests/test_host.py", "import a_module_that_is_missing")
    failed = json.dumps({"tests/test_host.py::test_old": True})
    project.write(".pytest_cache/v/cache/lastfailed", failed)
    result = project.run(*project.tasks(2), "--ubx-models", "cog/bad,acme/good", "-n", workers)
    assert result.parseoutcomes() == {"passed": 12, "missed": 12}
    assert "FAILED" not in result.stdout.str()
    assert result.outlines[-1].startswith("Done: acme/good scores 100 points")
    assert result.ret == 0 and not project.report["partial"]
    assert not (project.path / "database-was-started").exists()
    assert (project.path / ".pytest_cache/v/cache/lastfailed").read_text() == failed
    assert {(project.path / name).read_text() for name in outputs} == {"the host's"}
    assert "report: " in result.stdout.str()


@pytest.mark.heavy
def test_pytest_addopts_acts_as_if_typed(project, monkeypatch):
    flags = (*project.tasks(2), "--ubx-models", "acme/good")
    quiet = os.environ["PYTEST_ADDOPTS"]
    monkeypatch.setenv("PYTEST_ADDOPTS", f"{quiet} --collect-only")
    assert project.run(*flags).ret == 0 and not project.server.requests
    monkeypatch.setenv("PYTEST_ADDOPTS", f"{quiet} -k t01 --junitxml=junit.xml -n 1")
    project.run(*flags).assert_outcomes(passed=6)
    assert len(project.server.requests) == 1 and len(project.cases()) == 6


@pytest.mark.heavy
def test_a_run_whose_reader_has_gone_ends_quietly_and_keeps_its_work(project, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)

    def unheard(*flags):
        reading, writing = os.pipe()
        os.close(reading)
        with open(writing, "wb") as closed:
            done = subprocess.run(
                [sys.executable, "-m", "pytest", *flags], stdout=closed, stderr=subprocess.PIPE
            )
        return done.returncode, done.stderr

    assert unheard(*project.tasks(2), "--ubx-models", "acme/good") == (0, b"")
    assert project.scores == {"acme/good": 1} and len(project.server.requests) == 2
    assert unheard("--ubx-suite", "latest", "--ubx-show", "t01") == (0, b"")


@pytest.mark.skipif(pytest.version_tuple < (9,), reason="pytest reads [tool.pytest] from 9.0 on")
def test_settings_come_from_native_toml_and_folders_follow_the_start(project, monkeypatch):
    project.write("pyproject.toml", '[tool.pytest]\nubx_n = 1\nubx_models = "control:reference"')
    project.write("deep/.keep", "")
    monkeypatch.chdir("deep")
    assert project.run("--ubx-difficulty", "easy", "-p", "no:xdist", "-p", "no:cacheprovider").ret == 0
    (report,) = project.path.glob("deep/reports/*.json")
    assert json.loads(report.read_text())["tasks"] == 1
    assert (project.path / "deep/.private/.gitignore").read_text() == "*\n"


def test_every_public_name_loads():
    for name in pytest_unbenchmaxxed.__all__:
        assert getattr(pytest_unbenchmaxxed, name).__name__ == name


def test_these_tests_cannot_look_up_outside_hosts():
    # Numeric only, so that no query would be sent even without the guard.
    with pytest.raises(PermissionError):
        socket.getaddrinfo("example.invalid", 443, flags=socket.AI_NUMERICHOST)
